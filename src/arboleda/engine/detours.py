"""How predictions change when a row borrows a group of columns from another row, its donor.

A row's own path is followed once for all groups and donors. Only where a borrowed value would leave that
path does a detour start, and detours then go down together as in `walk`.
"""

from typing import Any

import numpy as np

from arboleda.engine.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.compiler import inlined, kernel, routine, struct
from arboleda.engine.lanes import WIDTH, append, count, load, numbered, padded
from arboleda.engine.router import Router, add_vector, dense, enter_tree, goes_right, new_router
from arboleda.engine.threads import for_each, spans
from arboleda.engine.trees import Trees

_DETOURS = 512
_STEPS = 4
_ROWS_AT_ONCE = 1 << 13
_VISITS_AT_ONCE = 1 << 20
_DENSE_CELLS = 1 << 22


@struct
class Detours:
    """One thread's rows and scratch. A pair is a row with one of its donors: row * n_donors + donor."""

    router: Router
    tree_weights: Floats
    tree_columns: Longs
    n_columns: int
    n_rows: int
    n_groups: int
    n_donors: int
    group_of: Ints
    """The group of feature f is item 1 + f; -1 for none."""
    cells: Floats
    """Rows that each start with -inf, which a leaf reads as its feature in order to stay where it is."""
    own_starts: Longs
    donor_starts: Longs
    """Where each pair's row, and its donor, starts in the cells."""
    row_of: Ints
    has_missing: bool
    has_levels: bool
    mask_step: int
    skipped: Flags
    own_leaves: Longs
    left_at: Longs
    """For each group and donor, the last visit of a row to a tree in which it left the path."""
    nodes: Longs
    pairs: Ints
    groups: Ints
    active: Ints
    jumps: Ints


