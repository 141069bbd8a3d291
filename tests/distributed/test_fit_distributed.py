import contextlib
import os
import pickle
import socket
import time

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import WorkerPlugin
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge

import arboleda as ab
from arboleda.distributed.cluster import connected
from arboleda.distributed.remote_trees import RankedJob, grower_on
from arboleda.estimators.interface.forest_fit import fit_with, forest_fit

COLUMNS = ["area", "zone", "rooms"]


class LogForest(ab.RandomForestRegressor):
    def fit(self, X, y, sample_weight=None, groups=None):
        return super().fit(X, np.log(y), sample_weight, groups=groups)


def assert_same_trees(one, other):
    for name, array in one.ensemble_.trees.__getstate__().items():
        assert array.tobytes() == getattr(other.ensemble_.trees, name).tobytes(), name


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (ab.RandomForestClassifier(30, oob_score=True, class_weight="balanced"), ["band"]),
        (ab.RandomForestRegressor(30, oob_score=True), ["price", "rooms"]),
        (ab.ExtraTreesRegressor(30, bootstrap=True, oob_score=True), ["price"]),
        (ab.BaggingClassifier(n_estimators=30, max_features=2, oob_score=True), ["band"]),
        (ab.RandomForestQuantileRegressor(30, oob_score=True), ["price"]),
    ],
)
def test_a_table_in_memory_gives_the_local_fit_bit_for_bit(client, flats, model, target):
    X, y = flats[COLUMNS], flats[target].squeeze()
    extras = {"sample_weight": 1 + flats.rooms, "groups": flats.index // 3}
    local = clone(model).set_params(random_state=1).fit(X, y, **extras)
    fitted = ab.fit_distributed(clone(local), X, y, client, **extras)
    assert_same_trees(fitted, local)
    assert fitted.oob_score_ == local.oob_score_
    by_row = "oob_decision_function_" if "band" in target else "oob_prediction_"
    assert_array_equal(getattr(fitted, by_row), getattr(local, by_row))
    assert_array_equal(fitted.predict(X), local.predict(X))


def test_a_warm_start_on_a_sparse_table_by_the_schedulers_address(client):
    X = sparse.random(2000, 8, 0.3, "csr", random_state=0)
    y = X @ np.ones(8)
    model = ab.RandomForestRegressor(4, random_state=0, warm_start=True).fit(X, y)
    ab.fit_distributed(model.set_params(n_estimators=9), X, y, client.scheduler.address)
    assert_same_trees(model, ab.RandomForestRegressor(9, random_state=0).fit(X, y))


def test_columns_with_few_values_travel_light():
    X = np.random.default_rng(0).integers(9, size=(50_000, 20)).astype(float)
    with forest_fit(ab.RandomForestRegressor()) as fit:
        ranked = RankedJob.of(fit.prepare(X, X[:, 0]))
    sent = pickle.dumps(ranked)
    assert len(sent) < X.nbytes / 3
    assert_array_equal(pickle.loads(sent).table.by_column.bytes, ranked.table.by_column.bytes)
    assert_array_equal(pickle.loads(sent).table.doubles, ranked.table.doubles)


def test_both_workers_grow_trees_and_fetch_the_ranks_at_most_once(client, flats):
    def counts(dask_worker):
        fetched = [key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]]
        return np.array([dask_worker.state.executed_count, len(fetched)])

    before = client.run(counts)
    ab.fit_distributed(ab.RandomForestRegressor(200), flats[COLUMNS], flats.price, client)
    for worker, after in client.run(counts).items():
        n_tasks, n_fetched = after - before[worker]
        assert n_tasks > 1 >= n_fetched


def restore_workers(client):
    """On a busy machine, Dask sometimes gives up restarting a worker. Later tests need two."""
    try:
        client.wait_for_workers(2, timeout=30)
    except TimeoutError:
        client.cluster.scale(len(client.cluster.worker_spec) + 1)
        client.wait_for_workers(2, timeout=120)


@pytest.mark.parametrize("n_parts", [None, 3])
def test_a_worker_killed_during_the_fit_changes_nothing(client, flats, tmp_path, n_parts):
    mark = tmp_path / "died"

    class DieOnce(WorkerPlugin):
        n_started = 0

        def transition(self, key, start, finish, **_):
            self.n_started += finish == "executing" and key[0].startswith("grow")
            if self.n_started == 3:
                with contextlib.suppress(FileExistsError):
                    mark.touch(exist_ok=False)
                    os._exit(1)

    table = dd.from_pandas(flats, npartitions=4) if n_parts else flats
    model = ab.RandomForestClassifier(30, random_state=0, oob_score=True)

    def fit():
        return ab.fit_distributed(clone(model), table[COLUMNS], table.band, client, n_parts=n_parts)

    undisturbed = fit()
    client.register_plugin(DieOnce(), name="die")
    try:
        disturbed = fit()
    finally:
        restore_workers(client)
        client.unregister_worker_plugin("die")
    assert mark.exists()
    assert_same_trees(disturbed, undisturbed)
    assert_array_equal(disturbed.oob_decision_function_, undisturbed.oob_decision_function_)


def test_losing_the_scheduler_during_a_job_is_a_clear_error(client, flats):
    def job():
        with connected(client.scheduler.address) as cluster:
            cluster.client.close()
            fit_with(grower_on(cluster), ab.RandomForestRegressor(), flats[COLUMNS], flats.price)

    with pytest.raises(ConnectionError, match="scheduler went away"):
        job()


def test_an_unreachable_scheduler_is_a_prompt_clear_error(flats):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address, began = f"tcp://127.0.0.1:{closed.getsockname()[1]}", time.monotonic()
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answers at {address}"):
            ab.fit_distributed(ab.RandomForestRegressor(), flats[COLUMNS], flats.price, address)
    assert time.monotonic() - began < 15


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (ab.GradientBoostingRegressor(), "each tree corrects the ones before it"),
        (ab.AdaBoostRegressor(), "each tree corrects the ones before it"),
        (ab.DecisionTreeRegressor(), "none of these"),
        (ab.BaggingRegressor(Ridge()), "trees only"),
        (LogForest(), "fit method of its own"),
    ],
)
def test_other_models_are_refused_with_the_reason(client, flats, model, reason):
    with pytest.raises(ValueError, match=reason):
        ab.fit_distributed(model, flats[COLUMNS], flats.price, client)


def test_text_is_read_as_numbers_though_one_partition_has_the_only_mark(client, flats):
    table = flats.assign(rooms=["?", *map(str, flats["rooms"][1:])])
    parts = dd.from_pandas(table, npartitions=4)
    model = ab.fit_distributed(ab.RandomForestRegressor(4), parts[COLUMNS], parts["price"], client=client)
    assert model.schema_ == ab.RandomForestRegressor(1).fit(table[COLUMNS], table["price"]).schema_
    assert model.schema_.levels[2] is None
