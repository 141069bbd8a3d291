import json
import sys
from datetime import date

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import arboleda
from arboleda.cli import main
from arboleda.distributed import parquet_pieces
from arboleda.files.readers import parquet


@pytest.fixture
def run(client, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        found = main(command.replace("CLUSTER", f"--scheduler {client.scheduler.address}").split())
        out, err = capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run


@pytest.fixture
def flats_folder(flats, tmp_path, monkeypatch):
    """Sorted by price, with more rows than the sample or a piece holds, and values that occur once."""
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 5000)
    monkeypatch.setattr(parquet_pieces, "SAMPLE_CELLS", 0)
    table = pl.from_pandas(flats).sort("price").with_row_index("n").with_columns(flooded=pl.col("n") == 1234)
    table[1777, "zone"], table[1778, "band"] = "isle", "odd"
    table[5, "band"] = table[2900, "band"] = None
    (tmp_path / "flats").mkdir()
    for index, part in enumerate(table.iter_slices(1100)):
        part.write_parquet(tmp_path / "flats" / f"{index}.parquet")


@pytest.mark.parametrize("roles", ["-t band --ignore price", "-t price --ignore band --weight rooms"])
def test_a_folder_in_one_part_is_read_and_fitted_as_on_one_machine(run, flats_folder, roles):
    fit = f"fit flats {roles} --model forest --set n_estimators=25 --json"
    local, shared = json.loads(run(f"{fit} -o local")), json.loads(run(f"{fit} -o shared CLUSTER"))
    assert shared.pop("parts") == 1
    assert list(shared.pop("importance"))[:2] == list(local.pop("importance"))[:2] == ["area", "zone"]
    assert shared == local
    assert shared["ignored"]["n"] == "row id"
    assert arboleda.load("shared").source_ == arboleda.load("local").source_
    run("predict local flats -o local.parquet")
    assert "3,000 predictions" in run("predict shared flats -o shared.parquet CLUSTER")
    assert pl.read_parquet("shared.parquet").equals(pl.read_parquet("local.parquet"))


def test_a_sorted_folder_in_several_parts(run, flats_folder):
    summary = run(
        "fit flats -t band --ignore price --group n --parts 2 -o model --set n_estimators=9 CLUSTER"
    )
    assert "in 2 parts" in summary
    assert "fitted to all 2,998 rows" in summary
    run("predict model flats -o out.csv --proba --keep band CLUSTER")
    out = pl.read_csv("out.csv")
    assert "probability_odd" in out.columns
    assert (out["band"] == out["prediction"]).mean() > 0.85


def test_a_folder_that_drifts_with_time_comes_with_a_warning(client, tmp_path, capsys):
    days = pl.date_range(date(2020, 1, 1), date(2021, 1, 1), eager=True)
    pl.DataFrame({"day": days, "sales": np.arange(len(days)) ** 1.5}).write_parquet(tmp_path / "0.parquet")
    assert main(["fit", str(tmp_path), "-t", "sales", "--scheduler", client.scheduler.address]) == 0
    assert "Expect a worse score on future rows" in capsys.readouterr().err


def test_a_file_is_fitted_to_the_same_result_with_its_trees_shared_out(run, client, flats):
    def n_tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    flats.to_csv("flats.csv", index=False)
    fit, before = "fit flats.csv -t price --model forest --set n_estimators=25 --json", n_tasks()
    assert run(f"{fit} CLUSTER") == run(fit)
    assert n_tasks() > before


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--model gradient CLUSTER", "each tree corrects the ones before it"),
        ("--time area CLUSTER", "--time cannot score a folder"),
        ("--set bootstrap=false CLUSTER", "scored out of bag"),
        ("--parts 2", "--parts is for a folder"),
        ("--scheduler tcp://127.0.0.1:port", "not a scheduler's address"),
    ],
)
def test_what_cannot_be_done_is_one_line_that_says_why(run, flats_folder, options, reason):
    [line] = run(f"fit flats -t price {options}", status=1).splitlines()
    assert reason in line


def test_without_dask_the_error_names_the_extra(run, flats_folder, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("arboleda.distributed")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in run("fit flats -t price CLUSTER", status=1)


def test_a_lazy_prediction_sends_the_model_once_to_each_worker(client, flats):
    def models_fetched(dask_worker):
        keys = (key for entry in dask_worker.transfer_incoming_log for key in entry["keys"])
        return sum("model-" in str(key) for key in keys)

    X = flats[["area", "zone"]]
    model = arboleda.RandomForestRegressor(5).fit(X, flats.price)
    lazy = model.predict(dd.from_pandas(X, npartitions=20))
    assert_array_equal(client.compute(lazy).result(), model.predict(X))
    assert sorted(client.run(models_fetched).values()) == [0, 1]
