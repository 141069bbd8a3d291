"""Vector operations on 64-bit integers, for histograms. As in `lanes`, the bodies say what they mean."""

import numpy as np

from arboleda.engine.runtime.arrays import CELLS_BY_FEATURE, ROWS_IN_STEP, Bytes, Ints, Longs, Shorts
from arboleda.engine.runtime.compiler import primitive
from arboleda.engine.runtime.lanes import WIDTH, Lanes


@primitive
def round_to_longs(values: Lanes) -> Lanes:
    """For values under 2**51 in size."""
    return np.rint(values).astype(np.int64)


@primitive
def high_bits_as_floats(words: Lanes, shift: int) -> Lanes:
    """For a shift of 12 or more."""
    return (words >> shift).astype(np.float64)


@primitive
def long_zeros() -> Lanes:
    return np.zeros(WIDTH, np.int64)


@primitive
def store_pairs(array: Longs, start: int, firsts: Lanes, seconds: Lanes) -> None:
    array[start : start + 2 * WIDTH] = np.column_stack([firsts, seconds]).ravel()


@primitive
def look_up_flags(flags: Bytes, bins: Bytes, step: int, rows: Shorts) -> Lanes:
    """For the first vector of rows, the flag of each one's bin, which is 0 or 1."""
    return flags[bins[rows[:WIDTH].astype(np.int64) * step]] == 1


@primitive
def add_rows(
    cells: Longs,
    bins: Bytes,
    row_size: int,
    rows: Shorts,
    n: int,
    gradients: Longs,
    n_words: int,
    n_features: int,
) -> None:
    """Add the `n_words` of each of n rows to the cell of its bin, in each of a few features.

    The list of rows has ROWS_AHEAD spare items.
    """
    listed = rows[:n].astype(np.int64)
    for feature in range(n_features):
        own_cells = feature * CELLS_BY_FEATURE + bins[listed * row_size + feature].astype(np.int64)
        for word in range(n_words):
            np.add.at(cells, own_cells * n_words + word, gradients[listed * n_words + word])


@primitive
def add_in_step(cells: Longs, places: Shorts, words: Longs, n: int, n_features: int) -> None:
    """Add each of n words to the cell at its place in each of a few lists, which lie ROWS_IN_STEP apart."""
    for feature in range(n_features):
        np.add.at(cells, places[feature * ROWS_IN_STEP :][:n], words[:n])


@primitive
def add_to_cells(cells: Longs, listed: Ints, n: int, words: Longs, n_words: int) -> None:
    """Add the same `n_words` to each of n different cells."""
    for word in range(n_words):
        cells[listed[:n] * n_words + word] += words[word]
