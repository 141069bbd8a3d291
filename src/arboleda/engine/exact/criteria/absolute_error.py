"""Absolute error, which sums cannot serve. A node predicts its median.

Rows leave a linked list that is sorted by target, one by one, while a pointer follows the median.
"""

from arboleda.engine.exact.criteria import squared_error
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.split.binning import order_by_bin
from arboleda.engine.exact.split.cuts import Cuts
from arboleda.engine.exact.split.histogram import Histogram
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import each

_EVEN = 1e-12
"""Two sides that differ by less than this fraction of their weight are level, and share the median."""


@routine
def output_loss(
    node: Node, channel: int, targets: Floats, origin: float, offset: float
) -> tuple[float, float]:
    # Categories are ordered by their mean residuals, whatever the criterion.
    squared_error.output_loss(node, channel, targets, origin, offset)
    by_target, first = node.by_target, channel * node.stride
    ordered, weights = by_target.targets[first:], by_target.weights[first:]
    median, below, loss = _find_median(ordered, weights, node.n, node.weight)
    return loss, _middle(ordered, median, min(median + 1, node.n), below + weights[median], node.weight)


@routine
def score_cuts(node: Node, histogram: Histogram, cuts: Cuts) -> None:
    """Also sets the medians on each side. The histogram is of the whole node."""
    order, bin_of_row = order_by_bin(histogram.binning, node.n), histogram.binning.of_row
    for bin in each(histogram.binning.n_bins):
        cuts.gain[bin] = node.loss
    for channel in range(node.n_channels):
        _subtract_side_losses(node, channel, order, bin_of_row, True, cuts.gain, cuts.left_value)
        _subtract_side_losses(node, channel, order, bin_of_row, False, cuts.gain, cuts.right_value)


@inlined
def _find_median(targets: Floats, weights: Floats, n: int, weight: float) -> tuple[int, float, float]:
    """The place of the lower median, the weight below it, and the loss around it."""
    median, below, loss = 1, 0.0, 0.0
    while median < n and 2 * (below + weights[median]) < weight * (1 - _EVEN):
        below += weights[median]
        median += 1
    for at in range(1, n + 1):
        loss += weights[at] * abs(targets[at] - targets[median])
    return median, below, loss


@inlined
def _middle(targets: Floats, median: int, following: int, through: float, weight: float) -> float:
    is_level = 2 * through <= weight * (1 + _EVEN)
    return (targets[median] + targets[following]) / 2 if is_level else targets[median]


@routine
def _subtract_side_losses(
    node: Node, channel: int, order: Ints, bin_of_row: Ints, is_left: bool, gain: Floats, medians: Floats
) -> None:
    """One side starts as the whole node, and gives up its rows in the order of their bins."""
    by_target, n, weight, first = node.by_target, node.n, node.weight, channel * node.stride
    place, targets, weights = by_target.place[first:], by_target.targets[first:], by_target.weights[first:]
    previous, following = by_target.previous, by_target.following
    for at in each(n + 2):
        previous[at], following[at] = at - 1, at + 1
    median, below, loss = _find_median(targets, weights, n, weight)
    for step in range(n - 1):
        row, neighbour = (
            (order[n - 1 - step], order[n - 2 - step]) if is_left else (order[step], order[step + 1])
        )
        at = place[row]
        before, after = previous[at], following[at]
        following[before], previous[after] = after, before
        weight -= weights[at]
        loss -= weights[at] * abs(targets[at] - targets[median])
        below -= weights[at] * (at < median)
        if at == median:
            median = after if after <= n else before
            below -= 0.0 if after <= n else weights[before]
            passed = below if after <= n else below + weights[before]
            loss += (targets[median] - targets[at]) * (2 * passed - weight)
        half = weight * (1 - _EVEN) / 2
        while below >= half and previous[median] > 0:
            loss += (targets[previous[median]] - targets[median]) * (2 * below - weight)
            median = previous[median]
            below -= weights[median]
        while below + weights[median] < half and following[median] <= n:
            below += weights[median]
            loss += (targets[following[median]] - targets[median]) * (2 * below - weight)
            median = following[median]
        if bin_of_row[row] != bin_of_row[neighbour]:
            cut = bin_of_row[neighbour if is_left else row]
            gain[cut] -= loss
            medians[cut] = _middle(
                targets, median, min(following[median], n), below + weights[median], weight
            )
