"""Partial dependence: what the model predicts when one or two columns are set to each of some values."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import product
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state, check_scalar

from arboleda.engine.predict.router import dense
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.threads import spans
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.display import MOST_LINES, Result, Summary, and_more, as_text, new_figure, new_frame
from arboleda.methods.problem import checked_weights

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

_CELLS_AT_ONCE = 1 << 22
_EXTREMES = 0.02
"""The share of a column's values that the grid leaves out at each end."""


@dataclass(frozen=True, eq=False, repr=False)
class PartialDependence(Result):
    """A classifier's predictions are probabilities, with a last axis for `output_names`."""

    names: list[str]
    grid: list[NDArray[Any]]
    """For each column its numbers, dates or levels. NaN or NaT, at the end, stands for no value."""
    average: Floats
    """The mean prediction, with an axis for each column."""
    individual: Floats
    """Each row's own curve: the same, with an axis for `rows` in front."""
    rows: NDArray[np.int64]
    """The positions in X of the rows that were used."""
    output_names: list[str] | None

    def to_frame(self, individual: bool = False) -> "pl.DataFrame":
        """A row for each point of the grid; with `individual`, for each row of X at each point."""
        curves = self.individual if individual else self.average[None]
        row, *places = np.indices(curves.shape[: 1 + len(self.grid)]).reshape(1 + len(self.grid), -1)
        columns = [(name, values[at]) for name, values, at in zip(self.names, self.grid, places, strict=True)]
        columns += zip(self._headings, curves.reshape(len(row), -1).T, strict=True)
        return new_frame([*columns, ("row", self.rows[row])] if individual else columns)

    def plot(self, output: int = -1, individual: int = 0) -> "Figure":
        """For one class or output: a curve, over those of `individual` rows, or a map of two columns."""
        shape = tuple(map(len, self.grid))
        average, heading = self.average.reshape(*shape, -1)[..., output], self._headings[output]
        names = [escape(name, quote=False) for name in (*self.names, heading)]
        axes = [_axis(values) for values in self.grid]
        figure = new_figure("Partial dependence", names[0], names[1])
        if len(axes) == 2:
            figure.add_heatmap(x=axes[0], y=axes[1], z=average.T, colorbar_title=names[2])
            figure.update_yaxes(type="category" if isinstance(axes[1], list) else None)
        else:
            mode = "markers" if self.grid[0].dtype == object else "lines+markers"
            for curve in self.individual.reshape(len(self.rows), *shape, -1)[:individual, :, output]:
                figure.add_scatter(x=axes[0], y=curve, mode="lines", line={"color": "silver", "width": 1})
            figure.add_scatter(x=axes[0], y=average, mode=mode, line_color="seagreen")
        return figure.update_xaxes(type="category" if isinstance(axes[0], list) else None)

    @property
    def _headings(self) -> list[str]:
        return ["prediction"] if self.output_names is None else [f"prediction_{n}" for n in self.output_names]

    def _summary(self) -> Summary:
        points = list(product(*self.grid))
        means = self.average.reshape(len(points), -1)
        most = len(points) if len(self.grid) == 1 else MOST_LINES
        rows = [(*map(_label, point), *mean) for point, mean in zip(points[:most], means, strict=False)]
        title = f"Partial dependence, over {len(self.rows):,} rows"
        more = and_more(len(points), "points") if most < len(points) else ""
        return Summary(title, (*map(as_text, self.names), *map(as_text, self._headings)), rows, more)


