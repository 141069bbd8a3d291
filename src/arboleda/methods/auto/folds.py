"""Divide the rows into parts, and say which parts each booster trains on and which it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from arboleda.engine.runtime.arrays import Flags, Ints, Longs


@dataclass(frozen=True)
class Structure:
    """What the user knows of the table. Groups and times are by row, as ranks from 0."""

    monotonic: Longs
    dates: Sequence[int] = ()
    groups: Longs | None = None
    times: Longs | None = None


class Fold(NamedTuple):
    is_training_part: Flags
    training: Longs
    """Rows, in random order."""
    held_out: Longs


@dataclass(frozen=True)
class Folds:
    part_of_row: Longs
    n_parts: int
    folds: list[Fold]
    are_rows_independent: bool
    """False if rows are held out by group or by period."""
    whole: Fold | None = None
    """For folds that go forward in time, whose boosters miss the latest rows: a fold of every row."""

    @property
    def held_out(self) -> Longs:
        return np.concatenate([fold.held_out for fold in self.folds])

    def first(self, n: int) -> Self:
        return replace(self, folds=self.folds[:n])


def shuffled_folds(
    classes: Ints, groups: Longs | None, n_parts: int, n_folds: int, rng: np.random.Generator
) -> Folds:
    """Each part has its share of each class, or whole groups. A fold trains on all parts but one."""
    shuffled = rng.permutation(len(classes))
    if groups is None:
        n_parts, part_of_row = min(n_parts, len(classes)), np.empty(len(classes), np.int64)
        part_of_row[shuffled[np.argsort(classes[shuffled], kind="stable")]] = (
            np.arange(len(classes)) % n_parts
        )
    else:
        sizes = np.bincount(groups)
        if len(sizes) < 2:
            raise ValueError("The rows that count are all of one group, so none can be held out.")
        n_parts, order = min(n_parts, len(sizes)), rng.permutation(len(sizes))
        # Largest first, to and fro among the parts, which evens out their sizes.
        turns = np.argsort(order[np.argsort(-sizes[order], kind="stable")]) % (2 * n_parts)
        part_of_row = np.minimum(turns, 2 * n_parts - 1 - turns)[groups]
    parts = np.arange(n_parts)
    folds = [_fold(shuffled, part_of_row, parts != part, part_of_row == part) for part in parts[:n_folds]]
    return Folds(part_of_row, n_parts, folds, are_rows_independent=groups is None)


def forward_folds(
    times: Longs, groups: Longs | None, n_parts: int, n_folds: int, rng: np.random.Generator
) -> Folds:
    """The parts are periods. A fold is scored on one, the latest first, and trains on all those before it.

    `times` are ranks from 0. With groups, only rows of groups that the fold never saw are scored.
    """
    part_of_row = _periods(times, n_parts)
    parts, shuffled = np.arange(part_of_row.max() + 1), rng.permutation(len(times))
    folds: list[Fold] = []
    for part in parts[: (len(parts) - 1) // 2 : -1]:
        is_scored = part_of_row == part
        if groups is not None:
            is_scored &= ~np.isin(groups, groups[part_of_row < part])
        if is_scored.any() and len(folds) < n_folds:
            folds.append(_fold(shuffled, part_of_row, parts < part, is_scored))
    if not folds:
        raise ValueError(
            "No group first appears in the later half of the rows, so no row is both later and of a new "
            "group. Give times or groups, not both."
        )
    whole = Fold(parts >= 0, shuffled, shuffled[:0])
    return Folds(part_of_row, len(parts), folds, are_rows_independent=False, whole=whole)


def _periods(times: Longs, n_parts: int) -> Longs:
    """Each row's period, from 0. They are about as large as equal times allow."""
    sizes = np.bincount(times)
    if len(sizes) < 2:
        raise ValueError("The rows that count all have the same time, so no later ones can be held out.")
    middles = (2 * sizes.cumsum() - sizes) * n_parts // (2 * len(times))
    periods = np.unique(middles, return_inverse=True)[1][times]
    last = periods.max()
    # The last may be the only one that is scored, so a few rows join the one before.
    is_small = 2 * n_parts * np.count_nonzero(periods == last) < len(times)
    return np.minimum(periods, last - 1) if is_small and last > 1 else periods


def _fold(shuffled: Longs, part_of_row: Longs, is_training_part: Flags, is_held_out: Flags) -> Fold:
    return Fold(
        is_training_part, shuffled[is_training_part[part_of_row[shuffled]]], np.flatnonzero(is_held_out)
    )
