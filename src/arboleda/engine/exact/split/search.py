"""Find the exact best cut of a sample by its keys: bound, then refine.

A large sample is put in bins. Cuts between bins are scored exactly and those inside are bounded, so only
the candidate bins, whose bound reaches the best gain so far, need to be searched in turn.
"""

import math

from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.rules import Rules
from arboleda.engine.exact.sample import Sample, new_sample, probe_lowest
from arboleda.engine.exact.split.aggregates import Aggregator, condense, new_aggregator
from arboleda.engine.exact.split.binning import FEW_KEYS, Binning, bin_by_shift, bin_exactly
from arboleda.engine.exact.split.bounds import Bounds, KeyRanges, join_ranges, list_candidate_bins
from arboleda.engine.exact.split.candidate import Candidate
from arboleda.engine.exact.split.cuts import Cuts, new_cuts
from arboleda.engine.exact.split.direct import (
    DirectSearch,
    may_search_directly,
    new_direct_search,
    search_pairs,
    searches_directly,
    suits_pairs,
)
from arboleda.engine.exact.split.histogram import Histogram, new_histogram
from arboleda.engine.exact.split.scan import scan_histogram
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.compiler import inlined, routine, struct
from arboleda.engine.runtime.lanes import bit_length

_MOST_BINS = 1 << 14
_PASSES_PER_BIT = 2
"""Each range costs a pass over the rows. Past this many times log2(n), sorting the sample is cheaper."""


@struct
class Search:
    direct: DirectSearch
    histogram: Histogram
    cuts: Cuts
    bounds: Bounds
    candidate_bins: KeyRanges
    """Those of the latest bounding."""
    pending: KeyRanges
    """A stack of the ranges that are yet to be searched."""
    aggregator: Aggregator
    part: Sample
    """The rows of one range, between aggregate rows for the others."""


def new_search(rules: Rules, room: int) -> Search:
    return Search(
        direct=new_direct_search(rules, room),
        histogram=new_histogram(rules, room),
        cuts=new_cuts(rules, room),
        bounds=allocate(Bounds, room),
        candidate_bins=allocate(KeyRanges, room),
        pending=allocate(KeyRanges, room + 128),
        aggregator=new_aggregator(rules, room),
        part=new_sample(rules, room, margin=1),
    )


@inlined
def search_sample(
    search: Search, node: Node, criterion: Criterion, sample: Sample, candidate: Candidate
) -> None:
    """Offer the candidate the sample's best cut. Most samples are tiny, and are spared a call."""
    if suits_pairs(node, sample) & may_search_directly(node, criterion, candidate):
        search_pairs(search.direct, node, criterion, sample, candidate)
    else:
        search_and_refine(search, node, criterion, sample, candidate)


@inlined
def search_and_refine(
    search: Search, node: Node, criterion: Criterion, sample: Sample, candidate: Candidate
) -> None:
    may_bound = criterion.is_squared_error & (candidate.direction == 0)
    score_and_bound(search, node, criterion, sample, candidate, may_bound)
    if search.candidate_bins.n > 0:
        binning = search.histogram.binning
        refine(search, node, criterion, sample, candidate, binning.high - binning.low)


@routine
def refine(
    search: Search, node: Node, criterion: Criterion, sample: Sample, candidate: Candidate, span: int
) -> None:
    """Search inside the candidate bins, which were cut from `span` keys, and inside theirs in turn."""
    pending, passes_left = search.pending, _PASSES_PER_BIT * bit_length(sample.n)
    pending.n = 0
    join_ranges(search.candidate_bins, span, pending)
    while 0 < pending.n <= passes_left:
        pending.n, passes_left = pending.n - 1, passes_left - 1
        low, high = pending.lows[pending.n], pending.highs[pending.n]
        condense(search.aggregator, node, sample, low, high, search.part)
        score_and_bound(search, node, criterion, search.part, candidate, True)
        join_ranges(search.candidate_bins, high - low, pending)
    if pending.n > 0:
        # Ties and flat gains leave too many candidates. Give every key a bin of its own instead.
        score_and_bound(search, node, criterion, sample, candidate, False)


@routine
def score_and_bound(
    search: Search, node: Node, criterion: Criterion, sample: Sample, candidate: Candidate, may_bound: bool
) -> None:
    """Offer the best cut between bins, and list the bins that may hide a better one."""
    search.candidate_bins.n, histogram = 0, search.histogram
    if may_search_directly(node, criterion, candidate) and searches_directly(
        search.direct, node, criterion, sample, candidate
    ):
        return
    _choose_bins(histogram.binning, sample, may_bound)
    scan_histogram(histogram, search.cuts, search.bounds, node, criterion, sample, candidate)
    if histogram.binning.shift > 0:
        needed_gain = max(candidate.needed_gain, 0.0)
        list_candidate_bins(search.bounds, histogram, search.cuts, node, needed_gain, search.candidate_bins)


@inlined
def _choose_bins(binning: Binning, sample: Sample, may_mix_keys: bool) -> None:
    n, margin = sample.n, sample.margin
    low, high = sample.low + margin, sample.high - margin
    if not may_mix_keys or (n <= FEW_KEYS and high - low >= n):
        bin_exactly(binning, sample.keys, n, sample.low, sample.high)
        return
    # A sum of n residuals wanders by about sqrt(n), so the bound bites once bins hold fewer rows.
    n_bins, shift = min(max(int(6 * math.sqrt(n)), 16), _MOST_BINS), 0
    if high - low >= min(n, 2 * n_bins):
        shift = bit_length((high - low) // n_bins)
        if margin == 0 and probe_lowest(sample) > 0:
            # Many rows share the lowest key. On the margin they have a bin that is never opened.
            low, margin = low + 1, 1
    bin_by_shift(binning, sample.keys, n, low, high, margin, shift)
