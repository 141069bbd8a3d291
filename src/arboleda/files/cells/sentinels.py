"""Numbers such as -9999, which instruments and surveys write where they have no value."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

NEGATIVE_NINES = tuple(1.0 - 10**digits for digits in range(3, 8))

_NINES = re.compile(r"-?99+(\.9+)?")
_FAR = 3  # Times the range of the other values.
_FEWEST_VALUES = 5  # With fewer, their range says little: they may be codes.


@dataclass(frozen=True)
class _Extreme:
    """A column's lowest or highest value."""

    value: float
    count: int
    is_plain: bool  # Whether this column alone sets it well apart.


def value_range(numbers: pl.Series) -> list[float] | None:
    values = _finite(numbers)
    return [float(values.min()), float(values.max())] if len(values) else None


def lies_apart(value: float, others: Sequence[float], times: float = 1) -> bool:
    """Whether the value is further from the others than they are wide, or the only negative one."""
    low, high = others
    return max(low - value, value - high) > times * (high - low) or (value <= -99 and low >= 0)


def find_sentinels(columns: Mapping[str, pl.Series]) -> dict[str, list[float]]:
    """Each column's sentinels: values far from all others that repeat, and are nines or in several columns.

    Once a value is known for one, it is so in every column that it lies apart from.
    """
    extremes = {name: _extremes(_finite(numbers)) for name, numbers in columns.items()}
    plain = Counter(end.value for ends in extremes.values() for end in ends if end.is_plain and end.count > 1)
    marks = {value for value, n_columns in plain.items() if n_columns > 1 or _is_nines(value)}
    return {name: [end.value for end in ends if end.value in marks] for name, ends in extremes.items()}


def _extremes(values: np.ndarray) -> list[_Extreme]:
    """Those that lie apart. Zero is left alone, as it is a real value more often than not."""
    ends = sorted({float(values.min()), float(values.max())} - {0}) if len(values) else []
    found = []
    for value in ends:
        is_value = values == value
        others = values[~is_value]
        if not len(others):
            break
        # A column may have -9999 at one end and 9999 at the other.
        if -value in ends and _is_nines(value) and (others != -value).any():
            others = others[others != -value]
        span = float(others.min()), float(others.max())
        if lies_apart(value, span):
            is_varied = value in NEGATIVE_NINES or len(np.unique(others)) >= _FEWEST_VALUES
            found.append(_Extreme(value, int(is_value.sum()), is_varied and lies_apart(value, span, _FAR)))
    return found


def _is_nines(value: float) -> bool:
    return _NINES.fullmatch(f"{value:.7g}" if value % 1 else f"{value:.0f}") is not None


def _finite(numbers: pl.Series) -> np.ndarray:
    values = numbers.cast(pl.Float64).to_numpy()
    is_finite = np.isfinite(values)
    return values if is_finite.all() else values[is_finite]
