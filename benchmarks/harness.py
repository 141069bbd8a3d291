"""Time us and our peers in turn, and report the fastest peer's time over ours."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Any

from benchmarks.tables import Table

_LEAST_SECONDS = 0.3
_SETTLING = 0.03
"""Seconds for a peer's idle threads to stop spinning."""

Scorer = Callable[[Any], float]


@dataclass(frozen=True)
class Benchmark:
    """One piece of work done by us and by each peer. `score` describes what a call returned."""

    work: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    score: Scorer | None = None
    compares_errors: bool = False
    """Whether the score is an error, and the ratio is of that in place of time."""


Suite = Callable[[Table], Iterable[Benchmark]]


def fit_benchmark(
    work: str, table: Table, ours: Any, peers: dict[str, Any], X: Any = None, y: Any = None, **options: Any
) -> Benchmark:
    """Fit each model on the table's training rows, or on those of X and y, and score it on the rest."""
    X, y, n = table.X if X is None else X, table.y if y is None else y, table.n_train
    fit = methodcaller("fit", X[:n], y[:n], **options)
    return _of_models(work, ours, peers, fit, lambda model: model.score(X[n:], y[n:]))


def fit_then_predict(
    work: str, ours: Any, peers: dict[str, Any], X: Any, y: Any, X_test: Any, y_test: Any = None
) -> Iterator[Benchmark]:
    """Time the fit, which is scored if there is a `y_test`, and then the fitted models' predictions."""
    score = None if y_test is None else methodcaller("score", X_test, y_test)
    yield _of_models(f"{work} fit", ours, peers, methodcaller("fit", X, y), score)
    yield _of_models(f"{work} predict", ours, peers, methodcaller("predict", X_test))


def _of_models(
    work: str, ours: Any, peers: dict[str, Any], call: Callable[[Any], Any], score: Scorer | None = None
) -> Benchmark:
    """The same call on our model and on each peer's."""
    return Benchmark(
        work, partial(call, ours), {name: partial(call, peer) for name, peer in peers.items()}, score
    )


def report(benchmarks: Iterable[tuple[str, Benchmark]], repeats: int) -> None:
    """Run benchmarks, each with the name of its table."""
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for table, benchmark in benchmarks:
        costs, notes = _errors(benchmark) if benchmark.compares_errors else _time(benchmark, repeats)
        ratio = ratios[benchmark.work][table] = (
            min(costs[peer] for peer in benchmark.peers) / costs["arboleda"]
        )
        cells = (f"{name} {costs[name]:.4g}{notes[name]}" for name in costs)
        print(f"{benchmark.work:<22} {table:<23} {ratio:7.3f}x  {'  '.join(cells)}", flush=True)
    print()
    for work, by_table in ratios.items():
        worst, mean = min(by_table, key=by_table.__getitem__), statistics.geometric_mean(by_table.values())
        print(
            f"{work:<22} mean {mean:7.3f}x  worst {by_table[worst]:7.3f}x ({worst})  {len(by_table)} tables"
        )


def _errors(benchmark: Benchmark) -> tuple[dict[str, float], dict[str, str]]:
    calls = {"arboleda": benchmark.ours, **benchmark.peers}
    return {name: benchmark.score(call()) for name, call in calls.items()}, dict.fromkeys(calls, "")


def _time(benchmark: Benchmark, repeats: int) -> tuple[dict[str, float], dict[str, str]]:
    """After one warm-up, the median milliseconds of alternating runs; quick work gets more of them."""
    calls = {"arboleda": benchmark.ours, **benchmark.peers}
    results = {name: call() for name, call in calls.items()}
    scores = {
        name: f" ms [{benchmark.score(result):.4f}]" if benchmark.score else " ms"
        for name, result in results.items()
    }
    times: dict[str, list[float]] = defaultdict(list)
    first_began = time.perf_counter()
    while len(times["arboleda"]) < repeats or time.perf_counter() - first_began < _LEAST_SECONDS:
        for name, call in calls.items():
            time.sleep(_SETTLING)
            began = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - began)
    return {name: 1e3 * statistics.median(runs) for name, runs in times.items()}, scores
