"""The record of how a column is written. A model keeps one for each column, to read later files alike."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from arboleda.table.schema import Schema

# A model fitted in Python may know only that a column was a "quantity": numbers or dates.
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


def format_of_column(schema: "Schema", place: int) -> Format:
    """What a model that was fitted in Python knows of how a column is written."""
    if (levels := schema.levels[place]) is not None:
        return Format("category", levels=[*map(str, levels)])
    spelling = schema.spellings[place] if schema.spellings else None
    if spelling is None:
        return Format("quantity")
    style = None if spelling.style == "date" else spelling.style
    return Format("date" if spelling.is_of_dates else "number", style)
