"""Early stopping: watch a loss or a score from round to round."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.methods.problem import Problem

_HUGE = 1e140


@dataclass(eq=False)
class EarlyStopping:
    """Stops once `patience` rounds in a row have failed to beat the best loss by more than `tol`.

    For numbers whose first loss is below 1, `tol` is a share of it, so small units do not stop a fit.
    With no patience it only records the curve.
    """

    validation: Problem
    patience: int | None = None
    tol: float = 1e-4
    curve: list[float] = field(default_factory=list)
    """The validation loss after each round, including those after the best."""
    _to_beat: float = np.inf
    _rounds_waited: int = 0

    def __post_init__(self) -> None:
        if self.patience is not None:
            check_squares(self.validation.targets)

    def should_stop(self, loss: float) -> bool:
        self.curve.append(loss)
        self._rounds_waited += 1
        if loss < self._to_beat - _least_gain(self.tol, self.curve[0], self.validation.n_classes):
            self._to_beat, self._rounds_waited = loss, 0
        return self.patience is not None and self._rounds_waited >= self.patience

    @property
    def rounds_to_keep(self) -> int:
        return len(self.curve) if self.patience is None else int(np.argmin(self.curve)) + 1


def has_stalled(scores: Sequence[float], patience: int, tol: float, n_classes: int) -> bool:
    """Whether none of the last `patience` scores beats the one before them by more than `tol`.

    This is the rule of scikit-learn's histogram boosters, but for `tol` in small units. A score may start
    far from 0, as a negated loss does, or at 0, as R2 does, so its size is the larger of its two ends.
    """
    if len(scores) <= patience:
        return False
    to_beat = scores[-patience - 1] + _least_gain(tol, max(abs(scores[0]), abs(scores[-1])), n_classes)
    return not any(score > to_beat for score in scores[-patience:])


def check_squares(targets: Floats) -> None:
    size = float(max(targets.max(), -targets.min()))
    if size > 0 and not 1 / _HUGE < size < _HUGE:
        raise ValueError(f"Early stopping cannot square targets of size {size:.0e}. Rescale y.")


def _least_gain(tol: float, size: float, n_classes: int) -> float:
    return tol if n_classes else tol * min(size, 1.0)
