"""Extremely randomised trees: draw one cut for each column, and score only that."""

import math

import numpy as np

from arboleda.engine.data.ranks import value_of
from arboleda.engine.exact.rules import DISTANCES
from arboleda.engine.exact.split.aggregates import condense
from arboleda.engine.exact.split.direct import search_cuts
from arboleda.engine.exact.split.search import may_search_directly, search_and_refine
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.compiler import inlined
from arboleda.engine.runtime.lanes import WIDTH, as_ints, load, store
from arboleda.engine.runtime.random_numbers import random_fraction

_FEW_ROWS = 48
"""Looking up this many rows' values is quicker than a binary search, whose steps wait for each other."""


@inlined
def node_chance(work: Workspace, purpose: int) -> float:
    """Fixed by the node and the column, so that a node that waited its turn draws the same again."""
    place = work.node.index * work.table.n_columns + work.candidate.feature
    return random_fraction(work.tree.seed, (1 << 60) + 2 * place + purpose)


@inlined
def draw_threshold(work: Workspace, low: int, high: int) -> float:
    """Give the candidate a threshold between the values of two ranks; NaN if these span no finite range."""
    table, column, fraction = work.table, work.candidate.feature, node_chance(work, 0)
    work.candidate.threshold = np.nan
    if table.n_levels[column] == 0:
        least, greatest = value_of(table, column, low), value_of(table, column, high)
        threshold = least * (1 - fraction) + greatest * fraction
        if math.isfinite(threshold):
            work.candidate.threshold = threshold if (least <= threshold) & (threshold < greatest) else least
    return work.candidate.threshold


@inlined
def draw_rank(work: Workspace, low: int, high: int) -> int:
    """The highest key that goes left, where there is no threshold to draw."""
    return low + int(node_chance(work, 0) * (high - low))


@inlined
def draw_cut(work: Workspace, sample: Sample, low: int, high: int) -> int:
    """Draw a threshold, and give a key that parts the sample as it does."""
    table, column, threshold = work.table, work.candidate.feature, draw_threshold(work, low, high)
    if math.isnan(threshold):
        return draw_rank(work, low, high)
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
    if may_search_directly(work):
        search_cuts(work, sample, cut, 1)
    elif work.node.criterion != DISTANCES:
        search_and_refine(work, condense(work, sample, cut + 1, cut), -1)
    else:
        for i in range(0, sample.n, WIDTH):
            store(work.keys.placed, i, as_ints(load(sample.keys, i) > cut) + cut)
        sample.keys, sample.low, sample.high = work.keys.placed, cut, cut + 1
        search_and_refine(work, sample, -1)
