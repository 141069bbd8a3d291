"""Which columns a model should not learn from, and which task a target sets."""

import re

import numpy as np
import polars as pl

from arboleda.files.cells.text import evenly_spaced_sample, without
from arboleda.files.options import Task
from arboleda.table.missing_marks import AMBIGUOUS_MARKS
from arboleda.table.task import holds_classes

_FEW_ROWS = 20  # Below this, values that never repeat prove nothing.

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|folio)($|[\W_]))|[a-z](Id|ID)$|^(id|Id|ID)[A-Z][a-z]"
    r"|(?i:^(index|idx|row|row.?(number|no|names?)|no\.?|n[º°]|#|unnamed: 0)$)"
)


def named_like_an_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def is_written_index(first: pl.Series, name_in_file: str) -> bool:
    """Whether a first column is the index that pandas or R wrote, which may have gaps and repeats."""
    is_nameless = re.fullmatch(r"|Unnamed: 0|__index_level_0__|row_names", name_in_file) is not None
    if not is_nameless or not first.dtype.is_integer() or first.has_nulls():
        return False
    values = first.to_numpy()
    return not _are_years(values) and 4 * first.n_unique() >= len(values)


def reason_to_ignore(column: pl.Series) -> str | None:
    """Why the column cannot help with new rows: "empty", "constant", "row id" or "free text"."""
    present = column.drop_nulls()
    if present.is_empty():
        return "empty"
    # One value among missing ones is a tick box, and says as much as any column of two values.
    if len(present) == len(column) and present.min() == present.max():
        return "constant"
    if column.dtype == pl.String:
        return _reason_for_text(present)
    return "row id" if column.dtype.is_numeric() and _numbers_the_rows(present) else None


def _reason_for_text(text: pl.Series) -> str | None:
    # Among ids and remarks, NA is missing and not a value that repeats.
    text = without(text, AMBIGUOUS_MARKS).drop_nulls()
    distinct = text.n_unique() / max(len(text), 1)
    if len(text) < _FEW_ROWS:
        return "row id" if distinct == 1 and named_like_an_id(text.name) else None
    if distinct > 0.5 and _is_prose(evenly_spaced_sample(text)):
        return "free text"
    return "row id" if distinct > 0.95 else None


def _is_prose(text: pl.Series) -> bool:
    return 2 * (text.str.count_matches(r"\S+") >= 4).sum() > len(text)


def _numbers_the_rows(numbers: pl.Series) -> bool:
    if numbers.dtype.is_float() and not (numbers == numbers.floor()).all():
        return False
    if named_like_an_id(numbers.name):
        return numbers.n_unique() > 0.95 * len(numbers)
    values = numbers.cast(pl.Float64).to_numpy()
    low, high = values.min(), values.max()
    dense = 0.9 * len(values) < high - low + 1 <= 1.1 * len(values)
    return dense and len(values) >= _FEW_ROWS and not _are_years(values) and numbers.n_unique() == len(values)


def _are_years(values: np.ndarray) -> bool:
    return values.min() >= 1700 and values.max() <= 2100


def infer_task(target: pl.Series) -> Task:
    is_number = target.dtype.is_numeric()
    return (
        "regression" if is_number and not holds_classes(target.drop_nulls().to_numpy()) else "classification"
    )
