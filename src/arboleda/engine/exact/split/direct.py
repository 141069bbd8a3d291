"""Searches that sum one side of each cut straight from the rows, a vector of cuts at a time.

They beat a histogram when there are few rows or few cuts.
"""

from arboleda.engine.exact.class_sums import ClassSums, new_class_sums, take_vector
from arboleda.engine.exact.criteria.table import channel_gain, total_gain
from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import UNLIMITED, Rules
from arboleda.engine.exact.sample import Sample, probe_lowest
from arboleda.engine.exact.split.candidate import Candidate, offer
from arboleda.engine.exact.split.cuts import NO_GAIN
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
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

_FEW_CUTS = 7
_PAIRED_ROWS = 32
_SORTED_ROWS = 256
_MOST_SORTED_ROWS = 4 * _SORTED_ROWS


@struct
class DirectSearch:
    side_weights: Floats
    side_rows: Floats
    side_sums: Floats
    """For a vector of cuts, what lies on one side of each. The sums have a vector for each channel."""
    gains: Floats
    upper_rows: Ints
    class_sums: ClassSums


def new_direct_search(rules: Rules, room: int) -> DirectSearch:
    return allocate(
        DirectSearch,
        WIDTH,
        side_sums=WIDTH * rules.most_channels,
        gains=_MOST_SORTED_ROWS + WIDTH,
        upper_rows=room + RUN,
        class_sums=new_class_sums(rules.n_classes, room),
    )


@inlined
def may_search_directly(node: Node, criterion: Criterion, candidate: Candidate) -> bool:
    return criterion.has_direct_gain & node.is_well_scaled & (candidate.direction == 0)


@inlined
def suits_pairs(node: Node, sample: Sample) -> bool:
    return (sample.n <= _PAIRED_ROWS) & (node.n_channels == _first_channel(node) + 1)


@inlined
def searches_directly(
    direct: DirectSearch, node: Node, criterion: Criterion, sample: Sample, candidate: Candidate
) -> bool:
    """Search the sample, unless a histogram would be quicker."""
    n, n_cuts = sample.n, sample.high - sample.low
    if n_cuts <= _FEW_CUTS:
        search_cuts(direct, node, criterion, sample, candidate, sample.low, n_cuts)
        return True
    if suits_pairs(node, sample):
        search_pairs(direct, node, criterion, sample, candidate)
        return True
    most_rows = min(_SORTED_ROWS * (1 + (node.n_channels > 2)), _PAIRED_ROWS + n_cuts)
    if n > most_rows and probe_lowest(sample) < 2:
        return False
    n_upper = _list_upper_rows(sample, direct.upper_rows)
    if n_upper > max(most_rows, min(n >> 2, _MOST_SORTED_ROWS)):
        return False
    _search_sorted(direct, node, criterion, sample, candidate, n_upper)
    return True


@inlined
def search_pairs(
    direct: DirectSearch, node: Node, criterion: Criterion, sample: Sample, candidate: Candidate
) -> None:
    """Cut above every row, by comparing all pairs of keys. For one output, or two classes."""
    keys, gains, tops = sample.keys, direct.gains, splat(NO_GAIN)
    for i in range(0, sample.n, WIDTH):
        weights, sums = _sums_up_to(sample, load(keys, i), sample.weights, sample.residuals)
        if node.min_side_rows > 1:
            store(direct.side_rows, 0, _sums_up_to(sample, load(keys, i), sample.counts, sample.counts)[0])
        store(direct.side_sums, WIDTH * _first_channel(node), sums)
        store(gains, i, _gains(direct, node, criterion, weights, numbered(i) < sample.n))
        tops = maximum(tops, load(gains, i))
    top, lowest = largest(tops), splat(UNLIMITED)
    if top >= candidate.needed_gain:
        for i in range(0, sample.n, WIDTH):
            is_best = load(gains, i) >= top - node.tolerance
            lowest = where(is_best, minimum(lowest, load(keys, i)), lowest)
        offer(candidate, top, smallest(lowest))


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
def search_cuts(
    direct: DirectSearch,
    node: Node,
    criterion: Criterion,
    sample: Sample,
    candidate: Candidate,
    lowest: int,
    n_cuts: int,
) -> None:
    """Try fewer than WIDTH cuts, from `lowest` on."""
    if node.has_classes & (node.n_channels > 2):
        _weigh_classes_by_cut(direct, node, sample, lowest, n_cuts)
    else:
        for channel in range(_first_channel(node), node.n_channels):
            residuals = sample.residuals[(channel - _first_channel(node)) * node.stride :]
            weights, sums = _sums_left(sample, lowest, n_cuts, residuals)
            store(direct.side_weights, 0, weights)
            store(direct.side_sums, WIDTH * channel, sums)
    if node.min_side_rows > 1:
        store(direct.side_rows, 0, _sums_left(sample, lowest, n_cuts, sample.counts)[1])
    gains = _gains(direct, node, criterion, load(direct.side_weights, 0), numbered(0) < n_cuts)
    top = largest(gains)
    offer(candidate, top, lowest + first_bit(as_bits(gains >= top - node.tolerance)))


