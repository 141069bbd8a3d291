"""What AdaBoost and gradient boosting share: validation rows, and answers round by round."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Classifier
from arboleda.estimators.common.composite import Composite
from arboleda.estimators.common.fingerprint import fingerprint
from arboleda.estimators.common.parameters import with_parameters
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.tree import Tree
from arboleda.methods.holdout import stratified_holdout
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.stopping import EarlyStopping


@with_parameters
class Boosted(Composite):
    """An ensemble that grows in rounds, and may stop early."""

    n_iter_no_change: int | None = None
    validation_fraction: float = 0.1
    tol: float = 1e-4
    n_jobs: int | None = None
    verbose: int = 0

    n_estimators_ = fitted[int]()
    """How many rounds were kept."""
    validation_loss_ = fitted[Floats]()
    """With validation rows, their loss after every round that ran, kept or not."""
    is_held_out_ = fitted[Flags]()
    """Marks the validation rows, if they came from the training table."""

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

    def _round_templates(self, n_rounds: int) -> list[tuple[Tree, int | None]]:
        """Each round's unfitted tree, and the seed that it got from the fit's, which the tree holds."""
        trees = list(map(self._template_of, range(n_rounds)))
        known = {tree.random_state for tree in trees} - {None}
        seeds = {seed: new_seeds(seed, n_rounds).tolist() for seed in known} | {None: [None] * n_rounds}
        return [(tree, seeds[tree.random_state][index]) for index, tree in enumerate(trees)]

    def _set_aside(
        self, problem: Problem, seed: int, X_val: Any, y_val: Any, sample_weight_val: Any
    ) -> tuple[Problem, EarlyStopping | None]:
        """The rows to train on, and the early stopping if there are validation rows."""
        earlier_table, self.fingerprint_ = vars(self).get("fingerprint_"), fingerprint(problem)
        was_held_out = self.__dict__.pop("is_held_out_", None)
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("Give both X_val and y_val, or neither.")
        if X_val is not None:
            try:
                validation = self._problem(self._matrix(X_val), y_val, sample_weight_val)
            except ValueError as error:
                raise ValueError(f"In X_val and y_val: {error}") from error
        elif self.n_iter_no_change is None:
            return problem, None
        else:
            is_warm = earlier_table is not None
            if is_warm and (was_held_out is None or earlier_table != self.fingerprint_):
                raise ValueError(
                    "With warm_start, n_iter_no_change needs rows that the earlier rounds did not see: give "
                    "X_val and y_val, or the same table as in an earlier fit that held rows out."
                )
            self.is_held_out_ = was_held_out if is_warm else self._draw_held_out(problem, seed)
            validation = problem.take(np.flatnonzero(self.is_held_out_))
            problem = problem.take(np.flatnonzero(~self.is_held_out_))
        return problem, EarlyStopping(validation, self.n_iter_no_change, self.tol)

    def _draw_held_out(self, problem: Problem, seed: int) -> Flags:
        rows, fraction = np.flatnonzero(problem.weights), self.validation_fraction
        classes = problem.targets[0, rows] if problem.n_classes else np.zeros(len(rows))
        is_held_out = np.zeros(problem.n_rows, np.bool_)
        is_held_out[rows] = stratified_holdout(classes, fraction, seed)
        if not is_held_out.any():
            raise ValueError(
                f"validation_fraction={fraction} of {len(rows)} rows leaves none for validation."
            )
        return is_held_out

    def _record_validation(self, stopping: EarlyStopping | None, n_earlier: int = 0) -> None:
        """Earlier rounds that had no validation rows get NaN."""
        earlier = self.__dict__.pop("validation_loss_", np.zeros(0))[:n_earlier]
        if stopping is not None:
            unknown = np.full(n_earlier - len(earlier), np.nan)
            self.validation_loss_ = np.concatenate([earlier, unknown, stopping.curve])


class BoostedClassifier(Boosted, Classifier):
    @on_snapshot
    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._staged_scores(X))
