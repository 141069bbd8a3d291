"""Gather the rows that a tree grows on, in units that keep their squares and products in range."""

import math

import numpy as np

from arboleda.engine.exact.workspace import Workspace
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined
from arboleda.engine.runtime.lanes import (
    WIDTH,
    append,
    count,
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


@inlined
def collect_rows(work: Workspace, row_weights: Floats) -> int:
    """Take the rows that have weight, and return how many there are."""
    tree, n_rows, all_targets = work.tree, work.table.n_rows, work.tree.all_targets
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
    for output in range(1, work.rules.n_outputs):
        for i in range(n):
            furthest = max(furthest, abs(all_targets[output * n_rows + rows[i]]))

    for i in range(0, n if work.rules.min_leaf_rows > 1 else 0, WIDTH):
        store(work.whole.counts, i, splat(1.0))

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
