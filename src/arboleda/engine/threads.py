"""Python threads for kernels, which release the GIL.

Threads live no longer than the call that needs them, so a forked child inherits no pool.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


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
    waiting: deque[tuple[Item, Future[Result]]] = deque()

    def first_result() -> Result:
        for place in range(len(waiting) if takes_part else 0):
            item, future = waiting[place]
            if not waiting[0][1].done() and future.cancel():
                done_here: Future[Result] = Future()
                done_here.set_result(function(item))
                waiting[place] = item, done_here
        return waiting.popleft()[1].result()

    with ThreadPoolExecutor(n_workers, thread_name_prefix="arboleda") as pool:
        try:
            for item in items:
                waiting.append((item, pool.submit(function, item)))
                # Only a few results wait at a time, which bounds memory.
                if len(waiting) > 2 * n_workers + 2:
                    yield first_result()
            while waiting:
                yield first_result()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            cancel()
            raise


def for_each(function: Callable[[Item], object], items: Sequence[Item], n_threads: int) -> None:
    deque(map_in_order(function, items, n_threads), maxlen=0)


def spans(n: int, longest: int, n_threads: int = 1) -> list[range]:
    """Cut range(n) into near-equal runs of at most `longest`, as many for each thread."""
    parts = -(-n // (max(longest, 1) * n_threads)) * n_threads
    parts = min(parts, n)
    return [range(n * part // parts, n * (part + 1) // parts) for part in range(parts)]
