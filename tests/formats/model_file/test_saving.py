import copy
import os
import pickle

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import sklearn.ensemble
import sklearn.tree
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import arboleda
from arboleda.formats.model_file.migrations import VERSION
from tests.formats.cases import (
    SEVERAL_OUTPUTS,
    TASKS,
    answers,
    assert_same_answers,
    content,
    fitted,
    new_rows,
    table,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modelo ñ.arboleda"


def reloaded(model, path):
    arboleda.save(model, path)
    return arboleda.load(path)


@pytest.mark.parametrize(
    ("name", "target"), [*TASKS, *SEVERAL_OUTPUTS, ("RandomForestQuantileRegressor", "numbers")]
)
def test_every_model_comes_back_bit_for_bit(name, target, path):
    model, X = fitted(name, target, "mixed"), new_rows("mixed")
    loaded = reloaded(model, path)
    assert content(loaded) == content(model)
    assert_same_answers(answers(loaded, X), answers(model, X), rtol=0)


@pytest.mark.parametrize(
    ("name", "target", "parameters"),
    [
        ("RandomForestClassifier", "three", {"class_weight": "balanced_subsample", "min_samples_leaf": 4}),
        ("RandomForestClassifier", "two", {"class_weight": {7: 3.5, np.int64(-3): 1}, "max_leaf_nodes": 9}),
        ("RandomForestRegressor", "numbers", {"criterion": "absolute_error", "ccp_alpha": 0.01}),
        ("ExtraTreesRegressor", "number", {"monotonic_cst": np.array([1, 0, 0, 0]), "max_samples": 0.5}),
        ("BaggingRegressor", "number", {"estimator": sklearn.tree.DecisionTreeRegressor(max_depth=3)}),
        ("BaggingClassifier", "two", {"max_features": 3, "bootstrap_features": True}),
        ("AdaBoostClassifier", "three", {"estimator": arboleda.DecisionTreeClassifier(max_depth=2)}),
        ("GradientBoostingClassifier", "three", {"subsample": 0.5, "n_iter_no_change": 2}),
        ("GradientBoostingRegressor", "number", {"loss": "huber", "init": "zero"}),
    ],
)
def test_options_and_weights_come_back_bit_for_bit(name, target, parameters, path):
    X, targets = table("missing")
    weights = np.random.default_rng(0).lognormal(size=len(X)) * (np.arange(len(X)) % 9 > 0)
    model = getattr(arboleda, name)(n_estimators=5, random_state=np.random.RandomState(0), **parameters)
    model.fit(X, targets[target], sample_weight=weights)
    assert content(reloaded(model, path)) == content(model)


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [1.0, 4.0],
        ["sí", "no\n"],
        np.array(["a", "b"], object),
        np.array([0, 9], "M8[D]"),
        [5, 5],
    ],
)
def test_classes_keep_their_type(labels, path):
    model = arboleda.DecisionTreeClassifier().fit([[0], [1]], labels)
    assert content(reloaded(model, path).predict([[0], [1]])) == content(np.asarray(labels))


def test_a_loaded_forest_is_whole_and_grows_on(path):
    X, targets = table("mixed")
    model = arboleda.RandomForestClassifier(30, oob_score=True, warm_start=True, random_state=0)
    model.fit(X, targets["three"], groups=np.arange(len(X)) // 2)
    model.source_ = {"target": "y", "formats": {"a": {"decimal": ","}}, "ids": [], "header": None}
    loaded = reloaded(model, path)
    for name in ("source_", "feature_importances_", "oob_decision_function_", "estimators_samples_"):
        assert content(getattr(loaded, name)) == content(getattr(model, name))
    assert arboleda.export_text(loaded.estimators_[3]) == arboleda.export_text(model.estimators_[3])
    for forest in (model, loaded):
        forest.set_params(n_estimators=35).fit(X, targets["three"], groups=np.arange(len(X)) // 2)
    assert content(loaded) == content(model)


def test_every_question_gets_the_same_answer_from_a_loaded_forest(path):
    X, targets = table("mixed")
    y = targets["number"]
    model = arboleda.RandomForestQuantileRegressor(25, min_samples_leaf=5, random_state=0).fit(X, y)

    def ask(forest):
        return [
            forest.predict_interval(X, 0.8),
            arboleda.shap_values(forest, X[:5]),
            arboleda.oob_curve(forest, X, y),
            arboleda.unbiased_importance(forest, X, y),
            arboleda.permutation_importance(forest, X, y, oob=True, random_state=0),
        ]

    assert content(ask(reloaded(model, path))) == content(ask(model))


def test_columns_picked_with_a_pandas_index_are_saved_as_an_array(path):
    X, targets = table("mixed")
    model = arboleda.DecisionTreeRegressor(categorical_features=X.columns[[1, 5]]).fit(X, targets["number"])
    assert reloaded(model, path).categorical_features.tolist() == ["color", "size"]


def test_loaded_boosting_goes_on_as_if_never_saved(path):
    X, targets = table("mixed")
    model = copy.deepcopy(fitted("GradientBoostingClassifier", "three", "mixed", subsample=0.7))
    loaded = reloaded(model, path)
    for booster in (model, loaded):
        booster.set_params(n_estimators=9, warm_start=True).fit(X, targets["three"])
    assert content(loaded) == content(model)


@pytest.mark.parametrize("name", ["RandomForestRegressor", "GradientBoostingClassifier"])
def test_one_member_of_an_ensemble_can_be_saved(name, path):
    tree = np.ravel(fitted(name, "number" if "Regressor" in name else "three", "mixed").estimators_)[1]
    assert content(reloaded(tree, path)) == content(tree)


@pytest.mark.parametrize(("name", "target"), [("Classifier", "three"), ("Regressor", "number")])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_forest_takes_a_quarter_of_scikit_learns_pickle(name, target, is_weighted, path):
    if "left_cat_bitset" not in sklearn.tree._tree.NODE_DTYPE.names:
        pytest.skip("The promise is about scikit-learn 1.10's pickle.")
    X, targets = table("plain", 2000)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X)) if is_weighted else None
    ours, theirs = (
        getattr(home, "RandomForest" + name)(20, random_state=0).fit(X, targets[target], weights)
        for home in (arboleda, sklearn.ensemble)
    )
    arboleda.save(ours, path)
    assert path.stat().st_size <= len(pickle.dumps(theirs)) / 4


