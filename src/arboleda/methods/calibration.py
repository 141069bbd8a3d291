"""From a classifier's own probabilities to ones that hold, and from those to a class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Floats

_TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each class's probability p becomes (p + floor) ** scale * exp(offset), over the sum of those.

    With no floor, that scales and shifts the log odds, as Platt's method does. A floor is for a model that
    averages votes, and so can give a class nothing. With two classes the order of the rows is kept.
    """

    scale: float
    offsets: Floats
    floor: float = 0.0

    def __call__(self, probabilities: Floats) -> Floats:
        return softmax(self.scale * floored_log(probabilities, self.floor) + self.offsets)


@dataclass(frozen=True)
class Threshold:
    """Of two classes, that with the code `positive` is chosen if it has at least this probability."""

    positive: int
    probability: float

    def probability_of(self, code: int) -> float:
        """From which either class is chosen."""
        return self.probability if code == self.positive else 1 - self.probability


def chosen_classes(probabilities: Floats, threshold: Threshold | None = None) -> NDArray[Any]:
    """Each row's class code: the likeliest, unless there is a threshold."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    is_positive = probabilities[:, threshold.positive] >= threshold.probability
    return np.where(is_positive, threshold.positive, 1 - threshold.positive)


def floored_log(probabilities: Floats, floor: float) -> Floats:
    return np.log(np.maximum(probabilities + floor, _TINY))


def softmax(logits: Floats) -> Floats:
    odds = logits - logits.max(axis=1, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
