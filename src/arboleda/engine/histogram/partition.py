"""Which rows are in each node.

Rows stay in fixed blocks, and each block lists its own by node. So a block is split by one thread, in one
pass, with no word to the others. A node has two runs in each list: the rows that were drawn for this tree,
and the others, which only follow along to have their scores updated.
"""

import numpy as np

from arboleda.engine.data.binned_table import BinnedTable
from arboleda.engine.runtime.allocation import allocate, zeros
from arboleda.engine.runtime.arrays import ROWS_AHEAD, Bytes, Ints, Shorts
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.integer_sums import look_up_flags
from arboleda.engine.runtime.lanes import WIDTH, append, count, each, load
from arboleda.engine.runtime.random_numbers import random_fraction

DRAWN, OTHERS = 0, 1

_LARGEST_BLOCK = 1 << 15
_SMALLEST_BLOCK = 1 << 10
_USUAL_BLOCK, _USUAL_BLOCKS = 1 << 13, 16

_SPARE_ITEMS, _SPARE_NODES = 64, 8
"""Room for a last vector, and to keep what two threads write out of one cache line."""


@struct
class RowLists:
    n_rows: int
    n_blocks: int
    block_size: int
    most_nodes: int
    has_others: bool
    is_training: Bytes
    is_drawn: Bytes
    is_one: Bytes
    """Makes a flag go left as a bin would."""
    rows: Shorts
    """Counted from the start of their block."""
    runs: Ints
    """By block, node and kind of row: where the run starts and ends in the block's list."""
    spare_rows: Shorts
    spare_bins: Bytes
    """A block's worth for each thread."""


def new_row_lists(
    is_training: Bytes, n_rows: int, subsample: float, most_nodes: int, n_threads: int
) -> RowLists:
    """The blocks depend on the number of rows alone, because floats are summed block by block."""
    n_blocks = 1 + (n_rows >= 2 * _SMALLEST_BLOCK)
    while n_rows > n_blocks * (_USUAL_BLOCK if n_blocks < _USUAL_BLOCKS else _LARGEST_BLOCK):
        n_blocks += min(n_blocks, _USUAL_BLOCKS)
    block_size = -(-n_rows // (n_blocks * 8 * WIDTH)) * 8 * WIDTH
    n_blocks = -(-n_rows // block_size)
    return allocate(
        RowLists,
        n_threads * (block_size + _SPARE_ITEMS),
        n_rows=n_rows,
        n_blocks=n_blocks,
        block_size=block_size,
        most_nodes=most_nodes + _SPARE_NODES,
        has_others=subsample < 1 or not is_training[:n_rows].all(),
        is_training=is_training,
        is_drawn=zeros(n_rows, np.uint8) if subsample < 1 else is_training,
        is_one=np.arange(2, dtype=np.uint8),
        rows=n_rows + ROWS_AHEAD,
        runs=4 * n_blocks * (most_nodes + _SPARE_NODES),
    )


@inlined
def rows_of_block(lists: RowLists, block: int) -> tuple[int, int]:
    return block * lists.block_size, min((block + 1) * lists.block_size, lists.n_rows)


@inlined
def _run(lists: RowLists, block: int, node: int, kind: int) -> Ints:
    return lists.runs[4 * (block * lists.most_nodes + node) + 2 * kind :]


@inlined
def rows_in(lists: RowLists, block: int, node: int, kind: int) -> tuple[Shorts, int]:
    """A run, and its length."""
    run = _run(lists, block, node, kind)
    return lists.rows[block * lists.block_size + run[0] :], run[1] - run[0]


@routine
def draw_rows(lists: RowLists, block: int, subsample: float, seed: int, thread: int) -> None:
    """Put all the block's rows in the root. A row's draw depends on its number and the seed alone."""
    first, last = rows_of_block(lists, block)
    rows, n, n_drawn = lists.rows[first:], last - first, last - first
    for row in range(first, last if subsample < 1 else first):
        lists.is_drawn[row] = lists.is_training[row] & (random_fraction(seed, row) < subsample)
    for i in each(n):
        rows[i] = i
    if lists.has_others:
        n_drawn = _divide(rows, n, lists.is_drawn[first:], 1, lists.is_one, _spare_rows(lists, thread))
    drawn, others = _run(lists, block, 0, DRAWN), _run(lists, block, 0, OTHERS)
    drawn[0], drawn[1], others[0], others[1] = 0, n_drawn, n_drawn, n


@routine
def split_block(
    lists: RowLists,
    table: BinnedTable,
    block: int,
    node: int,
    left: int,
    feature: int,
    goes_left: Bytes,
    thread: int,
) -> None:
    """Share a node's rows between `left` and the node after it. `goes_left` is by bin."""
    first, last = rows_of_block(lists, block)
    if feature < table.n_dense:
        bins, step = table.by_feature[feature * table.feature_step + first * table.row_step :], table.row_step
    else:
        bins, step = lists.spare_bins[thread * (lists.block_size + _SPARE_ITEMS) :], 1
        _spread_entries(table, feature, first, last, bins)
    for kind in range(2 if lists.has_others else 1):
        rows, n = rows_in(lists, block, node, kind)
        run, left_run, right_run = (
            _run(lists, block, node, kind),
            _run(lists, block, left, kind),
            _run(lists, block, left + 1, kind),
        )
        left_run[0], right_run[1] = run[0], run[1]
        left_run[1] = right_run[0] = run[0] + _divide(
            rows, n, bins, step, goes_left, _spare_rows(lists, thread)
        )


@inlined
def _spare_rows(lists: RowLists, thread: int) -> Shorts:
    return lists.spare_rows[thread * (lists.block_size + _SPARE_ITEMS) :]


@routine
def _divide(rows: Shorts, n: int, bins: Bytes, step: int, goes_left: Bytes, spare: Shorts) -> int:
    """Move the rows that go left to the front, and count them. Each side keeps its order."""
    # The usual step gets a loop of its own, with no multiplication.
    if step == 1:
        n_left = _divide_vectors(rows, n & -WIDTH, bins, 1, goes_left, spare)
    else:
        n_left = _divide_vectors(rows, n & -WIDTH, bins, step, goes_left, spare)
    for i in range(n & -WIDTH, n):
        # Each row is written to both sides, and stays on the one that advances.
        row = rows[n_left] = spare[i - n_left] = rows[i]
        n_left += int(goes_left[bins[int(row) * step]])
    right = rows[n_left:]
    for i in each(n - n_left):
        right[i] = spare[i]
    return n_left


@inlined
def _divide_vectors(rows: Shorts, n: int, bins: Bytes, step: int, goes_left: Bytes, spare: Shorts) -> int:
    n_left = 0
    for i in range(0, n, WIDTH):
        vector, is_left = load(rows, i), look_up_flags(goes_left, bins, step, rows[i:])
        append(rows, n_left, vector, is_left)
        append(spare, i - n_left, vector, is_left ^ True)
        n_left += count(is_left)
    return n_left


@inlined
def _spread_entries(table: BinnedTable, feature: int, first: int, last: int, bins: Bytes) -> None:
    """The bins of rows first..last of a sparse feature."""
    entry, end = table.entry_starts[feature - table.n_dense], table.entry_starts[feature - table.n_dense + 1]
    span = end - entry
    while span > 0:
        half = span >> 1
        entry += (span - half) * int(table.entry_rows[entry + half] < first)
        span = half
    common = table.common_bin[feature]
    for row in each(last - first):
        bins[row] = common
    while entry < end and table.entry_rows[entry] < last:
        bins[table.entry_rows[entry] - first] = table.entry_bins[entry]
        entry += 1
