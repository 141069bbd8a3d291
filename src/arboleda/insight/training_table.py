"""What every out-of-bag question starts from."""

from dataclasses import replace
from typing import Any

import numpy as np

from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.methods.bagging import Bag
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.problem import Problem, checked_weights


def forest_and_table(model: FittedModel, X: Any, y: Any, sample_weight: Any) -> tuple[Ensemble, Bag, Problem]:
    """A forest with its draws and its training table, in which rows that no tree could draw weigh nothing."""
    forest, problem = model.ensemble, model.training_problem(X, y)
    bag, weights = model.estimator.bag_, checked_weights(sample_weight, problem.n_rows)
    if not bag.rows.leaves_rows_out:
        raise ValueError(
            f"{model.caller} needs out-of-bag rows, and every tree saw all. Fit with bootstrap=True."
        )
    if bag.rows.unit_of_row is not None:
        weights = np.where(bag.rows.unit_of_row < bag.rows.n_units, weights, 0.0)
    return forest, bag, replace(problem, weights=weights)
