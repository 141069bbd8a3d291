"""AdaBoost of any learner."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.tree_buffer import TreeBuffer
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Regressor
from arboleda.estimators.common.lazy import by_partition
from arboleda.estimators.common.learners import OfLearners, seeded_clone
from arboleda.estimators.common.parameters import Parameter, choice, tree_settings, with_parameters
from arboleda.estimators.common.progress import progress_bar
from arboleda.estimators.common.sequential_ensemble import Boosted
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.common.staged import StagedClassifier
from arboleda.estimators.common.targets import class_codes, class_weights
from arboleda.estimators.tree import Tree
from arboleda.methods import adaboost
from arboleda.methods.bagging import Progress
from arboleda.methods.ensemble import Rule
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.sampling import drawn_rows
from arboleda.methods.stopping import EarlyStopping
from arboleda.methods.tree import TreeLearner

_LEAST_CLASS_WEIGHT = 1e-30


@with_parameters
class AdaBoost(Boosted, OfLearners):
    """If boosting ends by itself, `estimator_weights_` ends in zeros and `estimator_errors_` in ones."""

    n_estimators: int = 50
    learning_rate: float = 1.0

    estimator_weights_ = fitted[Floats]()
    estimator_errors_ = fitted[Floats]()

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost. `X_val` and `y_val` give `validation_loss_`, and with `n_iter_no_change` stop it early."""
        with self._draft() as draft:
            problem, seed = draft._read_training(X, y, sample_weight), self._seed()
            problem, stopping = draft._set_aside(problem, seed, X_val, y_val, sample_weight_val)
            rule = self._reweighting(problem)
            seeds = new_seeds(seed, self.n_estimators)
            tree = self._engine_tree()
            with progress_bar(self.verbose, "Boosting", self.n_estimators) as progress:
                if tree is None:
                    votes, errors = draft._boost_foreign(rule, seeds, stopping, progress)
                else:
                    learner = draft._tree_learner(tree, problem)
                    draft.ensemble_, errors = adaboost.boost_trees(learner, rule, seeds, stopping, progress)
                    votes = draft.ensemble_.tree_weights
                    draft._record_template(0, seed)
            n_unused = self.n_estimators - len(votes) if self.n_iter_no_change is None else 0
            draft.n_estimators_ = len(votes)
            draft.estimator_weights_ = np.append(votes, np.zeros(n_unused))
            draft.estimator_errors_ = np.append(errors, np.ones(n_unused))
            draft._record_validation(stopping)
        return self

    @on_snapshot
    def staged_sample_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Floats]:
        """The rows' weights at the start of each round, worked out again from what was given to `fit`.

        They sum to 1. Rows that early stopping held out weigh 0.
        """
        problem = self._problem(self._matrix(X), y, sample_weight)
        if hasattr(self, "is_held_out_"):
            if len(self.is_held_out_) != problem.n_rows:
                raise ValueError(
                    f"The model was fitted on {len(self.is_held_out_)} rows; X has {problem.n_rows}."
                )
            problem = replace(problem, weights=problem.weights * ~self.is_held_out_)
        return adaboost.staged_weights(self._reweighting(problem), self._answers(problem.X), self._votes)

    @property
    @on_snapshot
    def estimators_(self) -> Any:
        """The learner of each round."""

        def build() -> tuple[Tree, ...]:
            ensemble = self._ensemble
            rounds = enumerate(self._round_templates(len(ensemble)))
            return tuple(tree._as_member(self, ensemble[index], seed) for index, (tree, seed) in rounds)

        return self.learners_ if self._is_foreign else self._view("estimators", build)

    @property
    @on_snapshot
    def feature_importances_(self) -> Floats:
        """The learners' importances, averaged by their votes."""
        if not self._is_foreign:
            return super().feature_importances_
        return np.average([one.feature_importances_ for one in self.learners_], axis=0, weights=self._votes)

    @property
    def _votes(self) -> Floats:
        check_is_fitted(self)
        return self.estimator_weights_[: self.n_estimators_]

    def _reweighting(self, problem: Problem) -> adaboost.Reweighting:
        return adaboost.Reweighting(problem, float(self.learning_rate), getattr(self, "loss", "linear"))

    def _tree_learner(self, tree: Tree, problem: Problem) -> TreeLearner:
        kind = TreeLearner if getattr(tree, "class_weight", None) is None else _ClassWeightedLearner
        settings = tree_settings(tree, self.schema_)
        learner = kind(problem, settings, n_threads=self._n_threads(), seeded=self.random_state is not None)
        if isinstance(learner, _ClassWeightedLearner):
            codes = problem.class_codes().T
            factors = class_weights(tree.class_weight, self.classes_[codes], codes, np.sign(problem.weights))
            learner.factors = np.maximum(factors / (factors.max() or 1), _LEAST_CLASS_WEIGHT)
        return learner

    def _boost_foreign(
        self,
        rule: adaboost.Reweighting,
        seeds: Longs,
        stopping: EarlyStopping | None,
        progress: Progress | None,
    ) -> tuple[Floats, Floats]:
        problem = rule.problem
        if problem.n_classes and not has_fit_parameter(self._learner, "sample_weight"):
            raise ValueError(
                f"{type(self._learner).__name__} doesn't support sample_weight, which AdaBoost needs."
            )
        X = self.schema_.decode(problem.X)
        y = self.classes_[problem.class_codes()[0]] if problem.n_classes else problem.targets[0]

        def fit(weights: Floats, seed: Longs) -> tuple[Any, NDArray[Any]]:
            learner = seeded_clone(self._learner, seed[0])
            if problem.n_classes:
                learner.fit(X, y, sample_weight=weights)
            else:
                rows = drawn_rows(weights)
                learner.fit(X[rows], y[rows])
            return learner, self._answer(learner, X)

        def predict(learner: Any, matrix: Any) -> NDArray[Any]:
            return self._answer(learner, self.schema_.decode(matrix))

        rounds = adaboost.boost(fit, predict, rule, seeds, stopping, progress)
        self.learners_ = rounds.learners
        return np.array(rounds.votes), np.array(rounds.errors)

    def _answer(self, learner: Any, X: Any) -> NDArray[Any]:
        predicted = np.ravel(learner.predict(X))
        return class_codes(predicted, self.classes_) if hasattr(self, "classes_") else predicted

    def _answers(self, matrix: Any) -> Iterator[NDArray[Any]]:
        """Each round's own class codes or numbers."""
        if not self._is_foreign:
            return (self.ensemble_[index].predict(matrix) for index in range(self.n_estimators_))
        X = self.schema_.decode(matrix)
        return (self._answer(learner, X) for learner in self.learners_)

    def _running_scores(self, matrix: Any) -> Iterator[adaboost.RunningScores]:
        """One and the same object, after each round."""
        running = adaboost.RunningScores(getattr(self, "n_classes_", 0))
        for answer, vote in zip(self._answers(matrix), self._votes, strict=True):
            running.add(answer, vote)
            yield running

    def _scores_of_matrix(self, matrix: Any) -> Floats:
        if not self._is_foreign:
            return super()._scores_of_matrix(matrix)
        *_, running = self._running_scores(matrix)
        return running.scores()

    def _staged_scores_of_matrix(self, matrix: Any) -> Iterator[Floats]:
        if not self._is_foreign:
            return super()._staged_scores_of_matrix(matrix)
        return (running.scores() for running in self._running_scores(matrix))

    def _staged_losses(self, rows: Problem) -> Floats:
        return np.array([running.loss(rows) for running in self._running_scores(rows.X)])


