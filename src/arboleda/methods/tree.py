"""CART: the settings of a tree, and the learner that grows trees for every method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from arboleda.engine.data.presort import rank_table
from arboleda.engine.data.ranks import RankedTable
from arboleda.engine.exact.criteria.table import CRITERIA, Definition, criterion_names
from arboleda.engine.exact.grower import Grower
from arboleda.engine.exact.pruning import prune
from arboleda.engine.exact.rules import UNLIMITED, Rules
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.compiler import COMPILED
from arboleda.engine.runtime.threads import map_in_background
from arboleda.engine.tree_buffer import TreeBuffer
from arboleda.engine.trees import Trees
from arboleda.methods.ensemble import Ensemble, as_matrix
from arboleda.methods.problem import Problem, new_seeds

_SHALLOW = 8
_STEPS_FOR_BACKGROUND = 1 << 25
"""Past this many cells times levels a tree takes a while, so it grows where Ctrl-C can cancel it."""


@dataclass(kw_only=True, eq=False, repr=False)
class TreeLimits:
    """How far a tree grows. The estimators inherit these as parameters, so names are scikit-learn's."""

    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0


@dataclass(kw_only=True)
class TreeSettings(TreeLimits):
    """All that says how a tree grows. The criterion defaults to Gini or squared error."""

    criterion: str | None = None
    splitter: Literal["best", "random"] = "best"
    monotonic_cst: Sequence[int] | None = None

    def features_to_try(self, n_features: int) -> int:
        wanted = self.max_features
        if isinstance(wanted, str):
            return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[wanted](n_features)))
        if wanted is None:
            return n_features
        return int(wanted) if isinstance(wanted, int | np.integer) else max(1, int(wanted * n_features))


class TreeLearner:
    """Grows trees for one problem from its ranks, which are computed once.

    `n_features` is how many columns each tree is given, if not all. Without `seeded`, a tree that tries every
    feature breaks ties by their order. `table` lets several learners share one ranking.
    """

    def __init__(
        self,
        problem: Problem,
        settings: TreeSettings,
        *,
        n_threads: int = 1,
        seeded: bool = True,
        n_features: int | None = None,
        table: RankedTable | None = None,
        grows_many: bool = True,
    ) -> None:
        self.settings, self.n_classes = settings, problem.n_classes
        may_borrow, is_deep = settings.splitter == "best", _limit(settings.max_depth) > _SHALLOW
        self.table = table or rank_table(problem.X, problem.categorical, n_threads, may_borrow, is_deep)
        self._grower = Grower(
            self.table, problem.targets, _rules(problem, settings, n_features, seeded), grows_many
        )
        self._idle: list[TreeBuffer] = []
        self.cancel = self._grower.cancel
        n_steps = self.table.n_rows * self.table.n_columns * min(settings.max_depth or 64, 64)
        self.is_slow = COMPILED and n_steps > _STEPS_FOR_BACKGROUND

    def new_buffer(self, most_trees: int) -> TreeBuffer:
        return TreeBuffer(self._grower.width, most_trees)

    def fit(self, weights: Floats, seeds: Longs, features: Ints | None = None) -> Trees:
        """Grow and prune a tree for each seed; the arguments are those of `Grower.grow`."""
        # Memory that is already mapped is much faster to write.
        try:
            buffer = self._idle.pop()
        except IndexError:
            buffer = self.new_buffer(len(seeds))
        buffer = buffer if len(buffer.storage) >= len(seeds) else self.new_buffer(len(seeds))
        self._add(buffer, weights, seeds, features, None, None)
        trees, buffer.n_trees = buffer.copy(), 0
        self._idle.append(buffer)
        return trees

    def add_to(
        self,
        buffer: TreeBuffer,
        weights: Floats,
        seeds: Longs,
        gradients: Floats | None = None,
        leaves: Ints | None = None,
    ) -> None:
        """Like `fit`, with no copy, and in such a way that the main thread can still hear Ctrl-C."""
        arguments = buffer, weights, seeds, None, gradients, leaves
        if self.is_slow:
            [_] = map_in_background(lambda _: self._add(*arguments), [None], 1, self.cancel)
        else:
            self._add(*arguments)

    def _add(
        self,
        buffer: TreeBuffer,
        weights: Floats,
        seeds: Longs,
        features: Ints | None,
        gradients: Floats | None,
        leaves: Ints | None,
    ) -> None:
        first = buffer.n_trees
        self._grower.grow(buffer, weights, seeds, features, gradients, leaves)
        if self.settings.ccp_alpha > 0:
            full, buffer.n_trees = buffer[first:], first
            pruned, heirs = prune(full, float(self.settings.ccp_alpha))
            if leaves is not None:
                leaves[:] = heirs.take(leaves + full.node_starts[:-1, None], mode="clip")
            buffer.add(pruned)

    def average(self, trees: Trees) -> Ensemble:
        return Ensemble(trees, np.ones(len(trees)), "mean", self.table.n_columns, self.n_classes)


