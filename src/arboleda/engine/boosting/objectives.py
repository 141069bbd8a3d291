"""The smooth losses. Each gives a vector of rows their losses, negative gradients and hessians."""

from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, struct, switch
from arboleda.engine.runtime.lanes import Lanes, exp, load, log, magnitude, maximum, minimum, splat, where

Derivatives = tuple[Lanes, Lanes, Lanes]


@struct
class Objective:
    """Arrays are by row, in whole vectors."""

    formula: int
    """Its place in `FORMULAS`."""
    power: float
    y: Floats
    has_weights: bool
    weights: Floats
    stride: int
    scores: Floats
    """Columns lie `stride` apart."""
    losses: Floats
    tops: Floats
    per_odds: Floats
    """For `softmax`, as `derivatives.normalise` leaves them."""
    negative_gradients: Floats
    hessians: Floats
    """With `losses`, for a loss that is `given` from outside."""


@inlined
def squared_error(y: Lanes, score: Lanes) -> Derivatives:
    return (y - score) * (y - score) * 0.5, y - score, splat(1.0)


@inlined
def logistic(y: Lanes, score: Lanes) -> Derivatives:
    # The likelier class is given odds of 1.
    lesser_odds = exp(0.0 - magnitude(score))
    all_odds = lesser_odds + 1.0
    probability = where(score > 0.0, 1.0, lesser_odds) * (1.0 / all_odds)
    loss = log(all_odds) + (maximum(score, 0.0) - where(y == 1.0, score, 0.0))
    return loss, y - probability, probability * (1.0 - probability)


@inlined
def softmax_derivatives(
    y: Lanes, score: Lanes, column: int, top: Lanes, per_odds: Lanes
) -> tuple[Lanes, Lanes]:
    probability = exp(score - top) * per_odds
    return where(y == column, 1.0, 0.0) - probability, probability * (1.0 - probability)


@inlined
def softmax(objective: Objective, row: int, column: int, y: Lanes, score: Lanes) -> Derivatives:
    top, per_odds = load(objective.tops, row), load(objective.per_odds, row)
    negative_gradient, hessian = softmax_derivatives(y, score, column, top, per_odds)
    return load(objective.losses, row), negative_gradient, hessian


@inlined
def tweedie(power: float, y: Lanes, score: Lanes) -> Derivatives:
    """Half the deviance, less terms in y alone, under a log link. Power 1 is Poisson's, and 2 the gamma."""
    rising = splat(1.0) if power == 2 else exp(minimum(score * (2 - power), 600.0))
    falling = y if power == 1 else y * exp(minimum(score * (1 - power), 600.0))
    loss = (score if power == 2 else rising / (2 - power)) - (
        y * score if power == 1 else falling / (1 - power)
    )
    return loss, falling - rising, rising * (2 - power) - falling * (1 - power)


@inlined
def given(objective: Objective, row: int) -> Derivatives:
    return load(objective.losses, row), load(objective.negative_gradients, row), load(objective.hessians, row)


FORMULAS = (squared_error, logistic, softmax, tweedie, given)


def _formula(
    formula: int, objective: Objective, power: float, row: int, column: int, y: Lanes, score: Lanes
) -> Derivatives:
    raise NotImplementedError


_apply_formula = switch(_formula, FORMULAS)


@inlined
def differentiate(objective: Objective, row: int, column: int) -> Derivatives:
    """Weighted, from this row on. The compiler drops whatever the caller does not use."""
    y, score = load(objective.y, row), load(objective.scores, column * objective.stride + row)
    loss, negative_gradient, hessian = _apply_formula(
        objective.formula, objective, objective.power, row, column, y, score
    )
    weight = load(objective.weights, row) if objective.has_weights else splat(1.0)
    # A row of no weight may have any loss.
    return where(weight > 0.0, loss * weight, 0.0), negative_gradient * weight, hessian * weight
