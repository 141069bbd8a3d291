"""The losses of gradient boosting. Scores are (columns, rows), and values are on scikit-learn's scale."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from arboleda.engine.boosting import objectives
from arboleda.engine.boosting.derivatives import Softmax, logistic, tweedie
from arboleda.engine.runtime.arrays import Flags, Floats, Ints
from arboleda.methods.ensemble import Link

_EPSILON = float(np.finfo(np.float64).eps)


class Evaluation(NamedTuple):
    """A loss at some scores."""

    losses: Floats
    """By row."""
    derivatives: Callable[[range], tuple[Floats, Floats | None]]
    """For some columns: their negative gradients, and their hessians if a leaf's value is a Newton step."""

    @classmethod
    def of_one_column(
        cls, losses: Floats, negative_gradients: Floats, hessians: Floats | None = None
    ) -> Self:
        return cls(losses, lambda _: (negative_gradients[None], None if hessians is None else hessians[None]))


class Loss:
    link: Link = "identity"
    link_scale = 1.0
    step_scale = 1.0
    searches_leaves = False
    """Whether a leaf's value is `best_step` of its residuals."""
    corner: tuple[float, float] | None = None
    """The negative gradient on either side of a residual of 0, if the two differ."""

    # For the histogram grower.
    has_unit_hessians = True
    power = 0.0
    longest_step = np.inf
    """Of a leaf, before the learning rate."""
    longest_change = 1e303
    """The most that one tree may add to a score."""

    @property
    def formula(self) -> Callable[..., Any]:
        """Which of `objectives.FORMULAS` computes it. `given` reads what `evaluate` gave."""
        return objectives.given

    def usual_hessian(self, baseline: Floats) -> float:
        """A scale for the least hessian of a leaf."""
        return 1.0

    def omitted_terms(self, y: Floats) -> Floats:
        """What the `formula` leaves out of each row's loss, as it depends on y alone."""
        return np.zeros(len(y))

    def check_targets(self, y: Floats, name: str = "y") -> None:
        """Raise if the loss is not defined for them."""

    def start(self, y: Floats, weights: Floats) -> Floats:
        """The best constant score of each column."""
        raise NotImplementedError

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        raise NotImplementedError

    def validation_losses(self, y: Floats, scores: Floats) -> Floats:
        """By row, on a scale that `adapt` does not move, so that rounds can be compared."""
        return self.evaluate(y, scores).losses

    def adapt(self, y: Floats, scores: Floats, weights: Floats) -> bool:
        """Tune the loss to the residuals before a round. Returns whether it changed."""
        return False

    def best_step(self, residuals: Floats, weights: Floats) -> float:
        raise NotImplementedError

    def scores_for(self, predictions: Floats) -> Floats:
        """Scores, as (rows, columns), from another model's numbers or its probabilities of every class."""
        return np.asarray(predictions, np.float64).reshape(-1, 1)


class SquaredError(Loss):
    @property
    def formula(self) -> Callable[..., Any]:
        return objectives.squared_error

    def start(self, y: Floats, weights: Floats) -> Floats:
        return np.array([np.average(y, weights=weights)])

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        residuals = y - scores[0]
        with np.errstate(over="ignore"):
            return Evaluation.of_one_column(np.square(residuals), residuals)


class Tweedie(Loss):
    """For amounts that are never negative. The score is their mean's logarithm. Power 1 is Poisson's."""

    link: Link = "log"
    has_unit_hessians = False
    longest_change = 5.0

    def __init__(self, power: float) -> None:
        self.power = float(power)

    @property
    def formula(self) -> Callable[..., Any]:
        return objectives.tweedie

    def usual_hessian(self, baseline: Floats) -> float:
        return min(float(np.exp((2 - self.power) * baseline[0])), 1.0)

    def check_targets(self, y: Floats, name: str = "y") -> None:
        if (least := y.min()) < 0 or (least == 0 and self.power == 2):
            kind = "strictly positive" if self.power == 2 else "non-negative"
            raise ValueError(f"loss={self._name!r} requires {kind} {name}, but its least value is {least:g}.")

    def start(self, y: Floats, weights: Floats) -> Floats:
        if (mean := np.average(y, weights=weights)) <= 0:
            raise ValueError(
                f"loss={self._name!r} requires non-negative y and sum(y) > 0, but every training row has 0."
            )
        return np.log([mean])

    def omitted_terms(self, y: Floats) -> Floats:
        if self.power == 1:
            return y * (np.log(np.where(y > 0, y, 1)) - 1)
        if self.power == 2:
            return -np.log(y) - 1
        return y ** (2 - self.power) / ((1 - self.power) * (2 - self.power))

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        """Half the deviance, which is 0 at a perfect fit."""
        losses, negative_gradients, hessians = tweedie(self.power, y, scores[0])
        return Evaluation.of_one_column(losses + self.omitted_terms(y), negative_gradients, hessians)

    @property
    def _name(self) -> str:
        return {1.0: "poisson", 2.0: "gamma"}.get(self.power, "tweedie")


