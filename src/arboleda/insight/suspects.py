"""The rows whose labels are most likely wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.common.base import Classifier
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.display import MOST_LINES, Result, Summary, bar_chart, new_frame
from arboleda.insight.task import forest_for
from arboleda.insight.training_table import forest_and_table
from arboleda.methods.bagging import out_of_bag_scores
from arboleda.methods.out_of_bag import margins

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

_HEADER = ("row", "label", "predicted", "margin")
_N_TREES = 200
_HEAD_START = 0.05
"""What a row's own label adds to its probability. A class that the trees never find is then not all wrong."""


@dataclass(frozen=True, eq=False, repr=False)
class Suspects(Result):
    """Every row, the most suspect first. It also acts as the array `rows`, so `suspects[:10]` works."""

    rows: Longs
    """Positions in X, from 0."""
    labels: NDArray[Any]
    predicted: NDArray[Any]
    """What the trees that left the row out say instead; its own label if they agree."""
    margins: Floats
    """The label's support less the best other class's. For numbers, -|error| / RMSE."""

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[int]:
        return iter(self.rows.tolist())

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.rows, dtype, copy=copy)

    def to_frame(self) -> "pl.DataFrame":
        return new_frame(zip(_HEADER, (self.rows, self.labels, self.predicted, self.margins), strict=True))

    def plot(self, top: int = MOST_LINES) -> "Figure":
        labels = [f"row {row} ({label})" for row, label in zip(self.rows[:top], self.labels, strict=False)]
        return bar_chart("Most suspect labels", "out-of-bag margin", labels, self.margins[:top])

    def _summary(self) -> Summary:
        rows = zip(self.rows[:MOST_LINES], self.labels, self.predicted, self.margins, strict=False)
        return Summary("Most suspect labels", _HEADER, rows)


def suspect_labels(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    forest: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Suspects:
    """Rank the rows by how firmly the trees that never saw them disagree with their labels.

    It grows a forest, unless it is given one that was fitted on X and y. `task` is "classification" or
    "regression"; by default y decides.
    """
    if forest is None:
        forest = forest_for(y, task, n_estimators=_N_TREES, n_jobs=n_jobs, random_state=random_state)
        # A few rows to a leaf keep one wrong label from making its neighbours look wrong.
        forest.set_params(min_samples_leaf=3).fit(X, y)
    fitted = FittedModel(forest, "suspect_labels")
    forest = fitted.estimator
    trees, bag, problem = forest_and_table(fitted, X, y, None)
    if forest.n_outputs_ > 1:
        raise ValueError(f"suspect_labels takes one column of labels, but y has {forest.n_outputs_}.")
    scores = out_of_bag_scores(trees, problem.X, bag, fitted.n_threads)
    rows = np.flatnonzero(~np.isnan(scores[:, 0]))
    scores, labels = scores[rows], problem.targets[0, rows]
    if isinstance(forest, Classifier):
        codes = labels.astype(np.intp)
        support = _support(trees.probabilities(scores), codes)
        margin, labels = margins(support, codes)[0], forest.classes_[codes]
        predicted = forest.classes_[np.where(margin < 0, support.argmax(axis=1), codes)]
    else:
        predicted = scores[:, 0]
        errors = np.abs(predicted - labels)
        margin = -errors / (np.sqrt(np.mean(errors**2)) or 1.0)
    order = np.argsort(margin, kind="stable")
    return Suspects(rows[order], labels[order], predicted[order], margin[order])


def _support(probabilities: Floats, codes: Longs) -> Floats:
    """Each probability over the mean that the class's own rows get, which is low for a rare class."""
    own, n_classes = (np.arange(len(codes)), codes), probabilities.shape[1]
    usual = np.bincount(codes, probabilities[own], n_classes) / np.bincount(codes, None, n_classes).clip(1)
    raised = probabilities.copy()
    raised[own] += _HEAD_START
    return raised / (usual + _HEAD_START)
