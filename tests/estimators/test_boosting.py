import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import arboleda
from arboleda import AdaBoostClassifier, AdaBoostRegressor, GradientBoostingRegressor
from tests.estimators.cases import NAMES, answers, small, table

BOOSTED = NAMES[-4:]


def both(name, X, y, weights=None, **options):
    return [getattr(home, name)(**options).fit(X, y, weights) for home in (arboleda, sklearn.ensemble)]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "learner",
    [None, sklearn.tree.DecisionTreeClassifier(max_depth=1, class_weight={1: 1.2}), GaussianNB()],
)
def test_adaboost_matches_scikit_learn_round_for_round(learner, n_classes):
    X, y = table("Classifier", n_classes=n_classes)
    ours, theirs = both("AdaBoostClassifier", X, y, estimator=learner, n_estimators=12, learning_rate=0.7)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))
    assert_allclose(
        list(ours.staged_decision_function(X)), list(theirs.staged_decision_function(X)), atol=1e-9
    )
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)
    assert_allclose(list(ours.staged_score(X, y)), list(theirs.staged_score(X, y)))
    assert_allclose(list(ours.staged_exponential_loss(X, y)), ours.training_error_bound_)
    assert hasattr(ours, "ensemble_") == hasattr(theirs, "feature_importances_")
    if hasattr(ours, "ensemble_"):
        assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize(
    ("name", "n_classes", "options"),
    [
        ("GradientBoostingClassifier", 2, {}),
        ("GradientBoostingClassifier", 2, {"loss": "exponential", "init": "zero"}),
        ("GradientBoostingClassifier", 3, {}),
        ("GradientBoostingClassifier", 3, {"init": GaussianNB(var_smoothing=1)}),
        ("GradientBoostingRegressor", 0, {}),
        ("GradientBoostingRegressor", 0, {"loss": "huber", "alpha": 0.8}),
        ("GradientBoostingRegressor", 0, {"init": LinearRegression()}),
    ],
)
def test_gradient_boosting_matches_scikit_learn_round_for_round(name, n_classes, options):
    X, y = table(name, 300, n_classes=n_classes)
    weights = np.random.default_rng(0).uniform(1, 2, 300)
    ours, theirs = both(name, X, y, weights, n_estimators=8, max_depth=2, min_samples_leaf=15, **options)
    staged = "staged_decision_function" if n_classes else "staged_predict"
    assert_allclose(list(getattr(ours, staged)(X)), list(getattr(theirs, staged)(X)), atol=1e-5)
    assert_allclose(answers(ours, X), answers(theirs, X), atol=1e-5)
    assert_allclose(ours.train_score_, theirs.train_score_, atol=1e-5)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)
    assert_allclose(ours.estimators_[3, 0].predict(X), theirs.estimators_[3, 0].predict(X), atol=1e-5)
    if options.get("init") != "zero":
        assert_allclose(answers(ours.init_, X), answers(theirs.init_, X), atol=1e-5)
    assert hasattr(ours, "ensemble_") != hasattr(options.get("init"), "fit")


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
@pytest.mark.parametrize("learner", [None, LinearRegression()])
def test_adaboost_r2_predicts_its_learners_weighted_median(learner, loss):
    X, y = table()
    model = AdaBoostRegressor(learner, n_estimators=9, loss=loss, random_state=0).fit(X, y)
    each, votes = np.array([one.predict(X) for one in model]), model.estimator_weights_[: len(model)]
    assert_allclose(model.predict(X), np.quantile(each, 0.5, axis=0, weights=votes, method="inverted_cdf"))
    assert model.score(X, y) > 0.5


def test_adaboost_refuses_a_classifier_that_takes_no_weights():
    with pytest.raises(ValueError, match="KNeighborsClassifier doesn't support sample_weight"):
        AdaBoostClassifier(KNeighborsClassifier()).fit(*table("Classifier"))


@pytest.mark.parametrize("name", BOOSTED)
def test_early_stopping_keeps_the_best_round_on_the_users_rows(name):
    (X, y), (X_val, y_val) = table(name), table(name, seed=1)
    model = small(name, n_estimators=400, learning_rate=0.5, n_iter_no_change=6, tol=0)
    curve = model.fit(X, y, X_val=X_val, y_val=y_val).validation_loss_
    assert len(model) == model.n_estimators_ == curve.argmin() + 1 == len(curve) - 6
    plain = small(name, n_estimators=len(model), learning_rate=0.5).fit(X, y)
    assert_array_equal(answers(model, X_val), answers(plain, X_val))
    with pytest.raises(ValueError, match="both X_val and y_val"):
        model.fit(X, y, X_val=X_val)
    with pytest.raises(ValueError, match="In X_val and y_val: X has 2 features"):
        model.fit(X, y, X_val=X_val[:, :2], y_val=y_val)


