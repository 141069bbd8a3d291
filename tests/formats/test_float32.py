"""Both exports that round X to float32, against the model on the X that was not rounded."""

import numpy as np
import pandas as pd
import pytest
import sklearn.tree

import arboleda
from tests.formats.onnx.runtime import run

pytestmark = pytest.mark.filterwarnings("error")

N_ROWS = 2000
MODELS = {
    "forest": lambda: arboleda.RandomForestRegressor(8, random_state=0),
    "stumps": lambda: arboleda.GradientBoostingRegressor(n_estimators=10, max_depth=1, learning_rate=1),
    "bagging": lambda: arboleda.BaggingRegressor(n_estimators=8, max_features=1, random_state=0),
}


def by_sklearn(model, X):
    return arboleda.to_sklearn(model).predict(X)


def by_onnx(model, X):
    return run(model, X, np.float32)[0]


def fit(name, column):
    """A model of the first half of the rows, whose target follows the column's order in waves."""
    random = np.random.default_rng(1)
    X = pd.DataFrame({"other": random.integers(5, size=N_ROWS), "x": column})
    y = np.sin(X["x"].rank(pct=True) * 20) + X["other"] / 9 + random.normal(size=N_ROWS) / 3
    return MODELS[name]().fit(X[: N_ROWS // 2], y[: N_ROWS // 2]), X


def columns():
    random = np.random.default_rng(0)
    uniform, days = random.uniform(size=N_ROWS), random.integers(1500, size=N_ROWS)
    kept = {
        "tenths": (uniform * 80 - 40).round(1),
        "cents": (uniform * 20 + 9000).round(2),
        "millionths": (uniform / 1000).round(6),
        "latitudes": (37.7 + uniform / 100).round(5),
        "continuous": random.normal(size=N_ROWS),
        "large amounts": random.lognormal(21, 1, N_ROWS).round(),
        "days as seconds": 1_600_041_600 + 86_400 * days,
        "float32 seconds": (1.7e9 + uniform * 3600).astype(np.float32),
        "float32 codes": (20_240_000 + 4 * days).astype(np.float32),
    }
    refused = {
        "an hour of seconds": 1.7e9 + (uniform * 3600).round(),
        "years of seconds": 1.6e9 + (uniform * 1e8).round(),
        "yyyymmdd": (pd.Timestamp("2021") + pd.to_timedelta(days, "D")).strftime("%Y%m%d").astype(int),
        "huge": uniform * 1e60,
        "tiny": uniform * 1e-60,
    }
    return kept, refused


KEPT, REFUSED = columns()
exports = pytest.mark.parametrize("export", [by_sklearn, by_onnx])


@exports
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("column", KEPT)
def test_values_that_float32_tells_apart_go_the_same_way(column, name, export):
    model, X = fit(name, KEPT[column])
    np.testing.assert_allclose(export(model, X), model.predict(X), rtol=1e-10, atol=1e-12)


@exports
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("column", REFUSED)
def test_a_column_that_float32_would_ruin_is_refused_by_name(column, name, export):
    model, X = fit(name, REFUSED[column])
    with pytest.raises(ValueError, match="column 'x': float32"):
        export(model, X)
    np.testing.assert_allclose(run(model, X)[0], model.predict(X), atol=1e-12)


@exports
def test_small_numbers_that_are_cut_too_finely_are_refused_by_name(export):
    model, X = fit("forest", 1 + np.random.default_rng(0).uniform(size=N_ROWS) / 1e5)
    with pytest.raises(ValueError, match="column 'x': float32"):
        export(model, X)


@exports
def test_a_decimal_on_a_cut_follows_the_model_to_either_side(export):
    tenths, sides = np.arange(-300, 300)[:, None] / 10, set()
    for first in (0, 1):
        model = arboleda.DecisionTreeRegressor().fit(tenths[first::2], tenths[first::2, 0])
        between = tenths[1 - first :: 2][1:-1]
        sides |= set(np.sign(model.predict(between) - between[:, 0]))
        assert export(model, between).tolist() == model.predict(between).tolist()
    assert sides == {-1, 1}


def of_codes(codes):
    X = np.array(codes * 3, float)[:, None]
    return arboleda.DecisionTreeRegressor(categorical_features=[0]).fit(X, np.arange(len(X)) % len(codes)), X


def test_decimal_category_codes_are_matched_in_float32():
    model, X = of_codes([0.1, 0.2, 250.01, 2**30])
    assert by_onnx(model, X).tolist() == [0, 1, 2, 3] * 3


@pytest.mark.parametrize("codes", [[1, 20240115], [0.1, 0.1 + 1e-12], [1, 1e60]])
def test_category_codes_that_float32_cannot_hold_are_refused_by_name(codes):
    model, X = of_codes(codes)
    with pytest.raises(ValueError, match=r"column 0: .*float32"):
        by_onnx(model, X)
    assert run(model, X)[0].tolist() == [0, 1] * 3


@pytest.mark.skipif(
    "categorical_features" not in sklearn.tree.DecisionTreeRegressor().get_params(),
    reason="scikit-learn has categories from 1.10.",
)
def test_scikit_learn_matches_category_codes_before_it_rounds():
    model, X = of_codes([0.1, 0.1 + 1e-12, 20240115, 20240116])
    assert by_sklearn(model, X).tolist() == [0, 1, 2, 3] * 3
