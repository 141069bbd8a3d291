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
from arboleda.engine.offers import NO_GAIN, offer
from arboleda.engine.rules import UNLIMITED
from arboleda.engine.workspace import Sample, Workspace

SMALL_SAMPLE = 40


@inlined
def search_pairs(work: Workspace, sample: Sample) -> None:
    """Squared error on one output, or Gini, with tame weights.

    With residuals that sum to zero, and to S on the left, a cut gains |S|² W / (W_left W_right).
    """
    node, n, keys, gains = work.node, sample.n, sample.keys, work.histogram.gain
    min_rows, min_weight, tops = work.rules.min_leaf_rows, node.min_side_weight, splat(NO_GAIN)
    is_classes = work.rules.n_classes > 0
    centre, copies = (node.values[1], 2.0) if is_classes else (0.0, 1.0)
    share_squares = _pair_up_classes(work, sample) if node.n_channels > 2 else 0.0
    for i in range(0, n, WIDTH):
        cuts = load(keys, i)
        if node.n_channels > 2:
            left_weight, left_shares = _sums_within(sample, cuts, sample.weights, work.histogram.masked)
            left_squares = _sums_within(sample, cuts, work.histogram.left, sample.weights)[0]
            squares = left_squares + left_weight * (left_weight * share_squares - left_shares * 2.0)
        else:
            left_weight, left_sum = _sums_within(sample, cuts, sample.weights, sample.amounts)
            squares = (left_sum - left_weight * centre) * (left_sum - left_weight * centre) * copies
        right_weight = node.weight - left_weight
        allowed = (numbered(i) < n) & (minimum(left_weight, right_weight) >= min_weight)
        if min_rows > 1:
            left_rows = _sums_within(sample, cuts, sample.counts, sample.weights)[0]
            allowed = allowed & (minimum(left_rows, node.n - left_rows) >= min_rows)
        gain = where(allowed, squares * node.weight / (left_weight * right_weight), NO_GAIN)
        store(gains, i, gain)
        tops = maximum(tops, gain)
    top, lowest = largest(tops), splat(UNLIMITED)
    if top >= work.candidate.gain:
        for i in range(0, n, WIDTH):
            lowest = where(load(gains, i) >= top - node.tolerance, minimum(lowest, load(keys, i)), lowest)
        offer(work, top, smallest(lowest))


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
