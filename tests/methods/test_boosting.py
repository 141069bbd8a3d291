import numpy as np
import pytest
from sklearn import ensemble, tree

from arboleda.engine.boosting.derivatives import Softmax
from arboleda.methods import fit_adaboost, fit_gradient_boosting
from arboleda.methods.adaboost import Reweighting, error_bounds, staged_weights
from arboleda.methods.problem import Problem
from arboleda.methods.stopping import EarlyStopping

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 4)).astype(np.float32)
NUMBERS = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=400)
# Unequal weights keep the first round's cuts from tying.
UNTIED = rng.uniform(1, 2, 400)
TWO, THREE = (NUMBERS > 0).astype(int), np.digitize(NUMBERS, [-1, 1])


@pytest.mark.parametrize("y", [TWO, THREE])
def test_adaboost_votes_as_scikit_learn_does(y):
    theirs = ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=1), n_estimators=30).fit(X, y)
    ours = fit_adaboost(X, y, n_estimators=30)
    np.testing.assert_allclose(ours.tree_weights, theirs.estimator_weights_)
    for scores, expected in zip(ours.staged_scores(X), theirs.staged_predict(X), strict=True):
        np.testing.assert_array_equal(ours.decide(scores), expected)


@pytest.mark.parametrize(("y", "loss"), [(TWO, "log_loss"), (TWO, "exponential"), (THREE, "log_loss")])
def test_gradient_boosting_gives_scikit_learns_probabilities(y, loss):
    options = {"loss": loss, "n_estimators": 15, "min_samples_leaf": 10}
    theirs = ensemble.GradientBoostingClassifier(**options).fit(X, y, UNTIED)
    np.testing.assert_allclose(
        fit_gradient_boosting(X, y, sample_weight=UNTIED, **options).predict_proba(X), theirs.predict_proba(X)
    )


@pytest.mark.parametrize(
    ("loss", "depth"), [("squared_error", 3), ("huber", 3), ("absolute_error", 1), ("quantile", 1)]
)
def test_gradient_boosting_gives_scikit_learns_numbers(loss, depth):
    options = {"loss": loss, "n_estimators": 10, "max_depth": depth, "min_samples_leaf": 10}
    theirs = ensemble.GradientBoostingRegressor(**options).fit(X, NUMBERS)
    np.testing.assert_allclose(fit_gradient_boosting(X, NUMBERS, **options).predict(X), theirs.predict(X))


@pytest.mark.parametrize("n_rows", [3, 100])
def test_the_vector_log_loss_is_accurate_to_rounding(n_rows):
    scores, classes = rng.normal(size=(3, n_rows)) * 30, rng.integers(0, 3, n_rows)
    logs = scores - np.logaddexp.reduce(scores)
    softmax = Softmax(classes.astype(float), scores)
    losses, (negative_gradients, _) = softmax.losses, softmax.derivatives(range(3))
    np.testing.assert_allclose(losses, -logs[classes, np.arange(n_rows)], atol=1e-13)
    np.testing.assert_allclose(negative_gradients, np.eye(3)[classes].T - np.exp(logs), atol=1e-13)


def test_after_a_round_its_mistakes_hold_half_the_weight_and_the_bound_is_the_exponential_loss():
    model = fit_adaboost(X, TWO, n_estimators=8)
    predictions = [model[t].predict(X) for t in range(8)]
    weights = list(staged_weights(Reweighting(Problem.of(X, TWO)), predictions, model.tree_weights))
    for after, predicted in zip(weights[1:], predictions, strict=False):
        assert after[predicted != TWO].sum() == pytest.approx(0.5)
    errors = [w[predicted != TWO].sum() for w, predicted in zip(weights, predictions, strict=True)]
    losses = [np.exp(-(2 * TWO - 1) * scores[:, 0] / 2).mean() for scores in model.staged_scores(X)]
    np.testing.assert_allclose(error_bounds(errors, model.tree_weights), losses)


@pytest.mark.parametrize("fit", [fit_adaboost, fit_gradient_boosting])
@pytest.mark.parametrize("y", [TWO, THREE, NUMBERS])
@pytest.mark.parametrize("learning_rate", [1e-300, 50.0, 1e300])
def test_scores_stay_finite_at_any_learning_rate(fit, y, learning_rate):
    model = fit(X, y, learning_rate=learning_rate, n_estimators=12, max_depth=2, seed=0)
    assert np.isfinite(model.scores(X)).all()
    assert np.isfinite(model.importances()).all()


@pytest.mark.parametrize("fit", [fit_adaboost, fit_gradient_boosting])
@pytest.mark.parametrize("y", [TWO, NUMBERS])
def test_early_stopping_keeps_the_best_round(fit, y):
    stopping = EarlyStopping(Problem.of(X[300:], y[300:]), patience=5)
    model = fit(X[:300], y[:300], n_estimators=200, max_depth=3, learning_rate=0.5, stopping=stopping, seed=0)
    assert len(model) == np.argmin(stopping.curve) + 1 < len(stopping.curve) < 200


def test_gradient_boosting_takes_targets_and_weights_of_any_size():
    plain = fit_gradient_boosting(X, NUMBERS, n_estimators=5, seed=0)
    huge = fit_gradient_boosting(
        X, NUMBERS * 1e200, sample_weight=np.full(400, 1e307), n_estimators=5, seed=0
    )
    np.testing.assert_allclose(huge.predict(X), plain.predict(X) * 1e200)


def test_a_target_in_small_units_does_not_stop_early():
    def rounds_kept(y):
        stopping = EarlyStopping(Problem.of(X[300:], y[300:]), patience=5)
        return len(fit_gradient_boosting(X[:300], y[:300], max_depth=2, stopping=stopping, seed=0))

    assert rounds_kept(NUMBERS * 1e-4) == rounds_kept(NUMBERS / 4) > 10


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_early_stopping_refuses_targets_whose_squares_do_not_exist(scale):
    with pytest.raises(ValueError, match="Rescale y"):
        EarlyStopping(Problem.of(X, NUMBERS * scale), patience=3)
