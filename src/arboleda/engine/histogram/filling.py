"""Sum rows into bins, and turn the sums into running totals.

Each thread fills cells of its own, which are zeros between uses. A node's histogram is the running total
over each feature's bins, NaN aside, with a plane for each word. Running totals subtract as the sums do, and
are what a search reads.
"""

import numpy as np

from arboleda.engine.data.binned_table import BinnedTable
from arboleda.engine.histogram.gradients import Gradients
from arboleda.engine.histogram.growing_tree import NO_PLACE
from arboleda.engine.histogram.partition import DRAWN, RowLists, rows_in
from arboleda.engine.runtime.allocation import allocate, zeros
from arboleda.engine.runtime.arrays import CELLS_BY_FEATURE, MOST_FEATURES_AT_ONCE, WORDS_APART, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.integer_sums import add_rows, add_to_cells, long_zeros, store_pairs
from arboleda.engine.runtime.lanes import WIDTH, load, numbered, store, where, whole_vectors

_ROWS_AT_ONCE = 1 << 10
"""Their bins stay in the cache while one group of features after another is filled."""

_BYTES_IN_CACHE, _MOST_BYTES = 1 << 23, 1 << 28


@struct
class Histograms:
    n_words: int
    n_threads: int
    cells_size: int
    cells: Longs
    """By thread and child."""
    last_filled: Longs
    """By thread: the number of the last job for which it filled a block."""
    starts: Longs
    """By feature: where its running totals start, in a plane."""
    size: int
    totals: Longs
    """By place. A feature's planes lie together."""
    spare_totals: Longs
    """By thread and child, one feature's worth, for a node whose histogram is not kept."""
    fewest_rows_to_keep: int
    n_places: int
    n_free: int
    free_places: Ints


