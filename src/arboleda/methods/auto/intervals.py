"""Prediction intervals from held-out errors, with widths that follow the noise.

A small second model predicts the size of a row's error, from its columns and its prediction. Errors in units
of that size are ranked within bands of the predictions, as in normalised, Mondrian conformal prediction.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.methods.auto.fit import fit_auto
from arboleda.methods.auto.folds import Structure
from arboleda.methods.auto.recipes import plan_for_noise
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.losses import Tweedie
from arboleda.methods.problem import Problem

_MOST_ROWS = 40_000
_ROWS_IN_BAND, _MOST_BANDS = 400, 8
_LEVELS = np.linspace(0, 1, 1001)


@dataclass(frozen=True, eq=False)
class Intervals:
    noise: Ensemble
    """It reads the columns of X, and then the prediction."""
    band_edges: Floats
    quantiles: Floats
    """Of the errors in units of the noise, as (bands, evenly spaced levels from 0 to 1)."""

    @classmethod
    def learn(
        cls,
        problem: Problem,
        rows: Longs,
        predictions: Floats,
        groups: Longs | None,
        seed: int,
        n_threads: int,
    ) -> Self:
        """From these rows' held-out predictions."""
        drawn = np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS]
        drawn = drawn if len(drawn) > 1 else drawn.repeat(2)
        problem, predictions = problem.take(rows[drawn]), predictions[drawn]
        errors, X = problem.targets[0] - predictions, _with_column(problem.X, predictions)
        sizes = np.abs(errors) + (np.abs(errors).mean() * 0.01 or 1.0)
        categorical = None if problem.categorical is None else np.append(problem.categorical, False)
        own_groups = None if groups is None else np.unique(groups[rows[drawn]], return_inverse=True)[1]
        structure = Structure(
            np.zeros(X.shape[1], np.int64), groups=own_groups if np.any(own_groups) else None
        )
        sized = replace(problem, X=X, targets=sizes[None], categorical=categorical)
        fit = fit_auto(sized, [Tweedie(2)], structure, plan_for_noise(X), seed, n_threads)

        scaled = errors[fit.held_out.rows] / np.exp(fit.held_out.scores[:, 0])
        predictions, weights = predictions[fit.held_out.rows], problem.weights[fit.held_out.rows]
        edges = _band_edges(predictions, weights)
        in_bands = edges.searchsorted(predictions) == np.arange(len(edges) + 1)[:, None]
        return cls(fit.ensemble, edges, np.array([_quantiles(scaled[own], weights[own]) for own in in_bands]))

    def around(self, X: Any, predictions: Floats, coverage: float, n_threads: int) -> Floats:
        """As (rows, 2). Each tail has half of what is not covered."""
        levels, tails = np.linspace(0, 1, self.quantiles.shape[1]), [(1 - coverage) / 2, (1 + coverage) / 2]
        by_band = np.array([np.interp(tails, levels, band) for band in self.quantiles])
        # A mean may lie in a skewed tail, and its interval still holds it.
        margins = np.clip(by_band, [-np.inf, 0], [0, np.inf])[self.band_edges.searchsorted(predictions)]
        noise = self.noise.predict(_with_column(X, predictions), n_threads)
        return predictions[:, None] + noise[:, None] * margins


def _with_column(X: Any, column: Floats) -> Any:
    if isinstance(X, np.ndarray):
        return np.column_stack([X, column])
    X, n_rows = X.tocsc(), len(column)
    arrays = (
        np.append(X.data, column),
        np.append(X.indices, range(n_rows)),
        np.append(X.indptr, X.indptr[-1] + n_rows),
    )
    return type(X)(arrays, (n_rows, X.shape[1] + 1)).tocsr()


def _band_edges(predictions: Floats, weights: Floats) -> Floats:
    """Of bands with equal weights. Uneven weights make the rows worth fewer, and so give fewer bands."""
    weights = _in_rows(weights)
    n_bands = 2 ** int(np.log2(np.clip(weights.sum() // _ROWS_IN_BAND, 1, _MOST_BANDS)))
    edges = np.quantile(predictions, np.arange(1, n_bands) / n_bands, method="inverted_cdf", weights=weights)
    return np.unique(edges[edges < predictions.max()])


def _quantiles(values: Floats, weights: Floats) -> Floats:
    """A new value is below the i-th of n with a chance of i / (n + 1)."""
    order = np.argsort(values)
    weights = _in_rows(weights[order])
    # Each is at the middle of the ranks that it stands for.
    ranks = weights.cumsum() + (1 - weights) / 2
    return np.interp(_LEVELS, ranks / (weights.sum() + 1), values[order])


def _in_rows(weights: Floats) -> Floats:
    """Scaled so that their sum is the number of equal rows that they are worth (Kish's effective size)."""
    weights = weights / weights.max()
    return weights * (weights.sum() / np.square(weights).sum())
