"""Single trees, which are also what an ensemble shows as its `estimators_`."""

from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from arboleda.engine.exact.pruning import pruning_path
from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Classifier, Estimator, Regressor
from arboleda.estimators.common.constraints import monotonic_by_position
from arboleda.estimators.common.lazy import by_partition
from arboleda.estimators.common.parameters import tree_settings, with_parameters
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.common.tree_structure import TreeStructure
from arboleda.methods.ensemble import Ensemble, as_matrix
from arboleda.methods.tree import TreeLimits, grow_tree

_NOT_METADATA = {"check_input": UNUSED}


@with_parameters
class Tree(TreeLimits, Estimator):
    """With `check_input=False`, feature names are neither learned nor warned about. Other checks remain."""

    splitter: str = "best"
    monotonic_cst: Any = None

    is_member_ = fitted[bool]()
    """Only for one of an ensemble's `estimators_`."""
    labels_ = fitted[Any]()
    """For a member, its ensemble's `classes_`."""

    _takes_several_outputs: ClassVar[bool] = True
    _takes_column_of_targets: ClassVar[bool] = True
    __metadata_request__fit = __metadata_request__predict = __metadata_request__predict_proba = _NOT_METADATA

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. X may hold NaN and infinity, and in a data frame text, categories and dates."""
        with self._draft() as draft:
            X = X if check_input else as_matrix(X)
            problem = draft._read_training(X, y, sample_weight)
            settings = tree_settings(self, draft.schema_)
            draws = self.splitter == "random" or draft.max_features_ < draft.n_features_in_
            is_seeded = draws or self.random_state is not None
            draft.ensemble_ = grow_tree(problem, settings, self._seed() if is_seeded else 0, seeded=is_seeded)
        return self

    @by_partition
    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """The class or number of each row's leaf."""
        return self._predict(X, check_input)

    @on_snapshot
    def apply(self, X: Any, check_input: bool = True) -> Longs:
        """The number of each row's leaf in `tree_`."""
        return self.tree_.apply(self._matrix(X, check_input))

    @on_snapshot
    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse (rows, nodes) with 1 for each node that the row passes."""
        return self.tree_.decision_path(self._matrix(X, check_input))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the full tree loses a branch, and its leaves' `impurities` at each."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        ccp_alphas, impurities = pruning_path(full.ensemble_.trees)
        return Bunch(ccp_alphas=ccp_alphas, impurities=impurities)

    def get_depth(self) -> int:
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        return self.tree_.n_leaves

    @property
    @on_snapshot
    def tree_(self) -> TreeStructure:
        return self._view("tree", lambda: TreeStructure(self._ensemble, self._class_counts))

    @property
    def max_features_(self) -> int:
        return tree_settings(self).features_to_try(self.n_features_in_)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        # scikit-learn's exports refuse these trees by their repr, which must not read as one of its own.
        return "arboleda." * (type(self).__module__ == __name__) + super().__repr__(N_CHAR_MAX)

    def _as_member(
        self,
        owner: Estimator,
        tree: Ensemble,
        seed: int | None = None,
        columns: Any = None,
        codes: Any = None,
    ) -> Self:
        """A copy of this unfitted tree that holds one of `owner`'s, which was grown on `columns`.

        In scikit-learn the members of a bag predict class codes, of the type `codes`. `labels_` names them.
        """
        member, is_classifier = copy(self), isinstance(self, Classifier)
        member.random_state, member.is_member_, member.n_outputs_ = seed, True, owner.n_outputs_
        member.schema_ = owner.schema_ if columns is None else owner.schema_.select(columns)
        if member.schema_.has_categories or self.categorical_features is not None:
            member.categorical_features = member.schema_.categorical.tolist()
        if columns is not None and self.monotonic_cst is not None:
            directions = monotonic_by_position(self.monotonic_cst, owner.schema_)
            member.monotonic_cst = np.asarray(directions)[columns].tolist()
        member.ensemble_ = Ensemble(
            tree.trees, np.ones(1), "mean", tree.n_features, tree.n_classes * is_classifier
        )
        if is_classifier:
            member.classes_ = member.labels_ = owner.classes_
        if is_classifier and codes is not None:
            numbered = [np.arange(count, dtype=codes) for count in np.atleast_1d(owner.n_classes_)]
            member.classes_ = numbered[0] if len(numbered) == 1 else numbered
        return member


@with_parameters
class DecisionTreeClassifier(Tree, Classifier):
    """A classification tree (CART) with exact splits."""

    criterion: str = "gini"
    class_weight: Any = None

    @by_partition
    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Each class's share of the weight in each row's leaf; a list of such for several outputs."""
        return self._probabilities(self._scores(X, check_input))

    def _class_weights(self, y: NDArray[Any], codes: NDArray[Any], weights: Floats | None) -> Floats | None:
        # In scikit-learn a tree balances the classes' rows, and a forest their weights.
        return super()._class_weights(y, codes, None if weights is None else np.sign(weights))


@with_parameters
class DecisionTreeRegressor(Tree, Regressor):
    """A regression tree (CART) with exact splits."""

    criterion: str = "squared_error"


@with_parameters
class ExtraTreeClassifier(DecisionTreeClassifier):
    """A classification tree that draws its cuts at random, for use in ensembles."""

    splitter: str = "random"
    max_features: int | float | str | None = "sqrt"


@with_parameters
class ExtraTreeRegressor(DecisionTreeRegressor):
    """A regression tree that draws its cuts at random, for use in ensembles."""

    splitter: str = "random"
    max_features: int | float | str | None = 1.0
