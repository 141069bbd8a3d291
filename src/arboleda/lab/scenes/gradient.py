"""Gradient boosting on the noisy sine: its steps, its learning rate and its losses."""

from functools import cache, lru_cache

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.lab.scenes import sine
from arboleda.lab.scenes.data import Rows, ten_points
from arboleda.lab.scenes.growth import MOST_MEMBERS, Boosting, GradientBoosting
from arboleda.lab.scenes.scene import Choice, Frame, Range, scene
from arboleda.methods.losses import Loss, make_loss
from arboleda.methods.problem import Problem
from arboleda.methods.stopping import EarlyStopping

_STAGES = ("measure", "fit", "add")
_ROUNDS_IN_STEPS, _RATE_IN_STEPS = 20, 0.5
_RATES = ("1", "0.3", "0.1", "0.03")
_PATIENCE = 10
_OUTLIER, _OUTLIER_ROUNDS, _OUTLIER_RATE = 20, 20, 0.3
_TEN, _TEN_ROUNDS = ten_points(), 6
_MARGINS = np.linspace(-1, 2, 61)


@scene(step=Range(1, len(_STAGES) * _ROUNDS_IN_STEPS, default=1), depth=Choice(("1", "2", "3"), default="1"))
def residuals(step: int, depth: str) -> Frame:
    boosting = _boosting(_RATE_IN_STEPS, int(depth))
    done, stage = divmod(step - 1, len(_STAGES))
    n = boosting.grow_towards(done + 1)
    fitted, line = boosting.staged_scores("train", n), boosting.staged_scores("line", n)
    shown = n if _STAGES[stage] == "add" else n - 1
    return sine.POINTS | {
        "progress": n / (done + 1),
        "round": n,
        "stage": _STAGES[stage],
        "rate": _RATE_IN_STEPS,
        "trees": shown,
        "fitted": fitted[shown],
        "residuals": sine.TRAIN.y - fitted[shown],
        "model": sine.steps(line[shown]),
        "model_before": sine.steps(line[n - 1]),
        "tree": sine.steps(boosting.predictions["line"][n - 1]),
        "train_error": sine.error(fitted[shown], sine.TRAIN),
        "error_before": sine.error(fitted[n - 1], sine.TRAIN),
    }


@scene(
    rounds=Range(1, MOST_MEMBERS, default=MOST_MEMBERS),
    rate=Choice(_RATES, default="1"),
    stopping=Choice(("off", "on"), default="off"),
)
def shrinkage(rounds: int, rate: str, stopping: str) -> Frame:
    boostings = {name: _boosting(float(name), depth=2) for name in _RATES}
    n = min(boosting.grow_towards(MOST_MEMBERS) for boosting in boostings.values())
    curves = {name: sine.error(b.staged_scores("test", n)[1:], sine.TEST) for name, b in boostings.items()}
    boosting, curve = boostings[rate], curves[rate][:rounds]
    watched, kept = _stop_early(curve) if stopping == "on" else (len(curve), len(curve))
    return sine.POINTS | {
        "progress": n / MOST_MEMBERS,
        "rate": rate,
        "curves": [{"rate": name, "errors": errors} for name, errors in curves.items()],
        "stops_early": stopping == "on",
        "watched": watched,
        "kept": kept,
        "best": curve[:watched].argmin() + 1,
        "validation_errors": curve[:watched],
        "train_errors": sine.error(boosting.staged_scores("train", watched)[1:], sine.TRAIN),
        "model": sine.steps(boosting.staged_scores("line", kept)[-1]),
    }


@cache
def _boosting(rate: float, depth: int) -> GradientBoosting:
    return GradientBoosting(sine.TRAIN, sine.PROBES, make_loss("squared_error", 0), rate, depth)


def _stop_early(errors: Floats) -> tuple[int, int]:
    """How many rounds early stopping runs, and how many it keeps."""
    stopping = EarlyStopping(Problem.of(*sine.TEST), _PATIENCE)
    for error in errors:
        if stopping.should_stop(error):
            break
    return len(stopping.curve), stopping.rounds_to_keep


