"""The out-of-bag score by number of trees."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.display import Result, Summary, new_figure, new_frame
from arboleda.insight.ready_scorer import Scorer
from arboleda.insight.training_table import forest_and_table

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Result):
    """scores[i] is that of the first n_trees[i] trees, on the n_rows[i] rows that one of them left out."""

    n_trees: Longs
    scores: Floats
    n_rows: Longs
    metric: str

    def to_frame(self) -> "pl.DataFrame":
        return new_frame([("trees", self.n_trees), ("score", self.scores), ("rows", self.n_rows)])

    def plot(self) -> "Figure":
        figure = new_figure("Out-of-bag score by number of trees", "trees", self.metric)
        return figure.add_scatter(x=self.n_trees, y=self.scores, mode="lines")

    def _summary(self) -> Summary:
        total = len(self.scores)
        rounds = [step * 10**power for power in range(len(str(total))) for step in (1, 2, 5)]
        rows = [
            (n, self.scores[n - 1], self.n_rows[n - 1]) for n in [*(n for n in rounds if n < total), total]
        ]
        return Summary("Out-of-bag score by number of trees", ("trees", self.metric, "rows scored"), rows)


def oob_curve(model: Any, X: Any, y: Any, *, scoring: Any = None, sample_weight: Any = None) -> Curve:
    """The out-of-bag score after each tree of a forest, given its training table.

    `scoring` is one of scikit-learn's; the default is accuracy or R2.
    """
    fitted = FittedModel(model, "oob_curve")
    forest, bag, problem = forest_and_table(fitted, X, y, sample_weight)
    scorer, n_threads = Scorer.of(fitted, scoring, X, y, problem.weights), fitted.n_threads
    if scorer.has_several_metrics:
        raise ValueError(f"oob_curve takes one scoring, not {scoring!r}.")
    matrix = problem.X.tocsr() if hasattr(problem.X, "tocsr") else problem.X
    sums, counts = np.zeros((problem.n_rows, forest.trees.width)), np.zeros(problem.n_rows)
    scores, n_rows = np.full(len(forest), np.nan), np.zeros(len(forest), np.int64)
    for tree in range(len(forest)):
        in_bag = bag.in_bag(range(tree, tree + 1))
        forest[tree].add_scores(matrix, sums, n_threads, in_bag)
        counts += ~in_bag[0]
        rows = np.flatnonzero(counts * problem.weights)
        if len(rows) == 0:
            continue
        if len(rows) > n_rows.max():
            scorer_of_rows = scorer.on(rows)
        n_rows[tree] = len(rows)
        means = sums.take(rows, axis=0) / counts[rows, None]
        try:
            [[scores[tree]]] = scorer_of_rows.of_scores(means[:, None]).values()
        except ValueError:
            # The first trees may leave out no row of some class, and some metrics are then undefined.
            if len(rows) == np.count_nonzero(problem.weights) or tree == len(forest) - 1:
                raise
    return Curve(np.arange(1, len(forest) + 1), scores, n_rows, scorer.metric)
