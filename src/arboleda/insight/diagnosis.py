"""Is a model's error variance or bias, and what is worth trying next?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.staged import Staged
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.display import Result, Summary, new_figure
from arboleda.insight.training_table import forest_and_table
from arboleda.methods.out_of_bag import out_of_bag_errors, strength_and_correlation, target_matrix

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Cause = Literal["variance", "bias", "neither"]
Source = Literal["recorded", "given", "refitted"]

VERDICTS: dict[str, tuple[Cause, str]] = {
    "nothing": ("neither", "there is next to no error, so check that no column gives the answer away"),
    "more_trees": ("variance", "more trees could remove {removable:.0%} of the error, so raise n_estimators"),
    "no_signal": ("variance", "the trees fit noise and do no better than a constant, so find other columns"),
    "larger_leaves": ("variance", "the trees follow the same noise, so raise min_samples_leaf"),
    "deeper_trees": ("bias", "it errs nearly as much on its training rows as on others, so try deeper trees"),
    "boosting": ("bias", "its predictions stay too near the mean, so try gradient boosting"),
    "fewer_rounds": ("variance", "the validation loss turned at round {best_round}, so stop there"),
    "slower_learning": ("variance", "it stopped early at round {best_round}, so try a lower learning_rate"),
    "more_rounds": ("bias", "the validation loss still falls at round {n_rounds}, so add rounds"),
    "richer_rounds": ("bias", "the validation loss has levelled off without turning, so try deeper trees"),
}
"""For each piece of advice, its cause and its English words."""

_NO_ERROR = 1e-4
_WORTH_MORE_TREES = 0.05
_NO_GAP = 0.85
_MOSTLY_NOISE = 0.25
_CLEAR_CHANGE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Result):
    advice: str
    """A key of `VERDICTS`, for programs and for other languages."""

    @property
    def cause(self) -> Cause:
        return VERDICTS[self.advice][0]

    @property
    def sentence(self) -> str:
        cause, words = VERDICTS[self.advice]
        opening = "Neither variance nor bias" if cause == "neither" else f"The trouble is {cause}"
        return f"{opening}: {words.format(**vars(self))}."


@dataclass(frozen=True, eq=False, repr=False)
class ForestDiagnosis(Diagnosis):
    """Errors are mean squared errors, which for classes is the Brier score."""

    n_trees: int
    strength: float
    """For classes, the mean margin of the out-of-bag votes. For numbers, the R2 of one tree."""
    correlation: float
    """Between two trees' margins, or between their errors."""
    error: float
    """What this many trees make on new rows."""
    error_limit: float
    """What any number of trees would still make."""
    removable: float
    """The share of `error` that more trees could remove."""
    training_error: float
    constant_error: float

    def plot(self) -> "Figure":
        sizes = np.unique(np.geomspace(1, 10 * self.n_trees, 100).round())
        errors = self.error_limit + (self.error - self.error_limit) * self.n_trees / sizes
        figure = new_figure("Expected error by number of trees", "trees", "squared error")
        figure.add_scatter(x=sizes, y=errors, mode="lines").update_xaxes(type="log", dtick=1)
        figure.add_scatter(x=[self.n_trees], y=[self.error], **_marked("this forest"))
        return figure.add_hline(self.error_limit, line_dash="dot", line_width=1)

    def _summary(self) -> Summary:
        rows = {
            "strength": self.strength,
            "correlation": self.correlation,
            "squared error of a constant": self.constant_error,
            f"squared error with {self.n_trees:,} trees": self.error,
            "squared error with endless trees": self.error_limit,
            "squared error on the training rows": self.training_error,
        }
        return Summary("Diagnosis from out-of-bag rows", ("measure", "value"), rows.items(), self.sentence)


@dataclass(frozen=True, eq=False, repr=False)
class BoostingDiagnosis(Diagnosis):
    validation_loss: Floats
    """After each round: the model's own loss, or for AdaBoost the Brier score or mean squared error."""
    n_rounds: int
    best_round: int
    """From 1."""
    source: Source
    """Whose validation rows they are: the fit's own, X and y, or a fifth of them held out from a new fit."""

    def plot(self) -> "Figure":
        figure, best = new_figure("Validation loss by round", "round", "loss"), self.best_round
        figure.add_scatter(x=np.arange(1, self.n_rounds + 1), y=self.validation_loss, mode="lines")
        return figure.add_scatter(x=[best], y=[self.validation_loss[best - 1]], **_marked("best"))

    def _summary(self) -> Summary:
        rounds = {"first": 1, "best": self.best_round, "last": self.n_rounds}
        rows = [(name, n, self.validation_loss[n - 1]) for name, n in rounds.items()]
        return Summary("Diagnosis from validation rows", ("", "round", "loss"), rows, self.sentence)


