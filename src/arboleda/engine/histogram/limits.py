"""The rules that a tree grows by."""

from arboleda.engine.runtime.arrays import Ints, Longs
from arboleda.engine.runtime.compiler import struct


@struct
class Limits:
    max_depth: int
    max_leaves: int
    is_leaf_wise: bool
    """Whether `max_leaves` may bind, so that the order of the splits matters."""
    min_leaf_rows: int
    min_leaf_hessian: float
    l2: float
    learning_rate: float
    longest_step: float
    subsample: float
    max_features: float
    """The share of the features that each node tries."""
    monotonic: Longs
    """By column of X: 1 if scores may only rise with it, -1 if only fall, else 0."""
    most_interacting: int
    """How many different features a path from the root may test."""
    n_groups: int
    group_starts: Longs
    group_columns: Ints
    """If there are groups, the columns that a path tests must all be in one of them."""
