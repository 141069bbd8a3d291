"""A loss that the user gives as a function of the targets and the scores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.methods.losses import Evaluation, LogLoss, Loss

_FARTHEST_START = 2.0**100
_HALVINGS = 50


class CustomLoss(Loss):
    """function(y, scores) gives each row's gradient and hessian. It serves one fit, to the targets `y`.

    The function gives no loss. So a row's loss is its change since the first call to `evaluate`: the
    gradient's integral along the scores from call to call, by the trapezoid rule.
    """

    has_unit_hessians = False

    def __init__(self, function: Callable[[Floats, Floats], Any], y: Floats, n_classes: int = 0) -> None:
        self._function, self._y = function, y
        # Where hessians are near 0, a Newton step would overshoot without end.
        if n_classes:
            self.longest_change = LogLoss.longest_change
        else:
            self.longest_step = float(np.ptp(y)) or np.inf
        self._latest: tuple[Floats, Floats, Floats] | None = None

    def usual_hessian(self, baseline: Floats) -> float:
        _, hessians = self._derivatives(self._y, np.full(len(self._y), baseline[0]))
        if not hessians.any():
            raise ValueError("The loss function gave hessians that are all 0. If it has none, give ones.")
        return min(float(hessians.mean()), 1.0)

    def start(self, y: Floats, weights: Floats) -> Floats:
        """Where the summed gradient changes sign, by bisection, as Newton's steps can diverge; or else 0."""

        def downhill(score: float) -> float:
            return -float(np.sign(np.einsum("i,i", self._derivatives(y, np.full(len(y), score))[0], weights)))

        near, direction = 0.0, downhill(0.0)
        far = direction
        while direction and downhill(far) == direction:
            near, far = far, 2 * far
            if abs(far) > _FARTHEST_START:
                return np.zeros(1)
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            near, far = (middle, far) if downhill(middle) == direction else (near, middle)
        return np.array([far])

    def evaluate(self, y: Floats, scores: Floats) -> Evaluation:
        now = scores[0].copy()
        gradients, hessians = self._derivatives(y, now)
        before, gradients_before, losses = self._latest or (now, gradients, np.zeros(len(y)))
        losses = losses + (now - before) * (gradients + gradients_before) / 2
        self._latest = now, gradients, losses
        return Evaluation.of_one_column(losses, -gradients, hessians)

    def _derivatives(self, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
        answer = self._function(y.copy(), scores.copy())
        try:
            gradients, hessians = (np.array(part, np.float64) for part in answer)
        except (TypeError, ValueError):
            raise ValueError("The loss function must return two arrays: gradients and hessians.") from None
        for name, values in (("gradients", gradients), ("hessians", hessians)):
            if values.shape != y.shape:
                raise ValueError(f"The loss function gave {name} of shape {values.shape} for {len(y)} rows.")
            if not np.isfinite(values).all():
                raise ValueError(f"The loss function gave {name} that hold NaN or infinity.")
        if hessians.min() < 0:
            raise ValueError("The loss function gave a negative hessian. Clip it to a small positive number.")
        return gradients, hessians
