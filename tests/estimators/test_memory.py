"""With many classes, a matrix of rows by classes dwarfs the table, so few may exist at once."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

import arboleda
from arboleda.methods import ensemble

N_ROWS, N_CLASSES = 4000, 1000
X = np.random.default_rng(0).random((N_ROWS, 2))
Y = X[:, 0].argsort().argsort() % N_CLASSES
SHALLOW = arboleda.DecisionTreeClassifier(max_depth=3)

BAGS = [
    arboleda.RandomForestClassifier(30, max_depth=3),
    arboleda.BaggingClassifier(SHALLOW, 30),
    arboleda.BaggingClassifier(DummyClassifier(), 30),
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that a table of this size is many blocks, as a large one is."""
    monkeypatch.setattr(ensemble, "_SCORES_AT_ONCE", 100 * N_CLASSES)


def peak_in_matrices(call):
    call()  # Kernels load, and predictors are built, on first use.
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / (N_ROWS * N_CLASSES * 8)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "model",
    [
        SHALLOW,
        *(clone(bag).set_params(n_estimators=2) for bag in BAGS),
        arboleda.AdaBoostClassifier(SHALLOW, n_estimators=2),
        arboleda.AdaBoostClassifier(arboleda.RandomForestClassifier(2, max_depth=3), n_estimators=2),
        arboleda.GradientBoostingClassifier(n_estimators=1, max_depth=1),
        arboleda.GradientBoostingClassifier(n_estimators=1, max_depth=1, init=DummyClassifier()),
    ],
)
def test_predict_and_score_hold_no_such_matrix(model):
    model = clone(model).set_params(random_state=0).fit(X, Y)
    assert peak_in_matrices(lambda: (model.predict(X), model.score(X, Y))) < 0.25
    likeliest = model.predict_proba(X).argmax(axis=1)
    assert_array_equal(model.predict(X), likeliest)
    assert_array_equal(model.predict(sparse.csc_array(X)), likeliest)


@pytest.mark.parametrize("model", BAGS)
def test_an_out_of_bag_score_holds_one(model):
    model = clone(model).set_params(oob_score=True, random_state=0)
    assert peak_in_matrices(lambda: model.fit(X, Y)) < 1.25
    assert model.oob_score_ == np.mean(model.oob_decision_function_.argmax(axis=1) == Y)


def test_gradient_boosting_holds_one():
    model = arboleda.GradientBoostingClassifier(n_estimators=1, max_depth=1)
    assert peak_in_matrices(lambda: model.fit(X, Y)) < 1.5
