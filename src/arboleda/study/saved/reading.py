"""Giving a file's rows to a saved model, whether a command fitted it or Python did."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from arboleda.files.as_trained import Extra, read_as_trained
from arboleda.files.cells.format import Format, format_of_column
from arboleda.files.names import matches, tidy, unnamed
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.table.schema import Schema

_ABOUT_OUTPUT = ("blank_rows", "blank_end", "empty_lines")


def source_of(model: Any) -> dict[str, Any]:
    """How the training file was read, or for a model fitted in Python, what its schema tells of that."""
    if hasattr(model, "source_"):
        return model.source_
    schema = model.schema_
    names = schema.names or [unnamed(position + 1) for position in range(schema.n_features)]
    formats = {tidy(name): format_of_column(schema, place).as_dict() for place, name in enumerate(names)}
    return {"columns": list(formats), "has_header": schema.names is not None, "formats": formats}


def as_fitted(X: pl.DataFrame, schema: Schema) -> Any:
    """The columns under the model's own names, and categories such as 7 or True as values and not text."""
    columns = X.get_columns()
    for place, levels in enumerate(schema.levels):
        if levels and not any(isinstance(level, str) for level in levels):
            values = {str(level): level * 1 for level in levels}
            columns[place] = columns[place].replace_strict(
                [*values], pl.Series([*values.values()], strict=False), default=None
            )
    table = pl.DataFrame(dict(zip(schema.names or X.columns, columns, strict=True)))
    if schema.names is None:
        return np.array(table.rows(), object) if schema.has_categories else table.to_numpy()
    return table


@dataclass(frozen=True)
class Labelled:
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    target: str
    weight: str | None
    rows_left_out: int  # For having no target.
    notes: list[Note]


def read_labelled(
    model: Any, path: Path, options: ReadOptions, target: str | None = None, weight: str | None = None
) -> Labelled:
    """A whole file with its target. That and any weight are by default the training file's columns."""
    source = source_of(model)
    target = target or source.get("target")
    if target is None:
        raise InputError("The model was fitted in Python, and does not know its target. Give --target.")
    if matches(target, list(source["formats"])):
        raise InputError(f"--target: the model predicts from {quoted(target)}.")
    if not source["has_header"] and "target" not in source:
        if not target.isdecimal():
            raise InputError("The model knows its columns by position, so give --target as a position too.")
        columns = source["columns"].copy()
        columns.insert(int(target) - 1, target)
        source = source | {"columns": columns}
    extras = [Extra(target, Option("target"), _target_format(model, source))]
    if name := weight or getattr(model, "record_", {}).get("weight"):
        extras.append(Extra(name, Option("weight"), None, is_needed=weight is not None))
    file = read_as_trained(path, source, options, keep=[], extras=extras)
    table = pl.concat([X for X, _ in file.batches], how="vertical_relaxed")
    labelled, weight = table.filter(table[target].is_not_null()), name if name in table.columns else None
    if labelled.is_empty():
        raise InputError(f"No row has a value of {quoted(target)}, so there is nothing to score.")
    if weight and (labelled[weight].has_nulls() or not labelled[weight].dtype.is_numeric()):
        raise InputError(f"--weight: {quoted(weight)} needs a number in every row.")
    return Labelled(
        as_fitted(labelled.select(list(source["formats"])), model.schema_),
        labelled[target].to_numpy(),
        labelled[weight].to_numpy() if weight else None,
        target,
        weight,
        len(table) - len(labelled),
        [note for note in file.notes if note.topic not in _ABOUT_OUTPUT and note != Note("unseen", target)],
    )


def _target_format(model: Any, source: dict[str, Any]) -> Format | None:
    classes = np.ravel(getattr(model, "classes_", []))
    recorded = Format(**source["target_format"]) if "target_format" in source else None
    # Classes that are text were kept as they were written, unless they were numbers such as 0,5 or 2 kg.
    if classes.dtype.kind in "bOU" and not (recorded and (recorded.unit or recorded.spelling == ",")):
        return Format("category", levels=[str(label) for label in classes])
    return recorded
