"""Gradient boosting: turn a tree's leaves into steps, and take them. `leaves` holds each row's leaf."""

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.lanes import each
from arboleda.engine.trees import PackedTrees, Trees

_COPIES = 8


def take_newton_steps(
    trees: Trees, tree: int, leaves: Ints, weights: Floats, hessians: Floats, scale: float, floor: float
) -> None:
    """Turn each leaf's mean gradient into `scale` times its sum, over the hessians' sum or `floor`."""
    sums = np.zeros(_COPIES * (trees.node_starts.item(tree + 1) - trees.node_starts.item(tree)))
    _take_newton_steps(trees.packed, tree, leaves, weights, hessians, scale, floor, sums)


@kernel
def _take_newton_steps(
    trees: PackedTrees,
    tree: int,
    leaves: Ints,
    weights: Floats,
    hessians: Floats,
    scale: float,
    floor: float,
    sums: Floats,
) -> None:
    # Rows take turns among copies of each sum, so that neighbours in one leaf do not wait for each other.
    for row in range(len(leaves)):
        sums[np.uint64(leaves[row] * _COPIES + (row & (_COPIES - 1)))] += weights[row] * hessians[row]
    for node in range(trees.node_starts[tree], trees.node_starts[tree + 1]):
        if trees.jump[node] == 0:
            first, summed = (node - trees.node_starts[tree]) * _COPIES, 0.0
            for copy in range(_COPIES):
                summed += sums[first + copy]
            trees.threshold[node] *= scale * trees.weight[node] / max(summed, floor)


@kernel
def add_steps(
    trees: PackedTrees, tree: int, leaves: Ints, longest: float, rate: float, scores: Floats
) -> None:
    """Cut each leaf's step to at most `longest`, and add it, times the rate, to its rows' scores."""
    steps, jumps = trees.threshold[trees.node_starts[tree] :], trees.jump[trees.node_starts[tree] :]
    for node in range(trees.node_starts[tree + 1] - trees.node_starts[tree]):
        if jumps[node] == 0:
            steps[node] = min(max(steps[node], -longest), longest)
    for row in each(len(leaves)):
        scores[row] += steps[leaves[row]] * rate
