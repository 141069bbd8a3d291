"""Forests through each kind of input, and on tables of awkward shapes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import sklearn.ensemble

import arboleda
from benchmarks.forests import intelex_forest
from benchmarks.harness import Benchmark, Suite, fit_then_predict, report
from benchmarks.tables import Table

CONTAINERS: dict[str, Callable[[np.ndarray], Any]] = {
    "float64": lambda X: X.astype(np.float64),
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X.astype(np.float64)).add_prefix("x"),
    "Polars": lambda X: pl.DataFrame(X.astype(np.float64)),
}


def containers(table: Table) -> Iterator[Benchmark]:
    for name, convert in CONTAINERS.items():
        ours = table.model(arboleda, "RandomForest", **table.forest_settings)
        peers = {"intelex": intelex_forest(table, **table.forest_settings)}
        (X, y), X_test = table.train, table.test[0]
        yield from fit_then_predict(name, ours, peers, convert(X), y, convert(X_test))


def awkward_shapes(seed: int) -> Iterator[Benchmark]:
    """Against scikit-learn, to which intelex hands some of these."""
    rng, n = np.random.default_rng(seed), 40_000
    X = rng.normal(size=(n, 10)).astype(np.float32)
    signal = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=n)
    levels = rng.integers(5000, size=n)
    words = scipy.sparse.random_array((n // 2, 50_000), density=1e-3, format="csr", dtype=np.float32, rng=rng)
    shapes: dict[str, tuple[Any, np.ndarray, dict[str, Any]]] = {
        "sorted rows": (X[signal.argsort()], np.sort(signal) > 0, {}),
        "300 classes": (X[: n // 4], signal[: n // 4].argsort().argsort() * 1200 // n, {}),
        "5,000 levels": (
            np.c_[levels.astype(np.float32), X],
            signal + rng.normal(size=5000)[levels] > 0,
            {"categorical_features": [0]},
        ),
        "very deep": (
            np.arange(n // 10, dtype=np.float32)[:, None],
            np.arange(n // 10) % 2,
            {"bootstrap": False},
        ),
        "word counts": (words, words @ rng.normal(size=50_000) > 0, {}),
    }
    for name, (matrix, y, changes) in shapes.items():
        settings = {"n_estimators": 20, "n_jobs": 2, "random_state": 0} | changes
        ours = arboleda.RandomForestClassifier(**settings)
        settings.pop("categorical_features", None)
        yield from fit_then_predict(
            name, ours, {"sklearn": sklearn.ensemble.RandomForestClassifier(**settings)}, matrix, y, matrix
        )


SUITES: dict[str, Suite] = {"containers": containers}

if __name__ == "__main__":
    report((("generated", benchmark) for benchmark in awkward_shapes(seed=0)), repeats=1)
