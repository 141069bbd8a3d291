"""What the exports read from a fitted estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

import arboleda
from arboleda.engine.nodes import node_values
from arboleda.engine.runtime.arrays import Floats
from arboleda.methods.ensemble import Ensemble

FAMILIES = (
    "DecisionTree",
    "ExtraTree",
    "RandomForest",
    "ExtraTrees",
    "Bagging",
    "AdaBoost",
    "GradientBoosting",
)
SHARED_NAMES = tuple(family + task for family in FAMILIES for task in ("Classifier", "Regressor"))
"""The estimators that scikit-learn has too."""

OWN_NAMES = (*SHARED_NAMES, "RandomForestQuantileRegressor")


def is_own(kind: type) -> bool:
    return kind.__name__ in OWN_NAMES and kind is getattr(arboleda, kind.__name__)


def full_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}.{kind.__qualname__}".removeprefix("builtins.")


def ensemble_of(model: Any, job: str) -> Ensemble:
    """The trees that make all of a model's predictions. `job` names the caller in an error."""
    if not any(map(is_own, type(model).__mro__)):
        raise TypeError(f"{job} takes an Arboleda estimator, not a {full_name(type(model))}.")
    check_is_fitted(model)
    if hasattr(model, "start_"):
        raise ValueError(
            f"{job} cannot represent init={type(model.start_).__name__}, a second model that the trees add "
            "to. Pickle or joblib can store this model."
        )
    if hasattr(model, "learners_"):
        raise ValueError(
            f"{job} cannot represent a {type(model).__name__} of {type(model.learners_[0]).__name__}: "
            "it takes ensembles of trees. Pickle or joblib can store this model."
        )
    return model.ensemble_


def refuse_quantiles(model: Any, job: str) -> None:
    if hasattr(model, "predict_interval"):
        raise ValueError(
            f"{job} cannot represent a {type(model).__name__}, whose quantiles are not a sum over its trees."
        )


@dataclass(frozen=True)
class Fitted:
    ensemble: Ensemble
    names: Sequence[str] | None
    levels: dict[int, Sequence[Any]]
    """The levels of each categorical column, by their codes."""
    classes: list[NDArray[Any]]
    """For each output; empty if the model predicts numbers."""

    @classmethod
    def of(cls, model: Any, job: str) -> Self:
        ensemble, schema = ensemble_of(model, job), model.schema_
        classes = model.classes_ if is_classifier(model) else []
        levels = {column: found for column, found in enumerate(schema.levels) if found}
        return cls(ensemble, schema.names, levels, classes if isinstance(classes, list) else [classes])

    def quoted_name(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)

    def values(self) -> Floats:
        """Every node's prediction, with a column for each class of each output if there are classes."""
        values = node_values(self.ensemble.trees)
        has_one_share = self.ensemble.n_classes == 2 and self.ensemble.rule != "sum"
        return np.concatenate([1 - values, values], axis=1) if has_one_share else values

    def class_spans(self) -> list[slice]:
        """The columns of `values` that belong to each output's classes."""
        ends = np.cumsum([len(classes) for classes in self.classes]).tolist()
        return [slice(end - len(classes), end) for end, classes in zip(ends, self.classes, strict=True)]


def from_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'This needs {error.name}. In a clone of Arboleda, run: pip install ".[{extra}]"'
        ) from error
