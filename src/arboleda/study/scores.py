"""Scores of held-out predictions, beside what no skill would get."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from arboleda.messages.errors import InputError
from arboleda.methods.calibration import Threshold
from arboleda.study.held_out import HeldOut
from arboleda.study.metrics import METRICS, measure

_CLEAR_GAP = 0.02
_JACKKNIFE_PARTS, _JACKKNIFE_ROWS = 20, 20_000


class Figure(NamedTuple):
    value: float
    baseline: float
    """Of always answering the training rows' mean, or their shares of the classes."""


@dataclass(frozen=True)
class Score:
    metric: str
    method: str  # "out of bag", "out of fold", "held out", "forward" or "given".
    value: float
    baseline: float
    standard_error: float
    rows: int
    figures: dict[str, Figure] = field(default_factory=dict)  # By that metric first, and then the usual ones.

    def with_figures(self, changed: dict[str, Figure]) -> "Score":
        figures = self.figures | changed
        return replace(self, **figures[self.metric]._asdict(), figures=figures)

    def clearly_above(self, other: "Score") -> bool:
        """Whether it is better by more than chance, and by enough to matter."""
        metric = METRICS[self.metric]
        least = _CLEAR_GAP * (self.baseline if metric.has_units else 1)
        noise = 2 * np.hypot(self.standard_error, other.standard_error)
        return bool(metric.sign * (self.value - other.value) > max(least, noise))


def score(
    method: str,
    metric: str,
    held_out: HeldOut,
    no_skill: Any,
    positive: int = 1,
    threshold: Threshold | None = None,
) -> Score:
    """By `metric`, or if these rows do not define it, by the first usual one that they do."""
    if not len(held_out):
        raise InputError(f"There are no rows for the {method} score. The model needs more rows or trees.")

    def value(name: str, rows: HeldOut, threshold: Threshold | None = threshold) -> float:
        return measure(name, rows.y, rows.predictions, rows.weights, positive, threshold)

    constant = replace(held_out, predictions=np.broadcast_to(no_skill, held_out.predictions.shape))
    figures = {
        name: Figure(found, value(name, constant, None))
        for name in dict.fromkeys([metric, *_usual_metrics(held_out)])
        if not np.isnan(found := value(name, held_out))
    }
    metric = next(iter(figures))
    sample = held_out.sample(_JACKKNIFE_ROWS)
    n_parts = min(_JACKKNIFE_PARTS, len(sample))
    part = np.random.default_rng(0).permutation(len(sample)) % n_parts
    values = [value(metric, sample.take(part != left_out)) for left_out in range(n_parts) if n_parts > 1]
    error = np.nanstd([*values, value(metric, sample)]) * np.sqrt(n_parts * len(sample) / len(held_out))
    return Score(metric, method, *figures[metric], float(error), len(held_out), figures)


def _usual_metrics(held_out: HeldOut) -> tuple[str, ...]:
    if held_out.predictions.ndim == 1:
        return "r2", "rmse", "mae"
    of_two_classes = ("auc", "average_precision") if held_out.predictions.shape[1] == 2 else ()
    return "accuracy", *of_two_classes, "log_loss"
