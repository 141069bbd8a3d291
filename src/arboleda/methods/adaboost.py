"""AdaBoost: SAMME for classes, which with two is the classical algorithm, and AdaBoost.R2 for numbers."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arboleda.engine.boosting.reweighting import likeliest_classes, reweigh, weigh_misses
from arboleda.engine.predict.weighted_median import weighted_median
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.random_numbers import alias_table, draw_with_replacement
from arboleda.engine.trees import Trees
from arboleda.methods.ensemble import Ensemble, Rule, as_matrix
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.stopping import EarlyStopping
from arboleda.methods.tree import TreeLearner, TreeSettings

Fitted = TypeVar("Fitted")

_LIGHTEST = 1e-50
"""Weights sum to 1 and never fall below this, so that errors and votes stay finite."""

_LOUDEST_VOTE = 1e100
_CERTAIN_VOTE = 36.0
"""The log odds beyond which a probability rounds to 1."""

REGRESSION_LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda error: error,
    "square": np.square,
    "exponential": lambda error: -np.expm1(-error),
}


class NoBetterThanChanceError(ValueError):
    """The first learner earned no vote, so there is nothing to boost."""


@dataclass(frozen=True)
class Reweighting:
    """How a round's predictions become its error, its vote, and the next round's weights."""

    problem: Problem
    learning_rate: float = 1.0
    loss: str = "linear"
    """For numbers, one of `REGRESSION_LOSSES`."""

    def first_weights(self) -> Floats:
        weights = self.problem.weights / self.problem.weights.max()
        return weights / weights.sum()

    def losses_and_error(self, weights: Floats, predicted: NDArray[Any]) -> tuple[NDArray[Any], float]:
        """Each row's loss, from 0 if it is right to 1 for the worst, and their weighted mean."""
        if self.problem.n_classes:
            misses = predicted != self._codes
            return misses, float(weigh_misses(misses, weights))
        losses = predicted - self.problem.targets[0]
        np.abs(losses, out=losses)
        losses *= weights > 0
        losses *= 1 / (losses.max() or 1)
        losses = REGRESSION_LOSSES[self.loss](losses)
        return losses, float(np.einsum("i,i", weights, losses))

    def vote(self, error: float) -> float:
        """SAMME's vote, which is twice the classical alpha; 0 for a learner no better than chance."""
        odds = (1 - error) / max(error, 1e-300) * (max(self.problem.n_classes, 2) - 1)
        return min(self.learning_rate * math.log(odds), _LOUDEST_VOTE) if odds > 1 + 1e-12 else 0.0

    def next_weights(self, weights: Floats, losses: NDArray[Any], error: float, vote: float) -> Floats:
        """Overwrites `losses`. Shrinking easy rows, rather than growing hard ones, cannot overflow."""
        shrink = math.exp(-vote)
        if self.problem.n_classes:
            total = error + (1 - error) * shrink
        else:
            losses -= losses.max()
            total = float(
                np.einsum("i,i", weights, np.exp(np.multiply(losses, vote, out=losses), out=losses))
            )
        new_weights = np.empty(len(weights))
        reweigh(weights, losses, shrink, 1 / max(total, 1e-300), _LIGHTEST, new_weights)
        return new_weights

    @cached_property
    def _codes(self) -> Ints:
        return self.problem.class_codes()[0]


@dataclass(eq=False)
class Rounds(Generic[Fitted]):
    learners: list[Fitted] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    votes: list[float] = field(default_factory=list)


def boost(
    fit: Callable[[Floats, Longs], tuple[Fitted, NDArray[Any]]],
    predict: Callable[[Fitted, Any], NDArray[Any]],
    rule: Reweighting,
    seeds: Longs,
    stopping: EarlyStopping | None = None,
    progress: Callable[[int], object] | None = None,
) -> Rounds[Fitted]:
    """Run a round for each seed.

    fit(weights, [seed]) gives a learner and its class codes or numbers on the training rows, and
    predict(learner, X) gives them on the validation rows. For numbers, the weights are the counts of a draw.
    """
    rounds, weights, n_classes = Rounds[Fitted](), rule.first_weights(), rule.problem.n_classes
    running, n_draws = RunningScores(n_classes), int(np.count_nonzero(weights))
    for seed in seeds[:, None]:
        learner, predicted = fit(weights if n_classes else _draw_counts(weights, n_draws, seed), seed)
        losses, error = rule.losses_and_error(weights, predicted)
        # A perfect learner outvotes all the others together.
        vote = rule.vote(error) if error > 0 else 2 * sum(rounds.votes) + _CERTAIN_VOTE
        if vote == 0 and rounds.learners:
            break
        if vote == 0 and n_classes:
            raise NoBetterThanChanceError(
                "The first learner is no better than chance, so AdaBoost cannot start. Try a deeper tree."
            )
        rounds.learners.append(learner)
        rounds.errors.append(error)
        rounds.votes.append(vote or 1.0)
        if progress is not None:
            progress(1)
        if stopping is not None:
            running.add(predict(learner, stopping.validation.X), rounds.votes[-1])
            if stopping.should_stop(running.loss(stopping.validation)):
                break
        if error == 0 or vote == 0:
            break
        weights = rule.next_weights(weights, losses, error, vote)
    n_kept = len(rounds.votes) if stopping is None else stopping.rounds_to_keep
    return Rounds(rounds.learners[:n_kept], rounds.errors[:n_kept], rounds.votes[:n_kept])


