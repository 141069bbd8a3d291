"""The steps of a grown tree's leaves, for one column of the scores.

A node's step is drawn toward its parent's, as if it had `l2` more hessian that asked for that step. So a leaf
with few rows takes its parent's step rather than none.
"""

import numpy as np

from arboleda.engine.runtime.allocation import allocate, zeros
from arboleda.engine.runtime.arrays import Floats, Longs, Shorts
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import add_pairs_at, bit_length, each
from arboleda.engine.symmetric.features import Features, Rules
from arboleda.engine.symmetric.search import Splits

_COPIES = 4
"""Rows take turns among copies of each leaf's sums, so that neighbours do not wait for each other."""

_KEPT_BITS = 8
"""Of a step. The next trees make up for the rounding, and a saved step then takes two bytes."""


@struct
class Nodes:
    """By node. The root is node 1, and the children of node k are 2k and 2k + 1."""

    places: Shorts
    """By training row: its copy of its leaf's sums."""
    copies: Floats
    ones: Floats
    sizes: Floats
    """Pairs: the number of training rows, and their weight."""
    sums: Floats
    """Pairs: the negative gradient, and the hessian."""
    source: Longs
    """A split that sends no training row one way is dropped. That side's nodes stand for the other's."""
    step: Floats
    lower: Floats
    upper: Floats
    gain: Floats


def new_nodes(depth: int, n_training: int) -> Nodes:
    return allocate(
        Nodes, 4 << depth, places=n_training, copies=zeros(2 * _COPIES << depth), ones=np.ones(n_training)
    )


@inlined
def count_rows(nodes: Nodes, leaves: Shorts, weights: Floats, n: int, n_leaves: int) -> None:
    for row in each(n):
        nodes.places[row] = leaves[row] * _COPIES + (row & _COPIES - 1)
    _sum_by_node(nodes, nodes.ones, weights, n, n_leaves, nodes.sizes)
    nodes.source[1] = 1
    for node in range(2, 2 * n_leaves):
        source = 2 * nodes.source[node >> 1] + (node & 1)
        nodes.source[node], nodes.gain[node >> 1] = source ^ int(nodes.sizes[2 * source] == 0), 0.0


@inlined
def level_of(node: int) -> int:
    return bit_length(node) - 1


@inlined
def is_split(nodes: Nodes, node: int) -> bool:
    return (nodes.sizes[4 * node] > 0) & (nodes.sizes[4 * node + 2] > 0)


@routine
def _sum_by_node(nodes: Nodes, firsts: Floats, seconds: Floats, n: int, n_leaves: int, pairs: Floats) -> None:
    add_pairs_at(nodes.copies, nodes.places, firsts, seconds, n)
    for leaf in range(n_leaves):
        copies, first, second = nodes.copies[2 * _COPIES * leaf :], 0.0, 0.0
        for copy in range(_COPIES):
            first, second = first + copies[2 * copy], second + copies[2 * copy + 1]
            copies[2 * copy] = copies[2 * copy + 1] = 0.0
        pairs[2 * (n_leaves + leaf)], pairs[2 * (n_leaves + leaf) + 1] = first, second
    for node in range(n_leaves - 1, 0, -1):
        pairs[2 * node], pairs[2 * node + 1] = (
            pairs[4 * node] + pairs[4 * node + 2],
            pairs[4 * node + 1] + pairs[4 * node + 3],
        )


@inlined
def set_steps(
    nodes: Nodes,
    splits: Splits,
    features: Features,
    rules: Rules,
    gradients: Floats,
    hessians: Floats,
    n_leaves: int,
) -> None:
    """After `count_rows`. It also adds each split's gain in this column."""
    sums, step, lower, upper, l2 = nodes.sums, nodes.step, nodes.lower, nodes.upper, rules.l2
    _sum_by_node(nodes, gradients, hessians, features.n_training, n_leaves, sums)
    lower[1], upper[1] = -rules.longest_step, rules.longest_step
    step[1] = min(max(sums[2] / (sums[3] + l2), lower[1]), upper[1])
    for node in range(1, n_leaves):
        left, right = 2 * node, 2 * node + 1
        for child in (left, right):
            step[child], lower[child], upper[child] = step[node], lower[node], upper[node]
        if not is_split(nodes, node):
            continue
        for child in (left, right):
            change = (sums[2 * child] - step[node] * sums[2 * child + 1]) / (sums[2 * child + 1] + l2)
            step[child] = min(max(step[node] + change, lower[node]), upper[node])
            nodes.gain[node] += change * change * (sums[2 * child + 1] + l2)
        direction = features.monotonic[splits.feature[level_of(node)]]
        if direction != 0:
            if (step[right] - step[left]) * direction < 0:
                step[left] = step[right] = step[node]
            upper[left + int(direction < 0)] = lower[left + int(direction > 0)] = (
                step[left] + step[right]
            ) / 2
    for leaf in range(n_leaves, 2 * n_leaves):
        step[leaf] = rounded(step[nodes.source[leaf]])


@inlined
def rounded(value: float) -> float:
    """To `_KEPT_BITS` significant bits, by Veltkamp's splitting."""
    scaled = value * (2.0 ** (53 - _KEPT_BITS) + 1)
    return scaled - (scaled - value)
