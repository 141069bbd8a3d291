import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_friedman1
from sklearn.utils.estimator_checks import parametrize_with_checks

from arboleda import RandomForestQuantileRegressor, RandomForestRegressor, load, save
from arboleda.methods.sampling import Sampling
from tests.insight.tables import mixed, numbers

QUANTILES = [0, 0.1, 0.5, 0.77, 1]
_DRAWN_WEIGHTS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a bootstrap draws repeated rows apart"
    for kind in ("dense", "sparse")
}


def fanning(n, seed):
    """Noise that grows with the first column."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 4))
    return X, 3 * X[:, 1] + X[:, 0] * rng.normal(size=n)


@pytest.mark.parametrize("interpolation", ["linear", "lower", "higher", "midpoint", "nearest"])
def test_quantiles_are_those_of_the_targets_drawn_into_a_rows_leaves(interpolation):
    X, y = mixed()
    model = RandomForestQuantileRegressor(7, min_samples_leaf=4, max_samples_leaf=None, random_state=0).fit(
        X, y
    )
    new = mixed(20, seed=4)[0]
    trained = model.apply(X)
    pools = [
        np.concatenate(
            [y[rows[trained[rows, t] == leaves[t]]] for t, rows in enumerate(model.estimators_samples_)]
        )
        for leaves in model.apply(new)
    ]
    expected = [np.quantile(pool, QUANTILES, method=interpolation) for pool in pools]
    np.testing.assert_allclose(model.predict(new, QUANTILES, interpolation), expected)


def test_full_trees_give_the_quantiles_of_their_predictions_in_and_out_of_bag():
    X, y = numbers()
    model = RandomForestQuantileRegressor(30, random_state=0).fit(X, y)
    by_tree = np.array([tree.predict(X) for tree in model.estimators_])
    np.testing.assert_allclose(
        model.predict(X, quantiles=QUANTILES), np.quantile(by_tree, QUANTILES, axis=0).T
    )
    np.testing.assert_allclose(model.predict(X), np.median(by_tree, axis=0))
    left_out = np.where(model.bag_.in_bag(), np.nan, by_tree)
    np.testing.assert_allclose(model.predict(X, oob_score=True), np.nanmedian(left_out, axis=0))
    np.testing.assert_allclose(model.predict(X, "mean", oob_score=True), np.nanmean(left_out, axis=0))
    plain = RandomForestRegressor(30, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict(X, "mean"), plain.predict(X))
    with pytest.raises(ValueError, match="rows that the model was fitted on"):
        model.predict(X[::-1], oob_score=True)


@pytest.mark.parametrize("most", [1, 5, 0.1, None])
def test_leaves_keep_targets_by_their_weight(most):
    y = np.arange(200.0) % 4
    model = RandomForestQuantileRegressor(200, max_samples_leaf=most, random_state=0)
    model.fit(np.zeros((200, 1)), y, np.array([0, 1, 30, 1])[y.astype(int)])
    assert model.predict([[0.0]], [0, 0.1, 0.9, 1]).tolist() == [[1, 2, 2, 3]]


@pytest.mark.parametrize(
    "settings", [{}, {"min_samples_leaf": 10, "max_samples_leaf": None}, {"max_depth": 2}]
)
def test_intervals_cover_what_they_say(settings):
    model = RandomForestQuantileRegressor(max_features=2, random_state=0, **settings).fit(*fanning(2500, 0))
    X, y = fanning(4000, 1)
    for coverage, slack in [(0.5, 0.035), (0.9, 0.02), (0.99, 0.008)]:
        lower, upper = model.predict_interval(X, coverage).T
        assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(coverage, abs=slack)
        assert (lower <= upper).all()


def test_intervals_are_wider_where_the_noise_is():
    model, X = RandomForestQuantileRegressor(50, random_state=0).fit(*fanning(1500, 0)), fanning(1000, 1)[0]
    widths = np.diff(model.predict_interval(X))
    noisy, quiet = widths[X[:, 0] > 0.8].mean(), widths[X[:, 0] < 0.2].mean()
    assert noisy == pytest.approx(2 * 1.645 * 0.9, rel=0.1)
    assert quiet < noisy / 2


def test_several_outputs_have_an_axis_of_their_own():
    X, y = numbers()
    model = RandomForestQuantileRegressor(20, default_quantiles=[0.2, 0.8], random_state=0).fit(
        X, np.c_[y, -y]
    )
    for bounds in (model.predict(X[:9]), model.predict_interval(X[:9])):
        assert bounds.shape == (9, 2, 2)
        np.testing.assert_allclose(bounds[:, 0], -bounds[:, 1, ::-1])
    assert model.predict(X[:1], 0.5).shape == (1, 2)


def test_threads_sparse_input_warm_starts_and_pickling_change_nothing():
    X, y = numbers()
    settings = {"min_samples_leaf": 3, "max_samples_leaf": 2, "random_state": 0}
    expected = RandomForestQuantileRegressor(20, **settings).fit(X, y).predict_interval(X)
    model = RandomForestQuantileRegressor(9, n_jobs=3, warm_start=True, **settings).fit(X, y)
    assert not np.array_equal(model.predict_interval(X), expected)
    model = pickle.loads(pickle.dumps(model.set_params(n_estimators=20).fit(X, y)))
    with pytest.raises(ValueError, match="earlier fit"):
        model.set_params(n_estimators=25).fit(X[::-1], y[::-1])
    np.testing.assert_array_equal(model.predict_interval(scipy.sparse.csc_array(X)), expected)


def test_bad_requests_are_named():
    X, y = numbers(30)
    model = RandomForestQuantileRegressor(20, random_state=0).fit(X, y)
    for quantiles in (50, [0.5, np.nan], [], "median"):
        with pytest.raises(ValueError, match="from 0 to 1"):
            model.predict(X, quantiles)
    with pytest.raises(ValueError, match="interpolation"):
        model.predict(X, interpolation="cubic")
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(X, 90)
    with pytest.raises(ValueError, match="needs 99 out-of-bag rows"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="cannot be replaced"):
        model.estimators_ = model.estimators_[:5]
    with pytest.raises(ValueError, match="bootstrap=True"):
        model.set_params(bootstrap=False).fit(X, y).predict_interval(X)


def test_it_saves_and_loads(tmp_path):
    X, y = mixed()
    model = RandomForestQuantileRegressor(10, min_samples_leaf=3, max_samples_leaf=None).fit(X, y)
    expected = model.predict_interval(X)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_interval(X), expected)
    np.testing.assert_array_equal(loaded.predict(X, QUANTILES), model.predict(X, QUANTILES))


@parametrize_with_checks([RandomForestQuantileRegressor(5)], expected_failed_checks=lambda _: _DRAWN_WEIGHTS)
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


# Twenty trees leave a row some seven out-of-bag leaves, which miss more often than the forest does.
@pytest.mark.parametrize(("n_trees", "most"), [(20, 0.95), (50, 0.93)])
def test_few_trees_and_a_capped_target_still_cover_what_they_say(n_trees, most):
    X, y = make_friedman1(8000, random_state=0)
    y = y.clip(max=21)
    model = RandomForestQuantileRegressor(n_trees, max_features=3, random_state=0).fit(X[:4000], y[:4000])
    lower, upper = model.predict_interval(X[4000:]).T
    assert 0.88 < np.mean((lower <= y[4000:]) & (y[4000:] <= upper)) < most


@pytest.mark.parametrize("settings", [{}, {"bootstrap": False, "max_samples": 0.6}])
@pytest.mark.parametrize("heavy_noise", [3.0, 0.03])
def test_intervals_cover_their_share_of_the_weight(heavy_noise, settings):
    rng = np.random.default_rng(0)
    X, is_heavy = rng.random((12_000, 2)), rng.random(12_000) < 0.1
    y = X[:, 0] + rng.normal(size=12_000) * np.where(is_heavy, heavy_noise, 0.3)
    weights = np.where(is_heavy, 20.0, 1.0)
    model = RandomForestQuantileRegressor(min_samples_leaf=5, random_state=0, **settings)
    lower, upper = model.fit(X[:4000], y[:4000], weights[:4000]).predict_interval(X[4000:], 0.8).T
    is_inside = (lower <= y[4000:]) & (y[4000:] <= upper)
    assert np.average(is_inside, weights=weights[4000:]) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("options", [{}, {"with_replacement": False}, {"groups": np.arange(50) // 4}])
@pytest.mark.parametrize(
    "weights", [np.arange(50.0) % 7 * 1e-200, 1.5 ** np.arange(50), np.arange(50) % 2 + 1.0]
)
def test_the_weights_can_be_read_back_from_the_draws(weights, options):
    found = Sampling.of(weights, **options).row_weights()
    np.testing.assert_allclose(found / found.max(), weights / weights.max())


def test_a_few_rows_that_hold_all_the_weight_are_too_few_to_calibrate_on():
    X, y = numbers(100)
    model = RandomForestQuantileRegressor(50, random_state=0).fit(X, y, np.where(np.arange(100) < 3, 1e6, 1))
    with pytest.raises(ValueError, match=r"needs 9 .* there are 100, which by their weights count as 3"):
        model.predict_interval(X)


def test_a_monotonic_constraint_is_refused():
    X, y = fanning(50, 0)
    with pytest.raises(ValueError, match="cannot keep monotonic_cst"):
        RandomForestQuantileRegressor(monotonic_cst=[0, 1, 0, 0]).fit(X, y)
