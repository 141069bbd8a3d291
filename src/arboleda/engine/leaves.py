"""What boosting does to every row in every round."""

from typing import Any

import numpy as np

from arboleda.engine.arrays import Flags, Floats, Ints
from arboleda.engine.compiler import kernel
from arboleda.engine.lanes import WIDTH, as_ints, each, load, splat, total, where

_COPIES = 8


def sum_by_leaf(leaves: Ints, weights: Floats, values: Floats, n_nodes: int) -> Floats:
    sums = np.zeros((n_nodes, _COPIES))
    _sum_by_leaf(leaves, weights, values, sums.ravel())
    return sums.sum(axis=1)


@kernel
def _sum_by_leaf(leaves: Ints, weights: Floats, values: Floats, sums: Floats) -> None:
    # Rows take turns among copies of each sum, so that neighbours in one leaf do not wait for each other.
    for row in range(len(leaves)):
        sums[np.uint64(leaves[row] * _COPIES + row % _COPIES)] += weights[row] * values[row]


@kernel
def add_by_leaf(leaves: Ints, steps: Floats, scores: Floats) -> None:
    for row in each(len(leaves)):
        scores[row] += steps[np.uint32(leaves[row])]


@kernel
def look_up(leaves: Ints, codes: Ints, out: Ints) -> None:
    for row in each(len(leaves)):
        out[row] = codes[np.uint32(leaves[row])]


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
