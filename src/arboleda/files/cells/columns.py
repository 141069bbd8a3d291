"""From cells to numbers, dates and categories, and the record of how each column was read."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from arboleda.files.cells.dates import (
    DATE_NAME,
    are_dates_in_digits,
    order_evidence,
    parse_clock,
    parse_dates,
)
from arboleda.files.cells.numbers import (
    are_ip_addresses,
    decimal_evidence,
    parse_numbers,
    plain_numbers,
    shared_unit,
)
from arboleda.files.cells.text import (
    ambiguous_marks_in,
    blanked,
    evenly_spaced_sample,
    marks_that_are_levels,
    missing_marks,
    respellings,
    stripped,
    without,
)
from arboleda.files.notes import Note, add_up
from arboleda.files.options import ReadOptions
from arboleda.files.readers.raw_table import Block
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.table.missing_marks import AMBIGUOUS_MARKS, NUMERIC_MISSING_MARKS

# A model fitted in Python knows only that a column was a "quantity": numbers or dates.
Kind = Literal["number", "category", "date", "quantity", "other"]

CLOCK = "hours since midnight"
_MAX_CLOCK_LEVELS = 96
_DATE_ORDERS = (Option("date_order", "dmy"), " or ", Option("date_order", "mdy"))
_DECIMAL_MARKS = (Option("decimal", "."), " or ", Option("decimal", ","))


@dataclass(frozen=True)
class Format:
    """How a column is written."""

    kind: Kind
    spelling: str | None = None  # The decimal mark of numbers, or the day and month order of dates.
    unit: str = ""
    levels: list[str] | None = None  # Those that a model knows.


@dataclass
class _Column:
    values: pl.Series
    format: Format
    parsed: bool = False
    ambiguous_row: int | None = None  # The first cell that reads in two ways, when nothing here says which.
    with_marks: pl.Series | None = None  # The text with its ambiguous marks, such as NA, if it has any.


@dataclass
class ColumnReader:
    """Gives types to the blocks of one file. `formats` may start as those of a model's training file."""

    options: ReadOptions
    delimiter: str | None
    notes: list[Note]
    categorical: Collection[str] = ()
    formats: Mapping[str, Format] = field(default_factory=dict)
    _assumed: dict[str, str] = field(default_factory=dict)

    def typed(self, block: Block) -> pl.DataFrame:
        plain = {
            numbers.name: _Column(numbers, Format("number", "." if numbers.dtype.is_float() else None), True)
            for numbers in plain_numbers(pl.DataFrame(list(filter(self._may_be_plain, block.cells))))
        }
        columns = [plain.get(cells.name) or self._examine(cells) for cells in block.cells]
        proven = {
            kind: {column.format.spelling for column in columns if column.format.kind == kind} - {None}
            for kind in ("number", "date")
        }
        for column in columns:
            if column.format.kind in proven:
                spelling = self._spelling(column, proven[column.format.kind], block.lines)
                column.format = replace(column.format, spelling=spelling)
        self._restore_levels(columns)
        frame = pl.DataFrame([self._convert(column, block.lines) for column in columns])
        self.formats = {column.values.name: column.format for column in columns}
        return frame

    def _may_be_plain(self, cells: pl.Series) -> bool:
        known = self.formats.get(cells.name, Format("number"))
        is_number = (
            known.kind in ("number", "quantity") and not known.unit and cells.name not in self.categorical
        )
        return is_number and cells.dtype == pl.String and not DATE_NAME.search(cells.name)

    def _examine(self, cells: pl.Series) -> _Column:
        """Settle a column's kind, and its spelling as far as the column itself shows it."""
        known = self.formats.get(cells.name, Format("category") if cells.name in self.categorical else None)
        stored = _stored_kind(cells.dtype)
        if known == Format("quantity"):
            known = Format(
                "date" if stored == "date" or (stored is None and _spells_dates(cells)) else "number"
            )
        if known is None and stored is not None:
            known = Format(stored)
        if known is not None and known.kind == stored != "category":
            return _Column(cells, replace(known, spelling=None), parsed=True)
        if stored == "other":
            raise InputError(f"Column {quoted(cells.name)} holds {cells.dtype} values, which cannot be used.")
        marks = missing_marks((known and known.levels) or ())
        written = without(stripped(_as_text(cells)), {*(marks - AMBIGUOUS_MARKS), *self.options.missing})
        text = without(written, marks & AMBIGUOUS_MARKS)
        with_marks = written if written.null_count() < text.null_count() else None
        form = known or self._guess(text)
        if form.kind == "category" or form.unit == CLOCK:
            return _Column(text, form, with_marks=with_marks)
        spelling, ambiguous = (
            order_evidence(text) if form.kind == "date" else decimal_evidence(text, form.unit)
        )
        return _Column(text, replace(form, spelling=spelling), ambiguous_row=ambiguous, with_marks=with_marks)

    def _restore_levels(self, columns: list[_Column]) -> None:
        """Put ambiguous marks such as NA back where they name a category. A model's levels settle that."""
        marked = [(column, column.with_marks) for column in columns if column.with_marks is not None]
        among_values = [text for column, text in marked if column.format.kind != "category"]
        known_missing = set[str]().union(*map(ambiguous_marks_in, among_values))
        for column, text in marked:
            if column.format != Format("category"):
                continue
            as_spelled = text.name in self.categorical
            levels = ambiguous_marks_in(text) if as_spelled else marks_that_are_levels(text, known_missing)
            column.values = without(text, AMBIGUOUS_MARKS - levels)
            if levels:
                mark = min(levels)
                self.notes.append(Note("mark_is_level", text.name, mark, option=Option("missing", text=mark)))

    def _guess(self, text: pl.Series) -> Format:
        sample = evenly_spaced_sample(text)
        if not sample.cast(pl.Float64, strict=False).has_nulls():
            return Format("date" if are_dates_in_digits(sample) else "number")
        sample = evenly_spaced_sample(without(text, NUMERIC_MISSING_MARKS))
        if 2 * sample.str.contains(r"\d").sum() < max(len(sample), 1) or are_ip_addresses(sample):
            return Format("category")
        unit = shared_unit(sample)
        is_number = parse_numbers(sample, ".", unit).is_not_null()
        if _mostly(is_number, sample):
            if unit:
                self.notes.append(Note("unit", text.name, unit))
            return Format("number", unit=unit)
        if _mostly(_is_date(sample), sample):
            return Format("date")
        if sample.n_unique() > _MAX_CLOCK_LEVELS and _mostly(parse_clock(sample).is_not_null(), sample):
            return Format("number", unit=CLOCK)
        if 2 * is_number.sum() >= len(sample):
            self.notes.append(
                Note("mixed", text.name, sample.filter(~is_number)[0], option=Option("missing"))
            )
        return Format("category")

    def _spelling(self, column: _Column, proven: set[str | None], lines: pl.Series) -> str | None:
        """By the option, the column, the file's other columns, the training file, then the delimiter."""
        name, is_date = column.values.name, column.format.kind == "date"
        choices = _DATE_ORDERS if is_date else _DECIMAL_MARKS
        chosen = self.options.date_order if is_date else self.options.decimal
        if chosen:
            return chosen
        own = column.format.spelling
        if own and self._assumed.get(name, own) != own:
            raise InputError(
                f"From line {lines[0]} on, {quoted(name)} is written otherwise than was assumed above. Give ",
                *choices,
                ".",
            )
        earlier = self.formats[name].spelling if name in self.formats else None
        spelling = own or self._assumed.get(name) or (next(iter(proven)) if len(proven) == 1 else earlier)
        if column.ambiguous_row is None:
            return spelling
        cell = column.values[column.ambiguous_row]
        if spelling is None and not is_date and self.delimiter != ";" and "," not in proven:
            if "," not in cell:
                spelling = "."
            elif self.delimiter == ",":
                spelling = "."
                self.notes.append(Note("thousands", name, cell, option=Option("decimal", ",")))
        if spelling is None:
            doubt = "the day or the month comes first" if is_date else "that is a decimal or a thousands mark"
            raise InputError(
                f"Line {lines[column.ambiguous_row]} has {quoted(cell)} in {quoted(name)}, and nothing in "
                f"the file shows whether {doubt}. Give ",
                *choices,
                ", or ",
                Option("categorical"),
                " for codes.",
            )
        self._assumed[name] = spelling
        return spelling

    def _convert(self, column: _Column, lines: pl.Series) -> pl.Series:
        text, form = column.values, column.format
        if form.kind == "other":
            return text
        if form.kind == "category":
            return self._categories(text, form, lines)
        if form.kind == "date":
            values = _naive(text) if column.parsed else parse_dates(text, form.spelling or "dmy")
        elif column.parsed:
            values = text.cast(pl.Float64) if text.dtype.is_decimal() else text
        else:
            values = _numbers(text, form)
        if not column.parsed and values.null_count() > text.null_count():
            unparsed = values.is_null() & without(text, NUMERIC_MISSING_MARKS).is_not_null()
            self._note_cells("not_dates" if form.kind == "date" else "not_numbers", text, unparsed, lines)
        if form.kind == "number":
            if values.dtype.is_float() and math.isnan(values.sum()):
                values = values.fill_nan(None)
            if self.options.missing:
                marks = parse_numbers(pl.Series(self.options.missing, dtype=pl.String), form.spelling or ".")
                marks = marks.cast(values.dtype) if values.dtype.is_float() else marks
                values = blanked(values, values.cast(marks.dtype).is_in(marks.drop_nulls().to_list()))
        return values.alias(text.name)

    def _categories(self, text: pl.Series, form: Format, lines: pl.Series) -> pl.Series:
        text = text.str.normalize("NFC")
        if text.name not in self.categorical and (usual := respellings(text, form.levels)):
            text = text.replace(usual)
            if form.levels is None:
                variant, level = next(iter(usual.items()))
                self.notes.append(Note("respelled", text.name, variant, level, option=Option("categorical")))
        if form.levels is not None:
            self._note_cells("unseen", text, ~text.is_in(form.levels), lines)
        return text

    def _note_cells(self, topic: str, text: pl.Series, where: pl.Series, lines: pl.Series) -> None:
        rows = where.arg_true()
        if not rows.is_empty():
            add_up(self.notes, Note(topic, text.name, text[rows[0]], line=lines[rows[0]], count=len(rows)))


