"""Columns as integer keys: a number's rank, or the position that the tree gave a category."""

import numpy as np

from arboleda.engine.data.ranks import RankedTable, RankLayout, layout_for, rank_of, ranks_of
from arboleda.engine.exact.rules import UNLIMITED
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Ints, Longs
from arboleda.engine.runtime.compiler import inlined, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    gather,
    largest,
    maximum,
    minimum,
    numbered,
    smallest,
    splat,
    store,
    where,
)


@struct
class Columns:
    table: RankedTable
    has_categories: bool
    starts: Longs
    positions: Ints
    """For each categorical column, from its start: the position of each rank. `categories` sets them."""


def new_columns(table: RankedTable) -> Columns:
    if not np.count_nonzero(table.n_levels):
        return allocate(Columns, table=table)
    starts = np.append(0, ((table.n_distinct + 1) * (table.n_levels > 0)).cumsum())
    return allocate(Columns, table=table, has_categories=True, starts=starts, positions=int(starts[-1]) + 1)


@inlined
def keys_of(columns: Columns, layout: RankLayout, column: int, rows: Ints) -> Lanes:
    """Of the first vector of rows."""
    ranks = ranks_of(columns.table, layout, column, rows)
    return (
        gather(columns.positions[columns.starts[column] :], ranks)
        if columns.table.n_levels[column]
        else ranks
    )


@inlined
def key_of(columns: Columns, column: int, row: int) -> int:
    rank = rank_of(columns.table, columns.table.by_row, column, row)
    return columns.positions[columns.starts[column] + rank] if columns.table.n_levels[column] else rank


@inlined
def gather_keys(columns: Columns, column: int, rows: Ints, n: int, keys: Ints) -> tuple[int, int]:
    """Fill `keys` for n rows of a dense table, and return the lowest and the highest."""
    layout, lows, highs = layout_for(columns.table, n), splat(UNLIMITED), splat(0)
    for i in range(0, n, WIDTH):
        key, is_row = keys_of(columns, layout, column, rows[i:]), numbered(i) < n
        store(keys, i, key)
        lows, highs = where(is_row, minimum(lows, key), lows), where(is_row, maximum(highs, key), highs)
    return smallest(lows), largest(highs)
