"""A constraint that names its columns gives the model of the same constraint by position."""

import numpy as np
import pandas as pd
import pytest

import arboleda
from tests.estimators.cases import HISTOGRAM, NAMES, answers, small, table

BY_NAME, BY_POSITION = {"b": -1, 3: 1}, [0, -1, 0, 1, 0]


def frame(name="Regressor"):
    X, y = table(name)
    return pd.DataFrame(X, columns=list("abcde")), y


def constrained(name, constraints):
    if "monotonic_cst" in small(name).get_params():
        return small(name, monotonic_cst=constraints)
    tree = arboleda.DecisionTreeRegressor(max_depth=3, monotonic_cst=constraints)
    return small(name, estimator=tree, **{"max_features": 3} if name.startswith("Bagging") else {})


@pytest.mark.parametrize("name", [*NAMES[:8], *HISTOGRAM, "BaggingRegressor", "AdaBoostRegressor"])
def test_monotonic_constraints(name, tmp_path):
    X, y = frame(name)
    named, listed, free = (constrained(name, one).fit(X, y) for one in (BY_NAME, BY_POSITION, None))
    arboleda.save(named, tmp_path / "model")
    np.testing.assert_array_equal(answers(arboleda.load(tmp_path / "model"), X), answers(listed, X))
    assert not np.array_equal(answers(named, X), answers(free, X))
    if name not in HISTOGRAM:
        twin = arboleda.to_sklearn(named).get_params()
        assert twin.get("monotonic_cst", twin.get("estimator__monotonic_cst")) == BY_POSITION


def test_a_warm_start_compares_constraints_however_they_are_written():
    X, y = frame()
    forest = small("RandomForestRegressor", monotonic_cst=BY_POSITION, warm_start=True).fit(X, y)
    assert len(forest.set_params(monotonic_cst=BY_NAME, n_estimators=12).fit(X, y)) == 12
    with pytest.raises(ValueError, match="cannot be kept"):
        forest.set_params(monotonic_cst={"a": 1}, n_estimators=14).fit(X, y)


def test_a_bag_does_not_draw_columns_for_another_learner_with_a_dict_of_constraints():
    learner = arboleda.HistGradientBoostingRegressor(monotonic_cst={0: 1})
    with pytest.raises(ValueError, match="would fall on other columns"):
        arboleda.BaggingRegressor(learner, max_features=3).fit(*frame())


def test_a_quantile_forest_refuses_a_dict_only_if_it_constrains():
    arboleda.RandomForestQuantileRegressor(20, monotonic_cst={"a": 0}).fit(*frame())
    with pytest.raises(ValueError, match="cannot keep monotonic_cst"):
        arboleda.RandomForestQuantileRegressor(20, monotonic_cst={0: 1}).fit(*frame())


def test_interaction_constraints():
    X, y = frame()
    named, listed, free = (
        small(HISTOGRAM[1], interaction_cst=groups).fit(X, y).predict(X)
        for groups in ([("a", "c"), {"b", 3}], [[0, 2], [1, 3]], None)
    )
    np.testing.assert_array_equal(named, listed)
    assert not np.array_equal(named, free)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"monotonic_cst": {"z": 1}}, "names the column 'z', but X has no such column"),
        ({"monotonic_cst": {"a": "+"}}, "must be either -1, 0 or 1"),
        ({"monotonic_cst": {5: 1}}, "positions from 0 to 4"),
        ({"monotonic_cst": {"a": 1, 0: -1}}, "gives the column 0 two directions"),
        ({"interaction_cst": [["a", "z"]]}, "interaction_cst names the column 'z'"),
        ({"interaction_cst": ["ab", "c"]}, "a sequence of tuples or lists"),
    ],
)
def test_a_bad_constraint_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        small(HISTOGRAM[1], **options).fit(*frame())


def test_names_need_a_table_that_has_them():
    with pytest.raises(ValueError, match="X has no column names"):
        small("DecisionTreeRegressor", monotonic_cst={"a": 1}).fit(*table())
