"""What the lessons' answers claim, against the scenes that their questions set up."""

import re

import numpy as np
import pytest

from arboleda.lab.scenes import strength
from arboleda.lab.scenes.data import Rows, houses
from arboleda.lab.scenes.growth import Boosting
from arboleda.lab.site import texts
from tests.lab.frames import frame

TEXTS = texts()
SAMPLES = range(1, 11)


class Question:
    def __init__(self, lab, number):
        self._versions = [words[lab]["questions"][number - 1] for words in TEXTS.values()]

    def frame(self, **changes):
        """After "Set it up" and these changes."""
        return frame(self._versions[0]["scene"], **self._versions[0]["settings"] | changes)

    def quotes(self, *values):
        """These, rounded as written, are all the decimals of the question and its answer, in order."""
        for version in self._versions:
            written = re.findall(r"\d+\.\d+", f"{version['ask']} {version['answer']}")
            digits = [len(figure.partition(".")[2]) for figure in written]
            assert written == [f"{value:.{n}f}" for value, n in zip(values, digits, strict=True)]

    def names(self, *whole_numbers):
        for version in self._versions:
            written = re.findall(r"(?<![\d.])\d+(?!\.?\d)", f"{version['ask']} {version['answer']}")
            assert {str(round(number)) for number in whole_numbers} <= set(written)


def quiz_frame(number, scene, **changes):
    """What the link of a quiz question shows."""
    question = TEXTS["en"]["quiz"]["questions"][number - 1]
    assert scene in TEXTS["en"][question["lab"]]["scenes"]
    return frame(scene, **question["settings"] | changes)


def test_the_second_stump_finishes_the_jump_that_the_first_began():
    question = Question("gradient", 1)
    first, second, third = question.frame(), question.frame(step=5), question.frame(step=8)
    assert [(f["round"], f["stage"]) for f in (first, second, third)] == [(1, "fit"), (2, "fit"), (3, "fit")]
    question.quotes(first["tree"]["edges"][1], second["tree"]["edges"][1])
    is_right = np.array(first["x"]) > first["tree"]["edges"][1]
    left_over = np.array(second["residuals"])
    jump = left_over[is_right].mean() - left_over[~is_right].mean()
    assert jump == pytest.approx(np.diff(first["tree"]["values"])[0] / 2, abs=1e-5)
    assert third["tree"]["edges"][1] < 5


def test_stumps_add_up_to_a_sine():
    question = Question("gradient", 2)
    frames = [question.frame(step=step) for step in (1, *range(3, 61, 3))]
    errors = [f["train_error"] for f in frames]
    assert (np.diff(errors) < 0).all()
    assert all(len(f["model"]["values"]) <= f["trees"] + 1 for f in frames)
    question.quotes(errors[0], errors[-1])
    question.names(frames[-1]["trees"])
    assert frame("bagging", trees=100, resampling="bootstrap", depth=1)["train_error"] > 3 * errors[-1]


def test_a_lower_rate_takes_more_rounds_for_a_gain_that_runs_out():
    question = Question("gradient", 3)
    frames = [question.frame(), *(question.frame(rate=rate) for rate in (0.3, 0.1, 0.03))]
    *best, slowest = (f["best"] for f in frames)
    least = [min(f["validation_errors"]) for f in frames]
    question.quotes(0.3, 0.1, *least[:3], 0.03)
    question.names(*best)
    assert np.divide(best[1:], best[:-1]) == pytest.approx([3, 3], abs=0.6)
    assert slowest == 100
    assert least[3] > least[2]


def test_early_stopping_gives_up_training_error_for_validation_error():
    question = Question("gradient", 4)
    full, stopped = question.frame(), question.frame(stopping="on")
    train, validation = (
        [f[name][f["kept"] - 1] for f in (full, stopped)] for name in ("train_errors", "validation_errors")
    )
    question.quotes(*train, *validation)
    question.names(full["kept"], stopped["watched"], stopped["kept"])


def test_only_the_squared_loss_follows_the_outlier():
    question = Question("gradient", 5)
    frames = [question.frame(), *(question.frame(height=height) for height in (7.5, 10, 12.5, 15))]
    squared = [f["squared"] for f in frames]
    question.quotes(squared[0]["test_error"], squared[-1]["test_error"])
    assert (np.diff([fit["pulls"][frames[0]["outlier"]] for fit in squared]) > 2).all()
    assert (np.diff([fit["at_outlier"] for fit in squared]) > 2).all()
    assert all(f["absolute"] == frames[0]["absolute"] for f in frames)
    assert set(frames[0]["absolute"]["pulls"]) == {-1, 1}


def test_the_exponential_loss_gives_adaboost_s_weights_and_votes():
    question = Question("gradient", 6)
    for number in range(1, 7):
        shown, adaboost = question.frame(round=number), frame("adaboost", round=number)
        assert shown["pulls"] == shown["weights"] == adaboost["weights"]
        assert shown["best_step"] == pytest.approx(adaboost["alphas"][-1], abs=1e-6)
        assert shown["losses"] == pytest.approx(np.exp(-np.array(shown["margins"])), abs=1e-5)
    logistic = question.frame(loss="log_loss")
    question.quotes(question.frame(round=3)["best_step"], logistic["best_step"])
    pulls = 1 / (1 + np.exp(2 * np.array(logistic["margins"])))
    assert logistic["pulls"] == pytest.approx(pulls / pulls.sum(), abs=1e-5)
    assert logistic["pulls"] != pytest.approx(logistic["weights"], abs=0.01)


