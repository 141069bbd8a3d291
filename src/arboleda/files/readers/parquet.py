"""A Parquet file, or a folder of them, as blocks of cells that keep their stored types."""

import base64
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import polars.selectors as cs

from arboleda.files.names import listed, tidy
from arboleda.files.readers.layout import check_width
from arboleda.files.readers.parquet_folder import folder_parts
from arboleda.files.readers.raw_table import Block, RawTable
from arboleda.messages.errors import InputError

BLOCK_CELLS = 8_000_000


@dataclass(frozen=True)
class _Part:
    path: Path
    keys: Mapping[str, str | None]  # The columns that its folders' names stand for.
    has_offset_zone: bool

    def scan(self) -> pl.LazyFrame:
        if self.has_offset_zone:
            # Polars panics at a zone such as +05:30 unless this is set, and has no argument for it.
            # It stays set, as another thread may still be reading.
            os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
        table = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        stored = table.collect_schema()
        return table.with_columns(
            cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.replace_time_zone(None),
            *(pl.lit(value, pl.String).alias(key) for key, value in self.keys.items() if key not in stored),
        )


@dataclass(frozen=True)
class Span:
    """A run of rows, which any process that sees the files can read."""

    pieces: list[tuple[_Part, int, int]]  # Each file, with its first row here and how many.
    schema: pl.Schema  # Types that hold the values of every part of the table.
    first_line: int

    @property
    def paths(self) -> list[Path]:
        return [part.path for part, _, _ in self.pieces]

    @property
    def n_rows(self) -> int:
        return sum(n_rows for _, _, n_rows in self.pieces)

    def cells(self) -> pl.LazyFrame:
        with _naming_failures():
            pieces = [part.scan().slice(start, n_rows) for part, start, n_rows in self.pieces]
        return pl.concat([_aligned(piece, self.schema).cast(self.schema) for piece in pieces])

    def read(self, columns: list[pl.Expr] | None = None) -> Block:
        with _naming_failures():
            cells = self.cells().select(columns or pl.all()).collect()
        return Block(cells, pl.int_range(self.first_line, self.first_line + cells.height, eager=True))


def _aligned(table: pl.LazyFrame, schema: pl.Schema) -> pl.LazyFrame:
    """The columns in the schema's order. They are picked by position, as a name may look like a pattern."""
    places = {name: place for place, name in enumerate(table.collect_schema())}
    return (
        table if list(places) == schema.names() else table.select(pl.nth([*map(places.__getitem__, schema)]))
    )


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"The Parquet data cannot be read: {str(error).splitlines()[0]}") from None


class ParquetTable:
    def __init__(self, path: Path) -> None:
        self._lengths: list[tuple[_Part, int]] = []
        self.index: set[str] = set()  # The columns that pandas stored a frame's index in.
        schemas: dict[Path, pl.Schema] = {}
        with _naming_failures():
            for file, keys in (folder_parts(path) if path.is_dir() else {path.resolve(): {}}).items():
                metadata = pl.read_parquet_metadata(file)
                arrow_schema = base64.b64decode(metadata.get("ARROW:schema", ""))
                part = _Part(file, keys, re.search(rb"[-+]\d\d:?[1-5]\d\0", arrow_schema) is not None)
                table = part.scan()
                schemas[file] = table.collect_schema()
                check_width(len(schemas[file]))
                self._lengths.append((part, table.select(pl.len()).collect().item()))
                self.index |= _index_columns(metadata)
            self.schema = _common_schema(schemas)

    def spans(self) -> Iterator[Span]:
        step = max(BLOCK_CELLS // max(len(self.schema), 1), 1)
        pieces, room, line = [], step, 1
        for part, length in self._lengths:
            start = 0
            while start < length:
                n_rows = min(room, length - start)
                pieces.append((part, start, n_rows))
                start, room = start + n_rows, room - n_rows
                if not room:
                    yield Span(pieces, self.schema, line)
                    pieces, room, line = [], step, line + step
        if pieces:
            yield Span(pieces, self.schema, line)


def _index_columns(metadata: Mapping[str, str]) -> set[str]:
    # An index that only counts the rows is described by a dict, and not stored.
    columns = json.loads(metadata.get("pandas", "{}")).get("index_columns", ())
    return {name for name in columns if isinstance(name, str)}


def _common_schema(schemas: Mapping[Path, pl.Schema]) -> pl.Schema:
    """One part may have integers where another has floats, or no values at all, or another unit of time."""
    (first, common), *others = schemas.items()
    for path, schema in others:
        if schema == common:
            continue
        if differing := sorted(set(schema) ^ set(common)):
            raise InputError(f"Only one of {first} and {path} has the columns {listed(differing)}.")
        both = [pl.DataFrame(schema=common), pl.DataFrame(schema=schema)]
        common = pl.concat(both, how="diagonal_relaxed").schema
    return common


def open_parquet(path: Path) -> RawTable:
    table = ParquetTable(path)
    header = [tidy(name) for name in table.schema]
    blocks = (span.read() for span in table.spans())
    return RawTable(header, blocks, [], {"format": "parquet"}, index=[*map(tidy, table.index)])
