from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score

from arboleda.files.dataset import Dataset
from arboleda.files.options import Roles
from arboleda.study.decide.goal import Goal
from arboleda.study.fit import fit_and_score
from arboleda.study.models import make_model
from arboleda.study.trial import Trial

N = 600
NOISE = np.random.default_rng(0).normal(size=(4, N))
DAYS = np.datetime64("2020-01-01") + np.arange(N)


def dataset(y, task="regression", **columns):
    features = {name: "date" if name == "day" else "number" for name in columns}
    return Dataset(pl.DataFrame(columns), y, task, Roles("y"), features=features)


def forest(task="regression"):
    return make_model("forest", task, {"n_estimators": 30})


@pytest.mark.parametrize(
    ("name", "settings"),
    [("forest", {}), ("bagging", {}), ("tree", {}), ("gradient", {"n_iter_no_change": 5})],
)
def test_grouping_stops_a_model_from_scoring_by_recognising_the_patient(name, settings):
    patient = np.arange(N) // 10
    data = dataset(NOISE[0][patient], height=NOISE[1][patient])
    model = make_model(name, "regression", settings)
    assert fit_and_score(model, data, keep_model=False).score.value > 0.7
    assert fit_and_score(model, replace(data, groups=patient), keep_model=False).score.value < 0.2


@pytest.mark.parametrize("sample_rows", [200, 20_000])
def test_drift_brings_out_the_forward_score(monkeypatch, sample_rows):
    monkeypatch.setattr("arboleda.study.trial._SAMPLE_ROWS", sample_rows)
    result = fit_and_score(forest(), dataset(np.arange(N) / 50 + NOISE[0], day=DAYS, x=NOISE[1]))
    column, forward = result.forward
    assert (column, forward.rows) == ("day", N // 4)
    assert forward.value < 0.3 < 0.8 < result.score.value


def test_dates_that_do_not_matter_bring_no_forward_score():
    assert fit_and_score(forest(), dataset(NOISE[1] + NOISE[0] / 5, day=DAYS, x=NOISE[1])).forward is None


def test_a_model_scored_forward_is_kept_fitted_to_every_row():
    data = replace(dataset(np.arange(N) * 1.0, day=DAYS), times=np.arange(N))
    result = fit_and_score(forest(), data)
    assert (result.score.method, result.score.rows) == ("forward", N // 4)
    assert result.score.value < 0
    assert result.model.predict(data.X)[-1] > N - 10


def test_the_score_uses_the_weights():
    data = replace(dataset(NOISE[0] + NOISE[1], x=NOISE[1]), weights=np.exp(NOISE[2]))
    trial = Trial.run(make_model("tree", "regression", {"max_depth": 2}), data)
    fitted, (score, _), test = trial.fitted, trial.assess("r2", Goal()), trial.test
    assert score.value == pytest.approx(r2_score(test.y, fitted.predict(test.X), sample_weight=test.weights))


def test_the_out_of_bag_score_is_the_models_own_and_no_skill_is_the_commonest_class():
    y = NOISE[0] + NOISE[1] > 1
    result = fit_and_score(forest("classification"), dataset(y, "classification", x=NOISE[1]))
    assert result.score.value == pytest.approx(
        np.mean(result.model.oob_decision_function_.argmax(axis=1) == y)
    )
    assert result.score.baseline == pytest.approx(1 - y.mean())


def test_a_many_valued_noise_column_does_not_matter():
    y = NOISE[0] > 0
    signal = (y ^ (NOISE[1] > 0.52)) * 1.0
    result = fit_and_score(
        forest("classification"), dataset(y, "classification", noise=NOISE[2], signal=signal)
    )
    assert list(result.record["importance"]) == ["signal", "noise"]


def test_tree_settings_reach_the_trees_of_an_ensemble():
    model = make_model("adaboost", "classification", {"min_samples_leaf": 5, "learning_rate": 0.5})
    assert (model.learning_rate, model.estimator.min_samples_leaf, model.estimator.max_depth) == (0.5, 5, 1)
