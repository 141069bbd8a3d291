"""Where the table starts among a file's first rows: below any titles, with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

from arboleda.files.names import distinct_names, folded, tidy
from arboleda.files.notes import Note
from arboleda.files.readers.expected import Expected
from arboleda.files.readers.header_names import fullest, merged_names
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.table.missing_marks import ALL_MARKS, MISSING_MARKS

HEAD_ROWS = 300
MAX_COLUMNS = 100_000
_PROFILED_COLUMNS = 200
_ROW_NAMES = "row_names"
_MOST_TITLE_ROWS = 50
_MOST_HEADER_ROWS = 4
_DASHES = re.compile(r"[-=_\u2013\u2014 ]+")

# Loosely a number, a date or a time. It only has to tell values from names.
_VALUE = re.compile(
    r"[-+\u2212($€£¥\s]*[.,]?\d[-+\d.,:/'\u2019eETZ\s]*(?:[%$€£¥)]|\s\S{1,5})?|[-+]?inf"
    r"|(?:\d{1,2}[- /])?[A-Za-z]{3,10}\.?[- /](?:\d{1,2},? )?\d{4}"
)


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


@dataclass(frozen=True)
class Layout:
    header: list[str]  # As written, with "" for a column that has no name.
    first_line: int  # Of the data, which may start with blank rows.
    notes: list[Note]
    header_words: Sequence[str] = ()  # The cells of a header of several rows.


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"The table has more than {MAX_COLUMNS:,} columns, which is the limit.")


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell]


def _distinct(row: Row) -> int:
    return len(set(_filled(row)))


class _Profile:
    """What the columns usually hold, by which a row is judged to be data or names."""

    def __init__(self, rows: Sequence[Row]) -> None:
        body = rows[min(len(rows) // 2, 10) :]
        self.usual_filled = median_high(len(_filled(row)) for row in body)
        self.width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
        places = range(self.width)
        half = _PROFILED_COLUMNS // 2
        self.of_values: list[int] = []
        self.of_words: dict[int, Counter[str]] = {}
        for place in sorted({*places[:half], *places[-half:]}):
            cells = [cell for row in body if (cell := _cell(row, place)) not in ALL_MARKS]
            if 2 * sum(map(is_value, cells)) > len(cells):
                self.of_values.append(place)
            elif cells:
                self.of_words[place] = Counter(_cell(row, place) for row in rows)

    def is_full(self, row: Row) -> bool:
        """Whether the row is too wide to be a title or a `key, value` line."""
        filled = len(_filled(row))
        # pandas writes no name for its index.
        filled += not row.cells[0] and filled == self.width - 1 and self.is_only_names(row)
        return 2 * filled > self.usual_filled and filled >= min(self.usual_filled, 3)

    def _evidence(self, row: Row) -> tuple[int, list[str], int]:
        """Words where values belong; values where they belong; words that come again in their column."""
        cells = [cell for place in self.of_values if (cell := _cell(row, place)) not in ALL_MARKS]
        values = [cell for cell in cells if is_value(cell)]
        recurring = sum(
            seen[cell] > 1 for place, seen in self.of_words.items() if (cell := _cell(row, place))
        )
        return len(cells) - len(values), values, recurring

    def is_only_names(self, row: Row) -> bool:
        words, values, recurring = self._evidence(row)
        return words > 0 and not values and (not recurring or words > 1)

    def continues_header(self, row: Row, above: Row) -> bool:
        """Whether the row holds units or finer names, and is not data with words in place of its numbers."""
        if self.width > 1 and (
            all(map(_DASHES.fullmatch, _filled(row))) or _are_years_of_a_group(row, above)
        ):
            return True
        if self.width == 1 or not self.is_only_names(row) or not MISSING_MARKS.isdisjoint(_filled(row)):
            return False
        if _distinct(row) > _distinct(above):
            return True
        words, _, recurring = self._evidence(row)
        labels = [cell for place in self.of_words if (cell := _cell(row, place)) not in ALL_MARKS]
        return all(cell[0] in "([" for cell in labels) or (words > 2 and not recurring)

    def could_be_header(self, row: Row) -> bool:
        words, values, recurring = self._evidence(row)
        if words > len(values):
            return True
        if not values:
            return not recurring or 2 * recurring < len(self.of_words)
        return not recurring and (words > 0 or _count_up(values))


def _cell(row: Row, place: int) -> str:
    return row.cells[place] if place < len(row.cells) else ""


def _count_up(values: list[str]) -> bool:
    """Whether these are column numbers from 0, or successive years: names that look like values."""
    if len(values) < 2 or not all(value.isdecimal() and len(value) <= 6 for value in values):
        return False
    first, *rest = map(int, values[: _PROFILED_COLUMNS // 2])
    starts_well = 1900 <= first <= 2100 or (first == 0 and len(values) > 2)
    return starts_well and rest == list(range(first + 1, first + 1 + len(rest)))


def _are_years_of_a_group(row: Row, above: Row) -> bool:
    are_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in _filled(row))
    fills_gap = any(cell and not _cell(above, place) for place, cell in enumerate(row.cells))
    return fills_gap and not row.cells[0] and are_years


def _start(rows: Sequence[Row], profile: _Profile) -> int:
    """The first row that is part of the table."""
    for index, row in enumerate(rows[1:10], 1):
        if profile.usual_filled != 2 or len(_filled(rows[index - 1])) > 2:
            break
        # In a table of two columns only the blank line tells `key, value` lines from data.
        above = rows[index - 1]
        after_blank = row.line > above.line + "".join(above.cells).count("\n") + 1
        if after_blank and profile.is_full(row) and profile.is_only_names(row):
            return index
    return next(index for index, row in enumerate(rows) if profile.is_full(row))


def _expected_header(rows: Sequence[Row], expected: Expected) -> range | None:
    """The rows that give the most of the expected names, if that is over half of them."""
    needed, others = ({*map(folded, names)} for names in (expected.names, expected.other_names))
    words = needed | {*map(folded, expected.header_words)}
    ranks: dict[range, tuple[int, int, int]] = {}
    for start, row in enumerate(rows[: _MOST_TITLE_ROWS if needed else 0]):
        if words.isdisjoint(map(folded, row.cells)):
            continue
        for end in range(start + 1, min(start + _MOST_HEADER_ROWS, len(rows)) + 1):
            merged = merged_names([row.cells for row in rows[start:end]])
            names = set(map(folded, distinct_names(merged, len(merged))))
            if 2 * len(needed & names) > len(needed):
                ranks[range(start, end)] = len(needed & names), len(others & names), start - end
    return max(ranks, key=ranks.__getitem__, default=None)


def _end_of_header(rows: Sequence[Row], start: int, end: int, profile: _Profile, expected: Expected) -> int:
    """The first row of data, below any finer names and units."""
    words, levels = set(expected.header_words), set(expected.levels) - ALL_MARKS
    while end < min(len(rows) - 1, start + _MOST_HEADER_ROWS) and (
        words.issuperset(_filled(rows[end]))
        or (levels.isdisjoint(rows[end].cells) and profile.continues_header(rows[end], rows[start]))
    ):
        end += 1
    return end


def _found_header(rows: Sequence[Row], profile: _Profile) -> range:
    """The rows of the header. If there are none, the range is empty and stops at the first row of data."""
    start = _start(rows, profile)
    if not profile.could_be_header(rows[start]):
        # With no header to mark the start, a sparse row of full width is data and not a title.
        while start and len(rows[start - 1].cells) == profile.width and _is_sparse_data(rows[start - 1]):
            start -= 1
        return range(start, start)
    end = _end_of_header(rows, start, start + 1, profile, Expected())
    while start and end - start < _MOST_HEADER_ROWS and _names_groups(rows[start - 1], rows[start]):
        start -= 1
    has_index_name = start + 1 < end < len(rows) - 1 and _names_the_index(rows[end], rows[start:end])
    return range(start, end + has_index_name)


def _names_the_index(row: Row, header: Sequence[Row]) -> bool:
    """Under a header of several rows, pandas gives the first column's name a row of its own."""
    is_nameless = not any(above.cells[0] for above in header)
    return is_nameless and _filled(row) == row.cells[:1] and not is_value(row.cells[0])


