"""Rank once: each column becomes the dense ranks of its values, which is all that a split search needs."""

from typing import Any

import numpy as np

from arboleda.engine.arrays import Bits, Floats, Ints, Longs, Singles
from arboleda.engine.compiler import inlined, kernel, struct
from arboleda.engine.lanes import padded
from arboleda.engine.threads import for_each, spans

MISSING = 0
"""The rank of NaN. Values are ranked from 1."""

_CELLS_AT_ONCE = 1 << 16
_CELLS_TO_BORROW = 1 << 24
_ALL_BITS = np.uint64(2**64 - 1)
_SIGN_BIT = np.uint64(2**63)


@struct
class RankedTable:
    """Column c owns the stripe starts[c]:starts[c + 1] of `words`, of the values and of any `entry_rows`.

    A stripe is long enough for any column, and a column with few values uses only the front of it:
    its ranks are packed 2**packing[c] to a word.
    """

    n_rows: int
    n_columns: int
    starts: Longs
    words: Ints
    packing: Longs
    n_distinct: Longs
    is_single: bool
    """Whether the distinct values, in ascending order, are in `singles` rather than `doubles`."""
    singles: Singles
    doubles: Floats
    row_step: int
    column_step: int
    """If not 0, the values are the matrix itself, with these steps, and only a row can look one up."""
    n_levels: Longs
    """For a categorical column, one more than its highest code; otherwise 0."""
    is_sparse: bool
    entry_rows: Ints
    """The row of each stored entry. A sparse column ends in one more, a zero that stands for the rest."""
    directory: Ints
    """Rows fall evenly in as many blocks as their column has entries. For each block, its first entry."""
    fullest_block: Ints


@inlined
def rank_of(table: RankedTable, column: int, item: int) -> int:
    packing = table.packing[column]
    word = table.words[table.starts[column] + (item >> packing)]
    return (word >> ((item << (5 - packing)) & 31)) & (((1 << (32 >> packing)) - 1) & 0x7FFFFFFF)


@inlined
def value_of(table: RankedTable, column: int, rank: int) -> float:
    return _value_at(table, table.starts[column] + rank - 1)


@inlined
def value_in_row(table: RankedTable, column: int, row: int) -> float:
    return _value_at(table, row * table.row_step + column * table.column_step)


@inlined
def _value_at(table: RankedTable, at: int) -> float:
    return np.float64(table.singles[at]) if table.is_single else table.doubles[at]