@pytest.mark.parametrize("name", BOOSTED)
def test_early_stopping_never_trains_on_the_rows_it_holds_out(name):
    X, y = table(name)
    model = small(name, n_estimators=50, n_iter_no_change=3, validation_fraction=0.25).fit(X, y)
    out = model.is_held_out_
    by_hand = small(name, n_estimators=50, n_iter_no_change=3).fit(
        X[~out], y[~out], X_val=X[out], y_val=y[out]
    )
    assert out.sum() == 50
    assert_array_equal(answers(model, X), answers(by_hand, X))


def test_replayed_weights_give_each_rounds_error_after_early_stopping():
    X, y = table("Classifier")
    model = AdaBoostClassifier(n_iter_no_change=20, validation_fraction=0.3, random_state=0).fit(X, y)
    rounds = zip(model.staged_sample_weights(X, y), model, strict=True)
    assert len(model) > 2
    assert_allclose(
        [weights[tree.predict(X) != y].sum() for weights, tree in rounds], model.estimator_errors_
    )


@pytest.mark.parametrize("name", BOOSTED[2:])
def test_a_warm_start_carries_on_as_one_fit_would(name):
    X, y = table(name, n_classes=3)
    whole = small(name, n_estimators=20, subsample=0.7).fit(X, y)
    grown = small(name, subsample=0.7, warm_start=True).fit(X, y).set_params(n_estimators=20).fit(X, y)
    assert_allclose(answers(grown, X), answers(whole, X))
    assert_allclose(grown.train_score_, whole.train_score_)
    assert_allclose(grown.oob_scores_, whole.oob_scores_)
    assert grown.oob_score_ == grown.oob_scores_[-1]


def test_a_monitor_sees_the_model_so_far_and_can_stop_it():
    (X, y), seen = table(), []

    def monitor(index, model, _):
        seen.append((model.train_score_[index], np.mean((model.predict(X) - y) ** 2), len(model.estimators_)))
        return index == 3

    model = GradientBoostingRegressor().fit(X, y, monitor=monitor)
    assert_allclose(seen, np.c_[model.train_score_, model.train_score_, [1, 2, 3, 4]])


@pytest.mark.parametrize(("patience", "step"), [(None, 1), (50, -1)])
def test_a_warm_start_never_validates_on_rows_that_it_has_seen(patience, step):
    X, y = table("Regressor")
    model = GradientBoostingRegressor(n_estimators=3, n_iter_no_change=patience, warm_start=True).fit(X, y)
    model.set_params(n_estimators=6, n_iter_no_change=50)
    with pytest.raises(ValueError, match="rows that the earlier rounds did not see"):
        model.fit(X[::step], y[::step])
    assert len(model.fit(X, y, X_val=X + 1, y_val=y).validation_loss_) == 6


@pytest.mark.parametrize("edges", [[4.3], [-4.3, 4.3]])
@pytest.mark.parametrize("learning_rate", [1.0, 0.2])
def test_adaboost_does_not_stop_while_a_rare_class_grows_likelier(edges, learning_rate):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(6000, 6))
        y = np.digitize(X.sum(axis=1) + rng.normal(size=6000), edges)
        model = AdaBoostClassifier(n_iter_no_change=10, learning_rate=learning_rate, random_state=0)
        model.fit(X[:3000], y[:3000])
        assert roc_auc_score(y[3000:] == len(edges), model.predict_proba(X[3000:])[:, -1]) > 0.75


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("learner", [None, GaussianNB()])
def test_adaboosts_validation_loss_is_the_brier_score(learner, n_classes):
    (X, y), (X_val, y_val) = (table("Classifier", n_classes=n_classes, seed=seed) for seed in (0, 1))
    weights = np.arange(200.0)
    model = small("AdaBoostClassifier", estimator=learner)
    model.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
    expected = [
        brier_score_loss(y_val, shares, sample_weight=weights, scale_by_half=True)
        for shares in model.staged_predict_proba(X_val)
    ]
    assert_allclose(model.validation_loss_, expected)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GradientBoostingRegressor", {"n_estimators": 100, "max_depth": 6}),
        ("HistGradientBoostingRegressor", {"max_iter": 100, "early_stopping": True}),
    ],
)
def test_hubers_shrinking_threshold_does_not_pass_for_progress(name, options):
    rng = np.random.default_rng(0)
    X, noise = rng.random((600, 20)), rng.normal(size=600)
    model = small(name, loss="huber", n_iter_no_change=10, **options).fit(X, noise)
    assert len(model.validation_loss_) < 25
