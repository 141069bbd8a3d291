"""Which features a node may try: those that may interact with the ones above, or a random share of them."""

import math

import numpy as np

from arboleda.engine.data.binned_table import BinnedTable
from arboleda.engine.histogram.growing_tree import NO_NODE, Nodes, Splits
from arboleda.engine.histogram.limits import Limits
from arboleda.engine.runtime.allocation import allocate, zeros
from arboleda.engine.runtime.arrays import Flags, Ints
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import each
from arboleda.engine.runtime.random_numbers import random_below


@struct
class Eligibility:
    is_limited: bool
    n_columns: int
    is_eligible: Flags
    """By child and column."""
    is_above: Flags
    """By column. False between uses."""
    listed: Ints
    by_column: Ints
    """The features' columns in order, so that draws do not depend on which are sparse."""


def new_eligibility(table: BinnedTable, limits: Limits) -> Eligibility:
    n_columns = len(limits.monotonic)
    if limits.max_features == 1 and limits.n_groups == 0 and limits.most_interacting >= n_columns:
        return allocate(Eligibility)
    return allocate(
        Eligibility,
        2 * n_columns,
        is_limited=True,
        n_columns=n_columns,
        is_above=zeros(n_columns, np.bool_),
        by_column=np.sort(table.columns).astype(np.int32),
    )


@inlined
def may_try(eligibility: Eligibility, side: int, column: int) -> bool:
    return not eligibility.is_limited or eligibility.is_eligible[side * eligibility.n_columns + column]


@routine
def choose_features(
    eligibility: Eligibility,
    table: BinnedTable,
    limits: Limits,
    nodes: Nodes,
    splits: Splits,
    node: int,
    side: int,
    seed: int,
) -> None:
    is_eligible, listed, n_listed = (
        eligibility.is_eligible[side * eligibility.n_columns :],
        eligibility.listed,
        0,
    )
    _allow_interactions(eligibility, table, limits, nodes, splits, node, is_eligible)
    if limits.max_features == 1:
        return
    for column in range(table.n_features):
        listed[n_listed] = eligibility.by_column[column]
        is_listed, is_eligible[listed[n_listed]] = is_eligible[listed[n_listed]], False
        n_listed += int(is_listed)
    for n_drawn in range(math.ceil(limits.max_features * n_listed)):
        pick = n_drawn + random_below(seed, -1 - node * eligibility.n_columns - n_drawn, n_listed - n_drawn)
        is_eligible[listed[pick]], listed[pick] = True, listed[n_drawn]


@inlined
def _allow_interactions(
    eligibility: Eligibility,
    table: BinnedTable,
    limits: Limits,
    nodes: Nodes,
    splits: Splits,
    node: int,
    is_eligible: Flags,
) -> None:
    is_above, n_above, ancestor = eligibility.is_above, 0, nodes.parent[node]
    while ancestor != NO_NODE:
        column = table.columns[splits.feature[ancestor]]
        n_above, is_above[column], ancestor = (
            n_above + int(not is_above[column]),
            True,
            nodes.parent[ancestor],
        )
    is_open = n_above < limits.most_interacting
    for column in each(eligibility.n_columns):
        is_eligible[column] = is_above[column] | (is_open & (limits.n_groups == 0))
    for group in range(limits.n_groups if is_open else 0):
        first, last, n_shared = limits.group_starts[group], limits.group_starts[group + 1], 0
        for member in range(first, last):
            n_shared += int(is_above[limits.group_columns[member]])
        for member in range(first, last if n_shared == n_above else first):
            is_eligible[limits.group_columns[member]] = True
    for column in each(eligibility.n_columns):
        is_above[column] = False
