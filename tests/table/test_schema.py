import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from arboleda.table.schema import Schema

NAN = np.nan
CELLS = {
    "count": [3, None, 1],
    "flag": [True, False, None],
    "price": [Decimal("1.5"), None, Decimal("2.5")],
    "city": ["Quito", None, "Lima"],
    "day": [dt.date(1970, 1, 2), None, dt.date(1969, 12, 31)],
    "at": [dt.datetime(1970, 1, 1, 0, 0, 1, 500_000), None, dt.datetime(2024, 1, 1)],
    "clock": [dt.time(0, 1), dt.time(1), None],
    "wait": [dt.timedelta(minutes=2), None, dt.timedelta(0)],
    "blank": [None, None, None],
}
ENCODED = [
    [3, 1, 1.5, 1, 86400, 1.5, 60, 120, NAN],
    [NAN, 0, NAN, NAN, NAN, NAN, 3600, NAN, NAN],
    [1, NAN, 2.5, 0, -86400, 1_704_067_200, NAN, 0, NAN],
]
LIBRARIES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "pandas nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "pandas on arrow": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow chunks": lambda cells: pa.concat_tables([pa.table(cells)[:1], pa.table(cells)[1:]]),
    "rows": lambda cells: list(zip(*cells.values(), strict=True)),
}


@pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)
def test_every_library_gives_the_same_matrix(make):
    schema, matrix = Schema.learn(make(CELLS))
    assert_array_equal(matrix, ENCODED)
    assert schema.levels == (None, None, None, ("Lima", "Quito"), None, None, None, None, ())
    assert_array_equal(Schema.from_json(schema.to_json()).encode(pl.DataFrame(CELLS)), ENCODED)


@pytest.mark.parametrize(
    "later",
    [
        pd.DataFrame({"c": pd.Categorical(["z", "new", None, "a"], categories=["z", "new", "unused", "a"])}),
        pl.DataFrame({"c": ["z", "new", None, "a"]}, schema={"c": pl.Enum(["z", "new", "a"])}),
        pl.DataFrame({"c": ["z", "new", None, "a"]}, schema={"c": pl.Categorical}),
        pa.table(
            {
                "c": pa.chunked_array(
                    [pa.array(part).dictionary_encode() for part in (["z", "new"], [None, "a"])]
                )
            }
        ),
        np.array([["z"], ["new"], [NAN], ["a"]], object),
    ],
)
def test_levels_match_by_value_and_unseen_ones_are_missing(later):
    schema, _ = Schema.learn(pd.DataFrame({"c": pd.Categorical(["a", "z"], categories=["z", "unused", "a"])}))
    assert_array_equal(schema.encode(later).ravel(), [1, NAN, NAN, 0])


@pytest.mark.parametrize("dtype", [pl.Null, pl.String, pl.Float64, pl.Categorical, pl.Boolean])
def test_a_column_with_no_values_is_missing_whatever_its_type(dtype):
    schema, _ = Schema.learn(pl.DataFrame({"n": [1, 2], "c": ["a", "b"]}))
    blank = pl.DataFrame({"n": [None], "c": [None]}, schema={"n": dtype, "c": dtype})
    for later in (blank, blank.to_arrow(), blank.to_pandas()):
        assert np.isnan(schema.encode(later)).all()


def test_text_that_looks_like_numbers_keeps_its_levels():
    schema, _ = Schema.learn(pd.DataFrame({"zip": ["007", "7", "7b"]}))
    assert_array_equal(schema.encode(np.array([["007"], ["7"]], object)).ravel(), [0, 1])
    assert_array_equal(schema.encode(pd.DataFrame({"zip": [7, NAN]})).ravel(), [1, NAN])
    assert Schema.learn(pd.DataFrame({"zip": ["007", "7"]}))[0].has_categories
    assert not Schema.learn(np.array([["1.5"], ["7"]]))[0].has_categories


def test_levels_that_were_numbers_match_their_text():
    schema, _ = Schema.learn(pd.DataFrame({"code": [7, 12]}), ["code"])
    assert_array_equal(schema.encode(pd.DataFrame({"code": ["12", "7", "7b"]})).ravel(), [1, 0, NAN])


def test_intervals_and_mixed_objects_are_levels_that_can_be_saved():
    frame = pd.DataFrame({"bin": pd.cut([1, 5, 9], [0, 4, 10]), "mixed": [1, "a", 2.5]})
    schema, matrix = Schema.learn(frame)
    assert_array_equal(matrix, [[0, 0], [1, 2], [1, 1]])
    assert_array_equal(Schema.from_json(schema.to_json()).encode(frame), matrix)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_an_instant_is_one_number_in_any_unit_and_zone(unit):
    times = pd.DataFrame(
        {"t": pd.to_datetime(["2024-01-01", None], utc=True).as_unit(unit).tz_convert("Etc/GMT+5")}
    )
    for frame in (times, pl.from_pandas(times), pa.table(times)):
        assert_array_equal(Schema.learn(frame)[1].ravel(), [1_704_067_200, NAN])


