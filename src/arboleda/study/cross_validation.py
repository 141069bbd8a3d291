"""Fitting models to folds. The table is encoded once, and every model meets the same folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import joblib
import numpy as np

from arboleda.engine.runtime.threads import map_in_order
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.estimators.interface.unfitted_model import for_encoded_table, is_auto
from arboleda.files.dataset import MIN_ROWS, Dataset
from arboleda.messages.errors import InputError
from arboleda.methods.adaboost import NoBetterThanChanceError
from arboleda.study.decide.goal import Goal
from arboleda.study.decide.threshold import positive_code
from arboleda.study.folds import Folds, plan_folds
from arboleda.study.held_out import no_skill_of
from arboleda.study.metrics import METRICS, measure, metric_named
from arboleda.study.models import train
from arboleda.table.schema import Schema

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_USUAL_METRICS = {"classification": ("accuracy", "auc", "log_loss"), "regression": ("rmse", "mae", "r2")}
_MOST_CELLS_FOR_PARALLEL_FOLDS = 500_000
"""Larger fits share the threads well by themselves, and one at a time they need less memory."""


class CrossValidation:
    """`data` has the rows of `whole` whose weight is not zero; `X`, `y` and `weights` are those as arrays."""

    def __init__(
        self,
        data: Dataset,
        seed: int = 0,
        n_jobs: int | None = -1,
        metric: str | None = None,
        positive: Any = None,
    ) -> None:
        """`metric` is measured as well as the usual ones. `positive` is a class, by default the rarest."""
        self.whole = data
        if data.weights is not None and not data.weights.all():
            data = data.take(np.flatnonzero(data.weights))
        self.data, self.seed, self.n_threads = data, seed, joblib.effective_n_jobs(n_jobs)
        names = [*_USUAL_METRICS[data.task], *([] if metric is None else [metric_named(metric, data.task)])]
        self.metrics = {name: METRICS[name] for name in names}
        self.default_metric = "accuracy" if data.task == "classification" else "r2"  # 1 is perfect.
        self.schema, self.X = Schema.learn(data.X)
        self.weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.mean()
        self.classes, self.y = np.zeros(0), data.y
        if data.task == "classification":
            self.classes, self.y = np.unique(data.y, return_inverse=True)
        if len(data) < MIN_ROWS:
            raise InputError(f"Only {len(data)} rows count, and a comparison needs {MIN_ROWS}.")
        if not np.ptp(self.y):
            raise InputError("The target is the same in every row that counts: there is nothing to learn.")
        if len(self.classes) == len(data):
            raise InputError("The target is different in every row, so it has no classes to learn.")
        self.positive = (
            positive_code(Goal(positive), self.classes, self.class_shares) if len(self.classes) else 1
        )
        self._encoded = replace(data, X=self.X, y=self.y, lines=None)
        self.folds: Folds = plan_folds(self._encoded, seed)
        self._folds_in_parallel = self.X.size <= _MOST_CELLS_FOR_PARALLEL_FOLDS

    @cached_property
    def class_shares(self) -> np.ndarray:
        return no_skill_of(self.y, self.weights, len(self.classes))

    def run(self, job: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        return map_in_order(job, items, self.n_threads if self._folds_in_parallel else 1)

    def fit(self, model: Any, rows: np.ndarray, columns: list[int] | None = None) -> Any:
        """A copy of the model fitted to these rows, or None, the baseline, if it has nothing to learn."""
        data, schema = self._encoded.take(rows), self.schema
        if columns is not None:
            data, schema = replace(data, X=data.X[:, columns]), schema.select(columns)
        if model is None or not np.ptp(data.y):
            return None
        if is_auto(model):
            data = _with_what_divides(data)
        model = for_encoded_table(model, schema)
        model.n_jobs = 1 if self._folds_in_parallel else self.n_threads
        try:
            return FittedModel(train(model, data, self.seed), "A fold").without_drift_warning()
        except NoBetterThanChanceError:
            return None

    def predict(self, fitted: Any, trained_on: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Numbers, or a probability for each class of the whole table."""
        if fitted is None:
            constant = no_skill_of(self.y[trained_on], self.weights[trained_on], len(self.classes))
            return np.full((len(X), *constant.shape), constant)
        if self.data.task == "regression":
            return fitted.predict(X)
        probabilities = np.zeros((len(X), len(self.classes)))
        probabilities[:, fitted.classes_] = fitted.predict_proba(X)
        return probabilities

    def score(self, metric: str, rows: np.ndarray, predictions: np.ndarray) -> float:
        return measure(metric, self.y[rows], predictions, self.weights[rows], self.positive)

    def sample(self, rows: np.ndarray, most: int) -> np.ndarray:
        if len(rows) <= most:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, most, replace=False))


def _with_what_divides(fold: Dataset) -> Dataset:
    """With only its times, or else its groups, to hold rows out by. A fold may have just one of either."""
    if fold.times is not None and np.ptp(fold.times):
        return replace(fold, groups=None)
    has_groups = fold.groups is not None and np.ptp(fold.groups)
    return replace(fold, times=None, groups=fold.groups if has_groups else None)
