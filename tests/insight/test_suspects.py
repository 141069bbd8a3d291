import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import load_digits, make_classification

from arboleda import suspect_labels
from arboleda.insight.task import forest_for
from tests.insight.tables import numbers


def test_flipped_labels_come_first_with_the_true_label_suggested():
    X, truth = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    flipped, y = rng.choice(len(truth), 90, replace=False), truth.copy()
    y[flipped] = (y[flipped] + rng.integers(1, 10, 90)) % 10
    suspects = suspect_labels(X, y)
    assert np.isin(suspects[:90], flipped).mean() > 0.85
    assert (suspects.predicted[:50] == truth[suspects[:50]]).mean() > 0.9
    assert (np.diff(suspects.margins) >= 0).all()
    np.testing.assert_array_equal(suspects.labels, y[suspects])
    assert str(suspects).splitlines()[2].startswith(str(suspects[0]))
    assert len(suspects.plot(top=5).data[0].x) == 5


def test_flipped_labels_come_first_in_an_unbalanced_table():
    X, y = make_classification(
        2000, 10, n_informative=5, weights=[0.9], class_sep=2, flip_y=0, random_state=1
    )
    flipped = np.random.default_rng(0).choice(len(y), 60, replace=False)
    y[flipped] = 1 - y[flipped]
    assert np.isin(suspect_labels(X, y)[:60], flipped).mean() > 0.9


def test_the_ordinary_rows_of_a_rare_class_do_not_fill_the_list():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    y = (rng.random(2000) < 1 / (1 + np.exp(2.5 - X[:, 0]))) * 1
    y[:3] = 2
    top = suspect_labels(X, y).labels[:100]
    assert (top == 1).mean() < 0.5
    assert 2 not in top


def test_a_slipped_decimal_point_comes_first():
    X, y = numbers()
    y += 10
    y[[7, 70]] *= 10
    assert set(suspect_labels(X, y)[:2]) == {7, 70}


@pytest.mark.parametrize(
    ("y", "holds_classes"),
    [
        (["a", "b", "c"], True),
        ([True, False, True], True),
        (np.arange(260) % 26, True),
        (pd.Series(np.arange(60) % 30 * 10, dtype="category"), True),
        (np.arange(260) * 500, False),
        (np.random.default_rng(0).poisson(6, 5000), False),
        (np.linspace(0, 1, 50), False),
    ],
)
def test_the_target_decides_the_task_unless_told(y, holds_classes):
    assert is_classifier(forest_for(y)) == holds_classes
    assert is_classifier(forest_for(y, "classification"))
    with pytest.raises(ValueError, match="task must be"):
        forest_for(y, "ranking")
