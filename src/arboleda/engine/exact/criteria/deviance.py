"""Entropy, Poisson deviance and misclassification on a histogram whose slots each hold one key."""

from arboleda.engine.exact.rules import LOGS
from arboleda.engine.exact.split.candidate import NO_GAIN
from arboleda.engine.exact.split.cuts import sum_sides
from arboleda.engine.exact.split.histogram import channel_plane
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    load,
    log,
    maximum,
    minimum,
    splat,
    store,
    where,
)


@routine
def score_logs_or_errors(work: Workspace, sample: Sample) -> None:
    histogram, node, used = work.histogram, work.node, work.slots.used
    gain, left, right, right_majority = histogram.gain, histogram.left, histogram.right, histogram.reach
    for slot in range(0, used, WIDTH):
        store(gain, slot, splat(0.0))
        store(right_majority, slot, splat(0.0))
    for channel in range(node.n_channels):
        whole = node.totals[channel]
        sum_sides(channel_plane(work, sample, channel), used, whole, False, left, right)
        for slot in range(0, used if whole > 0 else 0, WIDTH):
            on_left, on_right, so_far = load(left, slot), load(right, slot), load(gain, slot)
            if node.criterion == LOGS:
                weights = load(histogram.left_weight, slot), load(histogram.right_weight, slot)
                store(gain, slot, so_far + log_gain(work, channel, on_left, weights[0], on_right, weights[1]))
            else:
                store(gain, slot, maximum(so_far, on_left))
                store(right_majority, slot, maximum(load(right_majority, slot), on_right))
    for slot in range(0, 0 if node.criterion == LOGS else used, WIDTH):
        store(gain, slot, load(gain, slot) + load(right_majority, slot) - node.totals[0])


@inlined
def log_gain(
    work: Workspace, channel: int, left: Lanes, left_weight: Lanes, right: Lanes, right_weight: Lanes
) -> Lanes:
    """One channel's part of the fall in entropy or Poisson deviance, from its sums on each side."""
    mean = work.node.values[channel]
    gain = left * log(left / (left_weight * mean)) + right * log(right / (right_weight * mean))
    # A sum found by subtraction is never exactly zero.
    floor = 1e-13 * work.node.totals[channel] if work.rules.needs_positive_sums else -1.0
    return where(minimum(left, right) > floor, gain, NO_GAIN)
