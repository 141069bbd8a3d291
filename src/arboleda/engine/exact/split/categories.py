"""Put each categorical column's levels in order, once for each tree and from that tree's rows alone.

Sorting levels by their mean target makes the best set of levels a cut of that order. But the mean of a
few rows is mostly their own noise, which a tree would then learn. So a column with many levels has its
means shrunk by how much levels of that size really differ, and a level whose mean is more noise than
signal is left in the middle, in the order of its code.
"""

import math

from arboleda.engine.data.ranks import ranks_of
from arboleda.engine.exact.rules import LOGS
from arboleda.engine.exact.split.binning import bit_length, exact_slots, order_by_slot
from arboleda.engine.exact.workspace import Workspace
from arboleda.engine.runtime.arrays import Ints
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import WIDTH, add_at, each, load, store
from arboleda.engine.runtime.random_numbers import random_fraction

FEW_LEVELS = 32
"""So few levels can learn little noise, and are sorted by their plain means."""

_POWER_STEPS = 4
_SCORE_STEPS = 1 << 29
_SIZE_GROUPS = 32


@routine
def order_levels(work: Workspace, column: int) -> None:
    """Set the position of each rank of a column. The root must be the node in hand."""
    levels, n, ranks, n_ranks = work.levels, work.node.n, work.keys.current, work.table.n_distinct[column] + 1
    weights = work.whole.weights
    squares = work.histogram.masked
    for i in range(0, n, WIDTH):
        store(ranks, i, ranks_of(work.table, work.table.by_column, column, work.node.rows[i:]))
        store(squares, i, load(weights, i) * load(weights, i))
    for rank in each(n_ranks):
        levels.weights[rank] = levels.sizes[rank] = 0.0
    add_at(levels.weights, ranks, weights, n)
    add_at(levels.sizes, ranks, squares, n)
    n_seen = 0
    for rank in range(1, n_ranks):
        weight = levels.weights[rank]
        # The number of equal rows whose mean would be as steady.
        levels.sizes[rank] = weight * weight / levels.sizes[rank] if weight > 0 else 0.0
        n_seen += int(weight > 0)
    n_axes = work.node.n_channels - int(work.rules.n_classes > 0)
    variance = _score_levels(work, ranks, n_ranks, n_axes)
    if n_seen > FEW_LEVELS:
        # The best of several directions looks this much stronger than a given one, by chance alone.
        flattery = (1 + math.sqrt((n_axes - 1) / n_seen)) ** 2
        _shrink_scores(work, n_ranks, variance, flattery)
    _sort_levels(work, levels.positions[levels.starts[column] :], n_ranks)


@inlined
def _score_levels(work: Workspace, ranks: Ints, n_ranks: int, n_axes: int) -> float:
    """Score each level by its mean residual along the first principal component of those means.

    Returns the variance of single rows along it.
    """
    levels, node, n, along = work.levels, work.node, work.node.n, work.histogram.masked
    for channel in range(node.n_channels):
        levels.direction[channel] = random_fraction(n_ranks, channel) - 0.5 if n_axes > 1 else channel + 1.0
    for step in range(_POWER_STEPS if n_axes > 1 else 1):
        if step > 0:
            _turn_toward_scores(work, ranks)
        _project_rows(work)
        for rank in each(n_ranks):
            levels.scores[rank] = 0.0
        add_at(levels.scores, ranks, along, n)
        for rank in each(n_ranks):
            levels.scores[rank] /= levels.weights[rank] + 1e-300
    squares = 0.0
    for i in range(n if n_ranks > FEW_LEVELS else 0):
        squares += along[i] * along[i] / work.whole.weights[i]
    return squares / node.weight


@inlined
def _project_rows(work: Workspace) -> None:
    """Each row's weighted residual along the direction."""
    node, whole, direction, along = work.node, work.whole, work.levels.direction, work.histogram.masked
    weights, labels, is_classes, centre = whole.weights, whole.labels, work.rules.n_classes > 0, 0.0
    for channel in range(node.n_channels if is_classes or node.criterion == LOGS else 0):
        centre += direction[channel] * node.values[channel]
    for i in each(node.n):
        along[i] = weights[i] * ((direction[labels[i]] if is_classes else 0.0) - centre)
    for output in range(0 if is_classes else node.n_channels):
        amounts, factor = whole.amounts[output * whole.stride :], direction[output]
        for i in each(node.n):
            along[i] += amounts[i] * factor


@inlined
def _turn_toward_scores(work: Workspace, ranks: Ints) -> None:
    node, whole, direction, scores = work.node, work.whole, work.levels.direction, work.levels.scores
    for channel in each(node.n_channels):
        direction[channel] = 0.0
    for i in range(node.n):
        if work.rules.n_classes > 0:
            direction[whole.labels[i]] += whole.weights[i] * scores[ranks[i]]
        else:
            for output in range(node.n_channels):
                direction[output] += whole.amounts[output * whole.stride + i] * scores[ranks[i]]
    longest = 1e-300
    for channel in range(node.n_channels):
        longest = max(longest, abs(direction[channel]))
    for channel in each(node.n_channels):
        direction[channel] /= longest


@inlined
def _shrink_scores(work: Workspace, n_ranks: int, variance: float, flattery: float) -> None:
    """Empirical Bayes, by groups of levels of like size, so that common levels do not vouch for rare ones."""
    levels, sizes, scores = work.levels, work.levels.sizes, work.levels.scores
    for group in each(_SIZE_GROUPS):
        levels.group_levels[group] = levels.group_rows[group] = levels.group_squares[group] = 0.0
    for rank in range(1, n_ranks):
        group = bit_length(int(sizes[rank] + 0.5))
        levels.group_levels[group] += 1.0
        levels.group_rows[group] += sizes[rank]
        levels.group_squares[group] += sizes[rank] * scores[rank] * scores[rank]
    for rank in range(1, n_ranks):
        group = bit_length(int(sizes[rank] + 0.5))
        n_levels = levels.group_levels[group]
        by_chance = (n_levels + 2 * math.sqrt(2 * n_levels)) * variance * flattery
        between = (levels.group_squares[group] - by_chance) / (levels.group_rows[group] - n_levels + 1e-300)
        signal = sizes[rank] * min(between, variance)
        trust = signal / (signal + max(variance - between, 0.0)) if group > 1 and between > 0 else 0.0
        scores[rank] *= trust if trust >= 0.5 else 0.0


@inlined
def _sort_levels(work: Workspace, positions: Ints, n_ranks: int) -> None:
    levels, widest = work.levels, 1e-300
    for rank in range(1, n_ranks):
        widest = max(widest, abs(levels.scores[rank]))
    for rank in range(n_ranks):
        levels.keys[rank] = int((levels.scores[rank] / widest * (rank > 0) + 1) * _SCORE_STEPS + 0.5)
    exact_slots(work.slots, levels.keys, n_ranks, 0, 2 * _SCORE_STEPS)
    order, position = order_by_slot(work.slots, n_ranks), 0
    for i in range(n_ranks):
        is_seen = int(order[i] > 0 and levels.weights[order[i]] > 0)
        position += is_seen
        positions[order[i]] = position * is_seen
