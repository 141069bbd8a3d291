"""Choose the split of one level, among a few random cuts of some random features.

The cuts of a feature are evenly spaced among its bins, from a random start. They part it into a handful of
cells, so a level's histograms are small enough to fill afresh from the rows, with no lists of them.
A histogram is by feature, cell and node, so that vector lanes take several nodes at once.
"""

import numpy as np

from arboleda.engine.runtime.allocation import allocate, zeros
from arboleda.engine.runtime.arrays import FEATURES_IN_STEP, ROWS_IN_STEP, Bytes, Floats, Ints, Longs, Shorts
from arboleda.engine.runtime.byte_lanes import find_places
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.integer_sums import add_in_step, long_zeros
from arboleda.engine.runtime.lanes import (
    WIDTH,
    load,
    minimum,
    splat,
    store,
    total,
    where,
)
from arboleda.engine.runtime.random_numbers import random_below, random_fraction
from arboleda.engine.symmetric.features import Features, Rules
from arboleda.engine.symmetric.sketch import Sketch, gradients_of, hessians_of

_LEAST_HESSIAN = 1e-3
_LAST_BIN = 255


@struct
class Splits:
    """By level. One that finds no gain sends every row left."""

    feature: Ints
    last_left: Bytes
    missing_right: Bytes


@struct
class Search:
    n_cells: int
    """The most that a feature has."""
    drawn: Ints
    slope: Longs
    offset: Longs
    missing_cell: Longs
    last_cell: Longs
    """By feature in hand. Bin b is in cell 1 + ((b - 1) * slope + offset) // 256, and NaN at an end."""
    places: Shorts
    """By feature in hand and row: the word of the histogram that the row adds to."""
    histograms: Longs
    """By channel. Zeros between uses."""
    gains: Floats
    """For one feature, by cut."""


def new_search(n_features: int, rules: Rules, n_channels: int) -> Search:
    n_cells = rules.n_cuts + 4
    size = n_cells * max(1 << rules.depth - 1, WIDTH)
    return allocate(
        Search,
        FEATURES_IN_STEP,
        n_cells=n_cells,
        drawn=n_features + 1,
        places=FEATURES_IN_STEP * ROWS_IN_STEP,
        histograms=zeros(n_channels * FEATURES_IN_STEP * size, np.int64),
        gains=n_cells * WIDTH,
    )


@routine
def search_level(
    search: Search,
    features: Features,
    rules: Rules,
    sketch: Sketch,
    nodes: Shorts,
    first_row: int,
    level: int,
    seed: int,
    splits: Splits,
) -> None:
    """`nodes` has each row's node, counted from the level's first. The rows from `first_row` on are read."""
    n_drawn, width, best_gain = _draw_features(features, seed, search.drawn), max(1 << level, WIDTH), 0.0
    splits.feature[level], splits.last_left[level], splits.missing_right[level] = 0, _LAST_BIN, 0
    for first in range(0, n_drawn, FEATURES_IN_STEP):
        drawn, n_in_hand = search.drawn[first:], min(FEATURES_IN_STEP, n_drawn - first)
        for turn in range(n_in_hand):
            _draw_cuts(search, features, rules.n_cuts, drawn[turn], turn, seed)
        row, n_left = first_row, max(int(rules.row_share * features.n_training), 1)
        while n_left > 0:
            n = min(n_left, ROWS_IN_STEP, features.n_training - row)
            _fill(search, features, sketch, drawn, n_in_hand, nodes, width, row, n)
            row, n_left = (row + n) % features.n_training, n_left - n
        for turn in range(n_in_hand):
            _find_gains(search, rules, sketch, features.monotonic[drawn[turn]], turn, width)
            for cell in range(1, search.last_cell[turn]):
                if search.gains[cell] > best_gain:
                    last_left = (256 * cell - 1 - search.offset[turn]) // search.slope[turn] + 1
                    best_gain, splits.feature[level] = search.gains[cell], drawn[turn]
                    splits.last_left[level] = min(last_left, features.n_bins[drawn[turn]])
                    splits.missing_right[level] = search.missing_cell[turn] != 0