def partial_dependence(
    model: Any,
    X: Any,
    columns: str | int | Sequence[str | int],
    *,
    grid: Sequence[Sequence[Any]] | None = None,
    grid_resolution: int = 25,
    sample_weight: Any = None,
    max_samples: int = 1000,
    random_state: Any = 0,
) -> PartialDependence:
    """The mean prediction over the rows of X, with one or two columns set to each of some values.

    `columns` are names or positions. `grid` has a list of values for each. By default a column gets up to
    `grid_resolution` of its values in X, and no value too if X has gaps there. Of a longer X, `max_samples`
    rows are drawn.
    """
    check_scalar(grid_resolution, "grid_resolution", Integral, min_val=2)
    check_scalar(max_samples, "max_samples", Integral, min_val=1)
    fitted = FittedModel(model, "partial_dependence")
    places, matrix = _positions(columns, fitted.column_names), fitted.encode(X)
    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else matrix
    if grid is None:
        kinds = fitted.schema.categorical
        codes = [default_grid(dense(matrix[:, [at]])[:, 0], kinds[at], grid_resolution) for at in places]
    else:
        codes = _encoded_grid(fitted, places, grid)
    weights = checked_weights(sample_weight, matrix.shape[0])
    rows = np.flatnonzero(weights)
    if len(rows) > max_samples:
        rows = np.sort(check_random_state(random_state).choice(rows, max_samples, replace=False))
    curves = _curves(fitted, dense(matrix[rows]), places, np.array(list(product(*codes))))
    curves = curves.reshape(len(rows), *map(len, codes), *curves.shape[2:])
    return PartialDependence(
        [fitted.column_names[at] for at in places],
        [fitted.decode_column(at, values) for at, values in zip(places, codes, strict=True)],
        np.average(curves, axis=0, weights=weights[rows]),
        curves,
        rows,
        fitted.output_names,
    )


def default_grid(column: Floats, is_categorical: bool, most: int) -> Floats:
    """Of an encoded column: its commonest levels, or values that span all but the extremes; then any NaN."""
    present = column[np.isfinite(column)].astype(np.float64)
    distinct, counts = np.unique(present, return_counts=True)
    if is_categorical:
        grid = distinct[np.argsort(-counts, kind="stable")[:most]]
    elif len(distinct) <= most:
        grid = distinct
    else:
        grid = np.unique(np.quantile(present, np.linspace(_EXTREMES, 1 - _EXTREMES, most), method="nearest"))
        # Where nearly every row has one value, the few others are what the model uses.
        if len(grid) < 3:
            grid = np.unique(np.quantile(distinct, np.linspace(0, 1, most), method="nearest"))
    return np.append(grid, np.nan) if np.isnan(column).any() or not len(grid) else grid


def _positions(columns: Any, names: list[str]) -> list[int]:
    wanted = list(columns) if np.iterable(columns) and not isinstance(columns, str) else [columns]
    place: dict[Any, int] = {key: index for index, name in enumerate(names) for key in (index, name)}
    if unknown := [column for column in wanted if column not in place]:
        raise ValueError(f"columns names {unknown[0]!r}, but the model has no such column.")
    places = [place[column] for column in wanted]
    if len(places) not in (1, 2) or len(set(places)) < len(places):
        raise ValueError(f"columns must be one column or two different ones, not {columns!r}.")
    return places


def _encoded_grid(fitted: FittedModel, places: list[int], grid: Sequence[Sequence[Any]]) -> list[Floats]:
    if len(grid) != len(places) or not all(np.ndim(values) == 1 and len(values) for values in grid):
        raise ValueError(f"grid must have a list of values for each column, such as [[1, 2]], not {grid!r}.")
    # Listing the values keeps NumPy's dates from turning into integers.
    cells = [np.array(list(values), object)[:, None] for values in grid]
    return [fitted.schema.select([at]).encode(one)[:, 0] for at, one in zip(places, cells, strict=True)]


def _curves(fitted: FittedModel, rows: Floats, places: list[int], points: Floats) -> Floats:
    """As (rows, points), and then classes or outputs."""
    parts = []
    for span in spans(len(points), max(1, _CELLS_AT_ONCE // rows.size)):
        variants = np.tile(rows.astype(np.float64), (len(span), 1))
        variants[:, places] = points[span.start : span.stop].repeat(len(rows), axis=0)
        answers = fitted.responses(variants)
        parts.append(answers.reshape(len(span), len(rows), *answers.shape[1:]))
    return np.concatenate(parts).swapaxes(0, 1)


def _label(value: Any) -> str:
    return "(missing)" if value != value else as_text(value)


def _axis(values: NDArray[Any]) -> Any:
    """Labels, if the values are levels or one is missing, which has no place on a scale."""
    if values.dtype != object and values[-1] == values[-1]:
        return values
    return [escape(_label(value), quote=False) for value in values]
