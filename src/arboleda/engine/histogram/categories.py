"""Put a categorical feature's bins in order, once for each tree, so that it can be cut like a number.

The order is that of the steps that the bins would take. A bin with few rows is drawn toward the middle.
"""

import numpy as np

from arboleda.engine.data.binned_table import BinnedTable
from arboleda.engine.histogram.gradients import Packing, count_of, gradient_of, hessian_of
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import CELLS_BY_FEATURE, Bytes, Floats, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import WIDTH, count, load, numbered

PRIOR_ROWS = 10
"""A bin's step is shrunk as if it had this many more rows, with no gradient."""


@struct
class BinOrders:
    starts: Longs
    positions: Bytes
    """For each categorical feature, from its start: each bin's position, from 1. NaN's is 0."""
    steps: Floats
    spare_cells: Longs
    """One feature's worth for each thread."""


def new_bin_orders(table: BinnedTable, n_threads: int) -> BinOrders:
    if not np.count_nonzero(table.n_levels):
        return allocate(BinOrders)
    starts = np.append(0, ((table.n_levels > 0) * CELLS_BY_FEATURE).cumsum())
    return allocate(BinOrders, 2 * n_threads * CELLS_BY_FEATURE, starts=starts, positions=int(starts[-1]))


@inlined
def positions_of(orders: BinOrders, feature: int) -> Bytes:
    return orders.positions[orders.starts[feature] :]


@routine
def order_bins(
    orders: BinOrders,
    feature: int,
    n_bins: int,
    cells: Longs,
    packing: Packing,
    first: int,
    second: int,
    thread: int,
) -> None:
    """From the root's cells, and the sums of its words."""
    positions, steps = positions_of(orders, feature), orders.steps[thread * 2 * CELLS_BY_FEATURE :]
    whole_hessian = hessian_of(packing, second) + 1e-100
    whole_step, prior = (
        gradient_of(packing, first) / whole_hessian,
        PRIOR_ROWS * whole_hessian / max(count_of(packing, second), 1),
    )
    for bin in range(n_bins):
        cell = cells[(bin + 1) * packing.n_words :]
        hessian = hessian_of(packing, cell[packing.n_words - 1])
        steps[bin] = (gradient_of(packing, cell[0]) - hessian * whole_step) / (hessian + prior)
    positions[0] = 0
    for bin in range(n_bins):
        n_before = 0
        for other in range(0, n_bins, WIDTH):
            is_tied_before = (load(steps, other) == steps[bin]) & (numbered(other) < bin)
            n_before += count(
                ((load(steps, other) < steps[bin]) & (numbered(other) < n_bins)) | is_tied_before
            )
        positions[bin + 1] = n_before + 1


@routine
def arrange_cells(
    orders: BinOrders, feature: int, n_bins: int, n_words: int, cells: Longs, thread: int
) -> None:
    """Move each bin's cell to its position."""
    positions, spare = positions_of(orders, feature), orders.spare_cells[thread * 2 * CELLS_BY_FEATURE :]
    for word in range((n_bins + 1) * n_words):
        spare[word] = cells[word]
    for bin in range(1, n_bins + 1):
        to = int(positions[bin]) * n_words
        cells[to], cells[to + n_words - 1] = spare[bin * n_words], spare[bin * n_words + n_words - 1]
