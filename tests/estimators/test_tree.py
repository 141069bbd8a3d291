import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal

import arboleda
from arboleda import DecisionTreeClassifier, DecisionTreeRegressor
from tests.estimators.cases import answers, table


@pytest.mark.parametrize(
    ("name", "options", "n_classes", "n_outputs"),
    [
        ("DecisionTreeClassifier", {}, 2, 1),
        ("DecisionTreeClassifier", {"criterion": "entropy", "class_weight": "balanced"}, 4, 1),
        ("DecisionTreeClassifier", {"class_weight": [{0: 1, 1: 3, 2: 1}, {0: 2, 1: 1}]}, 3, 2),
        ("DecisionTreeRegressor", {"ccp_alpha": 0.02}, 0, 1),
        ("DecisionTreeRegressor", {"criterion": "poisson", "min_impurity_decrease": 0.002}, 0, 1),
        ("DecisionTreeRegressor", {"min_weight_fraction_leaf": 0.1}, 0, 2),
    ],
)
def test_the_structure_is_scikit_learns_node_for_node(name, options, n_classes, n_outputs):
    X, y = table(name, 400, n_classes=n_classes)
    # Sums of these weights are exact; otherwise rounding makes scikit-learn split pure nodes.
    y, weights = y if n_classes else y + 6, np.random.default_rng(0).integers(1024, 2048, 400) / 1024
    y = y if n_outputs == 1 else np.c_[y, X[:, 2] > 1]
    ours, theirs = (
        getattr(home, name)(max_depth=3, min_samples_leaf=20, random_state=0, **options).fit(X, y, weights)
        for home in (arboleda, sklearn.tree)
    )
    exact = "children_left children_right feature n_node_samples n_classes max_depth n_leaves n_outputs"
    for attribute in [*exact.split(), "threshold", "impurity", "weighted_n_node_samples", "value"]:
        assert_allclose(
            getattr(ours.tree_, attribute), getattr(theirs.tree_, attribute), 1e-6, 1e-9, err_msg=attribute
        )
    assert_array_equal(ours.apply(X), theirs.apply(X))
    assert_array_equal(ours.decision_path(X).toarray(), theirs.decision_path(X).toarray())
    assert_array_equal(ours.tree_.compute_node_depths(), theirs.tree_.compute_node_depths())
    assert_allclose(ours.tree_.predict(X), theirs.tree_.predict(X.astype(np.float32)))
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    paths = [model.cost_complexity_pruning_path(X, y, weights) for model in (ours, theirs)]
    assert_allclose(paths[0].ccp_alphas, paths[1].ccp_alphas, atol=1e-12)
    assert_allclose(paths[0].impurities, paths[1].impurities)


def test_a_categorical_split_says_which_levels_go_left():
    X = pd.DataFrame({"city": list("abcd") * 10})
    tree = DecisionTreeClassifier().fit(X, X.city.isin(["a", "c"]))
    goes_left = tree.apply(X[:4]) == tree.tree_.children_left[0]
    assert_array_equal(tree.tree_.left_levels(0), goes_left)
    assert_array_equal(tree.tree_.split_kind, [1, -1, -1])
    assert goes_left[0] == goes_left[2] != goes_left[1] == goes_left[3]


def test_editing_the_structure_fails_rather_than_doing_nothing():
    tree = DecisionTreeRegressor().fit(*table())
    with pytest.raises(ValueError, match="read-only"):
        tree.tree_.children_left[0] = -1


def test_the_structure_follows_a_second_fit():
    tree = DecisionTreeRegressor(max_depth=1).fit(*table())
    assert (tree.get_depth(), tree.set_params(max_depth=3).fit(*table()).get_depth()) == (1, 3)


@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "ExtraTreesRegressor", "RandomForestClassifier"])
def test_monotonic_constraints_hold(name):
    X, y = table(name)
    model = getattr(arboleda, name)(monotonic_cst=[1, -1, 0, 0, 0], random_state=0).fit(X, y)
    before, risen, fallen = (answers(model, X + step).reshape(200, -1)[:, -1] for step in (0, *np.eye(5)[:2]))
    assert (risen >= before).all()
    assert (fallen <= before).all()


@pytest.mark.parametrize("name", ["ExtraTreeRegressor", "RandomForestRegressor"])
def test_numpys_global_seed_repeats_a_fit_with_no_random_state(name):
    (X, y), found = table(), []
    for seed in (1, 1, 2):
        np.random.seed(seed)
        found.append(getattr(arboleda, name)().fit(X, y).predict(X + 0.1).tolist())
    assert found[0] == found[1] != found[2]
