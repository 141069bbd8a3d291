"""Delimited text as blocks of text cells. No row is dropped or padded unannounced."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import polars as pl

from arboleda.files.names import folded
from arboleda.files.notes import Note, add_up
from arboleda.files.options import ReadOptions
from arboleda.files.readers.data_rows import MOST_FOOTNOTES, starts_like_a_footnote
from arboleda.files.readers.decoding import decoding_errors, encoding_of, open_text
from arboleda.files.readers.expected import Expected
from arboleda.files.readers.layout import HEAD_ROWS, MAX_COLUMNS, Layout, Row, find_layout
from arboleda.files.readers.raw_table import Block, RawTable, block_of_rows
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted

BLOCK_CHARACTERS = 16 << 20
MAX_LINE_CHARACTERS = 16 << 20
_DELIMITERS = "\t;,|"  # On a tie the first wins: a comma among tabs or semicolons is a decimal mark.


def _next_line(text: IO[str]) -> str:
    line = text.readline(MAX_LINE_CHARACTERS)
    if len(line) == MAX_LINE_CHARACTERS:
        raise InputError(f"A line is longer than {MAX_LINE_CHARACTERS:,} characters, which is the limit.")
    return line


def _rows(lines: Iterable[str], delimiter: str, line: int = 1, *, checked: bool = True) -> Iterator[Row]:
    """Split lines into rows, each with the number of the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    try:
        for cells in csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True):
            if checked and len(taken) > 1:
                # A stray quote swallows the rows after it; only a well-formed cell may span lines.
                list(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield Row(line, cells)
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(f"Line {line} opens a quote that is not closed properly.") from None


def _head_lines(path: Path, encoding: str) -> list[str]:
    lines: list[str] = []
    size = 0
    with open_text(path, encoding) as text:
        while len(lines) < 3 * HEAD_ROWS and size < MAX_LINE_CHARACTERS // 4 and (line := _next_line(text)):
            lines.append(line if lines else line.removeprefix("\ufeff"))
            size += len(line) if len(lines) > 3 else 0
    return lines


def _delimiter_of(lines: list[str], expected: Expected) -> str:
    """The delimiter that shows the most expected names, or else gives the most rows of one width."""
    known = set(map(folded, expected.names))

    def agreement(delimiter: str) -> tuple[int, int]:
        rows = list(islice(_rows(lines, delimiter, checked=False), HEAD_ROWS))
        widths = Counter(len(cells) for _, cells in rows if any(cells))
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))
        names = (folded(cell) for _, cells in rows[: 20 if known else 0] for cell in cells)
        return len(known.intersection(names)), count if width > 1 else 0

    scores = {delimiter: agreement(delimiter) for delimiter in _DELIMITERS}
    return max(scores, key=scores.__getitem__) if len(set(scores.values())) > 1 or scores[","][1] else ","


