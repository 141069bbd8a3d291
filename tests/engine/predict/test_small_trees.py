"""Trying every split on ranked bytes must give the bits that walking gives."""

import numpy as np
import pytest

from arboleda.engine.predict import predictor
from arboleda.engine.predict.small_trees import rank_splits
from arboleda.engine.tree_buffer import join
from arboleda.methods import Ensemble, fit_adaboost, fit_gradient_boosting, fit_histogram_boosting

rng = np.random.default_rng(0)
X = rng.choice([-np.inf, np.inf, np.nan, *rng.normal(size=40)], (700, 4))
SIGNAL = np.nan_to_num(np.tanh(X[:, 0]), nan=3) + np.isnan(X[:, 1]) + rng.normal(size=700)


def ranked(model):
    return rank_splits(model.scoring_trees, model.tree_weights, model.tree_columns, len(model.baseline), None)


@pytest.mark.parametrize(
    "fit",
    [
        lambda: fit_histogram_boosting(X, SIGNAL, max_iter=10, max_leaf_nodes=128, min_samples_leaf=2),
        lambda: fit_histogram_boosting(X, np.digitize(SIGNAL, [0, 1]), max_iter=4),
        lambda: fit_histogram_boosting(X, np.ones(700), max_iter=10),
        lambda: fit_gradient_boosting(X, SIGNAL, n_estimators=10),
        lambda: fit_adaboost(X, SIGNAL > 0, n_estimators=10, max_depth=2),
    ],
    ids=["largest trees", "three classes", "no splits", "exact", "votes"],
)
def test_ranked_rows_reach_the_leaves_that_walks_reach(fit, monkeypatch):
    model = fit()
    assert ranked(model) is not None
    cuts = np.append(model.trees.nodes["threshold"][~model.trees.is_leaf], np.nan)
    rows = np.r_[X, rng.choice(np.r_[cuts, np.nextafter(cuts, np.inf)], (431, 4))]
    inputs = rows, np.asfortranarray(rows.clip(-1e30), np.float32)
    found = [model.scores(given, n_threads=2) for given in inputs]
    monkeypatch.setattr(predictor, "_ROWS_TO_RANK", np.inf)
    for scores, given in zip(found, inputs, strict=True):
        np.testing.assert_array_equal(scores, model.scores(given))


def test_each_tree_ranks_levels_by_its_own_order(monkeypatch):
    codes = np.c_[rng.integers(0, 600, 3000), rng.normal(size=3000), rng.choice([0, 1, 2, 4, np.nan], 3000)]
    y = np.sin(codes[:, 0]) + codes[:, 1] * np.nan_to_num(codes[:, 2], nan=-3)
    model = fit_histogram_boosting(codes, y, max_iter=12, categorical=np.array([True, False, True]))
    assert ranked(model) is not None
    assert set(model.trees.order_feature) == {0, 2}
    codes[::7, 0], codes[::5, 2] = rng.choice([-1, 600, 1e12, np.nan, np.inf], 429), 3
    found = model.scores(codes)
    monkeypatch.setattr(predictor, "_ROWS_TO_RANK", np.inf)
    np.testing.assert_array_equal(found, model.scores(codes))


@pytest.mark.parametrize(("n_thresholds", "is_ranked"), [(254, True), (255, False)])
def test_a_column_may_have_as_many_thresholds_as_fit_a_byte(n_thresholds, is_ranked):
    model = fit_adaboost([[0.0], [1.0]], [0, 1], n_estimators=1)
    trees = join([model.trees] * n_thresholds, n_thresholds)
    trees.nodes["threshold"][::3] = np.arange(n_thresholds)
    trees.missing_left[::6] = True
    stumps = Ensemble(trees, np.ones(n_thresholds), "sum", 1)
    assert (ranked(stumps) is not None) == is_ranked
    x = np.append(np.arange(300) - 0.5, np.nan)
    expected = [*np.arange(300).clip(max=n_thresholds), n_thresholds // 2]
    np.testing.assert_array_equal(stumps.predict(x[:, None]), expected)
