"""Whatever a user passes as X, taken apart into columns of numbers or of labels."""

import datetime
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from arboleda.table.date_text import seconds_since_1970

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_WHOLE_IN_FLOAT64 = 1 << 53
_WIDER_THAN_NUMPY = (nw.Decimal, nw.Int128, nw.UInt128)


@dataclass(frozen=True, eq=False)
class Labels:
    """A column as its distinct values, and for each row the place of its value, or -1 if it has none."""

    values: Sequence[Any]
    places: NDArray[Any]
    is_declared: bool = False
    """Whether the column's own type says that it holds categories."""

    def spread(self, by_value: Iterable[Any], dtype: Any = np.float64) -> NDArray[Any]:
        """An item for each value becomes one for each row, and NaN where the row has no value."""
        return np.array([*by_value, np.nan], dtype)[self.places]


Column = NDArray[Any] | Labels


@dataclass(frozen=True, eq=False)
class Table:
    """Either a `matrix` of floats, dense or SciPy sparse, or `columns` of any kind."""

    names: tuple[str, ...] | None
    matrix: Any = None
    columns: Sequence[Column] = ()
    has_types: bool = True
    """False for an array of text or objects, where a column of text that spells numbers is numeric."""
    labels: tuple[str, ...] | None = None
    """A pandas frame's column labels, spelled out, if they are not text and so not `names`."""

    @property
    def n_columns(self) -> int:
        return len(self.columns) if self.matrix is None else self.matrix.shape[1]

    @property
    def n_rows(self) -> int:
        first = self.column(0)
        return len(first.places) if isinstance(first, Labels) else first.shape[0]

    def column(self, index: int) -> Column:
        return self.columns[index] if self.matrix is None else self.matrix[:, index]


