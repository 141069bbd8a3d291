"""Accuracy or R2 on rows that a model did not train on, beside what no skill would get."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arboleda.files.dataset import Dataset
from arboleda.messages.errors import InputError
from arboleda.methods.metrics import variance


@dataclass(frozen=True)
class Score:
    metric: str  # "accuracy" or "r2".
    method: str  # "out of bag", "held out" or "forward".
    value: float
    baseline: float  # Of always answering the commonest class, or the mean, of the training rows.
    standard_error: float
    rows: int
    rmse: float | None

    def clearly_above(self, other: "Score") -> bool:
        return self.value - other.value > max(0.02, 2 * np.hypot(self.standard_error, other.standard_error))


def out_of_bag_score(model: Any, data: Dataset) -> Score:
    if data.task == "regression":
        predicted = model.oob_prediction_
        scored = ~np.isnan(predicted)
    else:
        votes = model.oob_decision_function_
        predicted, scored = model.classes_[votes.argmax(axis=1)], ~np.isnan(votes[:, 0])
    return score_of_out_of_bag_predictions(data, predicted, scored)


def score_of_out_of_bag_predictions(data: Dataset, predicted: np.ndarray, scored: np.ndarray) -> Score:
    return _score("out of bag", data, data.y, predicted, _weights(data) * scored)


def held_out_score(model: Any, train: Dataset, test: Dataset) -> Score:
    method = "held out" if test.times is None else "forward"
    return _score(method, train, test.y, model.predict(test.X), _weights(test))


def _weights(data: Dataset) -> np.ndarray:
    return np.ones(len(data)) if data.weights is None else data.weights


def _score(method: str, train: Dataset, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Score:
    counted = weights > 0
    if not counted.any():
        raise InputError(f"There are no rows for the {method} score. The model needs more rows or trees.")
    y, predicted, shares = y[counted], predicted[counted], weights[counted] / weights.sum()
    if train.task == "classification":
        classes, codes = np.unique(train.y, return_inverse=True)
        commonest = classes[np.bincount(codes, train.weights).argmax()]
        losses, plain_losses, scale = (y != predicted) * 1.0, (y != commonest) * 1.0, 1.0
    else:
        losses, plain_losses = (y - predicted) ** 2, (y - np.average(train.y, weights=train.weights)) ** 2
        # Rows that all share one value have no variance of their own to explain.
        scale = float(variance(y, shares) if np.ptp(y) else variance(np.append(train.y, y)))
    loss = shares @ losses
    return Score(
        metric="accuracy" if train.task == "classification" else "r2",
        method=method,
        value=float(1 - loss / scale),
        baseline=round(float(1 - shares @ plain_losses / scale), 12) + 0.0,
        standard_error=float(np.linalg.norm(shares * (losses - loss)) / scale),
        rows=len(y),
        rmse=None if train.task == "classification" else float(np.sqrt(loss)),
    )