@with_parameters
class AdaBoostClassifier(AdaBoost, StagedClassifier):
    """AdaBoost (Freund and Schapire, 1997), and SAMME for more than two classes.

    The default learner is a stump. Probabilities are the softmax of each class's summed votes.
    """

    _default_depth: ClassVar[int | None] = 1
    _combines_by: ClassVar[Rule] = "vote"

    @by_partition
    def decision_function(self, X: Any) -> Floats:
        """The votes for a class less those against, over their total. Two classes give twice the lead."""
        return self._decisions(self._scores(X), self._votes.sum())

    @on_snapshot
    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(self._decisions, self._staged_scores(X), self._votes.cumsum())

    @on_snapshot
    def staged_exponential_loss(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """After each round, the mean of exp(the alphas that are wrong about a row less those that are right).

        With two classes that is exp(-y F). Values too large for a float are capped.
        """
        problem = self._problem(self._matrix(X), y, sample_weight)
        exponents = np.zeros(problem.n_rows)
        for answer, vote in zip(self._answers(problem.X), self._votes, strict=True):
            exponents += np.where(answer == problem.targets[0], -vote, vote) / 2
            yield float(np.average(np.exp(np.minimum(exponents, 600)), weights=problem.weights))

    @property
    def alphas_(self) -> Floats:
        """The classical votes: half of `estimator_weights_`."""
        check_is_fitted(self)
        return self.estimator_weights_ / 2

    @property
    @on_snapshot
    def training_error_bound_(self) -> Floats:
        """The exponential loss on the training rows after each round, which bounds their error rate."""
        votes = self._votes
        return adaboost.error_bounds(self.estimator_errors_[: len(votes)], votes)

    def _decisions(self, scores: Floats, total: float) -> Floats:
        n_classes = scores.shape[1]
        if n_classes == 1:
            return 2 * scores[:, 0] / total if self.n_classes_ == 2 else np.zeros_like(scores)
        return (n_classes * (scores / total) - 1) / (n_classes - 1)


@with_parameters
class AdaBoostRegressor(AdaBoost, Regressor):
    """AdaBoost.R2 (Drucker, 1997): the weighted median of its learners, by default trees of depth 3."""

    loss: str = "linear"

    _default_depth: ClassVar[int | None] = 3
    _combines_by: ClassVar[Rule] = "median"
    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [choice(*adaboost.REGRESSION_LOSSES)],
            'How an error, over the largest, becomes a loss: "linear", "square" or "exponential".',
        )
    }


class _ClassWeightedLearner(TreeLearner):
    """A tree's own `class_weight` shapes the tree, and leaves the round's error and weights alone."""

    factors: Floats

    def add_to(self, buffer: TreeBuffer, weights: Floats, *arguments: Any, **options: Any) -> None:
        super().add_to(buffer, weights * self.factors, *arguments, **options)
