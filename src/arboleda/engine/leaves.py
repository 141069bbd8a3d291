"""What boosting does to every row in every round."""

import numpy as np

from arboleda.engine.arrays import Floats, Ints
from arboleda.engine.compiler import kernel
from arboleda.engine.lanes import WIDTH, each, load, splat, store, total, where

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
def look_up(leaves: Ints, values: Floats, out: Floats) -> None:
    for row in each(len(leaves)):
        out[row] = values[np.uint32(leaves[row])]


@kernel
def mark_misses(predicted: Floats, classes: Floats, weights: Floats, misses: Floats) -> float:
    """Set 1 for each wrong row and 0 for the others, and return the weight of the wrong ones."""
    n_in_vectors, errors = len(classes) & -WIDTH, splat(0.0)
    for row in range(0, n_in_vectors, WIDTH):
        missed = where(load(predicted, row) != load(classes, row), 1.0, 0.0)
        store(misses, row, missed)
        errors = errors + missed * load(weights, row)
    error = total(errors)
    for row in range(n_in_vectors, len(classes)):
        misses[row] = predicted[row] != classes[row]
        error += misses[row] * weights[row]
    return error


@kernel
def reweigh(weights: Floats, factors: Floats, least_factor: float, scale: float, lightest: float) -> None:
    """Replace each factor by the row's new weight. A weight that is not zero stays at least `lightest`."""
    for row in each(len(weights)):
        weight = weights[row] * np.maximum(factors[row], least_factor) * scale
        factors[row] = np.maximum(weight, lightest * (weights[row] > 0))
