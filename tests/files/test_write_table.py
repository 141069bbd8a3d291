import csv

import polars as pl
import pytest

from arboleda import read_table
from arboleda.files.output.destination import check_output
from arboleda.files.output.write_table import write_table
from arboleda.messages.errors import InputError


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz", "out.parquet"])
def test_batches_are_written_in_order(tmp_path, name):
    table = pl.DataFrame({"n": range(24), "word": ["año", "b, c"] * 12})
    write_table(table.iter_slices(2), tmp_path / name)
    assert read_table(tmp_path / name).equals(table)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "-5", "<=50K", "-"]
    write_table([pl.DataFrame({"=name": cells, "x": -1.5})], tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=name", "x"]
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "'+cmd|x", "'-2+3", "-5", "<=50K", "-"]
    assert rows[0][1] == "-1.5"


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    def batches():
        yield pl.DataFrame({"n": [1]})
        raise InputError("halfway")

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(InputError, match="halfway"):
        write_table(batches(), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_input_is_never_the_output_under_any_name(tmp_path):
    (tmp_path / "in.csv").write_text("a\n1\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(InputError, match="overwrite the input"):
        check_output(tmp_path / "link.csv", tmp_path / "in.csv")
