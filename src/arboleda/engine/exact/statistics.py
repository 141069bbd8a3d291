"""Sum up a node: its weight, prediction and loss, and each row's contribution to a cut."""

import numpy as np

from arboleda.engine.exact.class_sums import take_vector
from arboleda.engine.exact.criteria.table import class_loss, output_loss
from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rows import TreeRows, targets_of
from arboleda.engine.exact.rules import TIE
from arboleda.engine.exact.split.binning import bin_exactly, order_by_bin
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    add_at,
    as_ints,
    each,
    gather,
    largest,
    load,
    maximum,
    minimum,
    numbered,
    smallest,
    splat,
    store,
    total,
    where,
)

_WELL_SCALED_SHARE = 1e-6
"""With no row lighter than this share of its node, subtracting weights keeps ten digits."""


@inlined
def summarise(node: Node, tree: TreeRows, criterion: Criterion) -> None:
    """Describe a node whose rows are set. Its loss is 0 exactly when it is pure."""
    if node.n == 1 and tree.n_outputs == 1:
        # Half of a full tree's nodes.
        node.weight, node.loss, node.n_channels = node.weights[0], 0.0, 1
        node.predictions[0], node.classes[0] = node.targets[0], int(node.targets[0])
    else:
        _summarise_rows(node, tree, criterion)


@routine
def _summarise_rows(node: Node, tree: TreeRows, criterion: Criterion) -> None:
    if node.has_classes:
        _find_classes(node)
        node.loss = class_loss(criterion.formulas, node) if node.n_channels > 1 else 0.0
    else:
        node.n_channels, node.loss = 0, 0.0
        for output in range(tree.n_outputs):
            _summarise_output(node, tree, criterion, output)
    node.tolerance = TIE * node.loss


@inlined
def _summarise_output(node: Node, tree: TreeRows, criterion: Criterion, output: int) -> None:
    """An output that varies in the node gets the next channel."""
    targets = targets_of(node, tree, output)
    # Sums are taken about one of the targets, so that a large common offset costs no precision.
    origin = targets[0]
    offset, low, high = _weigh_about(node, targets, origin)
    if not node.is_well_scaled:
        origin += offset
        offset, low, high = _weigh_about(node, targets, origin)
    if low == high:
        node.predictions[output] = targets[0]
        return
    channel, node.n_channels = node.n_channels, node.n_channels + 1
    node.means[channel], node.rise[channel], node.fall[channel] = origin + offset, high - offset, offset - low
    if not criterion.is_additive:
        _sort_targets(node, tree, output, channel, targets)
    loss, node.predictions[output] = output_loss(criterion.formulas, node, channel, targets, origin, offset)
    node.loss += loss


@inlined
def _weigh_about(node: Node, targets: Floats, origin: float) -> tuple[float, float, float]:
    """Weigh the node, and return its mean, lowest and highest targets, each less the origin."""
    weights, n = node.weights, node.n
    weight, lightest, sums, lows, highs = splat(0.0), splat(np.inf), splat(0.0), splat(np.inf), splat(-np.inf)
    for i in range(0, n, WIDTH):
        inside, row_weight, target = numbered(i) < n, load(weights, i), load(targets, i) - origin
        weight = where(inside, weight + row_weight, weight)
        lightest = where(inside, minimum(lightest, row_weight), lightest)
        sums = where(inside, sums + row_weight * target, sums)
        lows, highs = where(inside, minimum(lows, target), lows), where(inside, maximum(highs, target), highs)
    _set_weight(node, total(weight), smallest(lightest))
    return total(sums) / node.weight, smallest(lows), largest(highs)


@inlined
def _set_weight(node: Node, weight: float, lightest: float) -> None:
    node.weight, node.lightest = weight, lightest
    node.is_well_scaled = lightest >= _WELL_SCALED_SHARE * weight


