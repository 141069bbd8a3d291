"""Gradient boosting on binned columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import field, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils._param_validation import Interval, RealNotInt

from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Regressor
from arboleda.estimators.common.constraints import interactions_by_position, monotonic_by_position
from arboleda.estimators.common.cores import OnEveryCore
from arboleda.estimators.common.fingerprint import fingerprint_of_targets
from arboleda.estimators.common.lazy import is_lazy
from arboleda.estimators.common.parameters import (
    FRACTION,
    NOT_NEGATIVE,
    OPEN_FRACTION,
    Parameter,
    choice,
    whole,
    with_parameters,
)
from arboleda.estimators.common.progress import progress_bar
from arboleda.estimators.common.snapshot import on_snapshot
from arboleda.estimators.common.staged import draw_held_out
from arboleda.estimators.common.sum_of_trees import SumOfTrees, SumOfTreesClassifier, check_two_classes
from arboleda.estimators.common.targets import as_exposure
from arboleda.estimators.tree import DecisionTreeRegressor, Tree
from arboleda.methods.custom_loss import CustomLoss
from arboleda.methods.histogram_boosting import HistogramBooster, HistogramSettings
from arboleda.methods.losses import Loss, SteadyHuber, make_loss
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.stopping import check_squares, has_stalled

_MOST_ROWS_WITHOUT_STOPPING = 10_000


@with_parameters
class HistGradientBoosting(OnEveryCore, SumOfTrees):
    loss: Any = field(default="squared_error", kw_only=False)
    learning_rate: float = 0.1
    max_iter: int = 100
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    max_features: float = 1.0
    max_bins: int = 255
    subsample: float = 1.0
    categorical_features: Any = "from_dtype"
    monotonic_cst: Any = None
    interaction_cst: Any = None
    warm_start: bool = False
    early_stopping: bool | str = "auto"
    scoring: Any = "loss"
    validation_fraction: int | float | None = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-7
    n_jobs: int | None = None
    verbose: int = 0

    do_early_stopping_ = fitted[bool]()
    train_score_ = fitted[Floats]()
    """With early stopping, the score before the first round and after each. A loss is negated."""
    validation_score_ = fitted[Floats]()
    """The same for the validation rows, if there are any."""
    seed_ = fitted[int]()
    """A warm start keeps it, and so holds out the same rows of the same table."""
    fingerprint_ = fitted[int]()
    """A checksum of the training targets."""

    _sklearn_base: ClassVar = (
        "sklearn.ensemble._hist_gradient_boosting.gradient_boosting",
        "BaseHistGradientBoosting",
    )
    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "max_iter": Parameter(
            [whole(1)], "The most rounds. Each adds a tree, or one for each of 3+ classes."
        ),
        "min_samples_leaf": Parameter([whole(1)], "The fewest rows in a leaf."),
        "l2_regularization": Parameter([NOT_NEGATIVE], "Added to a leaf's hessian, which shrinks its value."),
        "max_features": Parameter([FRACTION], "The share of features that each split tries."),
        "max_bins": Parameter(
            [Interval(Integral, 2, 255, closed="both")], "The most bins of a feature, besides one for NaN."
        ),
        "interaction_cst": Parameter(
            [list, tuple, choice("pairwise", "no_interactions"), None],
            "Groups of features, by name or position, that may share a branch; the others make one more. "
            'Or "pairwise", or "no_interactions".',
        ),
        "early_stopping": Parameter(
            [choice("auto"), "boolean"],
            'Whether to stop early. "auto" does above 10,000 rows, or with X_val.',
        ),
        "scoring": Parameter(
            [str, callable, None],
            'What early stopping watches: "loss", the name of a scorer, scorer(model, X, y), '
            "or None for accuracy or R2.",
        ),
        "validation_fraction": Parameter(
            [Interval(RealNotInt, 0, 1, closed="neither"), whole(1), None],
            "The share or number of rows that early stopping holds out, unless fit gets X_val and y_val. "
            "None watches the training rows.",
        ),
        "n_iter_no_change": Parameter([whole(1)], "Stop after this many rounds without a better score."),
        "tol": Parameter(
            [NOT_NEGATIVE],
            "The least gain in score that counts; for a regressor whose scores are smaller than 1, "
            "as a share of their size.",
        ),
    }

    @property
    def n_iter_(self) -> int:
        """How many rounds it has."""
        ensemble = self._ensemble
        return len(ensemble) // len(ensemble.baseline)

    def _fit(self, problem: Problem, validation: Problem | None) -> None:
        earlier = vars(self).get("ensemble_")
        n_earlier = 0 if earlier is None else self.n_iter_
        if self.max_iter < n_earlier:
            raise ValueError(
                f"max_iter={self.max_iter} must be larger than or equal to n_iter_={n_earlier} "
                "when warm_start==True."
            )
        if earlier is None:
            self.seed_ = self._seed()
        loss, settings = self._loss_for(problem), self._settings()
        if earlier is not None and earlier.link != loss.link:
            raise ValueError(
                f"warm_start cannot go on with loss={self.loss!r}: its link is the {loss.link}, "
                f"and that of the earlier rounds is the {earlier.link}."
            )
        if validation is not None:
            loss.check_targets(validation.targets[0], "y_val")
        self.fingerprint_ = self._fingerprint(problem)
        problem, is_held_out = self._mark_validation(problem, validation)
        with (
            progress_bar(self.verbose, "Boosting", self.max_iter - n_earlier) as progress,
            HistogramBooster(
                problem,
                loss,
                settings,
                self.max_iter - n_earlier,
                is_held_out=is_held_out,
                earlier=earlier,
                n_threads=self._n_threads(),
            ) as booster,
        ):
            measure = self._measure(booster, problem, is_held_out)
            history = [measure()]
            watched = self._scores_to_beat(history[0])
            for seed in map(int, new_seeds(self.seed_, self.max_iter)[n_earlier:]):
                booster.add_round(seed)
                if progress is not None:
                    progress(1)
                if self.do_early_stopping_:
                    history.append(measure())
                    watched.append(history[-1][-1])
                    if has_stalled(watched, self.n_iter_no_change, self.tol, problem.n_classes):
                        break
            self.ensemble_ = booster.ensemble()
        self._record_scores(history, n_earlier)
        self._record_loss(loss, problem, is_held_out, n_earlier)

    def _loss_for(self, problem: Problem) -> Loss:
        check_two_classes(problem)
        if not callable(self.loss):
            return self._make_loss()
        if problem.n_classes > 2:
            raise ValueError(f"A loss function is for numbers or two classes, but y has {problem.n_classes}.")
        return CustomLoss(self.loss, problem.targets[0], problem.n_classes)

    def _settings(self) -> HistogramSettings:
        settings = {name: getattr(self, name) for name in HistogramSettings.__dataclass_fields__}
        settings["monotonic_cst"] = monotonic_by_position(self.monotonic_cst, self.schema_)
        settings["interaction_cst"] = interactions_by_position(self.interaction_cst, self.schema_)
        return HistogramSettings(**settings)

    def _stops_early(self, n_rows: int, has_validation: bool = False) -> bool:
        if self.early_stopping == "auto":
            return has_validation or n_rows > _MOST_ROWS_WITHOUT_STOPPING
        return bool(self.early_stopping)

    def _held_out_share(self, n_rows: int) -> float:
        size = (self.validation_fraction or 0) if self._stops_early(n_rows) else 0
        return size if size < 1 else size / n_rows

    def _mark_validation(self, problem: Problem, validation: Problem | None) -> tuple[Problem, Flags | None]:
        """Decide on early stopping. Gives all the rows, and which of them are for validation."""
        self.do_early_stopping_ = self._stops_early(problem.n_rows, has_validation=validation is not None)
        if self.do_early_stopping_:
            check_squares(problem.targets[:, problem.weights > 0])
        if validation is not None:
            if not self.do_early_stopping_:
                raise ValueError(
                    'X_val and y_val are for early stopping: set early_stopping to "auto" or True.'
                )
            both = replace(
                problem,
                X=_stacked(problem.X, validation.X),
                targets=np.hstack([problem.targets, validation.targets]),
                weights=np.append(problem.weights, validation.weights),
            )
            return both, np.arange(both.n_rows) >= problem.n_rows
        if self.do_early_stopping_ and self.validation_fraction is not None:
            return problem, draw_held_out(problem, self.validation_fraction, self.seed_)
        return problem, None

    def _measure(
        self, booster: HistogramBooster, problem: Problem, is_held_out: Flags | None
    ) -> Callable[[], list[float]]:
        """What gives the scores that are kept: none, the training rows', or theirs and then the others'."""
        if not self.do_early_stopping_:
            return list
        if self.scoring == "loss":
            return lambda: (-booster.mean_losses()).tolist()[: 1 if is_held_out is None else 2]
        from arboleda.estimators.common.round_scorer import RoundScorer  # It imports sklearn.metrics.

        return RoundScorer(self, booster, problem, is_held_out, self.seed_)

    def _scores_to_beat(self, first: Sequence[float]) -> list[float]:
        """A warm start's patience runs on, unless other rows or another scoring give it another score."""
        if not first:
            return []
        if np.isnan(first[-1]):
            raise ValueError(
                f"Early stopping cannot watch scoring={self.scoring!r}, which is NaN on its rows."
            )
        earlier = vars(self).get("validation_score_" if len(first) == 2 else "train_score_", np.zeros(0))
        if len(earlier) and np.isclose(earlier[-1], first[-1], rtol=1e-9, atol=0):
            return earlier[~np.isnan(earlier)].tolist()
        return [first[-1]]

    def _record_scores(self, history: list[list[float]], n_earlier: int) -> None:
        """A curve is empty, or has a score for every round: NaN where a warm start did not measure it."""
        for part, name in enumerate(("train_score_", "validation_score_")):
            earlier = vars(self).get(name, np.zeros(0))
            new = [scores[part] for scores in history if len(scores) > part]
            curve = np.full(self.n_iter_ + 1 if new or len(earlier) else 0, np.nan)
            curve[n_earlier : n_earlier + len(new)] = new
            curve[: len(earlier)] = earlier
            setattr(self, name, curve)

    def _record_loss(self, loss: Loss, problem: Problem, is_held_out: Flags | None, n_earlier: int) -> None:
        earlier = self.__dict__.pop("validation_loss_", np.full(n_earlier, np.nan))
        if is_held_out is None or self.scoring != "loss" or callable(self.loss):
            return
        y, weights = problem.targets[0, is_held_out], problem.weights[is_held_out]
        omitted = np.average(loss.omitted_terms(y), weights=weights / weights.max())
        self.validation_loss_ = np.append(earlier, omitted - self.validation_score_[n_earlier + 1 :])

    def _round_trees(self, n_rounds: int) -> list[tuple[Tree, int | None]]:
        return [(DecisionTreeRegressor(), None)] * n_rounds

    def _fingerprint(self, problem: Problem) -> int:
        # Reading all of X would slow every fit, and a false match only makes `diagnose` fit a copy.
        return fingerprint_of_targets(problem)

    def _recorded_losses(self) -> Floats | None:
        if callable(self.loss):
            raise ValueError(
                f"diagnose needs the loss's value, and this {type(self).__name__} has a function."
            )
        return super()._recorded_losses()

    def _has_stopped_early(self) -> bool:
        return self.n_iter_ < self.max_iter

    def _without_stopping(self) -> dict[str, Any]:
        return {"early_stopping": True, "scoring": "loss", "n_iter_no_change": self.max_iter}


