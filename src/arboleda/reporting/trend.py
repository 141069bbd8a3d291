"""Whether a numeric target follows time, judged by a forecast that uses no column: its latest level."""

from typing import NamedTuple

import numpy as np

from arboleda.study.cross_validation import CrossValidation
from arboleda.study.leaderboard import BASELINE, Comparison, over_folds

_LATEST_SHARES = (0, 0.01, 0.05, 0.2)  # Of the training rows. A walk needs few, and a noisy trend many.
_WORTHWHILE = 0.8  # An error that is at most this share of another.


class Trend(NamedTuple):
    carried_error: float
    """The MAE of answering the latest training rows' mean."""
    is_beaten: bool
    """Whether the best model is clearly better than that, and by enough to matter."""


def find_trend(comparison: Comparison) -> Trend | None:
    """None unless the folds go forward, and the latest level is well ahead of the mean of all."""
    cv = comparison.cv
    if cv.data.times is None or len(cv.classes):
        return None
    errors = min((_carried_errors(cv, cv.data.times, share) for share in _LATEST_SHARES), key=np.mean)
    error = float(over_folds(errors))
    if error >= _WORTHWHILE * comparison.mean(BASELINE, "mae"):
        return None
    return Trend(
        error, comparison.is_clear_lead(_WORTHWHILE * errors - comparison.scores[comparison.best]["mae"])
    )


def _carried_errors(cv: CrossValidation, times: np.ndarray, share: float) -> np.ndarray:
    errors = []
    for train, test in cv.folds.splits:
        latest = train[times[train] >= np.quantile(times[train], 1 - share, method="lower")]
        errors.append(cv.score("mae", test, cv.predict(None, latest, cv.X[test])))
    return np.array(errors)
