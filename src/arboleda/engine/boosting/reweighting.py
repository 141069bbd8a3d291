"""AdaBoost: what a round's tree says of each row, its error, and the next round's weights."""

from typing import Any

import numpy as np

from arboleda.engine.leaves import leaf_value
from arboleda.engine.runtime.arrays import Flags, Floats, Ints
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.lanes import WIDTH, as_ints, each, load, splat, total, where
from arboleda.engine.trees import PackedTrees, Trees


def likeliest_classes(trees: Trees, tree: int, n_classes: int, leaves: Ints) -> Ints:
    """For each row, given its leaf. With two classes, a leaf's one column is about the second."""
    by_node = np.zeros(trees.node_starts.item(tree + 1) - trees.node_starts.item(tree), np.int32)
    by_row = np.empty(len(leaves), np.int32)
    _find_likeliest(trees.packed, tree, n_classes, leaves, by_node, by_row)
    return by_row


@kernel
def _find_likeliest(
    trees: PackedTrees, tree: int, n_classes: int, leaves: Ints, by_node: Ints, by_row: Ints
) -> None:
    root = trees.node_starts[tree]
    for node in range(len(by_node)):
        top = 0.5 if trees.width == 1 else 0.0
        for column in range(trees.width if trees.jump[root + node] == 0 else 0):
            share = leaf_value(trees, tree, root + node, column)
            if share > top:
                by_node[node], top = column + n_classes - trees.width, share
    for row in each(len(leaves)):
        by_row[row] = by_node[np.uint32(leaves[row])]


@kernel
def weigh_misses(misses: Flags, weights: Floats) -> float:
    n_in_vectors, errors = len(weights) & -WIDTH, splat(0.0)
    for row in range(0, n_in_vectors, WIDTH):
        errors = where(as_ints(load(misses, row)) != 0, errors + load(weights, row), errors)
    error = total(errors)
    for row in range(n_in_vectors, len(weights)):
        error += misses[row] * weights[row]
    return error


@kernel
def reweigh(
    weights: Floats, factors: Any, least_factor: float, scale: float, lightest: float, out: Floats
) -> None:
    """Factors are numbers or flags. A weight that is not zero stays at least `lightest`."""
    for row in each(len(weights)):
        weight = weights[row] * np.maximum(factors[row] * 1.0, least_factor) * scale
        out[row] = np.maximum(weight, lightest * (weights[row] > 0))
