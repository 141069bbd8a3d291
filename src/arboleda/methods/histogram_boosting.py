"""Gradient boosting with second-order trees on binned columns (Chen and Guestrin, 2016; Ke et al., 2017)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from arboleda.engine.boosting import objectives
from arboleda.engine.boosting.derivatives import normalise
from arboleda.engine.boosting.steps import add_steps
from arboleda.engine.data.binned_table import bin_table
from arboleda.engine.histogram.grower import HistogramGrower
from arboleda.engine.histogram.limits import Limits
from arboleda.engine.runtime.allocation import allocate
from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.engine.runtime.lanes import WIDTH
from arboleda.engine.runtime.threads import for_each, map_in_order, spans
from arboleda.engine.tree_buffer import TreeBuffer
from arboleda.methods.category_bins import as_pooled, group_levels
from arboleda.methods.ensemble import Ensemble, as_matrix
from arboleda.methods.gradient_boosting import sum_of_trees
from arboleda.methods.leaf_search import restore_monotonicity, search_leaves
from arboleda.methods.losses import Loss, TiedGradients, make_loss
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.rebinning import Rebinner
from arboleda.methods.tree import monotonic_directions

_LEAST_HESSIAN = 1e-3
"""Of a leaf, in rows of the usual weight."""

_CELLS_FOR_THREADS = 1 << 15
_CELLS_AT_ONCE = 1 << 26
"""A fraction of a second's work, after which Python can hear Ctrl-C."""


@dataclass(frozen=True, kw_only=True)
class HistogramSettings:
    """Names are scikit-learn's. Constraints go by position."""

    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    max_features: float = 1.0
    max_bins: int = 255
    subsample: float = 1.0
    monotonic_cst: Sequence[int] | None = None
    interaction_cst: Sequence[Sequence[int]] | Literal["pairwise", "no_interactions"] | None = None


