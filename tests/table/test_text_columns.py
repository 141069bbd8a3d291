import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from arboleda import read_table
from arboleda.table.schema import Schema

NAN = np.nan
DAY = 86_400
COLUMNS = [
    (["1.5", "?", " 20", "-3e2"], [1.5, NAN, 20, -300]),
    (["130", "NA", "-", "95"], [130, NAN, NAN, 95]),
    (["$1,200.50", "($300)", "$7"], [1200.5, -300, 7]),
    (["1.234,5", "2,25", "1 000"], [1234.5, 2.25, 1000]),
    (["12.5%", "100%", "0%"], [0.125, 1, 0]),
    (["1970-01-02", "?", "1969-12-31T23:00:00-01:00"], [DAY, NAN, 0]),
    (["02/01/1970", "13/01/1970 1:30 pm"], [DAY, 12 * DAY + 48_600]),
    (["1/2/70", "1/13/70 00:00:09 +0530"], [DAY, 12 * DAY + 9 - 19_800]),
    (["02.01.70", "13.01.70"], [DAY, 12 * DAY]),
    (["$1", "unknown", *(f"${k}" for k in range(30))], [1, NAN, *range(30)]),
    (["pending", *(f"1970-01-{k + 1:02}" for k in range(30))], [NAN, *(k * DAY for k in range(30))]),
    (["2 de enero de 1970", "Sat, Jan 3rd, 1970", "1970-02"], [DAY, 2 * DAY, 31 * DAY]),
]


def frame(cells):
    return pd.DataFrame({"c": cells})


@pytest.mark.filterwarnings("ignore:.*other cells count as missing")
@pytest.mark.parametrize(("cells", "values"), COLUMNS)
def test_frames_and_files_read_text_alike(tmp_path, cells, values):
    for make in (pd.DataFrame, pl.DataFrame, pa.table):
        schema, matrix = Schema.learn(make({"c": cells}))
        assert_array_equal(matrix.ravel(), values)
    for copy in (Schema.from_json(schema.to_json()), pickle.loads(pickle.dumps(schema)), schema.select([0])):
        assert_array_equal([copy.encode(frame([cell])).item() for cell in cells], values)
    pl.DataFrame({"n": 1, "c": cells}).write_csv(tmp_path / "table.csv")
    assert_array_equal(Schema.learn(read_table(tmp_path / "table.csv"))[1][:, 1], values)


def test_numbers_beside_marks_in_a_column_of_objects_are_numbers():
    assert_array_equal(Schema.learn(frame([1.5, "?", 3]))[1].ravel(), [1.5, NAN, 3])


def test_measurements_are_numbers_though_these_rows_have_no_mark():
    schema, _ = Schema.learn(frame([str(k / 4) for k in range(50)]))
    assert_array_equal(schema.encode(frame(["?", "99.5"])).ravel(), [NAN, 99.5])


@pytest.mark.parametrize(
    "cells",
    [
        [str(k) for k in range(100)],
        ["1.0", "2.0", "nan"],
        ["1.1", "1.2", "1.10"] * 20,
        ["01234", "98101", "?"],
        ["1", "2", "3+"],
        ["3.1", "3.10", "3.2", "?"],
        ["1234567890123456788", "1234567890123456789", "?"],
        ["+34600111222", "+34600111333"],
        [*map(str, range(100)), "other"],
        ["10.200.150.100", "10.200.150.101"],
        ["1.2.10", "1.3.11"],
        ["2024-01-01", "soon"],
        ["NA", "?"],
        pd.Categorical(["1.5", "?"]),
        pd.Categorical(["2024-01-01", "2024-01-02"]),
    ],
)
def test_codes_and_declared_categories_stay_categories(cells):
    for X in (frame(cells), pl.from_pandas(frame(cells)), pa.table(frame(cells))):
        assert Schema.learn(X)[0].levels == (tuple(sorted(set(cells))),)


def test_dates_that_read_in_two_ways_are_refused():
    X = frame(["01/02/2024", "01/03/2024"])
    with pytest.raises(ValueError, match="'01/02/2024', and none shows whether the day or the month"):
        Schema.learn(X)
    assert Schema.learn(X, ["c"])[0].has_categories
    with pytest.raises(ValueError, match="held dates during fit, but now holds '01/02/2024'"):
        Schema.learn(frame(["2024-01-01"]))[0].encode(X)


def test_percentages_come_back_with_their_sign_or_as_shares():
    schema, _ = Schema.learn(frame(["12.5%", "90%"]))
    assert_array_equal(schema.encode(frame([0.5, 1.0])).ravel(), [0.5, 1])
    for later in ([10, 50], [10.0], ["80"]):
        with pytest.raises(ValueError, match="'c' is in percent"):
            schema.encode(frame(later))
    with pytest.raises(ValueError, match="now holds '10%'"):
        Schema.learn(frame(["12.5", "?"]))[0].encode(frame(["10%"]))


def test_text_is_read_without_polars_whose_threads_do_not_survive_a_fork():
    code = (
        "import sys, arboleda.table.schema as s; s.Schema.learn([['$5', '13/1/2024']]); print(*sys.modules)"
    )
    assert "polars" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
