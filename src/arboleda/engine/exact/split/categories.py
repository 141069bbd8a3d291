"""Put each categorical column's levels in order, once for each tree and from that tree's rows alone.

Sorting levels by their mean target makes the best set of levels a cut of that order. But the mean of a
few rows is mostly their own noise, which a tree would then learn. So a column with many levels has its
means shrunk by how much levels of that size really differ, and a level whose mean is more noise than
signal is left in the middle, in the order of its code.
"""

import math

import numpy as np

from arboleda.engine.data.ranks import RankedTable, ranks_of
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.split.binning import Binning, bin_exactly, new_binning, order_by_bin
from arboleda.engine.exact.split.keys import Columns
from arboleda.engine.runtime.allocation import allocate, unused
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import WIDTH, add_at, bit_length, each, load, store
from arboleda.engine.runtime.random_numbers import random_fraction

FEW_LEVELS = 32
"""So few levels can learn little noise, and are sorted by their plain means."""

_POWER_STEPS = 4
_SCORE_STEPS = 1 << 29
_SIZE_GROUPS = 32


@struct
class LevelScores:
    rank_of_row: Ints
    squared_weights: Floats
    projections: Floats
    """By row: its residual along the direction."""
    direction: Floats
    """By channel."""
    weights: Floats
    sizes: Floats
    scores: Floats
    rounded_scores: Ints
    """By rank."""
    group_levels: Floats
    group_rows: Floats
    group_squares: Floats
    """By group of levels of like size."""
    binning: Binning


def new_level_scores(table: RankedTable, n_channels: int, room: int) -> LevelScores:
    if not np.count_nonzero(table.n_levels):
        return unused(LevelScores)
    size = max(int(table.n_distinct[table.n_levels > 0].max()) + 1, n_channels, 64) + 2 * WIDTH
    by_row = dict.fromkeys(("rank_of_row", "squared_weights", "projections"), room)
    return allocate(LevelScores, size, binning=new_binning(size), **by_row)


@routine
def order_levels(levels: LevelScores, root: Node, column: int, columns: Columns) -> None:
    """Set the position of each rank of a column, in `columns`."""
    table, n, ranks, n_ranks = columns.table, root.n, levels.rank_of_row, columns.table.n_distinct[column] + 1
    for i in range(0, n, WIDTH):
        store(ranks, i, ranks_of(table, table.by_column, column, root.rows[i:]))
        store(levels.squared_weights, i, load(root.weights, i) * load(root.weights, i))
    for rank in each(n_ranks):
        levels.weights[rank] = levels.sizes[rank] = 0.0
    add_at(levels.weights, ranks, root.weights, n)
    add_at(levels.sizes, ranks, levels.squared_weights, n)
    n_seen = 0
    for rank in range(1, n_ranks):
        weight = levels.weights[rank]
        # The number of equal rows whose mean would be as steady.
        levels.sizes[rank] = weight * weight / levels.sizes[rank] if weight > 0 else 0.0
        n_seen += int(weight > 0)
    n_axes = root.n_channels - int(root.has_classes)
    variance = _score_levels(levels, root, n_ranks, n_axes)
    if n_seen > FEW_LEVELS:
        # The best of several directions looks this much stronger than a given one, by chance alone.
        inflation = (1 + math.sqrt((n_axes - 1) / n_seen)) ** 2
        _shrink_scores(levels, n_ranks, variance, inflation)
    _sort_levels(levels, n_ranks, columns.positions[columns.starts[column] :])


@inlined
def _score_levels(levels: LevelScores, root: Node, n_ranks: int, n_axes: int) -> float:
    """Score each level by its mean residual along the first principal component of those means.

    Returns the variance of single rows along it.
    """
    for channel in range(root.n_channels):
        levels.direction[channel] = random_fraction(n_ranks, channel) - 0.5 if n_axes > 1 else channel + 1.0
    for step in range(_POWER_STEPS if n_axes > 1 else 1):
        if step > 0:
            _turn_toward_scores(levels, root)
        _project_rows(root, levels.direction, levels.projections)
        for rank in each(n_ranks):
            levels.scores[rank] = 0.0
        add_at(levels.scores, levels.rank_of_row, levels.projections, root.n)
        for rank in each(n_ranks):
            levels.scores[rank] /= levels.weights[rank] + 1e-300
    squares = 0.0
    for i in range(root.n if n_ranks > FEW_LEVELS else 0):
        squares += levels.projections[i] * levels.projections[i] / root.weights[i]
    return squares / root.weight


@inlined
def _project_rows(root: Node, direction: Floats, projections: Floats) -> None:
    centre = 0.0
    for channel in range(root.n_channels):
        centre += direction[channel] * (root.totals[channel] / root.weight)
    for i in each(root.n):
        projections[i] = root.weights[i] * ((direction[root.labels[i]] if root.has_classes else 0.0) - centre)
    for channel in range(0 if root.has_classes else root.n_channels):
        residuals, factor = root.residuals[channel * root.stride :], direction[channel]
        for i in each(root.n):
            projections[i] += residuals[i] * factor


@inlined
def _turn_toward_scores(levels: LevelScores, root: Node) -> None:
    """One step of the power method."""
    direction, scores, ranks = levels.direction, levels.scores, levels.rank_of_row
    for channel in each(root.n_channels):
        direction[channel] = 0.0
    for i in range(root.n):
        if root.has_classes:
            direction[root.labels[i]] += root.weights[i] * scores[ranks[i]]
        else:
            for channel in range(root.n_channels):
                direction[channel] += root.residuals[channel * root.stride + i] * scores[ranks[i]]
    longest = 1e-300
    for channel in range(root.n_channels):
        longest = max(longest, abs(direction[channel]))
    for channel in each(root.n_channels):
        direction[channel] /= longest


@inlined
def _shrink_scores(levels: LevelScores, n_ranks: int, variance: float, inflation: float) -> None:
    """Empirical Bayes, by groups of levels of like size, so that common levels do not vouch for rare ones."""
    sizes, scores = levels.sizes, levels.scores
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
        by_chance = (n_levels + 2 * math.sqrt(2 * n_levels)) * variance * inflation
        between = (levels.group_squares[group] - by_chance) / (levels.group_rows[group] - n_levels + 1e-300)
        signal = sizes[rank] * min(between, variance)
        trust = signal / (signal + max(variance - between, 0.0)) if group > 1 and between > 0 else 0.0
        scores[rank] *= trust if trust >= 0.5 else 0.0


@inlined
def _sort_levels(levels: LevelScores, n_ranks: int, positions: Ints) -> None:
    widest = 1e-300
    for rank in range(1, n_ranks):
        widest = max(widest, abs(levels.scores[rank]))
    for rank in range(n_ranks):
        levels.rounded_scores[rank] = int(
            (levels.scores[rank] / widest * (rank > 0) + 1) * _SCORE_STEPS + 0.5
        )
    bin_exactly(levels.binning, levels.rounded_scores, n_ranks, 0, 2 * _SCORE_STEPS)
    order, position = order_by_bin(levels.binning, n_ranks), 0
    for i in range(n_ranks):
        is_seen = int(order[i] > 0 and levels.weights[order[i]] > 0)
        position += is_seen
        positions[order[i]] = position * is_seen
