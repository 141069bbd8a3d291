"""The estimators inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import export_graphviz, export_text

import arboleda
from tests.estimators.cases import NAMES, small, table

X, Y = table("Classifier")
FRAME = pd.DataFrame(X, columns=list("abcde")).assign(kind=np.where(X[:, 0] > 0, "high", "low"))


def test_a_pipeline_with_a_column_transformer():
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    assert make_pipeline(columns, small("RandomForestClassifier")).fit(FRAME, Y).score(FRAME, Y) > 0.95


def test_a_grid_search_in_processes_on_a_read_only_memory_map(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped, grid = np.load(tmp_path / "X.npy", mmap_mode="r"), {"estimator__max_depth": [1, 5]}
    model = small("BaggingClassifier", estimator=small("DecisionTreeClassifier"))
    alone, shared = (
        GridSearchCV(model, grid, cv=2, n_jobs=n, error_score="raise").fit(mapped, Y) for n in (1, 2)
    )
    assert_array_equal(shared.cv_results_["mean_test_score"], alone.cv_results_["mean_test_score"])
    assert shared.best_params_ == {"estimator__max_depth": 5}


def test_calibration_and_stacking_on_a_frame_with_text():
    members = [(name, small(name)) for name in NAMES[::2]]
    assert StackingClassifier(members, cv=2).fit(FRAME, Y).score(FRAME, Y) > 0.85
    assert CalibratedClassifierCV(small("AdaBoostClassifier"), cv=2).fit(FRAME, Y).score(FRAME, Y) > 0.8


def test_scikit_learns_ensembles_take_our_tree():
    assert BaggingClassifier(small("DecisionTreeClassifier"), random_state=0).fit(X, Y).score(X, Y) > 0.95


@pytest.mark.parametrize(
    "name", ["RandomForestClassifier", "AdaBoostClassifier", "GradientBoostingClassifier"]
)
def test_feature_selection_finds_the_signal(name):
    for selector in (RFE(small(name), n_features_to_select=2), SelectFromModel(small(name))):
        assert selector.fit(X, Y).get_support(indices=True).tolist() == [0, 1]


@pytest.mark.parametrize(
    "name", ["DecisionTreeRegressor", "RandomForestRegressor", "GradientBoostingRegressor"]
)
def test_inspection_on_a_frame_with_text(name):
    model = small(name).fit(FRAME, X[:, 1])
    found = partial_dependence(model, FRAME, ["b"], grid_resolution=4, method="brute")
    expected = [model.predict(FRAME.assign(b=value)).mean() for value in found.grid_values[0]]
    assert_allclose(found.average[0], expected)
    assert permutation_importance(model, FRAME, X[:, 1], n_repeats=1).importances_mean.argmax() == 1


@pytest.mark.parametrize("name", ["RandomForestClassifier", "BaggingClassifier"])
def test_weights_and_groups_are_routed_to_fit(name):
    params = {"groups": np.arange(200) // 4, "sample_weight": np.where(Y, 1, 0)}
    with sklearn.config_context(enable_metadata_routing=True):
        model = (
            small(name)
            .set_fit_request(sample_weight=True, groups=True)
            .set_score_request(sample_weight=False)
        )
        found = cross_validate(model, X, Y, cv=GroupKFold(2), params=params, return_estimator=True)
    assert found["estimator"][0].predict(X).all()
    assert found["estimator"][0].bag_.rows.n_units <= 25


@pytest.mark.parametrize(("task", "n_classes"), [("Classifier", 2), ("Classifier", 3), ("Regressor", 2)])
def test_gradient_boosting_has_scikit_learns_partial_dependence(task, n_classes):
    X, y = table(task, n_classes=n_classes)
    model = small(f"GradientBoosting{task}").fit(X, y)
    grid = {0: [-1.0, 0.25, 1.0], 2: [-0.5, 0.5]}
    ours, theirs = (
        partial_dependence(one, X, [0, 2], custom_values=grid).average
        for one in (model, arboleda.to_sklearn(model))
    )
    assert_allclose(ours, theirs, atol=1e-12)


def test_a_trees_partial_dependence_on_all_its_columns_is_its_prediction():
    frame = pd.DataFrame({"kind": [*"abcabc", None, "a"], "size": [1, 2, np.nan, 4, 5, 6, 7, 8]})
    tree, out = arboleda.DecisionTreeRegressor().fit(frame, [0, 9, 3, 1, 8, 4, 7, 2]), np.zeros(8)
    tree.tree_.compute_partial_dependence(tree.schema_.encode(frame), [0, 1], out)
    assert_allclose(out, tree.predict(frame))


def test_scikit_learns_exports_work_or_say_whose_tree_it_is():
    tree = arboleda.DecisionTreeClassifier(max_depth=2).fit(X, Y)
    assert export_graphviz(tree) == export_graphviz(arboleda.to_sklearn(tree))
    with pytest.raises(ValueError, match=r"Got arboleda\.DecisionTreeClassifier"):
        export_text(tree)


def test_a_bag_of_classes_refuses_a_regressor():
    with pytest.raises(ValueError, match="needs a classifier, and DecisionTreeRegressor is a regressor"):
        arboleda.BaggingClassifier(arboleda.DecisionTreeRegressor()).fit(X, Y)


def test_a_date_that_is_missing_is_no_group():
    with pytest.raises(ValueError, match="groups has missing values"):
        small("RandomForestClassifier").fit(X, Y, groups=np.array(["NaT", "2024-01-01"], "M8[D]")[Y])
