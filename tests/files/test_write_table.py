import csv

import openpyxl
import polars as pl
import pytest

from arboleda import read_table
from arboleda.files.output import write_workbook
from arboleda.files.output.destination import check_output
from arboleda.files.output.write_table import write_table
from arboleda.messages.errors import InputError


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz", "out.parquet", "out.xlsx"])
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


def test_signed_amounts_are_left_alone_and_changed_labels_are_noted(tmp_path):
    amounts, labels = ["-5%", "-$5.00", "+1.234,5 €"], ["+ve", "+34 600 12 34 56", "ok"]
    [note] = write_table([pl.DataFrame({"amount": amounts, "label": labels})] * 2, tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["amount"].to_list() == amounts * 2
    assert (note.topic, note.column, note.value, note.count) == ("escaped", "label", "+ve", 4)


def test_a_workbook_keeps_text_as_text_with_no_apostrophe(tmp_path):
    texts = ["=1+1", "+ve", "007", "{=A1}", "http://example.com", "<r>a & b</r>"]
    assert not write_table([pl.DataFrame({"=a": texts, "id": 2**60, "x": -1.5})], tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)
    assert [(row[0].value, row[0].data_type) for row in rows] == [(text, "s") for text in ["=a", *texts]]
    assert [cell.value for cell in rows[1][1:]] == [str(2**60), -1.5]


def test_rows_that_a_sheet_cannot_hold_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(write_workbook, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="A sheet holds 3 rows"):
        write_table([pl.DataFrame({"n": [1, 2]})] * 2, tmp_path / "out.xlsx")
    assert not any(tmp_path.iterdir())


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
