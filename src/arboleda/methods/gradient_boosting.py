"""Gradient boosting (Friedman, 2001): each round fits a tree to the negative gradient in each column."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from arboleda.engine.boosting.steps import add_steps, take_newton_steps
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.threads import map_in_order, spans
from arboleda.engine.tree_buffer import TreeBuffer, join
from arboleda.engine.trees import Trees
from arboleda.methods.ensemble import Ensemble, as_matrix
from arboleda.methods.leaf_search import search_leaves
from arboleda.methods.losses import Evaluation, Loss, TiedGradients, make_loss
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.stopping import EarlyStopping
from arboleda.methods.tree import TreeLearner, TreeSettings

_LEAST_HESSIAN = 1e-3
"""The floor on a leaf's hessian, in rows of mean weight, which stops a Newton step from exploding."""

_HUGE = 1e150
"""Its square is still a float."""

_CELLS_FOR_THREADS = 1 << 17
_SCORES_AT_ONCE = 1 << 17
"""Columns are taken a few at a time, so that the scores are the only array as large as rows by classes."""


@dataclass(eq=False)
class History:
    """The loss after each round on the rows that it drew, and on those it left out if there were any."""

    training: list[float] = field(default_factory=list)
    out_of_bag: list[float] = field(default_factory=list)
    out_of_bag_before: float = np.nan
    """The loss on the first round's left-out rows before that round."""


