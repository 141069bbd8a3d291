"""Smaller samples that score the same: a few of a node's rows, and stand-ins for the rest."""

from arboleda.engine.arrays import Floats, Ints
from arboleda.engine.compiler import inlined, routine
from arboleda.engine.lanes import WIDTH, add_at, append, as_ints, count, each, load, numbered, splat, store, total, where
from arboleda.engine.rules import UNLIMITED
from arboleda.engine.workspace import Sample, Workspace


@routine
def condense(work: Workspace, sample: Sample, low: int, high: int) -> Sample:
    """The rows with keys in low..high, between stand-ins for those below and those above."""
    subset, picked, keys, n, n_picked = work.subset, work.keys.picked, sample.keys, sample.n, 0
    for i in range(0, n if low <= high else 0, WIDTH):
        key = load(keys, i)
        is_inside = (key >= low) & (key <= high) & (numbered(i) < n)
        append(picked, n_picked, numbered(i), is_inside)
        n_picked += count(is_inside)
    for i in each(n_picked):
        subset.keys[i] = keys[picked[i]]
    copy_rows(work, sample, picked, n_picked, subset)
    subset.low, subset.high = low, high
    _sum_sides(work, sample, low, high)
    _add_stand_ins(work, subset, 0, low - 1)
    _add_stand_ins(work, subset, 1, high + 1)
    return subset


@routine
def stand_in_for_the_rest(work: Workspace, sample: Sample, key: int) -> None:
    """Add the node's other rows to a sample, under one key. The node's weights must be tame."""
    node, sums, n_channels = work.node, work.node.side_sums, work.node.n_channels
    _sum_sides(work, sample, UNLIMITED, UNLIMITED)
    for channel in range(n_channels):
        sums[2 * channel] = node.totals[channel] - sums[2 * channel]
    sums[2 * n_channels] = node.weight - sums[2 * n_channels]
    sums[2 * n_channels + 2] = node.n - sums[2 * n_channels + 2]
    _add_stand_ins(work, sample, 0, key)


@routine
def copy_rows(work: Workspace, source: Sample, picked: Ints, n: int, target: Sample) -> None:
    """Make `target` the picked rows of `source`, all but their keys."""
    target.n = n
    for i in each(n):
        row = picked[i]
        target.weights[i], target.counts[i], target.labels[i] = (
            source.weights[row],
            source.counts[row],
            source.labels[row],
        )
    for output in range(work.rules.n_outputs):
        amounts, copies = source.amounts[output * source.stride :], target.amounts[output * target.stride :]
        for i in each(n):
            copies[i] = amounts[picked[i]]


@routine
def _sum_sides(work: Workspace, sample: Sample, low: int, high: int) -> None:
    """Set `side_sums` for the keys below `low` and those above `high`."""
    sums, n_channels, is_classes = work.node.side_sums, work.node.n_channels, work.rules.n_classes > 0
    if is_classes and n_channels > 2:
        _sum_classes_by_side(work, sample, low, high)
    else:
        for channel in range(n_channels):
            values = sample.weights if is_classes else sample.amounts[channel * sample.stride :]
            _sum_by_side(sample, values, low, high, channel if is_classes else -1, sums[2 * channel :])
    if not is_classes:
        _sum_by_side(sample, sample.weights, low, high, -1, sums[2 * n_channels :])
    if work.rules.min_leaf_rows > 1:
        _sum_by_side(sample, sample.counts, low, high, -1, sums[2 * n_channels + 2 :])


@routine
def _sum_by_side(sample: Sample, values: Floats, low: int, high: int, label: int, pair: Floats) -> None:
    """Over the rows with this label, or over all if it is -1."""
    keys, labels, n, below, above = sample.keys, sample.labels, sample.n, splat(0.0), splat(0.0)
    for i in range(0, n, WIDTH):
        key, counts = load(keys, i), numbered(i) < n
        counts = counts & (load(labels, i) == label) if label >= 0 else counts
        below = where(counts & (key < low), below + load(values, i), below)
        above = where(counts & (key > high), above + load(values, i), above)
    pair[0], pair[1] = total(below), total(above)


@inlined
def _sum_classes_by_side(work: Workspace, sample: Sample, low: int, high: int) -> None:
    cells, sums, n_sums = work.histogram.cell_of_row, work.node.class_sums, 2 * work.node.n_channels
    for i in range(0, sample.n, WIDTH):
        key = load(sample.keys, i)
        side = where((key >= low) & (key <= high), n_sums, load(sample.labels, i) * 2 + as_ints(key >= low))
        store(cells, i, side * WIDTH + numbered(0))
    add_at(sums, cells, sample.weights, sample.n)
    for side in range(n_sums + 1):
        work.node.side_sums[side] = total(load(sums, side * WIDTH))
        store(sums, side * WIDTH, splat(0.0))


@routine
def _add_stand_ins(work: Workspace, sample: Sample, side: int, key: int) -> None:
    """One for each class on that side, or one in all for numbers."""
    node, is_classes, first = work.node, work.rules.n_classes > 0, sample.n
    sums, n_channels = node.side_sums[side:], node.n_channels
    for label in range(n_channels if is_classes else 1):
        at, weight = sample.n, sums[2 * (label if is_classes else n_channels)]
        sample.keys[at], sample.labels[at], sample.weights[at], sample.amounts[at] = key, label, weight, weight * label
        sample.counts[at] = sums[2 * n_channels + 2] if at == first else 0.0
        sample.n += int(weight > node.lightest / 2)
    for output in range(0 if is_classes else n_channels):
        sample.amounts[output * sample.stride + first] = sums[2 * output]
