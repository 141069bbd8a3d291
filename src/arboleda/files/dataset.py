"""A file as a learning problem: features, target, and the record of how both were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from arboleda.files.cells.columns import ColumnReader
from arboleda.files.cells.format import Format
from arboleda.files.names import find, find_all, unnamed
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions, Roles, Task
from arboleda.files.read_table import all_cells
from arboleda.files.readers.any_format import open_table
from arboleda.files.readers.raw_table import Block, RawTable
from arboleda.files.roles import infer_task, is_written_index, named_like_an_id, reason_to_ignore
from arboleda.files.target_column import (
    as_class_labels,
    as_regression_target,
    check_scale,
    note_lost_class,
    with_codes_apart,
)
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted

MIN_ROWS = 5


@dataclass(frozen=True)
class Dataset:
    X: pl.DataFrame
    y: np.ndarray
    task: Task
    roles: Roles  # With the file's own names for the columns.
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # Integer codes.
    times: np.ndarray | None = None  # Numbers that put the rows in order of time.
    lines: np.ndarray | None = None  # Where each row is in the file.
    features: dict[str, str] = field(default_factory=dict)  # Name to "number", "category" or "date".
    ignored: dict[str, str] = field(default_factory=dict)  # Name to reason.
    notes: list[Note] = field(default_factory=list)
    rows_left_out: int = 0
    source: dict[str, Any] = field(default_factory=dict)  # What a model keeps, to read later files alike.
    name: str = ""  # The file's, without its folder.
    written: Block | None = None  # If asked for, every row of the file with its cells as they are there.

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Dataset":
        per_row = {name: getattr(self, name) for name in ("y", "weights", "groups", "times", "lines")}
        taken = {name: values[rows] for name, values in per_row.items() if values is not None}
        return replace(self, X=self.X[rows], **taken)


def load_dataset(
    path: str | PathLike[str], roles: Roles, options: ReadOptions | None = None, keep_written: bool = False
) -> Dataset:
    """Read a file, leave out the rows with no target, and set aside the columns that cannot help."""
    options = options or ReadOptions()
    return replace(dataset_of(open_table(path, options), roles, options, keep_written), name=Path(path).name)


def dataset_of(raw: RawTable, roles: Roles, options: ReadOptions, keep_written: bool = False) -> Dataset:
    cells, lines = all_cells(raw)
    roles = _resolve(roles, cells.columns)
    reader = ColumnReader(
        options, raw.dialect.get("delimiter"), raw.notes, roles.categorical, target=roles.target
    )
    unread = set(roles.ignore) - {roles.weight, roles.group, roles.time}
    table = Block(reader.typed(Block(cells.drop(unread), lines)), lines)
    _check_kinds(roles, reader.formats)
    for needed in filter(None, [roles.target, roles.time]):
        table = rows_with(needed, table, raw.notes)
        if (count := len(table.lines)) < MIN_ROWS:
            raise InputError(f"Only {count} rows have a value of {quoted(needed)}; a fit needs {MIN_ROWS}.")
    written = cells[roles.target].filter(lines.is_in(table.lines.implode()))
    target = with_codes_apart(table.cells[roles.target], written, roles.task)
    task = roles.task or infer_task(target)
    if task == "classification":
        note_lost_class(target, cells[roles.target], options.missing, raw.notes)
        y = as_class_labels(target, cells[roles.target], raw.notes)
    else:
        y = as_regression_target(target, table.lines)

    ignored = _set_aside(cells.columns, table.cells, roles, reader.formats, _index(raw, table.cells))
    X = table.cells.drop(roles.target, *ignored, strict=False)
    formats = {column.name: with_levels(reader.formats[column.name], column) for column in X}
    notes = [note for note in raw.notes if note.column not in ignored]
    if roles.group is None:
        ids = [column.name for column in X if _is_repeated_id(column)]
        notes += [Note("repeated_id", name, option=Option("groups", text=name)) for name in ids]
    source = {
        **raw.dialect,
        "target": roles.target,
        "target_format": reader.formats[roles.target].as_dict(),
        "task": task,
        "columns": cells.columns,
        "has_header": any(raw.header),
        "header_words": list(raw.header_words),
        "totals": [note.other for note in raw.notes if note.topic == "totals_row"],
        "missing": list(options.missing),
        "keep_extremes": options.keep_extremes,
        "ids": [name for name, reason in ignored.items() if reason == "row id"],
        "formats": {name: form.as_dict() for name, form in formats.items()},
    }
    return Dataset(
        X,
        y,
        task,
        roles,
        weights=_weights(table.cells[roles.weight], table.lines) if roles.weight else None,
        groups=_group_codes(table.cells[roles.group]) if roles.group else None,
        times=table.cells[roles.time].to_physical().to_numpy() if roles.time else None,
        lines=table.lines.to_numpy(),
        features={name: form.kind for name, form in formats.items()},
        ignored=ignored,
        notes=notes,
        rows_left_out=len(lines) - len(y),
        source=source,
        written=Block(cells, lines) if keep_written else None,
    )


def _resolve(roles: Roles, names: Sequence[str]) -> Roles:
    single: dict[str, Any] = {
        role: find(wanted, names, Option(role))
        for role in ("target", "weight", "group", "time")
        if (wanted := getattr(roles, role)) is not None
    }
    several: dict[str, Any] = {
        role: find_all(getattr(roles, role), names, Option(role)) for role in ("ignore", "use", "categorical")
    }
    for role, name in single.items():
        if role != "target" and name == single["target"]:
            raise InputError(f"{quoted(name)} cannot be both --target and --{role}.")
    if single["target"] in several["ignore"]:
        raise InputError(f"{quoted(single['target'])} cannot be both --target and --ignore.")
    return replace(roles, **single, **several)


def _check_kinds(roles: Roles, formats: Mapping[str, Format]) -> None:
    allowed = [
        ("--target", roles.target, ["number"] if roles.task == "regression" else ["number", "category"]),
        ("--weight", roles.weight, ["number"]),
        ("--group", roles.group, ["number", "category", "date"]),
        ("--time", roles.time, ["date", "number"]),
    ]
    plural = {"number": "numbers", "category": "words", "date": "dates", "other": "nested or binary values"}
    for option, name, kinds in allowed:
        if name is not None and (kind := formats[name].kind) not in kinds:
            needs = " or ".join(plural[kind] for kind in kinds)
            raise InputError(f"{option}: {quoted(name)} holds {plural[kind]}, and this job needs {needs}.")


def rows_with(name: str, table: Block, notes: list[Note]) -> Block:
    present = table.cells[name].is_not_null()
    if not present.all():
        lacking = table.lines.filter(~present)
        notes.append(Note("lacking", name, line=lacking[0], count=len(lacking)))
    return table.filter(present)


def _weights(column: pl.Series, lines: pl.Series) -> np.ndarray:
    weights = column.cast(pl.Float64).to_numpy()
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(
            f"--weight: on line {lines[int(bad[0])]}, {quoted(column.name)} is missing, negative or infinite."
        )
    if not weights.any():
        raise InputError(f"--weight: {quoted(column.name)} is zero in every row.")
    check_scale(weights, f"--weight: {quoted(column.name)}")
    return weights


def _group_codes(column: pl.Series) -> np.ndarray:
    """A code for each group. A row with no group is a group of its own."""
    codes = column.rank("dense").cast(pl.Int64) - 1
    alone = column.drop_nulls().n_unique() + column.is_null().cum_sum().cast(pl.Int64) - 1
    codes = codes.fill_null(alone)
    if codes.max() == 0:
        raise InputError(f"--group: {quoted(column.name)} has one group, so none can be held out.")
    return codes.to_numpy()


def _index(raw: RawTable, table: pl.DataFrame) -> set[str]:
    """The columns that hold a data frame's index, which often tells the order that the rows were made in."""
    first = table.get_column(raw.header[0] or unnamed(1), default=None)
    is_index = first is not None and any(raw.header) and is_written_index(first, raw.header[0])
    return {*raw.index, *([raw.header[0] or unnamed(1)] if is_index else [])}


