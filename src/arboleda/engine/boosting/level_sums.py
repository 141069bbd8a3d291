"""Sum the derivatives of the loss by a category's level."""

from arboleda.engine.boosting.objectives import Objective, differentiate
from arboleda.engine.runtime.allocation import scratch, zeros
from arboleda.engine.runtime.arrays import Flags, Floats, Ints
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.lanes import WIDTH, add_at, as_ints, load, store, where

_BLOCK = 64 * WIDTH


def sum_by_level(
    objective: Objective, column: int, is_training: Flags, levels: Ints, n_levels: int
) -> Floats:
    """The training rows' negative gradients, the squares of those, and hessians, as (3, levels)."""
    sums = zeros(3 * n_levels)[: 3 * n_levels].reshape(3, n_levels)
    _sum_by_level(objective, column, is_training, levels, scratch(3 * _BLOCK), sums)
    return sums


@kernel
def _sum_by_level(
    objective: Objective, column: int, is_training: Flags, levels: Ints, block: Floats, sums: Floats
) -> None:
    for first in range(0, len(levels), _BLOCK):
        n = min(_BLOCK, len(levels) - first)
        for i in range(0, n, WIDTH):
            _, gradient, hessian = differentiate(objective, first + i, column)
            counts = as_ints(load(is_training, first + i)) != 0
            store(block, i, where(counts, gradient, 0.0))
            store(block, _BLOCK + i, where(counts, gradient * gradient, 0.0))
            store(block, 2 * _BLOCK + i, where(counts, hessian, 0.0))
        for part in range(3):
            add_at(sums[part], levels[first:], block[part * _BLOCK :], n)
