"""A file's cells before they have types: what every format is first turned into."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from arboleda.files.notes import Note
from arboleda.files.readers.layout import Row


class Block(NamedTuple):
    """Some of a table's rows. A large file is read a block at a time."""

    cells: pl.DataFrame
    lines: pl.Series  # Where each row is in the file, for messages.

    def filter(self, keep: pl.Series) -> "Block":
        return self if keep.all() else Block(self.cells.filter(keep), self.lines.filter(keep))


@dataclass(frozen=True)
class RawTable:
    header: list[str]
    blocks: Iterator[Block]
    notes: list[Note]  # Grows while the blocks are read.
    dialect: dict[str, str]  # The format, with its encoding and delimiter, or its sheet.
    index: Collection[str] = ()  # The columns in which pandas stored a frame's index.
    header_words: Collection[str] = ()  # The cells of a header of several rows.


def block_of_rows(rows: Sequence[Row], width: int) -> Block:
    """Rows of text as a block, each cut or padded to `width`."""
    even = [cells if len(cells) == width else [*cells, *[""] * width][:width] for _, cells in rows]
    columns = zip(*even, strict=True) if even else [()] * width
    cells = pl.DataFrame([pl.Series(str(place), column, pl.String) for place, column in enumerate(columns)])
    return Block(cells, pl.Series([row.line for row in rows], dtype=pl.Int64))
