"""Permutation importance, SHAP values, quantiles and tuning. Tables are cut to what the peers can finish."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.inspection

import arboleda
from benchmarks.harness import Benchmark, Suite
from benchmarks.tables import Table

_QUANTILES = [0.05, 0.5, 0.95]


def _forests(table: Table, n_estimators: int) -> list[Any]:
    settings = table.forest_settings | {"n_estimators": n_estimators}
    libraries = (arboleda, sklearn.ensemble)
    return [table.model(library, "RandomForest", **settings).fit(*table.train) for library in libraries]


def permutation(table: Table) -> Iterator[Benchmark]:
    n_columns = table.X.shape[1]
    table = table.cut(12_000 if n_columns < 100 else 2000)
    ours, theirs = _forests(table, 100 if n_columns < 50 else 20)
    # The peer is fastest when its two workers take a column each, and its forest one thread.
    theirs.set_params(n_jobs=1)
    options = {"n_repeats": 5 if n_columns < 1000 else 1, "random_state": 0, "n_jobs": 2}
    yield Benchmark(
        "permutation importance",
        lambda: arboleda.permutation_importance(ours, *table.test, **options),
        {"sklearn": lambda: sklearn.inspection.permutation_importance(theirs, *table.test, **options)},
        lambda result: result.importances_mean.max(),
    )


def shap_values(table: Table) -> Iterator[Benchmark]:
    import shap

    table = table.cut(8000)
    (ours, theirs), X = _forests(table, 20), table.test[0][:64]
    explainer = shap.TreeExplainer(theirs)
    yield Benchmark(
        "shap values",
        lambda: arboleda.shap_values(ours, X).values,
        {"shap": lambda: explainer.shap_values(X, check_additivity=False)},
        lambda values: np.abs(values).sum(axis=1).mean(),
    )


def quantiles(table: Table) -> Iterator[Benchmark]:
    """Scored by the pinball loss."""
    import quantile_forest

    if table.is_classification:
        return
    table = table.cut(20_000)
    X, y = table.test

    def fit_and_predict(library: Any) -> Any:
        model = library.RandomForestQuantileRegressor(**table.forest_settings)
        return lambda: model.fit(*table.train).predict(X, quantiles=_QUANTILES)

    def pinball_loss(predicted: np.ndarray) -> float:
        errors = y[:, None] - predicted
        return np.mean(errors * (_QUANTILES - (errors < 0) * 1.0))

    peers = {"quantile-forest": fit_and_predict(quantile_forest)}
    yield Benchmark("quantiles", fit_and_predict(arboleda), peers, pinball_loss)


def tune(table: Table) -> Iterator[Benchmark]:
    """Scored by accuracy or R2."""
    import fastforest
    from sklearn.metrics import accuracy_score, r2_score

    table = table.cut(min(100_000, 4_000_000 // table.X.shape[1]))
    X, y = table.test
    task, peer, metric = (
        ("classification", fastforest.FastForestClassifier, accuracy_score)
        if table.is_classification
        else ("regression", fastforest.FastForest, r2_score)
    )
    yield Benchmark(
        "tune",
        lambda: arboleda.tune(*table.train, task=task, n_jobs=2, random_state=0),
        {"fastforest": lambda: peer(seed=0).fit(*table.train)},
        lambda model: metric(y, model.predict(X)),
    )


SUITES: dict[str, Suite] = {
    "permutation": permutation,
    "shap": shap_values,
    "quantiles": quantiles,
    "tune": tune,
}
