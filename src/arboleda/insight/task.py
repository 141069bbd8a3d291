"""Choose a forest for a target that comes without a model."""

from typing import Any

import numpy as np

from arboleda.estimators.common.targets import as_targets
from arboleda.estimators.forest import RandomForestClassifier, RandomForestRegressor

_MOST_CODES = 100


def forest_for(y: Any, task: str | None = None, **parameters: Any) -> Any:
    """An unfitted random forest. `task` is "classification", "regression", or None to tell from y."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f'task must be "classification", "regression" or None, not {task!r}.')
    classify = _holds_classes(y) if task is None else task == "classification"
    return (RandomForestClassifier if classify else RandomForestRegressor)(**parameters)


def _holds_classes(y: Any) -> bool:
    """As for a file's target, but a categorical column and integer codes such as 0 to 25 are classes too."""
    import polars as pl

    from arboleda.files.roles import infer_task

    values = as_targets(y, len(y) if np.ndim(y) else 0, "The forest", True, False)[:, 0]
    if values.dtype.kind not in "iuf" or str(getattr(y, "dtype", "")) == "category":
        return True
    if values.dtype.kind in "iu":
        codes, counts = np.unique(values, return_counts=True)
        is_a_run = codes[0] in (0, 1) and codes[-1] - codes[0] == len(codes) - 1
        # Counts also run from 0, but their tail thins out.
        if is_a_run and len(codes) <= _MOST_CODES and counts[-1] >= max(3, counts.max() / 20):
            return True
    return infer_task(pl.Series(values)) == "classification"
