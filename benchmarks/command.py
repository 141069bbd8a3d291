"""The command against the script that it replaces, as whole processes.

    python -m benchmarks.command [--rows 1000000] [--trees 20] [--runs 3]

Both sides read the same CSV, fit the same forest on every core, score it out of bag and rank its columns.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

PEER_FIT = """
import json, pickle, sys
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

path, trees, *output = sys.argv[1:]
X = pd.read_csv(path).drop(columns="id")
y = X.pop("churn")
levels = {name: sorted(X[name].unique()) for name in X.select_dtypes(exclude="number")}
for name in levels:
    X[name] = pd.Categorical(X[name], levels[name]).codes
model = RandomForestClassifier(int(trees), oob_score=True, n_jobs=-1, random_state=0).fit(X, y)
print(json.dumps({"score": model.oob_score_, "importance": model.feature_importances_.tolist()}))
for name in output:
    with open(name, "wb") as file:
        pickle.dump((model, levels), file)
"""

PEER_PREDICT = """
import pickle, sys
import pandas as pd

with open(sys.argv[1], "rb") as file:
    model, levels = pickle.load(file)
X = pd.read_csv(sys.argv[2])
for name in levels:
    X[name] = pd.Categorical(X[name], levels[name]).codes
X[["id"]].assign(prediction=model.predict(X[model.feature_names_in_])).to_csv(sys.argv[3], index=False)
"""


def customers(rows: int) -> pl.DataFrame:
    """An id, ten measurements, two counts, two categories and a noisy class."""
    random = np.random.default_rng(0)
    x = random.normal(size=(10, rows)).round(4)
    calls, plan = random.poisson(3, rows), random.integers(4, size=rows)
    risk = (
        x[0] * x[1] + np.sin(2 * x[2]) + x[3] + 0.3 * (calls - 3) + (plan == 2) + random.normal(0, 0.5, rows)
    )
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            **{f"x{k}": column for k, column in enumerate(x)},
            "calls": calls,
            "age": random.integers(18, 90, rows),
            "plan": np.array(["basic", "plus", "family", "business"])[plan],
            "region": random.choice([f"region {k}" for k in range(20)], rows),
            "churn": np.where(risk > 0.5, "yes", "no"),
        }
    )


def run(*arguments: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start, done.stdout


def time_both(title: str, ours: list[object], peer: list[object], runs: int) -> list[str]:
    """Print the median times of alternating runs, and return what each side printed."""
    results = [(run(*ours), run(*peer)) for _ in range(runs)]
    our_time, peer_time = (median(pair[side][0] for pair in results) for side in (0, 1))
    print(f"{title}: arboleda {our_time:.2f} s, pandas and scikit-learn {peer_time:.2f} s, ", end="")
    print(f"{peer_time / our_time:.1f}x")
    return [printed for _, printed in results[-1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--trees", type=int, default=20)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    def fit(path: Path, trees: int) -> list[object]:
        return [
            "-m",
            "arboleda",
            "fit",
            path,
            "--target",
            "churn",
            "--model",
            "forest",
            "--set",
            f"n_estimators={trees}",
            "--json",
        ]

    with TemporaryDirectory() as scratch:
        large, small, ten, ours, peer, out = (
            Path(scratch, name) for name in ("large.csv", "small.csv", "ten.csv", "ours", "peer", "out.csv")
        )
        for path, rows in ((large, options.rows), (small, 10_000), (ten, 10)):
            customers(rows).write_csv(path)
        # These make the models to predict with, and leave every kernel compiled.
        run(*fit(small, 100), "-o", ours)
        run("-c", PEER_FIT, small, 100, peer)
        predict = ["-m", "arboleda", "predict", ours, ten, "-o", out]
        run(*predict)

        time_both("predict, 10 rows", predict, ["-c", PEER_PREDICT, peer, ten, out], options.runs)
        title = f"fit, {options.rows:,} rows, {options.trees} trees"
        printed = time_both(
            title, fit(large, options.trees), ["-c", PEER_FIT, large, options.trees], options.runs
        )
        our_score, peer_score = (json.loads(text)["score"] for text in printed)
        print(f"out-of-bag accuracy: arboleda {our_score:.4f}, scikit-learn {peer_score:.4f}")


if __name__ == "__main__":
    main()
