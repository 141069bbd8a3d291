"""A calibration and a threshold reach the file, every export and SHAP."""

import pickle

import numpy as np
import pytest

import arboleda
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.contributions import prediction_effects
from tests.formats.cases import answers, assert_same_answers, new_rows, table
from tests.formats.onnx.runtime import run

MODELS = [
    arboleda.DecisionTreeClassifier(max_depth=3),
    arboleda.RandomForestClassifier(8, random_state=0),
    arboleda.AdaBoostClassifier(n_estimators=8),
    arboleda.GradientBoostingClassifier(n_estimators=8, init="zero"),
]
GOALS = [("three", {}), ("two", {"recall": 0.9, "positive": 7}), ("two", {"recall": 0.9, "positive": -3})]


@pytest.mark.parametrize(("target", "goal"), GOALS)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_form_of_the_model_gives_the_same_answers(model, target, goal, tmp_path):
    (X, targets), rows = table("plain"), new_rows("plain")
    model = arboleda.calibrate(model, X, targets[target], **goal)
    expected = answers(model, rows)
    arboleda.save(model, tmp_path / "model")
    assert_same_answers(answers(arboleda.load(tmp_path / "model"), rows), expected, rtol=0)
    assert_same_answers(run(model, rows), expected, rtol=1e-5)
    twin = pickle.dumps(arboleda.to_sklearn(model))
    assert b"arboleda" not in twin
    assert_same_answers(answers(pickle.loads(twin), rows), expected, rtol=1e-9)

    effects = prediction_effects(FittedModel(model, "test"), rows).sum(axis=1)
    assert np.ptp(expected[1] - effects, axis=0).max() < 1e-12
    if model.ensemble_.rule == "mean":
        explained = arboleda.shap_values(model, rows)
        np.testing.assert_allclose(explained.base_values + explained.values.sum(axis=1), expected[1])


def test_rules_name_the_class_that_the_threshold_gives():
    tree = arboleda.DecisionTreeClassifier(max_depth=1).fit([[0], [0], [0], [1]], ["a", "a", "b", "a"])
    assert "class: b" not in arboleda.export_text(tree)
    assert "class: b" in arboleda.export_text(arboleda.with_threshold(tree, 0.3))


def test_effects_under_a_log_link_are_in_the_targets_units():
    X, targets = table("plain")
    model = arboleda.HistGradientBoostingRegressor("poisson", max_iter=5).fit(X, np.exp(targets["number"]))
    effects = prediction_effects(FittedModel(model, "test"), X)[..., 0]
    assert np.ptp(model.predict(X) - effects.sum(axis=1)) < 1e-9
    np.testing.assert_array_equal(np.sign(effects), np.sign(arboleda.shap_values(model, X).values))
