"""What a model's training file tells of the layout of a later one, which may have too few rows to show it."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Expected:
    names: Collection[str] = ()  # Of the columns that the model needs.
    other_names: Collection[str] = ()
    header_words: Collection[str] = ()  # The cells of a header of several rows, with its units.
    levels: Collection[str] = ()  # Of every category. A row that has one for its label is data.
    totals: Collection[Collection[str]] = ()  # The cells of each row of totals.
    sheet: str | None = None
