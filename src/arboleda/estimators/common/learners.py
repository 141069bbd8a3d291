"""Ensembles of a learner that the user chooses. A plain tree runs on the engine; any other is foreign."""

from dataclasses import field
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from arboleda.estimators import tree as our_trees
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Classifier
from arboleda.estimators.common.composite import Composite
from arboleda.estimators.common.parameters import with_parameters
from arboleda.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor, Tree
from arboleda.methods.adaboost import without_trees
from arboleda.methods.ensemble import Ensemble, Rule

_HOMES_OF_TREES = (our_trees.__name__, "sklearn.tree._classes")


@with_parameters
class OfLearners(Composite):
    """Once fitted it has an `ensemble_`, or else `learners_`."""

    estimator: Any = field(default=None, kw_only=False)

    learners_ = fitted[list[Any]]()
    """The fitted foreign estimators."""

    _default_depth: ClassVar[int | None] = None
    _combines_by: ClassVar[Rule] = "mean"

    @property
    def estimator_(self) -> Any:
        """The learner, unfitted."""
        check_is_fitted(self)
        return self._learner

    def __sklearn_tags__(self) -> Tags:
        tags, inputs = super().__sklearn_tags__(), get_tags(self._engine_tree() or self._learner).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inputs.sparse, inputs.allow_nan
        return tags

    @property
    def _learner(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        kind = DecisionTreeClassifier if isinstance(self, Classifier) else DecisionTreeRegressor
        return kind(max_depth=self._default_depth)

    @property
    def _is_foreign(self) -> bool:
        return "learners_" in self.__dict__

    @property
    def _rule(self) -> Ensemble:
        if not self._is_foreign:
            return self.ensemble_
        return without_trees(self._combines_by, self.n_features_in_, getattr(self, "n_classes_", 0))

    def _engine_tree(self) -> Tree | None:
        """The learner as a tree of ours. A subclass may fit in its own way, so it counts as foreign."""
        learner = self._learner
        kind = type(learner)
        if kind.__module__ not in _HOMES_OF_TREES:
            return None
        tree = (
            learner
            if isinstance(learner, Tree)
            else getattr(our_trees, kind.__name__)(**learner.get_params())
        )
        return tree if isinstance(tree, Classifier) == isinstance(self, Classifier) else None

    def _new_template(self) -> Tree:
        tree = self._engine_tree()
        if tree is None:
            raise AttributeError("estimator has changed since the fit; fit again.")
        return clone(tree)

    @property
    def _categorical_features(self) -> Any:
        on_tree = getattr(self._engine_tree(), "categorical_features", None)
        return self.categorical_features if on_tree is None else on_tree

    def _check_learner(self) -> None:
        tree = self._engine_tree()
        if self.__sklearn_is_fitted__() and self._is_foreign != (tree is None):
            raise ValueError("warm_start cannot mix trees with other learners.")
        if isinstance(self, Classifier) and isinstance(self._learner, RegressorMixin):
            learner = type(self._learner).__name__
            raise ValueError(f"{type(self).__name__} needs a classifier, and {learner} is a regressor.")
        if tree is None and self.categorical_features is not None:
            raise ValueError(
                f"categorical_features is for trees, which {type(self._learner).__name__} is not."
            )
        if tree is not None:
            tree._validate_params()
            if tree.categorical_features is not None and self.categorical_features is not None:
                raise ValueError("Set categorical_features on the ensemble or on its tree, not on both.")


def seeded_clone(learner: Any, seed: int) -> Any:
    """A fresh learner, in which every `random_state`, however nested, follows from the seed."""
    fresh = clone(learner)
    names = sorted(name for name in fresh.get_params() if name.rpartition("__")[2] == "random_state")
    seeds = np.random.default_rng(seed).integers(2**31 - 1, size=len(names)).tolist()
    return fresh.set_params(**dict(zip(names, seeds, strict=True))) if names else fresh
