"""The node being split: its rows, and the statistics that every search starts from."""

import numpy as np

from arboleda.engine.exact.class_sums import ClassSums, new_class_sums
from arboleda.engine.exact.rules import Rules
from arboleda.engine.exact.split.binning import Binning, new_binning
from arboleda.engine.runtime.allocation import allocate, unused
from arboleda.engine.runtime.arrays import Floats, Ints
from arboleda.engine.runtime.compiler import inlined, struct


@struct
class SortedTargets:
    """For a criterion that is not additive: a node's rows in the order of each channel's targets.

    Places start at 1, so that both ends of a linked list over them have a neighbour.
    """

    place: Ints
    targets: Floats
    weights: Floats
    previous: Ints
    following: Ints
    ranks: Ints
    binning: Binning


@struct
class Node:
    """A channel is an output that varies in the node, or a class that is present, the heaviest first."""

    has_classes: bool
    n_classes: int
    stride: int
    """How far apart the channels lie in an array by channel and row."""
    min_side_rows: int
    min_side_weight: float

    # Where it is, from `frontier` and `rows`.
    index: int
    depth: int
    start: int
    n: int
    rows: Ints
    weights: Floats
    targets: Floats
    lower: float
    upper: float
    """Monotonic constraints keep its prediction within these."""

    # What it holds, from `statistics`.
    weight: float
    lightest: float
    is_well_scaled: bool
    """Whether its weights are alike enough for one side of a cut to be the total less the other."""
    loss: float
    tolerance: float
    predictions: Floats
    """By output, for numbers."""
    n_channels: int
    means: Floats
    """By channel: the mean, or the class's share."""
    totals: Floats
    """By channel: the sum of the residuals, or the class's weight."""
    rise: Floats
    fall: Floats
    """By channel: how far targets lie above and below the mean."""
    classes: Ints
    channel_of_class: Ints
    labels: Ints
    """By row: the channel of its class."""
    residuals: Floats
    """By channel and row: weight times residual. For two classes, the weight in the lighter one."""
    other_targets: Floats
    by_target: SortedTargets
    class_sums: ClassSums


def new_node(rules: Rules, room: int) -> Node:
    by_channel, by_output = rules.most_channels + 1, room * rules.n_outputs
    by_target = unused(SortedTargets)
    if not rules.criterion.is_additive:
        by_target = allocate(SortedTargets, by_output, binning=new_binning(room))
    return allocate(
        Node,
        by_channel,
        has_classes=rules.n_classes > 0,
        n_classes=rules.n_classes,
        stride=room,
        min_side_rows=rules.min_leaf_rows,
        rows=0,
        weights=0,
        targets=0,
        lower=-np.inf,
        upper=np.inf,
        labels=room,
        residuals=by_output,
        other_targets=room * (rules.n_outputs > 1),
        by_target=by_target,
        class_sums=new_class_sums(rules.n_classes, room),
    )


@inlined
def single_prediction(node: Node) -> float:
    """For one output: the number, or the probability of the last of two classes, within the node's bounds."""
    if not node.has_classes:
        value = node.predictions[0]
    elif node.n_channels == 1:
        value = 1.0 if node.classes[0] == node.n_classes - 1 else 0.0
    else:
        value = node.means[1 - node.classes[0]]
    return min(max(value, node.lower), node.upper)
