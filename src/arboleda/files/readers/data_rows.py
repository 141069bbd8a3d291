"""Which rows below a header are the table's own: not blank ones, totals, footnotes or a second table."""

import re
from collections.abc import Iterator

import polars as pl

from arboleda.files.cells import text
from arboleda.files.notes import Note, add_up
from arboleda.files.readers.expected import Expected
from arboleda.files.readers.layout import is_value
from arboleda.files.readers.raw_table import Block, RawTable
from arboleda.files.readers.totals import without_totals
from arboleda.messages.errors import InputError

MOST_FOOTNOTES = 50
_FOOTNOTE = re.compile(
    r"[(\[]?(\d\d?|[a-z])[)\]/] +\w|[*†‡¹²³©]+( \w|\w+ |[a-z]{4})"
    r"|(source|note|fuente|fonte|nota)s? ?(:|\d+ ?[:.]|$)|[\w ]+:$",
    re.IGNORECASE,
)


def starts_like_a_footnote(cell: str) -> bool:
    return _FOOTNOTE.match(cell.strip()) is not None


def table_rows(raw: RawTable, keep_blank: bool, expected: Expected) -> Iterator[Block]:
    """The blocks less totals, footnotes and blank rows: with `keep_blank`, only the blank ones at the end."""
    blocks = _above_footnotes(raw, expected)
    held, is_first = None, True
    for block in _up_to_last_filled(blocks, raw.notes) if keep_blank else map(_filled, blocks):
        if block.cells.is_empty():
            continue
        if sum(map(bool, raw.header)) > 1 and (again := _rows_equal(block.cells, raw.header)).any():
            raise InputError(
                f"Line {block.lines.filter(again)[0]} repeats the header. "
                "If a second table starts there, save each in its own file; otherwise remove the line."
            )
        if held is not None:
            yield without_totals(held, _first_filled(held), False, expected, raw.notes) if is_first else held
            is_first = False
        held = block
    if held is not None:
        held = without_totals(held, -1, is_first, expected, raw.notes)
        yield without_totals(held, _first_filled(held), True, expected, raw.notes) if is_first else held


def _above_footnotes(raw: RawTable, expected: Expected) -> Iterator[Block]:
    last: list[Block] = []
    for block in raw.blocks:
        yield from last[:-1]
        last = [*last[-1:], block]
    if not last:
        return
    held = last[-1]
    if len(last) == 2 and held.cells.height <= 2 * MOST_FOOTNOTES:
        # The footnotes may have begun in the block before.
        held = Block(pl.concat([last[0].cells, held.cells]), pl.concat([last[0].lines, held.lines]))
    else:
        yield from last[:-1]
    if sum(map(bool, raw.header)) > 1 and (footnotes := _footnotes(_filled(held), expected)):
        line, remark = footnotes[0]
        raw.notes.append(Note("below_table", value=remark, line=line, count=len(footnotes)))
        held = held.filter(held.lines < line)
    yield held


def _footnotes(block: Block, expected: Expected) -> list[tuple[int, str]]:
    """The last rows, if they hold only a remark, with their lines. A row with only its id or name is data."""
    cells, lines = block.cells.tail(MOST_FOOTNOTES + 1), block.lines.tail(MOST_FOOTNOTES + 1)
    rows = [[cell.strip() for cell in row if cell and cell.strip()] for row in cells.rows()]
    place = next((place for place, column in enumerate(cells) if not text.is_blank(column)), 0)
    labels = [(cell or "").strip() for cell in cells.to_series(place)]
    # Whatever starts a full row is a level, even if it is like "a) Agree".
    full = max([2, *map(len, rows)])
    levels = {*expected.levels, *(row[0] for row in rows if len(row) == full)}
    start = len(rows)
    while start > 1 and _is_lone_text(labels[start - 1], rows[start - 1], cells.width, levels):
        start -= 1
    most_words = max((len(label.split()) for label in labels[:start]), default=0)
    first = None  # The latest row after a gap, which may be a heading such as "Notes".
    for row in range(start, len(rows)):
        first = row if lines[row] > lines[row - 1] + 1 else first
        if _is_remark(rows[row][0], most_words, is_apart=first is not None):
            return [(lines[k], rows[k][0]) for k in range(first or row, len(rows))]
    return []


def _is_lone_text(label: str, filled: list[str], width: int, levels: set[str]) -> bool:
    if is_value(filled[0]) or filled[0] in levels:
        return False
    if starts_like_a_footnote(filled[0]):
        return len(filled) < width and (filled[0][-1] == ":" or not any(map(is_value, filled[1:2])))
    return filled == [label]


def _is_remark(cell: str, most_words: int, is_apart: bool) -> bool:
    """Whether it is unlike the labels above it, which have up to `most_words`."""
    words = cell.split()
    is_longer, ends_a_sentence = len(words) > most_words, cell[-1] in ".:"
    if starts_like_a_footnote(cell) or (is_longer and ": " in cell):
        return True
    if is_apart:
        return is_longer or ends_a_sentence
    # A long name has capitals, but for words such as "de" and "of".
    n_lowercase = sum(word.islower() and len(word) > 3 for word in words)
    if ends_a_sentence:
        return is_longer and n_lowercase > 0
    return len(words) > max(2 * most_words, 3) and n_lowercase > 1


def _is_blank(block: Block) -> pl.Series:
    return _rows_equal(block.cells, [""] * block.cells.width)


def _first_filled(block: Block) -> int:
    return _is_blank(block).arg_min() or 0


def _filled(block: Block) -> Block:
    return block.filter(~_is_blank(block))


def _up_to_last_filled(blocks: Iterator[Block], notes: list[Note]) -> Iterator[Block]:
    waiting: list[Block] = []  # Blank rows that no filled one has followed yet.
    for block in blocks:
        is_blank = _is_blank(block)
        if is_blank.all():
            waiting.append(block)
            continue
        is_last = block.lines > block.lines.filter(~is_blank)[-1]
        _note_rows("blank_rows", [*waiting, block.filter(is_blank & ~is_last)], notes)
        yield from waiting
        yield block.filter(~is_last)
        waiting = [block.filter(is_last)]
    _note_rows("blank_end", waiting, notes)


def _note_rows(topic: str, blocks: list[Block], notes: list[Note]) -> None:
    for _, lines in blocks:
        if not lines.is_empty():
            add_up(notes, Note(topic, line=lines[0], count=len(lines)))


def _rows_equal(cells: pl.DataFrame, texts: list[str]) -> pl.Series:
    """Which rows hold just these texts. Most are ruled out by their first cell."""
    rows = pl.int_range(cells.height, eager=True)
    for place, wanted in enumerate(texts[: cells.width]):
        column = cells.to_series(place)
        column = column.gather(rows) if place else column
        rows = rows.filter(column.fill_null("").str.strip_chars() == wanted)
        if rows.is_empty():
            break
    return pl.repeat(False, cells.height, eager=True).scatter(rows, True)
