import json
from pathlib import Path

import polars as pl
import pytest

COMPARE = "compare houses.csv --target price --set n_estimators=10 --set effort=0.05"


def test_compare_prints_every_model_and_a_verdict(houses, run):
    out = run(COMPARE).out
    for text in (
        "One tree",
        "Bagging",
        "Random forest",
        "AdaBoost",
        "Gradient boosting",
        "Auto",
        "No skill",
        "By RMSE",
    ):
        assert text in out
    assert "id (row id)" in out


def test_the_saved_model_is_the_best_and_reads_new_files(houses, run):
    found = json.loads(run(f"{COMPARE} --json -o best.arboleda").out)
    errors = {name: figures["rmse"] for name, figures in found["models"].items()}
    assert (found["rows"], found["folds"], found["repeats"]) == (300, 5, 3)
    assert found["score"] == errors[found["best"]] == min(errors.values())
    assert run("predict best.arboleda houses.csv -o out.csv").status == 0
    written = pl.read_csv("out.csv")
    assert written["id"].equals(houses["id"])
    assert (written["prediction"] - houses["price"]).abs().mean() < found["score"]


@pytest.mark.parametrize(("option", "scheme"), [("--group zone", "grouped"), ("--time area", "forward")])
def test_group_and_time_show_that_trees_do_not_extrapolate(houses, run, option, scheme):
    found = json.loads(run(f"{COMPARE} --json {option}").out)
    assert found["scoring"] == scheme
    assert found["models"]["bagging"]["rmse"] > 90


def test_a_metric_that_no_fold_defines_is_null(houses, run):
    houses.with_columns(label="zone").write_csv("zones.csv")
    found = json.loads(run("compare zones.csv -t label --group zone --json").out)
    assert found["models"]["forest"]["auc"] is None
    assert found["models"]["forest"]["accuracy"] == 0


@pytest.mark.parametrize(
    "options", ["-o houses.csv", "--metric auc", "--set depth=2", "--set max_depth=x -o m"]
)
def test_a_mistake_is_one_line_and_writes_nothing(houses, run, options):
    result = run(f"{COMPARE} {options}")
    assert (result.status, len(result.err.splitlines())) == (1, 1)
    assert [path.name for path in Path().iterdir()] == ["houses.csv"]
    assert pl.read_csv("houses.csv").equals(houses)
