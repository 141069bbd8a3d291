"""Any supported file as named columns of cells, block by block, with only the table's own rows."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from arboleda.files.names import distinct_names
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions
from arboleda.files.readers.data_rows import table_rows
from arboleda.files.readers.decoding import is_zipped_text
from arboleda.files.readers.expected import Expected
from arboleda.files.readers.other_formats import refuse_other_formats
from arboleda.files.readers.parquet import open_parquet
from arboleda.files.readers.raw_table import Block, RawTable
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(path: str | PathLike[str], options: ReadOptions, expected: Expected | None = None) -> RawTable:
    """Open a file by its content, whatever its extension."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"{path} is not a regular file. Save the table to one first.")
    start = b"PAR1"
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1 << 16)
    refuse_other_formats(start)
    is_workbook = start.startswith(_WORKBOOK_SIGNATURES) and not is_zipped_text(path)
    if options.sheet is not None and not is_workbook:
        raise InputError(Option("sheet"), f" is for workbooks, and {path.name} is not one.")
    if start.startswith(b"PAR1"):
        raw = open_parquet(path)
    else:
        if is_workbook:
            from arboleda.files.readers.workbook import open_workbook as open_format
        else:
            from arboleda.files.readers.delimited import open_delimited as open_format
        expected = expected or Expected()
        raw = open_format(path, options, expected)
        raw = replace(raw, blocks=table_rows(raw, options.keep_blank_rows, expected))
    return replace(raw, blocks=_named(raw))


def _named(raw: RawTable) -> Iterator[Block]:
    names: list[str] = []
    for block in raw.blocks:
        if not names:
            names = distinct_names(raw.header, block.cells.width)
            repeats = [(written, name) for written, name in zip(raw.header, names, strict=False) if written]
            raw.notes.extend(Note("repeated_name", old, value=new) for old, new in repeats if old != new)
        block.cells.columns = names
        yield block
    if not names:
        raise InputError("The file has a header but no rows of data.")