class Quantile(Loss):
    """The pinball loss times `scale`. Twice that at the median is the absolute error."""

    searches_leaves = True

    def __init__(self, level: float, scale: float = 1.0) -> None:
        self.level, self._scale = level, scale
        self.corner = scale * (level - 1), scale * level

    def start(self, y: Floats, weights: Floats) -> Floats:
        is_unweighted = weights.min() == weights.max()
        return np.array([np.quantile(y, self.level) if is_unweighted else _quantile(y, weights, self.level)])

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        residuals = y - scores[0]
        negative_gradients = self._scale * (self.level - (residuals < 0))
        return Evaluation.of_one_column(residuals * negative_gradients, negative_gradients)

    def best_step(self, residuals: Floats, weights: Floats) -> float:
        return _quantile(residuals, weights, self.level)


class Huber(Quantile):
    """Squared for the smaller residuals, absolute for the largest 1 - `alpha` of them.

    If a share `alpha` of the targets tie, every other one would count as an outlier, and nothing would be
    learned. The share is then taken among the other rows.
    """

    def __init__(self, alpha: float) -> None:
        super().__init__(0.5)
        self._alpha, self._delta, self.corner = alpha, np.inf, None
        self._counted: Flags | slice | None = None
        self._first_delta = np.inf

    def adapt(self, y: Floats, scores: Floats, weights: Floats) -> bool:
        if self._counted is None:
            median = _quantile(y, weights, 0.5)
            is_tied = y == median
            self._counted = (
                ~is_tied if self._alpha <= np.average(is_tied, weights=weights) < 1 else slice(None)
            )
            self._first_delta = self._threshold(np.abs(y - median), weights)
        self._delta = self._threshold(np.abs(y - scores[0]), weights)
        return True

    def validation_losses(self, y: Floats, scores: Floats) -> Floats:
        """At the best constant's threshold. The later ones shrink, which would hide overfitting."""
        return _huber(y - scores[0], self._first_delta)[0]

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        return Evaluation.of_one_column(*_huber(y - scores[0], self._delta))

    def best_step(self, residuals: Floats, weights: Floats) -> float:
        median = super().best_step(residuals, weights)
        return median + float(
            np.average((residuals - median).clip(-self._delta, self._delta), weights=weights)
        )

    def _threshold(self, sizes: Floats, weights: Floats) -> float:
        delta = _quantile(sizes[self._counted], weights[self._counted], self._alpha)
        if delta == 0 and (is_missed := (sizes > 0) & (weights > 0)).any():
            return _quantile(sizes[is_missed], weights[is_missed], self._alpha)
        return delta


class SteadyHuber(Huber):
    """Huber's steps with its `validation_losses`, for a booster that evaluates all its rows together."""

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        return super().evaluate(y, scores)._replace(losses=self.validation_losses(y, scores))


