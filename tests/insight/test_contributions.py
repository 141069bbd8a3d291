import pickle
from itertools import combinations
from math import comb

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import Ridge

import arboleda
from arboleda import RandomForestClassifier, RandomForestRegressor, shap_values
from tests.insight.tables import classes, mixed, numbers


def brute_force(tree, row):
    """Shapley's formula, where a column left out sends a row both ways by the training weights."""
    nodes, orders, n = tree.nodes, tree.orders(0), len(row)

    def expected(known, node=0):
        threshold, feature, jump = nodes[node].tolist()
        left = node + jump
        if jump == 0:
            return threshold
        if feature not in known:
            return np.average(
                [expected(known, left), expected(known, left + 1)], weights=tree.weight[left:][:2]
            )
        value = row[feature]
        if feature in orders and not np.isnan(value):
            value = orders[feature][int(value)] or np.nan
        return expected(
            known, left + int(not tree.missing_left[node] if np.isnan(value) else value > threshold)
        )

    def share(i):
        subsets = (s for size in range(n) for s in combinations(set(range(n)) - {i}, size))
        return sum((expected({*s, i}) - expected(s)) / (n * comb(n - 1, len(s))) for s in subsets)

    return [share(i) for i in range(n)]


@pytest.mark.parametrize("table", [numbers, mixed])
@pytest.mark.parametrize("max_depth", [1, 2, 7])
def test_values_are_shapleys(table, max_depth):
    X, y = table(80)
    model = arboleda.DecisionTreeRegressor(max_depth=max_depth).fit(X, y, 1 + np.arange(80) % 3)
    X = table(9, seed=1)[0]
    expected = [brute_force(model.ensemble_.trees, row) for row in model.schema_.encode(X)]
    np.testing.assert_allclose(shap_values(model, X).values, expected, atol=1e-12)


def assert_adds_up(model, X, output):
    result = shap_values(model, X)
    np.testing.assert_allclose(result.base_values + result.values.sum(axis=1), output, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_values_add_up_to_a_forests_probabilities(n_classes):
    X, y = classes(n_classes)
    model = RandomForestClassifier(8, min_samples_leaf=2, random_state=0).fit(X, y)
    assert_adds_up(model, X, model.predict_proba(X))
    assert shap_values(model, X[:1]).output_names == list(model.classes_)


def test_values_add_up_for_several_outputs_medians_in_leaves_and_no_split():
    X, y = mixed()
    for target, criterion in [(np.c_[y, -y], "squared_error"), (y, "absolute_error"), (0 * y + 3, "poisson")]:
        model = RandomForestRegressor(4, criterion=criterion, max_depth=5, random_state=0).fit(X, target)
        assert_adds_up(model, X, model.predict(X))


def test_a_tree_a_hundred_deep_is_stable():
    X, y = np.eye(120), 1.2 ** np.arange(120)
    model = arboleda.DecisionTreeRegressor().fit(X, y)
    assert model.get_depth() > 90
    result = shap_values(model, X)
    total = result.base_values + result.values.sum(axis=1)
    np.testing.assert_allclose(total, y, rtol=0, atol=1e-12 * y.max())


def test_threads_batches_and_sparse_input_give_the_same_bits():
    X, y = numbers()
    X[X < 0] = 0
    model = RandomForestRegressor(5, random_state=0).fit(X, y)
    expected = shap_values(model, X).values
    np.testing.assert_array_equal(shap_values(model, X[7:8]).values, expected[7:8])
    np.testing.assert_array_equal(shap_values(model, scipy.sparse.coo_array(X)).values, expected)
    np.testing.assert_array_equal(shap_values(model.set_params(n_jobs=3), X).values, expected)


def test_the_result_prints_plots_and_pickles():
    X, y = mixed()
    result = shap_values(RandomForestRegressor(5, random_state=0).fit(X, y), X)
    assert {line.split()[0] for line in str(result).splitlines()[2:4]} == {"size", "soil"}
    assert f"soil = {X['soil'][5]}" in result.plot(row=5).layout.yaxis.ticktext
    assert len(result.plot(top=3).data[0].x) == 3
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).values, result.values)


def test_shaps_own_plots_draw_it():
    shap = pytest.importorskip("shap")
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    X, y = mixed(60)
    result = shap_values(RandomForestRegressor(5, random_state=0).fit(X[3:], y[3:]), X[3:])
    for draw, part in [
        (shap.plots.beeswarm, result),
        (shap.plots.bar, result),
        (shap.plots.waterfall, result[0]),
    ]:
        draw(part, show=False)
        assert any("soil" in label.get_text() for label in pyplot.gcf().axes[0].get_yticklabels())
        pyplot.close("all")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).values, result.values)


@pytest.mark.parametrize("kind", [arboleda.AdaBoostClassifier, arboleda.GradientBoostingClassifier])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_values_add_up_to_a_boosted_decision_function(kind, n_classes):
    X, y = classes(n_classes)
    model = kind(n_estimators=10, random_state=0).fit(X, y)
    assert_adds_up(model, X, model.decision_function(X))
    np.testing.assert_allclose(
        shap_values(model, X).base_values[0], model.decision_function(X).mean(0), atol=0.2
    )


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (RandomForestRegressor(5), numbers()),
        (RandomForestClassifier(5), classes(2)),
        (RandomForestClassifier(5, min_samples_leaf=3), classes(4)),
        (arboleda.GradientBoostingRegressor(n_estimators=10), numbers()),
        (arboleda.GradientBoostingClassifier(n_estimators=10), classes(2)),
    ],
)
def test_values_are_shaps(model, table):
    shap = pytest.importorskip("shap")
    X = table[0].astype(np.float32)
    ours = shap_values(model.set_params(random_state=0).fit(X, table[1]), X[:30])
    theirs = shap.TreeExplainer(arboleda.to_sklearn(model))(X[:30])
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-9)
    np.testing.assert_allclose(ours.base_values, theirs.base_values, atol=1e-6)


def test_bagged_trees_on_some_columns_add_up():
    X, y = mixed()
    model = arboleda.BaggingRegressor(max_features=0.5, random_state=0).fit(X, y)
    assert_adds_up(model, X, model.predict(X))


def test_models_that_are_not_a_sum_of_trees_are_refused():
    for model, message in [
        (arboleda.AdaBoostRegressor(n_estimators=3), "median"),
        (arboleda.BaggingRegressor(Ridge()), "other learners"),
        (arboleda.GradientBoostingRegressor(n_estimators=3, init=Ridge()), "other learners"),
        (Ridge(), "Arboleda's estimators"),
    ]:
        with pytest.raises(TypeError, match=message):
            shap_values(model.fit(*numbers()), numbers()[0])
