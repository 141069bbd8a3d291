"""The `fit` job: one model, an honest score, and the columns that matter."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import clone

import arboleda
from arboleda.estimators.interface.forest_fit import ForestGrower
from arboleda.estimators.interface.unfitted_model import is_auto
from arboleda.files.dataset import Dataset
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.study.decide.decision import Decision, calibration_for
from arboleda.study.decide.goal import Goal
from arboleda.study.decide.threshold import positive_code
from arboleda.study.held_out import (
    HeldOut,
    classes_of,
    fit_to_part,
    no_skill,
    out_of_fold,
    own_predictions,
    predict_unseen,
    scores_itself,
)
from arboleda.study.holdout import split_once
from arboleda.study.metrics import brier, metric_for_classes, metric_named
from arboleda.study.models import train
from arboleda.study.record import Record, forward_fields, training_record
from arboleda.study.scores import Score, score
from arboleda.study.time_columns import timelines

_SAMPLE_ROWS = 20_000
_MAX_DATE_COLUMNS = 3


@dataclass(frozen=True)
class Fit:
    model: Any  # Fitted to every row, or None if no model was asked for.
    score: Score
    record: Record
    forward: tuple[str, Score] | None  # A date column and the score on its later rows, if clearly worse.


@dataclass(frozen=True, eq=False)
class Trial:
    """A fitted copy of a model, and its predictions for rows that it did not see."""

    fitted: Any
    held_out: HeldOut
    classes: np.ndarray
    data: Dataset
    training: Dataset
    """The rows that no skill is learned from."""
    test: Dataset | None = None
    """The rows that were held out for that, if any had to be."""

    @classmethod
    def run(cls, model: Any, data: Dataset, seed: int = 0, grower: ForestGrower | None = None) -> Self:
        classes = classes_of(data)
        if scores_itself(model, data):
            fitted = train(clone(model), data, seed, grower)
            predictions = own_predictions(fitted)
            earlier = data if data.times is None else _before_any_scored(data, data.times, predictions)
            return cls(fitted, HeldOut.of(data, classes, predictions), classes, data, earlier)
        training, test = split_once(data, seed)
        fitted = fit_to_part(model, training, seed, grower)
        return cls(fitted, predict_unseen(fitted, test, classes), classes, data, training, test)

    @property
    def method(self) -> str:
        if self.data.times is not None:
            return "forward"
        return (
            "held out" if self.test is not None else "out of fold" if is_auto(self.fitted) else "out of bag"
        )

    def assess(
        self, metric: str, goal: Goal, seed: int = 0, grower: ForestGrower | None = None
    ) -> tuple[Score, Decision | None]:
        """The score, and for classes the decision under which it is made."""
        held_out, constant = self.held_out, no_skill(self.training, self.classes)
        if not len(self.classes) or not len(held_out):
            return score(self.method, metric, held_out, constant), None
        positive = positive_code(goal, self.classes, constant)
        if self.method == "forward" and self.test is not None:
            # The score's calibration must not know the scored rows, whose mix of classes may be new.
            earlier = out_of_fold(self.fitted, self.training, self.classes, seed, grower)
            decision = Decision.learn(self.fitted, earlier + held_out, self.classes, goal, positive)
            held_out = held_out.calibrated(calibration_for(self.fitted, earlier, self.classes))
        else:
            unseen = held_out
            if self.test is not None and not held_out.is_enough_to_decide:
                unseen = max(
                    held_out, out_of_fold(self.fitted, self.data, self.classes, seed, grower), key=len
                )
            decision = Decision.learn(self.fitted, unseen, self.classes, goal, positive)
            held_out = held_out.calibrated(decision.calibration)
        return score(self.method, metric, held_out, constant, positive, decision.threshold), decision

    def importance(self, metric: str, seed: int = 0) -> tuple[dict[str, float], str]:
        """Each column's, largest first, and how it was measured."""
        fitted, data, method = self.fitted, self.training, "unbiased"
        if is_auto(fitted):
            # Every row trained some of its boosters, so none is left to shuffle.
            return _largest_first(data, fitted.feature_importances_), "impurity"
        if self.test is None:
            found = arboleda.unbiased_importance(fitted, data.X, data.y, sample_weight=data.weights)
        else:
            test, method = _sample(self.test, seed), "permutation"
            scoring: Any = "accuracy" if len(self.classes) else "neg_mean_squared_error"
            if len(self.classes) and metric != "accuracy":
                test, scoring = test.take(np.flatnonzero(np.isin(test.y, fitted.classes_))), _minus_brier
            found = arboleda.permutation_importance(
                fitted,
                test.X,
                test.y,
                scoring=scoring,
                sample_weight=test.weights,
                n_jobs=-1,
                random_state=seed,
            )
        return _largest_first(data, found.importances_mean), method


