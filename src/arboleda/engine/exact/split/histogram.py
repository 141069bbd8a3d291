"""Sum a sample's rows by slot.

Sums land in planes, `stride` cells apart: one for each class, or one for each sign of the residual.
"""

from arboleda.engine.exact.rules import SQUARES
from arboleda.engine.exact.workspace import Histogram, Sample, Workspace
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    add_at,
    add_pairs_at,
    as_ints,
    load,
    load_pairs,
    numbered,
    splat,
    store,
    total,
    where,
)


@inlined
def whole_vectors(n: int) -> int:
    return (n + WIDTH - 1) & -WIDTH


@inlined
def fill_weights(work: Workspace, sample: Sample) -> None:
    """Set the weight of each slot, its count if a rule needs that, and the first planes."""
    histogram, node = work.histogram, work.node
    histogram.stride = whole_vectors(work.slots.used) + WIDTH
    histogram.n_planes = 2
    if work.rules.n_classes > 0:
        histogram.n_planes = node.n_channels if node.n_channels * histogram.stride <= histogram.room else 1
    _find_cells(work, sample, 0)
    if work.rules.min_leaf_rows > 1:
        _fill_planes(work, sample, sample.counts)
        _sum_planes(histogram, histogram.counts, False)
    if work.rules.n_classes > 0:
        _fill_planes(work, sample, sample.weights)
        _sum_planes(histogram, histogram.weights, node.criterion == SQUARES)
    else:
        _fill_weights_and_amounts(work, sample)


@inlined
def channel_plane(work: Workspace, sample: Sample, channel: int) -> Floats:
    """A class's weight by slot; or an output's positive amounts, with its negative ones in the next plane.

    For squared error, the first class's plane holds all the other classes instead.
    """
    histogram, amounts = work.histogram, sample.amounts[channel * sample.stride :]
    if work.rules.n_classes > 0:
        if histogram.n_planes > 1:
            return histogram.planes[channel * histogram.stride :]
        amounts, is_others = histogram.masked, channel == 0 and work.node.criterion == SQUARES
        for i in range(0, sample.n, WIDTH):
            label = load(sample.labels, i)
            store(
                amounts, i, where(label != 0 if is_others else label == channel, load(sample.weights, i), 0.0)
            )
    elif channel > 0:
        _find_cells(work, sample, channel)
    else:
        return histogram.planes
    _fill_planes(work, sample, amounts)
    return histogram.planes


@routine
def _find_cells(work: Workspace, sample: Sample, channel: int) -> None:
    """Adding to one cell over and over stalls the processor, so rows in the most likely slot take turns
    among the spare cells at the end of each plane. Idle lanes go to a cell beyond the planes."""
    histogram, n, slot_of_row = work.histogram, sample.n, work.slots.of_row
    labels, amounts, cells = sample.labels, sample.amounts[channel * sample.stride :], histogram.cell_of_row
    stride, is_classes = histogram.stride, work.rules.n_classes > 0
    step = stride if histogram.n_planes > 1 else 0
    crowded, spare, beyond = slot_of_row[n >> 1], numbered(stride - WIDTH), histogram.n_planes * stride
    for i in range(0, n, WIDTH):
        slot = load(slot_of_row, i)
        plane = load(labels, i) if is_classes else as_ints(load(amounts, i) < 0.0)
        store(cells, i, where(numbered(i) < n, where(slot == crowded, spare, slot) + plane * step, beyond))


@routine
def _fill_planes(work: Workspace, sample: Sample, amounts: Floats) -> None:
    histogram, crowded = work.histogram, work.slots.of_row[sample.n >> 1]
    planes, stride = histogram.planes, histogram.stride
    for cell in range(0, histogram.n_planes * stride + WIDTH, WIDTH):
        store(planes, cell, splat(0.0))
    add_at(planes, histogram.cell_of_row, amounts, whole_vectors(sample.n))
    for plane in range(0, histogram.n_planes * stride, stride):
        planes[plane + crowded] = total(load(planes, plane + stride - WIDTH))


@routine
def _fill_weights_and_amounts(work: Workspace, sample: Sample) -> None:
    """Adding a pair of numbers to a cell takes no longer than adding one."""
    histogram, crowded = work.histogram, work.slots.of_row[sample.n >> 1]
    planes, pairs, stride = histogram.planes, histogram.pairs, histogram.stride
    for cell in range(0, 4 * stride + WIDTH, WIDTH):
        store(pairs, cell, splat(0.0))
    add_pairs_at(pairs, histogram.cell_of_row, sample.weights, sample.amounts, whole_vectors(sample.n))
    for slot in range(0, stride, WIDTH):
        weight_above, above = load_pairs(pairs, 2 * slot)
        weight_below, below = load_pairs(pairs, 2 * (stride + slot))
        store(histogram.weights, slot, weight_above + weight_below)
        store(planes, slot, above)
        store(planes, stride + slot, below)
    for plane in (histogram.weights, planes, planes[stride:]):
        plane[crowded] = total(load(plane, stride - WIDTH))
    store(histogram.weights, stride - WIDTH, splat(0.0))


@inlined
def _sum_planes(histogram: Histogram, sums: Floats, first_becomes_others: bool) -> None:
    planes, stride, end = histogram.planes, histogram.stride, histogram.n_planes * histogram.stride
    for slot in range(0, stride - WIDTH, WIDTH):
        others = splat(0.0)
        for cell in range(slot + stride, end, stride):
            others = others + load(planes, cell)
        store(sums, slot, load(planes, slot) + others)
        if first_becomes_others:
            store(planes, slot, others)
