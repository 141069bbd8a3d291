import pickle
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from sklearn import inspection
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, r2_score

import arboleda
from arboleda import RandomForestClassifier, RandomForestRegressor, permutation_importance
from arboleda.insight import permutation
from tests.insight.tables import classes, mixed, numbers


def assert_like_sklearn(model, X, y, **options):
    ours = permutation_importance(model, X, y, n_repeats=3, random_state=1, **options)
    theirs = inspection.permutation_importance(model, X, y, n_repeats=3, random_state=1, **options)
    assert theirs.importances.any()
    for field in theirs:
        np.testing.assert_allclose(ours[field], theirs[field], atol=1e-9)


@pytest.mark.parametrize(
    ("table", "scoring"),
    [
        (numbers, None),
        (numbers, "neg_mean_squared_error"),
        (numbers, "neg_median_absolute_error"),
        (numbers, lambda model, X, y: -np.abs(model.predict(X) - y).max()),
        (mixed, "r2"),
    ],
)
def test_a_regressor_gets_sklearns_numbers(table, scoring):
    model = RandomForestRegressor(15, max_features=2, random_state=0).fit(*table())
    assert_like_sklearn(model, *table(seed=5), scoring=scoring)


@pytest.mark.parametrize(
    ("n_classes", "scoring"), [(2, None), (2, "roc_auc"), (4, None), (4, "f1_macro"), (4, "neg_log_loss")]
)
def test_a_classifier_gets_sklearns_numbers(n_classes, scoring):
    model = RandomForestClassifier(15, random_state=0).fit(*classes(n_classes))
    assert_like_sklearn(model, *classes(n_classes, seed=5), scoring=scoring)


def test_weights_unseen_levels_and_several_outputs():
    X, y = mixed()
    model = RandomForestRegressor(10, random_state=0).fit(X, np.c_[y, y**2])
    X, y = mixed(seed=3)
    X.loc[:30, "soil"] = "new"
    assert_like_sklearn(model, X, np.c_[y, y**2], sample_weight=np.arange(len(y)) % 4)
    labels = np.c_[y > 1, y > 3]
    assert_like_sklearn(RandomForestClassifier(9, random_state=0).fit(X, labels), X, labels)


def test_a_quantile_forest_is_judged_by_the_quantile_it_predicts():
    model = arboleda.RandomForestQuantileRegressor(10, default_quantiles=0.9, random_state=0).fit(*numbers())
    assert_like_sklearn(model, *numbers(seed=5))


@pytest.mark.parametrize("kind", ["RandomForestRegressor", "RandomForestQuantileRegressor"])
def test_threads_sparse_input_and_little_memory_change_nothing(kind, monkeypatch):
    X, y = numbers()
    X[X < 0] = 0
    model = getattr(arboleda, kind)(10, random_state=0).fit(X, y)
    expected = permutation_importance(model, X, y, random_state=0).importances
    for matrix, n_jobs in [(X, 3), (scipy.sparse.csc_array(X), 1)]:
        found = permutation_importance(model, matrix, y, random_state=0, n_jobs=n_jobs)
        np.testing.assert_array_equal(found.importances, expected)
    monkeypatch.setattr(permutation, "_CELLS_AT_ONCE", 700)
    in_parts = permutation_importance(model, X, y, scoring=make_scorer(r2_score), random_state=0)
    np.testing.assert_allclose(in_parts.importances, expected, atol=1e-12)


def test_several_metrics_give_a_result_each():
    X, y = classes(2)
    model = RandomForestClassifier(9, random_state=0).fit(X, y)
    both = permutation_importance(model, X, y, scoring=["accuracy", "roc_auc"], random_state=0)
    alone = permutation_importance(model, X, y, random_state=0)
    assert set(both) == {"accuracy", "roc_auc"}
    np.testing.assert_allclose(both["accuracy"].importances, alone.importances, atol=1e-12)


def test_out_of_bag_equals_shuffling_by_hand():
    X, y = numbers()
    model = RandomForestRegressor(40, random_state=0).fit(X, y)
    is_out = ~model.bag_.in_bag().T

    def score(matrix):
        by_tree = np.column_stack([tree.predict(matrix) for tree in model.estimators_])
        return r2_score(y, np.average(by_tree, axis=1, weights=is_out))

    class OutOfBag(Ridge):
        def score(self, X, y):
            return score(X)

    expected = inspection.permutation_importance(OutOfBag(), X, y, n_repeats=2, random_state=0)
    found = permutation_importance(model, X, y, oob=True, n_repeats=2, random_state=0)
    np.testing.assert_allclose(found.importances, expected.importances, atol=1e-9)


