"""Thresholds, ranked lists, reasons, `evaluate` and `inspect`."""

import datetime
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import arboleda

OLD_MODELS = Path(__file__).parents[1] / "formats" / "version_1"


@pytest.fixture
def campaign(tmp_path, monkeypatch):
    """600 customers in past.csv, and the 400 that it returns in next.csv. About one in eight buys."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    spend, channel = rng.integers(10, 900, 1000), rng.choice(["mail", "phone"], 1000)
    buys = rng.random(1000) < 1 / (1 + np.exp(7 - spend / 150 - (channel == "phone")))
    columns = {"id": np.arange(1000) + 1, "spend": [f"${amount}.00" for amount in spend], "channel": channel}
    table = pl.DataFrame(columns | {"noise": rng.normal(size=1000), "buys": np.where(buys, "yes", "no")})
    table[:600].write_csv("past.csv")
    table[600:].write_csv("next.csv")
    return table[600:]


def fields(run, command):
    result = run(command + " --json")
    assert result.status == 0, result.err
    return json.loads(result.out)


@pytest.mark.parametrize(
    "command",
    [
        "fit",
        "fit --model forest --set min_samples_leaf=5",
        "fit --model adaboost",
        "compare --set n_estimators=10 --set effort=0.01",
    ],
)
def test_a_threshold_is_kept_and_every_command_agrees_on_it(campaign, run, command):
    fitted = fields(run, f"{command} past.csv -t buys --recall 0.8 -o m")
    assert (fitted["metric"], fitted["positive"]) == ("auc", "yes")
    assert fitted["found"]["recall"] == pytest.approx(0.8, abs=0.1)
    inspected = fields(run, "inspect m")
    assert (inspected["file"], inspected["rows"], inspected["not_recorded"]) == ("past.csv", 600, [])
    assert abs(datetime.date.fromisoformat(inspected["date"]) - datetime.date.today()).days <= 1
    assert [inspected[key] for key in ("threshold", "score")] == [fitted["threshold"], fitted["score"]]

    run("predict m next.csv -o out.csv --probabilities")
    out, truth = pl.read_csv("out.csv"), campaign["buys"]
    assert ((out["prediction"] == "yes") == (out["probability_yes"] >= fitted["threshold"])).all()
    assert out["probability_yes"].min() > 0
    evaluated = fields(run, "evaluate m next.csv")
    assert evaluated["score"] == pytest.approx(metrics.roc_auc_score(truth, out["probability_yes"]))
    assert evaluated["scores"]["accuracy"] == pytest.approx((out["prediction"] == truth).mean())
    assert (evaluated["recorded_score"], evaluated["baseline"], evaluated["drift"]) == (
        fitted["score"],
        0.5,
        [],
    )
    assert evaluated["gains"][-1]["share_found"] == 1


def test_a_threshold_is_told_for_the_class_that_is_asked_about(campaign, run):
    threshold = fields(run, "fit past.csv -t buys --miss-cost 9 -o m")["threshold"]
    assert fields(run, "evaluate m next.csv --positive no")["threshold"] == 1 - threshold
    assert f"'no' from a probability of {1 - threshold:.3g}" in run("evaluate m next.csv --positive no").out


def test_the_top_rows_come_ranked_with_their_reasons(campaign, run, monkeypatch):
    run("fit past.csv -t buys -o m")
    run("predict m next.csv -o all.csv --probabilities --threshold 0.2")
    every = pl.read_csv("all.csv")
    assert ((every["prediction"] == "yes") == (every["probability_yes"] >= 0.2)).all()

    def in_small_batches(predict_batch, model, batches):
        for X, kept in batches:
            for at in range(0, len(X), 90):
                yield predict_batch(model, X[at : at + 90], [column[at : at + 90] for column in kept])

    monkeypatch.setattr("arboleda.study.saved.predict.map_locally", in_small_batches)
    assert "top 20 of 400" in run("predict m next.csv -o top.parquet --top 20 --explain 9").out
    top = pl.read_parquet("top.parquet")
    best = every.sort("probability_yes", descending=True, maintain_order=True)[:20]
    assert top["id"].cast(int).to_list() == best["id"].to_list() == (top["row"] + 600).to_list()
    assert top["rank"].to_list() == list(range(1, 21))
    for row in top.iter_rows(named=True):
        assert row["reason_1_value"] == str(campaign[row["row"] - 1, row["reason_1_column"]])
    effects = top.select(r"^reason_\d_effect$").to_numpy()
    assert (np.diff(abs(effects)) <= 0).all()
    assert np.ptp(top["probability_yes"].to_numpy() - effects.sum(axis=1)) < 1e-9


def test_drift_is_named_and_stray_levels_take_one_line(houses, run):
    houses = houses.with_columns(wall=pl.Series(["brick", "wood"] * 150))
    houses.write_csv("houses.csv")
    run("fit houses.csv -t price --model quantile -o m")
    houses[0, "zone"], houses[1, "wall"] = "west", "straw"
    houses.with_columns(pl.col("area") * 10.76).write_csv("new.csv")
    result = run("predict m new.csv -o out.csv")
    stray, alarm, _ = result.out.splitlines()
    assert stray.endswith("count as missing: 2, in 'zone', 'wall'.")
    assert alarm.startswith("Drift: “area” has left its usual range")
    assert not result.err
    evaluated = fields(run, "evaluate m new.csv --metric neg_mean_absolute_error --interval 0.8")
    assert (evaluated["metric"], evaluated["coverage"]["asked"]) == ("mae", 0.8)
    assert evaluated["score"] > 5 * evaluated["recorded_score"]
    assert [alarm["column"] for alarm in evaluated["drift"]] == ["area"]
    assert "flatter" in run("evaluate m houses.csv").out


def test_python_evaluates_as_the_command_does(houses, run):
    houses[:200].write_csv("past.csv")
    houses[200:].write_csv("next.csv")
    run("fit past.csv -t price --ignore noise -o m")
    result = arboleda.evaluate(arboleda.load("m"), houses[200:].to_pandas(), houses[200:, "price"])
    evaluated = fields(run, "evaluate m next.csv")
    assert (result.metric, result.score, result.baseline) == ("r2", evaluated["score"], evaluated["baseline"])


def test_the_training_weight_counts_where_the_new_file_has_it(houses, run):
    weighted = houses.with_columns(w=pl.col("id") % 3)
    weighted.write_csv("weighted.csv")
    run("fit weighted.csv -t price --weight w --model tree -o m --metric mae")
    errors = abs(arboleda.load("m").predict(houses["area", "zone", "noise"]) - houses["price"].to_numpy())
    assert fields(run, "evaluate m houses.csv")["score"] == pytest.approx(errors.mean())
    assert fields(run, "evaluate m weighted.csv")["score"] == pytest.approx(
        np.average(errors, weights=weighted["w"])
    )


def test_a_model_of_unnamed_columns_takes_the_target_by_position(houses, run):
    houses["price", "area", "noise"].write_csv("new.csv")
    arboleda.save(
        arboleda.DecisionTreeRegressor().fit(houses["area", "noise"].to_numpy(), houses["price"]), "m"
    )
    assert fields(run, "evaluate m new.csv -t 1")["score"] == 1
    assert "as a position" in run("evaluate m new.csv -t price").err


def test_rows_with_no_target_are_left_out_and_a_new_class_is_wrong(campaign, run):
    run("fit past.csv -t buys -o m --metric accuracy")
    campaign[2:].write_csv("known.csv")
    campaign[0, "buys"], campaign[1, "buys"] = None, "maybe"
    campaign.write_csv("next.csv")
    known, result = fields(run, "evaluate m known.csv"), fields(run, "evaluate m next.csv")
    assert (result["rows"], result["rows_left_out"]) == (399, 1)
    assert result["score"] == pytest.approx(known["score"] * 398 / 399)
    assert "never saw: 1" in result["notes"][-1]


def test_a_model_from_0_2_0_works_and_says_what_was_not_recorded(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    Path("m").write_bytes((OLD_MODELS / "forest.arboleda").read_bytes())
    rows = pl.DataFrame(json.loads((OLD_MODELS / "expected.json").read_text(encoding="utf-8"))["rows"])
    rows.with_columns(y=arboleda.load("m").predict(rows)).write_csv("rows.csv")
    inspected = fields(run, "inspect m")
    assert {"file", "date", "score", "column_summaries"} <= set(inspected["not_recorded"])
    evaluated = fields(run, "evaluate m rows.csv -t y --metric accuracy")
    assert (evaluated["score"], evaluated["recorded_score"], evaluated["drift"]) == (1, None, None)
    for command in ("inspect m", "evaluate m rows.csv -t y", "predict m rows.csv -o out.csv --explain 2"):
        assert "not recorded" in run(command).out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit past.csv -t noise --recall 0.5 -o out", "--recall is for classes"),
        ("fit past.csv -t buys --precision 1 -o out", "--precision: no threshold reaches 1"),
        ("fit past.csv -t buys --metric rmse -o out", "The metrics for classification"),
        ("predict m next.csv --threshold 30 -o out.csv", "--threshold is a probability"),
        ("predict m next.csv --top 5 --positive si -o out.csv", "--positive: there is no class 'si'"),
        ("evaluate m next.csv -t bought", "'bought'"),
        ("evaluate m next.csv -t 2", "the model predicts from 'spend'"),
        ("evaluate m next.csv -t id", "No row is of a class"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(campaign, run, command, message):
    run("fit past.csv -t buys -o m --model forest --set n_estimators=20")
    result = run(command)
    assert (result.status, len(result.err.splitlines())) == (1, 1)
    assert message in result.err
    assert not list(Path().glob("out*"))
