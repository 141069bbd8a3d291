"""SHAP values: each column's share in each prediction."""

import sys
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from arboleda.engine.explain.shapley import shapley_values
from arboleda.engine.leaves import leaf_values
from arboleda.engine.predict.router import dense
from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.display import MOST_LINES, Result, Summary, and_more, as_text, bar_chart
from arboleda.methods.ensemble import Ensemble

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(eq=False, repr=False)
class ShapValues(Result):
    """`base_values` plus the sum of `values` over the columns is the model's output for each row.

    It passes for a `shap.Explanation`, so shap's plots take it, and so does slicing: result[:, :, 1].
    """

    values: Floats
    """As (rows, columns), or (rows, columns, outputs)."""
    base_values: Floats
    """The mean output over the training rows, as (rows,) or (rows, outputs)."""
    data: Any
    """X, with each category as its level."""
    feature_names: list[str]
    output_names: list[str] | None

    @property
    def importances_mean(self) -> Floats:
        """Each column's mean absolute value, over the rows and any outputs."""
        return np.abs(self.values).reshape(*self.values.shape[:2], -1).mean(axis=(0, 2))

    def plot(self, row: int | None = None, output: int = -1, top: int = MOST_LINES) -> "Figure":
        """Bars of the mean absolute values; or, given a `row`, of its values for one output."""
        if row is None:
            names, means = zip(*self._ranked(top), strict=True)
            return bar_chart("SHAP values", "mean absolute value", names, means)
        values = self.values[row].reshape(len(self.feature_names), -1)[:, output]
        order = np.argsort(-np.abs(values), kind="stable")[:top]
        labels = [f"{self.feature_names[i]} = {as_text(self.data[row, i])}" for i in order]
        base = np.ravel(self.base_values[row])[output]
        return bar_chart(f"SHAP values of row {row}", f"change from {base:.4g}", labels, values[order])

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, which needs the shap package."""
        from shap import Explanation

        return Explanation(**{field.name: getattr(self, field.name) for field in fields(ShapValues)})

    # shap's plots ask isinstance(), which consults __class__. So shap is neither needed nor imported here.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return getattr(sys.modules.get("shap"), "Explanation", ShapValues)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "shap" not in sys.modules:
            raise AttributeError(f"'ShapValues' object has no attribute {name!r}")
        return getattr(self.to_shap(), name)

    def __getitem__(self, index: Any) -> Any:
        return self.to_shap()[index]

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShapValues, tuple(getattr(self, field.name) for field in fields(ShapValues))

    def _ranked(self, top: int) -> list[tuple[str, float]]:
        means = self.importances_mean
        return [(self.feature_names[i], means[i]) for i in np.argsort(-means, kind="stable")[:top]]

    def _summary(self) -> Summary:
        title, more = f"SHAP values of {len(self):,} rows", and_more(len(self.feature_names), "columns")
        return Summary(title, ("column", "mean absolute value"), self._ranked(MOST_LINES), more)


def shap_values(model: Any, X: Any) -> ShapValues:
    """Exact path-dependent SHAP values.

    They explain `predict` for a regressor (the mean, for a quantile forest), `predict_proba` for a tree,
    forest or bagged classifier, and `decision_function` for a boosted one. Under the Poisson, gamma and
    Tweedie losses they explain the logarithm of `predict`.
    """
    fitted = FittedModel(model, "shap_values")
    ensemble = fitted.ensemble
    if ensemble.rule == "median":
        raise TypeError(f"shap_values needs a sum of trees, and {fitted.name} takes their median.")
    matrix, weights = fitted.encode(X), ensemble.tree_weights
    weights = weights / weights.sum() if ensemble.rule == "mean" else weights
    values = shapley_values(ensemble.scoring_trees, weights, ensemble.tree_columns, matrix, fitted.n_threads)
    base = fitted.cached("expected scores", lambda: _expected_scores(ensemble, weights)).copy()
    if ensemble.rule == "vote":
        # decision_function is the votes, scaled and shifted.
        zero, one = fitted.decisions(np.outer([0, 1], np.ones_like(base)))
        values, base = values * (one - zero), zero + base * (one - zero)
    if ensemble.rule == "mean" and ensemble.n_classes == 2:
        values, base = np.concatenate([-values, values], axis=2), np.append(1 - base, base)
    outputs = (
        [str(label) for label in fitted.estimator.classes_] if ensemble.n_classes == len(base) > 1 else None
    )
    if len(base) == 1:
        values, base = values[..., 0], base[0]
    data, bases = fitted.schema.decode(dense(matrix)), np.full((len(values), *base.shape), base)
    return ShapValues(values, bases, data, fitted.column_names, outputs)


def _expected_scores(ensemble: Ensemble, weights: Floats) -> Floats:
    trees, expected = ensemble.scoring_trees, np.tile(ensemble.baseline, ensemble.trees.width)
    for tree, (column, weight) in enumerate(zip(ensemble.tree_columns, weights, strict=True)):
        one = trees[tree]
        expected[column : column + trees.width] += weight * np.average(
            leaf_values(one), 0, one.weight[one.is_leaf]
        )
    return expected
