"""The `compare` job: a baseline and five tree models, cross-validated on the same folds."""

import copy
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from arboleda.estimators.common.progress import progress_bar
from arboleda.files.dataset import Dataset
from arboleda.files.names import suggestion
from arboleda.files.options import Task
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.study.cross_validation import CrossValidation
from arboleda.study.folds import Split
from arboleda.study.in_memory import in_memory_dataset
from arboleda.study.leaderboard import BASELINE, Comparison, Curve
from arboleda.study.models import make_model, setting_names

MODELS = ("tree", "bagging", "forest", "adaboost", "gradient")

_MOST_ROWS_FOR_300_TREES = 5_000
_IMBALANCED = 0.8  # Where one class has more of the rows, accuracy says little.
_CURVE_POINTS = 24
_CURVE_ROWS = 5_000


class _Outcome(NamedTuple):
    scores: list[float]
    seconds: float
    curve: Curve | None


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
    """Cross-validate a no-skill baseline, one tree, bagging, a forest, AdaBoost and gradient boosting.

    Rows with the same value in `groups` stay in one fold. With `times`, rows are scored only by models of
    earlier rows. `metric` ranks the models. `settings` such as {"max_depth": 8, "gradient.subsample": 0.5} go
    to each model that has them, or to the one named. By default y decides the `task`.
    `curves` also scores the ensembles by their number of trees.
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
    curves: bool = False,
    verbose: bool = False,
) -> Comparison:
    cv = CrossValidation(data, seed, n_jobs)
    metric, models = _ranking_metric(cv, metric), _models(cv, settings or {})
    splits, n_curves = cv.folds.splits, len(cv.folds.repeats[0]) * curves

    def run(job: tuple[int, str]) -> _Outcome:
        fold, name = job
        train, test = splits[fold]
        began = time.perf_counter()
        fitted = cv.fit(models.get(name), train)
        predictions = cv.predict(fitted, train, cv.X[test])
        seconds = time.perf_counter() - began
        has_curve = fold < n_curves and name not in (BASELINE, "tree")
        curve = _curve(cv, metric, models[name], fitted, splits[fold]) if has_curve else None
        return _Outcome([cv.score(one, test, predictions) for one in cv.metrics], seconds, curve)

    outcomes: dict[str, list[_Outcome]] = {name: [] for name in (BASELINE, *MODELS)}
    jobs = [(fold, name) for fold in range(len(splits)) for name in outcomes]
    with progress_bar(verbose, "Cross-validating", len(jobs)) as progress:
        for outcome, (_, name) in zip(cv.run(run, jobs), jobs, strict=True):
            outcomes[name].append(outcome)
            if progress is not None:
                progress(1)
    scores = {
        name: dict(zip(cv.metrics, np.array([fold.scores for fold in folds]).T, strict=True))
        for name, folds in outcomes.items()
    }
    seconds = {name: float(np.median([fold.seconds for fold in folds])) for name, folds in outcomes.items()}
    by_size = {
        name: Curve(found[0].n_trees, np.concatenate([curve.scores for curve in found]))
        for name, folds in outcomes.items()
        if (found := [fold.curve for fold in folds if fold.curve])
    }
    return Comparison(cv, models, metric, scores, seconds, by_size)


def _ranking_metric(cv: CrossValidation, wanted: str | None) -> str:
    """The metric asked for, or the most telling one that the folds define."""
    if wanted is not None and wanted not in cv.metrics:
        known = ", ".join(cv.metrics)
        raise InputError(f"The metrics for {cv.data.task} are {known}, not {quoted(wanted)}.")
    n_varied = sum(np.ptp(cv.y[test]) > 0 for _, test in cv.folds.splits)
    if wanted in ("auc", "r2") and n_varied < 2:
        raise InputError(f"The metric {wanted} needs folds in which the target varies. Choose another.")
    if wanted is not None or cv.data.task == "regression":
        return wanted or "rmse"
    return "auc" if cv.class_shares.max() > _IMBALANCED and n_varied > 2 else "accuracy"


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


def _curve(cv: CrossValidation, metric: str, model: Any, fitted: Any, split: Split) -> Curve:
    """The fold's score with the first few trees or rounds, then more, up to all."""
    sizes = np.unique(np.geomspace(1, model.n_estimators, _CURVE_POINTS).round().astype(int))
    train, test = split[0], cv.sample(split[1], _CURVE_ROWS)
    X, early, scores = cv.X[test], copy.copy(fitted), []
    for size in sizes:
        if fitted is not None:
            early.ensemble_ = fitted.ensemble_[: size * len(fitted.ensemble_.baseline)]
        scores.append(cv.score(metric, test, cv.predict(early, train, X)))
    return Curve(sizes, np.array([scores]))
