"""Fixed buckets for every column, stored by row, so that one pass over a node's rows sums all its columns."""

import math

import numpy as np

from arboleda.engine.arrays import Floats, Ints, Longs
from arboleda.engine.compiler import inlined, kernel, struct
from arboleda.engine.lanes import WIDTH, padded
from arboleda.engine.ranks import MISSING, RankedTable, rank_of

NO_BUCKET = -1
TOTALS = 0
"""The bucket that sums every row, if any column leaves its common bucket out."""

_MOST_BUCKETS = 512
_WORTH_SAVING = 12
"""Rows of uneven length cost a mispredicted branch each, which is worth about this many entries."""


@struct
class Grid:
    n_buckets: int
    """Of all columns together; 0 if there is no grid."""
    first_bucket: Longs
    """By column, in whole vectors. A column with categories or NaN has no buckets."""
    lows: Ints
    highs: Ints
    """The ranks that each bucket spans."""
    common: Ints
    """By column: a bucket so crowded that rows leave it out, to be found by subtraction; or NO_BUCKET."""
    row_starts: Longs
    entries: Ints
    """The buckets of each row."""


def no_grid() -> Grid:
    longs, ints = np.zeros(0, np.int64), np.zeros(0, np.int32)
    return Grid(0, longs, ints, ints, ints, longs, ints)


def lay_grid(table: RankedTable, wanted: np.ndarray) -> Grid:
    """Buckets for the wanted columns of a dense table."""
    n, p = table.n_rows, table.n_columns
    target = min(int(2 * math.sqrt(n)), _MOST_BUCKETS)
    # A sum of m residuals wanders by sqrt(m), so buckets narrow like that toward the ends, for an even bound.
    marks = n * np.sin(np.arange(1, target + 2).clip(max=target) * (math.pi / 2 / target)) ** 2
    marks[-1] = np.inf
    room = p * (2 * target + 2 * WIDTH)
    grid = Grid(
        0,
        np.zeros(p + 1, np.int64),
        padded(room, np.int32),
        padded(room, np.int32),
        np.zeros(p, np.int32),
        np.zeros(n + 1, np.int64),
        np.zeros(0, np.int32),
    )
    scratch, n_common = np.zeros(n + 1, np.int32), np.zeros(p, np.int64)
    _choose_buckets(table, wanted, marks, grid, scratch, n_common)
    n_columns = np.count_nonzero(np.diff(grid.first_bucket))
    is_thinned = n_common.sum() > _WORTH_SAVING * n
    if not is_thinned:
        grid.common[:] = NO_BUCKET
    lengths = np.full(n, n_columns + is_thinned, np.int64)
    _discount_common(table, grid, lengths)
    np.cumsum(lengths, out=grid.row_starts[1:])
    grid.entries = np.full(grid.row_starts[-1], TOTALS, np.int32)
    _list_buckets(table, grid, scratch, grid.row_starts[:-1].copy())
    grid.n_buckets = int(grid.first_bucket[-1]) if n_columns else 0
    return grid


@kernel
def _choose_buckets(
    table: RankedTable, wanted: np.ndarray, marks: Floats, grid: Grid, counts: Ints, n_common: Longs
) -> None:
    grid.first_bucket[0] = bucket = WIDTH
    for column in range(table.n_columns):
        grid.common[column], n_ranks = NO_BUCKET, table.n_distinct[column] + 1
        for rank in range(n_ranks):
            counts[rank] = 0
        for row in range(table.n_rows):
            counts[np.uint32(rank_of(table, table.by_column, column, row))] += 1
        if wanted[column] and counts[MISSING] == 0:
            bucket = _cut_column(grid, column, bucket, counts, n_ranks, marks, n_common)
        grid.first_bucket[column + 1] = bucket = (bucket + WIDTH - 1) & -WIDTH


@inlined
def _cut_column(
    grid: Grid, column: int, bucket: int, counts: Ints, n_ranks: int, marks: Floats, n_common: Longs
) -> int:
    """End a bucket at each mark. A value that spans two marks, or any of a few, has one to itself."""
    n_before, mark, low = 0, 0, 1
    for rank in range(1, n_ranks):
        n_before, first_mark = n_before + counts[rank], mark
        while marks[mark] <= n_before:
            mark += 1
        is_alone = mark > first_mark + 1 or n_ranks <= len(marks)
        if is_alone and low < rank:
            grid.lows[bucket], grid.highs[bucket], low, bucket = low, rank - 1, rank, bucket + 1
        if is_alone and 2 * counts[rank] > marks[-2]:
            grid.common[column], n_common[column] = bucket, counts[rank]
        if is_alone or mark > first_mark or rank == n_ranks - 1:
            grid.lows[bucket], grid.highs[bucket], low, bucket = low, rank, rank + 1, bucket + 1
    return bucket


@kernel
def _discount_common(table: RankedTable, grid: Grid, lengths: Longs) -> None:
    for column in range(table.n_columns):
        if grid.common[column] != NO_BUCKET:
            common_rank = grid.lows[grid.common[column]]
            for row in range(table.n_rows):
                lengths[row] -= rank_of(table, table.by_column, column, row) == common_rank


@kernel
def _list_buckets(table: RankedTable, grid: Grid, bucket_of_rank: Ints, ends: Longs) -> None:
    entries = grid.entries
    for column in range(table.n_columns):
        first, last, common = grid.first_bucket[column], grid.first_bucket[column + 1], grid.common[column]
        for bucket in range(first, last):
            for rank in range(grid.lows[bucket], grid.highs[bucket] + 1):
                bucket_of_rank[rank] = bucket
        for row in range(table.n_rows if last > first else 0):
            bucket = bucket_of_rank[np.uint32(rank_of(table, table.by_column, column, row))]
            entries[ends[row]] = TOTALS if bucket == common else bucket
            ends[row] += bucket != common
