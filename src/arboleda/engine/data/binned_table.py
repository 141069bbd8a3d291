"""A table as a byte for each cell, laid out for the histogram grower.

A feature is a column that can be split. Dense features come first. A sparse one leaves out its common bin.
"""

from typing import Any, NamedTuple

import numpy as np

from arboleda.engine.data.presort import transposed
from arboleda.engine.data.quantile_bins import ColumnBins, bin_columns
from arboleda.engine.runtime.arrays import CELLS_BY_FEATURE, Bytes, Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import kernel, struct
from arboleda.engine.runtime.lanes import WIDTH

_SPARSE_SHARE = 0.5
"""A feature may be sparse if no more than this share of the rows is outside its common bin."""

_WORTH_SAVING = 12
"""Rows of uneven length cost a mispredicted branch each, which is worth about this many cells."""

_BYTES_TO_COPY = 1 << 27
"""Bins by feature are a second copy, so the largest tables go without."""


class CategoryBins(NamedTuple):
    of_row: Bytes
    of_level: Bytes
    """Bin 0 is for what counts as missing."""


@struct
class BinnedTable:
    n_rows: int
    n_features: int
    n_dense: int
    columns: Longs
    n_bins: Longs
    """By feature: its column of X, and its bins besides that of NaN."""
    edge_starts: Longs
    edges: Floats
    n_levels: Longs
    """By feature: 0 for numbers."""
    level_starts: Longs
    bin_of_level: Bytes

    by_row: Bytes
    """The dense features, as (rows, features)."""
    by_feature: Bytes
    feature_step: int
    row_step: int
    """The same again, to read one feature of many rows."""

    common_bin: Longs
    entry_starts: Longs
    entry_rows: Ints
    entry_bins: Bytes
    """By sparse feature, its entries."""
    cell_starts: Longs
    """By feature: where its bins start in a histogram that is being filled."""
    row_starts: Longs
    row_cells: Ints
    """By row, the cells of its entries."""


def bin_table(
    X: Any,
    is_training: Flags,
    categories: dict[int, CategoryBins],
    most_bins: int,
    fewest_rows: int,
    n_threads: int,
) -> BinnedTable:
    """X is a float matrix, dense or SciPy sparse. A column that cannot part `fewest_rows` is left out."""
    bins, (n_rows, n_columns) = bin_columns(X, is_training, most_bins, fewest_rows, n_threads), X.shape
    n_levels = np.zeros(n_columns, np.int64)
    for column, own in categories.items():
        n_levels[column], bins.n_bins[column] = (
            len(own.of_level),
            int(np.max([own.of_row.max(), own.of_level.max(), 1])),
        )
        bins.n_uncommon[column] = n_rows
    is_feature = bins.n_uncommon >= fewest_rows
    is_sparse = is_feature & (bins.n_uncommon <= _SPARSE_SHARE * bins.n_training)
    if (bins.n_training - bins.n_uncommon[is_sparse]).sum() < _WORTH_SAVING * bins.n_training:
        is_sparse[:] = False
    dense, sparse = np.flatnonzero(is_feature & ~is_sparse), np.flatnonzero(is_sparse)
    columns = np.concatenate([dense, sparse])

    entry_starts, entry_rows, entry_bins = _entries(bins, sparse, n_rows)
    by_feature = dense_bins(bins, dense, n_rows)
    for column, own in categories.items():
        by_feature[dense == column] = own.of_row
    by_row = transposed(by_feature, n_threads).ravel()
    is_copied = len(by_row) <= _BYTES_TO_COPY

    n_bins = bins.n_bins[columns]
    n_cells = -(-n_bins // WIDTH) * WIDTH + 1
    n_cells[: len(dense)] = CELLS_BY_FEATURE
    table = BinnedTable(
        n_rows=n_rows,
        n_features=len(columns),
        n_dense=len(dense),
        columns=columns,
        n_bins=n_bins,
        edge_starts=bins.edge_starts[columns],
        edges=bins.edges,
        n_levels=n_levels[columns],
        level_starts=(n_levels.cumsum() - n_levels)[columns],
        bin_of_level=np.concatenate(
            [np.zeros(0, np.uint8), *(categories[c].of_level for c in sorted(categories))]
        ),
        by_row=by_row,
        by_feature=by_feature.ravel() if is_copied else by_row,
        feature_step=n_rows if is_copied else 1,
        row_step=1 if is_copied else len(dense),
        common_bin=bins.common_bin[columns],
        entry_starts=entry_starts,
        entry_rows=entry_rows,
        entry_bins=entry_bins,
        cell_starts=np.append(0, n_cells.cumsum()),
        row_starts=np.zeros(n_rows + 2 if len(sparse) else 0, np.int64),
        row_cells=np.empty(len(entry_rows), np.int32),
    )
    if len(sparse):
        _list_cells_by_row(table)
    return table


def set_category_bins(table: BinnedTable, feature: int, bins: CategoryBins) -> None:
    """No more of them than it had."""
    table.by_row[feature :: table.n_dense] = bins.of_row
    table.by_feature[feature * table.feature_step :: table.row_step][: table.n_rows] = bins.of_row
    table.bin_of_level[table.level_starts[feature] :][: len(bins.of_level)] = bins.of_level


def dense_bins(bins: ColumnBins, columns: Longs, n_rows: int) -> Bytes:
    """As (columns, rows)."""
    if not bins.is_sparse:
        by_column = bins.of_item.reshape(-1, n_rows)
        return by_column if len(columns) == len(by_column) else by_column[columns]
    by_column = bins.common_bin[columns, None].astype(np.uint8).repeat(n_rows, axis=1)
    starts, rows, own_bins = _entries(bins, columns, n_rows)
    by_column[np.arange(len(columns)).repeat(np.diff(starts)), rows] = own_bins
    return by_column


def _entries(bins: ColumnBins, columns: Longs, n_rows: int) -> tuple[Longs, Ints, Bytes]:
    """The items outside these columns' common bins: where each column's start, their rows and their bins."""
    if not len(columns):
        return np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint8)
    lengths, is_wanted = np.diff(bins.item_starts), np.zeros(len(bins.n_bins), np.bool_)
    is_wanted[columns] = True
    items = np.flatnonzero(
        is_wanted.repeat(lengths) & (bins.of_item != bins.common_bin.astype(np.uint8).repeat(lengths))
    )
    rows = bins.entry_rows[items] if bins.is_sparse else (items % n_rows).astype(np.int32)
    return np.append(items.searchsorted(bins.item_starts[columns]), len(items)), rows, bins.of_item[items]


@kernel
def _list_cells_by_row(table: BinnedTable) -> None:
    """A counting sort. Each row's count starts two places on, and ends as the next row's start."""
    starts, n_sparse = table.row_starts, table.n_features - table.n_dense
    for entry in range(table.entry_starts[n_sparse]):
        starts[table.entry_rows[entry] + 2] += 1
    for row in range(table.n_rows):
        starts[row + 2] += starts[row + 1]
    for sparse in range(n_sparse):
        for entry in range(table.entry_starts[sparse], table.entry_starts[sparse + 1]):
            row = table.entry_rows[entry]
            table.row_cells[starts[row + 1]] = (
                table.cell_starts[table.n_dense + sparse] + table.entry_bins[entry]
            )
            starts[row + 1] += 1
