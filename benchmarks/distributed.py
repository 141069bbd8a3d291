"""Forests on a local Dask cluster of one-thread workers."""

import argparse
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from sklearn.base import clone

import arboleda
from benchmarks.tables import load_tables

_BLOCK_CELLS = 4_000_000


@contextmanager
def warm_cluster(n_workers: int, memory_limit: Any = "auto") -> Iterator[Client]:
    """One whose workers have loaded the kernels."""
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "scheduler_kwargs": no_dashboard, "memory_limit": memory_limit}
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        client.run(_warm_up)
        yield client


def _warm_up() -> None:
    X = np.random.default_rng(0).random((1000, 6), np.float32)
    arboleda.RandomForestClassifier(2).fit(X, _labels(X)).predict(X)


def _labels(X: np.ndarray) -> np.ndarray:
    """A curved boundary in the first five columns, blurred by noise that follows from the sixth."""
    noise = X[:, 5].astype(np.float64) * 1e5 % 1
    return (
        np.sin(np.pi * X[:, 0] * X[:, 1]) + 2 * (X[:, 2] - 0.5) ** 2 + X[:, 3] + X[:, 4] / 2 + noise / 2 > 1.7
    )


def scaling(arguments: argparse.Namespace) -> None:
    """Two workers against one, with the table in memory."""
    X = np.random.default_rng(0).random((arguments.rows or 400_000, 28), np.float32)
    y, seconds = _labels(X), []
    model = arboleda.RandomForestClassifier(arguments.trees or 500, random_state=0, n_jobs=-1)
    _warm_up()
    for n_workers in (1, 2):
        with warm_cluster(n_workers) as client:
            began = time.perf_counter()
            arboleda.fit_distributed(clone(model), X, y, client)
            seconds.append(time.perf_counter() - began)
        print(
            f"{n_workers} worker(s), {model.n_estimators} trees, {X.shape}: {seconds[-1]:.1f} s", flush=True
        )
    print(f"Two workers are {seconds[0] / seconds[1]:.2f}x one")


def memory(arguments: argparse.Namespace) -> None:
    """A table three times the workers' combined memory limit."""
    limit, n_columns = arguments.worker_mb * 10**6, 100
    n_rows = arguments.rows or 3 * 2 * limit // (4 * n_columns)
    X = da.random.default_rng(0).random(
        (n_rows, n_columns), np.float32, chunks=(_BLOCK_CELLS // n_columns, -1)
    )
    y = X.map_blocks(_labels, drop_axis=1, dtype=bool)
    model = arboleda.RandomForestClassifier(
        arguments.trees or 100, min_samples_leaf=5, oob_score=True, random_state=0
    )
    with warm_cluster(2, limit) as client:
        workers, began = set(client.nthreads()), time.perf_counter()
        arboleda.fit_distributed(model, X, y, client)
        seconds, peaks = time.perf_counter() - began, client.run(_peak_bytes)
    held_out = np.random.default_rng(1).random((100_000, n_columns), np.float32)
    n_parts = round(n_rows / model.estimators_[0].tree_.weighted_n_node_samples[0])
    print(f"{X.shape}, {X.nbytes / 1e9:.2f} GB, on 2 workers of {limit / 1e9:.2f} GB")
    print(f"{n_parts} parts, {seconds:.0f} s, {len(workers - set(peaks))} workers lost")
    print(f"Peak GB: worker {max(peaks.values()) / 1e9:.2f}, client and scheduler {_peak_bytes() / 1e9:.2f}")
    print(f"Accuracy: out of bag {model.oob_score_:.4f}")
    print(f"Accuracy: held out {model.score(held_out, _labels(held_out)):.4f}")


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def accuracy(arguments: argparse.Namespace) -> None:
    """Held-out accuracy or R2, and the out-of-bag score in brackets. Rows arrive sorted by their target."""
    with warm_cluster(2) as client:
        for table in load_tables(arguments.data, arguments.tables, 0):
            table = table.cut(arguments.rows)
            X, y = table.train
            settings = table.forest_settings | {"n_estimators": arguments.trees or 96, "oob_score": True}
            model = table.model(arboleda, "RandomForest", **settings)
            fits = {"local": clone(model).fit(X, y)}
            order = y.argsort(kind="stable")
            lazy = da.from_array(X[order], chunks=(-(-len(y) // 8), -1))
            for n_parts in (2, 8, 32):
                fits[f"{n_parts} parts"] = arboleda.fit_distributed(
                    clone(model), lazy, y[order], client, n_parts=n_parts
                )
            cells = (
                f"{name} {fit.score(*table.test):.4f} [{fit.oob_score_:.4f}]" for name, fit in fits.items()
            )
            print(f"{table.name:<23} {len(y):>8} rows  {'  '.join(cells)}", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (scaling, memory, accuracy)}
    parser = argparse.ArgumentParser("python -m benchmarks.distributed")
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--trees", type=int)
    parser.add_argument("--worker-mb", type=int, default=1000, help="for memory: each worker's limit")
    parser.add_argument(
        "--data", type=Path, help="for accuracy: a folder of Parquet files; default: generated tables"
    )
    parser.add_argument(
        "--tables", type=lambda names: names.split(","), help="only these, separated by commas"
    )
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
