"""A whole file as a table."""

from collections.abc import Sequence
from os import PathLike
from warnings import warn

import polars as pl

from arboleda.files.cells.columns import ColumnReader
from arboleda.files.cells.text import is_blank
from arboleda.files.names import find_all
from arboleda.files.notes import Note
from arboleda.files.options import DateOrder, ReadOptions
from arboleda.files.readers.any_format import open_table
from arboleda.files.readers.raw_table import Block, RawTable
from arboleda.messages.option_name import Option
from arboleda.messages.wording import Wording


def all_cells(raw: RawTable) -> Block:
    """Every row, less the columns that have neither a name nor a value."""
    blocks = list(raw.blocks)
    cells = pl.concat([block.cells for block in blocks])
    named = {place for place, name in enumerate(raw.header) if name}
    used = [place for place, column in enumerate(cells) if place in named or not is_blank(column)]
    # With no header a column is known by its position, so only the last ones may go.
    kept = [cells.to_series(place) for place in (used if named else range(used[-1] + 1))]
    return Block(pl.DataFrame(kept), pl.concat([block.lines for block in blocks]))


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: int | None = None,
    decimal: str | None = None,
    date_order: DateOrder | None = None,
    missing: Sequence[str | float] = (),
    categorical: Sequence[str] = (),
    keep_extremes: bool = False,
) -> pl.DataFrame:
    """Read CSV, TSV, Parquet or a workbook into a Polars frame of numbers, dates and strings.

    The layout and the spelling of numbers and dates are worked out from the file. Whatever was skipped or
    could not be read is reported in a warning. A file that reads in two ways raises a `ValueError` that
    names the argument that settles it.

    Parameters
    ----------
    sheet : the name of a workbook's sheet, or its position from 1.
    encoding, delimiter : those of a text file.
    header : the line that holds the column names, or 0 if none does.
    decimal : "." or ",".
    date_order : "dmy" or "mdy", for dates such as 01/02/2024.
    missing : further marks that mean no value, such as -200.
    categorical : columns to keep as they are spelled, although they look like numbers or dates, or hold NA.
    keep_extremes : whether a repeated number far from all others, such as -9999, is a value and not missing.
    """
    marks = [str(mark) for mark in ([missing] if isinstance(missing, str | int | float) else missing)]
    options = ReadOptions(sheet, encoding, delimiter, header, decimal, date_order, marks, keep_extremes)
    raw = open_table(path, options)
    block = all_cells(raw)
    if nameless := [name for name in raw.index if name.startswith("__") and name in block.cells]:
        raw.notes.extend(Note("stored_index", name) for name in nameless)
        block = Block(block.cells.drop(nameless), block.lines)
    wanted = [categorical] if isinstance(categorical, str) else categorical
    as_text = find_all(wanted, block.cells.columns, Option("categorical"))
    frame = ColumnReader(options, raw.dialect.get("delimiter"), raw.notes, as_text).typed(block)
    for note in raw.notes:
        warn(note.text(Wording()), stacklevel=2)
    return frame
