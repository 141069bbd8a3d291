"""Searches that sum the side of each cut straight from the rows, a vector of cuts at a time.

They beat a histogram when there are few rows or few cuts. All need tame weights, and squared error or logs.
"""

from arboleda.engine.exact.criteria.deviance import log_gain
from arboleda.engine.exact.rules import LOGS, UNLIMITED
from arboleda.engine.exact.split.candidate import NO_GAIN, offer
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    RUN,
    WIDTH,
    Lanes,
    add_at,
    append,
    as_bits,
    bit_length,
    count,
    first_bit,
    gather,
    largest,
    load,
    maximum,
    minimum,
    numbered,
    repeat_last,
    smallest,
    splat,
    store,
    sums_through,
    total,
    where,
)
from arboleda.engine.runtime.sorting_network import sort_runs

# Where `work.histogram.sides` has the sums on one side of each cut. Each channel follows the one before.
_WEIGHTS, _COUNTS, _CHANNELS = 0, WIDTH, 2 * WIDTH


@inlined
def search_pairs(work: Workspace, sample: Sample) -> None:
    """Cut above every row, by comparing all pairs of keys. For one output, or two classes."""
    keys, gains, sides, tops = sample.keys, work.histogram.gain, work.histogram.sides, splat(NO_GAIN)
    for i in range(0, sample.n, WIDTH):
        weights, amounts = _sums_up_to(sample, load(keys, i), sample.weights, sample.amounts)
        if work.rules.min_leaf_rows > 1:
            store(sides, _COUNTS, _sums_up_to(sample, load(keys, i), sample.counts, sample.counts)[0])
        store(sides, _CHANNELS + WIDTH * _first_channel(work), amounts)
        store(gains, i, _gains(work, weights, numbered(i) < sample.n))
        tops = maximum(tops, load(gains, i))
    top, lowest = largest(tops), splat(UNLIMITED)
    if top >= work.candidate.gain:
        for i in range(0, sample.n, WIDTH):
            is_best = load(gains, i) >= top - work.node.tolerance
            lowest = where(is_best, minimum(lowest, load(keys, i)), lowest)
        offer(work, top, smallest(lowest))


@inlined
def _sums_up_to(sample: Sample, cuts: Lanes, first: Floats, second: Floats) -> tuple[Lanes, Lanes]:
    """Two sums over the rows to the left of each cut. The compiler drops one that is not used."""
    keys, first_sums, second_sums = sample.keys, splat(0.0), splat(0.0)
    for j in range(sample.n):
        is_left = cuts >= keys[j]
        first_sums = where(is_left, first_sums + first[j], first_sums)
        second_sums = where(is_left, second_sums + second[j], second_sums)
    return first_sums, second_sums


@routine
def search_cuts(work: Workspace, sample: Sample, lowest: int, n_cuts: int) -> None:
    """Try fewer than WIDTH cuts, from `lowest` on."""
    if (work.rules.n_classes > 0) & (work.node.n_channels > 2):
        _weigh_classes_by_cut(work, sample, lowest, n_cuts)
    else:
        _sum_by_cut(work, sample, lowest, n_cuts)
    if work.rules.min_leaf_rows > 1:
        store(work.histogram.sides, _COUNTS, _sums_left(sample, lowest, n_cuts, sample.counts)[1])
    gains = _gains(work, load(work.histogram.sides, _WEIGHTS), numbered(0) < n_cuts)
    top = largest(gains)
    offer(work, top, lowest + first_bit(as_bits(gains >= top - work.node.tolerance)))


@inlined
def _sum_by_cut(work: Workspace, sample: Sample, lowest: int, n_cuts: int) -> None:
    first_channel = _first_channel(work)
    for channel in range(first_channel, work.node.n_channels):
        amounts = sample.amounts[(channel - first_channel) * sample.stride :]
        weights, sums = _sums_left(sample, lowest, n_cuts, amounts)
        store(work.histogram.sides, _WEIGHTS, weights)
        store(work.histogram.sides, _CHANNELS + WIDTH * channel, sums)


@inlined
def _weigh_classes_by_cut(work: Workspace, sample: Sample, lowest: int, n_cuts: int) -> None:
    """Each class has a vector of slots. Rows left of every cut take turns among those that are spare."""
    cells, sums, weights = work.histogram.cell_of_row, work.node.class_sums, splat(0.0)
    spare = where(numbered(0) >= n_cuts, numbered(0), 0)
    for i in range(0, sample.n, WIDTH):
        slot = load(sample.keys, i) - lowest
        cell = load(sample.labels, i) * WIDTH + where(slot > 0, slot, spare)
        store(cells, i, where(slot < n_cuts, cell, numbered(WIDTH * work.node.n_channels)))
    add_at(sums, cells, sample.weights, sample.n)
    for channel in range(work.node.n_channels):
        slots = load(sums, channel * WIDTH)
        through = sums_through(slots) + total(where(spare > 0, slots, 0.0))
        store(sums, channel * WIDTH, splat(0.0))
        store(work.histogram.sides, _CHANNELS + WIDTH * channel, through)
        weights = weights + through
    store(sums, work.node.n_channels * WIDTH, splat(0.0))
    store(work.histogram.sides, _WEIGHTS, weights)


