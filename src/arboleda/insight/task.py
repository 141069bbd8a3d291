"""Choose a forest for a target that comes without a model."""

from typing import Any

import numpy as np

from arboleda.estimators.common.targets import as_targets
from arboleda.estimators.forest import RandomForestClassifier, RandomForestRegressor
from arboleda.table.task import holds_classes


def forest_for(y: Any, task: str | None = None, **parameters: Any) -> Any:
    """An unfitted random forest. `task` is "classification", "regression", or None to tell from y."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f'task must be "classification", "regression" or None, not {task!r}.')
    classify = _is_for_classifier(y) if task is None else task == "classification"
    return (RandomForestClassifier if classify else RandomForestRegressor)(**parameters)


def _is_for_classifier(y: Any) -> bool:
    values = as_targets(y, len(y) if np.ndim(y) else 0, "The forest", several=True, warn_of_column=False)
    return str(getattr(y, "dtype", "")) == "category" or holds_classes(values[:, 0])
