"""Sum up a node: its weight, value and loss, and each row's contribution to a cut."""

import math

import numpy as np

from arboleda.engine.compiler import inlined, routine
from arboleda.engine.lanes import (
    WIDTH,
    Lanes,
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

    weights, weight, lightest = whole.weights, splat(0.0), splat(np.inf)
    for i in range(0, n, WIDTH):
        inside, row_weight = numbered(i) < n, load(weights, i)
        weight = where(inside, weight + row_weight, weight)
        lightest = where(inside, minimum(lightest, row_weight), lightest)
    node.weight, node.lightest = total(weight), smallest(lightest)
    node.is_tame = node.lightest >= _TAME_SHARE * node.weight

    if work.rules.n_classes > 0:
        _summarise_classes(work)
    else:
        node.n_channels, node.loss = work.rules.n_outputs, 0.0
        for output in range(node.n_channels):
            _summarise_output(work, output)
        if node.criterion == DISTANCES:
            summarise_medians(work)
    node.tolerance = TIE * node.loss


@inlined
def _targets(work: Workspace, output: int, i: int) -> Lanes:
    """The first output travels with the rows; others are looked up."""
    if output == 0:
        return load(work.node.targets, i)
    column = work.tree.all_targets[output * work.table.n_rows :]
    return gather(column, load(work.node.rows, i)) / work.tree.target_unit


@inlined
def _summarise_output(work: Workspace, output: int) -> None:
    node, weights, n = work.node, work.whole.weights, work.node.n
    # Sums are taken about one of the targets, so that a large common offset costs no precision.
    origin = (
        work.tree.all_targets[output * work.table.n_rows + node.rows[0]] / work.tree.target_unit
        if output
        else node.targets[0]
    )
    offset, low, high = 0.0, 0.0, 0.0
    for _ in range(1 if node.is_tame else 2):
        origin += offset
        sums, lows, highs = splat(0.0), splat(np.inf), splat(-np.inf)
        for i in range(0, n, WIDTH):
            inside, target = numbered(i) < n, _targets(work, output, i) - origin
            sums = where(inside, sums + load(weights, i) * target, sums)
            lows, highs = (
                where(inside, minimum(lows, target), lows),
                where(inside, maximum(highs, target), highs),
            )
        offset, low, high = total(sums) / node.weight, smallest(lows), largest(highs)
    offset = low if low == high else offset
    node.values[output], node.rise[output], node.fall[output] = origin + offset, high - offset, offset - low
    if node.criterion == LOGS:
        _add_deviance(work, output, low == high)
        return
    amounts, squares = work.whole.amounts[output * work.whole.stride :], splat(0.0)
    for i in range(0, n, WIDTH):
        residual = where(numbered(i) < n, _targets(work, output, i) - origin - offset, 0.0)
        amount = load(weights, i) * residual
        store(amounts, i, amount)
        squares = squares + amount * residual
    node.totals[output] = 0.0
    node.loss += total(squares)


@routine
def _add_deviance(work: Workspace, output: int, is_constant: bool) -> None:
    node, weights, mean = work.node, work.whole.weights, work.node.values[output]
    amounts, deviance = work.whole.amounts[output * work.whole.stride :], splat(0.0)
    for i in range(0, node.n, WIDTH):
        target, weight = _targets(work, output, i), load(weights, i)
        store(amounts, i, weight * target)
        term = weight * (target * log(target / mean) - (target - mean))
        deviance = where(numbered(i) < node.n, deviance + term, deviance)
    node.totals[output] = mean * node.weight
    node.loss += 0.0 if is_constant else max(total(deviance), 1e-300)


@inlined
def _summarise_classes(work: Workspace) -> None:
    node, weights, targets, n = work.node, work.whole.weights, work.node.targets, work.node.n
    classes, totals = node.classes, node.totals
    # One pass for each class that is present, which deep in a tree is seldom more than two.
    n_present, heaviest, lowest = 0, 0, splat(np.inf)
    for i in range(0, n, WIDTH):
        lowest = where(numbered(i) < n, minimum(lowest, load(targets, i)), lowest)
    current = smallest(lowest)
    while current < np.inf:
        weight, following = splat(0.0), splat(np.inf)
        for i in range(0, n, WIDTH):
            target = where(numbered(i) < n, load(targets, i), np.inf)
            weight = where(target == current, weight + load(weights, i), weight)
            following = where(target > current, minimum(following, target), following)
        classes[n_present], totals[n_present] = int(current), total(weight)
        heaviest = n_present if totals[n_present] > totals[heaviest] else heaviest
        n_present, current = n_present + 1, smallest(following)
    classes[0], classes[heaviest] = classes[heaviest], classes[0]
    totals[0], totals[heaviest] = totals[heaviest], totals[0]
    node.n_channels, node.loss, node.values[0] = n_present, 0.0, 1.0
    if n_present > 1:
        _set_class_loss(work)
        _label_rows(work)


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
def _label_rows(work: Workspace) -> None:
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
        return node.values[0]
    if node.n_channels == 1:
        return 1.0 if node.classes[0] == work.rules.n_classes - 1 else 0.0
    return node.values[1 - node.classes[0]]
