"""A model's predictions for rows that it did not train on, which scores and decisions are made from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.estimators.interface.forest_fit import ForestGrower
from arboleda.estimators.interface.unfitted_model import is_auto
from arboleda.files.dataset import MIN_ROWS, Dataset
from arboleda.messages.errors import InputError
from arboleda.methods.adaboost import NoBetterThanChanceError
from arboleda.methods.calibration import Calibration
from arboleda.study.folds import plan_folds
from arboleda.study.models import has_out_of_bag, train

_ENOUGH_ROWS = 2_000
"""Outside the commonest class, to learn a calibration and a threshold on."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    y: NDArray[Any]
    """Numbers, or class codes."""
    predictions: Floats
    """Numbers, or probabilities as (rows, classes)."""
    weights: Floats
    """All above 0."""

    @classmethod
    def of(cls, data: Dataset, classes: NDArray[Any], predictions: Floats) -> Self:
        """The rows that have weight and a prediction. `classes` are sorted, and empty for numbers."""
        weights = np.ones(len(data.y)) if data.weights is None else data.weights
        is_known = ~np.isnan(predictions[:, 0] if len(classes) else predictions)
        y = np.searchsorted(classes, data.y) if len(classes) else data.y
        return cls(y, predictions, weights).take(is_known & (weights > 0))

    def __len__(self) -> int:
        return len(self.y)

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def relative_weights(self) -> Floats:
        """With a mean of 1."""
        return self.weights / self.weights.mean() if len(self) else self.weights

    @property
    def is_enough_to_decide(self) -> bool:
        return len(self) - int(np.bincount(self.y, minlength=1).max()) >= _ENOUGH_ROWS

    def take(self, rows: Any) -> Self:
        return type(self)(self.y[rows], self.predictions[rows], self.weights[rows])

    def sample(self, most: int) -> Self:
        return (
            self if len(self) <= most else self.take(np.random.default_rng(0).choice(len(self), most, False))
        )

    def calibrated(self, calibration: Calibration | None) -> Self:
        return self if calibration is None else replace(self, predictions=calibration(self.predictions))


def classes_of(data: Dataset) -> NDArray[Any]:
    return np.unique(data.y) if data.task == "classification" else np.zeros(0)


def no_skill(data: Dataset, classes: NDArray[Any]) -> Any:
    """What is predicted with no model: each class's share of the rows, or their mean."""
    y = np.searchsorted(classes, data.y) if len(classes) else data.y
    return no_skill_of(y, data.weights, len(classes))


def no_skill_of(y: NDArray[Any], weights: Floats | None, n_classes: int) -> Any:
    """The same from numbers, or from class codes."""
    if not n_classes:
        return np.average(y, weights=weights)
    totals = np.bincount(y, weights, n_classes)
    return totals / totals.sum()


def scores_itself(model: Any, data: Dataset) -> bool:
    """Whether one fit to every row gives honest `own_predictions` for them."""
    return is_auto(model) or (has_out_of_bag(model) and data.times is None)


def own_predictions(fitted: Any) -> Floats:
    """NaN for a row that has none."""
    return fitted.oob_decision_function_ if is_classifier(fitted) else fitted.oob_prediction_


def fit_to_part(model: Any, part: Dataset, seed: int, grower: ForestGrower | None = None) -> Any:
    """A copy of the model that other rows will score."""
    copy = clone(model).set_params(oob_score=False) if has_out_of_bag(model) else clone(model)
    return train(copy, part, seed, grower)


def predict_unseen(fitted: Any, rows: Dataset, classes: NDArray[Any]) -> HeldOut:
    """A class that the model never saw gets no probability."""
    model = FittedModel(fitted, "A score")
    predictions = model.responses(model.encode(rows.X))
    if len(classes):
        known, predictions = predictions, np.zeros((len(rows), len(classes)))
        predictions[:, np.searchsorted(classes, fitted.classes_)] = known
    return HeldOut.of(rows, classes, predictions)


def out_of_fold(
    model: Any, data: Dataset, classes: NDArray[Any], seed: int, grower: ForestGrower | None = None
) -> HeldOut:
    """A classifier's predictions for one fold after another, the latest first, until there are enough."""
    pooled = HeldOut(np.zeros(0, np.intp), np.zeros((0, len(classes))), np.zeros(0))
    if data.weights is not None:
        data = data.take(np.flatnonzero(data.weights))
    if len(data) < MIN_ROWS or np.unique(data.y, return_counts=True)[1].max() < 2:
        return pooled
    try:
        splits = plan_folds(data, seed).repeats[0]
    except InputError:  # The rows are of one group or one time.
        return pooled
    for training_rows, scored_rows in reversed(splits):
        if pooled.is_enough_to_decide or len(np.unique(data.y[training_rows])) < 2:
            continue
        try:
            fitted = fit_to_part(model, data.take(training_rows), seed, grower)
        except NoBetterThanChanceError:
            continue
        pooled += predict_unseen(fitted, data.take(scored_rows), classes)
    return pooled
