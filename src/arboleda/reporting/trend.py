"""Whether the target follows time, judged by a forecast that uses no column: its latest level."""

from typing import NamedTuple

import numpy as np

from arboleda.study.cross_validation import CrossValidation
from arboleda.study.leaderboard import BASELINE, Comparison, over_folds

_LATEST_SHARES = (0, 0.01, 0.05, 0.2)  # Of the training rows. A walk needs few, and a noisy trend many.
_WORTHWHILE = 0.8  # An error that is at most this share of another.


class Trend(NamedTuple):
    """An error is the MAE, or the share of rows given the wrong class."""

    carried_error: float
    """Of answering the latest training rows' mean or commonest class."""
    model_error: float
    is_beaten: bool
    """Whether the best model is clearly better than the latest level, and by enough to matter."""


def find_trend(comparison: Comparison) -> Trend | None:
    """None unless the folds go forward, and the latest level is well ahead of that of all the rows."""
    cv = comparison.cv
    if cv.data.times is None:
        return None
    metric = "accuracy" if len(cv.classes) else "mae"

    def errors(scores: np.ndarray) -> np.ndarray:
        return 1 - scores if metric == "accuracy" else scores

    no_skill, best = (errors(comparison.scores[name][metric]) for name in (BASELINE, comparison.best))
    carried = min(
        (errors(_carried_scores(cv, metric, cv.data.times, share)) for share in _LATEST_SHARES), key=np.mean
    )
    if over_folds(carried) >= _WORTHWHILE * over_folds(no_skill):
        return None
    # Between classes of like size, one guess often beats another by that much through luck.
    if metric == "accuracy" and not comparison.is_clear_lead(no_skill - carried):
        return None
    is_beaten = comparison.is_clear_lead(_WORTHWHILE * carried - best)
    return Trend(float(over_folds(carried)), float(over_folds(best)), is_beaten)


def _carried_scores(cv: CrossValidation, metric: str, times: np.ndarray, share: float) -> np.ndarray:
    scores = []
    for train, test in cv.folds.splits:
        latest = train[times[train] >= np.quantile(times[train], 1 - share, method="lower")]
        scores.append(cv.score(metric, test, cv.predict(None, latest, cv.X[test])))
    return np.array(scores)
