"""Sum up a node: its weight, value and loss, and each row's contribution to a cut."""

import math

import numpy as np

from arboleda.engine.arrays import Floats
from arboleda.engine.compiler import inlined, routine
from arboleda.engine.lanes import (
    WIDTH,
    add_at,
    as_ints,
    count,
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
from arboleda.engine.medians import summarise_medians
from arboleda.engine.rules import DISTANCES, ERRORS, LOGS, TIE
from arboleda.engine.workspace import Workspace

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

    weights, targets = whole.weights, node.targets
    weight, lightest, lows, highs = splat(0.0), splat(np.inf), splat(np.inf), splat(-np.inf)
    for i in range(0, n, WIDTH):
        inside, row_weight, target = numbered(i) < n, load(weights, i), load(targets, i)
        weight = where(inside, weight + row_weight, weight)
        lightest = where(inside, minimum(lightest, row_weight), lightest)
        lows, highs = where(inside, minimum(lows, target), lows), where(inside, maximum(highs, target), highs)
    node.weight, node.lightest = total(weight), smallest(lightest)
    node.is_tame = node.lightest >= _TAME_SHARE * node.weight

    if work.rules.n_classes > 0:
        _summarise_classes(work, int(smallest(lows)), int(largest(highs)))
    else:
        node.n_channels, node.loss = 0, 0.0
        for output in range(work.rules.n_outputs):
            _summarise_output(work, output)
        if node.criterion == DISTANCES:
            summarise_medians(work)
    node.tolerance = TIE * node.loss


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
    origin, offset, low, high = targets[0], 0.0, 0.0, 0.0
    for _ in range(1 if node.is_tame else 2):
        origin += offset
        sums, lows, highs = splat(0.0), splat(np.inf), splat(-np.inf)
        for i in range(0, n, WIDTH):
            inside, target = numbered(i) < n, load(targets, i) - origin
            sums = where(inside, sums + load(weights, i) * target, sums)
            lows = where(inside, minimum(lows, target), lows)
            highs = where(inside, maximum(highs, target), highs)
        offset, low, high = total(sums) / node.weight, smallest(lows), largest(highs)
    if low == high:
        node.outputs[output] = targets[0]
        return
    channel, node.n_channels = node.n_channels, node.n_channels + 1
    node.values[channel], node.rise[channel], node.fall[channel] = (
        origin + offset,
        high - offset,
        offset - low,
    )
    if node.criterion == LOGS:
        _add_deviance(work, channel, targets)
    else:
        amounts, squares = work.whole.amounts[channel * work.whole.stride :], splat(0.0)
        for i in range(0, n, WIDTH):
            residual = where(numbered(i) < n, load(targets, i) - origin - offset, 0.0)
            amount = load(weights, i) * residual
            store(amounts, i, amount)
            squares = squares + amount * residual
        node.totals[channel], node.loss = 0.0, node.loss + total(squares)
    node.outputs[output] = node.values[channel]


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
def _summarise_classes(work: Workspace, lowest: int, highest: int) -> None:
    node, classes, totals = work.node, work.node.classes, work.node.totals
    node.n_channels, node.loss, classes[0] = 1, 0.0, lowest
    if lowest == highest:
        return
    node.n_channels = (
        2 if _weigh_two_classes(work, lowest, highest) else _weigh_classes(work, lowest, highest)
    )
    heaviest = 0
    for channel in range(1, node.n_channels):
        heaviest = channel if totals[channel] > totals[heaviest] else heaviest
    classes[0], classes[heaviest] = classes[heaviest], classes[0]
    totals[0], totals[heaviest] = totals[heaviest], totals[0]
    _set_class_loss(work)


@inlined
def _weigh_two_classes(work: Workspace, lowest: int, highest: int) -> bool:
    """Returns whether the node has no others, as is usual deep in a tree."""
    node, weights, targets, n = work.node, work.whole.weights, work.node.targets, work.node.n
    low_weight, high_weight = splat(0.0), splat(0.0)
    for i in range(0, n, WIDTH):
        inside, target, weight = numbered(i) < n, load(targets, i), load(weights, i)
        is_low, is_high = inside & (target == lowest), inside & (target == highest)
        if count(inside ^ is_low ^ is_high) > 0:
            return False
        low_weight = where(is_low, low_weight + weight, low_weight)
        high_weight = where(is_high, high_weight + weight, high_weight)
    node.classes[1], node.totals[0], node.totals[1] = highest, total(low_weight), total(high_weight)
    return True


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
