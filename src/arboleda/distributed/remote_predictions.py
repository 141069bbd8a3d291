"""`arboleda predict` on a cluster: this process reads and writes, and the workers predict."""

import copy
from collections.abc import Iterator
from typing import Any

import polars as pl
from distributed import Future

from arboleda.distributed.cluster import Cluster
from arboleda.study.saved.predict import Batches, PredictBatch

_ROWS_IN_A_TASK = 50_000


def map_on_cluster(
    cluster: Cluster, predict_batch: PredictBatch, model: Any, batches: Batches
) -> Iterator[pl.DataFrame]:
    """predict_batch(model, X, kept) for each batch, in order. Each worker fetches the model once."""
    if "n_jobs" in model.get_params():
        model = copy.copy(model).set_params(n_jobs=1)
    shared = cluster.share(model)

    def submitted() -> Iterator[Future]:
        for X, kept in batches:
            cuts = (slice(start, start + _ROWS_IN_A_TASK) for start in range(0, X.height, _ROWS_IN_A_TASK))
            for cut in cuts:
                yield cluster.submit(predict_batch, shared, X[cut], [column[cut] for column in kept])

    for future in cluster.ahead(submitted(), per_thread=2):
        yield future.result()
