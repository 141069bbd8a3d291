"""A regression tree on six laptops: one cut by hand, and a stump on a bootstrap."""

from functools import cache

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.lab.scenes.data import laptops
from arboleda.lab.scenes.scene import Frame, Range, scene
from arboleda.methods import Ensemble, fit_tree
from arboleda.methods.problem import new_seeds
from arboleda.methods.sampling import Sampling

_X, _PRICES = laptops()
_RAM = _X[:, 0]
_MOST_DRAWS = 200
_WORKED_EXAMPLE = [2, 0, 1, 1, 0, 2]


@scene(cut=Range(4, 15.5, default=6, step=0.5))
def cut(cut: float) -> Frame:
    stump, sizes = _stump_at(cut), np.unique(_RAM)
    before, after = _sums_of_squares(stump)
    return {
        "ram": _RAM,
        "prices": _PRICES,
        "cut": cut,
        "means": stump.predict([[0], [1]]),
        "before": before,
        "after": after,
        "reduction": 1 - after / before,
        "landscape": {
            "edges": sizes,
            "values": [_sums_of_squares(_stump_at(size))[1] for size in sizes[:-1]],
        },
        "best": _threshold(fit_tree(_X, _PRICES, max_depth=1)),
    }


@scene(draw=Range(1, _MOST_DRAWS, default=1))
def bootstrap(draw: int) -> Frame:
    counts, n = _draws()[:draw], len(_PRICES)
    stump = fit_tree(_X, _PRICES, max_depth=1, sample_weight=counts[-1])
    predicted = stump.predict(_X)
    return {
        "ram": _RAM,
        "prices": _PRICES,
        "counts": counts[-1],
        "cut": _threshold(stump),
        "means": predicted[[0, -1]],
        "errors": np.where(counts[-1] == 0, _PRICES - predicted, np.nan),
        "shares_out": (counts == 0).mean(axis=1).cumsum() / np.arange(1, draw + 1),
        "chance_out": (1 - 1 / n) ** n,
    }


@cache
def _draws() -> Floats:
    random = Sampling.of(np.ones(len(_PRICES))).counts(new_seeds(0, _MOST_DRAWS - 1))
    return np.vstack([_WORKED_EXAMPLE, random])


def _stump_at(cut: float) -> Ensemble:
    """A tree that is told only which side of the cut a laptop is on has to cut there."""
    return fit_tree(np.greater(_X, cut), _PRICES, max_depth=1)


def _sums_of_squares(stump: Ensemble) -> tuple[float, float]:
    root, left, right = stump.trees.impurity * stump.trees.weight
    return root, left + right


def _threshold(stump: Ensemble) -> float | None:
    return None if stump.trees.is_leaf[0] else stump.trees.nodes["threshold"][0]