class Custom(arboleda.DecisionTreeRegressor):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            lambda: arboleda.BaggingRegressor(KNeighborsRegressor(), 2),
            "BaggingRegressor of KNeighborsRegressor",
        ),
        (lambda: arboleda.AdaBoostRegressor(LinearRegression(), n_estimators=2), "of LinearRegression"),
        (lambda: arboleda.GradientBoostingRegressor(init=LinearRegression()), "init=LinearRegression"),
        (
            lambda: arboleda.RandomForestRegressor(30, oob_score=lambda y, p: 0.0),
            "oob_score, which is the func",
        ),
        (Custom, "subclass Custom"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_by_name(model, message, path):
    X, targets = table("plain")
    path.write_text("earlier")
    with pytest.raises(ValueError, match=f"{message}.* Pickle or joblib can store"):
        arboleda.save(model().fit(X, targets["number"]), path)
    assert path.read_text() == "earlier"


def test_a_fitted_estimator_inside_another_is_saved_under_the_same_rules(path):
    X, targets = table("plain")
    model = copy.copy(fitted("RandomForestRegressor", "number", "plain"))
    model.rival = fitted("AdaBoostRegressor", "number", "plain")
    assert content(reloaded(model, path)) == content(model)
    model.rival = arboleda.BaggingRegressor(KNeighborsRegressor(), 2).fit(X, targets["number"])
    with pytest.raises(ValueError, match=r"BaggingRegressor of KNeighborsRegressor.*Pickle"):
        arboleda.save(model, path)


def test_only_our_fitted_estimators_are_saved(path):
    with pytest.raises(NotFittedError):
        arboleda.save(arboleda.RandomForestRegressor(), path)
    with pytest.raises(TypeError, match=r"sklearn\.DecisionTreeRegressor"):
        arboleda.save(sklearn.tree.DecisionTreeRegressor().fit([[0]], [0]), path)
    assert not path.exists()


def test_a_failed_write_leaves_the_earlier_model(path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    arboleda.save(fitted("DecisionTreeRegressor", "number", "mixed"), path)
    earlier = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        arboleda.save(fitted("RandomForestRegressor", "number", "mixed"), path)
    assert path.read_bytes() == earlier
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n3,4\n", "not an Arboleda model"),
        (pickle.dumps([1, 2, 3]), "looks like a pickle"),
        (safetensors.numpy.save({"w": np.ones(2)}), "safetensors file of something else"),
        (
            safetensors.numpy.save({}, {"format": "arboleda", "version": str(VERSION + 1)}),
            f"format version '{VERSION + 1}'.*reads versions 1 to {VERSION}; upgrade",
        ),
    ],
    ids=["empty", "csv", "pickle", "weights", "newer"],
)
def test_another_kind_of_file_is_named(data, message, path):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=message):
        arboleda.load(path)


def test_a_folder_or_a_missing_file_is_named(path):
    with pytest.raises(FileNotFoundError, match="modelo"):
        arboleda.load(path)
    with pytest.raises(ValueError, match="not a regular file"):
        arboleda.load(path.parent)


def test_a_truncated_or_altered_file_is_refused(path):
    arboleda.save(fitted("RandomForestClassifier", "three", "mixed"), path)
    whole = path.read_bytes()
    for end in range(30, len(whole), 397):
        path.write_bytes(whole[:end])
        with pytest.raises(ValueError, match="truncated or damaged"):
            arboleda.load(path)
    for place in range(0, len(whole), 41):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        with pytest.raises(ValueError, match=r"damaged|not an Arboleda model|format version"):
            arboleda.load(path)