def _names_groups(row: Row, below: Row) -> bool:
    """Whether a sparse row just above the names completes them, where a title would not."""
    filled, names = _filled(row), _filled(below)
    if below.line > row.line + 1 or len(filled) < 2 or len(row.cells) != len(below.cells):
        return False
    fills_gap = any(cell and not name for cell, name in zip(row.cells, below.cells, strict=True))
    is_key_and_value = filled == row.cells[:2] and is_value(filled[1])
    return not is_key_and_value and (fills_gap or len(set(names)) < len(names))


def _is_sparse_data(row: Row) -> bool:
    return any(map(is_value, row.cells))


def _short_header(rows: Sequence[Row], profile: _Profile, header_line: int | None) -> int | None:
    """The index of a header that is one field short, as R writes it above rows that start with a name."""
    below = (index for index, row in enumerate(rows) if row.line > (header_line or 0))
    first = next((index for index in below if len(rows[index].cells) == profile.width), 0)
    header, data = rows[first - 1], rows[first:]
    if not first or len(header.cells) != profile.width - 1 or not all(header.cells):
        return None
    if 2 * sum(bool(_cell(row, profile.width - 1)) for row in data) <= len(data):
        return None  # The rows only end in a delimiter, or some in a remark.
    if header_line is not None:
        return first - 1 if header.line == header_line else None
    # One cell above two columns is a title, unless the rows are numbered.
    if profile.width == 2 and data[0].cells[0] != "1":
        return None
    shifted = Row(header.line, ["", *header.cells])
    return first - 1 if profile.could_be_header(shifted) and not profile.could_be_header(data[0]) else None


