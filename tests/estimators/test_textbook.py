"""The worked examples of a course on tree ensembles, through the public classes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate, train_test_split

from arboleda import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from tests.estimators.cases import column

RAM, PRICE = column([4, 4, 8, 8, 16, 16]), np.array([6500, 7200, 10500, 12000, 21000, 24000.0])
TEN, SIGNS = column(range(1, 11)), np.array([1, 1, 1, -1, -1, -1, 1, 1, 1, -1])


def test_a_stump_on_laptops_cuts_at_twelve():
    tree = DecisionTreeRegressor(max_depth=1).fit(RAM, PRICE).tree_
    squares = tree.impurity * tree.weighted_n_node_samples
    assert tree.threshold[0] == 12
    assert_allclose(tree.value.ravel(), [13533.33, 9050, 22500], rtol=1e-6)
    assert_allclose([squares[0], squares[1:].sum()], [266.43e6, 25.23e6], rtol=1e-4)


def test_a_stump_on_a_bootstrap_of_laptops_misses_the_rows_left_out():
    stump = DecisionTreeRegressor(max_depth=1).fit(RAM, PRICE, sample_weight=[2, 0, 1, 1, 0, 2])
    assert stump.tree_.threshold[0] == 12
    assert_allclose((PRICE - stump.predict(RAM))[[1, 4]], [-1675, -3000])


def test_the_stump_is_pruned_at_its_gain_over_the_total_weight():
    path = DecisionTreeRegressor(max_depth=1).cost_complexity_pruning_path(RAM, PRICE)
    assert_allclose(path.ccp_alphas, [0, 40.2e6], rtol=1e-3)
    pruned = [DecisionTreeRegressor(ccp_alpha=alpha).fit(RAM, PRICE) for alpha in (40.1e6, 40.3e6)]
    assert [tree.get_n_leaves() for tree in pruned] == [2, 1]


def test_a_third_of_six_rows_stays_out_of_a_bag():
    samples = BaggingRegressor(n_estimators=2000, random_state=0).fit(RAM, PRICE).estimators_samples_
    assert np.mean([1 - len(set(rows)) / 6 for rows in samples]) == pytest.approx(0.335, abs=0.01)


def noisy_sine(n, seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 10, n)).round(2)
    return column(x), (2 * np.sin(x) + 0.3 * x + rng.normal(0, 0.6, n)).round(2)


def squared_error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


@pytest.mark.parametrize(
    ("depth", "errors"),
    [(1, (1.326, 1.317)), (2, (0.552, 0.772)), (4, (0.118, 0.554)), (None, (0.002, 0.623))],
)
def test_deeper_trees_overfit_the_noisy_sine(depth, errors):
    training, test = noisy_sine(40, 11), noisy_sine(300, 12)
    tree = DecisionTreeRegressor(max_depth=depth).fit(*training)
    assert_allclose([squared_error(tree, *training), squared_error(tree, *test)], errors, atol=6e-4)


def test_bagging_beats_every_single_tree_on_the_noisy_sine():
    (X, y), test = noisy_sine(40, 11), noisy_sine(300, 12)
    bags = [BaggingRegressor(n_estimators=200, oob_score=True, random_state=s).fit(X, y) for s in range(10)]
    assert np.mean([(bag.oob_prediction_ - y) ** 2 for bag in bags]) == pytest.approx(0.541, abs=0.015)
    assert np.mean([squared_error(bag, *test) for bag in bags]) == pytest.approx(0.498, abs=0.007)


@pytest.mark.parametrize("criterion", ["gini", "error"])
def test_three_rounds_of_adaboost_on_ten_points(criterion):
    stump = DecisionTreeClassifier(max_depth=1, criterion=criterion)
    model = AdaBoostClassifier(stump, n_estimators=3).fit(TEN, SIGNS)
    assert [tree.tree_.threshold[0] for tree in model.estimators_] == [3.5, 9.5, 6.5]
    assert_allclose(model.estimator_errors_, [0.3, 0.2143, 0.1818], atol=1e-4)
    assert_allclose(model.alphas_, [0.4236, 0.6496, 0.7520], atol=1e-4)
    assert_allclose(model.estimator_weights_, 2 * model.alphas_)
    assert [(predicted != SIGNS).sum() for predicted in model.staged_predict(TEN)] == [3, 3, 0]

    weights = list(model.staged_sample_weights(TEN, SIGNS))
    assert_allclose(weights[1], [0.0714] * 6 + [0.1667] * 3 + [0.0714], atol=1e-4)
    for tree, after in zip(model.estimators_, weights[1:], strict=False):
        assert after[tree.predict(TEN) != SIGNS].sum() == pytest.approx(0.5)

    F = np.diff(model.predict_log_proba(TEN)).ravel() / 2
    assert_allclose(F, [0.321] * 3 + [-0.526] * 3 + [0.978] * 3 + [-0.321], atol=1e-3)
    losses = list(model.staged_exponential_loss(TEN, SIGNS))
    assert_allclose(losses, model.training_error_bound_)
    assert losses[0] > losses[1] > losses[2] == pytest.approx(np.exp(-SIGNS * F).mean())


@pytest.mark.parametrize(
    ("model", "accuracy", "auc", "slack"),
    [
        (DecisionTreeClassifier(random_state=0), 0.927, 0.923, (0.015, 0.015)),
        (BaggingClassifier(n_estimators=300, random_state=0), 0.954, 0.990, (0.01, 0.004)),
        (RandomForestClassifier(300, random_state=0), 0.960, 0.991, (0.01, 0.004)),
        (AdaBoostClassifier(n_estimators=300, random_state=0), 0.972, 0.996, (0.01, 0.004)),
        (GradientBoostingClassifier(random_state=0), 0.960, 0.993, (0.01, 0.004)),
    ],
)
def test_cross_validated_scores_on_breast_cancer(model, accuracy, auc, slack):
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    scores = cross_validate(
        model, *load_breast_cancer(return_X_y=True), cv=folds, scoring=["accuracy", "roc_auc"]
    )
    assert scores["test_accuracy"].mean() == pytest.approx(accuracy, abs=slack[0])
    assert scores["test_roc_auc"].mean() == pytest.approx(auc, abs=slack[1])


def test_the_out_of_bag_score_is_near_the_test_score_on_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    forest = RandomForestClassifier(500, oob_score=True, random_state=0).fit(X, y)
    assert forest.oob_score_ == pytest.approx(0.965, abs=0.01)
    assert forest.score(X_test, y_test) == pytest.approx(0.953, abs=0.012)


def test_early_stopping_beats_boosting_on_into_flipped_labels():
    fresh, gains = make_moons(2000, noise=0.25, random_state=99), []
    for seed in range(20):
        X, y = make_moons(300, noise=0.25, random_state=seed)
        y[np.random.default_rng(seed).choice(300, 60, replace=False)] ^= 1
        model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=300, random_state=seed)
        to_the_end = model.fit(X, y).score(*fresh)
        gains.append(model.set_params(n_iter_no_change=20).fit(X, y).score(*fresh) - to_the_end)
    assert np.mean(gains) > 0.01
