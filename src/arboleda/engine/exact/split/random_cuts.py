"""Extremely randomised trees: draw one cut for each column, and score only that."""

import math

import numpy as np

from arboleda.engine.data.ranks import RankedTable, value_of
from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.sample import Sample
from arboleda.engine.exact.split.aggregates import condense
from arboleda.engine.exact.split.candidate import Candidate
from arboleda.engine.exact.split.direct import may_search_directly, search_cuts
from arboleda.engine.exact.split.search import Search, score_and_bound
from arboleda.engine.runtime.compiler import inlined
from arboleda.engine.runtime.lanes import each

_FEW_ROWS = 48
"""Looking up this many rows' values is quicker than a binary search, whose steps wait for each other."""


@inlined
def threshold_between(table: RankedTable, column: int, low: int, high: int, fraction: float) -> float:
    """This far between the values of two ranks; NaN for categories, or if they span no finite range."""
    if table.n_levels[column] > 0:
        return np.nan
    least, greatest = value_of(table, column, low), value_of(table, column, high)
    threshold = least * (1 - fraction) + greatest * fraction
    if not math.isfinite(threshold):
        return np.nan
    return threshold if (least <= threshold) & (threshold < greatest) else least


@inlined
def key_between(low: int, high: int, fraction: float) -> int:
    """The highest key that goes left, where there is no threshold to draw."""
    return low + int(fraction * (high - low))


@inlined
def draw_cut(table: RankedTable, column: int, sample: Sample, low: int, fraction: float) -> tuple[int, float]:
    """A key that parts the sample as a threshold does, and that threshold. `low` is its lowest but NaN's."""
    threshold = threshold_between(table, column, low, sample.high, fraction)
    if math.isnan(threshold):
        return key_between(low, sample.high, fraction), threshold
    cut, span = low, sample.high - low
    if sample.n <= min(span, _FEW_ROWS):
        for i in range(sample.n):
            key = max(int(sample.keys[i]), low)
            cut = max(cut, key * int(value_of(table, column, key) <= threshold))
        return cut, threshold
    while span > 1:
        half = span >> 1
        cut += half * int(value_of(table, column, cut + half) <= threshold)
        span -= half
    return cut, threshold


@inlined
def score_cut(
    search: Search, node: Node, criterion: Criterion, sample: Sample, candidate: Candidate, cut: int
) -> None:
    if may_search_directly(node, criterion, candidate):
        search_cuts(search.direct, node, criterion, sample, candidate, cut, 1)
        return
    # Search a sample with just two keys: the two sides' aggregates if sums will do, or else every row.
    part = search.part
    if criterion.is_additive:
        condense(search.aggregator, node, sample, cut + 1, cut, part)
    else:
        condense(search.aggregator, node, sample, sample.low, sample.high, part)
        for i in each(sample.n):
            part.keys[i] = cut + (part.keys[i] > cut)
        part.n, part.low, part.high = sample.n, cut, cut + 1
    score_and_bound(search, node, criterion, part, candidate, False)
