"""Writing a table as xlsx, where each cell has a type and so text is never run as a formula."""

import datetime
import math
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from arboleda.files.output.destination import naming_failures
from arboleda.messages.errors import InputError

MAX_ROWS = 1 << 20
_MAX_COLUMNS = 1 << 14
_MAX_CHARACTERS = (1 << 15) - 1
_MAX_WHOLE = 10**15  # A spreadsheet keeps 15 digits.
_INSTEAD = "Write .csv or .parquet instead."


def write_workbook(batches: Iterable[pl.DataFrame], draft: Path, output: str | PathLike[str]) -> None:
    """Rows wait in temporary files beside the draft, so memory does not grow. Errors name the `output`."""
    options = {"constant_memory": True, "tmpdir": draft.parent, "remove_timezone": True, "use_zip64": True}
    book = Workbook(draft, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"})
    sheet, line = book.add_worksheet(), 0
    try:
        for batch in batches:
            rows = batch.rows() if line else [tuple(batch.columns), *batch.rows()]
            if line + len(rows) > MAX_ROWS or batch.width > _MAX_COLUMNS:
                raise InputError(f"A sheet holds {MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. {_INSTEAD}")
            with naming_failures(output):
                for offset, row in enumerate(rows):
                    for place, value in enumerate(row):
                        _write_cell(sheet, line + offset, place, value)
            line += len(rows)
    finally:
        with naming_failures(output):
            try:
                book.close()
            except FileCreateError as error:
                raise error.args[0] from None


def _write_cell(sheet: Worksheet, line: int, place: int, value: Any) -> None:
    match value:
        case None:
            pass
        case bool() | datetime.date():
            sheet.write(line, place, value)
        case int() if abs(value) < _MAX_WHOLE:
            sheet.write_number(line, place, value)
        case float() if math.isfinite(value):
            sheet.write_number(line, place, value)
        case _:
            _write_text(sheet, line, place, str(value))


def _write_text(sheet: Worksheet, line: int, place: int, text: str) -> None:
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"A cell of a sheet holds {_MAX_CHARACTERS:,} characters. {_INSTEAD}")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_rich_string(line, place, text[0], text[1], text[2:])
    else:
        sheet.write_string(line, place, text)
