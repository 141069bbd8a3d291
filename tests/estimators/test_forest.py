import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import f1_score, mean_absolute_error, r2_score

from arboleda import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from arboleda.estimators.common.fingerprint import check_training_table
from tests.estimators.cases import answers, small, table


def test_the_trees_add_up_to_the_forest():
    X, y = table("Classifier", n_classes=3)
    forest = small("RandomForestClassifier").fit(X, np.array(["x", "y", "z"])[y])
    assert_allclose(np.mean([tree.predict_proba(X) for tree in forest], axis=0), forest.predict_proba(X))
    assert_allclose(
        np.mean([tree.feature_importances_ for tree in forest], axis=0), forest.feature_importances_
    )
    assert_array_equal(np.transpose([tree.apply(X) for tree in forest]), forest.apply(X))
    paths, starts = forest.decision_path(X)
    assert_array_equal(paths[:, starts[3] : starts[4]].toarray(), forest[3].decision_path(X).toarray())
    assert set(forest[0].predict(X)) == {0.0, 1.0, 2.0}


def test_out_of_bag_predictions_come_from_the_trees_that_left_a_row_out():
    (X, y), weights = table(), np.random.default_rng(0).exponential(size=200)
    forest = RandomForestRegressor(80, oob_score=True, random_state=0).fit(X, y, weights)
    is_out = np.array([~np.isin(np.arange(200), rows) for rows in forest.estimators_samples_])
    expected = np.average([tree.predict(X) for tree in forest], axis=0, weights=is_out)
    assert_allclose(forest.oob_prediction_, expected)
    assert forest.oob_score_ == pytest.approx(r2_score(y, expected, sample_weight=weights))
    forest.set_params(oob_score=mean_absolute_error).fit(X, y, weights)
    assert forest.oob_score_ == pytest.approx(mean_absolute_error(y, expected, sample_weight=weights))


def test_a_custom_out_of_bag_metric_sees_the_users_labels():
    X, y = table("Classifier")
    y = np.where(y, "sick", "well")
    forest = RandomForestClassifier(oob_score=lambda a, b: f1_score(a, b, pos_label="sick"), random_state=0)
    predicted = forest.fit(X, y).classes_[forest.oob_decision_function_.argmax(axis=1)]
    assert forest.oob_score_ == f1_score(y, predicted, pos_label="sick")


def test_several_outputs_with_different_classes():
    X, y = table("Classifier", n_classes=3)
    Y = np.c_[y + 10, X[:, 2] > 0]
    forest = RandomForestClassifier(oob_score=True, class_weight="balanced_subsample", random_state=0).fit(
        X, Y
    )
    assert [shares.shape for shares in forest.predict_proba(X)] == [(200, 3), (200, 2)]
    assert_array_equal(forest.predict(X), Y)
    assert forest.oob_decision_function_.shape == (200, 3, 2)
    assert 0.6 < forest.oob_score_ < 0.9


def test_balanced_subsample_balances_every_tree():
    X, y = table()
    forest = small("RandomForestClassifier", class_weight="balanced_subsample").fit(X, y > 1.5)
    assert_allclose([tree.tree_.value[0, 0] for tree in forest], 0.5)


def test_rows_can_be_drawn_without_replacement_and_scored_out_of_bag():
    forest = ExtraTreesRegressor(max_samples=0.6, oob_score=True, random_state=0).fit(*table())
    assert {(len(rows), len(set(rows))) for rows in forest.estimators_samples_} == {(120, 120)}
    assert 0.6 < forest.oob_score_ < 0.95
    with pytest.raises(ValueError, match="only available if bootstrap=True"):
        forest.set_params(max_samples=None).fit(*table())


@pytest.mark.parametrize("name", ["RandomForestClassifier", "BaggingClassifier"])
def test_groups_keep_a_patients_visits_from_leaking(name):
    patients = np.arange(150).repeat(4)
    X, y = table(n_rows=150)[0][patients], np.random.default_rng(1).integers(2, size=150)[patients]
    model = small(name, n_estimators=60, oob_score=True)
    assert model.fit(X, y).oob_score_ > 0.95
    assert model.fit(X, y, groups=pd.Series(patients.astype(str))).oob_score_ < 0.62
    with pytest.raises(ValueError, match="groups has missing values"):
        model.fit(X, y, groups=np.where(patients, patients, np.nan))


@pytest.mark.parametrize("name", ["RandomForestClassifier", "BaggingRegressor"])
def test_a_warm_start_gives_the_model_of_one_fit(name):
    X, y = table(name)
    whole = small(name, n_estimators=60, oob_score=True, max_features=0.6).fit(X, y)
    grown = small(name, n_estimators=40, oob_score=True, max_features=0.6, warm_start=True).fit(X, y)
    grown.set_params(n_estimators=60).fit(X, y)
    assert_array_equal(answers(grown, X), answers(whole, X))
    assert grown.oob_score_ == whole.oob_score_
    with pytest.warns(UserWarning, match="without increasing n_estimators"):
        grown.fit(X, y)
    with pytest.raises(ValueError, match="must be larger or equal"):
        grown.set_params(n_estimators=5).fit(X, y)


def test_a_warm_start_on_a_new_batch_keeps_the_classes_and_levels():
    X = pd.DataFrame({"kind": list("abc") * 20})
    forest = small("RandomForestClassifier", warm_start=True).fit(X, X.kind)
    batch = X[X.kind != "a"]
    forest.set_params(n_estimators=15).fit(batch, batch.kind)
    assert forest.predict(X[:3]).tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="the class 'd', which the model was not fitted on"):
        forest.set_params(n_estimators=20).fit(X, ["d"] * 60)


def test_forests_can_be_trimmed_and_merged_through_their_trees():
    X, y = table("Classifier")
    first, second = (small("RandomForestClassifier", random_state=seed).fit(X, y) for seed in (0, 1))
    samples, expected = (
        first.estimators_samples_,
        np.mean([t.predict_proba(X) for t in (*first[2:5], *second)], axis=0),
    )
    first.estimators_ = first.estimators_[2:5]
    assert_array_equal(first.estimators_samples_, samples[2:5])
    first.estimators_ += second.estimators_
    assert_allclose(first.predict_proba(X), expected)
    with pytest.raises(ValueError, match="this forest's columns and classes"):
        first.estimators_ = second.fit(X, y + 1).estimators_


def test_the_training_table_is_known_however_it_is_stored():
    X, y = table()
    X[X < -1] = 0
    forest = small("RandomForestRegressor").fit(X, y)
    for same in (X.astype(np.float32), np.asfortranarray(X), sparse.csc_array(X), X.tolist()):
        assert check_training_table(forest, same, y).n_rows == 200
    for other in [(X[::-1], y[::-1]), (X[1:], y[1:]), (X + 1, y), (X, y + 1)]:
        with pytest.raises(ValueError, match="200 rows that the model was fitted on"):
            check_training_table(forest, *other)