class HistogramBooster:
    """Holds the scores of every row from round to round. Use it in a `with` block.

    Rows that are held out, or have no weight, do not train; but their scores follow along.
    Boosting goes on from `earlier`, if that is given.
    """

    def __init__(
        self,
        problem: Problem,
        loss: Loss,
        settings: HistogramSettings,
        most_rounds: int,
        *,
        is_held_out: Flags | None = None,
        earlier: Ensemble | None = None,
        n_threads: int = 1,
    ) -> None:
        self._problem, self._loss, self._settings, self._earlier = problem, loss, settings, earlier
        n_rows, y = problem.n_rows, problem.targets[0]
        loss.check_targets(y)
        is_training = _in_vectors(
            problem.weights > 0 if is_held_out is None else (problem.weights > 0) & ~is_held_out
        )
        self._is_training = is_training[:n_rows]
        training: Any = slice(None) if self._is_training.all() else self._is_training
        if not self._is_training.any():
            raise ValueError("No row with any weight is left to train on.")
        weight_unit = float(problem.weights.max())
        has_weights = bool(problem.weights.min() < weight_unit)
        self.baseline = (
            earlier.baseline if earlier else loss.start(y[training], problem.weights[training] / weight_unit)
        )

        categories = group_levels(problem, self._is_training, settings.max_bins)
        bins = {column: groups.bins for column, groups in categories.items()}
        table = bin_table(
            problem.X, is_training, bins, settings.max_bins, settings.min_samples_leaf, n_threads
        )
        objective = self._objective = new_objective(
            y, problem.weights / weight_unit if has_weights else None, loss, len(self.baseline)
        )
        self._rebinners = [
            Rebinner(table, column, groups, objective, is_training)
            for column, groups in categories.items()
            if groups.n_without_bin and column in table.columns
        ]
        self.scores = objective.scores.reshape(len(self.baseline), -1)[:, :n_rows]
        """As (columns, rows)."""
        if earlier is None:
            self.scores[:] = self.baseline[:, None]
        else:
            self.scores[:] = earlier.scores(as_pooled(problem.X, categories, earlier.trees), n_threads).T
        weights = objective.weights[:n_rows]
        n_training = int(np.count_nonzero(self._is_training))
        training_weight = float(weights[training].sum()) if has_weights else n_training
        self._weight_sums = np.array(
            [training_weight, (weights.sum() if has_weights else n_rows) - training_weight]
        )
        usual_weight = _usual_weight(weights[training]) if has_weights else 1.0
        least_hessian = _LEAST_HESSIAN * usual_weight * loss.usual_hessian(self.baseline)
        self._limits = _limits(problem, loss, settings, n_training, least_hessian, weight_unit)

        # Whole trees are the coarsest work to share, so with many classes each thread grows its own.
        n_columns, n_cells = len(self.baseline), (n_rows + 1000) * table.n_features + 1
        n_threads = n_threads if n_cells * n_columns > _CELLS_FOR_THREADS else 1
        n_growers, units = 1 if self._rebinners else min(n_threads, n_columns), np.ones(2 * n_columns)
        has_unit_hessians = loss.has_unit_hessians and not has_weights
        self._idle = [
            HistogramGrower(
                table,
                self._limits,
                objective,
                is_training.view(np.uint8),
                units,
                has_unit_hessians,
                loss.searches_leaves,
                n_threads // n_growers,
            )
            for _ in range(n_growers)
        ]
        self._growers, self._n_threads = list(self._idle), n_threads
        self._batches = spans(n_columns, _CELLS_AT_ONCE // n_cells, n_growers)
        self._buffer = TreeBuffer(1, most_rounds * n_columns)
        self._ties = None if loss.corner is None else TiedGradients(loss.corner, n_rows)
        self._is_prepared = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for grower in self._growers:
            grower.close()

    def add_round(self, seed: int) -> None:
        self._prepare()
        self._is_prepared = False
        if self._loss.searches_leaves:
            self._grow_and_search_leaves(seed)
        elif len(self.scores) == 1 or self._rebinners:
            for column in range(len(self.scores)):
                self._grow(column, seed)
        else:
            self._grow_for_each_class(seed)

    def mean_losses(self) -> Floats:
        """Of the training rows, and of those held out, on the scale of scikit-learn's histogram boosters."""
        self._prepare()
        return self._growers[0].summed_losses() / np.where(self._weight_sums > 0, self._weight_sums, np.nan)

    def ensemble(self) -> Ensemble:
        """All the rounds so far, after any earlier ones."""
        trees, rate = self._buffer.copy(), self._settings.learning_rate
        return sum_of_trees(trees, rate, self.baseline, self._problem, self._loss, self._earlier)

    def _prepare(self) -> None:
        """Work out what the loss's formula reads, besides the scores."""
        objective, loss, n_rows = self._objective, self._loss, self._problem.n_rows
        if self._is_prepared:
            return
        self._is_prepared = True
        if loss.formula is objectives.softmax:

            def normalise_some(vectors: range) -> None:
                rows, outputs = (
                    (vectors.start * WIDTH, vectors.stop * WIDTH),
                    (objective.losses, objective.tops, objective.per_odds),
                )
                normalise(objective.y, objective.scores, len(self.scores), *rows, *outputs)

            n_threads = self._n_threads if self.scores.size > 4 * _CELLS_FOR_THREADS else 1
            for_each(normalise_some, spans(len(objective.y) // WIDTH, n_rows, n_threads), n_threads)
        elif loss.formula is objectives.given:
            y = self._problem.targets[0]
            loss.adapt(y, self.scores, self._problem.weights * self._is_training)
            evaluation = loss.evaluate(y, self.scores)
            negative_gradients, hessians = evaluation.derivatives(range(1))
            objective.losses[:n_rows], objective.negative_gradients[:n_rows] = (
                evaluation.losses,
                negative_gradients[0],
            )
            objective.hessians[:n_rows] = 1.0 if hessians is None else hessians[0]

    def _grow(self, column: int, seed: int) -> None:
        for rebinner in self._rebinners:
            rebinner.rebin(column)
        self._growers[0].grow(self._buffer, column, seed)

    def _grow_for_each_class(self, seed: int) -> None:
        def grow(columns: range) -> TreeBuffer:
            grower = self._idle.pop()
            buffer = TreeBuffer(1, len(columns)) if columns.start else self._buffer
            grower.grow_several(buffer, columns, seed)
            self._idle.append(grower)
            return buffer

        _, *others = map_in_order(grow, self._batches, len(self._growers))
        for buffer in others:
            self._buffer.add(buffer[:])

    def _grow_and_search_leaves(self, seed: int) -> None:
        [grower], [scores], y, tree = (
            self._growers,
            self.scores,
            self._problem.targets[0],
            self._buffer.n_trees,
        )
        negative_gradients = self._objective.negative_gradients[: len(y)]
        if self._ties is not None:
            self._ties.fill(negative_gradients, y, scores)
        self._grow(0, seed)
        trees, weights = self._buffer.storage, self._problem.weights * grower.is_drawn
        search_leaves(trees, tree, grower.leaves, self._loss, y - scores, weights)
        if self._limits.monotonic.any():
            restore_monotonicity(trees[tree], self._limits.monotonic)
        add_steps(
            trees.packed, tree, grower.leaves, self._limits.longest_step, self._limits.learning_rate, scores
        )
        if self._ties is not None:
            self._ties.balance(negative_gradients, grower.leaves, weights)


def _usual_weight(weights: Floats) -> float:
    """Their mean, unless a few very heavy rows lift that above nine tenths of them."""
    return float(min(weights.mean(), np.quantile(weights, 0.9, method="higher")))


def _in_vectors(by_row: Any) -> Any:
    padded = np.zeros(-(-len(by_row) // WIDTH) * WIDTH, by_row.dtype)
    padded[: len(by_row)] = by_row
    return padded


def new_objective(y: Floats, weights: Floats | None, loss: Loss, n_columns: int) -> objectives.Objective:
    """With scores of 0."""
    y = _in_vectors(y)

    def if_read_by(*formulas: Callable[..., Any]) -> Floats:
        return np.zeros(len(y) if loss.formula in formulas else 0)

    return allocate(
        objectives.Objective,
        formula=objectives.FORMULAS.index(loss.formula),
        power=loss.power,
        y=y,
        has_weights=weights is not None,
        weights=0 if weights is None else _in_vectors(weights),
        stride=len(y),
        scores=np.zeros(n_columns * len(y)),
        losses=if_read_by(objectives.softmax, objectives.given),
        tops=if_read_by(objectives.softmax),
        per_odds=if_read_by(objectives.softmax),
        negative_gradients=if_read_by(objectives.given),
        hessians=if_read_by(objectives.given),
    )


def _limits(
    problem: Problem,
    loss: Loss,
    settings: HistogramSettings,
    n_rows: int,
    least_hessian: float,
    weight_unit: float,
) -> Limits:
    n_columns, max_depth = problem.X.shape[1], min(settings.max_depth or n_rows, n_rows)
    most_leaves = max(min(n_rows // settings.min_samples_leaf, 2 ** min(max_depth, 31)), 1)
    rule, most_interacting, groups = settings.interaction_cst, n_columns, []
    if isinstance(rule, str):
        most_interacting = {"no_interactions": 1, "pairwise": 2}[rule]
    elif rule is not None:
        groups = _interaction_groups(rule, n_columns)
    return Limits(
        max_depth=int(max_depth),
        max_leaves=int(min(settings.max_leaf_nodes or most_leaves, most_leaves)),
        is_leaf_wise=bool((settings.max_leaf_nodes or most_leaves) < most_leaves),
        min_leaf_rows=int(min(settings.min_samples_leaf, n_rows)),
        min_leaf_hessian=least_hessian,
        l2=settings.l2_regularization / weight_unit,
        learning_rate=float(settings.learning_rate),
        longest_step=min(loss.longest_change / max(settings.learning_rate, 1e-3), loss.longest_step),
        subsample=float(settings.subsample),
        max_features=float(settings.max_features),
        monotonic=monotonic_directions(settings.monotonic_cst, problem),
        most_interacting=most_interacting,
        n_groups=len(groups),
        group_starts=np.cumsum([0, *map(len, groups)], dtype=np.int64),
        group_columns=np.array([column for group in groups for column in group], np.int32),
    )


def _interaction_groups(groups: Sequence[Sequence[int]], n_columns: int) -> list[set[int]]:
    """The columns that no group names make one more."""
    listed, columns = [set(group) for group in groups], set(range(n_columns))
    for group in listed:
        if not group <= columns:
            raise ValueError(
                f"Interaction constraints must consist of integer indices in [0, n_features - 1] = "
                f"[0, {n_columns - 1}], specifying the position of features, got invalid indices: {group!r}"
            )
    return [*listed, columns.difference(*listed)]


def fit_histogram_boosting(
    X: ArrayLike,
    y: ArrayLike,
    *,
    max_iter: int = 100,
    loss: str | Loss | None = None,
    classify: bool | None = None,
    sample_weight: ArrayLike | None = None,
    categorical: Flags | None = None,
    seed: int | None = None,
    n_threads: int = 1,
    **settings: Any,
) -> Ensemble:
    """Boost histogram trees. `settings` are those of `HistogramSettings`."""
    problem = Problem.of(as_matrix(X), y, classify, sample_weight, categorical)
    objective = loss if isinstance(loss, Loss) else make_loss(loss, problem.n_classes)
    with HistogramBooster(
        problem, objective, HistogramSettings(**settings), max_iter, n_threads=n_threads
    ) as booster:
        for round_seed in new_seeds(seed, max_iter).tolist():
            booster.add_round(round_seed)
        return booster.ensemble()
