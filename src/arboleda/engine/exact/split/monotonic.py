"""Forbid the cuts that would break a monotonic constraint."""

from arboleda.engine.exact.rules import DISTANCES, SQUARES
from arboleda.engine.exact.split.candidate import NO_GAIN
from arboleda.engine.exact.split.cuts import sum_sides
from arboleda.engine.exact.split.histogram import channel_plane
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    load,
    maximum,
    minimum,
    store,
    where,
)


@routine
def forbid_wrong_direction(work: Workspace, sample: Sample) -> None:
    histogram, node, direction = work.histogram, work.node, work.rules.monotonic[work.candidate.feature]
    if node.criterion != DISTANCES:
        _set_side_means(work, sample)
    for slot in range(0, work.slots.used, WIDTH):
        left, right = load(histogram.left, slot), load(histogram.right, slot)
        is_within = (minimum(left, right) >= node.lower) & (maximum(left, right) <= node.upper)
        is_allowed = is_within & ((right - left) * direction >= 0.0)
        store(histogram.gain, slot, where(is_allowed, load(histogram.gain, slot), NO_GAIN))


@inlined
def _set_side_means(work: Workspace, sample: Sample) -> None:
    histogram, node, used, is_classes = work.histogram, work.node, work.slots.used, work.rules.n_classes > 0
    plane, base, slope = channel_plane(work, sample, int(is_classes)), 0.0, 1.0
    if is_classes and node.classes[0] == 1:
        base, slope = 1.0, -1.0
    elif not is_classes and node.criterion == SQUARES:
        base = node.values[0]
        for slot in range(0, used, WIDTH):
            store(plane, slot, load(plane, slot) + load(plane, histogram.stride + slot))
    sum_sides(plane, used, 0.0, False, histogram.left, histogram.right)
    for slot in range(0, used, WIDTH):
        left_mean = load(histogram.left, slot) / load(histogram.left_weight, slot)
        right_mean = load(histogram.right, slot) / load(histogram.right_weight, slot)
        store(histogram.left, slot, left_mean * slope + base)
        store(histogram.right, slot, right_mean * slope + base)
