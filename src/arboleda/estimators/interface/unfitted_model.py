"""Questions to an estimator that need no fit."""

from typing import Any

from arboleda.estimators.common.base import Classifier, Estimator
from arboleda.estimators.common.learners import OfLearners
from arboleda.estimators.common.staged import Staged


def check_parameters(model: Estimator) -> None:
    """Raise now the error that `fit` would raise for a parameter's value."""
    model._validate_params()


def held_out_share(model: Estimator, n_rows: int) -> float:
    """Of so many rows, the share that a fit would hold out to stop early."""
    return model._held_out_share(n_rows) if isinstance(model, Staged) else 0.0


def is_boosted(model: Estimator) -> bool:
    return isinstance(model, Staged)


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
