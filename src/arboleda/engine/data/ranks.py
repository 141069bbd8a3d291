"""A table as the dense ranks of each column's values, which is all that a split search needs."""

import numpy as np

from arboleda.engine.runtime.arrays import Bytes, Floats, Ints, Longs, Singles
from arboleda.engine.runtime.compiler import inlined, struct
from arboleda.engine.runtime.lanes import Lanes, as_floats, gather, gather_bytes, read_bytes

MISSING = 0
"""The rank of NaN. Values are ranked from 1."""


@struct
class RankLayout:
    """Item i of column c has its rank at starts[c] + i * steps[c]."""

    bytes: Bytes
    starts: Longs
    steps: Longs


@struct
class RankedTable:
    """The items of a dense column are its rows. Those of a sparse one are its entries."""

    n_rows: int
    n_columns: int
    n_distinct: Longs
    by_column: RankLayout
    """Its steps are the bytes that each column's ranks take."""
    by_row: RankLayout
    """For nodes with a small share of the rows. The same as `by_column`, unless that outgrows the cache."""
    has_missing: bool
    is_single: bool
    """Whether each column's distinct values, in ascending order, are in `singles` rather than `doubles`."""
    singles: Singles
    doubles: Floats
    value_starts: Longs
    row_step: int
    """If not 0, the values are the matrix itself, with this step, and only a row can look one up."""
    n_levels: Longs
    """For a categorical column, one more than its highest code; otherwise 0."""
    is_sparse: bool
    entry_starts: Longs
    entry_rows: Ints
    """The row of each stored entry. A sparse column ends in one more, a zero that stands for the rest."""
    directory: Ints
    """Rows fall evenly in as many blocks as their column has entries. For each block, its first entry."""
    fullest_block: Ints


@inlined
def rank_of(table: RankedTable, layout: RankLayout, column: int, item: int) -> int:
    return read_bytes(
        layout.bytes, layout.starts[column] + item * layout.steps[column], table.by_column.steps[column]
    )


@inlined
def ranks_of(table: RankedTable, layout: RankLayout, column: int, rows: Ints) -> Lanes:
    """Of the first vector of rows."""
    return gather_bytes(
        layout.bytes[layout.starts[column] :], layout.steps[column], table.by_column.steps[column], rows
    )


@inlined
def layout_for(table: RankedTable, n_rows: int) -> RankLayout:
    """Once a node's rows lie a cache line apart in a column, it is quicker to read them whole."""
    return table.by_row if 16 * n_rows <= table.n_rows else table.by_column


@inlined
def value_of(table: RankedTable, column: int, rank: int) -> float:
    return _value_at(table, table.value_starts[column] + rank - 1)


@inlined
def values_of(table: RankedTable, column: int, ranks: Lanes) -> Lanes:
    start = table.value_starts[column]
    if table.is_single:
        return as_floats(gather(table.singles[start:], ranks - 1))
    return gather(table.doubles[start:], ranks - 1)


@inlined
def value_in_row(table: RankedTable, column: int, row: int) -> float:
    return _value_at(table, table.value_starts[column] + row * table.row_step)


@inlined
def _value_at(table: RankedTable, at: int) -> float:
    return np.float64(table.singles[at]) if table.is_single else table.doubles[at]


@inlined
def blocks_per_row(table: RankedTable, column: int) -> int:
    """For the directory of a sparse column, times 2**30."""
    return ((table.entry_starts[column + 1] - table.entry_starts[column]) << 30) // (table.n_rows + 1)
