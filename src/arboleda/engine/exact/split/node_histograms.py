"""Sum a node's rows into fixed bins for all columns at once, for the screen.

A node's histogram has a plane for each class or sign of the residual, and in each plane a cell for each
bin: its weight and, for numbers, the magnitude of its residuals about the root's mean.
"""

import numpy as np

from arboleda.engine.data.bins import NO_BIN, TOTALS, FixedBins
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rows import TreeRows, first_place
from arboleda.engine.exact.rules import Rules
from arboleda.engine.runtime.allocation import allocate, unused
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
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

_MOST_CELLS = 1 << 23
_NO_NODE = -1
_SAME_WEIGHT = 1e-15
_UPDATES = 64
"""An update rounds as a sum does, and `ROUNDING` has room for many more than this."""


@struct
class LastRoot:
    """For classes, whose targets never change from tree to tree: what updates the root's histogram."""

    weights: Floats
    drift: Floats
    """One item: the weight whose rounding the histogram holds, or 0 if it cannot be updated."""
    ratios: Floats
    changed_rows: Ints
    changes: Floats
    changed_targets: Floats


@struct
class NodeHistograms:
    """Those of the nodes on the current path, and of their siblings."""

    bins: FixedBins
    has_classes: bool
    least_rows: int
    """A smaller node is quicker to search in full."""
    n_places: int
    plane_size: int
    size: int
    cells: Floats
    owners: Longs
    centre: float
    last_root: LastRoot


