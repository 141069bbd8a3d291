"""Ensembles that grow as they are asked for, and remember what each member predicts.

Interpreted, they grow a few members a call, so that the page can draw a draft and change its mind.
Either way they end as `fit_forest`, `fit_adaboost` and `fit_gradient_boosting` would.
"""

from typing import Any

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.runtime.compiler import COMPILED
from arboleda.lab.scenes.data import Rows
from arboleda.methods import Ensemble
from arboleda.methods.adaboost import Reweighting, boost_trees, staged_weights
from arboleda.methods.bagging import Bag, grow_forest
from arboleda.methods.gradient_boosting import Booster
from arboleda.methods.losses import Loss
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.sampling import Sampling
from arboleda.methods.tree import TreeLearner, TreeSettings

MOST_MEMBERS = 100
MEMBERS_A_CALL = MOST_MEMBERS if COMPILED else 10


class _Growing:
    """`predictions` holds, for the training rows and each matrix of `probes`, an array (members, rows)."""

    def __init__(self, train: Rows, probes: dict[str, Floats], seed: int, most: int) -> None:
        self._problem = Problem.of(*train)
        self._seeds = new_seeds(seed, most)
        self._probes = {"train": train.X} | probes
        self.predictions = {name: np.zeros((0, len(X))) for name, X in self._probes.items()}

    def __len__(self) -> int:
        return len(self.predictions["train"])

    def grow_towards(self, wanted: int) -> int:
        """How many of the members wanted are ready after one more step."""
        if len(self) < wanted:
            self._grow(self._seeds[len(self) : len(self) + MEMBERS_A_CALL])
        return min(len(self), wanted)

    def _grow(self, seeds: Longs) -> None:
        raise NotImplementedError

    def _remember(self, members: Ensemble) -> None:
        for name, X in self._probes.items():
            added = members.tree_predictions(X)[..., 0].T
            self.predictions[name] = np.concatenate([self.predictions[name], added])


class Forest(_Growing):
    def __init__(
        self,
        train: Rows,
        probes: dict[str, Floats],
        seed: int,
        bootstrap: bool = True,
        most: int = MOST_MEMBERS,
        **settings: Any,
    ) -> None:
        super().__init__(train, probes, seed, most)
        self._learner = TreeLearner(self._problem, TreeSettings(**settings))
        self._sampling = Sampling.of(self._problem.weights, with_replacement=bootstrap)
        self.counts = np.zeros((0, len(train.y)))
        """How often each tree drew each row."""
        self.importances = np.zeros((0, train.X.shape[1]))
        """Each tree's impurity importances."""

    def _grow(self, seeds: Longs) -> None:
        trees = grow_forest(self._learner, Bag(self._sampling, seeds))
        self._remember(trees)
        self.importances = np.vstack([self.importances, *(trees[i].importances() for i in range(len(trees)))])
        self.counts = np.concatenate([self.counts, self._sampling.counts(seeds)])

    def staged_means(self, probe: str, n: int) -> Floats:
        """The forest's prediction with 1 to n trees."""
        return self.predictions[probe][:n].cumsum(axis=0) / np.arange(1, n + 1)[:, None]


class Boosting(_Growing):
    """AdaBoost on two classes. Its predictions are -1 and +1."""

    def __init__(
        self, train: Rows, probes: dict[str, Floats], depth: int = 1, most: int = MOST_MEMBERS
    ) -> None:
        super().__init__(train, probes, 0, most)
        self._learner = TreeLearner(self._problem, TreeSettings(max_depth=depth), seeded=False)
        self.learners: list[Ensemble] = []
        self.errors, self.alphas = np.zeros(0), np.zeros(0)
        self.weights = [Reweighting(self._problem).first_weights()]
        """The rows' weights at the start of each round, and of the round to come."""

    def _grow(self, seeds: Longs) -> None:
        # The weights are all that one round hands to the next, so boosting resumes from them.
        rule = Reweighting(Problem.of(self._problem.X, self._problem.targets[0], True, self.weights.pop()))
        boosted, errors = boost_trees(self._learner, rule, seeds)
        votes = boosted.tree_weights
        self._remember(Ensemble(boosted.scoring_trees, votes, "mean", boosted.n_features))
        codes = self.predictions["train"][-len(votes) :] > 0
        self.weights += staged_weights(rule, codes, votes)
        self.weights.append(
            rule.next_weights(
                self.weights[-1], *rule.losses_and_error(self.weights[-1], codes[-1]), votes[-1]
            )
        )
        self.learners += [boosted[i] for i in range(len(votes))]
        self.errors, self.alphas = np.append(self.errors, errors), np.append(self.alphas, votes / 2)

    def staged_sums(self, probe: str, n: int) -> Floats:
        """F, the sum of alpha times h, after 1 to n rounds."""
        return (self.alphas[:n, None] * self.predictions[probe][:n]).cumsum(axis=0)


class GradientBoosting(_Growing):
    """For numbers. Its predictions are each tree's, before the learning rate."""

    def __init__(
        self,
        train: Rows,
        probes: dict[str, Floats],
        loss: Loss,
        rate: float,
        depth: int,
        most: int = MOST_MEMBERS,
    ) -> None:
        super().__init__(train, probes, 0, most)
        self._booster = Booster(self._problem, loss, TreeSettings(max_depth=depth), rate)
        self._rate, [self._baseline] = rate, loss.start(train.y, self._problem.weights)

    def _grow(self, seeds: Longs) -> None:
        self._remember(self._booster.run(seeds))

    def staged_scores(self, probe: str, n: int) -> Floats:
        """The model's prediction after 0 to n rounds."""
        added = self._rate * self.predictions[probe][:n]
        return np.insert(added, 0, self._baseline, axis=0).cumsum(axis=0)
