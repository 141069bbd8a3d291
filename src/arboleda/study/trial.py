"""One model tried on rows that it did not see: its score, its decision and the columns that matter."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone

import arboleda
from arboleda.estimators.interface.forest_fit import ForestGrower
from arboleda.estimators.interface.unfitted_model import is_auto
from arboleda.files.dataset import Dataset
from arboleda.study.decide.decision import Decision, calibration_for
from arboleda.study.decide.goal import Goal
from arboleda.study.decide.threshold import positive_code
from arboleda.study.held_out import (
    HeldOut,
    classes_of,
    fit_to_part,
    no_skill,
    out_of_fold,
    own_predictions,
    predict_unseen,
    scores_itself,
)
from arboleda.study.holdout import split_once
from arboleda.study.metrics import brier
from arboleda.study.models import train
from arboleda.study.scores import Score, score

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Trial:
    """A fitted copy of a model, and its predictions for rows that it did not see."""

    fitted: Any
    held_out: HeldOut
    classes: np.ndarray
    data: Dataset
    training: Dataset
    test: Dataset | None = None
    """The rows that were held out, unless the model scores itself."""

    @classmethod
    def run(cls, model: Any, data: Dataset, seed: int = 0, grower: ForestGrower | None = None) -> Self:
        classes = classes_of(data)
        if scores_itself(model, data):
            fitted = train(clone(model), data, seed, grower)
            return cls(fitted, HeldOut.of(data, classes, own_predictions(fitted)), classes, data, data)
        training, test = split_once(data, seed)
        fitted = fit_to_part(model, training, seed, grower)
        return cls(fitted, predict_unseen(fitted, test, classes), classes, data, training, test)

    @property
    def method(self) -> str:
        if self.data.times is not None:
            return "forward"
        if self.test is not None:
            return "held out"
        return "out of fold" if is_auto(self.fitted) else "out of bag"

    def assess(
        self, metric: str, goal: Goal, seed: int = 0, grower: ForestGrower | None = None
    ) -> tuple[Score, Decision | None]:
        """The score, and for classes the decision under which it is made."""
        held_out, constant = self.held_out, no_skill(self.training, self.classes)
        if not len(self.classes) or not len(held_out):
            return score(self.method, metric, held_out, constant), None
        positive = positive_code(goal, self.classes, constant)
        if self.method == "forward" and self.test is not None:
            # The score's calibration must not know the scored rows, whose mix of classes may be new.
            earlier = out_of_fold(self.fitted, self.training, self.classes, seed, grower)
            decision = Decision.learn(self.fitted, earlier + held_out, self.classes, goal, positive)
            held_out = held_out.calibrated(calibration_for(self.fitted, earlier, self.classes))
        else:
            unseen = held_out
            if self.test is not None and not held_out.is_enough_to_decide:
                unseen = max(
                    held_out, out_of_fold(self.fitted, self.data, self.classes, seed, grower), key=len
                )
            decision = Decision.learn(self.fitted, unseen, self.classes, goal, positive)
            held_out = held_out.calibrated(decision.calibration)
        return score(self.method, metric, held_out, constant, positive, decision.threshold), decision

    def importance(self, metric: str, seed: int = 0) -> tuple[dict[str, float], str]:
        """Each column's, largest first, and how it was measured."""
        fitted, data, method = self.fitted, self.training, "unbiased"
        if is_auto(fitted):
            # Every row trained some of its boosters, so none is left to shuffle. Impurity credits noise too.
            has_skill = _has_skill(self.held_out.sample(_SAMPLE_ROWS), no_skill(data, self.classes))
            return _largest_first(data, fitted.feature_importances_ * has_skill), "impurity"
        if self.test is None:
            found = arboleda.unbiased_importance(fitted, data.X, data.y, sample_weight=data.weights)
        else:
            test, method = sample_of(self.test, seed), "permutation"
            scoring: Any = "accuracy" if len(self.classes) else "neg_mean_squared_error"
            if len(self.classes) and metric != "accuracy":
                test, scoring = test.take(np.flatnonzero(np.isin(test.y, fitted.classes_))), _minus_brier
            found = arboleda.permutation_importance(
                fitted,
                test.X,
                test.y,
                scoring=scoring,
                sample_weight=test.weights,
                n_jobs=-1,
                random_state=seed,
            )
        return _largest_first(data, found.importances_mean), method


def _has_skill(rows: HeldOut, constant: Any) -> bool:
    """Whether the squared error is below the constant's by more than a standard error."""
    predictions = rows.predictions.reshape(len(rows), -1)
    truth = rows.y[:, None] if rows.predictions.ndim == 1 else rows.y[:, None] == np.arange(len(constant))
    leads = (np.square(truth - constant) - np.square(truth - predictions)).sum(axis=1) * rows.relative_weights
    return bool(leads.mean() > leads.std() / len(leads) ** 0.5)


def _largest_first(data: Dataset, importances: np.ndarray) -> dict[str, float]:
    return dict(sorted(zip(data.X.columns, importances.tolist(), strict=True), key=lambda pair: -pair[1]))


def sample_of(data: Dataset, seed: int) -> Dataset:
    """A small table is its own sample."""
    if len(data) <= 2 * _SAMPLE_ROWS:
        return data
    return data.take(np.sort(np.random.default_rng(seed).choice(len(data), _SAMPLE_ROWS, replace=False)))


def _minus_brier(model: Any, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    return -brier(np.searchsorted(model.classes_, y), model.predict_proba(X), weights)
