import numpy as np
import pytest
import scipy.sparse

from arboleda.engine.runtime.compiler import COMPILED
from arboleda.methods import fit_histogram_boosting
from arboleda.methods.histogram_boosting import HistogramBooster, HistogramSettings
from arboleda.methods.problem import Problem
from tests.engine.histogram.samples import LOSSES, make_table, some_weights, target_for

N_ROWS, N_ROUNDS, N_LEAVES = (2500, 20, 31) if COMPILED else (70, 2, 4)
SMALL = {"max_iter": 2, "max_leaf_nodes": 4, "min_samples_leaf": 3, "seed": 0}


def fit(X, signal, loss, **settings):
    settings = {"max_iter": N_ROUNDS, "max_leaf_nodes": N_LEAVES, "min_samples_leaf": 3, "seed": 0} | settings
    return fit_histogram_boosting(X, target_for(loss, signal), loss=LOSSES[loss](), **settings)


@pytest.mark.parametrize("loss", [name for name in LOSSES if name != "classes"])
def test_monotonic_constraints_hold_on_a_grid(loss):
    X, signal = make_table(N_ROWS, n_values=40, missing=0.1)
    settings = {"sample_weight": some_weights(N_ROWS), "subsample": 0.8, "learning_rate": 0.5}
    model = fit(X, signal, loss, monotonic_cst=[1, -1, 0, 1, 0], **settings)
    steps, rises = np.arange(-14.0, 28, 1 if COMPILED else 8), []
    for column, direction in (0, 1), (1, -1), (3, 1):
        grid = X[: N_ROWS // 10].repeat(len(steps), axis=0)
        grid[:, column] = np.resize(steps, len(grid))
        rises.append(direction * np.diff(model.scores(grid).reshape(-1, len(steps))))
    assert np.min(rises) >= 0
    assert np.max(rises) > 0


@pytest.mark.parametrize("loss", LOSSES)
def test_columns_of_different_groups_do_not_interact(loss):
    X, signal = make_table(N_ROWS, missing=0.1)
    model = fit(X, signal, loss, interaction_cst=[[0, 2]], max_features=0.7)
    first, second, is_grouped = X[: N_ROWS // 2], X[N_ROWS // 2 :], np.isin(np.arange(5), [0, 2])
    crossed = np.where(is_grouped, first, second), np.where(is_grouped, second, first)
    np.testing.assert_allclose(
        sum(map(model.scores, crossed)), model.scores(first) + model.scores(second), atol=1e-12
    )


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array][: 1 + COMPILED])
@pytest.mark.parametrize("loss", LOSSES)
def test_running_scores_are_the_models_for_rows_that_train_and_rows_that_do_not(loss, container):
    X, signal = make_table(N_ROWS, 24 if COMPILED else 5, 900, missing=0.1, zeros=0.8 * COMPILED)
    X[:, 3], is_held_out = np.abs(X[:, 3]) % 9, np.arange(N_ROWS) % 5 == 0
    # Some levels are in held-out rows alone.
    X[:10:5, 3] = 9, 12
    y, categorical = target_for(loss, signal), np.arange(X.shape[1]) == 3
    problem = Problem.of(container(X), y, None, some_weights(N_ROWS), categorical)
    settings, model = HistogramSettings(subsample=0.6, min_samples_leaf=3, max_leaf_nodes=N_LEAVES), None
    for _ in "first", "continued":
        with HistogramBooster(
            problem, LOSSES[loss](), settings, N_ROUNDS, is_held_out=is_held_out, earlier=model
        ) as booster:
            for seed in range(N_ROUNDS // 2):
                booster.add_round(seed)
            model = booster.ensemble()
            np.testing.assert_allclose(booster.scores.T, model.scores(X), atol=1e-12)


def test_mean_losses_are_of_the_training_rows_and_the_held_out():
    (X, y), weights, is_held_out = make_table(N_ROWS), some_weights(N_ROWS), np.arange(N_ROWS) % 4 == 0
    problem, settings = Problem.of(X, y, None, weights), HistogramSettings()
    with HistogramBooster(problem, LOSSES["squared"](), settings, 1, is_held_out=is_held_out) as booster:
        booster.add_round(0)
        losses = (y - booster.ensemble().predict(X)) ** 2 / 2
        expected = [np.average(losses[rows], weights=weights[rows]) for rows in (~is_held_out, is_held_out)]
        np.testing.assert_allclose(booster.mean_losses(), expected)


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "binary"])
def test_rows_of_no_weight_change_nothing(loss):
    (X, signal), weights = make_table(N_ROWS, n_values=900), some_weights(N_ROWS)
    y, kept = target_for(loss, signal), weights > 0
    with_them, without = (
        fit_histogram_boosting(X[rows], y[rows], loss=LOSSES[loss](), sample_weight=weights[rows], **SMALL)
        for rows in (slice(None), kept)
    )
    np.testing.assert_allclose(with_them.scores(X), without.scores(X), atol=1e-9)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    "X", [np.ones((1, 2)), np.zeros((51, 2)), np.ones((51, 2)), np.full((51, 2), np.nan), np.eye(5)]
)
def test_with_no_column_to_split_the_model_is_a_constant(X, container, loss):
    y = np.arange(len(X)) + 3.0
    model = fit_histogram_boosting(container(X), y, loss=loss, max_iter=2, max_features=0.5, n_threads=2)
    np.testing.assert_allclose(model.predict(X), y.mean())


@pytest.mark.parametrize("loss", LOSSES)
def test_a_tree_that_draws_no_row_adds_nothing(loss):
    X, signal = make_table(60)
    model = fit(X, signal, loss, subsample=1e-9, monotonic_cst=None if loss == "classes" else [1] * 5)
    assert (model.scores(X) == model.baseline).all()


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
@pytest.mark.parametrize(
    ("weight_power", "target_power"), [(-900, 0), (900, 0), (0, -800), (0, 900), (-300, 300), (31, -31)]
)
def test_a_power_of_two_on_weights_or_targets_changes_no_tree(loss, weight_power, target_power):
    (X, y), weights, unit = make_table(60), some_weights(60), 2.0**target_power
    plain = fit(X, y, loss, sample_weight=weights, **SMALL)
    scaled = fit(X, y * unit, loss, sample_weight=weights * 2.0**weight_power, **SMALL)
    np.testing.assert_allclose(scaled.predict(X) / unit, plain.predict(X), atol=1e-9)
    assert np.isfinite(scaled.importances()).all()


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "gamma"])
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_an_amount_only_shifts_its_scores(loss, unit):
    X, signal = make_table(60)
    plain, scaled = (fit(X, signal + 2 * np.log(own), loss, **SMALL) for own in (1, unit))
    np.testing.assert_allclose(scaled.scores(X) - np.log(unit), plain.scores(X), atol=1e-7)
