import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.metrics import log_loss, precision_score, recall_score

import arboleda
from arboleda import calibrate, with_threshold
from arboleda.insight.ranked_rows import ThresholdCurve, gains, reliability
from arboleda.study.decide.calibration import fit_calibration
from arboleda.study.decide.goal import Goal
from arboleda.study.decide.threshold import choose_threshold
from arboleda.study.held_out import HeldOut


def campaign(n=2000, seed=0):
    """About one row in eight buys, with a known probability. The rare class sorts first."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    truth = 1 / (1 + np.exp(2.8 - 1.5 * X[:, 0] - 0.5 * X[:, 1]))
    return X, np.where(rng.random(n) < truth, "buys", "passes"), truth


(X, y, _), (X_NEW, Y_NEW, TRUTH) = campaign(), campaign(10_000, seed=1)
FOREST = arboleda.RandomForestClassifier(60, oob_score=True, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        FOREST,
        arboleda.DecisionTreeClassifier(),
        arboleda.AdaBoostClassifier(),
        arboleda.HistGradientBoostingClassifier(max_iter=40, learning_rate=0.5),
    ],
)
def test_calibrated_probabilities_hold_on_new_rows(model):
    calibrated = calibrate(model, X, y)
    assert not hasattr(model, "classes_")
    before, after = clone(model).fit(X, y).predict_proba(X_NEW), calibrated.predict_proba(X_NEW)
    assert log_loss(Y_NEW, after) < min(log_loss(Y_NEW, before), log_loss(Y_NEW == "buys", 0 * TRUTH + 0.125))
    assert after.min() > 0
    table = reliability(Y_NEW == "buys", after[:, 0], np.ones(len(Y_NEW)), 5)
    np.testing.assert_allclose(table.predicted, table.observed, atol=0.06)
    assert (np.diff(after[before[:, 0].argsort(), 0]) > -1e-12).all()
    np.testing.assert_array_equal(calibrated.predict(X_NEW), calibrated.classes_[after.argmax(axis=1)])


def test_a_calibration_undoes_a_known_distortion():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1, 2, 3], 20_000)
    codes, distorted = (rng.random((20_000, 1)) > truth.cumsum(axis=1)).sum(axis=1), truth**3 * [1, 2, 5]
    distorted /= distorted.sum(axis=1, keepdims=True)
    calibration = fit_calibration(HeldOut(codes, distorted, np.ones(20_000)), has_floor=False)
    np.testing.assert_allclose(calibration(distorted), truth, atol=0.02)


def test_on_noise_every_row_gets_nearly_the_base_rate():
    noise = np.random.default_rng(0).permutation(y)
    probabilities = calibrate(FOREST, X, noise).predict_proba(X_NEW)[:, 0]
    assert np.abs(probabilities - np.mean(y == "buys")).mean() < 0.015


def test_a_threshold_meets_its_goal_on_new_rows():
    flagged = calibrate(FOREST, X, y, recall=0.8).predict(X_NEW)
    assert recall_score(Y_NEW, flagged, pos_label="buys") == pytest.approx(0.8, abs=0.05)
    flagged = calibrate(FOREST, X, y, precision=0.4).predict(X_NEW)
    assert precision_score(Y_NEW, flagged, pos_label="buys") == pytest.approx(0.4, abs=0.05)
    model = calibrate(FOREST, scipy.sparse.coo_array(X), y, miss_cost=18, false_alarm_cost=2)
    assert (model.positive_class_, model.threshold_) == ("buys", pytest.approx(0.1, abs=0.06))


def test_class_weights_become_costs():
    weighted = calibrate(arboleda.DecisionTreeClassifier(max_depth=3, class_weight="balanced"), X, y)
    assert recall_score(Y_NEW, weighted.predict(X_NEW), pos_label="buys") > 0.6
    assert weighted.predict_proba(X_NEW)[:, 0].mean() == pytest.approx(TRUTH.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        (Goal(recall=0.5), 0.65),
        (Goal(recall=1), 0.25),
        (Goal(precision=0.75), 0.5),
        (Goal(miss_cost=5), 0.25),
        (Goal(false_alarm_cost=5), 0.75),
    ],
)
def test_thresholds_by_hand(goal, expected):
    second = np.array([0.8, 0.7, 0.7, 0.6, 0.4, 0.3, 0.2])
    rows = HeldOut(np.array([1, 1, 0, 1, 0, 1, 0]), np.column_stack([1 - second, second]), np.ones(7))
    assert choose_threshold(goal, 1, rows).probability == pytest.approx(expected)


def test_each_threshold_flags_the_rows_that_the_curve_says():
    probabilities = np.array([1.0, 0.5, np.nextafter(0.5, 1), 0.5, 0.0])
    curve = ThresholdCurve.of(np.arange(5) < 2, probabilities, np.ones(5))
    assert [(probabilities >= threshold).sum() for threshold in curve.thresholds] == curve.flagged.tolist()


def test_gains_share_out_ties_and_follow_weights():
    assert gains(np.arange(10) < 2, np.full(10, 0.2), np.ones(10)).lift == pytest.approx(np.ones(10))
    table = gains(np.array([True, False, True]), np.array([0.9, 0.5, 0.1]), np.array([3.0, 4, 1]), 2)
    assert (table.share_found.tolist(), table.precision.tolist()) == ([0.75, 1], [0.75, 0.5])


def test_a_threshold_can_be_overruled_and_leaves_with_the_trees_that_it_was_for():
    model = calibrate(FOREST, X, y, recall=0.8)
    other = with_threshold(model, 0.9, positive="passes")
    np.testing.assert_array_equal(other.predict(X_NEW) == "passes", model.predict_proba(X_NEW)[:, 1] >= 0.9)
    assert (model.positive_class_, with_threshold(model, None).threshold_) == ("buys", None)
    model.set_params(warm_start=True, n_estimators=61).fit(X, y)
    assert (model.threshold_, model.predict_proba(X_NEW).min()) == (None, 0)


def test_a_model_that_calibrates_itself_gets_only_a_threshold(monkeypatch):
    monkeypatch.setattr(arboleda.RandomForestClassifier, "_calibrates_itself", True)
    model = calibrate(FOREST, X, y, recall=0.8)
    assert model.ensemble_.calibration is None
    assert recall_score(y == "buys", model.oob_decision_function_[:, 0] >= model.threshold_) >= 0.8


@pytest.mark.parametrize(
    ("labels", "goal", "message"),
    [
        (y, {"precision": 0.99}, "The most is 0."),
        (y, {"recall": 0.5, "miss_cost": 2}, "either `miss_cost` or `recall`"),
        (y, {"recall": 80}, "such as 0.8"),
        (y, {"miss_cost": np.nan}, "above 0"),
        (y, {"recall": 0.5, "positive": "buy"}, "Did you mean 'buys'"),
        (np.arange(2000) % 3, {"recall": 0.5}, "for two classes"),
    ],
)
def test_a_mistake_is_named(labels, goal, message):
    with pytest.raises(ValueError, match=message):
        calibrate(FOREST, X, labels, **goal)