@inlined
def _weigh_classes_by_cut(direct: DirectSearch, node: Node, sample: Sample, lowest: int, n_cuts: int) -> None:
    """Each class has a vector of bins. Rows left of every cut take turns among those that are spare."""
    sums, weights, spare = direct.class_sums, splat(0.0), where(numbered(0) >= n_cuts, numbered(0), 0)
    for i in range(0, sample.n, WIDTH):
        bin = load(sample.keys, i) - lowest
        cell = load(sample.labels, i) * WIDTH + where(bin > 0, bin, spare)
        store(sums.cell_of_row, i, where(bin < n_cuts, cell, numbered(WIDTH * node.n_channels)))
    add_at(sums.cells, sums.cell_of_row, sample.weights, sample.n)
    for channel in range(node.n_channels):
        bins = take_vector(sums, channel)
        through = sums_through(bins) + total(where(spare > 0, bins, 0.0))
        store(direct.side_sums, WIDTH * channel, through)
        weights = weights + through
    take_vector(sums, node.n_channels)
    store(direct.side_weights, 0, weights)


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
def _list_upper_rows(sample: Sample, listed: Ints) -> int:
    """List the rows above the lowest key, each as how far it is from the highest key and then its place.

    The others are on the left of every cut, so a column of mostly zeros costs only its other rows.
    Returns how many there are, or UNLIMITED if the two numbers do not fit in one.
    """
    keys, n, low, high, place_bits, n_listed = (
        sample.keys,
        sample.n,
        sample.low,
        sample.high,
        bit_length(sample.n),
        0,
    )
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
def _search_sorted(
    direct: DirectSearch, node: Node, criterion: Criterion, sample: Sample, candidate: Candidate, n: int
) -> None:
    """Cut below each of the n upper rows, by sorting them and taking running sums."""
    listed, gains, place_bits, tops = direct.upper_rows, direct.gains, bit_length(sample.n), splat(NO_GAIN)
    sort_runs(listed, n)
    for i in range(0, n, WIDTH):
        places = load(listed, i) & ((1 << place_bits) - 1)
        weights = gather(sample.weights, places)
        labels = gather(sample.labels, places) if node.has_classes else places
        _continue_sums(direct.side_weights, weights, i)
        if node.min_side_rows > 1:
            _continue_sums(direct.side_rows, gather(sample.counts, places), i)
        for channel in range(_first_channel(node), node.n_channels):
            if node.has_classes:
                values = where(labels == channel, weights, 0.0)
            else:
                values = gather(sample.residuals[channel * node.stride :], places)
            _continue_sums(direct.side_sums[WIDTH * channel :], values, i)
        ends_key = (load(listed, i) >> place_bits) < (load(listed, i + 1) >> place_bits)
        store(gains, i, _gains(direct, node, criterion, load(direct.side_weights, 0), ends_key))
        tops = maximum(tops, load(gains, i))
    top, furthest = largest(tops), splat(0)
    if top >= candidate.needed_gain:
        for i in range(0, n, WIDTH):
            is_best = load(gains, i) >= top - node.tolerance
            furthest = where(is_best, maximum(furthest, load(listed, i + 1)), furthest)
        offer(candidate, top, sample.high - (largest(furthest) >> place_bits))


@inlined
def _continue_sums(sums: Floats, values: Lanes, n_before: int) -> None:
    before = where(splat(n_before) > 0, repeat_last(load(sums, 0)), 0.0)
    store(sums, 0, before + sums_through(values))


@inlined
def _first_channel(node: Node) -> int:
    """The heaviest class needs no sums: it is whatever the others are not."""
    return int(node.has_classes)


@inlined
def _gains(
    direct: DirectSearch, node: Node, criterion: Criterion, side_weight: Lanes, is_cut: Lanes
) -> Lanes:
    is_cut = is_cut & (minimum(side_weight, node.weight - side_weight) >= node.min_side_weight)
    if node.min_side_rows > 1:
        side_rows = load(direct.side_rows, 0)
        is_cut = is_cut & (minimum(side_rows, node.n - side_rows) >= node.min_side_rows)
    formulas, terms, heaviest_class = criterion.formulas, splat(0.0), side_weight
    for channel in range(_first_channel(node), node.n_channels):
        sums = load(direct.side_sums, WIDTH * channel)
        terms = terms + channel_gain(formulas, criterion, node, channel, sums, side_weight)
        heaviest_class = heaviest_class - sums
    if node.has_classes:
        terms = terms + channel_gain(formulas, criterion, node, 0, maximum(heaviest_class, 0.0), side_weight)
    return where(is_cut, total_gain(formulas, node, terms, side_weight), NO_GAIN)
