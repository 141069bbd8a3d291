"""The class that a decision is about, and the threshold that meets a goal on held-out rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.files.names import suggestion
from arboleda.insight.ranked_rows import ThresholdCurve
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.methods.calibration import Threshold
from arboleda.study.decide.goal import Goal
from arboleda.study.held_out import HeldOut

_FEWEST_HITS = 10
"""A precision that rests on fewer positive rows is luck."""
_ROUNDING = 1e-12


def class_code(label: Any, classes: NDArray[Any]) -> int:
    """The class that `positive` names: itself, or its text in any letter case."""
    labels, texts = classes.tolist(), [str(one) for one in classes]
    if label in labels:
        return labels.index(label)
    found = [code for code, text in enumerate(texts) if text.casefold() == str(label).casefold()]
    if len(found) != 1:
        hint = suggestion(str(label), texts, "label")
        raise InputError(Option("positive"), f": there is no class {quoted(label)}. {hint}")
    return found[0]


def positive_code(goal: Goal, classes: NDArray[Any], shares: Any) -> int:
    """The class that the goal names, or else the rarest; of equals, the last."""
    if goal.given and len(classes) != 2:
        raise InputError(
            Option(next(iter(goal.given))), f" is for two classes, and the target has {len(classes):,}."
        )
    if goal.positive is not None:
        return class_code(goal.positive, classes)
    return len(classes) - 1 - int(np.where(shares > 0, shares, np.inf)[::-1].argmin())


def choose_threshold(goal: Goal, positive: int, held_out: HeldOut) -> Threshold | None:
    """The cheapest threshold, the lowest that has the precision, or the highest that has the recall."""
    if not goal.given:
        return None
    is_positive, probabilities = held_out.y == positive, held_out.predictions[:, positive]
    if is_positive.all() or not is_positive.any():
        raise InputError("A threshold needs held-out rows of both classes, and these have only one.")
    curve = ThresholdCurve.of(is_positive, probabilities, held_out.weights)
    if goal.recall is not None:
        place = np.argmax(curve.recall >= goal.recall - _ROUNDING)
    elif goal.precision is not None:
        n_hits = ThresholdCurve.of(is_positive, probabilities, np.ones(len(held_out))).hits
        precision = np.where(n_hits >= min(_FEWEST_HITS, n_hits[-1] / 2), curve.precision, 0)
        reaching = np.flatnonzero(precision >= goal.precision - _ROUNDING)
        if not len(reaching):
            raise InputError(
                Option("precision"),
                f": no threshold reaches {goal.precision:g} on rows that the model did not see. "
                f"The most is {np.floor(precision.max() * 100) / 100:g}.",
            )
        # Of thresholds that find the same rows, the first raises the fewest false alarms.
        place = np.argmax(curve.hits == curve.hits[reaching[-1]])
    else:
        place = curve.costs(goal.miss_cost or 1.0, goal.false_alarm_cost or 1.0).argmin()
    return Threshold(positive, float(curve.thresholds[place]))