@scene(height=Range(-6, 15, default=-0.5, step=0.5))
def outlier(height: float) -> Frame:
    train = _with_outlier(height)

    def fit(name: str) -> Frame:
        boosting = _outlier_boosting(height, name)
        n = boosting.grow_towards(_OUTLIER_ROUNDS)
        fitted = boosting.staged_scores("train", n)
        pulls = _negative_gradients(make_loss(name, 0), train.y, fitted[0])
        return {
            "rounds": n,
            "model": sine.steps(boosting.staged_scores("line", n)[-1]),
            "at_outlier": fitted[-1, _OUTLIER],
            "test_error": sine.error(boosting.staged_scores("test", n)[-1], sine.TEST),
            "pulls": pulls,
        }

    squared, absolute = fit("squared_error"), fit("absolute_error")
    return sine.POINTS | {
        "progress": squared["rounds"] / _OUTLIER_ROUNDS,
        "y": train.y,
        "outlier": _OUTLIER,
        "squared": squared,
        "absolute": absolute,
    }


def _with_outlier(height: float) -> Rows:
    y = sine.TRAIN.y.copy()
    y[_OUTLIER] = height
    return Rows(sine.TRAIN.X, y)


@lru_cache(maxsize=32)
def _outlier_boosting(height: float, loss: str) -> GradientBoosting:
    train = _with_outlier(height)
    return GradientBoosting(train, sine.PROBES, make_loss(loss, 0), _OUTLIER_RATE, 2, _OUTLIER_ROUNDS)


@scene(
    round=Range(1, _TEN_ROUNDS, default=3), loss=Choice(("exponential", "log_loss"), default="exponential")
)
def losses(round: int, loss: str) -> Frame:
    """At each of AdaBoost's rounds, what gradient boosting would make of the same scores."""
    adaboost, objective = _adaboost(), make_loss(loss, n_classes=2)
    n = adaboost.grow_towards(round)
    sums = np.vstack([np.zeros(len(_TEN.y)), adaboost.staged_sums("train", n)])[n - 1]
    # F is half the log odds, which is the exponential loss's scale and half that of the log loss.
    scale = 2 / objective.link_scale
    pulls = np.abs(_negative_gradients(objective, _TEN.y, scale * sums))
    margins = (2 * _TEN.y - 1) * sums
    return {
        "progress": n / round,
        "loss": loss,
        "classes": _TEN.y,
        "margins": margins,
        "losses": _loss_by_margin(objective, scale * margins),
        "curve": {"x": _MARGINS, "y": _loss_by_margin(objective, scale * _MARGINS)},
        "pulls": pulls / pulls.sum(),
        "weights": adaboost.weights[n - 1],
        "best_step": _best_step(objective, scale * sums, scale * adaboost.predictions["train"][n - 1]),
        "alpha": adaboost.alphas[n - 1],
    }


@cache
def _adaboost() -> Boosting:
    return Boosting(_TEN, {}, most=_TEN_ROUNDS)


def _negative_gradients(loss: Loss, y: Floats, scores: Floats) -> Floats:
    return loss.evaluate(y.astype(float), scores[None]).derivatives(range(1))[0][0]


def _loss_by_margin(loss: Loss, margins: Floats) -> Floats:
    """Scaled to 1 at a margin of 0."""
    losses = loss.evaluate(np.ones(len(margins) + 1), np.append(margins, 0)[None]).losses
    return losses[:-1] / losses[-1]


def _best_step(loss: Loss, scores: Floats, direction: Floats) -> float:
    """The multiple of `direction` that lowers the loss on the ten points most, by bisection."""
    low, high = 0.0, 4.0
    while high - low > 1e-7:
        step = (low + high) / 2
        is_falling = _negative_gradients(loss, _TEN.y, scores + step * direction) @ direction > 0
        low, high = (step, high) if is_falling else (low, step)
    return low
