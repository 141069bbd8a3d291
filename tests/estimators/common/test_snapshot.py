"""A call that overlaps a fit answers from one model. Here the fit happens while the call reads its X."""

import inspect
import pickle
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import arboleda
from arboleda.methods.ensemble import Ensemble
from tests.estimators.cases import NAMES, small, table

CASES = [
    *((name, {}) for name in NAMES),
    ("RandomForestQuantileRegressor", {"n_estimators": 20}),
    ("BaggingClassifier", {"estimator": LogisticRegression(), "max_features": 3}),
    ("AdaBoostRegressor", {"estimator": LinearRegression()}),
    ("GradientBoostingClassifier", {"init": LogisticRegression()}),
]


class Interrupting:
    """A table that runs `action` when it is first read."""

    def __init__(self, X, action):
        self.X, self.pending = X, [action]

    def __array__(self, dtype=None, copy=None):
        while self.pending:
            self.pending.pop()()
        return self.X

    def __getitem__(self, rows):
        return self.X[rows]


def tables(name):
    return table(name, 100), table(name, 80, n_columns=7, n_classes=3, seed=1)


def questions(model):
    """Every public method that answers about a table."""
    for name, _ in inspect.getmembers(type(model), inspect.isfunction):
        is_question = name[0] != "_" and name not in ("fit", "cost_complexity_pruning_path")
        if is_question and hasattr(model, name):
            parameters = inspect.signature(getattr(model, name)).parameters
            if "X" in parameters:
                yield getattr(model, name), "y" in parameters


def content(answer):
    return pickle.dumps(list(answer) if isinstance(answer, Iterator) else answer)


@pytest.mark.parametrize(("name", "options"), CASES)
def test_every_method_answers_from_the_model_that_it_began_with(name, options):
    (X, y), other = tables(name)
    model = small(name, **options)
    methods = list(questions(model))
    assert len(methods) >= 2
    for method, takes_y in methods:
        model.fit(X, y)
        expected, rows = content(method(X, *[y][:takes_y])), Interrupting(X, lambda: model.fit(*other))
        assert content(method(rows, *[y][:takes_y])) == expected, method.__name__
        assert model.n_features_in_ == 7


@pytest.mark.parametrize("name", NAMES[-4:])
def test_rounds_that_are_read_later_come_from_the_model_that_was_asked(name):
    (X, y), other = tables(name)
    model = small(name)
    for method, takes_y in questions(model):
        if method.__name__.startswith("staged"):
            model.fit(X, y)
            expected, rounds = content(method(X, *[y][:takes_y])), method(X, *[y][:takes_y])
            model.fit(*other)
            assert content(rounds) == expected, method.__name__


@pytest.mark.parametrize(
    "ask",
    [
        lambda model, X, y: arboleda.shap_values(model, X),
        lambda model, X, y: arboleda.permutation_importance(model, X, y, random_state=0),
        lambda model, X, y: arboleda.suspect_labels(X, y, forest=model),
        arboleda.unbiased_importance,
        arboleda.oob_curve,
        arboleda.diagnose,
    ],
)
def test_insight_is_about_the_model_that_it_began_with(ask):
    (X, y), other = tables("Classifier")
    model = small("RandomForestClassifier", n_estimators=30).fit(X, y)
    expected = repr(ask(model, X, y))
    assert repr(ask(model, Interrupting(X, lambda: model.fit(*other)), y)) == expected


def test_a_view_of_the_old_model_is_not_left_on_the_new_one(monkeypatch):
    first, other = tables("Regressor")
    model, importances = small("RandomForestRegressor").fit(*first), Ensemble.importances
    with monkeypatch.context() as patch:
        patch.setattr(Ensemble, "importances", lambda old: (model.fit(*other), importances(old))[1])
        assert len(model.feature_importances_) == 5
    assert len(model.feature_importances_) == 7


def test_a_loss_set_for_the_next_fit_does_not_change_the_present_model():
    X, y = table("Classifier")
    model = small("GradientBoostingClassifier", init=LogisticRegression()).fit(X, y)
    before = model.predict_proba(X)
    np.testing.assert_array_equal(model.set_params(loss="exponential").predict_proba(X), before)


@pytest.mark.parametrize("name", ["RandomForestClassifier", "GradientBoostingRegressor"])
def test_threads_that_predict_during_many_fits_see_only_whole_models(name):
    X, y = table(name, 60)
    targets, model = [y, table(name, 60, n_classes=3, seed=1)[1] + 5], small(name)
    whole = [model.fit(X, target).predict(X).tolist() for target in targets]
    interval, seen = sys.getswitchinterval(), []
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(1) as pool:
            fits = pool.submit(lambda: [model.fit(X, target) for target in targets * 20])
            while not fits.done():
                seen.append(model.predict(X).tolist())
            fits.result()
    finally:
        sys.setswitchinterval(interval)
    assert all(answer in whole for answer in seen)