@inlined
def _sums_left(sample: Sample, lowest: int, n_cuts: int, values: Floats) -> tuple[Lanes, Lanes]:
    """The weight and the sum of the values to the left of each cut, with a pass over the rows for each."""
    weights_by_cut, sums_by_cut = splat(0.0), splat(0.0)
    for lane in range(n_cuts):
        weights, sums = splat(0.0), splat(0.0)
        for i in range(0, sample.n, WIDTH):
            is_left = (load(sample.keys, i) <= lowest + lane) & (numbered(i) < sample.n)
            weights = where(is_left, weights + load(sample.weights, i), weights)
            sums = where(is_left, sums + load(values, i), sums)
        weights_by_cut = where(numbered(0) == lane, total(weights), weights_by_cut)
        sums_by_cut = where(numbered(0) == lane, total(sums), sums_by_cut)
    return weights_by_cut, sums_by_cut


@inlined
def list_upper_rows(work: Workspace, sample: Sample) -> int:
    """List the rows above the lowest key, each as how far it is from the highest key and then its place.

    The others are on the left of every cut, so a column of mostly zeros costs only its other rows.
    Returns how many there are, or UNLIMITED if the two numbers do not fit in one.
    """
    keys, n, listed, n_listed = sample.keys, sample.n, work.slots.order, 0
    low, high, place_bits = sample.low - sample.margin, sample.high + sample.margin, bit_length(n)
    if (high - low) << place_bits > UNLIMITED:
        return UNLIMITED
    for i in range(0, n, WIDTH):
        key = load(keys, i)
        is_upper = (key > low) & (numbered(i) < n)
        append(listed, n_listed, ((high - key) << place_bits) | numbered(i), is_upper)
        n_listed += count(is_upper)
    for i in range(0, RUN, WIDTH):
        store(listed, n_listed + i, splat((high - low) << place_bits))
    return n_listed


@routine
def search_sorted(work: Workspace, sample: Sample, n: int) -> None:
    """Cut below each of the n rows from `list_upper_rows`, by sorting them and taking running sums."""
    node, listed, gains, sides = work.node, work.slots.order, work.histogram.gain, work.histogram.sides
    is_classes, place_bits, tops = work.rules.n_classes > 0, bit_length(sample.n), splat(NO_GAIN)
    sort_runs(listed, n)
    for i in range(0, n, WIDTH):
        places = load(listed, i) & ((1 << place_bits) - 1)
        weights = gather(sample.weights, places)
        labels = gather(sample.labels, places) if is_classes else places
        _continue_sums(sides, _WEIGHTS, weights, i)
        if work.rules.min_leaf_rows > 1:
            _continue_sums(sides, _COUNTS, gather(sample.counts, places), i)
        for channel in range(_first_channel(work), node.n_channels):
            if is_classes:
                amounts = where(labels == channel, weights, 0.0)
            else:
                amounts = gather(sample.amounts[channel * sample.stride :], places)
            _continue_sums(sides, _CHANNELS + WIDTH * channel, amounts, i)
        ends_key = (load(listed, i) >> place_bits) < (load(listed, i + 1) >> place_bits)
        store(gains, i, _gains(work, load(sides, _WEIGHTS), ends_key))
        tops = maximum(tops, load(gains, i))
    top, furthest = largest(tops), splat(0)
    if top >= work.candidate.gain:
        for i in range(0, n, WIDTH):
            is_best = load(gains, i) >= top - node.tolerance
            furthest = where(is_best, maximum(furthest, load(listed, i + 1)), furthest)
        offer(work, top, sample.high + sample.margin - (largest(furthest) >> place_bits))


@inlined
def _continue_sums(sides: Floats, start: int, values: Lanes, n_before: int) -> None:
    before = where(splat(n_before) > 0, repeat_last(load(sides, start)), 0.0)
    store(sides, start, before + sums_through(values))


@inlined
def _first_channel(work: Workspace) -> int:
    """The heaviest class needs no sums: it is whatever the others are not."""
    return int(work.rules.n_classes > 0)


@inlined
def _gains(work: Workspace, side: Lanes, is_cut: Lanes) -> Lanes:
    """From the sums on one side. With S its residuals, squares fall by |S|² W / (W_left W_right)."""
    node, sides, gain, heaviest_class = work.node, work.histogram.sides, splat(0.0), side
    other_side = node.weight - side
    is_cut = is_cut & (minimum(side, other_side) >= node.min_side_weight)
    if work.rules.min_leaf_rows > 1:
        side_rows = load(sides, _COUNTS)
        is_cut = is_cut & (minimum(side_rows, node.n - side_rows) >= work.rules.min_leaf_rows)
    for channel in range(_first_channel(work), node.n_channels):
        sums = load(sides, _CHANNELS + WIDTH * channel)
        gain, heaviest_class = gain + _channel_gain(work, channel, sums, side), heaviest_class - sums
    if work.rules.n_classes > 0:
        gain = gain + _channel_gain(work, 0, maximum(heaviest_class, 0.0), side)
    if node.criterion != LOGS:
        gain = gain * (node.weight / (side * other_side))
    return where(is_cut, gain, NO_GAIN)


@inlined
def _channel_gain(work: Workspace, channel: int, sums: Lanes, side: Lanes) -> Lanes:
    node = work.node
    if node.criterion == LOGS:
        return log_gain(
            work, channel, sums, side, maximum(node.totals[channel] - sums, 0.0), node.weight - side
        )
    residuals = sums - side * node.values[channel] if work.rules.n_classes > 0 else sums
    return residuals * residuals