def _is_date(text: pl.Series) -> pl.Series:
    return parse_dates(text, "dmy").is_not_null() | parse_dates(text, "mdy").is_not_null()


def _spells_dates(cells: pl.Series) -> bool:
    sample = evenly_spaced_sample(stripped(_as_text(cells)))
    words = sample.filter(parse_numbers(sample, ".").is_null())
    return _is_date(words).sum() > len(sample) - len(words)


def _mostly(parsed: pl.Series, sample: pl.Series) -> bool:
    """Whether the cells that did not parse are exceptions: few, or a few words among many values."""
    unparsed = sample.filter(~parsed)
    if len(unparsed) <= max(len(sample) // 10, len(sample) > 3):
        return True
    return (
        2 * len(unparsed) <= len(sample) and sample.filter(parsed).n_unique() >= 5 * unparsed.n_unique() + 5
    )


def _stored_kind(dtype: pl.DataType) -> Kind | None:
    """The kind that a column's stored type settles. Text settles none."""
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    if dtype in (pl.Categorical, pl.Enum, pl.Boolean):
        return "category"
    return None if dtype in (pl.String, pl.Time, pl.Null, pl.Duration) else "other"


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def _naive(moments: pl.Series) -> pl.Series:
    if getattr(moments.dtype, "time_zone", None):
        moments = moments.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return moments.cast(pl.Datetime("us"))


def _numbers(text: pl.Series, form: Format) -> pl.Series:
    if form.unit == CLOCK:
        return parse_clock(text)
    # Integers stay integers, which keeps long ids exact. The first cells rule out most other columns.
    for cells in (text.head(20), text):
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() > cells.null_count():
            return parse_numbers(text, form.spelling or ".", form.unit)
    return whole
