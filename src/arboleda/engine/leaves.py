"""Move numbers between rows and the leaves that they fell in. Boosting does this every round."""

import numpy as np

from arboleda.engine.arrays import Floats, Ints
from arboleda.engine.compiler import kernel
from arboleda.engine.lanes import each

_COPIES = 8


def sum_by_leaf(leaves: Ints, weights: Floats, values: Floats, n_nodes: int) -> Floats:
    sums = np.zeros((n_nodes, _COPIES))
    _sum_by_leaf(leaves, weights, values, sums.ravel())
    return sums.sum(axis=1)


@kernel
def _sum_by_leaf(leaves: Ints, weights: Floats, values: Floats, sums: Floats) -> None:
    # Rows take turns among copies of each sum, so that neighbours in one leaf do not wait for each other.
    for row in range(len(leaves)):
        sums[np.uint64(leaves[row] * _COPIES + row % _COPIES)] += weights[row] * values[row]


@kernel
def add_by_leaf(leaves: Ints, steps: Floats, scores: Floats) -> None:
    for row in each(len(leaves)):
        scores[row] += steps[np.uint32(leaves[row])]
