"""What a tree predicts, and the rules that it grows by."""

from arboleda.engine.runtime.arrays import Longs
from arboleda.engine.runtime.compiler import struct

SQUARES = 0
"""Squared error. On class indicators it is Gini."""
LOGS = 1
"""Poisson deviance. On class indicators it is entropy."""
ERRORS = 2
"""Weighted misclassification."""
DISTANCES = 3
"""Absolute error."""

TIE = 1e-10
"""Gains that differ by less than this fraction of the node's loss are equal."""

UNLIMITED = 2**31 - 1


@struct
class Rules:
    criterion: int
    n_classes: int
    """How many classes the target's codes stand for; 0 if the targets are numbers."""
    n_outputs: int
    impurity_scale: float
    """Turns the summed loss for a unit of weight into the impurity that is reported."""
    needs_positive_sums: bool
    max_depth: int
    max_leaves: int
    min_rows_to_split: int
    min_leaf_rows: int
    min_leaf_fraction: float
    min_decrease: float
    max_features: int
    has_every_column: bool
    """False if each tree is given only some columns."""
    shuffles_features: bool
    cuts_at_random: bool
    monotonic: Longs
    """For each column: 1 if predictions may only rise with it, -1 if only fall, else 0."""
