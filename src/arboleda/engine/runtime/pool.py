"""The threads that all calls share. Starting one takes longer than many calls do, so they wait for a while.

There are never more than the calls under way have reserved at once. A forked child starts its own.
"""

import os
from collections.abc import Callable
from queue import Empty, SimpleQueue
from threading import Lock, Thread

IDLE_SECONDS = 30.0


class Pool:
    """`ThreadPoolExecutor` cannot serve: in some Python releases it loses count of its idle threads."""

    def __init__(self) -> None:
        self.forget_threads()

    def forget_threads(self) -> None:
        self._tasks: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._lock, self._n_threads, self._n_reserved = Lock(), 0, 0

    def reserve(self) -> None:
        """Make sure of one more thread, until `release`."""
        with self._lock:
            if self._n_threads == self._n_reserved:
                Thread(target=self._serve, name="arboleda", daemon=True).start()
                self._n_threads += 1
            self._n_reserved += 1

    def release(self, n_threads: int) -> None:
        with self._lock:
            self._n_reserved -= n_threads

    def submit(self, task: Callable[[], object]) -> None:
        """The task must not raise. A caller runs no more at once than it has reserved threads."""
        self._tasks.put(task)

    def _serve(self) -> None:
        while True:
            try:
                self._tasks.get(timeout=IDLE_SECONDS)()
            except Empty:
                with self._lock:
                    if self._n_threads > self._n_reserved:
                        self._n_threads -= 1
                        return


POOL = Pool()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.forget_threads)
