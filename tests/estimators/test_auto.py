import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import arboleda
from arboleda import AutoClassifier, AutoRegressor
from arboleda.methods.auto import recipes
from arboleda.methods.derived import Operation
from tests.estimators.cases import answers, table


def quick(kind, **options):
    return kind(**{"effort": 0.3, "random_state": 0} | options)


def mixed(n_rows, seed=0):
    """A frame with gaps, few and many levels, and a difference that matters."""
    rng = np.random.default_rng(seed)
    few, many, (a, b, c) = (
        rng.integers(4, size=n_rows),
        rng.integers(60, size=n_rows),
        rng.normal(size=(3, n_rows)),
    )
    signal = 2 * np.sign(a - b) + (few == 2) + np.sin(many) + 2 * (c > 1)
    frame = pd.DataFrame({"a": a, "b": b, "c": np.where(c > 1, np.nan, c), "noise": rng.normal(size=n_rows)})
    return frame.assign(few=np.array(list("wxyz"))[few], many=[f"n{code}" for code in many]), signal, rng


def operations(model):
    return set(map(Operation, model.ensemble_.derived.operations)) if model.ensemble_.derived else set()


def test_it_beats_the_default_booster_and_its_own_score_is_honest():
    X, signal, rng = mixed(12_000)
    y = signal + 0.5 * rng.normal(size=len(X))
    model = AutoRegressor(random_state=0).fit(X[:3000], y[:3000])
    booster = arboleda.HistGradientBoostingRegressor().fit(X[:3000], y[:3000])
    assert 1 - model.score(X[3000:], y[3000:]) < 0.85 * (1 - booster.score(X[3000:], y[3000:]))
    assert model.oob_score_ == pytest.approx(model.score(X[3000:], y[3000:]), abs=0.01)
    assert {Operation.LOOKUP, Operation.SUM} <= operations(model)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 7])
def test_the_saved_trees_give_the_scores_that_were_held_out(n_classes, monkeypatch):
    X, signal, _ = mixed(600)
    y = signal.argsort().argsort() * n_classes // len(X) if n_classes else signal
    monkeypatch.setattr(
        "arboleda.estimators.auto.plan_for",
        lambda *_: recipes.Plan(4, 1, [recipe := recipes.Recipe(6, 0.2, 40)], recipe),
    )
    X = X.drop(columns="many")
    model = quick(AutoClassifier if n_classes else AutoRegressor).fit(X, y)
    rows = model.held_out_.rows
    # The one booster began from its own rows' baseline, and the model begins from that of all.
    gaps = model.ensemble_.scores(model.schema_.encode(X))[rows] - model.held_out_.scores
    assert len(rows) == 150
    assert np.ptp(gaps, axis=0).max() < 1e-9 < np.ptp(model.held_out_.scores)


@pytest.mark.parametrize("has_ids", [False, True])
def test_noise_shows_no_skill(has_ids):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8000, 5))).add_prefix("x")
    X = X.assign(id=[f"n{code}" for code in rng.integers(2000, size=8000)]) if has_ids else X
    numbers, classes = rng.normal(size=6000), rng.random(6000) < 0.2
    regressor, classifier = AutoRegressor(random_state=0), AutoClassifier(random_state=0)
    assert regressor.fit(X[:6000], numbers).oob_score_ < 0.003
    assert regressor.predict(X[6000:]).std() < 0.05
    shares = classifier.fit(X[:6000], classes).predict_proba(X[6000:])[:, 1]
    assert np.abs(shares - classes.mean()).mean() < 0.015
    assert (
        log_loss(classes, classifier.oob_decision_function_)
        > log_loss(classes, [classes.mean()] * 6000) - 0.002
    )


def test_probabilities_are_calibrated():
    X, signal, rng = mixed(24_000)
    chances = 1 / (1 + np.exp(2 - signal))
    y = rng.random(12_000) < chances[:12_000]
    shares = quick(AutoClassifier).fit(X[:12_000], y).predict_proba(X[12_000:])[:, 1]
    for rows in np.array_split(np.argsort(shares), 5):
        assert shares[rows].mean() == pytest.approx(chances[12_000:][rows].mean(), abs=0.03)


def test_groups_are_held_out_whole():
    rng = np.random.default_rng(0)
    groups = rng.integers(200, size=2000)
    X, y = rng.normal(size=(200, 4))[groups], rng.normal(size=200)[groups]
    assert quick(AutoRegressor).fit(X, y).oob_score_ > 0.9
    assert quick(AutoRegressor).fit(X, y, groups=groups).oob_score_ < 0.1


@pytest.mark.parametrize("argument", ["groups", "times"])
def test_the_count_of_a_level_does_not_see_the_rows_that_are_held_out(argument):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 30, size=200)
    customers = np.arange(200).repeat(sizes)
    X, y = pd.DataFrame({"customer": [f"n{code}" for code in customers]}), sizes[customers]
    model = AutoRegressor(random_state=0).fit(X, y, **{argument: customers})
    assert model.oob_score_ < 0.05
    assert model.predict(pd.DataFrame({"customer": ["new"]})) == pytest.approx(y.mean(), abs=2)


