"""Choose the training rows that each leaf keeps, for quantiles."""

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.random_numbers import random_fraction


def sample_leaves(
    leaves: Ints, draws: Floats, weights: Floats, n_nodes: int, most: int, seed: int
) -> tuple[Longs, Ints]:
    """How many rows each node keeps, and those rows, node after node.

    A leaf keeps a row for each of its `draws`, up to `most`. They are taken at even steps through its
    `weights`, so if it keeps them all and weights are draws, each row comes as often as it was drawn.
    """
    sizes = np.minimum(np.bincount(leaves, draws, n_nodes), most).astype(np.int64)
    ends, totals = sizes.cumsum(), np.bincount(leaves, weights, n_nodes)
    kept, drawn = np.zeros(ends[-1], np.int32), np.flatnonzero(weights > 0)
    _take_at_steps(leaves, weights, drawn, sizes, ends, totals, np.zeros(n_nodes), seed, kept)
    return sizes, kept


@kernel
def _take_at_steps(
    leaves: Ints,
    weights: Floats,
    drawn: Longs,
    sizes: Longs,
    ends: Longs,
    totals: Floats,
    passed: Floats,
    seed: int,
    kept: Ints,
) -> None:
    for row in drawn:
        leaf = leaves[row]
        size, offset, before = sizes[leaf], random_fraction(seed, leaf), passed[leaf] / totals[leaf]
        # The weights add up in the order that made the total, so the last row reaches exactly 1.
        passed[leaf] += weights[row]
        after = passed[leaf] / totals[leaf]
        for slot in range(int(before * size + offset), min(int(after * size + offset), size)):
            kept[ends[leaf] - size + slot] = row
