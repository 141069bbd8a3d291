from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score

import arboleda

FEW = {"n_estimators": 10, "effort": 0.01}


def compare(X, y, **options):
    return arboleda.compare(X, y, **{"settings": FEW, "n_jobs": 1} | options)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def cancer():
    return arboleda.compare(*load_breast_cancer(return_X_y=True), n_jobs=2)


@pytest.mark.parametrize(
    ("model", "accuracy", "auc"),
    [
        ("tree", 0.927, 0.923),
        ("bagging", 0.954, 0.990),
        ("forest", 0.960, 0.991),
        ("adaboost", 0.972, 0.996),
        ("gradient", 0.960, 0.993),
    ],
)
def test_the_breast_cancer_comparison_gives_the_textbook_table(cancer, model, accuracy, auc):
    assert cancer.mean(model, "accuracy") == pytest.approx(accuracy, abs=0.015 if model == "tree" else 0.01)
    assert cancer.mean(model, "auc") == pytest.approx(auc, abs=0.015 if model == "tree" else 0.004)


def test_the_leaders_are_within_noise_and_one_tree_is_not(cancer):
    assert (cancer.best, cancer.beats_baseline) == ("adaboost", True)
    assert "forest" in cancer.within_noise
    assert "tree" not in cancer.within_noise
    assert cancer.mean("baseline") == pytest.approx(357 / 569, abs=1e-4)
    assert "AdaBoost leads" in repr(cancer)
    assert cancer.to_frame().filter(model="forest")["auc_std"].item() == cancer.scores["forest"]["auc"].std()


def test_scores_are_those_of_cross_validating_a_frame_by_hand(random):
    X = pd.DataFrame({"size": random.normal(size=120), "shop": random.choice([*"abcde", None], 120)})
    y = X["size"] + 3 * (X["shop"] == "b") + random.normal(size=120)
    found = compare(X, y)
    for name, model in found.models.items():
        expected = cross_val_score(model, X, y, cv=found.cv.folds.splits[:2])
        assert found.scores[name]["r2"][:2] == pytest.approx(expected)
    assert found.best_model.score(X[["shop", "size"]], y) > 0.6


