import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import arboleda


def test_fit_tells_the_task_the_score_and_what_was_set_aside(houses, run):
    result = run("fit houses.csv --target PRICE")
    assert result.status == 0
    for words in ["price (regression)", "id (row id)", "out of fold", "No skill", "Columns that matter"]:
        assert words in result.out


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("model", ["tree", "bagging", "forest", "adaboost", "gradient", "hist"])
def test_each_model_gives_one_json_object(houses, run, model, task):
    if task == "classification":
        houses.with_columns(pl.col("price") > 1400).write_csv("houses.csv")
    fields = json.loads(run(f"fit houses.csv --target 5 --model {model} --json").out)
    assert (fields["task"], fields["rows"], fields["ignored"]) == (task, 300, {"id": "row id"})
    assert fields["features"] == {"area": "number", "zone": "category", "noise": "number"}
    assert fields["scoring"] == ("out of bag" if model in ("bagging", "forest") else "held out")
    assert fields["score"] > 0.85
    assert fields["baseline"] < 0.6
    assert list(fields["importance"]) == ["area", "zone", "noise"]


@pytest.mark.parametrize("model", ["auto", "forest", "tree"])
@pytest.mark.parametrize("power", [-230, 220])
def test_targets_near_the_limits_of_size_score_as_any_others(houses, run, model, power):
    command = f"fit houses.csv -t price --model {model} --json"
    plain = json.loads(run(command).out)
    houses.with_columns(pl.col("price") * 2.0**power).write_csv("houses.csv")
    result = run(command)
    scaled = json.loads(result.out)
    assert (scaled["score"], scaled["rmse"] / 2.0**power) == pytest.approx((plain["score"], plain["rmse"]))
    assert not result.err


def test_a_table_of_five_rows_can_be_scored_on_one(houses, run):
    houses.head(5).write_csv("houses.csv")
    result = run("fit houses.csv -t price --model tree --json")
    assert (json.loads(result.out)["scored_rows"], result.err) == (1, "")


def test_the_seed_decides_the_result(houses, run):
    first, again, other = (run(f"fit houses.csv -t price --json --seed {seed}").out for seed in (1, 1, 2))
    assert first == again != other


def test_settings_reach_the_saved_model(houses, run):
    settings = "--set n_estimators=7 --set max_depth=None --set max_features=sqrt"
    run(f"fit houses.csv -t price -o m --model forest {settings}")
    model = arboleda.load("m")
    assert (len(model.estimators_), model.max_features) == (7, "sqrt")
    assert model.predict(arboleda.read_table("houses.csv")[model.feature_names_in_.tolist()]).shape == (300,)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -t price", "no file absent.csv"),
        ("fit houses.csv", "--target"),
        ("fit houses.csv -t prise", "Did you mean 'price'"),
        ("fit houses.csv -t price --model jungle", "jungle"),
        ("fit houses.csv -t zone --model quantile", "predicts numbers"),
        ("fit houses.csv -t price --model forest --set max_depth", "name=value"),
        ("fit houses.csv -t price --model forest --set max_dept=3", "Did you mean 'max_depth'"),
        ("fit houses.csv -t price --model forest --set max_depth=deep -o m", "max_depth"),
        ("fit houses.csv -t price --set max_depth=3", "has no max_depth. To set it, add --model forest"),
        ("fit houses.csv -t price --set learning_rate=1", "add --model gradient"),
        ("fit houses.csv -t price --set efort=1", "Did you mean 'effort'"),
        ("fit houses.csv -t price --effort 0", "--effort"),
        ("fit houses.csv -t price --effort 2 --model forest", "--effort is for --model auto"),
        ("fit houses.csv -t price -o houses.csv", "overwrite the input"),
        ("fit houses.csv -t price -o nowhere/m", "does not exist"),
        ("predict houses.csv houses.csv -o out.csv", "houses.csv"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(houses, run, command, message):
    result = run(command)
    assert result.status != 0
    assert len(result.err.splitlines()) == 1
    assert message in result.err
    assert os.listdir() == ["houses.csv"]
    assert pl.read_csv("houses.csv").equals(houses)


def test_names_are_shown_as_text(houses, run):
    houses.rename({"area": "[red]a[/b]:smile:", "zone": "\x1b[2Jz"}).write_csv("houses.csv")
    out = run("fit houses.csv -t price").out
    assert "[red]a[/b]:smile:" in out
    assert r"\x1b[2Jz" in out
    assert "\x1b" not in out


def test_help_loads_nothing_heavy():
    code = "import sys; from arboleda.cli import main; main(['fit', '--help']); print(*sys.modules)"
    env = os.environ | {"PYTHONPATH": str(Path(arboleda.__file__).parents[1])}
    words = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=env
    ).stdout.split()
    assert "--target" in words
    assert not {"numpy", "polars", "numba", "sklearn"} & set(words)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("gradient --group zone --set n_iter_no_change=3 --set validation_fraction=a", "validation_fraction"),
        ("bagging --set estimator=3 --set max_depth=2", "'estimator' parameter"),
        ("quantile --set default_quantiles=[0.1,0.9]", "--interval"),
    ],
)
def test_a_bad_setting_is_named_before_any_work(houses, run, options, cause):
    result = run(f"fit houses.csv -t price --model {options}")
    assert (result.status, result.out) == (1, "")
    assert cause in result.err
