"""The noisy sine that bagging and gradient boosting both fit, and the line on which models are drawn."""

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.lab.scenes.data import Rows, noisy_sine, true_sine
from arboleda.lab.scenes.scene import Frame

TRAIN, TEST = noisy_sine(40, seed=11), noisy_sine(300, seed=12)

_EDGES = np.linspace(0, 10, 401)
PROBES = {"test": TEST.X, "line": (_EDGES[:-1, None] + _EDGES[1:, None]) / 2}
POINTS: Frame = {"x": TRAIN.X[:, 0], "y": TRAIN.y, "truth": {"x": _EDGES[::4], "y": true_sine(_EDGES[::4])}}


def error(predictions: Floats, rows: Rows) -> Floats:
    """The mean squared error of one model, or of each if `predictions` is (models, rows)."""
    return np.mean((predictions - rows.y) ** 2, axis=-1)


def steps(values: Floats) -> Frame:
    """Predictions on the line, as the edges and heights of a staircase."""
    starts = np.flatnonzero(np.diff(values, prepend=np.inf))
    return {"edges": np.append(_EDGES[starts], _EDGES[-1]), "values": values[starts]}