def _before_any_scored(data: Dataset, times: np.ndarray, predictions: np.ndarray) -> Dataset:
    is_scored = ~np.isnan(predictions.reshape(len(data), -1)[:, 0])
    return data.take(np.flatnonzero(times < times[is_scored].min()))


def _largest_first(data: Dataset, importances: np.ndarray) -> dict[str, float]:
    return dict(sorted(zip(data.X.columns, importances.tolist(), strict=True), key=lambda pair: -pair[1]))


def fit_and_score(
    model: Any,
    data: Dataset,
    *,
    metric: str | None = None,
    goal: Goal = Goal(),  # noqa: B008
    seed: int = 0,
    keep_model: bool = True,
    grower: ForestGrower | None = None,
) -> Fit:
    """Score a copy of the model on rows that it did not see, and fit one to every row if it is to be kept."""
    goal = settled_goal(goal, data)
    trial = Trial.run(model, data, seed, grower)
    result, decision = trial.assess(fit_metric(metric, data), goal, seed, grower)
    if metric is not None and result.metric != fit_metric(metric, data):
        raise InputError(f"The metric {metric} needs scored rows in which the target varies. Choose another.")
    record = training_record(data, trial.classes, result, decision, *trial.importance(result.metric, seed))
    forward = forward_check(model, data, result, seed, grower, goal)
    record, kept = record | forward_fields(forward), None
    if keep_model:
        fitted = trial.fitted if trial.test is None else train(clone(model), data, seed, grower)
        kept = ready_to_save(fitted, decision, data.source, record)
    return Fit(kept, result, record, forward)


def fit_metric(wanted: str | None, data: Dataset) -> str:
    if wanted is not None:
        return metric_named(wanted, data.task)
    return "r2" if data.task == "regression" else metric_for_classes(no_skill(data, classes_of(data)))


def settled_goal(goal: Goal, data: Dataset) -> Goal:
    """The goal, checked against the target, with its class named."""
    if data.task == "classification":
        classes = classes_of(data)
        return replace(goal, positive=classes.tolist()[positive_code(goal, classes, no_skill(data, classes))])
    if goal != Goal():
        raise InputError(Option(next(iter(goal.given), "positive")), " is for classes, not for numbers.")
    return goal


def ready_to_save(fitted: Any, decision: Decision | None, source: dict[str, Any], record: Record) -> Any:
    model = fitted if decision is None else decision.applied_to(fitted)
    model.source_, model.record_ = source, record
    return model.set_params(verbose=0) if "verbose" in model.get_params() else model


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
    sample = _sample(data, seed)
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


def _sample(data: Dataset, seed: int) -> Dataset:
    if len(data) <= 2 * _SAMPLE_ROWS:
        return data
    return data.take(np.sort(np.random.default_rng(seed).choice(len(data), _SAMPLE_ROWS, replace=False)))


def _minus_brier(model: Any, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    return -brier(np.searchsorted(model.classes_, y), model.predict_proba(X), weights)
