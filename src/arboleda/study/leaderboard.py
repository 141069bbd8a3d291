"""What a comparison found: scores by fold, the best model, and which others are within noise of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit
from sklearn.base import clone

from arboleda.insight.display import Result, Summary, bar_chart
from arboleda.messages.option_name import Option
from arboleda.messages.wording import Wording
from arboleda.methods.calibration import Calibration
from arboleda.study.cross_validation import CrossValidation
from arboleda.study.decide.decision import Decision
from arboleda.study.decide.goal import Goal
from arboleda.study.fit import ready_to_save
from arboleda.study.forward_check import forward_check
from arboleda.study.held_out import HeldOut
from arboleda.study.in_memory import InMemoryDataset
from arboleda.study.metrics import METRICS
from arboleda.study.models import train
from arboleda.study.record import forward_fields, training_record
from arboleda.study.scores import Figure, Score, score
from arboleda.study.trial import Trial

if TYPE_CHECKING:
    from plotly import graph_objects

BASELINE = "baseline"

_CONFIDENCE = 0.95
_MANY_COPIES = 0.05


class Curve(NamedTuple):
    n_trees: np.ndarray
    scores: np.ndarray  # As (folds, sizes).


@dataclass(eq=False, repr=False)
class Comparison(Result):
    """Models are named "baseline", "tree", "bagging", "forest", "adaboost", "gradient" and "auto"."""

    cv: CrossValidation
    models: dict[str, Any]
    """Unfitted, and without the baseline."""
    metric: str
    """The one that ranks them."""
    goal: Goal
    """For the best model's threshold."""
    scores: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    """scores[model][metric] has a value for each fold; NaN where the fold's rows do not define it."""
    seconds: dict[str, float] = field(default_factory=dict)
    """To fit and predict one fold: the median."""
    curves: dict[str, Curve] = field(default_factory=dict)
    held_out: dict[str, HeldOut] = field(default_factory=dict)
    """Each model's own predictions for the folds of the first repeat, one after another."""
    calibrations: dict[str, Calibration | None] = field(default_factory=dict)
    """What those give each classifier. Its log loss and Brier score are measured after it."""

    def mean(self, model: str, metric: str | None = None) -> float:
        return float(over_folds(self.scores[model][metric or self.metric]))

    def spread(self, model: str, metric: str | None = None) -> float:
        """The standard deviation over folds."""
        scores = self.scores[model][metric or self.metric]
        return float(np.sqrt(over_folds((scores - over_folds(scores)) ** 2)))

    @cached_property
    def ranking(self) -> list[str]:
        """The models without the baseline, best first."""
        return sorted(self.models, key=lambda name: -self._sign * self.mean(name))

    @property
    def best(self) -> str:
        return self.ranking[0]

    @cached_property
    def within_noise(self) -> list[str]:
        """The other models that the best does not clearly beat."""
        return [name for name in self.ranking[1:] if not self._clearly_beats(name)]

    @cached_property
    def beats_baseline(self) -> bool:
        return self._clearly_beats(BASELINE)

    @cached_property
    def decision(self) -> Decision | None:
        """For classes, the best model's calibration and threshold."""
        cv, best = self.cv, self.best
        if not len(cv.classes):
            return None
        return Decision.learn(self.models[best], self.held_out[best], cv.classes, self.goal, cv.positive)

    @cached_property
    def best_model(self) -> Any:
        """The best model, fitted to every row on first use. A classifier is calibrated."""
        data, model, seed = self.cv.data, self.models[self.best], self.cv.seed
        if isinstance(data, InMemoryDataset):
            fitted = train(clone(model), data, seed)
            fitted.schema_ = data.callers_schema(fitted.schema_)
            return fitted if self.decision is None else self.decision.applied_to(fitted)
        trial = Trial.run(model, data, seed)
        fitted = trial.fitted if trial.test is None else train(clone(model), data, seed)
        record = training_record(
            data,
            self.cv.classes,
            self._under_threshold(self._best_score(self.metric)),
            self.decision,
            *trial.importance(self.metric, seed),
        )
        return ready_to_save(fitted, self.decision, data.source, record | forward_fields(self.forward))

    @cached_property
    def forward(self) -> tuple[str, Score] | None:
        """A date column, and the best model's score on its latest rows, if shuffled folds flatter."""
        shuffled = self._best_score("auc" if self.metric == "auc" else self.cv.default_metric)
        return forward_check(self.models[self.best], self.cv.data, shuffled, self.cv.seed)

    @cached_property
    def n_copies(self) -> int:
        """How many rows repeat another, if they can fall in different folds and are too many for chance."""
        if self.cv.folds.scheme in ("grouped", "forward"):
            return 0
        X = self.cv.data.X
        n_copies = X.height - pl.DataFrame([X.hash_rows().alias("X"), pl.Series("y", self.cv.y)]).n_unique()
        if n_copies < _MANY_COPIES * X.height:
            return 0
        chance_of_a_match = np.prod([((column.unique_counts() / X.height) ** 2).sum() for column in X])
        return n_copies if chance_of_a_match * X.height < _MANY_COPIES else 0

    def to_frame(self) -> pl.DataFrame:
        """A row for each model: each metric's mean and spread, and the seconds."""
        return pl.DataFrame([{"model": name, **self.figures(name)} for name in self.scores])

    def plot(self) -> "graph_objects.Figure":
        """Each model's mean score, with one standard deviation over the folds either way."""
        names = [*self.ranking, BASELINE]
        means, spreads = ([figure(name) for name in names] for figure in (self.mean, self.spread))
        return bar_chart("Cross-validated scores", self.metric, names, means, spreads)

    def figures(self, model: str) -> dict[str, float]:
        figures: dict[str, float] = {}
        for metric in self.cv.metrics:
            figures |= {metric: self.mean(model, metric), f"{metric}_std": self.spread(model, metric)}
        return figures | {"seconds": self.seconds[model]}

    def written(self, value: float, metric: str, words: Wording) -> str:
        """A value of the metric, with the decimals of all its others."""
        if self.cv.metrics[metric].has_units:
            return words.amount(value, self.mean(self.best, metric) or self.mean(BASELINE, metric))
        return words.fixed(value, 3)

    def written_scores(self, model: str, metric: str, words: Wording) -> list[str]:
        """The mean and the spread."""
        return [self.written(figure(model, metric), metric, words) for figure in (self.mean, self.spread)]

    def scheme(self, words: Wording) -> str:
        """How the rows were split, in words."""
        folds, roles = self.cv.folds, self.cv.data.roles
        names = {"group": words.quote(roles.group), "time": words.quote(roles.time)}
        sentences = [
            words(f"folds.{folds.scheme}", count=len(folds.repeats[0]), **names),
            words("folds.repeated", count=len(folds.repeats)) if len(folds.repeats) > 1 else "",
            words("folds.new_groups", **names) if roles.time and roles.group else "",
            words("folds.weighted", weight=words.quote(roles.weight)) if roles.weight else "",
        ]
        return " ".join(filter(None, sentences))

    def verdict(self, words: Wording) -> str:
        """Who leads, and whether that means anything."""
        names = {"best": words(f"the_model.{self.best}"), "metric": words(f"the_metric.{self.metric}")}
        if not self.beats_baseline:
            return words("verdict.no_skill", **names)
        if not self.within_noise:
            return words("verdict.clear", **names)
        others = words.listed([words(f"the_model.{name}") for name in self.within_noise])
        return words("verdict.close", count=len(self.within_noise), others=others, **names)

    def warnings(self, words: Wording) -> list[str]:
        """Reasons to expect lower scores in use."""
        found = [words("verdict.copies", count=self.n_copies)] if self.n_copies else []
        if self.forward is not None:
            column, score = self.forward
            values = {
                "column": words.quote(column),
                "metric": words(f"the_metric.{score.metric}"),
                "forward": words.fixed(score.value, 3),
                "shuffled": words.fixed(self.mean(self.best, score.metric), 3),
            }
            found.append(words("verdict.forward", option=Option("times"), **values))
        return found

    def summary(self, words: Wording) -> Summary:
        def cell(name: str, metric: str) -> str:
            return " ± ".join(self.written_scores(name, metric, words))

        metrics = self.cv.metrics
        header = [words("table.model"), *(words(f"metric.{m}") for m in metrics), words("table.seconds")]
        rows = [
            [words(f"model.{name}"), *(cell(name, m) for m in metrics), words.fixed(self.seconds[name], 3)]
            for name in (*self.ranking, BASELINE)
        ]
        return Summary(self.scheme(words), header, rows, self.verdict(words))

    def _summary(self) -> Summary:
        summary = self.summary(words := Wording())
        return summary._replace(footer=" ".join([summary.footer, *self.warnings(words)]))

    @property
    def _sign(self) -> int:
        return self.cv.metrics[self.metric].sign

    def _best_score(self, metric: str) -> Score:
        """The means over the folds."""
        figures = {
            name: Figure(self.mean(self.best, name), self.mean(BASELINE, name))
            for name in (metric, *self.cv.metrics)
        }
        error = self.spread(self.best, metric) / len(self.cv.folds.repeats[0]) ** 0.5
        return Score(metric, self.method, *figures[metric], error, len(self.held_out[self.best]), figures)

    def _under_threshold(self, means: Score) -> Score:
        """The folds were scored by the likeliest class, which a threshold overrules."""
        decision = self.decision
        if decision is None or decision.threshold is None:
            return means
        rows = self.held_out[self.best].calibrated(decision.calibration)
        decided = score(
            self.method, self.metric, rows, self.cv.class_shares, decision.positive, decision.threshold
        )
        return means.with_figures(
            {name: one for name, one in decided.figures.items() if METRICS[name].judges == "classes"}
        )

    @property
    def method(self) -> str:
        return "forward" if self.cv.folds.scheme == "forward" else "out of fold"

    def _clearly_beats(self, other: str) -> bool:
        scores = self.scores[self.best][self.metric], self.scores[other][self.metric]
        return self.is_clear_lead(self._sign * np.subtract(*scores))

    def is_clear_lead(self, leads: np.ndarray) -> bool:
        """A paired t-test over folds, widened as Nadeau and Bengio (2003) do for shared training rows."""
        leads = leads[~np.isnan(leads)]
        if len(leads) < 2:
            return False
        overlap = np.mean([len(test) / len(train) for train, test in self.cv.folds.splits])
        error = leads.std(ddof=1) * np.sqrt(1 / len(leads) + overlap)
        return bool(leads.mean() > stdtrit(len(leads) - 1, (1 + _CONFIDENCE) / 2) * error)


def over_folds(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis of what is not NaN; NaN if nothing is."""
    counts = (~np.isnan(values)).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)
