import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from sklearn.base import clone

import arboleda
from tests.formats.cases import (
    SEVERAL_OUTPUTS,
    TASKS,
    answers,
    assert_same_answers,
    beside_thresholds,
    fitted,
    new_rows,
    table,
)

pytestmark = pytest.mark.filterwarnings("error")

HAS_CATEGORIES = "categorical_features" in sklearn.tree.DecisionTreeRegressor().get_params()


def assert_predicts_alike(model, X):
    twin = arboleda.to_sklearn(model)
    assert_same_answers(answers(twin, X), answers(model, X), rtol=1e-10)
    return twin


@pytest.mark.parametrize(("name", "target"), TASKS + SEVERAL_OUTPUTS)
def test_the_twin_predicts_alike_beside_every_threshold(name, target):
    model = fitted(name, target, "plain")
    twin = assert_predicts_alike(model, beside_thresholds(model, np.float32))
    assert type(twin).__name__ == name
    assert b"arboleda" not in pickle.dumps(twin)
    X, targets = table("plain")
    assert clone(twin).fit(X, targets[target]).predict(X).shape == targets[target].shape


@pytest.mark.parametrize(("name", "target"), TASKS)
def test_missing_values_go_the_same_way_or_scikit_learn_refuses_them(name, target):
    model, X = fitted(name, target, "missing"), new_rows("missing")
    if "Boost" in name:
        with pytest.raises(ValueError, match="NaN"):
            arboleda.to_sklearn(model).predict(X)
        X = np.nan_to_num(X)
    assert_predicts_alike(model, X)


@pytest.mark.parametrize(("name", "target"), TASKS)
def test_categories_go_the_same_way_or_are_refused_by_name(name, target):
    model = fitted(name, target, "mixed")
    if HAS_CATEGORIES and ("Tree" in name or "Forest" in name):
        assert_predicts_alike(model, new_rows("mixed"))
    else:
        with pytest.raises(ValueError, match="categorical columns 'color', 'size'"):
            arboleda.to_sklearn(model)


@pytest.mark.skipif(not HAS_CATEGORIES, reason="scikit-learn has categories from 1.10.")
@pytest.mark.parametrize("form", ["numbers", "objects", "one column"])
def test_categories_in_other_forms_of_table(form):
    def shaped(X):
        cells = X[["size", "color" if form == "objects" else "a"]]
        return X[["size"]] if form == "one column" else cells.to_numpy(object if form == "objects" else float)

    X, targets = table("mixed")
    model = arboleda.RandomForestRegressor(3, categorical_features=[0]).fit(shaped(X), targets["number"])
    assert b"polars" not in pickle.dumps(assert_predicts_alike(model, shaped(new_rows("mixed"))))


def test_a_quantile_forest_is_refused_by_name():
    for export in (arboleda.to_sklearn, arboleda.to_onnx):
        with pytest.raises(ValueError, match="RandomForestQuantileRegressor"):
            export(fitted("RandomForestQuantileRegressor", "number", "plain"))


def test_too_many_levels_are_refused_by_name():
    X = pd.DataFrame({"town": [f"t{i}" for i in range(300)]})
    with pytest.raises(ValueError, match="'town'"):
        arboleda.to_sklearn(arboleda.DecisionTreeRegressor().fit(X, np.arange(300)))


def test_a_forests_twin_has_its_leaves_names_and_importances():
    X, targets = table("missing")
    X = pd.DataFrame(X, columns=list("abcd"))
    model = arboleda.RandomForestClassifier(30, oob_score=True, random_state=0).fit(X, targets["three"])
    twin = assert_predicts_alike(model, X)
    assert twin.feature_names_in_.tolist() == list("abcd")
    assert twin.oob_score_ == model.oob_score_
    np.testing.assert_array_equal(twin.apply(X), model.apply(X))
    np.testing.assert_allclose(twin.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize(
    ("name", "target", "parameters"),
    [
        ("BaggingClassifier", "three", {"max_features": 3, "bootstrap_features": True}),
        ("GradientBoostingClassifier", "two", {"loss": "exponential"}),
        ("GradientBoostingClassifier", "three", {"init": "zero"}),
        ("GradientBoostingRegressor", "number", {"loss": "quantile", "alpha": 0.8}),
        ("DecisionTreeRegressor", "number", {"criterion": "absolute_error", "max_leaf_nodes": 9}),
    ],
)
def test_options_carry_over(name, target, parameters):
    twin = assert_predicts_alike(fitted(name, target, "plain", **parameters), new_rows("plain"))
    assert parameters.items() <= twin.get_params().items()


def test_boosting_that_went_on_at_another_rate():
    X, targets = table("plain")
    model = copy.deepcopy(fitted("GradientBoostingRegressor", "number", "plain"))
    model.set_params(warm_start=True, n_estimators=9, learning_rate=0.5).fit(X, targets["number"])
    assert_predicts_alike(model, X)


def test_a_column_with_no_values_does_not_stop_an_export():
    X = pd.DataFrame({"size": [1.0, 2, 3, 4], "pool": [None] * 4})
    model = arboleda.GradientBoostingRegressor(n_estimators=3).fit(X, [0, 0, 1, 1])
    np.testing.assert_allclose(arboleda.to_sklearn(model).predict(X.assign(pool=0)), model.predict(X))
