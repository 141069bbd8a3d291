import numpy as np
import pytest
from sklearn import metrics as theirs

from arboleda.methods.calibration import Threshold
from arboleda.study import metrics


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_equal_scikit_learns_with_ties_and_weights(n_classes):
    random = np.random.default_rng(0)
    codes, weights = random.integers(n_classes, size=200), random.uniform(0.1, 5, 200)
    shares = random.multinomial(4, np.ones(n_classes) / n_classes, 200) / 4
    areas = [theirs.roc_auc_score(codes == k, shares[:, k], sample_weight=weights) for k in range(n_classes)]
    assert metrics.auc(codes, shares, weights) == pytest.approx(np.mean(areas))
    assert metrics.log_loss(codes, shares, weights) == pytest.approx(
        theirs.log_loss(codes, shares, sample_weight=weights)
    )
    assert metrics.accuracy(codes, shares, weights) == pytest.approx(
        theirs.accuracy_score(codes, shares.argmax(axis=1), sample_weight=weights)
    )


@pytest.mark.parametrize(
    ("ours", "reference"),
    [
        (metrics.rmse, theirs.root_mean_squared_error),
        (metrics.mae, theirs.mean_absolute_error),
        (metrics.r2, theirs.r2_score),
    ],
)
def test_number_metrics_equal_scikit_learns(ours, reference):
    y, predicted, weights = np.random.default_rng(0).uniform(1, 5, (3, 50))
    assert ours(y, predicted, weights) == pytest.approx(reference(y, predicted, sample_weight=weights))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_other_class_metrics_equal_scikit_learns(n_classes):
    random = np.random.default_rng(0)
    codes, weights = random.integers(n_classes, size=200), random.uniform(0.1, 5, 200)
    shares = random.multinomial(5, np.ones(n_classes) / n_classes, 200) / 5
    given, average = {"sample_weight": weights}, "binary" if n_classes == 2 else "macro"
    scores = shares[:, 1] if n_classes == 2 else shares
    expected = {
        "average_precision": theirs.average_precision_score(codes, scores, **given),
        "brier": theirs.brier_score_loss(codes, scores, **given),
        "f1": theirs.f1_score(codes, shares.argmax(axis=1), average=average, **given),
        "balanced_accuracy": theirs.balanced_accuracy_score(codes, shares.argmax(axis=1), **given),
    }
    assert {name: metrics.measure(name, codes, shares, weights) for name in expected} == pytest.approx(
        expected
    )


def test_a_metric_follows_the_positive_class_and_the_threshold():
    codes, first = np.array([0, 0, 1, 1, 1]), np.array([0.9, 0.3, 0.4, 0.2, 0.1])
    rows = codes, np.column_stack([first, 1 - first]), np.ones(5)
    assert metrics.measure("average_precision", *rows, positive=0) == pytest.approx((1 + 2 / 3) / 2)
    assert metrics.measure("f1", *rows, 0, Threshold(0, 0.3)) == pytest.approx(4 / 5)


def test_scikit_learns_names_stand_for_ours():
    names = {"roc_auc": "auc", "neg_log_loss": "log_loss", "neg_brier_score": "brier", "f1_score": "f1"}
    assert {name: metrics.metric_named(name, "classification") for name in names} == names
    assert metrics.metric_named("neg_root_mean_squared_error", "regression") == "rmse"


def test_auc_ranks_probabilities_that_round_to_one():
    shares = np.array([[1e-20, 1.0], [1e-30, 1.0]])
    assert metrics.auc(np.array([0, 1]), shares, np.ones(2)) == 1


def test_rows_of_one_value_define_neither_auc_nor_r2():
    assert np.isnan(metrics.auc(np.array([1, 1]), np.eye(2), np.ones(2)))
    assert np.isnan(metrics.r2(np.array([0.1] * 3), np.zeros(3), np.ones(3)))
