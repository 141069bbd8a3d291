"""Bagging a noisy sine."""

from functools import cache, lru_cache

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.lab.scenes import sine
from arboleda.lab.scenes.data import SINE_NOISE
from arboleda.lab.scenes.growth import MOST_MEMBERS, Forest
from arboleda.lab.scenes.scene import Choice, Frame, Range, scene
from arboleda.methods import fit_tree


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
    return sine.POINTS | {
        "progress": n / trees,
        "counts": forest.counts[n - 1],
        "trees": [sine.steps(tree) for tree in forest.predictions["line"][:n]],
        "mean": sine.steps(forest.staged_means("line", n)[-1]),
        "train_error": sine.error(forest.staged_means("train", n)[-1], sine.TRAIN),
        "test_errors": sine.error(forest.staged_means("test", n), sine.TEST),
        "oob_errors": _staged_out_of_bag_errors(forest, n),
        "single_tree_error": _single_tree_error(max_depth),
        "noise": SINE_NOISE**2,
    }


@lru_cache(maxsize=24)
def _forest(bootstrap: bool, max_depth: int | None, seed: int) -> Forest:
    return Forest(sine.TRAIN, sine.PROBES, seed, bootstrap, max_depth=max_depth)


@cache
def _single_tree_error(max_depth: int | None) -> Floats:
    return sine.error(fit_tree(*sine.TRAIN, max_depth=max_depth).predict(sine.TEST.X), sine.TEST)


def _staged_out_of_bag_errors(forest: Forest, n: int) -> Floats:
    """With 1 to n trees, over the rows that some tree has left out; NaN while there are none."""
    is_out = forest.counts[:n] == 0
    sums, judges = (forest.predictions["train"][:n] * is_out).cumsum(axis=0), is_out.cumsum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.nansum((sums / judges - sine.TRAIN.y) ** 2, axis=1) / (judges > 0).sum(axis=1)
