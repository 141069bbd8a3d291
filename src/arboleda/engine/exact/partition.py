"""Carry out a split: move a node's rows to its two children."""

from arboleda.engine.data.ranks import MISSING
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rows import TreeRows, first_place
from arboleda.engine.exact.rules import TIE, UNLIMITED
from arboleda.engine.exact.split.candidate import MISSING_RIGHT, Split
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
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
def survey_cut(node: Node, split: Split) -> tuple[int, int, int]:
    """How many rows go left, and the keys just below and above the cut."""
    n, cut, n_left, below, above = node.n, split.cut, 0, splat(0), splat(UNLIMITED)
    for i in range(0, n, WIDTH):
        key, is_row = _keys_at(split, i), numbered(i) < n
        goes_left = is_row & (key <= cut)
        n_left += count(goes_left)
        below = where(goes_left, maximum(below, key), below)
        above = where(is_row ^ goes_left, minimum(above, key), above)
    return n_left, largest(below), smallest(above)


@inlined
def partition(node: Node, split: Split, n_left: int, tree: TreeRows) -> float:
    """Returns the weight that went left. Each side keeps its rows in ascending order:

    rows   3 4 6 8 9        keys  7 2 9 1 2, cut at 2
    become 4 8 9|3 6        in the same places of the other half
    """
    n, cut, rows, weights, targets = node.n, split.cut, node.rows, node.weights, node.targets
    new_rows, new_weights, new_targets = tree.rows, tree.weights, tree.targets
    left, left_weight = first_place(tree, node.depth + 1, node.start), splat(0.0)
    right = left + n_left
    for i in range(0, n, WIDTH):
        is_row = numbered(i) < n
        goes_left = is_row & (_keys_at(split, i) <= cut)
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
    return total(left_weight)


@inlined
def _keys_at(split: Split, i: int) -> Lanes:
    keys = load(split.keys, i)
    return where(keys == MISSING, UNLIMITED if split.missing == MISSING_RIGHT else MISSING, keys)


@inlined
def is_left_heavier(left_weight: float, weight: float) -> bool:
    """A split that saw no missing value sends one to its heavier side."""
    return 2 * left_weight > weight * (1 + TIE)


@routine
def row_with_key(node: Node, split: Split, key: int) -> int:
    """UNLIMITED if there is none."""
    keys, rows, n, found = split.keys, node.rows, node.n, splat(UNLIMITED)
    for i in range(0, n, WIDTH):
        found = where((load(keys, i) == key) & (numbered(i) < n), load(rows, i), found)
    return smallest(found)
