"""A sparse column costs its stored entries in the node, not the node's rows."""

import numpy as np

from arboleda.engine.data.ranks import RankedTable, blocks_per_row, rank_of
from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import Rules
from arboleda.engine.exact.sample import Sample, copy_rows, new_sample
from arboleda.engine.exact.split.aggregates import Aggregator, aggregate_the_rest, new_aggregator
from arboleda.engine.runtime.allocation import allocate, unused, zeros
from arboleda.engine.runtime.arrays import Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import each

_ENTRIES_PER_LOOKUP = 6
"""Looking up one row costs as much as passing over this many entries."""


@struct
class Entries:
    """Those of one column that are in the node."""

    place_of_row: Ints
    n: int
    places: Ints
    keys: Ints
    zero_key: int
    sample: Sample
    aggregator: Aggregator


def new_entries(table: RankedTable, rules: Rules, room: int) -> Entries:
    if not table.is_sparse:
        return unused(Entries)
    return allocate(
        Entries,
        room,
        place_of_row=zeros(room, np.int32),
        sample=new_sample(rules, room),
        aggregator=new_aggregator(rules, room),
    )


@inlined
def note_places(entries: Entries, node: Node) -> None:
    for i in each(node.n):
        entries.place_of_row[node.rows[i]] = i


@routine
def find_entries(entries: Entries, node: Node, table: RankedTable, column: int) -> None:
    rows, n, places, found, n_found = node.rows, node.n, entries.places, entries.keys, 0
    entry_rows = table.entry_rows[table.entry_starts[column] :]
    n_stored = table.entry_starts[column + 1] - table.entry_starts[column] - 1
    if n_stored < _ENTRIES_PER_LOOKUP * n:
        for entry in range(n_stored):
            # A place left by another node either lies past this one's end or holds another row.
            place = min(entries.place_of_row[entry_rows[entry]], n - 1)
            places[n_found], found[n_found] = place, entry
            n_found += int(rows[place] == entry_rows[entry])
    else:
        directory, scale = table.directory[table.entry_starts[column] :], blocks_per_row(table, column)
        for place in range(n):
            entry, span = int(directory[(rows[place] * scale) >> 30]), int(table.fullest_block[column])
            while span > 1:
                half = span >> 1
                entry += half * int(entry_rows[min(entry + half, n_stored)] <= rows[place])
                span -= half
            places[n_found], found[n_found] = place, entry
            n_found += int(entry_rows[entry] == rows[place])
    for i in each(n_found):
        entries.keys[i] = rank_of(table, table.by_column, column, found[i])
    # With no entry the column is constant, and its key is not worth a cache miss.
    entries.n, entries.zero_key = n_found, rank_of(table, table.by_column, column, n_stored) if n_found else 0


@routine
def sparse_sample(entries: Entries, node: Node, criterion: Criterion, whole: Sample) -> Sample:
    """The entries with an aggregate of the zeros, or else `whole` with its keys set, if that is as cheap."""
    low = high = entries.zero_key if entries.n < node.n else entries.keys[0]
    for i in range(entries.n):
        low, high = min(low, entries.keys[i]), max(high, entries.keys[i])
    is_whole = 4 * entries.n > node.n or not (node.is_well_scaled and criterion.is_additive)
    sample = whole if is_whole else entries.sample
    sample.low, sample.high = low, high
    if low == high:
        return sample
    if is_whole:
        spread_keys(entries, node.n, whole.keys)
    else:
        sample.keys = entries.keys
        copy_rows(node, whole, entries.places, entries.n, sample)
        aggregate_the_rest(entries.aggregator, node, entries.zero_key, sample)
    return sample


@inlined
def spread_keys(entries: Entries, n_rows: int, keys: Ints) -> None:
    """Give every row of the node its key."""
    for i in each(n_rows):
        keys[i] = entries.zero_key
    for i in each(entries.n):
        keys[entries.places[i]] = entries.keys[i]
