"""The square from -1 to 1 as a grid of cells, for drawing what a classifier says everywhere in it."""

import numpy as np

from arboleda.engine.runtime.arrays import Floats

_SIDE = 64
_SHADES = 5

_centres = (np.arange(_SIDE) + 0.5) * 2 / _SIDE - 1
GRID = np.c_[np.tile(_centres, _SIDE), np.repeat(_centres, _SIDE)]


def shades(scores: Floats) -> Floats:
    """The grid's rows from the bottom up, as whole numbers with each score's sign and relative size."""
    sizes = np.ceil(_SHADES * np.abs(scores) / np.abs(scores).max()).clip(1, _SHADES)
    return np.where(scores > 0, sizes, -sizes).astype(int).reshape(_SIDE, _SIDE)
