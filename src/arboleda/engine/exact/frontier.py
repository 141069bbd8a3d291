"""The nodes that are yet to be split."""

from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rows import TreeRows, locate
from arboleda.engine.exact.rules import TIE, UNLIMITED, Rules
from arboleda.engine.exact.split.candidate import NO_FEATURE
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine, struct

_N_FIELDS = 8
_INDEX, _START, _N, _DEPTH, _LOWER, _UPPER, _FEATURE, _GAIN = range(_N_FIELDS)


@struct
class Frontier:
    """Records of floats: a stack of new nodes and, to grow leaf-wise, a heap of those that wait by gain."""

    n_new: int
    new: Floats
    n_waiting: int
    waiting: Floats


def new_frontier(rules: Rules, n_rows: int) -> Frontier:
    most_new = min(rules.max_depth, rules.max_leaves, n_rows) + 2
    most_waiting = min(rules.max_leaves, n_rows) + 2 if rules.max_leaves < UNLIMITED else 0
    return allocate(Frontier, new=_N_FIELDS * most_new, waiting=_N_FIELDS * most_waiting)


@inlined
def add_new(
    frontier: Frontier, index: int, start: int, n: int, depth: int, lower: float, upper: float
) -> None:
    record = frontier.new[_N_FIELDS * frontier.n_new :]
    record[_INDEX], record[_START], record[_N], record[_DEPTH] = index, start, n, depth
    record[_LOWER], record[_UPPER], record[_FEATURE] = lower, upper, NO_FEATURE
    frontier.n_new += 1


@inlined
def take_next(frontier: Frontier, tree: TreeRows, node: Node) -> int:
    """Make `node` the newest node, or else the waiting one with most to gain.

    Returns the feature that it chose, if it waited.
    """
    if frontier.n_new == 0:
        _wake_best(frontier)
    frontier.n_new -= 1
    record = frontier.new[_N_FIELDS * frontier.n_new :]
    node.index, node.lower, node.upper = int(record[_INDEX]), record[_LOWER], record[_UPPER]
    locate(node, tree, int(record[_DEPTH]), int(record[_START]), int(record[_N]))
    return int(record[_FEATURE])


@routine
def make_wait(frontier: Frontier, feature: int, gain: float) -> None:
    """Put the node that was last taken on the heap."""
    record, heap, at = frontier.new[_N_FIELDS * frontier.n_new :], frontier.waiting, frontier.n_waiting
    record[_FEATURE], record[_GAIN] = feature, gain
    while at > 0 and _comes_before(record, heap[_N_FIELDS * ((at - 1) >> 1) :]):
        _copy(heap, (at - 1) >> 1, heap, at)
        at = (at - 1) >> 1
    _copy(record, 0, heap, at)
    frontier.n_waiting += 1


@routine
def _wake_best(frontier: Frontier) -> None:
    heap, last, at = frontier.waiting, frontier.n_waiting - 1, 0
    _copy(heap, 0, frontier.new, 0)
    frontier.n_new, frontier.n_waiting = 1, last
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += int(_comes_before(heap[_N_FIELDS * (child + 1) :], heap[_N_FIELDS * child :]))
        if not _comes_before(heap[_N_FIELDS * child :], heap[_N_FIELDS * last :]):
            break
        _copy(heap, child, heap, at)
        at = child
    _copy(heap, last, heap, at)


@inlined
def _comes_before(record: Floats, other: Floats) -> bool:
    """By the greater gain or, if they tie, the earlier node."""
    if abs(record[_GAIN] - other[_GAIN]) <= TIE * record[_GAIN]:
        return record[_INDEX] < other[_INDEX]
    return record[_GAIN] > other[_GAIN]


@inlined
def _copy(source: Floats, at: int, target: Floats, to: int) -> None:
    for field in range(_N_FIELDS):
        target[_N_FIELDS * to + field] = source[_N_FIELDS * at + field]
