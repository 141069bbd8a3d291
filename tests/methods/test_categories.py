"""Ordering levels by their target must find real differences without learning noise."""

import numpy as np
import pytest

from arboleda.engine.runtime.compiler import COMPILED
from arboleda.methods.bagging import Bag, grow_forest
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.sampling import Sampling
from arboleda.methods.tree import TreeLearner, TreeSettings, grow_tree


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_levels", [6, 60])
def test_a_shallow_tree_gathers_scattered_levels(n_classes, n_levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, n_levels, 600)
    X, y = codes[:, None].astype(float), codes % n_classes
    tree = grow_tree(Problem.of(X, y, categorical=np.array([True])), TreeSettings(max_depth=n_classes - 1))
    assert (tree.predict(X) == y).mean() > 0.99


def held_out_accuracy(X, y, is_categorical):
    problem = Problem.of(X[:4000], y[:4000], categorical=np.array([is_categorical, False, False, False]))
    forest = grow_forest(
        TreeLearner(problem, TreeSettings(max_features=2)),
        Bag(Sampling.of(problem.weights), new_seeds(0, 40)),
    )
    return (forest.predict(X[4000:]) == y[4000:]).mean()


@pytest.mark.skipif(not COMPILED, reason="too slow when interpreted")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("effect", [0.0, 0.5, 2.0])
@pytest.mark.parametrize("levels", [200, 1500, 100_000, "long tail"])
def test_many_levels_are_never_clearly_worse_than_plain_codes(n_classes, effect, levels):
    rng = np.random.default_rng(1)
    codes = (
        rng.permutation(3000)[rng.zipf(1.2, 12_000) % 3000]
        if levels == "long tail"
        else rng.integers(0, levels, 12_000)
    )
    X = np.c_[codes, rng.normal(size=(12_000, 3))]
    signal = (
        effect * rng.normal(size=codes.max() + 1)[codes]
        + X[:, 1]
        + X[:, 2] * X[:, 3]
        + rng.normal(size=12_000)
    )
    y = np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))
    gain = held_out_accuracy(X, y, True) - held_out_accuracy(X, y, False)
    assert gain > (0.04 if effect == 2 and levels == 200 else -0.015)
