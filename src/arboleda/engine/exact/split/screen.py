"""Rule out most of a large node's cuts before any column is searched, when every column is tried.

The node's rows are summed into the fixed buckets of a `Grid`; of two siblings only the smaller is, and
the other is their parent less that. The sums prove a gain that some cut reaches and bound the cuts of each
bucket. The search then opens only the buckets whose bound reaches that gain. It scores their cuts from the
rows themselves, so the rounding that subtraction brings can cost time, and never a split.
"""

import numpy as np

from arboleda.engine.exact.split.node_histograms import ROUNDING, claim_sheet, fill_root_sheet, has_sheet
from arboleda.engine.exact.workspace import Workspace
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    append,
    count,
    largest,
    load,
    load_pairs,
    magnitude,
    maximum,
    minimum,
    repeat_last,
    splat,
    store,
    sums_through,
    where,
)


@routine
def screen_node(work: Workspace) -> None:
    """Bound every bucket and column of the node in hand, if it has a sheet or is the root."""
    screen, grid, node = work.screen, work.grid, work.node
    if node.index == 0:
        is_classes = work.rules.n_classes > 0
        screen.centre, spread = (0.0, 1.0) if is_classes else (node.values[0], node.rise[0] + node.fall[0])
        screen.weight_error = ROUNDING * node.weight
        screen.gain_error = screen.weight_error * spread * spread
        fill_root_sheet(work)
    screen.is_active = has_sheet(work, node.index, node.depth)
    if not screen.is_active:
        return
    sheet, proven = claim_sheet(work, node.index, node.depth), 0.0
    for column in range(work.table.n_columns):
        screen.column_bounds[column] = np.inf
        if grid.first_bucket[column + 1] > grid.first_bucket[column]:
            proven = max(proven, _bound_column(work, sheet, column))
    screen.floor = proven * (1 - 1e-6) - screen.gain_error - node.tolerance


@inlined
def list_screened_suspects(work: Workspace, column: int) -> int:
    """List the key ranges of the column's buckets that need opening. Returns how many, or -1 for too many."""
    grid, histogram, needed, n = work.grid, work.histogram, screened_gain(work), 0
    for bucket in range(grid.first_bucket[column], grid.first_bucket[column + 1], WIDTH):
        low = load(grid.lows, bucket)
        high = load(grid.highs, bucket)
        is_suspect = load(work.screen.bounds, bucket) >= needed
        # A bucket of one value has one cut, which the empty range after it gives.
        append(histogram.suspect_lows, n, where(low == high, high + 1, low), is_suspect)
        append(histogram.suspect_highs, n, high, is_suspect)
        n += count(is_suspect)
    return n if 8 * n <= grid.first_bucket[column + 1] - grid.first_bucket[column] else -1


@inlined
def screened_gain(work: Workspace) -> float:
    """What a bound must reach for its bucket or column to be worth opening."""
    return max(work.screen.floor, work.best.gain * (1 - 1e-6) - work.screen.gain_error)


@inlined
def _bound_column(work: Workspace, sheet: Floats, column: int) -> float:
    """Set the bounds of a column and its buckets, and return a gain that one of its cuts surely reaches."""
    screen, grid, node, is_classes = work.screen, work.grid, work.node, work.rules.n_classes > 0
    is_mirrored = is_classes and node.n_channels == 2
    carries, whole, error = screen.carries, node.weight, screen.weight_error
    scale = 2 * whole if is_mirrored else whole
    spread = 1.0 if is_classes else max(node.rise[0], node.fall[0])
    # A side of this weight has rows enough for a leaf.
    sure_weight = max(node.min_side_weight, work.tree.heaviest * (work.rules.min_leaf_rows - 1)) + 1e3 * error
    for channel in range(node.n_channels):
        store(carries, channel * WIDTH, splat(0.0))
    carry, proven, highest = splat(0.0), splat(0.0), splat(-1.0)
    for bucket in range(grid.first_bucket[column], grid.first_bucket[column + 1], WIDTH):
        cells = sheet[bucket if is_classes else 2 * bucket :]
        weight = _weights(work, cells)
        is_mixed = load(grid.lows, bucket) < load(grid.highs, bucket)
        squares, reach_squares, reach_sum = splat(0.0), splat(0.0), splat(0.0)
        for channel in range(int(is_mirrored), node.n_channels):
            positive, negative = _residuals(work, cells, weight, channel)
            through, before = sums_through(positive - negative), load(carries, channel * WIDTH)
            store(carries, channel * WIDTH, before + repeat_last(through))
            left_sum = through + before
            reach = where(is_mixed, maximum(left_sum + negative, positive - left_sum), magnitude(left_sum))
            squares = squares + left_sum * left_sum
            reach_squares = reach_squares + reach * reach
            reach_sum = reach_sum + reach
        through = sums_through(weight)
        left, carry = through + carry, carry + repeat_last(through)
        least_left, right = where(is_mixed, left - weight, left), whole - left
        gain = squares * scale / (left * right + whole * error)
        proven = where(minimum(left, right) >= sure_weight, maximum(proven, gain), proven)
        balance = minimum(left * right, least_left * (whole - least_left)) - whole * error
        # Near either end the balance vanishes, but the mean residual of a side is at most the spread.
        capped = reach_sum * spread / maximum(maximum(least_left, right), 1e-300)
        bound = minimum(reach_squares / maximum(balance, 1e-300), capped)
        # An empty bucket only repeats the cut before it.
        bound = where(weight > 1e-3 * error, bound * scale, 0.0)
        store(screen.bounds, bucket, bound)
        highest = maximum(highest, bound)
    screen.column_bounds[column] = largest(highest)
    return largest(proven)


@inlined
def _weights(work: Workspace, cells: Floats) -> Lanes:
    if work.rules.n_classes == 0:
        return load_pairs(cells, 0)[0] + load_pairs(cells, work.screen.plane_size)[0]
    weights = splat(0.0)
    for channel in range(work.node.n_channels):
        weights = weights + load(cells, work.screen.plane_size * work.node.classes[channel])
    return weights


@inlined
def _residuals(work: Workspace, cells: Floats, weight: Lanes, channel: int) -> tuple[Lanes, Lanes]:
    """By bucket, limits on how far its rows raise and lower the sum of residuals about the node's mean."""
    node, plane_size = work.node, work.screen.plane_size
    if work.rules.n_classes > 0:
        own, share = load(cells, plane_size * node.classes[channel]), node.values[channel]
        return own * (1 - share), (weight - own) * share
    shift = node.values[0] - work.screen.centre
    above, below = load_pairs(cells, 0)[1], load_pairs(cells, plane_size)[1]
    return above + weight * max(-shift, 0.0), below + weight * max(shift, 0.0)
