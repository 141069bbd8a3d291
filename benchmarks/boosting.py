"""AdaBoost and gradient boosting."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import sklearn.ensemble
import sklearn.tree

import arboleda
from benchmarks.harness import Race, Suite, fit_race, fit_then_predict
from benchmarks.tables import Table

_ROUNDS = {"n_estimators": 100, "random_state": 0}


def _fit_then_predict(work: str, table: Table, ours: Any, theirs: Any) -> Iterator[Race]:
    fit, predict = fit_then_predict(work, ours, {"sklearn": theirs}, *table.train, table.test[0])
    yield from (replace(fit, score=lambda model: model.score(*table.test)), predict)


def adaboost(table: Table) -> Iterator[Race]:
    stump = table.model(sklearn.tree, "DecisionTree", max_depth=1)
    ours = table.model(arboleda, "AdaBoost", estimator=stump, n_jobs=2, **_ROUNDS)
    theirs = table.model(sklearn.ensemble, "AdaBoost", estimator=stump, **_ROUNDS)
    return _fit_then_predict("adaboost" if table.is_classification else "adaboost.r2", table, ours, theirs)


def gradient_against_sklearn(table: Table) -> Iterator[Race]:
    # scikit-learn needs minutes for a hundred trees in each of many classes.
    settings = _ROUNDS | {"n_estimators": 10} if table.is_classification and table.y.max() > 1 else _ROUNDS
    ours = table.model(arboleda, "GradientBoosting", n_jobs=2, **settings)
    return _fit_then_predict(
        "gradient", table, ours, table.model(sklearn.ensemble, "GradientBoosting", **settings)
    )


def gradient_against_binned(table: Table) -> Iterator[Race]:
    import lightgbm
    import xgboost

    settings = _ROUNDS | {"max_depth": 3, "learning_rate": 0.1, "n_jobs": 2}
    peers = {
        "lightgbm": table.model(lightgbm, "LGBM", num_leaves=8, verbose=-1, **settings),
        "xgboost": table.model(xgboost, "XGB", **settings),
    }
    yield fit_race(
        "gradient fit, binned", table, table.model(arboleda, "GradientBoosting", **settings), peers
    )


SUITES: dict[str, Suite] = {
    "adaboost": adaboost,
    "gradient": gradient_against_binned,
    "gradient-sklearn": gradient_against_sklearn,
}