class Borrower:
    """Borrows among the rows of X, for trees that add up as in `Predictor`."""

    def __init__(self, trees: Trees, weights: Floats, columns: Longs, X: Any, skipped: Flags | None) -> None:
        self._trees, self._columns, self._skipped = trees, columns, skipped
        self._weights = np.ascontiguousarray(weights, np.float64)
        self._is_dense = isinstance(X, np.ndarray)
        self._X = _with_leading_column(X) if self._is_dense else X.tocsr()
        self._has_missing = bool(np.isnan(X if self._is_dense else self._X.data).any())
        self._n_features, self._n_columns = X.shape[1], int(columns.max()) + trees.width

    def changes(self, group_of: Ints, donors: Longs, n_threads: int = 1) -> Floats:
        """The change in the sums as (rows, groups, donors, columns). `donors` is (rows, any number)."""
        out = np.zeros((len(donors), int(group_of.max()) + 1, donors.shape[1], self._n_columns))
        longest = min(_ROWS_AT_ONCE, _VISITS_AT_ONCE // len(self._trees))
        if not self._is_dense:
            longest = min(longest, _DENSE_CELLS // (self._n_features * (1 + donors.shape[1])))

        def borrow(rows: range) -> None:
            span = slice(rows.start, rows.stop)
            _add_changes(self._new_detours(span, group_of, donors[span]), out[span].ravel())

        for_each(borrow, spans(len(donors), longest, n_threads), n_threads)
        return out

    def _new_detours(self, rows: slice, group_of: Ints, donors: Longs) -> Detours:
        (n_rows, n_donors), n_groups = donors.shape, int(group_of.max()) + 1
        cells, sources = self._X, np.column_stack([np.arange(rows.start, rows.stop), donors])
        if not self._is_dense:
            cells = _with_leading_column(dense(cells[sources.ravel()]))
            sources = np.arange(sources.size).reshape(sources.shape)
        starts, room = sources.astype(np.int64) * cells.shape[1], _DETOURS + n_groups * n_donors
        return Detours(
            router=new_router(self._trees, self._n_features),
            tree_weights=self._weights,
            tree_columns=self._columns,
            n_columns=self._n_columns,
            n_rows=n_rows,
            n_groups=n_groups,
            n_donors=n_donors,
            group_of=np.append(-1, group_of).astype(np.int32),
            cells=cells.ravel(),
            own_starts=starts[:, 0].repeat(n_donors),
            donor_starts=starts[:, 1:].flatten(),
            row_of=np.arange(n_rows, dtype=np.int32).repeat(n_donors),
            has_missing=self._has_missing,
            has_levels=len(self._trees.positions) > 0,
            mask_step=0 if self._skipped is None else n_rows,
            skipped=np.zeros(n_rows, np.bool_) if self._skipped is None else self._skipped[:, rows].flatten(),
            own_leaves=np.zeros(n_rows, np.int64),
            left_at=np.full(n_groups * n_donors, -1, np.int64),
            nodes=padded(room, np.int64),
            pairs=padded(room, np.int32),
            groups=padded(room, np.int32),
            active=padded(room, np.int32),
            jumps=padded(room, np.int32),
        )


def _with_leading_column(X: Floats) -> Floats:
    cells = np.empty((X.shape[0], 1 + X.shape[1]))
    cells[:, 0], cells[:, 1:] = -np.inf, X
    return cells


@kernel
def _add_changes(work: Detours, out: Floats) -> None:
    for tree in range(work.router.trees.n_trees):
        enter_tree(work.router, tree)
        n = 0
        for row in range(work.n_rows):
            if not work.skipped[tree * work.mask_step + row]:
                n = _follow_own_path(work, tree, row, n)
            if n >= _DETOURS or row == work.n_rows - 1:
                _descend(work, n)
                _deliver(work, tree, n, out)
                n = 0


@inlined
def _side(work: Detours, node: int, value: float, is_plain: bool) -> bool:
    if is_plain:
        return value > work.router.trees.threshold[node]
    return goes_right(work.router, node, value, work.has_levels)


@routine
def _follow_own_path(work: Detours, tree: int, row: int, n: int) -> int:
    """Add the row's detours to the n that wait, and return their new number."""
    trees, cells, n_donors = work.router.trees, work.cells, work.n_donors
    nodes, pairs, groups, donor_starts = work.nodes, work.pairs, work.groups, work.donor_starts
    node, visit, first_pair = trees.node_starts[tree], tree * work.n_rows + row, row * n_donors
    own, is_plain = work.own_starts[first_pair], not (work.has_missing or work.has_levels)
    while trees.jump[node] != 0:
        item, left = 1 + trees.feature[node], node + trees.jump[node]
        is_right, group = _side(work, node, cells[own + item], is_plain), work.group_of[item]
        if group >= 0:
            left_at = work.left_at[group * n_donors :]
            for donor in range(n_donors):
                last, value = left_at[donor], cells[donor_starts[first_pair + donor] + item]
                leaves_path = int((_side(work, node, value, is_plain) != is_right) & (last != visit))
                nodes[n], pairs[n], groups[n] = left + 1 - int(is_right), first_pair + donor, group
                left_at[donor] = last + (visit - last) * leaves_path
                n += leaves_path
        node = left + int(is_right)
    work.own_leaves[row] = node
    return n


@routine
def _descend(work: Detours, n_active: int) -> None:
    active, jumps = work.active, work.jumps
    for detour in range(n_active):
        active[detour] = detour
    while n_active > 0:
        if work.has_missing or work.has_levels:
            _take_steps(work, n_active, False)
        else:
            _take_steps(work, n_active, True)
        n_left = 0
        for i in range(0, n_active, WIDTH):
            is_walking = (load(jumps, i) != 0) & (numbered(i) < n_active)
            append(active, n_left, load(active, i), is_walking)
            n_left += count(is_walking)
        n_active = n_left


@inlined
def _take_steps(work: Detours, n_active: int, is_plain: bool) -> None:
    feature, jump = work.router.trees.feature, work.router.trees.jump
    cells, group_of, nodes, active, jumps = work.cells, work.group_of, work.nodes, work.active, work.jumps
    pairs, groups, own_starts, donor_starts = work.pairs, work.groups, work.own_starts, work.donor_starts
    for i in range(n_active):
        detour = active[i]
        node, group = nodes[detour], groups[detour]
        own, donor = own_starts[pairs[detour]], donor_starts[pairs[detour]]
        for _ in range(_STEPS):
            item = 1 + feature[node]
            value = cells[(donor if group_of[item] == group else own) + item]
            node = node + jump[node] + int(_side(work, node, value, is_plain))
        nodes[detour], jumps[i] = node, jump[node]


@routine
def _deliver(work: Detours, tree: int, n: int, out: Floats) -> None:
    trees, weight, column = work.router.trees, work.tree_weights[tree], work.tree_columns[tree]
    prediction, n_donors, n_groups, step = trees.threshold, work.n_donors, work.n_groups, work.n_columns
    for detour in range(n):
        pair = work.pairs[detour]
        row = work.row_of[pair]
        at = (pair + (row * (n_groups - 1) + work.groups[detour]) * n_donors) * step + column
        new, old = prediction[work.nodes[detour]], prediction[work.own_leaves[row]]
        if trees.width == 1:
            out[np.uint64(at)] += weight * (new - old)
        else:
            add_vector(trees, tree, int(new), weight, at, out)
            add_vector(trees, tree, int(old), -weight, at, out)
