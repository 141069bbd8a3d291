"""Squared error. On class indicators it is Gini.

A residual is a row's weight times its target's distance from the node's mean, so a node's residuals sum to
zero. If those on one side of a cut sum to S, the cut lowers the loss by

    S² / W_left + S² / W_right = S² W / (W_left W_right)

summed over the channels. A cut inside a bin takes only some of the bin's residuals, so its |S| is at most
the bin's reach: the sum before the bin, plus all the bin's residuals of one sign.
"""

from arboleda.engine.exact.node import Node
from arboleda.engine.exact.sample import Sample
from arboleda.engine.exact.split.bounds import Bounds
from arboleda.engine.exact.split.cuts import Cuts, sum_from_right
from arboleda.engine.exact.split.histogram import Histogram, channel_plane, other_classes_plane
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    load,
    maximum,
    numbered,
    repeat_last,
    splat,
    store,
    sums_through,
    total,
    where,
)


@inlined
def gain_of(squared_sums: Lanes, weight: float, balance: Lanes) -> Lanes:
    """The formula above, with `balance` for W_left W_right."""
    return squared_sums * weight / balance


@inlined
def reach_of(sum_through: Lanes, positive: Lanes, negative: Lanes) -> Lanes:
    """From the sum of residuals up to each bin's end, and the sizes of the bin's own sums by sign."""
    return maximum(sum_through + negative, positive - sum_through)


@inlined
def class_loss(node: Node) -> float:
    """The heaviest class enters as all the others, whose share stays precise however small."""
    others, loss = 0.0, 0.0
    for channel in range(1, node.n_channels):
        others += node.totals[channel]
        loss += node.totals[channel] * (1 - node.means[channel])
    return loss + others * node.means[0]


@inlined
def output_loss(
    node: Node, channel: int, targets: Floats, origin: float, offset: float
) -> tuple[float, float]:
    weights, residuals, squares = node.weights, node.residuals[channel * node.stride :], splat(0.0)
    for i in range(0, node.n, WIDTH):
        is_row = numbered(i) < node.n
        distance = where(is_row, load(targets, i) - origin - offset, 0.0)
        residual = where(is_row, load(weights, i) * distance, 0.0)
        store(residuals, i, residual)
        squares = squares + residual * distance
    node.totals[channel] = 0.0
    return total(squares), node.means[channel]


@inlined
def channel_gain(node: Node, channel: int, sums: Lanes, side_weight: Lanes) -> Lanes:
    residuals = sums - side_weight * node.means[channel] if node.has_classes else sums
    return residuals * residuals


@inlined
def total_gain(node: Node, terms: Lanes, side_weight: Lanes) -> Lanes:
    return gain_of(terms, node.weight, side_weight * (node.weight - side_weight))


@inlined
def score_cuts(node: Node, sample: Sample, histogram: Histogram, cuts: Cuts, bounds: Bounds) -> None:
    """If bins mix keys, also bound the cuts inside them."""
    # Two classes mirror each other, so one is summed and counts twice.
    is_mirrored = node.has_classes and node.n_channels == 2
    scale = 2 * node.weight if is_mirrored else node.weight
    bounds.first_cap = bounds.last_cap = bounds.balance[0] = 0.0
    for channel in range(1 if is_mirrored else node.n_channels):
        _add_squared_sums(node, sample, channel, histogram, cuts, bounds)
    bounds.first_cap, bounds.last_cap = bounds.first_cap * scale, bounds.last_cap * scale
    for bin in range(0, histogram.binning.n_bins, WIDTH):
        balance = load(cuts.left_weight, bin) * load(cuts.right_weight, bin)
        store(cuts.gain, bin, gain_of(load(cuts.gain, bin), scale, balance))
        if histogram.binning.shift > 0:
            store(bounds.balance, bin + 1, balance)
            store(bounds.reach, bin, load(bounds.reach, bin) * scale)


@inlined
def _add_squared_sums(
    node: Node, sample: Sample, channel: int, histogram: Histogram, cuts: Cuts, bounds: Bounds
) -> None:
    """Add a channel's S² to the gains, and its squared reach to the bounds."""
    binning, n_bins, is_well_scaled = histogram.binning, histogram.binning.n_bins, node.is_well_scaled
    gain, reach, is_coarse = cuts.gain, bounds.reach, binning.shift > 0
    if node.has_classes and channel == 0:
        own, share = other_classes_plane(histogram, sample), _share_of_other_classes(node)
    else:
        own, share = channel_plane(histogram, node, sample, channel), node.means[channel]
    # A bin's positive residuals sum to own * up, and its negative ones to -(other * down - own * overlap).
    other = histogram.weights if node.has_classes else own[histogram.stride :]
    up, down, overlap = (1 - share, share, share) if node.has_classes else (1.0, -1.0, 0.0)
    if not is_well_scaled:
        for bin in range(0, n_bins, WIDTH):
            store(histogram.net_sums, bin, load(own, bin) * (up + overlap) - load(other, bin) * down)
        sum_from_right(histogram.net_sums, n_bins, cuts.right_sum)

    carry = splat(0.0)
    for bin in range(0, n_bins, WIDTH):
        positive, negative = load(own, bin) * up, load(other, bin) * down - load(own, bin) * overlap
        through = sums_through(positive - negative)
        left_sum, carry = through + carry, carry + repeat_last(through)
        if not is_well_scaled:
            is_lighter = load(cuts.left_weight, bin) <= load(cuts.right_weight, bin)
            left_sum = where(is_lighter, left_sum, 0.0 - load(cuts.right_sum, bin))
        store(gain, bin, left_sum * left_sum + (load(gain, bin) if channel else splat(0.0)))
        if is_coarse:
            furthest = reach_of(left_sum, positive, negative)
            store(reach, bin, furthest * furthest + (load(reach, bin) if channel else splat(0.0)))

    if is_coarse:
        # Within an end bin, S² / W_side is at most |S| times the furthest target on that side of the mean.
        rise, fall = (up, down) if node.has_classes else (node.rise[channel], node.fall[channel])
        first, last = binning.margin, n_bins - 1 - binning.margin
        bounds.first_cap += max(own[first] * up * rise, (other[first] * down - own[first] * overlap) * fall)
        bounds.last_cap += max(own[last] * up * rise, (other[last] * down - own[last] * overlap) * fall)


@inlined
def _share_of_other_classes(node: Node) -> float:
    others = 0.0
    for channel in range(1, node.n_channels):
        others += node.means[channel]
    return others
