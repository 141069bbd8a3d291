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
from arboleda.engine.histogram.growing_tree import MISSING_LEFT, MISSING_RIGHT, NONE_MISSING, Nodes, Splits
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import CELLS_BY_FEATURE, Floats, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    as_bits,
    count,
    first_bit,
    largest,
    load,
    maximum,
    minimum,
    numbered,
    splat,
    store,
    where,
)

_LEAST_GAIN = 1e-13
"""As a share of the node's score. Less is rounding."""

_SLACK = 1e-9


@struct
class NodeSearch:
    """One thread's search of one node."""

    first: int
    second: int
    gradient: float
    hessian: float
    l2: float
    sides_hessian: float
    """Of its two children together, each with its l2."""
    mean_step: float
    lower: float
    upper: float
    least_score: float
    bar: float
    """What D² / (H_left H_right) must reach, for a cut to score as much as the best so far."""


@struct
class Splitter:
    """Each thread's kernel sets its own numbers, in the units of the tree's gradients."""

    packing: Packing
    min_rows: int
    min_hessian: float
    l2: float
    job_number: int
    left: NodeSearch
    right: NodeSearch
    scores: Floats
    """One feature's worth for each thread."""


def new_splitter(packing: Packing, min_rows: int, n_threads: int) -> Splitter:
    return allocate(
        Splitter,
        packing=packing,
        min_rows=min_rows,
        left=allocate(NodeSearch),
        right=allocate(NodeSearch),
        scores=n_threads * 2 * CELLS_BY_FEATURE,
    )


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
def start_search(search: NodeSearch, splitter: Splitter, nodes: Nodes, node: int) -> None:
    packing = splitter.packing
    search.first, search.second = nodes.first[node], nodes.second[node]
    search.lower, search.upper = nodes.lower[node], nodes.upper[node]
    search.gradient, search.hessian = gradient_of(packing, search.first), hessian_of(packing, search.second)
    search.l2, search.sides_hessian = splitter.l2, max(search.hessian + 2 * splitter.l2, 1.0)
    search.mean_step = search.gradient / search.sides_hessian
    score = score_of(splitter, nodes, node)
    search.least_score = score + abs(score) * _LEAST_GAIN
    _set_bar(search, search.least_score)


@inlined
def _set_bar(search: NodeSearch, score: float) -> None:
    unsplit = search.gradient * search.mean_step
    search.bar = (score - unsplit - _SLACK * (abs(score) + unsplit)) / search.sides_hessian


@inlined
def search_feature(
    splitter: Splitter,
    search: NodeSearch,
    totals: Longs,
    n: int,
    direction: int,
    best: Splits,
    at: int,
    thread: int,
) -> bool:
    """If a cut of these n totals scores more than `best.gain[at]`, put all of it but its feature there.

    It may pass over one that scores less than a cut that this thread has already found for the node.
    """
    packing, is_better = splitter.packing, False
    firsts, seconds = totals, totals[(packing.n_words - 1) * n :]
    missing_first, missing_second = search.first - firsts[n - 1], search.second - seconds[n - 1]
    has_missing = count_of(packing, missing_second) > 0
    for side in range(MISSING_RIGHT, MISSING_LEFT + 1 if has_missing else MISSING_LEFT):
        base_first, base_second = missing_first * side, missing_second * side
        fewest = splitter.min_rows - count_of(packing, base_second)
        most = count_of(packing, search.second - base_second) - splitter.min_rows
        start, stop = _n_below(packing, seconds, n, fewest), _n_below(packing, seconds, n, most + 1)
        if start >= stop or not _may_reach_bar(
            packing, search, firsts, seconds, start, stop, base_first, base_second
        ):
            continue
        cut, score = _best_cut(
            splitter, search, firsts, seconds, start, stop, base_first, base_second, direction, thread
        )
        if score > best.gain[at]:
            best.gain[at], best.last_left[at], is_better = score, cut + 1, True
            best.missing[at] = side if has_missing else NONE_MISSING
            best.left_first[at], best.left_second[at] = firsts[cut] + base_first, seconds[cut] + base_second
            bar = search.bar
            _set_bar(search, score)
            search.bar = max(search.bar, bar)
    return is_better


