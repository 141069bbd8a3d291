"""The state of one thread while it grows trees. It is allocated once and serves tree after tree."""

from arboleda.engine.data.bins import Grid
from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.exact.rules import Rules
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.compiler import struct

PENDING_FIELDS = 8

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
    """1 if rows may also have the key just below `low` or just above `high`, as stand-ins do; else 0."""
    keys: Ints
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
    of_entries: Ints


@struct
class Slots:
    """For each row of a sample, its slot: a small number in the order of its key."""

    used: int
    shift: int
    """Each slot spans 2**shift keys; if 0, no slot mixes two keys."""
    is_regular: bool
    """Whether they were made by a shift, rather than by counting or sorting."""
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
    pairs: Floats
    """Weights and amounts side by side, on their way to the planes."""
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
    sides: Floats
    """For a direct search, the sums on one side of a vector of cuts."""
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
    last_weights: Floats
    drift: Floats
    """One item: the weight whose rounding the root's sheet holds, or 0 if it cannot be updated."""
    centre: float
    weight_error: float
    gain_error: float
    is_active: bool
    floor: float
    bounds: Floats
    column_bounds: Floats
    carries: Floats


@struct
class Twig:
    """A subtree whose rows fit one vector."""

    is_enabled: bool
    rows: Ints
    weights: Floats
    targets: Floats
    alike: Ints
    """For each row, the lanes with the same target, as bits."""
    pairs: Floats
    """For each row, a vector: the product of two rows' weights and the distance between their targets."""
    keys: Ints
    with_lower: Floats
    with_higher: Floats
    """A row's pairs summed over the node's rows on each side of it."""
    least_weight: float
    n_pending: int
    members: Ints
    indices: Ints
    """A stack of the nodes that are yet to be split."""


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
    twig: Twig
    medians: Medians
    levels: Levels
    frontier: Frontier
