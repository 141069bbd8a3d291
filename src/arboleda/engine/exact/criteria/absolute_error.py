"""Absolute error, the one criterion that sums cannot serve.

Rows leave a linked list that is sorted by target, one by one, while a pointer follows the median.
"""

from arboleda.engine.exact.split.binning import exact_slots, order_by_slot
from arboleda.engine.exact.workspace import Workspace
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import each

_EVEN = 1e-12
"""Two sides that differ by less than this fraction of their weight are level, and share the median."""


@routine
def summarise_medians(work: Workspace) -> None:
    """Sort the node's rows by each output, and set its medians and loss."""
    node, tree, medians, n = work.node, work.tree, work.medians, work.node.n
    keys, n_rows = work.keys.placed, work.table.n_rows
    node.loss = 0.0
    for output in range(work.rules.n_outputs):
        offset = output * work.whole.stride
        place, targets, weights = medians.place[offset:], medians.targets[offset:], medians.weights[offset:]
        for i in each(n):
            keys[i] = tree.target_ranks[output * n_rows + node.rows[i]]
        exact_slots(work.slots, keys, n, 0, n_rows - 1)
        order = order_by_slot(work.slots, n)
        # Places start at 1, so that both ends of the list have a neighbour.
        for i in each(n):
            place[order[i]], weights[i + 1] = i + 1, work.whole.weights[order[i]]
            targets[i + 1] = tree.all_targets[output * n_rows + node.rows[order[i]]] / tree.target_unit
        median, below, loss = _find_median(targets, weights, n, node.weight)
        node.outputs[output] = _middle(
            targets, median, min(median + 1, n), below + weights[median], node.weight
        )
        node.loss += loss


@routine
def score_by_medians(work: Workspace) -> None:
    """Set the gain of each cut of the whole node, and the medians on its two sides."""
    order, gain = order_by_slot(work.slots, work.node.n), work.histogram.gain
    for slot in each(work.slots.used):
        gain[slot] = work.node.loss
    for output in range(work.rules.n_outputs):
        _subtract_side_losses(work, order, output, True)
        _subtract_side_losses(work, order, output, False)


@inlined
def _find_median(targets: Floats, weights: Floats, n: int, weight: float) -> tuple[int, float, float]:
    """The place of the lower median, the weight below it, and the loss around it."""
    median, below, loss = 1, 0.0, 0.0
    while median < n and 2 * (below + weights[median]) < weight * (1 - _EVEN):
        below += weights[median]
        median += 1
    for at in range(1, n + 1):
        loss += weights[at] * abs(targets[at] - targets[median])
    return median, below, loss


@inlined
def _middle(targets: Floats, median: int, following: int, through: float, weight: float) -> float:
    is_level = 2 * through <= weight * (1 + _EVEN)
    return (targets[median] + targets[following]) / 2 if is_level else targets[median]


@routine
def _subtract_side_losses(work: Workspace, order: Ints, output: int, is_left: bool) -> None:
    medians, n, weight, offset = work.medians, work.node.n, work.node.weight, output * work.whole.stride
    place, targets, weights = medians.place[offset:], medians.targets[offset:], medians.weights[offset:]
    previous, following, slot_of_row = medians.previous, medians.following, work.slots.of_row
    gain, values = work.histogram.gain, work.histogram.left if is_left else work.histogram.right
    for at in each(n + 2):
        previous[at], following[at] = at - 1, at + 1
    median, below, loss = _find_median(targets, weights, n, weight)
    for step in range(n - 1):
        row, neighbour = (
            (order[n - 1 - step], order[n - 2 - step]) if is_left else (order[step], order[step + 1])
        )
        at = place[row]
        before, after = previous[at], following[at]
        following[before], previous[after] = after, before
        weight -= weights[at]
        loss -= weights[at] * abs(targets[at] - targets[median])
        below -= weights[at] * (at < median)
        if at == median:
            median = after if after <= n else before
            below -= 0.0 if after <= n else weights[before]
            passed = below if after <= n else below + weights[before]
            loss += (targets[median] - targets[at]) * (2 * passed - weight)
        half = weight * (1 - _EVEN) / 2
        while below >= half and previous[median] > 0:
            loss += (targets[previous[median]] - targets[median]) * (2 * below - weight)
            median = previous[median]
            below -= weights[median]
        while below + weights[median] < half and following[median] <= n:
            below += weights[median]
            loss += (targets[following[median]] - targets[median]) * (2 * below - weight)
            median = following[median]
        if slot_of_row[row] != slot_of_row[neighbour]:
            cut = slot_of_row[neighbour if is_left else row]
            gain[cut] -= loss
            values[cut] = _middle(targets, median, min(following[median], n), below + weights[median], weight)
