"""The default model, which has nothing that needs setting."""

from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Classifier, Regressor
from arboleda.estimators.common.constraints import monotonic_by_position
from arboleda.estimators.common.cores import OnEveryCore
from arboleda.estimators.common.lazy import by_partition
from arboleda.estimators.common.parameters import Parameter, choice, with_parameters
from arboleda.estimators.common.progress import progress_bar
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.common.sum_of_trees import check_two_classes
from arboleda.estimators.common.targets import check_coverage, group_codes, time_codes
from arboleda.methods.auto.fit import HeldOut, fit_auto
from arboleda.methods.auto.folds import Structure
from arboleda.methods.auto.intervals import Intervals
from arboleda.methods.auto.recipes import plan_for
from arboleda.methods.losses import Loss, make_loss
from arboleda.methods.metrics import accuracy, r2
from arboleda.methods.problem import Problem
from arboleda.methods.tree import monotonic_directions


@with_parameters
class Auto(OnEveryCore):
    effort: float = 1.0
    monotonic_cst: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    oob_score_ = fitted[float]()
    """Accuracy or R2 on held-out rows, each predicted by boosters that did not train on it."""
    held_out_ = fitted[HeldOut]()

    _encoded_dates: tuple[int, ...] = ()
    """The columns that hold dates, where X is a matrix that was encoded elsewhere."""
    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "effort": Parameter(
            [Interval(Real, 0.01, 100, closed="both")],
            "About how long to work, against the default. More gives a slightly better and larger model.",
        ),
    }

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None
    ) -> Self:
        """Train, and score on held-out rows.

        Rows with the same value in `groups` are held out together. With `times`, which are dates or numbers,
        rows are scored by boosters of earlier rows alone.
        """
        with self._draft() as draft:
            problem = draft._read_training(X, y, sample_weight)
            n_rows, rows = problem.n_rows, np.flatnonzero(problem.weights)
            if len(rows) < 2:
                raise ValueError(f"{type(self).__name__} holds rows out, so it needs more than 1 sample.")
            structure = Structure(
                monotonic_directions(monotonic_by_position(self.monotonic_cst, draft.schema_), problem),
                draft.schema_.dates or self._encoded_dates,
                _ranks(group_codes(groups, n_rows), rows),
                _ranks(time_codes(times, n_rows), rows),
            )
            draft._fit(problem if len(rows) == n_rows else problem.take(rows), structure, self._seed())
            draft.held_out_ = replace(draft.held_out_, n_rows=n_rows, rows=rows[draft.held_out_.rows])
        return self

    def _fit(self, problem: Problem, structure: Structure, seed: int) -> None:
        raise NotImplementedError

    def _boost(self, problem: Problem, losses: list[Loss], structure: Structure, seed: int) -> Loss:
        """Returns the loss that it chose."""
        plan = plan_for(problem.X, problem.n_classes if problem.n_classes > 2 else 1, self.effort)
        with progress_bar(self.verbose, "Boosting", 100) as progress:
            done = 0.0

            def report(share: float) -> None:
                """In whole percents, as the shares' sum may fall just short of 1."""
                nonlocal done
                before, done = done, done + share
                if progress is not None:
                    progress(round(100 * done) - round(100 * before))

            self.ensemble_, loss, self.held_out_ = fit_auto(
                problem, losses, structure, plan, seed, self._n_threads(), report
            )
        return loss


@with_parameters
class AutoClassifier(Auto, Classifier):
    """The most accurate classifier here: a blend of bagged boosters, with calibrated probabilities."""

    _calibrates_itself = True

    @by_partition
    def decision_function(self, X: Any) -> Floats:
        """The scores before they become probabilities: a vector for two classes, else (rows, classes)."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @property
    @on_snapshot
    def oob_decision_function_(self) -> Floats:
        """The training rows' held-out probabilities; NaN for a row that was never held out."""
        return self.held_out_.by_row(self._ensemble.probabilities(self.held_out_.scores))

    def _fit(self, problem: Problem, structure: Structure, seed: int) -> None:
        check_two_classes(problem)
        self._boost(problem, [make_loss(None, problem.n_classes)], structure, seed)
        rows, predicted = self.held_out_.rows, self.ensemble_.decide(self.held_out_.scores)
        self.oob_score_ = accuracy(problem.targets[0, rows], predicted, problem.weights[rows])


@with_parameters
class AutoRegressor(Auto, Regressor):
    """The most accurate regressor here: a blend of bagged boosters, with prediction intervals."""

    loss: str = "auto"

    loss_ = fitted[str]()
    intervals_ = fitted[Intervals]()

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [choice("auto", "squared_error", "poisson", "gamma", "tweedie")],
            '"auto" is "squared_error". But if no target is negative, then no prediction is, and the loss is '
            '"poisson" if that does better on held-out rows. Or name one of those, "gamma" or "tweedie".',
        ),
    }

    @property
    @on_snapshot
    def oob_prediction_(self) -> Floats:
        """The training rows' held-out predictions; NaN for a row that was never held out."""
        return self.held_out_.by_row(self._ensemble.decide(self.held_out_.scores))

    @by_partition
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds that hold y for that share of rows like the training rows, as (rows, 2): lower, upper.

        Rows count by their `sample_weight`.
        """
        matrix = self._matrix(X)
        check_coverage(coverage)
        bounds = self.intervals_.around(
            matrix, self._predict_block(matrix), coverage, self._threads_for(matrix)
        )
        return bounds if self.ensemble_.link == "identity" else bounds.clip(0)

    def _fit(self, problem: Problem, structure: Structure, seed: int) -> None:
        y, names = problem.targets[0], [self.loss]
        is_amount = self.loss == "auto" and y.min() >= 0
        if self.loss == "auto":
            names = ["squared_error", "poisson"] if is_amount and y.any() else ["squared_error"]
        losses = [make_loss(name, 0) for name in names]
        losses[0].check_targets(y)
        self.loss_ = names[losses.index(self._boost(problem, losses, structure, seed))]
        if is_amount and self.ensemble_.link == "identity":
            self.ensemble_ = replace(self.ensemble_, link="rectified")
        rows, predicted = self.held_out_.rows, self.ensemble_.decide(self.held_out_.scores)
        unit = np.abs(y).max() or 1.0
        self.oob_score_ = r2(y[rows] / unit, predicted / unit, problem.weights[rows])
        self.intervals_ = Intervals.learn(problem, rows, predicted, structure.groups, seed, self._n_threads())

    def _predictions(self, scores: Floats) -> Floats:
        return self.ensemble_.decide(scores)


def _ranks(values: Any, rows: Longs) -> Longs | None:
    return None if values is None else np.unique(values[rows], return_inverse=True)[1]
