"""Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984).

A node's risk is its impurity times its share of the tree's weight, as in scikit-learn.
"""

import heapq
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.exact.rules import TIE
from arboleda.engine.leaves import with_leaf_values
from arboleda.engine.runtime.arrays import Flags, Floats, Ints
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.structure import node_values
from arboleda.engine.trees import LEAF, PARTS, PackedTrees, Trees


def prune(trees: Trees, alpha: float) -> tuple[Trees, Ints]:
    """The smallest subtrees that minimise risk + alpha * leaves, and each old node's new number in its tree.

    A node that was cut away gets the number of the leaf that took its place.
    """
    n_nodes, tree_of_node = len(trees.nodes), trees.tree_of_node
    is_leaf, heir = trees.is_leaf, np.arange(n_nodes)
    _collapse(trees.packed, _risks(trees), alpha, is_leaf, heir)
    is_kept = heir == np.arange(n_nodes)
    new_index, kept = np.cumsum(is_kept) - 1, np.flatnonzero(is_kept)
    starts = np.append(new_index[trees.node_starts[:-1]], len(kept)).astype(np.int64)
    pruned = replace(
        trees, node_starts=starts, **{name: getattr(trees, name)[kept] for name in PARTS["node_starts"]}
    )
    pruned.nodes["jump"] = np.where(
        is_leaf[kept], 0, new_index[kept + pruned.nodes["jump"]] - new_index[kept]
    )
    pruned.nodes["feature"][is_leaf[kept]] = LEAF
    values, leaves = node_values(trees)[kept], np.flatnonzero(is_leaf[kept])
    if len(trees.vectors) == n_nodes:
        pruned.vectors, pruned.vector_starts = values, starts
        pruned.nodes["threshold"][leaves] = (
            values[leaves, 0] if trees.width == 1 else leaves - starts[tree_of_node[kept[leaves]]]
        )
    else:
        pruned = with_leaf_values(pruned, values[leaves])
    return pruned, (new_index[heir] - starts[tree_of_node]).astype(np.int32)


def pruning_path(tree: Trees) -> tuple[Floats, Floats]:
    """The alphas at which one tree loses a branch, from 0 up, and the total risk of its leaves after each.

    A branch's steps are those of its two children, less the ones that its own collapse would come before.
    """
    risks, jumps = _risks(tree).tolist(), tree.nodes["jump"].tolist()
    steps: dict[int, list[tuple[float, float, int]]] = {}
    for node in reversed(np.flatnonzero(~tree.is_leaf).tolist()):
        left = node + jumps[node]
        fewer, heap = sorted((steps.pop(left, []), steps.pop(left + 1, [])), key=len)
        for step in fewer:
            heapq.heappush(heap, step)
        rise, n_leaves = max(risks[node] - risks[left] - risks[left + 1], 0.0), 1
        while heap and -heap[0][0] >= rise / n_leaves:
            _, later_rise, later_leaves = heapq.heappop(heap)
            rise, n_leaves = rise + later_rise, n_leaves + later_leaves
        heapq.heappush(heap, (-rise / n_leaves, rise, n_leaves))
        steps[node] = heap
    path = np.array([(0.0, _risks(tree)[tree.is_leaf].sum(), 0), *sorted(steps.get(0, []), reverse=True)])
    return np.abs(path[:, 0]), np.cumsum(path[:, 1])


def _risks(trees: Trees) -> Floats:
    return trees.impurity * (trees.weight / trees.weight[trees.node_starts[trees.tree_of_node]])


@kernel
def _collapse(
    trees: PackedTrees, costs: Floats, alpha: float, is_leaf: Flags, heir: NDArray[np.intp]
) -> None:
    """`costs` come in as risks, and become the least risk + alpha * splits of each branch."""
    for node in range(len(costs) - 1, -1, -1):
        left = node + trees.jump[node]
        if left > node:
            if_split = costs[left] + costs[left + 1] + alpha
            is_leaf[node] = costs[node] <= if_split * (1 + TIE)
            costs[node] = min(costs[node], if_split)
    for node in range(len(costs)):
        left = node + trees.jump[node]
        if left > node and (is_leaf[node] or heir[node] != node):
            heir[left] = heir[left + 1] = heir[node]
