"""`--scheduler`: what `fit` and `predict` do differently on a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from arboleda.messages.errors import InputError

if TYPE_CHECKING:
    from arboleda.distributed.cluster import Cluster
    from arboleda.estimators.interface.forest_fit import ForestGrower

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://127.0.0.1:8786.")
]
Parts = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="With --scheduler, the parts of a folder; by default the fewest that fit."
    ),
]


@contextmanager
def reach(address: str, model: str | None = None) -> Iterator["Cluster"]:
    """Connect, unless the `--model` is one that no cluster can fit."""
    try:
        from arboleda.distributed.cluster import connected
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from None
    if model is not None:
        from arboleda.distributed.fit_distributed import check_distributable
        from arboleda.study.models import make_model

        check_distributable(make_model(model, "regression"), f"--model {model}")
    from distributed.utils import silence_logging_cmgr

    # Dask logs tracebacks of failures that reach the user as one line.
    with silence_logging_cmgr(logging.CRITICAL), connected(address) as cluster:
        yield cluster


@contextmanager
def growing_on(address: str, model: str) -> Iterator["ForestGrower"]:
    with reach(address, model) as cluster:
        from arboleda.distributed.remote_trees import grower_on

        yield grower_on(cluster)


@contextmanager
def predicting_on(address: str) -> Iterator[Any]:
    with reach(address) as cluster:
        from arboleda.distributed.remote_predictions import map_on_cluster

        yield partial(map_on_cluster, cluster)
