"""Sum a node's rows into the buckets of a `Grid`, for the screen.

A sheet holds the sums of one node: a plane for each class or sign of the residual, and in each plane a
cell for each bucket: its weight and, for numbers, the magnitude of its residuals about the root's mean.
"""

from arboleda.engine.data.bins import NO_BUCKET, TOTALS
from arboleda.engine.exact.workspace import Workspace
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    add_pair_at,
    add_same_at,
    append,
    as_bits,
    count,
    first_bit,
    gather,
    largest,
    load,
    magnitude,
    numbered,
    splat,
    store,
    total,
    where,
)

ROUNDING = 1e-12
"""Far more than the error of a sum, as a share of the root's weight."""

_SAME_WEIGHT = 1e-15
_UPDATES = 64
"""An update rounds as a sum does, and `ROUNDING` has room for many more than this."""


@inlined
def has_sheet(work: Workspace, index: int, depth: int) -> bool:
    return work.screen.owners[_sheet_number(work, index, depth)] == index


@inlined
def claim_sheet(work: Workspace, index: int, depth: int) -> Floats:
    number = _sheet_number(work, index, depth)
    work.screen.owners[number] = index
    return work.screen.sheets[number * work.screen.sheet_size :]


@inlined
def _sheet_number(work: Workspace, index: int, depth: int) -> int:
    return (2 * depth + (index & 1)) % work.screen.n_sheets


@routine
def fill_root_sheet(work: Workspace) -> None:
    screen, node, is_kept = work.screen, work.node, has_sheet(work, 0, 0)
    for number in range(screen.n_sheets):
        screen.owners[number] = -1
    sheet, has_every_row = claim_sheet(work, 0, 0), node.n == work.table.n_rows
    may_update = (work.rules.n_classes > 0) & has_every_row
    if not (may_update and is_kept and screen.drift[0] > 0 and _updates(work, sheet)):
        _fill_sheet(work, sheet, node.rows, work.whole.weights, node.targets, node.n, 0.0)
        screen.drift[0] = node.weight if may_update else 0.0
        for i in range(0, node.n if may_update else 0, WIDTH):
            store(screen.last_weights, i, load(work.whole.weights, i))


@inlined
def _updates(work: Workspace, sheet: Floats) -> bool:
    """AdaBoost scales most weights alike: scale the last root's sums, and add the other rows' changes."""
    screen, node, changed, weights, n = work.screen, work.node, work.subset, work.whole.weights, 0
    scale = _usual_ratio(work)
    screen.drift[0] = screen.drift[0] * scale + node.weight
    if screen.drift[0] > _UPDATES * node.weight:
        return False
    for i in range(0, node.n, WIDTH):
        change = load(weights, i) - load(screen.last_weights, i) * scale
        is_changed = (magnitude(change) > load(weights, i) * _SAME_WEIGHT) & (numbered(i) < node.n)
        append(changed.keys, n, numbered(i), is_changed)
        append(changed.weights, n, change, is_changed)
        append(changed.amounts, n, load(node.targets, i), is_changed)
        store(screen.last_weights, i, load(weights, i))
        n += count(is_changed)
    _fill_sheet(work, sheet, changed.keys, changed.weights, changed.amounts, n, scale)
    return True


@inlined
def _usual_ratio(work: Workspace) -> float:
    """Of a new weight to the last: the one that most of a few rows share."""
    rows, ratios, sharing = numbered(0) * (work.node.n // WIDTH), work.histogram.gain, splat(0)
    store(ratios, 0, gather(work.whole.weights, rows) / gather(work.screen.last_weights, rows))
    for lane in range(WIDTH):
        is_alike = magnitude(load(ratios, 0) - ratios[lane]) <= ratios[lane] * _SAME_WEIGHT
        sharing = where(is_alike, sharing + 1, sharing)
    return ratios[first_bit(as_bits(sharing == largest(sharing)))]


@routine
def fill_child_sheets(work: Workspace, n_left: int) -> None:
    """After a partition. The smaller child is summed, and the other is their parent less that."""
    screen = work.screen
    tree = work.tree
    node = work.node
    left = work.tree.n_nodes
    depth = work.node.depth + 1
    n_right = node.n - n_left
    is_wanted = depth < work.rules.max_depth and max(n_left, n_right) >= screen.least_rows
    if not (is_wanted and has_sheet(work, node.index, node.depth)):
        return
    smaller, start, n = (0, node.start, n_left) if n_left <= n_right else (1, node.start + n_left, n_right)
    parent, first = claim_sheet(work, node.index, node.depth), (depth & 1) * tree.capacity + start
    small, large = claim_sheet(work, left + smaller, depth), claim_sheet(work, left + 1 - smaller, depth)
    _fill_sheet(work, small, tree.rows[first:], tree.weights[first:], tree.targets[first:], n, 0.0)
    for cell in range(0, screen.sheet_size, WIDTH):
        store(large, cell, load(parent, cell) - load(small, cell))
    if n < screen.least_rows:
        screen.owners[_sheet_number(work, left + smaller, depth)] = -1


@routine
def _fill_sheet(
    work: Workspace, sheet: Floats, rows: Ints, weights: Floats, targets: Floats, n: int, kept_share: float
) -> None:
    row_starts, entries, centre = work.grid.row_starts, work.grid.entries, work.screen.centre
    is_classes, plane_size = work.rules.n_classes > 0, work.screen.plane_size
    for cell in range(0, work.screen.sheet_size, WIDTH):
        store(sheet, cell, load(sheet, cell) * kept_share if kept_share > 0 else splat(0.0))
    for i in range(n):
        entry, weight, residual = row_starts[rows[i]], weights[i], targets[i] - centre
        buckets, n_buckets = entries[entry:], row_starts[rows[i] + 1] - entry
        if is_classes:
            add_same_at(sheet[int(targets[i]) * plane_size :], buckets, n_buckets, weight)
        else:
            plane = sheet[int(residual < 0) * plane_size :]
            add_pair_at(plane, buckets, n_buckets, weight, weight * abs(residual))
    for column in range(work.table.n_columns):
        if work.grid.common[column] != NO_BUCKET:
            for offset in range(0, work.screen.sheet_size, plane_size):
                _restore_common(work, sheet[offset:], column)


@inlined
def _restore_common(work: Workspace, plane: Floats, column: int) -> None:
    """The bucket that rows leave out holds whatever the column's others do not."""
    grid, size, sums = work.grid, 1 if work.rules.n_classes > 0 else 2, splat(0.0)
    for part in range(size):
        plane[size * grid.common[column] + part] = 0.0
    for cell in range(size * grid.first_bucket[column], size * grid.first_bucket[column + 1], WIDTH):
        sums = sums + load(plane, cell)
    for part in range(size):
        others = total(where((numbered(0) & (size - 1)) == part, sums, 0.0))
        plane[size * grid.common[column] + part] = plane[size * TOTALS + part] - others