@inlined
def _draw_features(features: Features, seed: int, drawn: Ints) -> int:
    """At least one. Returns how many."""
    n_drawn = 0
    for feature in range(features.n_features):
        drawn[n_drawn] = feature
        n_drawn += int(random_fraction(seed, 2 * feature) < features.chances[feature])
    if n_drawn == 0:
        drawn[0] = random_below(seed, -1, features.n_features)
    return max(n_drawn, 1)


@inlined
def _draw_cuts(search: Search, features: Features, n_cuts: int, feature: int, turn: int, seed: int) -> None:
    n_bins, draw = features.n_bins[feature], random_below(seed, 2 * feature + 1, 512)
    slope = min(256 * n_cuts // n_bins + 1, 256)
    last_cell = 1 + (((n_bins - 1) * slope + (draw >> 1)) >> 8)
    is_missing_last = features.has_missing[feature] and draw & 1 == 1
    search.slope[turn], search.offset[turn] = slope, draw >> 1
    search.missing_cell[turn] = last_cell + 1 if is_missing_last else 0
    search.last_cell[turn] = last_cell + int(is_missing_last)


@inlined
def _fill(
    search: Search,
    features: Features,
    sketch: Sketch,
    drawn: Ints,
    n_in_hand: int,
    nodes: Shorts,
    width: int,
    first_row: int,
    n: int,
) -> None:
    nodes, size = nodes[first_row:], search.n_cells * width
    for turn in range(n_in_hand):
        bins, places = (
            features.bins[drawn[turn] * features.n_rows + first_row :],
            search.places[turn * ROWS_IN_STEP :],
        )
        cuts = search.slope[turn], search.offset[turn], search.missing_cell[turn]
        find_places(places, n, bins, nodes, turn * size, width, *cuts)
    for channel in range(sketch.n_channels):
        histogram, words = (
            search.histograms[channel * FEATURES_IN_STEP * size :],
            sketch.words[channel * sketch.stride + first_row :],
        )
        add_in_step(histogram, search.places, words, n, n_in_hand)


@inlined
def _find_gains(search: Search, rules: Rules, sketch: Sketch, direction: int, turn: int, width: int) -> None:
    """Of the cut after each cell, summed over the nodes. This clears the feature's histogram."""
    size, last_cell, gains = search.n_cells * width, search.last_cell[turn], search.gains
    for cell in range(last_cell):
        store(gains, cell * WIDTH, splat(0.0))
    for channel in range(sketch.n_channels):
        cells = search.histograms[(channel * FEATURES_IN_STEP + turn) * size :]
        gradient_unit, hessian_unit = sketch.gradient_units[channel], sketch.hessian_units[channel]
        l2, least = rules.l2 / hessian_unit, max(_LEAST_HESSIAN / hessian_unit, 1.0)
        gain_unit = gradient_unit * gradient_unit / hessian_unit
        for node in range(0, width, WIDTH):
            whole = left = long_zeros()
            for cell in range(last_cell + 1):
                whole = whole + load(cells, cell * width + node)
            gradient, hessian = gradients_of(whole), hessians_of(whole)
            unsplit = gradient * gradient / (hessian + l2)
            for cell in range(last_cell):
                at = cell * width + node
                left = left + load(cells, at)
                store(cells, at, long_zeros())
                left_gradient, left_hessian = gradients_of(left), hessians_of(left)
                right_gradient, right_hessian = gradient - left_gradient, hessian - left_hessian
                is_allowed = minimum(left_hessian, right_hessian) >= least
                left_term, right_term = (
                    left_gradient * (right_hessian + l2),
                    right_gradient * (left_hessian + l2),
                )
                if direction != 0:
                    is_allowed = is_allowed & ((right_term - left_term) * direction >= 0.0)
                score = (left_term * left_gradient + right_term * right_gradient) / (
                    (left_hessian + l2) * (right_hessian + l2)
                )
                gain = where(is_allowed, (score - unsplit) * gain_unit, 0.0)
                store(gains, cell * WIDTH, gain + load(gains, cell * WIDTH))
            store(cells, last_cell * width + node, long_zeros())
    for cell in range(last_cell):
        gains[cell] = total(load(gains, cell * WIDTH))
