"""The nodes that are yet to be split, as records of floats."""

from arboleda.engine.exact.rules import TIE
from arboleda.engine.exact.split.candidate import NO_FEATURE
from arboleda.engine.exact.workspace import PENDING_FIELDS, Frontier, Node
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine

_INDEX, _START, _N, _DEPTH, _LOWER, _UPPER, _FEATURE, _GAIN = range(PENDING_FIELDS)


@inlined
def add_new(
    frontier: Frontier, index: int, start: int, n: int, depth: int, lower: float, upper: float
) -> None:
    record = frontier.new[PENDING_FIELDS * frontier.n_new :]
    record[_INDEX], record[_START], record[_N], record[_DEPTH] = index, start, n, depth
    record[_LOWER], record[_UPPER], record[_FEATURE] = lower, upper, NO_FEATURE
    frontier.n_new += 1


@inlined
def take_next(frontier: Frontier, node: Node) -> int:
    """Make the newest node, or else the waiting one with most to gain, the node in hand.

    Returns the feature that it chose, if it waited.
    """
    if frontier.n_new == 0:
        _wake_best(frontier)
    frontier.n_new -= 1
    record = frontier.new[PENDING_FIELDS * frontier.n_new :]
    node.index = int(record[_INDEX])
    node.start = int(record[_START])
    node.n = int(record[_N])
    node.depth = int(record[_DEPTH])
    node.lower, node.upper = record[_LOWER], record[_UPPER]
    return int(record[_FEATURE])


@routine
def make_wait(frontier: Frontier, feature: int, gain: float) -> None:
    """Put the node that was last taken on the heap."""
    record, heap, at = frontier.new[PENDING_FIELDS * frontier.n_new :], frontier.waiting, frontier.n_waiting
    record[_FEATURE], record[_GAIN] = feature, gain
    while at > 0 and _comes_before(record, heap[PENDING_FIELDS * ((at - 1) >> 1) :]):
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
        child += int(_comes_before(heap[PENDING_FIELDS * (child + 1) :], heap[PENDING_FIELDS * child :]))
        if not _comes_before(heap[PENDING_FIELDS * child :], heap[PENDING_FIELDS * last :]):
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
    for field in range(PENDING_FIELDS):
        target[PENDING_FIELDS * to + field] = source[PENDING_FIELDS * at + field]
