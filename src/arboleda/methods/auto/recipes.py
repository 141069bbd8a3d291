"""How much to boost, and with what trees, for a table of a given size.

The constants were chosen on shuffles of two dozen public tables. `docs/benchmarks.md` has the results.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from arboleda.engine.runtime.arrays import Floats

_FULL_WORK = 25_000
"""Up to this many rows, a table gets every fold and recipe. Classes count as more rows."""
_SMALL_TABLE, _ROWS_TO_SPLIT = 1500, 80_000
_LARGE_TABLE, _MOST_SPARSE_CELLS, _MOST_CLASSES_ONE_BY_ONE = 2_000_000, 2e7, 12
_MOST_STEPS = 3e7
"""In all the leaves of a bag, which bounds the size of a model of very many classes."""


@dataclass(frozen=True)
class Recipe:
    depth: int
    learning_rate: float
    most_rounds: int
    doubling: float = np.inf
    """After this many rounds the learning rate has doubled. A fit that long has little noise to fear."""
    has_pairs: bool = False
    l2: float = 3.0
    n_cuts: int = 16
    row_share: float = 1.0
    column_share: float = 0.3
    columns_by_root: float = 1.3
    """A level tries that share of the features, but no more than this many times the root of their number."""

    @property
    def learning_rates(self) -> Floats:
        return self.learning_rate * (1 + np.arange(self.most_rounds) / self.doubling)


@dataclass(frozen=True)
class Plan:
    n_parts: int
    n_folds: int
    recipes: list[Recipe]
    """Each makes a bag. The first one's gains choose the columns to pair."""
    pilot: Recipe
    """A quick one, to choose between losses or sets of columns."""
    is_leaf_wise: bool = False


def plan_for(X: Any, n_scores: int, effort: float) -> Plan:
    """Half of `effort` goes to more folds, and half to shorter steps."""
    n_rows = X.shape[0]
    work = n_rows * max(n_scores / 4, 1) / _FULL_WORK
    n_folds = round(min(max(8 / max(work, 1), 2) * effort**0.5, 20, 8 * effort))
    n_folds = max(n_folds, 2)
    n_parts, pace = max(n_folds, 8, min(n_rows // _FULL_WORK, 40)), min(effort**-0.5, 3.0)
    pace *= 0.5 if n_rows < _SMALL_TABLE else 1.0

    def recipe(depth: int, learning_rate: float, most_rounds: int, **others: Any) -> Recipe:
        most_rounds = int(
            min(most_rounds * effort**0.5, effort * _MOST_STEPS / (n_folds * n_scores * 2**depth))
        )
        return Recipe(depth, learning_rate * pace, max(most_rounds, 20), **others)

    if _is_too_wide(X) or (n_rows > _LARGE_TABLE and n_scores <= _MOST_CLASSES_ONE_BY_ONE):
        leaf_wise = recipe(8 if n_rows > _LARGE_TABLE else 5, 0.15, 400, column_share=0.5, row_share=0.5)
        return Plan(n_parts, n_folds, [leaf_wise], Recipe(5, 0.3, 60, row_share=0.3), is_leaf_wise=True)
    # In a tall table, a share of the rows chooses splits about as well, and pays for more levels.
    row_share = min(max(_ROWS_TO_SPLIT / n_rows, 0.25), 1.0)
    deep = partial(recipe, learning_rate=0.2, most_rounds=560, doubling=600, l2=1.0, row_share=row_share)
    recipes = [
        deep(7 + (n_rows > 2 * _FULL_WORK) + (n_rows > 6 * _FULL_WORK)),
        deep(7, has_pairs=True),
        recipe(4, 0.15, 420, doubling=600),
    ]
    pilot = Recipe(5, 0.3, 100, doubling=200, l2=1.0, row_share=row_share)
    return Plan(n_parts, n_folds, recipes[: 3 if work < 4 else 2 if work < 20 else 1], pilot)


def plan_for_noise(X: Any) -> Plan:
    """For the model of the sizes of the errors, which has little to learn."""
    recipe = Recipe(4, 0.25, 100, l2=20.0)
    return Plan(4, 4, [recipe], recipe, _is_too_wide(X))


def _is_too_wide(X: Any) -> bool:
    """To hold as dense bins."""
    return hasattr(X, "tocsr") and X.shape[0] * X.shape[1] > _MOST_SPARSE_CELLS
