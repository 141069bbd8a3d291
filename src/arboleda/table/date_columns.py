"""Which columns hold dates. The trees see seconds since 1970, and results turn those back into dates."""

from typing import Any

import narwhals as nw
import numpy as np

_PANDAS_DATES = ("datetime64", "datetime", "date", "period")


def date_columns(X: Any) -> tuple[int, ...]:
    """Their positions in a data frame."""
    if nw.dependencies.is_pandas_dataframe(X):
        infer = nw.dependencies.get_pandas().api.types.infer_dtype
        others = np.flatnonzero([dtype.kind in "MO" for dtype in X.dtypes]).tolist()
        return tuple(index for index in others if infer(X.iloc[:, index]) in _PANDAS_DATES)
    frame = nw.from_native(X, pass_through=True)
    dtypes = frame.schema.dtypes() if isinstance(frame, nw.DataFrame) else []
    return tuple(index for index, dtype in enumerate(dtypes) if dtype in (nw.Date, nw.Datetime))


def as_dates(seconds: Any) -> Any:
    """One or an array of them, in UTC, with NaT for NaN."""
    return np.round(np.asarray(seconds, np.float64) * 1e6).astype("datetime64[us]")


def date_text(date: np.datetime64) -> str:
    """As 2024-03-01, with the time unless it is midnight."""
    return str(np.datetime_as_string(date, "auto")).replace("T", " ")
