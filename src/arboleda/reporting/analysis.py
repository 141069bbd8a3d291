"""Questions about the best model. Each fold's model predicts the rows that it did not see."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from arboleda.estimators.interface.unfitted_model import is_auto
from arboleda.insight.dependence import default_grid, partial_dependence
from arboleda.insight.permutation import permutation_importance
from arboleda.insight.suspects import Suspects, suspect_labels
from arboleda.reporting.leaks import SingleColumnScore, single_column_scores
from arboleda.reporting.scored import Scored
from arboleda.reporting.trend import Trend, find_trend
from arboleda.study.cross_validation import CrossValidation
from arboleda.study.evaluate import Coverage, evaluate
from arboleda.study.folds import Split
from arboleda.study.leaderboard import BASELINE, Comparison, over_folds
from arboleda.study.models import make_model

_ENOUGH_ROWS = 30_000
_LEADING_COLUMNS = 6
_SHUFFLED_CELLS = 400_000  # In a fold, over all repeats.
_SHUFFLED_ROWS = (500, 20_000)
_LEAST_SHARE_OF_SKILL = 0.01
_BACKGROUND_ROWS = 200
_GRID_POINTS = 25
_MOST_LEVELS = 8
_INTERVAL_ROWS = (50, 10_000)  # The fewest in a table, and the most in a fit.

Fits = list[tuple[Any, Split]]


class Dependence(NamedTuple):
    column: int
    grid: np.ndarray  # Values, or category codes.
    predictions: np.ndarray  # The mean prediction at each: (points,) or (points, classes).


class Intervals(NamedTuple):
    coverage: Coverage
    are_own: bool  # The best model's, or else a quantile forest's.


@dataclass(frozen=True, eq=False)
class Analysis:
    scored: Scored
    has_skill: bool  # Whether the best model beats no skill, on rows enough to tell.
    impurity: np.ndarray
    permutation: np.ndarray  # How much worse the comparison's metric gets.
    matters: np.ndarray  # Whether that is more than noise.
    order: np.ndarray  # The columns, most important first.
    dependences: list[Dependence]
    single_columns: list[SingleColumnScore]
    suspects: Suspects
    trend: Trend | None
    intervals: Intervals | None


def analyse(comparison: Comparison) -> Analysis:
    cv, model = comparison.cv, comparison.models[comparison.best]
    splits, scored = _splits(cv), Scored.of(comparison)
    has_skill = comparison.beats_baseline and scored.can_be_judged
    # First, so that its forest and the folds' models are not in memory together.
    suspects = suspect_labels(cv.data.X, cv.y, task=cv.data.task, n_jobs=cv.n_threads, random_state=cv.seed)
    fits = list(zip(cv.run(lambda split: cv.fit(model, split[0]), splits), splits, strict=True))
    impurity, drops = _importances(cv, comparison.metric, fits)
    permutation, matters = np.nan_to_num(over_folds(drops)), _beyond_noise(comparison, drops) & has_skill
    order = np.lexsort((-impurity, -permutation))
    leading = [int(column) for column in order[:_LEADING_COLUMNS] if impurity[column] > 0]
    # Copies of a leaking column hide each other from permutation, but not from impurity.
    candidates = list(dict.fromkeys([*leading, *np.argsort(-impurity, kind="stable")[:3].tolist()]))
    return Analysis(
        scored=scored,
        has_skill=has_skill,
        impurity=impurity,
        permutation=permutation,
        matters=matters,
        order=order,
        dependences=list(cv.run(lambda column: _dependence(cv, fits, column), leading)),
        single_columns=single_column_scores(comparison, candidates, has_skill),
        suspects=suspects,
        trend=find_trend(comparison),
        intervals=_intervals(cv, fits, hasattr(model, "predict_interval")),
    )


def _splits(cv: CrossValidation) -> list[Split]:
    """The first repeat, or its last fold if that has rows enough: models of a large table are large."""
    splits = cv.folds.repeats[0]
    return splits[-1:] if len(splits[-1][1]) > _ENOUGH_ROWS else splits


def _importances(cv: CrossValidation, name: str, fits: Fits) -> tuple[np.ndarray, np.ndarray]:
    """Each column's share of the impurity removed, and what shuffling it costs as (folds, columns)."""
    metric, n_columns = cv.metrics[name], cv.X.shape[1]

    def in_fold(fit: tuple[Any, Split]) -> tuple[np.ndarray, np.ndarray]:
        fitted, (train, test) = fit
        cells = _SHUFFLED_CELLS // (4 if is_auto(fitted) else 1)  # It has thousands of trees.
        rows = cv.sample(test, int(np.clip(cells // n_columns, *_SHUFFLED_ROWS)))
        if fitted is None or (len(cv.classes) and not np.isin(cv.y[rows], fitted.classes_).any()):
            return np.zeros(n_columns), np.full(n_columns, np.nan)
        drops = permutation_importance(
            fitted,
            cv.X[rows],
            cv.y[rows],
            scoring=lambda model, X, _: metric.sign * cv.score(name, rows, cv.predict(model, train, X)),
            n_repeats=int(np.clip(cells // (n_columns * len(rows)), 1, 5)),
            random_state=cv.seed,
        )
        return fitted.feature_importances_, drops.importances_mean

    impurity, drops = np.array(list(cv.run(in_fold, fits))).transpose(1, 0, 2)
    return impurity.sum(axis=0) / (impurity.sum() or 1), drops


def _beyond_noise(comparison: Comparison, drops: np.ndarray) -> np.ndarray:
    """Whether each column's drop passes a t-test over the folds, and is some part of the model's skill."""
    drops = drops[~np.isnan(drops).any(axis=1)]
    if not len(drops):
        return np.zeros(drops.shape[1], bool)
    least = _LEAST_SHARE_OF_SKILL * abs(comparison.mean(comparison.best) - comparison.mean(BASELINE))
    n = len(drops)
    noise = stdtrit(n - 1, 0.975) * drops.std(axis=0, ddof=1) / n**0.5 if n > 1 else 0
    return drops.mean(axis=0) > np.maximum(noise, least)


def _dependence(cv: CrossValidation, fits: Fits, column: int) -> Dependence:
    is_category = cv.schema.categorical[column]
    grid = default_grid(cv.X[:, column], is_category, _MOST_LEVELS if is_category else _GRID_POINTS)
    if not is_category and len(grid) > 2:
        grid = grid[~np.isnan(grid)]  # No value has no place on a scale.
    curves, weights = [], []
    for fitted, (train, test) in fits:
        rows, curve = cv.sample(test, _BACKGROUND_ROWS), cv.predict(None, train, grid)
        if fitted is not None:
            found = partial_dependence(
                fitted, cv.X[rows], column, grid=[grid.tolist()], sample_weight=cv.weights[rows]
            )
            curve[(..., fitted.classes_) if len(cv.classes) else ...] = found.average
        curves.append(curve)
        weights.append(cv.weights[rows].sum())
    return Dependence(column, grid, np.average(curves, axis=0, weights=weights))


def _intervals(cv: CrossValidation, fits: Fits, are_own: bool) -> Intervals | None:
    fewest, most = _INTERVAL_ROWS
    if len(cv.classes) or len(cv.y) < fewest:
        return None
    forest = make_model("quantile", "regression", {"oob_score": False}, cv.seed)

    def in_fold(fit: tuple[Any, Split]) -> tuple[Coverage | None, float]:
        own, (train, test) = fit
        fitted, rows = own if are_own else cv.fit(forest, cv.sample(train, most)), cv.sample(test, most)
        if fitted is None:
            return None, 0
        found = evaluate(fitted, cv.X[rows], cv.y[rows], sample_weight=cv.weights[rows])
        return found.coverage, cv.weights[rows].sum()

    folds = [fold for fold in cv.run(in_fold, fits) if fold[0] and np.isfinite(fold[0]).all()]
    if not folds:
        return None
    coverages, weights = zip(*folds, strict=True)
    return Intervals(Coverage(*np.average(coverages, axis=0, weights=weights).tolist()), are_own)
