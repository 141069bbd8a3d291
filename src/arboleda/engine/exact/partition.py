"""Carry out the best split: note the keys beside its cut, and move the rows to the two children."""

from arboleda.engine.data.ranks import MISSING
from arboleda.engine.exact.rules import TIE, UNLIMITED
from arboleda.engine.exact.workspace import MISSING_LEFT, MISSING_RIGHT, NONE_MISSING, Workspace
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    append_exactly,
    count,
    largest,
    load,
    maximum,
    minimum,
    numbered,
    smallest,
    splat,
    total,
    where,
)


@inlined
def partition(work: Workspace) -> tuple[int, int, int]:
    """Returns how many rows went left, and the neighbours of the cut.

    Each side keeps its rows in ascending order:

    rows   3 4 6 8 9        keys  7 2 9 1 2, cut at 2
    become 4 8 9|3 6        in the same places of the other half
    """
    node, tree, best, keys, n = work.node, work.tree, work.best, work.keys.kept, work.node.n
    cut, missing_key = best.cut, UNLIMITED if best.missing == MISSING_RIGHT else MISSING
    n_left, below, above = 0, splat(0), splat(UNLIMITED)
    for i in range(0, n, WIDTH):
        key, is_row = load(keys, i), numbered(i) < n
        key = where(key == MISSING, missing_key, key)
        goes_left = is_row & (key <= cut)
        n_left += count(goes_left)
        below = where(goes_left, maximum(below, key), below)
        above = where(is_row ^ goes_left, minimum(above, key), above)
    key_below, key_above = largest(below), smallest(above)
    if work.table.row_step != 0:
        key_below, key_above = _row_with(work, key_below), _row_with(work, key_above)

    rows, weights, targets, left_weight = node.rows, work.whole.weights, node.targets, splat(0.0)
    new_rows, new_weights, new_targets = tree.rows, tree.weights, tree.targets
    left = (~node.depth & 1) * tree.capacity + node.start
    right = left + n_left
    for i in range(0, n, WIDTH):
        key, is_row = load(keys, i), numbered(i) < n
        goes_left = is_row & (where(key == MISSING, missing_key, key) <= cut)
        goes_right = is_row ^ goes_left
        row, weight, target = load(rows, i), load(weights, i), load(targets, i)
        append_exactly(new_rows, left, row, goes_left)
        append_exactly(new_weights, left, weight, goes_left)
        append_exactly(new_targets, left, target, goes_left)
        append_exactly(new_rows, right, row, goes_right)
        append_exactly(new_weights, right, weight, goes_right)
        append_exactly(new_targets, right, target, goes_right)
        left, right = left + count(goes_left), right + count(goes_right)
        left_weight = where(goes_left, left_weight + weight, left_weight)
    if best.missing == NONE_MISSING:
        best.missing = heavier_side(total(left_weight), node.weight)
    return n_left, key_below, key_above


@inlined
def heavier_side(left_weight: float, weight: float) -> int:
    """Where a split that saw no missing value sends one."""
    return MISSING_LEFT if 2 * left_weight > weight * (1 + TIE) else MISSING_RIGHT


@routine
def _row_with(work: Workspace, key: int) -> int:
    """A row of the node that has this key, or UNLIMITED."""
    keys, rows, n, found = work.keys.kept, work.node.rows, work.node.n, splat(UNLIMITED)
    for i in range(0, n, WIDTH):
        found = where((load(keys, i) == key) & (numbered(i) < n), load(rows, i), found)
    return smallest(found)
