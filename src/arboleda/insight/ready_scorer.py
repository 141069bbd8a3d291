"""Score predictions that are already worked out, by any of scikit-learn's scorings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing

from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.base import Classifier
from arboleda.estimators.common.targets import as_numbers, as_targets
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.methods.metrics import variance

Results = dict[str, Floats]
"""For each metric, a score for each variant."""


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores a model on some rows. Accuracy and squared error skip scikit-learn's checks of every call."""

    model: FittedModel
    scoring: Any
    sklearn_scorer: Any
    X: Any
    y: NDArray[Any]
    weights: Floats | None
    truth: NDArray[Any]
    """Class codes, with -1 for an unknown class, or numbers as (rows, outputs)."""

    @classmethod
    def of(cls, fitted: FittedModel, scoring: Any, X: Any, y: Any, weights: Floats | None) -> Self:
        model, owner = fitted.estimator, fitted.name
        weights = None if weights is None or (weights == 1).all() else weights
        truth = y = as_targets(y, np.shape(X)[0], owner, True, False)
        if y.shape[1] != model.n_outputs_:
            raise ValueError(f"y has {y.shape[1]} outputs, but {owner} was fitted on {model.n_outputs_}.")
        if not isinstance(model, Classifier):
            truth = y = as_numbers(y, owner)
        elif model.n_outputs_ == 1:
            code = {label: index for index, label in enumerate(model.classes_.tolist())}
            truth = np.array([code.get(label, -1) for label in y[:, 0].tolist()])
            if truth.max() < 0:
                raise ValueError(f"y has none of the classes that {owner} was fitted on.")
        y = y[:, 0] if y.shape[1] == 1 else y
        return cls(fitted, scoring, check_scoring(model, scoring), X, y, weights, truth)

    @property
    def has_several_metrics(self) -> bool:
        return isinstance(self.scoring, list | tuple | set | dict)

    @property
    def metric(self) -> str:
        if self.scoring is None:
            return "accuracy" if self._classifies else "r2"
        return self.scoring if isinstance(self.scoring, str) else "score"

    def on(self, rows: NDArray[Any]) -> Self:
        X = _safe_indexing(self.X.tocsr() if hasattr(self.X, "tocsr") else self.X, rows)
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=X, y=self.y[rows], weights=weights, truth=self.truth[rows])

    def of_scores(self, scores: Floats) -> Results:
        """Score variants of the ensemble's scores, given as (rows, variants, columns)."""
        if not self.is_mean_loss:
            return stack([self._of_one(np.array(variant)) for variant in scores.transpose(1, 0, 2)])
        best = 0.0 if self.metric == "neg_mean_squared_error" else 1.0
        return {self.metric: best - self.losses(scores).sum(axis=0)}

    def of_matrix(self, matrix: Any) -> Results:
        """Score the model's own predictions for other encoded rows."""
        return self._call(self.model.with_matrix(self.X, matrix))

    @cached_property
    def is_mean_loss(self) -> bool:
        """Whether the score is a constant less the sum of `losses`, and so can be worked out in parts."""
        if self._classifies:
            return self.metric == "accuracy" and self.model.estimator.n_outputs_ == 1
        return self.metric == "neg_mean_squared_error" or (self.metric == "r2" and all(self._variances))

    def losses(self, scores: Floats, rows: slice = slice(None)) -> Floats:
        """What each of some rows takes off each variant's score, as (rows, variants)."""
        truth = self.truth[rows, None]
        if self._classifies:
            codes = self.model.ensemble.decide(scores.reshape(-1, scores.shape[2]))
            losses = codes.reshape(len(scores), -1) != truth
        else:
            units = self._variances if self.metric == "r2" else 1.0
            losses = (np.square(self.model.ensemble.numbers(scores) - truth) / units).mean(axis=2)
        return losses * self._shares[rows, None]

    @property
    def _classifies(self) -> bool:
        return isinstance(self.model.estimator, Classifier)

    @cached_property
    def _shares(self) -> Floats:
        return (
            np.full(len(self.y), 1 / len(self.y))
            if self.weights is None
            else self.weights / self.weights.sum()
        )

    @cached_property
    def _variances(self) -> Floats:
        return variance(self.truth, self.weights)

    def _of_one(self, scores: Floats) -> Results:
        if self._classifies and self.model.ensemble.rule == "mean":
            # Sums that were patched can round to just outside what a probability may be.
            scores = scores.clip(0, 1)
        return self._call(self.model.with_scores(self.X, scores))

    def _call(self, model: Any) -> Results:
        options = {} if self.weights is None else {"sample_weight": self.weights}
        result = self.sklearn_scorer(model, self.X, self.y, **options)
        by_metric = result if isinstance(result, dict) else {self.metric: result}
        return {name: np.array([score], np.float64) for name, score in by_metric.items()}


def stack(results: list[Results]) -> Results:
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}
