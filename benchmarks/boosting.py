"""AdaBoost and gradient boosting."""

from collections.abc import Iterator

import sklearn.ensemble
import sklearn.tree

import arboleda
from benchmarks.harness import Benchmark, Suite, fit_benchmark, fit_then_predict
from benchmarks.tables import Table

_ROUNDS = {"n_estimators": 100, "random_state": 0}


def adaboost(table: Table) -> Iterator[Benchmark]:
    stump = table.model(sklearn.tree, "DecisionTree", max_depth=1)
    ours = table.model(arboleda, "AdaBoost", estimator=stump, n_jobs=2, **_ROUNDS)
    theirs = table.model(sklearn.ensemble, "AdaBoost", estimator=stump, **_ROUNDS)
    work = "adaboost" if table.is_classification else "adaboost.r2"
    return fit_then_predict(work, ours, {"sklearn": theirs}, *table.train, *table.test)


def gradient_against_sklearn(table: Table) -> Iterator[Benchmark]:
    # scikit-learn needs minutes for a hundred trees in each of many classes.
    settings = _ROUNDS | {"n_estimators": 10} if table.is_classification and table.y.max() > 1 else _ROUNDS
    ours = table.model(arboleda, "GradientBoosting", n_jobs=2, **settings)
    theirs = table.model(sklearn.ensemble, "GradientBoosting", **settings)
    return fit_then_predict("gradient", ours, {"sklearn": theirs}, *table.train, *table.test)


def gradient_against_binned(table: Table) -> Iterator[Benchmark]:
    import lightgbm
    import xgboost

    settings = _ROUNDS | {"max_depth": 3, "learning_rate": 0.1, "n_jobs": 2}
    peers = {
        "lightgbm": table.model(lightgbm, "LGBM", num_leaves=8, verbose=-1, **settings),
        "xgboost": table.model(xgboost, "XGB", **settings),
    }
    yield fit_benchmark(
        "gradient fit, binned", table, table.model(arboleda, "GradientBoosting", **settings), peers
    )


SUITES: dict[str, Suite] = {
    "adaboost": adaboost,
    "gradient": gradient_against_binned,
    "gradient-sklearn": gradient_against_sklearn,
}
