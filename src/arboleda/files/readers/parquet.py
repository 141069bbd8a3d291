"""A Parquet file, or a folder of them, as blocks of cells that keep their stored types."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from arboleda.files.names import tidy
from arboleda.files.readers.layout import check_width
from arboleda.files.readers.raw_table import Block, RawTable
from arboleda.messages.errors import InputError

BLOCK_CELLS = 8_000_000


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


def open_parquet(path: Path) -> RawTable:
    table = pl.scan_parquet(parquet_parts(path), glob=False)
    header = collect(table.head(0)).columns
    check_width(len(header))
    step = BLOCK_CELLS // max(len(header), 1)

    def blocks() -> Iterator[Block]:
        for start in range(0, collect(table.select(pl.len())).item(), step):
            cells = collect(table.slice(start, step))
            yield Block(cells, pl.int_range(start + 1, start + 1 + cells.height, eager=True))

    return RawTable([tidy(name) for name in header], blocks(), [], {"format": "parquet"})
