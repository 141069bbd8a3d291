"""Take a few hundred walks from their nodes to their leaves.

Walks are independent and take no branch, so a vector of them steps at once and their cache misses overlap.
Each step is two passes: one reads the nodes, and the next reads the cells that those ask about.
"""

from typing import Any

from arboleda.engine.predict.router import Router, place_levels
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, struct
from arboleda.engine.runtime.lanes import (
    WIDTH,
    Lanes,
    Start,
    append,
    as_floats,
    as_ints,
    count,
    each,
    each_vector,
    gather,
    gather_listed,
    gather_records,
    is_nan,
    load,
    maximum,
    numbered,
    prefetch,
    splat,
    store,
    where,
)
from arboleda.engine.trees import PackedTrees

_STEPS = 4
"""How many levels the walks go down between checks of which have arrived."""


@struct
class Walks:
    """The caller sets each walk's item of `nodes` and `starts`, and then finds its leaf in `leaves`."""

    column_step: int
    nodes: Ints
    starts: Ints
    """Where its row starts in the cells."""
    leaves: Ints
    group_of: Ints
    groups: Ints
    to_donors: Ints
    """A walk that borrows reads the features of its group this much further on, in another row."""
    next_to_fetch: int
    last_to_fetch: int
    """These nodes are brought into the cache meanwhile: in order, they come much faster than at random."""
    numbers: Ints
    thresholds: Floats
    features: Ints
    jumps: Ints
    places: Ints
    """For each walk under way: which it is, what its node holds, and the cell that it reads."""
    arrived: Ints
    arrived_at: Ints


def new_walks(most: int) -> Walks:
    return allocate(Walks, most + 2 * WIDTH, column_step=1)


@inlined
def fetch_meanwhile(walks: Walks, trees: PackedTrees, first_tree: int, n_trees: int) -> None:
    """Have the next walks bring these trees into the cache, as far as they exist."""
    walks.next_to_fetch = trees.node_starts[first_tree] - 1
    walks.last_to_fetch = trees.node_starts[min(first_tree + n_trees, trees.n_trees)] - 1


@inlined
def descend(walks: Walks, router: Router, first_node: int, cells: Any, n: int, borrows: bool) -> None:
    """Nodes count from `first_node`. Unless the walks borrow, their groups and donors are not read."""
    records, n_active, steps_left = router.trees.records[2 * first_node :], n, _STEPS
    for i in each_vector(n):
        store(walks.numbers, i, numbered(i))
    _rest_idle_lanes(walks, n)
    while n_active > 0:
        if steps_left == 0:
            n_active = _read_nodes_and_retire(walks, router, records, n_active, n - n_active, borrows)
            steps_left = _STEPS
        elif _read_nodes(walks, router, records, n_active, borrows) == 0 and n_active == n:
            # In shallow trees they all arrive together.
            for i in each_vector(n):
                store(walks.leaves, i, load(walks.nodes, i))
            return
        _follow_cells(walks, router, first_node, cells, n_active)
        steps_left -= 1
    for i in each(n):
        walks.leaves[walks.arrived[i]] = walks.arrived_at[i]


@inlined
def _read_nodes(walks: Walks, router: Router, records: Floats, n: int, borrows: bool) -> int:
    """Returns how many of them are splits."""
    n_splits = 0
    for i in each_vector(n):
        thresholds, features, jumps = gather_records(records, walks.nodes, i)
        n_splits += count(jumps != 0)
        store(walks.thresholds, i, thresholds)
        store(walks.jumps, i, jumps)
        store(walks.places, i, _places(walks, i, features, borrows))
        if router.has_levels:
            store(walks.features, i, features)
    return n_splits


@inlined
def _read_nodes_and_retire(
    walks: Walks, router: Router, records: Floats, n: int, n_arrived: int, borrows: bool
) -> int:
    """Also move the walks that are at leaves to those that have arrived, and count the others."""
    n_left = 0
    for i in each_vector(n):
        thresholds, features, jumps = gather_records(records, walks.nodes, i)
        goes_on, arrives = (numbered(i) < n) & (jumps != 0), (numbered(i) < n) & (jumps == 0)
        append(walks.arrived, n_arrived, load(walks.numbers, i), arrives)
        append(walks.arrived_at, n_arrived, load(walks.nodes, i), arrives)
        append(walks.thresholds, n_left, thresholds, goes_on)
        append(walks.jumps, n_left, jumps, goes_on)
        append(walks.places, n_left, _places(walks, i, features, borrows), goes_on)
        for kept in (walks.numbers, walks.nodes, walks.starts):
            append(kept, n_left, load(kept, i), goes_on)
        if router.has_levels:
            append(walks.features, n_left, features, goes_on)
        if borrows:
            append(walks.groups, n_left, load(walks.groups, i), goes_on)
            append(walks.to_donors, n_left, load(walks.to_donors, i), goes_on)
        n_left, n_arrived = n_left + count(goes_on), n_arrived + count(arrives)
    _rest_idle_lanes(walks, n_left)
    return n_left


@inlined
def _rest_idle_lanes(walks: Walks, n: int) -> None:
    """Those past the last walk start again from the first node, with the first row."""
    for field in (walks.nodes, walks.starts, walks.to_donors, walks.features, walks.jumps, walks.places):
        store(field, n, splat(0))


@inlined
def _places(walks: Walks, i: Start, features: Lanes, borrows: bool) -> Lanes:
    columns = maximum(features, 0)
    places = load(walks.starts, i) + columns * walks.column_step
    if borrows:
        is_borrowed = gather(walks.group_of, columns) == load(walks.groups, i)
        return where(is_borrowed, places + load(walks.to_donors, i), places)
    return places


@inlined
def _follow_cells(walks: Walks, router: Router, first_node: int, cells: Any, n: int) -> None:
    coming, n_missing = router.trees.threshold[walks.next_to_fetch :], 0
    for i in each_vector(n):
        values, jumps = _values(walks, router, cells, i), load(walks.jumps, i)
        goes_right = (values > load(walks.thresholds, i)) & (jumps != 0)
        store(walks.nodes, i, load(walks.nodes, i) + jumps + as_ints(goes_right))
        n_missing += count(is_nan(values))
        prefetch(coming, i)
    walks.next_to_fetch = min(walks.next_to_fetch + n, walks.last_to_fetch)
    if n_missing > 0:
        _redirect_missing(walks, router, first_node, cells, n)


@inlined
def _redirect_missing(walks: Walks, router: Router, first_node: int, cells: Any, n: int) -> None:
    """So far they have all gone left."""
    for i in each_vector(n):
        nodes, jumps = load(walks.nodes, i), load(walks.jumps, i)
        is_missing = is_nan(_values(walks, router, cells, i)) & (jumps != 0)
        missing_left = as_ints(gather(router.trees.missing_left[first_node:], nodes - jumps))
        store(walks.nodes, i, nodes + as_ints(is_missing & (missing_left == 0)))


@inlined
def _values(walks: Walks, router: Router, cells: Any, i: Start) -> Lanes:
    values = as_floats(gather_listed(cells, walks.places, i))
    return place_levels(router, load(walks.features, i), values) if router.has_levels else values
