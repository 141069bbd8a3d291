"""Pick a forest's `max_features` and `min_samples_leaf` by the out-of-bag loss of small trial forests."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from arboleda.engine.data.presort import rank_table
from arboleda.estimators.interface.forest_fit import Job, forest_fit
from arboleda.insight.task import forest_for
from arboleda.methods.bagging import Bag, grow_forest
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.out_of_bag import out_of_bag_errors, target_matrix
from arboleda.methods.problem import new_seeds
from arboleda.methods.tree import TreeLearner

_LEAF_SIZES = (1, 4, 12, 30, 80, 200)
_FEWEST_ROWS = 10

_ROWS_IN_A_TRIAL, _TRIAL_TREES = 200_000, (8, 32)
_ROWS_IN_THE_FOREST, _FOREST_TREES = 8_000_000, (100, 400)

# The share of the loss that a step above the usual `max_features` must save. It slows the fit, and for
# classes it sharpens probabilities more than it improves decisions.
_MIN_IMPROVEMENT = 0.02


def tune(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    **parameters: Any,
) -> Any:
    """A fitted random forest, with the `max_features` and `min_samples_leaf` that did best out of bag.

    `task` is "classification" or "regression"; by default y decides. `parameters` are the forest's, such as
    `n_jobs` and `random_state`, and one that is given is not searched. By default there are 400 trees,
    falling to 100 on large tables, and if leaves of one row win, `max_samples` is 2.0.
    The forest's `trials_` lists what was tried, the chosen one first.
    """
    forest = forest_for(y, task, **parameters)
    if "n_estimators" not in parameters and np.ndim(y):
        forest.n_estimators = int(np.clip(_ROWS_IN_THE_FOREST // max(len(y), 1), *_FOREST_TREES))
    with forest_fit(forest) as fit:
        draft, job = fit.model, fit.prepare(X, y, sample_weight, groups)
        if not job.bag.rows.leaves_rows_out:
            raise ValueError("tune judges by out-of-bag rows, so it needs bootstrap=True.")
        counts, start = _feature_counts(draft.n_features_in_, bool(job.problem.class_counts))
        if "max_features" in parameters:
            counts, start = [parameters["max_features"]], 0
        sizes = [parameters["min_samples_leaf"]] if "min_samples_leaf" in parameters else _LEAF_SIZES
        trials, best = _Trials(job, fit.n_threads), (counts[start], sizes[0])
        if job.bag.rows.n_units >= _FEWEST_ROWS:
            best = trials.search(counts, start, sizes)
        draft.max_features, draft.min_samples_leaf = best
        if trials.losses and best[1] == 1 and not parameters.keys() & {"max_samples", "min_samples_leaf"}:
            # Leaves of one row won, so noise is low, and each tree gains by seeing more of the rows.
            rows = replace(job.bag.rows, n_draws=2 * job.bag.rows.n_draws)
            job = replace(job, bag=replace(job.bag, rows=rows))
            draft.max_samples, draft.bag_ = 2.0, job.bag
        fit.finish(job, trials.grow(*best, job.bag))
        draft.trials_ = [
            {"max_features": tried[0], "min_samples_leaf": tried[1], "loss": loss}
            for tried, loss in sorted(trials.losses.items(), key=lambda trial: (trial[0] != best, trial[1]))
        ]
    return forest


class _Trials:
    """Trials share one ranking and the same draws, so that their differences owe less to chance."""

    def __init__(self, job: Job, n_threads: int) -> None:
        problem, rows = job.problem, job.bag.rows
        n_trees = np.clip(_ROWS_IN_A_TRIAL // rows.n_rows // 2 * 2, *_TRIAL_TREES)
        self._bag = Bag(rows, new_seeds(int(job.bag.seeds[0]), n_trees))
        self._job, self._n_threads, self._in_bag = job, n_threads, self._bag.in_bag()
        self._table = rank_table(problem.X, problem.categorical, n_threads)
        self._targets = target_matrix(problem)
        self.losses: dict[tuple[Any, Any], float] = {}

    def search(self, counts: Sequence[Any], start: int, sizes: Sequence[Any]) -> tuple[Any, Any]:
        """From counts[start] and the smallest leaf, step in either setting for as long as that pays."""
        count_index, size_index = start, 0

        def cost(count_index: int, size_index: int) -> float:
            if not (0 <= count_index < len(counts) and size_index < len(sizes)):
                return np.inf
            penalty = (1 + _MIN_IMPROVEMENT) ** max(count_index - start, 0)
            return self._loss(counts[count_index], sizes[size_index]) * penalty

        while True:
            while cost(count_index, size_index) > cost(count_index, size_index + 1):
                size_index += 1
            before = count_index
            for step in (1, -1):
                while cost(count_index, size_index) > cost(count_index + step, size_index):
                    count_index += step
            if count_index == before:
                return counts[count_index], sizes[size_index]

    def grow(self, max_features: Any, min_samples_leaf: Any, bag: Bag) -> Ensemble:
        settings = replace(self._job.settings, max_features=max_features, min_samples_leaf=min_samples_leaf)
        learner = TreeLearner(self._job.problem, settings, n_threads=self._n_threads, table=self._table)
        return grow_forest(learner, bag, self._n_threads)

    def _loss(self, max_features: Any, min_samples_leaf: Any) -> float:
        """The squared error that the full forest should reach, as a share of a constant's."""
        if (max_features, min_samples_leaf) not in self.losses:
            problem, n_trees = self._job.problem, len(self._job.bag.seeds)
            forest = self.grow(max_features, min_samples_leaf, self._bag)
            errors = out_of_bag_errors(
                forest, problem.X, self._targets, problem.weights, self._in_bag, self._n_threads
            )
            loss = errors.of_forest(n_trees)
            if problem.class_counts and errors.stretch(n_trees) > 1:
                # Probabilities that are merely timid pick the same classes, so that is forgiven.
                loss = max(errors.variance - errors.stretch(n_trees) * errors.covariance, 0.0)
            self.losses[max_features, min_samples_leaf] = loss / (errors.variance or 1.0)
        return self.losses[max_features, min_samples_leaf]


def _feature_counts(n_features: int, classify: bool) -> tuple[list[Any], int]:
    """Counts in even ratios from 1 to all, and the place among them of the customary one."""
    usual, ratio = max(n_features**0.5, 0 if classify else n_features / 3), max(1.7, n_features ** (1 / 6))
    steps = (usual * ratio ** np.arange(-6.0, 7)).round()
    counts = sorted({1, round(usual), n_features, *map(int, steps[(steps > 1) & (steps < 0.8 * n_features)])})
    return counts, counts.index(round(usual))
