"""What every boosted model shares: answers round by round, and validation rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Classifier, Estimator
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.methods.holdout import stratified_holdout
from arboleda.methods.problem import Problem


class Staged(Estimator):
    validation_loss_ = fitted[Floats]()
    """With validation rows, their loss after every round that ran, kept or not."""

    @on_snapshot
    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._predictions, self._staged_scores(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """`score` after each round."""
        from sklearn.metrics import accuracy_score, r2_score

        metric = accuracy_score if isinstance(self, Classifier) else r2_score
        return (metric(y, predicted, sample_weight=sample_weight) for predicted in self.staged_predict(X))

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        return self._staged_scores_of_matrix(self._matrix(X))

    def _staged_scores_of_matrix(self, matrix: Any) -> Iterator[Floats]:
        return self._rule.staged_scores(matrix, self._threads_for(matrix))

    def _staged_losses(self, rows: Problem) -> Floats:
        """The loss that early stopping watches, after each round."""
        raise NotImplementedError

    def _recorded_losses(self) -> Floats | None:
        """That loss on the fit's own validation rows, if it had any."""
        return vars(self).get("validation_loss_")

    def _has_stopped_early(self) -> bool:
        raise NotImplementedError

    def _without_stopping(self) -> dict[str, Any]:
        """The parameters with which a fit holds rows out and records their loss, but runs every round."""
        raise NotImplementedError

    def _held_out_share(self, n_rows: int) -> float:
        """Of so many rows, the share that a fit would hold out to stop early."""
        raise NotImplementedError

    def _read_validation(self, X_val: Any, y_val: Any, sample_weight_val: Any) -> Problem | None:
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("Give both X_val and y_val, or neither.")
        if X_val is None:
            return None
        try:
            return self._problem(self._matrix(X_val), y_val, sample_weight_val)
        except ValueError as error:
            raise ValueError(f"In X_val and y_val: {error}") from error


class StagedClassifier(Staged, Classifier):
    @on_snapshot
    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._staged_scores(X))


def draw_held_out(problem: Problem, size: int | float, seed: int) -> Flags:
    """Marks a share or a number of the rows that have weight, from each class in proportion."""
    has_weight = problem.weights > 0
    classes = np.zeros(np.count_nonzero(has_weight), np.min_scalar_type(problem.n_classes))
    if problem.n_classes:
        classes[:] = problem.targets[0, has_weight]
    asked = f"validation_fraction={size} of {len(classes)} rows"
    if size >= len(classes):
        raise ValueError(f"{asked} leaves none for training.")
    is_held_out = np.zeros(problem.n_rows, np.bool_)
    is_held_out[has_weight] = stratified_holdout(classes, size if size < 1 else size / len(classes), seed)
    if not is_held_out.any():
        raise ValueError(f"{asked} leaves none for validation.")
    return is_held_out
