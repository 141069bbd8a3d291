"""The metrics of a comparison. They equal scikit-learn's, without its checks on each of many calls.

Each takes the truth, the predictions and positive weights. For classes, the first two are class codes and
probabilities as (rows, classes). A metric that the rows cannot define is NaN.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arboleda.files.options import Task
from arboleda.methods import metrics


class Metric(NamedTuple):
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], float]
    sign: int  # 1 if higher is better, else -1.
    has_units: bool = False  # Those of the target.


def accuracy(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    return metrics.accuracy(codes, probabilities.argmax(axis=1), weights)


def auc(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    """Each class that is present against the rest, averaged."""
    present = np.flatnonzero(np.bincount(codes))
    if len(present) < 2:
        return np.nan
    if probabilities.shape[1] == 2:
        # Odds still tell rows apart where AdaBoost's probabilities have rounded to 1.
        with np.errstate(divide="ignore", over="ignore"):
            return _binary_auc(codes == 1, probabilities[:, 1] / probabilities[:, 0], weights)
    return float(np.mean([_binary_auc(codes == code, probabilities[:, code], weights) for code in present]))


def log_loss(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    tiny = np.finfo(float).eps
    return _mean(-np.log(probabilities[np.arange(len(codes)), codes].clip(tiny, 1 - tiny)), weights)


def rmse(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return float(metrics.mean_squared_error(y, predicted, weights)) ** 0.5


def mae(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return _mean(np.abs(y - predicted), weights)


def r2(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return metrics.r2(y, predicted, weights) if np.ptp(y) else np.nan


METRICS: dict[Task, dict[str, Metric]] = {
    "classification": {
        "accuracy": Metric(accuracy, 1),
        "auc": Metric(auc, 1),
        "log_loss": Metric(log_loss, -1),
    },
    "regression": {"rmse": Metric(rmse, -1, True), "mae": Metric(mae, -1, True), "r2": Metric(r2, 1)},
}


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float((values * weights).sum() / weights.sum())


def _binary_auc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """The chance that a positive row outscores a negative one, with a tie counting half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positive, negative = np.bincount(ranks, weights * is_positive), np.bincount(ranks, weights * ~is_positive)
    return float((positive * (negative.cumsum() - negative / 2)).sum() / (positive.sum() * negative.sum()))
