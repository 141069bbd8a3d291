"""Facts about the nodes of fitted trees that are worked out on demand rather than stored."""

import numpy as np

from arboleda.engine.leaves import leaf_values
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.threads import spans
from arboleda.engine.trees import PackedTrees, Trees

_DECREASES_AT_ONCE = 1 << 22


def node_values(trees: Trees) -> Floats:
    """The prediction of every node, as (nodes, width)."""
    if len(trees.vectors) == len(trees.nodes):
        return trees.vectors
    values = np.zeros((len(trees.nodes), trees.width))
    values[trees.is_leaf] = leaf_values(trees)
    _average_children(trees.packed, values)
    return values


def depths_and_preorder(trees: Trees) -> tuple[Ints, Ints]:
    """Each node's depth, and its number within its tree in the order node, left branch, right branch."""
    depths, preorder, sizes = np.zeros((3, len(trees.nodes)), np.int32)
    _number_nodes(trees.packed, depths, preorder, sizes)
    return depths, preorder


def impurity_decreases(trees: Trees, n_features: int) -> Floats:
    """How much each tree's splits on each feature lower its impurity, as (trees, features)."""
    decreases = np.zeros((len(trees), n_features))
    _add_decreases(trees.packed, decreases)
    return decreases


def summed_decreases(trees: Trees, n_features: int) -> Floats:
    """The same, over all the trees. There may be too many to hold a row for each."""
    runs = spans(len(trees), _DECREASES_AT_ONCE // n_features)
    sums = (impurity_decreases(trees[run.start : run.stop], n_features).sum(axis=0) for run in runs)
    return sum(sums, np.zeros(n_features))


@kernel
def _average_children(trees: PackedTrees, values: Floats) -> None:
    for node in range(len(values) - 1, -1, -1):
        left = node + trees.jump[node]
        if left > node:
            share = trees.weight[left + 1] / (trees.weight[left] + trees.weight[left + 1])
            for column in range(trees.width):
                values[node, column] = values[left, column] * (1 - share) + values[left + 1, column] * share


@kernel
def _number_nodes(trees: PackedTrees, depths: Ints, preorder: Ints, sizes: Ints) -> None:
    for node in range(len(sizes) - 1, -1, -1):
        left = node + trees.jump[node]
        sizes[node] = 1 + sizes[left] + sizes[left + 1] if left > node else 1
    for node in range(len(sizes)):
        left = node + trees.jump[node]
        if left > node:
            depths[left] = depths[left + 1] = depths[node] + 1
            preorder[left], preorder[left + 1] = preorder[node] + 1, preorder[node] + 1 + sizes[left]


@kernel
def _add_decreases(trees: PackedTrees, decreases: Floats) -> None:
    weight, impurity = trees.weight, trees.impurity
    for tree in range(trees.n_trees):
        root = trees.node_starts[tree]
        for node in range(root, trees.node_starts[tree + 1]):
            left = node + trees.jump[node]
            if left > node:
                after = weight[left] * impurity[left] + weight[left + 1] * impurity[left + 1]
                decreases[tree, trees.feature[node]] += (
                    max(weight[node] * impurity[node] - after, 0.0) / weight[root]
                )
