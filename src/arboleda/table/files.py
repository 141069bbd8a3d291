"""Any supported file as named columns of cells, block by block, with only the table's own rows."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from arboleda.table.grid import Block, Grid
from arboleda.table.layout import MAX_COLUMNS, is_value
from arboleda.table.names import tidy
from arboleda.table.options import ReadOptions
from arboleda.table.problems import InputError, Note

PARQUET_BLOCK_CELLS = 8_000_000

_TOTAL = re.compile(r"(grand |gran )?(totals?|totales|sum|suma)( general)?:?", re.IGNORECASE)


def open_table(path: str | PathLike[str], options: ReadOptions, expected: Collection[str] = ()) -> Grid:
    """Open a file by its content, whatever its extension. `expected` names help to find its header."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    if not (path.is_dir() or path.is_file()):
        raise InputError(f"{path} is not a regular file. Save the table to one first.")
    signature = b"PAR1"
    if path.is_file():
        with path.open("rb") as file:
            signature = file.read(4)
    if options.sheet is not None and signature != b"PK\x03\x04":
        raise InputError(f"--sheet is for xlsx workbooks, and {path.name} is not one.")
    if signature == b"\xd0\xcf\x11\xe0":
        raise InputError("The workbook is an old .xls file or has a password. Save it as plain xlsx or CSV.")
    if signature == b"PAR1":
        grid = _open_parquet(path)
    else:
        if signature == b"PK\x03\x04":
            from arboleda.table.workbook import open_workbook as open_grid
        else:
            from arboleda.table.delimited import open_delimited as open_grid
        grid = open_grid(path, options, expected)
        grid = replace(grid, blocks=_table_rows(grid))
    return replace(grid, blocks=_named(grid))


def parquet_parts(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path.resolve()]
    # Writers keep their own records under names that start with a dot or an underscore.
    parts = sorted(
        part
        for part in path.rglob("*")
        if part.suffix.lower() in (".parquet", ".parq", ".pq")
        and part.is_file()
        and not any(name[0] in "._" for name in part.relative_to(path).parts)
    )
    if nested := [part for part in parts if part.parent != path]:
        raise InputError(
            f"{path} has Parquet files in subfolders, such as {nested[0].parent}, and a table is read from "
            "one folder. Put its files in one, with any column that the subfolders' names stand for."
        )
    if not parts:
        raise InputError(f"{path} is a folder with no Parquet files in it.")
    return [part.resolve() for part in parts]


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    try:
        return query.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"The Parquet data cannot be read: {str(error).splitlines()[0]}") from None


def _open_parquet(path: Path) -> Grid:
    table = pl.scan_parquet(parquet_parts(path), glob=False)
    header = collect(table.head(0)).columns
    if len(header) > MAX_COLUMNS:
        raise InputError(f"The table has more than {MAX_COLUMNS:,} columns, which is the limit.")
    step = PARQUET_BLOCK_CELLS // max(len(header), 1)

    def blocks() -> Iterator[Block]:
        for start in range(0, collect(table.select(pl.len())).item(), step):
            cells = collect(table.slice(start, step))
            yield Block(cells, pl.int_range(start + 1, start + 1 + cells.height, eager=True))

    return Grid([tidy(name) for name in header], blocks(), [], {"format": "parquet"})


def _table_rows(grid: Grid) -> Iterator[Block]:
    """The blocks less blank rows and a last row of totals."""
    held = None
    for block in grid.blocks:
        block = block.filter(~_rows_equal(block.cells, [""] * block.cells.width))
        if block.cells.is_empty():
            continue
        if sum(map(bool, grid.header)) > 1 and (again := _rows_equal(block.cells, grid.header)).any():
            raise InputError(
                f"Line {block.lines.filter(again)[0]} repeats the header. "
                "If a second table starts there, save each in its own file; otherwise remove the line."
            )
        if held is not None:
            yield held
        held = block
    if held is not None:
        yield _without_totals(held, grid.notes)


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


def unnamed(position: int) -> str:
    return f"column_{position}"


def _named(grid: Grid) -> Iterator[Block]:
    names: dict[str, None] = {}
    for block in grid.blocks:
        for place in range(len(names), block.cells.width):
            written = grid.header[place] if place < len(grid.header) else ""
            name, copy = written or unnamed(place + 1), 1
            while name in names or (name != written and name in grid.header):
                copy += 1
                name = f"{written or unnamed(place + 1)}_{copy}"
            if written and copy > 1:
                grid.notes.append(Note("repeated_name", written, value=name))
            names[name] = None
        block.cells.columns = list(names)
        yield block
    if not names:
        raise InputError("The file has a header but no rows of data.")
