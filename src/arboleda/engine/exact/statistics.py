"""Sum up a node: its weight, value and loss, and each row's contribution to a cut."""

import math

import numpy as np

from arboleda.engine.exact.criteria.absolute_error import summarise_medians
from arboleda.engine.exact.rules import DISTANCES, ERRORS, LOGS, TIE
from arboleda.engine.exact.workspace import Node, Workspace
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    add_at,
    as_ints,
    gather,
    largest,
    load,
    log,
    maximum,
    minimum,
    numbered,
    smallest,
    splat,
    store,
    total,
    where,
)

_TAME_SHARE = 1e-6
"""With no row lighter than this share of its node, subtracting weights keeps ten digits."""


@inlined
def summarise(work: Workspace) -> None:
    """Describe the node whose start, n and depth are set. Its loss is 0 exactly when it is pure."""
    node, tree, whole, n = work.node, work.tree, work.whole, work.node.n
    first = (node.depth & 1) * tree.capacity + node.start
    node.rows, node.targets, whole.weights = tree.rows[first:], tree.targets[first:], tree.weights[first:]
    node.criterion, whole.n = work.rules.criterion, n

    if n == 1 and work.rules.n_outputs == 1:
        # Half of a full tree's nodes.
        node.weight, node.loss, node.n_channels = whole.weights[0], 0.0, 1
        node.outputs[0], node.classes[0] = node.targets[0], int(node.targets[0])
        return

    if work.rules.n_classes > 0:
        _summarise_classes(work)
    else:
        node.n_channels, node.loss = 0, 0.0
        for output in range(work.rules.n_outputs):
            _summarise_output(work, output)
        if node.criterion == DISTANCES:
            summarise_medians(work)
    node.tolerance = TIE * node.loss


@routine
def summarise_again(work: Workspace) -> None:
    """For callers off the main path, which need no copy of their own to compile."""
    summarise(work)


@inlined
def targets_of(work: Workspace, output: int) -> Floats:
    """The first output travels with the rows; others are looked up."""
    if output == 0:
        return work.node.targets
    column, targets = work.tree.all_targets[output * work.table.n_rows :], work.histogram.masked
    rows, per_unit = work.node.rows, 1 / work.tree.target_unit
    for i in range(0, work.node.n, WIDTH):
        store(targets, i, gather(column, load(rows, i)) * per_unit)
    return targets


@inlined
def _summarise_output(work: Workspace, output: int) -> None:
    """An output that varies in the node gets the next channel."""
    node, weights, targets, n = work.node, work.whole.weights, targets_of(work, output), work.node.n
    # Sums are taken about one of the targets, so that a large common offset costs no precision.
    origin = targets[0]
    offset, low, high = _weigh_about(work, targets, origin)
    if not node.is_tame:
        origin += offset
        offset, low, high = _weigh_about(work, targets, origin)
    if low == high:
        node.outputs[output] = targets[0]
        return
    channel, node.n_channels = node.n_channels, node.n_channels + 1
    node.values[channel] = origin + offset
    node.rise[channel] = high - offset
    node.fall[channel] = offset - low
    if node.criterion == LOGS:
        _add_deviance(work, channel, targets)
    else:
        amounts, squares = work.whole.amounts[channel * work.whole.stride :], splat(0.0)
        for i in range(0, n, WIDTH):
            residual = where(numbered(i) < n, load(targets, i) - origin - offset, 0.0)
            amount = where(numbered(i) < n, load(weights, i) * residual, 0.0)
            store(amounts, i, amount)
            squares = squares + amount * residual
        node.totals[channel], node.loss = 0.0, node.loss + total(squares)
    node.outputs[output] = node.values[channel]


@inlined
def _weigh_about(work: Workspace, targets: Floats, origin: float) -> tuple[float, float, float]:
    """Weigh the node, and return its mean, lowest and highest targets, each less the origin."""
    weights, n = work.whole.weights, work.node.n
    weight, lightest, sums, lows, highs = splat(0.0), splat(np.inf), splat(0.0), splat(np.inf), splat(-np.inf)
    for i in range(0, n, WIDTH):
        inside, row_weight, target = numbered(i) < n, load(weights, i), load(targets, i) - origin
        weight = where(inside, weight + row_weight, weight)
        lightest = where(inside, minimum(lightest, row_weight), lightest)
        sums = where(inside, sums + row_weight * target, sums)
        lows, highs = where(inside, minimum(lows, target), lows), where(inside, maximum(highs, target), highs)
    _set_weight(work.node, total(weight), smallest(lightest))
    return total(sums) / work.node.weight, smallest(lows), largest(highs)


@inlined
def _set_weight(node: Node, weight: float, lightest: float) -> None:
    node.weight, node.lightest, node.is_tame = weight, lightest, lightest >= _TAME_SHARE * weight


