"""Data that is hard on integer sums, on Newton steps, and on the binning of categories."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from arboleda.methods import fit_histogram_boosting
from tests.engine.histogram.samples import compiled_only

pytestmark = compiled_only


def test_one_target_a_million_times_the_rest_does_not_drown_them():
    X, y = make_friedman1(6000, 6, noise=1, random_state=0)
    # A column of its own lets the trees set the row apart.
    X[:, 5], wild = np.arange(6000) == 0, np.r_[1e6 * y[0], y[1:]]
    plain, spoiled = (
        fit_histogram_boosting(X[:4000], own[:4000], min_samples_leaf=1, max_iter=200) for own in (y, wild)
    )
    errors = [root_mean_squared_error(y[4000:], model.predict(X[4000:])) for model in (plain, spoiled)]
    assert errors[1] < 1.03 * errors[0]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_of_one_in_ten_thousand_is_found(n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(110_000, 5)), rng.integers(n_classes - 1, size=110_000) + 1
    y[:10] = y[-300:] = 0
    X[y == 0, :3] += 1.8
    model = fit_histogram_boosting(X[:100_000], y[:100_000])
    shares, is_rare = model.predict_proba(X[100_000:])[:, 0], y[100_000:] == 0
    assert roc_auc_score(is_rare, shares) > 0.85
    assert log_loss(is_rare[~is_rare], shares[~is_rare], labels=[False, True]) < 1e-3


@pytest.mark.parametrize("spread", [2, 5])
def test_widely_spread_weights_do_as_well_as_with_sums_of_floats(spread):
    X, y = make_friedman1(12_000, 6, noise=1, random_state=0)
    X, weights = X.round(2), np.random.default_rng(0).lognormal(0, spread, 9000)
    ours = fit_histogram_boosting(X[:9000], y[:9000], sample_weight=weights)
    theirs = HistGradientBoostingRegressor().fit(X[:9000], y[:9000], weights / weights.mean())
    errors = [root_mean_squared_error(y[9000:], model.predict(X[9000:])) for model in (ours, theirs)]
    assert errors[0] < 1.03 * errors[1]


def error_with_levels(n_levels, n_classes, effect=0.0, slope=0.0):
    """The held-out error with a categorical column, over that with the levels' true effects in its place."""
    rng, n = np.random.default_rng(0), 12_000
    codes, X = rng.integers(n_levels, size=n), rng.normal(size=(n, 3))
    effects, slopes = rng.normal(size=(2, n_levels))[:, codes] * [[effect], [slope]]
    y = effects + (1 + slopes) * X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n)
    y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes)) if n_classes else y

    def error(X, categorical=None):
        model = fit_histogram_boosting(X[: n // 2], y[: n // 2], categorical=categorical)
        if n_classes:
            return root_mean_squared_error(np.eye(n_classes)[y[n // 2 :]], model.predict_proba(X[n // 2 :]))
        return root_mean_squared_error(y[n // 2 :], model.predict(X[n // 2 :]))

    return error(np.c_[codes, X], np.arange(4) == 0) / error(np.c_[effects, slopes, X])


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("n_levels", [500, 3000, 100_000])
def test_a_column_of_many_meaningless_levels_is_not_learned(n_levels, n_classes):
    assert error_with_levels(n_levels, n_classes) < 1.02


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(("n_levels", "most"), [(50, 1.03), (500, 1.15)])
def test_levels_that_matter_are_learned_nearly_as_well_as_their_true_effects(n_levels, most, n_classes):
    # With 500 levels, each has a dozen rows, whose mean is itself uncertain.
    assert error_with_levels(n_levels, n_classes, effect=1.0) < most


def test_levels_of_a_few_dozen_rows_interact_with_other_columns():
    assert error_with_levels(80, 0, slope=1.0) < 1.15
