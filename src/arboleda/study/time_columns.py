"""The columns that tell when a row happened: dates, and years and months that are written as numbers."""

import re
from typing import NamedTuple

import polars as pl

from arboleda.files.dataset import Dataset
from arboleda.files.names import folded

_YEAR = "year|yr|año|anio|ano|ejercicio"
_MONTH = "month|mnth|mon|mo|mes"
_YEARS = (1900, 2100)


class Timeline(NamedTuple):
    columns: list[str]
    """A date; or a year, and then any month."""
    times: pl.Series
    """Numbers that put the rows in order, or null."""


def timelines(data: Dataset) -> list[Timeline]:
    """Those of dates come first."""
    dates = [name for name, kind in data.features.items() if kind == "date"]
    numbers = [data.X[name] for name, kind in data.features.items() if kind == "number"]
    of_numbers = (_year_and_month(column) or _year(column, numbers) for column in numbers)
    return [*(Timeline([name], data.X[name].to_physical()) for name in dates), *filter(None, of_numbers)]


def _year_and_month(column: pl.Series) -> Timeline | None:
    """As in 202403."""
    is_both = _is_whole_within(column, *(100 * year for year in _YEARS))
    return Timeline([column.name], column) if is_both and _is_whole_within(column % 100, 1, 12) else None


def _year(column: pl.Series, numbers: list[pl.Series]) -> Timeline | None:
    """One such as year_built describes the row and does not date it, unless it has a month of like name."""
    name = re.fullmatch(f"(.*?)(?:{_YEAR})(.*)", folded(column.name))
    if name is None or not _is_whole_within(column, *_YEARS):
        return None
    before, after = map(re.escape, name.groups())
    for month in numbers:
        if re.fullmatch(f"{before}(?:{_MONTH}){after}", folded(month.name)) and _is_whole_within(
            month, 1, 12
        ):
            return Timeline([column.name, month.name], column.cast(pl.Float64) * 12 + month)
    return None if before or after else Timeline([column.name], column)


def _is_whole_within(column: pl.Series, low: int, high: int) -> bool:
    present = column.drop_nulls().cast(pl.Float64)  # The bounds may not fit a small integer type.
    return len(present) > 0 and present.is_between(low, high).all() and (present % 1 == 0).all()
