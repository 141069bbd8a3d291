"""Questions to an estimator that need no fit."""

import copy
from typing import Any

from arboleda.estimators.auto import Auto
from arboleda.estimators.common.base import Classifier, Estimator
from arboleda.estimators.common.learners import OfLearners
from arboleda.estimators.common.staged import Staged
from arboleda.table.schema import Schema


def check_parameters(model: Estimator) -> None:
    """Raise now the error that `fit` would raise for a parameter's value."""
    model._validate_params()


def held_out_share(model: Estimator, n_rows: int) -> float:
    """Of so many rows, the share that a fit would hold out to stop early."""
    return model._held_out_share(n_rows) if isinstance(model, Staged) else 0.0


def is_boosted(model: Estimator) -> bool:
    return isinstance(model, Staged | Auto)


def is_auto(model: Estimator) -> bool:
    """Whether it is the default model, whose fit holds rows out by their groups and times and scores them."""
    return isinstance(model, Auto)


def for_encoded_table(model: Estimator, schema: Schema) -> Any:
    """A copy to fit to a matrix that this schema encoded, which knows its categories and dates."""
    twin: Any = copy.copy(model)
    twin.categorical_features = schema.categorical if schema.has_categories else None
    if isinstance(twin, Auto):
        twin._encoded_dates = schema.dates
    return twin


def calibrates_itself(model: Classifier) -> bool:
    return model._calibrates_itself


def class_weight_of(model: Classifier) -> Any:
    """The parameter, whether it was set on the model or on its learner."""
    given = model.get_params()
    return given.get("class_weight") or given.get("estimator__class_weight")


def has_own_fit(model: Estimator) -> bool:
    """Whether it is of a user's subclass that overrides `fit`."""
    owner = next(kind for kind in type(model).__mro__ if "fit" in vars(kind))
    return not owner.__module__.startswith("arboleda.")


def has_other_learner(model: Estimator) -> bool:
    """Whether it is an ensemble of some learner that is not a plain tree."""
    return isinstance(model, OfLearners) and model._engine_tree() is None
