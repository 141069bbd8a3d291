"""Try a node's columns in turn. Each becomes a sample of keys, with NaN at one end and then the other."""

import numpy as np

from arboleda.engine.data.ranks import MISSING, RankedTable
from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.draws import (
    FOR_MISSING_SIDE,
    FOR_THRESHOLD,
    Draws,
    draw_feature,
    draw_fraction,
    has_tried_enough,
)
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import Rules
from arboleda.engine.exact.sample import Sample, new_node_view, view_node
from arboleda.engine.exact.split.candidate import (
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_FEATURE,
    NONE_MISSING,
    Candidate,
    Split,
    forget_split,
    keep_if_better,
    start_candidate,
)
from arboleda.engine.exact.split.keys import Columns, gather_keys
from arboleda.engine.exact.split.random_cuts import draw_cut, score_cut
from arboleda.engine.exact.split.screen import Screen, is_ruled_out, is_screened, list_screened_bins
from arboleda.engine.exact.split.search import Search, new_search, refine, search_and_refine, search_sample
from arboleda.engine.exact.split.sparse import (
    Entries,
    find_entries,
    new_entries,
    note_places,
    sparse_sample,
    spread_keys,
)
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Ints, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import WIDTH, each, load, minimum, numbered, smallest, splat, store, where


@struct
class Splitter:
    monotonic: Longs
    constant_from: Ints
    constant_to: Ints
    """A column is known to be constant in this range of the tree's places."""
    whole: Sample
    keys: Ints
    """Of the column in hand. If it wins, these change places with the keys of `best`."""
    placed_keys: Ints
    """The same, with NaN moved to one end."""
    entries: Entries
    search: Search
    candidate: Candidate
    best: Split


def new_splitter(table: RankedTable, rules: Rules, room: int) -> Splitter:
    return allocate(
        Splitter,
        monotonic=rules.monotonic,
        constant_from=table.n_columns,
        constant_to=table.n_columns,
        whole=new_node_view(rules, room),
        keys=room,
        placed_keys=room,
        entries=new_entries(table, rules, room),
        search=new_search(rules, room),
        candidate=allocate(Candidate),
        best=allocate(Split, keys=room),
    )


@inlined
def forget_constants(splitter: Splitter, draws: Draws) -> None:
    for i in each(draws.n_features):
        splitter.constant_to[draws.features[i]] = 0


@routine
def find_best_split(
    splitter: Splitter,
    node: Node,
    criterion: Criterion,
    columns: Columns,
    draws: Draws,
    screen: Screen,
    only_feature: int,
) -> Split:
    """Its feature is NO_FEATURE if no cut is allowed."""
    table, best, candidate, search = columns.table, splitter.best, splitter.candidate, splitter.search
    forget_split(best)
    view_node(splitter.whole, node)
    if table.is_sparse:
        note_places(splitter.entries, node)
    candidate.tolerance, n_varied, is_given = node.tolerance, 0, only_feature != NO_FEATURE
    for n_drawn in range(1 if is_given else draws.n_features):
        is_perfect = best.gain >= node.loss - node.tolerance
        if is_perfect | has_tried_enough(draws, n_drawn, n_varied):
            break
        feature = only_feature if is_given else draw_feature(draws, n_drawn)
        if _is_known_constant(splitter, feature, node) or is_ruled_out(screen, feature, best.gain):
            continue
        sample = _sample_of(splitter, node, criterion, columns, feature)
        if sample.low == sample.high:
            splitter.constant_from[feature], splitter.constant_to[feature] = node.start, node.start + node.n
            continue
        n_varied += 1
        candidate.feature, candidate.direction = feature, splitter.monotonic[feature]
        if (sample.low == MISSING) | draws.cuts_at_random:
            _try_missing_or_random(splitter, node, criterion, table, draws, sample)
        else:
            start_candidate(candidate, best, 0)
            if is_screened(screen, feature) and list_screened_bins(
                screen, feature, best.gain, search.candidate_bins
            ):
                refine(search, node, criterion, sample, candidate, sample.high - sample.low)
            else:
                search_sample(search, node, criterion, sample, candidate)
            keep_if_better(best, candidate, NONE_MISSING, np.nan)
        if best.feature == feature:
            best.keys, splitter.keys = splitter.keys, best.keys
    if table.is_sparse and best.feature != NO_FEATURE:
        find_entries(splitter.entries, node, table, best.feature)
        spread_keys(splitter.entries, node.n, best.keys)
    return best


@inlined
def _is_known_constant(splitter: Splitter, column: int, node: Node) -> bool:
    return (splitter.constant_from[column] <= node.start) & (
        node.start + node.n <= splitter.constant_to[column]
    )


@inlined
def _sample_of(splitter: Splitter, node: Node, criterion: Criterion, columns: Columns, column: int) -> Sample:
    whole = splitter.whole
    whole.keys = splitter.keys
    if columns.table.is_sparse:
        find_entries(splitter.entries, node, columns.table, column)
        return sparse_sample(splitter.entries, node, criterion, whole)
    whole.low, whole.high = gather_keys(columns, column, node.rows, node.n, whole.keys)
    return whole


@routine
def _try_missing_or_random(
    splitter: Splitter, node: Node, criterion: Criterion, table: RankedTable, draws: Draws, sample: Sample
) -> None:
    """Try a column that has missing values, or is to be cut at random."""
    candidate, keys, placed, n, high = (
        splitter.candidate,
        sample.keys,
        splitter.placed_keys,
        sample.n,
        sample.high,
    )
    has_missing = sample.low == MISSING
    low = _lowest_present(keys, n, high) if has_missing else sample.low
    first_side = MISSING_RIGHT if has_missing else NONE_MISSING
    # With one value besides NaN, both sides would give the same cut.
    last_side = MISSING_LEFT if has_missing and low < high else first_side
    cut, threshold = high, np.nan
    if draws.cuts_at_random and low < high:
        fraction = draw_fraction(draws, node.index, candidate.feature, FOR_THRESHOLD)
        cut, threshold = draw_cut(table, candidate.feature, sample, low, fraction)
        if has_missing:
            first_side = last_side = int(
                draw_fraction(draws, node.index, candidate.feature, FOR_MISSING_SIDE) < 0.5
            )
    for side in range(first_side, last_side + 1):
        if has_missing:
            missing_key = low - 1 if side == MISSING_LEFT else high + 1
            for i in range(0, n, WIDTH):
                store(placed, i, where(load(keys, i) == MISSING, missing_key, load(keys, i)))
            sample.keys, sample.low, sample.high = placed, min(low, missing_key), max(high, missing_key)
        start_candidate(candidate, splitter.best, low)
        if draws.cuts_at_random:
            score_cut(splitter.search, node, criterion, sample, candidate, cut)
        else:
            search_and_refine(splitter.search, node, criterion, sample, candidate)
        keep_if_better(splitter.best, candidate, side, threshold)


@inlined
def _lowest_present(keys: Ints, n: int, high: int) -> int:
    lows = splat(high)
    for i in range(0, n, WIDTH):
        key = load(keys, i)
        lows = where((key != MISSING) & (numbered(i) < n), minimum(lows, key), lows)
    return smallest(lows)