def importances(shown, column):
    return [shown[measure][shown["columns"].index(column)] for measure in ("impurity", "permutation")]


def test_impurity_prefers_noise_to_a_garage_and_permutation_does_not():
    question = Question("importance", 1)
    raffle, garage = (importances(question.frame(), column) for column in ("raffle", "garage"))
    question.quotes(raffle[0], garage[0], garage[1])
    assert abs(raffle[1]) < 0.005
    for shown in (question.frame(sample=sample) for sample in SAMPLES):
        impurity, permutation = np.subtract(importances(shown, "raffle"), importances(shown, "garage"))
        assert impurity > 0 > permutation


def test_noise_with_more_values_has_more_impurity_importance():
    question = Question("importance", 2)
    rises = [
        [
            importances(question.frame(sample=sample, **more), "raffle")[0]
            for more in ({}, {"noise": 10}, {"noise": 1000})
        ]
        for sample in SAMPLES
    ]
    question.quotes(*rises[0])
    assert (np.diff(rises) > 0).all()


def test_permutation_on_training_rows_is_fooled_too():
    question = Question("importance", 3)
    question.quotes(importances(question.frame(rows="train"), "raffle")[1])


def test_a_near_copy_takes_credit_and_adds_nothing():
    question = Question("importance", 4)
    alone, copied = question.frame(), question.frame(copy="on")
    before, after = importances(alone, "area"), importances(copied, "area")
    taken = importances(copied, "advertised")[0]
    question.quotes(before[0], after[0], taken, before[1], after[1], copied["together"])
    assert copied["plain"] == {measure: alone[measure] for measure in ("impurity", "permutation")}
    assert copied["scores"]["test"] == pytest.approx(alone["scores"]["test"], abs=0.01)
    columns, _ = houses(400, 1, seed=1)
    question.names(np.abs(columns["advertised"] - columns["area"]).max())


def test_with_few_trees_the_out_of_bag_error_errs_either_way():
    question = Question("bagging", 5)
    frames = [question.frame(seed=seed) for seed in range(1, 21)]
    gaps = np.array([np.subtract(f["oob_errors"], f["test_errors"]) for f in frames])
    assert np.abs(gaps[:, -1]).max() < 0.1
    assert all(3 * f["train_error"] < f["test_errors"][-1] for f in frames)
    assert 0.5 < np.mean(gaps[:, 2] > 0) < 1
    assert gaps[:, 2].std() > 3 * gaps[:, -1].std()


def test_stumps_enclose_a_box_and_then_trim_its_corners():
    question = Question("adaboost", 4)
    question.names(15)
    box, last = (np.array(question.frame(round=number)["field"]) > 0 for number in (15, 100))
    for inside in (box, last):
        assert inside[1:-1, 1:-1].sum() == inside.sum()
    assert (box == np.outer(box.any(axis=1), box.any(axis=0))).all()
    assert not last[np.ix_(*(np.flatnonzero(last.any(axis=axis))[[0, -1]] for axis in (1, 0)))].any()


def test_early_stopping_takes_a_plateau_for_the_peak(monkeypatch):
    question = Question("strength", 5)
    shown = question.frame()
    kept, watched, peak = shown["boosted"]["size"], shown["watched"], shown["peak"]
    accuracies = 100 * np.array(shown["curves"]["boosted"])
    question.names(kept, accuracies[kept - 1], peak, accuracies[peak - 1], watched - kept)
    assert peak > watched
    boosting = Boosting(Rows(np.array(shown["points"]), np.array(shown["classes"])), {})
    while boosting.grow_towards(watched) < watched:
        pass
    assert np.median(boosting.errors[kept:watched]) > 0.46
    assert np.median(boosting.alphas[kept:watched]) < boosting.alphas[0] / 5
    monkeypatch.setattr(strength, "_PATIENCE", 50)
    assert question.frame()["boosted"]["validation"] > shown["boosted"]["validation"] + 0.05


def test_the_quiz_s_links_show_what_the_answers_say():
    bagged = quiz_frame(1, "bagging")
    assert bagged["test_errors"][-1] < 0.85 * bagged["single_tree_error"]
    stumps = quiz_frame(2, "strength")
    assert stumps["boosted"]["validation"] > stumps["weak"]["validation"] + 0.1
    assert quiz_frame(3, "bootstrap")["shares_out"][199] == pytest.approx(1 / 3, abs=0.025)
    forest = quiz_frame(4, "floor")
    assert forest["variances"][-1] < 0.7 * forest["others"][0]["variances"][-1]
    assert np.ptp(quiz_frame(5, "bagging")["test_errors"][49:100]) < 0.02
    assert quiz_frame(6, "adaboost")["wrong_share_after"] == pytest.approx(0.5)
    noisy, stopped = quiz_frame(7, "strength"), quiz_frame(8, "strength")
    assert noisy["boosted"]["validation"] + 0.04 < min(
        noisy["forest"]["validation"], stopped["boosted"]["validation"]
    )
    assert stopped["boosted"]["train"] < stopped["curves"]["boosted_train"][-1]
    assert quiz_frame(9, "residuals")["stage"] == "fit"
    outlier = quiz_frame(10, "outlier")
    assert outlier["squared"]["test_error"] > 5 * outlier["absolute"]["test_error"]
    impurity, permutation = importances(quiz_frame(11, "importance"), "raffle")
    assert impurity > 0.1 > 0.02 > abs(permutation)
    copied = quiz_frame(12, "importance")
    assert copied["together"] > 1.5 * sum(importances(copied, name)[1] for name in ("area", "advertised"))
