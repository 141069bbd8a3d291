"""Facts about the nodes of fitted trees that are worked out on demand rather than stored."""

from dataclasses import replace

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.trees import PackedTrees, Trees


def leaf_values(trees: Trees) -> Floats:
    """The prediction of each leaf, in the order of the nodes, as (leaves, width)."""
    leaves = np.flatnonzero(trees.is_leaf)
    stored = trees.nodes["threshold"][leaves]
    if trees.width == 1:
        return stored[:, None]
    values, vector, is_pure = np.zeros((len(leaves), trees.width)), stored.astype(np.int64), stored < 0
    values[is_pure, -1 - vector[is_pure]] = 1
    values[~is_pure] = trees.vectors[(trees.vector_starts[tree_of_nodes(trees)[leaves]] + vector)[~is_pure]]
    return values


def node_values(trees: Trees) -> Floats:
    """The prediction of every node, as (nodes, width)."""
    if len(trees.vectors) == len(trees.nodes):
        return trees.vectors
    values = np.zeros((len(trees.nodes), trees.width))
    values[trees.is_leaf] = leaf_values(trees)
    _average_children(trees.packed, values)
    return values


def with_leaf_values(trees: Trees, values: Floats) -> Trees:
    """The same splits with other predictions, given as `leaf_values` gives them."""
    nodes, leaves = trees.nodes.copy(), np.flatnonzero(trees.is_leaf)
    if values.shape[1] == 1:
        nodes["threshold"][leaves] = values[:, 0]
        return replace(
            trees, nodes=nodes, vectors=values[:0].copy(), vector_starts=np.zeros_like(trees.node_starts)
        )
    is_pure = (np.count_nonzero(values, axis=1) == 1) & (values.max(axis=1) == 1)
    starts = np.searchsorted(leaves[~is_pure], trees.node_starts).astype(np.int64)
    vector = np.cumsum(~is_pure) - 1 - starts[tree_of_nodes(trees)[leaves]]
    nodes["threshold"][leaves] = np.where(is_pure, -1 - values.argmax(axis=1), vector)
    return replace(trees, nodes=nodes, vectors=values[~is_pure], vector_starts=starts)


def tree_of_nodes(trees: Trees) -> Longs:
    return np.repeat(np.arange(len(trees)), np.diff(trees.node_starts))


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
