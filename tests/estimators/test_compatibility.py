"""The estimators beside scikit-learn's own."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.tree
from sklearn.base import is_classifier
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import check_estimator, check_param_validation

import arboleda
from tests.estimators.cases import NAMES, small

DRAWS = "A weight changes a random draw in another way than a repeated row does. scikit-learn's fails too."
EXPECTED_FAILURES = {
    name: {
        "check_sample_weight_equivalence_on_dense_data": DRAWS,
        "check_sample_weight_equivalence_on_sparse_data": DRAWS,
    }
    for name in (
        "RandomForestClassifier",
        "RandomForestRegressor",
        "BaggingClassifier",
        "BaggingRegressor",
    )
}


def theirs(name):
    return getattr(sklearn.tree if hasattr(sklearn.tree, name) else sklearn.ensemble, name)


def parameters(function):
    found = inspect.signature(function).parameters
    return {
        name: p for name, p in found.items() if not (isinstance(p.default, str) and p.default == "deprecated")
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_scikit_learns_checks_pass(name):
    expected = EXPECTED_FAILURES.get(name, {})
    results = check_estimator(small(name), expected_failed_checks=expected, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 45


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXPECTED_FAILURES)
def test_scikit_learn_shares_each_expected_failure(name):
    for check in EXPECTED_FAILURES[name]:
        with pytest.raises(AssertionError, match="not equivalent"):
            getattr(estimator_checks, check)(name, theirs(name)(n_estimators=10))


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_is_checked_and_documented(name):
    model = getattr(arboleda, name)()
    check_param_validation(name, model)
    assert all(f"\n    {parameter} : default=" in type(model).__doc__ for parameter in model.get_params())


@pytest.mark.parametrize("name", NAMES)
def test_calls_written_for_scikit_learn_mean_the_same(name):
    our_class, their_class = getattr(arboleda, name), theirs(name)
    methods = [m for m, f in inspect.getmembers(their_class, inspect.isfunction) if not m.startswith("_")]
    for method in ["__init__", *methods]:
        ours, wanted = parameters(getattr(our_class, method)), parameters(getattr(their_class, method))
        for parameter in wanted.values():
            mine = ours[parameter.name]
            assert (mine.kind, mine.default) == (parameter.kind, parameter.default), (method, parameter)
        positional = [p.name for p in wanted.values() if p.kind == p.POSITIONAL_OR_KEYWORD]
        assert list(ours)[: len(positional)] == positional, method


def public_attributes(model):
    return {name for name in dir(model) if name[0] != "_" and hasattr(model, name)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_fitted_attributes_match_in_name_and_shape(name):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 4)), columns=list("abcd"))
    wanted = {"oob_score": True, "bootstrap": True, "subsample": 0.5, "n_estimators": 7, "random_state": 0}
    options = {key: value for key, value in wanted.items() if key in parameters(theirs(name))}
    ours, reference = getattr(arboleda, name)(**options), theirs(name)(**options)
    y = np.digitize(X.a, [-0.5, 0.5]) if is_classifier(ours) else X.a
    ours.fit(X, y), reference.fit(X, y)

    unfitted = public_attributes(theirs(name)()) - set(dir(theirs(name)))
    for attribute in public_attributes(reference) - unfitted:
        mine, expected = getattr(ours, attribute), getattr(reference, attribute)
        if isinstance(expected, np.ndarray):
            assert (mine.shape, mine.dtype.kind) == (expected.shape, expected.dtype.kind), attribute
        elif isinstance(expected, list):
            assert len(mine) == len(expected), attribute
        elif isinstance(expected, int):
            assert mine == expected, attribute
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function", "apply"):
        if hasattr(reference, method):
            assert getattr(ours, method)(X).shape == getattr(reference, method)(X).shape, method
