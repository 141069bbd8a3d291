"""Smaller samples that score the same: a few of a node's rows, and aggregate rows that sum up the rest."""

from arboleda.engine.exact.class_sums import ClassSums, new_class_sums, take_vector
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import UNLIMITED, Rules
from arboleda.engine.exact.sample import Sample, copy_rows
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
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

_BELOW, _ABOVE, _N_SIDES = 0, 1, 2


@struct
class Aggregator:
    """The rows with keys inside a range, and sums over those on each side of it."""

    inside: Ints
    counts: Floats
    weights: Floats
    """By side. The weights are for numbers only."""
    sums: Floats
    """By channel and side: the residuals, or the class's weight."""
    class_sums: ClassSums


def new_aggregator(rules: Rules, room: int) -> Aggregator:
    return allocate(
        Aggregator,
        _N_SIDES,
        inside=room,
        sums=_N_SIDES * rules.most_channels,
        class_sums=new_class_sums(rules.n_classes, room),
    )


@routine
def condense(aggregator: Aggregator, node: Node, sample: Sample, low: int, high: int, part: Sample) -> None:
    """Make `part` the rows with keys in low..high, between aggregates of those below and those above."""
    keys, inside, n_inside = sample.keys, aggregator.inside, _sum_sides(aggregator, node, sample, low, high)
    for i in each(n_inside):
        part.keys[i] = keys[inside[i]]
    copy_rows(node, sample, inside, n_inside, part)
    part.low, part.high = low - 1, high + 1
    _add_aggregate_rows(aggregator, node, _BELOW, part.low, part)
    _add_aggregate_rows(aggregator, node, _ABOVE, part.high, part)


@routine
def aggregate_the_rest(aggregator: Aggregator, node: Node, key: int, sample: Sample) -> None:
    """Add the node's other rows to a sample, under one key. The node's weights must be well scaled."""
    _sum_sides(aggregator, node, sample, UNLIMITED, UNLIMITED - 1)
    for channel in range(node.n_channels):
        at = _N_SIDES * channel + _BELOW
        aggregator.sums[at] = node.totals[channel] - aggregator.sums[at]
    aggregator.weights[_BELOW] = node.weight - aggregator.weights[_BELOW]
    aggregator.counts[_BELOW] = node.n - aggregator.counts[_BELOW]
    _add_aggregate_rows(aggregator, node, _BELOW, key, sample)


@routine
def _sum_sides(aggregator: Aggregator, node: Node, sample: Sample, low: int, high: int) -> int:
    """Returns how many rows are inside."""
    inside, weights, sums, n_inside = aggregator.inside, aggregator.weights, aggregator.sums, 0
    if node.min_side_rows > 1:
        _sum_by_side(sample, low, high, sample.counts, 0.0, inside, weights, aggregator.counts)
    if not node.has_classes:
        for channel in range(node.n_channels):
            residuals = sample.residuals[channel * node.stride :]
            n_inside = _sum_by_side(
                sample, low, high, residuals, 0.0, inside, weights, sums[_N_SIDES * channel :]
            )
    elif node.n_channels == 2:
        n_inside = _sum_by_side(sample, low, high, sample.residuals, 1.0, inside, sums, sums[_N_SIDES:])
    else:
        n_inside = _sum_classes_by_side(aggregator, node.n_channels, sample, low, high)
    return n_inside


@routine
def _sum_by_side(
    sample: Sample,
    low: int,
    high: int,
    values: Floats,
    overlap: float,
    inside: Ints,
    weight_sums: Floats,
    value_sums: Floats,
) -> int:
    """Sum the values, and the weights less `overlap` times the values. Lists and counts the rows inside."""
    keys, weights, n, n_inside = sample.keys, sample.weights, sample.n, 0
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
            append(inside, n_inside, numbered(i), is_row ^ is_below ^ is_above)
            n_inside += count(is_row ^ is_below ^ is_above)
    weight_sums[_BELOW], weight_sums[_ABOVE] = total(weight_below), total(weight_above)
    value_sums[_BELOW], value_sums[_ABOVE] = total(value_below), total(value_above)
    return n_inside


@inlined
def _sum_classes_by_side(aggregator: Aggregator, n_classes: int, sample: Sample, low: int, high: int) -> int:
    class_sums, n_sums, n_inside = aggregator.class_sums, _N_SIDES * n_classes, 0
    for i in range(0, sample.n, WIDTH):
        key = load(sample.keys, i)
        is_inside = (key >= low) & (key <= high) & (numbered(i) < sample.n)
        vector = where(is_inside, n_sums, load(sample.labels, i) * _N_SIDES + as_ints(key >= low))
        store(class_sums.cell_of_row, i, vector * WIDTH + numbered(0))
        append(aggregator.inside, n_inside, numbered(i), is_inside)
        n_inside += count(is_inside)
    add_at(class_sums.cells, class_sums.cell_of_row, sample.weights, sample.n)
    for at in range(n_sums):
        aggregator.sums[at] = total(take_vector(class_sums, at))
    take_vector(class_sums, n_sums)
    return n_inside


@routine
def _add_aggregate_rows(aggregator: Aggregator, node: Node, side: int, key: int, sample: Sample) -> None:
    """One for each class on that side, or one in all for numbers."""
    first = sample.n
    for label in range(node.n_channels if node.has_classes else 1):
        at = sample.n
        weight = aggregator.sums[_N_SIDES * label + side] if node.has_classes else aggregator.weights[side]
        sample.keys[at], sample.labels[at], sample.weights[at] = key, label, weight
        sample.residuals[at] = weight * label
        sample.counts[at] = aggregator.counts[side] if at == first else 0.0
        sample.n += int(weight > node.lightest / 2)
    for channel in range(0 if node.has_classes else node.n_channels):
        sample.residuals[channel * node.stride + first] = aggregator.sums[_N_SIDES * channel + side]
