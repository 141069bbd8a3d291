"""Keep the best cut found so far. Of cuts that tie, the earlier candidate wins, and then the lower cut."""

import numpy as np

from arboleda.engine.exact.workspace import Workspace
from arboleda.engine.runtime.compiler import inlined

NO_GAIN = -np.inf
_ANY_GAIN = -1e300
NO_FEATURE = -1


@inlined
def forget_best(work: Workspace) -> None:
    work.best.gain, work.best.feature, work.best.serial, work.candidate.serial = _ANY_GAIN, NO_FEATURE, 0, 0


@inlined
def start_candidate(work: Workspace, missing: int, lowest_cut: int) -> None:
    candidate = work.candidate
    candidate.serial += 1
    candidate.missing, candidate.cut = missing, lowest_cut
    candidate.gain = work.best.gain + work.node.tolerance


@inlined
def offer(work: Workspace, gain: float, cut: int) -> None:
    """Weigh a cut of the candidate."""
    best, candidate, tolerance = work.best, work.candidate, work.node.tolerance
    wins = (best.serial != candidate.serial) | (gain > best.gain + tolerance) | (cut < best.cut)
    if wins & (gain >= candidate.gain) & (cut >= candidate.cut):
        best.serial, best.feature, best.missing = candidate.serial, candidate.feature, candidate.missing
        best.cut, best.threshold, best.gain = cut, candidate.threshold, max(gain, best.gain)
        candidate.gain = best.gain - tolerance
