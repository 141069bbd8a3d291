"""Give each level of a categorical column a bin, however many levels there are.

A common level has a bin to itself. A rare one would let a tree learn its few rows by heart, so rare levels
are pooled with others whose targets are alike. A training row's pool is chosen without that row's fold:
its own target must not tell the trees where to find it.
"""

from typing import Any

import numpy as np

from arboleda.engine.data.binned_table import CategoryBins
from arboleda.engine.runtime.arrays import Flags, Floats, Longs
from arboleda.engine.trees import Trees
from arboleda.methods.problem import Problem

_FEW_LEVELS = 32
"""So few can learn little noise, and each has a bin to itself."""

_COMMON_ROWS = 25
_MOST_POOLS = 32
_N_FOLDS = 5
_PRIOR_ROWS = 5

_SEED = 0x9E3779B97F4A7C15
"""Not one that people use: codes drawn with the same seed would put each level wholly in one fold."""


def bin_categories(problem: Problem, is_training: Flags, most_bins: int) -> dict[int, CategoryBins]:
    columns = [] if problem.categorical is None else np.flatnonzero(problem.categorical).tolist()
    return {
        column: _bin_levels(_codes(problem, column), problem, is_training, most_bins) for column in columns
    }


def as_pooled(X: Any, categories: dict[int, CategoryBins], trees: Trees) -> Any:
    """X as earlier trees saw it, for a warm start: each row has a level of the pool that it trained in.

    Its own level would bring in its own target. Trees that pooled a column otherwise come from other rows.
    """
    pooled = X
    for column, bins in categories.items() if isinstance(X, np.ndarray) else ():
        codes = np.fmax(X[:, column], -1).astype(np.int64)
        rows = np.flatnonzero((codes >= 0) & (bins.of_row != bins.of_level[codes]))
        pools, first_levels = np.unique(bins.of_level, return_index=True)
        examples = first_levels[pools.searchsorted(bins.of_level)]
        orders = (trees.orders(tree).get(column) for tree in range(len(trees)))
        if len(rows) and all(
            order is None or (len(order) == len(examples) and (order[examples] == order).all())
            for order in orders
        ):
            pooled = X.copy() if pooled is X else pooled
            # A pool may hold rows and no level. The next one is most like it.
            pooled[rows, column] = first_levels[
                pools.searchsorted(bins.of_row[rows]).clip(max=len(pools) - 1)
            ]
    return pooled


def _codes(problem: Problem, column: int) -> Longs:
    """From 1, with 0 for NaN."""
    X = problem.X
    cells = X[:, column] if isinstance(X, np.ndarray) else X.tocsc()[:, [column]].toarray()[:, 0]
    return np.fmax(cells, -1).astype(np.int64) + 1


def _bin_levels(codes: Longs, problem: Problem, is_training: Flags, most_bins: int) -> CategoryBins:
    counts = np.bincount(codes, is_training, 2)
    counts[0] = 0
    bins, seen = np.zeros(len(counts), np.uint8), np.flatnonzero(counts)
    if len(seen) <= most_bins and (len(seen) <= _FEW_LEVELS or counts[seen].min() >= _COMMON_ROWS):
        bins[seen] = np.arange(len(seen)) + 1
        return CategoryBins(bins[codes], bins[1:])

    n_pools = min(_MOST_POOLS, most_bins)
    common = np.argsort(-counts, kind="stable")[: most_bins - n_pools]
    common = np.sort(common[counts[common] >= _COMMON_ROWS])
    bins[common] = np.arange(len(common)) + 1 + n_pools
    of_row, is_rare = bins[codes], (bins == 0) & (np.arange(len(bins)) > 0)
    rows = np.flatnonzero(is_rare[codes] & is_training)
    if not len(rows):
        return CategoryBins(of_row, bins[1:])

    own_codes, weights, n_codes = codes[rows], problem.weights[rows], len(counts)
    weights = weights / weights.mean()
    residuals = _residuals(problem.targets[0, rows], problem.n_classes, own_codes, weights)
    # Not by the rows' order, which a sorted table would tie to the target.
    folds = np.random.default_rng(_SEED).integers(_N_FOLDS, size=len(rows))
    sums, sizes = (
        np.bincount(folds * n_codes + own_codes, by_row, _N_FOLDS * n_codes).reshape(_N_FOLDS, n_codes)
        for by_row in (weights * residuals, weights)
    )
    means = sums.sum(axis=0) / (sizes.sum(axis=0) + _PRIOR_ROWS)
    out_of_fold = ((sums.sum(axis=0) - sums) / (sizes.sum(axis=0) - sizes + _PRIOR_ROWS))[folds, own_codes]
    edges = np.unique(np.quantile(out_of_fold, np.arange(1, n_pools) / n_pools))
    bins[is_rare] = 1 + edges.searchsorted(means[is_rare])
    bins[counts == 0] = 0
    of_row = bins[codes]
    of_row[rows] = 1 + edges.searchsorted(out_of_fold)
    return CategoryBins(of_row, bins[1:])


def _residuals(y: Floats, n_classes: int, codes: Longs, weights: Floats) -> Floats:
    """Many classes become one number each: their place along the axis on which levels differ most."""
    if n_classes > 2:
        classes, places = y.astype(np.intp), np.random.default_rng(_SEED).random(n_classes)
        level_weights, class_weights = np.bincount(codes, weights), np.bincount(classes, weights, n_classes)
        for _ in range(10):
            centred = places[classes] - np.average(places[classes], weights=weights)
            by_level = np.bincount(codes, weights * centred) / (level_weights + _PRIOR_ROWS)
            places = np.bincount(classes, weights * by_level[codes], n_classes) / (
                class_weights + _PRIOR_ROWS
            )
            places /= np.abs(places).max() or 1.0
        y = places[classes]
    return y - np.average(y, weights=weights)
