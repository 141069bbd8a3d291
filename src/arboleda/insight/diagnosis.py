"""Is a model's error variance or bias, and what is worth trying next?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.staged import Staged
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.estimators.interface.unfitted_model import is_auto
from arboleda.insight.display import Result, Summary, new_figure, new_frame
from arboleda.insight.training_table import forest_and_table
from arboleda.methods.out_of_bag import out_of_bag_errors, strength_and_correlation, target_matrix
from arboleda.methods.problem import Problem

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

Cause = Literal["variance", "bias", "neither"]
Source = Literal["recorded", "given", "refitted"]

VERDICTS: dict[str, tuple[Cause, str]] = {
    "nothing": ("neither", "there is next to no error, so check that no column gives the answer away"),
    "more_trees": ("variance", "more trees could remove {removable:.0%} of the error, so raise n_estimators"),
    "no_signal": ("variance", "the trees do no better than a constant, so these columns tell them nothing"),
    "larger_leaves": ("variance", "{setting} removed {gain:.0%} of the out-of-bag error, so use it"),
    "deeper_trees": ("bias", "{setting} removed {gain:.0%} of the out-of-bag error, so use it"),
    "no_change": ("neither", "more trees would remove little error, and no setting that was tried did more"),
    "fewer_rounds": ("variance", "the validation loss turned at round {best_round}, so stop there"),
    "more_rounds": ("bias", "the validation loss still falls at round {n_rounds}, so add rounds"),
    "enough_rounds": ("neither", "the validation loss has stopped falling, so more rounds would not help"),
}
"""For each piece of advice, its cause and its English words."""

_NO_ERROR = 1e-4
_WORTH_MORE_TREES = 0.05
_WORTH_A_SETTING = 0.03
_TRIAL_TREES = 50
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
        opening = "Neither variance nor bias stands out" if cause == "neither" else f"The trouble is {cause}"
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
    setting: str | None
    """For advice that was tried, the setting, such as "min_samples_leaf=5"."""
    gain: float
    """The share of the out-of-bag error that it removed."""

    def to_frame(self) -> "pl.DataFrame":
        """One row, with a column for each field."""
        return new_frame((name, [value]) for name, value in vars(self).items())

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

    def to_frame(self) -> "pl.DataFrame":
        return new_frame([("round", np.arange(1, self.n_rounds + 1)), ("loss", self.validation_loss)])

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

    Advice follows from the numbers shown, or has been tried out of bag.
    A forest or bagged trees need their training table, and give a `ForestDiagnosis`. A boosted model gives a
    `BoostingDiagnosis`, from the validation loss that its fit recorded, or else from X and y. If those are
    its training table, a copy is fitted on four fifths of it and validated on the rest.
    """
    if is_auto(model):
        raise ValueError(
            f"diagnose has no advice for an {type(model).__name__}, which chooses its own trees and rounds. "
            "Its oob_score_ is a held-out score, and a higher effort may raise that a little."
        )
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
    advice = _first_that_holds(
        nothing=error <= _NO_ERROR * errors.variance or np.ptp(targets, axis=0).max() == 0,
        no_signal=errors.shared >= errors.variance and errors.stretch() < _MOSTLY_NOISE,
        more_trees=removable > _WORTH_MORE_TREES,
    )
    setting, gain = None, 0.0
    if advice is None:
        advice, setting, gain = _try_settings(fitted, fitted.problem(X, y, sample_weight), problem.weights)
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
        setting=setting,
        gain=gain,
    )


def _try_settings(fitted: FittedModel, training: Problem, weights: Floats) -> tuple[str, str | None, float]:
    """The advice, the setting and its gain. Trees are grown again from their draws, with each setting."""
    targets, settings = target_matrix(training), fitted.tree_settings

    def error_with(**changes: Any) -> float:
        forest, bag = fitted.regrown(training, _TRIAL_TREES, **changes)
        errors = out_of_bag_errors(forest, training.X, targets, weights, bag.in_bag(), fitted.n_threads)
        return errors.of_forest(len(fitted.ensemble))

    leaf = settings.min_samples_leaf
    trials = {"larger_leaves": ("min_samples_leaf", 5 * leaf if leaf >= 1 else min(5 * leaf, 0.5))}
    if settings.max_depth is not None:
        trials["deeper_trees"] = "max_depth", 2 * settings.max_depth
    usual = error_with() or 1.0
    gain, advice = max(
        (1 - error_with(**{name: value}) / usual, key) for key, (name, value) in trials.items()
    )
    return (
        (advice, "{}={:g}".format(*trials[advice]), gain)
        if gain > _WORTH_A_SETTING
        else ("no_change", None, 0.0)
    )


def _diagnose_boosting(fitted: FittedModel, X: Any, y: Any, sample_weight: Any) -> BoostingDiagnosis:
    losses, source = _validation_losses(fitted, X, y, sample_weight)
    # Single rounds are noisy, so a trend is judged on means over a tenth of them.
    window = max(len(losses) // 10, 1)
    means = np.convolve(losses, np.full(window, 1 / window), "valid")
    advice = _first_that_holds(
        nothing=losses[-1] <= _NO_ERROR * losses[0],
        enough_rounds=source == "recorded" and fitted.has_stopped_early(),
        fewer_rounds=means[-1] > (1 + _CLEAR_CHANGE) * means.min(),
        more_rounds=len(means) == 1 or means[-1] < (1 - _CLEAR_CHANGE) * means[-1 - 2 * window :][0],
    )
    return BoostingDiagnosis(advice or "enough_rounds", losses, len(losses), int(losses.argmin()) + 1, source)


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


def _first_that_holds(**findings: Any) -> str | None:
    return next((advice for advice, holds in findings.items() if holds), None)


def _marked(label: str) -> dict[str, Any]:
    return {"mode": "markers+text", "text": [label], "textposition": "top center", "marker_size": 9}
