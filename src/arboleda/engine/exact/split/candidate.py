"""The best cut found so far. Of cuts that tie, the earlier candidate wins, and then the lower cut."""

from arboleda.engine.runtime.arrays import Ints
from arboleda.engine.runtime.compiler import inlined, struct

NO_FEATURE = NO_CUT = -1
MISSING_RIGHT, MISSING_LEFT, NONE_MISSING = 0, 1, 2

_ANY_GAIN = -1e300


@struct
class Split:
    feature: int
    missing: int
    cut: int
    """The highest key that goes left."""
    threshold: float
    """NaN, unless it was drawn at random."""
    gain: float
    keys: Ints
    """Of the node's rows."""


@struct
class Candidate:
    """One column, with its missing values on one side. Searches offer it their cuts."""

    feature: int
    direction: int
    """Of its monotonic constraint; 0 if it has none."""
    lowest_cut: int
    tolerance: float
    needed_gain: float
    """What a cut must gain to count."""
    cut: int
    gain: float


@inlined
def forget_split(best: Split) -> None:
    best.feature, best.gain = NO_FEATURE, _ANY_GAIN


@inlined
def start_candidate(candidate: Candidate, best: Split, lowest_cut: int) -> None:
    candidate.lowest_cut, candidate.cut = lowest_cut, NO_CUT
    candidate.gain, candidate.needed_gain = best.gain, best.gain + candidate.tolerance


@inlined
def offer(candidate: Candidate, gain: float, cut: int) -> None:
    wins = (candidate.cut == NO_CUT) | (gain > candidate.gain + candidate.tolerance) | (cut < candidate.cut)
    if wins & (gain >= candidate.needed_gain) & (cut >= candidate.lowest_cut):
        candidate.cut, candidate.gain = cut, max(gain, candidate.gain)
        candidate.needed_gain = candidate.gain - candidate.tolerance


@inlined
def keep_if_better(best: Split, candidate: Candidate, missing: int, threshold: float) -> None:
    if candidate.cut != NO_CUT:
        best.feature, best.cut, best.gain = candidate.feature, candidate.cut, candidate.gain
        best.missing, best.threshold = missing, threshold
