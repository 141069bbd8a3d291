"""Find the exact best cut of a sample by its keys, on the path that suits its size.

A large sample is put in buckets. Cuts between buckets are scored exactly and those inside are bounded,
so only the few buckets whose bound reaches the best gain so far need to be searched in turn.
"""

import math

from arboleda.engine.exact.criteria.squared_error import list_suspects
from arboleda.engine.exact.rules import LOGS, SQUARES
from arboleda.engine.exact.split.aggregates import condense
from arboleda.engine.exact.split.binning import FEW_KEYS, exact_slots, slots_by_shift
from arboleda.engine.exact.split.direct import list_upper_rows, search_cuts, search_pairs, search_sorted
from arboleda.engine.exact.split.scan import scan_slots
from arboleda.engine.exact.workspace import Sample, Workspace
from arboleda.engine.runtime.compiler import inlined, routine
from arboleda.engine.runtime.lanes import bit_length

_FEW_CUTS = 7
_PAIRED_ROWS = 32
_SORTED_ROWS = 256
_MAX_BUCKETS = 1 << 14
_RANGES_PER_BIT = 2
"""Each range costs a pass over the rows. Past this many times log2(n), sorting the sample is cheaper."""


@inlined
def search_sample(work: Workspace, sample: Sample) -> None:
    if _suits_pairs(work, sample):
        search_pairs(work, sample)
    else:
        search_and_refine(work, sample, -1)


@routine
def search_and_refine(work: Workspace, sample: Sample, n_suspects: int) -> None:
    """Start from the suspect buckets that are listed, or from the whole sample if their number is -1."""
    histogram, part, n_searched = work.histogram, sample, 0
    histogram.n_ranges, may_bound = 0, (work.node.criterion == SQUARES) & _is_free(work)
    while True:
        if n_suspects >= 0:
            _join_suspects(work, n_suspects, part.high - part.low)
            if histogram.n_ranges == 0:
                return
            if n_searched + histogram.n_ranges > _RANGES_PER_BIT * bit_length(sample.n):
                part, may_bound, histogram.n_ranges = sample, False, 0
            else:
                n_searched, histogram.n_ranges = n_searched + 1, histogram.n_ranges - 1
                pair = histogram.ranges[2 * histogram.n_ranges :]
                part = condense(work, sample, pair[0], pair[1])
        n_suspects = 0
        if not (may_search_directly(work) and _searches_directly(work, part)):
            _assign_slots(work, part, may_bound)
            scan_slots(work, part)
            n_suspects = list_suspects(work, part) if work.slots.shift > 0 else 0


@inlined
def _is_free(work: Workspace) -> bool:
    return work.rules.monotonic[work.candidate.feature] == 0


@inlined
def may_search_directly(work: Workspace) -> bool:
    is_served = (work.node.criterion == SQUARES) | (work.node.criterion == LOGS)
    return is_served & _is_free(work) & work.node.is_tame


@inlined
def _suits_pairs(work: Workspace, sample: Sample) -> bool:
    has_one_sum = work.node.n_channels == 1 + (work.rules.n_classes > 0)
    return (sample.n <= _PAIRED_ROWS) & has_one_sum & may_search_directly(work)


@inlined
def _searches_directly(work: Workspace, sample: Sample) -> bool:
    """Search the sample, unless a histogram would be quicker."""
    n, n_cuts = sample.n, sample.high - sample.low + 2 * sample.margin
    if n_cuts <= _FEW_CUTS:
        search_cuts(work, sample, sample.low - sample.margin, n_cuts)
        return True
    if _suits_pairs(work, sample):
        search_pairs(work, sample)
        return True
    most_rows = min(_SORTED_ROWS * (1 + (work.node.n_channels > 2)), _PAIRED_ROWS + n_cuts)
    if n > most_rows and _probe_lowest(sample) < 2:
        return False
    n_upper = list_upper_rows(work, sample)
    if n_upper > max(most_rows, min(n >> 2, 4 * _SORTED_ROWS)):
        return False
    search_sorted(work, sample, n_upper)
    return True


@inlined
def _probe_lowest(sample: Sample) -> int:
    """How many of three rows have the lowest key. Many columns are mostly zeros."""
    keys, low = sample.keys, sample.low
    return int(keys[0] <= low) + int(keys[sample.n >> 1] <= low) + int(keys[sample.n - 1] <= low)


@inlined
def _assign_slots(work: Workspace, sample: Sample, may_bound: bool) -> None:
    n, span = sample.n, sample.high - sample.low
    if not may_bound or (n <= FEW_KEYS and span >= n):
        exact_slots(work.slots, sample.keys, n, sample.low - sample.margin, sample.high + sample.margin)
        return
    # A sum of n residuals wanders by about sqrt(n), so the bound bites once buckets hold fewer rows.
    n_buckets = min(max(int(6 * math.sqrt(n)), 16), _MAX_BUCKETS)
    if span < min(n, 2 * n_buckets):
        slots_by_shift(work.slots, sample, 0)
        return
    if sample.margin == 0 and _probe_lowest(sample) > 0:
        # On the margin a crowd has a bucket to itself, which is never opened.
        sample.low, sample.margin = sample.low + 1, 1
    slots_by_shift(work.slots, sample, bit_length(span // n_buckets))


@inlined
def _join_suspects(work: Workspace, n_suspects: int, span: int) -> None:
    """Add a range for each run of suspects that lie close together. None is more than half the span."""
    histogram, at = work.histogram, 0
    lows, highs, ranges = histogram.suspect_lows, histogram.suspect_highs, histogram.ranges
    while at < n_suspects:
        low, high, at = lows[at], highs[at], at + 1
        while at < n_suspects and lows[at] - high <= span >> 4 and highs[at] - low <= span >> 1:
            high, at = highs[at], at + 1
        ranges[2 * histogram.n_ranges], ranges[2 * histogram.n_ranges + 1] = low, high
        histogram.n_ranges += 1
