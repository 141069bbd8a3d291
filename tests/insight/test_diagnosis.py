import numpy as np
import pytest
from sklearn.datasets import make_friedman1

import arboleda
from arboleda import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    diagnose,
)
from tests.insight.tables import classes, mixed, numbers


def noisy(noise, n=800, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 2))
    return X, X[:, 0] + noise * rng.normal(size=n)


SMOOTH = make_friedman1(800, random_state=0)
STEP = (np.arange(200.0)[:, None] % 2, np.arange(200.0) % 2)


@pytest.mark.parametrize(
    ("model", "table", "cause", "advice"),
    [
        (RandomForestRegressor(6), SMOOTH, "variance", "more_trees"),
        (RandomForestRegressor(max_depth=2), SMOOTH, "bias", "deeper_trees"),
        (RandomForestRegressor(max_features=2), SMOOTH, "neither", "no_change"),
        (RandomForestRegressor(), noisy(0.3), "variance", "larger_leaves"),
        (RandomForestRegressor(), noisy(1000), "variance", "no_signal"),
        (RandomForestRegressor(), STEP, "neither", "nothing"),
        (RandomForestClassifier(), (STEP[0], np.zeros(200, int)), "neither", "nothing"),
        (arboleda.BaggingRegressor(n_estimators=50), noisy(0.3), "variance", "larger_leaves"),
        (GradientBoostingRegressor(n_estimators=20), SMOOTH, "bias", "more_rounds"),
        (GradientBoostingRegressor(max_depth=6), noisy(0.3), "variance", "fewer_rounds"),
        (GradientBoostingRegressor(n_iter_no_change=5), noisy(0.3), "neither", "enough_rounds"),
        (GradientBoostingRegressor(max_depth=1), noisy(0.3), "neither", "enough_rounds"),
    ],
)
def test_each_kind_of_trouble_gets_its_advice(model, table, cause, advice):
    result = diagnose(model.set_params(random_state=0).fit(*table), *table)
    assert (result.cause, result.advice) == (cause, advice)
    assert str(result).endswith(result.sentence)
    assert cause in result.sentence.lower()
    assert len(result.plot().data) == 2


@pytest.mark.parametrize(
    ("max_depth", "table", "setting"),
    [
        (None, lambda seed: noisy(0.3, seed=seed), {"min_samples_leaf": 5}),
        (2, lambda seed: make_friedman1(800, random_state=seed), {"max_depth": 4}),
    ],
)
def test_a_setting_that_is_advised_helps_on_new_rows(max_depth, table, setting):
    model = RandomForestRegressor(50, max_depth=max_depth, random_state=0).fit(*table(0))
    before, result = 1 - model.score(*table(1)), diagnose(model, *table(0))
    assert [result.setting] == [f"{name}={value}" for name, value in setting.items()]
    after = 1 - model.set_params(**setting).fit(*table(0)).score(*table(1))
    assert 1 - after / before == pytest.approx(result.gain, abs=0.06)


def test_a_small_forest_foretells_the_error_of_a_large_one():
    (X, y), (X_new, y_new) = noisy(0.3, 12_000), noisy(0.3, 12_000, seed=1)
    small, large = (RandomForestRegressor(n, random_state=0).fit(X, y) for n in (6, 100))
    result = diagnose(small, X, y)
    assert result.error == pytest.approx(np.mean((small.predict(X_new) - y_new) ** 2), rel=0.05)
    assert result.error_limit == pytest.approx(np.mean((large.predict(X_new) - y_new) ** 2), rel=0.05)
    errors = np.array([tree.predict(X_new) - y_new for tree in large.estimators_[:30]])
    assert result.correlation == pytest.approx(np.corrcoef(errors)[np.triu_indices(30, 1)].mean(), abs=0.03)
    assert result.strength == pytest.approx(1 - np.mean(errors**2) / y_new.var(), abs=0.05)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_strength_and_correlation_are_those_on_new_rows(n_classes):
    X, y = classes(n_classes, 6000)
    model = RandomForestClassifier(60, random_state=0).fit(X[:2000], y[:2000])
    result = diagnose(model, X[:2000], y[:2000])
    votes = np.array([tree.predict(X[2000:]) for tree in model.estimators_])
    codes = np.searchsorted(model.classes_, y[2000:])
    rivals = np.array([(votes == k).mean(axis=0) - (codes == k) * 2 for k in range(n_classes)]).argmax(axis=0)
    raw = (votes == codes) * 1.0 - (votes == rivals)
    assert result.strength == pytest.approx(raw.mean(), abs=0.03)
    assert result.correlation == pytest.approx(np.corrcoef(raw)[np.triu_indices(60, 1)].mean(), abs=0.03)


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (GradientBoostingRegressor(n_estimators=15, loss="quantile"), mixed),
        (GradientBoostingClassifier(n_estimators=15), lambda seed=0: classes(4, seed=seed)),
        (arboleda.AdaBoostClassifier(n_estimators=15), lambda seed=0: classes(2, seed=seed)),
        (arboleda.AdaBoostRegressor(n_estimators=15), numbers),
    ],
)
def test_a_boosted_model_is_never_judged_on_its_own_rows(model, table):
    model.set_params(random_state=0).fit(*table())
    own, given = diagnose(model, *table()), diagnose(model, *table(seed=1))
    assert not hasattr(model, "validation_loss_")
    X_val, y_val = table(seed=1)
    recorded = diagnose(model.fit(*table(), X_val=X_val, y_val=y_val), *table())
    assert (own.source, given.source, recorded.source) == ("refitted", "given", "recorded")
    np.testing.assert_allclose(given.validation_loss, recorded.validation_loss)
    assert given.best_round == model.validation_loss_.argmin() + 1
