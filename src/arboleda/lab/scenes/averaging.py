"""Why averaging works: independent jurors, and trees that are not independent."""

from functools import cache
from math import comb

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.lab.scenes.data import noisy_slope, true_slope
from arboleda.lab.scenes.growth import MEMBERS_A_CALL, MOST_MEMBERS
from arboleda.lab.scenes.scene import Choice, Frame, Range, Subset, scene
from arboleda.methods import fit_forest

_MOST_VOTERS = 75
_SETS, _TREES_A_SET, _ROWS_A_SET = 40, 6, 40
_SETS_SHOWN = 10
_FEATURE_COUNTS = ("1", "2", "3", "4", "5")
_PROBES = noisy_slope(100, seed=_SETS).X


@scene(voters=Range(1, _MOST_VOTERS, default=5, step=2), skill=Range(30, 90, default=70, step=5))
def jury(voters: int, skill: int) -> Frame:
    sizes = range(1, voters + 1, 2)
    return {
        "skill": skill / 100,
        "sizes": list(sizes),
        "chances": _chances_of_right_votes(voters, skill / 100),
        "majorities": [_chances_of_right_votes(n, skill / 100)[n // 2 + 1 :].sum() for n in sizes],
    }


def _chances_of_right_votes(n: int, p: float) -> Floats:
    return np.array([comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)])


@scene(
    trees=Range(1, MOST_MEMBERS, default=10),
    max_features=Choice(_FEATURE_COUNTS, default="5"),
    compare=Subset(_FEATURE_COUNTS),
)
def floor(trees: int, max_features: str, compare: str) -> Frame:
    others = [_measure(tried) for tried in compare.split("-") if tried not in ("", max_features)]
    chosen = _measure(max_features)
    return chosen | {
        "progress": min(measured["progress"] for measured in (chosen, *others)),
        "trees": trees,
        "others": [{key: other[key] for key in ("max_features", "variances")} for other in others],
    }


def _measure(max_features: str) -> Frame:
    predictions = _simulate(int(max_features))
    forests = predictions.mean(axis=1)
    # Trees of one training set differ only by their own draws. What else moves their mean, they share.
    own = predictions.var(axis=1, ddof=1).mean()
    shared = max(forests.var(axis=0, ddof=1).mean() - own / _TREES_A_SET, 0)
    misses = forests.mean(axis=0) - true_slope(_PROBES)
    return {
        "progress": len(predictions) / _SETS,
        "max_features": max_features,
        "s2": shared + own,
        "rho": shared / (shared + own),
        "floor": shared,
        "variances": shared + own / np.arange(1, MOST_MEMBERS + 1),
        "squared_bias": np.mean(misses**2 - forests.var(axis=0, ddof=1) / len(forests)),
        "at_one_point": predictions[:_SETS_SHOWN, :, 0],
        "means_at_one_point": forests[:_SETS_SHOWN, 0],
        "truth": true_slope(_PROBES)[0],
    }


@cache
def _simulated(max_features: int) -> list[Floats]:
    return []


def _simulate(max_features: int) -> Floats:
    """Grow small forests on some more fresh training sets. The result is (sets, trees, probes)."""
    done = _simulated(max_features)
    for seed in range(_SETS)[len(done) :][:MEMBERS_A_CALL]:
        forest = fit_forest(
            *noisy_slope(_ROWS_A_SET, seed),
            n_estimators=_TREES_A_SET,
            max_features=max_features,
            min_samples_leaf=3,
            seed=seed,
        )
        done.append(forest.tree_predictions(_PROBES)[..., 0].T)
    return np.array(done)
