"""Fixed buckets for every column, stored by row, so that one pass over a node's rows sums all its columns."""

import math

import numpy as np

from arboleda.engine.data.ranks import MISSING, RankedTable, rank_of
from arboleda.engine.exact.rules import Rules
from arboleda.engine.runtime.allocation import zeros
from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, kernel, struct
from arboleda.engine.runtime.lanes import WIDTH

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


def lay_grid(table: RankedTable, wanted: Flags, rules: Rules) -> Grid:
    """Buckets for the wanted columns of a dense table."""
    n, p = table.n_rows, table.n_columns
    target = min(int(2 * math.sqrt(n)), _MOST_BUCKETS)
    if rules.max_depth == 1:
        # Finer buckets leave fewer to open, and a stump bounds them only once.
        target = min(max(n // (6 * (rules.n_classes or 8)), target), 3 * target)
    # A sum of m residuals wanders by sqrt(m), so buckets narrow like that toward the ends, for an even bound.
    marks = n * np.sin(np.arange(1, target + 2).clip(max=target) * (math.pi / 2 / target)) ** 2
    marks[-1] = np.inf
    room = int(np.minimum(table.n_distinct, 2 * target).sum()) + 2 * WIDTH * p
    grid = Grid(
        n_buckets=0,
        first_bucket=np.zeros(p + 1, np.int64),
        lows=zeros(room, np.int32),
        highs=zeros(room, np.int32),
        common=np.zeros(p, np.int32),
        row_starts=np.zeros(n + 1, np.int64),
        entries=np.zeros(0, np.int32),
    )
    rank_starts = np.append(0, np.cumsum(table.n_distinct + 1))
    bucket_of_rank = np.zeros(rank_starts[-1], np.int32)
    n_common = _choose_buckets(table, wanted, marks, grid, rank_starts, bucket_of_rank)
    columns = np.flatnonzero(np.diff(grid.first_bucket))
    is_thinned = n_common > _WORTH_SAVING * n
    if not is_thinned:
        grid.common[:] = NO_BUCKET
    grid.entries = np.empty(n * len(columns) + (n - n_common) * is_thinned + 1, np.int32)
    _list_buckets(table, columns, is_thinned, grid, rank_starts, bucket_of_rank)
    grid.n_buckets = int(grid.first_bucket[-1]) if len(columns) else 0
    return grid


@kernel
def _choose_buckets(
    table: RankedTable, wanted: Flags, marks: Floats, grid: Grid, rank_starts: Longs, by_rank: Ints
) -> int:
    """Count the rows of each rank, and replace that by its bucket. Returns how many are in common buckets."""
    bucket, n_common = WIDTH, 0
    grid.first_bucket[0] = bucket
    for column in range(table.n_columns):
        grid.common[column], counts = NO_BUCKET, by_rank[rank_starts[column] : rank_starts[column + 1]]
        for row in range(table.n_rows):
            counts[np.uint32(rank_of(table, table.by_column, column, row))] += 1
        if wanted[column] and counts[MISSING] == 0:
            first, bucket = bucket, _cut_column(grid, column, bucket, counts, marks)
            n_common += 0 if grid.common[column] == NO_BUCKET else counts[grid.lows[grid.common[column]]]
            for number in range(first, bucket):
                for rank in range(grid.lows[number], grid.highs[number] + 1):
                    counts[rank] = number
        grid.first_bucket[column + 1] = bucket = (bucket + WIDTH - 1) & -WIDTH
    return n_common


@inlined
def _cut_column(grid: Grid, column: int, bucket: int, counts: Ints, marks: Floats) -> int:
    """End a bucket at each mark. A value that spans two marks, or any of a few, has one to itself."""
    n_ranks, n_before, mark, low = len(counts), 0, 0, 1
    for rank in range(1, n_ranks):
        n_before, first_mark = n_before + counts[rank], mark
        while marks[mark] <= n_before:
            mark += 1
        is_alone = mark > first_mark + 1 or n_ranks <= len(marks)
        if is_alone and low < rank:
            grid.lows[bucket], grid.highs[bucket], low, bucket = low, rank - 1, rank, bucket + 1
        if is_alone and 2 * counts[rank] > marks[-2]:
            grid.common[column] = bucket
        if is_alone or mark > first_mark or rank == n_ranks - 1:
            grid.lows[bucket], grid.highs[bucket], low, bucket = low, rank, rank + 1, bucket + 1
    return bucket


@kernel
def _list_buckets(
    table: RankedTable, columns: Longs, is_thinned: bool, grid: Grid, rank_starts: Longs, by_rank: Ints
) -> None:
    entries, end = grid.entries, 0
    for row in range(table.n_rows):
        entries[end], end = TOTALS, end + int(is_thinned)
        for column in columns:
            at = rank_starts[np.uint64(column)] + rank_of(table, table.by_column, column, row)
            entries[end] = bucket = by_rank[np.uint64(at)]
            end += int(bucket != grid.common[column])
        grid.row_starts[row + 1] = end
