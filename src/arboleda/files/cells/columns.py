"""From cells to numbers, dates and categories, and the record of how each column was read."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from arboleda.files.cells.dates import (
    DATE_NAME,
    are_dates_in_digits,
    has_long_durations,
    order_evidence,
    parse_clock,
    parse_dates,
)
from arboleda.files.cells.format import Format, Kind
from arboleda.files.cells.number_checks import NumberColumn, checked_format, without_sentinels
from arboleda.files.cells.numbers import (
    are_ip_addresses,
    decimal_evidence,
    parse_numbers,
    plain_numbers,
    shared_unit,
)
from arboleda.files.cells.text import (
    ambiguous_marks_in,
    as_text,
    blanked,
    evenly_spaced_sample,
    marks_that_are_levels,
    missing_marks,
    note_cells,
    respellings,
    stripped,
    without,
)
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions
from arboleda.files.readers.raw_table import Block
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.table.missing_marks import AMBIGUOUS_MARKS, NUMERIC_MISSING_MARKS

CLOCK = "hours since midnight"
_MAX_CLOCK_LEVELS = 96
_DATE_ORDERS = (Option("date_order", "dmy"), " or ", Option("date_order", "mdy"))
_DECIMAL_MARKS = (Option("decimal", "."), " or ", Option("decimal", ","))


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
    target: str | None = None
    _assumed: dict[str, str] = field(default_factory=dict)

    def typed(self, block: Block) -> pl.DataFrame:
        plain = {
            numbers.name: _Column(numbers, self._plain_format(numbers), parsed=True)
            for numbers in plain_numbers(pl.DataFrame(list(filter(self._may_be_plain, block.cells))))
        }
        columns = [plain.get(cells.name) or self._examine(cells) for cells in block.cells]
        self._settle_spellings(columns, block.lines)
        self._restore_levels(columns)
        typed = {column.values.name: self._convert(column, block.lines) for column in columns}
        formats = {column.values.name: column.format for column in columns}
        numeric = [
            NumberColumn(typed[name], column.values, column.format, is_new=name not in self.formats)
            for name, column in zip(typed, columns, strict=True)
            if column.format.kind == "number" and column.format.unit != CLOCK
        ]
        for each in (
            numeric if self.options.keep_extremes else without_sentinels(numeric, block.lines, self.notes)
        ):
            typed[each.cells.name], formats[each.cells.name] = each.numbers, checked_format(each, block.lines)
        self.formats = formats
        return pl.DataFrame(typed)

    def _plain_format(self, numbers: pl.Series) -> Format:
        known = self.formats.get(numbers.name, Format("number"))
        return replace(known, kind="number", spelling="." if numbers.dtype.is_float() else None)

    def _settle_spellings(self, columns: list[_Column], lines: pl.Series) -> None:
        for kind in ("number", "date"):
            alike = [column for column in columns if column.format.kind == kind]
            proven = {column.format.spelling for column in alike} - {None}
            # A file is written as the training file was, unless one of its columns shows otherwise.
            has_changed = any(c.format.spelling not in (None, self._earlier_spelling(c)) for c in alike)
            for column in alike:
                shown = proven if has_changed or not self._earlier_spelling(column) else set()
                column.format = replace(column.format, spelling=self._spelling(column, shown, lines))

    def _earlier_spelling(self, column: _Column) -> str | None:
        known = self.formats.get(column.values.name)
        return known.spelling if known else None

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
        written = without(stripped(as_text(cells)), {*(marks - AMBIGUOUS_MARKS), *self.options.missing})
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
            # In the target, a wrong guess would cost every row of a class.
            elsewhere = () if text.name == self.target else known_missing
            levels = ambiguous_marks_in(text) if as_spelled else marks_that_are_levels(text, elsewhere)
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
        are_many = sample.n_unique() > _MAX_CLOCK_LEVELS
        if (are_many or has_long_durations(sample)) and _mostly(parse_clock(sample).is_not_null(), sample):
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
        earlier = self._earlier_spelling(column)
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
            topic = "not_dates" if form.kind == "date" else "not_numbers"
            note_cells(self.notes, topic, text.filter(unparsed), lines.filter(unparsed))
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
            is_unseen = ~text.is_in(form.levels)
            note_cells(self.notes, "unseen", text.filter(is_unseen), lines.filter(is_unseen))
        return text


def _is_date(text: pl.Series) -> pl.Series:
    return parse_dates(text, "dmy").is_not_null() | parse_dates(text, "mdy").is_not_null()


def _spells_dates(cells: pl.Series) -> bool:
    sample = evenly_spaced_sample(stripped(as_text(cells)))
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
