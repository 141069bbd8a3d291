"""The merged cells of an ods sheet, which calamine does not give."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import iterparse

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Place = tuple[int, int]


def ods_merges(path: Path, sheet: str) -> Iterator[tuple[Place, Place]]:
    """The first and the last cell of each merge of several rows, as a row and a column from 0."""
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as xml:
        row, name = 0, None
        for event, element in iterparse(xml, ("start", "end")):
            if (event, element.tag) == ("start", f"{_TABLE}table"):
                row, name = 0, element.get(f"{_TABLE}name")
            elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
                column = 0
                for cell in element if name == sheet else ():
                    height, width, copies = (
                        int(cell.get(f"{_TABLE}number-{count}", 1)) or 1
                        for count in ("rows-spanned", "columns-spanned", "columns-repeated")
                    )
                    if height > 1:
                        yield (row, column), (row + height - 1, column + width - 1)
                    column += copies
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                element.clear()
