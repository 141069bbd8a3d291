"""What a classifier's held-out predictions settle: its calibration, and any threshold."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight

from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.estimators.interface.unfitted_model import calibrates_itself, class_weight_of, is_boosted
from arboleda.methods.calibration import Calibration, Threshold, chosen_classes
from arboleda.study.decide.calibration import fit_calibration
from arboleda.study.decide.goal import Goal
from arboleda.study.decide.threshold import choose_threshold
from arboleda.study.held_out import HeldOut


class Found(NamedTuple):
    """How the rows of one class fare. The counts are of rows, and the shares of their weight."""

    rows: int
    found: int
    flagged: int
    """The rows of any class that are predicted to be of this one."""
    recall: float
    precision: float

    @classmethod
    def of(cls, held_out: HeldOut, positive: int, threshold: Threshold | None) -> Self:
        rows, flagged = held_out.y == positive, chosen_classes(held_out.predictions, threshold) == positive
        hits, weights = rows & flagged, held_out.weights
        shares = (weights[hits].sum() / weights[of].sum() if of.any() else np.nan for of in (rows, flagged))
        return cls(int(rows.sum()), int(hits.sum()), int(flagged.sum()), *map(float, shares))


@dataclass(frozen=True, eq=False)
class Decision:
    calibration: Calibration | None
    """None for a model that calibrates itself."""
    threshold: Threshold | None
    positive: int
    goal: Goal
    found: Found
    """Of the positive class, among the rows that all this was learned on."""

    @classmethod
    def learn(cls, model: Any, held_out: HeldOut, classes: NDArray[Any], goal: Goal, positive: int) -> Self:
        """From what copies of the model predicted for rows that they did not see."""
        calibration = calibration_for(model, held_out, classes)
        held_out, factors = held_out.calibrated(calibration), _class_factors(model, held_out, classes)
        if not goal.given and factors is not None and len(factors) == 2:
            # Calibration undoes class_weight, so the weights become the costs of the two mistakes.
            goal = replace(goal, miss_cost=factors[positive], false_alarm_cost=factors[1 - positive])
        threshold = choose_threshold(goal, positive, held_out)
        return cls(calibration, threshold, positive, goal, Found.of(held_out, positive, threshold))

    def applied_to(self, model: Any) -> Any:
        """A copy of the fitted model that predicts in this way."""
        if self.calibration is not None:
            model = FittedModel(model, "Calibration").calibrated(self.calibration)
        return FittedModel(model, "A threshold").with_threshold(self.threshold)


def calibration_for(model: Any, held_out: HeldOut, classes: NDArray[Any]) -> Calibration | None:
    if calibrates_itself(model):
        return None
    factors = _class_factors(model, held_out, classes)
    if factors is not None and len(factors) > 2:
        # No one threshold could stand in for class_weight, so it weighs the rows, as any weight does.
        held_out = replace(held_out, weights=held_out.weights * np.array(factors)[held_out.y])
    return fit_calibration(held_out, has_floor=not is_boosted(model))


def _class_factors(model: Any, held_out: HeldOut, classes: NDArray[Any]) -> list[float] | None:
    """Each class's weight under the model's `class_weight`."""
    choice = class_weight_of(model)
    if choice is None:
        return None
    if isinstance(choice, dict):
        return compute_class_weight(choice, classes=classes, y=classes).tolist()
    counts = np.bincount(held_out.y, held_out.relative_weights, len(classes)).clip(1)
    return (counts.mean() / counts).tolist()
