"""What a comparison found: scores by fold, the best model, and which others are within noise of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit
from sklearn.base import clone

from arboleda.insight.display import Result, Summary
from arboleda.messages.option_name import Option
from arboleda.messages.wording import Wording
from arboleda.study.cross_validation import CrossValidation
from arboleda.study.fit import forward_check
from arboleda.study.in_memory import InMemoryDataset
from arboleda.study.models import train
from arboleda.study.scores import Score

BASELINE = "baseline"

_CONFIDENCE = 0.95
_MANY_COPIES = 0.05


class Curve(NamedTuple):
    n_trees: np.ndarray
    scores: np.ndarray  # As (folds, sizes).


@dataclass(eq=False, repr=False)
class Comparison(Result):
    """Models are named "baseline", "tree", "bagging", "forest", "adaboost" and "gradient"."""

    cv: CrossValidation
    models: dict[str, Any]
    """Unfitted, and without the baseline."""
    metric: str
    """The one that ranks them."""
    scores: dict[str, dict[str, np.ndarray]]
    """scores[model][metric] has a value for each fold; NaN where the fold's rows do not define it."""
    seconds: dict[str, float]
    """To fit and predict one fold: the median."""
    curves: dict[str, Curve]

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
    def best_model(self) -> Any:
        """The best model, fitted to every row on first use."""
        data, model = self.cv.data, clone(self.models[self.best])
        fitted = train(model, data, self.cv.seed)
        if isinstance(data, InMemoryDataset):
            fitted.schema_ = data.callers_schema(fitted.schema_)
        else:
            fitted.source_ = data.source
        return fitted

    @cached_property
    def forward(self) -> tuple[str, Score] | None:
        """A date column, and the best model's score on its latest rows, if shuffled folds flatter."""
        data, metric = self.cv.data, self.cv.default_metric
        error = self.spread(self.best, metric) / len(self.cv.folds.repeats[0]) ** 0.5
        value, baseline = self.mean(self.best, metric), self.mean(BASELINE, metric)
        shuffled = Score(metric, "held out", value, baseline, error, len(data), None)
        return forward_check(self.models[self.best], data, shuffled, self.cv.seed)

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

    def _clearly_beats(self, other: str) -> bool:
        """A paired t-test over folds, widened as Nadeau and Bengio (2003) do for shared training rows."""
        leads = self._sign * (self.scores[self.best][self.metric] - self.scores[other][self.metric])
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
