"""The metrics. They equal scikit-learn's, without its checks on each of many calls.

Each takes the truth, the predictions and positive weights. For classes, the first two are class codes and
probabilities as (rows, classes). A metric that the rows cannot define is NaN.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from arboleda.files.options import Task
from arboleda.insight.ranked_rows import ThresholdCurve
from arboleda.messages.errors import InputError
from arboleda.messages.quoting import quoted
from arboleda.methods import metrics
from arboleda.methods.calibration import Threshold, chosen_classes

_IMBALANCED = 0.8  # Where one class has more of the rows, accuracy says little.


class Metric(NamedTuple):
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], float]
    sign: int  # 1 if higher is better, else -1.
    judges: Literal["classes", "ranks", "probabilities", "numbers"]
    has_units: bool = False  # Those of the target.


def accuracy(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    return metrics.accuracy(codes, probabilities.argmax(axis=1), weights)


def balanced_accuracy(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    hits, totals, _ = _by_class(codes, probabilities, weights)
    return float(np.mean(hits[totals > 0] / totals[totals > 0]))


def f1(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    """Of the second of two classes. Of more, the mean over those that are present or predicted."""
    hits, totals, predicted = _by_class(codes, probabilities, weights)
    counted = (totals + predicted > 0) & ([False, True] if len(hits) == 2 else True)
    return float(np.mean(2 * hits[counted] / (totals + predicted)[counted])) if counted.any() else np.nan


def average_precision(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    """Of the second of two classes. Of more, the mean over those that are present."""
    present = np.flatnonzero(np.bincount(codes))
    if len(present) < 2:
        return np.nan
    wanted = [1] if probabilities.shape[1] == 2 else present.tolist()
    curves = (ThresholdCurve.of(codes == code, probabilities[:, code], weights) for code in wanted)
    return float(np.mean([np.diff(curve.recall) @ curve.precision[1:] for curve in curves]))


def brier(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    errors = np.square(probabilities - np.equal.outer(codes, np.arange(probabilities.shape[1]))).sum(axis=1)
    return _mean(errors, weights) / (2 if probabilities.shape[1] == 2 else 1)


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


def mse(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return float(metrics.mean_squared_error(y, predicted, weights))


def rmse(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return mse(y, predicted, weights) ** 0.5


def mae(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return _mean(np.abs(y - predicted), weights)


def r2(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    return metrics.r2(y, predicted, weights) if np.ptp(y) else np.nan


METRICS = {
    "accuracy": Metric(accuracy, 1, "classes"),
    "balanced_accuracy": Metric(balanced_accuracy, 1, "classes"),
    "f1": Metric(f1, 1, "classes"),
    "auc": Metric(auc, 1, "ranks"),
    "average_precision": Metric(average_precision, 1, "ranks"),
    "log_loss": Metric(log_loss, -1, "probabilities"),
    "brier": Metric(brier, -1, "probabilities"),
    "rmse": Metric(rmse, -1, "numbers", has_units=True),
    "mse": Metric(mse, -1, "numbers", has_units=True),
    "mae": Metric(mae, -1, "numbers", has_units=True),
    "r2": Metric(r2, 1, "numbers"),
}
_SKLEARN_NAMES = {
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
    "root_mean_squared_error": "rmse",
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
}


def metric_named(wanted: str, task: Task) -> str:
    """Our name for a metric, given that or the name of scikit-learn's scorer or function."""
    name = str(wanted).lower().removeprefix("neg_").removesuffix("_score_loss").removesuffix("_score")
    name = _SKLEARN_NAMES.get(name, name)
    known = [one for one, metric in METRICS.items() if (metric.judges == "numbers") == (task == "regression")]
    if name not in known:
        raise InputError(f"The metrics for {task} are {', '.join(known)}, not {quoted(wanted)}.")
    return name


def metric_for_classes(shares: np.ndarray) -> str:
    """The default, given each class's share of the rows."""
    return "auc" if shares.max() > _IMBALANCED else "accuracy"


def measure(
    name: str,
    y: np.ndarray,
    predictions: np.ndarray,
    weights: np.ndarray,
    positive: int = 1,
    threshold: Threshold | None = None,
) -> float:
    """The metric's value. With two classes, F1 and average precision are of that with the code `positive`."""
    if threshold is not None and METRICS[name].judges == "classes":
        predictions = np.eye(2)[chosen_classes(predictions, threshold)]
    if name in ("f1", "average_precision") and predictions.shape[1] == 2 and positive == 0:
        y, predictions = 1 - y, predictions[:, ::-1]
    return METRICS[name].measure(y, predictions, weights)


def _by_class(codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """The weight of each class's rows that are found, of all its rows, and of those predicted to be its."""
    predicted = probabilities.argmax(axis=1)
    sums = (codes, weights * (predicted == codes)), (codes, weights), (predicted, weights)
    return [np.bincount(keys, amounts, probabilities.shape[1]) for keys, amounts in sums]


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float((values * weights).sum() / weights.sum())


def _binary_auc(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """The chance that a positive row outscores a negative one, with a tie counting half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positive, negative = np.bincount(ranks, weights * is_positive), np.bincount(ranks, weights * ~is_positive)
    return float((positive * (negative.cumsum() - negative / 2)).sum() / (positive.sum() * negative.sum()))
