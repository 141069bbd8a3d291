"""The histogram boosters as estimators: beside scikit-learn's, and in what they add."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from scipy import sparse
from sklearn.base import clone
from sklearn.inspection import partial_dependence
from sklearn.metrics import get_scorer

from arboleda import HistGradientBoostingClassifier as Classifier
from arboleda import HistGradientBoostingRegressor as Regressor
from arboleda.methods.histogram_boosting import HistogramBooster
from tests.estimators.cases import answers

FEW = {"max_iter": 8, "max_leaf_nodes": 5, "random_state": 0}


def amounts(n_rows=600, seed=0):
    """Columns of few values, whose bins are the same in every library."""
    rng = np.random.default_rng(seed)
    X = rng.integers(12, size=(n_rows, 4)).astype(float)
    return X, rng.gamma(4, np.exp(X[:, 0] / 8 + np.sin(X[:, 1]) / 2) / 4)


def task(n_classes, **options):
    X, y = amounts(**options)
    if not n_classes:
        return Regressor, X, y
    return Classifier, X, np.array(list("abc"))[np.digitize(y, [2, 3.5][: n_classes - 1])]


def theirs(model):
    twin = getattr(sklearn.ensemble, type(model).__name__)()
    return twin.set_params(**{name: getattr(model, name) for name in twin.get_params()})


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (0, {}),
        (0, {"loss": "poisson", "l2_regularization": 2.0}),
        (0, {"loss": "gamma", "scoring": "neg_mean_absolute_error"}),
        (0, {"scoring": None, "interaction_cst": [[0, 2]], "monotonic_cst": [1, 0, 0, 0]}),
        (2, {"scoring": "roc_auc"}),
        (3, {}),
        (3, {"scoring": "neg_log_loss"}),
    ],
)
def test_answers_and_curves_are_scikit_learns(n_classes, options):
    (kind, X, y), (_, X_val, y_val) = task(n_classes), task(n_classes, seed=1)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours = kind(
        early_stopping=True, n_iter_no_change=3, learning_rate=0.3, **FEW | options | {"max_iter": 40}
    )
    reference = theirs(ours)
    for model in (ours, reference):
        model.fit(X, y, weights, X_val=X_val, y_val=y_val, sample_weight_val=weights[::-1])
    assert ours.n_iter_ == reference.n_iter_ < 40
    np.testing.assert_allclose(answers(ours, X), answers(reference, X), rtol=1e-4)
    np.testing.assert_allclose(ours.train_score_, reference.train_score_, atol=1e-5)
    np.testing.assert_allclose(ours.validation_score_, reference.validation_score_, atol=1e-5)
    staged = "staged_decision_function" if n_classes else "staged_predict"
    rounds = [list(getattr(model, staged)(X)) for model in (ours, reference)]
    np.testing.assert_allclose(*rounds, atol=1e-4)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 1, 1: 3}])
def test_class_weights_are_scikit_learns(class_weight):
    X, y = amounts()
    y = (y > 2).astype(int)
    ours, weights = Classifier(class_weight=class_weight, **FEW), 3.0 - 2 * y
    expected = theirs(ours).fit(X, y, weights).predict_proba(X)
    np.testing.assert_allclose(ours.fit(X, y, weights).predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize(("n_classes", "options"), [(0, {}), (0, {"loss": "poisson"}), (2, {}), (3, {})])
def test_partial_dependence_is_on_scikit_learns_scale(n_classes, options):
    kind, X, y = task(n_classes)
    ours = kind(**FEW | options)
    curves = [partial_dependence(model.fit(X, y), X, [0])["average"] for model in (ours, theirs(ours))]
    np.testing.assert_allclose(*curves, atol=1e-5)


def test_auto_stops_early_above_ten_thousand_rows():
    X, y = amounts(10_001)
    small, large = Regressor(**FEW).fit(X[1:], y[1:]), Regressor(**FEW).fit(X, y)
    assert (small.do_early_stopping_, len(small.train_score_), len(small.validation_score_)) == (False, 0, 0)
    assert (large.do_early_stopping_, len(large.train_score_), len(large.validation_score_)) == (True, 9, 9)


@pytest.mark.parametrize(("size", "sizes"), [(0.2, [480, 120]), (50, [550, 50]), (None, [600])])
def test_a_scoring_function_gets_the_model_so_far_and_its_rows(size, sizes):
    (X, y), seen = amounts(), []

    def scoring(model, rows, targets):
        np.testing.assert_allclose(model.predict(rows), model.predict(rows.copy()))
        seen.append((model.n_iter_, len(rows)))
        return model.score(rows, targets)

    model = Regressor(early_stopping=True, validation_fraction=size, **FEW)
    model.set_params(scoring=scoring).fit(pd.DataFrame(X, columns=list("abcd")), y)
    assert seen == [(n_rounds, n_rows) for n_rounds in range(9) for n_rows in sizes]
    by_name = clone(model).set_params(scoring="r2").fit(X, y)
    np.testing.assert_array_equal(by_name.train_score_, model.train_score_)


@pytest.mark.parametrize("scoring", ["loss", None, "neg_mean_squared_error"])
def test_small_units_do_not_stop_a_fit(scoring):
    X, y = amounts()
    model = Regressor(early_stopping=True, scoring=scoring, random_state=0)
    assert model.fit(X, y).n_iter_ == model.fit(X, y * 2.0**-30).n_iter_ > 20


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_validation_rows_are_scored_but_do_not_train(form):
    (X, y), (X_val, y_val) = amounts(), amounts(100, seed=1)
    plain = Regressor(**FEW).fit(X, y)
    for rows in (X_val, sparse.csc_array(X_val)):
        model = Regressor(scoring="r2", **FEW).fit(form(X), y, X_val=rows, y_val=y_val)
        np.testing.assert_allclose(model.predict(form(X)), plain.predict(X))
        assert model.validation_score_[-1] == pytest.approx(get_scorer("r2")(plain, X_val, y_val))


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_warm_start_gives_the_model_of_one_fit(n_classes):
    kind, X, y = task(n_classes)
    whole = kind(early_stopping=True, subsample=0.7, max_features=0.5, random_state=np.random.RandomState(0))
    warm = clone(whole).set_params(warm_start=True, max_iter=5).fit(X, y).fit(X, y)
    warm.set_params(max_iter=100).fit(X, y), whole.fit(X, y)
    assert 5 < warm.n_iter_ == whole.n_iter_ < 100
    np.testing.assert_allclose(answers(warm, X), answers(whole, X), atol=1e-6)
    np.testing.assert_allclose(warm.validation_score_, whole.validation_score_, atol=1e-6)


def test_a_warm_start_on_harder_rows_need_not_beat_the_earlier_scores():
    X, y = amounts()
    model = Regressor(early_stopping=True, warm_start=True, n_iter_no_change=3, **FEW).fit(X, y)
    assert model.set_params(max_iter=20).fit(X, 100 * y).n_iter_ == 20


def test_curves_have_a_place_for_rounds_that_were_not_measured():
    X, y = amounts()
    model = Regressor(warm_start=True, **FEW).fit(X, y).set_params(early_stopping=True, max_iter=10).fit(X, y)
    assert np.isnan(model.validation_score_).tolist() == [True] * 8 + [False] * 3


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_exposure_is_an_offset_in_the_loss(loss, power):
    X, y = amounts()
    exposure = np.random.default_rng(1).uniform(0.1, 3, len(y))
    y = y * exposure
    model = Regressor(loss, max_iter=1, max_leaf_nodes=2, learning_rate=1.0).fit(X, y, exposure=exposure)

    def derivatives(means):
        rising, falling = means ** (2 - power), y * means ** (1 - power)
        return rising - falling, (2 - power) * rising - (1 - power) * falling

    start = exposure * np.exp(model.ensemble_.baseline)
    (gradients, hessians), leaves = derivatives(start), model.ensemble_.leaves(X)[:, 0] - 1
    assert gradients.sum() == pytest.approx(0, abs=1e-9)
    steps = -np.bincount(leaves, gradients) / np.bincount(leaves, hessians)
    np.testing.assert_allclose(model.predict(X, exposure=exposure), start * np.exp(steps[leaves]), rtol=1e-5)


def test_huber_shrugs_off_outliers():
    X, y = amounts()
    spoiled = np.where(np.arange(len(y)) % 30 == 0, 1e4, y)
    assert Regressor("huber").fit(X, spoiled).score(X, y) > 0.5 > Regressor().fit(X, spoiled).score(X, y)


def squared(y, scores):
    return scores - y, np.ones(len(y))


def logistic(y, scores):
    chances = 1 / (1 + np.exp(-scores))
    return chances - y, chances * (1 - chances)


@pytest.mark.parametrize(("n_classes", "function"), [(0, squared), (2, logistic)])
def test_a_loss_function_fits_and_stops_as_the_same_loss_by_name(n_classes, function):
    kind, X, y = task(n_classes)
    weights, options = np.arange(len(y)) % 3, {"early_stopping": True, "random_state": 0}
    own, named = kind(function, **options).fit(X, y, weights), kind(**options).fit(X, y, weights)
    assert own.n_iter_ == named.n_iter_ < 100
    np.testing.assert_allclose(answers(pickle.loads(pickle.dumps(own)), X), answers(named, X), atol=1e-5)
    fall = named.validation_score_ - named.validation_score_[0]
    np.testing.assert_allclose(own.validation_score_, fall, atol=1e-3)


X, Y = amounts(100)
ONES = np.ones(len(Y))


@pytest.mark.parametrize(
    ("options", "arguments", "words"),
    [
        ({"loss": "poisson"}, {"y": -Y}, "requires non-negative y"),
        ({"loss": "tweedie"}, {"y": 0 * Y}, r"sum\(y\) > 0"),
        ({"loss": "gamma"}, {"y": Y.round()}, "strictly positive y"),
        ({"loss": "poisson"}, {"X_val": X, "y_val": -Y}, "non-negative y_val"),
        ({"loss": "quantile"}, {}, "needs its level"),
        ({}, {"exposure": ONES}, "log link"),
        ({"loss": "poisson"}, {"exposure": 0 * ONES}, "exposure holds 0"),
        ({"loss": "poisson"}, {"exposure": -ONES}, "finite and not negative"),
        ({"loss": "poisson"}, {"exposure": ONES[1:]}, "exposure has shape"),
        ({"loss": "poisson"}, {"exposure": ONES, "X_val": X, "y_val": Y}, "exposure_val"),
        ({"early_stopping": False}, {"X_val": X, "y_val": Y}, "are for early stopping"),
        ({"early_stopping": True, "validation_fraction": 100}, {}, "none for training"),
        ({"early_stopping": True, "validation_fraction": 0.001}, {}, "none for validation"),
        ({"early_stopping": True, "scoring": lambda *_: np.nan}, {}, "which is NaN"),
        ({"early_stopping": True}, {"y": Y * 1e200}, "Rescale y"),
        ({"warm_start": True, "max_iter": 2}, {}, "larger than or equal to n_iter_=8"),
        ({"warm_start": True, "loss": "poisson"}, {}, "its link is the log"),
        ({"loss": lambda y, s: s - y}, {}, "two arrays"),
        ({"loss": lambda y, s: (s - y, 1)}, {}, "hessians of shape"),
        ({"loss": lambda y, s: (y * np.nan, y)}, {}, "gradients that hold NaN"),
        ({"loss": lambda y, s: (s - y, -y)}, {}, "negative hessian"),
        ({"loss": lambda y, s: (s - y, 0 * y)}, {}, "all 0"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_as_it_was(options, arguments, words):
    model = Regressor(**FEW).fit(X, Y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=words):
        model.set_params(**options).fit(**{"X": X, "y": Y} | arguments)
    np.testing.assert_array_equal(model.predict(X), before)


def test_an_interrupted_warm_start_leaves_the_model_as_it_was(monkeypatch):
    model = Regressor(warm_start=True, early_stopping=True, **FEW).fit(X, Y).set_params(max_iter=12)
    before = pickle.dumps(model)

    def interrupt(booster, seed):
        raise KeyboardInterrupt

    monkeypatch.setattr(HistogramBooster, "add_round", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert pickle.dumps(model) == before


def test_it_takes_every_core_unless_others_share_them(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def within_search(n_jobs, model):
        return joblib.Parallel(n_jobs, prefer="threads")([joblib.delayed(model._n_threads)()])[0]

    assert Regressor()._n_threads() == within_search(1, Regressor()) == 6
    assert (within_search(2, Regressor()), within_search(2, Regressor(n_jobs=3))) == (1, 3)
    with joblib.parallel_config(n_jobs=2):
        assert Regressor()._n_threads() == 2
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert Regressor()._n_threads() == 4


def test_thousands_of_levels_are_taken_and_noise_in_them_is_not_learned():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=6000), "id": rng.integers(2000, size=6000).astype(str)})
    y = frame.x + rng.normal(size=6000)
    scores = [
        Regressor(max_iter=30).fit(table[:4000], y[:4000]).score(table[4000:], y[4000:])
        for table in (frame, frame[["x"]])
    ]
    assert scores[0] > scores[1] - 0.03


def test_verbose_shows_the_rounds(capsys):
    Regressor(verbose=1, **FEW).fit(X, Y)
    assert "8/8" in capsys.readouterr().err


def test_a_warm_start_does_not_leak_targets_through_pooled_levels():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 1500, 12_000)
    X = np.c_[levels, rng.normal(size=12_000)]
    y = X[:, 1] + rng.normal(size=1500)[levels] + rng.normal(size=12_000)
    at_once = Regressor(max_iter=40, categorical_features=[0]).fit(X[:6000], y[:6000])
    in_steps = Regressor(categorical_features=[0], warm_start=True)
    for n_rounds in range(1, 41):
        in_steps.set_params(max_iter=n_rounds).fit(X[:6000], y[:6000])
    assert in_steps.score(X[6000:], y[6000:]) == pytest.approx(at_once.score(X[6000:], y[6000:]), abs=0.003)


def test_a_loss_function_whose_hessians_vanish_does_not_diverge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))

    def pseudo_huber(y, scores):
        return (scores - y) / np.sqrt(1 + (scores - y) ** 2), (1 + (scores - y) ** 2) ** -1.5

    def logistic(y, scores):
        probabilities = 1 / (1 + np.exp(-scores))
        return probabilities - y, probabilities * (1 - probabilities)

    y = 10 * X[:, 0] + rng.normal(size=8000)
    assert Regressor(pseudo_huber).fit(X, y).score(X, y) > 0.9
    rare = rng.random(8000) < 0.001
    own, named = (Classifier(loss, max_iter=5).fit(X, rare) for loss in (logistic, "log_loss"))
    assert np.ptp(own.decision_function(X)) == pytest.approx(np.ptp(named.decision_function(X)), rel=0.2)


@pytest.mark.parametrize("spread", [0.0, 3.0])
def test_more_common_levels_than_bins_are_learned_if_they_matter(spread):
    rng = np.random.default_rng(0)
    levels, x = rng.integers(1000, size=80_000), rng.normal(size=80_000)
    X, truth = np.c_[levels, x], 3 * x + spread * rng.normal(size=1000)[levels]
    y = truth + rng.normal(size=80_000)
    model = Regressor(categorical_features=[0], early_stopping=False).fit(X[:60_000], y[:60_000])
    # A level's own 60 rows give its effect to within 0.13.
    assert np.std(model.predict(X[60_000:]) - truth[60_000:]) < (0.3 if spread else 0.16)


def test_light_rows_are_split_beside_a_few_very_heavy_ones():
    X = np.random.default_rng(0).random((2000, 2))
    weights = np.where(np.arange(2000) < 3, 1e8, 1.0)
    assert Regressor().fit(X, X[:, 0], weights).score(X, X[:, 0]) > 0.9
