"""Try a node's columns. Each becomes integer keys, with NaN at one end and then the other."""

import numpy as np

from arboleda.engine.data.ranks import MISSING, RankLayout, layout_for, rank_of, ranks_of
from arboleda.engine.exact.rules import UNLIMITED
from arboleda.engine.exact.split.candidate import NO_FEATURE, forget_best, start_candidate
from arboleda.engine.exact.split.random_cuts import draw_cut, node_chance, try_cut
from arboleda.engine.exact.split.screen import list_screened_suspects, screened_gain
from arboleda.engine.exact.split.search import search_and_refine, search_sample
from arboleda.engine.exact.split.sparse import note_places, sparse_sample
from arboleda.engine.exact.workspace import MISSING_LEFT, MISSING_RIGHT, NONE_MISSING, Sample, Workspace
from arboleda.engine.runtime.arrays import Ints
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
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
from arboleda.engine.runtime.random_numbers import random_below


@routine
def find_best_split(work: Workspace, only_feature: int) -> None:
    """Set `work.best`, and leave the keys of its column in `work.keys.kept`."""
    tree, node, rules, best, keys = work.tree, work.node, work.rules, work.best, work.keys
    forget_best(work)
    if work.table.is_sparse:
        note_places(work)
    n_varied, is_given = 0, only_feature != NO_FEATURE
    for n_drawn in range(1 if is_given else tree.n_features):
        is_perfect = best.gain >= node.loss - node.tolerance
        if is_perfect | has_tried_enough(work, n_drawn, n_varied):
            break
        feature = only_feature if is_given else draw_feature(work, n_drawn)
        if (tree.constant_from[feature] <= node.start) & (node.start + node.n <= tree.constant_to[feature]):
            continue
        is_screened = work.screen.is_active and work.screen.column_bounds[feature] < np.inf
        if is_screened and work.screen.column_bounds[feature] < screened_gain(work):
            continue
        sample = sparse_sample(work, feature, False) if work.table.is_sparse else dense_sample(work, feature)
        if sample.low == sample.high:
            tree.constant_from[feature], tree.constant_to[feature] = node.start, node.start + node.n
            continue
        n_varied += 1
        work.candidate.feature, work.candidate.threshold = feature, np.nan
        if (sample.low == MISSING) | rules.cuts_at_random:
            _try_missing_or_random(work, sample)
        else:
            start_candidate(work, NONE_MISSING, 0)
            if is_screened:
                search_and_refine(work, sample, list_screened_suspects(work, feature))
            else:
                search_sample(work, sample)
        if best.feature == feature:
            keys.kept, keys.current = keys.current, keys.kept
    if work.table.is_sparse and best.feature != NO_FEATURE:
        sparse_sample(work, best.feature, True)
        keys.kept, keys.current = keys.current, keys.kept


@inlined
def has_tried_enough(work: Workspace, n_drawn: int, n_varied: int) -> bool:
    """As in scikit-learn, constant columns count toward `max_features`, but one that varies is tried."""
    return (n_drawn >= work.rules.max_features) & (n_varied > 0)


@inlined
def draw_feature(work: Workspace, n_drawn: int) -> int:
    tree, features, pick = work.tree, work.tree.features, n_drawn
    if work.rules.shuffles_features:
        tree.n_draws += 1
        pick += random_below(tree.seed, tree.n_draws, tree.n_features - n_drawn)
    feature = features[pick]
    features[pick], features[n_drawn] = features[n_drawn], feature
    return int(feature)


@inlined
def keys_of(work: Workspace, layout: RankLayout, column: int, rows: Ints) -> Lanes:
    """The ranks of a vector of rows or, for a categorical column, the positions of their levels."""
    ranks, levels = ranks_of(work.table, layout, column, rows), work.levels
    return gather(levels.positions[levels.starts[column] :], ranks) if work.table.n_levels[column] else ranks


@inlined
def key_of(work: Workspace, column: int, row: int) -> int:
    rank, levels = rank_of(work.table, work.table.by_row, column, row), work.levels
    return levels.positions[levels.starts[column] + rank] if work.table.n_levels[column] else rank


@inlined
def dense_sample(work: Workspace, column: int) -> Sample:
    whole, rows, n, keys = work.whole, work.node.rows, work.node.n, work.keys.current
    layout, lows, highs = layout_for(work.table, n), splat(UNLIMITED), splat(0)
    for i in range(0, n, WIDTH):
        key, is_row = keys_of(work, layout, column, rows[i:]), numbered(i) < n
        store(keys, i, key)
        lows, highs = where(is_row, minimum(lows, key), lows), where(is_row, maximum(highs, key), highs)
    whole.keys, whole.low, whole.high, whole.margin = keys, smallest(lows), largest(highs), 0
    return whole


@routine
def _try_missing_or_random(work: Workspace, sample: Sample) -> None:
    """Try a column that has missing values, or is to be cut at random."""
    keys, placed, n, high = sample.keys, work.keys.placed, sample.n, sample.high
    has_missing, lows = sample.low == MISSING, splat(high)
    for i in range(0, n if has_missing else 0, WIDTH):
        key = load(keys, i)
        lows = where((key != MISSING) & (numbered(i) < n), minimum(lows, key), lows)
    low = smallest(lows) if has_missing else sample.low
    first_side = MISSING_RIGHT if has_missing else NONE_MISSING
    # With one value besides NaN, both sides would give the same cut.
    last_side = MISSING_LEFT if has_missing and low < high else first_side
    cut = high
    if work.rules.cuts_at_random and low < high:
        cut = draw_cut(work, sample, low, high)
        if has_missing:
            first_side = last_side = int(node_chance(work, 1) < 0.5)
    for side in range(first_side, last_side + 1):
        if has_missing:
            stand_in = low - 1 if side == MISSING_LEFT else high + 1
            for i in range(0, n, WIDTH):
                store(placed, i, where(load(keys, i) == MISSING, stand_in, load(keys, i)))
            sample.keys, sample.low, sample.high = placed, min(low, stand_in), max(high, stand_in)
        sample.margin = 0
        start_candidate(work, side, low)
        if work.rules.cuts_at_random:
            try_cut(work, sample, cut)
        else:
            search_and_refine(work, sample, -1)
