"""Predict with many small trees, as boosting makes them, by trying every split on every row.

Each cell is first replaced by a byte: its rank among its column's thresholds. One instruction then compares
dozens of rows with a threshold, so that a tree's splits all together cost less than one row's walk.
"""

from typing import Any

import numpy as np

from arboleda.engine.leaves import add_leaf
from arboleda.engine.predict.symmetric_trees import MOST_NODES, MOST_TESTS, LeafTables
from arboleda.engine.runtime.allocation import allocate, unused
from arboleda.engine.runtime.arrays import MOST_OFFSET, Bytes, Floats, Ints, Longs
from arboleda.engine.runtime.byte_lanes import advance
from arboleda.engine.runtime.compiler import inlined, kernel, struct
from arboleda.engine.runtime.lanes import bit_length, each
from arboleda.engine.trees import PackedTrees, Trees

_HIGHEST_RANK = 255
"""Nodes and ranks must fit a byte, and NaN has the rank 0."""

_BLOCK = 512
_WALKS_BY_COLUMN = 0.5
"""Ranking a cell costs about this many walks."""


@struct
class RankedSplits:
    trees: PackedTrees
    has_tables: bool
    tables: LeafTables
    """Symmetric trees try each of their few tests once, and look the leaf up."""
    tree_weights: Floats
    tree_columns: Longs
    n_columns: int
    n_numbers: int
    n_features: int
    features: Ints
    """Those that any tree tests: numbers, then categories, whose ranks are their positions in a tree."""
    threshold_starts: Longs
    thresholds: Floats
    """Each one's, in order, made up to one short of a power of two with infinities."""
    feature_places: Ints
    highest_left: Bytes
    """By node: its feature's place in `features`, and the highest rank that goes left."""
    order_places: Ints
    """By order of levels: its feature's place among the categories."""


@struct
class RankedBlock:
    values: Floats
    places: Longs
    ranks: Bytes
    """By feature and row."""
    codes: Ints
    """By categorical feature and row."""
    nodes: Bytes
    """By row: where it has got to."""


def rank_splits(
    trees: Trees, weights: Floats, columns: Longs, n_columns: int, tables: LeafTables | None
) -> RankedSplits | None:
    """None unless the trees are that small and share so few thresholds."""
    is_small = (
        np.diff(trees.node_starts).max() <= MOST_NODES and trees.positions.max(initial=0) <= _HIGHEST_RANK
    )
    if not is_small or (trees.width > 1 and tables is None):
        return None
    splits = np.flatnonzero(~trees.is_leaf) if tables is None else tables.test_nodes[tables.test_nodes >= 0]
    categories = np.unique(trees.order_feature)
    is_category = np.isin(trees.nodes["feature"][splits], categories)
    splits, category_splits = splits[~is_category], splits[is_category]
    features, places = np.unique(trees.nodes["feature"][splits], return_inverse=True)
    values, value_ranks = np.unique(trees.nodes["threshold"][splits], return_inverse=True)
    pairs, pair_of_split = np.unique(places * len(values) + value_ranks, return_inverse=True)
    pair_places, pair_values = pairs // max(len(values), 1), values[pairs % max(len(values), 1)]
    # No value is above infinity, so that threshold needs no rank of its own.
    is_finite = pair_values < np.inf
    counts = np.bincount(pair_places[is_finite], minlength=len(features))
    if counts.max(initial=0) >= _HIGHEST_RANK or len(features) * _WALKS_BY_COLUMN > len(trees):
        return None
    starts = np.append(0, (2 ** np.frexp(counts)[1].astype(np.int64) - 1).cumsum())
    pair_ranks = np.arange(len(pairs)) - pair_places.searchsorted(pair_places)
    thresholds = np.full(starts[-1], np.inf)
    thresholds[(starts[pair_places] + pair_ranks)[is_finite]] = pair_values[is_finite]
    feature_places, highest_left = np.zeros(len(trees.nodes), np.int32), np.zeros(len(trees.nodes), np.uint8)
    feature_places[splits], highest_left[splits] = places, pair_ranks[pair_of_split] + 1
    feature_places[category_splits] = len(features) + categories.searchsorted(
        trees.nodes["feature"][category_splits]
    )
    highest_left[category_splits] = trees.nodes["threshold"][category_splits].clip(0, _HIGHEST_RANK)
    return RankedSplits(
        trees=trees.packed,
        has_tables=tables is not None,
        tables=tables or unused(LeafTables),
        tree_weights=weights,
        tree_columns=columns,
        n_columns=n_columns,
        n_numbers=len(features),
        n_features=len(features) + len(categories),
        features=np.concatenate([features, categories]),
        threshold_starts=starts,
        thresholds=thresholds,
        feature_places=feature_places,
        highest_left=highest_left,
        order_places=categories.searchsorted(trees.order_feature).astype(np.int32),
    )


def add_predictions(splits: RankedSplits, source: tuple[Any, int, int], out: Floats, rows: range) -> None:
    """For these rows of a matrix, as `flat_matrix` gives it."""
    block = allocate(
        RankedBlock,
        _BLOCK,
        ranks=splits.n_features * _BLOCK,
        codes=(splits.n_features - splits.n_numbers) * _BLOCK,
    )
    _add_predictions(splits, block, *source, rows.start, rows.stop, out.ravel())


