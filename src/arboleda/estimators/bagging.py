"""Bagging of any learner."""

from dataclasses import field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.estimators.common import foreign_bag
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Classifier, Regressor
from arboleda.estimators.common.lazy import by_partition
from arboleda.estimators.common.learners import OfLearners
from arboleda.estimators.common.parallel_ensemble import Bagged, ForestGrower, Job
from arboleda.estimators.common.parameters import FRACTION, Parameter, tree_settings, whole, with_parameters
from arboleda.estimators.common.progress import progress_bar
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.tree import Tree
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.problem import Problem
from arboleda.methods.sampling import ColumnSampling, Sampling
from arboleda.methods.tree import TreeSettings


@with_parameters
class Bagging(Bagged, OfLearners):
    """Members that each draw their own rows, and perhaps columns."""

    n_estimators: int = field(default=10, kw_only=False)
    max_features: int | float = 1.0
    bootstrap_features: bool = False

    member_columns_ = fitted[list[Ints | None]]()
    """The columns that each member drew, or None for a member that has all."""

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "max_features": Parameter(
            [whole(1), FRACTION], "How many features each learner draws: a number or a fraction."
        ),
        "bootstrap_features": Parameter(["boolean"], "Whether features are drawn with replacement."),
    }

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit each learner to its own draw. Rows with the same value in `groups` are drawn together.

        `fit_params` go to the learner, under metadata routing.
        """
        self._fit_members(X, y, sample_weight, groups, fit_params=self._routed("fit", "fit", fit_params))
        return self

    @by_partition
    def predict(self, X: Any, **params: Any) -> NDArray[Any]:
        """The members' mean, or the class with the highest mean probability."""
        return self._predictions(self._mean_scores(X, "predict", params)) if params else self._predict(X)

    @property
    @on_snapshot
    def estimators_(self) -> Any:
        """The fitted members. Each takes the columns in `estimators_features_`, and predicts class codes."""
        return self.learners_ if self._is_foreign else self._view("estimators", self._member_trees)

    @property
    @on_snapshot
    def estimators_features_(self) -> list[Ints]:
        every = np.arange(self.n_features_in_, dtype=np.int32)
        return [every if columns is None else columns for columns in self.member_columns_]

    def get_metadata_routing(self) -> MetadataRouter:
        router = MetadataRouter(owner=self).add_self_request(self)
        if self._engine_tree() is not None:
            return router
        calls = MethodMapping().add(caller="fit", callee="fit")
        calls.add(caller="decision_function", callee="decision_function")
        for caller in ("predict", "predict_proba", "predict_log_proba"):
            calls.add(caller=caller, callee=self._scoring_method)
        return router.add(estimator=self._learner, method_mapping=calls)

    @property
    def _scoring_method(self) -> str:
        has_probabilities = isinstance(self, Classifier) and hasattr(self._learner, "predict_proba")
        return "predict_proba" if has_probabilities else "predict"

    def _routed(self, caller: str, callee: str, params: dict[str, Any]) -> dict[str, Any]:
        """The part of `params` that the learner has asked for."""
        if not params:
            return params
        if not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"Passing {sorted(params)} to {type(self).__name__}.{caller} is only supported if "
                "enable_metadata_routing=True, which sklearn.set_config sets."
            )
        return dict(process_routing(self, caller, **params)["estimator"][callee])

    def _scores_of_matrix(self, matrix: Any) -> Floats:
        if not self._is_foreign:
            return super()._scores_of_matrix(matrix)
        return self._foreign_members().scores(self.schema_.decode(matrix), {})

    def _mean_scores(self, X: Any, caller: str, params: dict[str, Any]) -> Floats:
        if not params:
            return self._scores(X)
        params = self._routed(caller, self._scoring_method, params)
        return self._foreign_members().scores(self.schema_.decode(self._matrix(X)), params)

    def _foreign_members(self) -> foreign_bag.Members:
        check_is_fitted(self)
        n_classes = getattr(self, "n_classes_", 0)
        return foreign_bag.Members(self.learners_, self.member_columns_, n_classes, self._n_threads())

    def _member_trees(self) -> tuple[Tree, ...]:
        forest = self._ensemble
        return tuple(
            self._template_of(index)._as_member(
                self, _on_columns(forest[index], columns), seed, columns, np.int64
            )
            for index, (seed, columns) in enumerate(
                zip(self._member_seeds(), self.member_columns_, strict=True)
            )
        )

    def _n_members(self) -> int:
        return len(self.member_columns_)

    def _tree_settings(self) -> TreeSettings:
        return tree_settings(self._engine_tree(), self.schema_)

    def _row_sampling(self, problem: Problem, groups: NDArray[Any] | None) -> Sampling:
        if self._engine_tree() is not None or foreign_bag.takes_weights(self._learner):
            return super()._row_sampling(problem, groups)
        rows = Sampling.of(
            problem.weights, self.max_samples, bool(self.bootstrap), groups, by_draws_alone=True
        )
        if rows.draw_weights is not None:
            raise ValueError(
                f"{type(self._learner).__name__} takes no sample_weight, so weights can only set how often "
                "a row is drawn, which needs bootstrap=True and no groups."
            )
        return rows

    def _column_sampling(self) -> ColumnSampling | None:
        n_columns = self.n_features_in_
        n_draws = TreeSettings(max_features=self.max_features).features_to_try(n_columns)
        if n_draws > n_columns:
            raise ValueError(f"max_features must be <= n_features, which is {n_columns}, but is {n_draws}.")
        if n_draws == n_columns and not self.bootstrap_features:
            return None
        if self._engine_tree() is None and _constrains_by_position(self._learner):
            raise ValueError(
                f"The monotonic_cst of {type(self._learner).__name__} would fall on other columns than you "
                "meant, as each member draws its own. Use max_features=1.0 and bootstrap_features=False."
            )
        return ColumnSampling(n_columns, n_draws, bool(self.bootstrap_features))

    def _record_columns(self, seeds: Longs) -> None:
        columns = self._column_sampling()
        drawn = [None] * len(seeds) if columns is None or not len(seeds) else list(columns.draw(seeds))
        self.member_columns_ = [*getattr(self, "member_columns_", ()), *drawn]

    def _grow(
        self, job: Job, grower: ForestGrower = Job.grow, fit_params: dict[str, Any] | None = None
    ) -> Any:
        if self._engine_tree() is not None:
            return super()._grow(job, grower)
        problem = replace(job.problem, X=self.schema_.decode(job.problem.X))
        with progress_bar(self.verbose, "Fitting learners", len(job.bag.seeds)) as progress:
            return foreign_bag.fit(
                self._learner, problem, job.bag, fit_params or {}, self._n_threads(), progress
            )

    def _keep(self, grown: Any) -> None:
        if isinstance(grown, Ensemble):
            super()._keep(grown)
        else:
            self.learners_ = [*getattr(self, "learners_", ()), *grown]

    def _out_of_bag_scores(self, X: Any) -> Floats:
        if not self._is_foreign:
            return super()._out_of_bag_scores(X)
        return self._foreign_members().out_of_bag_scores(self.schema_.decode(X), self._bag, self.n_outputs_)


