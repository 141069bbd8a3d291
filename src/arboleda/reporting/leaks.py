"""Whether one column gives the answer away: each leading column is tried alone, in one tree."""

from typing import Literal, NamedTuple

import numpy as np

from arboleda.study.leaderboard import BASELINE, Comparison, over_folds
from arboleda.study.models import make_model
from arboleda.study.time_columns import timelines

# Shares of the best model's skill, and of the error of no skill.
_NEARLY_ALL_SKILL = 0.9
_MOST_ERROR = 0.8
_NEARLY_ALL_ERROR = 0.95
_FEW_GAPS = 0.01

Mark = Literal["suspicious", "dominant", "time", ""]


class SingleColumnScore(NamedTuple):
    column: int
    score: float  # By `single_column_metric`.
    mark: Mark


def single_column_metric(comparison: Comparison) -> str:
    """One for which 1 is perfect."""
    return "auc" if comparison.metric == "auc" else comparison.cv.default_metric


def single_column_scores(
    comparison: Comparison, columns: list[int], has_skill: bool
) -> list[SingleColumnScore]:
    """The best first. Where the best model has no skill, a column that seems to is only lucky."""
    cv, metric, times = comparison.cv, single_column_metric(comparison), time_columns(comparison)
    no_skill = 0.0 if metric == "r2" else comparison.mean(BASELINE, metric)
    skill = comparison.mean(comparison.best, metric) - no_skill
    can_dominate = skill > 0 and cv.X.shape[1] > 1

    def mark(column: int, gain: float) -> Mark:
        if not has_skill:
            return ""
        dominates = can_dominate and gain >= _NEARLY_ALL_SKILL * skill
        is_strong = gain > (_MOST_ERROR if dominates else _NEARLY_ALL_ERROR) * (1 - no_skill)
        if cv.data.X.columns[column] in times:
            return "time" if dominates or is_strong else ""
        return "suspicious" if is_strong else "dominant" if dominates else ""

    scores = zip(columns, cv.run(lambda column: _score(comparison, column), columns), strict=True)
    found = [SingleColumnScore(column, score, mark(column, score - no_skill)) for column, score in scores]
    return sorted(found, key=lambda one: -one.score)


def time_columns(comparison: Comparison) -> set[str | None]:
    """Those that date every row. A date that only some rows have, such as a cancellation's, may be a leak."""
    data = comparison.cv.data
    complete = [one for one in timelines(data) if one.times.null_count() <= _FEW_GAPS * len(data)]
    forward = comparison.forward and comparison.forward[0]
    return {data.roles.time, forward, *(name for one in complete for name in one.columns)}


def _score(comparison: Comparison, column: int) -> float:
    cv, metric = comparison.cv, single_column_metric(comparison)

    def score_with(leaf: float) -> float:
        tree = make_model("tree", cv.data.task, {"min_samples_leaf": max(1, round(leaf))}, cv.seed)
        scores = []
        for train, test in cv.folds.repeats[0]:
            fitted, X = cv.fit(tree, train, [column]), cv.X[test[:, None], [column]]
            scores.append(cv.score(metric, test, cv.predict(fitted, train, X)))
        return float(over_folds(np.array(scores)))

    # Small leaves follow an exact leak, and large ones do justice to a noisy column.
    return max(score_with(len(cv.y) ** 0.5 * factor) for factor in (0.1, 1))
