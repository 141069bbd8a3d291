"""Turn sums by slot into sums on the left and the right of each cut."""

from arboleda.engine.exact.split.histogram import whole_vectors
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    load,
    repeat_first,
    repeat_last,
    splat,
    store,
    sums_after,
    sums_through,
)


@inlined
def sum_sides(
    cells: Floats, used: int, whole: float, may_subtract: bool, left: Floats, right: Floats
) -> None:
    carry = splat(0.0)
    for slot in range(0, used, WIDTH):
        through = sums_through(load(cells, slot))
        store(left, slot, through + carry)
        store(right, slot, whole - (through + carry))
        carry = carry + repeat_last(through)
    if not may_subtract:
        sum_from_right(cells, used, right)


@routine
def sum_from_right(cells: Floats, used: int, right: Floats) -> None:
    carry = splat(0.0)
    for slot in range(whole_vectors(used) - WIDTH, -1, -WIDTH):
        here = load(cells, slot)
        after = sums_after(here)
        store(right, slot, after + carry)
        carry = carry + repeat_first(after + here)
