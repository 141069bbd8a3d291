"""Each shortcut must grow what the general path grows."""

import numpy as np
import pytest

from arboleda.engine.runtime.compiler import COMPILED, kernel
from arboleda.engine.runtime.lanes import RUN
from arboleda.engine.runtime.sorting_network import sort_runs
from arboleda.methods import fit_adaboost, fit_forest

rng = np.random.default_rng(0)
X = np.c_[rng.normal(size=(1200, 2)), rng.integers(0, 4, (1200, 2))]
X[::7] = X[1::7]
SIGNAL = X[:, 0] * X[:, 2] + rng.normal(size=1200)
TARGETS = {
    "numbers": SIGNAL.round(),
    "two classes": SIGNAL > 0,
    "five classes": np.digitize(SIGNAL, [-2, -1, 0, 1]),
    "two outputs": np.c_[SIGNAL.round(), X[:, 3]],
}


def assert_same_trees(found, expected):
    np.testing.assert_array_equal(
        found.trees.nodes[["feature", "jump"]], expected.trees.nodes[["feature", "jump"]]
    )
    np.testing.assert_array_equal(found.trees.missing_left, expected.trees.missing_left)
    np.testing.assert_array_equal(found.trees.n_rows, expected.trees.n_rows)
    for name in ("weight", "impurity"):
        np.testing.assert_allclose(getattr(found.trees, name), getattr(expected.trees, name), rtol=1e-12)
    np.testing.assert_allclose(found.scores(X + 0.1), expected.scores(X + 0.1), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("target", TARGETS)
def test_twigs_are_the_subtrees_that_single_nodes_would_make(target, splitter, monkeypatch):
    def fit():
        return fit_forest(
            X[:150], TARGETS[target][:150], n_estimators=2, max_features=2, splitter=splitter, seed=0
        )

    with_twigs = fit()
    monkeypatch.setattr("arboleda.engine.exact.twigs.suits_twigs", lambda *_: False)
    assert_same_trees(with_twigs, fit())


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("target", ["two classes", "five classes"])
def test_histograms_that_are_updated_round_after_round_hide_no_split(target, depth, monkeypatch):
    def fit():
        return fit_adaboost(X, TARGETS[target], n_estimators=150 if COMPILED else 6, max_depth=depth, seed=0)

    screened = fit()
    monkeypatch.setattr("arboleda.engine.exact.split.screen._FEWEST_ROWS", len(X) + 1)
    assert_same_trees(screened, fit())


@kernel
def sort_in_a_kernel(items, n):
    sort_runs(items, n)


def test_the_network_sorts_any_number_of_runs():
    for n in range(RUN, 70 * RUN if COMPILED else 6 * RUN, RUN):
        items = rng.integers(0, n, n).astype(np.int32)
        expected = np.sort(items)
        sort_in_a_kernel(items, n)
        np.testing.assert_array_equal(items, expected)
