"""The weighted median of each row, by which AdaBoost.R2 combines its trees."""

import numpy as np

from arboleda.engine.runtime.allocation import scratch
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.lanes import (
    WIDTH,
    each,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    total,
    where,
)
from arboleda.engine.trees import midpoint


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """For each row, the least value with at least half of the columns' weight at or below it."""
    medians, row, padded_weights = np.empty(len(values)), scratch(len(weights)), scratch(len(weights))
    row[:], padded_weights[: len(weights)] = np.nan, weights
    _bisect(np.ascontiguousarray(values, np.float64), padded_weights, float(weights.sum() / 2), row, medians)
    return medians


@kernel
def _bisect(values: Floats, weights: Floats, half: float, row: Floats, medians: Floats) -> None:
    """Halve the range that holds the median, and pull its ends in to actual values. Idle lanes hold NaN."""
    n_columns = values.shape[1]
    for index in range(len(values)):
        for column in each(n_columns):
            row[column] = values[index, column]
        lows, highs = splat(np.inf), splat(-np.inf)
        for column in range(0, n_columns, WIDTH):
            lows, highs = minimum(load(row, column), lows), maximum(load(row, column), highs)
        low, high = smallest(lows), largest(highs)
        while low < high:
            pivot = midpoint(low, high)
            weight, below, above = splat(0.0), splat(-np.inf), splat(np.inf)
            for column in range(0, n_columns, WIDTH):
                value = load(row, column)
                weight = where(value <= pivot, weight + load(weights, column), weight)
                below = where(value <= pivot, maximum(below, value), below)
                above = where(value > pivot, minimum(above, value), above)
            low, high = (low, largest(below)) if total(weight) >= half else (smallest(above), high)
        medians[index] = high