class LogLoss(Loss):
    """Two classes have one score, the log odds of the second. More have one each."""

    has_unit_hessians = False
    longest_change = 5.0
    """A leaf with one row of a rare class has almost no hessian, and a full Newton step never recovers."""

    def __init__(self, n_classes: int) -> None:
        self._n_classes = n_classes
        self.step_scale = 1.0 if n_classes == 2 else (n_classes - 1) / n_classes

    @property
    def formula(self) -> Callable[..., Any]:
        return objectives.logistic if self._n_classes == 2 else objectives.softmax

    def start(self, y: Floats, weights: Floats) -> Floats:
        shares = np.bincount(y.astype(np.intp), weights, self._n_classes) / weights.sum()
        return self.scores_for(shares[None])[0]

    def scores_for(self, predictions: Floats) -> Floats:
        logs = np.log(np.asarray(predictions, np.float64).clip(_EPSILON))
        scores = (
            logs[:, 1:] - logs[:, :1] if self._n_classes == 2 else logs - logs.mean(axis=1, keepdims=True)
        )
        return scores / self.link_scale

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        if self._n_classes == 2:
            return Evaluation.of_one_column(*logistic(y, scores[0]))
        softmax = Softmax(y, scores)
        return Evaluation(softmax.losses, softmax.derivatives)


class Exponential(LogLoss):
    """AdaBoost's loss. Its best score is half the log odds."""

    link_scale = 2.0

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        signs = 2 * y - 1
        losses = np.exp(np.minimum(-signs * scores[0], 300))
        return Evaluation.of_one_column(losses, signs * losses, losses)


class TiedGradients:
    """Chooses the gradients of the rows whose score equals their target, at a loss's `corner`.

    Any value between the corner's two sides is valid. It starts halfway, which sets a tie apart from both.
    But a leaf that is mostly ties takes no step, so with fixed values every later round would grow the same
    tree. A leaf's ties therefore cancel its gradient, as far as they can, and the next tree looks elsewhere.
    """

    def __init__(self, corner: tuple[float, float], n_rows: int) -> None:
        self._corner, self._chosen = corner, np.full(n_rows, sum(corner) / 2)
        self._ties = np.zeros(0, np.intp)

    def fill(self, negative_gradients: Floats, y: Floats, scores: Floats) -> None:
        """Before a tree is fitted to them."""
        self._ties = np.flatnonzero(y == scores)
        negative_gradients[self._ties] = self._chosen[self._ties]

    def balance(self, negative_gradients: Floats, leaves: Ints, weights: Floats) -> None:
        """After it, given each row's leaf."""
        if len(ties := self._ties):
            sums = np.bincount(leaves, weights * negative_gradients)
            tied_weights = np.bincount(leaves[ties], weights[ties], len(sums))
            excess = sums / np.where(tied_weights > 0, tied_weights, np.inf)
            self._chosen[ties] = (negative_gradients[ties] - excess[leaves[ties]]).clip(*self._corner)


def make_loss(name: str | None, n_classes: int, alpha: float = 0.9, power: float = 1.5) -> Loss:
    """`alpha` is the level of the quantile and Huber losses, and `power` is Tweedie's."""
    known: dict[str, Loss] = {"squared_error": SquaredError(), "absolute_error": Quantile(0.5, 2.0)}
    known |= {"huber": Huber(alpha), "quantile": Quantile(alpha)}
    known |= {"poisson": Tweedie(1), "gamma": Tweedie(2), "tweedie": Tweedie(power)}
    if n_classes == 1:
        raise ValueError("y contains 1 class, and gradient boosting needs at least 2.")
    if n_classes > 2 and name == "exponential":
        raise ValueError(f"loss='exponential' is only suitable for two classes, but y has {n_classes}.")
    if n_classes:
        known = {"log_loss": LogLoss(n_classes), "exponential": Exponential(n_classes)}
    if name is not None and name not in known:
        raise ValueError(f"The loss must be one of {', '.join(known)}, not {name!r}.")
    return known[name or next(iter(known))]


def _huber(residuals: Floats, delta: float) -> tuple[Floats, Floats]:
    """The losses and the negative gradients."""
    clipped = residuals.clip(-delta, delta)
    with np.errstate(over="ignore"):
        return clipped * (residuals - clipped / 2), clipped


def _quantile(values: Floats, weights: Floats, level: float) -> float:
    """The least value with at least this share of the weight at or below it."""
    if weights.min() == weights.max():
        rank = max(int(np.ceil(level * len(values) * (1 - _EPSILON))) - 1, 0)
        return float(np.partition(values, rank)[rank])
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
