"""What AdaBoost and gradient boosting share: validation rows, and a tree for each round."""

from typing import Any

import numpy as np

from arboleda.engine.runtime.arrays import Flags
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.composite import Composite
from arboleda.estimators.common.fingerprint import fingerprint
from arboleda.estimators.common.parameters import with_parameters
from arboleda.estimators.common.staged import Staged, draw_held_out
from arboleda.estimators.tree import Tree
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.stopping import EarlyStopping


@with_parameters
class Boosted(Composite, Staged):
    """An ensemble that grows in rounds, and may stop early."""

    n_iter_no_change: int | None = None
    validation_fraction: float = 0.1
    tol: float = 1e-4
    n_jobs: int | None = None
    verbose: int = 0

    n_estimators_ = fitted[int]()
    """How many rounds were kept."""
    is_held_out_ = fitted[Flags]()
    """Marks the validation rows, if they came from the training table."""

    def _has_stopped_early(self) -> bool:
        return self.n_estimators_ < len(self.validation_loss_) < self.n_estimators

    def _without_stopping(self) -> dict[str, Any]:
        return {"n_iter_no_change": self.n_estimators}

    def _held_out_share(self, n_rows: int) -> float:
        return self.validation_fraction if self.n_iter_no_change else 0.0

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
        validation = self._read_validation(X_val, y_val, sample_weight_val)
        if validation is None:
            if self.n_iter_no_change is None:
                return problem, None
            is_warm = earlier_table is not None
            if is_warm and (was_held_out is None or earlier_table != self.fingerprint_):
                raise ValueError(
                    "With warm_start, n_iter_no_change needs rows that the earlier rounds did not see: give "
                    "X_val and y_val, or the same table as in an earlier fit that held rows out."
                )
            self.is_held_out_ = (
                was_held_out if is_warm else draw_held_out(problem, self.validation_fraction, seed)
            )
            validation = problem.take(np.flatnonzero(self.is_held_out_))
            problem = problem.take(np.flatnonzero(~self.is_held_out_))
        return problem, EarlyStopping(validation, self.n_iter_no_change, self.tol)

    def _record_validation(self, stopping: EarlyStopping | None, n_earlier: int = 0) -> None:
        """Earlier rounds that had no validation rows get NaN."""
        earlier = self.__dict__.pop("validation_loss_", np.zeros(0))[:n_earlier]
        if stopping is not None:
            unknown = np.full(n_earlier - len(earlier), np.nan)
            self.validation_loss_ = np.concatenate([earlier, unknown, stopping.curve])
