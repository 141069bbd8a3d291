"""Cut each column into at most 255 bins of about as many rows each. A column with few values stays exact."""

from typing import Any

import numpy as np

from arboleda.engine.data.distinct import RankedColumns, list_of, rank_of_item
from arboleda.engine.data.presort import ColumnItems
from arboleda.engine.data.ranks import MISSING
from arboleda.engine.runtime.arrays import Bytes, Flags, Floats, Ints, Longs
from arboleda.engine.runtime.compiler import inlined, kernel, struct
from arboleda.engine.runtime.lanes import each
from arboleda.engine.runtime.threads import for_each
from arboleda.engine.trees import midpoint

MOST_BINS = 255
"""Values go in bins from 1, and NaN in bin 0."""

_COPIES = 4


@struct
class ColumnBins:
    """The items of a dense column are its rows. Those of a sparse one are its entries, and a last zero."""

    most_bins: int
    fewest_rows: int
    """No edge sets fewer rows apart."""
    is_training: Flags
    n_training: int
    is_sparse: bool
    entry_rows: Ints
    item_starts: Longs
    of_item: Bytes
    n_bins: Longs
    edge_starts: Longs
    edges: Floats
    """Bin b of a column holds the values up to its edge b - 1. The last edge is infinite."""
    common_bin: Longs
    n_uncommon: Longs
    """The bin with most training rows, and how many are in the others. A sparse column names zero's bin."""


def bin_columns(X: Any, is_training: Flags, most_bins: int, fewest_rows: int, n_threads: int) -> ColumnBins:
    """Every row gets a bin, but only the training rows choose the edges."""
    items, n_columns = ColumnItems(X), X.shape[1]
    item_starts = np.append(0, items.lengths.cumsum())
    edge_starts = np.append(0, np.minimum(items.lengths, most_bins).cumsum())
    bins = ColumnBins(
        most_bins=most_bins,
        fewest_rows=fewest_rows,
        is_training=is_training,
        n_training=int(np.count_nonzero(is_training)),
        is_sparse=items.is_sparse,
        entry_rows=items.entry_rows,
        item_starts=item_starts,
        of_item=np.empty(item_starts[-1], np.uint8),
        n_bins=np.empty(n_columns, np.int64),
        edge_starts=edge_starts,
        edges=np.empty(edge_starts[-1]),
        common_bin=np.empty(n_columns, np.int64),
        n_uncommon=np.empty(n_columns, np.int64),
    )

    def bin_some(columns: range) -> None:
        ranked = items.rank(columns)
        longest = int(np.diff(ranked.list_starts).max()) + 1
        by_rank, by_place = np.empty(longest, np.int32), np.empty(_COPIES * min(longest, 1 << 16), np.int32)
        _bin_columns(ranked, ranked.values, columns.start, by_rank, by_place, bins)

    for_each(bin_some, *items.batches(n_threads))
    return bins


@kernel
def _bin_columns(
    ranked: RankedColumns, values: Floats, first_column: int, by_rank: Ints, by_place: Ints, bins: ColumnBins
) -> None:
    for own in range(ranked.n_columns):
        column, n_ranks = first_column + own, ranked.n_distinct[own] + 1
        edges, of_item = bins.edges[bins.edge_starts[column] :], bins.of_item[bins.item_starts[column] :]
        _count_ranks(ranked, own, column, bins, by_rank, by_place)
        bins.n_bins[column] = _choose_edges(values, by_rank, n_ranks, bins, edges)

        # Each count gives way to its rank's bin.
        common, most = MISSING, by_rank[MISSING]
        bin, n_in_bin, by_rank[MISSING] = 1, 0, MISSING
        zero_rank = rank_of_item(ranked, own, ranked.lengths[own] - 1) if bins.is_sparse else MISSING
        for rank in range(1, n_ranks):
            while values[rank - 1] > edges[bin - 1]:
                bin, n_in_bin = bin + 1, 0
            n_in_bin, by_rank[rank] = n_in_bin + by_rank[rank], bin
            if rank == zero_rank if bins.is_sparse else n_in_bin > most:
                common = bin
            most = max(most, n_in_bin)
        bins.common_bin[column], bins.n_uncommon[column] = common, bins.n_training - most
        _look_up_bins(ranked, own, by_rank, by_place, of_item)
        values = values[n_ranks - 1 :]


