"""Numbers that come back in another unit than they were learned in."""

from dataclasses import replace

import numpy as np
import polars as pl

from arboleda.files.cells.format import Format
from arboleda.files.cells.numbers import units_of
from arboleda.messages.errors import InputError
from arboleda.messages.quoting import quoted
from arboleda.table.number_text import first_too_large_for_a_share

_LARGEST_SHARE = 5  # A column that went past 500% was hardly one of shares.


def with_units(form: Format, cells: pl.Series, numbers: pl.Series, lines: pl.Series) -> Format:
    """The format of a training column, with what `check_units` needs."""
    if cells.dtype != pl.String:
        return form
    has_sign = _has_percent_sign(cells, numbers)
    if has_sign.any():
        _check_shares(cells, numbers, float(np.abs(numbers.filter(has_sign).to_numpy()).max()), lines)
    strays = set(units_of(cells.filter(numbers.is_null())).drop_nulls()) if form.unit else set()
    return replace(form, is_percent=has_sign.any(), stray_units=sorted(strays))


def check_units(form: Format, cells: pl.Series, numbers: pl.Series, lines: pl.Series) -> None:
    if form.range is None:
        return
    largest = max(map(abs, form.range))
    if form.is_percent:
        _check_shares(cells, numbers, largest, lines)
    elif (has_sign := _has_percent_sign(cells, numbers)).any() and (
        form.range[0] > 1 or largest > _LARGEST_SHARE
    ):
        raise InputError(
            f"{_where(cells, has_sign.arg_true()[0], lines)}, which had no % sign in training and went up to "
            f"{largest:g}. Remove the signs if those numbers were percentages."
        )
    if form.unit and cells.dtype == pl.String:
        is_other = numbers.is_null() & ~units_of(cells).is_in([form.unit, *form.stray_units])
        if is_other.any():
            where = _where(cells, is_other.arg_true()[0], lines)
            raise InputError(f"{where}, which the model needs in {quoted(form.unit)}.")


def _has_percent_sign(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return pl.repeat(False, len(cells), eager=True)
    return cells.str.contains("%", literal=True) & numbers.is_not_null()


def _check_shares(cells: pl.Series, numbers: pl.Series, largest: float, lines: pl.Series) -> None:
    bare = np.where(_has_percent_sign(cells, numbers), np.nan, numbers.cast(pl.Float64).to_numpy())
    if (row := first_too_large_for_a_share(bare, largest)) is not None:
        raise InputError(
            f"{_where(cells, row, lines)}, which is in percent. Write 12.5% with its % sign, or as 0.125."
        )


def _where(cells: pl.Series, row: int, lines: pl.Series) -> str:
    return f"Line {lines[row]} has {quoted(cells[row])} in {quoted(cells.name)}"
