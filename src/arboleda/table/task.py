"""Whether a target holds classes or amounts, for a user who has not said."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEW_VALUES = 10
_MOST_CODES = 100


def holds_classes(target: NDArray[Any]) -> bool:
    """True for words, for two values, for a few whole numbers that repeat, and for codes such as 0 to 25."""
    if target.dtype.kind not in "iuf":
        return True
    values, counts = np.unique(target, return_counts=True)
    are_few = len(values) <= min(_FEW_VALUES, len(target) / 3) and (values % 1 == 0).all()
    return bool(len(values) <= 2 or are_few or _are_codes(values, counts))


def _are_codes(values: NDArray[Any], counts: NDArray[Any]) -> bool:
    if values.dtype.kind == "f" or len(values) > _MOST_CODES:
        return False
    is_a_run = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    # Counts also run from 0, but their tail thins out.
    return is_a_run and counts[-1] >= max(3, counts.max() / 20)
