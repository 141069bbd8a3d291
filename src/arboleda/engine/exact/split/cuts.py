"""The two sides of the cut after each bin of a histogram."""

import numpy as np

from arboleda.engine.exact.rules import Rules
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    load,
    repeat_first,
    repeat_last,
    splat,
    store,
    sums_after,
    sums_through,
    whole_vectors,
)

NO_GAIN = -np.inf


@struct
class Cuts:
    gain: Floats
    left_weight: Floats
    right_weight: Floats
    left_rows: Floats
    right_rows: Floats
    """Counted only if leaves have a least number of rows."""
    left_sum: Floats
    right_sum: Floats
    """Of one channel."""
    left_value: Floats
    right_value: Floats
    """What each side would predict. Only for a monotonic constraint, or a criterion that is not additive."""
    left_majority: Floats
    right_majority: Floats
    """The weight of each side's heaviest class, for a criterion that asks."""


def new_cuts(rules: Rules, room: int) -> Cuts:
    rows = room * (rules.min_leaf_rows > 1)
    values = room * (rules.is_constrained or not rules.criterion.is_additive)
    majorities = room * (rules.n_classes > 0 and not rules.criterion.is_squared_error)
    return allocate(
        Cuts,
        room,
        left_rows=rows,
        right_rows=rows,
        left_value=values,
        right_value=values,
        left_majority=majorities,
        right_majority=majorities,
    )


@inlined
def sum_sides(by_bin: Floats, n_bins: int, left: Floats, right: Floats) -> None:
    """Each side is summed from its own end, so a light one keeps its precision."""
    sum_sides_of_whole(by_bin, n_bins, 0.0, left, right)
    sum_from_right(by_bin, n_bins, right)


@inlined
def sum_sides_of_whole(by_bin: Floats, n_bins: int, whole: float, left: Floats, right: Floats) -> None:
    """Quicker: the right side is the whole less the left."""
    carry = splat(0.0)
    for bin in range(0, n_bins, WIDTH):
        through = sums_through(load(by_bin, bin))
        store(left, bin, through + carry)
        store(right, bin, whole - (through + carry))
        carry = carry + repeat_last(through)


@routine
def sum_from_right(by_bin: Floats, n_bins: int, right: Floats) -> None:
    carry = splat(0.0)
    for bin in range(whole_vectors(n_bins) - WIDTH, -1, -WIDTH):
        here = load(by_bin, bin)
        after = sums_after(here)
        store(right, bin, after + carry)
        carry = carry + repeat_first(after + here)
