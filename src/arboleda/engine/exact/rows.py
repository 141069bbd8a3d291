"""The rows that a tree grows on, in units that keep their squares and products in range."""

import math

import numpy as np

from arboleda.engine.exact.node import Node
from arboleda.engine.runtime.allocation import allocate, zeros
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    append,
    count,
    gather,
    largest,
    load,
    magnitude,
    maximum,
    minimum,
    numbered,
    smallest,
    splat,
    store,
    where,
)

_LIGHTEST = 2.0**-200
"""No row counts for less than this, beside the heaviest: products of three weights must not underflow."""

_ORDINARY = 2.0**40
"""Sizes within this factor of 1 need no other unit."""


@struct
class TreeRows:
    n_table_rows: int
    n_outputs: int
    all_targets: Floats
    """As given: output o of row r is item o * n_table_rows + r."""
    target_ranks: Ints
    """Laid out alike. Only for a criterion that is not additive."""
    weight_unit: float
    target_unit: float
    heaviest: float
    capacity: int
    rows: Ints
    weights: Floats
    targets: Floats
    """Each has two halves of `capacity` places. A node's children take its places in the other half."""


def new_tree_rows(n_table_rows: int, n_outputs: int, room: int) -> TreeRows:
    # Idle lanes follow rows and class codes as indices, so those start as zeros.
    return allocate(
        TreeRows,
        n_table_rows=n_table_rows,
        n_outputs=n_outputs,
        capacity=room,
        rows=zeros(2 * room, np.int32),
        weights=2 * room,
        targets=zeros(2 * room),
    )


@inlined
def first_place(tree: TreeRows, depth: int, start: int) -> int:
    return (depth & 1) * tree.capacity + start


@inlined
def locate(node: Node, tree: TreeRows, depth: int, start: int, n: int) -> None:
    """Make the node stand for these places."""
    first = first_place(tree, depth, start)
    node.depth, node.start, node.n = depth, start, n
    node.rows, node.weights, node.targets = tree.rows[first:], tree.weights[first:], tree.targets[first:]


@inlined
def targets_of(node: Node, tree: TreeRows, output: int) -> Floats:
    """The first output travels with the rows; others are looked up."""
    if output == 0:
        return node.targets
    column, per_unit = tree.all_targets[output * tree.n_table_rows :], 1 / tree.target_unit
    for i in range(0, node.n, WIDTH):
        store(node.other_targets, i, gather(column, load(node.rows, i)) * per_unit)
    return node.other_targets


@inlined
def collect_rows(tree: TreeRows, row_weights: Floats) -> int:
    """Take the rows that have weight, and return how many there are."""
    n_rows, all_targets = tree.n_table_rows, tree.all_targets
    rows, weights, targets = tree.rows, tree.weights, tree.targets
    n, n_in_vectors, heavy, light, far = 0, n_rows & -WIDTH, splat(0.0), splat(np.inf), splat(0.0)
    for row in range(0, n_in_vectors, WIDTH):
        weight, target = load(row_weights, row), load(all_targets, row)
        exists = weight > 0.0
        append(rows, n, numbered(row), exists)
        append(weights, n, weight, exists)
        append(targets, n, target, exists)
        n += count(exists)
        heavy, light = maximum(heavy, weight), where(exists, minimum(light, weight), light)
        far = where(exists, maximum(far, magnitude(target)), far)
    heaviest, lightest, furthest = largest(heavy), smallest(light), largest(far)
    for row in range(n_in_vectors, n_rows):
        if row_weights[row] > 0:
            rows[n], weights[n], targets[n] = row, row_weights[row], all_targets[row]
            heaviest = max(heaviest, weights[n])
            lightest = min(lightest, weights[n])
            furthest = max(furthest, abs(targets[n]))
            n += 1
    for output in range(1, tree.n_outputs):
        for i in range(n):
            furthest = max(furthest, abs(all_targets[output * n_rows + rows[i]]))

    tree.weight_unit, tree.target_unit = _unit_for(heaviest), _unit_for(furthest)
    tree.heaviest = heaviest / tree.weight_unit
    if tree.weight_unit != 1 or tree.target_unit != 1 or lightest < heaviest * _LIGHTEST:
        for i in range(0, n, WIDTH):
            weight = maximum(load(weights, i) / tree.weight_unit, tree.heaviest * _LIGHTEST)
            store(weights, i, where(numbered(i) < n, weight, 0.0))
            store(targets, i, where(numbered(i) < n, load(targets, i) / tree.target_unit, 0.0))
    return n


@inlined
def _unit_for(size: float) -> float:
    """A power of two, so that dividing by it is exact."""
    if size == 0 or 1 / _ORDINARY < size < _ORDINARY:
        return 1.0
    return 2.0 ** math.floor(math.log2(max(size, 1e-300)) - 1)