@inlined
def _count_ranks(
    ranked: RankedColumns, own: int, column: int, bins: ColumnBins, counts: Ints, by_place: Ints
) -> None:
    n_items, (ranks, n_listed, places) = ranked.lengths[own] - int(bins.is_sparse), list_of(ranked, own)
    for rank in each(ranked.n_distinct[own] + 1):
        counts[rank] = 0
    if bins.is_sparse:
        rows, n_counted = bins.entry_rows[bins.item_starts[column] :], 0
        for item in range(n_items):
            counts[rank_of_item(ranked, own, item)] += int(bins.is_training[rows[item]])
            n_counted += int(bins.is_training[rows[item]])
        counts[rank_of_item(ranked, own, n_items)] += bins.n_training - n_counted
    elif n_listed == n_items:
        for item in range(n_items):
            counts[np.uint64(np.int64(ranks[item]))] += int(bins.is_training[item])
    else:
        for cell in each(n_listed * _COPIES):
            by_place[cell] = 0
        # Rows take turns among copies of each count, so that equal neighbours do not wait for each other.
        for item in range(n_items):
            by_place[np.uint64(int(places[item]) * _COPIES + item % _COPIES)] += int(bins.is_training[item])
        for cell in range(n_listed * _COPIES):
            counts[int(ranks[cell // _COPIES])] += by_place[cell]


@inlined
def _look_up_bins(ranked: RankedColumns, own: int, by_rank: Ints, by_place: Ints, of_item: Bytes) -> None:
    n_items, (ranks, n_listed, places) = ranked.lengths[own], list_of(ranked, own)
    if n_listed == n_items:
        for item in range(n_items):
            of_item[item] = by_rank[np.uint64(np.int64(ranks[item]))]
    else:
        for place in range(n_listed):
            by_place[place] = by_rank[int(ranks[place])]
        for item in each(n_items):
            of_item[item] = by_place[places[item]]


@inlined
def _choose_edges(values: Floats, counts: Ints, n_ranks: int, bins: ColumnBins, edges: Floats) -> int:
    """A bin ends once it has its share of the rows that remain, or before a value that has as many itself."""
    n_present, fewest = bins.n_training - counts[MISSING], bins.fewest_rows - counts[MISSING]
    n_values, share, rows_left = _fair_share(counts, n_ranks, n_present, bins.most_bins)
    n_edges, bins_left, n_below, n_in_bin, n_counted, last_value = 0, bins.most_bins, 0, 0, 0, 0.0
    for rank in range(1, n_ranks):
        if counts[rank] == 0:
            continue
        is_full = (n_values < bins_left) | (max(n_in_bin, counts[rank]) * bins_left >= rows_left)
        if is_full & (n_in_bin > 0) & (bins_left > 1):
            bins_left, rows_left, n_in_bin, n_counted = bins_left - 1, rows_left - n_counted, 0, 0
            if min(n_below, n_present - n_below) >= fewest:
                edges[n_edges], n_edges = midpoint(last_value, values[rank - 1]), n_edges + 1
        n_counted += min(counts[rank], share)
        n_in_bin, n_below = n_in_bin + counts[rank], n_below + counts[rank]
        n_values, last_value = n_values - 1, values[rank - 1]
    edges[n_edges] = np.inf
    return n_edges + 1


@inlined
def _fair_share(counts: Ints, n_ranks: int, n_rows: int, most_bins: int) -> tuple[int, int, int]:
    """A heavy tie fills only one bin, so it counts as one bin's share. Returns values, share and rows."""
    share = -(-n_rows // most_bins)
    while True:
        n_values, n_heavy, n_light_rows = 0, 0, 0
        for rank in range(1, n_ranks):
            n_values, n_heavy = n_values + int(counts[rank] > 0), n_heavy + int(counts[rank] > share)
            n_light_rows += counts[rank] * int(counts[rank] <= share)
        smaller = -(-n_light_rows // max(most_bins - n_heavy, 1))
        if n_values <= most_bins or smaller >= share:
            return n_values, share, n_light_rows + n_heavy * share
        share = smaller
