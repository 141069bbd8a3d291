"""The median, quantile and Huber losses on targets that mostly tie, as claims and sales do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from arboleda.methods import fit_gradient_boosting
from arboleda.methods.problem import Problem
from arboleda.methods.stopping import EarlyStopping

X = np.linspace(0, 1, 300)[:, None]


@pytest.mark.parametrize(
    ("loss", "alpha"),
    [
        ("absolute_error", 0.9),
        *(("quantile", level) for level in (0.1, 0.5, 0.9)),
        *(("huber", level) for level in (0.5, 0.9)),
    ],
)
@pytest.mark.parametrize("edge", [0.7, 0.93])
@pytest.mark.parametrize(("tie", "rest"), [(0.0, 20.0), (0.0, -20.0), (0.1, 20.0)])
@pytest.mark.parametrize("options", [{}, {"sample_weight": np.arange(300) % 3}, {"subsample": 0.5}])
def test_a_step_is_learned_when_most_targets_tie(loss, alpha, edge, tie, rest, options):
    y = np.where(X[:, 0] > edge, rest, tie)
    model = fit_gradient_boosting(X, y, loss=loss, alpha=alpha, seed=0, **options)
    is_clear = np.abs(X[:, 0] - edge) > 0.02
    assert_allclose(model.predict(X)[is_clear], y[is_clear], atol=0.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_splits_that_move_no_median_do_not_hide_one_that_does(sign):
    rng = np.random.default_rng(0)
    table = rng.integers(0, 10, (6000, 4)).astype(float)
    in_pocket = (table[:, 2:] == 9).all(axis=1)
    # The first columns say more about whether y is 0, but leave its median at 0.
    chance = np.where(in_pocket, 0.95, 0.2 * (table[:, :2] > 4).sum(axis=1))
    y = sign * 20.0 * (rng.random(6000) < chance)
    predicted = fit_gradient_boosting(table, y, loss="absolute_error", max_depth=2, seed=0).predict(table)
    assert np.median(predicted[in_pocket]) == pytest.approx(sign * 20, abs=1)
    assert np.median(predicted[~in_pocket]) == pytest.approx(0, abs=0.1)


def test_huber_learns_rare_noisy_claims_before_it_stops_early():
    rng = np.random.default_rng(0)
    table = rng.random((3000, 3))
    is_risky = table[:, 0] > 0.85
    y = (rng.random(3000) < np.where(is_risky, 0.4, 0.01)) * rng.uniform(10, 30, 3000)
    stopping = EarlyStopping(Problem.of(table[2000:], y[2000:]), patience=5)
    model = fit_gradient_boosting(table[:2000], y[:2000], loss="huber", stopping=stopping, seed=0)
    assert model.predict(table[is_risky]).mean() == pytest.approx(0.4 * 20, rel=0.3)


def test_huber_goes_on_when_most_rows_are_already_fitted_exactly():
    y = np.select([X[:, 0] > 0.97, X[:, 0] > 0.5], [105.0, 100.0], 0.0)
    model = fit_gradient_boosting(X, y, loss="huber", max_depth=1, learning_rate=1.0, seed=0)
    assert_allclose(model.predict(X), y, atol=0.1)
