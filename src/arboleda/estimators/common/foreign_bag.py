"""A bag of other people's estimators. They see class codes, and the draws that the engine's trees would."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import _check_method_params, has_fit_parameter

from arboleda.engine.runtime.arrays import Flags, Floats, Ints, Longs
from arboleda.engine.runtime.threads import map_in_order, spans
from arboleda.estimators.common.learners import seeded_clone
from arboleda.methods.bagging import Bag, Progress, fit_members, out_of_bag_means
from arboleda.methods.problem import Problem
from arboleda.methods.sampling import drawn_rows

_SCORES_AT_ONCE = 1 << 18
"""A member answers for its out-of-bag rows in blocks, or a thousand classes would take gigabytes."""


def takes_weights(learner: Any) -> bool:
    if get_config()["enable_metadata_routing"]:
        return bool(get_routing_for_object(learner).consumes("fit", ("sample_weight",)))
    return has_fit_parameter(learner, "sample_weight")


def fit(
    learner: Any, problem: Problem, bag: Bag, params: dict[str, Any], n_jobs: int, progress: Progress | None
) -> list[Any]:
    """A foreign learner may hold the GIL, so joblib runs these fits, by default in processes."""
    X, is_weighted = problem.X, takes_weights(learner)
    y = problem.targets[0] if len(problem.targets) == 1 else problem.targets.T
    y = y.astype(np.int64) if problem.n_classes else y

    def fit_one(weights: Floats, seeds: Longs, columns: Ints | None) -> Any:
        member, table = seeded_clone(learner, seeds[0]), X if columns is None else X[:, columns[0]]
        if is_weighted:
            member.fit(table, y, sample_weight=weights[0], **params)
        else:
            rows = drawn_rows(weights[0])
            member.fit(table[rows], y[rows], **_check_method_params(X, params, rows))
        return member

    def run(fit_batch: Callable[[range], Any], batches: list[range]) -> Iterator[Any]:
        return Parallel(n_jobs, return_as="generator")(map(delayed(fit_batch), batches))

    return list(fit_members(fit_one, bag, spans(len(bag.seeds), 1), run, progress))


@dataclass(frozen=True)
class Members:
    learners: list[Any]
    columns: list[Ints | None]
    n_classes: int
    n_threads: int

    def scores(self, X: Any, params: dict[str, Any]) -> Floats:
        """The members' mean, laid out as `Ensemble.scores` is."""
        return self._mean(lambda member: self._scores_of(member, X, params))

    def decisions(self, X: Any, params: dict[str, Any]) -> Floats:
        if any(len(learner.classes_) < self.n_classes for learner in self.learners):
            raise ValueError("Some members drew no row of a class, so they have no decision for it.")
        return self._mean(
            lambda member: self.learners[member].decision_function(self._view(member, X), **params)
        )

    def out_of_bag_scores(self, X: Any, bag: Bag, n_outputs: int) -> Floats:
        def add(members: range, in_bag: Flags, sums: Floats) -> None:
            for member, is_drawn in zip(members, in_bag, strict=True):
                left_out = np.flatnonzero(~is_drawn)
                for block in spans(len(left_out), _SCORES_AT_ONCE // sums.shape[1]):
                    rows = left_out[block.start : block.stop]
                    sums[rows] += self._scores_of(member, X[rows], {})

        return out_of_bag_means(add, bag, self.n_classes if self.n_classes > 2 else n_outputs)

    def _mean(self, answer: Callable[[int], Floats]) -> Floats:
        members = range(len(self.learners))
        return np.divide(sum(map_in_order(answer, members, self.n_threads)), len(members))

    def _view(self, member: int, X: Any) -> Any:
        return X if self.columns[member] is None else X[:, self.columns[member]]

    def _scores_of(self, member: int, X: Any, params: dict[str, Any]) -> Floats:
        learner, X, n_rows = self.learners[member], self._view(member, X), X.shape[0]
        if not self.n_classes:
            return np.asarray(learner.predict(X, **params), np.float64).reshape(n_rows, -1)
        shares = np.zeros((n_rows, self.n_classes))
        if hasattr(learner, "predict_proba"):
            shares[:, learner.classes_] = learner.predict_proba(X, **params)
        else:
            shares[np.arange(n_rows), learner.predict(X, **params)] = 1
        return shares[:, 1:] if self.n_classes == 2 else shares
