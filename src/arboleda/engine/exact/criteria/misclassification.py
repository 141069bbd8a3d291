"""The weight of the rows outside a node's heaviest class."""

from arboleda.engine.exact.node import Node
from arboleda.engine.exact.sample import Sample
from arboleda.engine.exact.split.cuts import Cuts, sum_sides
from arboleda.engine.exact.split.histogram import Histogram, channel_plane
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import WIDTH, load, maximum, splat, store


@inlined
def class_loss(node: Node) -> float:
    others = 0.0
    for channel in range(1, node.n_channels):
        others += node.totals[channel]
    return others


@routine
def score_cuts(node: Node, sample: Sample, histogram: Histogram, cuts: Cuts) -> None:
    """A cut gains the weight of each side's heaviest class, less that of the node's."""
    n_bins = histogram.binning.n_bins
    for bin in range(0, n_bins, WIDTH):
        store(cuts.left_majority, bin, splat(0.0))
        store(cuts.right_majority, bin, splat(0.0))
    for channel in range(node.n_channels):
        sum_sides(channel_plane(histogram, node, sample, channel), n_bins, cuts.left_sum, cuts.right_sum)
        for bin in range(0, n_bins, WIDTH):
            store(cuts.left_majority, bin, maximum(load(cuts.left_majority, bin), load(cuts.left_sum, bin)))
            store(
                cuts.right_majority, bin, maximum(load(cuts.right_majority, bin), load(cuts.right_sum, bin))
            )
    for bin in range(0, n_bins, WIDTH):
        store(cuts.gain, bin, load(cuts.left_majority, bin) + load(cuts.right_majority, bin) - node.totals[0])