@with_parameters
class BaggingClassifier(Bagging, Classifier):
    """Bagging (Breiman, 1996): classifiers fitted to random draws of rows, with their probabilities averaged.

    A learner that has no probabilities votes.
    """

    @by_partition
    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """The members' mean probabilities, as (rows, classes)."""
        return self._probabilities(self._mean_scores(X, "predict_proba", params))

    @by_partition
    def predict_log_proba(self, X: Any, **params: Any) -> Floats:
        """The logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self._probabilities(self._mean_scores(X, "predict_log_proba", params)))

    @available_if(lambda self: hasattr(self._learner, "decision_function"))
    @by_partition
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """The mean of the members' `decision_function`."""
        params = self._routed("decision_function", "decision_function", params)
        return self._foreign_members().decisions(self.schema_.decode(self._matrix(X)), params)

    @property
    def _class_weight(self) -> Any:
        return getattr(self._engine_tree(), "class_weight", None)


@with_parameters
class BaggingRegressor(Bagging, Regressor):
    """Bagging (Breiman, 1996): regressors fitted to random draws of rows, with their predictions averaged."""

    _takes_several_outputs: ClassVar[bool] = True


def _constrains_by_position(learner: Any) -> bool:
    """Whether a learner, or one inside it, has a monotonic constraint that differs between columns."""
    constraints = [value for name, value in learner.get_params().items() if name.endswith("monotonic_cst")]
    return any(any(one.values()) if isinstance(one, dict) else len(np.unique(one)) > 1 for one in constraints)


def _on_columns(tree: Ensemble, columns: Ints | None) -> Ensemble:
    """The same tree, for a table that has only these sorted columns."""
    if columns is None:
        return tree
    nodes, is_split = tree.trees.nodes.copy(), ~tree.trees.is_leaf
    nodes["feature"][is_split] = columns.searchsorted(nodes["feature"][is_split])
    ordered = columns.searchsorted(tree.trees.order_feature).astype(np.int32)
    return replace(
        tree, trees=replace(tree.trees, nodes=nodes, order_feature=ordered), n_features=len(columns)
    )
