"""Numbers such as -9999, which instruments and surveys write where they have no value."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from arboleda.files.cells.text import blanked

NEGATIVE_NINES = tuple(1.0 - 10**digits for digits in range(3, 8))

_NINES = re.compile(r"-?99+(\.9+)?")
_FAR = 3  # Times the range of the other values.
_FEWEST_VALUES = 5  # With fewer, their range says little: they may be codes.
_ENDS_OF_SCALES = {0, 1, 100, 255}  # Real values more often than not, however far.
_SAME_QUANTITY = 0.95  # A correlation such as that of an amount with and without tax.


class _Extreme(NamedTuple):
    """A column's lowest or highest value, when it lies apart from the others."""

    value: float
    repeats: bool
    is_far: bool
    is_varied: bool  # Whether the others are many.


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
    found: dict[str, list[float]] = {name: [] for name in columns}
    # One sentinel can hide another, as -9999 does -999.
    while any((outermost := _outermost_sentinels(columns)).values()):
        columns = {
            name: blanked(columns[name], columns[name].cast(pl.Float64).is_in(marks))
            for name, marks in outermost.items()
            if marks
        }
        for name in columns:
            found[name] += outermost[name]
    return found


def _outermost_sentinels(columns: Mapping[str, pl.Series]) -> dict[str, list[float]]:
    extremes = {name: _extremes(_finite(numbers)) for name, numbers in columns.items()}
    far = defaultdict(list)
    for name, ends in extremes.items():
        for end in ends:
            if end.is_far and end.repeats:
                far[end.value].append((columns[name], end.is_varied))
    marks = {value for value, places in far.items() if _is_sentinel(value, places)}
    return {
        # A lone 99 may well be an age.
        name: [end.value for end in ends if end.value in marks and (end.is_far or not 0 < end.value < 100)]
        for name, ends in extremes.items()
    }


def _is_sentinel(value: float, places: list[tuple[pl.Series, bool]]) -> bool:
    """`places` are the columns in which it is far and repeats, each with whether the others are many."""
    varied = [numbers for numbers, is_varied in places if is_varied]
    if _is_nines(value):
        return bool(varied) or len(places) > 1 or value in NEGATIVE_NINES
    return any(value < 0 or not _are_one_quantity(*pair, value) for pair in combinations(varied, 2))


def _are_one_quantity(first: pl.Series, second: pl.Series, extreme: float) -> bool:
    """Whether they agree on the other rows too, so that sharing a large value is no coincidence."""
    both = pl.DataFrame({"first": first, "second": second}).filter(first != extreme, second != extreme)
    return (both.select(pl.corr("first", "second")).fill_nan(0).item() or 0) > _SAME_QUANTITY


def _extremes(values: np.ndarray) -> list[_Extreme]:
    ends = sorted({float(values.min()), float(values.max())} - _ENDS_OF_SCALES) if len(values) else []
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
            is_far = (value < -99 and _is_nines(value)) or lies_apart(value, span, _FAR)
            is_varied = len(np.unique(others)) >= _FEWEST_VALUES
            found.append(_Extreme(value, bool(is_value.sum() > 1), is_far, is_varied))
    return found


def _is_nines(value: float) -> bool:
    return _NINES.fullmatch(f"{value:.7g}" if value % 1 else f"{value:.0f}") is not None


def _finite(numbers: pl.Series) -> np.ndarray:
    values = numbers.cast(pl.Float64).to_numpy()
    is_finite = np.isfinite(values)
    return values if is_finite.all() else values[is_finite]
