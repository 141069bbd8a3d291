"""Rule out most of a large node's cuts before any column is searched, when every column is tried.

The node's histogram proves a gain that some cut reaches, and bounds the cuts of each bin. The search then
opens only the bins whose bound reaches that gain. It scores their cuts from the rows themselves, so the
rounding that comes from subtracting histograms can cost time, and never a split.
"""

import math

import numpy as np

from arboleda.engine.data.bins import FixedBins, make_bins
from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.exact.criteria.squared_error import gain_of, reach_of
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import Rules
from arboleda.engine.exact.split.bounds import KeyRanges, append_ranges
from arboleda.engine.exact.split.node_histograms import (
    ROUNDING,
    NodeHistograms,
    fill_root_histogram,
    has_histogram,
    histogram_of,
    new_node_histograms,
)
from arboleda.engine.runtime.allocation import allocate, unused
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import COMPILED, inlined, routine, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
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

_FEWEST_ROWS = 128 if COMPILED else 1024
_MOST_CELLS = 1 << 27
"""Bins take as much memory as the ranks, so the largest tables go without."""

_MOST_CLASSES = 64
_MOST_BINS = 512


@struct
class Screen:
    is_enabled: bool
    histograms: NodeHistograms
    weight_error: float
    gain_error: float
    """More than rounding can have moved a weight or a gain."""
    is_active: bool
    """Whether the node in hand has a histogram, and so the following."""
    proven_gain: float
    bin_bounds: Floats
    column_bounds: Floats
    """Infinite for a column that has no bins."""
    sums_so_far: Floats
    """A vector for each channel."""


