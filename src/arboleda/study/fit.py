"""The `fit` job: one model, an honest score, and the columns that matter."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone

from arboleda.estimators.interface.forest_fit import ForestGrower
from arboleda.files.dataset import Dataset
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.study.decide.decision import Decision
from arboleda.study.decide.goal import Goal
from arboleda.study.decide.threshold import positive_code
from arboleda.study.forward_check import forward_check
from arboleda.study.held_out import (
    classes_of,
    no_skill,
)
from arboleda.study.metrics import metric_for_classes, metric_named
from arboleda.study.models import train
from arboleda.study.record import Record, forward_fields, training_record
from arboleda.study.scores import Score
from arboleda.study.trial import Trial


@dataclass(frozen=True)
class Fit:
    model: Any  # Fitted to every row, or None if no model was asked for.
    score: Score
    record: Record
    forward: tuple[str, Score] | None  # A date column and the score on its later rows, if clearly worse.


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
