"""What forests and bagging share: draw a bag, grow its members, score them out of bag."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.tree_buffer import join
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Classifier
from arboleda.estimators.common.composite import Composite
from arboleda.estimators.common.constraints import monotonic_by_position
from arboleda.estimators.common.fingerprint import fingerprint
from arboleda.estimators.common.parameters import with_parameters
from arboleda.estimators.common.progress import progress_bar
from arboleda.estimators.common.targets import group_codes
from arboleda.estimators.tree import Tree
from arboleda.methods.bagging import Bag, Progress, grow_forest, out_of_bag_scores
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.metrics import accuracy, r2
from arboleda.methods.problem import Problem, checked_weights, new_seeds
from arboleda.methods.sampling import ColumnSampling, Sampling, drawn_rows
from arboleda.methods.tree import TreeLearner, TreeSettings


@dataclass(frozen=True, eq=False)
class Job:
    """All that growing needs, with nothing of scikit-learn's in it."""

    problem: Problem
    settings: TreeSettings
    bag: Bag
    """The members to grow now: after a warm start, only the new ones."""
    score_weights: Any = None
    """The user's `sample_weight`, for the out-of-bag score."""

    def learner(self, n_threads: int = 1, table: RankedTable | None = None) -> TreeLearner:
        n_features = None if self.bag.columns is None else self.bag.columns.n_draws
        return TreeLearner(
            self.problem, self.settings, n_threads=n_threads, n_features=n_features, table=table
        )

    def grow(self, n_threads: int, progress: Progress | None) -> Ensemble:
        return grow_forest(self.learner(n_threads), self.bag, n_threads, progress)


ForestGrower = Callable[[Job, int, Progress | None], Ensemble]
"""Where a job's trees grow. `Job.grow` grows them here, and a cluster has a function like it."""


