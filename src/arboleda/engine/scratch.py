"""Allocate a thread's `Workspace`."""

import numpy as np

from arboleda.engine.allocation import blank, unset
from arboleda.engine.grid import Grid
from arboleda.engine.lanes import RUN, WIDTH
from arboleda.engine.ranks import RankedTable
from arboleda.engine.rules import DISTANCES, Rules
from arboleda.engine.twigs import suits_twigs
from arboleda.engine.workspace import (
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

_SHEET_CELLS = 1 << 23


def new_workspace(table: RankedTable, grid: Grid, rules: Rules) -> Workspace:
    n_channels = max(rules.n_classes, rules.n_outputs)
    n_ranks = (table.n_distinct + 1) * (table.n_levels > 0)
    # Room for the rows, their stand-ins and a last vector, in whole vectors.
    n = (table.n_rows + 3 * n_channels + 64) // WIDTH * WIDTH + 4 * WIDTH
    by_output, p = n * rules.n_outputs, table.n_columns
    planes = max(4 * n, min((n_channels + 1) * n, 1 << 16))
    whole, entries, subset = (blank(Sample, n, keys=0, amounts=by_output) for _ in range(3))
    work = Workspace(
        table=table,
        grid=grid,
        rules=rules,
        tree=blank(
            Tree,
            2 * n,
            neighbours=3 * n,
            features=p,
            constant_from=p,
            constant_to=p,
            all_targets=0,
            target_ranks=0,
            place_of_row=n * table.is_sparse,
        ),
        node=blank(Node, 2 * n_channels + WIDTH, class_sums=WIDTH * (2 * rules.n_classes + 1)),
        whole=whole,
        entries=entries,
        subset=subset,
        candidate=blank(Split, 0),
        best=blank(Split, 0),
        keys=blank(Keys, n),
        slots=blank(Slots, n, order=n + RUN, tally=2 * n),
        histogram=blank(Histogram, n, planes=0, pairs=0, sides=WIDTH * (n_channels + 2), ranges=n + 256),
        screen=_new_screen(grid, rules, n, p),
        twig=blank(Twig, WIDTH, pairs=WIDTH * WIDTH),
        medians=blank(Medians, by_output if rules.criterion == DISTANCES else 0),
        levels=blank(
            Levels, max(int(n_ranks.max()), n_channels, 64) + WIDTH, positions=int(n_ranks.sum()) + 1
        ),
        frontier=blank(Frontier, PENDING_FIELDS * (min(rules.max_depth, rules.max_leaves, n) + 2), waiting=0),
    )
    whole.stride = entries.stride = subset.stride = work.tree.capacity = n
    subset.keys, subset.margin = subset.own_keys, 1
    work.histogram.room, work.histogram.planes = planes, unset(planes + 2 * WIDTH)
    work.histogram.pairs = unset(4 * n * (rules.n_classes == 0) + 8 * WIDTH)
    work.twig.is_enabled = suits_twigs(table, rules)
    work.levels.starts = np.append(0, np.cumsum(n_ranks)).astype(np.int64)
    work.frontier.waiting = unset(PENDING_FIELDS * (min(rules.max_leaves, n) + 2))
    return work


def _new_screen(grid: Grid, rules: Rules, n: int, n_columns: int) -> Screen:
    n_planes = max(rules.n_classes, 2)
    plane_size = grid.n_buckets * (1 if rules.n_classes > 0 else 2)
    size = n_planes * plane_size
    # Deep paths wrap around the sheets, and a node whose sheet was taken goes unscreened.
    n_sheets = 2 * min(rules.max_depth, 16, max(_SHEET_CELLS // (size + 1), 2))
    screen = blank(
        Screen,
        grid.n_buckets,
        sheets=0,
        owners=n_sheets,
        last_weights=n * (rules.n_classes > 0 and size > 0),
        drift=1,
        column_bounds=n_columns,
        carries=WIDTH * n_planes,
    )
    screen.n_sheets, screen.plane_size, screen.sheet_size = n_sheets, plane_size, size
    screen.sheets = unset(n_sheets * size)
    screen.least_rows = max(n_planes * grid.n_buckets // n_columns, 64)
    return screen
