"""The estimator that a name such as "forest" stands for, and how it is fitted to a dataset."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

import arboleda
from arboleda.estimators.interface.forest_fit import ForestGrower, fit_with
from arboleda.estimators.interface.unfitted_model import check_parameters, held_out_share, is_auto
from arboleda.files.dataset import Dataset
from arboleda.files.names import suggestion
from arboleda.files.options import Task
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.study.holdout import split_once

FAMILIES = {
    "auto": "Auto",
    "tree": "DecisionTree",
    "bagging": "Bagging",
    "forest": "RandomForest",
    "adaboost": "AdaBoost",
    "gradient": "GradientBoosting",
    "hist": "HistGradientBoosting",
    "quantile": "RandomForestQuantile",
}
_OF_LEARNERS = ("bagging", "adaboost")


def make_model(name: str, task: Task, settings: Mapping[str, Any] | None = None, seed: int = 0) -> Any:
    """An unfitted estimator at its defaults, but with 100 trees, every core and any out-of-bag score."""
    if name not in FAMILIES:
        raise InputError(
            f"--model: there is no model {quoted(name)}. {suggestion(name, [*FAMILIES], 'model')}"
        )
    if name == "quantile" and task == "classification":
        raise InputError("--model quantile predicts numbers. If the target is one, add --task regression.")
    settings = dict(settings or {})
    model = _at_defaults(name, task)
    usual = {
        "n_estimators": 100,
        "n_jobs": -1,
        "random_state": seed,
        "default_quantiles": "mean",  # What a quantile forest's out-of-bag score is the score of.
        "oob_score": settings.get("bootstrap", True),
    }
    model.set_params(**{key: value for key, value in usual.items() if key in model.get_params()})
    if name in _OF_LEARNERS and any(key not in model.get_params() for key in settings):
        # What the ensemble itself does not take is meant for its trees, as max_depth is.
        depth = None if name == "bagging" else 1 if task == "classification" else 3
        model.set_params(estimator=_at_defaults("tree", task).set_params(max_depth=depth))
    known = model.get_params()
    for key, value in settings.items():
        if key not in known and f"estimator__{key}" not in known:
            names = setting_names(name, task)
            raise InputError(
                Option("settings"),
                f": {name} has no setting {quoted(key)}. {suggestion(key, names, 'setting')}",
            )
        model.set_params(**{key if key in known else f"estimator__{key}": value})
        check_parameters(model)
    if np.ndim(settings.get("default_quantiles", "mean")):
        raise InputError(
            "--set: default_quantiles takes one quantile here. For bounds, predict with --interval."
        )
    return model


def setting_names(name: str, task: Task) -> list[str]:
    """The settings that `make_model` takes: the model's own, and those of its trees."""
    owners = [name, "tree"] if name in _OF_LEARNERS else [name]
    return sorted({key for owner in owners for key in _at_defaults(owner, task).get_params()})


def _at_defaults(name: str, task: Task) -> Any:
    return getattr(arboleda, FAMILIES[name] + ("Classifier" if task == "classification" else "Regressor"))()


def has_out_of_bag(model: Any) -> bool:
    return bool(model.get_params().get("oob_score"))


def train(model: Any, data: Dataset, seed: int = 0, grower: ForestGrower | None = None) -> Any:
    """Fit the model so that its own scoring, for a score or to stop early, respects groups and time.

    A `grower` grows a forest's trees somewhere else.
    """
    extras: dict[str, Any] = {}
    if is_auto(model):
        extras = {"groups": data.groups, "times": data.times}
    elif has_out_of_bag(model) and data.groups is not None:
        extras = {"groups": data.groups}
    elif (data.groups is not None or data.times is not None) and (share := held_out_share(model, len(data))):
        data, check = split_once(data, seed, share)
        if data.task == "classification":
            check = check.take(np.flatnonzero(np.isin(check.y, data.y)))
        extras = {"X_val": check.X, "y_val": check.y, "sample_weight_val": check.weights}
    fit = model.fit if grower is None else partial(fit_with, grower, model)
    return fit(data.X, data.y, sample_weight=data.weights, **extras)
