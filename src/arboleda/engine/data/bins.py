"""Fixed bins for every column, stored by row, so that one pass over a node's rows sums all its columns."""

import math

import numpy as np

from arboleda.engine.data.ranks import MISSING, RankedTable, rank_of
from arboleda.engine.runtime.allocation import zeros
from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, kernel, struct
from arboleda.engine.runtime.lanes import WIDTH, whole_vectors

NO_BIN = -1
TOTALS = 0
"""The bin that sums every row, if any column leaves its common bin out."""

_WORTH_SAVING = 12
"""Rows of uneven length cost a mispredicted branch each, which is worth about this many entries."""


@struct
class FixedBins:
    n_rows: int
    n_columns: int
    n_bins: int
    """Of all columns together; 0 if there are none."""
    first_bin: Longs
    """By column, in whole vectors. A column with categories or NaN has no bins."""
    lows: Ints
    highs: Ints
    """The ranks that each bin spans."""
    common: Ints
    """By column: a bin so crowded that rows leave it out, to be found by subtraction; or NO_BIN."""
    row_starts: Longs
    entries: Ints
    """The bins of each row."""


def make_bins(table: RankedTable, wanted: Flags, target: int) -> FixedBins:
    """About `target` bins for each wanted column of a dense table."""
    n, p = table.n_rows, table.n_columns
    # A sum of m residuals wanders by sqrt(m), so bins narrow like that toward the ends, for an even bound.
    marks = n * np.sin(np.arange(1, target + 2).clip(max=target) * (math.pi / 2 / target)) ** 2
    marks[-1] = np.inf
    room = int(np.minimum(table.n_distinct, 2 * target).sum()) + 2 * WIDTH * p
    bins = FixedBins(
        n_rows=n,
        n_columns=p,
        n_bins=0,
        first_bin=np.zeros(p + 1, np.int64),
        lows=zeros(room, np.int32),
        highs=zeros(room, np.int32),
        common=np.zeros(p, np.int32),
        row_starts=np.zeros(n + 1, np.int64),
        entries=np.zeros(0, np.int32),
    )
    rank_starts = np.append(0, np.cumsum(table.n_distinct + 1))
    bin_of_rank = np.zeros(rank_starts[-1], np.int32)
    n_common = _choose_bins(table, wanted, marks, bins, rank_starts, bin_of_rank)
    columns = np.flatnonzero(np.diff(bins.first_bin))
    is_thinned = n_common > _WORTH_SAVING * n
    if not is_thinned:
        bins.common[:] = NO_BIN
    bins.entries = np.empty(n * len(columns) + (n - n_common) * is_thinned + 1, np.int32)
    _list_bins(table, columns, is_thinned, bins, rank_starts, bin_of_rank)
    bins.n_bins = int(bins.first_bin[-1]) if len(columns) else 0
    return bins


@kernel
def _choose_bins(
    table: RankedTable, wanted: Flags, marks: Floats, bins: FixedBins, rank_starts: Longs, by_rank: Ints
) -> int:
    """Count the rows of each rank, and replace that by its bin. Returns how many are in common bins."""
    bin, n_common = WIDTH, 0
    bins.first_bin[0] = bin
    for column in range(table.n_columns):
        bins.common[column], counts = NO_BIN, by_rank[rank_starts[column] : rank_starts[column + 1]]
        for row in range(table.n_rows):
            counts[np.uint32(rank_of(table, table.by_column, column, row))] += 1
        if wanted[column] and counts[MISSING] == 0:
            first, bin = bin, _cut_column(bins, column, bin, counts, marks)
            n_common += 0 if bins.common[column] == NO_BIN else counts[bins.lows[bins.common[column]]]
            for number in range(first, bin):
                for rank in range(bins.lows[number], bins.highs[number] + 1):
                    counts[rank] = number
        bins.first_bin[column + 1] = bin = whole_vectors(bin)
    return n_common


@inlined
def _cut_column(bins: FixedBins, column: int, bin: int, counts: Ints, marks: Floats) -> int:
    """End a bin at each mark. A value that spans two marks, or any of a few, has one to itself."""
    n_ranks, n_before, mark, low = len(counts), 0, 0, 1
    for rank in range(1, n_ranks):
        n_before, first_mark = n_before + counts[rank], mark
        while marks[mark] <= n_before:
            mark += 1
        is_alone = mark > first_mark + 1 or n_ranks <= len(marks)
        if is_alone and low < rank:
            bins.lows[bin], bins.highs[bin], low, bin = low, rank - 1, rank, bin + 1
        if is_alone and 2 * counts[rank] > marks[-2]:
            bins.common[column] = bin
        if is_alone or mark > first_mark or rank == n_ranks - 1:
            bins.lows[bin], bins.highs[bin], low, bin = low, rank, rank + 1, bin + 1
    return bin


@kernel
def _list_bins(
    table: RankedTable, columns: Longs, is_thinned: bool, bins: FixedBins, rank_starts: Longs, by_rank: Ints
) -> None:
    entries, end = bins.entries, 0
    for row in range(table.n_rows):
        entries[end], end = TOTALS, end + int(is_thinned)
        for column in columns:
            at = rank_starts[np.uint64(column)] + rank_of(table, table.by_column, column, row)
            entries[end] = bin = by_rank[np.uint64(at)]
            end += int(bin != bins.common[column])
        bins.row_starts[row + 1] = end
