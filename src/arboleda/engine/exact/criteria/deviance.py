"""Poisson deviance, halved. On class indicators it is entropy.

If the targets on one side of a cut sum to S and weigh W, that side lowers the loss by S log(S / (W mean)).
"""

import math

from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.sample import Sample
from arboleda.engine.exact.split.cuts import NO_GAIN, Cuts, sum_sides
from arboleda.engine.exact.split.histogram import Histogram, channel_plane
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    load,
    log,
    maximum,
    minimum,
    numbered,
    splat,
    store,
    total,
    where,
)


def check_counts(targets: Floats) -> None:
    if targets.min() < 0:
        raise ValueError("Some value(s) of y are negative, which Poisson regression does not allow.")
    if targets.sum() <= 0:
        raise ValueError("Sum of y is not positive, which Poisson regression needs.")


@inlined
def class_loss(node: Node) -> float:
    """The heaviest class enters as all the others, whose share stays precise however small."""
    others, loss = 0.0, 0.0
    for channel in range(1, node.n_channels):
        others += node.totals[channel]
        loss += node.totals[channel] * -math.log(node.means[channel])
    return loss - node.totals[0] * math.log1p(-others / node.weight)


@routine
def output_loss(node: Node, channel: int, targets: Floats) -> tuple[float, float]:
    """Residuals are measured from zero."""
    residuals, mean = node.residuals[channel * node.stride :], node.means[channel]
    sums, deviance = splat(0.0), splat(0.0)
    for i in range(0, node.n, WIDTH):
        target, weight = load(targets, i), load(node.weights, i)
        store(residuals, i, weight * target)
        term = weight * (target * log(target / mean) - (target - mean))
        sums = where(numbered(i) < node.n, sums + weight * target, sums)
        deviance = where(numbered(i) < node.n, deviance + term, deviance)
    node.totals[channel], node.means[channel] = total(sums), total(sums) / node.weight
    return max(total(deviance), 1e-300), node.means[channel]


@inlined
def channel_gain(criterion: Criterion, node: Node, channel: int, sums: Lanes, side_weight: Lanes) -> Lanes:
    others = maximum(node.totals[channel] - sums, 0.0)
    return _gain(criterion, node, channel, sums, side_weight, others, node.weight - side_weight)


@inlined
def total_gain(terms: Lanes) -> Lanes:
    return terms


@routine
def score_cuts(criterion: Criterion, node: Node, sample: Sample, histogram: Histogram, cuts: Cuts) -> None:
    n_bins = histogram.binning.n_bins
    for bin in range(0, n_bins, WIDTH):
        store(cuts.gain, bin, splat(0.0))
    for channel in range(node.n_channels):
        sum_sides(channel_plane(histogram, node, sample, channel), n_bins, cuts.left_sum, cuts.right_sum)
        for bin in range(0, n_bins if node.totals[channel] > 0 else 0, WIDTH):
            left, left_weight = load(cuts.left_sum, bin), load(cuts.left_weight, bin)
            right, right_weight = load(cuts.right_sum, bin), load(cuts.right_weight, bin)
            gain = _gain(criterion, node, channel, left, left_weight, right, right_weight)
            store(cuts.gain, bin, load(cuts.gain, bin) + gain)


@inlined
def _gain(
    criterion: Criterion,
    node: Node,
    channel: int,
    left: Lanes,
    left_weight: Lanes,
    right: Lanes,
    right_weight: Lanes,
) -> Lanes:
    mean = node.means[channel]
    gain = left * log(left / (left_weight * mean)) + right * log(right / (right_weight * mean))
    # A sum found by subtraction is never exactly zero.
    floor = 1e-13 * node.totals[channel] if criterion.needs_positive_sums else -1.0
    return where(minimum(left, right) > floor, gain, NO_GAIN)
