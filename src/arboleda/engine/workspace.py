"""The state of one thread while it grows trees. It is allocated once and serves tree after tree."""

from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

import numpy as np

from arboleda.engine.arrays import Floats, Ints, Longs
from arboleda.engine.compiler import struct
from arboleda.engine.grid import Grid
from arboleda.engine.lanes import WIDTH
from arboleda.engine.ranks import RankedTable
from arboleda.engine.rules import DISTANCES, Rules

PENDING_FIELDS = 8
_SHEET_CELLS = 1 << 23

MISSING_RIGHT, MISSING_LEFT, NONE_MISSING = 0, 1, 2


@struct
class Tree:
    """The tree being grown. Weights and targets are held in units that keep their squares in range."""

    seed: int
    n_draws: int
    n_nodes: int
    n_vectors: int
    first_node: int
    first_vector: int
    weight: float
    heaviest: float
    weight_unit: float
    target_unit: float
    loss_unit: float
    all_targets: Floats
    """Output o of row r is item o * n_rows + r."""
    target_ranks: Ints
    n_features: int
    features: Ints
    constant_from: Ints
    constant_to: Ints
    """A column is known to be constant in this range of row places."""
    capacity: int
    rows: Ints
    weights: Floats
    targets: Floats
    """Each has two halves of `capacity` places. A node's children take its places in the other half."""
    place_of_row: Ints
    neighbours: Ints
    """For each split: its node, and the keys beside its cut or, if the table borrows X, rows with them."""


@struct
class Node:
    """The node being split. Its channels are the outputs that vary in it, or its classes, heaviest first."""

    index: int
    start: int
    n: int
    depth: int
    lower: float
    upper: float
    """Monotonic constraints keep its value within these."""
    rows: Ints
    targets: Floats
    criterion: int
    weight: float
    lightest: float
    is_tame: bool
    """Whether its weights are alike enough for one side of a cut to be the total less the other."""
    min_side_weight: float
    loss: float
    tolerance: float
    n_channels: int
    outputs: Floats
    """What it predicts for each output, if they are numbers."""
    values: Floats
    """By channel: the mean, or the class's share."""
    totals: Floats
    """By channel: the class's weight, or the sum of the amounts."""
    rise: Floats
    fall: Floats
    """By channel: how far targets lie above and below the mean."""
    classes: Ints
    channel_of_class: Ints
    class_sums: Floats
    """Vectors of partial sums by class, which are left at zero after each use."""
    side_sums: Floats
    """Below and above a range of keys: a pair for each channel, then one of weights and one of counts."""


@struct
class Sample:
    """Rows with an integer key each. Every search is for the best cut of a sample by its keys.

    A stand-in is a row that sums up several others with the same key, or on the same side of every cut.
    """

    n: int
    low: int
    high: int
    margin: int
    """1 if stand-ins lie just outside the keys low..high, else 0."""
    keys: Ints
    own_keys: Ints
    """Where `keys` points, unless it borrows the keys of another array."""
    weights: Floats
    counts: Floats
    """How many rows each stands for. Kept only if leaves have a least number of rows."""
    labels: Ints
    """The channel of each row's class."""
    stride: int
    amounts: Floats
    """By channel, `stride` apart: weight times residual. For two classes, the weight in the lighter one."""


@struct
class Split:
    """A way to cut a node, or a candidate whose cut is still to be found."""

    serial: int
    feature: int
    missing: int
    cut: int
    """The highest key that goes left. For a candidate, the lowest that may be."""
    threshold: float
    """NaN, unless it was drawn at random."""
    gain: float
    """For a candidate, the gain that a cut needs in order to count."""


@struct
class Keys:
    """The keys of a node's rows: for the column in hand, for the best one so far, and with NaN placed."""

    current: Ints
    kept: Ints
    placed: Ints
    picked: Ints


@struct
class Slots:
    """For each row of a sample, its slot: a small number in the order of its key."""

    used: int
    shift: int
    """Each slot spans 2**shift keys; if 0, no slot mixes two keys."""
    of_row: Ints
    order: Ints
    spare_order: Ints
    tally: Ints


@struct
class Histogram:
    """Sums by slot, and by cut: item s is for the cut after slot s."""

    stride: int
    n_planes: int
    room: int
    cell_of_row: Ints
    planes: Floats
    masked: Floats
    weights: Floats
    counts: Floats
    left_weight: Floats
    right_weight: Floats
    left: Floats
    right: Floats
    gain: Floats
    reach: Floats
    balance: Floats
    first_cap: float
    last_cap: float
    suspect_lows: Ints
    suspect_highs: Ints
    """The keys of the buckets that may hide a better cut."""
    n_ranges: int
    ranges: Ints
    """Runs of those buckets that are yet to be searched, as pairs of keys."""


