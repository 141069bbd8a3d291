"""No cut of the same bins is better, at any node, and the best leaf is split first."""

import numpy as np
import pytest
import scipy.sparse
from sklearn import ensemble

from arboleda.engine.histogram.categories import PRIOR_ROWS
from arboleda.engine.runtime.compiler import COMPILED
from arboleda.methods import fit_histogram_boosting
from tests.engine.histogram.brute_force import Search, check_model, derivatives
from tests.engine.histogram.samples import LOSSES, compiled_only, make_table, some_weights, target_for

RULES = {
    "plain": {},
    "l2": {"l2_regularization": 7.0},
    "depth": {"max_depth": 3, "max_leaf_nodes": None},
    "depth and leaves": {"max_depth": 3, "max_leaf_nodes": 6},
    "no limit": {"max_leaf_nodes": None},
    "single rows": {"min_samples_leaf": 1},
    "monotonic": {"monotonic_cst": [1, -1, 0, 1, 0]},
    "groups": {"interaction_cst": [[0, 1], [1, 2]]},
    "pairwise": {"interaction_cst": "pairwise"},
    "additive": {"interaction_cst": "no_interactions"},
    "all": {"monotonic_cst": [1, 0, -1, 0, 0], "interaction_cst": [[0, 1, 2]], "l2_regularization": 0.5},
}


def fit_and_check(X, y, container=np.asarray, n_threads=1, **settings):
    model = fit_histogram_boosting(container(X), y, max_iter=2, seed=0, n_threads=n_threads, **settings)
    assert len(model.trees.nodes) >= 3 * len(model)
    check_model(model, X, y, **settings)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("loss", ["squared", "binary"] if COMPILED else ["squared"])
@pytest.mark.parametrize("rule", RULES)
def test_under_each_rule(rule, loss, is_weighted):
    n_rows = 403 if COMPILED else 61
    for missing in (0.0, 0.15) if COMPILED else (0.15,):
        X, signal = make_table(n_rows, missing=missing)
        settings = {"max_leaf_nodes": 12 if COMPILED else 5, "min_samples_leaf": 6} | RULES[rule]
        weights = some_weights(n_rows) if is_weighted else None
        fit_and_check(X, target_for(loss, signal), sample_weight=weights, **settings)


@pytest.mark.parametrize("l2", [0.0, 7.0])
@pytest.mark.parametrize("loss", ["squared", "classes"] if COMPILED else ["squared"])
def test_categories_are_cut_best_in_each_trees_order_of_levels(loss, l2):
    X, signal = make_table(600 if COMPILED else 80, missing=0.1)
    categorical, n_levels = np.array([True, True, False, False, True]), 12
    X[:, categorical] = X[:, categorical] * 5 % n_levels
    y, weights = target_for(loss, signal), some_weights(len(X)) + 0.1
    settings = {"max_leaf_nodes": 12 if COMPILED else 4, "min_samples_leaf": 6, "l2_regularization": l2}
    model = fit_histogram_boosting(
        X, y, max_iter=2, sample_weight=weights, categorical=categorical, seed=0, **settings
    )
    stages = [np.tile(model.baseline, (len(y), 1)), *model.staged_scores(X)]
    for tree in range(len(model)):
        stage, score = divmod(tree, len(model.baseline))
        gradients, hessians = (
            weights * part[:, score] for part in derivatives(y, stages[stage], model.n_classes)
        )
        centred = gradients - hessians * gradients.sum() / hessians.sum()
        positions, orders = X.copy(), model.trees.orders(tree)
        assert orders
        for column in np.flatnonzero(categorical):
            known = ~np.isnan(X[:, column])
            levels = X[known, column].astype(int)
            sums, sizes = (np.bincount(levels, part[known], n_levels) for part in (centred, hessians))
            by_step = np.argsort(sums / (sizes + PRIOR_ROWS * hessians.mean()))
            order = orders.get(column, by_step.argsort())
            assert (np.diff(order[by_step]) > 0).all()
            positions[known, column] = order[levels]
        search = Search(positions, gradients, hessians, 1e-3 * weights.mean(), **settings)
        search.check(model.trees[tree], np.arange(len(y)))


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array, scipy.sparse.csc_array])
@pytest.mark.parametrize("loss", ["squared", "classes"])
def test_columns_that_are_mostly_zeros(container, loss):
    X, signal = make_table(500 if COMPILED else 60, 24, 6, missing=0.1, zeros=0.8)
    X[:, 2] += 3
    settings = {"max_leaf_nodes": 8 if COMPILED else 3, "min_samples_leaf": 3}
    fit_and_check(X, target_for(loss, signal), container, sample_weight=some_weights(len(X)), **settings)


@compiled_only
@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_values", "zeros", "loss"),
    [
        (2049, 5, 255, 0.0, "classes"),
        (20_001, 7, 255, 0.0, "binary"),
        (9001, 21, 40, 0.0, "squared"),
        (9001, 24, 100, 0.9, "binary"),
        (270_001, 4, 9, 0.0, "squared"),
    ],
)
def test_many_rows(n_rows, n_columns, n_values, zeros, loss, n_threads):
    X, signal = make_table(n_rows, n_columns, n_values, missing=0.05, zeros=zeros)
    weights = some_weights(n_rows) if loss == "binary" else None
    n_leaves = 10 if n_rows < 100_000 else 3
    fit_and_check(
        X, target_for(loss, signal), n_threads=n_threads, sample_weight=weights, max_leaf_nodes=n_leaves
    )


@compiled_only
def test_a_table_too_wide_to_keep_every_histogram():
    X, signal = make_table(900, 200, 255, missing=0.05)
    fit_and_check(X, target_for("binary", signal), max_leaf_nodes=14, min_samples_leaf=10)


@compiled_only
@pytest.mark.parametrize("missing", [0.0, 0.1])
@pytest.mark.parametrize(
    ("loss", "their_loss"),
    [
        ("squared", {}),
        ("poisson", {"loss": "poisson"}),
        ("gamma", {"loss": "gamma"}),
        ("binary", {}),
        ("classes", {}),
        ("absolute", {"loss": "absolute_error"}),
        ("quantile", {"loss": "quantile", "quantile": 0.8}),
    ],
)
def test_predictions_match_scikit_learns_on_columns_of_few_values(loss, their_loss, missing):
    X, signal = make_table(3000, missing=missing)
    y, settings = target_for(loss, signal), {"max_iter": 10, "max_leaf_nodes": 8, "l2_regularization": 1.0}
    ours = fit_histogram_boosting(X, y, loss=LOSSES[loss](), **settings).scores(X)
    if loss in ("binary", "classes"):
        theirs = ensemble.HistGradientBoostingClassifier(**settings).fit(X, y).decision_function(X)
    else:
        theirs = ensemble.HistGradientBoostingRegressor(**settings, **their_loss).fit(X, y).predict(X)
        theirs = np.log(theirs) if loss in ("poisson", "gamma") else theirs
    if loss in ("absolute", "quantile"):
        # Their leaves interpolate between residuals, and gradients of two values make many splits tie.
        our_loss, their_loss = (
            LOSSES[loss]().evaluate(y, own).losses.mean() for own in (ours.T, theirs[None])
        )
        assert our_loss == pytest.approx(their_loss, rel=0.02)
        assert np.corrcoef(ours[:, 0], theirs)[0, 1] > 0.99
    else:
        np.testing.assert_allclose(ours, theirs.reshape(ours.shape), atol=1e-5)
