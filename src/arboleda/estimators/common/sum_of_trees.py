"""What the exact and the histogram gradient boosters share once they are fitted."""

import sys
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.lazy import by_partition
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.common.staged import Staged, StagedClassifier
from arboleda.estimators.tree import Tree
from arboleda.methods.losses import Loss
from arboleda.methods.problem import Problem


class SumOfTrees(Staged):
    _sklearn_base: ClassVar[tuple[str, str]]
    """The module and name of the base class that scikit-learn's own such models have."""

    @property
    @on_snapshot
    def estimators_(self) -> NDArray[np.object_]:
        """Regression trees, as (rounds, trees in a round). Leaves are steps, before the learning rate."""

        def build() -> NDArray[np.object_]:
            check_is_fitted(self)
            ensemble, per_round = self._rule, self.n_trees_per_iteration_
            members = (
                tree._as_member(self, ensemble[index * per_round + column], seed)
                for index, (tree, seed) in enumerate(self._round_trees(len(ensemble) // per_round))
                for column in range(per_round)
            )
            trees = np.fromiter(members, object).reshape(-1, per_round)
            trees.setflags(write=False)
            return trees

        return self._view("estimators", build)

    @property
    @on_snapshot
    def feature_importances_(self) -> Floats:
        """Each feature's share of the impurity that splits remove, over all trees."""
        check_is_fitted(self)
        return self._view("importances", self._rule.importances).copy()

    @property
    def n_trees_per_iteration_(self) -> int:
        check_is_fitted(self)
        return len(self._rule.baseline)

    def __sklearn_tags__(self) -> Tags:
        # partial_dependence reads the tags, then picks its method and so its scale by this base class.
        # Registering here spares everyone else the import of sklearn.ensemble.
        module, name = self._sklearn_base
        if base := getattr(sys.modules.get(module), name, None):
            base.register(type(self))
        return super().__sklearn_tags__()

    @on_snapshot
    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Floats:
        """What scikit-learn's partial_dependence calls: the trees' part of the scores, as (columns, grid)."""
        grid = self.schema_.select(target_features).encode(grid)
        sums = np.zeros((self.n_trees_per_iteration_, len(grid)))
        for index, (tree, rate) in enumerate(
            zip(self.estimators_.flat, self._rule.tree_weights, strict=True)
        ):
            steps = np.zeros(len(grid))
            tree.tree_.compute_partial_dependence(grid, target_features, steps)
            sums[index % len(sums)] += rate * steps
        return sums

    def _round_trees(self, n_rounds: int) -> list[tuple[Tree, int | None]]:
        """Each round's unfitted tree, and its seed."""
        raise NotImplementedError

    def _make_loss(self) -> Loss:
        raise NotImplementedError

    def _staged_losses(self, rows: Problem) -> Floats:
        loss, y = self._make_loss(), rows.targets[0]
        loss.adapt(y, np.ascontiguousarray(self._scores_of_matrix(rows.X).T), rows.weights)
        rounds = (np.ascontiguousarray(scores.T) for scores in self._staged_scores_of_matrix(rows.X))
        return np.array([np.average(loss.validation_losses(y, one), weights=rows.weights) for one in rounds])


class SumOfTreesClassifier(SumOfTrees, StagedClassifier):
    @by_partition
    def decision_function(self, X: Any) -> Floats:
        """The scores before they become probabilities: a vector for two classes, else (rows, classes)."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores


def check_two_classes(problem: Problem) -> None:
    if problem.n_classes and np.count_nonzero(np.bincount(problem.class_codes()[0], problem.weights)) < 2:
        raise ValueError("y contains 1 class with any weight, and gradient boosting needs at least 2.")
