import numpy as np
import pytest
from sklearn.base import clone, is_classifier

from arboleda import RandomForestClassifier, RandomForestRegressor, load, oob_curve, save, tune
from tests.insight.tables import classes, mixed, numbers


def test_noisy_rows_get_larger_leaves_and_a_better_score():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 3))
    y = X[:, 0] + 0.5 * rng.normal(size=4000)
    tuned = tune(X[:2000], y[:2000], random_state=0)
    plain = RandomForestRegressor(random_state=0).fit(X[:2000], y[:2000])
    assert tuned.min_samples_leaf >= 20
    assert tuned.max_samples is None
    assert tuned.score(X[2000:], y[2000:]) > plain.score(X[2000:], y[2000:]) + 0.05


def test_two_useful_columns_among_many_get_more_features_and_a_better_score():
    X = np.random.default_rng(0).normal(size=(1500, 100))
    y = X[:, 0] > X[:, 1]
    tuned = tune(X[:400], y[:400], random_state=0)
    plain = RandomForestClassifier(random_state=0).fit(X[:400], y[:400])
    assert is_classifier(tuned)
    assert tuned.max_features > 20
    assert tuned.score(X[400:], y[400:]) > plain.score(X[400:], y[400:]) + 0.01


@pytest.mark.parametrize("table", [mixed(), numbers(), classes(4)])
@pytest.mark.parametrize(
    "extras", [{}, {"sample_weight": np.arange(300) % 3}, {"groups": np.arange(300) // 3}]
)
def test_the_forest_is_the_one_that_its_parameters_describe(table, extras):
    X, y = table
    tuned = tune(X, y, n_estimators=80, oob_score=True, random_state=0, n_jobs=2, **extras)
    refitted = clone(tuned).set_params(n_jobs=1).fit(X, y, **extras)
    np.testing.assert_array_equal(tuned.predict(X), refitted.predict(X))
    curve = oob_curve(tuned, X, y, sample_weight=extras.get("sample_weight"))
    assert curve.scores[-1] == pytest.approx(refitted.oob_score_)
    chosen = tuned.trials_[0]
    assert (chosen["max_features"], chosen["min_samples_leaf"]) == (
        tuned.max_features,
        tuned.min_samples_leaf,
    )


def test_threads_change_nothing_and_the_result_saves(tmp_path):
    X, y = mixed()
    tuned = tune(X, y, random_state=0)
    save(tuned, tmp_path / "model")
    assert load(tmp_path / "model").trials_ == tune(X, y, random_state=0, n_jobs=3).trials_


def test_what_is_given_is_kept():
    tuned = tune(*numbers(), max_features="log2", max_depth=4, max_samples=0.5, random_state=0)
    assert {trial["max_features"] for trial in tuned.trials_} == {"log2"}
    assert (tuned.max_depth, tuned.max_samples) == (4, 0.5)
    assert tune(*numbers(), min_samples_leaf=7).min_samples_leaf == 7


def test_tiny_and_constant_tables_still_give_a_forest():
    assert tune([[1.0]], [2.5], task="regression").predict([[0.0]]) == 2.5
    X = numbers(40)[0]
    assert (tune(X, np.full(40, "oak")).predict(X) == "oak").all()


def test_bad_input_is_named():
    X, y = numbers()
    with pytest.raises(ValueError, match="bootstrap=True"):
        tune(X, y, bootstrap=False)
    with pytest.raises(ValueError, match="max_depth"):
        tune(X, y, max_depth=0)
    with pytest.raises(ValueError, match="NaN"):
        tune(X, y * np.nan)
    with pytest.raises(ValueError, match="inconsistent"):
        tune(X, y[1:])


def test_fitting_again_forgets_the_trials():
    assert not hasattr(tune(*numbers(), n_estimators=5).fit(*numbers(seed=1)), "trials_")