@pytest.mark.filterwarnings("error")
def test_the_best_model_takes_the_callers_table_whatever_became_of_it(random, tmp_path):
    codes = random.choice([2, 10, 33], 90)
    X = pd.DataFrame({"code": pd.Categorical(codes), "day": pd.date_range("2024", periods=90), "x": 0.5})
    y = (codes == 10) * 1
    found = compare(X, y, groups=np.arange(90) // 3, settings=FEW | {"n_iter_no_change": 2})
    y[:] = 0
    found.ranking.sort(key="gradient".__ne__)
    arboleda.save(found.best_model, tmp_path / "best")
    assert arboleda.load(tmp_path / "best").predict(X).tolist() == (codes == 10).tolist()

    X = np.asfortranarray(np.column_stack([codes, codes]), float)
    found = compare(X, codes == 10)
    X[:] = 0
    assert found.best_model.predict([[10, 10], [2, 2]]).tolist() == [True, False]


def test_threads_do_not_change_the_scores_and_the_seed_does(random):
    X, y = random.normal(size=(80, 3)), random.normal(size=80)
    one, two, other = (
        compare(X, y, **options).to_frame().drop("seconds")
        for options in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert one.equals(two)
    assert not one.equals(other)


def test_groups_keep_a_model_from_scoring_by_recognising_them(random):
    patient = np.arange(400) // 5
    X, y = (
        random.normal(size=(80, 3))[patient] + random.normal(0, 0.01, (400, 3)),
        random.integers(2, size=80)[patient],
    )
    assert compare(X, y).mean("forest") > 0.9
    honest = compare(X, y, groups=[f"p{number}" for number in patient])
    assert honest.mean("forest") < 0.65
    assert not honest.beats_baseline
    assert "no model is clearly better" in repr(honest)


def test_a_random_walk_is_flattered_by_shuffling_and_not_by_times(random):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(300)]
    X, y = pl.DataFrame({"day": days}), random.normal(0.2, 1, 300).cumsum()
    shuffled, forward = compare(X, y), compare(X, y, times=days)
    assert shuffled.mean("forest", "r2") > 0.9
    assert shuffled.forward[0] == "day"
    assert shuffled.forward[1].value < 0.2
    assert "Shuffled rows flatter" in repr(shuffled)
    assert forward.mean("forest", "r2") < 0.2
    assert forward.forward is None


def test_copied_rows_are_pointed_out_unless_chance_explains_them(random):
    X, y = random.normal(size=(60, 4)), random.integers(2, size=60)
    assert "60 rows are exact copies" in repr(compare(np.tile(X, (2, 1)), np.tile(y, 2)))
    assert compare(X > 0, y).n_copies == 0


def test_weights_count_in_the_fit_and_in_the_score(random):
    X, is_heavy = random.normal(size=(300, 1)), np.arange(300) % 3 == 0
    y = (X[:, 0] > 0) == is_heavy
    found = compare(X, y, sample_weight=np.where(is_heavy, 1000, 1))
    assert found.mean("adaboost") > 0.95
    assert found.best_model.predict([[1.0], [-1.0]]).tolist() == [True, False]


def test_rows_of_no_weight_do_not_exist(random):
    X, y, kept = random.normal(size=(90, 2)), random.normal(size=90), np.arange(90) % 3 > 0
    weighted, cut = compare(X, y, sample_weight=kept), compare(X[kept], y[kept])
    assert weighted.scores["forest"]["rmse"] == pytest.approx(cut.scores["forest"]["rmse"])


def test_a_rare_class_is_ranked_by_auc_unless_another_metric_is_asked_for(random):
    X = random.normal(size=(300, 2))
    y = random.random(300) < 0.3 * (X[:, 0] > 0.5)
    found = compare(X, y)
    assert (found.metric, found.beats_baseline) == ("auc", True)
    by_loss = compare(X, y, metric="log_loss")
    assert by_loss.mean(by_loss.best) == min(by_loss.mean(name, "log_loss") for name in by_loss.models)


@pytest.mark.parametrize("y", [[*"aaaab"], [*"aabbc"], [0.5, 1.5, 1.5, 2.0, 7.1], [*"ab"] * 10 + ["c"]])
def test_tiny_tables_and_classes_of_one_row_get_a_score(y):
    found = compare(np.arange(len(y))[:, None], y)
    assert all(np.isfinite(found.mean(name)) for name in found.scores)


def test_adaboost_scores_as_the_baseline_where_no_stump_beats_chance():
    found = compare(np.zeros((40, 1)), [0, 1] * 20)
    assert found.mean("adaboost") == found.mean("baseline") == 0.5


def test_a_setting_goes_to_every_model_that_has_it_or_to_the_one_named(random):
    settings = {"forest.max_depth": 4, "max_depth": 2, "learning_rate": 0.5} | FEW
    models = compare(random.normal(size=(30, 2)), random.normal(size=30), settings=settings).models
    assert (models["tree"].max_depth, models["bagging"].estimator.max_depth, models["forest"].max_depth) == (
        2,
        2,
        4,
    )
    assert models["adaboost"].learning_rate == models["gradient"].learning_rate == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "rmse"}, "The metrics for classification are accuracy, .*, brier"),
        ({"settings": {"max_dept": 2}}, "Did you mean 'max_depth'"),
        ({"settings": {"forrest.max_depth": 2}}, "Did you mean 'forest'"),
        ({"settings": {"max_depth": -1}}, "max_depth"),
        ({"groups": [1, 2]}, "there are 20 rows"),
        ({"groups": [None] + ["a"] * 19}, "groups has missing values"),
        ({"times": ["May", "June"] * 10}, "dates or numbers"),
        ({"times": [3] * 20}, "the same in every row"),
        ({"sample_weight": [0, 1] * 10}, "nothing to learn"),
        ({"task": "ranking"}, "task must be"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        compare(np.arange(20)[:, None], [0, 1] * 10, **options)


def test_targets_too_large_to_score_are_refused():
    with pytest.raises(ValueError, match=r"y reaches 1.9e\+201.* Rescale"):
        compare(np.arange(20)[:, None], np.arange(20) * 1e200, task="regression")
