"""An ensemble's members have the parameters that they were grown with."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import arboleda
from arboleda import BaggingRegressor, DecisionTreeRegressor, RandomForestRegressor
from tests.estimators.cases import ENSEMBLES, small, table

FORESTS = ENSEMBLES[:4]


def assert_same_tree(one, other):
    assert_array_equal(one.tree_.feature, other.tree_.feature)
    assert_allclose(one.tree_.value, other.tree_.value, atol=1e-12)


@pytest.mark.parametrize("name", FORESTS)
@pytest.mark.parametrize("categorical", [None, [4]])
def test_a_clone_of_a_member_grows_the_same_tree_from_its_rows(name, categorical):
    X, y = table(name)
    X[:, 4] = X[:, 4].round() + 5
    options = {"max_features": 2, "categorical_features": categorical}
    forest = small(name, n_estimators=3, bootstrap=True, max_samples=0.5, **options).fit(X, y)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert_same_tree(clone(tree).fit(X, y, np.bincount(rows, minlength=len(y))), tree)


def test_a_bagged_tree_has_the_constraints_of_its_own_columns():
    (X, y), directions = table(), np.array([1, -1, 0, 0, 1])
    learner = DecisionTreeRegressor(max_depth=3, monotonic_cst=directions)
    bag = BaggingRegressor(learner, 4, max_features=3, random_state=0).fit(X, y)
    for tree, rows, columns in zip(bag, bag.estimators_samples_, bag.estimators_features_, strict=True):
        assert tree.monotonic_cst == directions[columns].tolist()
        assert_same_tree(clone(tree).fit(X[:, columns], y, np.bincount(rows, minlength=len(y))), tree)


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest_names_its_tree_and_the_parameters_that_it_hands_on(name):
    forest = small(name, max_depth=2, min_samples_leaf=3, random_state=None)
    by_hand = forest.estimator.set_params(**{key: getattr(forest, key) for key in forest.estimator_params})
    assert repr(by_hand) == repr(forest.fit(*table(name)).estimator_)
    assert "estimator" not in forest.get_params()


@pytest.mark.parametrize("name", ENSEMBLES)
@pytest.mark.parametrize("random_state", [None, 0])
def test_each_member_has_a_seed_of_its_own(name, random_state):
    model = small(name, n_estimators=4, random_state=random_state).fit(*table(name))
    seeds = {tree.random_state for tree in np.ravel(model.estimators_)}
    assert len(seeds) == 4
    assert all(type(seed) is int for seed in seeds)


def test_a_boosted_members_seed_is_the_one_that_grew_it():
    X, y = table("Classifier")
    learner = arboleda.ExtraTreeClassifier(max_depth=2)
    model = small("AdaBoostClassifier", estimator=learner).fit(X, y)
    for tree, weights in zip(model, model.staged_sample_weights(X, y), strict=True):
        assert_same_tree(clone(tree).fit(X, y, weights), tree)


@pytest.mark.parametrize("name", ["RandomForestRegressor", "BaggingRegressor", "GradientBoostingClassifier"])
def test_members_keep_their_parameters_through_warm_starts_and_saving(name, tmp_path):
    def depth(most):
        return {"estimator": DecisionTreeRegressor(max_depth=most)} if "Bag" in name else {"max_depth": most}

    X, y = table(name, n_classes=3)
    model = small(name, n_estimators=2, warm_start=True, **depth(1)).fit(X, y)
    model.set_params(n_estimators=3, **depth(2)).fit(X, y).set_params(**depth(9))
    arboleda.save(model, tmp_path / "model")
    for twin in (model, arboleda.load(tmp_path / "model")):
        assert [np.ravel(member)[-1].max_depth for member in twin] == [1, 1, 2]


def test_merged_trees_keep_their_parameters():
    shallow, deep = (RandomForestRegressor(2, max_depth=depth).fit(*table()) for depth in (1, 4))
    shallow.estimators_ += deep.estimators_
    assert [tree.max_depth for tree in shallow] == [1, 1, 4, 4]


@pytest.mark.parametrize("earlier", [None, [-1, 0, 0, 0, 0], [0, 1, 0, 0, 0]])
def test_a_constraint_that_some_trees_do_not_keep_is_refused(earlier):
    (X, y), wanted = table(), [1, 0, 0, 0, 0]
    free = RandomForestRegressor(2, monotonic_cst=earlier, warm_start=True).fit(X, y)
    bound = RandomForestRegressor(2, monotonic_cst=wanted).fit(X, y)
    bag = BaggingRegressor(DecisionTreeRegressor(monotonic_cst=earlier), 2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="cannot be kept"):
        bound.estimators_ += free.estimators_
    with pytest.raises(ValueError, match="cannot be kept"):
        free.set_params(n_estimators=3, monotonic_cst=wanted).fit(X, y)
    with pytest.raises(ValueError, match="cannot be kept"):
        bag.set_params(n_estimators=3, estimator__monotonic_cst=wanted).fit(X, y)


def test_a_warm_start_may_loosen_a_constraint():
    forest = RandomForestRegressor(2, monotonic_cst=[1, -1, 0, 0, 0], warm_start=True).fit(*table())
    assert len(forest.set_params(n_estimators=3, monotonic_cst=[1, 0, 0, 0, 0]).fit(*table())) == 3


def test_another_learners_constraint_is_refused_if_its_columns_are_drawn():
    learner = RandomForestRegressor(2, monotonic_cst=[1, -1, 0, 0, 0])
    assert len(BaggingRegressor(learner, 2).fit(*table())) == 2
    with pytest.raises(ValueError, match="would fall on other columns"):
        BaggingRegressor(learner, 2, bootstrap_features=True).fit(*table())