def _set_aside(
    names: list[str], table: pl.DataFrame, roles: Roles, formats: Mapping[str, Format], index: set[str]
) -> dict[str, str]:
    given = dict.fromkeys(roles.ignore, "asked to ignore") | {roles.weight: "weight", roles.group: "group"}
    reasons = {}
    for name in names:
        if name == roles.target or (name in roles.use and name not in roles.ignore):
            continue
        if name in given or formats[name].kind == "other":
            reasons[name] = given.get(name, "nested or binary")
            continue
        reason = "row id" if name in index else reason_to_ignore(table[name])
        if reason and (reason in ("empty", "constant") or name not in roles.categorical):
            reasons[name] = reason
    if len(reasons) < len(names) - 1:
        return reasons
    # With nothing else to learn from, 1, 2, 3, ... is the x of a curve.
    for name, reason in reasons.items():
        if reason == "row id" and formats[name].kind == "number" and not named_like_an_id(name):
            return {other: why for other, why in reasons.items() if other != name}
    aside = ", ".join(f"{quoted(name)} ({reason})" for name, reason in list(reasons.items())[:8])
    raise InputError(
        f"No column is left to learn from: {aside}. --use keeps a column that is set aside."
        if reasons
        else f"The table has no column but {quoted(roles.target)}. If it has more, name its --delimiter."
    )


def with_levels(form: Format, column: pl.Series) -> Format:
    return (
        replace(form, levels=column.drop_nulls().unique().sort().to_list())
        if form.kind == "category"
        else form
    )


def _is_repeated_id(column: pl.Series) -> bool:
    return named_like_an_id(column.name) and column.n_unique() >= max(10, len(column) / 100)
