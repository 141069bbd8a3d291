"""A caller's X and y as the `Dataset` that a file would give. Every column is used."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing

from arboleda.estimators.common.targets import as_numbers, as_targets, find_classes
from arboleda.files.dataset import Dataset
from arboleda.files.options import Roles, Task
from arboleda.files.target_column import MAX_CLASSES, check_scale
from arboleda.insight.task import forest_for
from arboleda.methods.problem import checked_weights
from arboleda.table.frames import as_labels, as_table, numbers_if_all
from arboleda.table.schema import Schema


@dataclass(frozen=True)
class InMemoryDataset(Dataset):
    """A copy of the caller's table, in which every column has a name and every category is text."""

    schema: Schema = field(kw_only=True)  # The caller's own.

    def callers_schema(self, learned: Schema) -> Schema:
        """What a model learned of this copy, in terms of the caller's table."""
        levels = []
        for texts, own in zip(learned.levels, self.schema.levels, strict=True):
            by_text = {str(level): level for level in own or ()}
            levels.append(texts and tuple(by_text[str(text)] for text in texts))
        return replace(self.schema, levels=tuple(levels), labels=None)


@dataclass(frozen=True)
class CallersRows(Dataset):
    """The caller's X as it is, of any type."""

    def take(self, rows: np.ndarray) -> Dataset:
        positions = Dataset.take(replace(self, X=np.arange(len(self))), rows)  # type: ignore[arg-type]
        return replace(positions, X=_safe_indexing(self.X, rows))


def in_memory_dataset(
    X: Any, y: Any, task: Task | None = None, sample_weight: Any = None, groups: Any = None, times: Any = None
) -> InMemoryDataset:
    if hasattr(X, "tocsr"):
        raise TypeError("A comparison takes a dense X: pass X.toarray().")
    schema, frame, features = _frame(X)
    rows = callers_rows(frame, y, task, sample_weight, groups, times)
    return InMemoryDataset(**vars(replace(rows, features=features)), schema=schema)


def callers_rows(
    X: Any, y: Any, task: Task | None = None, sample_weight: Any = None, groups: Any = None, times: Any = None
) -> CallersRows:
    n_rows = np.shape(X)[0]
    targets = as_targets(y, n_rows, "Cross-validation", False, False)[:, 0]
    task = "classification" if is_classifier(forest_for(y, task)) else "regression"
    if task == "regression":
        targets = as_numbers(targets, "Regression")
        check_scale(targets, "y")
    elif (n_classes := len(find_classes(targets)[0])) > MAX_CLASSES:
        raise ValueError(f"y has {n_classes:,} different values, and the limit is {MAX_CLASSES:,} classes.")
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    if weights is not None:
        check_scale(weights, "sample_weight")
    roles = Roles(
        _name(y, "y") or "y",
        weight=_name(sample_weight, "sample_weight"),
        group=_name(groups, "groups"),
        time=_name(times, "times"),
    )
    return CallersRows(
        X.tocsr() if hasattr(X, "tocsr") else X,
        targets.copy(),
        task,
        roles,
        weights=weights,
        groups=None if groups is None else _codes(groups, "groups", n_rows),
        times=None if times is None else _codes(times, "times", n_rows, in_order=True),
        lines=np.arange(n_rows),
    )


def _frame(X: Any) -> tuple[Schema, pl.DataFrame, dict[str, str]]:
    schema, matrix = Schema.learn(X)
    names = schema.names or [f"x{index}" for index in range(schema.n_features)]
    columns, kinds = [], {}
    for index, (name, levels, values) in enumerate(zip(names, schema.levels, matrix.T, strict=True)):
        column, kinds[name] = pl.Series(name, values.copy(), pl.Float64, nan_to_null=True), "number"
        if levels is not None:
            column = pl.Series(name, list(map(str, levels)), pl.String).gather(column.cast(pl.UInt32))
            kinds[name] = "category"
        elif index in schema.dates:
            column, kinds[name] = (column * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")), "date"
        columns.append(column)
    return schema, pl.DataFrame(columns), kinds


def _name(column: Any, otherwise: str) -> str | None:
    name = getattr(column, "name", None)
    return None if column is None else name if name and isinstance(name, str) else otherwise


def _codes(given: Any, name: str, n_rows: int, in_order: bool = False) -> np.ndarray:
    """A code for each distinct value, which if `in_order` rises with it."""
    values = np.asarray(given)
    if values.shape != (n_rows,):
        raise ValueError(f"{name} has shape {values.shape}, but there are {n_rows} rows.")
    # As floats, long integer ids would run together.
    column = values if values.dtype.kind in "iu" else as_table(values[:, None]).column(0)
    if in_order and not isinstance(column := numbers_if_all(column), np.ndarray):
        raise ValueError(f"{name} must hold dates or numbers, not text such as {column.values[0]!r}.")
    codes = as_labels(column).places
    if codes.min() < 0:
        raise ValueError(f"{name} has missing values: every row needs one.")
    if codes.max() == 0:
        raise ValueError(f"{name} is the same in every row, so no rows can be held out.")
    return codes
