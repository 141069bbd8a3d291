"""`AutoClassifier` and `AutoRegressor` in the commands, and in the functions that take any model."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score

import arboleda
from arboleda.estimators.auto import Auto


@pytest.fixture
def fit(run):
    def fit(options):
        result = run(f"fit {options} --effort 0.3 --json")
        assert (result.status, result.err) == (0, "")
        return json.loads(result.out)

    return fit


def test_one_fit_gives_the_model_its_weighted_score_and_its_intervals(houses, fit, run, monkeypatch):
    fits, plain_fit = [], Auto.fit
    monkeypatch.setattr(Auto, "fit", lambda *args, **more: fits.append(1) or plain_fit(*args, **more))
    houses = houses.with_columns(w=pl.col("id") % 3)
    houses.write_csv("houses.csv")
    fields = fit("houses.csv -t price --weight w -o m")
    model, counted = arboleda.load("m"), houses["w"].to_numpy() > 0
    assert (len(fits), type(model), model.effort) == (1, arboleda.AutoRegressor, 0.3)
    assert (fields["model"], fields["scoring"], list(fields["importance"])[2]) == (
        "auto",
        "out of fold",
        "noise",
    )
    scored = ~np.isnan(model.oob_prediction_)
    assert fields["scored_rows"] == scored.sum() == (scored & counted).sum()
    truth, weights = houses.filter(scored)["price", "w"]
    assert fields["score"] == pytest.approx(
        r2_score(truth, model.oob_prediction_[scored], sample_weight=weights)
    )
    run("predict m houses.csv -o out.csv --interval 0.9")
    out = pl.read_csv("out.csv")
    assert 0.85 < ((out["lower"] <= houses["price"]) & (houses["price"] <= out["upper"])).mean() < 1


def test_a_group_is_held_out_whole(houses, fit):
    random, patient = np.random.default_rng(0), np.arange(400) // 10
    size, level = random.normal(size=(2, 40))[:, patient]
    pl.DataFrame({"patient": patient, "size": size, "level": level}).write_csv("visits.csv")
    assert fit("visits.csv -t level --ignore patient")["score"] > 0.6
    assert fit("visits.csv -t level --group patient")["score"] < 0.1


@pytest.mark.parametrize("target", ["noise", "zone"])
def test_no_column_matters_to_a_target_of_noise(houses, run, target):
    assert "No column helps" in run(f"fit houses.csv -t {target} --ignore price").out


def test_later_rows_are_scored_by_boosters_of_earlier_ones(houses, fit):
    day = np.arange(320)
    pl.DataFrame({"day": day, "shop": day % 2, "sales": day + 0.5}).write_csv("sales.csv")
    fields = fit("sales.csv -t sales --time day")
    assert fields["scoring"] == "forward"
    assert fields["scores"]["mae"] > 10  # Trees cannot follow the trend into a period of 20 days.


def test_a_comparison_lets_it_see_the_weekday_and_saves_it(houses, run):
    days = pl.Series([date(2024, 1, 1) + timedelta(day) for day in range(280)])
    sales = 9.0 * (days.dt.weekday() == 3) + np.random.default_rng(0).normal(size=280)
    pl.DataFrame({"day": days, "sales": sales}).write_csv("sales.csv")
    options = "--time day --set n_estimators=5 --set effort=0.1 -o m --json"
    found = json.loads(run(f"compare sales.csv -t sales {options}").out)
    assert (found["best"], found["within_noise"]) == ("auto", [])
    assert found["score"] < 1.5
    assert json.loads(run("inspect m --json").out)["estimator"] == "AutoRegressor"


@pytest.fixture(scope="module")
def fitted():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, 0] + X[:, 1] * np.sin(X[:, 2] * 50) > 0.5
    return arboleda.AutoClassifier(effort=0.2, random_state=0).fit(X, y), X, y


def test_calibrate_keeps_its_probabilities_and_chooses_a_threshold_on_its_held_out_rows(fitted):
    model, X, y = fitted
    decided = arboleda.calibrate(model, X, y, recall=0.9)
    assert np.array_equal(decided.predict_proba(X), model.predict_proba(X))
    held_out = model.oob_decision_function_[y, 1]
    assert 0.9 <= np.mean(held_out[~np.isnan(held_out)] >= decided.threshold_) < 0.97


@pytest.mark.parametrize(
    "ask",
    [
        arboleda.diagnose,
        arboleda.oob_curve,
        arboleda.unbiased_importance,
        lambda model, X, y: arboleda.suspect_labels(X, y, forest=model),
        lambda model, *_: arboleda.to_sklearn(model),
        lambda model, *_: arboleda.export_text(model),
        lambda model, *_: arboleda.plot_tree(model),
    ],
)
def test_what_cannot_take_it_refuses_it_by_name(fitted, ask):
    with pytest.raises((TypeError, ValueError), match=r"(an|This) AutoClassifier"):
        ask(*fitted)
