"""Where the table starts among a file's first rows: below any titles, with or without a header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

from arboleda.files.names import folded, tidy
from arboleda.files.notes import Note
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.table.missing_marks import ALL_MARKS, MISSING_MARKS

HEAD_ROWS = 300
MAX_COLUMNS = 100_000
_PROFILED_COLUMNS = 200
_ROW_NAMES = "row_names"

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


def _header_rows(rows: Sequence[Row], profile: _Profile, expected: Collection[str]) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the first row of data."""
    known = {folded(name) for name in expected}
    hits = [len(known.intersection(map(folded, row.cells))) for row in rows[:50]] if known else [0]
    named = 2 * max(hits) > len(known)
    start = hits.index(max(hits)) if named else _start(rows, profile)
    if not named and not profile.could_be_header(rows[start]):
        # With no header to mark the start, a sparse row of full width is data and not a title.
        while start and len(rows[start - 1].cells) == profile.width and _is_sparse_data(rows[start - 1]):
            start -= 1
        return None, start
    end = start + 1
    while end < min(len(rows) - 1, start + 3) and profile.continues_header(rows[end], rows[start]):
        end += 1
    if named:
        return start, end
    # Group names above, and units below, repeat or leave gaps where the names proper do not.
    return max(range(start, end), key=lambda index: _distinct(rows[index])), end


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


def find_layout(head: Sequence[Row], header_line: int | None, expected: Collection[str]) -> Layout:
    """Lay out a table from its first rows. `expected` are names that its header is likely to hold."""
    check_width(max((len(row.cells) for row in head), default=0))
    rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in head]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise InputError("The file is empty.")
    profile = _Profile(rows)
    lines = [row.line for row in rows]
    notes = []
    header = _short_header(rows, profile, header_line)
    if header is not None:
        data = header + 1
        _check_row_names(rows[header], rows[data:])
        rows[header] = Row(lines[header], [_ROW_NAMES, *rows[header].cells])
        notes.append(Note("row_names", value=_ROW_NAMES, line=lines[header]))
    elif header_line is None:
        header, data = _header_rows(rows, profile, expected)
    elif header_line == 0:
        header, data = None, 0
    elif header_line in lines:
        header = lines.index(header_line)
        data = header + 1
    else:
        raise InputError(
            Option("header"), f": line {header_line} is blank, or not among the first {HEAD_ROWS} rows."
        )
    if data == len(rows):
        raise InputError("The file has a header but no rows of data.")

    if above := rows[: data if header is None else header]:
        notes.append(
            Note("above_header", value=_filled(above[0])[0], count=len(above), option=Option("header"))
        )
    if header is None:
        if header_line is None:
            notes.append(Note("no_header", line=lines[data], option=Option("header", lines[data])))
        # Blank rows are data only where they cannot be the space below a title.
        starts = [row.line for row in head if len(row.cells) == profile.width and not above]
        return Layout([""] * profile.width, min([*starts, lines[data]]), notes)
    notes += [Note("units_row", line=line, option=Option("header")) for line in lines[header + 1 : data]]
    first_line = next(row.line for row in head if row.line > lines[data - 1])
    return Layout([tidy(cell) for cell in rows[header].cells], first_line, notes)
