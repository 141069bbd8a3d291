import json
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import r2_score

from arboleda.lab.scenes import SCENES, answer, growth
from arboleda.lab.scenes.data import flip_labels, houses, moons, noisy_sine
from arboleda.lab.scenes.scene import Choice, SettingError, Subset
from arboleda.methods import fit_adaboost, fit_forest, fit_gradient_boosting
from arboleda.methods.bagging import Bag, out_of_bag_scores
from arboleda.methods.losses import make_loss
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.sampling import Sampling
from arboleda.methods.stopping import EarlyStopping
from tests.lab.frames import frame


def extremes(setting):
    if isinstance(setting, Subset):
        return "", "-".join(setting.members)
    return setting.options if isinstance(setting, Choice) else (setting.low, setting.high)


@pytest.mark.parametrize("scene", SCENES)
def test_every_corner_of_the_settings_gives_a_frame(scene):
    settings = SCENES[scene].settings
    for values in product(*map(extremes, settings.values())):
        assert len(frame(scene, **dict(zip(settings, values, strict=True)))) > 3


@pytest.mark.parametrize("value", ["0", "101", "1.5", "nan", "1e999", "", "ten", "9" * 5000])
def test_a_number_out_of_bounds_is_refused(value):
    with pytest.raises(SettingError, match="trees must be from 1 to 100"):
        answer("bagging", {"trees": value})


def test_a_cut_gives_the_same_squares_as_working_it_by_hand():
    for cut in (4, 7.5, 8, 15.5):
        result = frame("cut", cut=cut)
        prices, is_left = np.array(result["prices"]), np.array(result["ram"]) <= cut
        assert result["after"] == pytest.approx(
            sum(len(p) * p.var() for p in (prices[is_left], prices[~is_left]))
        )
        assert result["best"] == 12


def test_every_bootstrap_judges_just_the_laptops_left_out():
    draws = [frame("bootstrap", draw=draw) for draw in range(1, 201)]
    for draw in draws:
        assert sum(draw["counts"]) == 6
        assert [error is not None for error in draw["errors"]] == [count == 0 for count in draw["counts"]]
    assert draws[-1]["shares_out"][-1] == pytest.approx(0.335, abs=0.025)


def test_a_jury_of_poor_voters_is_worse_than_one():
    assert (np.diff(frame("jury", voters=25, skill=40)["majorities"]) < 0).all()


def test_fewer_features_lower_the_floor_and_raise_the_bias():
    frames = [frame("floor", max_features=tried) for tried in "12345"]
    rho, floor, bias = (np.array([f[name] for f in frames]) for name in ("rho", "floor", "squared_bias"))
    assert rho[0] < rho[2] < rho[4]
    assert floor[0] / floor[4] == pytest.approx(0.5, abs=0.15)
    assert bias[0] > bias[2] > bias[4]
    assert 0 < (floor + bias).argmin() < 4


def test_bagging_shows_the_errors_of_the_library_s_own_forest():
    (X, y), test = noisy_sine(40, seed=11), noisy_sine(300, seed=12)
    forest = fit_forest(X, y, n_estimators=5, seed=7)
    out_of_bag = out_of_bag_scores(forest, X, Bag(Sampling.of(np.ones(40)), new_seeds(7, 5)))[:, 0]
    result = frame("bagging", trees=5, resampling="bootstrap", seed=7)
    assert result["test_errors"][-1] == pytest.approx(
        np.mean((forest.predict(test.X) - test.y) ** 2), abs=1e-6
    )
    assert result["oob_errors"][-1] == pytest.approx(np.nanmean((out_of_bag - y) ** 2), abs=1e-6)


def test_bagging_flattens_early_and_hardly_helps_stumps():
    deep, stumps = (frame("bagging", trees=100, resampling="bootstrap", depth=d) for d in ("none", "1"))
    assert deep["test_errors"][19:] == pytest.approx([0.51] * 81, abs=0.03)
    assert stumps["test_errors"][-1] == pytest.approx(1.3, abs=0.03)


def test_the_circle_forms_and_flipped_labels_swell():
    last = frame("adaboost", data="circle", round=100)
    assert last["test_errors"][0] > 0.4 > 0.1 > last["test_errors"][-1]
    assert set(np.argsort(last["weights"])[-4:]) == set(np.flatnonzero(last["is_flipped"]))
    assert last["wrong_share_after"] == pytest.approx(0.5)


def test_wrong_labels_make_deep_boosting_fall_but_not_the_forest():
    deep, stumps = (frame("strength", rounds=100, noise=20, depth=depth)["curves"] for depth in (3, 1))
    assert deep["boosted_train"][-1] == 1
    assert max(deep["boosted"]) - deep["boosted"][-1] > 0.04
    assert max(stumps["boosted"]) - stumps["boosted"][-1] < 0.02
    assert max(deep["forest"]) - deep["forest"][-1] < 0.02


