"""The search in small samples: compare all pairs of keys in vector lanes. No sort, and no branch."""

from arboleda.engine.compiler import inlined
from arboleda.engine.lanes import (
    WIDTH,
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
    """Squared error on one channel, or Gini on two classes, with tame weights.

    With residuals that sum to zero, and to S on the left, a cut gains S² W / (W_left W_right).
    """
    node, n, keys, weights, amounts = work.node, sample.n, sample.keys, sample.weights, sample.amounts
    gains, min_rows, min_weight = work.histogram.gain, work.rules.min_leaf_rows, node.min_side_weight
    is_classes = work.rules.n_classes > 0
    centre, scale = (node.values[1], 2 * node.weight) if is_classes else (0.0, node.weight)
    tops = splat(NO_GAIN)
    for i in range(0, n, WIDTH):
        cuts, left_weight, left_sum = load(keys, i), splat(0.0), splat(0.0)
        for j in range(n):
            is_left = cuts >= keys[j]
            left_weight = where(is_left, left_weight + weights[j], left_weight)
            left_sum = where(is_left, left_sum + amounts[j], left_sum)
        left_sum, right_weight = left_sum - left_weight * centre, node.weight - left_weight
        allowed = (numbered(i) < n) & (minimum(left_weight, right_weight) >= min_weight)
        if min_rows > 1:
            left_rows = splat(0.0)
            for j in range(n):
                left_rows = where(cuts >= keys[j], left_rows + sample.counts[j], left_rows)
            allowed = allowed & (minimum(left_rows, node.n - left_rows) >= min_rows)
        gain = where(allowed, left_sum * left_sum * scale / (left_weight * right_weight), NO_GAIN)
        store(gains, i, gain)
        tops = maximum(tops, gain)
    top, lowest = largest(tops), splat(UNLIMITED)
    if top >= work.candidate.gain:
        for i in range(0, n, WIDTH):
            lowest = where(load(gains, i) >= top - node.tolerance, minimum(lowest, load(keys, i)), lowest)
        offer(work, top, smallest(lowest))
