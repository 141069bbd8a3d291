"""Score the cut after every slot of a histogram, for any criterion, and offer the best one allowed."""

from arboleda.engine.exact.criteria.absolute_error import score_by_medians
from arboleda.engine.exact.criteria.deviance import score_logs_or_errors
from arboleda.engine.exact.criteria.squared_error import score_squares
from arboleda.engine.exact.rules import DISTANCES, SQUARES, UNLIMITED
from arboleda.engine.exact.split.binning import highest_key
from arboleda.engine.exact.split.candidate import NO_GAIN, offer
from arboleda.engine.exact.split.cuts import sum_sides
from arboleda.engine.exact.split.histogram import fill_weights
from arboleda.engine.exact.split.monotonic import forbid_wrong_direction
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    largest,
    load,
    maximum,
    minimum,
    numbered,
    smallest,
    splat,
    store,
    where,
)


@routine
def scan_slots(work: Workspace, sample: Sample) -> None:
    histogram, node, used = work.histogram, work.node, work.slots.used
    fill_weights(work, sample)
    sum_sides(
        histogram.weights, used, node.weight, node.is_tame, histogram.left_weight, histogram.right_weight
    )
    if node.criterion == SQUARES:
        score_squares(work, sample)
    elif node.criterion == DISTANCES:
        score_by_medians(work)
    else:
        score_logs_or_errors(work, sample)
    if work.rules.monotonic[work.candidate.feature] != 0:
        forbid_wrong_direction(work, sample)
    _offer_best_allowed(work, sample)


@inlined
def _offer_best_allowed(work: Workspace, sample: Sample) -> None:
    histogram, node, used, min_rows = work.histogram, work.node, work.slots.used, work.rules.min_leaf_rows
    gain, min_weight, tops = histogram.gain, node.min_side_weight, splat(NO_GAIN)
    if min_rows > 1:
        sum_sides(histogram.counts, used, float(node.n), True, histogram.left, histogram.right)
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
    firsts = splat(UNLIMITED)
    for slot in range(0, used, WIDTH):
        firsts = where(load(gain, slot) >= top - node.tolerance, minimum(firsts, numbered(slot)), firsts)
    offer(work, top, highest_key(work.slots, sample, smallest(firsts)))
