"""Holding out a share of each class, to stop early or to score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Flags


def stratified_holdout(classes: NDArray[Any], fraction: float, seed: int | None) -> Flags:
    """Marks `fraction` of each class's rows, rounded up or down, at random. Every class keeps a row."""
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    rows = shuffled[np.argsort(classes[shuffled], kind="stable")]
    distinct, sizes = np.unique(classes, return_counts=True)
    # Taking rows at even steps through the sorted classes gives each class its share.
    at_steps = rows[np.diff(np.floor(np.arange(len(rows) + 1) * fraction + 0.5)) > 0]
    is_spare, is_held_out = np.ones(len(rows), np.bool_), np.zeros(len(rows), np.bool_)
    is_spare[rows[sizes.cumsum() - sizes]] = False
    is_held_out[at_steps] = is_spare[at_steps]
    if is_spare[at_steps].all():
        return is_held_out

    # A step that fell on the row which a class keeps goes to a class that is furthest short of its share.
    codes = distinct.searchsorted(classes)
    shortfalls = fraction * sizes - np.bincount(codes, is_held_out)
    free = shuffled[(is_spare & ~is_held_out & (shortfalls > 0)[codes])[shuffled]]
    offered = free[np.sort(np.unique(codes[free], return_index=True)[1])]
    by_need = offered[np.argsort(-shortfalls[codes[offered]], kind="stable")]
    is_held_out[by_need[: len(at_steps) - is_held_out.sum()]] = True
    return is_held_out
