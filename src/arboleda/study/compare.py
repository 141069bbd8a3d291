"""The `compare` job: a baseline, five textbook models and the default one, all on the same folds."""

import copy
import time
from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from arboleda.estimators.common.progress import progress_bar
from arboleda.files.dataset import Dataset
from arboleda.files.names import suggestion
from arboleda.files.options import Task
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.methods.calibration import Calibration
from arboleda.study.cross_validation import CrossValidation
from arboleda.study.decide.decision import calibration_for
from arboleda.study.decide.goal import Goal
from arboleda.study.fit import settled_goal
from arboleda.study.folds import Split
from arboleda.study.held_out import HeldOut
from arboleda.study.in_memory import in_memory_dataset
from arboleda.study.leaderboard import BASELINE, Comparison, Curve
from arboleda.study.metrics import measure, metric_for_classes, metric_named
from arboleda.study.models import make_model, setting_names

_ENSEMBLES = ("bagging", "forest", "adaboost", "gradient")
MODELS = ("tree", *_ENSEMBLES, "auto")

_MOST_ROWS_FOR_300_TREES = 5_000
_CURVE_POINTS = 24
_CURVE_ROWS = 5_000


class _Outcome(NamedTuple):
    held_out: HeldOut
    seconds: float
    curve: Curve | None = None
    fitted: Any = None
    """Kept for a curve of probabilities, whose calibration needs every fold."""


def compare(
    X: Any,
    y: Any,
    *,
    task: Task | None = None,
    metric: str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    times: Any = None,
    settings: Mapping[str, Any] | None = None,
    curves: bool = False,
    n_jobs: int | None = -1,
    random_state: int = 0,
) -> Comparison:
    """Cross-validate no skill, a tree, bagging, a forest, AdaBoost, gradient boosting and the Auto model.

    Rows with the same value in `groups` stay in one fold. With `times`, rows are scored only by models of
    earlier rows. `metric` ranks the models. `settings` such as {"max_depth": 8, "gradient.subsample": 0.5} go
    to each model that has them, or to the one named. By default y decides the `task`.
    `curves` also scores the four textbook ensembles by their number of trees.
    """
    data = in_memory_dataset(X, y, task, sample_weight, groups, times)
    return compare_dataset(data, metric, settings, random_state, n_jobs, curves=curves)


def compare_dataset(
    data: Dataset,
    metric: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    *,
    goal: Goal = Goal(),  # noqa: B008
    curves: bool = False,
    verbose: bool = False,
) -> Comparison:
    cv = CrossValidation(data, seed, n_jobs, metric, goal.positive)
    goal, metric, models = (
        settled_goal(goal, cv.data),
        _ranking_metric(cv, metric),
        _models(cv, settings or {}),
    )
    splits, n_first = cv.folds.splits, len(cv.folds.repeats[0])

    def run(job: tuple[str, int]) -> _Outcome:
        name, fold = job
        train, test = splits[fold]
        began = time.perf_counter()
        fitted = cv.fit(models.get(name), train)
        predictions = cv.predict(fitted, train, cv.X[test])
        seconds = time.perf_counter() - began
        outcome = _Outcome(HeldOut(cv.y[test], predictions, cv.weights[test]), seconds)
        if not curves or fold >= n_first or name not in _ENSEMBLES:
            return outcome
        if cv.metrics[metric].judges == "probabilities":
            return outcome._replace(fitted=fitted)
        return outcome._replace(curve=_curve(cv, metric, models[name], [(fitted, splits[fold])]))

    comparison = Comparison(cv, models, metric, goal)
    jobs = list(product((BASELINE, *MODELS), range(len(splits))))
    with progress_bar(verbose, "Cross-validating", len(jobs)) as progress:
        folds: list[_Outcome] = []
        for outcome, (name, _) in zip(cv.run(run, jobs), jobs, strict=True):
            folds.append(outcome)
            if progress is not None:
                progress(1)
            if len(folds) == len(splits):
                _enter(comparison, name, folds, curves)
                folds = []
    return comparison


