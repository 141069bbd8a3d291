"""Score the cut after every bin of a histogram, for any criterion, and offer the best one allowed."""

from arboleda.engine.exact.criteria.table import score_cuts
from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import UNLIMITED
from arboleda.engine.exact.sample import Sample
from arboleda.engine.exact.split.binning import highest_key
from arboleda.engine.exact.split.bounds import Bounds
from arboleda.engine.exact.split.candidate import Candidate, offer
from arboleda.engine.exact.split.cuts import NO_GAIN, Cuts, sum_from_right, sum_sides_of_whole
from arboleda.engine.exact.split.histogram import Histogram, fill_histogram
from arboleda.engine.exact.split.monotonic import forbid_wrong_direction
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import (
    WIDTH,
    largest,
    load,
    maximum,
    minimum,
    numbered,
    smallest,
    splat,
    store,
    where,
)


@routine
def scan_histogram(
    histogram: Histogram,
    cuts: Cuts,
    bounds: Bounds,
    node: Node,
    criterion: Criterion,
    sample: Sample,
    candidate: Candidate,
) -> None:
    """The rows' bins are already chosen."""
    n_bins = histogram.binning.n_bins
    fill_histogram(histogram, node, sample)
    sum_sides_of_whole(histogram.weights, n_bins, node.weight, cuts.left_weight, cuts.right_weight)
    if not node.is_well_scaled:
        sum_from_right(histogram.weights, n_bins, cuts.right_weight)
    if node.min_side_rows > 1:
        sum_sides_of_whole(histogram.counts, n_bins, float(node.n), cuts.left_rows, cuts.right_rows)
    score_cuts(criterion.formulas, criterion, node, sample, histogram, cuts, bounds)
    if candidate.direction != 0:
        forbid_wrong_direction(cuts, histogram, node, criterion, sample, candidate.direction)
    top = _forbid_small_sides(cuts, histogram, node)
    if top >= candidate.needed_gain:
        firsts = splat(UNLIMITED)
        for bin in range(0, n_bins, WIDTH):
            firsts = where(
                load(cuts.gain, bin) >= top - node.tolerance, minimum(firsts, numbered(bin)), firsts
            )
        offer(candidate, top, highest_key(histogram.binning, sample.keys, sample.n, smallest(firsts)))


@inlined
def _forbid_small_sides(cuts: Cuts, histogram: Histogram, node: Node) -> float:
    """Also forbids the cut after an empty bin, which repeats another. Returns the best gain that is left."""
    gain, min_weight, min_rows, tops = cuts.gain, node.min_side_weight, node.min_side_rows, splat(NO_GAIN)
    for bin in range(0, histogram.binning.n_bins, WIDTH):
        lighter_side = minimum(load(cuts.left_weight, bin), load(cuts.right_weight, bin))
        allowed = (lighter_side >= min_weight) & (load(histogram.weights, bin) > 0.0)
        if min_rows > 1:
            allowed = allowed & (minimum(load(cuts.left_rows, bin), load(cuts.right_rows, bin)) >= min_rows)
        store(gain, bin, where(allowed, load(gain, bin), NO_GAIN))
        tops = maximum(tops, load(gain, bin))
    return largest(tops)
