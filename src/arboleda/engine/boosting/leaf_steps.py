"""What boosting does to every row in every round. `leaves` holds the leaf of each row in the given tree."""

from typing import Any

import numpy as np

from arboleda.engine.runtime.arrays import Flags, Floats, Ints
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.lanes import WIDTH, as_ints, each, load, splat, total, where
from arboleda.engine.trees import PackedTrees, Trees

_COPIES = 8


def take_newton_steps(
    trees: Trees, tree: int, leaves: Ints, weights: Floats, curvature: Floats, scale: float, floor: float
) -> None:
    """Turn each leaf's mean slope into `scale` times its summed slope over its curvature, or over `floor`."""
    sums = np.zeros(_COPIES * (trees.node_starts.item(tree + 1) - trees.node_starts.item(tree)))
    _take_newton_steps(trees.packed, tree, leaves, weights, curvature, scale, floor, sums)


@kernel
def _take_newton_steps(
    trees: PackedTrees,
    tree: int,
    leaves: Ints,
    weights: Floats,
    curvature: Floats,
    scale: float,
    floor: float,
    sums: Floats,
) -> None:
    # Rows take turns among copies of each sum, so that neighbours in one leaf do not wait for each other.
    for row in range(len(leaves)):
        sums[np.uint64(leaves[row] * _COPIES + (row & (_COPIES - 1)))] += weights[row] * curvature[row]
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


def likeliest_classes(trees: Trees, tree: int, n_classes: int, leaves: Ints) -> Ints:
    by_node = np.zeros(trees.node_starts.item(tree + 1) - trees.node_starts.item(tree), np.int32)
    by_row = np.empty(len(leaves), np.int32)
    _find_likeliest(trees.packed, tree, n_classes, leaves, by_node, by_row)
    return by_row


@kernel
def _find_likeliest(
    trees: PackedTrees, tree: int, n_classes: int, leaves: Ints, by_node: Ints, by_row: Ints
) -> None:
    stored, jumps = trees.threshold[trees.node_starts[tree] :], trees.jump[trees.node_starts[tree] :]
    for node in range(len(by_node)):
        if jumps[node] != 0:
            continue
        if trees.width == 1:
            by_node[node] = (n_classes - 1) * (stored[node] > 0.5)
        elif stored[node] < 0:
            by_node[node] = -1 - int(stored[node])
        else:
            shares = trees.vectors[(trees.vector_starts[tree] + int(stored[node])) * n_classes :]
            for code in range(n_classes):
                by_node[node] = code if shares[code] > shares[by_node[node]] else by_node[node]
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
