"""Share calls among threads. Kernels release the GIL, so these run side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from threading import Lock
from typing import Any, Generic, TypeVar

from arboleda.engine.runtime.pool import POOL

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_DEAF = 0.1
"""On Windows, a wait with no end does not hear Ctrl-C."""


def map_in_order(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Iterator[Result]:
    """Like `map`, on up to `n_threads` threads, of which this is one. For calls that end soon."""
    if n_threads == 1 or len(items) == 1:
        return map(function, items)
    return _share_out(function, items, n_threads - 1, lambda: None, takes_part=True)


def map_in_background(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_threads: int,
    cancel: Callable[[], None] = lambda: None,
) -> Iterator[Result]:
    """Like `map`, while this thread stays free to hear Ctrl-C and then `cancel` the calls under way."""
    return _share_out(function, items, n_threads, cancel, takes_part=False)


def _share_out(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_workers: int,
    cancel: Callable[[], None],
    takes_part: bool,
) -> Iterator[Result]:
    workers, waiting = _Workers(function, n_workers), deque[Future[Result]]()

    def first_result() -> Result:
        while takes_part and not waiting[0].done() and workers.run_next():
            pass
        _wait_for(waiting[0])
        return waiting.popleft().result()

    try:
        for item in items:
            waiting.append(workers.submit(item))
            # Only a few results wait at a time, which bounds memory.
            if len(waiting) > 2 * n_workers + 2:
                yield first_result()
        while waiting:
            yield first_result()
    except BaseException:
        cancel()
        workers.drop_waiting_items()
        raise
    finally:
        workers.release()


def _wait_for(future: Future[Any]) -> None:
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_SECONDS_DEAF)


class _Workers(Generic[Item, Result]):
    """Up to `most` of the pool's threads, each borrowed for as long as there are items to take."""

    def __init__(self, function: Callable[[Item], Result], most: int) -> None:
        self._function, self._most, self._lock = function, most, Lock()
        self._n_reserved = self._n_working = 0
        self._queue: deque[tuple[Item, Future[Result]]] = deque()
        self._under_way: set[Future[Result]] = set()

    def submit(self, item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            self._queue.append((item, future))
            if self._n_working == self._n_reserved < self._most:
                POOL.reserve()
                self._n_reserved += 1
            if self._n_working < self._n_reserved:
                self._n_working += 1
                POOL.submit(self._work)
        return future

    def run_next(self) -> bool:
        """Take an item on the caller's thread. Returns False if none is waiting."""
        with self._lock:
            if not self._queue:
                return False
            item, future = self._queue.popleft()
        future.set_result(self._function(item))
        return True

    def drop_waiting_items(self) -> None:
        """Returns once the items under way have finished."""
        with self._lock:
            self._queue.clear()
            under_way = list(self._under_way)
        for future in under_way:
            _wait_for(future)

    def release(self) -> None:
        POOL.release(self._n_reserved)

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._queue:
                    self._n_working -= 1
                    return
                item, future = self._queue.popleft()
                self._under_way.add(future)
            try:
                future.set_result(self._function(item))
            except BaseException as error:
                future.set_exception(error)
            with self._lock:
                self._under_way.remove(future)


def for_each(function: Callable[[Item], object], items: Sequence[Item], n_threads: int) -> None:
    deque(map_in_order(function, items, n_threads), maxlen=0)


def spans(n: int, longest: int, n_threads: int = 1) -> list[range]:
    """Cut range(n) into near-equal runs of at most `longest`, as many for each thread."""
    parts = -(-n // (max(longest, 1) * n_threads)) * n_threads
    parts = min(parts, n)
    return [range(n * part // parts, n * (part + 1) // parts) for part in range(parts)]