@routine
def _sort_targets(node: Node, tree: TreeRows, output: int, channel: int, targets: Floats) -> None:
    by_target, n, first = node.by_target, node.n, channel * node.stride
    for i in each(n):
        by_target.ranks[i] = tree.target_ranks[output * tree.n_table_rows + node.rows[i]]
    bin_exactly(by_target.binning, by_target.ranks, n, 0, tree.n_table_rows - 1)
    order = order_by_bin(by_target.binning, n)
    for i in each(n):
        by_target.place[first + order[i]] = i + 1
        by_target.targets[first + i + 1] = targets[order[i]]
        by_target.weights[first + i + 1] = node.weights[order[i]]


@inlined
def _find_classes(node: Node) -> None:
    """Give each class that is present a channel, with its weight and share."""
    classes, totals, first = node.classes, node.totals, node.targets[0]
    own_weight, other_weight, lowest, highest = _weigh_against(node, first)
    node.n_channels, classes[0] = 1, int(first)
    if other_weight == 0:
        return
    if lowest == highest:
        # Deep in a tree, most nodes have just two classes. They go in the order of their codes.
        own = int(first > lowest)
        classes[own], classes[1 - own], totals[own], totals[1 - own] = first, lowest, own_weight, other_weight
        node.n_channels = 2
    else:
        node.n_channels = _weigh_classes(node, int(min(lowest, first)), int(max(highest, first)))
    heaviest = 0
    for channel in range(1, node.n_channels):
        heaviest = channel if totals[channel] > totals[heaviest] else heaviest
    classes[0], classes[heaviest] = classes[heaviest], classes[0]
    totals[0], totals[heaviest] = totals[heaviest], totals[0]
    for channel in range(node.n_channels):
        node.means[channel] = totals[channel] / node.weight


@inlined
def _weigh_against(node: Node, code: float) -> tuple[float, float, float, float]:
    """Weigh the node. Returns the weights of one class and of the others, and the others' range of codes."""
    weights, targets, n = node.weights, node.targets, node.n
    own, others, lightest, lows, highs = splat(0.0), splat(0.0), splat(np.inf), splat(np.inf), splat(-np.inf)
    for i in range(0, n, WIDTH):
        inside, weight, target = numbered(i) < n, load(weights, i), load(targets, i)
        is_other = inside & (target != code)
        own, others = where(inside ^ is_other, own + weight, own), where(is_other, others + weight, others)
        lightest = where(inside, minimum(lightest, weight), lightest)
        lows = where(is_other, minimum(lows, target), lows)
        highs = where(is_other, maximum(highs, target), highs)
    _set_weight(node, total(own) + total(others), smallest(lightest))
    return total(own), total(others), smallest(lows), largest(highs)


@inlined
def _weigh_classes(node: Node, lowest: int, highest: int) -> int:
    sums, n_present = node.class_sums, 0
    for i in range(0, node.n, WIDTH):
        store(sums.cell_of_row, i, as_ints(load(node.targets, i)) * WIDTH + numbered(0))
    add_at(sums.cells, sums.cell_of_row, node.weights, node.n)
    for code in range(lowest, highest + 1):
        weight = total(take_vector(sums, code))
        node.classes[n_present], node.totals[n_present] = code, weight
        n_present += int(weight > 0)
    return n_present


@inlined
def label_rows(node: Node) -> None:
    """Give each row the channel of its class, once the node is known to need a search."""
    targets, weights, labels, residuals, n = node.targets, node.weights, node.labels, node.residuals, node.n
    if node.n_channels == 2:
        lighter = float(node.classes[1])
        for i in range(0, n, WIDTH):
            is_lighter = load(targets, i) == lighter
            store(labels, i, as_ints(is_lighter))
            store(residuals, i, where(is_lighter, load(weights, i), 0.0))
        return
    channel_of_class = node.channel_of_class
    for channel in range(node.n_channels):
        channel_of_class[node.classes[channel]] = channel
    for i in range(0, n, WIDTH):
        store(labels, i, gather(channel_of_class, as_ints(load(targets, i))))
