"""Targets and their weights: labels become codes, and numbers become floats."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight

from arboleda.engine.runtime.arrays import Floats
from arboleda.methods.problem import checked_weights
from arboleda.methods.sampling import balancing_weights
from arboleda.table.frames import is_missing
from arboleda.table.schema import Schema

_FEW_CLASSES = 1 << 10


class SparseTargetError(TypeError, ValueError):
    """scikit-learn's trees raise the first for a sparse y, and its forests the second."""


def as_weights(sample_weight: Any, n_rows: int) -> Floats:
    """A plain number weighs every row alike. An array of no dimensions is a TypeError, as in scikit-learn."""
    if isinstance(sample_weight, np.ndarray) and sample_weight.ndim == 0:
        check_array(sample_weight.astype(np.float64), ensure_2d=False, input_name="sample_weight")
    return checked_weights(sample_weight, n_rows)


def as_exposure(exposure: Any, n_rows: int, name: str) -> Floats:
    """A plain number stands for every row."""
    try:
        amounts = np.asarray(exposure, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not numeric: {error}.") from None
    if amounts.shape not in ((), (n_rows,)):
        raise ValueError(f"{name} has shape {amounts.shape}, but there are {n_rows} rows.")
    if not (np.isfinite(amounts) & (amounts >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative.")
    return amounts


def group_codes(groups: Any, n_rows: int) -> NDArray[Any] | None:
    if groups is None:
        return None
    groups = np.asarray(groups)
    if groups.shape != (n_rows,):
        raise ValueError(f"groups has shape {groups.shape}, but there are {n_rows} rows.")
    if groups.dtype.kind in "fOmM" and any(map(is_missing, set(groups.tolist()))):
        raise ValueError("groups has missing values: every row needs a group.")
    return groups.astype(str) if groups.dtype.kind == "O" else groups


def time_codes(times: Any, n_rows: int) -> NDArray[Any] | None:
    """Values that sort as the times do. Text is read as it would be in a column of X."""
    if times is None:
        return None
    if np.shape(times) != (n_rows,):
        raise ValueError(f"times has shape {np.shape(times)}, but there are {n_rows} rows.")
    column = times.to_frame() if hasattr(times, "to_frame") else np.asarray(times)[:, None]
    if getattr(column, "dtype", np.dtype(object)).kind in "iuM" and not np.isnan(column).any():
        return column[:, 0]
    schema, numbers = Schema.learn(column)
    if schema.has_categories:
        raise ValueError(f"times must be dates or numbers, but holds {schema.decode(numbers[:1])[0, 0]!r}.")
    if np.isnan(numbers).any():
        raise ValueError("times has missing values: every row needs a time.")
    return numbers[:, 0]


def check_coverage(coverage: Any) -> None:
    if not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
        raise ValueError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}.")


def as_targets(y: Any, n_rows: int, owner: str, several: bool, warn_of_column: bool) -> NDArray[Any]:
    """`y` as (rows, outputs). `several` is whether `owner` takes more than one output."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    if hasattr(y, "tocsr"):
        raise SparseTargetError(
            "A sparse target or sparse multilabel-indicator for y is not supported. Pass y.toarray()."
        )
    given, y = y, np.asarray(y)
    if y.ndim not in (1, 2) or y.size == 0:
        raise ValueError(f"y should be a 1d array of targets, one for each row, but has shape {y.shape}.")
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: X has {n_rows} rows and y {len(y)}.")
    if y.ndim == 2 and y.shape[1] > 1 and not several:
        raise ValueError(f"y should be a 1d array, as {owner} has one output, but has shape {y.shape}.")
    if y.ndim == 2 and y.shape[1] == 1 and warn_of_column:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    # In a list of text, NumPy has by now turned NaN into "nan".
    cells = np.array(given, object) if y.dtype.kind == "U" and given is not y else y
    if np.ma.is_masked(given) or (cells.dtype.kind == "O" and any(map(is_missing, set(cells.flat)))):
        raise ValueError("Input y contains NaN: every row needs a target.")
    if y.dtype.kind in "mM" and np.isnat(y).any():
        raise ValueError("Input y contains NaT: every row needs a target.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        found = "NaN" if np.isnan(y).any() else "infinity"
        raise ValueError(f"Input y contains {found}: every row needs a finite target.")
    return y.reshape(n_rows, -1)


def as_numbers(y: NDArray[Any], owner: str) -> Floats:
    try:
        return np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{owner} predicts numbers, but y is not numeric: {error}.") from None


def find_classes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted classes of one output, and each row's code."""
    if labels.dtype.kind in "iub" and labels.min() >= 0 and labels.max() < _FEW_CLASSES:
        numbers = labels.astype(np.intp, copy=False)
        is_class = np.bincount(numbers) > 0
        return np.flatnonzero(is_class).astype(labels.dtype), (is_class.cumsum() - 1)[numbers]
    if labels.dtype.kind == "O":
        distinct = set(labels.tolist())
        if all(isinstance(label, str) for label in distinct):
            classes = np.array(sorted(distinct), object)
            return classes, class_codes(labels, classes)
        labels = np.array(labels.tolist())
        if labels.dtype.kind not in "biuf" or labels.ndim > 1:
            raise ValueError("Unknown label type: the classes in y must be all text or all whole numbers.")
    classes, codes = np.unique(labels, return_inverse=True)
    if labels.dtype.kind == "f" and (classes % 1 != 0).any():
        raise ValueError("Unknown label type: continuous. A classifier needs classes; use a regressor.")
    return classes, codes


def class_codes(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """Each row's code among known classes."""
    code = {label: index for index, label in enumerate(classes.tolist())}
    try:
        return np.fromiter(map(code.__getitem__, labels.tolist()), np.intp, len(labels))
    except KeyError as error:
        raise ValueError(f"y has the class {error}, which the model was not fitted on.") from None


def class_weights(choice: Any, labels: NDArray[Any], codes: NDArray[Any], weights: Floats | None) -> Floats:
    """Each row's factor under `class_weight`. `labels` and `codes` are (rows, outputs)."""
    if isinstance(choice, str):
        return np.prod([balancing_weights(output, weights) for output in codes.T], axis=0)
    factors = compute_sample_weight(choice, labels)
    if not np.isfinite(factors).all() or factors.min() < 0:
        raise ValueError(f"class_weight must be finite and not negative, but is {choice}.")
    return factors
