"""Accuracy and R2. They equal scikit-learn's, without its checks on every call.

The truth and the predictions are (rows,) or (rows, outputs).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Floats


def accuracy(truth: NDArray[Any], predicted: NDArray[Any], weights: Floats | None = None) -> float:
    """The share of the weight on rows that are right in every output."""
    return float(np.average((truth == predicted).reshape(len(truth), -1).all(axis=1), weights=weights))


def r2(truth: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    """The share of the variance that is explained, averaged over the outputs. NaN for a single row.

    An output with no variance scores 1 if it is predicted exactly, and else 0.
    """
    if len(truth) < 2:
        return np.nan
    errors, total = mean_squared_error(truth, predicted, weights), variance(truth, weights)
    unexplained = np.where(total > 0, errors / np.where(total > 0, total, 1), errors > 0)
    return float(np.mean(1 - unexplained))


def mean_squared_error(truth: Floats, predicted: Floats, weights: Floats | None = None) -> Floats:
    """Of each output."""
    return np.average(np.square(truth - predicted), axis=0, weights=weights)


def variance(values: Floats, weights: Floats | None = None) -> Floats:
    """Of each output: the error of always predicting its mean."""
    return mean_squared_error(values, np.average(values, axis=0, weights=weights), weights)
