"""Train the bags of one table, on whichever trees its plan chose."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from arboleda.engine.runtime.threads import map_in_order
from arboleda.engine.trees import Trees
from arboleda.methods.auto.bags import Bag, boost_in_step, grow_all
from arboleda.methods.auto.derivations import training_values, with_latest_merged
from arboleda.methods.auto.feature_table import FeatureTable
from arboleda.methods.auto.folds import Fold, Folds, Structure
from arboleda.methods.auto.members import LeafWiseMember, Member, SymmetricMember
from arboleda.methods.auto.recipes import Recipe
from arboleda.methods.derived import Derivation
from arboleda.methods.losses import Loss
from arboleda.methods.problem import Problem

_CELLS_AT_ONCE = 1 << 28
"""A fraction of a second's work."""

Report = Callable[[float], None]
"""Is told what share of a bag's most rounds has just been added."""


class Trainer:
    def __init__(
        self,
        problem: Problem,
        structure: Structure,
        folds: Folds,
        is_leaf_wise: bool,
        seed: int,
        n_threads: int,
    ) -> None:
        self._problem, self._structure, self._n_threads = problem, structure, n_threads
        self._table = None if is_leaf_wise else FeatureTable(problem, structure, folds, seed, n_threads)
        self._rng = np.random.default_rng(seed)
        self.derivations: list[Derivation] = []
        """Those that the latest bag's trees, and any symmetric ones before, number after the columns of X."""

    def bag(self, loss: Loss, recipe: Recipe, derived: list[Derivation], folds: Folds, report: Report) -> Bag:
        rows = folds.held_out
        y, weights = self._problem.targets[0, rows], self._problem.weights[rows]
        with self._members(loss, recipe, derived, folds.folds, report) as (members, grow):
            return boost_in_step(members, loss, y, weights, recipe.most_rounds, grow)

    def trees(
        self, loss: Loss, recipe: Recipe, derived: list[Derivation], folds: list[Fold], n_rounds: int
    ) -> list[Trees]:
        """For each fold, so many rounds."""
        with self._members(loss, recipe, derived, folds, lambda _: None) as (members, grow):
            for n_done in range(0, n_rounds, step := max(n_rounds // 20, 1)):
                grow(min(step, n_rounds - n_done))
            return [member.trees(n_rounds) for member in members]

    @contextmanager
    def _members(
        self, loss: Loss, recipe: Recipe, derived: list[Derivation], folds: list[Fold], report: Report
    ) -> Iterator[tuple[list[Member], Callable[[int], None]]]:
        """The members, and what adds rounds to them all."""
        problem, seeds = self._problem, self._rng.integers(2**31 - 1, size=len(folds)).tolist()
        with ExitStack() as exits:
            if self._table is None:
                members, n_threads = self._leaf_wise_members(loss, recipe, derived, folds, seeds, exits)
            else:
                members, n_threads = self._symmetric_members(self._table, loss, recipe, derived, folds, seeds)
            cells_by_round = problem.n_rows * (problem.X.shape[1] + 30 * len(members[0].baseline))
            grow_some = partial(grow_all, members, max(_CELLS_AT_ONCE // cells_by_round, 1), n_threads)

            def grow(n_rounds: int) -> None:
                grow_some(n_rounds)
                report(n_rounds / recipe.most_rounds)

            yield members, grow

    def _symmetric_members(
        self,
        table: FeatureTable,
        loss: Loss,
        recipe: Recipe,
        derived: list[Derivation],
        folds: list[Fold],
        seeds: list[int],
    ) -> tuple[list[Member], int]:
        extra = table.derive(derived)
        blocks = [[*table.blocks_for(fold), *extra] for fold in folds]
        self.derivations = list(table.derivations)

        def member(number: int) -> Member:
            features = table.features(blocks[number], folds[number])
            return SymmetricMember(self._problem, loss, recipe, features, folds[number], seeds[number])

        return list(map_in_order(member, range(len(folds)), self._n_threads)), self._n_threads

    def _leaf_wise_members(
        self,
        loss: Loss,
        recipe: Recipe,
        derived: list[Derivation],
        folds: list[Fold],
        seeds: list[int],
        exits: ExitStack,
    ) -> tuple[list[Member], int]:
        """Threads that the folds leave over share a member's trees."""
        problem, monotonic, self.derivations = self._problem, self._structure.monotonic, derived
        problem = replace(problem, X=with_latest_merged(problem.X, self._structure.dates))
        if derived:
            X = np.hstack([problem.X, training_values(self._problem.X, derived).astype(problem.X.dtype)])
            categorical = (
                None if problem.categorical is None else np.pad(problem.categorical, (0, len(derived)))
            )
            problem, monotonic = (
                replace(problem, X=X, categorical=categorical),
                np.pad(monotonic, (0, len(derived))),
            )
        n_at_once = min(self._n_threads, len(folds))

        def member(number: int) -> Member:
            own_threads = self._n_threads // n_at_once
            return LeafWiseMember(
                problem, loss, recipe, monotonic, folds[number], seeds[number], own_threads, exits
            )

        return list(map_in_order(member, range(len(folds)), n_at_once)), n_at_once
