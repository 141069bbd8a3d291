"""The default model beside CatBoost's defaults: held-out error, time, file size and one row's prediction.

    python -m benchmarks.default_model FOLDER    # Parquet files with a `target` column, already shuffled

The first three quarters of each table train. Text columns are categories. A target of text, or of a few
whole numbers, is classes, unless the folder's index.json gives each table's "task".
"""

import argparse
import json
import statistics
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

import arboleda

_MOST_CLASSES = 30


class Result(NamedTuple):
    error: float
    seconds: float
    file_size: int
    one_row: float


def error_of(predictions: Any, y: Any, classes: Any) -> float:
    """The root of the mean squared error, or of the Brier score summed over classes."""
    truth = np.asarray(y) if classes is None else np.asarray(y)[:, None] == classes
    return float(np.sqrt(np.sum((predictions - truth) ** 2) / len(y)))


def measure(model: Any, X: pd.DataFrame, y: Any, save: Callable[[Any, str], None]) -> Result:
    n, began = len(X) * 3 // 4, time.perf_counter()
    model.fit(X[:n], y[:n])
    seconds, classes = time.perf_counter() - began, getattr(model, "classes_", None)
    classes = classes if classes is not None and len(classes) else None
    predict, row = model.predict if classes is None else model.predict_proba, X[n : n + 1]
    with tempfile.TemporaryDirectory() as folder:
        save(model, f"{folder}/model")
        file_size = Path(folder, "model").stat().st_size
    one_row = statistics.median(timeit.repeat(lambda: model.predict(row), number=1, repeat=30))
    return Result(error_of(predict(X[n:]), y[n:], classes), seconds, file_size, one_row)


def run_catboost(X: pd.DataFrame, y: Any, has_classes: bool) -> Result:
    import catboost

    texts = [name for name in X if X[name].dtype.kind not in "iufb"]
    kind = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
    model = kind(cat_features=texts, thread_count=2, verbose=0, allow_writing_files=False)
    return measure(model, X.fillna(dict.fromkeys(texts, "missing")), y, kind.save_model)


def run_other_peers(X: pd.DataFrame, y: Any, has_classes: bool) -> dict[str, Result]:
    import lightgbm
    import xgboost

    X = X.astype({name: "category" for name in X if X[name].dtype.kind not in "iufb"})
    X, y = X.set_axis(range(X.shape[1]), axis=1), pd.factorize(y, sort=True)[0] if has_classes else y
    kind = "Classifier" if has_classes else "Regressor"
    models = {
        "LightGBM": getattr(lightgbm, f"LGBM{kind}")(n_jobs=2, verbose=-1),
        "XGBoost": getattr(xgboost, f"XGB{kind}")(n_jobs=2, enable_categorical=True),
    }
    return {name: measure(model, X, y, joblib.dump) for name, model in models.items()}


def coverage(model: Any, X: pd.DataFrame, y: Any) -> str:
    """Of the 90% intervals: in all, and in the worst quarter of the predictions."""
    bounds, order = model.predict_interval(X), np.argsort(model.predict(X))
    is_covered = (bounds[:, 0] <= y) & (y <= bounds[:, 1])
    return (
        f"covers {is_covered.mean():.3f}, {min(q.mean() for q in np.array_split(is_covered[order], 4)):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.default_model", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--tables", type=lambda names: names.split(","), help="only these, separated by commas"
    )
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument(
        "--peer", type=Path, help="a JSON file in which to keep CatBoost's results between runs"
    )
    arguments = parser.parse_args()
    index = arguments.folder / "index.json"
    tasks = (
        {entry["name"]: entry["task"] for entry in json.loads(index.read_text())} if index.exists() else {}
    )
    kept = json.loads(arguments.peer.read_text()) if arguments.peer and arguments.peer.exists() else {}
    arboleda.warmup()

    ratios, others = [], defaultdict(list)
    print(f"{'':20} error  speed   file  one row  own error")
    for path in sorted(arguments.folder.glob("*.parquet")):
        if arguments.tables and path.stem not in arguments.tables:
            continue
        X = pd.read_parquet(path)
        y, n = X.pop("target").to_numpy(), len(X) * 3 // 4
        looks_like_classes = y.dtype.kind != "f" and len(set(y)) <= _MOST_CLASSES
        has_classes = tasks[path.stem] == "classification" if path.stem in tasks else looks_like_classes
        kind = arboleda.AutoClassifier if has_classes else arboleda.AutoRegressor
        model = kind(effort=arguments.effort, n_jobs=2, random_state=0)
        ours = measure(model, X, y, arboleda.save)
        peer = kept[path.stem] = Result(*kept.get(path.stem) or run_catboost(X, y, has_classes))
        if arguments.peer:
            arguments.peer.write_text(json.dumps(kept))
        for name, other in run_other_peers(X, y, has_classes).items():
            others[name].append((other.error / peer.error, peer.seconds / other.seconds))
        held_out = model.oob_decision_function_ if has_classes else model.oob_prediction_
        rows = model.held_out_.rows
        own_error = error_of(held_out[rows], y[rows], model.classes_ if has_classes else None)
        ratios.append(
            (
                ours.error / peer.error,
                peer.seconds / ours.seconds,
                ours.file_size / peer.file_size,
                peer.one_row / ours.one_row,
                own_error / ours.error,
            )
        )
        note = "" if has_classes else f"{model.loss_}, {coverage(model, X[n:], y[n:])}"
        print(_line(path.stem, ratios[-1]), f" {ours.seconds:5.2f} s  {note}", flush=True)
    errors = [ratio[0] for ratio in ratios]
    print(_line("mean", tuple(map(statistics.geometric_mean, zip(*ratios, strict=True)))))
    print(f"{sum(error < 1 for error in errors)} wins of {len(errors)}; the worst is {max(errors):.3f}")
    for name, pairs in others.items():
        error, speed = map(statistics.geometric_mean, zip(*pairs, strict=True))
        n_wins, worst = sum(pair[0] < 1 for pair in pairs), max(pairs)[0]
        print(f"{name}: error {error:.3f}, speed {speed:.1f}x, {n_wins} wins, the worst {worst:.3f}")


def _line(name: str, ratios: tuple[float, ...]) -> str:
    return "{:20} {:5.3f} {:5.1f}x {:6.2f} {:7.1f}x {:10.3f}".format(name, *ratios)


if __name__ == "__main__":
    main()