def _draw_counts(weights: Floats, n_draws: int, seed: Longs) -> Floats:
    counts = np.zeros((1, len(weights)))
    draw_with_replacement(seed, n_draws, *alias_table(weights), counts)
    return counts[0]


class RunningScores:
    """The ensemble's scores on some rows, as learners' class codes or numbers come in one by one."""

    def __init__(self, n_classes: int) -> None:
        self._n_classes, self._sums = n_classes, np.zeros((1, 1))
        self._predictions: list[NDArray[Any]] = []
        self._votes: list[float] = []

    def add(self, predicted: NDArray[Any], vote: float) -> None:
        if self._n_classes == 2:
            self._sums = self._sums + np.where(predicted == 1, vote, -vote)[:, None]
        elif self._n_classes:
            self._sums = self._sums + vote * (predicted[:, None] == np.arange(self._n_classes))
        else:
            self._predictions.append(predicted)
            self._votes.append(vote)

    def scores(self) -> Floats:
        """As `Ensemble.scores` gives them."""
        if self._n_classes:
            return self._sums
        return weighted_median(np.column_stack(self._predictions), np.array(self._votes))[:, None]

    def loss(self, truth: Problem) -> float:
        """The mean squared error, which for classes is the Brier score, from 0 to 1.

        The error rate would not do: it stays flat while a rare class becomes likelier, but not yet likeliest.
        Nor would the log loss, which rises from the first rounds when learners are deep and votes large.
        """
        scores, y = self.scores(), truth.targets[0]
        if not self._n_classes:
            return float(np.average((scores[:, 0] - y) ** 2, weights=truth.weights))
        errors = without_trees("vote", truth.X.shape[1], self._n_classes).probabilities(scores)
        errors[np.arange(len(y)), truth.class_codes()[0]] -= 1
        return float(np.average(np.square(errors).sum(axis=1) / 2, weights=truth.weights))


def without_trees(rule: Rule, n_features: int, n_classes: int) -> Ensemble:
    """An empty ensemble, to turn scores that were summed elsewhere into probabilities and classes."""
    return Ensemble(Trees.with_room(0, 1, 0, 0, 0, 0), np.zeros(0), rule, n_features, n_classes)


def staged_weights(
    rule: Reweighting, predictions: Iterable[NDArray[Any]], votes: Iterable[float]
) -> Iterator[Floats]:
    """The weights at the start of each round, replayed from predictions on the training rows."""
    weights = rule.first_weights()
    for predicted, vote in zip(predictions, votes, strict=True):
        yield weights
        weights = rule.next_weights(weights, *rule.losses_and_error(weights, predicted), vote)


def error_bounds(errors: ArrayLike, votes: ArrayLike) -> Floats:
    """The mean exponential loss on the training rows after each round, which bounds their error rate.

    It is the product of the rounds' normalisers. With two classes and a learning rate of 1, each is
    2 sqrt(e (1 - e)). Values too large for a float are capped.
    """
    errors, alphas = np.asarray(errors), np.asarray(votes) / 2
    with np.errstate(divide="ignore"):
        log_normalisers = np.logaddexp(np.log1p(-errors) - alphas, np.log(errors) + alphas)
    return np.exp(np.minimum(np.cumsum(log_normalisers), 700))


def boost_trees(
    learner: TreeLearner,
    rule: Reweighting,
    seeds: Longs,
    stopping: EarlyStopping | None = None,
    progress: Callable[[int], object] | None = None,
) -> tuple[Ensemble, Floats]:
    """The ensemble, whose tree weights are the votes, and each round's error."""
    problem = rule.problem
    buffer, leaves = learner.new_buffer(len(seeds)), np.zeros((1, problem.n_rows), np.int32)

    def predict(tree: int, X: Any) -> NDArray[Any]:
        return learner.average(buffer[tree : tree + 1]).predict(X)

    def fit(weights: Floats, seed: Longs) -> tuple[int, NDArray[Any]]:
        tree = buffer.n_trees
        if not problem.n_classes:
            learner.add_to(buffer, weights, seed)
            return tree, predict(tree, problem.X)
        learner.add_to(buffer, weights, seed, leaves=leaves)
        return tree, likeliest_classes(buffer.storage, tree, problem.n_classes, leaves[0])

    rounds = boost(fit, predict, rule, seeds, stopping, progress)
    buffer.n_trees = len(rounds.learners)
    trees, votes = buffer.copy(), np.array(rounds.votes)
    ensemble = Ensemble(
        trees, votes, "vote" if problem.n_classes else "median", problem.X.shape[1], problem.n_classes
    )
    return ensemble, np.array(rounds.errors)


def fit_adaboost(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_estimators: int = 50,
    learning_rate: float = 1.0,
    loss: str = "linear",
    max_depth: int | None = 1,
    classify: bool | None = None,
    sample_weight: ArrayLike | None = None,
    stopping: EarlyStopping | None = None,
    seed: int | None = None,
    **settings: Any,
) -> Ensemble:
    """Boost trees by AdaBoost. The tree weights are SAMME's votes, twice the classical alphas."""
    problem = Problem.of(as_matrix(X), y, classify, sample_weight)
    learner = TreeLearner(problem, TreeSettings(max_depth=max_depth, **settings), seeded=seed is not None)
    return boost_trees(
        learner, Reweighting(problem, learning_rate, loss), new_seeds(seed, n_estimators), stopping
    )[0]