def test_out_of_bag_skips_rows_that_no_tree_left_out_or_could_draw():
    X, y = numbers()
    weights = np.arange(len(y)) >= 50
    model = RandomForestRegressor(3, random_state=0).fit(X, np.where(weights, y, 1e6), weights)
    result = permutation_importance(model, X, np.where(weights, y, 1e6), oob=True, random_state=0)
    assert result.importances_mean[0] > 1


def test_copies_of_a_column_hide_each_other_until_they_are_grouped():
    X, y = mixed()
    X["size again"] = X["size"]
    model = RandomForestRegressor(30, random_state=0).fit(X, y)
    options = {"oob": True, "random_state": 0}
    apart = permutation_importance(model, X, y, **options)
    together = permutation_importance(model, X, y, column_groups={"sizes": ["size", 4]}, **options)
    assert together.names == ["sizes", "age", "depth", "soil"]
    assert together.importances_mean[0] > 2 * apart.importances_mean[[0, 4]].max()
    np.testing.assert_allclose(together.importances[1:], apart.importances[1:4])
    unnamed = permutation_importance(model, X, y, column_groups=[["size again", "size"]], max_samples=0.5)
    assert unnamed.names[0] == "size again + size"


def test_the_result_prints_plots_and_pickles_with_names_kept_as_text():
    X, y = mixed()
    X = X.rename(columns={"size": "<b>size\x1b[2J"})
    result = permutation_importance(RandomForestRegressor(9, random_state=0).fit(X, y), X, y, random_state=0)
    assert str(result).splitlines()[2].startswith("<b>size\\x1b[2J")
    assert "<b>" not in result._repr_html_()
    assert result.plot(top=2).layout.yaxis.ticktext[0].startswith("&lt;b&gt;")
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_repeats": 0}, "n_repeats"),
        ({"max_samples": 1.5}, "max_samples"),
        ({"scoring": "luck"}, "scoring"),
        ({"scoring": lambda model, X, y: model.score(X[:9], y[:9])}, "the very X"),
        ({"column_groups": [["x0", "height"]]}, "no such column"),
        ({"column_groups": [[0, 1], [1, 2]]}, "more than once"),
        ({"column_groups": ["x0", "x1"]}, "list of columns"),
        ({"oob": True}, "rows that the model was fitted on"),
    ],
)
def test_bad_arguments_are_named(options, message):
    model = RandomForestRegressor(3, random_state=0).fit(*numbers())
    with pytest.raises(ValueError, match=message):
        permutation_importance(model, *numbers(seed=1), **options)


def test_other_models_are_refused():
    with pytest.raises(TypeError, match=r"sklearn\.inspection"):
        permutation_importance(Ridge().fit(*numbers()), *numbers())
    with pytest.raises(NotFittedError):
        permutation_importance(RandomForestRegressor(), *numbers())


@pytest.mark.parametrize(
    ("model", "table", "scoring"),
    [
        (arboleda.DecisionTreeRegressor(), mixed, None),
        (arboleda.BaggingRegressor(max_features=0.8), mixed, None),
        (arboleda.BaggingRegressor(Ridge()), numbers, None),
        (arboleda.AdaBoostRegressor(n_estimators=10), mixed, None),
        (arboleda.AdaBoostClassifier(n_estimators=10), partial(classes, 2), None),
        (arboleda.AdaBoostClassifier(n_estimators=10), partial(classes, 4), "neg_log_loss"),
        (arboleda.GradientBoostingRegressor(n_estimators=10), mixed, None),
        (arboleda.GradientBoostingRegressor(n_estimators=10, init=Ridge()), numbers, None),
        (arboleda.GradientBoostingClassifier(n_estimators=10), partial(classes, 2), "neg_log_loss"),
        (arboleda.GradientBoostingClassifier(n_estimators=10), partial(classes, 4), None),
    ],
)
def test_every_family_gets_sklearns_numbers(model, table, scoring):
    assert_like_sklearn(model.set_params(random_state=0).fit(*table()), *table(seed=5), scoring=scoring)
