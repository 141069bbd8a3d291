"""Reading a fitted estimator: its trees, and the steps between a table and a prediction."""

import copy
from collections.abc import Callable
from dataclasses import replace
from types import MethodType
from typing import Any, TypeVar

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.base import Classifier, Estimator, Regressor
from arboleda.estimators.common.fingerprint import check_training_table
from arboleda.estimators.common.parallel_ensemble import Job
from arboleda.estimators.common.snapshot import snapshot
from arboleda.methods.bagging import Bag
from arboleda.methods.calibration import Calibration, Threshold
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.problem import Problem
from arboleda.methods.tree import TreeSettings
from arboleda.table.date_columns import as_dates
from arboleda.table.schema import Schema

Value = TypeVar("Value")


class OtherLearnersError(TypeError, ValueError):
    """A model is more than its trees. Insight promises a TypeError for that, and exports a ValueError."""


def ensemble_of(model: Any, caller: str) -> Ensemble:
    """The trees that make all of a model's predictions. `caller` is who asks, for an error's message."""
    return FittedModel(model, caller).ensemble


class FittedModel:
    """A fitted estimator as it is now, so that a fit in another thread cannot change it during an answer.

    `caller` is who asks, for an error's message.
    """

    def __init__(self, model: Any, caller: str) -> None:
        if not isinstance(model, Estimator):
            kind = f"{type(model).__module__.partition('.')[0]}.{type(model).__qualname__}"
            raise TypeError(
                f"{caller} takes one of Arboleda's estimators, not a {kind.removeprefix('builtins.')}."
            )
        self.estimator: Any = snapshot(model)
        self.schema: Schema = self.estimator._schema
        self.caller = caller

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    @property
    def column_names(self) -> list[str]:
        """x0, x1 and so on, if the training table had none."""
        return list(self.schema.names or (f"x{index}" for index in range(self.schema.n_features)))

    @property
    def output_names(self) -> list[str] | None:
        """The classes, or the numbers of several outputs; None if it predicts one number."""
        model = self.estimator
        if model.n_outputs_ > 1:
            return [str(output) for output in range(model.n_outputs_)]
        return [str(label) for label in model.classes_] if isinstance(model, Classifier) else None

    @property
    def date_columns(self) -> tuple[int, ...]:
        """Their positions, by the schema or by the record of the training file."""
        formats = getattr(self.estimator, "source_", {}).get("formats", {}).values()
        return self.schema.dates or tuple(at for at, form in enumerate(formats) if form["kind"] == "date")

    @property
    def importances(self) -> Floats:
        """Each column's share: of what a command measured on unseen rows, or else of the impurity removed."""
        recorded = getattr(self.estimator, "record_", {}).get("importance", {})
        amounts = np.array([max(recorded.get(name, 0.0), 0.0) for name in self.column_names])
        return (
            amounts / amounts.sum()
            if amounts.any()
            else getattr(self.estimator, "feature_importances_", amounts)
        )

    @property
    def threshold(self) -> Threshold | None:
        return self.ensemble.threshold if self.has_only_trees else None

    @property
    def n_threads(self) -> int:
        return self.estimator._n_threads()

    @property
    def has_only_trees(self) -> bool:
        return hasattr(self.estimator, "ensemble_")

    @property
    def ensemble(self) -> Ensemble:
        """The trees that make all of its predictions."""
        model = self.estimator
        if self.has_only_trees:
            return model.ensemble_
        if hasattr(model, "start_"):
            mixture = f"{self.name} with init={type(model.start_).__name__}"
        else:
            mixture = f"{self.name} of {type(model.learners_[0]).__name__}"
        raise OtherLearnersError(f"{self.caller} needs trees alone, and this {mixture} holds other learners.")

    def own_columns(self, X: Any) -> Any:
        """A data frame less the columns that the model does not know; anything else as it is."""
        frame, names = nw.from_native(X, pass_through=True), set(self.schema.names or ())
        if not isinstance(frame, nw.DataFrame) or not names.intersection(frame.columns):
            return X
        return frame[:, [at for at, name in enumerate(frame.columns) if name in names]].to_native()

    def encode(self, X: Any) -> Any:
        """X, checked, as the matrix that the trees read."""
        return self.estimator._matrix(X)

    def decode_column(self, index: int, encoded: Floats) -> NDArray[Any]:
        """A column of that matrix as its numbers, dates or levels."""
        if index in self.date_columns:
            return as_dates(encoded)
        return self.schema.select([index]).decode(encoded[:, None])[:, 0]

    def responses(self, matrix: Any) -> Floats:
        """For encoded rows, the predicted numbers, or the probabilities as (rows, classes)."""
        twin = self.with_matrix(matrix, matrix)
        if not isinstance(twin, Classifier):
            return twin.predict(matrix)
        if twin.n_outputs_ > 1:
            raise ValueError(f"{self.caller} takes a classifier of one output, not of {twin.n_outputs_}.")
        return twin.predict_proba(matrix)

    def problem(self, X: Any, y: Any, sample_weight: Any = None) -> Problem:
        """A table with its targets, checked and encoded as those of the fit were."""
        return self.estimator._problem(self.encode(X), y, sample_weight)

    def was_fitted_on(self, problem: Problem) -> bool:
        """For an ensemble, whether these are its training rows, in the same order."""
        return self.estimator._fingerprint(problem) == self.estimator.fingerprint_

    def is_training_table(self, matrix: Any, y: Any) -> bool:
        """The same for encoded rows and any model; False where that is not known."""
        try:
            return hasattr(self.estimator, "fingerprint_") and self.was_fitted_on(
                self.estimator._problem(matrix, y)
            )
        except ValueError:  # A class that it lacks.
            return False

    def training_problem(self, X: Any, y: Any) -> Problem:
        """For a forest, its training table, encoded. Any other rows are an error."""
        return check_training_table(self.estimator, X, y)

    def predictions(self, scores: Floats) -> NDArray[Any]:
        """The labels or numbers that the ensemble's scores stand for."""
        return self.estimator._predictions(scores)

    def decisions(self, scores: Floats) -> Floats:
        """For AdaBoost's classifier, the `decision_function` that the ensemble's scores stand for."""
        return self.estimator._decisions(scores, self.ensemble.tree_weights.sum())

    def staged_losses(self, problem: Problem) -> Floats:
        """For a boosted model, the `validation_loss_` that it would have on these rows."""
        return self.estimator._staged_losses(problem)

    def recorded_losses(self) -> Floats | None:
        """For a boosted model, that loss on its fit's validation rows, if every round had some."""
        losses = self.estimator._recorded_losses()
        return None if losses is None or np.isnan(losses).any() else losses.copy()

    def has_stopped_early(self) -> bool:
        """For a boosted model with `recorded_losses`."""
        return self.estimator._has_stopped_early()

    def validating_copy(self) -> Any:
        """For a boosted model, an unfitted one that records a validation loss, and runs every round."""
        return clone(self.estimator).set_params(**self.estimator._without_stopping())

    def cached(self, name: str, build: Callable[[], Value]) -> Value:
        """build(), kept with the estimator until its next fit and never saved."""
        return self.estimator._view(name, build)

    def calibrated(self, calibration: Calibration) -> Any:
        """A copy of the classifier whose probabilities, out of bag too, have gone through this."""
        twin = copy.copy(self.estimator)
        twin.ensemble_ = self.ensemble.calibrated(calibration)
        if hasattr(twin, "oob_decision_function_"):
            twin.oob_decision_function_ = calibration(twin.oob_decision_function_)
        return twin

    def with_threshold(self, threshold: Threshold | None) -> Any:
        twin = copy.copy(self.estimator)
        twin.ensemble_ = replace(self.ensemble, threshold=threshold)
        return twin

    def without_drift_warning(self) -> Any:
        """A copy of the estimator, for a caller that checks for drift itself or makes up its rows."""
        twin = copy.copy(self.estimator)
        vars(twin).pop("profile_", None)
        return twin

    def regrown(self, problem: Problem, n_trees: int, **changes: Any) -> tuple[Ensemble, Bag]:
        """A forest's first trees, grown again from the same draws with other tree settings."""
        bag = replace(self.estimator.bag_, seeds=self.estimator.bag_.seeds[:n_trees])
        return Job(problem, replace(self.tree_settings, **changes), bag).grow(self.n_threads, None), bag

    @property
    def tree_settings(self) -> TreeSettings:
        """A forest's."""
        return self.estimator._tree_settings()

    def with_matrix(self, X: Any, matrix: Any) -> Any:
        """A copy of the estimator for a scorer to ask about X, which answers about the encoded `matrix`."""
        twin = self.without_drift_warning()
        twin._matrix = _ready_answer(X, matrix)
        return twin

    def with_scores(self, X: Any, scores: Floats) -> Any:
        """A copy of the estimator for a scorer to ask about X, which answers from these scores."""
        twin = copy.copy(self.estimator)
        twin._scores = _ready_answer(X, scores)
        twin._predict = lambda asked, *_: self.predictions(twin._scores(asked))
        if isinstance(self.estimator, Regressor):
            # A quantile forest then gives its mean, as it does for its oob_score.
            twin.predict = MethodType(Regressor.predict, twin)
        return twin


def _ready_answer(X: Any, answer: Any) -> Callable[..., Any]:
    def give_answer(asked: Any, *_: Any, **__: Any) -> Any:
        if asked is not X and asked is not answer:
            raise ValueError("The scoring function must ask the model about the very X that it is given.")
        return answer

    return give_answer
