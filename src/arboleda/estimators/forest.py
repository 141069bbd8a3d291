"""Random forests and extra trees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from arboleda.engine.runtime.arrays import Longs
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Classifier, Regressor
from arboleda.estimators.common.parallel_ensemble import Bagged, join_forests
from arboleda.estimators.common.parameters import (
    Parameter,
    choice,
    tree_settings,
    with_parameters,
)
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.common.tree_structure import Numbering
from arboleda.estimators.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
    Tree,
)
from arboleda.methods.problem import Problem
from arboleda.methods.sampling import Sampling
from arboleda.methods.tree import TreeLimits, TreeSettings


@with_parameters
class Forest(TreeLimits, Bagged):
    """Bagged trees whose settings are the forest's own parameters."""

    monotonic_cst: Any = None

    trials_ = fitted[list[dict[str, Any]]]()
    """What was tried, if `tune` fitted the forest."""

    estimator_params: ClassVar[tuple[str, ...]] = (
        *TreeLimits.__dataclass_fields__,
        *("criterion", "monotonic_cst", "categorical_features", "random_state"),
    )
    _tree_class: ClassVar[type[Tree]]
    _takes_several_outputs: ClassVar[bool] = True

    @on_snapshot
    def apply(self, X: Any) -> Longs:
        """The number of each row's leaf in each tree's `tree_`, as (rows, trees)."""
        X = self._matrix(X)
        return self._numbering.leaves(X, self._threads_for(X))

    @on_snapshot
    def decision_path(self, X: Any) -> tuple[Any, Longs]:
        """A sparse (rows, nodes) with 1 for each node that a row passes, and where each tree starts."""
        X = self._matrix(X)
        return self._numbering.paths(X, self._threads_for(X)), self.ensemble_.trees.node_starts.copy()

    @property
    def estimator(self) -> Tree:
        """An unfitted tree of the kind that this forest grows, before it gets the `estimator_params`."""
        return self._tree_class()

    @property
    def estimator_(self) -> Tree:
        """An unfitted tree with this forest's settings."""
        check_is_fitted(self)
        return self._new_template()

    @property
    @on_snapshot
    def estimators_(self) -> tuple[Tree, ...]:
        """The trees, which share the forest's memory. Assign to it to trim a forest or to merge two."""

        def build() -> tuple[Tree, ...]:
            forest = self._ensemble
            return tuple(
                self._template_of(index)._as_member(self, forest[index], seed, codes=np.float64)
                for index, seed in enumerate(self._member_seeds())
            )

        return self._view("estimators", build)

    @estimators_.setter
    def estimators_(self, trees: Sequence[Tree]) -> None:
        if not len(trees) or not all(map(self._could_hold, trees)):
            raise ValueError("estimators_ takes Arboleda's trees, with this forest's columns and classes.")
        self._check_constraints_of(trees)
        is_own = set(map(id, trees)) <= set(map(id, self.estimators_))
        with self._revision() as draft:
            if is_own and self.bag_ is not None:
                seeds = np.array([tree.random_state for tree in trees], np.int64)
                draft.bag_ = replace(self.bag_, seeds=seeds)
            else:
                draft.bag_ = draft.fingerprint_ = None
            draft.ensemble_ = join_forests([tree.ensemble_ for tree in trees])
            draft.templates_ = list(enumerate(map(self._template_like, trees)))
            draft._forget_out_of_bag()
            draft._forget_assessment()

    def _could_hold(self, tree: Any) -> bool:
        if not isinstance(tree, Tree) or isinstance(tree, Classifier) != isinstance(self, Classifier):
            return False
        if tree._schema != self._schema or tree.n_outputs_ != self.n_outputs_:
            return False
        if not isinstance(self, Classifier):
            return True
        labels = getattr(tree, "labels_", tree.classes_)
        return all(map(np.array_equal, labels if self.n_outputs_ > 1 else [labels], self._classes_by_output))

    @property
    def _numbering(self) -> Numbering:
        return self._view("numbering", lambda: Numbering(self._ensemble))

    def _new_template(self) -> Tree:
        return self._template_like(self._tree_settings())

    def _template_like(self, source: Tree | TreeSettings) -> Tree:
        return self._tree_class(**vars(tree_settings(source)))

    def _tree_settings(self) -> TreeSettings:
        settings = tree_settings(self, self.schema_)
        return replace(settings, splitter=self._tree_class.splitter)  # type: ignore[arg-type]


@with_parameters
class ForestClassifier(Forest, Classifier):
    """A forest that averages its trees' class probabilities."""

    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: Any = None

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "class_weight": Parameter(
            [dict, list, choice("balanced", "balanced_subsample"), None],
            'A weight for each class, as a dict (a list of them for several outputs); "balanced"; '
            'or "balanced_subsample", which balances each tree\'s own rows.',
        )
    }

    @property
    def _class_weight(self) -> Any:
        return None if self.class_weight == "balanced_subsample" else self.class_weight

    def _row_sampling(self, problem: Problem, groups: NDArray[Any] | None) -> Sampling:
        rows = super()._row_sampling(problem, groups)
        if self.class_weight != "balanced_subsample":
            return rows
        return replace(rows, balanced_classes=problem.class_codes())


@with_parameters
class ForestRegressor(Forest, Regressor):
    """A forest that averages its trees' numbers."""

    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0


@with_parameters
class RandomForestClassifier(ForestClassifier):
    """A random forest (Breiman, 2001): bagged classification trees that try some features at each split."""

    _tree_class = DecisionTreeClassifier


@with_parameters
class RandomForestRegressor(ForestRegressor):
    """A random forest (Breiman, 2001): bagged regression trees that try some features at each split."""

    _tree_class = DecisionTreeRegressor


@with_parameters
class ExtraTreesClassifier(ForestClassifier):
    """Extremely randomized trees (Geurts, Ernst and Wehenkel, 2006) for classes: cuts are drawn at random."""

    bootstrap: bool = False

    _tree_class = ExtraTreeClassifier


@with_parameters
class ExtraTreesRegressor(ForestRegressor):
    """Extremely randomized trees (Geurts, Ernst and Wehenkel, 2006) for numbers: cuts are drawn at random."""

    bootstrap: bool = False

    _tree_class = ExtraTreeRegressor
