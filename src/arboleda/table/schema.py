"""What a model knows of its columns, and how it turns any table into one matrix of floats."""

import json
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arboleda.table.date_columns import date_columns
from arboleda.table.frames import Column, Labels, Table, as_labels, as_table, numbers_if_all
from arboleda.table.levels import Level, LevelIndex, as_level, sorted_levels
from arboleda.table.number_text import first_too_large_for_a_share
from arboleda.table.text_columns import Spelling, read_value, spelling_of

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
    spellings: tuple[Spelling | None, ...] = ()
    """For each column of numbers or dates that came as text, how it was written. Empty if none did."""

    @classmethod
    def learn(cls, X: Any, categorical_features: Any = None) -> tuple[Self, Any]:
        """The schema of a training table, and that table encoded.

        Categorical columns are categories, and so are those that `categorical_features` picks. So is text,
        unless it is plainly numbers or dates.
        """
        schema, table, text_columns = cls.learn_levels(X, categorical_features)
        if text_columns:
            schema = schema.with_text_read(text_columns, table.n_rows)
        return schema, schema.encode(table)

    @classmethod
    def learn_levels(cls, X: Any, categorical_features: Any = None) -> tuple[Self, Table, set[int]]:
        """A schema in which all text is categories, X as a table, and the columns for `with_text_read`.

        This much can be learned from each part of a table by itself.
        """
        table = as_table(X)
        picked = _picked_columns(categorical_features, table)
        if table.matrix is not None and not picked:
            return cls(table.names, (None,) * table.n_columns, table.labels), table, set()
        _refuse_sparse(table)
        columns, text_columns = [], set()
        for index in range(table.n_columns):
            column = table.column(index)
            if index in picked:
                column = as_labels(column)
            elif isinstance(column, Labels) and column.values and not column.is_declared:
                column = column if table.has_types else numbers_if_all(column)
                text_columns |= {index} if isinstance(column, Labels) else set()
            columns.append(column)
        levels = tuple(sorted_levels(c.values) if isinstance(c, Labels) else None for c in columns)
        dates = tuple(index for index in date_columns(X) if levels[index] is None)
        schema = cls(table.names, levels, table.labels, dates)
        return schema, replace(table, matrix=None, columns=columns), text_columns

    def with_text_read(self, columns: Collection[int], n_rows: int) -> Self:
        """The schema with numbers in place of those of the `columns` whose levels spell numbers or dates."""
        spellings = tuple(
            spelling_of(levels, n_rows, self._name(index)) if levels and index in columns else None
            for index, levels in enumerate(self.levels)
        )
        levels = tuple(
            None if spelling else own for own, spelling in zip(self.levels, spellings, strict=True)
        )
        dates = [index for index, spelling in enumerate(spellings) if spelling and spelling.is_of_dates]
        return replace(
            self,
            levels=levels,
            dates=tuple(sorted([*self.dates, *dates])),
            spellings=spellings if any(spellings) else (),
        )

    @cached_property
    def n_features(self) -> int:
        return len(self.levels)

    @cached_property
    def categorical(self) -> NDArray[np.bool_]:
        return np.array([levels is not None for levels in self.levels])

    @cached_property
    def has_categories(self) -> bool:
        return any(levels is not None for levels in self.levels)

    @cached_property
    def codes_of_text(self) -> list[dict[str, int] | None]:
        """For each categorical column, the codes of those levels that are text."""
        return [
            None if levels is None else {one: code for code, one in enumerate(levels) if type(one) is str}
            for levels in self.levels
        ]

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
        spellings = self.spellings and tuple(self.spellings[column] for column in columns)
        dates = tuple(place for place, column in enumerate(columns) if column in self.dates)
        return type(self)(names if is_unique else None, levels, dates=dates, spellings=spellings)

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
                spellings = _spellings_from_json(rest.get("spellings", []), len(levels))
                dates = tuple(map(int, given)) if isinstance(given := rest.get("dates"), list) else ()
                return cls(None if names is None else tuple(names), levels, labels, dates, spellings)
        raise ValueError("The text does not describe a schema.")

    def __getstate__(self) -> dict[str, Any]:
        optional = {
            name: value for name in ("labels", "dates", "spellings") if (value := getattr(self, name))
        }
        return {"names": self.names, "levels": self.levels} | optional

    @cached_property
    def _indexes(self) -> list[LevelIndex | None]:
        return [None if levels is None else LevelIndex(levels) for levels in self.levels]

    def _name(self, index: int) -> str | int:
        return self.names[index] if self.names else index

    def _encode(self, table: Table, owner: str) -> Any:
        order = self._match(table, owner)
        if table.matrix is not None and not self.has_categories and (not self.spellings or _is_sparse(table)):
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

    def _numbers(self, index: int, column: Column) -> NDArray[Any]:
        if (levels := self._indexes[index]) is not None:
            return _codes(as_labels(column), levels, self._name(index))
        spelling = self.spellings[index] if self.spellings else None
        if spelling and spelling.largest_share is not None:
            _check_shares(as_labels(column), spelling, self._name(index))
        if not isinstance(column, Labels):
            return column
        numbers = [read_value(value, spelling) for value in column.values]
        if None in numbers:
            held = "dates" if index in self.dates else "numbers"
            raise ValueError(
                f"Column {self._name(index)!r} held {held} during fit, "
                f"but now holds {column.values[numbers.index(None)]!r}."
            )
        return column.spread(numbers)


def _codes(column: Labels, levels: LevelIndex, name: str | int) -> NDArray[Any]:
    given = list(map(as_level, column.values))
    found = list(map(levels.find, given))
    if given and found.count(None) == len(found) and levels.are_of_another_kind(given):
        warnings.warn(
            f"Column {name!r} holds values such as {given[0]!r}, which are not of the kind that its levels "
            "were during fit. They all count as missing.",
            stacklevel=2,
        )
    dtype = np.float32 if len(levels) <= _WHOLE_IN_FLOAT32 else np.float64
    return column.spread([np.nan if code is None else code for code in found], dtype)


def _check_shares(column: Labels, spelling: Spelling, name: str | int) -> None:
    bare = [value for value in column.values if "%" not in str(value)]
    numbers = np.array([read_value(value, spelling) for value in bare], float)
    if (place := first_too_large_for_a_share(numbers, spelling.largest_share or 0)) is not None:
        raise ValueError(
            f"Column {name!r} is in percent, and holds {bare[place]!r} with no % sign. "
            "Write 12.5% as '12.5%' or as 0.125."
        )


def _spellings_from_json(items: Any, n_columns: int) -> tuple[Spelling | None, ...]:
    def spelling(item: Any) -> Spelling | None:
        match item:
            case None:
                return None
            case ["." | "," | "dmy" | "mdy" | "date" as style, None | float() | int() as share, [*words]]:
                return Spelling(style, share, tuple(map(str, words)))
        raise ValueError("The text does not describe a schema.")

    if not isinstance(items, list) or len(items) not in (0, n_columns):
        raise ValueError("The text does not describe a schema.")
    return tuple(map(spelling, items))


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


def _is_sparse(table: Table) -> bool:
    return hasattr(table.matrix, "tocsr")


def _refuse_sparse(table: Table) -> None:
    if _is_sparse(table):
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
