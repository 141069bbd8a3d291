"""The `predict` job: a file of new rows to a file of predictions, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from arboleda.files.as_trained import Batch, read_as_trained
from arboleda.files.names import tidy, unnamed
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions
from arboleda.files.output.destination import check_output
from arboleda.files.output.write_table import write_table
from arboleda.messages.errors import InputError
from arboleda.table.schema import Schema

Batches = Iterable[Batch]
PredictBatch = Callable[[Any, pl.DataFrame, list[pl.Series]], pl.DataFrame]
"""From a model, its columns and the kept ones, to rows of output."""
MapBatches = Callable[[PredictBatch, Any, Batches], Iterator[pl.DataFrame]]
"""Applies that function and a model to each batch in order: in this process, or on a cluster."""


@dataclass(frozen=True)
class Predictions:
    rows: int
    notes: list[Note]


def map_locally(predict_batch: PredictBatch, model: Any, batches: Batches) -> Iterator[pl.DataFrame]:
    return (predict_batch(model, X, kept) for X, kept in batches)


def predict_file(
    model: Any,
    path: str | PathLike[str],
    output: str | PathLike[str],
    options: ReadOptions | None = None,
    *,
    keep: Sequence[str] | None = None,
    probabilities: bool = False,
    interval: float | None = None,
    map_batches: MapBatches = map_locally,
) -> Predictions:
    """Write one row for each row of the file, in order: the kept columns, then the predictions."""
    check_output(output, path)
    if probabilities and not hasattr(model, "predict_proba"):
        raise InputError("--probabilities needs a model of classes, and this one predicts numbers.")
    if interval is not None and not hasattr(model, "predict_interval"):
        raise InputError("--interval needs a model of numbers that was fitted with --model quantile.")
    if interval is not None and not 0 < interval < 1:
        raise InputError(f"--interval is a share between 0 and 1, such as 0.9, not {interval:g}.")
    file = read_as_trained(path, _source_of(model), options or ReadOptions(), keep)
    rows = 0

    def batches() -> Iterator[pl.DataFrame]:
        nonlocal rows
        predict_batch = partial(_output_rows, probabilities=probabilities, interval=interval)
        for batch in map_batches(predict_batch, model, file.batches):
            rows += batch.height
            yield batch

    output_notes = write_table(batches(), output)
    return Predictions(rows, file.notes + output_notes)


def _output_rows(
    model: Any, X: pl.DataFrame, kept: list[pl.Series], probabilities: bool, interval: float | None
) -> pl.DataFrame:
    predictions = prediction_columns(model, X, probabilities, interval)
    taken = {column.name for column in predictions}
    renamed = []
    for column in kept:
        name = column.name
        while name in taken:
            name = f"input_{name}"
        taken.add(name)
        renamed.append(column.alias(name))
    return pl.DataFrame([*renamed, *predictions])


def prediction_columns(
    model: Any, X: pl.DataFrame, probabilities: bool, interval: float | None
) -> list[pl.Series]:
    table = _as_fitted(X, model.schema_)
    if model.schema_.names is None:
        table = np.array(table.rows(), object) if model.schema_.has_categories else table.to_numpy()
    predicted = model.predict(table)
    if predicted.ndim > 1:
        if probabilities:
            raise InputError("--probabilities needs a model with one target.")
        return [pl.Series(f"prediction_{k}", column.tolist()) for k, column in enumerate(predicted.T, 1)]
    columns = [pl.Series("prediction", predicted.tolist() if predicted.dtype == object else predicted)]
    if probabilities:
        by_class = model.predict_proba(table).T
        columns += [
            pl.Series(f"probability_{label}", p) for label, p in zip(model.classes_, by_class, strict=True)
        ]
    if interval is not None:
        lower, upper = model.predict_interval(table, coverage=interval).T
        columns += [pl.Series("lower", lower), pl.Series("upper", upper)]
    return columns


def _source_of(model: Any) -> dict[str, Any]:
    """How the training file was read, or for a model fitted in Python, what its schema tells of that."""
    if hasattr(model, "source_"):
        return model.source_
    schema = model.schema_
    names = schema.names or [unnamed(position + 1) for position in range(schema.n_features)]
    formats = {
        tidy(name): {"kind": "quantity"}
        if levels is None
        else {"kind": "category", "levels": [*map(str, levels)]}
        for name, levels in zip(names, schema.levels, strict=True)
    }
    return {"columns": list(formats), "has_header": schema.names is not None, "formats": formats}


def _as_fitted(X: pl.DataFrame, schema: Schema) -> Any:
    """The columns under the model's own names, and categories such as 7 or True as values and not text."""
    columns = X.get_columns()
    for place, levels in enumerate(schema.levels):
        if levels and not any(isinstance(level, str) for level in levels):
            values = {str(level): level * 1 for level in levels}
            columns[place] = columns[place].replace_strict(
                [*values], pl.Series([*values.values()], strict=False), default=None
            )
    return pl.DataFrame(dict(zip(schema.names or X.columns, columns, strict=True)))
