"""Knowing a training table again. An out-of-bag answer about any other rows would be wrong, or leak."""

import zlib
from typing import Any

import numpy as np

from arboleda.engine.data.checksum import checksum
from arboleda.methods.problem import Problem


def fingerprint(problem: Problem) -> int:
    """A checksum of every target and every cell of X. X's storage does not count."""
    return checksum(problem.X) ^ fingerprint_of_targets(problem)


def fingerprint_of_targets(problem: Problem) -> int:
    return zlib.crc32(np.ascontiguousarray(problem.targets).data, problem.X.shape[1])


def check_training_table(model: Any, X: Any, y: Any) -> Problem:
    """X and y as `model` encoded them, if they are the rows that it was fitted on, in the same order.

    The problem's weights are those of `class_weight` alone.
    """
    matrix = model._matrix(X)
    if getattr(model, "bag_", None) is None:
        raise ValueError(
            f"This {type(model).__name__} has no out-of-bag rows: only a forest or a bagged model does, "
            "and only if all of its members were drawn from one table in one way."
        )
    problem = model._problem(matrix, y)
    if problem.n_rows != model.bag_.rows.n_rows or fingerprint(problem) != model.fingerprint_:
        raise ValueError(
            f"Out-of-bag answers need the {model.bag_.rows.n_rows} rows that the model was fitted on, "
            "in the same order, and X and y differ from those."
        )
    return problem
