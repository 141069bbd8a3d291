"""Tables and losses for the histogram booster's tests."""

import numpy as np
import pytest

from arboleda.engine.runtime.compiler import COMPILED
from arboleda.methods.losses import Huber, Quantile, Tweedie, make_loss

compiled_only = pytest.mark.skipif(not COMPILED, reason="too slow when interpreted")

LOSSES = {
    "squared": lambda: make_loss("squared_error", 0),
    "absolute": lambda: make_loss("absolute_error", 0),
    "quantile": lambda: Quantile(0.8),
    "huber": lambda: Huber(0.9),
    "poisson": lambda: Tweedie(1),
    "tweedie": lambda: Tweedie(1.5),
    "gamma": lambda: Tweedie(2),
    "binary": lambda: make_loss("log_loss", 2),
    "classes": lambda: make_loss("log_loss", 3),
}


def make_table(n_rows, n_columns=5, n_values=12, missing=0.0, zeros=0.0, seed=0):
    """Whole numbers on both sides of 0, and a signal that all of the first four columns bear on."""
    rng = np.random.default_rng(seed)
    X = (rng.integers(n_values, size=(n_rows, n_columns)) - n_values // 3).astype(float)
    is_missing = rng.random(X.shape) < missing
    is_zero = rng.random(X.shape) < zeros * (np.arange(n_columns) != 1)
    X[is_zero], is_missing[is_zero] = 0, False
    a, b, c, d = 3 * X[:, :4].T / n_values
    signal = a + np.sin(3 * b) + c * d - is_missing[:, 0] + is_missing[:, 2] + rng.normal(0, 0.5, n_rows)
    X[is_missing] = np.nan
    return X, signal


def target_for(loss, signal):
    if loss in ("binary", "classes"):
        return np.digitize(signal, np.quantile(signal, [0.6] if loss == "binary" else [0.3, 0.7]))
    return np.exp(signal / 2) if loss in ("poisson", "tweedie", "gamma") else signal


def some_weights(n_rows):
    """A tenth of them are zero."""
    rng = np.random.default_rng(1)
    return rng.lognormal(size=n_rows) * (rng.random(n_rows) > 0.1)


def bits_of(model):
    trees = model.trees
    parts = trees.nodes, trees.missing_left, trees.weight, trees.impurity, trees.positions, model.baseline
    return [part.tobytes() for part in parts]