def test_the_ends_of_each_types_range_are_numbers():
    times = Schema.learn(pd.DataFrame({"t": [pd.Timestamp.min, pd.Timestamp.max]}))[1]
    assert_array_equal(times.ravel().round(), [-9_223_372_037, 9_223_372_037])
    assert Schema.learn(pl.DataFrame({"n": pl.Series([2**100], dtype=pl.Int128)}))[1] == 2.0**100


@pytest.mark.parametrize("picked", [[1], ["b"], [False, True], pd.Index(["b"])])
def test_categorical_features_picks_numeric_columns(picked):
    schema, matrix = Schema.learn(pd.DataFrame({"a": [0.5, 1.5, 2.5], "b": [30, -10, NAN]}), picked)
    assert_array_equal(matrix[:, 1], [1, 0, NAN])
    assert_array_equal(schema.encode(np.array([[0, -10], [0, 20]]))[:, 1], [0, NAN])


@pytest.mark.parametrize("picked", [[2], [-1], ["c"], [True], [0.5]])
def test_categorical_features_must_name_real_columns(picked):
    with pytest.raises(ValueError, match="categorical_features"):
        Schema.learn(pd.DataFrame({"a": [1], "b": [2]}), picked)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": [1.0], "b": [2.0]})
    schema, matrix = Schema.learn(frame)
    assert_array_equal(schema.encode(frame[["b", "a"]]), matrix)
    assert_array_equal(schema.encode(pl.DataFrame({"b": [2], "a": [1]})), matrix)
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- c\n.*now missing:\n- b"):
        schema.encode(frame.rename(columns={"b": "c"}))
    with pytest.raises(ValueError, match="'b' held numbers during fit, but now holds 'two'"):
        schema.encode(frame.assign(b="two"))
    with pytest.raises(ValueError, match=r"repeats \['a'\]"):
        Schema.learn(frame[["a", "a"]])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_lists_is_refused_by_name(make):
    with pytest.raises(TypeError, match="'tags' must hold text or numbers"):
        Schema.learn(make({"tags": [[1], [2]]}))


def test_floats_are_not_copied_and_single_precision_is_used_only_if_lossless():
    for dtype in (np.float32, np.float64):
        X = np.ones((4, 3), dtype)
        assert Schema.learn(X)[1] is X
        assert np.shares_memory(Schema.learn(pd.DataFrame(X, copy=False))[1], X)
    narrow = pl.DataFrame({"n": [1, 2**24], "c": ["a", "b"], "x": np.ones(2, np.float32)})
    assert Schema.learn(narrow)[1].dtype == np.float32
    assert Schema.learn(narrow.with_columns(pl.col("n") + 1))[1][1, 0] == 2**24 + 1


def test_masked_cells_are_missing_and_sparse_frames_stay_sparse():
    assert_array_equal(Schema.learn(np.ma.masked_equal([[1, -9]], -9))[1], [[1, NAN]])
    frame = pd.DataFrame(np.eye(3)).astype(pd.SparseDtype(float, 0))
    assert Schema.learn(frame)[1].nnz == 3
    assert_array_equal(Schema.learn(frame.assign(n=1).rename(columns=str))[1], np.c_[np.eye(3), np.ones(3)])


@pytest.mark.parametrize(
    "text", ["[]", '{"names": ["a"], "levels": [null, null]}', '{"names": null, "levels": [[[1]]]}']
)
def test_other_json_is_not_a_schema(text):
    with pytest.raises(ValueError, match="does not describe a schema"):
        Schema.from_json(text)


@pytest.mark.parametrize("labels", [[0, 1, 2], pd.MultiIndex.from_product([["a"], ["x", "y", "z"]])])
def test_columns_with_labels_that_are_not_text_cannot_come_back_in_another_order(labels):
    frame = pd.DataFrame(np.eye(3), columns=labels)
    schema = Schema.from_json(Schema.learn(frame)[0].to_json())
    for same in (frame, frame.to_numpy(), frame.set_axis([7, 8, 9], axis=1)):
        assert_array_equal(schema.encode(same), np.eye(3))
    with pytest.raises(ValueError, match="another order"):
        schema.encode(frame.iloc[:, ::-1])


IDS = [2**60, 2**60 + 1, None]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"id": pd.array(IDS, "Int64")}),
        pl.DataFrame({"id": IDS}),
        pa.table({"id": IDS}),
        np.array(IDS[:2])[:, None],
        [[one] for one in IDS],
    ],
)
def test_long_ids_stay_apart_as_categories(X):
    schema, codes = Schema.learn(X, [0])
    assert schema.levels == (tuple(IDS[:2]),)
    assert_array_equal(codes[:, 0], [0, 1, NAN][: len(X)])
    assert_array_equal(schema.encode(X), codes)
    assert_array_equal(Schema.learn(X)[1][:, 0], [2.0**60, 2.0**60, NAN][: len(X)])


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_text_column_that_was_empty_in_the_training_rows_may_hold_text_later(dtype):
    frame = pd.DataFrame({"pool": pd.Series([None, None, "good"], dtype=dtype), "area": [1, 2, 3]})
    assert_array_equal(Schema.learn(frame[:2])[0].encode(frame[2:]), [[NAN, 3]])
