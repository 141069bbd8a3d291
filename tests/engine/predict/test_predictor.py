import numpy as np
import pytest
import scipy.sparse

from arboleda.engine.structure import node_values
from arboleda.methods.bagging import Bag, fit_forest, grow_forest, out_of_bag_scores
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.sampling import Sampling
from arboleda.methods.tree import TreeLearner, TreeSettings

rng = np.random.default_rng(0)
X = np.c_[rng.normal(size=(600, 3)), rng.integers(0, 6, 600)]
X[rng.random(X.shape) < 0.1] = np.nan
SIGNAL = np.nan_to_num(X[:, 0] + X[:, 3] % 2) + rng.normal(size=600)


def forest_and_bag(y, categorical):
    problem = Problem.of(X[:150], y[:150], categorical=np.array([False, False, False, categorical]))
    bag = Bag(Sampling.of(problem.weights), new_seeds(0, 5))
    return grow_forest(TreeLearner(problem, TreeSettings(max_features=2, min_samples_leaf=2)), bag), bag


def walk_by_hand(tree, row):
    node, orders = 0, tree.orders(0)
    while tree.nodes["jump"][node]:
        threshold, feature, jump = tree.nodes[node]
        value = row[feature]
        if feature in orders:
            value = (orders[feature][int(value)] if 0 <= value < len(orders[feature]) else 0) or np.nan
        node += jump + (not tree.missing_left[node] if np.isnan(value) else value > threshold)
    return node


@pytest.mark.parametrize("y", [SIGNAL, SIGNAL > 0, np.digitize(SIGNAL, [0, 1]), np.c_[SIGNAL, -SIGNAL]])
@pytest.mark.parametrize("categorical", [False, True])
def test_every_way_of_walking_gives_the_same_bits(y, categorical):
    forest, _ = forest_and_bag(y, categorical)
    rows = np.vstack([X, [np.inf, -np.inf, 0, 99], [0, 0, 0, -1]])
    trees = [forest.trees[t] for t in range(len(forest))]
    leaves = np.array([[walk_by_hand(tree, row) for tree in trees] for row in rows])
    expected = sum(node_values(tree)[leaves[:, t]] for t, tree in enumerate(trees)) / len(trees)
    np.testing.assert_array_equal(forest.leaves(rows), leaves)
    for same_rows in (
        rows,
        np.asfortranarray(rows),
        np.repeat(rows, 2, axis=1)[:, ::2],
        scipy.sparse.csr_array(rows),
    ):
        np.testing.assert_array_equal(forest.scores(same_rows), expected)
    np.testing.assert_array_equal(np.vstack([forest.scores(row[None]) for row in rows[:20]]), expected[:20])
    np.testing.assert_array_equal(
        forest.scores(np.tile(rows, (8, 1)), n_threads=3), np.tile(expected, (8, 1))
    )


def test_out_of_bag_scores_use_only_the_trees_that_left_a_row_out():
    forest, bag = forest_and_bag(SIGNAL, True)
    left_out = np.ma.array(forest.tree_predictions(X[:150])[..., 0], mask=bag.in_bag().T)
    np.testing.assert_allclose(
        out_of_bag_scores(forest, X[:150], bag)[:, 0], left_out.mean(axis=1).filled(np.nan)
    )


def test_wide_rows_with_missing_values_predict_alike_in_either_order():
    wide = np.tile(X[:, :3], 24)
    forest = fit_forest(wide, SIGNAL, n_estimators=3, max_features=2, min_samples_leaf=2, seed=0)
    np.testing.assert_array_equal(forest.predict(wide), forest.predict(np.asfortranarray(wide)))
