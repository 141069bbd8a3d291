"""Find the best cut of one feature, from its running totals.

A side whose negative gradients sum to G and hessians to H takes the step G / (H + l2), which lowers the
loss by about half of G² / (H + l2), its score. A split gains its two sides' scores less their parent's.
"""

import numpy as np

from arboleda.engine.histogram.gradients import (
    Packing,
    count_of,
    gradient_of,
    gradients_of,
    hessian_of,
    hessians_of,
)
from arboleda.engine.histogram.nodes import MISSING_LEFT, MISSING_RIGHT, NONE_MISSING, Nodes, Splits
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import CELLS_BY_FEATURE, Floats, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    as_bits,
    first_bit,
    largest,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)

_LEAST_GAIN = 1e-13
"""As a share of the node's score. Less is rounding."""


@struct
class Splitter:
    """Each thread's kernel sets its own numbers, in the units of the tree's gradients."""

    packing: Packing
    min_rows: int
    min_hessian: float
    l2: float
    scores: Floats
    """One feature's worth for each thread."""


def new_splitter(packing: Packing, min_rows: int, n_threads: int) -> Splitter:
    return allocate(Splitter, packing=packing, min_rows=min_rows, scores=n_threads * 2 * CELLS_BY_FEATURE)


@inlined
def value_of(splitter: Splitter, nodes: Nodes, node: int) -> float:
    """The node's step, within its bounds."""
    hessian = hessian_of(splitter.packing, nodes.second[node]) + splitter.l2
    step = gradient_of(splitter.packing, nodes.first[node]) / max(hessian, splitter.min_hessian)
    return min(max(step, nodes.lower[node]), nodes.upper[node])


@inlined
def score_of(splitter: Splitter, nodes: Nodes, node: int) -> float:
    value, hessian = (
        value_of(splitter, nodes, node),
        hessian_of(splitter.packing, nodes.second[node]) + splitter.l2,
    )
    return value * (2 * gradient_of(splitter.packing, nodes.first[node]) - hessian * value)


@inlined
def score_to_beat(splitter: Splitter, nodes: Nodes, node: int) -> float:
    score = score_of(splitter, nodes, node)
    return score + abs(score) * _LEAST_GAIN


@routine
def search_feature(
    splitter: Splitter,
    nodes: Nodes,
    node: int,
    totals: Longs,
    n: int,
    direction: int,
    best: Splits,
    at: int,
    thread: int,
) -> bool:
    """If a cut of these n totals scores more than `best.gain[at]`, put all of it but its feature there."""
    packing, scores, is_better = splitter.packing, splitter.scores[thread * 2 * CELLS_BY_FEATURE :], False
    firsts, seconds = totals, totals[(packing.n_words - 1) * n :]
    missing_first, missing_second = nodes.first[node] - firsts[n - 1], nodes.second[node] - seconds[n - 1]
    has_missing = count_of(packing, missing_second) > 0
    for side in range(MISSING_RIGHT, MISSING_LEFT + 1 if has_missing else MISSING_LEFT):
        base_first, base_second = missing_first * side, missing_second * side
        start, top = _score_cuts(
            splitter, nodes, node, firsts, seconds, n, base_first, base_second, direction, scores
        )
        if top > best.gain[at]:
            while as_bits(load(scores, start) == top) == 0:
                start += WIDTH
            cut, is_better = start + first_bit(as_bits(load(scores, start) == top)), True
            best.gain[at], best.last_left[at], best.missing[at] = (
                top,
                cut + 1,
                side if has_missing else NONE_MISSING,
            )
            best.left_first[at], best.left_second[at] = firsts[cut] + base_first, seconds[cut] + base_second
    return is_better


@inlined
def _score_cuts(
    splitter: Splitter,
    nodes: Nodes,
    node: int,
    firsts: Longs,
    seconds: Longs,
    n: int,
    base_first: int,
    base_second: int,
    direction: int,
    scores: Floats,
) -> tuple[int, float]:
    """Score the cuts that leave enough rows on each side. Returns where their scores start, and the best."""
    packing, l2, lower, upper = splitter.packing, splitter.l2, nodes.lower[node], nodes.upper[node]
    gradient, hessian = gradient_of(packing, nodes.first[node]), hessian_of(packing, nodes.second[node])
    count_mask, n_base = (1 << packing.count_bits) - 1, count_of(packing, base_second)
    too_few, too_many = (
        splitter.min_rows - 1 - n_base,
        count_of(packing, nodes.second[node]) - splitter.min_rows + 1 - n_base,
    )
    is_free, least = (direction == 0) & (lower == -np.inf) & (upper == np.inf), splitter.min_hessian
    start, tops = 0, splat(-np.inf)
    while start < n and seconds[start + WIDTH - 1] & count_mask <= too_few:
        start += WIDTH
    for bin in range(start, n, WIDTH):
        if seconds[bin] & count_mask >= too_many:
            break
        counts = load(seconds, bin) & count_mask
        left, left_hessian = (
            gradients_of(packing, load(firsts, bin) + base_first),
            hessians_of(packing, load(seconds, bin) + base_second),
        )
        right, right_hessian = gradient - left, hessian - left_hessian
        is_allowed = (
            (counts > too_few) & (counts < too_many) & (minimum(left_hessian, right_hessian) >= least)
        )
        left_hessian, right_hessian = left_hessian + l2, right_hessian + l2
        if is_free:
            score = (left * left * right_hessian + right * right * left_hessian) / (
                left_hessian * right_hessian
            )
        else:
            left_value, right_value = (
                _within(left / left_hessian, lower, upper),
                _within(right / right_hessian, lower, upper),
            )
            is_allowed = is_allowed & ((right_value - left_value) * direction >= 0.0)
            score = left_value * (left * 2.0 - left_hessian * left_value) + right_value * (
                right * 2.0 - right_hessian * right_value
            )
        score = where(is_allowed, score, -np.inf)
        store(scores, bin, score)
        tops = maximum(tops, score)
    return start, largest(tops)


@inlined
def _within(values: Lanes, lower: float, upper: float) -> Lanes:
    return minimum(maximum(values, lower), upper)
