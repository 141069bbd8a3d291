"""Start-up, file size, memory and scaling. Run `python -m benchmarks.footprint [PART...]` on Linux."""

import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import ExitStack
from pathlib import Path

import sklearn.ensemble
from sklearn.datasets import make_friedman1

import arboleda
from benchmarks.tables import load_tables

FIRST_SCRIPT = """
from sklearn.datasets import load_breast_cancer
from {library} import RandomForestClassifier
X, y = load_breast_cancer(return_X_y=True)
RandomForestClassifier().fit(X, y).predict(X)
"""

LARGE_FIT = """
import re, time, numpy as np
from {library} import {family}
def peak_so_far():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
rng = np.random.default_rng(0)
X = rng.standard_normal(({n_rows}, 28), np.float32)
y = X[:, 0] * X[:, 1] + X[:, 2] + X[:, 3] + rng.standard_normal(len(X), np.float32) > 0
{family}(**{settings}).fit(X[:1000], y[:1000])
before, began = peak_so_far(), time.perf_counter()
model = {family}(**{settings}, n_jobs=2, random_state=0).fit(X, y)
seconds, peak = time.perf_counter() - began, peak_so_far()
arrays = model.ensemble_.trees.__getstate__().values() if hasattr(model, "ensemble_") else []
print(seconds, peak / 1024, (peak - before) / 1024, X.nbytes / 2**20, sum(a.nbytes for a in arrays) / 2**20)
"""


def _seconds(library: str, **environment: str) -> float:
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", FIRST_SCRIPT.format(library=library)], env=os.environ | environment, check=True
    )
    return time.perf_counter() - began


def _large_fit(
    library: str, n_rows: int, family: str = "RandomForestClassifier", **settings: int
) -> list[float]:
    script = LARGE_FIT.format(library=library, n_rows=n_rows, family=family, settings=settings)
    figures = list(map(float, subprocess.check_output([sys.executable, "-c", script]).split()))
    report = (
        "{:.2f} s, peak {:.0f} MiB, of which the fit added {:.0f}; table {:.0f}, our model {:.0f}".format(
            *figures
        )
    )
    print(f"{library} {family} {settings} on {n_rows:,} x 28: {report}", flush=True)
    return figures


def start_up() -> None:
    runs = [(_seconds("arboleda"), _seconds("sklearn.ensemble")) for _ in range(6)]
    ours, theirs = map(statistics.median, zip(*runs[1:], strict=True))
    with tempfile.TemporaryDirectory() as empty:
        cold = _seconds("arboleda", NUMBA_CACHE_DIR=empty)
    print(f"new process: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f} of its time")
    print(f"with an empty compile cache: {cold - ours:.1f} s more")


def file_size() -> None:
    X, y = make_friedman1(20_000, noise=1, random_state=0)
    for task, target in ("Regressor", y), ("Classifier", y > 14):
        ours, theirs = (
            getattr(library, f"RandomForest{task}")(max_features=3, n_jobs=2).fit(X, target)
            for library in (arboleda, sklearn.ensemble)
        )
        with tempfile.TemporaryDirectory() as folder:
            arboleda.save(ours, path := Path(folder, "model"))
            print(
                f"{task} file: {path.stat().st_size / len(pickle.dumps(theirs)):.3f} of scikit-learn's pickle"
            )


def memory() -> None:
    ours, theirs = (
        _large_fit(library, 1_000_000, n_estimators=100)[1] for library in ("arboleda", "sklearn.ensemble")
    )
    print(f"peak memory: {ours / theirs:.2f} of scikit-learn's")


def scaling() -> None:
    small, large = (_large_fit("arboleda", n_rows, n_estimators=20) for n_rows in (100_000, 1_000_000))
    print(f"ten times the rows: {large[0] / small[0]:.1f}x the time, {large[2] / small[2]:.1f}x the memory")


def ten_million() -> None:
    _, peak, _, table, model = _large_fit("arboleda", 10_000_000, n_estimators=20, min_samples_leaf=5)
    print(f"peak less the model: {(peak - model) / table:.2f} times the table, which it includes")


def hist_memory(n_rows: int = 10_000_000) -> None:
    _, _, ours, table, _ = _large_fit(
        "arboleda", n_rows, "HistGradientBoostingClassifier", early_stopping=False
    )
    theirs = _large_fit("lightgbm", n_rows, "LGBMClassifier", verbose=-1)[2]
    print(f"the fit adds {ours / table:.2f} times the table, and {ours / theirs:.2f} of what LightGBM adds")


def hist_threads(n_rows: int = 1_000_000) -> None:
    [table] = load_tables(None, ["made_million"], seed=0)

    def seconds(n_jobs: int) -> float:
        model = arboleda.HistGradientBoostingClassifier(early_stopping=False, n_jobs=n_jobs)
        return timeit.timeit(lambda: model.fit(table.X[:n_rows], table.y[:n_rows]), number=1)

    runs = [(seconds(1), seconds(2)) for _ in range(4)]
    one, two = map(statistics.median, zip(*runs[1:], strict=True))
    # By Amdahl's law, which counts waiting and shared memory as serial too.
    print(f"one thread {one:.2f} s, two {two:.2f} s: {one / two:.2f}x, {2 * two / one - 1:.0%} serial")
    with ExitStack() as stack:
        for _ in range(2):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill
            )
        busy = statistics.median(seconds(2) for _ in range(3))
    print(f"two threads beside two busy processes: {busy:.2f} s, {busy / two:.2f} times the idle time")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (start_up, file_size, memory, scaling, ten_million, hist_memory, hist_threads)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
