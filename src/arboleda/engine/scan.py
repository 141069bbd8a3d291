"""Score the cut after every slot of a histogram, for any criterion, and offer the best one allowed."""

from arboleda.engine.arrays import Floats
from arboleda.engine.compiler import inlined, routine
from arboleda.engine.histogram import channel_plane, fill_weights, whole_vectors
from arboleda.engine.lanes import (
    WIDTH,
    Lanes,
    largest,
    load,
    log,
    maximum,
    minimum,
    numbered,
    repeat_first,
    repeat_last,
    smallest,
    splat,
    store,
    sums_after,
    sums_through,
    where,
)
from arboleda.engine.medians import score_by_medians
from arboleda.engine.offers import NO_GAIN, offer
from arboleda.engine.rules import DISTANCES, LOGS, SQUARES, UNLIMITED
from arboleda.engine.workspace import Sample, Workspace


@routine
def scan_slots(work: Workspace, sample: Sample) -> None:
    histogram, node, used = work.histogram, work.node, work.slots.used
    fill_weights(work, sample)
    _sum_sides(
        histogram.weights, used, node.weight, node.is_tame, histogram.left_weight, histogram.right_weight
    )
    if node.criterion == SQUARES:
        _score_squares(work, sample)
    elif node.criterion == DISTANCES:
        score_by_medians(work)
    else:
        _score_logs_or_errors(work, sample)
    if work.rules.monotonic[work.candidate.feature] != 0:
        _forbid_wrong_direction(work, sample)
    _offer_best_allowed(work, sample)


@inlined
def _sum_sides(
    cells: Floats, used: int, whole: float, may_subtract: bool, left: Floats, right: Floats
) -> None:
    carry = splat(0.0)
    for slot in range(0, used, WIDTH):
        through = sums_through(load(cells, slot))
        store(left, slot, through + carry)
        store(right, slot, whole - (through + carry))
        carry = carry + repeat_last(through)
    if not may_subtract:
        _sum_from_right(cells, used, right)


@routine
def _sum_from_right(cells: Floats, used: int, right: Floats) -> None:
    carry = splat(0.0)
    for slot in range(whole_vectors(used) - WIDTH, -1, -WIDTH):
        here = load(cells, slot)
        after = sums_after(here)
        store(right, slot, after + carry)
        carry = carry + repeat_first(after + here)


@inlined
def _score_squares(work: Workspace, sample: Sample) -> None:
    """A cut gains the sum over channels of S² W / (W_left W_right), with S the residuals on its left.

    A cut inside a slot takes only some of the slot's residuals, so its |S| is at most the slot's `reach`.
    """
    histogram, node, used = work.histogram, work.node, work.slots.used
    gain, reach, balance = histogram.gain, histogram.reach, histogram.balance
    # Two classes mirror each other.
    is_mirrored = work.rules.n_classes > 0 and node.n_channels == 2
    histogram.first_cap = histogram.last_cap = 0.0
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
        _sum_from_right(right_sums, used, right_sums)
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
        histogram.first_cap += max(
            plane[first] * up * rise, (others[first] * down - plane[first] * overlap) * fall
        )
        histogram.last_cap += max(
            plane[last] * up * rise, (others[last] * down - plane[last] * overlap) * fall
        )


@inlined
def _class_share(work: Workspace, channel: int) -> float:
    if channel > 0:
        return work.node.values[channel]
    others = 0.0
    for other in range(1, work.node.n_channels):
        others += work.node.values[other]
    return others


@routine
def _score_logs_or_errors(work: Workspace, sample: Sample) -> None:
    histogram, node, used = work.histogram, work.node, work.slots.used
    gain, left, right, right_majority = histogram.gain, histogram.left, histogram.right, histogram.reach
    for slot in range(0, used, WIDTH):
        store(gain, slot, splat(0.0))
        store(right_majority, slot, splat(0.0))
    for channel in range(node.n_channels):
        whole = node.totals[channel]
        _sum_sides(channel_plane(work, sample, channel), used, whole, False, left, right)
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


@routine
def _forbid_wrong_direction(work: Workspace, sample: Sample) -> None:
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
    _sum_sides(plane, used, 0.0, False, histogram.left, histogram.right)
    for slot in range(0, used, WIDTH):
        store(
            histogram.left,
            slot,
            load(histogram.left, slot) / load(histogram.left_weight, slot) * slope + base,
        )
        store(
            histogram.right,
            slot,
            load(histogram.right, slot) / load(histogram.right_weight, slot) * slope + base,
        )


@inlined
def _offer_best_allowed(work: Workspace, sample: Sample) -> None:
    histogram, node, used, min_rows = work.histogram, work.node, work.slots.used, work.rules.min_leaf_rows
    gain, min_weight, tops = histogram.gain, node.min_side_weight, splat(NO_GAIN)
    if min_rows > 1:
        _sum_sides(histogram.counts, used, float(node.n), True, histogram.left, histogram.right)
    for slot in range(0, used, WIDTH):
        lighter_side = minimum(load(histogram.left_weight, slot), load(histogram.right_weight, slot))
        allowed = (lighter_side >= min_weight) & (load(histogram.weights, slot) > 0.0)
        if min_rows > 1:
            allowed = allowed & (minimum(load(histogram.left, slot), load(histogram.right, slot)) >= min_rows)
        store(gain, slot, where(allowed, load(gain, slot), NO_GAIN))
        tops = maximum(tops, load(gain, slot))
    top = largest(tops)
    if top < work.candidate.gain:
        return
    firsts, highest = splat(UNLIMITED), splat(-1)
    for slot in range(0, used, WIDTH):
        firsts = where(load(gain, slot) >= top - node.tolerance, minimum(firsts, numbered(slot)), firsts)
    chosen, slot_of_row, keys, n = smallest(firsts), work.slots.of_row, sample.keys, sample.n
    for i in range(0, n, WIDTH):
        is_chosen = (load(slot_of_row, i) == chosen) & (numbered(i) < n)
        highest = where(is_chosen, maximum(highest, load(keys, i)), highest)
    offer(work, top, largest(highest))