class _Splitter:
    """Splits the lines below the header: with Polars where they are regular, else row by row."""

    def __init__(
        self, delimiter: str, layout: Layout, width: int, notes: list[Note], note_empty: bool
    ) -> None:
        self.delimiter, self.width, self.notes, self.note_empty = delimiter, width, notes, note_empty
        self.line = layout.first_line
        self.required = max((place for place, name in enumerate(layout.header, 1) if name), default=width)
        self.loose_lines: list[Row] = []  # A footnote if nothing follows them, and otherwise a fault.
        self.empty_lines: list[int] = []  # Since the last row.

    def blocks(self, path: Path, encoding: str) -> Iterator[Block]:
        with decoding_errors(path, encoding), open_text(path, encoding) as text:
            for _ in range(self.line - 1):
                _next_line(text)
            while chunk := text.read(BLOCK_CHARACTERS).removeprefix("\ufeff") + _next_line(text):
                yield self._regular(chunk) or self._row_by_row(chunk, text)
        if self.loose_lines:
            line, cells = self.loose_lines[0]
            self.notes.append(Note("below_table", value=cells[0], line=line, count=len(self.loose_lines)))

    def _regular(self, chunk: str) -> Block | None:
        """The block, if every line of the chunk is provably one row of full width."""
        # In a table of one column, an empty line is a row with no value.
        body = chunk.rstrip("\n") if self.width > 1 else chunk.removesuffix("\n")
        data, mark = f"{body}\n".encode(), self.delimiter.encode()
        has_quotes = b'"' in data
        if self.loose_lines or (has_quotes and (mark + b' "' in data or data.count(b'"') % 2)):
            return None
        schema = {str(place): pl.String for place in range(self.width)}
        try:
            cells = pl.read_csv(data, has_header=False, separator=self.delimiter, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        # Polars refuses long rows but pads short ones, which counting the delimiters reveals.
        marks, n_lines = data.count(mark), data.count(b"\n")
        if has_quotes:
            marks -= sum(cells.select(pl.all().str.count_matches(self.delimiter, literal=True).sum()).row(0))
        if cells.height != n_lines or marks != cells.height * (self.width - 1):
            return None
        lines = pl.int_range(self.line, self.line + cells.height, eager=True)
        self._note_empty_lines()
        end = self.line + n_lines
        self.line = end + len(chunk) - len(body) - 1
        self.empty_lines += range(end, self.line)
        return Block(cells, lines)

    def _note_empty_lines(self) -> None:
        if self.empty_lines and self.note_empty:
            add_up(self.notes, Note("empty_lines", line=self.empty_lines[0], count=len(self.empty_lines)))
        self.empty_lines.clear()

    def _row_by_row(self, chunk: str, text: IO[str]) -> Block:
        lines = io.StringIO(chunk).readlines()
        first, consumed = self.line, 0

        def counted() -> Iterator[str]:
            # The last row may go on past the chunk, in a quoted cell.
            nonlocal consumed
            for line in chain(lines, iter(lambda: _next_line(text), "")):
                consumed += 1
                yield line

        rows = []
        for row in _rows(counted(), self.delimiter, first):
            if (len(row.cells) == self.width and not self.loose_lines) or self._is_data(row):
                self._note_empty_lines()
                rows.append(row)
            if consumed >= len(lines):
                break
        self.line += consumed
        return block_of_rows(rows, self.width)

    def _is_data(self, row: Row) -> bool:
        if not "".join(row.cells).strip():
            if len(row.cells) < 2 <= self.width:
                self.empty_lines.append(row.line)
                return False
            return not self.loose_lines
        is_remark = len(row.cells) == 1 or starts_like_a_footnote(row.cells[0])
        if is_remark and len(row.cells) < self.required and len(self.loose_lines) < MOST_FOOTNOTES:
            self.loose_lines.append(row)
            return False
        if self.loose_lines:
            line, cells = self.loose_lines[0]
            raise InputError(
                f"Line {line}, {quoted(cells[0])}, interrupts the table. "
                "If a second table starts there, save each in its own file; otherwise remove the line."
            )
        if len(row.cells) < self.required or "".join(row.cells[self.width :]).strip():
            raise InputError(
                f"Line {row.line} has {len(row.cells)} fields where the table has {self.required}. "
                f"Look there for a missing or extra {quoted(self.delimiter)}."
            )
        return True


def open_delimited(path: Path, options: ReadOptions, expected: Expected) -> RawTable:
    with decoding_errors(path, options.encoding):
        encoding = options.encoding or encoding_of(path, options.code_page)
    with decoding_errors(path, encoding):
        lines = _head_lines(path, encoding)
    if lines and lines[0].count("\0") > 10:
        raise InputError(
            "The file is not a table in CSV, TSV, Parquet or xlsx, or needs its ", Option("encoding"), "."
        )
    delimiter = options.delimiter
    if lines and len(lines[0].strip("\n")) == 5 and lines[0].lower().startswith("sep="):
        delimiter, lines[0] = delimiter or lines[0][4], "\n"  # Excel's way to name the delimiter.
    delimiter = delimiter or _delimiter_of(lines, expected)
    head = list(islice(_rows(lines, delimiter, checked=False), HEAD_ROWS))
    layout = find_layout(head, options.header, expected)
    # Rows may end in more empty fields than the header does.
    spare = [len(cells) for line, cells in head if line >= layout.first_line and cells and not cells[-1]]
    width = len(layout.header)
    if 2 * len(spare) > len(head):
        width = min(max(width, min(spare)), MAX_COLUMNS)
    notes = list(layout.notes)
    if options.encoding is None and encoding == "cp850" != options.code_page:
        notes.insert(0, Note("encoding", value=encoding, option=Option("encoding")))
    blocks = _Splitter(delimiter, layout, width, notes, options.keep_blank_rows).blocks(path, encoding)
    dialect = {"format": "text", "encoding": encoding, "delimiter": delimiter}
    return RawTable(layout.header, blocks, notes, dialect, header_words=layout.header_words)
