"""What the exports read from a fitted estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.structure import node_values
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.estimators.quantile import RandomForestQuantileRegressor
from arboleda.methods.ensemble import Ensemble


@dataclass(frozen=True)
class ExportedModel:
    estimator: Any
    """A snapshot, which a fit in another thread leaves alone. An export reads no other."""
    ensemble: Ensemble
    names: Sequence[str] | None
    levels: Mapping[int, Sequence[Any]]
    """The levels of each categorical column, by their codes."""
    classes: list[NDArray[Any]]
    """For each output; empty if the model predicts numbers."""
    dates: tuple[int, ...]
    """The columns that hold them."""

    @classmethod
    def of(cls, estimator: Any, caller: str) -> Self:
        """`caller` is the export, for an error's message."""
        fitted = FittedModel(estimator, caller)
        classes = fitted.estimator.classes_ if is_classifier(fitted.estimator) else []
        levels = {column: found for column, found in enumerate(fitted.schema.levels) if found}
        by_output = classes if isinstance(classes, list) else [classes]
        return cls(
            fitted.estimator, fitted.ensemble, fitted.schema.names, levels, by_output, fitted.date_columns
        )

    def refuse_quantiles(self, caller: str) -> None:
        if isinstance(self.estimator, RandomForestQuantileRegressor):
            raise ValueError(
                f"{caller} cannot represent a {type(self.estimator).__name__}, whose quantiles are not a sum "
                "over its trees."
            )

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
