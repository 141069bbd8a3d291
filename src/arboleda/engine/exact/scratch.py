"""Allocate a thread's `Workspace`."""

from dataclasses import replace

import numpy as np

from arboleda.engine.data.bins import Grid
from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.exact.rules import DISTANCES, UNLIMITED, Rules
from arboleda.engine.exact.twigs import suits_twigs
from arboleda.engine.exact.workspace import (
    PENDING_FIELDS,
    Frontier,
    Histogram,
    Keys,
    Levels,
    Medians,
    Node,
    Sample,
    Screen,
    Slots,
    Split,
    Tree,
    Twig,
    Workspace,
)
from arboleda.engine.runtime.allocation import blank, scratch, zeros
from arboleda.engine.runtime.lanes import RUN, WIDTH

_SHEET_CELLS = 1 << 23


def new_workspace(table: RankedTable, grid: Grid, rules: Rules) -> Workspace:
    n_channels, p = max(rules.n_classes, rules.n_outputs), table.n_columns
    # Room for the rows, their stand-ins and a last vector, in whole vectors.
    n = (table.n_rows + 3 * n_channels + 64) // WIDTH * WIDTH + 4 * WIDTH
    n_if_sparse, by_output = n * table.is_sparse, n * rules.n_outputs
    by_column = dict.fromkeys(("features", "constant_from", "constant_to"), p)
    n_pending = min(rules.max_depth, rules.max_leaves, n) + 2
    work = Workspace(
        table=table,
        grid=grid,
        rules=rules,
        tree=blank(
            Tree,
            0,
            weights=2 * n,
            neighbours=3 * n,
            **by_column,
        ),
        node=blank(Node, 2 * n_channels + WIDTH, rows=0, targets=0, class_sums=0),
        whole=blank(Sample, 0, counts=n, labels=n, amounts=by_output),
        entries=blank(Sample, n_if_sparse, keys=0, amounts=n_if_sparse * rules.n_outputs),
        subset=blank(Sample, n, amounts=by_output),
        candidate=blank(Split, 0),
        best=blank(Split, 0),
        keys=blank(Keys, n, of_entries=n_if_sparse),
        slots=blank(Slots, n, order=n + RUN, tally=2 * n),
        histogram=_new_histogram(rules, n, n_channels),
        screen=_new_screen(grid, rules, n, p),
        twig=blank(Twig, WIDTH, pairs=WIDTH * WIDTH),
        medians=blank(Medians, by_output if rules.criterion == DISTANCES else 0),
        levels=_new_levels(table, n_channels),
        frontier=blank(
            Frontier,
            0,
            new=PENDING_FIELDS * n_pending,
            waiting=PENDING_FIELDS * (min(rules.max_leaves, n) + 2) * (rules.max_leaves < UNLIMITED),
        ),
    )
    work.whole.stride = work.entries.stride = work.subset.stride = work.tree.capacity = n
    work.tree.rows, work.tree.targets = zeros(2 * n, np.int32), zeros(2 * n)
    work.tree.place_of_row = zeros(n_if_sparse, np.int32)
    work.node.class_sums = zeros(WIDTH * (2 * rules.n_classes + 1))
    work.subset.margin, work.twig.is_enabled = 1, suits_twigs(table, rules)
    return work


def _new_histogram(rules: Rules, n: int, n_channels: int) -> Histogram:
    histogram = blank(Histogram, n, planes=0, pairs=0, sides=WIDTH * (n_channels + 2), ranges=n + 256)
    histogram.room = max(4 * n, min((n_channels + 1) * n, 1 << 16))
    histogram.planes = scratch(histogram.room)
    if rules.n_classes == 0:
        histogram.pairs = scratch(4 * n + 6 * WIDTH)
    return histogram


def _new_screen(grid: Grid, rules: Rules, n: int, n_columns: int) -> Screen:
    if grid.n_buckets == 0:
        return blank(Screen, 0, drift=1)
    n_planes = max(rules.n_classes, 2)
    plane_size = grid.n_buckets * (1 if rules.n_classes > 0 else 2)
    size = n_planes * plane_size
    # Deep paths wrap around the sheets, and a node whose sheet was taken goes unscreened.
    n_sheets = 2 * min(rules.max_depth, 16, max(_SHEET_CELLS // size, 2))
    screen = blank(
        Screen,
        0,
        owners=n_sheets,
        last_weights=n * (rules.n_classes > 0),
        drift=1,
        bounds=grid.n_buckets,
        column_bounds=n_columns,
        carries=WIDTH * n_planes,
    )
    screen.n_sheets, screen.plane_size, screen.sheet_size = n_sheets, plane_size, size
    screen.drift[0] = 0.0
    screen.sheets = scratch(n_sheets * size)
    screen.least_rows = max(2 * n_planes * grid.n_buckets // n_columns, 128)
    return screen


def _new_levels(table: RankedTable, n_channels: int) -> Levels:
    if not np.count_nonzero(table.n_levels):
        return replace(blank(Levels, 0), starts=zeros(table.n_columns + 1, np.int64))
    n_ranks = (table.n_distinct + 1) * (table.n_levels > 0)
    levels = blank(Levels, max(int(n_ranks.max()), n_channels, 64) + WIDTH, positions=int(n_ranks.sum()) + 1)
    levels.starts = np.append(0, n_ranks.cumsum())
    return levels