def test_a_last_period_of_a_few_rows_is_scored_with_the_one_before():
    model = quick(AutoRegressor).fit(*table(n_rows=403), times=2020 + np.arange(403) // 200)
    assert_array_equal(model.held_out_.rows, np.arange(200, 403))


def test_times_score_later_rows_and_the_model_still_learns_the_latest():
    rng = np.random.default_rng(0)
    days = rng.permutation(2000)
    X = pd.DataFrame(
        {"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), "x": rng.normal(size=2000)}
    )
    y = X.x + 3.0 * (X.day.dt.day_of_week == 5) + 5.0 * (days > 1950) + 0.1 * rng.normal(size=2000)
    model = AutoRegressor(random_state=0).fit(X, y, times=X.day)
    assert days[~np.isnan(model.oob_prediction_)].min() >= 1000
    assert 0.4 < model.oob_score_ < 0.7
    later = pd.DataFrame({"day": pd.to_datetime(["2025-07-04", "2025-07-05"]), "x": 0.0})
    assert_allclose(model.predict(later), [5, 8], atol=0.7)
    assert Operation.WEEKDAY in operations(model)
    assert len(model.feature_importances_) == 2
    assert model.feature_importances_[0] > 0.4
    as_text = AutoRegressor(random_state=0).fit(X, y, times=X.day.dt.strftime("%d %b %Y"))
    assert_array_equal(as_text.predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": np.zeros(200)}, "same time"),
        ({"times": ["soon", "late"] * 100}, "dates or numbers"),
        ({"times": np.r_[np.nan, np.arange(199)]}, "missing"),
        ({"times": np.arange(5)}, "shape"),
        ({"groups": np.zeros(200)}, "one group"),
        ({"groups": np.arange(200) % 2, "times": np.arange(200)}, "not both"),
    ],
)
def test_groups_and_times_that_hold_nothing_out_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        AutoRegressor().fit(*table(), **options)


def test_intervals_cover_and_follow_the_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(26_000, 3))
    y = 2 * X[:, 0] + np.where(X[:, 1] > 0, 2.0, 0.5) * rng.normal(size=len(X))
    model, X, y = quick(AutoRegressor).fit(X[:6000], y[:6000]), X[6000:], y[6000:]
    for coverage in 0.5, 0.9:
        lower, upper = model.predict_interval(X, coverage).T
        for rows in X[:, 1] > 0, X[:, 1] <= 0, X[:, 0] > 1:
            assert ((lower <= y) & (y <= upper))[rows].mean() == pytest.approx(coverage, abs=0.045)
    assert np.median((upper - lower)[X[:, 1] > 0]) > 2.5 * np.median((upper - lower)[X[:, 1] <= 0])
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, 90)


def test_intervals_err_on_the_wide_side_if_a_few_rows_have_most_of_the_weight():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 2))
    y, shares = X[:, 0] + rng.normal(size=6000), []
    for _ in range(12):
        model = quick(AutoRegressor, effort=1).fit(X[:3200], y[:3200], rng.lognormal(0, 3, size=3200))
        lower, upper = model.predict_interval(X[3200:]).T
        shares.append(np.mean((lower <= y[3200:]) & (y[3200:] <= upper)))
    assert 0.9 <= np.mean(shares) < 0.97


def test_the_loss_suits_the_target():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 5))
    counts, amounts = rng.poisson(np.exp(X.sum(axis=1) * 0.7)), np.maximum(X[:, 0] + X[:, 1], 0)
    assert quick(AutoRegressor).fit(X, counts).loss_ == "poisson"
    assert quick(AutoRegressor).fit(X, X[:, 0]).predict(X).min() < -2
    for y in counts, amounts:
        model = quick(AutoRegressor).fit(X, y)
        assert (
            min(model.predict(X).min(), model.predict_interval(X).min(), np.nanmin(model.oob_prediction_))
            >= 0
        )
    assert quick(AutoRegressor, loss="squared_error").fit(X, amounts).predict(X).min() < 0
    with pytest.raises(ValueError, match="non-negative"):
        AutoRegressor(loss="poisson").fit(X, X[:, 0])


@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_constraints_by_name_hold_on_a_grid(kind):
    X, signal, rng = mixed(1500)
    y = signal + np.sin(4 * X.a) + rng.normal(size=len(X))
    model = kind(monotonic_cst={"a": 1, "b": -1}, random_state=0).fit(
        X, y > 1 if kind is AutoClassifier else y
    )
    for name, direction in ("a", 1), ("b", -1):
        grid = X.iloc[np.arange(20).repeat(100)].assign(**{name: np.tile(np.linspace(-3, 3, 100), 20)})
        curves = answers(model, grid).reshape(20, 100, -1)[..., -1]
        assert (np.diff(curves) * direction).min() >= -1e-12
        assert np.ptp(curves, axis=1).min() > 0.1


