"""The `fit` job: one model, an honest score, and the columns that matter."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

import arboleda
from arboleda.estimators.interface.forest_fit import ForestGrower
from arboleda.files.dataset import Dataset
from arboleda.study.holdout import split_once
from arboleda.study.models import has_out_of_bag, train
from arboleda.study.scores import Score, held_out_score, out_of_bag_score

_SAMPLE_ROWS = 20_000
_MAX_DATE_COLUMNS = 3


@dataclass(frozen=True)
class Fit:
    model: Any  # Fitted to every row, or None if no model was asked for.
    score: Score
    importance: dict[str, float]  # Largest first.
    importance_method: str
    forward: tuple[str, Score] | None  # A date column and the score on its later rows, if clearly lower.


def fit_and_score(
    model: Any, data: Dataset, *, seed: int = 0, keep_model: bool = True, grower: ForestGrower | None = None
) -> Fit:
    """Score a copy of the model on rows that it did not see, and fit one to every row if it is to be kept."""
    fitted, score, test = evaluate(model, data, seed, grower)
    method, importance = _importance(fitted, data, test, seed)
    if keep_model:
        fitted = fitted if test is None else train(clone(model), data, seed, grower)
        fitted.source_ = data.source
        if "verbose" in fitted.get_params():
            fitted.set_params(verbose=0)
    ranked = dict(sorted(zip(data.X.columns, importance.tolist(), strict=True), key=lambda pair: -pair[1]))
    forward = forward_check(model, data, score, seed, grower)
    return Fit(fitted if keep_model else None, score, ranked, method, forward)


def evaluate(
    model: Any, data: Dataset, seed: int = 0, grower: ForestGrower | None = None
) -> tuple[Any, Score, Dataset | None]:
    """A fitted copy, its score, and the rows held out for that score, if any had to be."""
    if has_out_of_bag(model) and data.times is None:
        fitted = train(clone(model), data, seed, grower)
        return fitted, out_of_bag_score(fitted, data), None
    earlier, test = split_once(data, seed)
    copy = clone(model).set_params(oob_score=False) if has_out_of_bag(model) else clone(model)
    fitted = train(copy, earlier, seed, grower)
    return fitted, held_out_score(fitted, earlier, test), test


def forward_check(
    model: Any, data: Dataset, shuffled: Score, seed: int = 0, grower: ForestGrower | None = None
) -> tuple[str, Score] | None:
    """The first date column whose latest rows score clearly below shuffled ones, and that score."""
    dates = [name for name, kind in data.features.items() if kind == "date"][:_MAX_DATE_COLUMNS]
    if data.times is not None or not dates:
        return None
    # On a large table a sample shows whether the full fit is worth its time.
    sample = _sample(data, seed)
    sample_score = shuffled if sample is data else evaluate(model, sample, seed, grower)[1]
    for name in dates:
        score = _forward_score(model, sample, name, seed, grower)
        if not (score and sample_score.clearly_above(score)):
            continue
        if sample is not data:
            score = _forward_score(model, data, name, seed, grower)
        if score and shuffled.clearly_above(score):
            return name, score
    return None


def _forward_score(
    model: Any, data: Dataset, name: str, seed: int, grower: ForestGrower | None
) -> Score | None:
    usable = data.X[name].is_not_null().to_numpy()
    dated = data.take(np.flatnonzero(usable if data.weights is None else usable & (data.weights > 0)))
    if 2 * len(dated) < len(data) or len(dated) < 40 or dated.X[name].n_unique() < 2:
        return None
    dated = replace(dated, times=dated.X[name].to_physical().to_numpy(), groups=None)
    if len(np.unique(split_once(dated)[0].y)) < 2:
        return None
    return evaluate(model, dated, seed, grower)[1]


def _sample(data: Dataset, seed: int) -> Dataset:
    if len(data) <= 2 * _SAMPLE_ROWS:
        return data
    return data.take(np.sort(np.random.default_rng(seed).choice(len(data), _SAMPLE_ROWS, replace=False)))


def _importance(fitted: Any, data: Dataset, test: Dataset | None, seed: int) -> tuple[str, np.ndarray]:
    if test is None:
        found = arboleda.unbiased_importance(fitted, data.X, data.y, sample_weight=data.weights)
        return "unbiased", found.importances_mean
    test = _sample(test, seed)
    scoring = "accuracy" if data.task == "classification" else "neg_mean_squared_error"
    found = arboleda.permutation_importance(
        fitted, test.X, test.y, scoring=scoring, sample_weight=test.weights, n_jobs=-1, random_state=seed
    )
    return "permutation", found.importances_mean
