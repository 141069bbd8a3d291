"""What a model knows of its columns, and how it turns any table into one matrix of floats."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arboleda.table.date_columns import date_columns
from arboleda.table.frames import (
    Labels,
    Level,
    Table,
    as_labels,
    as_level,
    as_number,
    as_table,
    numbers_if_all,
)

_WHOLE_IN_FLOAT32 = 1 << 24


@dataclass(frozen=True)
class Schema:
    names: tuple[str, ...] | None
    levels: tuple[tuple[Level, ...] | None, ...]
    """For each column, its categories in the order of their codes, or None if it holds numbers."""
    labels: tuple[str, ...] | None = field(default=None, compare=False)
    """Those of `Table.labels`. They only catch columns that come back in another order."""
    dates: tuple[int, ...] = field(default=(), compare=False)
    """The columns whose numbers are dates, in seconds."""

    @classmethod
    def learn(cls, X: Any, categorical_features: Any = None) -> tuple[Self, Any]:
        """The schema of a training table, and that table encoded.

        Text and categorical columns are categories, and so are those that `categorical_features` picks.
        """
        table = as_table(X)
        picked = _picked_columns(categorical_features, table)
        if table.matrix is not None and not picked:
            return cls(table.names, (None,) * table.n_columns, table.labels), table.matrix
        _refuse_sparse(table)
        columns = [table.column(index) for index in range(table.n_columns)]
        if not table.has_types:
            columns = [numbers_if_all(c) if isinstance(c, Labels) and c.values else c for c in columns]
        columns = [as_labels(column) if index in picked else column for index, column in enumerate(columns)]
        levels = tuple(sorted_levels(c.values) if isinstance(c, Labels) else None for c in columns)
        dates = tuple(index for index in date_columns(X) if levels[index] is None)
        schema = cls(table.names, levels, table.labels, dates)
        return schema, schema._encode(Table(table.names, columns=columns))

    @cached_property
    def n_features(self) -> int:
        return len(self.levels)

    @cached_property
    def categorical(self) -> NDArray[np.bool_]:
        return np.array([levels is not None for levels in self.levels])

    @cached_property
    def has_categories(self) -> bool:
        return any(levels is not None for levels in self.levels)

    def encode(self, X: Any, owner: str = "the model") -> Any:
        """X as floats, with NaN for a missing value or an unseen level. `owner` is named in errors.

        Columns are matched by name if both sides have names, and otherwise by position.
        """
        return self._encode(X if isinstance(X, Table) else as_table(X), owner)

    def decode(self, matrix: Any) -> Any:
        """An encoded matrix with each code replaced by its level: objects, if there are categories."""
        if not self.has_categories:
            return matrix
        cells = matrix.astype(object)
        for index, levels in enumerate(self.levels):
            if levels is not None:
                places = np.nan_to_num(matrix[:, index], nan=-1).astype(np.intp)
                cells[:, index] = Labels(levels, places).spread(levels, object)
        return cells

    def select(self, columns: Sequence[int]) -> Self:
        names = None if self.names is None else tuple(self.names[column] for column in columns)
        is_unique = names is not None and len(set(names)) == len(names)
        levels = tuple(self.levels[column] for column in columns)
        dates = tuple(place for place, column in enumerate(columns) if column in self.dates)
        return type(self)(names if is_unique else None, levels, dates=dates)

    def to_json(self) -> str:
        return json.dumps(self.__getstate__())

    @classmethod
    def from_json(cls, text: str) -> Self:
        match json.loads(text):
            case {"names": None | list() as names, "levels": [_, *_] as levels, **rest} if (
                names is None or (len(names) == len(levels) and _holds_only(names, (str,)))
            ) and all(column is None or _holds_only(column, (str, int, float)) for column in levels):
                levels = tuple(None if column is None else tuple(column) for column in levels)
                labels = tuple(map(str, given)) if isinstance(given := rest.get("labels"), list) else None
                dates = tuple(map(int, given)) if isinstance(given := rest.get("dates"), list) else ()
                return cls(None if names is None else tuple(names), levels, labels, dates)
        raise ValueError("The text does not describe a schema.")

    def __getstate__(self) -> dict[str, Any]:
        optional = {"labels": self.labels, "dates": self.dates}
        return {"names": self.names, "levels": self.levels} | {k: v for k, v in optional.items() if v}

    @cached_property
    def _codes(self) -> list[dict[Level, int] | None]:
        return [
            None if levels is None else {v: code for code, v in enumerate(levels)} for levels in self.levels
        ]

    def _encode(self, table: Table, owner: str = "the model") -> Any:
        order = self._match(table, owner)
        if table.matrix is not None and not self.has_categories:
            return table.matrix if order is None else table.matrix[:, order]
        _refuse_sparse(table)
        sources = range(self.n_features) if order is None else order
        columns = [self._numbers(index, table.column(source)) for index, source in enumerate(sources)]
        dtype = np.float32 if all(map(_fits_float32, columns)) else np.float64
        matrix = np.empty((len(columns[0]), len(columns)), dtype, order="F")
        for index, column in enumerate(columns):
            matrix[:, index] = column
        return matrix

    def _match(self, table: Table, owner: str) -> list[int] | None:
        """Where the table has each of our columns; None if they are in order."""
        if self.names is None or table.names is None or table.names == self.names:
            if table.n_columns != self.n_features:
                raise ValueError(
                    f"X has {table.n_columns} features, but {owner} is expecting "
                    f"{self.n_features} features as input."
                )
            if table.labels != self.labels and sorted(table.labels or ()) == sorted(self.labels or ()):
                raise ValueError(
                    "X has the columns of the fit in another order. Columns whose labels are not text are "
                    "matched by position: put them back in order, or pass X.to_numpy() if they are in order."
                )
            return None
        missing, unseen = set(self.names) - set(table.names), set(table.names) - set(self.names)
        if missing or unseen:
            raise ValueError(
                "The feature names should match those that were passed during fit.\n"
                + _listing("Feature names unseen at fit time", unseen)
                + _listing("Feature names seen at fit time, yet now missing", missing)
            )
        place = {name: index for index, name in enumerate(table.names)}
        return [place[name] for name in self.names]

    def _numbers(self, index: int, column: NDArray[Any] | Labels) -> NDArray[Any]:
        codes = self._codes[index]
        if codes is not None:
            labels = as_labels(column)
            found = [_code(codes, as_level(value)) for value in labels.values]
            return labels.spread(found, np.float32 if len(codes) <= _WHOLE_IN_FLOAT32 else np.float64)
        if not isinstance(column, Labels):
            return column
        numbers = [as_number(value) for value in column.values]
        if None in numbers:
            raise ValueError(
                f"Column {self.names[index] if self.names else index!r} held numbers during fit, "
                f"but now holds {column.values[numbers.index(None)]!r}."
            )
        return column.spread(numbers)


def _code(codes: dict[Level, int], level: Level) -> float:
    """One file may hold "7" and "7b" as text, and the next 7 as a number, so a number matches its text."""
    if level in codes:
        return codes[level]
    if isinstance(level, str):
        number = as_number(level)
        return np.nan if number is None else codes.get(number, np.nan)
    return codes.get(str(level), codes.get(str(level).removesuffix(".0"), np.nan))


def sorted_levels(values: Sequence[Any]) -> tuple[Level, ...]:
    return tuple(sorted(set(map(as_level, values)), key=lambda level: (isinstance(level, str), level)))


def _picked_columns(choice: Any, table: Table) -> set[int]:
    if choice is None or (isinstance(choice, str) and choice == "from_dtype") or len(choice) == 0:
        return set()
    choice, n_columns = np.asarray(choice), table.n_columns
    if choice.dtype.kind == "b":
        if choice.shape != (n_columns,):
            raise ValueError(
                f"categorical_features is a mask of shape {choice.shape}, but X has {n_columns} features."
            )
        return set(np.flatnonzero(choice).tolist())
    if choice.dtype.kind in "iu":
        if choice.min() < 0 or choice.max() >= n_columns:
            raise ValueError(f"categorical_features must be indices from 0 to {n_columns - 1}, not {choice}.")
        return set(choice.ravel().tolist())
    if choice.dtype.kind not in "UO" or choice.ndim != 1:
        raise ValueError(f"categorical_features must be a mask, indices or column names, not {choice}.")
    if unknown := [name for name in choice.tolist() if name not in (table.names or ())]:
        raise ValueError(f"categorical_features names {unknown}, but X has no such columns.")
    return {index for index, name in enumerate(table.names or ()) if name in choice}


def _refuse_sparse(table: Table) -> None:
    if hasattr(table.matrix, "tocsr"):
        raise ValueError("Categorical features are not supported with sparse input.")


def _fits_float32(column: NDArray[Any]) -> bool:
    if np.can_cast(column.dtype, np.float32):
        return True
    return (
        column.dtype.kind in "iu" and -_WHOLE_IN_FLOAT32 <= column.min() <= column.max() <= _WHOLE_IN_FLOAT32
    )


def _holds_only(items: Any, kinds: tuple[type, ...]) -> bool:
    return isinstance(items, list) and all(isinstance(item, kinds) for item in items)


def _listing(title: str, names: set[str], most: int = 5) -> str:
    lines = [*sorted(names)[:most], *(["..."] if len(names) > most else [])]
    return f"{title}:\n" + "".join(f"- {line}\n" for line in lines) if names else ""
