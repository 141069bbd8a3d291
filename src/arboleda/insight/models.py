"""What every question needs to know about the model that it is put to."""

from dataclasses import replace
from typing import Any

import numpy as np

from arboleda.estimators.common.base import Estimator
from arboleda.estimators.common.fingerprint import check_training_table
from arboleda.estimators.common.snapshot import snapshot
from arboleda.methods.bagging import Bag
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.problem import Problem, checked_weights


def as_it_is_now(model: Any) -> Any:
    """So that a fit in another thread cannot change the model halfway through an answer."""
    return snapshot(model) if isinstance(model, Estimator) else model


def ensemble_of(model: Any, question: str) -> Ensemble:
    if not isinstance(model, Estimator):
        kind = f"{type(model).__module__}.{type(model).__name__}"
        raise TypeError(f"{question} takes one of Arboleda's estimators, not a {kind}.")
    if model._schema and "ensemble_" not in vars(model):
        raise TypeError(
            f"{question} needs trees alone, and this {type(model).__name__} holds other learners."
        )
    return model.ensemble_


def scores_are_a_sum(model: Estimator) -> bool:
    """Whether the model's scores are its trees' weighted sum, with no median or other estimator."""
    return "ensemble_" in vars(model) and model.ensemble_.rule != "median"


def column_names(model: Estimator) -> list[str]:
    return list(model._schema.names or (f"x{index}" for index in range(model.n_features_in_)))


def forest_and_table(
    model: Any, X: Any, y: Any, sample_weight: Any, question: str
) -> tuple[Ensemble, Bag, Problem]:
    """A forest with its draws and its training table, in which rows that no tree could draw weigh nothing."""
    forest, problem = ensemble_of(model, question), check_training_table(model, X, y)
    rows, weights = model.bag_.rows, checked_weights(sample_weight, problem.n_rows)
    if not rows.leaves_rows_out:
        raise ValueError(
            f"{question} needs out-of-bag rows, and every tree saw all. Fit with bootstrap=True."
        )
    if rows.unit_of_row is not None:
        weights = np.where(rows.unit_of_row < rows.n_units, weights, 0.0)
    return forest, model.bag_, replace(problem, weights=weights)
