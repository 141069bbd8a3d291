"""Questions about the best model. Each fold's model answers for the rows that it did not see."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from arboleda.insight.permutation import permutation_importance
from arboleda.insight.suspects import Suspects, suspect_labels
from arboleda.study.cross_validation import Trials
from arboleda.study.folds import Split
from arboleda.study.leaderboard import BASELINE, Comparison, over_folds
from arboleda.study.models import make_model

_ENOUGH_ROWS = 30_000
_LEADING_COLUMNS = 6
_SHUFFLED_CELLS = 400_000  # In a fold, over all repeats.
_SHUFFLED_ROWS = (500, 20_000)
_BACKGROUND_ROWS = 200
_GRID_POINTS = 25
_MOST_LEVELS = 8
_TOO_GOOD = 0.95


class Dependence(NamedTuple):
    column: int
    grid: np.ndarray  # Values, or category codes.
    answers: np.ndarray  # The mean answer at each: (points,) or (points, classes).


class Alone(NamedTuple):
    """A tree on a single column."""

    column: int
    score: float  # By `alone_metric`.
    is_suspicious: bool


@dataclass(frozen=True, eq=False)
class Analysis:
    rows: np.ndarray  # Those that some fold scored.
    answers: np.ndarray  # For them: numbers, or probabilities.
    impurity: np.ndarray
    permutation: np.ndarray  # How much worse the comparison's metric gets.
    order: np.ndarray  # The columns, most important first.
    dependences: list[Dependence]
    alone: list[Alone]
    suspects: Suspects

    @property
    def predicted(self) -> np.ndarray:
        """Numbers, or class codes."""
        return self.answers.argmax(axis=1) if self.answers.ndim == 2 else self.answers


def analyse(comparison: Comparison) -> Analysis:
    trials, model = comparison.trials, comparison.models[comparison.best]
    splits = _splits(trials)
    # First, so that its forest and the folds' models are not in memory together.
    suspects = suspect_labels(
        trials.data.X, trials.y, task=trials.data.task, n_jobs=trials.n_threads, random_state=trials.seed
    )
    fits = list(zip(trials.run(lambda split: trials.fit(model, split[0]), splits), splits, strict=True))
    answers = np.concatenate([trials.answers(fit, train, trials.X[test]) for fit, (train, test) in fits])
    impurity, permutation = _importances(trials, comparison.metric, fits)
    order = np.lexsort((-impurity, -permutation))
    leading = [int(column) for column in order[:_LEADING_COLUMNS] if impurity[column] > 0]
    # Copies of a leaking column hide each other from permutation, but not from impurity.
    candidates = list(dict.fromkeys([*leading, *np.argsort(-impurity, kind="stable")[:3].tolist()]))
    alone = trials.run(lambda column: _alone(comparison, column), candidates)
    return Analysis(
        rows=np.concatenate([test for _, test in splits]),
        answers=answers,
        impurity=impurity,
        permutation=permutation,
        order=order,
        dependences=list(trials.run(lambda column: _dependence(trials, fits, column), leading)),
        alone=sorted(alone, key=lambda one: -one.score),
        suspects=suspects,
    )


def _splits(trials: Trials) -> list[Split]:
    """The first repeat, or its last fold if that has rows enough: models of a large table are large."""
    splits = trials.folds.repeats[0]
    return splits[-1:] if len(splits[-1][1]) > _ENOUGH_ROWS else splits


def _importances(trials: Trials, name: str, fits: list[tuple[Any, Split]]) -> tuple[np.ndarray, np.ndarray]:
    metric, n_columns = trials.metrics[name], trials.X.shape[1]

    def in_fold(fit: tuple[Any, Split]) -> tuple[np.ndarray, np.ndarray]:
        fitted, (train, test) = fit
        rows = trials.sample(test, int(np.clip(_SHUFFLED_CELLS // n_columns, *_SHUFFLED_ROWS)))
        if fitted is None or (len(trials.classes) and not np.isin(trials.y[rows], fitted.classes_).any()):
            return np.zeros(n_columns), np.full(n_columns, np.nan)
        falls = permutation_importance(
            fitted,
            trials.X[rows],
            trials.y[rows],
            scoring=lambda model, X, _: (
                metric.sign * trials.score(name, rows, trials.answers(model, train, X))
            ),
            n_repeats=int(np.clip(_SHUFFLED_CELLS // (n_columns * len(rows)), 1, 5)),
            random_state=trials.seed,
        )
        return fitted.feature_importances_, falls.importances_mean

    impurity, permutation = np.array(list(trials.run(in_fold, fits))).transpose(1, 0, 2)
    return impurity.sum(axis=0) / (impurity.sum() or 1), np.nan_to_num(over_folds(permutation))


def _dependence(trials: Trials, fits: list[tuple[Any, Split]], column: int) -> Dependence:
    grid, sums, total = _grid(trials, column), [], 0.0
    for fitted, (train, test) in fits:
        rows = trials.sample(test, _BACKGROUND_ROWS)
        X = np.tile(trials.X[rows], (len(grid), 1))
        X[:, column] = grid.repeat(len(rows))
        answers = trials.answers(fitted, train, X)
        answers = answers.reshape(len(grid), len(rows), *answers.shape[1:])
        sums.append(np.tensordot(trials.weights[rows], answers, (0, 1)))
        total += trials.weights[rows].sum()
    return Dependence(column, grid, np.sum(sums, axis=0) / total)


def _grid(trials: Trials, column: int) -> np.ndarray:
    """The commonest categories, or values that span all but the extremes. NaN stands for no value."""
    values = trials.X[:, column]
    present = values[np.isfinite(values)]
    distinct, counts = np.unique(present, return_counts=True)
    if trials.schema.categorical[column]:
        grid = distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    elif len(distinct) <= _GRID_POINTS:
        grid = distinct
    else:
        grid = np.unique(np.quantile(present, np.linspace(0.02, 0.98, _GRID_POINTS), method="nearest"))
        # Where nearly every row has one value, the few others are what the model uses.
        if len(grid) < 3:
            grid = np.quantile(distinct, np.linspace(0, 1, _GRID_POINTS), method="nearest")
    has_gaps = len(present) < len(values) and (trials.schema.categorical[column] or len(grid) < 2)
    return np.append(grid, np.nan) if has_gaps else grid


def alone_metric(comparison: Comparison) -> str:
    return "auc" if comparison.metric == "auc" else comparison.trials.plain_metric


def _alone(comparison: Comparison, column: int) -> Alone:
    trials, metric = comparison.trials, alone_metric(comparison)

    def score_with(leaf: float) -> float:
        tree = make_model("tree", trials.data.task, {"min_samples_leaf": max(1, round(leaf))}, trials.seed)
        scores = []
        for train, test in trials.folds.repeats[0]:
            fitted, X = trials.fit(tree, train, [column]), trials.X[test[:, None], [column]]
            scores.append(trials.score(metric, test, trials.answers(fitted, train, X)))
        return float(over_folds(np.array(scores)))

    # Small leaves follow an exact leak, and large ones do justice to a noisy column.
    score = max(score_with(len(trials.y) ** 0.5 * factor) for factor in (0.1, 1))
    no_skill = 0.0 if metric == "r2" else comparison.mean(BASELINE, metric)
    return Alone(column, score, 1 - score < (1 - _TOO_GOOD) * (1 - no_skill))
