"""How predictions change when a row borrows a group of columns from another row, its donor.

A row's own path is followed once for all groups and donors. Only where a borrowed value would leave that
path does a detour start, and detours then go down together as in `traversal`.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from arboleda.engine.leaves import add_leaf, leaf_value
from arboleda.engine.predict.router import (
    Router,
    dense,
    enter_tree,
    goes_right,
    new_router,
    sides_of,
)
from arboleda.engine.predict.traversal import Walks, descend, fetch_meanwhile, new_walks
from arboleda.engine.runtime.allocation import scratch, zeros
from arboleda.engine.runtime.arrays import MOST_OFFSET, Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, kernel, routine, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    append,
    count,
    each_vector,
    gather_listed,
    load,
    numbered,
    splat,
    store,
    where,
)
from arboleda.engine.runtime.threads import spans
from arboleda.engine.trees import Trees

_DETOURS = 512
_ROWS_AT_ONCE = 1 << 11
_VISITS_AT_ONCE = 1 << 20
_CELLS_AT_ONCE = 1 << 18
_FEWEST_BLOCKS = 4


@struct
class Detours:
    """One thread's rows and scratch. A pair is a row with one of its donors: row * stride + donor."""

    router: Router
    tree_weights: Floats
    tree_columns: Longs
    n_columns: int
    n_rows: int
    n_groups: int
    n_donors: int
    stride: int
    """Donors are made up to whole vectors with the row itself, which never leaves its path."""
    cells: Floats
    own_starts: Ints
    donor_starts: Ints
    """Where each pair's row, and its donor, starts in the cells."""
    row_of: Ints
    mask_step: int
    skipped: Flags
    own_leaves: Longs
    left_at: Ints
    """For each group and donor, the last visit of a row to a tree in which it left the path."""
    pairs: Ints
    groups: Ints
    walks: Walks
    """A feature in no group has the group -1."""


