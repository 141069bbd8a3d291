"""Python threads for kernels, which release the GIL.

Starting a thread takes longer than many calls do, so idle ones are kept. A forked child starts its own.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from threading import Lock
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4096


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
    crew, waiting = _Crew(function, n_workers), deque[Future[Result]]()

    def first_result() -> Result:
        while takes_part and not waiting[0].done() and crew.run_next():
            pass
        result = waiting[0].result()
        waiting.popleft()
        return result

    try:
        for item in items:
            waiting.append(crew.submit(item))
            # Only a few results wait at a time, which bounds memory.
            if len(waiting) > 2 * n_workers + 2:
                yield first_result()
        while waiting:
            yield first_result()
    except BaseException:
        cancel()
        crew.dismiss()
        raise


class _Crew(Generic[Item, Result]):
    """Up to `n_workers` of the pool's threads, each borrowed for as long as there are items to take."""

    def __init__(self, function: Callable[[Item], Result], n_workers: int) -> None:
        self._function, self._vacancies, self._lock = function, n_workers, Lock()
        self._queue: deque[tuple[Item, Future[Result]]] = deque()
        self._shifts: list[Future[None]] = []

    def submit(self, item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            self._queue.append((item, future))
            if self._vacancies > 0:
                self._vacancies -= 1
                self._shifts.append(_pool().submit(self._work))
        return future

    def run_next(self, is_worker: bool = False) -> bool:
        """Returns False if no item is waiting."""
        with self._lock:
            if not self._queue:
                self._vacancies += is_worker
                return False
            item, future = self._queue.popleft()
        try:
            future.set_result(self._function(item))
        except BaseException as error:
            future.set_exception(error)
            if not is_worker:
                raise
        return True

    def dismiss(self) -> None:
        """Drop the items that wait, and let those under way finish."""
        with self._lock:
            self._queue.clear()
        wait(self._shifts)

    def _work(self) -> None:
        while self.run_next(is_worker=True):
            pass


@cache
def _pool() -> ThreadPoolExecutor:
    # A thread is started only when none is idle.
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="arboleda")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def for_each(function: Callable[[Item], object], items: Sequence[Item], n_threads: int) -> None:
    deque(map_in_order(function, items, n_threads), maxlen=0)


def spans(n: int, longest: int, n_threads: int = 1) -> list[range]:
    """Cut range(n) into near-equal runs of at most `longest`, as many for each thread."""
    parts = -(-n // (max(longest, 1) * n_threads)) * n_threads
    parts = min(parts, n)
    return [range(n * part // parts, n * (part + 1) // parts) for part in range(parts)]
