"""How predictions change when a row borrows a group of columns from another row, its donor.

A row's own path is followed once for all groups and donors. Only where a borrowed value would leave that
path does a detour start, and detours then go down together as in `walk`.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from arboleda.engine.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.compiler import inlined, kernel, routine, struct
from arboleda.engine.lanes import WIDTH, append, count, gather, load, numbered, padded, splat, store, where
from arboleda.engine.router import Router, add_vector, dense, enter_tree, goes_right, new_router, sides_of
from arboleda.engine.threads import spans
from arboleda.engine.trees import Trees

_DETOURS = 512
_STEPS = 3
_ROWS_AT_ONCE = 1 << 11
_VISITS_AT_ONCE = 1 << 20
_CELLS_AT_ONCE = 1 << 18
_FEWEST_BLOCKS = 4


@struct
class Walking:
    detours: Ints
    nodes: Ints
    groups: Ints
    own_starts: Ints
    to_donors: Ints
    jumps: Ints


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
    group_of: Ints
    """The group of feature f is item 1 + f; `n_groups` for none."""
    cells: Floats
    """Rows that each start with -inf, which a leaf reads as its feature in order to stay where it is."""
    own_starts: Ints
    donor_starts: Ints
    """Where each pair's row, and its donor, starts in the cells."""
    row_of: Ints
    has_missing: bool
    has_levels: bool
    mask_step: int
    skipped: Flags
    own_leaves: Longs
    left_at: Ints
    """For each group and donor, the last visit of a row to a tree in which it left the path."""
    nodes: Ints
    """Counted from the root."""
    pairs: Ints
    groups: Ints
    walking: Walking


class Borrower:
    """Borrows among the rows of X, dense or CSR, for trees that add up as in `Predictor`."""

    def __init__(self, trees: Trees, weights: Floats, columns: Longs, X: Any, skipped: Flags | None) -> None:
        self._trees, self._columns, self._skipped = trees, columns, skipped
        self._weights = np.ascontiguousarray(weights, np.float64)
        # A sparse table, or one too large for 32-bit offsets, is laid out a few rows at a time.
        self._is_whole = isinstance(X, np.ndarray) and X.size + len(X) < 2**31
        self._X = _with_leading_column(X) if self._is_whole else X
        self._has_missing = bool(np.isnan(X if isinstance(X, np.ndarray) else X.data).any())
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
            cells = _with_leading_column(dense(cells[sources.ravel()]))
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
            group_of=np.append(n_groups, np.where(group_of < 0, n_groups, group_of)).astype(np.int32),
            cells=cells.ravel(),
            own_starts=own_starts.ravel(),
            donor_starts=np.hstack([starts[:, 1:], own_starts[:, n_donors:]]).ravel(),
            row_of=np.arange(n_rows, dtype=np.int32).repeat(stride),
            has_missing=self._has_missing,
            has_levels=len(self._trees.positions) > 0,
            mask_step=0 if self._skipped is None else n_rows,
            skipped=np.zeros(n_rows, np.bool_) if self._skipped is None else self._skipped[:, rows].flatten(),
            own_leaves=np.zeros(n_rows, np.int64),
            left_at=np.full(n_groups * stride, -1, np.int32),
            nodes=padded(room, np.int32),
            pairs=padded(room, np.int32),
            groups=padded(room, np.int32),
            walking=Walking(*(padded(room, np.int32) for _ in fields(Walking))),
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
                _descend(work, work.router.trees.node_starts[tree], n)
                _deliver(work, tree, n, out)
                n = 0


