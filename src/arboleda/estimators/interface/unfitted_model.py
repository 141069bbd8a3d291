"""Questions to an estimator that need no fit."""

from arboleda.estimators.common.base import Estimator
from arboleda.estimators.common.learners import OfLearners


def check_parameters(model: Estimator) -> None:
    """Raise now the error that `fit` would raise for a parameter's value."""
    model._validate_params()


def has_other_learner(model: Estimator) -> bool:
    """Whether it is an ensemble of some learner that is not a plain tree."""
    return isinstance(model, OfLearners) and model._engine_tree() is None
