"""The quantile regression forest."""

import math
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils._param_validation import Interval

from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.fingerprint import check_training_table, fingerprint
from arboleda.estimators.common.lazy import by_partition
from arboleda.estimators.common.parallel_ensemble import Job
from arboleda.estimators.common.parameters import (
    FRACTION,
    PARAMETERS,
    Parameter,
    choice,
    whole,
    with_parameters,
)
from arboleda.estimators.common.targets import check_coverage
from arboleda.estimators.forest import RandomForestRegressor
from arboleda.methods.leaf_quantiles import (
    INTERPOLATIONS,
    NO_LEAF,
    LeafSamples,
    as_numpy_does,
    central,
)

_CALIBRATION_ROWS = 10_000
_LEAVES_AT_ONCE = 1 << 23


@with_parameters
class RandomForestQuantileRegressor(RandomForestRegressor):
    """A quantile regression forest (Meinshausen, 2006), with intervals calibrated on out-of-bag rows."""

    default_quantiles: Any = 0.5
    max_samples_leaf: int | float | None = 1

    y_train_ = fitted[Floats]()
    leaf_starts_ = fitted[NDArray[Any]]()
    leaf_rows_ = fitted[NDArray[Any]]()
    """With the two above, the `LeafSamples`."""
    calibration_rows_ = fitted[Longs]()
    calibration_leaves_ = fitted[Ints]()
    """The leaf of each calibration row in each tree that left it out."""

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "default_quantiles": Parameter(
            [Interval(Real, 0, 1, closed="both"), "array-like", choice("mean"), None],
            'What predict gives unless told otherwise: a quantile, a list of them, or "mean".',
        ),
        "monotonic_cst": PARAMETERS["monotonic_cst"]._replace(
            meaning="Refused, as quantiles cannot be constrained. RandomForestRegressor takes it."
        ),
        "max_samples_leaf": Parameter(
            [whole(1), FRACTION, None],
            "How many training targets a leaf keeps: a number, a fraction of all rows, or None for all.",
        ),
    }

    @by_partition
    def predict(
        self, X: Any, quantiles: Any = None, interpolation: str = "linear", *, oob_score: bool = False
    ) -> Floats:
        """Quantiles of y given X, or its mean for "mean", as (rows, outputs, quantiles) less axes of one.

        `interpolation` is as in NumPy. With `oob_score`, X is the training table, and each row is answered
        by the trees that left it out.
        """
        quantiles = self.default_quantiles if quantiles is None else quantiles
        if interpolation not in INTERPOLATIONS:
            raise ValueError(
                f"interpolation must be one of {', '.join(INTERPOLATIONS)}, not {interpolation!r}."
            )
        if oob_score and not self._bag.rows.leaves_rows_out:
            raise ValueError("Out of bag estimation only available if bootstrap=True.")
        matrix = (
            check_training_table(self, X, self._predictions(self.y_train_)).X
            if oob_score
            else self._matrix(X)
        )
        self._warn_of_drift(matrix)
        if quantiles is None or np.ravel(quantiles).tolist() == ["mean"]:
            if oob_score:
                return self._predictions(self._out_of_bag_scores(matrix))
            return self._predictions(self.ensemble_.scores(matrix, self._threads_for(matrix)))
        values = self._quantiles(matrix, as_numpy_does(_checked(quantiles), interpolation), oob_score)
        return values.squeeze(tuple(axis for axis in (1, 2) if values.shape[axis] == 1))

    @by_partition
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds that hold y for that share of rows like the training rows, as (rows, 2): lower, upper.

        Rows count by their `sample_weight`. Several outputs give (rows, outputs, 2), each covered on its own.
        """
        matrix = self._matrix(X)
        check_coverage(coverage)
        if not self._bag.rows.leaves_rows_out:
            raise ValueError("Intervals are calibrated on out-of-bag rows. Fit with bootstrap=True.")
        self._warn_of_drift(matrix)
        shares, margins = self._view(f"coverage {coverage!r}", lambda: self._calibrate(coverage))
        lower, upper = np.split(self._quantiles(matrix, central(shares)), 2, axis=2)
        bounds = np.stack([lower.diagonal(0, 1, 2) - margins, upper.diagonal(0, 1, 2) + margins], axis=2)
        return bounds[:, 0] if self.n_outputs_ == 1 else bounds

    @property
    def estimators_(self) -> Any:
        """The trees, which share the forest's memory."""
        return super().estimators_

    @estimators_.setter
    def estimators_(self, trees: Any) -> None:
        raise ValueError("A quantile forest's trees cannot be replaced: its leaves keep training targets.")

    @property
    def _samples(self) -> LeafSamples:
        return LeafSamples(
            self._ensemble.trees.node_starts, self.leaf_starts_, self.leaf_rows_, self.y_train_
        )

    def _calibrate(self, coverage: float) -> tuple[Floats, Floats]:
        rows, leaves = self.calibration_rows_, self.calibration_leaves_
        weights = self._bag.rows.row_weights()[rows]
        return self._samples.calibrate(rows, leaves, weights, coverage, self._n_threads())

    def _quantiles(self, X: Any, placing: Any, out_of_bag: bool = False) -> Floats:
        X, n_threads = X.tocsr() if hasattr(X, "tocsr") else X, self._threads_for(X)
        in_bag = self._bag.in_bag(n_threads=n_threads).T if out_of_bag else None

        def leaves(rows: slice) -> Ints:
            found = self.ensemble_.leaves(X[rows], n_threads)
            return found if in_bag is None else np.where(in_bag[rows], NO_LEAF, found)

        step = max(1, _LEAVES_AT_ONCE // len(self.ensemble_))
        batches = (leaves(slice(start, start + step)) for start in range(0, X.shape[0], step))
        return np.concatenate([self._samples.quantiles(batch, placing, n_threads) for batch in batches])

    def _validate_params(self) -> None:
        super()._validate_params()
        given = self.monotonic_cst
        if np.any(list(given.values()) if isinstance(given, dict) else given):
            raise ValueError(
                "A quantile forest cannot keep monotonic_cst: its quantiles are training targets, which the "
                "constraint does not bind. RandomForestRegressor keeps it, and predicts the mean."
            )

    def _finish(self, job: Job) -> None:
        if self.bag_ is None or self.fingerprint_ != fingerprint(job.problem):
            raise ValueError(
                "With warm_start, a quantile forest needs the rows, weights and sampling of the earlier fit."
            )
        super()._finish(job)
        problem, most = job.problem, self.max_samples_leaf
        if not isinstance(most, Integral):
            most = 2**31 if most is None else math.ceil(most * problem.n_rows)
        rows = np.flatnonzero(problem.weights if self.bag_.rows.leaves_rows_out else [])
        if len(rows) > _CALIBRATION_ROWS:
            rows = np.sort(np.random.default_rng(self.bag_.seeds[0]).choice(rows, _CALIBRATION_ROWS, False))
        self.y_train_, self.calibration_rows_ = np.ascontiguousarray(problem.targets.T), rows
        samples, self.calibration_leaves_ = LeafSamples.draw(
            self.ensemble_, problem.X, self.y_train_, self.bag_, int(most), rows, self._n_threads()
        )
        self.leaf_starts_, self.leaf_rows_ = samples.starts, samples.rows


def _checked(quantiles: Any) -> Floats:
    values = np.atleast_1d(quantiles)
    is_list = values.dtype.kind in "iuf" and values.ndim == 1 and len(values) > 0
    if not is_list or not ((values >= 0) & (values <= 1)).all():
        raise ValueError(f'Quantiles must be numbers from 0 to 1, or "mean", not {quantiles!r}.')
    return values.astype(np.float64)
