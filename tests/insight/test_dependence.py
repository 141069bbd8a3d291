import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn import inspection

import arboleda
from arboleda import partial_dependence
from tests.insight.tables import classes, mixed, numbers


@pytest.mark.parametrize("columns", [[0], [0, 2]])
@pytest.mark.parametrize(
    ("model", "table"),
    [
        (arboleda.RandomForestRegressor(10), numbers(80)),
        (arboleda.AdaBoostRegressor(n_estimators=5), numbers(80)),
        (arboleda.GradientBoostingClassifier(n_estimators=5), classes(3, 80)),
    ],
)
def test_it_equals_scikit_learns_on_the_same_grid(model, table, columns):
    (X, y), weights = table, np.arange(1.0, 81)
    ours = partial_dependence(model.fit(X, y), X, columns, grid_resolution=4, sample_weight=weights)
    values = dict(zip(columns, ours.grid, strict=True))
    theirs = inspection.partial_dependence(
        model, X, columns, custom_values=values, kind="both", method="brute", sample_weight=weights
    )
    for kind in ("average", "individual"):
        expected = np.moveaxis(theirs[kind], 0, -1) if ours.output_names else theirs[kind][0]
        np.testing.assert_allclose(getattr(ours, kind), expected)
    assert ours.to_frame(individual=True).height == 80 * 4 ** len(columns)
    assert ours.plot().data


@pytest.mark.filterwarnings("ignore:X has drifted")
def test_levels_and_gaps_are_points_of_the_grid():
    X, y = mixed()
    model = arboleda.RandomForestRegressor(10, random_state=0).fit(X, y)
    result = partial_dependence(model, X, ["soil", "age"], grid_resolution=8)
    frame = result.to_frame()
    assert set(frame["soil"]) == {None, *X["soil"].dropna()}
    [found] = frame.filter(pl.col("soil") == "s2", pl.col("age").is_null())["prediction"]
    assert found == pytest.approx(model.predict(X.assign(soil="s2", age=np.nan)).mean())
    assert "(missing)" in str(result)
    assert len(partial_dependence(model, X, "soil").plot(individual=3).data) == 4


@pytest.mark.parametrize("library", [pd, pl])
def test_dates_stay_dates_through_a_saved_model(library, tmp_path):
    days = np.arange("2024-01-01", "2024-03-01", dtype="datetime64[D]").astype("datetime64[ns]")
    X = library.DataFrame({"day": days})
    arboleda.save(arboleda.DecisionTreeRegressor().fit(X, np.arange(60) >= 31), tmp_path / "model")
    model = arboleda.load(tmp_path / "model")
    assert "2024-01-02 " in str(partial_dependence(model, X, "day"))
    result = partial_dependence(model, X, "day", grid=[days[30:32]])
    np.testing.assert_array_equal(result.grid[0], days[30:32])
    assert result.average.tolist() == [0, 1]


def test_a_long_or_sparse_table_is_sampled():
    X, y = numbers()
    model = arboleda.DecisionTreeRegressor().fit(X, y)
    result = partial_dependence(model, scipy.sparse.csc_array(X), 1, max_samples=20)
    expected = partial_dependence(model, X[result.rows], "x1", grid=result.grid)
    np.testing.assert_array_equal(result.individual, expected.individual)
    assert len(result.rows) == 20


@pytest.mark.parametrize(
    ("columns", "grid", "message"),
    [
        ("x9", None, "no such column"),
        ([0, 1, 2], None, "or two"),
        ([0, 0], None, "different"),
        (0, [1], "list"),
    ],
)
def test_a_mistake_is_named(columns, grid, message):
    X, y = numbers()
    with pytest.raises(ValueError, match=message):
        partial_dependence(arboleda.DecisionTreeRegressor().fit(X, y), X, columns, grid=grid)
