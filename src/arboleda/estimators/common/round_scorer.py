"""Scoring a histogram booster between its rounds, from the scores that it already holds."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring

from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.methods.histogram_boosting import HistogramBooster
from arboleda.methods.holdout import stratified_holdout
from arboleda.methods.problem import Problem

_MOST_TRAINING_ROWS = 10_000


class RoundScorer:
    """Gives the `scoring` of a sample of the training rows, and of the held-out rows if there are any."""

    def __init__(
        self, model: Any, booster: HistogramBooster, problem: Problem, is_held_out: Flags | None, seed: int
    ) -> None:
        self._booster, self._is_function = booster, callable(model.scoring)
        self._model = copy.copy(model)
        self._model.ensemble_, self._model.schema_ = booster.ensemble(), replace(model.schema_, names=None)
        self._scorer = check_scoring(self._model, model.scoring)
        has_weight = problem.weights > 0
        training = np.flatnonzero(has_weight if is_held_out is None else has_weight & ~is_held_out)
        if len(training) > _MOST_TRAINING_ROWS:
            classes = problem.targets[0, training] * bool(problem.n_classes)
            training = training[stratified_holdout(classes, _MOST_TRAINING_ROWS / len(training), seed)]
        parts = [training] if is_held_out is None else [training, np.flatnonzero(is_held_out)]
        options = {} if (problem.weights == 1).all() else {"sample_weight": problem.weights}
        self._parts = [
            (rows, *self._table(problem, rows), {name: by_row[rows] for name, by_row in options.items()})
            for rows in parts
        ]

    def __call__(self) -> list[float]:
        if self._is_function:
            self._model.ensemble_ = self._booster.ensemble()
        return [
            float(self._scorer(self._knowing(X, self._booster.scores.T[rows]), X, y, **options))
            for rows, X, y, options in self._parts
        ]

    def _table(self, problem: Problem, rows: Any) -> tuple[Any, Any]:
        """Only a function can look at X, so a named scoring is spared the copy."""
        X = (
            self._model.schema_.decode(problem.take(rows).X)
            if self._is_function
            else np.empty((len(rows), 0))
        )
        y = problem.targets[0, rows]
        return X, self._model.classes_[y.astype(np.intp)] if problem.n_classes else y

    def _knowing(self, X: Any, scores: Floats) -> Any:
        """The model so far, which need not walk its trees to answer about X."""
        model, twin = self._model, copy.copy(self._model)
        twin._scores = lambda asked: scores if asked is X else model._scores(asked)
        twin._predict = lambda asked: model._predictions(scores) if asked is X else model._predict(asked)
        return twin
