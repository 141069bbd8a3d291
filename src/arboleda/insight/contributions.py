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
from arboleda.insight.display import MOST_LINES, Result, Summary, and_more, as_text, bar_chart, new_frame
from arboleda.insight.effects import through_link
from arboleda.insight.pipelines import Steps
from arboleda.methods.ensemble import Ensemble, by_row_blocks
from arboleda.table.date_columns import as_dates

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

_SHARED_WITH_SHAP = ("values", "base_values", "data", "feature_names", "output_names")


@dataclass(eq=False, repr=False)
class ShapValues(Result):
    """`base_values` plus the sum of `values` over the columns is the model's output for each row.

    It passes for a `shap.Explanation`, so shap's plots take it, and so does slicing: result[:, :, 1].
    """

    values: Floats
    """As (rows, columns), or (rows, columns, outputs)."""
    base_values: Floats
    """The output for the trees' mean score over the training rows, as (rows,) or (rows, outputs)."""
    data: Any
    """X, with each category as its level."""
    feature_names: list[str]
    output_names: list[str] | None
    quantities: list[str]
    """What each output is, such as "probability of yes"."""
    date_columns: tuple[int, ...]
    """Where `data` holds seconds since 1970."""

    @property
    def importances_mean(self) -> Floats:
        """Each column's mean absolute value, over the rows and any outputs."""
        return np.abs(self.values).reshape(*self.values.shape[:2], -1).mean(axis=(0, 2))

    def row(self, index: int) -> "ShapValues":
        """One row's values, which print with their signs."""
        rows = [index]
        parts = {name: getattr(self, name)[rows] for name in ("values", "base_values", "data")}
        return ShapValues(**vars(self) | parts)

    def to_frame(self) -> "pl.DataFrame":
        """A row for each row, column and output, with its SHAP value and the base."""
        values = self.values.reshape(*self.values.shape[:2], -1)
        row, column, output = np.indices(values.shape).reshape(3, -1)
        columns = [("row", row), ("column", np.array(self.feature_names)[column])]
        columns += [("output", np.array(self.output_names)[output])] if self.output_names else []
        bases = self.base_values.reshape(len(self), -1)[row, output]
        return new_frame([*columns, ("shap", values.ravel()), ("base", bases)])

    def plot(self, row: int | None = None, output: int = -1, top: int = MOST_LINES) -> "Figure":
        """Bars of the mean absolute values; or, given a `row`, of its values for one output."""
        if row is None:
            names, means = zip(*self._ranked(top), strict=True)
            return bar_chart("SHAP values", "mean absolute value", names, means)
        values = self.values[row].reshape(len(self.feature_names), -1)[:, output]
        order = np.argsort(-np.abs(values), kind="stable")[:top]
        labels = [f"{self.feature_names[i]} = {self._cell(row, i)}" for i in order]
        base = np.ravel(self.base_values[row])[output]
        return bar_chart(f"SHAP values of row {row}", f"change from {base:.4g}", labels, values[order])

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, which needs the shap package."""
        from shap import Explanation

        return Explanation(**{name: getattr(self, name) for name in _SHARED_WITH_SHAP})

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

    def _cell(self, row: int, column: int) -> str:
        value = self.data[row, column]
        if value != value:
            return "(missing)"
        return as_text(as_dates(value) if column in self.date_columns else value)

    def _summary_of_row(self) -> Summary:
        """For the second of two classes, or the likeliest of more."""
        values, bases = self.values.reshape(len(self.feature_names), -1), self.base_values.ravel()
        totals = bases + values.sum(axis=0)
        output = int(totals.argmax()) if len(self.output_names or ()) > 2 else -1
        order = np.argsort(-np.abs(values[:, output]), kind="stable")
        rows = [
            (self.feature_names[i], self._cell(0, i), _signed(values[i, output])) for i in order[:MOST_LINES]
        ]
        if len(rest := order[MOST_LINES:]):
            rows.append((f"{len(rest):,} more columns", "", _signed(values[rest, output].sum())))
        rows = [("base", "", as_text(bases[output])), *rows, ("total", "", as_text(totals[output]))]
        return Summary(
            f"SHAP values of one row: {as_text(self.quantities[output])}", ("column", "value", "effect"), rows
        )

    def _summary(self) -> Summary:
        if len(self) == 1:
            return self._summary_of_row()
        title, more = f"SHAP values of {len(self):,} rows", and_more(len(self.feature_names), "columns")
        return Summary(title, ("column", "mean absolute value"), self._ranked(MOST_LINES), more)


def shap_values(model: Any, X: Any) -> ShapValues:
    """Exact path-dependent SHAP values.

    They explain `predict` for a regressor (the mean, for a quantile forest), `predict_proba` for a tree,
    forest or bagged classifier, and `decision_function` for a boosted one. Under the Poisson, gamma and
    Tweedie losses they explain the logarithm of `predict`. Of a `Pipeline`, they are for the columns that
    reach the model at its end.
    """
    steps = Steps(model)
    fitted = FittedModel(steps.model, "shap_values")
    ensemble, matrix = fitted.ensemble, fitted.encode(steps.transform(X))
    values, base = _of_scores(fitted, matrix)
    if ensemble.rule == "vote":
        # decision_function is the votes, scaled and shifted.
        zero, one = fitted.decisions(np.outer([0, 1], np.ones_like(base)))
        values, base = values * (one - zero), zero + base * (one - zero)
    if ensemble.rule == "mean":
        values, base = through_link(ensemble, values, base)
    outputs = fitted.output_names if ensemble.n_classes == len(base) > 1 else None
    quantities = _quantities(fitted, len(base))
    if len(base) == 1:
        values, base = values[..., 0], base[0]
    data, bases = fitted.schema.decode(dense(matrix)), np.full((len(values), *base.shape), base)
    names = steps.output_names(X) if steps.transformers and fitted.schema.names is None else None
    return ShapValues(
        values, bases, data, names or fitted.column_names, outputs, quantities, fitted.date_columns
    )


def prediction_effects(fitted: FittedModel, matrix: Any) -> Floats:
    """For encoded rows, each column's share of the numbers or probabilities, as (rows, columns, outputs)."""
    return through_link(fitted.ensemble, *_of_scores(fitted, matrix))[0]


