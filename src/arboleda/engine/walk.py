"""Send rows down the trees, a block of rows and a few hundred walks at a time.

Walks are independent and take no branch, so the processor overlaps them. Many rows share one tree,
and a few rows go down many trees together. Either way, each row's sum adds the trees in order.
"""

from typing import Any

import numpy as np

from arboleda.engine.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.compiler import COMPILED, inlined, kernel, routine, struct
from arboleda.engine.lanes import WIDTH, append, count, each, load, numbered, store
from arboleda.engine.trees import PackedTrees

WALKS = 256 if COMPILED else 1 << 14
"""How many walks advance together."""

_STEPS = 4
"""Levels that a walk goes down between checks of whether it has arrived."""

_TILE = 32 if COMPILED else 1 << 14


@struct
class Walker:
    """One thread's scratch, and what to do with each leaf that is reached."""

    trees: PackedTrees
    tree_weights: Floats
    tree_columns: Longs
    """The first column of the output that each tree adds to."""
    n_columns: int
    depth: int
    """At least 1, and less than `_STEPS` only if most trees are that shallow."""
    lists_leaves: bool
    """Whether to write each leaf's number, rather than add its prediction times its tree's weight."""
    divisor: float
    """What each finished sum is divided by."""
    n_used: int
    used_features: Ints
    place_of_feature: Ints
    """Where a feature goes in a row of the block. Codes of categories go after all the features."""
    block_rows: int
    row_width: int
    block: Floats
    """Each row starts with -inf, which a leaf reads as its feature in order to stay where it is."""
    has_missing: bool
    mask_step: int
    skipped: Flags
    """If the step is not 0, tree t leaves out row r when item t * mask_step + r is set."""
    rows: Ints
    nodes: Ints
    """By walk: its row of the block, and its root or, in the end, its leaf."""
    active: Ints
    places: Ints
    offsets: Ints
    jumps: Ints
    """For the walks still under way: which walk, its node, where its row starts, and its next jump."""
    ends: Ints


@kernel
def walk_dense(
    walker: Walker, cells: Any, row_step: int, column_step: int, first: int, last: int, out: Floats
) -> None:
    """Walk rows first..last of a matrix that is given flat."""
    for start in range(first, last, walker.block_rows):
        n = min(walker.block_rows, last - start)
        if column_step == 1 and walker.n_used == walker.row_width - 1 == row_step >= WIDTH:
            _copy_whole_rows(walker, cells[start * row_step :], n)
        else:
            _copy_columns(walker, cells[start * row_step :], row_step, column_step, n)
        _walk_block(walker, start, n, out)


@inlined
def _copy_whole_rows(walker: Walker, cells: Any, n: int) -> None:
    n_features, has_missing = walker.n_used, False
    for row in range(n):
        values = walker.block[row * walker.row_width + 1 :]
        for feature in each(n_features):
            value = values[feature] = cells[np.uint64(row * n_features + feature)]
            has_missing |= value != value if COMPILED else True
    walker.has_missing = has_missing


@inlined
def _copy_columns(walker: Walker, cells: Any, row_step: int, column_step: int, n: int) -> None:
    block, width, has_missing = walker.block, walker.row_width, False
    for tile in range(0, n, _TILE):
        for k in range(walker.n_used):
            feature = walker.used_features[k]
            source = tile * row_step + feature * column_step
            target = tile * width + walker.place_of_feature[feature]
            for row in each(min(_TILE, n - tile)):
                value = block[target + row * width] = cells[np.uint64(source + row * row_step)]
                has_missing |= value != value if COMPILED else True
    walker.has_missing = has_missing


@kernel
def walk_sparse(
    walker: Walker, values: Floats, columns: Ints, starts: Longs, first: int, last: int, out: Floats
) -> None:
    """Walk rows first..last of a CSR matrix. The block holds zeros before and after."""
    block, width = walker.block, walker.row_width
    for start in range(first, last, walker.block_rows):
        n = min(walker.block_rows, last - start)
        walker.has_missing = False
        for row in range(n):
            for entry in range(starts[start + row], starts[start + row + 1]):
                block[row * width + walker.place_of_feature[columns[entry]]] += values[entry]
                walker.has_missing |= values[entry] != values[entry]
        _walk_block(walker, start, n, out)
        for row in range(n):
            for entry in range(starts[start + row], starts[start + row + 1]):
                block[row * width + walker.place_of_feature[columns[entry]]] = 0.0


