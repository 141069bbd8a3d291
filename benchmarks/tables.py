"""The tables that benchmarks run on: generated ones, and Parquet files with a `target` column."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1


@dataclass(frozen=True)
class Table:
    """Shuffled rows, of which the first three quarters train. X is float32: strings coded, NaN filled."""

    name: str
    X: np.ndarray
    y: np.ndarray
    is_classification: bool
    is_categorical: np.ndarray

    def cut(self, n_rows: int | None) -> Self:
        return replace(self, X=self.X[:n_rows], y=self.y[:n_rows])

    @property
    def n_train(self) -> int:
        return 3 * len(self.y) // 4

    @property
    def train(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X[: self.n_train], self.y[: self.n_train]

    @property
    def test(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X[self.n_train :], self.y[self.n_train :]

    @property
    def forest_settings(self) -> dict[str, Any]:
        return {
            "n_estimators": 100 if len(self.y) <= 100_000 else 20,
            "max_features": "sqrt" if self.is_classification else max(1, self.X.shape[1] // 3),
            "n_jobs": 2,
            "random_state": 0,
        }

    def model(self, library: Any, family: str, **settings: Any) -> Any:
        """For example library.RandomForestClassifier(**settings), if the family is "RandomForest"."""
        return getattr(library, family + ("Classifier" if self.is_classification else "Regressor"))(
            **settings
        )


def _classes(n_rows: int, n_columns: int, n_classes: int, seed: int, **options: Any) -> Any:
    informative = min(n_columns - 2, 12)
    return make_classification(
        n_rows, n_columns, n_informative=informative, n_classes=n_classes, random_state=seed, **options
    )


def _tied(seed: int) -> Any:
    X, y = _classes(40_000, 16, 2, seed)
    return np.maximum(X, 0).round(), y


def _skewed(seed: int) -> Any:
    X, y = make_friedman1(30_000, 10, noise=1, random_state=seed)
    return np.exp(12 * X), np.exp(y / 4)


GENERATED: dict[str, Callable[[int], Any]] = {
    "made_binary": lambda seed: _classes(60_000, 28, 2, seed),
    "made_ten_classes": lambda seed: _classes(20_000, 20, 10, seed),
    "made_rare_class": lambda seed: _classes(30_000, 12, 2, seed, weights=[0.98]),
    "made_wide": lambda seed: _classes(400, 5000, 2, seed),
    "made_tied": _tied,
    "made_regression": lambda seed: make_friedman1(150_000, 12, noise=1, random_state=seed),
    "made_skewed": _skewed,
    "made_small": lambda seed: make_friedman1(800, 10, noise=1, random_state=seed),
}

ON_REQUEST: dict[str, Callable[[int], Any]] = {"made_million": lambda seed: _classes(1_000_000, 28, 2, seed)}
"""Generated only if they are named."""


def load_tables(folder: Path | None, wanted: list[str] | None, seed: int) -> Iterator[Table]:
    """The generated tables, then the folder's. A file named like a generated table keeps its suffix."""
    generated = GENERATED | ON_REQUEST
    for name, generate in generated.items():
        if name in (wanted or GENERATED):
            X, y = generate(seed)
            yield _prepare(name, pd.DataFrame(X), pd.Series(y), None, seed)
    if folder is None:
        return
    tasks = _tasks(folder)
    for path in sorted(folder.glob("*.parquet"), key=lambda path: path.stem):
        name = path.name if path.stem in generated else path.stem
        if not wanted or path.stem in wanted or name in wanted:
            frame = pd.read_parquet(path)
            target = frame.pop("target")
            yield _prepare(name, frame, target, tasks.get(path.stem), seed)


def _tasks(folder: Path) -> dict[str, str]:
    """The "task" of each table in the folder's index.json, if it has one."""
    index = folder / "index.json"
    return {table["name"]: table["task"] for table in json.loads(index.read_text())} if index.exists() else {}


def _prepare(name: str, frame: pd.DataFrame, target: pd.Series, task: str | None, seed: int) -> Table:
    """With no `task`, a target with few values is classes."""
    is_classification = task == "classification" if task else target.nunique() <= 100
    is_categorical = ~frame.columns.isin(frame.select_dtypes(["number", "bool"]).columns)
    for column in frame.columns[is_categorical]:
        frame[column] = pd.factorize(frame[column], sort=True, use_na_sentinel=False)[0]
    X = frame.astype(np.float32).to_numpy()
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    y = pd.factorize(target, sort=True)[0] if is_classification else target.to_numpy(np.float64)
    order = np.random.default_rng(seed).permutation(len(y))
    return Table(name, np.ascontiguousarray(X[order]), y[order], is_classification, is_categorical)
