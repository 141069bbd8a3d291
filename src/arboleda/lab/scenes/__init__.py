"""Scenes turn settings into a frame of plain data for the page to draw. They need NumPy alone.

A call does a bounded amount of work. A frame whose `progress` is below 1 is a draft: asking again
with the same settings carries the work on.
"""

import json
from collections.abc import Mapping

import numpy as np

from arboleda.lab.scenes import adaboost, averaging, bagging, gradient, importance, strength, tree
from arboleda.lab.scenes.scene import Scene

SCENES: dict[str, Scene] = {
    "cut": tree.cut,
    "bootstrap": tree.bootstrap,
    "jury": averaging.jury,
    "floor": averaging.floor,
    "bagging": bagging.bagging,
    "importance": importance.importance,
    "adaboost": adaboost.adaboost,
    "strength": strength.strength,
    "residuals": gradient.residuals,
    "shrinkage": gradient.shrinkage,
    "outlier": gradient.outlier,
    "losses": gradient.losses,
}


def answer(name: str, settings: Mapping[str, str]) -> str:
    """The frame of a scene as JSON. Settings that are left out take their defaults."""
    frame = {"progress": 1} | SCENES[name].frame(settings)
    return json.dumps(frame, default=_plain, allow_nan=False, separators=(",", ":"))


def _plain(array: np.ndarray | np.generic) -> object:
    """NaN, which JSON lacks, becomes null."""
    if array.dtype.kind != "f":
        return array.tolist()
    return np.where(np.isnan(array), np.array(None), array.round(6)).tolist()