def is_plain_matrix(X: Any) -> bool:
    """Whether the engine can take X as it is."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOAT_TYPES and X.size > 0


def as_table(X: Any) -> Table:
    """Dates become seconds since 1970 in UTC, and durations seconds. Floats are not copied."""
    if is_plain_matrix(X):
        return Table(None, X)
    if X is None:
        raise ValueError("X is None, where a table was expected.")
    if nw.dependencies.is_pandas_dataframe(X):
        table = _from_pandas(_not_empty(X))
        return table if table.names else replace(table, labels=tuple(map(str, X.columns.tolist())))
    if isinstance(X, Mapping) and not hasattr(X, "tocsr"):
        return _from_mapping(X)
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        keys = dict.fromkeys(key for row in X for key in row)
        return _from_mapping({key: [row.get(key) for row in X] for key in keys})
    arrow = nw.dependencies.get_pyarrow()
    frame = nw.from_native(
        arrow.table(X) if arrow and isinstance(X, arrow.RecordBatch) else X, pass_through=True
    )
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first.")
    if not isinstance(frame, nw.DataFrame):
        return _from_array(X)
    names, polars = _names(_not_empty(frame).columns), nw.dependencies.get_polars()
    if frame.implementation.is_polars() and set(frame.to_native().dtypes) <= {polars.Float32, polars.Float64}:
        return Table(names, frame.to_numpy())
    return Table(names, columns=list(map(_from_series, frame.iter_columns())))


def as_labels(column: Column) -> Labels:
    if isinstance(column, Labels):
        return column
    is_present, places = column == column, np.full(len(column), -1)
    values, places[is_present] = np.unique(column[is_present], return_inverse=True)
    return Labels(values.tolist(), places)


def as_number(value: Any) -> float | None:
    """None if the value is neither a number, its spelling, a date, a time of day nor a duration."""
    if isinstance(value, str | bytes):
        try:
            return float(value)
        except ValueError:
            return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_seconds(np.array(value)))
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    if isinstance(value, datetime.datetime):
        return seconds_since_1970(value)
    if isinstance(value, datetime.date):
        return as_number(datetime.datetime.combine(value, datetime.time()))
    if isinstance(value, datetime.time):
        return as_number(datetime.datetime.combine(datetime.date(1970, 1, 1), value))
    return value.total_seconds() if isinstance(value, datetime.timedelta) else None


def numbers_if_all(column: Column) -> Column:
    """The column as numbers if every value is one, and otherwise as it is."""
    if not isinstance(column, Labels):
        return column
    numbers = [as_number(value) for value in column.values]
    return column if None in numbers else column.spread(numbers)


def _names(labels: Sequence[Any]) -> tuple[str, ...] | None:
    n_texts = sum(isinstance(label, str) for label in labels)
    if n_texts == 0:
        return None
    if n_texts < len(labels):
        raise TypeError(
            "Feature names are only supported if all input features have string names. "
            "Convert them with X.columns = X.columns.astype(str)."
        )
    if len(set(labels)) < len(labels):
        repeated = [name for name, count in Counter(labels).items() if count > 1]
        raise ValueError(f"Columns are matched by name, so names must be unique; X repeats {repeated}.")
    return tuple(map(str, labels))


def _from_mapping(X: Mapping[Any, Any]) -> Table:
    """Columns by name, or one record."""
    columns = [
        list(cells)
        if isinstance(cells, Iterable) and not isinstance(cells, str | bytes | Mapping)
        else [cells]
        for cells in X.values()
    ]
    lengths = sorted(set(map(len, columns)))
    if len(lengths) != 1 or not lengths[0]:
        raise ValueError(f"A dict as X needs columns of one length from 1, and their lengths are {lengths}.")
    return Table(_names(list(X)), columns=list(map(_from_cells, columns)))


def _from_array(X: Any) -> Table:
    if hasattr(X, "tocsr"):
        X = check_array(X, accept_sparse=("csr", "csc"), dtype=FLOAT_TYPES, ensure_all_finite=False)
        X.check_format()
        return Table(None, X)
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(X.mask, np.nan, X.data if X.dtype.kind in "biuf" else X.data.astype(object))
    if isinstance(X, np.ndarray) and isinstance(X.dtype, np.dtypes.StringDType):
        X = X.astype(object)
    cells = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if cells.dtype.kind in "US" and not isinstance(X, np.ndarray):
        cells = np.array(X, object)  # NumPy made text of the numbers beside the text
    if cells.dtype.kind in "OUS":
        return Table(None, columns=[_from_cells(column.tolist()) for column in cells.T], has_types=False)
    if cells.dtype.kind in "mM":
        return Table(None, _seconds(cells))
    if cells.dtype.kind in "iu" and _may_be_rounded([cells.min(), cells.max()]):
        return Table(None, columns=list(cells.T))
    return Table(
        None, cells.astype(np.float32 if np.can_cast(cells.dtype, np.float32) else float, copy=False)
    )


def _from_cells(cells: list[Any]) -> Column:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {float, int, bool}:
        numbers = np.array(cells, np.float64)
        return _exact(cells) if _may_be_rounded(numbers) else numbers
    return _from_objects(_factorize(cells))


def _may_be_rounded(numbers: Any) -> bool:
    return bool((np.abs(np.asarray(numbers, float)) >= _WHOLE_IN_FLOAT64).any())


def _exact(cells: list[Any]) -> NDArray[np.object_]:
    """Long integers as they are: as floats, ids that are taken as categories would run together."""
    return np.array([np.nan if is_missing(cell) else cell for cell in cells], object)


def _factorize(cells: list[Any]) -> Labels:
    try:
        values = [value for value in dict.fromkeys(cells) if not is_missing(value)]
    except TypeError as error:
        raise TypeError(f"A cell of the X argument must be a string or a number: {error}.") from None
    place = {value: index for index, value in enumerate(values)}
    return Labels(values, np.array([place.get(cell, -1) for cell in cells]))


def is_missing(value: Any) -> bool:
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None) or value != value


def _from_objects(labels: Labels) -> Column:
    # A column with no value in these rows, as in one fold, may hold text in others.
    may_be_text = not labels.values or any(isinstance(value, str) for value in labels.values)
    return labels if may_be_text else numbers_if_all(labels)


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Whole seconds and their fraction are taken apart, so that an instant is one number in any unit."""
    times = times.astype(np.promote_types(times.dtype, f"{times.dtype.kind}8[s]"), copy=False)
    ticks = np.timedelta64(1, "s") // np.ones((), times.dtype.str.replace("M8", "m8"))
    whole, rest = np.divmod(times.view(np.int64), ticks)
    return np.where(np.isnat(times), np.nan, whole + rest / ticks)


