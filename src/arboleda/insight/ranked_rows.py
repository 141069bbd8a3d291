"""Rows in the order of their predictions: what each threshold catches, the gains, and how predictions hold.

These take arrays, with a positive weight for each row. Rows with equal predictions are never told apart.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from arboleda.engine.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """Every threshold that flags a different set of rows, from one that flags none to one that flags all."""

    thresholds: Floats
    """Halfway between two neighbouring probabilities."""
    hits: Floats
    """The weight of the flagged rows that are positive."""
    false_alarms: Floats

    @classmethod
    def of(cls, is_positive: Any, probabilities: Floats, weights: Floats) -> Self:
        negated, (hits, false_alarms) = _running_sums(
            probabilities, weights * is_positive, weights * ~is_positive
        )
        edges = np.concatenate([[1.0], -negated, [0.0]])
        # Halfway between two floats that touch is one of them, and the lower must stay unflagged.
        thresholds = np.maximum((edges[:-1] + edges[1:]) / 2, np.nextafter(edges[1:], 2))
        thresholds[-1] = edges[-2] / 2
        return cls(thresholds, hits, false_alarms)

    @property
    def flagged(self) -> Floats:
        return self.hits + self.false_alarms

    @property
    def precision(self) -> Floats:
        """1 where nothing is flagged."""
        return np.append(1.0, self.hits[1:] / self.flagged[1:])

    @property
    def recall(self) -> Floats:
        return self.hits / self.hits[-1]

    def costs(self, miss: float, false_alarm: float) -> Floats:
        return miss * (self.hits[-1] - self.hits) + false_alarm * self.false_alarms


class Gains(NamedTuple):
    """What is found by going down the rows, from the likeliest."""

    share_of_rows: Floats
    share_found: Floats
    """Of all the positive rows."""
    precision: Floats
    """The share of the rows so far that are positive."""
    lift: Floats
    """That, over the share of all rows."""


class Reliability(NamedTuple):
    """Bins of rows, from the lowest predictions to the highest. A calibrated model has equal means."""

    share_of_rows: Floats
    predicted: Floats
    observed: Floats


def gains(is_positive: Any, probabilities: Floats, weights: Floats, n_steps: int = 10) -> Gains:
    """Some row must be positive."""
    curve, shares = (
        ThresholdCurve.of(is_positive, probabilities, weights),
        np.arange(1, n_steps + 1) / n_steps,
    )
    found = np.interp(shares, curve.flagged / curve.flagged[-1], curve.recall)
    return Gains(shares, found, found / shares * curve.precision[-1], found / shares)


def reliability(outcomes: Any, predictions: Floats, weights: Floats, n_bins: int = 10) -> Reliability:
    """Flags against their probabilities, or numbers against their predictions, in bins of like weight."""
    _, sums = _running_sums(-predictions, weights, weights * predictions, weights * outcomes)
    wanted = np.linspace(0, sums[0][-1], n_bins + 1)
    ends = np.unique(np.interp(wanted, sums[0], np.arange(len(sums[0]))).round().astype(int))
    weight, predicted, observed = (np.diff(running[ends]) for running in sums)
    return Reliability(weight / weight.sum(), predicted / weight, observed / weight)


def _running_sums(keys: Floats, *amounts: Floats) -> tuple[Floats, list[Floats]]:
    """The distinct keys from the highest, negated, and each amount's sum before the first and after each."""
    negated, places = np.unique(-keys, return_inverse=True)
    return negated, [np.append(0.0, np.bincount(places, amount).cumsum()) for amount in amounts]