class Borrower:
    """Borrows among the rows of X, dense or CSR, for trees that add up as in `Predictor`."""

    def __init__(self, trees: Trees, weights: Floats, columns: Longs, X: Any, skipped: Flags | None) -> None:
        self._trees, self._columns, self._skipped = trees, columns, skipped
        self._weights = np.ascontiguousarray(weights, np.float64)
        # A sparse table, or one too large for 32-bit offsets, is laid out a few rows at a time.
        self._is_whole = isinstance(X, np.ndarray) and X.size <= MOST_OFFSET
        self._X = np.ascontiguousarray(X, np.float64) if self._is_whole else X
        self._n_features, self._n_columns = X.shape[1], int(columns.max()) + trees.width

    def blocks(self, n_groups: int, n_donors: int) -> list[range]:
        """Runs of rows whose changes fit in the cache, the same for any number of threads."""
        n_rows, cells = self._X.shape[0], n_groups * n_donors * self._n_columns
        cells = cells if self._is_whole else max(cells, self._n_features * (1 + n_donors))
        longest = min(_ROWS_AT_ONCE, _VISITS_AT_ONCE // len(self._trees), _CELLS_AT_ONCE // cells)
        return spans(n_rows, longest, _FEWEST_BLOCKS)

    def changes(self, rows: slice, group_of: Ints, donors: Longs) -> Floats:
        """The change in the sums as (rows, groups, donors, columns). `donors` is (all rows, any number)."""
        out = np.zeros((rows.stop - rows.start, int(group_of.max()) + 1, donors.shape[1], self._n_columns))
        _add_changes(self._new_detours(rows, group_of, donors[rows]), out.ravel())
        return out

    def _new_detours(self, rows: slice, group_of: Ints, donors: Longs) -> Detours:
        (n_rows, n_donors), n_groups = donors.shape, int(group_of.max()) + 1
        cells, sources = self._X, np.column_stack([np.arange(rows.start, rows.stop), donors])
        if not self._is_whole:
            cells = np.ascontiguousarray(dense(cells[sources.ravel()]), np.float64)
            sources = np.arange(sources.size).reshape(sources.shape)
        starts, room = (sources * cells.shape[1]).astype(np.int32), _DETOURS + n_groups * n_donors
        stride = -(-n_donors // WIDTH) * WIDTH
        own_starts = starts[:, :1].repeat(stride, axis=1)
        return Detours(
            router=new_router(self._trees, self._n_features),
            tree_weights=self._weights,
            tree_columns=self._columns,
            n_columns=self._n_columns,
            n_rows=n_rows,
            n_groups=n_groups,
            n_donors=n_donors,
            stride=stride,
            cells=cells.ravel(),
            own_starts=own_starts.ravel(),
            donor_starts=np.hstack([starts[:, 1:], own_starts[:, n_donors:]]).ravel(),
            row_of=np.arange(n_rows, dtype=np.int32).repeat(stride),
            mask_step=0 if self._skipped is None else n_rows,
            skipped=np.zeros(n_rows, np.bool_) if self._skipped is None else self._skipped[:, rows].flatten(),
            own_leaves=np.zeros(n_rows, np.int64),
            left_at=np.full(n_groups * stride, -1, np.int32),
            pairs=zeros(room, np.int32),
            groups=scratch(room, np.int32),
            walks=replace(
                new_walks(room),
                group_of=group_of.astype(np.int32),
            ),
        )


@kernel
def _add_changes(detours: Detours, out: Floats) -> None:
    for tree in range(detours.router.trees.n_trees):
        enter_tree(detours.router, tree)
        fetch_meanwhile(detours.walks, detours.router.trees, tree + 1, 1)
        n = 0
        for row in range(detours.n_rows):
            if not detours.skipped[tree * detours.mask_step + row]:
                n = _follow_own_path(detours, tree, row, n)
            if n >= _DETOURS or row == detours.n_rows - 1:
                _descend(detours, tree, n)
                _deliver(detours, tree, n, out)
                n = 0


@inlined
def _follow_own_path(detours: Detours, tree: int, row: int, n: int) -> int:
    """Add the row's detours to the n that wait, and return their new number. Each lane is a donor."""
    router, trees, cells, stride = detours.router, detours.router.trees, detours.cells, detours.stride
    root, visit, first_pair = trees.node_starts[tree], tree * detours.n_rows + row, row * stride
    node, own = root, cells[detours.own_starts[first_pair] :]
    while trees.jump[node] != 0:
        item, left = trees.feature[node], node + trees.jump[node]
        side, group = int(goes_right(router, node, own[item])), detours.walks.group_of[item]
        for donor in range(0, stride if group >= 0 else 0, WIDTH):
            values = gather_listed(cells[item:], detours.donor_starts, first_pair + donor)
            left_at = load(detours.left_at, group * stride + donor)
            leaves_path = (sides_of(router, node, values) != float(side)) & (left_at != visit)
            store(detours.left_at, group * stride + donor, where(leaves_path, visit, left_at))
            store(detours.walks.nodes, n, splat(left + 1 - side - root))
            store(detours.walks.groups, n, splat(group))
            store(detours.groups, n, splat(group))
            append(detours.pairs, n, numbered(first_pair + donor), leaves_path)
            n += count(leaves_path)
        node = left + side
    detours.own_leaves[row] = node
    return n


@routine
def _descend(detours: Detours, tree: int, n: int) -> None:
    walks = detours.walks
    for i in each_vector(n):
        own_starts = gather_listed(detours.own_starts, detours.pairs, i)
        store(walks.starts, i, own_starts)
        store(walks.to_donors, i, gather_listed(detours.donor_starts, detours.pairs, i) - own_starts)
    descend(walks, detours.router, detours.router.trees.node_starts[tree], detours.cells, n, True)


@routine
def _deliver(detours: Detours, tree: int, n: int, out: Floats) -> None:
    trees, weight, column = detours.router.trees, detours.tree_weights[tree], detours.tree_columns[tree]
    n_donors, n_groups, step = detours.n_donors, detours.n_groups, detours.n_columns
    root, stride = trees.node_starts[tree], detours.stride
    for detour in range(n):
        pair = detours.pairs[detour]
        row = detours.row_of[pair]
        at = ((row * n_groups + detours.groups[detour]) * n_donors + pair - row * stride) * step + column
        new, old = root + detours.walks.leaves[detour], detours.own_leaves[row]
        if trees.width == 1:
            out[np.uint64(at)] += weight * (leaf_value(trees, tree, new, 0) - leaf_value(trees, tree, old, 0))
        else:
            add_leaf(trees, tree, new, weight, at, out)
            add_leaf(trees, tree, old, -weight, at, out)