def _of_scores(fitted: FittedModel, matrix: Any) -> tuple[Floats, Floats]:
    """The values for the ensemble's scores, as (rows, columns, scores), and their base."""
    ensemble, weights = fitted.ensemble, fitted.ensemble.tree_weights
    if ensemble.rule == "median":
        raise TypeError(f"shap_values needs a sum of trees, and {fitted.name} takes their median.")
    weights = weights / weights.sum() if ensemble.rule == "mean" else weights

    def explain(rows: Any) -> Floats:
        trees, inputs = ensemble.scoring_trees, ensemble.inputs(rows)
        by_input = shapley_values(trees, weights, ensemble.tree_columns, inputs, fitted.n_threads)
        return ensemble.credited(by_input, axis=1)

    n_values = ensemble.n_inputs * len(ensemble.starting_scores)
    values = explain(matrix) if ensemble.derived is None else by_row_blocks(explain, matrix, n_values)
    return values, fitted.cached("expected scores", lambda: _expected_scores(ensemble, weights)).copy()


def _quantities(fitted: FittedModel, n_outputs: int) -> list[str]:
    ensemble = fitted.ensemble
    if ensemble.n_classes:
        kind = {"mean": "probability of", "vote": "votes for"}.get(ensemble.rule, "score for")
        kind = "log odds of" if ensemble.rule == "sum" and n_outputs == ensemble.link_scale == 1 else kind
        return [f"{kind} {name}" for name in (fitted.output_names or [])[-n_outputs:]]
    if n_outputs > 1:
        return [f"output {output}" for output in range(n_outputs)]
    return ["logarithm of the prediction" if ensemble.link == "log" else "prediction"]


def _signed(value: float) -> str:
    return "+" * bool(value > 0) + as_text(value)


def _expected_scores(ensemble: Ensemble, weights: Floats) -> Floats:
    trees, expected = ensemble.scoring_trees, ensemble.starting_scores
    tree = trees.tree_of_node[trees.is_leaf]
    leaf_weights = trees.weight[trees.is_leaf]
    shares = leaf_weights / np.bincount(tree, leaf_weights)[tree] * weights[tree]
    for column, values in enumerate(leaf_values(trees).T):
        expected += np.bincount(ensemble.tree_columns[tree] + column, shares * values, len(expected))
    return expected
