"""Extremely randomised trees: draw one cut for each column, and score only that."""

import math

from arboleda.engine.arrays import Floats
from arboleda.engine.chance import random_fraction
from arboleda.engine.compiler import inlined
from arboleda.engine.lanes import WIDTH, as_ints, load, numbered, splat, store, total, where
from arboleda.engine.offers import offer
from arboleda.engine.ranks import value_of
from arboleda.engine.rules import DISTANCES
from arboleda.engine.samples import condense
from arboleda.engine.search import is_plain_squares, search_and_refine
from arboleda.engine.workspace import Sample, Workspace

_FEW_ROWS = 48
"""Looking up this many rows' values is quicker than a binary search, whose steps wait for each other."""


@inlined
def node_chance(work: Workspace, purpose: int) -> float:
    """Fixed by the node and the column, so that a node that waited its turn draws the same again."""
    place = work.node.index * work.table.n_columns + work.candidate.feature
    return random_fraction(work.tree.seed, (1 << 60) + 2 * place + purpose)


@inlined
def draw_cut(work: Workspace, sample: Sample, low: int, high: int) -> int:
    """Draw a threshold between the values of two ranks, and give a key that parts the sample as it does."""
    table, column, fraction = work.table, work.candidate.feature, node_chance(work, 0)
    if table.n_levels[column] > 0:
        return low + int(fraction * (high - low))
    least, greatest = value_of(table, column, low), value_of(table, column, high)
    threshold = least * (1 - fraction) + greatest * fraction
    if not math.isfinite(threshold):
        return low + int(fraction * (high - low))
    work.candidate.threshold = threshold = (
        threshold if (least <= threshold) & (threshold < greatest) else least
    )
    cut, span = low, high - low
    if sample.n <= min(span, _FEW_ROWS):
        for i in range(sample.n):
            key = max(int(sample.keys[i]), low)
            cut = max(cut, key * int(value_of(table, column, key) <= threshold))
        return cut
    while span > 1:
        half = span >> 1
        cut += half * int(value_of(table, column, cut + half) <= threshold)
        span -= half
    return cut


@inlined
def try_cut(work: Workspace, sample: Sample, cut: int) -> None:
    if work.node.is_tame & is_plain_squares(work):
        _score_squares(work, sample, cut)
    elif work.node.criterion != DISTANCES:
        search_and_refine(work, condense(work, sample, cut + 1, cut), -1)
    else:
        for i in range(0, sample.n, WIDTH):
            store(work.keys.placed, i, as_ints(load(sample.keys, i) > cut) + cut)
        sample.keys, sample.low, sample.high = work.keys.placed, cut, cut + 1
        search_and_refine(work, sample, -1)


@inlined
def _score_squares(work: Workspace, sample: Sample, cut: int) -> None:
    node, is_classes, min_rows = work.node, work.rules.n_classes > 0, work.rules.min_leaf_rows
    left_weight, squares, all_residuals = _sum_left(sample, cut, sample.weights, -1), 0.0, 0.0
    for channel in range(int(is_classes), node.n_channels):
        if is_classes:
            residuals = _sum_left(sample, cut, sample.weights, channel) - left_weight * node.values[channel]
            all_residuals += residuals
        else:
            residuals = _sum_left(sample, cut, sample.amounts[channel * sample.stride :], -1)
        squares += residuals * residuals
    # The first class's residuals are those of all the others, negated.
    squares, right_weight = squares + all_residuals * all_residuals, node.weight - left_weight
    left_rows = _sum_left(sample, cut, sample.counts, -1) if min_rows > 1 else 1.0
    if (min(left_weight, right_weight) >= node.min_side_weight) & (
        min(left_rows, node.n - left_rows) >= min_rows
    ):
        offer(work, squares * node.weight / (left_weight * right_weight), cut)


@inlined
def _sum_left(sample: Sample, cut: int, values: Floats, label: int) -> float:
    """Over the rows with this label, or over all if it is -1."""
    keys, labels, n, sums = sample.keys, sample.labels, sample.n, splat(0.0)
    for i in range(0, n, WIDTH):
        counts = (load(keys, i) <= cut) & (numbered(i) < n)
        counts = counts & (load(labels, i) == label) if label >= 0 else counts
        sums = where(counts, sums + load(values, i), sums)
    return total(sums)
