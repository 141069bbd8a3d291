import subprocess
import sys
from datetime import datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from arboleda import read_table
from arboleda.files.readers import parquet

DAY = datetime(2024, 1, 2)


@pytest.mark.parametrize("block", [5, 1000])
def test_parts_are_in_the_order_of_their_numbers(tmp_path, monkeypatch, block):
    monkeypatch.setattr(parquet, "BLOCK_CELLS", block)
    for k in range(12):
        pl.DataFrame({"n": [2 * k, 2 * k + 1]}).write_parquet(tmp_path / f"part.{k}.parquet")
    assert read_table(tmp_path)["n"].to_list() == list(range(24))


def test_parts_need_no_extension(tmp_path):
    pl.DataFrame({"n": [1, 2]}).write_parquet(tmp_path / "000000_0")
    (tmp_path / "README").write_text("Not a part.")
    assert read_table(tmp_path)["n"].to_list() == [1, 2]


def test_parts_may_differ_in_type_and_order(tmp_path):
    pl.DataFrame({"n": [1], "word": [None], "at": pl.Series([DAY], dtype=pl.Datetime("ms"))}).write_parquet(
        tmp_path / "a.parquet"
    )
    pl.DataFrame(
        {"word": ["b"], "n": [2.5], "at": pl.Series([DAY], dtype=pl.Datetime("ns", "UTC"))}
    ).write_parquet(tmp_path / "b.parquet")
    assert read_table(tmp_path).rows() == [(1, None, DAY), (2.5, "b", DAY)]
    pl.DataFrame({"n": [1], "word": ["c"]}).write_parquet(tmp_path / "c.parquet")
    with pytest.raises(ValueError, match=r"c\.parquet has the columns 'at'"):
        read_table(tmp_path)


def test_hive_folders_become_columns(tmp_path):
    table = pa.table({"n": [1, 2, 3], "month": [2, 10, 11], "city": ["São Paulo", "a/b", None]})
    pq.write_to_dataset(table, tmp_path, ["month", "city"])
    assert read_table(tmp_path).to_dicts() == table.to_pylist()


@pytest.mark.parametrize(
    ("record", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_that_keeps_removed_files_is_refused_by_name(tmp_path, record, name):
    pl.DataFrame({"n": [1]}).write_parquet(tmp_path / "year=2024" / "a.parquet", mkdir=True)
    (tmp_path / record).parent.mkdir()
    (tmp_path / record).touch()
    for folder in (tmp_path, tmp_path / "year=2024"):
        with pytest.raises(ValueError, match=name):
            read_table(folder)


def test_a_zone_that_is_not_whole_hours_is_read_quietly(tmp_path):
    pq.write_table(pa.table({"at": pa.array([0], pa.timestamp("us", "+05:30"))}), tmp_path / "a.parquet")
    code = "import sys, arboleda; print(arboleda.read_table(sys.argv[1]).item())"
    run = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert (run.stdout.strip(), run.stderr) == ("1970-01-01 00:00:00", "")
