"""Gradient boosting."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils._param_validation import HasMethods
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Regressor
from arboleda.estimators.common.parameters import (
    NOT_NEGATIVE,
    OPEN_FRACTION,
    PARAMETERS,
    Parameter,
    choice,
    tree_settings,
    with_parameters,
)
from arboleda.estimators.common.progress import progress_bar
from arboleda.estimators.common.sequential_ensemble import Boosted
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.common.sum_of_trees import SumOfTrees, SumOfTreesClassifier, check_two_classes
from arboleda.estimators.common.tree_structure import Numbering
from arboleda.estimators.tree import DecisionTreeRegressor, Tree
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.gradient_boosting import Booster, History
from arboleda.methods.losses import Loss, make_loss
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.stopping import EarlyStopping
from arboleda.methods.tree import TreeLimits

Monitor = Callable[[int, Any, dict[str, Any]], Any]

_CURVES = ("train_score_", "oob_scores_", "oob_improvement_")


@with_parameters
class GradientBoosting(TreeLimits, SumOfTrees, Boosted):
    """With an estimator for `init`, the trees are not the whole model, and there is no `ensemble_`."""

    loss: str = "squared_error"
    n_estimators: int = 100
    learning_rate: float = 0.1
    subsample: float = 1.0
    max_depth: int | None = 3
    init: Any = None
    warm_start: bool = False

    start_ = fitted[Any]()
    """The estimator that was given as `init`, fitted."""
    corrections_ = fitted[Ensemble]()
    """The trees that add to `start_`."""
    train_score_ = fitted[Floats]()
    oob_scores_ = fitted[Floats]()
    oob_improvement_ = fitted[Floats]()

    _sklearn_base: ClassVar = "sklearn.ensemble._gb", "BaseGradientBoosting"
    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "learning_rate": PARAMETERS["learning_rate"]._replace(allowed=[NOT_NEGATIVE]),
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost. `X_val` and `y_val` give `validation_loss_`, and with `n_iter_no_change` stop it early.

        monitor(round, model so far, {"X", "y", "sample_weight"}) runs after each round, and True stops.
        """
        with self._draft() as draft:
            n_earlier = getattr(draft, "n_estimators_", 0)
            self._check_room_to_grow(n_earlier, self.n_estimators)
            problem, seed = draft._read_training(X, y, sample_weight), self._seed()
            problem, stopping = draft._set_aside(problem, seed, X_val, y_val, sample_weight_val)
            if len(seeds := new_seeds(seed, self.n_estimators)[n_earlier:]):
                draft._record_template(n_earlier, seed)
                draft._boost(problem, seeds, stopping, monitor)
                draft._record_validation(stopping, n_earlier)
        return self

    @on_snapshot
    def apply(self, X: Any) -> Longs:
        """Each row's leaf in each tree, as (rows, rounds), or a classifier's (rows, rounds, columns)."""
        X = self._matrix(X)
        leaves = self._view("numbering", lambda: Numbering(self._rule)).leaves(X, self._threads_for(X))
        return leaves if isinstance(self, Regressor) else leaves.reshape(len(leaves), self.n_estimators_, -1)

    @property
    def max_features_(self) -> int:
        return tree_settings(self).features_to_try(self.n_features_in_)

    @property
    def oob_score_(self) -> float:
        """The last of `oob_scores_`, a loss. It exists only with `subsample` below 1."""
        return float(self.oob_scores_[-1])

    @property
    @on_snapshot
    def init_(self) -> Any:
        """What gives the first predictions."""
        from sklearn.dummy import DummyClassifier, DummyRegressor

        check_is_fitted(self)
        if self.init is not None:
            return getattr(self, "start_", self.init)
        baseline = self._rule.baseline
        if isinstance(self, Regressor):
            return DummyRegressor().fit([[0]], baseline)
        prior = self._probabilities(baseline[None])[0]
        return DummyClassifier().fit(np.zeros((len(prior), 1)), np.arange(len(prior)), prior)

    @property
    def _rule(self) -> Ensemble:
        if "_booster" in self.__dict__:  # a monitor is asking, in the middle of a fit
            return self._view("so far", self.__dict__["_booster"].ensemble)
        return getattr(self, "corrections_" if "start_" in self.__dict__ else "ensemble_")

    def _new_template(self) -> DecisionTreeRegressor:
        limits = {name: getattr(self, name) for name in TreeLimits.__dataclass_fields__}
        return DecisionTreeRegressor(**limits)

    def _round_trees(self, n_rounds: int) -> list[tuple[Tree, int | None]]:
        return self._round_templates(n_rounds)

    def _make_loss(self) -> Loss:
        return make_loss(self.loss, getattr(self, "n_classes_", 0), getattr(self, "alpha", 0.9))

    def _boost(
        self, problem: Problem, seeds: Longs, stopping: EarlyStopping | None, monitor: Monitor | None
    ) -> None:
        n_earlier, loss = getattr(self, "n_estimators_", 0), self._make_loss()
        earlier_curves = [self.__dict__.get(name) for name in _CURVES]
        check_two_classes(problem)
        if not n_earlier and hasattr(self.init, "fit"):
            self.start_ = self._fit_start(problem)
        booster = Booster(
            problem,
            loss,
            tree_settings(self),
            float(self.learning_rate),
            float(self.subsample),
            baseline=None
            if self.init is None
            else np.zeros(problem.n_classes if problem.n_classes > 2 else 1),
            earlier=self._rule if n_earlier else None,
            offset=partial(self._starting_scores, link_scale=loss.link_scale)
            if hasattr(self, "start_")
            else None,
            n_threads=self._n_threads(),
        )

        def after_round(index: int) -> bool:
            if progress is not None:
                progress(1)
            if monitor is None:
                return False
            self.__dict__.update(_booster=booster, _views={})
            self._record_history(booster.history, earlier_curves, n_earlier)
            table = {"X": problem.X, "y": problem.targets[0], "sample_weight": problem.weights}
            return bool(monitor(n_earlier + index, self, table))

        with progress_bar(self.verbose, "Boosting", len(seeds)) as progress:
            trees = booster.run(seeds, stopping, after_round)
        self.__dict__.pop("_booster", None)
        setattr(self, "corrections_" if hasattr(self, "start_") else "ensemble_", trees)
        self._record_history(booster.history, earlier_curves, n_earlier)

    def _record_history(self, history: History, earlier_curves: list[Any], n_earlier: int) -> None:
        """Rounds that left no rows out get 0 in the out-of-bag curves, if any other round did."""
        self.n_estimators_ = n_earlier + len(history.training)
        gains = -np.diff([history.out_of_bag_before, *history.out_of_bag])
        curves = (history.training, history.out_of_bag, gains.tolist())
        for name, earlier, new in zip(_CURVES, earlier_curves, curves, strict=True):
            if new or earlier is not None:
                before = np.zeros(n_earlier) if earlier is None else earlier
                setattr(self, name, np.append(before, new or np.zeros(len(history.training))))

    def _fit_start(self, problem: Problem) -> Any:
        start = clone(self.init)
        weights = {} if (problem.weights == 1).all() else {"sample_weight": problem.weights}
        if weights and not has_fit_parameter(start, "sample_weight"):
            raise ValueError(f"The initial estimator {type(start).__name__} does not support sample weights.")
        y = problem.class_codes()[0] if problem.n_classes else problem.targets[0]
        start.fit(self.schema_.decode(problem.X), y, **weights)
        return start

    def _starting_scores(self, matrix: Any, link_scale: float) -> Floats:
        predict = self.start_.predict if isinstance(self, Regressor) else self.start_.predict_proba
        # Not `self.loss`, which may have been set for the next fit.
        scores_for = make_loss(None, getattr(self, "n_classes_", 0)).scores_for
        return scores_for(predict(self.schema_.decode(matrix))) / link_scale

    def _scores_of_matrix(self, matrix: Any) -> Floats:
        scores = self._rule.scores(matrix, self._threads_for(matrix))
        if "start_" in self.__dict__:
            return scores + self._starting_scores(matrix, self._rule.link_scale)
        return scores

    def _staged_scores_of_matrix(self, matrix: Any) -> Iterator[Floats]:
        start = self._starting_scores(matrix, self._rule.link_scale) if hasattr(self, "start_") else 0.0
        return (scores + start for scores in super()._staged_scores_of_matrix(matrix))


def _init(method: str) -> Parameter:
    return Parameter(
        [HasMethods(["fit", method]), choice("zero"), None],
        'What boosting starts from: an estimator, "zero", or None for the best constant.',
    )


@with_parameters
class GradientBoostingClassifier(GradientBoosting, SumOfTreesClassifier):
    """Gradient boosting (Friedman, 2001) for classes, on exact splits."""

    loss: str = "log_loss"

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [choice("log_loss", "exponential")], '"log_loss", or for two classes "exponential".'
        ),
        "init": _init("predict_proba"),
    }

    @on_snapshot
    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """The scores after each round, as (rows, trees in a round)."""
        return self._staged_scores(X)


@with_parameters
class GradientBoostingRegressor(GradientBoosting, Regressor):
    """Gradient boosting (Friedman, 2001) for numbers, on exact splits."""

    alpha: float = 0.9

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [choice("squared_error", "absolute_error", "huber", "quantile")],
            '"squared_error", "absolute_error", "huber" or "quantile".',
        ),
        "alpha": Parameter([OPEN_FRACTION], 'The level of the "quantile" and "huber" losses.'),
        "init": _init("predict"),
    }