@with_parameters
class Bagged(Composite):
    """`bag_` repeats each member's draw, and `fingerprint_` knows the table that they were drawn from.

    Both are None once a warm start has mixed tables or ways of drawing.
    """

    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: Any = False
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: int = 0

    bag_ = fitted[Bag | None]()
    oob_score_ = fitted[float]()
    oob_prediction_ = fitted[NDArray[Any]]()
    oob_decision_function_ = fitted[Floats]()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the members. X may hold NaN and infinity, and in a data frame text, categories and dates.

        Rows with the same value in `groups` are drawn together, so that the out-of-bag score does not leak.
        """
        self._fit_members(X, y, sample_weight, groups)
        return self

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each member drew, with a row repeated as often as it was drawn."""
        bag = self._bag
        return [drawn_rows(bag.rows.counts(seed)[0]) for seed in bag.seeds[:, None]]

    def _fit_members(self, X: Any, y: Any, sample_weight: Any, groups: Any, **options: Any) -> None:
        with self._draft() as draft:
            job = draft._prepare(X, y, sample_weight, groups)
            if len(job.bag.seeds):
                draft._keep(draft._grow(job, **options))
            draft._finish(job)

    def _member_seeds(self) -> list[Any]:
        return [None] * self._n_members() if self.bag_ is None else self.bag_.seeds.tolist()

    @property
    def _bag(self) -> Bag:
        if not self._schema or self.bag_ is None:
            raise AttributeError("The draws are not known: the members come from several tables or models.")
        return self.bag_

    def _prepare(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Job:
        """Check everything, and set all that is known before growing."""
        n_kept = self._n_members() if self.__sklearn_is_fitted__() else 0
        self._check_room_to_grow(n_kept, self.n_estimators)
        if n_kept == self.n_estimators:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=3
            )
        problem = self._read_training(X, y, sample_weight)
        if "ensemble_" in vars(self):
            self._check_constraints_of(tree for _, tree in self._templates)
        seeds = new_seeds(self._seed(), self.n_estimators)[n_kept:]
        job = self._job(problem, group_codes(groups, problem.n_rows), seeds, sample_weight)
        self._record_draws(job.bag, fingerprint(problem), is_warm=n_kept > 0)
        self._record_columns(seeds)
        return job

    def _job(
        self, problem: Problem, groups: NDArray[Any] | None, seeds: Longs, score_weights: Any = None
    ) -> Job:
        rows = self._row_sampling(problem, groups)
        if self.oob_score and not rows.leaves_rows_out:
            raise ValueError(
                "Out of bag estimation only available if bootstrap=True, or if max_samples leaves rows out."
            )
        return Job(problem, self._tree_settings(), Bag(rows, seeds, self._column_sampling()), score_weights)

    def _check_constraints_of(self, members: Iterable[Tree]) -> None:
        """The mean of the members keeps a constraint only if each of them does."""
        wanted = self._tree_settings().monotonic_cst
        if wanted is None or not np.any(wanted):
            return
        for tree in members:
            given = monotonic_by_position(tree.monotonic_cst, self.schema_)
            kept = np.asarray(0 if given is None else given)
            if not np.array_equal(kept * np.abs(wanted), wanted):
                raise ValueError(
                    f"monotonic_cst={wanted} cannot be kept with trees that were grown with "
                    f"monotonic_cst={tree.monotonic_cst}. Fit the model afresh."
                )

    def _grow(self, job: Job, grower: ForestGrower = Job.grow) -> Any:
        n_threads = self._n_threads()
        with progress_bar(self.verbose, "Growing trees", len(job.bag.seeds)) as progress:
            return grower(job, n_threads, progress)

    def _keep(self, grown: Any) -> None:
        """Add what `_grow` gave to any members from before."""
        self._record_template(len(self.ensemble_) if "ensemble_" in vars(self) else 0)
        self.ensemble_ = join_forests([self.ensemble_, grown]) if "ensemble_" in vars(self) else grown

    def _finish(self, job: Job) -> None:
        self._forget_out_of_bag()
        if self.oob_score:
            scores = self._out_of_bag_scores(job.problem.X)
            self._keep_out_of_bag_answers(scores)
            self._score_out_of_bag(job.problem, job.score_weights, scores)

    def _forget_out_of_bag(self) -> None:
        for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
            self.__dict__.pop(name, None)

    def _out_of_bag_scores(self, X: Any) -> Floats:
        return out_of_bag_scores(self.ensemble_, X, self._bag, self._n_threads())

    def _n_members(self) -> int:
        return len(self.ensemble_)

    def _tree_settings(self) -> TreeSettings:
        raise NotImplementedError

    def _row_sampling(self, problem: Problem, groups: NDArray[Any] | None) -> Sampling:
        return Sampling.of(problem.weights, self.max_samples, bool(self.bootstrap), groups)

    def _column_sampling(self) -> ColumnSampling | None:
        return None

    def _record_columns(self, seeds: Longs) -> None:
        """For an ensemble whose members draw columns, keep those that the new members draw."""

    def _record_draws(self, new: Bag, table: int, is_warm: bool) -> None:
        old = self.bag_ if is_warm else replace(new, seeds=new.seeds[:0])
        self.fingerprint_ = self.fingerprint_ if is_warm else table
        if old and table == self.fingerprint_ and (not is_warm or new.draws_like(old)):
            self.bag_ = replace(new, seeds=np.concatenate([old.seeds, new.seeds]))
        elif self.oob_score:
            raise ValueError(
                "With warm_start, oob_score needs the rows, order, weights and sampling of the earlier fit, "
                "and these differ: earlier members may have seen the rows that they would now be scored on."
            )
        elif len(new.seeds):
            self.bag_ = self.fingerprint_ = None

    def _keep_out_of_bag_answers(self, scores: Floats) -> None:
        if isinstance(self, Classifier):
            self.oob_decision_function_ = _stacked(self._probabilities(scores))
        else:
            self.oob_prediction_ = self._predictions(scores)

    def _score_out_of_bag(self, problem: Problem, score_weights: Any, scores: Floats) -> None:
        weights = checked_weights(score_weights, problem.n_rows)
        is_scored = ~np.isnan(scores[:, 0]) & (weights > 0)
        if n_unscored := int(np.isnan(scores[:, 0]).sum()):
            warnings.warn(
                f"Some inputs do not have OOB scores: every member drew {n_unscored} of the rows. "
                "They hold NaN and are not scored; more members would cover them.",
                stacklevel=4,
            )
        if isinstance(self, Classifier):
            outputs = zip(self._classes_by_output, problem.class_codes(), strict=True)
            truth = np.stack([classes[codes[is_scored]] for classes, codes in outputs], axis=1)
        else:
            truth = problem.targets.T[is_scored]
        truth = truth[:, 0] if self.n_outputs_ == 1 else truth
        self.oob_score_ = float("nan")
        if is_scored.any():
            given = None if score_weights is None else weights[is_scored]
            self.oob_score_ = self._metric(truth, self._predictions(scores)[is_scored], given)

    def _metric(self, truth: NDArray[Any], predicted: NDArray[Any], weights: Floats | None) -> float:
        if callable(self.oob_score):
            takes_weights = weights is not None and "sample_weight" in signature(self.oob_score).parameters
            return self.oob_score(truth, predicted, **({"sample_weight": weights} if takes_weights else {}))
        return (accuracy if isinstance(self, Classifier) else r2)(truth, predicted, weights)


def join_forests(forests: list[Ensemble]) -> Ensemble:
    trees = join((forest.trees for forest in forests), sum(map(len, forests)))
    return replace(forests[0], trees=trees, tree_weights=np.ones(len(trees)))


def _stacked(probabilities: Any) -> Floats:
    """Those of several outputs as (rows, classes, outputs), with 0 for classes that an output lacks."""
    if not isinstance(probabilities, list):
        return probabilities
    most = max(shares.shape[1] for shares in probabilities)
    return np.stack([np.pad(shares, ((0, 0), (0, most - shares.shape[1]))) for shares in probabilities], -1)
