"""Holding out a share of each class, to stop early or to score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Flags


def stratified_holdout(classes: NDArray[Any], fraction: float, seed: int | None) -> Flags:
    """Marks about `fraction` of each class's rows, at random. Every class keeps a row for training."""
    rows = np.random.default_rng(seed).permutation(len(classes))
    rows = rows[np.argsort(classes[rows], kind="stable")]
    is_spare = np.append(False, classes[rows[1:]] == classes[rows[:-1]])
    # Taking rows at even steps through the sorted classes gives each class its share.
    chosen = rows[_at_even_steps(len(rows), fraction) & is_spare]
    if not len(chosen):  # Small classes can line up so that every step falls on a first row.
        chosen = rows[is_spare][_at_even_steps(is_spare.sum(), fraction)]
    is_held_out = np.zeros(len(rows), np.bool_)
    is_held_out[chosen] = True
    return is_held_out


def _at_even_steps(n_rows: int, fraction: float) -> Flags:
    return np.diff(np.floor(np.arange(n_rows + 1) * fraction + 0.5)) > 0