@routine
def _walk_block(walker: Walker, start: int, n: int, out: Floats) -> None:
    trees = walker.trees
    # Each tree writes its own positions of levels into the block, so such trees cannot walk together.
    together = 1 if trees.order_starts[trees.n_trees] > 0 else max(WALKS // n, 1)
    for first_tree in range(0, trees.n_trees, together):
        last_tree = min(first_tree + together, trees.n_trees)
        for first_row in range(0, n, WALKS):
            n_walks = _start_walks(walker, first_tree, last_tree, start, first_row, min(WALKS, n - first_row))
            _place_levels(walker, first_tree, n_walks)
            _descend(walker, trees.node_starts[first_tree], n_walks)
            done = 0
            for tree in range(first_tree, last_tree):
                _deliver(walker, tree, first_tree, done, walker.ends[tree - first_tree] - done, start, out)
                done = walker.ends[tree - first_tree]
    for i in each(0 if walker.divisor == 1 else n * walker.n_columns):
        out[np.uint64(start * walker.n_columns + i)] /= walker.divisor


@inlined
def _start_walks(
    walker: Walker, first_tree: int, last_tree: int, start: int, first_row: int, n_rows: int
) -> int:
    rows, nodes, n_walks = walker.rows, walker.nodes, 0
    for tree in range(first_tree, last_tree):
        root = walker.trees.node_starts[tree] - walker.trees.node_starts[first_tree]
        if walker.mask_step == 0:
            for i in each(n_rows):
                rows[n_walks + i], nodes[n_walks + i] = first_row + i, root
            n_walks += n_rows
        else:
            skipped = walker.skipped[tree * walker.mask_step + start :]
            for row in range(first_row, first_row + n_rows):
                rows[n_walks], nodes[n_walks] = row, root
                n_walks += int(not skipped[row])
        walker.ends[tree - first_tree] = n_walks
    return n_walks


@inlined
def _place_levels(walker: Walker, tree: int, n_walks: int) -> None:
    trees, block, rows, width = walker.trees, walker.block, walker.rows, walker.row_width
    positions = trees.positions[trees.position_starts[tree] :]
    for order in range(trees.order_starts[tree], trees.order_starts[tree + 1]):
        feature, n_levels = trees.order_feature[order], trees.order_size[order]
        code_place, lowest = walker.place_of_feature[feature], 1
        for walk in range(n_walks):
            code = block[rows[walk] * width + code_place]
            position = positions[int(code)] if (code >= 0) & (code < n_levels) else 0
            block[rows[walk] * width + 1 + feature] = position if position > 0 else np.nan
            lowest = min(lowest, position)
        walker.has_missing |= lowest == 0
        positions = positions[n_levels:]


@inlined
def _descend(walker: Walker, first_node: int, n_active: int) -> None:
    """Bring each walk from its root in `nodes` to its leaf. Nodes count from `first_node`."""
    nodes = walker.nodes
    active = walker.active
    places = walker.places
    offsets = walker.offsets
    jumps = walker.jumps
    jump = walker.trees.jump[first_node:]
    for i in range(0, n_active, WIDTH):
        store(active, i, numbered(i))
        store(places, i, load(nodes, i))
        store(offsets, i, load(walker.rows, i) * walker.row_width + 1)
    while n_active > 0:
        for _ in range(min(_STEPS, walker.depth)):
            _step(walker, first_node, n_active)
        for i in each(n_active):
            nodes[active[i]], jumps[i] = places[i], jump[places[i]]
        n_left = 0
        for i in range(0, n_active, WIDTH):
            is_walking = (load(jumps, i) != 0) & (numbered(i) < n_active)
            append(active, n_left, load(active, i), is_walking)
            append(places, n_left, load(places, i), is_walking)
            append(offsets, n_left, load(offsets, i), is_walking)
            n_left += count(is_walking)
        n_active = n_left


@inlined
def _step(walker: Walker, first_node: int, n_active: int) -> None:
    trees, block, places, offsets = walker.trees, walker.block, walker.places, walker.offsets
    threshold = trees.threshold[first_node:]
    feature = trees.feature[first_node:]
    jump = trees.jump[first_node:]
    if walker.has_missing:
        missing_left = trees.missing_left[first_node:]
        for i in each(n_active):
            node = places[i]
            value = block[offsets[i] + feature[node]]
            places[i] = (
                node + jump[node] + ((value > threshold[node]) | ((value != value) & ~missing_left[node]))
            )
    else:
        for i in each(n_active):
            node = places[i]
            places[i] = node + jump[node] + (block[offsets[i] + feature[node]] > threshold[node])


@inlined
def _deliver(
    walker: Walker, tree: int, first_tree: int, first_walk: int, n_walks: int, start: int, out: Floats
) -> None:
    trees, rows, nodes = walker.trees, walker.rows[first_walk:], walker.nodes[first_walk:]
    step, weight, width = walker.n_columns, walker.tree_weights[tree], trees.width
    first_node, first = trees.node_starts[first_tree], start * step + walker.tree_columns[tree]
    prediction = trees.threshold[first_node:]
    if walker.lists_leaves:
        for i in each(n_walks):
            out[np.uint64(first + rows[i] * step)] = nodes[i] + first_node - trees.node_starts[tree]
    elif width == 1:
        for i in each(n_walks):
            out[np.uint64(first + rows[i] * step)] += weight * prediction[nodes[i]]
    else:
        vectors = trees.vectors[trees.vector_starts[tree] * width :]
        for i in range(n_walks):
            vector, at = int(prediction[nodes[i]]), first + rows[i] * step
            if vector < 0:
                out[np.uint64(at - 1 - vector)] += weight
            else:
                for column in range(width):
                    out[np.uint64(at + column)] += weight * vectors[vector * width + column]
