"""The search in small samples: compare all pairs of keys in vector lanes. No sort, and no branch."""

from arboleda.engine.arrays import Floats
from arboleda.engine.compiler import inlined
from arboleda.engine.lanes import (
    WIDTH,
    Lanes,
    as_ints,
    gather,
    largest,
    load,
    maximum,
    minimum,
    numbered,
    smallest,
    splat,
    store,
    where,
)
from arboleda.engine.logs import log_gain
from arboleda.engine.offers import NO_GAIN, offer
from arboleda.engine.rules import LOGS, UNLIMITED
from arboleda.engine.workspace import Sample, Workspace

SMALL_SAMPLE = 32


@inlined
def search_pairs(work: Workspace, sample: Sample) -> None:
    """Needs tame weights, and squared error or else logs of one output or two classes."""
    node, n, keys, gains = work.node, sample.n, sample.keys, work.histogram.gain
    min_rows, min_weight, tops = work.rules.min_leaf_rows, node.min_side_weight, splat(NO_GAIN)
    has_many_classes = (work.rules.n_classes > 0) & (node.n_channels > 2)
    share_squares = _pair_up_classes(work, sample) if has_many_classes else 0.0
    amounts = work.histogram.left if has_many_classes else sample.amounts
    for i in range(0, n, WIDTH):
        cuts = load(keys, i)
        left_weight, left_sum = _sums_within(sample, cuts, sample.weights, amounts)
        right_weight = node.weight - left_weight
        if node.criterion == LOGS:
            gain = _log_gains(work, left_sum, left_weight, right_weight)
        else:
            if has_many_classes:
                left_shares = _sums_within(sample, cuts, work.histogram.masked, amounts)[0]
                squares = left_sum + left_weight * (left_weight * share_squares - left_shares * 2.0)
            else:
                squares = _squares(work, sample, cuts, left_weight, left_sum)
            gain = squares * node.weight / (left_weight * right_weight)
        allowed = (numbered(i) < n) & (minimum(left_weight, right_weight) >= min_weight)
        if min_rows > 1:
            left_rows = _sums_within(sample, cuts, sample.counts, amounts)[0]
            allowed = allowed & (minimum(left_rows, node.n - left_rows) >= min_rows)
        gain = where(allowed, gain, NO_GAIN)
        store(gains, i, gain)
        tops = maximum(tops, gain)
    top, lowest = largest(tops), splat(UNLIMITED)
    if top >= work.candidate.gain:
        for i in range(0, n, WIDTH):
            lowest = where(load(gains, i) >= top - node.tolerance, minimum(lowest, load(keys, i)), lowest)
        offer(work, top, smallest(lowest))


@inlined
def _squares(work: Workspace, sample: Sample, cuts: Lanes, left_weight: Lanes, left_sum: Lanes) -> Lanes:
    """|S|², where S sums the residuals on the left. A cut gains |S|² W / (W_left W_right)."""
    if work.rules.n_classes > 0:
        left_sum = left_sum - left_weight * work.node.values[1]
        return left_sum * left_sum * 2.0
    squares = left_sum * left_sum
    for output in range(1, work.node.n_channels):
        left_sum = _sums_within(sample, cuts, sample.amounts[output * sample.stride :], sample.weights)[0]
        squares = squares + left_sum * left_sum
    return squares


@inlined
def _log_gains(work: Workspace, left_sum: Lanes, left_weight: Lanes, right_weight: Lanes) -> Lanes:
    if work.rules.n_classes == 0:
        return log_gain(work, 0, left_sum, left_weight, work.node.totals[0] - left_sum, right_weight)
    right_sum = maximum(work.node.totals[1] - left_sum, 0.0)
    heavier_left, heavier_right = maximum(left_weight - left_sum, 0.0), maximum(right_weight - right_sum, 0.0)
    gain = log_gain(work, 0, heavier_left, left_weight, heavier_right, right_weight)
    return gain + log_gain(work, 1, left_sum, left_weight, right_sum, right_weight)


@inlined
def _sums_within(sample: Sample, cuts: Lanes, first: Floats, second: Floats) -> tuple[Lanes, Lanes]:
    """Two sums over the rows to the left of each cut. The compiler drops one that is not used."""
    keys, first_sums, second_sums = sample.keys, splat(0.0), splat(0.0)
    for j in range(sample.n):
        is_left = cuts >= keys[j]
        first_sums = where(is_left, first_sums + first[j], first_sums)
        second_sums = where(is_left, second_sums + second[j], second_sums)
    return first_sums, second_sums


@inlined
def _pair_up_classes(work: Workspace, sample: Sample) -> float:
    """Let many classes cost no more than a few. Returns the sum of their squared shares.

    With L the left weight of a class and m its share, |S|² = sum(L²) - 2 W_left sum(m L) + W_left² sum(m²).
    The first two are sums over the left rows, of what each row adds on joining those before it.
    """
    node, n, keys, labels, weights = work.node, sample.n, sample.keys, sample.labels, sample.weights
    for i in range(0, n, WIDTH):
        key, label, place, before = load(keys, i), load(labels, i), numbered(i), splat(0.0)
        for j in range(n):
            is_before = (label == labels[j]) & (key - as_ints(place <= j) >= keys[j])
            before = where(is_before, before + weights[j], before)
        weight = load(weights, i)
        store(work.histogram.left, i, weight * (before * 2.0 + weight))
        store(work.histogram.masked, i, weight * gather(node.values, label))
    share_squares = 0.0
    for channel in range(node.n_channels):
        share_squares += node.values[channel] ** 2
    return share_squares
