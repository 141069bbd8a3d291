"""Send rows down the trees, and add up their leaves.

Many rows share one tree, and a few rows go down many trees together. Either way, each row's sum adds the
trees in order.
"""

from typing import Any

import numpy as np

from arboleda.engine.leaves import add_leaf
from arboleda.engine.predict.router import Router, enter_tree
from arboleda.engine.predict.traversal import Walks, descend, fetch_meanwhile
from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import COMPILED, inlined, kernel, routine, struct
from arboleda.engine.runtime.lanes import each

WALKS = 256 if COMPILED else 1 << 14
"""How many walks advance together."""


@struct
class Walker:
    """One thread's scratch, and what to do with each leaf that is reached."""

    router: Router
    walks: Walks
    tree_weights: Floats
    tree_columns: Longs
    """The first column of the output that each tree adds to."""
    n_columns: int
    lists_leaves: bool
    """Whether to write each leaf's number, rather than add its prediction times its tree's weight."""
    divisor: float
    """What each finished sum is divided by."""
    block_rows: int
    """How many rows go through all the trees before the next do."""
    mask_step: int
    skipped: Flags
    """If the step is not 0, tree t leaves out row r when item t * mask_step + r is set."""
    rows: Ints
    """By walk: its row of the block."""
    ends: Ints
    """By tree, of those that walk together: where its walks end."""


@kernel
def walk_dense(
    walker: Walker, cells: Any, row_step: int, column_step: int, first: int, last: int, out: Floats
) -> None:
    """Walk rows first..last of a matrix that is given flat."""
    walker.walks.column_step = column_step
    for start in range(first, last, walker.block_rows):
        _walk_block(
            walker, cells[start * row_step :], row_step, start, min(walker.block_rows, last - start), out
        )


@kernel
def walk_sparse(
    walker: Walker,
    values: Floats,
    columns: Ints,
    starts: Longs,
    block: Floats,
    first: int,
    last: int,
    out: Floats,
) -> None:
    """Walk rows first..last of a CSR matrix, laid out in `block`, which holds zeros before and after."""
    width, walker.walks.column_step = len(block) // walker.block_rows, 1
    for start in range(first, last, walker.block_rows):
        n = min(walker.block_rows, last - start)
        for row in range(n):
            for entry in range(starts[start + row], starts[start + row + 1]):
                block[row * width + columns[entry]] += values[entry]
        _walk_block(walker, block, width, start, n, out)
        for row in range(n):
            for entry in range(starts[start + row], starts[start + row + 1]):
                block[row * width + columns[entry]] = 0.0


@routine
def _walk_block(walker: Walker, cells: Any, row_step: int, start: int, n: int, out: Floats) -> None:
    router, trees, walks = walker.router, walker.router.trees, walker.walks
    # The router knows the levels of one tree at a time.
    together = 1 if router.has_levels else max(WALKS // n, 1)
    for first_tree in range(0, trees.n_trees, together):
        last_tree = min(first_tree + together, trees.n_trees)
        enter_tree(router, first_tree)
        fetch_meanwhile(walks, trees, last_tree, int(together == 1))
        for first_row in range(0, n, WALKS):
            n_walks = _start_walks(walker, first_tree, last_tree, start, first_row, min(WALKS, n - first_row))
            for i in each(n_walks):
                walks.starts[i] = walker.rows[i] * row_step
            descend(walks, router, trees.node_starts[first_tree], cells, n_walks, False)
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
    rows, nodes, node_starts, n_walks = walker.rows, walker.walks.nodes, walker.router.trees.node_starts, 0
    for tree in range(first_tree, last_tree):
        root = node_starts[tree] - node_starts[first_tree]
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
def _deliver(
    walker: Walker, tree: int, first_tree: int, first_walk: int, n_walks: int, start: int, out: Floats
) -> None:
    trees, rows, leaves = walker.router.trees, walker.rows[first_walk:], walker.walks.leaves[first_walk:]
    step, weight = walker.n_columns, walker.tree_weights[tree]
    first_node, first = trees.node_starts[first_tree], start * step + walker.tree_columns[tree]
    prediction = trees.threshold[first_node:]
    if walker.lists_leaves:
        for i in each(n_walks):
            out[np.uint64(first + rows[i] * step)] = leaves[i] + first_node - trees.node_starts[tree]
    elif trees.width == 1:
        # As `add_leaf` would, with nothing left to decide in the loop.
        for i in each(n_walks):
            out[np.uint64(first + rows[i] * step)] += weight * prediction[leaves[i]]
    else:
        for i in range(n_walks):
            add_leaf(trees, tree, first_node + leaves[i], weight, first + rows[i] * step, out)
