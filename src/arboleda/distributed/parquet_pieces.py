"""A folder of Parquet files as pieces that the workers read. A sample settles what each column is."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from dask.task_spec import DataNode, Task, TaskRef

from arboleda.distributed.cluster import Cluster, unique
from arboleda.distributed.pieces import Piece, Pieces
from arboleda.files.cells.columns import ColumnReader
from arboleda.files.cells.format import Format
from arboleda.files.dataset import Dataset, dataset_of, rows_with, with_levels
from arboleda.files.names import find
from arboleda.files.notes import Note, add_up
from arboleda.files.options import ReadOptions, Roles
from arboleda.files.readers.any_format import open_table
from arboleda.files.readers.parquet import ParquetTable, Span
from arboleda.files.readers.raw_table import Block
from arboleda.files.target_column import MAX_CLASSES
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option

SAMPLE_CELLS = 2_000_000
_FEWEST_SAMPLE_ROWS = 1000
_LEVELS_TO_KEEP = 10


def _read(span: Span, names: list[str], wanted: list[str]) -> Block:
    if absent := [path for path in span.paths if not path.is_file()]:
        raise InputError(f"A worker cannot find {absent[0]}. Each needs the folder at this same path.")
    return span.read([pl.nth(names.index(name)).alias(name) for name in wanted])


@dataclass(frozen=True)
class _Reading:
    """How every span is read: as the sample was."""

    names: list[str]
    options: ReadOptions
    roles: Roles
    formats: dict[str, Format]
    features: list[str]
    target_type: Any


def read_folder(cluster: Cluster, path: Path, roles: Roles, options: ReadOptions) -> tuple[Dataset, Pieces]:
    """The sample as a dataset, and the whole table in pieces."""
    raw = open_table(path, options)
    names = next(raw.blocks).cells.columns
    spans = list(ParquetTable(path).spans())
    block = _sample(cluster, spans, names, find(roles.target, names, Option("target")))
    sample = dataset_of(replace(raw, blocks=iter([block])), roles, options)

    roles = sample.roles
    used = list(dict.fromkeys(filter(None, [*sample.features, roles.target, roles.weight, roles.group])))
    reader = ColumnReader(options, None, [], roles.categorical, target=roles.target)
    typed = reader.typed(Block(block.cells.select(used), block.lines))
    formats = {column.name: with_levels(reader.formats[column.name], column) for column in typed}
    target_type = pl.Series(sample.y[:1]).dtype
    reading = _Reading(names, options, roles, formats, [*sample.features], target_type)

    shared, name = unique("reading"), unique("piece")
    tasks = {(name, i): Task((name, i), _piece, span, TaskRef(shared)) for i, span in enumerate(spans)}
    return sample, Pieces({shared: DataNode(shared, reading), **tasks}, list(tasks))


def _sample(cluster: Cluster, spans: list[Span], names: list[str], target: str) -> Block:
    n_rows = sum(span.n_rows for span in spans)
    share = max(SAMPLE_CELLS // len(names), _FEWEST_SAMPLE_ROWS) / n_rows
    drawn: list[Block] = []
    rare: list[Block] = []
    for future in cluster.ahead((cluster.submit(_draw, span, names, target, share) for span in spans), 2):
        random_rows, rare_rows = future.result()
        drawn.append(random_rows)
        rare = [_rare_rows(_joined([*rare, rare_rows]), target)]
    cells, lines = _joined([*drawn, *rare])
    once = np.unique(lines.to_numpy(), return_index=True)[1]
    columns = [_renumbered(column, n_rows) if share < 1 else column for column in cells[once]]
    return Block(pl.DataFrame(columns), lines[once])


def _draw(span: Span, names: list[str], target: str, share: float) -> tuple[Block, Block]:
    block = _read(span, names, names)
    is_drawn = np.random.default_rng(span.first_line).random(len(block.lines)) < share
    return block.filter(pl.Series(is_drawn)), _rare_rows(block, target)


def _rare_rows(block: Block, target: str) -> Block:
    """The rows that a random sample could miss and so mislead: each class, and each column's rare values."""
    rows: set[int | None] = set()
    for column in block.cells:
        if column.dtype.is_numeric():
            column = column.fill_nan(None) if column.dtype.is_float() else column
            rows |= {column.arg_min(), column.arg_max(), column.is_null().arg_max()}
        if column.dtype.is_nested() or column.dtype == pl.Null:
            continue
        if column.name == target:
            rows.update(column.arg_unique().head(MAX_CLASSES + 2))
        elif not column.dtype.is_numeric():
            rows.update(column.arg_unique().head(_LEVELS_TO_KEEP))
    kept = sorted(row for row in rows if row is not None)
    return Block(block.cells[kept], block.lines[kept])


def _joined(blocks: list[Block]) -> Block:
    cells, lines = zip(*blocks, strict=True)
    return Block(pl.concat(cells, how="vertical_relaxed", rechunk=True), pl.concat(lines))


def _renumbered(column: pl.Series, n_rows: int) -> pl.Series:
    """A column that numbers the table's rows is made to number the sample's, so that it is seen for an id."""
    if not column.dtype.is_numeric() or column.n_unique() < len(column):
        return column
    values = column.cast(pl.Float64).to_numpy()
    is_numbering = (values == values.round()).all() and 0.9 * n_rows < np.ptp(values) + 1 <= 1.1 * n_rows
    return column.rank("ordinal") if is_numbering else column


def _piece(span: Span, reading: _Reading) -> Piece:
    roles, notes = reading.roles, list[Note]()
    block = _read(span, reading.names, [*reading.formats])
    reader = ColumnReader(reading.options, None, notes, roles.categorical, reading.formats)
    cells, lines = rows_with(roles.target, Block(reader.typed(block), block.lines), notes)
    y = cells[roles.target].cast(reading.target_type).to_numpy()
    weights = cells[roles.weight].cast(pl.Float64).to_numpy() if roles.weight else None
    # A row with no group is a group of its own.
    groups = (
        cells[roles.group].cast(pl.String).fill_null("\n" + lines.cast(pl.String)) if roles.group else None
    )
    found = [note for note in notes if note.count and note.topic != "unseen"]
    return Piece(
        cells.select(reading.features), y, weights, None if groups is None else groups.to_numpy(), found
    )


def all_notes(sample: list[Note], pieces: list[Note]) -> list[Note]:
    """What the sample decided, and what the pieces counted, added up."""
    totals = [note for note in sample if not note.count]
    for note in pieces:
        add_up(totals, note)
    return totals
