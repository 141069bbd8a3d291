"""The column to predict, as class labels or as numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from arboleda.files.cells.text import ambiguous_marks_in, stripped
from arboleda.files.notes import Note
from arboleda.files.options import Task
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted

MAX_CLASSES = 1000
_FEW_CODES = 10
MAX_MAGNITUDE = 1e70
"""The spread of squared errors takes fourth powers, which must neither overflow nor vanish."""


def _check_varies(target: pl.Series) -> None:
    if target.min() == target.max():
        raise InputError(
            f"{quoted(target.name)} is {quoted(target[0])} in every row: there is nothing to learn."
        )


def with_codes_apart(target: pl.Series, cells: pl.Series, task: Task | None) -> pl.Series:
    """The target as it is written, if codes such as 3.1 and 3.10, or 7 and 07, would be one number.

    `cells` are the same rows as the file has them.
    """
    most = MAX_CLASSES if task else _FEW_CODES
    if (
        task == "regression"
        or cells.dtype != pl.String
        or not target.dtype.is_numeric()
        or target.n_unique() > most
    ):
        return target
    written = stripped(cells).str.replace(r"\.0+$", "")
    are_codes = written.str.contains(r"^[0-9]+(\.[0-9]+)?$").all() and written.n_unique() > target.n_unique()
    return written if are_codes else target


def _with_leading_zeros(target: pl.Series, cells: pl.Series) -> pl.Series:
    """Classes written like 01 and 02 are codes, and predictions should be written the same way."""
    if not target.dtype.is_integer() or cells.dtype != pl.String:
        return target
    padded = stripped(cells.unique(maintain_order=True))
    padded = padded.filter(padded.str.contains(r"^0[0-9]+$"))
    spellings = {int(code): code for code in padded}
    return target.replace_strict(spellings, default=target.cast(pl.String)) if spellings else target


def note_lost_class(target: pl.Series, cells: pl.Series, named: Sequence[str], notes: list[Note]) -> None:
    """Rows lost to a word such as NA may be a whole class, unless the user `named` it as missing."""
    if cells.dtype != pl.String or Note("lacking", target.name) not in notes:
        return
    kept = {label.casefold() for label in target.unique().cast(pl.String)}
    marks = ambiguous_marks_in(stripped(cells.unique())).difference(named)
    if lost := [mark for mark in marks if mark.casefold() not in kept]:
        option = Option("categorical", text=target.name)
        notes.append(Note("mark_is_no_class", target.name, min(lost), option=option))


def as_class_labels(target: pl.Series, cells: pl.Series, notes: list[Note]) -> np.ndarray:
    """`cells` is the column as the file has it, with the rows that were left out."""
    target, name = _with_leading_zeros(target, cells), quoted(target.name)
    for note in notes:
        # Among classes, a word such as "3+" may well be one more class.
        if note == Note("not_numbers", target.name):
            raise InputError(
                f"Line {note.line} has {quoted(note.value)} among the numbers of {name}. "
                f"If it is a class, give --categorical {name}; if it means no value, name it with --missing."
            )
    _check_varies(target)
    if (count := target.n_unique()) > MAX_CLASSES:
        advice = "Use --task regression." if target.dtype.is_numeric() else "Is it the right --target?"
        raise InputError(
            f"{name} has {count:,} different values, and the limit is {MAX_CLASSES:,} classes. {advice}"
        )
    if count == len(target):
        raise InputError(f"{name} is different in every row, so it has no classes to learn.")
    if target.dtype.is_float():
        whole = target.cast(pl.Int64, strict=False)
        target = whole if whole.eq_missing(target).all() else target.cast(pl.String)
    if target.dtype != pl.String:
        return target.to_numpy()
    labels = target.unique()
    return np.array(labels.to_list())[target.cast(pl.Enum(labels)).to_physical().to_numpy()]


def as_regression_target(target: pl.Series, lines: pl.Series) -> np.ndarray:
    _check_varies(target)
    values = target.cast(pl.Float64)
    if (infinite := values.is_infinite()).any():
        raise InputError(f"Line {lines.filter(infinite)[0]} has an infinite {quoted(target.name)}.")
    check_scale(values.to_numpy(), quoted(target.name), lines)
    return values.to_numpy()


def check_scale(values: np.ndarray, name: str, lines: pl.Series | None = None) -> None:
    """Refuse targets or weights that are too large, or all too small, to be scored.

    `lines` says where each value is, if they come from a file.
    """
    row = int(np.abs(values).argmax())
    largest = abs(values[row])
    if largest == 0 or 1 / MAX_MAGNITUDE <= largest <= MAX_MAGNITUDE:
        return
    where, advice = "", "Rescale it by a power of ten"
    if lines is not None and largest > 1:
        where = f" on line {lines[row]}"
        advice += f", or if {values[row]} means no value, name it with --missing"
    raise InputError(
        f"{name} reaches {largest:.3g}{where}, and a score needs its largest value between "
        f"{1 / MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}. {advice}."
    )
