"""The record of how a column is written. A model keeps one for each column, to read later files alike."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

# A model fitted in Python knows only that a column was a "quantity": numbers or dates.
Kind = Literal["number", "category", "date", "quantity", "other"]


@dataclass(frozen=True)
class Format:
    kind: Kind
    spelling: str | None = None  # The decimal mark of numbers, or the day and month order of dates.
    unit: str = ""
    levels: list[str] | None = None  # Those that a model knows.
    is_percent: bool = False
    range: Sequence[float] | None = None  # The lowest and the highest number.
    sentinels: Sequence[float] = ()  # Numbers that mean no value.
    stray_units: Sequence[str] = ()  # Those of the cells that counted as missing.

    def as_dict(self) -> dict[str, Any]:
        """The fields that say something, as JSON holds them."""
        return {name: value for name, value in asdict(self).items() if value or name == "levels"}