def rank_table(X: Any, categorical: Any = None, n_threads: int = 1, may_borrow: bool = False) -> RankedTable:
    """Rank a float matrix, dense or SciPy sparse. A `categorical` column holds codes from 0, or NaN.

    With `may_borrow`, a large table refers to X rather than keep its distinct values, which halves its size.
    """
    n_rows, n_columns = X.shape
    is_sparse, is_single = hasattr(X, "tocsc"), X.dtype == np.float32
    starts = np.arange(n_columns + 1, dtype=np.int64) * n_rows
    entry_rows = directory = fullest_block = np.zeros(0, np.int32)
    if is_sparse:
        entries, entry_rows, starts = _sparse_entries(X)
        directory, fullest_block = _index_entries(entry_rows, starts, n_rows)
    size = int(starts[-1])
    borrows = (
        may_borrow and size > _CELLS_TO_BORROW and categorical is None and not is_sparse and X.flags.forc
    )
    values: Any = X.ravel("K") if borrows else np.zeros(size, np.float32 if is_single else np.float64)
    row_step, column_step = (step // X.itemsize for step in X.strides) if borrows else (0, 0)
    table = RankedTable(
        n_rows=n_rows,
        n_columns=n_columns,
        starts=starts,
        words=padded(size, np.int32),
        packing=np.zeros(n_columns, np.int64),
        n_distinct=np.zeros(n_columns, np.int64),
        is_single=is_single,
        singles=values if is_single else np.zeros(0, np.float32),
        doubles=np.zeros(0) if is_single else values,
        row_step=row_step,
        column_step=column_step,
        n_levels=np.zeros(n_columns, np.int64),
        is_sparse=is_sparse,
        entry_rows=entry_rows,
        directory=directory,
        fullest_block=fullest_block,
    )

    def rank_columns(columns: range) -> None:
        first, last = columns.start, columns.stop
        cells = entries[starts[first] : starts[last]] if is_sparse else X[:, first:last].T
        _rank_cells(table, first, last, np.array(cells, np.float64, order="C").ravel())

    n_threads = n_threads if size > _CELLS_AT_ONCE else 1
    for_each(rank_columns, spans(n_columns, _CELLS_AT_ONCE * n_columns // size, n_threads), n_threads)
    for column in np.flatnonzero(categorical if categorical is not None else []):
        codes = values[starts[column] :][: table.n_distinct[column]]
        table.n_levels[column] = codes.max(initial=0) + 1
    return table


def _sparse_entries(X: Any) -> tuple[Floats, Ints, Longs]:
    columns = X.tocsc(copy=True)
    columns.check_format()
    columns.sum_duplicates()
    ends = columns.indptr[1:]
    entry_rows = np.insert(columns.indices.astype(np.int32), ends, X.shape[0])
    return (
        np.insert(columns.data, ends, 0),
        entry_rows,
        columns.indptr + np.arange(len(ends) + 1, dtype=np.int64),
    )


def _index_entries(entry_rows: Ints, starts: Longs, n_rows: int) -> tuple[Ints, Ints]:
    sizes = np.diff(starts)
    offsets = np.repeat(starts[:-1], sizes)
    blocks = entry_rows * np.repeat((sizes << 30) // (n_rows + 1), sizes) >> 30
    counts = np.bincount(blocks + offsets, minlength=len(blocks))
    firsts = np.cumsum(counts) - counts - offsets
    return firsts.astype(np.int32), np.maximum.reduceat(counts, starts[:-1]).astype(np.int32)


@inlined
def blocks_per_row(table: RankedTable, column: int) -> int:
    """For the directory of a sparse column, times 2**30."""
    return ((table.starts[column + 1] - table.starts[column]) << 30) // (table.n_rows + 1)


def _rank_cells(table: RankedTable, first: int, last: int, cells: Floats) -> None:
    """Sort the leading bits of each value with its position: sorting beats argsort several times over."""
    bounds = table.starts[first : last + 1] - table.starts[first]
    position_mask = np.uint64((1 << int(np.diff(bounds).max()).bit_length()) - 1)
    order = np.empty(len(cells), np.uint64)
    _pack_sort_keys(cells, cells.view(np.uint64), bounds, position_mask, order)
    for run in np.split(order, bounds[1:-1]) if table.is_sparse else [order.reshape(last - first, -1)]:
        run.sort()
    column = first
    while (column := _assign_ranks(table, first, column, last, cells, position_mask, order)) < last:
        stripe = slice(*bounds[column - first : column - first + 2])
        order[stripe] = np.argsort(cells[stripe])


@kernel
def _pack_sort_keys(cells: Floats, bits: Bits, bounds: Longs, position_mask: np.uint64, keys: Bits) -> None:
    for column in range(len(bounds) - 1):
        start = np.uint64(bounds[column])
        for i in range(start, np.uint64(bounds[column + 1])):
            ordered = ~bits[i] if cells[i] < 0 else bits[i] | _SIGN_BIT
            ordered = ordered if cells[i] == cells[i] else _ALL_BITS
            keys[i] = (ordered & ~position_mask) | (np.uint64(i) - start)


@kernel
def _assign_ranks(
    table: RankedTable,
    first: int,
    resume: int,
    last: int,
    cells: Floats,
    position_mask: np.uint64,
    order: Bits,
) -> int:
    """Rank columns from `resume` on. Returns `last`, or the first column that needs a full sort."""
    for column in range(resume, last):
        start = table.starts[column] - table.starts[first]
        stop = table.starts[column + 1] - table.starts[first]
        values, positions = cells[start:stop], order[start:stop]
        n_distinct = _finish_sort(values, positions, position_mask)
        if n_distinct < 0:
            return column
        table.n_distinct[column] = n_distinct
        table.packing[column] = 2 if n_distinct < 1 << 8 else 1 if n_distinct < 1 << 16 else 0
        _write_ranks(table, column, values, positions, position_mask)
    return last


@inlined
def _finish_sort(values: Floats, order: Bits, position_mask: np.uint64) -> int:
    """Order the values that share their leading bits, and count the distinct ones; -1 if that takes long."""
    n_distinct, moves_left, highest = 0, 4 * len(order), np.nan
    for i in range(len(order)):
        key = order[i]
        value = values[key & position_mask]
        if value != value:
            break
        if value < highest:
            at = i
            while at > 0 and values[order[at - 1] & position_mask] > value:
                order[at] = order[at - 1]
                at -= 1
            order[at] = key
            n_distinct += at == 0 or values[order[at - 1] & position_mask] != value
            moves_left -= i - at
            if moves_left < 0:
                return -1
        else:
            n_distinct += value != highest
            highest = value
    return n_distinct


@inlined
def _write_ranks(
    table: RankedTable, column: int, values: Floats, order: Bits, position_mask: np.uint64
) -> None:
    start, packing = table.starts[column], table.packing[column]
    words, singles, doubles = table.words[start:], table.singles, table.doubles
    rank, previous = 0, np.nan
    for i in range(len(order)):
        item = int(np.int64(order[i] & position_mask))
        value = values[item]
        if value != value:
            break
        rank += int(value != previous)
        previous = value
        words[item >> packing] |= np.int32(np.int64(rank) << ((item << (5 - packing)) & 31))
        if table.row_step != 0:
            continue
        if table.is_single:
            singles[start + rank - 1] = value
        else:
            doubles[start + rank - 1] = value
