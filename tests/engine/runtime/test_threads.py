import subprocess
import sys
import threading

import pytest

from arboleda.engine.runtime.threads import map_in_background, map_in_order


@pytest.mark.parametrize("run", [map_in_order, map_in_background])
def test_results_come_in_order_from_just_the_threads_asked_for(run):
    meeting, lock, busy, most_busy = threading.Barrier(3, timeout=30), threading.Lock(), set(), []

    def square(number):
        with lock:
            busy.add(number)
            most_busy.append(len(busy))
        if number < 3:
            meeting.wait()
        with lock:
            busy.remove(number)
        return number**2

    assert list(run(square, range(200), 3)) == [number**2 for number in range(200)]
    assert max(most_busy) == 3


def test_calls_can_nest():
    assert list(map_in_order(lambda n: sum(map_in_order(abs, range(n), 3)), range(2, 30), 3)) == [
        sum(range(n)) for n in range(2, 30)
    ]


@pytest.mark.parametrize("run", [map_in_order, map_in_background])
def test_an_error_reaches_the_caller_and_drops_the_work_that_waits(run):
    started = []

    def fail_early(number):
        started.append(number)
        return 1 // (number - 2)

    with pytest.raises(ZeroDivisionError):
        list(run(fail_early, range(1000), 2))
    assert len(started) < 12


COUNT_THREADS = """
import threading
from arboleda.engine.runtime import pool, threads
pool.IDLE_SECONDS = 0.2
for _ in range(3000):
    threads.for_each(abs, range(8), 4)
    list(threads.map_in_background(abs, range(8), 3))
started = set(threading.enumerate()) - {threading.current_thread()}
for thread in started:
    thread.join(30)
print(len(started), threading.active_count(), sum(threads.map_in_background(abs, range(8), 3)))
"""


def test_threads_number_no_more_than_one_call_needs_and_end_when_idle():
    n_started, n_left, total = map(
        int, subprocess.check_output([sys.executable, "-c", COUNT_THREADS]).split()
    )
    assert n_started <= 3
    assert (n_left, total) == (1, 28)
