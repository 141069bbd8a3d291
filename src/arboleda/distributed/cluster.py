"""The cluster: reaching it, sizing it up, and handing it work."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar
from uuid import uuid4

from dask.task_spec import DataNode
from distributed import Client, Future, KilledWorker
from distributed.system import MEMORY_LIMIT

Item = TypeVar("Item")

_SECONDS_TO_CONNECT = 5
_SPILLING_SHARE, _TASKS_SHARE = 0.7, 0.3
"""Stored data fills a worker to 70% of its limit, and leaves too slowly for tasks to count on its room."""
_IDLE_BYTES = 400 << 20
"""What a worker takes for Python and the libraries."""


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client = client

    @property
    def n_threads(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    @property
    def bytes_per_thread(self) -> float:
        """The memory that a task can count on, on the tightest worker."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [(w["memory_limit"] or MEMORY_LIMIT / len(workers), w["nthreads"]) for w in workers]
        return min(
            max(min(_TASKS_SHARE * limit, _SPILLING_SHARE * limit - _IDLE_BYTES), limit / 10) / n_threads
            for limit, n_threads in limits
        )

    def share(self, value: Any) -> Future:
        """A value that each worker fetches once. Unlike scattered data, it outlives any worker."""
        key = unique("shared")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            [future] = self.start({key: DataNode(key, value)}, [key])
        return future

    def start(self, graph: dict[Any, Any], keys: list[Any]) -> list[Future]:
        return self.client.get(graph, keys, sync=False)

    def submit(self, function: Callable[..., Any], *arguments: Any, priority: int = 0) -> Future:
        return self.client.submit(function, *arguments, pure=False, priority=priority)

    def ahead(self, submitted: Iterable[Item], per_thread: int = 1) -> Iterator[Item]:
        """The same items, drawn early enough to keep every thread busy but not so early as to fill memory."""
        waiting: deque[Item] = deque()
        for item in submitted:
            waiting.append(item)
            if len(waiting) > per_thread * self.n_threads:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()


def unique(name: str) -> str:
    """A name for a group of tasks."""
    return f"{name}-{uuid4().hex}"


@contextmanager
def connected(client: Client | str) -> Iterator[Cluster]:
    """The cluster of a client or an address. Its failures become errors that say what to do."""
    if isinstance(client, str):
        with _connect(client) as own, connected(own) as cluster:
            yield cluster
        return
    if not isinstance(client, Client):
        raise TypeError(
            f"client must be a Dask Client or a scheduler's address, not {type(client).__name__}."
        )
    if client.status != "running":
        raise ConnectionError(f"The Dask client is {client.status}: it has no scheduler.")
    if not client.nthreads():
        warnings.warn("The Dask scheduler has no workers yet. Waiting for one.", stacklevel=4)
    try:
        yield Cluster(client)
    except KilledWorker as error:
        raise ChildProcessError(
            "Several workers died on the same task, most likely for lack of memory. "
            "Give them more, or divide the table into more parts."
        ) from error
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError):
            raise
        raise ConnectionError("The Dask scheduler went away, or cancelled the job.") from error


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except OSError as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address}. Check the address, and that one runs there."
        ) from error
    except ValueError as error:
        raise ValueError(
            f"{address!r} is not a scheduler's address, such as tcp://127.0.0.1:8786: {error}"
        ) from None