_OWN_LOSS = "or a function(y, scores) that gives each row's gradient and hessian."


@with_parameters
class HistGradientBoostingClassifier(HistGradientBoosting, SumOfTreesClassifier):
    """Gradient boosting for classes, with second-order trees on binned columns. It suits large tables."""

    loss: Any = field(default="log_loss", kw_only=False)
    class_weight: Any = None

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter([choice("log_loss"), callable], f'"log_loss"; {_OWN_LOSS} Scores are log odds.'),
        "class_weight": Parameter(
            [dict, choice("balanced"), None], 'A weight for each class, as a dict, or "balanced".'
        ),
    }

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
        """Boost. Early stopping watches `X_val` and `y_val`, if they are given."""
        with self._draft() as draft:
            problem = draft._read_training(X, y, sample_weight)
            draft._fit(problem, draft._read_validation(X_val, y_val, sample_weight_val))
        return self

    @on_snapshot
    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return (scores[:, 0] if scores.shape[1] == 1 else scores for scores in self._staged_scores(X))

    def _make_loss(self) -> Loss:
        return make_loss(self.loss, self.n_classes_)

    def _class_weights(self, y: NDArray[Any], codes: NDArray[Any], weights: Floats | None) -> Floats | None:
        # In scikit-learn this model balances the classes' rows, not their weights.
        return super()._class_weights(y, codes, None if weights is None else np.sign(weights))


