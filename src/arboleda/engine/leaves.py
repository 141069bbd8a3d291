"""What a leaf predicts. `Trees` describes how that is stored; this file decodes it for all that predicts."""

from dataclasses import replace

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.runtime.compiler import inlined, kernel
from arboleda.engine.trees import PackedTrees, Trees


@inlined
def pure_leaf(code: float) -> float:
    """What a leaf stores if it holds this class alone. It also turns that back into the class."""
    return -1 - code


@inlined
def leaf_value(trees: PackedTrees, tree: int, leaf: int, column: int) -> float:
    """`leaf` counts from the first node of all the trees."""
    stored = trees.threshold[leaf]
    if trees.width == 1:
        return stored
    if stored < 0:
        return 1.0 if column == pure_leaf(stored) else 0.0
    return _vector(trees, tree, stored)[column]


@inlined
def add_leaf(trees: PackedTrees, tree: int, leaf: int, weight: float, at: int, out: Floats) -> None:
    """Add all its columns, times a weight, to `out` from `at` on."""
    stored = trees.threshold[leaf]
    if trees.width == 1:
        out[np.uint64(at)] += weight * stored
    elif stored < 0:
        out[np.uint64(at + int(pure_leaf(stored)))] += weight
    else:
        vector = _vector(trees, tree, stored)
        for column in range(trees.width):
            out[np.uint64(at + column)] += weight * vector[column]


@inlined
def _vector(trees: PackedTrees, tree: int, stored: float) -> Floats:
    return trees.vectors[(trees.vector_starts[tree] + int(stored)) * trees.width :]


def leaf_values(trees: Trees) -> Floats:
    """The prediction of each leaf, in the order of the nodes, as (leaves, width)."""
    leaves = np.flatnonzero(trees.is_leaf)
    if trees.width == 1:
        return trees.nodes["threshold"][leaves, None]
    values = np.zeros((len(leaves), trees.width))
    _add_leaves(trees.packed, trees.tree_of_node[leaves], leaves, values.ravel())
    return values


@kernel
def _add_leaves(trees: PackedTrees, tree_of_leaf: Longs, leaves: Longs, out: Floats) -> None:
    for i in range(len(leaves)):
        add_leaf(trees, tree_of_leaf[i], leaves[i], 1.0, i * trees.width, out)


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
    vector = np.cumsum(~is_pure) - 1 - starts[trees.tree_of_node[leaves]]
    nodes["threshold"][leaves] = np.where(is_pure, -1 - values.argmax(axis=1), vector)
    return replace(trees, nodes=nodes, vectors=values[~is_pure], vector_starts=starts)
