"""What the rows that a tree left out say about it, given their leaves."""

import numpy as np

from arboleda.engine.leaves import add_leaf
from arboleda.engine.runtime.arrays import Flags, Floats, Ints
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.structure import node_values
from arboleda.engine.trees import PackedTrees, Trees


def confirmed_decreases(
    tree: Trees, leaves: Ints, weights: Floats, targets: Floats, n_features: int
) -> Floats:
    """By feature, the fall in summed squares that other rows confirm. `targets` is (rows, width).

    A split lowers the sum of squares by w_left w_right / w times the squared gap between its children's
    means. Here one of the two gaps is the tree's own and the other is that of the given rows, so a split
    that found only chance scores zero on average.
    """
    values, decreases = node_values(tree), np.zeros(n_features)
    totals, sums = np.zeros(len(values)), np.zeros_like(values)
    _add_confirmed(tree.packed, leaves, weights, targets, values, totals, sums, decreases)
    return decreases


@kernel
def _add_confirmed(
    tree: PackedTrees,
    leaves: Ints,
    weights: Floats,
    targets: Floats,
    values: Floats,
    totals: Floats,
    sums: Floats,
    decreases: Floats,
) -> None:
    for row in range(len(leaves)):
        totals[leaves[row]] += weights[row]
        for column in range(tree.width):
            sums[leaves[row], column] += weights[row] * targets[row, column]
    for node in range(len(totals) - 1, -1, -1):
        left = node + tree.jump[node]
        if left > node:
            totals[node], agreement = totals[left] + totals[left + 1], 0.0
            for column in range(tree.width):
                sums[node, column] = sums[left, column] + sums[left + 1, column]
                gap = sums[left, column] * totals[left + 1] - sums[left + 1, column] * totals[left]
                agreement += gap * (values[left, column] - values[left + 1, column])
            if totals[node] > 0:
                decreases[tree.feature[node]] += agreement / totals[node]


@kernel
def add_errors(
    trees: PackedTrees,
    leaves: Ints,
    in_bag: Flags,
    targets: Floats,
    error: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    """Add each tree's errors on the rows that it left out to `sums`, and set their `squares`.

    `leaves` and `squares` are (rows, trees), `in_bag` is (trees, rows), and `error` is scratch for one row.
    """
    for row in range(len(targets)):
        for tree in range(trees.n_trees):
            if in_bag[tree, row]:
                continue
            square = 0.0
            for column in range(trees.width):
                error[column] = -targets[row, column]
            add_leaf(trees, tree, trees.node_starts[tree] + leaves[row, tree], 1.0, 0, error)
            for column in range(trees.width):
                sums[row, column] += error[column]
                square += error[column] * error[column]
            squares[row, tree] = square
