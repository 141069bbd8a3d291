"""Squared error and Gini on a histogram: the gain at each edge, and a bound on the gains between edges."""

from arboleda.engine.exact.split.cuts import sum_from_right
from arboleda.engine.exact.split.histogram import channel_plane
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined
from arboleda.engine.runtime.lanes import (
    WIDTH,
    append,
    count,
    load,
    maximum,
    minimum,
    numbered,
    repeat_last,
    splat,
    store,
    sums_through,
    where,
)


@inlined
def score_squares(work: Workspace, sample: Sample) -> None:
    """A cut gains the sum over channels of S² W / (W_left W_right), with S the residuals on its left.

    A cut inside a slot takes only some of the slot's residuals, so its |S| is at most the slot's `reach`.
    """
    histogram, node, used = work.histogram, work.node, work.slots.used
    gain, reach, balance = histogram.gain, histogram.reach, histogram.balance
    # Two classes mirror each other.
    is_mirrored = work.rules.n_classes > 0 and node.n_channels == 2
    histogram.first_cap = histogram.last_cap = balance[0] = 0.0
    for channel in range(1 if is_mirrored else node.n_channels):
        _add_squares(work, channel_plane(work, sample, channel), channel, sample.margin)
    scale = 2 * node.weight if is_mirrored else node.weight
    histogram.first_cap, histogram.last_cap = histogram.first_cap * scale, histogram.last_cap * scale
    for slot in range(0, used, WIDTH):
        product = load(histogram.left_weight, slot) * load(histogram.right_weight, slot)
        store(gain, slot, load(gain, slot) * scale / product)
        if work.slots.shift > 0:
            store(balance, slot + 1, product)
            store(reach, slot, load(reach, slot) * scale)


@inlined
def _add_squares(work: Workspace, plane: Floats, channel: int, margin: int) -> None:
    histogram, node, used, is_classes = work.histogram, work.node, work.slots.used, work.rules.n_classes > 0
    gain, reach, right_sums, is_tame = histogram.gain, histogram.reach, histogram.right, node.is_tame
    others = histogram.weights if is_classes else plane[histogram.stride :]
    share = _class_share(work, channel) if is_classes else 0.0
    # A slot's positive residuals sum to own * up, and its negative ones to -(other * down - own * overlap).
    up, down, overlap = (1 - share, share, share) if is_classes else (1.0, -1.0, 0.0)
    if not is_tame:
        for slot in range(0, used, WIDTH):
            store(right_sums, slot, load(plane, slot) * (up + overlap) - load(others, slot) * down)
        sum_from_right(right_sums, used, right_sums)
    carry, is_coarse = splat(0.0), work.slots.shift > 0
    for slot in range(0, used, WIDTH):
        own = load(plane, slot)
        positive, negative = own * up, load(others, slot) * down - own * overlap
        through = sums_through(positive - negative)
        left_sum, carry = through + carry, carry + repeat_last(through)
        if not is_tame:
            is_lighter = load(histogram.left_weight, slot) <= load(histogram.right_weight, slot)
            left_sum = where(is_lighter, left_sum, 0.0 - load(right_sums, slot))
        store(gain, slot, left_sum * left_sum + (load(gain, slot) if channel else splat(0.0)))
        if is_coarse:
            furthest = maximum(left_sum + negative, positive - left_sum)
            store(reach, slot, furthest * furthest + (load(reach, slot) if channel else splat(0.0)))
    if is_coarse:
        # Within an end slot, S² / W_side is at most |S| times the largest residual of that sign.
        rise, fall = (up, down) if is_classes else (node.rise[channel], node.fall[channel])
        first, last = margin, used - 1 - margin
        first_negative = others[first] * down - plane[first] * overlap
        last_negative = others[last] * down - plane[last] * overlap
        histogram.first_cap += max(plane[first] * up * rise, first_negative * fall)
        histogram.last_cap += max(plane[last] * up * rise, last_negative * fall)


@inlined
def _class_share(work: Workspace, channel: int) -> float:
    if channel > 0:
        return work.node.values[channel]
    others = 0.0
    for other in range(1, work.node.n_channels):
        others += work.node.values[other]
    return others


@inlined
def list_suspects(work: Workspace, sample: Sample) -> int:
    """List the keys of the buckets whose bound reaches the gain that is needed, and count them.

    W_left W_right is concave, so inside a bucket it is at least its value at one of the two edges.
    """
    histogram, shift, min_rows = work.histogram, work.slots.shift, work.rules.min_leaf_rows
    needed, n_suspects = max(work.candidate.gain, 0.0), 0
    first, last = _slots_to_check(work, sample.margin, needed)
    for slot in range(0, last + 1, WIDTH):
        weight = load(histogram.weights, slot)
        least_balance = minimum(load(histogram.balance, slot), load(histogram.balance, slot + 1))
        is_filled = (numbered(slot) >= first) & (numbered(slot) <= last) & (weight > 0.0)
        is_suspect = is_filled & (load(histogram.reach, slot) >= least_balance * needed)
        most_left, most_right = load(histogram.left_weight, slot), load(histogram.right_weight, slot) + weight
        is_suspect = is_suspect & (minimum(most_left, most_right) >= work.node.min_side_weight)
        if min_rows > 1:
            most_left, most_right = load(histogram.left, slot), load(histogram.right, slot)
            is_suspect = is_suspect & (
                minimum(most_left, most_right + load(histogram.counts, slot)) > min_rows
            )
        lows = ((numbered(slot) - sample.margin) << shift) + sample.low
        highs = minimum(lows + ((1 << shift) - 1), sample.high)
        append(histogram.suspect_lows, n_suspects, lows, is_suspect)
        append(histogram.suspect_highs, n_suspects, highs, is_suspect)
        n_suspects += count(is_suspect)
    return n_suspects


@inlined
def _slots_to_check(work: Workspace, margin: int, needed: float) -> tuple[int, int]:
    """All but the margins and those end slots that their cap rules out; at an end, W_left W_right is 0."""
    histogram, first, last = work.histogram, margin, work.slots.used - 1 - margin
    starts_node = margin == 0 or histogram.weights[0] == 0
    ends_node = last > 0 and (margin == 0 or histogram.weights[last + 1] == 0)
    skips_first = starts_node and histogram.first_cap < needed * histogram.right_weight[first]
    skips_last = ends_node and histogram.last_cap < needed * histogram.left_weight[last - 1]
    return first + int(skips_first), last - int(skips_last)
