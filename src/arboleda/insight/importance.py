"""Which columns matter: the result that both importances give, and the one from impurity."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import Bunch

from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.display import MOST_LINES, Result, Summary, and_more, bar_chart, new_frame
from arboleda.insight.training_table import forest_and_table
from arboleda.methods.out_of_bag import confirmed_importances

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure


class Importances(Result, Bunch):
    """scikit-learn's fields, in the order of `names`."""

    names: list[str]
    importances: Floats
    """As (columns, repeats), or (columns, trees)."""
    importances_mean: Floats
    importances_std: Floats
    title: str
    unit: str

    @classmethod
    def of(cls, names: list[str], importances: Floats, title: str, unit: str) -> Self:
        moments = {"importances_mean": importances.mean(axis=1), "importances_std": importances.std(axis=1)}
        return cls(**moments, importances=importances, names=names, title=title, unit=unit)

    def to_frame(self) -> "pl.DataFrame":
        """A row for each column, the most important first."""
        return new_frame(
            zip(("column", "mean", "std"), zip(*self._ranked(len(self.names)), strict=True), strict=True)
        )

    def plot(self, top: int = MOST_LINES) -> "Figure":
        """Bars for the `top` columns, with one standard deviation either way."""
        names, means, deviations = zip(*self._ranked(top), strict=True)
        return bar_chart(self.title, self.unit, names, means, deviations)

    def _ranked(self, top: int) -> list[tuple[str, float, float]]:
        order = np.argsort(-self.importances_mean, kind="stable")[:top]
        return [(self.names[i], self.importances_mean[i], self.importances_std[i]) for i in order]

    def _summary(self) -> Summary:
        title, more = f"{self.title}: {self.unit}", and_more(len(self.names), "columns")
        return Summary(title, ("column", "mean", "std"), self._ranked(MOST_LINES), more)


def unbiased_importance(model: Any, X: Any, y: Any, *, sample_weight: Any = None) -> Importances:
    """Impurity importance, counting only what each tree's out-of-bag rows confirm.

    X and y are the forest's training table. A column's importance is the share of the Gini impurity, or of
    the variance, that its splits remove. It is zero on average for a column unrelated to y, however many
    values that column has, and so can be slightly negative.
    """
    fitted = FittedModel(model, "unbiased_importance")
    forest, bag, problem = forest_and_table(fitted, X, y, sample_weight)
    by_tree = confirmed_importances(forest, problem, bag, fitted.n_threads)
    return Importances.of(fitted.column_names, by_tree, "Unbiased importance", "share of impurity removed")
