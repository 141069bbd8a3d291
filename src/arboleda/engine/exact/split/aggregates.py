"""Smaller samples that score the same: a few of a node's rows, and stand-ins for the rest."""

from arboleda.engine.exact.rules import UNLIMITED
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    add_at,
    append,
    as_ints,
    count,
    each,
    load,
    numbered,
    splat,
    store,
    total,
    where,
)


@routine
def condense(work: Workspace, sample: Sample, low: int, high: int) -> Sample:
    """The rows with keys in low..high, between stand-ins for those below and those above."""
    subset = work.subset
    picked = work.keys.picked
    keys = sample.keys
    n_picked = _sum_sides(work, sample, low, high)
    for i in each(n_picked):
        subset.keys[i] = keys[picked[i]]
    copy_rows(work, sample, picked, n_picked, subset)
    subset.low, subset.high = low, high
    _add_stand_ins(work, subset, 0, low - 1)
    _add_stand_ins(work, subset, 1, high + 1)
    return subset


@routine
def stand_in_for_the_rest(work: Workspace, sample: Sample, key: int) -> None:
    """Add the node's other rows to a sample, under one key. The node's weights must be tame."""
    node, sums, n_channels = work.node, work.node.side_sums, work.node.n_channels
    _sum_sides(work, sample, UNLIMITED, UNLIMITED - 1)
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
        target.weights[i] = source.weights[row]
        target.counts[i] = source.counts[row]
        target.labels[i] = source.labels[row]
    for output in range(1 if work.rules.n_classes > 0 else work.node.n_channels):
        amounts, copies = source.amounts[output * source.stride :], target.amounts[output * target.stride :]
        for i in each(n):
            copies[i] = amounts[picked[i]]


@routine
def _sum_sides(work: Workspace, sample: Sample, low: int, high: int) -> int:
    """Set `side_sums` for the keys below `low` and above `high`. Picks the rows between, and counts them."""
    sums, n_channels, is_classes = work.node.side_sums, work.node.n_channels, work.rules.n_classes > 0
    weight_sums, n_picked = sums[2 * n_channels :], 0
    if work.rules.min_leaf_rows > 1:
        n_picked = _sum_by_side(work, sample, low, high, sample.counts, 0.0, weight_sums, weight_sums[2:])
    if not is_classes:
        for output in range(n_channels):
            amounts = sample.amounts[output * sample.stride :]
            n_picked = _sum_by_side(work, sample, low, high, amounts, 0.0, weight_sums, sums[2 * output :])
    elif n_channels == 2:
        n_picked = _sum_by_side(work, sample, low, high, sample.amounts, 1.0, sums, sums[2:])
    else:
        n_picked = _sum_classes_by_side(work, sample, low, high)
    return n_picked


@routine
def _sum_by_side(
    work: Workspace,
    sample: Sample,
    low: int,
    high: int,
    values: Floats,
    overlap: float,
    weight_sums: Floats,
    value_sums: Floats,
) -> int:
    """Sum the values, and the weights less `overlap` times the values."""
    keys, weights, n, picked, n_picked = sample.keys, sample.weights, sample.n, work.keys.picked, 0
    weight_below, weight_above, value_below, value_above = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for i in range(0, n, WIDTH):
        key, is_row, value = load(keys, i), numbered(i) < n, load(values, i)
        is_below = is_row & (key < low)
        is_above = is_row & (key > high)
        weight = load(weights, i) - value * overlap
        weight_below = where(is_below, weight_below + weight, weight_below)
        weight_above = where(is_above, weight_above + weight, weight_above)
        value_below = where(is_below, value_below + value, value_below)
        value_above = where(is_above, value_above + value, value_above)
        if low <= high:
            append(picked, n_picked, numbered(i), is_row ^ is_below ^ is_above)
            n_picked += count(is_row ^ is_below ^ is_above)
    weight_sums[0], weight_sums[1] = total(weight_below), total(weight_above)
    value_sums[0], value_sums[1] = total(value_below), total(value_above)
    return n_picked


@inlined
def _sum_classes_by_side(work: Workspace, sample: Sample, low: int, high: int) -> int:
    cells, sums, n_sums = work.histogram.cell_of_row, work.node.class_sums, 2 * work.node.n_channels
    side_sums, n_picked = work.node.side_sums, 0
    for i in range(0, sample.n, WIDTH):
        key = load(sample.keys, i)
        is_between = (key >= low) & (key <= high) & (numbered(i) < sample.n)
        side = where(is_between, n_sums, load(sample.labels, i) * 2 + as_ints(key >= low))
        store(cells, i, side * WIDTH + numbered(0))
        append(work.keys.picked, n_picked, numbered(i), is_between)
        n_picked += count(is_between)
    add_at(sums, cells, sample.weights, sample.n)
    side_sums[n_sums] = side_sums[n_sums + 1] = 0.0
    for at in range(n_sums):
        side_sums[at] = total(load(sums, at * WIDTH))
        side_sums[n_sums + (at & 1)] += side_sums[at]
        store(sums, at * WIDTH, splat(0.0))
    store(sums, n_sums * WIDTH, splat(0.0))
    return n_picked


@routine
def _add_stand_ins(work: Workspace, sample: Sample, side: int, key: int) -> None:
    """One for each class on that side, or one in all for numbers."""
    node, is_classes, first = work.node, work.rules.n_classes > 0, sample.n
    sums, n_channels = node.side_sums[side:], node.n_channels
    for label in range(n_channels if is_classes else 1):
        at, weight = sample.n, sums[2 * (label if is_classes else n_channels)]
        sample.keys[at] = key
        sample.labels[at] = label
        sample.weights[at] = weight
        sample.amounts[at] = weight * label
        sample.counts[at] = sums[2 * n_channels + 2] if at == first else 0.0
        sample.n += int(weight > node.lightest / 2)
    for output in range(0 if is_classes else n_channels):
        sample.amounts[output * sample.stride + first] = sums[2 * output]