def grow_tree(problem: Problem, settings: TreeSettings, seed: int = 0, *, seeded: bool = True) -> Ensemble:
    """The tree that an ensemble's member with this seed would be. `seeded` is as for `TreeLearner`."""
    learner = TreeLearner(problem, settings, seeded=seeded, grows_many=False)
    learner.add_to(buffer := learner.new_buffer(1), problem.weights, np.array([seed], np.int64))
    return learner.average(buffer.copy())


def fit_tree(
    X: ArrayLike,
    y: ArrayLike,
    *,
    classify: bool | None = None,
    sample_weight: ArrayLike | None = None,
    seed: int | None = None,
    **settings: Any,
) -> Ensemble:
    """Grow one tree. `settings` are those of `TreeSettings`; see `Problem.of` for `y` and `classify`."""
    problem, [tree_seed] = Problem.of(as_matrix(X), y, classify, sample_weight), new_seeds(seed, 1)
    return grow_tree(problem, TreeSettings(**settings), tree_seed, seeded=seed is not None)


def _rules(problem: Problem, settings: TreeSettings, n_given: int | None, seeded: bool) -> Rules:
    n_features = n_given or problem.X.shape[1]
    n_rows, n_outputs = int(np.count_nonzero(problem.weights)), len(problem.targets)
    criterion, to_try = _criterion(settings.criterion, problem), settings.features_to_try(n_features)
    min_leaf = _row_count(settings.min_samples_leaf, n_rows)
    return Rules(
        criterion=criterion.for_kernels(),
        fallback=(CRITERIA[criterion.fallback] if criterion.fallback else criterion).for_kernels(),
        n_classes=problem.n_classes,
        n_outputs=n_outputs,
        impurity_scale=1 / (criterion.impurity_unit * (problem.n_class_outputs or n_outputs)),
        max_depth=_limit(settings.max_depth),
        max_leaves=_limit(settings.max_leaf_nodes),
        min_rows_to_split=max(_row_count(settings.min_samples_split, n_rows), 2 * min_leaf),
        min_leaf_rows=min_leaf,
        min_leaf_fraction=float(settings.min_weight_fraction_leaf),
        min_decrease=float(settings.min_impurity_decrease),
        max_features=min(to_try, n_features),
        has_every_column=n_given is None,
        shuffles_features=seeded or to_try < n_features,
        cuts_at_random=settings.splitter == "random",
        monotonic=monotonic_directions(settings.monotonic_cst, problem),
    )


def _limit(value: int | None) -> int:
    return UNLIMITED if value is None else min(max(int(value), 1), UNLIMITED)


def _row_count(value: int | float, n_rows: int) -> int:
    return _limit(value if isinstance(value, int | np.integer) else math.ceil(value * n_rows))


def _criterion(name: str | None, problem: Problem) -> Definition:
    allowed = criterion_names(for_classes=problem.n_class_outputs > 0)
    name = name or allowed[0]
    if name not in allowed:
        raise ValueError(f"The criterion must be one of {', '.join(allowed)}, not {name!r}.")
    criterion = CRITERIA[name]
    if len(problem.targets) > 1 and not criterion.takes_several_outputs:
        raise ValueError(f'criterion="{name}" is not supported with multiple outputs.')
    if criterion.check_targets is not None:
        criterion.check_targets(problem.targets)
    return criterion


def monotonic_directions(constraints: Sequence[int] | None, problem: Problem) -> Longs:
    n_features = problem.X.shape[1]
    if constraints is None:
        return np.zeros(n_features, np.int64)
    directions = np.asarray(constraints)
    if len(problem.targets) > 1 or problem.n_classes > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiple outputs or multiclass classification."
        )
    if directions.shape != (n_features,):
        raise ValueError(f"monotonic_cst has shape {directions.shape}, but X has {n_features} features.")
    if not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst may hold only -1, 0 and 1, but has {np.unique(directions)}.")
    if problem.categorical is not None and directions[problem.categorical].any():
        raise ValueError("Categorical features cannot have monotonic constraints.")
    return directions.astype(np.int64)
