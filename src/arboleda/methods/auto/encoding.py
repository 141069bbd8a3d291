"""Turn a categorical column into columns of bins: by the mean target of each level, its count, or one by one.

With many levels, a row's own target would show through its level's mean. So a training row gets the mean
of the other parts' rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arboleda.engine.runtime.arrays import Bytes, Flags, Floats
from arboleda.methods.auto.folds import Folds
from arboleda.methods.problem import Problem

MOST_BINS = 253
"""With fewer than 255 thresholds in a column, prediction can rank its values as bytes."""

_ONE_BY_ONE, _FEW_LEVELS = 8, 32
_MOST_TARGETS = 8


class Encoding(NamedTuple):
    """Bins, from 1. The last level is for what is missing."""

    of_level: Bytes
    of_row: Bytes


def numeric_targets(problem: Problem, rng: np.random.Generator) -> Floats:
    """What levels are averaged by, as (targets, rows). Very many classes are given random numbers."""
    if problem.n_classes <= 2:
        return problem.targets
    n = problem.n_classes
    of_class = np.eye(n) if n <= _MOST_TARGETS else rng.normal(size=(_MOST_TARGETS, n))
    return of_class[:, problem.class_codes()[0]]


class CategoryEncoder:
    def __init__(self, column: Floats, targets: Floats, weights: Floats, folds: Folds) -> None:
        n_levels = int(np.fmax(column, -1).max()) + 2
        self._codes = np.fmin(column, n_levels - 1).astype(np.intp)
        self._cells = folds.part_of_row * n_levels + self._codes

        def by_part_and_level(amounts: Floats | None) -> Floats:
            sums = np.bincount(self._cells, amounts, folds.n_parts * n_levels)
            return sums.reshape(-1, n_levels).astype(np.float64, copy=False)

        self._counts = by_part_and_level(None)
        self._seen = np.flatnonzero(self._counts.any(axis=0))
        # A new group or period is not in its level's count, so its rows may not count one another.
        self._counts_by_fold = not folds.are_rows_independent
        centred = targets - np.average(targets, axis=1, weights=weights, keepdims=True)
        self._weights, self._variances = by_part_and_level(weights), centred**2 @ weights / weights.sum()
        self._sums = [by_part_and_level(weights * target) for target in centred if len(self._seen) > 2]

    def for_all_folds(self) -> Iterator[Encoding]:
        """Those that do not look at the target."""
        counts, seen = self._counts.sum(axis=0), self._seen
        if len(seen) <= _ONE_BY_ONE:
            # Whatever is unknown goes with the commonest of two levels.
            for level in seen if len(seen) > 2 else seen[[counts[seen].argmin()]]:
                of_level = (np.arange(len(counts)) == level).astype(np.uint8) + 1
                yield Encoding(of_level, of_level[self._codes])
        elif len(seen) > _FEW_LEVELS and not self._counts_by_fold:
            # A new row is not in its level's count, so a training row is not either.
            edges = _edges(counts - 1, counts)
            yield Encoding(_binned(counts, edges), _binned(counts - 1, edges)[self._codes])

    def for_fold(self, is_training_part: Flags) -> Iterator[Encoding]:
        if len(self._seen) > _FEW_LEVELS and self._counts_by_fold:
            counts = self._counts * is_training_part[:, None]
            level_counts = counts.sum(axis=0)
            yield self._from_other_parts(level_counts, level_counts - counts, counts)
        weights = self._weights * is_training_part[:, None]
        level_weights = weights.sum(axis=0)
        for all_sums, variance in zip(self._sums, self._variances, strict=False):
            sums = all_sums * is_training_part[:, None]
            sums -= weights * (sums.sum() / level_weights.sum())
            level_sums = sums.sum(axis=0)
            prior = _prior_weight(level_sums, level_weights, variance)
            means = level_sums / (level_weights + prior)
            if len(self._seen) <= _FEW_LEVELS:
                of_level = _binned(means, np.unique(means)[:-1])
                yield Encoding(of_level, of_level[self._codes])
            else:
                without_part = (level_sums - sums) / (level_weights - weights + prior)
                yield self._from_other_parts(means, without_part, weights)

    def _from_other_parts(self, by_level: Floats, without_part: Floats, weights: Floats) -> Encoding:
        """A row gets its level's value without its own part. The last two are as (parts, levels)."""
        edges = _edges(without_part.ravel(), weights.ravel())
        return Encoding(_binned(by_level, edges), _binned(without_part.ravel(), edges)[self._cells])


def _prior_weight(sums: Floats, weights: Floats, variance: float) -> float:
    """How far to shrink the means: the variance within levels over that between them."""
    if not variance > 0:
        return 1.0
    is_seen = weights > 0
    between = ((sums[is_seen] ** 2 / weights[is_seen]).sum() / variance - is_seen.sum()) / weights.sum()
    return max(1 / max(between, 0.01) - 1, 0.5)


def _edges(values: Floats, weights: Floats) -> Floats:
    """Of bins with about equal weights."""
    values, weights = values[weights > 0], weights[weights > 0]
    order = np.argsort(values, kind="stable")
    totals = weights[order].cumsum()
    return np.unique(values[order[totals.searchsorted(np.arange(1, MOST_BINS) * (totals[-1] / MOST_BINS))]])


def _binned(values: Floats, edges: Floats) -> Bytes:
    return (edges.searchsorted(values) + 1).astype(np.uint8)
