"""The losses of gradient boosting. Scores are (columns, rows), and values are on scikit-learn's scale."""

from typing import NamedTuple

import numpy as np

from arboleda.engine.arrays import Floats
from arboleda.engine.softmax import softmax_slopes

_EPSILON = float(np.finfo(np.float64).eps)


class Slopes(NamedTuple):
    losses: Floats
    """By row."""
    descent: Floats
    """The negative gradient, shaped like the scores."""
    curvature: Floats | None = None
    """The hessian, where a leaf's value is a Newton step."""


class Loss:
    link_scale = 1.0
    step_scale = 1.0
    searches_leaves = False
    """Whether a leaf's value is `best_step` of its residuals."""

    def start(self, y: Floats, weights: Floats) -> Floats:
        """The best constant score of each column."""
        raise NotImplementedError

    def slopes(self, y: Floats, scores: Floats) -> Slopes:
        raise NotImplementedError

    def adapt(self, y: Floats, scores: Floats, weights: Floats) -> bool:
        """Tune the loss to the residuals before a round. Returns whether it changed."""
        return False

    def best_step(self, residuals: Floats, weights: Floats) -> float:
        raise NotImplementedError

    def link(self, predictions: Floats) -> Floats:
        """Scores, as (rows, columns), from another model's numbers or its probabilities of every class."""
        return np.asarray(predictions, np.float64).reshape(-1, 1)


class SquaredError(Loss):
    def start(self, y: Floats, weights: Floats) -> Floats:
        return np.array([np.average(y, weights=weights)])

    def slopes(self, y: Floats, scores: Floats) -> Slopes:
        residuals = y - scores
        with np.errstate(over="ignore"):
            return Slopes(np.square(residuals[0]), residuals)


class Quantile(Loss):
    """The pinball loss times `scale`. Twice that at the median is the absolute error."""

    searches_leaves = True

    def __init__(self, level: float, scale: float = 1.0) -> None:
        self.level, self._scale = level, scale

    def start(self, y: Floats, weights: Floats) -> Floats:
        is_unweighted = weights.min() == weights.max()
        return np.array([np.quantile(y, self.level) if is_unweighted else _quantile(y, weights, self.level)])

    def slopes(self, y: Floats, scores: Floats) -> Slopes:
        residuals = y - scores
        descent = self._scale * (self.level - (residuals < 0))
        return Slopes((residuals * descent)[0], descent)

    def best_step(self, residuals: Floats, weights: Floats) -> float:
        return _quantile(residuals, weights, self.level)


class Huber(Quantile):
    """Squared for the smaller residuals, absolute for the largest 1 - `alpha` of them."""

    def __init__(self, alpha: float) -> None:
        super().__init__(0.5)
        self._alpha, self._delta = alpha, np.inf

    def adapt(self, y: Floats, scores: Floats, weights: Floats) -> bool:
        self._delta = _quantile(np.abs(y - scores[0]), weights, self._alpha)
        return True

    def slopes(self, y: Floats, scores: Floats) -> Slopes:
        residuals = y - scores
        descent = residuals.clip(-self._delta, self._delta)
        return Slopes((descent * (residuals - descent / 2))[0], descent)

    def best_step(self, residuals: Floats, weights: Floats) -> float:
        median = super().best_step(residuals, weights)
        return median + float(
            np.average((residuals - median).clip(-self._delta, self._delta), weights=weights)
        )


class LogLoss(Loss):
    """Two classes have one score, the log odds of the second. More have one each."""

    def __init__(self, n_classes: int) -> None:
        self._n_classes = n_classes
        self.step_scale = 1.0 if n_classes == 2 else (n_classes - 1) / n_classes

    def start(self, y: Floats, weights: Floats) -> Floats:
        return self.link(np.bincount(y.astype(np.intp), weights, self._n_classes)[None] / weights.sum())[0]

    def link(self, predictions: Floats) -> Floats:
        logs = np.log(np.asarray(predictions, np.float64).clip(_EPSILON))
        scores = (
            logs[:, 1:] - logs[:, :1] if self._n_classes == 2 else logs - logs.mean(axis=1, keepdims=True)
        )
        return scores / self.link_scale

    def slopes(self, y: Floats, scores: Floats) -> Slopes:
        return Slopes(*softmax_slopes(y, scores))


class Exponential(LogLoss):
    """AdaBoost's loss. Its best score is half the log odds."""

    link_scale = 2.0

    def slopes(self, y: Floats, scores: Floats) -> Slopes:
        signs = 2 * y - 1
        losses = np.exp(np.minimum(-signs * scores, 300))
        return Slopes(losses[0], signs * losses, losses)


def make_loss(name: str | None, n_classes: int, alpha: float = 0.9) -> Loss:
    """`alpha` is the level of the quantile and Huber losses."""
    known: dict[str, Loss] = {"squared_error": SquaredError(), "absolute_error": Quantile(0.5, 2.0)}
    known |= {"huber": Huber(alpha), "quantile": Quantile(alpha)}
    if n_classes == 1:
        raise ValueError("y contains 1 class, and gradient boosting needs at least 2.")
    if n_classes > 2 and name == "exponential":
        raise ValueError(f"loss='exponential' is only suitable for two classes, but y has {n_classes}.")
    if n_classes:
        known = {"log_loss": LogLoss(n_classes), "exponential": Exponential(n_classes)}
    if name is not None and name not in known:
        raise ValueError(f"The loss must be one of {', '.join(known)}, not {name!r}.")
    return known[name or next(iter(known))]


def _quantile(values: Floats, weights: Floats, level: float) -> float:
    """The least value with at least this share of the weight at or below it."""
    if weights.min() == weights.max():
        rank = max(int(np.ceil(level * len(values) * (1 - _EPSILON))) - 1, 0)
        return float(np.partition(values, rank)[rank])
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
