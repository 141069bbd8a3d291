"""The log loss and the Tweedie loss, with their first two derivatives, for all rows at once.

Scores are (columns, rows). The last vector of rows overlaps the one before it, rather than run past the end.
"""

import numpy as np

from arboleda.engine.boosting import objectives
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, kernel
from arboleda.engine.runtime.lanes import WIDTH, exp, load, log, maximum, splat, store, where


def logistic(classes: Floats, log_odds: Floats) -> tuple[Floats, Floats, Floats]:
    """For two classes: each row's deviance, negative gradient and hessian."""
    n, classes = len(classes), _at_least_a_vector(classes)
    losses, negative_gradients, hessians = np.empty((3, len(classes)))
    _logistic(classes, _at_least_a_vector(log_odds), losses, negative_gradients, hessians)
    return losses[:n], negative_gradients[:n], hessians[:n]


def tweedie(power: float, y: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's loss, less the terms in y alone, and its negative gradient and hessian."""
    n, y = len(y), _at_least_a_vector(y)
    losses, negative_gradients, hessians = np.empty((3, len(y)))
    _tweedie(power, y, _at_least_a_vector(scores), losses, negative_gradients, hessians)
    return losses[:n], negative_gradients[:n], hessians[:n]


class Softmax:
    """For more classes. Derivatives are made a few columns at a time, as there may be thousands.

    A column's derivatives must be asked for before its scores change.
    """

    def __init__(self, classes: Floats, scores: Floats) -> None:
        self._n_rows = len(classes)
        self._classes, self._scores = _at_least_a_vector(classes), _at_least_a_vector(scores)
        losses, self._tops, self._per_odds = np.empty((3, len(self._classes)))
        normalise(
            self._classes,
            self._scores.ravel(),
            len(scores),
            0,
            len(losses),
            losses,
            self._tops,
            self._per_odds,
        )
        self.losses = losses[: self._n_rows]

    def derivatives(self, columns: range) -> tuple[Floats, Floats]:
        """The negative gradients and the hessians."""
        negative_gradients, hessians = np.empty((2, len(columns), len(self._classes)))
        scores = self._scores[columns.start : columns.stop]
        _differentiate(
            self._classes, columns.start, scores, self._tops, self._per_odds, negative_gradients, hessians
        )
        return negative_gradients[:, : self._n_rows], hessians[:, : self._n_rows]


def _at_least_a_vector(by_row: Floats) -> Floats:
    return by_row if by_row.shape[-1] >= WIDTH else by_row.take(range(WIDTH), axis=-1, mode="wrap")


@kernel
def _logistic(
    classes: Floats, log_odds: Floats, losses: Floats, negative_gradients: Floats, hessians: Floats
) -> None:
    for start in range(0, len(classes), WIDTH):
        i = min(start, len(classes) - WIDTH)
        loss, negative_gradient, hessian = objectives.logistic(load(classes, i), load(log_odds, i))
        store(losses, i, loss * 2.0)
        store(negative_gradients, i, negative_gradient)
        store(hessians, i, hessian)


@kernel
def _tweedie(
    power: float, y: Floats, scores: Floats, losses: Floats, negative_gradients: Floats, hessians: Floats
) -> None:
    for start in range(0, len(y), WIDTH):
        i = min(start, len(y) - WIDTH)
        loss, negative_gradient, hessian = objectives.tweedie(power, load(y, i), load(scores, i))
        store(losses, i, loss)
        store(negative_gradients, i, negative_gradient)
        store(hessians, i, hessian)


@kernel
def normalise(
    classes: Floats,
    scores: Floats,
    n_columns: int,
    first: int,
    last: int,
    losses: Floats,
    tops: Floats,
    per_odds: Floats,
) -> None:
    """For rows first..last. A class's probability is exp(score - top) * per_odds."""
    normalise_rows(classes, scores, len(classes), n_columns, first, last, losses, tops, per_odds)


@inlined
def normalise_rows(
    classes: Floats,
    scores: Floats,
    n: int,
    n_columns: int,
    first: int,
    last: int,
    losses: Floats,
    tops: Floats,
    per_odds: Floats,
) -> None:
    for start in range(first, last, WIDTH):
        i, top, all_odds, own_score = min(start, last - WIDTH), splat(-np.inf), splat(0.0), splat(0.0)
        for column in range(n_columns):
            top = maximum(top, load(scores, column * n + i))
        for column in range(n_columns):
            score = load(scores, column * n + i)
            all_odds = all_odds + exp(score - top)
            own_score = where(load(classes, i) == column, score, own_score)
        store(losses, i, log(all_odds) + (top - own_score))
        store(tops, i, top)
        store(per_odds, i, 1.0 / all_odds)


@kernel
def _differentiate(
    classes: Floats,
    first_class: int,
    scores: Floats,
    tops: Floats,
    per_odds: Floats,
    negative_gradients: Floats,
    hessians: Floats,
) -> None:
    for column in range(len(scores)):
        for start in range(0, len(classes), WIDTH):
            i = min(start, len(classes) - WIDTH)
            negative_gradient, hessian = objectives.softmax_derivatives(
                load(classes, i),
                load(scores[column], i),
                first_class + column,
                load(tops, i),
                load(per_odds, i),
            )
            store(negative_gradients[column], i, negative_gradient)
            store(hessians[column], i, hessian)
