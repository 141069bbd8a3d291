"""Time contenders in turn, and report the fastest peer's time over ours."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.tables import Table

_SHORTEST_RACE = 0.3
_SETTLING = 0.03
"""Seconds for a peer's idle threads to stop spinning."""


@dataclass(frozen=True)
class Race:
    """One piece of work done by us and by each peer. `score` describes what a call returned."""

    work: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    score: Callable[[Any], float] | None = None


Suite = Callable[[Table], Iterable[Race]]


def fit_race(
    work: str, table: Table, ours: Any, peers: dict[str, Any], X: Any = None, y: Any = None, **options: Any
) -> Race:
    """Fit each model on the table's training rows, or on those of X and y, and score it on the rest."""
    X, y, n = table.X if X is None else X, table.y if y is None else y, table.n_train
    X_train, y_train = X[:n], y[:n]

    def fit(model: Any) -> Callable[[], Any]:
        return lambda: model.fit(X_train, y_train, **options)

    return Race(
        work,
        fit(ours),
        {name: fit(peer) for name, peer in peers.items()},
        lambda model: model.score(X[n:], y[n:]),
    )


def fit_then_predict(
    work: str, ours: Any, peers: dict[str, Any], X: Any, y: Any, X_test: Any
) -> Iterator[Race]:
    yield Race(
        f"{work} fit",
        partial(ours.fit, X, y),
        {name: partial(peer.fit, X, y) for name, peer in peers.items()},
    )
    predictions = {name: partial(peer.predict, X_test) for name, peer in peers.items()}
    yield Race(f"{work} predict", partial(ours.predict, X_test), predictions)


def report(races: Iterable[tuple[str, Race]], repeats: int) -> None:
    """Run races, each with the name of its table."""
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for table, race in races:
        seconds, scores = _time(race, repeats)
        ratio = ratios[race.work][table] = min(seconds[peer] for peer in race.peers) / seconds["arboleda"]
        cells = (f"{name} {seconds[name] * 1e3:.4g} ms{scores[name]}" for name in seconds)
        print(f"{race.work:<22} {table:<23} {ratio:6.2f}x  {'  '.join(cells)}", flush=True)
    print()
    for work, by_table in ratios.items():
        worst, mean = min(by_table, key=by_table.__getitem__), statistics.geometric_mean(by_table.values())
        print(
            f"{work:<22} mean {mean:6.2f}x  worst {by_table[worst]:6.2f}x ({worst})  {len(by_table)} tables"
        )


def _time(race: Race, repeats: int) -> tuple[dict[str, float], dict[str, str]]:
    """After one warm-up, the median of alternating runs; quick work gets more of them."""
    calls = {"arboleda": race.ours, **race.peers}
    results = {name: call() for name, call in calls.items()}
    scores = {name: f" [{race.score(result):.4f}]" if race.score else "" for name, result in results.items()}
    times: dict[str, list[float]] = defaultdict(list)
    race_began = time.perf_counter()
    while len(times["arboleda"]) < repeats or time.perf_counter() - race_began < _SHORTEST_RACE:
        for name, call in calls.items():
            time.sleep(_SETTLING)
            began = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(runs) for name, runs in times.items()}, scores
