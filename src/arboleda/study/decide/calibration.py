"""Fitting a `Calibration` to held-out probabilities, by their log loss."""

import numpy as np
from scipy.optimize import minimize

from arboleda.engine.runtime.arrays import Floats
from arboleda.methods.calibration import Calibration, floored_log, softmax
from arboleda.study.held_out import HeldOut

_MOST_CELLS = 1_000_000
_USUAL_FLOOR = 0.02
_LOG_BOUNDS = (-8, 4)


def fit_calibration(held_out: HeldOut, has_floor: bool) -> Calibration:
    """`has_floor` is for a model that averages its trees. With few rows, the probabilities change little."""
    n_classes = held_out.predictions.shape[1]
    if not has_floor:
        # Such a model gives nothing only to a class that its training rows lacked, which no scale can mend.
        held_out = held_out.take(held_out.predictions[np.arange(len(held_out)), held_out.y] > 0)
    counts = np.bincount(held_out.y, held_out.relative_weights, n_classes) + 0.5
    shares = counts / counts.sum()
    sample = held_out.sample(_MOST_CELLS // n_classes)
    probabilities, weights = sample.predictions, sample.relative_weights
    truth = np.arange(len(sample)), sample.y

    def calibration(parameters: Floats) -> Calibration:
        """From the logarithms of the scale and of the floor over the usual one, then a shift for each class.

        With no shifts, a row that has the classes' shares as its probabilities keeps them.
        """
        scale, floor = np.exp(parameters[0]), has_floor * _USUAL_FLOOR * np.exp(parameters[1])
        offsets = np.log(shares) - scale * floored_log(shares, floor) + parameters[2:]
        return Calibration(float(scale), offsets, float(floor))

    # Each parameter has a normal prior about 0. The more classes there are, the less each is shifted.
    precisions = np.append([1.0, 1.0], np.full(n_classes, n_classes))

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        one = calibration(parameters)
        logs = floored_log(probabilities, one.floor)
        slopes = softmax(one.scale * logs + one.offsets)
        loss = -weights @ floored_log(slopes[truth], 0)
        slopes[truth] -= 1
        slopes *= weights[:, None]
        by_scale = np.sum(slopes * (logs - floored_log(shares, one.floor)))
        by_floor = 0.0
        if has_floor:
            by_floor = one.floor * np.sum(
                slopes * (1 / (probabilities + one.floor) - 1 / (shares + one.floor))
            )
        gradient = np.append(one.scale * np.array([by_scale, by_floor]), slopes.sum(axis=0))
        return loss + precisions @ parameters**2 / 2, gradient + precisions * parameters

    bounds = [_LOG_BOUNDS] * 2 + [(None, None)] * n_classes
    best = minimize(loss_and_gradient, np.zeros(n_classes + 2), jac=True, method="L-BFGS-B", bounds=bounds)
    return calibration(best.x)
