import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from arboleda import BaggingClassifier, BaggingRegressor, DecisionTreeClassifier, RandomForestRegressor
from tests.estimators.cases import table


def test_bagged_trees_are_a_forest_that_tries_every_feature():
    X, y = table()
    bag, forest = BaggingRegressor(random_state=0), RandomForestRegressor(10, random_state=0)
    assert_array_equal(bag.fit(X, y).predict(X), forest.fit(X, y).predict(X))


@pytest.mark.parametrize("kind", ["DecisionTreeClassifier", "ExtraTreeClassifier"])
def test_scikit_learns_tree_runs_on_the_engine_with_its_settings(kind):
    X, y = table("Classifier")
    tree = getattr(sklearn.tree, kind)(max_depth=2, class_weight={0: 1, 1: 50})
    bag = BaggingClassifier(tree, random_state=0).fit(X, y)
    assert len(bag.ensemble_) == 10
    assert {(type(member).__name__, member.get_depth()) for member in bag} == {(kind, 2)}
    assert bag[0].tree_.value[0, 0, 1] > 0.9


def test_a_subclass_of_a_tree_keeps_its_own_fit():
    class Contrary(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X, 1 - y, sample_weight)

    X, y = table("Classifier")
    assert BaggingClassifier(Contrary(), random_state=0).fit(X, y).score(X, y) < 0.1


@pytest.mark.parametrize("bootstrap_features", [False, True])
def test_members_take_their_own_columns(bootstrap_features):
    X, y = table()
    X[:, 3] = (y.argsort().argsort() // 50 * 3) % 4
    bag = BaggingRegressor(
        max_features=3, bootstrap_features=bootstrap_features, categorical_features=[3], random_state=0
    )
    members = zip(bag.fit(X, y).estimators_, bag.estimators_features_, strict=True)
    assert_allclose(
        np.mean([tree.predict(X[:, columns]) for tree, columns in members], axis=0), bag.predict(X)
    )
    assert any(len(set(columns)) < 3 for columns in bag.estimators_features_) == bootstrap_features


@pytest.mark.parametrize("learner", [LinearRegression(), KNeighborsRegressor(1)])
def test_a_foreign_member_is_its_learner_fitted_to_its_draw(learner):
    X, y = table()
    bag = BaggingRegressor(learner, 30, max_features=4, oob_score=True, random_state=0).fit(X, y)
    draws = list(zip(bag.estimators_samples_, bag.estimators_features_, strict=True))
    each = [sklearn.clone(learner).fit(X[rows][:, cols], y[rows]).predict(X[:, cols]) for rows, cols in draws]
    is_out = [~np.isin(np.arange(200), rows) for rows, _ in draws]
    assert_allclose(bag.predict(X), np.mean(each, axis=0))
    assert_allclose(bag.oob_prediction_, np.average(each, axis=0, weights=is_out))
    assert not hasattr(bag, "ensemble_")


def test_weights_set_the_draws_of_a_learner_that_takes_none():
    X, y = table()
    weights = np.where(np.arange(200) < 20, 81, 1)
    bag = BaggingRegressor(KNeighborsRegressor(), 20, random_state=0).fit(X, y, weights)
    assert (np.array(bag.estimators_samples_) < 20).mean() == pytest.approx(0.9, abs=0.02)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        bag.set_params(bootstrap=False).fit(X, y, weights)


def test_learners_without_probabilities_vote():
    X, y = table("Classifier", n_classes=3)
    bag = BaggingClassifier(Perceptron(), 5, random_state=0).fit(X, y)
    assert_allclose(bag.predict_proba(X), np.mean([np.eye(3)[one.predict(X)] for one in bag], axis=0))
    assert_allclose(bag.decision_function(X), np.mean([one.decision_function(X) for one in bag], axis=0))
    assert len({one.random_state for one in bag}) == 5
    assert not hasattr(BaggingClassifier(), "decision_function")


def test_a_foreign_learner_gets_text_as_text():
    X = pd.DataFrame({"city": list("abc") * 20})
    bag = BaggingClassifier(make_pipeline(OneHotEncoder(), LogisticRegression()), 3, random_state=0)
    assert bag.fit(X, X.city == "b").score(X, X.city == "b") == 1
    assert bag[0][0].categories_[0].tolist() == ["a", "b", "c"]


class Shifted(RegressorMixin, BaseEstimator):
    def fit(self, X, y, shift=None):
        self.gap_ = np.abs(y - shift).max()
        return self

    def predict(self, X, extra=0):
        return np.full(len(X), self.gap_ + extra)


def test_metadata_is_routed_to_the_learner_row_by_row():
    X, y = table()
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        BaggingRegressor(Shifted()).fit(X, y, shift=y)
    with sklearn.config_context(enable_metadata_routing=True):
        bag = BaggingRegressor(Shifted().set_fit_request(shift=True).set_predict_request(extra=True))
        assert_allclose(bag.fit(X, y, shift=y + 1).predict(X, extra=2), 3)
        with pytest.raises(TypeError, match="shift"):
            BaggingRegressor().fit(X, y, shift=y)