def _not_empty(frame: Any) -> Any:
    if 0 in frame.shape:
        raise ValueError(f"X is empty: its shape is {frame.shape}.")
    return frame


def _from_pandas(frame: Any) -> Table:
    """pandas has object, sparse and masked columns, which narwhals does not describe."""
    names, dtypes = _names(frame.columns.tolist()), set(frame.dtypes.tolist())
    if len(dtypes) == 1 and any(dtype in dtypes for dtype in FLOAT_TYPES):
        return Table(names, frame.to_numpy())
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return Table(names, _from_array(frame.sparse.to_coo()).matrix)
    return Table(names, columns=[_from_pandas_series(series) for _, series in frame.items()])


def _from_pandas_series(series: Any) -> Column:
    dtype = series.dtype
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in column {series.name!r}.")
    if dtype.kind in "biuf":
        if isinstance(dtype, np.dtype):
            return series.to_numpy()
        numbers = series.to_numpy(float, na_value=np.nan)
        return _exact(series.tolist()) if dtype.kind in "iu" and _may_be_rounded(numbers) else numbers
    if dtype.kind in "mM" and hasattr(series.array, "asi8"):
        return _seconds(series.array.asi8.view(f"{dtype.kind}8[{series.array.unit}]"))
    if dtype.name.startswith("period"):
        return _from_pandas_series(series.dt.start_time)
    if dtype.name == "null[pyarrow]":
        # pandas 2 would list the missing value as a level.
        return Labels((), np.full(len(series), -1))
    try:
        places, values = series.factorize()
    except TypeError as error:
        raise TypeError(f"Column {series.name!r} must hold text or numbers: {error}.") from None
    labels = Labels(values.tolist(), places, dtype.name.startswith(("category", "dictionary")))
    return labels if labels.is_declared else _from_objects(labels)


def _from_series(series: nw.Series[Any]) -> Column:
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"Column {series.name!r} must hold text or numbers, not {dtype}.")
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        return _seconds(series.to_numpy())
    if dtype.is_numeric() or dtype == nw.Boolean:
        is_native = dtype.is_float() or not (dtype in _WIDER_THAN_NUMPY or series.null_count())
        if not is_native and dtype.is_integer() and _may_be_rounded([series.min(), series.max()]):
            return _exact(series.to_list())
        return (series if is_native else series.cast(nw.Float64)).to_numpy()
    if series.implementation.is_pyarrow() and dtype in (nw.String, nw.Categorical):
        coded = series.to_native().dictionary_encode().unify_dictionaries().combine_chunks()
        used, places = np.unique(coded.indices.cast("int64").fill_null(-1).to_numpy(), return_inverse=True)
        values = _factorize([coded.dictionary[index].as_py() if index >= 0 else None for index in used])
        return Labels(values.values, values.places[places], dtype != nw.String)
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        texts = series.cast(nw.String)
        distinct = texts.drop_nulls().unique().to_list()
        found = texts.replace_strict(distinct, range(len(distinct)), default=-1, return_dtype=nw.Int64)
        return Labels(distinct, found.to_numpy(), dtype != nw.String)
    return _from_objects(_factorize(series.to_list()))