@inlined
def _follow_own_path(work: Detours, tree: int, row: int, n: int) -> int:
    """Add the row's detours to the n that wait, and return their new number. Each lane is a donor."""
    router, trees, cells, stride = work.router, work.router.trees, work.cells, work.stride
    root, visit, first_pair = trees.node_starts[tree], tree * work.n_rows + row, row * stride
    node, own = root, cells[work.own_starts[first_pair] :]
    while trees.jump[node] != 0:
        item, left = 1 + trees.feature[node], node + trees.jump[node]
        side, group = int(goes_right(router, node, own[item], work.has_levels)), work.group_of[item]
        for donor in range(0, stride if group < work.n_groups else 0, WIDTH):
            values = gather(cells[item:], load(work.donor_starts, first_pair + donor))
            left_at = load(work.left_at, group * stride + donor)
            leaves_path = (sides_of(router, node, values) != float(side)) & (left_at != visit)
            store(work.left_at, group * stride + donor, where(leaves_path, visit, left_at))
            store(work.nodes, n, splat(left + 1 - side - root))
            store(work.groups, n, splat(group))
            append(work.pairs, n, numbered(first_pair + donor), leaves_path)
            n += count(leaves_path)
        node = left + side
    work.own_leaves[row] = node
    return n


@routine
def _descend(work: Detours, root: int, n_active: int) -> None:
    """Take each detour to its leaf. Those still on their way are kept side by side in `walking`."""
    walking, jump = work.walking, work.router.trees.jump[root:]
    for i in range(0, n_active, WIDTH):
        pairs = load(work.pairs, i)
        own = gather(work.own_starts, pairs)
        store(walking.detours, i, numbered(i))
        store(walking.nodes, i, load(work.nodes, i))
        store(walking.groups, i, load(work.groups, i))
        store(walking.own_starts, i, own)
        store(walking.to_donors, i, gather(work.donor_starts, pairs) - own)
    while n_active > 0:
        for _ in range(_STEPS):
            if work.has_missing or work.has_levels:
                _take_a_step(work, root, n_active, False)
            else:
                _take_a_step(work, root, n_active, True)
        for i in range(n_active):
            work.nodes[walking.detours[i]], walking.jumps[i] = walking.nodes[i], jump[walking.nodes[i]]
        n_left = 0
        for i in range(0, n_active, WIDTH):
            goes_on = (load(walking.jumps, i) != 0) & (numbered(i) < n_active)
            append(walking.detours, n_left, load(walking.detours, i), goes_on)
            append(walking.nodes, n_left, load(walking.nodes, i), goes_on)
            append(walking.groups, n_left, load(walking.groups, i), goes_on)
            append(walking.own_starts, n_left, load(walking.own_starts, i), goes_on)
            append(walking.to_donors, n_left, load(walking.to_donors, i), goes_on)
            n_left += count(goes_on)
        n_active = n_left


@inlined
def _take_a_step(work: Detours, root: int, n_active: int, is_plain: bool) -> None:
    router = work.router
    trees = work.router.trees
    cells = work.cells
    group_of = work.group_of
    walking = work.walking
    threshold, feature, jump = trees.threshold[root:], trees.feature[root:], trees.jump[root:]
    nodes = walking.nodes
    groups = walking.groups
    own_starts = walking.own_starts
    to_donors = walking.to_donors
    for i in range(n_active):
        node = nodes[i]
        item = 1 + feature[node]
        # All ones if the groups are equal. A comparison would compile to a mispredicted branch.
        is_borrowed = ((group_of[item] ^ groups[i]) - 1) >> 31
        value = cells[own_starts[i] + item + (to_donors[i] & is_borrowed)]
        is_right = (
            value > threshold[node] if is_plain else goes_right(router, root + node, value, work.has_levels)
        )
        nodes[i] = node + jump[node] + int(is_right)


@routine
def _deliver(work: Detours, tree: int, n: int, out: Floats) -> None:
    trees, weight, column = work.router.trees, work.tree_weights[tree], work.tree_columns[tree]
    prediction, n_donors, n_groups, step = trees.threshold, work.n_donors, work.n_groups, work.n_columns
    root, stride = trees.node_starts[tree], work.stride
    for detour in range(n):
        pair = work.pairs[detour]
        row = work.row_of[pair]
        at = ((row * n_groups + work.groups[detour]) * n_donors + pair - row * stride) * step + column
        new, old = prediction[root + work.nodes[detour]], prediction[work.own_leaves[row]]
        if trees.width == 1:
            out[np.uint64(at)] += weight * (new - old)
        else:
            add_vector(trees, tree, int(new), weight, at, out)
            add_vector(trees, tree, int(old), -weight, at, out)