def new_histograms(table: BinnedTable, n_words: int, most_kept: int, n_threads: int) -> Histograms:
    starts = np.append(0, (-(-table.n_bins // WIDTH) * WIDTH).cumsum())
    size, cells_size = (
        int(starts[-1]) * n_words,
        (int(table.cell_starts[-1]) + 2 * WORDS_APART) // WORDS_APART * WORDS_APART * n_words,
    )
    n_places = min(most_kept, _MOST_BYTES // (8 * size + 1))
    # Out of the cache, a small node is filled again sooner than its histogram is fetched.
    is_cheap = 8 * size * n_places <= _BYTES_IN_CACHE
    cells_by_row = table.n_dense + int(table.entry_starts[-1]) // table.n_rows + 1
    return allocate(
        Histograms,
        n_words=n_words,
        n_threads=n_threads,
        cells_size=cells_size,
        cells=zeros(2 * n_threads * cells_size, np.int64),
        last_filled=zeros(n_threads * WORDS_APART, np.int64),
        starts=starts,
        size=size,
        totals=np.empty(n_places * size, np.int64),
        spare_totals=2 * n_threads * 2 * CELLS_BY_FEATURE,
        fewest_rows_to_keep=0 if is_cheap else 2 * int(starts[-1]) // cells_by_row,
        n_places=n_places,
        free_places=n_places,
    )


@inlined
def free_all_places(histograms: Histograms) -> None:
    histograms.n_free = histograms.n_places
    for i in range(histograms.n_places):
        histograms.free_places[i] = histograms.n_places - 1 - i


@inlined
def take_place(histograms: Histograms) -> int:
    if histograms.n_free == 0:
        return NO_PLACE
    histograms.n_free -= 1
    return int(histograms.free_places[histograms.n_free])


@inlined
def free_place(histograms: Histograms, place: int) -> None:
    if place != NO_PLACE:
        histograms.free_places[histograms.n_free] = place
        histograms.n_free += 1


@inlined
def cells_of(histograms: Histograms, thread: int, side: int) -> Longs:
    return histograms.cells[(2 * thread + side) * histograms.cells_size :]


@inlined
def totals_of(histograms: Histograms, place: int, feature: int, thread: int, side: int) -> Longs:
    if place == NO_PLACE:
        return histograms.spare_totals[(2 * thread + side) * 2 * CELLS_BY_FEATURE :]
    return histograms.totals[place * histograms.size + histograms.starts[feature] * histograms.n_words :]


@routine
def fill_dense(
    cells: Longs,
    table: BinnedTable,
    first: int,
    last: int,
    gradients: Gradients,
    lists: RowLists,
    block: int,
    node: int,
) -> None:
    """Add a block's rows of the node to the cells of features first..last, which start at `cells`."""
    rows, n = rows_in(lists, block, node, DRAWN)
    n_words, first_row = gradients.packing.n_words, block * lists.block_size
    bins, words = table.by_row[first_row * table.n_dense :], gradients.words[first_row * n_words :]
    for start in range(0, n, _ROWS_AT_ONCE):
        feature, n_rows = first, min(n - start, _ROWS_AT_ONCE)
        while feature < last:
            # The last two groups share what is left, so that neither is narrow.
            width = last - feature
            width = width if width <= MOST_FEATURES_AT_ONCE else min((width + 1) >> 1, MOST_FEATURES_AT_ONCE)
            own_cells = cells[(feature - first) * CELLS_BY_FEATURE * n_words :]
            add_rows(own_cells, bins[feature:], table.n_dense, rows[start:], n_rows, words, n_words, width)
            feature += width


@routine
def fill_sparse(
    cells: Longs, table: BinnedTable, gradients: Gradients, lists: RowLists, block: int, node: int
) -> None:
    rows, n = rows_in(lists, block, node, DRAWN)
    n_words, words, row_cells = gradients.packing.n_words, gradients.words, table.row_cells
    for i in range(n):
        row = block * lists.block_size + int(rows[i])
        start = table.row_starts[row]
        add_to_cells(
            cells, row_cells[start:], table.row_starts[row + 1] - start, words[row * n_words :], n_words
        )


@inlined
def note_filled(histograms: Histograms, thread: int, job_number: int) -> None:
    histograms.last_filled[thread * WORDS_APART] = job_number


@routine
def gather_cells(
    histograms: Histograms, table: BinnedTable, feature: int, side: int, job_number: int
) -> Longs:
    """Move the sums of all threads that filled blocks into one thread's cells, and return those."""
    first, n_words = table.cell_starts[feature] * histograms.n_words, histograms.n_words
    gathered, is_first = cells_of(histograms, 0, side)[first:], True
    for thread in range(histograms.n_threads):
        if histograms.last_filled[thread * WORDS_APART] == job_number:
            cells = cells_of(histograms, thread, side)[first:]
            if is_first:
                gathered, is_first = cells, False
                continue
            for word in range((whole_vectors(table.n_bins[feature]) + 1) * n_words):
                gathered[word] += cells[word]
                cells[word] = 0
    return gathered


@inlined
def accumulate(cells: Longs, n_bins: int, n_words: int, totals: Longs) -> None:
    """Set a feature's running totals, which stay level in the padding, and clear its cells."""
    n, first, second = whole_vectors(n_bins), np.int64(0), np.int64(0)
    cells[0] = cells[n_words - 1] = 0
    cells, seconds = cells[n_words:], totals[n:]
    if n_words == 1:
        for vector in range(0, n, WIDTH):
            for lane in range(WIDTH):
                totals[vector + lane] = first = first + cells[vector + lane]
            store(cells, vector, long_zeros())
    else:
        for vector in range(0, n, WIDTH):
            for lane in range(WIDTH):
                totals[vector + lane] = first = first + cells[2 * (vector + lane)]
                seconds[vector + lane] = second = second + cells[2 * (vector + lane) + 1]
            store_pairs(cells, 2 * vector, long_zeros(), long_zeros())


@inlined
def restore_common_bin(totals: Longs, n: int, common_bin: int, remainder: int) -> None:
    """In one plane of n totals: the bin that rows leave out holds whatever the others do not."""
    for bin in range(0, n, WIDTH):
        store(
            totals,
            bin,
            where(numbered(bin) >= common_bin - 1, load(totals, bin) + remainder, load(totals, bin)),
        )


@inlined
def subtract(parent: Longs, sibling: Longs, n_items: int) -> None:
    for item in range(0, n_items, WIDTH):
        store(parent, item, load(parent, item) - load(sibling, item))
