"""Predictions for rows that a model did not see, which both kinds of page describe in the same way."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from arboleda.methods.calibration import Threshold, chosen_classes
from arboleda.study.decide.decision import Found
from arboleda.study.held_out import HeldOut
from arboleda.study.leaderboard import Comparison

FEW_ROWS = 10
"""A class with fewer can be neither learned nor judged."""


@dataclass(frozen=True, eq=False)
class Scored:
    rows: HeldOut
    classes: np.ndarray  # Empty for numbers.
    class_rows: np.ndarray  # Each class's rows in the whole table, whether they were scored or not.
    positive: int = 1
    threshold: Threshold | None = None

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        """The best model's, as it would be saved: calibrated."""
        cv, rows, decision = comparison.cv, comparison.held_out[comparison.best], comparison.decision
        if decision is None:
            return cls(rows, cv.classes, np.zeros(0))
        rows = rows.calibrated(decision.calibration)
        return cls(rows, cv.classes, np.bincount(cv.y), decision.positive, decision.threshold)

    @property
    def can_be_judged(self) -> bool:
        """False if there are so few rows, or so few outside the commonest class, that any score is luck."""
        cases = self.class_rows.sum() - self.class_rows.max() if len(self.classes) else len(self.rows)
        return bool(cases >= FEW_ROWS)

    @cached_property
    def predicted(self) -> np.ndarray:
        """Numbers, or class codes."""
        predictions = self.rows.predictions
        return chosen_classes(predictions, self.threshold) if len(self.classes) else predictions

    @cached_property
    def found(self) -> dict[int, Found]:
        """By code, each class that the table has, from the least often found. One never scored is first."""
        found = {
            code: Found.of(self.rows, code, self.threshold) for code in self.class_rows.nonzero()[0].tolist()
        }
        return dict(sorted(found.items(), key=lambda pair: (np.nan_to_num(pair[1].recall), pair[1].rows)))

    @property
    def ranking(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Whether each row is positive, its probability and its weight; None unless it has both of two."""
        if len(self.classes) != 2 or not np.ptp(self.rows.y):
            return None
        return self.rows.y == self.positive, self.rows.predictions[:, self.positive], self.rows.weights
