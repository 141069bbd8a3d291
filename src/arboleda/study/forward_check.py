"""Whether shuffled rows flatter a model, in a table that has dates."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from arboleda.estimators.interface.forest_fit import ForestGrower
from arboleda.files.dataset import Dataset
from arboleda.messages.errors import InputError
from arboleda.study.decide.goal import Goal
from arboleda.study.held_out import (
    no_skill,
)
from arboleda.study.holdout import split_once
from arboleda.study.scores import Score, score
from arboleda.study.time_columns import timelines
from arboleda.study.trial import Trial, sample_of

_MAX_DATE_COLUMNS = 3


def forward_check(
    model: Any,
    data: Dataset,
    shuffled: Score,
    seed: int = 0,
    grower: ForestGrower | None = None,
    goal: Goal = Goal(),  # noqa: B008
) -> tuple[str, Score] | None:
    """The first date column whose latest rows score clearly worse than shuffled ones, and that score."""
    if data.times is not None or not (dates := timelines(data)[:_MAX_DATE_COLUMNS]):
        return None

    def score_of(rows: Dataset | None) -> Score | None:
        if rows is None or (goal.positive is not None and goal.positive not in rows.y):
            return None
        trial, metric = Trial.run(model, rows, seed, grower), shuffled.metric
        if metric == "auc":
            # Calibration would take more fits, and does not change the order of two classes.
            found = score(trial.method, metric, trial.held_out, no_skill(trial.training, trial.classes))
        else:
            try:
                found = trial.assess(metric, goal, seed, grower)[0]
            except InputError:  # These rows cannot meet the goal.
                return None
        return found if found.metric == metric else None

    # On a large table a sample shows whether the full fit is worth its time.
    sample = sample_of(data, seed)
    sample_score = shuffled if sample is data else score_of(sample)
    sampled = {date.columns[0]: date.times for date in timelines(sample)}
    for (name, *_), times in dates:
        forward = score_of(_in_order_of(sampled[name], sample)) if name in sampled else None
        if not (sample_score and forward and sample_score.clearly_above(forward)):
            continue
        if sample is not data:
            forward = score_of(_in_order_of(times, data))
        if forward and shuffled.clearly_above(forward):
            return name, forward
    return None


def _in_order_of(times: pl.Series, data: Dataset) -> Dataset | None:
    """The rows that have this date, with it as their time; None if they are too few to score forward."""
    usable = times.is_not_null().to_numpy()
    rows = np.flatnonzero(usable if data.weights is None else usable & (data.weights > 0))
    if 2 * len(rows) < len(data) or len(rows) < 40 or times[rows].n_unique() < 2:
        return None
    dated = replace(data.take(rows), times=times[rows].to_numpy(), groups=None)
    return dated if len(np.unique(split_once(dated)[0].y)) > 1 else None
