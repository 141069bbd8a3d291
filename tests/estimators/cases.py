"""Small models and tables that the estimators' tests share."""

import numpy as np

import arboleda

FAMILIES = [
    "DecisionTree",
    "ExtraTree",
    "RandomForest",
    "ExtraTrees",
    "Bagging",
    "HistGradientBoosting",
    "AdaBoost",
    "GradientBoosting",
]
NAMES = [family + kind for family in FAMILIES for kind in ("Classifier", "Regressor")]
HISTOGRAM = [name for name in NAMES if name.startswith("Hist")]
ENSEMBLES = [name for name in NAMES[4:] if name not in HISTOGRAM]


def small(name, **options):
    size = {"n_estimators": 10} if name in ENSEMBLES else {}
    size = {"max_iter": 20, "min_samples_leaf": 1} if name in HISTOGRAM else size
    return getattr(arboleda, name)(**{"random_state": 0} | size | options)


def table(name="Regressor", n_rows=200, n_columns=5, n_classes=2, seed=0):
    """Values that float32 holds, with no ties; classes if `name` is a classifier's."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)).astype(np.float32).astype(np.float64)
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=n_rows)
    if name.endswith("Classifier"):
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return X, y


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def column(values):
    return np.asarray(values, np.float64)[:, None]
