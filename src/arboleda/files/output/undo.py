"""Taking back half-done work on disk, when it fails or the process is told to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Python turns Ctrl-C into an exception, but these end it on the spot. Windows has no SIGHUP.
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]

_pending: list[Callable[[], object]] = []


@contextmanager
def undoing(undo: Callable[[], object]) -> Iterator[None]:
    """Call `undo` unless the block ends well. A signal that the program handles or ignores is left to it."""
    can_handle = threading.current_thread() is threading.main_thread()
    taken = [number for number in _STOP_SIGNALS if can_handle and signal.getsignal(number) == signal.SIG_DFL]
    _pending.append(undo)
    try:
        for number in taken:
            signal.signal(number, _undo_and_stop)
        yield
    except BaseException:
        with suppress(OSError):
            undo()
        raise
    finally:
        _pending.remove(undo)
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _undo_and_stop(number: int, _frame: object) -> None:
    for undo in _pending[::-1]:
        with suppress(OSError):
            undo()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    # The first process of a container outlives that.
    raise SystemExit(128 + number)