def new_node_histograms(bins: FixedBins, rules: Rules, room: int) -> NodeHistograms:
    n_planes, plane_size = max(rules.n_classes, 2), bins.n_bins * (1 if rules.n_classes else 2)
    size = n_planes * plane_size
    # Deep paths wrap around, and a node whose place was taken goes unscreened.
    n_places = 2 * min(rules.max_depth, 16, max(_MOST_CELLS // size, 2))
    return allocate(
        NodeHistograms,
        bins=bins,
        has_classes=rules.n_classes > 0,
        least_rows=max(2 * n_planes * bins.n_bins // bins.n_columns, 128),
        n_places=n_places,
        plane_size=plane_size,
        size=size,
        cells=n_places * size,
        owners=np.full(n_places, _NO_NODE, np.int64),
        last_root=allocate(LastRoot, room, drift=np.zeros(1), ratios=WIDTH)
        if rules.n_classes
        else unused(LastRoot),
    )


@inlined
def has_histogram(histograms: NodeHistograms, node: Node) -> bool:
    return histograms.owners[_place(histograms, node.index, node.depth)] == node.index


@inlined
def histogram_of(histograms: NodeHistograms, node: Node) -> Floats:
    return histograms.cells[_place(histograms, node.index, node.depth) * histograms.size :]


@inlined
def _claim(histograms: NodeHistograms, index: int, depth: int) -> Floats:
    place = _place(histograms, index, depth)
    histograms.owners[place] = index
    return histograms.cells[place * histograms.size :]


@inlined
def _place(histograms: NodeHistograms, index: int, depth: int) -> int:
    return (2 * depth + (index & 1)) % histograms.n_places


@routine
def fill_root_histogram(histograms: NodeHistograms, root: Node) -> None:
    last, is_kept = histograms.last_root, has_histogram(histograms, root)
    for place in range(histograms.n_places):
        histograms.owners[place] = _NO_NODE
    histograms.centre = 0.0 if root.has_classes else root.means[0]
    cells, may_update = _claim(histograms, 0, 0), root.has_classes & (root.n == histograms.bins.n_rows)
    if may_update and is_kept and last.drift[0] > 0 and _updates(histograms, root, cells):
        return
    _fill(histograms, cells, root.rows, root.weights, root.targets, root.n, 0.0)
    if root.has_classes:
        last.drift[0] = root.weight if may_update else 0.0
    for i in range(0, root.n if may_update else 0, WIDTH):
        store(last.weights, i, load(root.weights, i))


@inlined
def _updates(histograms: NodeHistograms, root: Node, cells: Floats) -> bool:
    """AdaBoost scales most weights alike: scale the last root's sums, and add the other rows' changes."""
    last, weights, n = histograms.last_root, root.weights, 0
    scale = _usual_ratio(last, root)
    last.drift[0] = last.drift[0] * scale + root.weight
    if last.drift[0] > _UPDATES * root.weight:
        return False
    for i in range(0, root.n, WIDTH):
        change = load(weights, i) - load(last.weights, i) * scale
        is_changed = (magnitude(change) > load(weights, i) * _SAME_WEIGHT) & (numbered(i) < root.n)
        append(last.changed_rows, n, numbered(i), is_changed)
        append(last.changes, n, change, is_changed)
        append(last.changed_targets, n, load(root.targets, i), is_changed)
        store(last.weights, i, load(weights, i))
        n += count(is_changed)
    _fill(histograms, cells, last.changed_rows, last.changes, last.changed_targets, n, scale)
    return True


@inlined
def _usual_ratio(last: LastRoot, root: Node) -> float:
    """Of a new weight to the last: the one that most of a few rows share."""
    rows, ratios, sharing = numbered(0) * (root.n // WIDTH), last.ratios, splat(0)
    store(ratios, 0, gather(root.weights, rows) / gather(last.weights, rows))
    for lane in range(WIDTH):
        is_alike = magnitude(load(ratios, 0) - ratios[lane]) <= ratios[lane] * _SAME_WEIGHT
        sharing = where(is_alike, sharing + 1, sharing)
    return ratios[first_bit(as_bits(sharing == largest(sharing)))]


@routine
def fill_child_histograms(
    histograms: NodeHistograms, node: Node, left: int, n_left: int, tree: TreeRows
) -> None:
    """After a partition. The smaller child is summed, and the other is their parent less that."""
    depth, n_right = node.depth + 1, node.n - n_left
    if max(n_left, n_right) < histograms.least_rows or not has_histogram(histograms, node):
        return
    smaller, start, n = (0, node.start, n_left) if n_left <= n_right else (1, node.start + n_left, n_right)
    parent, first = histogram_of(histograms, node), first_place(tree, depth, start)
    small, large = _claim(histograms, left + smaller, depth), _claim(histograms, left + 1 - smaller, depth)
    _fill(histograms, small, tree.rows[first:], tree.weights[first:], tree.targets[first:], n, 0.0)
    for cell in range(0, histograms.size, WIDTH):
        store(large, cell, load(parent, cell) - load(small, cell))
    if n < histograms.least_rows:
        histograms.owners[_place(histograms, left + smaller, depth)] = _NO_NODE


@routine
def _fill(
    histograms: NodeHistograms,
    cells: Floats,
    rows: Ints,
    weights: Floats,
    targets: Floats,
    n: int,
    kept_share: float,
) -> None:
    bins, centre, plane_size = histograms.bins, histograms.centre, histograms.plane_size
    row_starts, entries, has_classes = bins.row_starts, bins.entries, histograms.has_classes
    for cell in range(0, histograms.size, WIDTH):
        store(cells, cell, load(cells, cell) * kept_share if kept_share > 0 else splat(0.0))
    for i in range(n):
        entry, weight, residual = row_starts[rows[i]], weights[i], targets[i] - centre
        own_bins, n_own = entries[entry:], row_starts[rows[i] + 1] - entry
        if has_classes:
            add_same_at(cells[int(targets[i]) * plane_size :], own_bins, n_own, weight)
        else:
            add_pair_at(
                cells[int(residual < 0) * plane_size :], own_bins, n_own, weight, weight * abs(residual)
            )
    for column in range(bins.n_columns):
        if bins.common[column] != NO_BIN:
            for plane in range(0, histograms.size, plane_size):
                _restore_common_bin(bins, column, 1 if has_classes else 2, cells[plane:])


@inlined
def _restore_common_bin(bins: FixedBins, column: int, cell_size: int, plane: Floats) -> None:
    """The bin that rows leave out holds whatever the column's others do not."""
    common, sums = plane[cell_size * bins.common[column] :], splat(0.0)
    for part in range(cell_size):
        common[part] = 0.0
    for cell in range(cell_size * bins.first_bin[column], cell_size * bins.first_bin[column + 1], WIDTH):
        sums = sums + load(plane, cell)
    for part in range(cell_size):
        others = total(where((numbered(0) & (cell_size - 1)) == part, sums, 0.0))
        common[part] = plane[cell_size * TOTALS + part] - others
