"""One sheet of an xlsx, xls, xlsb or ods workbook, as the text cells that a CSV file of it would hold."""

import datetime
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from arboleda.files.names import find, listed
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions
from arboleda.files.readers.expected import Expected
from arboleda.files.readers.layout import HEAD_ROWS, Row, find_layout
from arboleda.files.readers.ods_merges import ods_merges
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


def _checked_format(path: Path) -> str:
    """Which kind of workbook this is, once it is known to be within the limits."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return "xls"
    with zipfile.ZipFile(path) as archive:
        parts, names = archive.infolist(), archive.namelist()
        is_excel = any(name.startswith("xl/") for name in names)
        if not is_excel and "content.xml" not in names:
            raise InputError(
                f"The file is a zip archive of {listed(names, 5)}, and not a workbook or one CSV file. "
                "Unpack it first."
            )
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
    return "ods" if not is_excel else "xlsb" if "xl/workbook.bin" in names else "xlsx"


def _as_text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
        return f"{'-' * (value.days < 0)}{hours}{str(rest).removeprefix('0')}"
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A stored 1.234 is not in doubt, so it must not look like text with a thousands point.
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


def _main_sheet(book: CalamineWorkbook, trained: str | None) -> str:
    """The first visible sheet that is not dwarfed by another, as a cover or a page of notes is."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not names:
        raise InputError("The workbook has no visible sheet of cells. Name one with ", Option("sheet"), ".")
    if len(names) == 1:
        return names[0]
    loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sizes = {sheet.name: sheet.height * sheet.width for sheet in loaded}
    least = min(max(sizes.values()) / 4, 200)
    return next(name for name, size in sizes.items() if size >= least or (size and name == trained))


def _fill_merged(rows: list[list[str]], merges: list[Any], corner: tuple[int, int], first_row: int) -> None:
    """Copy down the value of each cell of data that spans several rows of one column."""
    for (top, left), (bottom, right) in merges:
        start, place = top - corner[0], left - corner[1]
        if left == right and first_row <= start < len(rows) and 0 <= place < len(rows[0]):
            for row in rows[start + 1 : bottom - corner[0] + 1]:
                if row[place]:
                    break  # pandas writes ods merges that run over the next values.
                row[place] = rows[start][place]


def open_workbook(path: Path, options: ReadOptions, expected: Expected) -> RawTable:
    try:
        kind = _checked_format(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if options.sheet is None:
                name = _main_sheet(book, expected.sheet)
            else:
                name = find(options.sheet, names, Option("sheet"), "sheet")
            sheet = book.get_sheet_by_name(name, load_merged_cells=kind != "ods")
            merges = list(ods_merges(path, name)) if kind == "ods" else sheet.merged_cell_ranges
            cells, corner = [list(map(_as_text, row)) for row in sheet.to_python()], sheet.start or (0, 0)
    except PasswordError:
        raise InputError("The workbook has a password. Save a copy without one.") from None
    except (zipfile.BadZipFile, zlib.error, ParseError, CalamineError) as error:
        # Calamine gives one error for all of these.
        raise InputError(
            f"The workbook is damaged or cut short, or has a password or a cell far from the table ({error})."
        ) from None
    rows = [Row(line, row) for line, row in enumerate(cells, corner[0] + 1)]
    layout = find_layout(rows[:HEAD_ROWS], options.header, expected)
    notes = list(layout.notes)
    if options.sheet is None and len(names) > 1:
        notes.insert(0, Note("sheet", value=name, count=len(names), option=Option("sheet")))
    first_row = layout.first_line - corner[0] - 1
    _fill_merged(cells, merges, corner, first_row)
    blocks = iter([block_of_rows(rows[first_row:], len(layout.header))])
    dialect = {"format": kind, "sheet": name}
    return RawTable(layout.header, blocks, notes, dialect, header_words=layout.header_words)
