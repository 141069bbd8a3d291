import warnings

import numpy as np
import pandas as pd
import pytest

import arboleda
from arboleda import drift


def houses(n, seed=0, first_day="2020-01-01"):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp(first_day) + pd.to_timedelta(rng.integers(700, size=n), "D")
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.3, np.nan, rng.uniform(0, 80, n)),
            "garage": rng.uniform(200, 900, n) * (rng.random(n) < 0.6),
            "area": rng.lognormal(7, 0.4, n),
            "zone": rng.choice(["north", "south", "east"], n),
            "street": [f"street {k}x" for k in rng.integers(5 * 1500, size=n)],
            "tail": rng.standard_cauchy(n),
            "sold": days,
            "year": days.year,
        }
    )
    return X, X["area"] + X["garage"] / 2 + 200 * (X["zone"] == "north")


MODEL = arboleda.RandomForestRegressor(10, random_state=0)
NEW = houses(300, seed=1)[0]


@pytest.fixture(scope="module")
def model():
    return MODEL.fit(*houses(1500))


@pytest.mark.parametrize("n_trained", [12, 1500])
def test_rows_like_the_training_rows_raise_no_alarm_however_few(n_trained):
    model = arboleda.DecisionTreeRegressor().fit(*houses(n_trained))
    X = houses(2000, seed=2)[0]
    with warnings.catch_warnings(action="error"):
        for size in (1, 2, 3, 5, 10, 40, 2000):
            for start in range(0, min(15 * size, len(X)), size):
                assert drift(model, X[start : start + size]).alarms == []
                model.predict(X[start : start + size])


def test_later_dates_raise_no_alarm(model):
    assert drift(model, houses(300, seed=1, first_day="2030-01-01")[0]).alarms == []


def test_changes_are_named_with_the_most_important_first(model):
    X = NEW.assign(age=np.nan, area=NEW["area"] / 10.76, garage=NEW["garage"] / 10.76, zone="west", id=1)
    result = drift(model, X)
    found = [(alarm.column, alarm.fault) for alarm in result.alarms]
    assert found == [("area", "outside"), ("garage", "outside"), ("zone", "unseen"), ("age", "missing")]
    assert (result.alarms[-1].share, result.alarms[-1].usual_share) == (1, pytest.approx(0.3, abs=0.04))
    assert result.to_frame().row(0)[:2] == ("area", "outside")
    assert "“zone” has categories that the model never saw in 100%" in str(result)


def test_a_blank_category_is_missing_and_not_unseen(model):
    [alarm] = drift(model, NEW.assign(zone=None)[NEW.columns[::-1]]).alarms
    assert alarm[:3] == ("zone", "missing", 1)


def test_predict_warns_of_a_gross_change_in_a_column_that_matters(model, tmp_path):
    arboleda.save(model, tmp_path / "model")
    with pytest.warns(UserWarning, match="most of 'area' is missing") as caught:
        arboleda.load(tmp_path / "model").predict(NEW.assign(area=np.nan))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        model.predict(NEW.assign(tail=np.nan))
        model.predict(NEW.assign(area=np.nan)[:1])
        arboleda.partial_dependence(model, NEW, "area", grid=[[np.nan]])