def test_weights_count_and_rows_of_no_weight_do_not():
    X, y = table(n_rows=600)
    weights = np.arange(600) % 3
    model = quick(AutoRegressor).fit(X, np.where(weights == 0, 1e9, y), weights)
    without = quick(AutoRegressor).fit(X[weights > 0], y[weights > 0], weights[weights > 0] * 1024)
    assert_array_equal(model.predict(X), without.predict(X))
    assert np.isnan(model.oob_prediction_[weights == 0]).all()
    mean = quick(AutoRegressor).fit(np.zeros((600, 1)), 1.0 * (weights == 2), weights).predict([[0]])
    assert mean == pytest.approx(2 / 3, abs=0.01)


def test_one_weight_may_dwarf_all_the_others():
    X, y = table()
    weights = np.r_[1e300, np.full(len(y) - 1, 1e-300)]
    assert quick(AutoRegressor).fit(X, y, weights).predict(X[:1]) == pytest.approx(y[0])


@pytest.mark.filterwarnings("error")
def test_columns_in_far_apart_units_are_paired():
    X = np.random.default_rng(0).normal(size=(300, 2))
    assert quick(AutoRegressor).fit(X * [1e200, 1e-200], 2 * X[:, 0] + X[:, 1]).oob_score_ > 0.9


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_the_unit_of_the_target_does_not_matter(scale):
    X, y = table()
    usual, scaled = quick(AutoRegressor).fit(X, y), quick(AutoRegressor).fit(X, y * scale)
    assert_allclose(scaled.predict(X) / scale, usual.predict(X))
    assert scaled.oob_score_ == pytest.approx(usual.oob_score_)


@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_threads_do_not_change_the_model(kind):
    X, signal, _ = mixed(500)
    y = np.digitize(signal, [0, 2]) if kind is AutoClassifier else signal
    assert_array_equal(*(answers(quick(kind, n_jobs=n).fit(X, y), X) for n in (1, 3)))


def test_tiny_wide_and_lopsided_tables():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2000))
    assert AutoRegressor(random_state=0).fit(X[:30, :2], X[:30, 0]).score(X[:, :2], X[:, 0]) > 0.7
    assert AutoClassifier(random_state=0).fit(X[:100], X[:100, 7] > 0).score(X[100:], X[100:, 7] > 0) > 0.9
    rare = np.r_[2, np.where(X[1:, 0] > 2, 1, 0)]
    model = AutoClassifier(random_state=0).fit(X[:, :3], rare)
    assert model.predict([[3, 0, 0], [0, 0, 0]]).tolist() == [1, 0]
    assert model.predict_proba(X[:, :3]).min() > 0
    assert_allclose(AutoRegressor().fit(X[:2, :1], [3, 3]).predict_interval(X[:1, :1]), [[3, 3]])


def test_hundreds_of_classes_share_each_tree():
    rng = np.random.default_rng(0)
    y = rng.integers(200, size=4000)
    X = rng.normal(size=(200, 8))[y] + 0.2 * rng.normal(size=(4000, 8))
    model = quick(AutoClassifier, effort=0.1).fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > 0.85
    assert model.ensemble_.trees.width == 200


@pytest.mark.parametrize("form", ["frame", "sparse"])
def test_large_tables_get_leaf_wise_trees(form, monkeypatch):
    monkeypatch.setattr(recipes, "_LARGE_TABLE", 1000)
    X, signal, rng = mixed(5000)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(3000, size=5000), "D")
    X, y = X.assign(day=day), signal + 3 * (day.day_of_week == 0)
    if form == "sparse":
        X, y = sparse.csr_array(X[["a", "b"]].clip(0)), X.a.clip(0) - X.b.clip(0)
    model = quick(AutoRegressor).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.9
    assert model.predict_interval(X[4000:]).shape == (1000, 2)


def test_shap_values_add_up_and_credit_the_columns_of_the_table(tmp_path):
    X, signal, _ = mixed(800)
    for kind, y in (AutoRegressor, signal), (AutoClassifier, np.digitize(signal, [0, 2])):
        arboleda.save(fitted := quick(kind).fit(X, y), tmp_path / "model")
        model = arboleda.load(tmp_path / "model")
        scores = getattr(fitted, "decision_function", fitted.predict)(X[:20])
        explained = arboleda.shap_values(model, X[:20])
        assert_allclose(explained.values.sum(axis=1) + explained.base_values, scores, atol=1e-9)
        sizes = np.abs(explained.values).reshape(20, 6, -1).mean(axis=(0, 2))
        assert sizes.argmin() == 3 == arboleda.permutation_importance(model, X, y).importances_mean.argmin()


def test_verbose_shows_progress(capsys):
    quick(AutoRegressor, verbose=1).fit(*table())
    assert "100/100" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_scikit_learns_checks_pass(kind):
    reason = "A repeated row is held out apart from its copy, and a weighted row is not."
    expected = {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}
    results = check_estimator(quick(kind), expected_failed_checks=expected, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 45


def test_one_odd_last_day_does_not_set_the_forecast():
    days = np.arange(4800) // 24
    X = pd.DataFrame({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")})
    model = quick(AutoRegressor).fit(X, 10.0 * (days > 100) - 10.0 * (days == 199))
    assert model.predict(X[-1:] + pd.Timedelta(days=30)) == pytest.approx(10, abs=1)
