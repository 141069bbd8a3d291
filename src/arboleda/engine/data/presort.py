"""Rank a table, once for each fit."""

from threading import Lock
from typing import Any

import numpy as np

from arboleda.engine.data.distinct import RankedColumns, rank_columns
from arboleda.engine.data.ranks import RankedTable, RankLayout
from arboleda.engine.runtime.arrays import Bytes, Floats, Ints, Longs, flat_matrix
from arboleda.engine.runtime.compiler import kernel
from arboleda.engine.runtime.lanes import each
from arboleda.engine.runtime.threads import for_each, spans

_CELLS_AT_ONCE = 1 << 16
_CELLS_TO_BORROW = 1 << 24
_BYTES_IN_CACHE = 1 << 22
_BYTES_TO_COPY = 1 << 29
"""Ranks by row are a second copy, so the largest tables go without."""

_TILE = 512
_WORD = 4
"""A rank is read as a whole word, and takes no more than one."""

_NO_INTS, _NO_LONGS = np.zeros(0, np.int32), np.zeros(0, np.int64)


class ColumnItems:
    """Column c has lengths[c] items, `step` apart from cells[firsts[c]] on: its rows, or its entries."""

    def __init__(self, X: Any) -> None:
        self.is_sparse, self.entry_starts, self.entry_rows = hasattr(X, "tocsc"), _NO_LONGS, _NO_INTS
        if self.is_sparse:
            entries, self.entry_rows, self.entry_starts = _sparse_entries(X)
            self.cells, self.step, _ = flat_matrix(entries[:, None])
            self.firsts, self.lengths = self.entry_starts[:-1], np.diff(self.entry_starts)
        else:
            self.cells, self.step, column_step = flat_matrix(X)
            self.firsts = np.arange(X.shape[1], dtype=np.int64) * column_step
            self.lengths = np.full(X.shape[1], X.shape[0], np.int64)

    def batches(self, n_threads: int) -> tuple[list[range], int]:
        """Runs of columns that fit the cache, and how many threads they are worth."""
        n_columns, n_threads = len(self.firsts), n_threads if len(self.cells) > _CELLS_AT_ONCE else 1
        return spans(n_columns, _CELLS_AT_ONCE * n_columns // len(self.cells), n_threads), n_threads

    def rank(self, columns: range) -> RankedColumns:
        run = slice(columns.start, columns.stop)
        return rank_columns(self.cells, self.step, self.firsts[run], self.lengths[run])


def rank_table(
    X: Any, categorical: Any = None, n_threads: int = 1, may_borrow: bool = False, may_copy: bool = True
) -> RankedTable:
    """Rank a float matrix, dense or SciPy sparse. A `categorical` column holds codes from 0, or NaN.

    With `may_borrow`, a large table refers to X rather than keep its distinct values.
    With `may_copy`, it keeps its ranks by row too, which speeds up the small nodes of deep trees.
    """
    n_rows, n_columns = X.shape
    items, is_single = ColumnItems(X), X.dtype == np.float32
    cells, is_sparse = items.cells, items.is_sparse
    directory, fullest_block = _NO_INTS, _NO_INTS
    if is_sparse:
        directory, fullest_block = _index_entries(items.entry_rows, items.entry_starts, n_rows)
    borrows = may_borrow and len(cells) > _CELLS_TO_BORROW and categorical is None and not is_sparse
    buffer = _RankBuffer(n_columns, len(cells), None if borrows else cells.dtype)

    def rank(columns: range) -> None:
        buffer.add(slice(columns.start, columns.stop), items.rank(columns))

    for_each(rank, *items.batches(n_threads))
    by_column, values = buffer.layout(), cells if borrows else buffer.values[: buffer.n_values]
    is_tall = may_copy and not is_sparse and n_rows > _CELLS_AT_ONCE
    is_copied = is_tall and _BYTES_IN_CACHE < len(by_column.bytes) < _BYTES_TO_COPY
    n_levels = np.zeros(n_columns, np.int64)
    for column in np.flatnonzero(categorical) if categorical is not None else ():
        n_levels[column] = (
            values[buffer.value_starts[column] :][: buffer.n_distinct[column]].max(initial=0) + 1
        )
    return RankedTable(
        n_rows=n_rows,
        n_columns=n_columns,
        n_distinct=buffer.n_distinct,
        by_column=by_column,
        by_row=lay_by_row(by_column, n_rows, n_threads) if is_copied else by_column,
        has_missing=buffer.has_missing,
        is_single=is_single,
        singles=values if is_single else np.zeros(0, np.float32),
        doubles=np.zeros(0) if is_single else values,
        value_starts=items.firsts if borrows else buffer.value_starts,
        row_step=items.step if borrows else 0,
        n_levels=n_levels,
        is_sparse=is_sparse,
        entry_starts=items.entry_starts,
        entry_rows=items.entry_rows,
        directory=directory,
        fullest_block=fullest_block,
    )


class _RankBuffer:
    """Takes columns in the order that threads finish them. The room that they leave is never touched."""

    def __init__(self, n_columns: int, n_cells: int, value_type: np.dtype[Any] | None) -> None:
        self._lock, self._keeps_values = Lock(), value_type is not None
        self._ranks = np.empty(_WORD * (n_cells + 1), np.uint8)
        self.values = np.empty(n_cells if self._keeps_values else 0, value_type)
        self._rank_starts, self._rank_sizes = np.empty((2, n_columns), np.int64)
        self.value_starts, self.n_distinct = np.empty((2, n_columns), np.int64)
        self._n_bytes, self.n_values, self.has_missing = 0, 0, False

    def add(self, run: slice, columns: RankedColumns) -> None:
        sizes, n_distinct = columns.rank_sizes, columns.n_distinct
        byte_ends, value_ends = (sizes * columns.lengths).cumsum(), n_distinct.cumsum()
        with self._lock:
            first_byte, first_value = self._n_bytes, self.n_values
            self._n_bytes, self.n_values = first_byte + int(byte_ends[-1]), first_value + int(value_ends[-1])
            self.has_missing |= columns.has_missing
        self._rank_sizes[run], self.n_distinct[run] = sizes, n_distinct
        self._rank_starts[run] = first_byte + byte_ends - sizes * columns.lengths
        self.value_starts[run] = first_value + value_ends - n_distinct
        columns.write_ranks(self._ranks[first_byte:])
        if self._keeps_values:
            self.values[first_value : first_value + value_ends[-1]] = columns.values[: value_ends[-1]]

    def layout(self) -> RankLayout:
        self._ranks[self._n_bytes : self._n_bytes + _WORD] = 0
        return RankLayout(self._ranks[: self._n_bytes + _WORD], self._rank_starts, self._rank_sizes)


def lay_by_row(by_column: RankLayout, n_rows: int, n_threads: int = 1) -> RankLayout:
    sizes, row_size = by_column.steps, int(by_column.steps.sum())
    starts, steps = sizes.cumsum() - sizes, np.full_like(sizes, row_size)
    by_row = RankLayout(np.zeros(len(by_column.bytes), np.uint8), starts, steps)

    def copy(rows: range) -> None:
        _transpose(by_column, len(sizes), rows.start, rows.stop, by_row.bytes, row_size)

    for_each(copy, spans(n_rows, n_rows, n_threads), n_threads)
    return by_row


def transposed(by_column: Bytes, n_threads: int) -> Bytes:
    """From a matrix of bytes as (columns, rows), the same as (rows, columns)."""
    n_columns, n_rows = by_column.shape
    if by_column.size <= _CELLS_AT_ONCE:
        return by_column.T.copy()
    layout = RankLayout(
        by_column.ravel(), np.arange(n_columns, dtype=np.int64) * n_rows, np.ones(n_columns, np.int64)
    )
    return lay_by_row(layout, n_rows, n_threads).bytes.reshape(n_rows, n_columns)


@kernel
def _transpose(
    by_column: RankLayout, n_columns: int, first: int, last: int, by_row: Bytes, row_size: int
) -> None:
    for tile in range(first, last, _TILE):
        target = tile * row_size
        for column in range(n_columns):
            size = by_column.steps[column]
            first_byte = by_column.starts[column] + tile * size
            for source in range(first_byte, first_byte + size):
                for row in each(min(_TILE, last - tile)):
                    by_row[np.uint64(target + row * row_size)] = by_column.bytes[source + row * size]
                target += 1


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
