"""Questions to an estimator that need no fit."""

from arboleda.estimators.common.base import Estimator
from arboleda.estimators.common.learners import OfLearners


def check_parameters(model: Estimator) -> None:
    """Raise now the error that `fit` would raise for a parameter's value."""
    model._validate_params()


def has_own_fit(model: Estimator) -> bool:
    """Whether it is of a user's subclass that overrides `fit`."""
    owner = next(kind for kind in type(model).__mro__ if "fit" in vars(kind))
    return not owner.__module__.startswith("arboleda.")


def has_other_learner(model: Estimator) -> bool:
    """Whether it is an ensemble of some learner that is not a plain tree."""
    return isinstance(model, OfLearners) and model._engine_tree() is None
