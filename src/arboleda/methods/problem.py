"""A table with its targets and weights, checked once so that the kernels need not."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs


@dataclass(frozen=True, eq=False)
class Problem:
    X: Any
    """float32 or float64, dense or SciPy sparse."""
    targets: Floats
    """(outputs, rows): numbers, or one output of class codes. Several such become their indicators."""
    weights: Floats
    class_counts: tuple[int, ...] = ()
    """How many classes each output has; empty for numbers."""
    categorical: Flags | None = None
    """Which columns of X hold category codes: whole numbers from 0, or NaN."""

    @classmethod
    def of(
        cls,
        X: Any,
        y: ArrayLike,
        classify: bool | None = None,
        sample_weight: ArrayLike | None = None,
        categorical: Flags | None = None,
        class_counts: tuple[int, ...] | None = None,
    ) -> Self:
        """`y` is (rows,) or (rows, outputs): numbers, or class codes from 0.

        Unless `classify` says otherwise, integers and booleans are classes and floats are numbers.
        """
        y = np.asarray(y)
        if 0 in X.shape:
            raise ValueError(f"X is empty: its shape is {X.shape}.")
        if y.ndim not in (1, 2) or len(y) != X.shape[0]:
            raise ValueError(f"X has {X.shape[0]} rows, but y has shape {y.shape}.")
        targets = np.array(y.reshape(len(y), -1).T, np.float64, order="C")
        if not np.isfinite(targets).all():
            raise ValueError("y contains NaN or infinity.")
        weights = checked_weights(sample_weight, len(y))
        if not (y.dtype.kind in "biu" if classify is None else classify):
            return cls(X, targets, weights, (), categorical)
        class_counts = class_counts or tuple(int(codes.max()) + 1 for codes in targets)
        if (
            (targets < 0) | (targets != np.floor(targets)) | (targets >= np.array(class_counts)[:, None])
        ).any():
            raise ValueError(
                "Classes must be coded 0, 1, 2 and so on. To predict numbers, pass classify=False."
            )
        if len(targets) > 1:
            indicators = [
                codes == np.arange(n)[:, None] for codes, n in zip(targets, class_counts, strict=True)
            ]
            targets = np.concatenate(indicators, dtype=np.float64)
        return cls(X, targets, weights, class_counts, categorical)

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    @property
    def n_class_outputs(self) -> int:
        return len(self.class_counts)

    @property
    def n_classes(self) -> int:
        """As the engine counts them: 0 unless the one target is a class code."""
        return self.class_counts[0] if self.n_class_outputs == 1 else 0

    def class_codes(self) -> Ints:
        """Each row's class, as (outputs, rows)."""
        if self.n_class_outputs == 1:
            return self.targets.astype(np.int32)
        outputs = np.split(self.targets, np.cumsum(self.class_counts)[:-1])
        return np.array([indicators.argmax(axis=0) for indicators in outputs], np.int32)

    def take(self, rows: NDArray[Any]) -> Self:
        X = self.X.tocsr() if hasattr(self.X, "tocsr") else self.X
        return replace(
            self, X=X[rows], targets=np.ascontiguousarray(self.targets[:, rows]), weights=self.weights[rows]
        )


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(sample_weight, np.float64)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if not np.isfinite(weights).all():
        raise ValueError("sample_weight contains NaN or infinity; weights must be finite.")
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight: a weight cannot be negative.")
    if not weights.any():
        raise ValueError("Sample weights are all zero; at least one weight must be non-zero.")
    return weights


def new_seeds(seed: int | None, n: int) -> Longs:
    """A seed for each of n learners. Asking for more extends the same sequence."""
    return np.random.default_rng(seed).integers(2**31 - 1, size=n, dtype=np.int64)
