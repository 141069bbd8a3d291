"""What a tree predicts, and the rules that it grows by."""

from functools import cached_property

from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.runtime.arrays import Longs
from arboleda.engine.runtime.compiler import struct
from arboleda.engine.runtime.lanes import WIDTH

TIE = 1e-10
"""Gains that differ by less than this fraction of the node's loss are equal."""

UNLIMITED = 2**31 - 1


@struct
class Rules:
    criterion: Criterion
    fallback: Criterion
    """Chooses the cut where `criterion` sees no gain in any. Most criteria are their own."""
    n_classes: int
    """How many classes the target's codes stand for; 0 if the targets are numbers."""
    n_outputs: int
    impurity_scale: float
    """Turns the summed loss for a unit of weight into the impurity that is reported."""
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

    @property
    def most_channels(self) -> int:
        return max(self.n_classes, self.n_outputs)

    @cached_property
    def is_constrained(self) -> bool:
        return bool(self.monotonic.any())

    def room_for(self, n_rows: int) -> int:
        """The length of an array by row: for these rows, their aggregate rows and a last vector."""
        return (n_rows + 3 * self.most_channels + 64) // WIDTH * WIDTH + 4 * WIDTH
