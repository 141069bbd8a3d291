"""Bagging a noisy sine."""

from functools import cache, lru_cache

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.lab.scenes.data import SINE_NOISE, noisy_sine, true_sine
from arboleda.lab.scenes.growth import MOST_MEMBERS, Forest
from arboleda.lab.scenes.scene import Choice, Frame, Range, scene
from arboleda.methods import fit_tree

_TRAIN, _TEST = noisy_sine(40, seed=11), noisy_sine(300, seed=12)
_EDGES = np.linspace(0, 10, 401)
_CENTRES = (_EDGES[:-1] + _EDGES[1:]) / 2


@scene(
    trees=Range(1, MOST_MEMBERS, default=1),
    resampling=Choice(("none", "bootstrap"), default="none"),
    depth=Choice(("1", "2", "3", "4", "6", "none"), default="none"),
    seed=Range(1, 999, default=1),
)
def bagging(trees: int, resampling: str, depth: str, seed: int) -> Frame:
    max_depth = None if depth == "none" else int(depth)
    forest = _forest(resampling == "bootstrap", max_depth, seed)
    n = forest.grow_towards(trees)
    return {
        "progress": n / trees,
        "x": _TRAIN.X[:, 0],
        "y": _TRAIN.y,
        "counts": forest.counts[n - 1],
        "truth": {"x": _EDGES[::4], "y": true_sine(_EDGES[::4])},
        "trees": [_steps(tree) for tree in forest.predictions["line"][:n]],
        "mean": _steps(forest.staged_means("line", n)[-1]),
        "train_error": np.mean((forest.staged_means("train", n)[-1] - _TRAIN.y) ** 2),
        "test_errors": np.mean((forest.staged_means("test", n) - _TEST.y) ** 2, axis=1),
        "oob_errors": _staged_out_of_bag_errors(forest, n),
        "single_tree_error": _single_tree_error(max_depth),
        "noise": SINE_NOISE**2,
    }


@lru_cache(maxsize=24)
def _forest(bootstrap: bool, max_depth: int | None, seed: int) -> Forest:
    return Forest(_TRAIN, {"test": _TEST.X, "line": _CENTRES[:, None]}, seed, bootstrap, max_depth=max_depth)


@cache
def _single_tree_error(max_depth: int | None) -> float:
    return np.mean((fit_tree(*_TRAIN, max_depth=max_depth).predict(_TEST.X) - _TEST.y) ** 2)


def _staged_out_of_bag_errors(forest: Forest, n: int) -> Floats:
    """With 1 to n trees, over the rows that some tree has left out; NaN while there are none."""
    is_out = forest.counts[:n] == 0
    sums, judges = (forest.predictions["train"][:n] * is_out).cumsum(axis=0), is_out.cumsum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.nansum((sums / judges - _TRAIN.y) ** 2, axis=1) / (judges > 0).sum(axis=1)


def _steps(values: Floats) -> Frame:
    starts = np.flatnonzero(np.diff(values, prepend=np.inf))
    return {"edges": np.append(_EDGES[starts], _EDGES[-1]), "values": values[starts]}
