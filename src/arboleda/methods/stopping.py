"""Early stopping: watch a validation loss, and keep the best round."""

from dataclasses import dataclass, field

import numpy as np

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
        size = float(np.abs(self.validation.targets).max())
        if self.patience is not None and size > 0 and not 1 / _HUGE < size < _HUGE:
            raise ValueError(f"Early stopping cannot square targets of size {size:.0e}. Rescale y.")

    def should_stop(self, loss: float) -> bool:
        self.curve.append(loss)
        self._rounds_waited += 1
        scale = 1.0 if self.validation.n_classes else min(self.curve[0], 1.0)
        if loss < self._to_beat - self.tol * scale:
            self._to_beat, self._rounds_waited = loss, 0
        return self.patience is not None and self._rounds_waited >= self.patience

    @property
    def rounds_to_keep(self) -> int:
        return len(self.curve) if self.patience is None else int(np.argmin(self.curve)) + 1
