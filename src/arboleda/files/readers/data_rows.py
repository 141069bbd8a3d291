"""Which rows below a header are the table's own: not blank ones, totals or a second table."""

import re
from collections.abc import Iterator

import polars as pl

from arboleda.files.notes import Note, add_up
from arboleda.files.readers.layout import is_value
from arboleda.files.readers.raw_table import Block, RawTable
from arboleda.messages.errors import InputError

_TOTAL = re.compile(r"(grand |gran )?(totals?|totales|sum|suma)( general)?:?", re.IGNORECASE)


def table_rows(raw: RawTable, keep_blank: bool) -> Iterator[Block]:
    """The blocks less a last row of totals, and less blank rows: with `keep_blank`, only those at the end."""
    held = None
    for block in _up_to_last_filled(raw) if keep_blank else map(_filled, raw.blocks):
        if block.cells.is_empty():
            continue
        if sum(map(bool, raw.header)) > 1 and (again := _rows_equal(block.cells, raw.header)).any():
            raise InputError(
                f"Line {block.lines.filter(again)[0]} repeats the header. "
                "If a second table starts there, save each in its own file; otherwise remove the line."
            )
        if held is not None:
            yield held
        held = block
    if held is not None:
        yield _without_totals(held, raw.notes)


def _is_blank(block: Block) -> pl.Series:
    return _rows_equal(block.cells, [""] * block.cells.width)


def _filled(block: Block) -> Block:
    return block.filter(~_is_blank(block))


def _up_to_last_filled(raw: RawTable) -> Iterator[Block]:
    waiting: list[Block] = []  # Blank rows that no filled one has followed yet.
    for block in raw.blocks:
        is_blank = _is_blank(block)
        if is_blank.all():
            waiting.append(block)
            continue
        is_last = block.lines > block.lines.filter(~is_blank)[-1]
        _note_rows("blank_rows", [*waiting, block.filter(is_blank & ~is_last)], raw.notes)
        yield from waiting
        yield block.filter(~is_last)
        waiting = [block.filter(is_last)]
    _note_rows("blank_end", waiting, raw.notes)


def _note_rows(topic: str, blocks: list[Block], notes: list[Note]) -> None:
    for _, lines in blocks:
        if not lines.is_empty():
            add_up(notes, Note(topic, line=lines[0], count=len(lines)))


def _rows_equal(cells: pl.DataFrame, texts: list[str]) -> pl.Series:
    """Which rows hold just these texts. Most are ruled out by their first cell."""
    rows = pl.int_range(cells.height, eager=True)
    for place, text in enumerate(texts[: cells.width]):
        column = cells.to_series(place)
        column = column.gather(rows) if place else column
        rows = rows.filter(column.fill_null("").str.strip_chars() == text)
        if rows.is_empty():
            break
    return pl.repeat(False, cells.height, eager=True).scatter(rows, True)


def _without_totals(block: Block, notes: list[Note]) -> Block:
    words = {
        place: cell
        for place, cell in enumerate(block.cells.row(-1))
        if cell and cell.strip() and not is_value(cell.strip())
    }
    if len(words) != 1 or block.cells.height < 3:
        return block
    [(place, label)] = words.items()
    if not _TOTAL.fullmatch(label.strip()) or (block.cells.to_series(place) == label).sum() > 1:
        return block
    notes.append(Note("totals_row", value=label, line=block.lines[-1]))
    return Block(block.cells.head(-1), block.lines.head(-1))
