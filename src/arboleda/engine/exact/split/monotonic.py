"""Forbid the cuts that would break a monotonic constraint."""

from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.sample import Sample
from arboleda.engine.exact.split.cuts import NO_GAIN, Cuts, sum_sides
from arboleda.engine.exact.split.histogram import Histogram, channel_plane
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import WIDTH, load, maximum, minimum, store, where


@routine
def forbid_wrong_direction(
    cuts: Cuts, histogram: Histogram, node: Node, criterion: Criterion, sample: Sample, direction: int
) -> None:
    """A criterion that is not additive has set the sides' values itself."""
    if criterion.is_additive:
        _set_side_means(cuts, histogram, node, sample)
    for bin in range(0, histogram.binning.n_bins, WIDTH):
        left, right = load(cuts.left_value, bin), load(cuts.right_value, bin)
        is_within = (minimum(left, right) >= node.lower) & (maximum(left, right) <= node.upper)
        is_allowed = is_within & ((right - left) * direction >= 0.0)
        store(cuts.gain, bin, where(is_allowed, load(cuts.gain, bin), NO_GAIN))


@inlined
def _set_side_means(cuts: Cuts, histogram: Histogram, node: Node, sample: Sample) -> None:
    """A side predicts base + sign * sum / weight."""
    n_bins, sums = histogram.binning.n_bins, channel_plane(histogram, node, sample, int(node.has_classes))
    if node.has_classes:
        base, sign = (1.0, -1.0) if node.classes[0] == 1 else (0.0, 1.0)
    else:
        base, sign = node.means[0] - node.totals[0] / node.weight, 1.0
        for bin in range(0, n_bins, WIDTH):
            store(histogram.net_sums, bin, load(sums, bin) + load(sums, histogram.stride + bin))
        sums = histogram.net_sums
    sum_sides(sums, n_bins, cuts.left_sum, cuts.right_sum)
    for bin in range(0, n_bins, WIDTH):
        store(cuts.left_value, bin, load(cuts.left_sum, bin) / load(cuts.left_weight, bin) * sign + base)
        store(cuts.right_value, bin, load(cuts.right_sum, bin) / load(cuts.right_weight, bin) * sign + base)
