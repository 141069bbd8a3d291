"""Threads that share work inside a kernel, in tasks of a few microseconds.

The leader posts a notice of so many tasks, and every thread that sees it claims what it can. The leader
claims too, and waits only for tasks that are under way, so a helper that has no core delays nobody.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from arboleda.engine.runtime.allocation import allocate, zeros
from arboleda.engine.runtime.arrays import WORDS_APART, Longs
from arboleda.engine.runtime.compiler import inlined, primitive, routine, struct
from arboleda.engine.runtime.pool import POOL

NO_NOTICE = -1


_NOTICE, _N_DONE, _IS_CLOSED, _SERIAL = range(0, 4 * WORDS_APART, WORDS_APART)

_KIND_BITS, _SERIAL_SHIFT = 4, 28
"""A notice is one word: its serial number, then its number of tasks, then their kind."""

_PATIENT_SPINS, _WAITS = 4000, 20
_SPINS, _YIELDS = 20_000, 300
"""A thread that waits looks for some microseconds, and then offers its core. In the end a helper leaves."""


@primitive
def atomic_load(words: Longs, at: int) -> int:
    return int(words[at])


@primitive
def atomic_store(words: Longs, at: int, value: int) -> None:
    words[at] = value


@primitive
def atomic_add(words: Longs, at: int, value: int) -> None:
    words[at] += value


@primitive
def atomic_raise(words: Longs, at: int, value: int) -> int:
    """Make a word at least `value`, and return what it was."""
    before, words[at] = int(words[at]), max(words[at], value)
    return before


@primitive
def offer_core() -> None:
    """Let any other thread that waits for this core run."""


@struct
class Board:
    """The arrays are shared. Each thread's kernel has its own copy of the numbers."""

    n_threads: int
    words: Longs
    claims: Longs
    """By task: the last notice under which it was claimed."""
    thread: int
    n_expected: int
    """For the leader: what the count of the helpers' finished tasks comes to, when none is under way."""


def new_board(n_threads: int, most_tasks: int) -> Board:
    words, claims = zeros(4 * WORDS_APART, np.int64), zeros(most_tasks * WORDS_APART, np.int64)
    return allocate(Board, n_threads=n_threads, words=words, claims=claims)


@inlined
def join_board(board: Board, thread: int) -> None:
    board.thread, board.n_expected = thread, board.words[_N_DONE]


@inlined
def post(board: Board, kind: int, n_tasks: int) -> int:
    serial = board.words[_SERIAL] = board.words[_SERIAL] + 1
    notice = serial << _SERIAL_SHIFT | n_tasks << _KIND_BITS | kind
    atomic_store(board.words, _NOTICE, notice)
    return notice


@inlined
def kind_of(notice: int) -> int:
    return notice & ((1 << _KIND_BITS) - 1)


@inlined
def _n_tasks(notice: int) -> int:
    return (notice & ((1 << _SERIAL_SHIFT) - 1)) >> _KIND_BITS


@inlined
def share_of(board: Board, notice: int, turn: int) -> tuple[int, int, int]:
    """As a range: on turn 0 the thread's own share, from the front, and then each other share from the back.

    Shares keep a thread to the same tasks, and their data in its cache.
    """
    n_tasks, share = _n_tasks(notice), (board.thread + turn) % board.n_threads
    first, last = n_tasks * share // board.n_threads, n_tasks * (share + 1) // board.n_threads
    return (first, last, 1) if turn == 0 else (last - 1, first - 1, -1)


@inlined
def claims(board: Board, notice: int, task: int) -> bool:
    """If not, another thread has got this far from the other end, or the notice is old."""
    return atomic_raise(board.claims, task * WORDS_APART, notice) < notice


@inlined
def is_worth_stealing(board: Board, notice: int) -> bool:
    """For a helper. Looking at another's share costs them both a cache miss."""
    return _n_tasks(notice) > 2 * board.n_threads


@inlined
def report_done(board: Board, n_tasks: int) -> None:
    if n_tasks > 0:
        atomic_add(board.words, _N_DONE, n_tasks)


@inlined
def helpers_finish_soon(board: Board, notice: int, n_own_tasks: int) -> bool:
    """For the leader: whether all the other tasks are done within a microsecond or so."""
    expected = board.n_expected + _n_tasks(notice) - n_own_tasks
    for _ in range(_PATIENT_SPINS):
        if atomic_load(board.words, _N_DONE) == expected:
            board.n_expected = expected
            return True
    return False


@inlined
def wait_for_helpers(board: Board, notice: int, n_own_tasks: int) -> None:
    n_waits = 0
    while not helpers_finish_soon(board, notice, n_own_tasks):
        n_waits += 1
        if n_waits > _WAITS:
            offer_core()


@routine
def next_notice(board: Board, last_notice: int) -> int:
    """For a helper. NO_NOTICE if none comes for a few milliseconds, or the team is closed."""
    for _ in range(_YIELDS):
        for _ in range(_SPINS):
            notice = atomic_load(board.words, _NOTICE)
            if notice > last_notice:
                return notice
        if atomic_load(board.words, _IS_CLOSED):
            break
        offer_core()
    return NO_NOTICE


class Helpers:
    """Runs serve(thread) for threads 1 and up, on the pool."""

    def __init__(self, board: Board, serve: Callable[[int], object]) -> None:
        self._board, self._serve, self._n_reserved = board, serve, 0
        self._absent = list(range(1, board.n_threads))

    def wake(self) -> None:
        """Call back those that have left."""
        while self._n_reserved < self._board.n_threads - 1:
            POOL.reserve()
            self._n_reserved += 1
        while self._absent:
            POOL.submit(partial(self._run, self._absent.pop()))

    def close(self) -> None:
        self._board.words[_IS_CLOSED] = 1
        POOL.release(self._n_reserved)
        self._n_reserved = 0

    def _run(self, thread: int) -> None:
        # Only compiling can fail, and the leader then gets the same error.
        with suppress(Exception):
            self._serve(thread)
            self._absent.append(thread)
