"""Give each level of a categorical column a bin, however many levels there are.

A common level has a bin to itself. A rare one would let a tree learn its few rows by heart, so rare levels
are pooled with others whose targets are alike. A training row's pool is chosen without that row's fold:
its own target must not tell the trees where to find it.
"""

from typing import Any, NamedTuple

import numpy as np

from arboleda.engine.data.binned_table import CategoryBins
from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.trees import Trees
from arboleda.methods.problem import Problem

_FEW_LEVELS = 32
"""So few can learn little noise, and each has a bin to itself."""

_COMMON_ROWS = 25
_MOST_POOLS = 32
_N_FOLDS = 5
_PRIOR_ROWS = 5
"""A level's mean is shrunk as if it had this many more rows at the mean of all."""

_SEED = 0x9E3779B97F4A7C15
"""Not one that people use: codes drawn with the same seed would put each level wholly in one fold."""


class LevelGroups(NamedTuple):
    """A column's bins, and the finest groups that trees may part: its bins, then common levels with none."""

    bins: CategoryBins
    of_row: Ints
    of_level: Ints
    n_groups: int
    n_without_bin: int


def group_levels(problem: Problem, is_training: Flags, most_bins: int) -> dict[int, LevelGroups]:
    columns = [] if problem.categorical is None else np.flatnonzero(problem.categorical).tolist()
    return {
        column: _group_levels(_codes(problem, column), problem, is_training, most_bins) for column in columns
    }


def as_pooled(X: Any, categories: dict[int, LevelGroups], trees: Trees) -> Any:
    """X as earlier trees saw it, for a warm start: each row has a level of the pool that it trained in.

    Its own level would bring in its own target. Trees that pooled a column otherwise come from other rows.
    """
    pooled = X
    for column, groups in categories.items() if isinstance(X, np.ndarray) else ():
        codes = np.fmax(X[:, column], -1).astype(np.int64)
        rows = np.flatnonzero((codes >= 0) & (groups.of_row != groups.of_level[codes]))
        pools, first_levels = np.unique(groups.of_level, return_index=True)
        examples = first_levels[pools.searchsorted(groups.of_level)]
        orders = (trees.orders(tree).get(column) for tree in range(len(trees)))
        if len(rows) and all(
            order is None or (len(order) == len(examples) and (order[examples] == order).all())
            for order in orders
        ):
            pooled = X.copy() if pooled is X else pooled
            # A pool may hold rows and no level. The next one is most like it.
            pooled[rows, column] = first_levels[
                pools.searchsorted(groups.of_row[rows]).clip(max=len(pools) - 1)
            ]
    return pooled


def _codes(problem: Problem, column: int) -> Longs:
    """From 1, with 0 for NaN."""
    X = problem.X
    cells = X[:, column] if isinstance(X, np.ndarray) else X.tocsc()[:, [column]].toarray()[:, 0]
    return np.fmax(cells, -1).astype(np.int64) + 1


def _group_levels(codes: Longs, problem: Problem, is_training: Flags, most_bins: int) -> LevelGroups:
    counts = np.bincount(codes, is_training, 2)
    counts[0] = 0
    bins, is_pooled = _bin_levels(codes, counts, problem, is_training, most_bins)
    without_bin = np.flatnonzero(is_pooled & (counts >= _COMMON_ROWS))
    if not len(without_bin):
        return LevelGroups(bins, *bins, most_bins + 1, 0)  # type: ignore[arg-type]
    own = np.zeros(len(counts), np.int32)
    own[without_bin] = most_bins + 1 + np.arange(len(without_bin))
    of_row, of_level = np.maximum(own[codes], bins.of_row), np.maximum(own[1:], bins.of_level)
    return LevelGroups(bins, of_row, of_level, most_bins + 1 + len(without_bin), len(without_bin))


def _bin_levels(
    codes: Longs, counts: Floats, problem: Problem, is_training: Flags, most_bins: int
) -> tuple[CategoryBins, Flags]:
    """The bins, and which codes are pooled."""
    bins, seen = np.zeros(len(counts), np.uint8), np.flatnonzero(counts)
    if len(seen) <= most_bins and (len(seen) <= _FEW_LEVELS or counts[seen].min() >= _COMMON_ROWS):
        bins[seen] = np.arange(len(seen)) + 1
        return CategoryBins(bins[codes], bins[1:]), np.zeros(len(counts), np.bool_)

    n_pools = min(_MOST_POOLS, most_bins)
    common = np.argsort(-counts, kind="stable")[: most_bins - n_pools]
    common = np.sort(common[counts[common] >= _COMMON_ROWS])
    bins[common] = np.arange(len(common)) + 1 + n_pools
    of_row, is_pooled = bins[codes], (bins == 0) & (np.arange(len(bins)) > 0)
    rows = np.flatnonzero(is_pooled[codes] & is_training)
    if not len(rows):
        return CategoryBins(of_row, bins[1:]), is_pooled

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
    bins[is_pooled] = 1 + edges.searchsorted(means[is_pooled])
    bins[counts == 0] = 0
    of_row = bins[codes]
    of_row[rows] = 1 + edges.searchsorted(out_of_fold)
    return CategoryBins(of_row, bins[1:]), is_pooled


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
