"""What takes a model takes the histogram boosters, with either link, or refuses them by name."""

from functools import cache

import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import get_scorer, mean_tweedie_deviance

import arboleda
from tests.formats.cases import answers, assert_same_answers, content, new_rows, table
from tests.formats.onnx.runtime import run

X, TARGETS = table("mixed")
TARGETS["amount"] = np.exp(TARGETS["number"] / 3)
CASES = {"two": "log_loss", "three": "log_loss", "number": "huber", "amount": "tweedie"}
each_case = pytest.mark.parametrize("target", CASES)


@cache
def fitted(target, **options):
    task = "Classifier" if CASES[target] == "log_loss" else "Regressor"
    model = getattr(arboleda, f"HistGradientBoosting{task}")(CASES[target], max_iter=20, random_state=0)
    return model.set_params(**options).fit(X, TARGETS[target])


@each_case
def test_a_saved_model_is_whole_and_can_go_on(target, tmp_path):
    model = fitted(target, early_stopping=True, warm_start=True)
    arboleda.save(model, tmp_path / "model")
    loaded = arboleda.load(tmp_path / "model")
    assert content(loaded) == content(model)
    longer = loaded.set_params(max_iter=23).fit(X, TARGETS[target])
    assert_same_answers(answers(longer, X), answers(clone(longer).fit(X, TARGETS[target]), X), 1e-5)


@each_case
def test_onnx_runtime_predicts_as_the_model_does(target):
    rows = new_rows("mixed")
    assert_same_answers(run(fitted(target), rows), answers(fitted(target), rows))


@each_case
def test_shap_values_add_up_to_the_scores(target):
    model = fitted(target)
    explained, scores = arboleda.shap_values(model, X), getattr(model, "decision_function", model.predict)(X)
    expected = np.log(scores) if target == "amount" else scores
    np.testing.assert_allclose(explained.values.sum(axis=1) + explained.base_values, expected, atol=1e-9)
    np.testing.assert_allclose(explained.base_values[0], expected.mean(axis=0), atol=1e-9)


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_squared_error"])
def test_permutation_importance_scores_predictions_and_not_their_logarithms(scoring):
    quick, by_scorer = (
        arboleda.permutation_importance(fitted("amount"), X, TARGETS["amount"], scoring=one, random_state=0)
        for one in (scoring, get_scorer(scoring))
    )
    np.testing.assert_allclose(quick.importances, by_scorer.importances, atol=1e-9)


@each_case
def test_the_columns_that_matter_most_are_found(target):
    importances = fitted(target).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert X.columns[importances.argmax()] in ("a", "color", "d")


@each_case
def test_diagnose_finds_validation_rows(target):
    other, targets = table("mixed", seed=1)
    y, recording = targets.get(target, np.exp(targets["number"] / 3)), fitted(target, early_stopping=True)
    recorded, given = (arboleda.diagnose(model, other, y) for model in (recording, fitted(target)))
    refitted = arboleda.diagnose(fitted(target), X, TARGETS[target])
    assert (recorded.source, given.source, refitted.source) == ("recorded", "given", "refitted")
    assert (recorded.n_rounds, given.n_rounds, refitted.n_rounds) == (recording.n_iter_, 20, 20)
    assert all(one.validation_loss.min() > 0 for one in (recorded, given, refitted))


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_diagnose_shows_half_the_deviance_whichever_rows_it_reads(power):
    y = TARGETS["amount"] * 1000
    model = clone(fitted("amount")).set_params(power=power)
    given = arboleda.diagnose(model.fit(X[:150], y[:150]), X[150:], y[150:])
    model.set_params(n_iter_no_change=20).fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    deviances = [mean_tweedie_deviance(y[150:], one, power=power) for one in model.staged_predict(X[150:])]
    for diagnosis in (given, arboleda.diagnose(model, X, y)):
        np.testing.assert_allclose(2 * diagnosis.validation_loss, deviances, rtol=1e-6)


def test_its_trees_can_be_read():
    model = fitted("three")
    assert model.estimators_.shape == (20, 3)
    steps = sum(tree.predict(X) for tree in model.estimators_[:, 2])
    np.testing.assert_allclose(model.ensemble_.baseline[2] + 0.1 * steps, model.decision_function(X)[:, 2])
    assert "color in {" in arboleda.export_text(fitted("number").estimators_[0, 0])


def test_a_dask_frame_is_predicted_lazily():
    model, rows = fitted("amount"), dd.from_pandas(X.assign(years=np.arange(len(X))), npartitions=3)
    lazy = model.predict(rows[list(X.columns)], exposure=rows["years"])
    np.testing.assert_allclose(lazy.compute(scheduler="sync"), model.predict(X, np.arange(len(X))))


@pytest.mark.parametrize(
    "ask",
    [
        arboleda.to_sklearn,
        arboleda.export_text,
        lambda model: arboleda.fit_distributed(model, X, TARGETS["number"], client=None),
        lambda model: arboleda.unbiased_importance(model, X, TARGETS["number"]),
        lambda model: arboleda.oob_curve(model, X, TARGETS["number"]),
        lambda model: arboleda.permutation_importance(model, X, TARGETS["number"], oob=True),
    ],
)
def test_what_cannot_take_it_says_so(ask):
    with pytest.raises((TypeError, ValueError), match="HistGradientBoostingRegressor"):
        ask(fitted("number"))


def test_a_loss_function_is_not_saved_but_its_trees_can_be(tmp_path):
    model = arboleda.HistGradientBoostingRegressor(lambda y, scores: (scores - y, np.ones(len(y))))
    model.fit(X, TARGETS["number"])
    with pytest.raises(ValueError, match="cannot hold loss, which is the function"):
        arboleda.save(model, tmp_path / "model")
    with pytest.raises(ValueError, match="diagnose needs the loss's value"):
        arboleda.diagnose(model, X, TARGETS["number"])
    arboleda.save(model.set_params(loss="squared_error"), tmp_path / "model")
    np.testing.assert_array_equal(arboleda.load(tmp_path / "model").predict(X), model.predict(X))
