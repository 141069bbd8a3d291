import numpy as np
import pandas as pd
import pytest

import arboleda
from arboleda import (
    RandomForestClassifier,
    RandomForestRegressor,
    permutation_importance,
    unbiased_importance,
)
from arboleda.engine.explain.out_of_bag import confirmed_decreases
from arboleda.engine.structure import impurity_decreases
from tests.insight.tables import classes, mixed, numbers


@pytest.mark.parametrize("as_text", [False, True])
def test_strobls_null_case_fools_only_plain_impurity(as_text):
    plain, unbiased, shuffled = [], [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({f"{k} levels": rng.integers(k, size=400) for k in (2, 4, 10, 20)})
        X = (X.astype(str) if as_text else X).assign(continuous=rng.normal(size=400))
        y = rng.integers(2, size=400)
        model = RandomForestClassifier(40, random_state=seed).fit(X, y)
        plain.append(model.feature_importances_)
        unbiased.append(unbiased_importance(model, X, y).importances_mean)
        shuffled.append(permutation_importance(model, X, y, oob=True, random_state=seed).importances_mean)
    assert (np.diff(np.mean(plain, axis=0)) > 0.02).all()
    assert np.abs(np.mean(unbiased, axis=0)).max() < 0.01
    assert np.abs(np.mean(shuffled, axis=0)).max() < 0.02


def test_a_weak_binary_signal_beats_continuous_noise():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    X = np.c_[y ^ (rng.random(2000) < 0.3), rng.normal(size=2000)]
    model = RandomForestClassifier(50, random_state=0).fit(X, y)
    assert model.feature_importances_.argmax() == 1
    signal, noise = unbiased_importance(model, X, y).importances_mean
    assert signal == pytest.approx(0.4**2, abs=0.04)
    assert abs(noise) < 0.02
    signal, noise = permutation_importance(model, X, y, oob=True, random_state=0).importances_mean
    assert signal > 0.05
    assert abs(noise) < 0.02


def test_on_a_trees_own_rows_it_is_the_plain_decrease():
    X, y = classes(4)
    model = arboleda.DecisionTreeClassifier(max_depth=5).fit(X, y)
    tree, indicators = model.ensemble_, (y[:, None] == model.classes_).astype(float)
    found = confirmed_decreases(tree.trees, tree.leaves(X)[:, 0], np.ones(len(y)), indicators, 5)
    np.testing.assert_allclose(found / len(y), impurity_decreases(tree.trees, 5)[0])


def test_the_targets_units_and_threads_do_not_count():
    X, y = mixed()
    model = RandomForestRegressor(20, max_depth=3, random_state=0)
    result = unbiased_importance(model.fit(X, y), X, y)
    assert result.names == list(X)
    assert result.importances.shape == (4, 20)
    threaded = unbiased_importance(model.set_params(n_jobs=3), X, y)
    np.testing.assert_array_equal(threaded.importances, result.importances)
    moved = unbiased_importance(model.fit(X, 1e9 + 1000 * y), X, 1e9 + 1000 * y)
    np.testing.assert_allclose(moved.importances_mean, result.importances_mean, atol=1e-3)


@pytest.mark.parametrize(
    "ask",
    [
        unbiased_importance,
        arboleda.oob_curve,
        lambda *given: permutation_importance(*given, oob=True),
        lambda model, X, y: arboleda.suspect_labels(X, y, forest=model),
    ],
)
def test_out_of_bag_questions_need_the_training_table_and_rows_left_out(ask):
    X, y = numbers()
    model = RandomForestRegressor(5, random_state=0).fit(X, y)
    for other in [(X[::-1], y[::-1]), (X[:-1], y[:-1]), (X, -y), (X + 1, y)]:
        with pytest.raises(ValueError, match="rows that the model was fitted on"):
            ask(model, *other)
    with pytest.raises(ValueError, match="bootstrap=True"):
        ask(arboleda.ExtraTreesRegressor(5).fit(X, y), X, y)
    with pytest.raises((ValueError, TypeError), match="forest"):
        ask(arboleda.DecisionTreeRegressor().fit(X, y), X, y)