def test_early_stopping_keeps_the_round_that_the_library_keeps():
    stopping = EarlyStopping(Problem.of(*moons(1000, seed=0)), patience=25)
    train = flip_labels(moons(200, seed=2), 0.2, seed=2)
    model = fit_adaboost(*train, n_estimators=100, max_depth=3, stopping=stopping)
    result = frame("strength", rounds=100, noise=20, depth=3, stopping="on")
    assert result["boosted"]["size"] == len(model)
    assert result["watched"] == len(stopping.curve)
    X, y = moons(1000, seed=0)
    accuracies = [np.mean(model[:size].predict(X) == y) for size in range(1, len(model) + 1)]
    assert result["curves"]["boosted"][: len(model)] == pytest.approx(accuracies)
    assert result["boosted"]["validation"] > max(result["curves"]["boosted"]) - 0.01


def test_growing_a_few_at_a_time_ends_as_growing_all_at_once(monkeypatch):
    monkeypatch.setattr(growth, "MEMBERS_A_CALL", 7)
    train = flip_labels(moons(80, seed=1), 0.2, seed=1)
    boosting, forest = growth.Boosting(train, {}, depth=2), growth.Forest(train, {}, seed=3)
    assert [boosting.grow_towards(20) for _ in range(4)] == [7, 14, 20, 20]
    assert [forest.grow_towards(20) for _ in range(4)] == [7, 14, 20, 20]
    boosted, bagged = fit_adaboost(*train, n_estimators=20, max_depth=2), fit_forest(*train, seed=3)[:20]
    assert 2 * boosting.staged_sums("train", 20)[-1] == pytest.approx(boosted.scores(train.X)[:, 0])
    assert forest.staged_means("train", 20)[-1] == pytest.approx(bagged.scores(train.X)[:, 0])


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_gradient_boosting_a_few_rounds_at_a_time_ends_as_the_library_s(loss, monkeypatch):
    monkeypatch.setattr(growth, "MEMBERS_A_CALL", 7)
    train = noisy_sine(40, seed=11)
    boosting = growth.GradientBoosting(train, {}, make_loss(loss, 0), rate=0.3, depth=2)
    assert [boosting.grow_towards(20) for _ in range(3)] == [7, 14, 20]
    model = fit_gradient_boosting(*train, n_estimators=20, learning_rate=0.3, max_depth=2, loss=loss, seed=0)
    assert boosting.staged_scores("train", 20)[-1] == pytest.approx(model.predict(train.X))


def test_gradient_boosting_stops_where_the_library_stops():
    stopping = EarlyStopping(Problem.of(*noisy_sine(300, seed=12)), patience=10)
    model = fit_gradient_boosting(*noisy_sine(40, seed=11), max_depth=2, stopping=stopping, seed=0)
    result = frame("shrinkage", rate=0.1, stopping="on")
    assert result["kept"] == len(model)
    assert result["validation_errors"] == pytest.approx(stopping.curve, abs=1e-6)


def test_the_importances_are_those_of_the_library_s_own_forest():
    result, (columns, y) = frame("importance", noise=10, copy="on", sample=3), houses(400, 10, seed=3)
    X = np.column_stack([columns[name] for name in result["columns"]])
    forest = fit_forest(X[:100], y[:100], n_estimators=20, max_features=2, seed=3)
    assert result["impurity"] == pytest.approx(forest.importances(), abs=1e-6)
    X, y, random = X[100:], y[100:], np.random.default_rng(1)
    score = r2_score(y, forest.predict(X))
    assert result["scores"]["test"] == pytest.approx(score)
    for column, shown in enumerate(result["permutation"]):
        copies = [np.where(np.arange(5) == column, random.permutation(X), X) for _ in range(20)]
        fall = score - np.mean([r2_score(y, forest.predict(copy)) for copy in copies])
        assert shown == pytest.approx(fall, rel=0.15, abs=0.01)


def test_a_percentage_is_not_taken_for_a_share():
    with pytest.raises(ValueError, match=r"For 30%, write 0\.3"):
        flip_labels(moons(20, seed=0), 30, seed=0)


def test_no_sample_of_the_moons_lets_a_perfect_tree_end_the_boosting():
    samples = SCENES["strength"].settings["sample"]
    for sample in range(samples.low, samples.high + 1):
        result = json.loads(answer("strength", {"rounds": "100", "depth": "3", "sample": str(sample)}))
        assert result["progress"] == (1 if growth.COMPILED else growth.MEMBERS_A_CALL / 100)
