"""Which bins may hide a better cut than the best so far. `criteria.squared_error` works out the bounds."""

from arboleda.engine.exact.node import Node
from arboleda.engine.exact.split.cuts import Cuts
from arboleda.engine.exact.split.histogram import Histogram
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, struct
from arboleda.engine.runtime.lanes import WIDTH, Lanes, append, count, load, minimum, numbered


@struct
class Bounds:
    """No cut inside bin b gains more than reach[b] / min(balance[b], balance[b + 1]).

    That holds because the balance is concave, so inside a bin it is at least its value at one of the edges.
    """

    reach: Floats
    """By bin: the most that S² W can be."""
    balance: Floats
    """By edge: W_left W_right."""
    first_cap: float
    last_cap: float
    """At either end the balance is 0. There a gain is at most the cap over the weight outside the bin."""


@struct
class KeyRanges:
    n: int
    lows: Ints
    highs: Ints


@inlined
def append_ranges(ranges: KeyRanges, lows: Lanes, highs: Lanes, keep: Lanes) -> None:
    append(ranges.lows, ranges.n, lows, keep)
    append(ranges.highs, ranges.n, highs, keep)
    ranges.n += count(keep)


@inlined
def list_candidate_bins(
    bounds: Bounds, histogram: Histogram, cuts: Cuts, node: Node, needed_gain: float, found: KeyRanges
) -> None:
    binning = histogram.binning
    first, last = _bins_to_check(bounds, histogram, cuts, needed_gain)
    for bin in range(0, last + 1, WIDTH):
        weight = load(histogram.weights, bin)
        least_balance = minimum(load(bounds.balance, bin), load(bounds.balance, bin + 1))
        is_filled = (numbered(bin) >= first) & (numbered(bin) <= last) & (weight > 0.0)
        is_candidate = is_filled & (load(bounds.reach, bin) >= least_balance * needed_gain)
        most_left, most_right = load(cuts.left_weight, bin), load(cuts.right_weight, bin) + weight
        is_candidate = is_candidate & (minimum(most_left, most_right) >= node.min_side_weight)
        if node.min_side_rows > 1:
            most_left, most_right = (
                load(cuts.left_rows, bin),
                load(cuts.right_rows, bin) + load(histogram.counts, bin),
            )
            is_candidate = is_candidate & (minimum(most_left, most_right) > node.min_side_rows)
        lows = ((numbered(bin) - binning.margin) << binning.shift) + binning.low
        append_ranges(found, lows, minimum(lows + ((1 << binning.shift) - 1), binning.high), is_candidate)


@inlined
def _bins_to_check(bounds: Bounds, histogram: Histogram, cuts: Cuts, needed_gain: float) -> tuple[int, int]:
    """All but the margins, and those end bins that their cap rules out."""
    margin = histogram.binning.margin
    first, last = margin, histogram.binning.n_bins - 1 - margin
    starts_node = margin == 0 or histogram.weights[0] == 0
    ends_node = last > 0 and (margin == 0 or histogram.weights[last + 1] == 0)
    skips_first = starts_node and bounds.first_cap < needed_gain * cuts.right_weight[first]
    skips_last = ends_node and bounds.last_cap < needed_gain * cuts.left_weight[last - 1]
    return first + int(skips_first), last - int(skips_last)


@inlined
def join_ranges(bins: KeyRanges, span: int, joined: KeyRanges) -> None:
    """Add a range for each run of bins that lie close together. None is more than half the span."""
    lows, highs, at = bins.lows, bins.highs, 0
    while at < bins.n:
        low, high, at = lows[at], highs[at], at + 1
        while at < bins.n and lows[at] - high <= span >> 4 and highs[at] - low <= span >> 1:
            high, at = highs[at], at + 1
        joined.lows[joined.n], joined.highs[joined.n] = low, high
        joined.n += 1
