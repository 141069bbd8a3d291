"""Small tables, and a fitted model of every kind."""

from dataclasses import fields, is_dataclass
from functools import cache

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import arboleda
from arboleda.formats.scikit_learn import SHARED_NAMES

TASKS = [
    (name, target)
    for name in SHARED_NAMES
    for target in (("two", "three") if name.endswith("Classifier") else ("number",))
]
SEVERAL_OUTPUTS = [("RandomForestClassifier", "labels"), ("DecisionTreeRegressor", "numbers")]


def table(kind, n_rows=200, seed=0):
    """Kinds: "plain", an array; "missing", with NaN; "mixed", a frame with NaN, text and numbered levels."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)).astype(np.float32).astype(float)
    color, size = rng.integers(6, size=n_rows), rng.integers(4, size=n_rows)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 3
    if kind != "plain":
        X[rng.random(X.shape) < 0.15] = np.nan
        signal -= 2 * np.isnan(X[:, 3])
    if kind == "mixed":
        signal += 2 * (color % 2) - (size == 2)
        X = pd.DataFrame(X, columns=["a", "b", "c", "d"])
        X.insert(1, "color", np.array(["red", "green", "blue", "añil", "grey", None], object)[color])
        X["size"] = pd.Categorical(10 * size)
    three = np.array(["low", "mid", "top"])[np.digitize(signal, np.quantile(signal, [0.3, 0.7]))]
    return X, {
        "number": signal,
        "two": np.where(signal > 0, 7, -3),
        "three": three,
        "numbers": np.column_stack([signal, 1.7e9 + (signal > 0)]),
        "labels": np.column_stack([signal > 0, np.digitize(signal, [-1, 1])]),
    }


def new_rows(kind):
    X = table(kind, seed=1)[0]
    if kind == "mixed":
        X.loc[::9, "color"] = "unseen"
        X["size"] = X["size"].cat.add_categories([15])
        X.loc[::7, "size"] = 15
    return X


@cache
def fitted(name, target, kind, **parameters):
    X, targets = table(kind)
    model = getattr(arboleda, name)(random_state=0)
    if "n_estimators" in model.get_params():
        model.set_params(n_estimators=6)
    return model.set_params(**parameters).fit(X, targets[target])


def answers(model, X):
    """Predictions, then the probabilities of each output."""
    probabilities = model.predict_proba(X) if hasattr(model, "predict_proba") else []
    return [model.predict(X), *(probabilities if isinstance(probabilities, list) else [probabilities])]


def assert_same_answers(actual, expected, rtol=1e-12):
    for found, wanted in zip(actual, expected, strict=True):
        assert found.shape == wanted.shape
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(found, wanted, rtol=rtol, atol=1e-12)
        else:
            np.testing.assert_array_equal(found, wanted)


def content(value):
    """Every bit of a value, in a form that == compares."""
    if isinstance(value, BaseEstimator):
        return type(value), content(value.__getstate__())
    if is_dataclass(value):
        return type(value), [content(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, repr(value.tolist()) if value.dtype == object else value.tobytes()
    if isinstance(value, dict):
        return {key: content(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [content(item) for item in value]
    return content(value.get_state()) if isinstance(value, np.random.RandomState) else repr(value)


def beside_thresholds(model, dtype):
    """Rows of a plain table in which each split meets its threshold and the values on either side."""
    trees, rows = model.ensemble_.trees, []
    X = table("plain")[0].astype(dtype)
    for index, (threshold, feature, _) in enumerate(trees.nodes[~trees.is_leaf].tolist()):
        near = dtype(threshold)
        for value in (np.nextafter(near, dtype(-np.inf)), near, np.nextafter(near, dtype(np.inf))):
            block = X.take(range(4 * index, 4 * index + 4), axis=0, mode="wrap")
            block[:, feature] = value
            rows.append(block)
    return np.concatenate(rows)
