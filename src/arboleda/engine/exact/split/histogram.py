"""Sum a sample's rows by bin.

Sums land in planes, `stride` cells apart: one for each class, or one for each sign of the residual.
"""

from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import UNLIMITED, Rules
from arboleda.engine.exact.sample import Sample
from arboleda.engine.exact.split.binning import Binning, new_binning
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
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
    whole_vectors,
)


@struct
class Histogram:
    binning: Binning
    weights: Floats
    counts: Floats
    """By bin. Rows are counted only if leaves have a least number of them."""
    most_cells: int
    stride: int
    n_planes: int
    """1 if the classes are too many for a plane each. They then take turns."""
    planes: Floats
    other_classes: Floats
    """By bin: the weight of all classes but the heaviest."""
    net_sums: Floats
    """By bin: one channel's residuals of both signs."""
    cell_of_row: Ints
    class_weights: Floats
    """By row, when classes take turns: its weight if this is its turn, or else 0."""
    pairs: Floats
    """Weights and residuals side by side, on their way to the planes."""


def new_histogram(rules: Rules, room: int) -> Histogram:
    most_cells = max(4 * room, min((rules.most_channels + 1) * room, 1 << 16))
    return allocate(
        Histogram,
        room,
        binning=new_binning(room),
        counts=room * (rules.min_leaf_rows > 1),
        most_cells=most_cells,
        planes=(most_cells if rules.n_classes else 2 * room) + 4 * WIDTH,
        other_classes=room * (rules.n_classes > 0),
        class_weights=room * (rules.n_classes > 2),
        pairs=0 if rules.n_classes else 4 * room + 8 * WIDTH,
    )


@inlined
def fill_histogram(histogram: Histogram, node: Node, sample: Sample) -> None:
    """Set the weight of each bin, its count if a rule needs that, and the first planes."""
    histogram.stride, histogram.n_planes = whole_vectors(histogram.binning.n_bins) + WIDTH, 2
    if node.has_classes:
        histogram.n_planes = (
            node.n_channels if node.n_channels * histogram.stride <= histogram.most_cells else 1
        )
    _find_cells(histogram, node, sample, 0)
    if node.min_side_rows > 1:
        _fill_planes(histogram, sample.n, sample.counts)
        _sum_planes(histogram, histogram.counts, False)
    if node.has_classes:
        _fill_planes(histogram, sample.n, sample.weights)
        _sum_planes(histogram, histogram.weights, True)
    else:
        _fill_weights_and_residuals(histogram, sample)


@inlined
def channel_plane(histogram: Histogram, node: Node, sample: Sample, channel: int) -> Floats:
    """A class's weight by bin; or an output's positive residuals, with its negative ones in the next plane.

    Channels must be asked for in order, as a later one may overwrite the planes.
    """
    if node.has_classes:
        if histogram.n_planes > 1:
            return histogram.planes[channel * histogram.stride :]
        _fill_some_classes(histogram, sample, channel, channel)
    elif channel > 0:
        _find_cells(histogram, node, sample, channel)
        _fill_planes(histogram, sample.n, sample.residuals[channel * node.stride :])
    return histogram.planes


@inlined
def other_classes_plane(histogram: Histogram, sample: Sample) -> Floats:
    """Precise even where the heaviest class has nearly all the weight."""
    if histogram.n_planes > 1:
        return histogram.other_classes
    _fill_some_classes(histogram, sample, 1, UNLIMITED)
    return histogram.planes


@routine
def _fill_some_classes(histogram: Histogram, sample: Sample, first: int, last: int) -> None:
    for i in range(0, sample.n, WIDTH):
        label = load(sample.labels, i)
        store(
            histogram.class_weights,
            i,
            where((label >= first) & (label <= last), load(sample.weights, i), 0.0),
        )
    _fill_planes(histogram, sample.n, histogram.class_weights)


@routine
def _find_cells(histogram: Histogram, node: Node, sample: Sample, channel: int) -> None:
    """Adding to one cell over and over stalls the processor, so rows in the most likely bin take turns
    among the spare cells at the end of each plane. Idle lanes go to a cell beyond the planes."""
    n, bin_of_row, cells, stride = sample.n, histogram.binning.of_row, histogram.cell_of_row, histogram.stride
    labels, residuals, has_classes = (
        sample.labels,
        sample.residuals[channel * node.stride :],
        node.has_classes,
    )
    step = stride if histogram.n_planes > 1 else 0
    crowded, spare, beyond = _crowded_bin(histogram, n), numbered(stride - WIDTH), histogram.n_planes * stride
    for i in range(0, n, WIDTH):
        bin = load(bin_of_row, i)
        plane = load(labels, i) if has_classes else as_ints(load(residuals, i) < 0.0)
        store(cells, i, where(numbered(i) < n, where(bin == crowded, spare, bin) + plane * step, beyond))


@inlined
def _crowded_bin(histogram: Histogram, n: int) -> int:
    """A guess: that of the middle row."""
    return histogram.binning.of_row[n >> 1]


@routine
def _fill_planes(histogram: Histogram, n: int, by_row: Floats) -> None:
    planes, stride, crowded = histogram.planes, histogram.stride, _crowded_bin(histogram, n)
    for cell in range(0, histogram.n_planes * stride + WIDTH, WIDTH):
        store(planes, cell, splat(0.0))
    add_at(planes, histogram.cell_of_row, by_row, whole_vectors(n))
    for plane in range(0, histogram.n_planes * stride, stride):
        planes[plane + crowded] = total(load(planes, plane + stride - WIDTH))


@routine
def _fill_weights_and_residuals(histogram: Histogram, sample: Sample) -> None:
    """Adding a pair of numbers to a cell takes no longer than adding one."""
    planes, pairs, stride = histogram.planes, histogram.pairs, histogram.stride
    for cell in range(0, 4 * stride + WIDTH, WIDTH):
        store(pairs, cell, splat(0.0))
    add_pairs_at(pairs, histogram.cell_of_row, sample.weights, sample.residuals, whole_vectors(sample.n))
    for bin in range(0, stride, WIDTH):
        weight_above, above = load_pairs(pairs, 2 * bin)
        weight_below, below = load_pairs(pairs, 2 * (stride + bin))
        store(histogram.weights, bin, weight_above + weight_below)
        store(planes, bin, above)
        store(planes, stride + bin, below)
    for plane in (histogram.weights, planes, planes[stride:]):
        plane[_crowded_bin(histogram, sample.n)] = total(load(plane, stride - WIDTH))
    store(histogram.weights, stride - WIDTH, splat(0.0))


@inlined
def _sum_planes(histogram: Histogram, sums: Floats, keeps_other_classes: bool) -> None:
    planes, stride, end = histogram.planes, histogram.stride, histogram.n_planes * histogram.stride
    for bin in range(0, stride - WIDTH, WIDTH):
        others = splat(0.0)
        for cell in range(bin + stride, end, stride):
            others = others + load(planes, cell)
        store(sums, bin, load(planes, bin) + others)
        if keeps_other_classes:
            store(histogram.other_classes, bin, others)