@with_parameters
class HistGradientBoostingRegressor(HistGradientBoosting, Regressor):
    """Gradient boosting for numbers, with second-order trees on binned columns. It suits large tables."""

    quantile: float | None = None
    power: float = 1.5

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "loss": Parameter(
            [
                choice("squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"),
                callable,
            ],
            f'"squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", '
            f'"tweedie", {_OWN_LOSS}',
        ),
        "quantile": Parameter(
            [OPEN_FRACTION, None],
            'The level of the "quantile" loss. For "huber", the share of residuals that are squared; '
            "None is 0.9.",
        ),
        "power": Parameter(
            [Interval(Real, 1, 2, closed="both")], 'Of the "tweedie" loss: 1 is "poisson", and 2 "gamma".'
        ),
    }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        exposure: Any = None,
        exposure_val: Any = None,
    ) -> Self:
        """Boost. Early stopping watches `X_val` and `y_val`, if they are given.

        Under the Poisson, gamma and Tweedie losses, a row's mean is its `exposure` times the model's rate.
        """
        with self._draft() as draft:
            problem = draft._as_rates(draft._read_training(X, y, sample_weight), exposure, "exposure")
            validation = draft._read_validation(X_val, y_val, sample_weight_val)
            if (exposure_val is not None) != (exposure is not None and validation is not None):
                raise ValueError("Give exposure_val if, and only if, you give both exposure and X_val.")
            draft._fit(problem, validation and draft._as_rates(validation, exposure_val, "exposure_val"))
        return self

    @on_snapshot
    def predict(self, X: Any, exposure: Any = None) -> NDArray[Any]:
        """A number for each row. With `exposure`, the model's rate times that."""
        rates = super().predict(X)
        if exposure is None:
            return rates
        _check_takes_exposure(self.ensemble_.link)
        return rates * (exposure if is_lazy(X) else as_exposure(exposure, len(rates), "exposure"))

    def _as_rates(self, problem: Problem, exposure: Any, name: str) -> Problem:
        """These targets and weights have the same loss as y has with log(exposure) added to the scores."""
        if exposure is None:
            return problem
        loss = self._loss_for(problem)
        _check_takes_exposure(loss.link)
        exposure = as_exposure(exposure, problem.n_rows, name)
        if not exposure.all():
            raise ValueError(f"{name} holds 0, and such a row says nothing of its rate. Leave it out.")
        weights = problem.weights * exposure ** (2 - loss.power)
        return self._encoded_problem(problem.X, problem.targets[0] / exposure, weights)

    def _make_loss(self) -> Loss:
        if self.loss == "quantile" and self.quantile is None:
            raise ValueError('loss="quantile" needs its level: set quantile, for example to 0.9.')
        level = self.quantile or 0.9
        return SteadyHuber(level) if self.loss == "huber" else make_loss(self.loss, 0, level, self.power)

    def _predictions(self, scores: Floats) -> NDArray[Any]:
        return self.ensemble_.decide(scores)


def _check_takes_exposure(link: str) -> None:
    if link != "log":
        raise ValueError('exposure is for the losses with a log link: "poisson", "gamma" and "tweedie".')


def _stacked(X: Any, X_val: Any) -> Any:
    """Sparse if X is."""
    if isinstance(X, np.ndarray):
        return np.concatenate([X, X_val if isinstance(X_val, np.ndarray) else X_val.toarray()])
    from scipy import sparse

    return sparse.vstack([X, sparse.csr_array(X_val)], "csr")
