"""A sparse column costs its stored entries in the node, not the node's rows."""

from arboleda.engine.data.ranks import blocks_per_row, rank_of
from arboleda.engine.exact.rules import DISTANCES
from arboleda.engine.exact.split.aggregates import copy_rows, stand_in_for_the_rest
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import each

_ENTRIES_PER_LOOKUP = 6
"""Looking up one row costs as much as passing over this many entries."""


@routine
def note_places(work: Workspace) -> None:
    rows, place_of_row = work.node.rows, work.tree.place_of_row
    for i in each(work.node.n):
        place_of_row[rows[i]] = i


@routine
def sparse_sample(work: Workspace, column: int, needs_every_row: bool) -> Sample:
    """The entries with stand-ins for the zeros, or the whole node if that is as cheap or needed."""
    table, node, entries, whole, picked = work.table, work.node, work.entries, work.whole, work.keys.picked
    n_stored = table.entry_starts[column + 1] - table.entry_starts[column] - 1
    n_found = _find_entries(work, column, n_stored)
    if n_found == 0:
        entries.low = entries.high = 0
        return entries
    zero, entries.keys = rank_of(table, table.by_column, column, n_stored), work.keys.of_entries
    keys = entries.keys
    low, high = (zero, zero) if n_found < node.n else (keys[0], keys[0])
    for i in range(n_found):
        low, high = min(low, keys[i]), max(high, keys[i])
    entries.low, entries.high = whole.low, whole.high = low, high
    entries.margin = whole.margin = 0
    if low == high:
        return entries
    if needs_every_row or 4 * n_found > node.n or not node.is_tame or node.criterion == DISTANCES:
        whole.keys = work.keys.current
        for i in each(node.n):
            whole.keys[i] = zero
        for i in each(n_found):
            whole.keys[picked[i]] = keys[i]
        return whole
    copy_rows(work, whole, picked, n_found, entries)
    stand_in_for_the_rest(work, entries, zero)
    return entries


@inlined
def _find_entries(work: Workspace, column: int, n_stored: int) -> int:
    """List the places and the keys of the column's entries in the node."""
    table, rows, n, place_of_row = work.table, work.node.rows, work.node.n, work.tree.place_of_row
    entry_rows = table.entry_rows[table.entry_starts[column] :]
    picked = work.keys.picked
    keys = work.keys.of_entries
    n_found = 0
    if n_stored < _ENTRIES_PER_LOOKUP * n:
        for entry in range(n_stored):
            # A place left by another node either lies past this one's end or holds another row.
            place = min(place_of_row[entry_rows[entry]], n - 1)
            picked[n_found], keys[n_found] = place, entry
            n_found += int(rows[place] == entry_rows[entry])
    else:
        directory, scale = table.directory[table.entry_starts[column] :], blocks_per_row(table, column)
        for place in range(n):
            entry, span = int(directory[(rows[place] * scale) >> 30]), int(table.fullest_block[column])
            while span > 1:
                half = span >> 1
                entry += half * int(entry_rows[min(entry + half, n_stored)] <= rows[place])
                span -= half
            picked[n_found], keys[n_found] = place, entry
            n_found += int(entry_rows[entry] == rows[place])
    for i in each(n_found):
        keys[i] = rank_of(table, table.by_column, column, keys[i])
    return n_found
