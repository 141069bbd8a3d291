"""Finding a category's level, in whatever type or spelling it comes back."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from arboleda.table.date_text import parse_iso_moment

Level = str | int | float | bool

_WHOLE = re.compile(r"([-+]?[0-9]{1,100})(?:\.0*)?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+][0-9]+)?")
_BOOLEANS = {"true": True, "false": False}


def as_level(value: Any) -> Level:
    """A value as it is matched and saved: text, a number or a boolean. Anything else counts by its text."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if type(value) in (str, int, float, bool) else str(value)


def sorted_levels(values: Sequence[Any]) -> tuple[Level, ...]:
    return tuple(sorted(set(map(as_level, values)), key=lambda level: (isinstance(level, str), level)))


def value_of(level: Level) -> float | None:
    """The number that a level stands for, if any: 1 for True, "TRUE", "01" and "1.0"; seconds for a date."""
    if not isinstance(level, str):
        return level
    text = level.strip()
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])  # Exact, however long.
    return float(text) if _NUMBER.fullmatch(text) else _BOOLEANS.get(text.lower(), parse_iso_moment(text))


def _rounded(value: float) -> float:
    """What a narrower type leaves of it: float32 of a fraction, or float64 of a long id."""
    return float(np.float32(value)) if isinstance(value, float) and value % 1 > 0 else float(value)


class LevelIndex:
    """The code of each level of one column."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._codes = {level: code for code, level in enumerate(levels)}

    def __len__(self) -> int:
        return len(self._codes)

    def find(self, level: Level) -> int | None:
        """The level spelled just so, or else the only one with the same value."""
        if level in self._codes:
            return self._codes[level]
        for text in (str(level), str(level).removesuffix(".0")) if not isinstance(level, str) else ():
            if text in self._codes:
                return self._codes[text]
        if (value := value_of(level)) is None:
            return None
        exact, rounded = self._by_value
        found = exact.get(value)
        if found is None and isinstance(value, float):
            # Either this value or the level may be the one that was rounded.
            found = rounded.get(value) or exact.get(_rounded(value))
        return found[0] if found and len(found) == 1 else None

    def are_of_another_kind(self, given: Sequence[Level]) -> bool:
        """Whether the levels are all words and these all numbers, as their codes would be, or the reverse."""
        are_numbers = {value_of(level) is not None for level in given}
        if not self._by_value[0]:
            return bool(self._codes) and are_numbers == {True}
        return are_numbers == {False} and not any(isinstance(level, str) for level in self._codes)

    @cached_property
    def _by_value(self) -> tuple[dict[float, list[int]], dict[float, list[int]]]:
        exact, rounded = defaultdict(list), defaultdict(list)
        for level, code in self._codes.items():
            if (value := value_of(level)) is not None:
                exact[value].append(code)
                rounded[_rounded(value)].append(code)
        return exact, rounded
