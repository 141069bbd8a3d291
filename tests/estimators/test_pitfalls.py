"""Inputs on which tree libraries are known to give wrong answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import arboleda
from arboleda import (
    AdaBoostClassifier,
    BaggingClassifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tests.estimators.cases import ENSEMBLES, NAMES, answers, column, small, table

SEPARABLE = column(range(200)), np.arange(200) >= 100


@pytest.mark.parametrize("x", [1_700_000_000 + np.arange(60), 1e-9 * np.arange(20)])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_features_keep_their_precision(x, wrap):
    X, y = wrap(x[:, None]), np.arange(len(x)) >= len(x) // 2
    assert DecisionTreeClassifier().fit(X, y).score(X, y) == 1


def test_a_value_on_the_threshold_goes_left():
    for k in range(1, 21):
        stump = DecisionTreeClassifier().fit([[k / 10], [k / 10 + 0.1]], [0, 1])
        assert stump.predict([[stump.tree_.threshold[0]]]) == 0


def test_a_shifted_target_keeps_its_cut_and_impurity():
    tree = DecisionTreeRegressor().fit(column(range(100)), 1.7e9 + (np.arange(100) >= 50)).tree_
    assert (tree.threshold[0], tree.impurity[0], tree.node_count) == (49.5, pytest.approx(0.25), 3)


def test_infinite_and_huge_values_are_just_values():
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    assert_array_equal(tree.predict([[-np.inf], [1e300], [np.inf]]), [0, 1, 1])


@pytest.mark.parametrize("name", NAMES)
def test_every_estimator_learns_from_nan_and_infinity(name):
    X, y = column([-np.inf, 0, np.inf, np.nan] * 25), np.array([1, 0, 1, 1] * 25)
    assert_array_equal(
        small(name, **{"n_estimators": 50} if name in ENSEMBLES else {}).fit(X, y).predict(X).round(), y
    )


def test_a_row_of_no_weight_does_not_exist():
    forest = RandomForestRegressor(random_state=0).fit(column(range(10)), range(10), np.arange(10) == 7)
    assert_array_equal(forest.predict(column(range(10))), 7)


def test_only_the_ratios_of_weights_matter():
    forest = RandomForestClassifier(max_samples=0.5, random_state=0)
    plain = forest.fit(*SEPARABLE).predict_proba(SEPARABLE[0])
    assert_array_equal(forest.fit(*SEPARABLE, np.full(200, 1 / 200)).predict_proba(SEPARABLE[0]), plain)


def test_a_light_class_is_still_drawn():
    forest = RandomForestClassifier(class_weight={0: 1, 1: 1000}, random_state=0)
    assert forest.fit(*SEPARABLE).score(*SEPARABLE) > 0.95


@pytest.mark.parametrize("name", NAMES[::3])
@pytest.mark.parametrize(
    ("weight", "cause"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinity"), (0, "zero")]
)
def test_impossible_weights_are_refused(name, weight, cause):
    with pytest.raises(ValueError, match=cause):
        small(name).fit(*SEPARABLE, sample_weight=np.r_[weight, np.full(199, weight != 0)])


def test_rows_that_no_tree_left_out_are_nan_and_unscored():
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        forest = RandomForestRegressor(5, oob_score=True, random_state=0).fit(
            column(range(100)), 1000 + np.arange(100)
        )
    always_drawn = sorted(set.intersection(*map(set, forest.estimators_samples_)))
    assert_array_equal(np.flatnonzero(np.isnan(forest.oob_prediction_)), always_drawn)
    assert forest.oob_score_ > 0.99


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_a_rare_balanced_class_is_often_out_of_bag(class_weight):
    X, y = column(range(1000)), np.arange(1000) >= 980
    forest = RandomForestClassifier(class_weight=class_weight, oob_score=True, random_state=0).fit(X, y)
    assert roc_auc_score(y, forest.oob_decision_function_[:, 1]) > 0.97


def test_a_warm_start_on_shuffled_rows_gives_no_leaked_score():
    X, _ = table()
    y, order = np.random.default_rng(0).integers(2, size=200), np.random.default_rng(1).permutation(200)
    forest = RandomForestClassifier(50, warm_start=True, oob_score=True, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="rows, order, weights and sampling of the earlier fit"):
        forest.set_params(n_estimators=60).fit(X[order], y[order])
    forest.set_params(oob_score=False).fit(X[order], y[order])
    assert not hasattr(forest, "oob_score_")
    for rows in (order, np.arange(200)):
        with pytest.raises(ValueError, match="of the earlier fit"):
            forest.set_params(n_estimators=70, oob_score=True).fit(X[rows], y[rows])


def test_a_column_of_many_levels_does_not_leak_out_of_bag():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"id": rng.integers(400, size=1500).astype(str)}), rng.integers(2, size=1500)
    assert RandomForestClassifier(oob_score=True, random_state=0).fit(X, y).oob_score_ == pytest.approx(
        0.5, abs=0.05
    )


def test_bagged_neighbours_align_a_class_that_some_bags_lack():
    X, y = column([*range(10), *range(100, 110), 50]), ["a"] * 10 + ["c"] * 10 + ["b"]
    bag = BaggingClassifier(KNeighborsClassifier(1), 40, oob_score=True, random_state=0).fit(X, y)
    for shares in (bag.oob_decision_function_, bag.predict_proba(X)):
        assert shares.shape == (21, 3)
        assert_array_equal(shares[:20], [[1, 0, 0]] * 10 + [[0, 0, 1]] * 10)


def test_a_perfect_learner_after_the_first_round_decides_alone():
    n_late = 0
    for seed in range(30):
        X, _ = table(n_rows=40, n_columns=3, seed=seed)
        y, stump = X[:, 0] > 0, DecisionTreeClassifier(max_depth=1, max_features=1)
        model = AdaBoostClassifier(stump, random_state=seed).fit(X, y)
        n_late += len(model) > 1 and model.estimator_errors_[len(model) - 1] == 0
        assert model.score(X, y) == 1
    assert n_late > 5


def test_stumps_on_xor_are_a_clear_error():
    with pytest.raises(ValueError, match="no better than chance"):
        AdaBoostClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


def test_adaboost_is_confident_about_separable_classes():
    X, y = column(range(200)), np.arange(200) // 20
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3)).fit(X, y)
    assert model.predict_proba(X).max(axis=1).min() > 0.9


@pytest.mark.parametrize("learning_rate", [1.0, 1000.0])
def test_adaboost_stays_finite_for_thousands_of_rounds(learning_rate):
    X, y = table(n_rows=300)[0], np.random.default_rng(0).integers(2, size=300)
    model = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=6), n_estimators=2000, learning_rate=learning_rate
    )
    model.fit(X, y)
    for values in (
        model.estimator_weights_,
        model.feature_importances_,
        model.predict_proba(X),
        model.training_error_bound_,
    ):
        assert np.isfinite(values).all()


@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientBoostingClassifier])
def test_boosting_splits_missing_from_present(kind):
    X, y = column([0, 1, np.nan, np.nan]), [0, 0, 1, 1]
    assert kind().fit(X, y).score(X, y) == 1


def test_newton_steps_do_not_explode_on_a_rare_class():
    X, y = table(n_rows=500)[0], np.arange(500) % 100 == 0
    model = GradientBoostingClassifier(subsample=0.5, random_state=0).fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, np.full(500, 0.01))


@pytest.mark.parametrize("name", ENSEMBLES)
def test_threads_do_not_change_a_bit(name):
    X, y = table(name, 3000, 16, n_classes=3)
    assert_array_equal(*(answers(small(name, n_jobs=n_jobs).fit(X, y), X) for n_jobs in (1, 4)))


def test_a_default_tree_takes_the_first_of_identical_columns():
    X, y = table("Classifier")
    for _ in range(30):
        assert arboleda.DecisionTreeClassifier().fit(X[:, [0, 0]], y).tree_.feature.max() == 0


def test_nan_goes_to_the_heavier_child_if_training_had_none():
    tree = DecisionTreeClassifier().fit(column([0, 0, 0, 1]), [0, 0, 0, 1], sample_weight=[1, 1, 1, 100])
    assert tree.predict([[np.nan]]) == 1
