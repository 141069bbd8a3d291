"""Columns that a model works out from those of X. Its trees number them after X's own."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from arboleda.engine.runtime.arrays import Bytes, Floats, Ints, Longs

HOUR, DAY = 3600, 86_400
_FARTHEST_DAY = 1e12


class Operation(IntEnum):
    """Model files hold these numbers."""

    LOOKUP = 0
    """An item of a table, by a category's code. The last item is for a level that is missing or unknown."""
    SUM = 1
    """The first column, plus a factor times the second."""
    PRODUCT = 2
    RATIO = 3
    WEEKDAY = 4
    """From 0 for Monday. This and the following are of a date in seconds since 1970."""
    HOUR = 5
    MONTH = 6
    DAY_OF_YEAR = 7


DATE_PARTS = Operation.WEEKDAY, Operation.HOUR, Operation.MONTH, Operation.DAY_OF_YEAR


class Derivation(NamedTuple):
    operation: Operation
    first: int
    second: int
    """The same as `first`, if the operation takes one column."""
    factor: float = 0.0
    table: bytes = b""


@dataclass(frozen=True, eq=False)
class DerivedColumns:
    """`Derivation`s as arrays. The tables follow one another."""

    operations: Ints
    firsts: Ints
    seconds: Ints
    factors: Floats
    table_starts: Longs
    tables: Bytes

    @classmethod
    def of(cls, derivations: Sequence[Derivation]) -> Self:
        operations, firsts, seconds, factors, tables = zip(*derivations, strict=True)
        return cls(
            np.array(operations, np.int32),
            np.array(firsts, np.int32),
            np.array(seconds, np.int32),
            np.array(factors),
            np.cumsum([0, *map(len, tables)], dtype=np.int64),
            np.frombuffer(b"".join(tables), np.uint8),
        )

    def __len__(self) -> int:
        return len(self.operations)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def appended_to(self, X: Any) -> Floats:
        """X, and then these columns."""
        n_own = X.shape[1]
        by_column = np.empty((n_own + len(self), X.shape[0]))
        by_column[:n_own] = (X if isinstance(X, np.ndarray) else X.toarray()).T
        with np.errstate(all="ignore"):
            for operation, which in self.by_operation.items():
                by_column[n_own + which] = self._compute(operation, which, by_column)
        return by_column.T

    def credited(self, amounts: Floats, axis: int) -> Floats:
        """Amounts by feature, as amounts by column of X. A derived column's is shared by its sources."""
        own, derived = np.split(np.moveaxis(amounts, axis, 0), [amounts.shape[axis] - len(self)])
        own = own.copy()
        for sources in self.firsts, self.seconds:
            np.add.at(own, sources, derived / 2)
        return np.moveaxis(own, 0, axis)

    def columns_read_by(self, *operations: Operation) -> set[int]:
        return set(self.firsts[np.isin(self.operations, operations)].tolist())

    @cached_property
    def by_operation(self) -> dict[Operation, Longs]:
        return {
            Operation(kind): np.flatnonzero(self.operations == kind) for kind in set(self.operations.tolist())
        }

    def _compute(self, operation: Operation, which: Longs, by_column: Floats) -> Any:
        first = by_column[self.firsts[which]]
        match operation:
            case Operation.LOOKUP:
                starts, last = self.table_starts[which, None], self.table_starts[which + 1, None] - 1
                return self.tables.take(
                    np.fmin(np.where(first >= 0, first, np.inf) + starts, last).astype(np.intp)
                )
            case Operation.SUM:
                return first + self.factors[which, None] * by_column[self.seconds[which]]
            case Operation.PRODUCT:
                return first * by_column[self.seconds[which]]
            case Operation.RATIO:
                return first / by_column[self.seconds[which]]
            case Operation.HOUR:
                return np.floor(first / HOUR) % 24
        return part_of_day_number(operation, np.floor(first / DAY))


def part_of_day_number(operation: Operation, days: Floats) -> Floats:
    """The weekday, month or day of the year, of days since 1970."""
    if operation == Operation.WEEKDAY:
        return (days + 3) % 7
    unit = "M" if operation == Operation.MONTH else "D"
    is_date = np.abs(days) < _FARTHEST_DAY
    dates = np.where(is_date, days, 0).astype(np.int64).astype("datetime64[D]")
    since_new_year = dates.astype(f"datetime64[{unit}]") - dates.astype("datetime64[Y]")
    return np.where(is_date, since_new_year.astype(np.int64) + 1, np.nan)