class Booster:
    """Holds the training scores from round to round.

    Boosting starts from `earlier`, a fitted ensemble, or else from `baseline`, a score for each column that
    defaults to the loss's best constant. `offset(X)` adds another model's scores, as (rows, columns).
    """

    def __init__(
        self,
        problem: Problem,
        loss: Loss,
        settings: TreeSettings,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        *,
        baseline: Floats | None = None,
        earlier: Ensemble | None = None,
        offset: Callable[[Any], Floats] | None = None,
        n_threads: int = 1,
    ) -> None:
        loss.check_targets(problem.targets[0])
        problem = problem if problem.weights.all() else problem.take(np.flatnonzero(problem.weights))
        if problem.weights.max() > _HUGE:
            problem = replace(problem, weights=problem.weights / problem.weights.max())
        self._problem, self._y, self._loss, self._n_threads = problem, problem.targets[0], loss, n_threads
        self._learning_rate = learning_rate
        self._subsample = subsample
        self._earlier = earlier
        self._offset = offset
        if earlier is not None:
            baseline = earlier.baseline
        self._baseline = loss.start(self._y, problem.weights) if baseline is None else baseline
        self._learner = TreeLearner(replace(problem, class_counts=()), settings, n_threads=n_threads)
        self._scores = self._starting_scores(problem.X)
        self._ties = None if loss.corner is None else TiedGradients(loss.corner, problem.n_rows)
        self._least_hessian = _LEAST_HESSIAN * problem.weights.mean()
        self._longest_step = min(max(1e6 * float(np.abs(self._y).max()), _HUGE), 1e303)
        self._buffer = self._learner.new_buffer(0)
        self.history = History()

    def run(
        self,
        seeds: Longs,
        stopping: EarlyStopping | None = None,
        after_round: Callable[[int], object] | None = None,
    ) -> Ensemble:
        """Run a round for each seed. after_round(index) may return True to stop."""
        loss, y, all_weights, history = self._loss, self._y, self._problem.weights, self.history
        validation_scores = np.zeros(0) if stopping is None else self._starting_scores(stopping.validation.X)
        n_columns = len(self._baseline)
        buffer = self._buffer = self._learner.new_buffer(len(seeds) * n_columns)
        evaluation, all_weight = loss.evaluate(y, self._scores), all_weights.sum()
        for index, seed in enumerate(seeds):
            if loss.adapt(y, self._scores, all_weights):
                evaluation = loss.evaluate(y, self._scores)
            weights = self._draw_weights(seed)
            if index == 0 and weights is not all_weights:
                history.out_of_bag_before = _mean(evaluation.losses, all_weights - weights)
            self._grow_round(evaluation, weights, seed)
            evaluation = loss.evaluate(y, self._scores)
            history.training.append(
                _mean(evaluation.losses, weights, all_weight if weights is all_weights else None)
            )
            if weights is not all_weights:
                history.out_of_bag.append(_mean(evaluation.losses, all_weights - weights))
            should_stop = after_round is not None and bool(after_round(index))
            if stopping is not None:
                rows = stopping.validation
                latest = sum_of_trees(
                    buffer[-n_columns:], self._learning_rate, np.zeros(n_columns), rows, loss
                )
                validation_scores += latest.scores(rows.X).T
                should_stop |= stopping.should_stop(
                    _mean(loss.validation_losses(rows.targets[0], validation_scores), rows.weights)
                )
            if should_stop:
                break
        if stopping is not None:
            buffer.n_trees = min(buffer.n_trees, stopping.rounds_to_keep * n_columns)
            for by_round in (history.training, history.out_of_bag):
                del by_round[stopping.rounds_to_keep :]
        return self.ensemble()

    def ensemble(self) -> Ensemble:
        """All the rounds so far, after any earlier ones."""
        trees, rate = self._buffer.copy(), self._learning_rate
        return sum_of_trees(trees, rate, self._baseline, self._problem, self._loss, self._earlier)

    def _starting_scores(self, X: Any) -> Floats:
        if self._earlier is None:
            scores = self._baseline[:, None].repeat(X.shape[0], axis=1)
        else:
            scores = np.ascontiguousarray(self._earlier.scores(X, self._n_threads).T)
        if self._offset is not None:
            scores += self._offset(X).T
        return scores

    def _draw_weights(self, seed: int) -> Floats:
        weights = self._problem.weights
        if self._subsample == 1:
            return weights
        n_drawn = max(1, int(self._subsample * len(weights)))
        chance = np.random.default_rng(seed).random(len(weights))
        return weights * (chance <= np.partition(chance, n_drawn - 1)[n_drawn - 1])

    def _grow_round(self, evaluation: Evaluation, weights: Floats, seed: int) -> None:
        n_columns, learner = len(self._baseline), self._learner

        def grow(columns: range) -> TreeBuffer:
            buffer = learner.new_buffer(len(columns)) if columns.start else self._buffer
            for few in spans(len(columns), _SCORES_AT_ONCE // len(weights)):
                self._grow_columns(buffer, columns[few.start : few.stop], evaluation, weights, seed)
            return buffer

        n_threads = self._n_threads if self._scores.size * learner.table.n_columns > _CELLS_FOR_THREADS else 1
        _, *others = map_in_order(grow, spans(n_columns, n_columns, n_threads), n_threads)
        for buffer in others:
            self._buffer.add(buffer[:])

    def _grow_columns(
        self, buffer: TreeBuffer, columns: range, evaluation: Evaluation, weights: Floats, seed: int
    ) -> None:
        negative_gradients, hessians = evaluation.derivatives(columns)
        if self._ties is not None:
            self._ties.fill(negative_gradients[0], self._y, self._scores[0])
        seeds = np.arange(columns.start, columns.stop, dtype=np.int64) * 2**31 + seed
        first_tree, leaves = buffer.n_trees, np.empty(negative_gradients.shape, np.int32)
        self._learner.add_to(buffer, weights, seeds, negative_gradients, leaves)
        if weights is not self._problem.weights:
            leaves[:] = self._learner.average(buffer[first_tree:]).leaves(self._problem.X).T
        for i, column in enumerate(columns):
            own_hessians = None if hessians is None else hessians[i]
            self._take_step(
                buffer.storage, first_tree + i, leaves[i], own_hessians, weights, self._scores[column]
            )
        if self._ties is not None:
            self._ties.balance(negative_gradients[0], leaves[0], weights)

    def _take_step(
        self, trees: Trees, tree: int, leaves: Ints, hessians: Floats | None, weights: Floats, scores: Floats
    ) -> None:
        """Turn one tree's leaves from mean negative gradients into steps, and add them to the scores."""
        loss = self._loss
        if hessians is not None:
            take_newton_steps(trees, tree, leaves, weights, hessians, loss.step_scale, self._least_hessian)
        elif loss.searches_leaves:
            search_leaves(trees, tree, leaves, loss, self._y - scores, weights)
        # Only a learning rate that diverges gets near this limit.
        limit = self._longest_step / max(self._learning_rate, 1.0)
        add_steps(trees.packed, tree, leaves, limit, float(self._learning_rate), scores)


def sum_of_trees(
    trees: Trees,
    learning_rate: float,
    baseline: Floats,
    problem: Problem,
    loss: Loss,
    earlier: Ensemble | None = None,
) -> Ensemble:
    """The boosted model of these trees, after any earlier ones."""
    weights = np.full(len(trees), float(learning_rate))
    if earlier is not None:
        weights = np.concatenate([earlier.tree_weights, weights])
        trees = join([earlier.trees, trees], len(weights))
    n_features, n_classes = problem.X.shape[1], problem.n_classes
    return Ensemble(trees, weights, "sum", n_features, n_classes, baseline, loss.link_scale, loss.link)


def _mean(values: Floats, weights: Floats, weight: float | None = None) -> float:
    weight = weights.sum() if weight is None else weight
    return float(np.einsum("i,i", values, weights) / weight) if weight > 0 else np.nan


def fit_gradient_boosting(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_estimators: int = 100,
    learning_rate: float = 0.1,
    loss: str | None = None,
    alpha: float = 0.9,
    subsample: float = 1.0,
    max_depth: int | None = 3,
    classify: bool | None = None,
    sample_weight: ArrayLike | None = None,
    stopping: EarlyStopping | None = None,
    seed: int | None = None,
    n_threads: int = 1,
    **settings: Any,
) -> Ensemble:
    """Boost trees along the gradient of a loss, by default the log loss or squared error."""
    problem = Problem.of(as_matrix(X), y, classify, sample_weight)
    tree_settings = TreeSettings(max_depth=max_depth, **settings)
    objective = make_loss(loss, problem.n_classes, alpha)
    booster = Booster(problem, objective, tree_settings, learning_rate, subsample, n_threads=n_threads)
    return booster.run(new_seeds(seed, n_estimators), stopping)
