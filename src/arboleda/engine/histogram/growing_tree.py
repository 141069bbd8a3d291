"""The tree being grown, the leaves that wait to be split, and the split that the threads are working on."""

from arboleda.engine.runtime.allocation import allocate, records
from arboleda.engine.runtime.arrays import FloatField, Floats, Ints, LongField
from arboleda.engine.runtime.compiler import inlined, routine, struct

NO_NODE = NO_FEATURE = NO_PLACE = -1
MISSING_RIGHT, MISSING_LEFT, NONE_MISSING = 0, 1, 2


@struct
class Splits:
    feature: LongField
    last_left: LongField
    """The last bin that goes left; for categories, its position."""
    missing: LongField
    gain: FloatField
    left_first: LongField
    left_second: LongField
    """The sums of the words of the rows that go left."""


@struct
class Nodes:
    """Values and gains are in the units of the integer gradients."""

    first: LongField
    second: LongField
    """The sums of its rows' words."""
    parent: LongField
    left: LongField
    """0 for a leaf."""
    depth: LongField
    lower: FloatField
    upper: FloatField
    """Monotonic constraints keep its value within these."""
    place: LongField
    """Of its histogram, if that is kept."""
    step: FloatField


@struct
class Job:
    """What the leader tells the helpers. A root is found as the left child of no node."""

    number: LongField
    column: LongField
    seed: LongField
    n_nodes: LongField
    parent: LongField
    left: LongField
    filled: LongField
    searched: LongField
    """A bit for each child: whether its histogram is summed from its rows, and whether it may be split."""
    subtracted: LongField
    """The child whose histogram is its parent's less its sibling's, if any."""
    fills_by_block: LongField
    """Whether dense features are filled block by block, rather than a few features at a time."""


@struct
class Frontier:
    """A heap of the leaves that have a split, by priority."""

    n: int
    nodes: Ints
    priorities: Floats


def new_tree(most_nodes: int) -> tuple[Nodes, Splits, Job, Frontier]:
    return (
        records(Nodes, most_nodes),
        records(Splits, most_nodes),
        records(Job, 1),
        allocate(Frontier, most_nodes),
    )


@inlined
def copy_split(source: Splits, at: int, target: Splits, to: int) -> None:
    target.feature[to], target.last_left[to] = source.feature[at], source.last_left[at]
    target.missing[to], target.gain[to] = source.missing[at], source.gain[at]
    target.left_first[to], target.left_second[to] = source.left_first[at], source.left_second[at]


@inlined
def push(frontier: Frontier, node: int, priority: float) -> None:
    at, frontier.n = frontier.n, frontier.n + 1
    while at > 0 and frontier.priorities[(at - 1) >> 1] < priority:
        above = (at - 1) >> 1
        frontier.nodes[at], frontier.priorities[at], at = (
            frontier.nodes[above],
            frontier.priorities[above],
            above,
        )
    frontier.nodes[at], frontier.priorities[at] = node, priority


@routine
def pop(frontier: Frontier) -> int:
    nodes, priorities, last, at = frontier.nodes, frontier.priorities, frontier.n - 1, 0
    best, frontier.n = int(nodes[0]), last
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += int(priorities[child + 1] > priorities[child])
        if priorities[child] <= priorities[last]:
            break
        nodes[at], priorities[at], at = nodes[child], priorities[child], child
    nodes[at], priorities[at] = nodes[last], priorities[last]
    return best
