"""Calibration and thresholds from Python."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from arboleda.estimators.common.base import Estimator
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.methods.calibration import Threshold
from arboleda.study.decide.decision import Decision
from arboleda.study.decide.goal import Goal
from arboleda.study.decide.threshold import class_code, positive_code
from arboleda.study.held_out import HeldOut, no_skill, out_of_fold, own_predictions, scores_itself
from arboleda.study.in_memory import callers_rows
from arboleda.study.models import train


def calibrate(
    model: Any,
    X: Any,
    y: Any,
    *,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    times: Any = None,
    random_state: int = 0,
) -> Any:
    """A copy of the classifier, fitted to X and y, with calibrated probabilities and any threshold.

    The threshold is for two classes. It makes the mistakes cheapest, or reaches the `precision` or `recall`,
    for the class `positive`, by default the rarer. A cost that is left out is 1.
    Both are learned out of bag if the model has `oob_score`, and otherwise out of fold. `groups` and `times`
    keep the folds honest, as in `compare`.
    """
    if not isinstance(model, Estimator) or not is_classifier(model):
        raise TypeError(f"calibrate takes one of Arboleda's classifiers, not a {type(model).__name__}.")
    goal = Goal(positive, miss_cost, false_alarm_cost, precision, recall)
    data = callers_rows(X, y, "classification", sample_weight, groups, times)
    classes = np.unique(data.y)
    code = positive_code(goal, classes, no_skill(data, classes))
    fitted = train(clone(model), data, random_state)
    if scores_itself(model, data):
        held_out = HeldOut.of(data, classes, own_predictions(fitted))
    else:
        held_out = out_of_fold(model, data, classes, random_state)
    return Decision.learn(fitted, held_out, classes, goal, code).applied_to(fitted)


def with_threshold(model: Any, threshold: float | None, *, positive: Any = None) -> Any:
    """A copy of a fitted classifier that predicts `positive` wherever it has at least this probability.

    By default `positive` is the model's `positive_class_`. None for the threshold gives the likeliest class.
    """
    fitted = FittedModel(model, "with_threshold")
    if fitted.ensemble.n_classes != 2:
        raise InputError(Option("threshold"), " needs a model of two classes.")
    if threshold is None:
        return fitted.with_threshold(None)
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise InputError(Option("threshold"), f" is a probability from 0 to 1, not {threshold!r}.")
    return fitted.with_threshold(Threshold(positive_of(fitted.estimator, positive), float(threshold)))


def positive_of(model: Any, label: Any = None) -> int:
    """The code of the class that `label` names, or else of the fitted model's `positive_class_`."""
    return class_code(model.positive_class_ if label is None else label, model.classes_)