@kernel
def _add_predictions(
    splits: RankedSplits,
    block: RankedBlock,
    cells: Any,
    row_step: int,
    column_step: int,
    first: int,
    last: int,
    out: Floats,
) -> None:
    trees = splits.trees
    for start in range(first, last, _BLOCK):
        n = min(_BLOCK, last - start)
        for place in range(splits.n_features):
            column = cells[start * row_step + splits.features[place] * column_step :]
            for row in each(n):
                block.values[row] = column[np.uint64(row * row_step)]
            if place < splits.n_numbers:
                _rank_values(splits, place, n, block)
            else:
                _note_codes(block.values, n, block.codes[(place - splits.n_numbers) * _BLOCK :])
        for tree in range(trees.n_trees):
            predictions, weight = trees.threshold[trees.node_starts[tree] :], splits.tree_weights[tree]
            at = start * splits.n_columns + splits.tree_columns[tree]
            if splits.has_tables:
                _add_from_table(splits, tree, n, block, out[at:])
                continue
            _place_levels(splits, tree, n, block)
            _find_leaves(splits, tree, n, block)
            for row in each(n):
                out[np.uint64(at + row * splits.n_columns)] += weight * predictions[block.nodes[row]]


@inlined
def _rank_values(splits: RankedSplits, place: int, n: int, block: RankedBlock) -> None:
    """A bisection for all rows in step, so that none waits for its own last comparison."""
    start, values, places = splits.threshold_starts[place], block.values, block.places
    for row in each(n):
        places[row] = 0
    for bit in range(bit_length(splits.threshold_starts[place + 1] - start) - 1, -1, -1):
        probes = splits.thresholds[start + (1 << bit) - 1 :]
        for row in each(n):
            places[row] += (values[row] > probes[places[row]]) << bit
    ranks = block.ranks[place * _BLOCK :]
    for row in each(n):
        ranks[row] = (places[row] + 1) * (values[row] == values[row])


@inlined
def _note_codes(values: Floats, n: int, codes: Ints) -> None:
    """NaN, and whatever else is no code, becomes one that no tree knows."""
    for row in range(n):
        codes[row] = int(values[row]) if 0 <= values[row] < MOST_OFFSET else MOST_OFFSET


@inlined
def _place_levels(splits: RankedSplits, tree: int, n: int, block: RankedBlock) -> None:
    trees = splits.trees
    positions = trees.positions[trees.position_starts[tree] :]
    for order in range(trees.order_starts[tree], trees.order_starts[tree + 1]):
        place, n_levels = splits.order_places[order], trees.order_size[order]
        codes, ranks = block.codes[place * _BLOCK :], block.ranks[(splits.n_numbers + place) * _BLOCK :]
        for row in each(n):
            ranks[row] = positions[np.minimum(codes[row], n_levels - 1)] * (codes[row] < n_levels)
        positions = positions[n_levels:]


@inlined
def _add_from_table(splits: RankedSplits, tree: int, n: int, block: RankedBlock, out: Floats) -> None:
    trees, tables, bits, weight = splits.trees, splits.tables, block.nodes, splits.tree_weights[tree]
    for row in each(n):
        bits[row] = 0
    for test in range(tables.n_tests[tree] - 1, -1, -1):
        node = tables.test_nodes[tree * MOST_TESTS + test]
        shift, ranks = (
            np.uint8(not trees.missing_left[node]),
            block.ranks[splits.feature_places[node] * _BLOCK :],
        )
        highest_left = np.uint8(splits.highest_left[node] - shift)
        for row in each(n):
            bits[row] = 2 * bits[row] + (np.uint8(ranks[row] - shift) > highest_left)
    root, leaves = trees.node_starts[tree], tables.leaves[tables.starts[tree] :]
    if splits.n_columns > 1:
        for row in range(n):
            add_leaf(trees, tree, root + leaves[bits[row]], weight, row * splits.n_columns, out)
        return
    for outcome in range(1 << tables.n_tests[tree]):
        block.values[outcome] = weight * trees.threshold[root + leaves[outcome]]
    for row in each(n):
        out[np.uint64(row)] += block.values[bits[row]]


@inlined
def _find_leaves(splits: RankedSplits, tree: int, n: int, block: RankedBlock) -> None:
    """A parent comes before its children, so one pass over the splits takes every row to its leaf."""
    trees, nodes, root = splits.trees, block.nodes, splits.trees.node_starts[tree]
    for row in each(n):
        nodes[row] = 0
    for node in range(root, trees.node_starts[tree + 1]):
        if trees.jump[node] != 0:
            # Taking 1 from every rank wraps NaN's round to the highest.
            shift = 0 if trees.missing_left[node] else 1
            ranks = block.ranks[splits.feature_places[node] * _BLOCK :]
            advance(nodes, n, node - root, trees.jump[node], ranks, shift, splits.highest_left[node] - shift)