def bins_to_screen_by(table: RankedTable, rules: Rules, grows_many: bool) -> FixedBins:
    """None, unless many trees will try every cut of every column. One tree does not repay making them."""
    n_rows, n_columns = table.n_rows, table.n_columns
    tries_all = rules.max_features == n_columns > 1 and rules.has_every_column and not rules.cuts_at_random
    is_one_target = (
        rules.criterion.is_squared_error and rules.n_outputs == 1 and rules.n_classes <= _MOST_CLASSES
    )
    is_sized = n_rows >= _FEWEST_ROWS and n_rows * n_columns <= _MOST_CELLS
    if not (grows_many and tries_all and is_one_target and is_sized) or table.is_sparse:
        return unused(FixedBins)
    n_bins = min(int(2 * math.sqrt(n_rows)), _MOST_BINS)
    if rules.max_depth == 1:
        # Finer bins leave fewer to open, and a stump bounds them only once.
        n_bins = min(max(n_rows // (6 * (rules.n_classes or 8)), n_bins), 3 * n_bins)
    return make_bins(table, (table.n_levels == 0) & (rules.monotonic == 0), n_bins)


def new_screen(bins: FixedBins, rules: Rules, room: int) -> Screen:
    if bins.n_bins == 0:
        return unused(Screen)
    return allocate(
        Screen,
        is_enabled=True,
        histograms=new_node_histograms(bins, rules, room),
        bin_bounds=bins.n_bins,
        column_bounds=bins.n_columns,
        sums_so_far=WIDTH * rules.most_channels,
    )


@routine
def screen_node(screen: Screen, node: Node, heaviest_row: float) -> None:
    """Bound every bin and column of the node, if it has a histogram or is the root."""
    histograms, bins = screen.histograms, screen.histograms.bins
    if node.index == 0:
        spread = 1.0 if node.has_classes else node.rise[0] + node.fall[0]
        screen.weight_error = ROUNDING * node.weight
        screen.gain_error = screen.weight_error * spread * spread
        fill_root_histogram(histograms, node)
    screen.is_active = has_histogram(histograms, node)
    if not screen.is_active:
        return
    # A side of this weight has rows enough for a leaf.
    sure_weight = (
        max(node.min_side_weight, heaviest_row * (node.min_side_rows - 1)) + 1e3 * screen.weight_error
    )
    cells, proven = histogram_of(histograms, node), 0.0
    for column in range(bins.n_columns):
        screen.column_bounds[column] = np.inf
        if bins.first_bin[column + 1] > bins.first_bin[column]:
            proven = max(proven, _bound_column(screen, node, cells, column, sure_weight))
    screen.proven_gain = _surely_reached(screen, proven) - node.tolerance


@inlined
def is_screened(screen: Screen, column: int) -> bool:
    return screen.is_active and screen.column_bounds[column] < np.inf


@inlined
def is_ruled_out(screen: Screen, column: int, best_gain: float) -> bool:
    return screen.is_active and screen.column_bounds[column] < _needed_bound(screen, best_gain)


@inlined
def list_screened_bins(screen: Screen, column: int, best_gain: float, found: KeyRanges) -> bool:
    """List the column's candidate bins. Returns False if there are so many that a whole search is better."""
    bins, needed, found.n = screen.histograms.bins, _needed_bound(screen, best_gain), 0
    first, last = bins.first_bin[column], bins.first_bin[column + 1]
    for bin in range(first, last, WIDTH):
        low, high = load(bins.lows, bin), load(bins.highs, bin)
        # A bin of one value has one cut, which the empty range after it gives.
        append_ranges(found, where(low == high, high + 1, low), high, load(screen.bin_bounds, bin) >= needed)
    return 8 * found.n <= last - first


@inlined
def _needed_bound(screen: Screen, best_gain: float) -> float:
    """What a bound must reach for its bin or column to be worth opening."""
    return max(screen.proven_gain, _surely_reached(screen, best_gain))


@inlined
def _surely_reached(screen: Screen, gain: float) -> float:
    return gain * (1 - 1e-6) - screen.gain_error


@inlined
def _bound_column(screen: Screen, node: Node, cells: Floats, column: int, sure_weight: float) -> float:
    """Set the bounds of a column and its bins, and return a gain that one of its cuts reaches."""
    histograms, bins, whole, error = (
        screen.histograms,
        screen.histograms.bins,
        node.weight,
        screen.weight_error,
    )
    is_mirrored = node.has_classes and node.n_channels == 2
    scale = 2 * whole if is_mirrored else whole
    spread = 1.0 if node.has_classes else max(node.rise[0], node.fall[0])
    for channel in range(node.n_channels):
        store(screen.sums_so_far, channel * WIDTH, splat(0.0))
    weight_so_far, proven, highest = splat(0.0), splat(0.0), splat(-1.0)
    for bin in range(bins.first_bin[column], bins.first_bin[column + 1], WIDTH):
        own_cells = cells[bin if node.has_classes else 2 * bin :]
        weight = _weights(own_cells, histograms.plane_size, node)
        is_mixed = load(bins.lows, bin) < load(bins.highs, bin)
        squares, reach_squares, reach_sum = splat(0.0), splat(0.0), splat(0.0)
        for channel in range(int(is_mirrored), node.n_channels):
            positive, negative = _residuals(own_cells, histograms, node, weight, channel)
            through, before = sums_through(positive - negative), load(screen.sums_so_far, channel * WIDTH)
            store(screen.sums_so_far, channel * WIDTH, before + repeat_last(through))
            left_sum = through + before
            reach = where(is_mixed, reach_of(left_sum, positive, negative), magnitude(left_sum))
            squares = squares + left_sum * left_sum
            reach_squares = reach_squares + reach * reach
            reach_sum = reach_sum + reach
        through = sums_through(weight)
        left, weight_so_far = through + weight_so_far, weight_so_far + repeat_last(through)
        least_left, right = where(is_mixed, left - weight, left), whole - left
        gain = gain_of(squares, scale, left * right + whole * error)
        proven = where(minimum(left, right) >= sure_weight, maximum(proven, gain), proven)
        balance = minimum(left * right, least_left * (whole - least_left)) - whole * error
        # Near either end the balance vanishes, but the mean residual of a side is at most the spread.
        cap = reach_sum * spread * scale / maximum(maximum(least_left, right), 1e-300)
        bound = minimum(gain_of(reach_squares, scale, maximum(balance, 1e-300)), cap)
        # An empty bin only repeats the cut before it.
        bound = where(weight > 1e-3 * error, bound, 0.0)
        store(screen.bin_bounds, bin, bound)
        highest = maximum(highest, bound)
    screen.column_bounds[column] = largest(highest)
    return largest(proven)


@inlined
def _weights(cells: Floats, plane_size: int, node: Node) -> Lanes:
    if not node.has_classes:
        return load_pairs(cells, 0)[0] + load_pairs(cells, plane_size)[0]
    weights = splat(0.0)
    for channel in range(node.n_channels):
        weights = weights + load(cells, plane_size * node.classes[channel])
    return weights


@inlined
def _residuals(
    cells: Floats, histograms: NodeHistograms, node: Node, weight: Lanes, channel: int
) -> tuple[Lanes, Lanes]:
    """By bin, limits on how far its rows raise and lower the sum of residuals about the node's mean."""
    if node.has_classes:
        own, share = load(cells, histograms.plane_size * node.classes[channel]), node.means[channel]
        return own * (1 - share), (weight - own) * share
    shift = node.means[0] - histograms.centre
    above, below = load_pairs(cells, 0)[1], load_pairs(cells, histograms.plane_size)[1]
    return above + weight * max(-shift, 0.0), below + weight * max(shift, 0.0)