def diagnose(model: Any, X: Any, y: Any, *, sample_weight: Any = None) -> Any:
    """Whether a model's error is variance or bias, and what to try.

    A forest or bagged trees need their training table, and give a `ForestDiagnosis`. A boosted model gives a
    `BoostingDiagnosis`, from the validation loss that its fit recorded, or else from X and y. If those are
    its training table, a copy is fitted on four fifths of it and validated on the rest.
    """
    ask = _diagnose_boosting if isinstance(model, Staged) else _diagnose_forest
    return ask(FittedModel(model, "diagnose"), X, y, sample_weight)


def _diagnose_forest(fitted: FittedModel, X: Any, y: Any, sample_weight: Any) -> ForestDiagnosis:
    forest, bag, problem = forest_and_table(fitted, X, y, sample_weight)
    targets, n_threads = target_matrix(problem), fitted.n_threads
    in_bag = bag.in_bag(n_threads=n_threads)
    errors = out_of_bag_errors(forest, problem.X, targets, problem.weights, in_bag, n_threads)
    on_training = np.square(forest.scores(problem.X, n_threads) - targets).sum(axis=1)
    error, training_error = errors.of_forest(len(forest)), np.average(on_training, weights=problem.weights)
    removable = 1 - errors.shared / error if error > 0 else 0.0
    if forest.n_classes:
        strength, correlation = strength_and_correlation(forest, problem, bag, n_threads)
    else:
        deviation = np.nanmean(np.sqrt(errors.by_tree))
        strength = 1 - errors.of_forest(1) / errors.variance if errors.variance > 0 else 1.0
        correlation = min(errors.shared / deviation**2, 1.0) if deviation > 0 else 1.0
    # The standard error of the stretch, which is a regression slope.
    explained = max(errors.variance - error, np.finfo(float).tiny) * np.count_nonzero(problem.weights)
    uncertainty = error**0.5 / explained**0.5
    advice = _first_that_holds(
        nothing=error <= _NO_ERROR * errors.variance or np.ptp(targets, axis=0).max() == 0,
        deeper_trees=training_error > _NO_GAP * error and removable <= _WORTH_MORE_TREES,
        no_signal=errors.shared >= errors.variance and errors.stretch() < _MOSTLY_NOISE,
        more_trees=removable > _WORTH_MORE_TREES,
        boosting=errors.stretch() > 1 + max(_CLEAR_CHANGE, 2 * uncertainty),
        larger_leaves=True,
    )
    return ForestDiagnosis(
        advice=advice,
        n_trees=len(forest),
        strength=float(strength),
        correlation=float(correlation),
        error=error,
        error_limit=errors.shared,
        removable=removable,
        training_error=float(training_error),
        constant_error=errors.variance,
    )


def _diagnose_boosting(fitted: FittedModel, X: Any, y: Any, sample_weight: Any) -> BoostingDiagnosis:
    losses, source = _validation_losses(fitted, X, y, sample_weight)
    # Single rounds are noisy, so a trend is judged on means over a tenth of them.
    window = max(len(losses) // 10, 1)
    means = np.convolve(losses, np.full(window, 1 / window), "valid")
    advice = _first_that_holds(
        nothing=losses[-1] <= _NO_ERROR * losses[0],
        slower_learning=source == "recorded" and fitted.has_stopped_early(),
        fewer_rounds=means[-1] > (1 + _CLEAR_CHANGE) * means.min(),
        more_rounds=len(means) == 1 or means[-1] < (1 - _CLEAR_CHANGE) * means[-1 - 2 * window :][0],
        richer_rounds=True,
    )
    return BoostingDiagnosis(advice, losses, len(losses), int(losses.argmin()) + 1, source)


def _validation_losses(fitted: FittedModel, X: Any, y: Any, sample_weight: Any) -> tuple[Floats, Source]:
    model, problem = fitted.estimator, fitted.problem(X, y, sample_weight)
    if (recorded := fitted.recorded_losses()) is not None:
        return recorded, "recorded"
    if not fitted.was_fitted_on(problem):
        return fitted.staged_losses(problem), "given"
    copy = fitted.validating_copy().set_params(validation_fraction=0.2, verbose=0)
    copy.set_params(random_state=0 if model.random_state is None else model.random_state)
    recorded = FittedModel(copy.fit(X, y, sample_weight), "diagnose").recorded_losses()
    return np.asarray(recorded), "refitted"


def _first_that_holds(**findings: Any) -> str:
    return next(advice for advice, holds in findings.items() if holds)


def _marked(label: str) -> dict[str, Any]:
    return {"mode": "markers+text", "text": [label], "textposition": "top center", "marker_size": 9}
