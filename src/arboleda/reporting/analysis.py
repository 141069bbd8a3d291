"""Questions about the best model. Each fold's model predicts the rows that it did not see."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from arboleda.insight.permutation import permutation_importance
from arboleda.insight.suspects import Suspects, suspect_labels
from arboleda.study.cross_validation import CrossValidation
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
_LEAK_THRESHOLD = 0.95


class Dependence(NamedTuple):
    column: int
    grid: np.ndarray  # Values, or category codes.
    predictions: np.ndarray  # The mean prediction at each: (points,) or (points, classes).


class SingleColumnScore(NamedTuple):
    """A tree on a single column."""

    column: int
    score: float  # By `single_column_metric`.
    is_suspicious: bool


@dataclass(frozen=True, eq=False)
class Analysis:
    rows: np.ndarray  # Those that some fold scored.
    predictions: np.ndarray  # For them: numbers, or probabilities.
    impurity: np.ndarray
    permutation: np.ndarray  # How much worse the comparison's metric gets.
    order: np.ndarray  # The columns, most important first.
    dependences: list[Dependence]
    single_columns: list[SingleColumnScore]
    suspects: Suspects

    @property
    def predicted(self) -> np.ndarray:
        """Numbers, or class codes."""
        return self.predictions.argmax(axis=1) if self.predictions.ndim == 2 else self.predictions


def analyse(comparison: Comparison) -> Analysis:
    cv, model = comparison.cv, comparison.models[comparison.best]
    splits = _splits(cv)
    # First, so that its forest and the folds' models are not in memory together.
    suspects = suspect_labels(cv.data.X, cv.y, task=cv.data.task, n_jobs=cv.n_threads, random_state=cv.seed)
    fits = list(zip(cv.run(lambda split: cv.fit(model, split[0]), splits), splits, strict=True))
    predictions = np.concatenate([cv.predict(fit, train, cv.X[test]) for fit, (train, test) in fits])
    impurity, permutation = _importances(cv, comparison.metric, fits)
    order = np.lexsort((-impurity, -permutation))
    leading = [int(column) for column in order[:_LEADING_COLUMNS] if impurity[column] > 0]
    # Copies of a leaking column hide each other from permutation, but not from impurity.
    candidates = list(dict.fromkeys([*leading, *np.argsort(-impurity, kind="stable")[:3].tolist()]))
    single_columns = cv.run(lambda column: _single_column_score(comparison, column), candidates)
    return Analysis(
        rows=np.concatenate([test for _, test in splits]),
        predictions=predictions,
        impurity=impurity,
        permutation=permutation,
        order=order,
        dependences=list(cv.run(lambda column: _dependence(cv, fits, column), leading)),
        single_columns=sorted(single_columns, key=lambda one: -one.score),
        suspects=suspects,
    )


def _splits(cv: CrossValidation) -> list[Split]:
    """The first repeat, or its last fold if that has rows enough: models of a large table are large."""
    splits = cv.folds.repeats[0]
    return splits[-1:] if len(splits[-1][1]) > _ENOUGH_ROWS else splits


def _importances(
    cv: CrossValidation, name: str, fits: list[tuple[Any, Split]]
) -> tuple[np.ndarray, np.ndarray]:
    metric, n_columns = cv.metrics[name], cv.X.shape[1]

    def in_fold(fit: tuple[Any, Split]) -> tuple[np.ndarray, np.ndarray]:
        fitted, (train, test) = fit
        rows = cv.sample(test, int(np.clip(_SHUFFLED_CELLS // n_columns, *_SHUFFLED_ROWS)))
        if fitted is None or (len(cv.classes) and not np.isin(cv.y[rows], fitted.classes_).any()):
            return np.zeros(n_columns), np.full(n_columns, np.nan)
        drops = permutation_importance(
            fitted,
            cv.X[rows],
            cv.y[rows],
            scoring=lambda model, X, _: metric.sign * cv.score(name, rows, cv.predict(model, train, X)),
            n_repeats=int(np.clip(_SHUFFLED_CELLS // (n_columns * len(rows)), 1, 5)),
            random_state=cv.seed,
        )
        return fitted.feature_importances_, drops.importances_mean

    impurity, permutation = np.array(list(cv.run(in_fold, fits))).transpose(1, 0, 2)
    return impurity.sum(axis=0) / (impurity.sum() or 1), np.nan_to_num(over_folds(permutation))


def _dependence(cv: CrossValidation, fits: list[tuple[Any, Split]], column: int) -> Dependence:
    grid, sums, total = _grid(cv, column), [], 0.0
    for fitted, (train, test) in fits:
        rows = cv.sample(test, _BACKGROUND_ROWS)
        X = np.tile(cv.X[rows], (len(grid), 1))
        X[:, column] = grid.repeat(len(rows))
        predictions = cv.predict(fitted, train, X)
        predictions = predictions.reshape(len(grid), len(rows), *predictions.shape[1:])
        sums.append(np.tensordot(cv.weights[rows], predictions, (0, 1)))
        total += cv.weights[rows].sum()
    return Dependence(column, grid, np.sum(sums, axis=0) / total)


def _grid(cv: CrossValidation, column: int) -> np.ndarray:
    """The commonest categories, or values that span all but the extremes. NaN stands for no value."""
    values = cv.X[:, column]
    present = values[np.isfinite(values)]
    distinct, counts = np.unique(present, return_counts=True)
    if cv.schema.categorical[column]:
        grid = distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    elif len(distinct) <= _GRID_POINTS:
        grid = distinct
    else:
        grid = np.unique(np.quantile(present, np.linspace(0.02, 0.98, _GRID_POINTS), method="nearest"))
        # Where nearly every row has one value, the few others are what the model uses.
        if len(grid) < 3:
            grid = np.quantile(distinct, np.linspace(0, 1, _GRID_POINTS), method="nearest")
    has_missing = len(present) < len(values) and (cv.schema.categorical[column] or len(grid) < 2)
    return np.append(grid, np.nan) if has_missing else grid


def single_column_metric(comparison: Comparison) -> str:
    return "auc" if comparison.metric == "auc" else comparison.cv.default_metric


def _single_column_score(comparison: Comparison, column: int) -> SingleColumnScore:
    cv, metric = comparison.cv, single_column_metric(comparison)

    def score_with(leaf: float) -> float:
        tree = make_model("tree", cv.data.task, {"min_samples_leaf": max(1, round(leaf))}, cv.seed)
        scores = []
        for train, test in cv.folds.repeats[0]:
            fitted, X = cv.fit(tree, train, [column]), cv.X[test[:, None], [column]]
            scores.append(cv.score(metric, test, cv.predict(fitted, train, X)))
        return float(over_folds(np.array(scores)))

    # Small leaves follow an exact leak, and large ones do justice to a noisy column.
    score = max(score_with(len(cv.y) ** 0.5 * factor) for factor in (0.1, 1))
    no_skill = 0.0 if metric == "r2" else comparison.mean(BASELINE, metric)
    return SingleColumnScore(column, score, 1 - score < (1 - _LEAK_THRESHOLD) * (1 - no_skill))
