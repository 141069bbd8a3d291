"""One booster of a bag, on one fold: of symmetric trees, or of leaf-wise trees for a large table."""

from contextlib import ExitStack
from typing import Protocol

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.symmetric.features import Features, Rules
from arboleda.engine.symmetric.grower import SymmetricGrower
from arboleda.engine.trees import Trees
from arboleda.methods.auto.folds import Fold
from arboleda.methods.auto.recipes import Recipe
from arboleda.methods.histogram_boosting import HistogramBooster, HistogramSettings, new_objective
from arboleda.methods.losses import Loss
from arboleda.methods.problem import Problem

_LIKELIEST = 0.6
"""The most chance that a feature's gains earn it."""
_EVEN_SHARE, _MEMORY = 0.25, 0.8
"""How much of the chances is shared evenly, and how much of its gains a feature keeps from call to call."""

_LONGEST_LOG_STEP = 2.0
"""For a mean that is r times too small, Newton's step is r - 1, where log(r) would be right."""


class Member(Protocol):
    baseline: Floats

    def grow(self, n_rounds: int) -> None: ...

    def held_out_scores(self) -> Floats:
        """As (columns, rows)."""

    def trees(self, n_rounds: int) -> Trees: ...


class SymmetricMember:
    """A level tries a share of the features. Those that have lately gained most are drawn most often."""

    def __init__(
        self, problem: Problem, loss: Loss, recipe: Recipe, features: Features, fold: Fold, seed: int
    ) -> None:
        y, weights, rows = problem.targets[0], problem.weights, np.append(fold.training, fold.held_out)
        # A trace of the other rows keeps the score of a class finite, if this fold lacks it.
        counted = weights / len(y)
        counted[fold.training] = weights[fold.training]
        self.baseline = loss.start(y, counted)
        own_weights = weights[rows] if weights.min() < weights.max() else None
        objective = new_objective(y[rows], own_weights, loss, len(self.baseline))
        self._scores = objective.scores.reshape(len(self.baseline), -1)[:, : len(rows)]
        self._scores[:] = self.baseline[:, None]

        n = features.n_features
        features.chances[:] *= max(min(recipe.column_share * n, recipe.columns_by_root * n**0.5), 1) / n
        self._features, self._first_chances = features, features.chances.copy()
        rules = Rules(
            depth=recipe.depth,
            n_cuts=recipe.n_cuts,
            row_share=recipe.row_share,
            l2=recipe.l2,
            longest_step=_LONGEST_LOG_STEP if loss.link == "log" else loss.longest_change,
        )
        self._grower = SymmetricGrower(
            features, rules, objective, len(self.baseline), recipe.learning_rates, seed
        )

    def grow(self, n_rounds: int) -> None:
        self._grower.grow(n_rounds)
        gains, first = self._features.gains, self._first_chances
        merits = np.sqrt(gains) + 1e-100
        earned = merits * (first.sum() / merits.sum())
        chances = (1 - _EVEN_SHARE) * earned + _EVEN_SHARE * first
        self._features.chances[:] = np.minimum(chances, max(_LIKELIEST, first.max()))
        gains *= _MEMORY

    def held_out_scores(self) -> Floats:
        return self._scores[:, self._features.n_training :]

    def trees(self, n_rounds: int) -> Trees:
        return self._grower.buffer[:n_rounds]


class LeafWiseMember:
    """`exits` closes its booster."""

    def __init__(
        self,
        problem: Problem,
        loss: Loss,
        recipe: Recipe,
        monotonic: Longs,
        fold: Fold,
        seed: int,
        n_threads: int,
        exits: ExitStack,
    ) -> None:
        settings = HistogramSettings(
            learning_rate=recipe.learning_rate,
            max_leaf_nodes=2**recipe.depth,
            l2_regularization=recipe.l2,
            max_features=recipe.column_share,
            subsample=recipe.row_share,
            monotonic_cst=monotonic.tolist() if monotonic.any() else None,
        )
        is_held_out = np.ones(problem.n_rows, np.bool_)
        is_held_out[fold.training] = False
        self._booster = exits.enter_context(
            HistogramBooster(
                problem, loss, settings, recipe.most_rounds, is_held_out=is_held_out, n_threads=n_threads
            )
        )
        self.baseline, self._held_out, self._rng = (
            self._booster.baseline,
            fold.held_out,
            np.random.default_rng(seed),
        )

    def grow(self, n_rounds: int) -> None:
        for seed in self._rng.integers(2**31 - 1, size=n_rounds).tolist():
            self._booster.add_round(seed)

    def held_out_scores(self) -> Floats:
        return self._booster.scores[:, self._held_out]

    def trees(self, n_rounds: int) -> Trees:
        return self._booster.ensemble().trees[: n_rounds * len(self.baseline)]