@struct
class Screen:
    """Sums over the grid for the nodes on the current path and their siblings, and the bounds from them."""

    least_rows: int
    """A smaller node is quicker to search in full."""
    n_sheets: int
    plane_size: int
    sheet_size: int
    sheets: Floats
    owners: Longs
    centre: float
    weight_error: float
    gain_error: float
    is_active: bool
    floor: float
    bounds: Floats
    column_bounds: Floats
    carries: Floats


@struct
class Medians:
    """The node's rows in the order of their targets, and a linked list over that order."""

    place: Ints
    targets: Floats
    weights: Floats
    previous: Ints
    following: Ints


@struct
class Levels:
    """The order that the tree gives each categorical column, and scratch by level to work it out."""

    starts: Longs
    positions: Ints
    weights: Floats
    sizes: Floats
    scores: Floats
    keys: Ints
    direction: Floats
    group_levels: Floats
    group_rows: Floats
    group_squares: Floats


@struct
class Frontier:
    """Nodes yet to be split: a stack of new ones, and a heap of those that wait their turn by gain."""

    n_new: int
    new: Floats
    n_waiting: int
    waiting: Floats


@struct
class Workspace:
    table: RankedTable
    grid: Grid
    rules: Rules
    tree: Tree
    node: Node
    whole: Sample
    entries: Sample
    subset: Sample
    candidate: Split
    best: Split
    keys: Keys
    slots: Slots
    histogram: Histogram
    screen: Screen
    medians: Medians
    levels: Levels
    frontier: Frontier


def new_workspace(table: RankedTable, grid: Grid, rules: Rules) -> Workspace:
    n_channels = max(rules.n_classes, rules.n_outputs)
    n_ranks = (table.n_distinct + 1) * (table.n_levels > 0)
    most_levels = int(n_ranks.max())
    # Room for the rows, their stand-ins and a last vector, in whole vectors.
    n = (table.n_rows + 3 * n_channels + 64) // WIDTH * WIDTH + 4 * WIDTH
    by_output = n * rules.n_outputs
    planes = max(4 * n, min((n_channels + 1) * n, 1 << 16))
    p = table.n_columns
    whole, entries, subset = (blank(Sample, n, amounts=by_output) for _ in range(3))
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
        ),
        node=blank(Node, 2 * n_channels + WIDTH, class_sums=WIDTH * (2 * rules.n_classes + 1)),
        whole=whole,
        entries=entries,
        subset=subset,
        candidate=blank(Split, 0),
        best=blank(Split, 0),
        keys=blank(Keys, n),
        slots=blank(Slots, n, tally=2 * n),
        histogram=blank(Histogram, n, planes=planes + 2 * WIDTH, ranges=n + 256),
        screen=_new_screen(grid, rules, p),
        medians=blank(Medians, by_output if rules.criterion == DISTANCES else 0),
        levels=blank(Levels, max(most_levels, n_channels, 64) + WIDTH, positions=int(n_ranks.sum()) + 1),
        frontier=blank(Frontier, PENDING_FIELDS * (min(rules.max_depth, rules.max_leaves, n) + 2)),
    )
    whole.stride = entries.stride = subset.stride = work.tree.capacity = n
    subset.margin = 1
    work.histogram.room = planes
    work.levels.starts = np.append(0, np.cumsum(n_ranks)).astype(np.int64)
    work.frontier.waiting = np.empty(PENDING_FIELDS * (min(rules.max_leaves, n) + 2))
    return work


def _new_screen(grid: Grid, rules: Rules, n_columns: int) -> Screen:
    n_planes = max(rules.n_classes, 2)
    plane_size = grid.n_buckets * (1 if rules.n_classes > 0 else 2)
    size = n_planes * plane_size
    # Deep paths wrap around the sheets, and a node whose sheet was taken goes unscreened.
    n_sheets = 2 * min(rules.max_depth, 16, max(_SHEET_CELLS // (size + 1), 2))
    screen = blank(
        Screen,
        grid.n_buckets,
        sheets=n_sheets * size,
        owners=n_sheets,
        column_bounds=n_columns,
        carries=WIDTH * n_planes,
    )
    screen.n_sheets, screen.plane_size, screen.sheet_size = n_sheets, plane_size, size
    screen.least_rows = max(n_planes * grid.n_buckets // n_columns, 64)
    return screen


Struct = TypeVar("Struct")


def blank(cls: type[Struct], size: int, **other_sizes: int) -> Struct:
    """A struct of zeros. Pages that are never touched cost nothing."""
    instance = object.__new__(cls)
    for name, kind, is_array in _field_kinds(cls):  # type: ignore[arg-type]
        vars(instance)[name] = np.zeros(other_sizes.get(name, size), kind) if is_array else kind()
    return instance


@cache
def _field_kinds(cls: type) -> list[tuple[str, Any, bool]]:
    layouts = [(field.name, getattr(field.type, "__metadata__", None), field.type) for field in fields(cls)]
    return [(name, layout[0].dtype if layout else kind, bool(layout)) for name, layout, kind in layouts]