def _enter(comparison: Comparison, name: str, folds: list[_Outcome], wants_curve: bool) -> None:
    """Add a model's results. Its probabilities are judged as they would be saved: calibrated."""
    cv, calibration = comparison.cv, None
    first, *others = (fold.held_out for fold in folds[: len(cv.folds.repeats[0])])
    comparison.held_out[name] = pooled = sum(others, first)
    if len(cv.classes) and name != BASELINE:
        calibration = calibration_for(comparison.models[name], pooled, cv.classes)
    comparison.calibrations[name] = calibration
    held_out = [fold.held_out for fold in folds]
    comparison.scores[name] = {metric: _scores(cv, metric, held_out, calibration) for metric in cv.metrics}
    comparison.seconds[name] = float(np.median([fold.seconds for fold in folds]))
    if curves := [fold.curve for fold in folds if fold.curve]:
        comparison.curves[name] = Curve(curves[0].n_trees, np.concatenate([one.scores for one in curves]))
    elif wants_curve and name in _ENSEMBLES:
        fits = [(fold.fitted, split) for fold, split in zip(folds, cv.folds.repeats[0], strict=False)]
        comparison.curves[name] = _curve(cv, comparison.metric, comparison.models[name], fits)


def _scores(
    cv: CrossValidation, metric: str, folds: list[HeldOut], calibration: Calibration | None
) -> np.ndarray:
    if cv.metrics[metric].judges == "probabilities":
        folds = [fold.calibrated(calibration) for fold in folds]
    return np.array([measure(metric, one.y, one.predictions, one.weights, cv.positive) for one in folds])


def _ranking_metric(cv: CrossValidation, wanted: str | None) -> str:
    """The metric asked for, or the most telling one that the folds define."""
    n_varied = sum(np.ptp(cv.y[test]) > 0 for _, test in cv.folds.splits)
    if wanted is not None:
        metric = metric_named(wanted, cv.data.task)
        if metric in ("auc", "average_precision", "f1", "r2") and n_varied < 2:
            raise InputError(f"The metric {metric} needs folds in which the target varies. Choose another.")
        return metric
    if cv.data.task == "regression":
        return "rmse"
    return metric_for_classes(cv.class_shares) if n_varied > 2 else "accuracy"


def _models(cv: CrossValidation, settings: Mapping[str, Any]) -> dict[str, Any]:
    task, chosen = cv.data.task, {name: dict[str, Any]() for name in MODELS}
    if len(cv.y) <= _MOST_ROWS_FOR_300_TREES:
        for name in ("bagging", "forest", "adaboost"):
            chosen[name]["n_estimators"] = 300
    if task == "regression":
        chosen["forest"]["max_features"] = 1 / 3  # By default it would try every column, and be bagging.
    # A setting for one model overrules the same for all.
    for key in sorted(settings, key=lambda key: "." in key):
        owner, _, setting = key.rpartition(".")
        if owner and owner not in MODELS:
            raise InputError(
                Option("settings"),
                f": there is no model {quoted(owner)}. {suggestion(owner, MODELS, 'model')}",
            )
        takers = [owner] if owner else [name for name in MODELS if key in setting_names(name, task)]
        for name in takers or ["forest"]:
            chosen[name][setting] = settings[key]
    models = {name: make_model(name, task, chosen[name], cv.seed) for name in MODELS}
    for name in ("bagging", "forest"):
        models[name].set_params(oob_score=False)
    return models


def _curve(cv: CrossValidation, metric: str, model: Any, fits: list[tuple[Any, Split]]) -> Curve:
    """These folds' scores with the first few trees or rounds, then more, up to all."""
    sizes = np.unique(np.geomspace(1, model.n_estimators, _CURVE_POINTS).round().astype(int))
    tests, scores = [cv.sample(test, _CURVE_ROWS) for _, (_, test) in fits], []
    tables = [cv.X[test] for test in tests]
    for size in sizes:
        folds = []
        for (fitted, (train, _)), test, X in zip(fits, tests, tables, strict=True):
            early = copy.copy(fitted)
            if fitted is not None:
                early.ensemble_ = fitted.ensemble_[: size * len(fitted.ensemble_.baseline)]
            folds.append(HeldOut(cv.y[test], cv.predict(early, train, X), cv.weights[test]))
        is_calibrated = cv.metrics[metric].judges == "probabilities"
        calibration = calibration_for(model, sum(folds[1:], folds[0]), cv.classes) if is_calibrated else None
        scores.append(_scores(cv, metric, folds, calibration))
    return Curve(sizes, np.array(scores).T)
