"""The last step for columns of numbers: their sentinels are taken out, and their units checked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from arboleda.files.cells.format import Format
from arboleda.files.cells.sentinels import NEGATIVE_NINES, find_sentinels, lies_apart, value_range
from arboleda.files.cells.text import as_text, blanked, note_cells
from arboleda.files.cells.units import check_units, with_units
from arboleda.files.notes import Note
from arboleda.messages.option_name import Option


@dataclass(frozen=True)
class NumberColumn:
    numbers: pl.Series
    cells: pl.Series  # As the file has them.
    format: Format
    is_new: bool  # Whether its format is being learned, and does not come from a training file.


def without_sentinels(
    columns: Sequence[NumberColumn], lines: pl.Series, notes: list[Note]
) -> list[NumberColumn]:
    """New columns are searched for them. The others go by training, so that a single row reads the same."""
    found = find_sentinels({column.numbers.name: column.numbers for column in columns if column.is_new})
    marks = set(NEGATIVE_NINES).union(*(column.format.sentinels for column in columns))
    columns = [
        replace(column, format=replace(column.format, sentinels=found[column.numbers.name]))
        if column.is_new
        else column
        for column in columns
    ]
    return [replace(column, numbers=_blanked(column, marks, lines, notes)) for column in columns]


def _blanked(
    column: NumberColumn, marks: Collection[float], lines: pl.Series, notes: list[Note]
) -> pl.Series:
    numbers, form = column.numbers, column.format
    sentinels = [*form.sentinels, *(mark for mark in marks if form.range and lies_apart(mark, form.range))]
    if not sentinels or not (is_sentinel := numbers.cast(pl.Float64).is_in(sentinels)).any():
        return numbers
    cells = as_text(numbers.filter(is_sentinel))
    note_cells(notes, "sentinel", cells, lines.filter(is_sentinel), Option("keep_extremes"))
    return blanked(numbers, is_sentinel)


def checked_format(column: NumberColumn, lines: pl.Series) -> Format:
    """A new column's format gains its units and range. Any other column must agree with those it has."""
    if column.is_new:
        form = with_units(column.format, column.cells, column.numbers, lines)
        return replace(form, range=value_range(column.numbers))
    check_units(column.format, column.cells, column.numbers, lines)
    return column.format
