"""Weak to strong: one shallow tree, AdaBoost and a forest on two moons, with wrong labels."""

from functools import lru_cache

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.lab.scenes.data import Rows, flip_labels, moons
from arboleda.lab.scenes.growth import MOST_MEMBERS, Boosting, Forest
from arboleda.lab.scenes.plane import GRID, shades
from arboleda.lab.scenes.scene import Choice, Frame, Range, scene
from arboleda.methods.adaboost import RunningScores
from arboleda.methods.problem import Problem
from arboleda.methods.stopping import EarlyStopping

_TRAINING_ROWS = 200
_PATIENCE = 25
_VALIDATION = moons(1000, seed=0)
_PROBES = {"validation": _VALIDATION.X, "grid": GRID}


@scene(
    rounds=Range(1, MOST_MEMBERS, default=50),
    noise=Range(0, 30, default=0, step=5),
    depth=Choice(("1", "2", "3"), default="1"),
    stopping=Choice(("off", "on"), default="off"),
    sample=Range(1, 10, default=1),
)
def strength(rounds: int, noise: int, depth: str, stopping: str, sample: int) -> Frame:
    train = _train(noise, sample)
    boosting, forest = _boosting(noise, sample, int(depth)), _forest(noise, sample)
    n = min(boosting.grow_towards(rounds), forest.grow_towards(rounds))
    sums = {probe: boosting.staged_sums(probe, n) for probe in boosting.predictions}
    leads = {probe: forest.staged_means(probe, n) - 0.5 for probe in forest.predictions}
    curve = _accuracy(sums["validation"], _VALIDATION)
    watched, kept = _stop_early(boosting, n) if stopping == "on" else (n, n)

    def model(staged: dict[str, Floats], size: int) -> Frame:
        return {
            "size": size,
            "field": shades(staged["grid"][size - 1]),
            "train": _accuracy(staged["train"][size - 1], train),
            "validation": _accuracy(staged["validation"][size - 1], _VALIDATION),
        }

    return {
        "progress": n / rounds,
        "depth": int(depth),
        "points": train.X,
        "classes": train.y,
        "is_flipped": train.y != _train(0, sample).y,
        "weak": model(sums, 1),
        "boosted": model(sums, kept),
        "forest": model(leads, n),
        "stops_early": stopping == "on",
        "watched": watched,
        "peak": curve.argmax() + 1,
        "curves": {
            "boosted": curve,
            "boosted_train": _accuracy(sums["train"], train),
            "forest": _accuracy(leads["validation"], _VALIDATION),
        },
    }


def _train(noise: int, sample: int) -> Rows:
    seed = sample + 1
    return flip_labels(moons(_TRAINING_ROWS, seed), noise / 100, seed)


@lru_cache(maxsize=12)
def _boosting(noise: int, sample: int, depth: int) -> Boosting:
    return Boosting(_train(noise, sample), _PROBES, depth)


@lru_cache(maxsize=8)
def _forest(noise: int, sample: int) -> Forest:
    return Forest(_train(noise, sample), _PROBES, sample, max_features=1, min_samples_leaf=5)


def _accuracy(scores: Floats, rows: Rows) -> Floats:
    return np.mean((scores > 0) == rows.y, axis=-1)


def _stop_early(boosting: Boosting, n_rounds: int) -> tuple[int, int]:
    """How many rounds early stopping runs, and how many it keeps. It watches the library's own loss."""
    stopping, scores = EarlyStopping(Problem.of(*_VALIDATION), _PATIENCE), RunningScores(n_classes=2)
    for signs, alpha in zip(boosting.predictions["validation"][:n_rounds], boosting.alphas, strict=False):
        scores.add(signs > 0, 2 * alpha)
        if stopping.should_stop(scores.loss(stopping.validation)):
            break
    return len(stopping.curve), stopping.rounds_to_keep