def _check_row_names(header: Row, data: Sequence[Row]) -> None:
    names = [row.cells[0] for row in data if len(row.cells) > len(header.cells)]
    if len(set(names)) < len(names):
        raise InputError(
            f"The header on line {header.line} has {len(header.cells)} fields and the rows have one more. "
            "Their first fields repeat, so they are not row names. Add the name that the header lacks."
        )


def find_layout(head: Sequence[Row], header_line: int | None, expected: Expected) -> Layout:
    """Lay out a table from its first rows."""
    check_width(max((len(row.cells) for row in head), default=0))
    rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in head]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise InputError("The file is empty.")
    lines, notes = [row.line for row in rows], []
    named = _expected_header(rows, expected) if header_line is None else None
    # In an excerpt, titles and footnotes may outnumber the rows of data.
    below = [row for row in rows[named.stop :] if len(_filled(row)) > 1] if named else []
    profile = _Profile([rows[named.start], *below] if named and below else rows)
    if (short := _short_header(rows, profile, header_line)) is not None:
        header, data = range(short, short + 1), short + 1
        _check_row_names(rows[short], rows[data:])
        rows[short] = Row(lines[short], [_ROW_NAMES, *rows[short].cells])
        notes.append(Note("row_names", value=_ROW_NAMES, line=lines[short]))
    elif named:
        header, data = named, _end_of_header(rows, named.start, named.stop, profile, expected)
    else:
        header = _found_header(rows, profile) if header_line is None else _given_header(lines, header_line)
        data = header.stop
    if data == len(rows):
        raise InputError("The file has a header but no rows of data.")

    if not header:
        notes += _titles_note(rows[:data])
        if header_line is None:
            notes.append(Note("no_header", line=lines[data], option=Option("header", lines[data])))
        # Blank rows are data only where they cannot be the space below a title.
        starts = [row.line for row in head if len(row.cells) == profile.width and not data]
        return Layout([""] * profile.width, min([*starts, lines[data]]), notes)
    cells = [row.cells for row in rows[header.start : data]]
    names = merged_names(cells[: len(header)])
    notes += _header_notes(rows[:data], header, names)
    first_line = next(row.line for row in head if row.line > lines[data - 1])
    words = sorted({cell for row in cells for cell in row if cell}) if len(cells) > 1 else []
    return Layout(names, first_line, notes, words)


def _given_header(lines: list[int], header_line: int) -> range:
    if header_line == 0:
        return range(0)
    if header_line not in lines:
        raise InputError(
            Option("header"), f": line {header_line} is blank, or not among the first {HEAD_ROWS} rows."
        )
    return range(lines.index(header_line), lines.index(header_line) + 1)


def _titles_note(rows: Sequence[Row]) -> list[Note]:
    option = Option("header")
    return [Note("above_header", value=_filled(rows[0])[0], count=len(rows), option=option)] if rows else []


def _header_notes(rows: Sequence[Row], header: range, names: list[str]) -> list[Note]:
    """On the rows above the data: those that were skipped, and those that were joined into names."""
    main = header.start + fullest([rows[index].cells for index in header])
    if list(filter(None, names)) == list(map(tidy, _filled(rows[main]))):
        header = range(main, main + 1)
    notes, option = _titles_note(rows[: header.start]), Option("header")
    if len(header) > 1:
        notes.append(Note("joined_header", line=rows[header.start].line, count=len(header), option=option))
    return notes + [Note("units_row", line=row.line, option=option) for row in rows[header.stop :]]
