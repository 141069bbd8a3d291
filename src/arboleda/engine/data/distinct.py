"""Find the distinct values of a few columns, and the rank of each item among them.

A column with few values lists each once, through a hash table; any other lists all its items.
Then only the lists are sorted.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from arboleda.engine.data.ranks import MISSING
from arboleda.engine.runtime.arrays import Bits, Bytes, Flags, Floats, Longs, Shorts
from arboleda.engine.runtime.compiler import COMPILED, inlined, kernel, struct
from arboleda.engine.runtime.lanes import bit_length, each

_ALL_BITS = np.uint64(2**64 - 1)
_SIGN_BIT = np.uint64(2**63)
_SCATTER = np.uint64(0x9E3779B97F4A7C15)
_MOST_HASHED = (1 << 16) - 2 if COMPILED else 0


@struct
class RankedColumns:
    n_columns: int
    lengths: Longs
    item_starts: Longs
    places: Shorts
    """Each item's place in its column's list, if that is shorter than the column."""
    list_starts: Longs
    lists: Floats
    """Values, which their ranks replace."""
    position_bits: int
    order: Bits
    """The leading bits of each listed value, then its position: sorting these beats argsort several times.

    In the end it holds the bits of the distinct values, column after column.
    """
    n_distinct: Longs
    rank_sizes: Longs
    any_missing: Flags

    @property
    def has_missing(self) -> bool:
        return bool(self.any_missing[0])

    @property
    def values(self) -> Floats:
        return self.order.view(np.float64)

    def write_ranks(self, out: Bytes) -> None:
        _write_ranks(self, out)


def rank_columns(cells: Any, step: int, firsts: Longs, lengths: Longs) -> RankedColumns:
    """Column c has lengths[c] items, `step` apart from cells[firsts[c]] on."""
    n_columns, item_starts, longest = len(firsts), np.append(0, lengths.cumsum()), int(lengths.max())
    lists, order = np.empty(item_starts[-1]), np.empty(item_starts[-1], np.uint64)
    columns = RankedColumns(
        n_columns=n_columns,
        lengths=lengths,
        item_starts=item_starts,
        places=np.empty(item_starts[-1], np.uint16),
        list_starts=np.zeros(n_columns + 1, np.int64),
        lists=lists,
        position_bits=longest.bit_length(),
        order=order,
        n_distinct=np.zeros(n_columns, np.int64),
        rank_sizes=np.zeros(n_columns, np.int64),
        any_missing=np.zeros(1, np.bool_),
    )
    _list_values(cells, step, firsts, columns, np.empty(2 * min(longest + 256, 1 << 20), np.uint16))
    starts = columns.list_starts.tolist()
    if starts[-1] == n_columns * longest:
        order.reshape(n_columns, -1).sort()
    else:
        for start, stop in pairwise(starts):
            order[start:stop].sort()
    column, is_whole = 0, cells.itemsize == 4 and columns.position_bits < 29
    while (column := _assign_ranks(columns, column, is_whole)) < n_columns:
        run = slice(starts[column], starts[column + 1])
        order[run] = np.argsort(lists[run])
    return columns


@inlined
def _bits(value: float) -> np.uint64:
    return np.float64(value).view(np.uint64)


@kernel
def _list_values(cells: Any, step: int, firsts: Longs, columns: RankedColumns, table: Shorts) -> None:
    position_mask = np.uint64((1 << columns.position_bits) - 1)
    for column in range(columns.n_columns):
        items, start, n = cells[firsts[column] :], columns.list_starts[column], columns.lengths[column]
        listed, order = columns.lists[start:], columns.order[start:]
        n_listed = _list_few(items, step, n, listed, columns.places[columns.item_starts[column] :], table)
        if n_listed == 0:
            for item in each(n):
                listed[item] = items[np.uint64(item * step)]
            n_listed = n
        columns.list_starts[column + 1] = start + n_listed
        for i in range(n_listed):
            ordered = ~_bits(listed[i]) if listed[i] < 0 else _bits(listed[i]) | _SIGN_BIT
            ordered = ordered if listed[i] == listed[i] else _ALL_BITS
            order[i] = (ordered & ~position_mask) | np.uint64(i)


@inlined
def _list_few(items: Any, step: int, n: int, listed: Floats, places: Shorts, table: Shorts) -> int:
    """List each value once, and count them. Gives up with 0 if they are many, or often collide."""
    n_listed, most = 0, min((n >> 4) + 16, _MOST_HASHED)
    n_slots, probes_left = 8 << bit_length(most), 4 * n
    for slot in each(n_slots):
        table[slot] = 0
    for item in range(n):
        value = items[np.uint64(item * step)]
        key = _bits(value)
        slot = int(np.int64(((key ^ key >> np.uint64(32)) * _SCATTER) >> np.uint64(40))) & (n_slots - 1)
        place = np.int64(table[np.uint64(slot)]) - 1
        while place < 0 or _bits(listed[place]) != key:
            if (n_listed == most) | (probes_left == 0):
                return 0
            if place < 0:
                listed[n_listed], table[np.uint64(slot)], n_listed = value, n_listed + 1, n_listed + 1
            else:
                slot, probes_left = (slot + 1) & (n_slots - 1), probes_left - 1
            place = np.int64(table[np.uint64(slot)]) - 1
        places[item] = place
    return n_listed


@kernel
def _assign_ranks(columns: RankedColumns, resume: int, is_whole: bool) -> int:
    """Rank the lists from `resume` on. Returns the first that needs a full sort, or else their number.

    `is_whole` says that the leading bits of a value are all it has.
    """
    position_mask, n_values = np.uint64((1 << columns.position_bits) - 1), 0
    for column in range(resume):
        n_values += columns.n_distinct[column]
    for column in range(resume, columns.n_columns):
        start, n = columns.list_starts[column], columns.list_starts[column + 1] - columns.list_starts[column]
        listed, order, values = columns.lists[start:], columns.order[start:], columns.order[n_values:]
        if not is_whole and not _finish_sort(listed, order, n, position_mask):
            return column
        rank, previous, has_missing = 0, np.nan, False
        for i in range(n):
            position = np.int64(order[i] & position_mask)
            value = listed[position]
            if value != value:
                listed[position], has_missing = MISSING, True
            else:
                rank += int(value != previous)
                listed[position], values[rank - 1], previous = rank, _bits(value), value
        columns.n_distinct[column], columns.rank_sizes[column] = rank, (bit_length(rank | 1) + 7) >> 3
        columns.any_missing[0] |= has_missing
        n_values += rank
    return columns.n_columns


@inlined
def _finish_sort(values: Floats, order: Bits, n: int, position_mask: np.uint64) -> bool:
    """Order the values that share their leading bits. Gives up if that takes long."""
    moves_left = 4 * n
    for i in range(1, n):
        key, at = order[i], i
        while (
            at > 0
            and order[at - 1] ^ key <= position_mask
            and values[order[at - 1] & position_mask] > values[key & position_mask]
        ):
            order[at], order[at - 1], at = order[at - 1], key, at - 1
        moves_left -= i - at
        if moves_left < 0:
            return False
    return True


@inlined
def list_of(columns: RankedColumns, column: int) -> tuple[Floats, int, Shorts]:
    """A column's list of ranks, its length, and each item's place in it, unless it lists every item."""
    start, end = columns.list_starts[column], columns.list_starts[column + 1]
    return columns.lists[start:], end - start, columns.places[columns.item_starts[column] :]


@inlined
def rank_of_item(columns: RankedColumns, column: int, item: int) -> Any:
    ranks, n_listed, places = list_of(columns, column)
    return np.int64(ranks[places[item] if n_listed < columns.lengths[column] else item])


@kernel
def _write_ranks(columns: RankedColumns, out: Bytes) -> None:
    written = 0
    for column in range(columns.n_columns):
        n = columns.lengths[column]
        size = columns.rank_sizes[column]
        for item in each(n):
            rank, at = rank_of_item(columns, column, item), written + item * size
            for byte in range(4):
                if byte < size:
                    out[np.uint64(at + byte)] = (rank >> (8 * byte)) & 255
        written += n * size
