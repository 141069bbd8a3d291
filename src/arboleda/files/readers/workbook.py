"""One sheet of an xlsx workbook, as the text cells that a CSV file of it would hold."""

import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from arboleda.files.names import find
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions
from arboleda.files.readers.layout import HEAD_ROWS, Row, find_layout
from arboleda.files.readers.raw_table import RawTable, block_of_rows
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option

MAX_UNPACKED_BYTES = 2 << 30
MAX_SHEET_CELLS = 100_000_000

_FAR_COLUMN = re.compile(rb"""\br=["']([A-Z]{2,3})\d""")
_ROW_NUMBER = re.compile(rb"""row\s[^>]*?\br=["'](\d+)""")


def _area(sheet: IO[bytes]) -> int:
    """At least the rectangle that a sheet's values span. The parser allocates all of it, however empty."""
    letters, rows = {b"Z"}, 0
    while xml := sheet.read(1 << 24):
        # Cells that only carry a style are not loaded.
        xml = re.sub(rb"<(?:\w+:)?(?:c|row)\s[^>]*/>", b"", xml)
        letters.update(_FAR_COLUMN.findall(xml))
        rows = max([rows, *map(int, _ROW_NUMBER.findall(xml))])
    last = max(letters, key=lambda name: (len(name), name))
    return rows * sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        if not any(part.filename.startswith("xl/") for part in parts):
            raise InputError("The file is a zip archive but not an xlsx workbook. Unpack it first.")
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, which is the limit. "
                "Save the sheet as CSV."
            )
        for part in parts:
            with archive.open(part) as xml:
                if "sheets/" in part.filename and _area(xml) > MAX_SHEET_CELLS:
                    raise InputError(
                        f"A sheet spans more than {MAX_SHEET_CELLS:,} cells, which is the limit. "
                        "Delete any stray cells far from the table."
                    )


def _as_text(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A stored 1.234 is not in doubt, so it must not look like text with a thousands point.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


def _main_sheet(book: CalamineWorkbook) -> str:
    """The first visible sheet that is not dwarfed by another, as a cover or a page of notes is."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not names:
        raise InputError("The workbook has no visible sheet of cells. Name one with ", Option("sheet"), ".")
    if len(names) == 1:
        return names[0]
    sizes = [sheet.height * sheet.width for sheet in map(book.get_sheet_by_name, names)]
    return next(name for name, size in zip(names, sizes, strict=True) if size >= min(max(sizes) / 4, 200))


def open_workbook(path: Path, options: ReadOptions, expected: Collection[str]) -> RawTable:
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if options.sheet is None:
                name = _main_sheet(book)
            else:
                name = find(options.sheet, names, Option("sheet"), "sheet")
            sheet = book.get_sheet_by_name(name)
            values, top = sheet.to_python(), (sheet.start or (0, 0))[0]
    except (zipfile.BadZipFile, zlib.error, CalamineError) as error:
        raise InputError(f"The workbook is damaged or cut short ({error}).") from None
    rows = [Row(line, list(map(_as_text, row))) for line, row in enumerate(values, top + 1)]
    layout = find_layout(rows[:HEAD_ROWS], options.header, expected)
    notes = list(layout.notes)
    if options.sheet is None and len(names) > 1:
        notes.insert(0, Note("sheet", value=name, count=len(names), option=Option("sheet")))
    block = block_of_rows(rows[layout.first_line - top - 1 :], len(layout.header))
    return RawTable(layout.header, iter([block]), notes, {"format": "xlsx", "sheet": name})
