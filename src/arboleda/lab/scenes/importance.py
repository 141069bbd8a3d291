"""Impurity against permutation importance, with a column of noise and a near copy of a useful one."""

from functools import lru_cache

import numpy as np

from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.lab.scenes.data import Rows, houses
from arboleda.lab.scenes.growth import Forest
from arboleda.lab.scenes.scene import Choice, Frame, Range, scene
from arboleda.methods.metrics import r2

# Few enough for an exported site, which grows a forest at each change with no compiler.
_TREES, _REPEATS = 20, 3
_ROWS = {"train": 100, "test": 300}


@scene(
    noise=Choice(("none", "2", "10", "1000"), default="none"),
    copy=Choice(("off", "on"), default="off"),
    rows=Choice(("test", "train"), default="test"),
    sample=Range(1, 10, default=1),
)
def importance(noise: str, copy: str, rows: str, sample: int) -> Frame:
    names, tables = _tables(noise, copy, sample)
    forest, plain = _forest(noise, copy, sample), _forest("none", "off", sample)
    n = min(forest.grow_towards(_TREES), plain.grow_towards(_TREES))
    permutation = _falls(forest, n, rows, tables[rows].y)
    return {
        "progress": n / _TREES,
        "columns": names,
        "rows": rows,
        "preview": tables["train"].X[:3],
        "prices": tables["train"].y[:3],
        "scores": {name: r2(table.y, _predict(forest, n, name)) for name, table in tables.items()},
        "impurity": forest.importances[:n].mean(axis=0),
        "permutation": permutation[: len(names)],
        "together": permutation[-1] if copy == "on" else None,
        "plain": {
            "impurity": plain.importances[:n].mean(axis=0),
            "permutation": _falls(plain, n, rows, tables[rows].y),
        },
    }


def _tables(noise: str, copy: str, sample: int) -> tuple[list[str], dict[str, Rows]]:
    """The names of the chosen columns, and the training and test rows."""
    columns, prices = houses(sum(_ROWS.values()), 1 if noise == "none" else int(noise), seed=sample)
    names = ["area", "age", "garage"] + ["raffle"] * (noise != "none") + ["advertised"] * (copy == "on")
    X, n = np.column_stack([columns[name] for name in names]), _ROWS["train"]
    return names, {"train": Rows(X[:n], prices[:n]), "test": Rows(X[n:], prices[n:])}


@lru_cache(maxsize=16)
def _forest(noise: str, copy: str, sample: int) -> Forest:
    names, tables = _tables(noise, copy, sample)
    groups = [[name] for name in names] + [["area", "advertised"]] * (copy == "on")
    masks = np.array([np.isin(names, group) for group in groups])
    probes = {f"shuffled {name}": _shuffled(table.X, masks) for name, table in tables.items()}
    return Forest(tables["train"], probes | {"test": tables["test"].X}, sample, most=_TREES, max_features=2)


def _shuffled(X: Floats, masks: Flags) -> Floats:
    """A copy of X for each mask of columns and each repeat, with those columns shuffled, in one matrix."""
    random = np.random.default_rng(0)
    orders = [random.permutation(len(X)) for _ in range(_REPEATS)]
    return np.vstack([np.where(mask, X[order], X) for mask in masks for order in orders])


def _predict(forest: Forest, n_trees: int, probe: str) -> Floats:
    return forest.predictions[probe][:n_trees].mean(axis=0)


def _falls(forest: Forest, n_trees: int, rows: str, y: Floats) -> Floats:
    """The mean fall in R2 when each group of columns is shuffled."""
    scores = [
        r2(y, shuffled) for shuffled in _predict(forest, n_trees, f"shuffled {rows}").reshape(-1, len(y))
    ]
    return r2(y, _predict(forest, n_trees, rows)) - np.reshape(scores, (-1, _REPEATS)).mean(axis=1)
