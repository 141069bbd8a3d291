"""Histogram boosting beside LightGBM and XGBoost, with 100 rounds and like settings on all sides."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

import arboleda
from benchmarks.harness import Benchmark, Suite, fit_benchmark
from benchmarks.tables import Table

_DEPTH_SIX = {"leaves": None, "depth": 6, "leaf_rows": 1, "l2": 1.0, "learning_rate": 0.3}
"""XGBoost's defaults. Those of `_models` are LightGBM's."""


def _models(
    table: Table,
    leaves: int | None = 31,
    depth: int | None = None,
    leaf_rows: int = 20,
    l2: float = 0.0,
    learning_rate: float = 0.1,
    column_share: float = 1.0,
    monotonic: tuple[int, ...] | None = None,
    groups: list[list[int]] | None = None,
) -> tuple[Any, dict[str, Any]]:
    """Ours, and the peers."""
    import lightgbm
    import xgboost

    common = {"learning_rate": learning_rate, "n_jobs": 2, "random_state": 0}
    of_peers = common | {"n_estimators": 100, "reg_lambda": l2, "max_bin": 255}
    of_peers |= {"monotone_constraints": monotonic} if monotonic else {}
    ours = table.model(
        arboleda,
        "HistGradientBoosting",
        max_iter=100,
        early_stopping=False,
        max_leaf_nodes=leaves,
        max_depth=depth,
        min_samples_leaf=leaf_rows,
        l2_regularization=l2,
        max_features=column_share,
        monotonic_cst=monotonic,
        interaction_cst=groups,
        **common,
    )
    light = table.model(
        lightgbm,
        "LGBM",
        num_leaves=leaves or 2**depth,
        max_depth=depth or -1,
        min_child_samples=leaf_rows,
        feature_fraction_bynode=column_share,
        interaction_constraints=groups,
        verbose=-1,
        **of_peers,
    )
    # XGBoost limits only a leaf's hessian, which counts its rows for numbers but not for classes.
    extreme = table.model(
        xgboost,
        "XGB",
        grow_policy="lossguide" if leaves else "depthwise",
        max_leaves=leaves or 0,
        max_depth=depth or 0,
        min_child_weight=1e-3 if table.is_classification else leaf_rows,
        colsample_bynode=column_share,
        interaction_constraints=groups and str(groups),
        enable_categorical=True,
        **of_peers,
    )
    return ours, {"lightgbm": light, "xgboost": extreme}


def _with_categories(table: Table) -> pd.DataFrame:
    frame = pd.DataFrame(table.X).add_prefix("x")
    names = frame.columns[table.is_categorical]
    return frame.astype(dict.fromkeys(names, int)).astype(dict.fromkeys(names, "category"))


def fit(table: Table, work: str, **settings: Any) -> Iterator[Benchmark]:
    yield fit_benchmark(work, table, *_models(table, **settings))


def options(table: Table) -> Iterator[Benchmark]:
    X, n_columns, rng = table.X, table.X.shape[1], np.random.default_rng(0)

    def with_data(work: str, **data: Any) -> Benchmark:
        return fit_benchmark(work, table, *_models(table), **data)

    yield with_data("hist missing values", X=np.where(rng.random(X.shape) < 0.1, np.nan, X))
    yield with_data("hist weights", sample_weight=rng.exponential(size=table.n_train))
    yield with_data("hist sparse", X=scipy.sparse.csr_matrix(X * (rng.random(X.shape) < 0.1)))
    if table.is_categorical.any():
        yield with_data("hist categories", X=_with_categories(table))
    yield from fit(table, "hist column sampling", column_share=0.5)
    yield from fit(table, "hist 255 leaves", leaves=255)
    yield from fit(table, "hist interactions", groups=[list(range(half, n_columns, 2)) for half in (0, 1)])
    if not table.is_classification or table.y.max() == 1:
        # Every third column goes the way that it leans.
        leans = np.sign((table.y - table.y.mean()) @ X) * (np.arange(n_columns) % 3 == 0)
        yield from fit(table, "hist monotonic", monotonic=tuple(leans.astype(int).tolist()))


def predict(table: Table) -> Iterator[Benchmark]:
    for work, settings in ("hist predict", {}), ("hist predict, depth 6", _DEPTH_SIX):
        ours, peers = _models(table, **settings)
        calls = {name: partial(peer.fit(*table.train).predict, table.test[0]) for name, peer in peers.items()}
        yield Benchmark(work, partial(ours.fit(*table.train).predict, table.test[0]), calls)


def held_out_error(table: Table) -> Iterator[Benchmark]:
    """The root of the mean squared error, or of the Brier score summed over classes."""

    def error(X: Any, model: Any) -> float:
        X, y = X[table.n_train :], table.test[1]
        if not table.is_classification:
            return float(np.sqrt(np.mean((model.predict(X) - y) ** 2)))
        return float(np.sqrt(np.sum((model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2) / len(y)))

    cases = {"hist error": table.X}
    if table.is_categorical.any():
        cases["hist error, categories"] = _with_categories(table)
    for work, X in cases.items():
        ours, peers = _models(table)
        benchmark = fit_benchmark(work, table, ours, {"lightgbm": peers["lightgbm"]}, X=X)
        yield replace(benchmark, score=partial(error, X), compares_errors=True)


SUITES: dict[str, Suite] = {
    "hist": partial(fit, work="hist fit, 31 leaves"),
    "hist-depth": partial(fit, work="hist fit, depth 6", **_DEPTH_SIX),
    "hist-options": options,
    "hist-predict": predict,
    "hist-error": held_out_error,
}
