import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import r2_score

import arboleda as ab
from arboleda.distributed import out_of_bag
from arboleda.distributed.cluster import Cluster

COLUMNS = ["area", "zone", "rooms"]


def lazy(frame):
    return dd.from_pandas(frame.reset_index(drop=True), npartitions=5)


def rows_per_tree(model):
    return [tree.tree_.n_node_samples[0] for tree in model.estimators_]


@pytest.mark.parametrize(
    "model",
    [
        ab.RandomForestClassifier(25, class_weight="balanced"),
        ab.BaggingClassifier(ab.DecisionTreeClassifier(categorical_features=["rooms"]), 25, max_features=2),
    ],
)
def test_a_table_that_fits_one_part_gives_the_local_model(client, flats, model):
    flats = flats.sort_values("band")
    local = clone(model).set_params(random_state=0, oob_score=True)
    local.fit(flats[COLUMNS], flats.band, sample_weight=flats.rooms)
    table = lazy(flats)
    fitted = ab.fit_distributed(clone(local), table[COLUMNS], table.band, client, sample_weight=table.rooms)
    assert fitted.schema_ == local.schema_
    assert_array_equal(fitted.predict_proba(flats[COLUMNS]), local.predict_proba(flats[COLUMNS]))
    assert_allclose(fitted.oob_decision_function_, local.oob_decision_function_)
    assert fitted.oob_score_ == pytest.approx(local.oob_score_)


@pytest.mark.parametrize("order", ["price", "area"])
def test_a_sorted_table_gives_as_good_a_model_as_a_shuffled_one(client, flats, order):
    train, test = flats[:2000], flats[2000:]
    scores = []
    for rows in (train, train.sort_values(order)):
        model, table = ab.RandomForestRegressor(12, random_state=0, oob_score=True), lazy(rows)
        ab.fit_distributed(model, table[COLUMNS], table.price, client, n_parts=4)
        scores.append(model.score(test[COLUMNS], test.price))
        assert model.oob_score_ == pytest.approx(scores[-1], abs=0.02)
        assert model.oob_score_ == r2_score(rows.price, model.oob_prediction_)
    assert scores[1] == pytest.approx(scores[0], abs=0.01)
    assert scores[1] > 0.9


def test_parts_that_lack_a_class_or_a_category_still_agree(client, flats, tmp_path):
    flats.loc[2999, ["zone", "band", "area"]] = ["island", "castle", 900]
    flats.loc[:999, "zone"] = None
    table = lazy(flats)
    model = ab.RandomForestClassifier(8, bootstrap=False, class_weight={"castle": 5}, random_state=0)
    ab.fit_distributed(model, table[COLUMNS], table.band, client, n_parts=4)
    assert model.classes_.tolist() == ["castle", "high", "low", "middle"]
    assert model.schema_.levels[1] == ("island", "north", "south", "west")
    assert rows_per_tree(model) == [750] * 8
    assert model.predict_proba(flats[COLUMNS][2999:])[0, 0] == 0.25
    assert model.score(flats[COLUMNS][1000:], flats.band[1000:]) > 0.85
    ab.save(model, tmp_path / "model")
    assert_array_equal(ab.load(tmp_path / "model").predict(flats[COLUMNS]), model.predict(flats[COLUMNS]))


def test_coin_flips_score_one_half_even_when_groups_repeat_them(client):
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(1000).repeat(4))
    X, y = random.random((1000, 3))[groups], random.integers(2, size=1000)[groups]
    model = ab.RandomForestClassifier(20, random_state=0, oob_score=True)
    X = da.from_array(X, chunks=(900, 2))
    assert ab.fit_distributed(model, X, y, client, groups=groups, n_parts=2).oob_score_ < 0.55
    assert ab.fit_distributed(model, X, y, client, n_parts=2).oob_score_ > 0.8


def test_a_long_table_is_scored_on_a_sample(client, monkeypatch):
    monkeypatch.setattr(out_of_bag, "MOST_ROWS", 1000)
    X = da.random.default_rng(0).random((4000, 4), chunks=(700, 4))
    model = ab.RandomForestClassifier(20, random_state=0, oob_score=lambda y, p: (len(y), (y == p).mean()))
    n_scored, accuracy = ab.fit_distributed(model, X[:, :3], X[:, 3] > 0.5, client, n_parts=2).oob_score_
    assert n_scored == pytest.approx(1000, abs=100)
    assert accuracy == pytest.approx(0.5, abs=0.05)
    assert not hasattr(model, "oob_decision_function_")


def test_less_memory_makes_more_parts(client, flats, monkeypatch):
    monkeypatch.setattr(Cluster, "bytes_per_thread", 400_000)
    table = lazy(flats)
    model = ab.fit_distributed(ab.ExtraTreesRegressor(8), table[COLUMNS], table.price, client)
    assert rows_per_tree(model) == [750] * 8
    with pytest.raises(ValueError, match="4 parts and each needs a tree, but n_estimators is 3"):
        ab.fit_distributed(model.set_params(n_estimators=3), table[COLUMNS], table.price, client)
    assert len(model.estimators_) == 8


def test_rows_stay_with_their_targets_after_a_filter_or_a_shuffle(client, flats):
    table = lazy(flats.sort_values("price"))
    for rows in (table[table.price > 1200], table.shuffle("rooms", npartitions=3, shuffle_method="p2p")):
        model = ab.RandomForestRegressor(10, random_state=0, oob_score=True)
        assert ab.fit_distributed(model, rows[COLUMNS], rows.price, client, n_parts=2).oob_score_ > 0.8


def test_sparse_blocks_and_several_outputs(client):
    dense = sparse.random(1500, 4, 0.5, random_state=0).toarray()
    X, y = da.from_array(dense, chunks=(400, 4)).map_blocks(sparse.csr_matrix), dense[:, :2] > 0.3
    model = ab.RandomForestClassifier(10, random_state=0, oob_score=True, class_weight="balanced")
    assert ab.fit_distributed(model, X, da.from_array(y, chunks=500), client, n_parts=2).oob_score_ > 0.95


def test_mistakes_are_named(client, flats):
    table = lazy(flats)
    X, y, model = table[COLUMNS], table.price, ab.RandomForestRegressor(4)
    with pytest.raises(ValueError, match="X has 3000 rows, but y has 10"):
        ab.fit_distributed(model, X, flats.price[:10], client)
    with pytest.raises(ValueError, match="y contains NaN"):
        ab.fit_distributed(model, X, table.area, client)
    with pytest.raises(ValueError, match="no row with any weight"):
        ab.fit_distributed(model, X, y, client, sample_weight=table.rooms * 0)
    with pytest.raises(ValueError, match="keeps every training target"):
        ab.fit_distributed(ab.RandomForestQuantileRegressor(), X, y, client)
    mixed = [pd.DataFrame({"code": pd.Series(cells, dtype=object)}) for cells in ([1, 2], ["a", "b"])]
    with dask.config.set({"dataframe.convert-string": False}):
        X = dd.from_map(lambda index: mixed[index], [0, 1])
    with pytest.raises(ValueError, match="'code' holds numbers in some partitions and text in others"):
        ab.fit_distributed(model, X, np.arange(4), client)
