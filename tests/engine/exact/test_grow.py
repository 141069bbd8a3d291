"""The rules of growth, on data without ties, where scikit-learn must grow the same tree."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from arboleda.engine.exact.pruning import pruning_path
from arboleda.engine.structure import depths_and_preorder, node_values
from arboleda.methods import fit_forest, fit_tree

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3)).astype(np.float32)
NUMBERS, WEIGHTS = np.exp(X[:, 0] - X[:, 1] / 2 + rng.normal(size=200) / 2), rng.uniform(1, 3, 200)
CLASSES = np.digitize(NUMBERS, [0.5, 2])


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 60},
        {"min_weight_fraction_leaf": 0.1},
        {"min_impurity_decrease": 0.05},
        {"max_leaf_nodes": 12},
        {"ccp_alpha": 0.05},
        {"criterion": "poisson", "min_samples_leaf": 8},
        {"criterion": "absolute_error", "max_depth": 2},
        {"criterion": "absolute_error", "max_depth": 3, "ccp_alpha": 0.05},
        {"monotonic_cst": [1, 1, 0], "max_depth": 4},
    ],
    ids=str,
)
def test_a_regression_tree_follows_each_rule(settings):
    theirs = DecisionTreeRegressor(**settings).fit(X, NUMBERS, WEIGHTS)
    ours = fit_tree(X, NUMBERS, sample_weight=WEIGHTS, **settings)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(np.sort(ours.trees.impurity), np.sort(theirs.tree_.impurity), atol=1e-9)


@pytest.mark.parametrize("settings", [{}, {"criterion": "entropy"}, {"ccp_alpha": 0.02}], ids=str)
def test_nodes_in_preorder_are_scikit_learns(settings):
    theirs = DecisionTreeClassifier(min_samples_leaf=12, **settings).fit(X, CLASSES, WEIGHTS).tree_
    trees = fit_tree(X, CLASSES, sample_weight=WEIGHTS, min_samples_leaf=12, **settings).trees
    order = np.argsort(depths_and_preorder(trees)[1])
    np.testing.assert_allclose(node_values(trees)[order], theirs.value[:, 0], atol=1e-12)
    np.testing.assert_allclose(trees.impurity[order], theirs.impurity, atol=1e-12)


def test_a_constrained_split_predicts_within_its_bounds_as_scikit_learns_does():
    settings = {"monotonic_cst": [1, 1, 0], "min_samples_leaf": 6}
    theirs = DecisionTreeRegressor(**settings).fit(X, NUMBERS, WEIGHTS).tree_
    trees = fit_tree(X, NUMBERS, sample_weight=WEIGHTS, **settings).trees
    np.testing.assert_allclose(
        node_values(trees)[np.argsort(depths_and_preorder(trees)[1])], theirs.value[:, 0]
    )


def test_the_pruning_path_is_scikit_learns():
    theirs = DecisionTreeRegressor().cost_complexity_pruning_path(X, NUMBERS)
    alphas, impurities = pruning_path(fit_tree(X, NUMBERS).trees)
    np.testing.assert_allclose(alphas, theirs.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(impurities, theirs.impurities, atol=1e-12)


@pytest.mark.parametrize(
    ("y", "criterion"),
    [
        (NUMBERS, None),
        (NUMBERS, "absolute_error"),
        (NUMBERS, "poisson"),
        (CLASSES > 0, None),
        (CLASSES > 1, "entropy"),
    ],
)
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_predictions_keep_to_a_monotonic_constraint(y, criterion, splitter):
    forest = fit_forest(
        X, y, n_estimators=2, criterion=criterion, splitter=splitter, monotonic_cst=[1, 0, -1], seed=0
    )
    scores = forest.scores(X)
    assert scores.std() > 0
    assert (forest.scores(X + np.array([0.3, 0, -0.3])) >= scores - 1e-12).all()


@pytest.mark.parametrize("weights", [None, 10 ** rng.uniform(-20, 0, 200)], ids=["equal", "wild"])
@pytest.mark.parametrize(
    ("y", "criterion"), [(NUMBERS, None), (NUMBERS, "absolute_error"), (CLASSES, None), (CLASSES, "entropy")]
)
@pytest.mark.parametrize("as_input", [np.asarray, scipy.sparse.csc_array])
def test_random_cuts_send_rows_where_prediction_does(y, criterion, weights, as_input):
    holes = np.where(X > 1, np.nan, np.where(X < -1.5, -np.inf, X * (np.abs(X) > 0.8)))
    model = fit_tree(
        as_input(holes), y, sample_weight=weights, criterion=criterion, splitter="random", seed=0
    )
    reached = np.bincount(model.leaves(holes)[:, 0], minlength=len(model.trees.nodes))
    assert model.trees.is_leaf.sum() > 20
    np.testing.assert_array_equal(reached[model.trees.is_leaf], model.trees.n_rows[model.trees.is_leaf])


def test_random_thresholds_are_uniform_over_values_not_ranks():
    x = np.append(np.linspace(0, 1, 19), 100)[:, None]
    stumps = fit_forest(
        x, x[:, 0], n_estimators=200, bootstrap=False, splitter="random", max_depth=1, seed=0
    ).trees
    assert np.median(stumps.nodes["threshold"][stumps.node_starts[:-1]]) == pytest.approx(50, abs=10)


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**400])
def test_the_scale_of_targets_and_weights_changes_no_split(scale):
    plain = fit_tree(X, NUMBERS, sample_weight=WEIGHTS).trees.nodes
    scaled = fit_tree(X, NUMBERS * scale, sample_weight=WEIGHTS * scale).trees.nodes
    np.testing.assert_array_equal(scaled[scaled["jump"] > 0], plain[plain["jump"] > 0])


def test_rounding_does_not_choose_among_leaves_that_gain_alike():
    x = np.arange(64.0)[:, None]
    y = np.tile([0.0, 1.0], 32) + 100 * (x[:, 0] // 2)
    trees = [fit_tree(x, y * scale, max_leaf_nodes=40).trees for scale in (1.0, 0.1, 1 / 3, 7.7)]
    for other in trees[1:]:
        np.testing.assert_array_equal(other.nodes[~other.is_leaf], trees[0].nodes[~trees[0].is_leaf])


def test_an_error_tree_gets_past_nodes_where_no_cut_lowers_the_error():
    x = np.arange(300.0)[:, None]
    model = fit_tree(x, (x[:, 0] >= 140) & (x[:, 0] < 160), criterion="error")
    assert sorted(model.trees.nodes["threshold"][~model.trees.is_leaf]) == [139.5, 159.5]


def test_a_criterion_with_no_loss_for_numbers_refuses_several_outputs():
    with pytest.raises(ValueError, match='"error" is not supported with multiple outputs'):
        fit_tree(X, np.column_stack([CLASSES, CLASSES]), classify=True, criterion="error")