@inlined
def _n_below(packing: Packing, seconds: Longs, n: int, n_rows: int) -> int:
    """How many of the running totals count fewer rows: by bisection, and then within one vector."""
    start, n_vectors = 0, n // WIDTH
    while n_vectors > 1:
        half = n_vectors >> 1
        start += half * WIDTH * int(count_of(packing, seconds[start + half * WIDTH - 1]) < n_rows)
        n_vectors -= half
    return start + count(load(seconds, start) & ((1 << packing.count_bits) - 1) < n_rows)


@inlined
def _may_reach_bar(
    packing: Packing,
    search: NodeSearch,
    firsts: Longs,
    seconds: Longs,
    start: int,
    stop: int,
    base_first: int,
    base_second: int,
) -> bool:
    """Most features have no cut as good as the best so far, and this finds that out with no division.

    With l2 counted in each side's hessian, a cut scores G² / H + D² H / (H_left H_right), or less if it is
    bounded. D is how far the left side's gradient is from its share of G.
    """
    step, bar, excess = search.mean_step, search.bar, splat(-1.0)
    base_hessian = hessian_of(packing, base_second) + search.l2
    base = gradient_of(packing, base_first) - base_hessian * step
    for bin in range(start & -WIDTH, stop, WIDTH):
        hessian = hessians_of(packing, load(seconds, bin))
        distance = gradients_of(packing, load(firsts, bin)) - hessian * step
        if (base_second != 0) | (search.l2 != 0):
            distance, hessian = distance + base, hessian + base_hessian
        over = distance * distance - hessian * (search.sides_hessian - hessian) * bar
        if (bin < start) | (bin + WIDTH > stop):
            over = where((numbered(bin) >= start) & (numbered(bin) < stop), over, -1.0)
        excess = maximum(over, excess)
    return count(excess >= 0.0) > 0


@routine
def _best_cut(
    splitter: Splitter,
    search: NodeSearch,
    firsts: Longs,
    seconds: Longs,
    start: int,
    stop: int,
    base_first: int,
    base_second: int,
    direction: int,
    thread: int,
) -> tuple[int, float]:
    """The first of cuts start..stop with the highest score, and that score."""
    packing, l2, lower, upper = splitter.packing, splitter.l2, search.lower, search.upper
    scores, tops = splitter.scores[thread * 2 * CELLS_BY_FEATURE :], splat(-np.inf)
    is_free = (direction == 0) & (lower == -np.inf) & (upper == np.inf)
    for bin in range(start & -WIDTH, stop, WIDTH):
        left = gradients_of(packing, load(firsts, bin) + base_first)
        left_hessian = hessians_of(packing, load(seconds, bin) + base_second)
        right, right_hessian = search.gradient - left, search.hessian - left_hessian
        is_allowed = (numbered(bin) >= start) & (numbered(bin) < stop)
        is_allowed = is_allowed & (minimum(left_hessian, right_hessian) >= splitter.min_hessian)
        left_hessian, right_hessian = left_hessian + l2, right_hessian + l2
        if is_free:
            score = (left * left * right_hessian + right * right * left_hessian) / (
                left_hessian * right_hessian
            )
        else:
            left_value = _within(left / left_hessian, lower, upper)
            right_value = _within(right / right_hessian, lower, upper)
            is_allowed = is_allowed & ((right_value - left_value) * direction >= 0.0)
            left_score = left_value * (left * 2.0 - left_hessian * left_value)
            score = left_score + right_value * (right * 2.0 - right_hessian * right_value)
        store(scores, bin, where(is_allowed, score, -np.inf))
        tops = maximum(tops, load(scores, bin))
    top, bin = largest(tops), start & -WIDTH
    while as_bits(load(scores, bin) == top) == 0:
        bin += WIDTH
    return bin + first_bit(as_bits(load(scores, bin) == top)), top


@inlined
def _within(values: Lanes, lower: float, upper: float) -> Lanes:
    return minimum(maximum(values, lower), upper)
