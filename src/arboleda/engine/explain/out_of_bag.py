"""What can be learned about trees from the leaves that the training rows fall into."""

import numpy as np

from arboleda.engine.nodes import node_values
from arboleda.engine.predict.router import add_vector
from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.random_numbers import random_fraction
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
            stored, square = trees.threshold[trees.node_starts[tree] + leaves[row, tree]], 0.0
            for column in range(trees.width):
                error[column] = -targets[row, column]
            if trees.width == 1:
                error[0] += stored
            else:
                add_vector(trees, tree, int(stored), 1.0, 0, error)
            for column in range(trees.width):
                sums[row, column] += error[column]
                square += error[column] * error[column]
            squares[row, tree] = square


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