@routine
def _add_deviance(work: Workspace, channel: int, targets: Floats) -> None:
    node, weights, mean = work.node, work.whole.weights, work.node.values[channel]
    amounts, sums, deviance = work.whole.amounts[channel * work.whole.stride :], splat(0.0), splat(0.0)
    for i in range(0, node.n, WIDTH):
        target, weight = load(targets, i), load(weights, i)
        store(amounts, i, weight * target)
        term = weight * (target * log(target / mean) - (target - mean))
        sums = where(numbered(i) < node.n, sums + weight * target, sums)
        deviance = where(numbered(i) < node.n, deviance + term, deviance)
    node.totals[channel], node.values[channel] = total(sums), total(sums) / node.weight
    node.loss += max(total(deviance), 1e-300)


@inlined
def _summarise_classes(work: Workspace) -> None:
    node, classes, totals, first = work.node, work.node.classes, work.node.totals, work.node.targets[0]
    own_weight, other_weight, lowest, highest = _weigh_against(work, first)
    node.n_channels, node.loss, classes[0] = 1, 0.0, int(first)
    if other_weight == 0:
        return
    if lowest == highest:
        # Deep in a tree, most nodes have just two classes. They go in the order of their codes.
        own = int(first > lowest)
        classes[own], classes[1 - own], totals[own], totals[1 - own] = first, lowest, own_weight, other_weight
        node.n_channels = 2
    else:
        node.n_channels = _weigh_classes(work, int(min(lowest, first)), int(max(highest, first)))
    heaviest = 0
    for channel in range(1, node.n_channels):
        heaviest = channel if totals[channel] > totals[heaviest] else heaviest
    classes[0], classes[heaviest] = classes[heaviest], classes[0]
    totals[0], totals[heaviest] = totals[heaviest], totals[0]
    _set_class_loss(work)


@inlined
def _weigh_against(work: Workspace, code: float) -> tuple[float, float, float, float]:
    """Weigh the node. Returns the weights of one class and of the others, and the others' range of codes."""
    weights, targets, n = work.whole.weights, work.node.targets, work.node.n
    own, others, lightest, lows, highs = splat(0.0), splat(0.0), splat(np.inf), splat(np.inf), splat(-np.inf)
    for i in range(0, n, WIDTH):
        inside, weight, target = numbered(i) < n, load(weights, i), load(targets, i)
        is_other = inside & (target != code)
        own, others = where(inside ^ is_other, own + weight, own), where(is_other, others + weight, others)
        lightest = where(inside, minimum(lightest, weight), lightest)
        lows = where(is_other, minimum(lows, target), lows)
        highs = where(is_other, maximum(highs, target), highs)
    _set_weight(work.node, total(own) + total(others), smallest(lightest))
    return total(own), total(others), smallest(lows), largest(highs)


@inlined
def _weigh_classes(work: Workspace, lowest: int, highest: int) -> int:
    node = work.node
    cells = work.histogram.cell_of_row
    sums = work.node.class_sums
    n = work.node.n
    n_present = 0
    for i in range(0, n, WIDTH):
        store(cells, i, as_ints(load(node.targets, i)) * WIDTH + numbered(0))
    add_at(sums, cells, work.whole.weights, n)
    for code in range(lowest, highest + 1):
        weight = total(load(sums, code * WIDTH))
        store(sums, code * WIDTH, splat(0.0))
        node.classes[n_present], node.totals[n_present] = code, weight
        n_present += int(weight > 0)
    return n_present


@inlined
def _set_class_loss(work: Workspace) -> None:
    """The heaviest class enters as "all the others", whose share stays precise however small."""
    node, totals, weight = work.node, work.node.totals, work.node.weight
    others, loss = 0.0, 0.0
    for channel in range(1, node.n_channels):
        share = node.values[channel] = totals[channel] / weight
        others += totals[channel]
        loss += totals[channel] * (-math.log(share) if node.criterion == LOGS else 1 - share)
    node.values[0] = totals[0] / weight
    if node.criterion == LOGS:
        node.loss = loss - totals[0] * math.log1p(-others / weight)
    else:
        node.loss = others if node.criterion == ERRORS else loss + others * node.values[0]


@inlined
def label_rows(work: Workspace) -> None:
    """Give each row the channel of its class, once the node is known to need a search."""
    node, whole, n = work.node, work.whole, work.node.n
    targets, weights, labels, amounts = node.targets, whole.weights, whole.labels, whole.amounts
    if node.n_channels == 2:
        lighter = float(node.classes[1])
        for i in range(0, n, WIDTH):
            is_lighter = load(targets, i) == lighter
            store(labels, i, as_ints(is_lighter))
            store(amounts, i, where(is_lighter, load(weights, i), 0.0))
        return
    channel_of_class = node.channel_of_class
    for channel in range(node.n_channels):
        channel_of_class[node.classes[channel]] = channel
    for i in range(0, n, WIDTH):
        store(labels, i, gather(channel_of_class, as_ints(load(targets, i))))


@inlined
def single_value(work: Workspace) -> float:
    """The prediction of a node with one output, or its probability of the last of two classes."""
    node = work.node
    if work.rules.n_classes == 0:
        return node.outputs[0]
    if node.n_channels == 1:
        return 1.0 if node.classes[0] == work.rules.n_classes - 1 else 0.0
    return node.values[1 - node.classes[0]]
