"""AdaBoost with stumps, round by round."""

from functools import cache

import numpy as np

from arboleda.lab.scenes.data import CIRCLE_RADIUS, Rows, circle, flip_labels, ten_points
from arboleda.lab.scenes.growth import MOST_MEMBERS, Boosting
from arboleda.lab.scenes.plane import GRID, shades
from arboleda.lab.scenes.scene import Choice, Frame, Range, scene
from arboleda.methods import Ensemble
from arboleda.methods.adaboost import error_bounds

_ROUNDS = {"ten": 10, "circle": MOST_MEMBERS}
_TRUE_CIRCLE = circle(150, seed=82)
_TRAIN = {"ten": ten_points(), "circle": flip_labels(_TRUE_CIRCLE, 0.03, seed=82)}
_TEST = flip_labels(circle(300, seed=83), 0.03, seed=83)


@scene(round=Range(1, MOST_MEMBERS, default=1), data=Choice(("ten", "circle"), default="ten"))
def adaboost(round: int, data: str) -> Frame:
    train, boosting = _TRAIN[data], _boosting(data)
    n = boosting.grow_towards(_ROUNDS[data])
    now = min(round, n) - 1
    sums = boosting.staged_sums("train", n)
    is_wrong = (boosting.predictions["train"][now] > 0) != train.y
    frame = {
        "progress": n / _ROUNDS[data],
        "limits": {"round": _ROUNDS[data]},
        "data": data,
        "round": now + 1,
        "points": train.X,
        "classes": train.y,
        "weights": boosting.weights[now],
        "is_wrong": is_wrong,
        "wrong_share_after": boosting.weights[now + 1][is_wrong].sum(),
        "sums": sums[now],
        "stumps": [_describe(stump) for stump in boosting.learners[: now + 1]],
        "errors": boosting.errors[: now + 1],
        "alphas": boosting.alphas[: now + 1],
        "mistakes": _mistakes(sums, train),
        "train_errors": _mistakes(sums, train) / len(train.y),
        "losses": error_bounds(boosting.errors[:n], 2 * boosting.alphas[:n]),
    }
    if data == "ten":
        return frame
    is_flipped = train.y != _TRUE_CIRCLE.y
    return frame | {
        "radius": CIRCLE_RADIUS,
        "is_flipped": is_flipped,
        "flipped_weight": boosting.weights[now][is_flipped].sum(),
        "field": shades(boosting.staged_sums("grid", now + 1)[-1]),
        "test_errors": _mistakes(boosting.staged_sums("test", n), _TEST) / len(_TEST.y),
    }


@cache
def _boosting(data: str) -> Boosting:
    return Boosting(_TRAIN[data], {"test": _TEST.X, "grid": GRID} if data == "circle" else {})


def _mistakes(staged_sums: np.ndarray, rows: Rows) -> np.ndarray:
    return ((staged_sums > 0) != rows.y).sum(axis=1)


def _describe(stump: Ensemble) -> Frame:
    """A Gini stump may give both sides to one class, when that class outweighs the other on each."""
    root, left, right = stump.scoring_trees.nodes
    return {
        "feature": root["feature"],
        "threshold": root["threshold"],
        "left": left["threshold"],
        "right": right["threshold"],
    }
