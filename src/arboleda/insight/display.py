"""How results show themselves: as a table in a terminal or a notebook, and as a Plotly figure."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from arboleda.messages.quoting import spelled_out
from arboleda.table.date_columns import date_text

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

MOST_LINES = 20


class Summary(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    footer: str = ""


class Result:
    """It prints as a table. Each kind also has `to_frame` and `plot`."""

    def __dir__(self) -> list[str]:
        # Some results are dicts, or pass for another class, and would hide their methods from completion.
        return [*dir(type(self)), *vars(self), *(self if isinstance(self, dict) else ())]

    def _summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        title, header, rows, footer = self._summary()
        lines = [header, *([as_text(cell) for cell in row] for row in rows)]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        table = ["  ".join([line[0].ljust(first), *map(str.rjust, line[1:], widths)]) for line in lines]
        return "\n".join([title, *table, footer]).rstrip()

    def _repr_html_(self) -> str:
        title, header, rows, footer = self._summary()
        lines = [
            "<tr>" + "".join(f"<{tag}>{escape(as_text(cell))}</{tag}>" for cell in row) + "</tr>"
            for tag, row in [("th", header), *(("td", row) for row in rows)]
        ]
        return f"<table><caption>{escape(title)}</caption>{''.join(lines)}</table><p>{escape(footer)}</p>"


def as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1e4 <= abs(cell) < 1e15 else f"{cell:.4g}"
    return date_text(cell) if isinstance(cell, np.datetime64) else spelled_out(cell)


def and_more(n_items: int, noun: str) -> str:
    return f"... and {n_items - MOST_LINES:,} more {noun}" if n_items > MOST_LINES else ""


def new_frame(columns: Iterable[tuple[str, Any]]) -> "pl.DataFrame":
    """From names and values. A name that a user's column has taken gets an underscore, and NaN is null."""
    import polars as pl

    series: dict[str, pl.Series] = {}
    for name, values in columns:
        while name in series:
            name += "_"
        if getattr(values, "dtype", None) == np.dtype(object):
            values = [None if value != value else value for value in values]
        series[name] = pl.Series(values, strict=False, nan_to_null=True)
    return pl.DataFrame(series)


def new_figure(title: str, x_title: str, y_title: str = "") -> "Figure":
    from plotly.graph_objects import Figure

    axes = {"xaxis_title": x_title, "yaxis_title": y_title}
    return Figure().update_layout(title=title, template="plotly_white", showlegend=False, **axes)


def bar_chart(title: str, x_title: str, labels: Sequence[str], values: Any, spread: Any = None) -> "Figure":
    """Horizontal bars, the first on top."""
    # Plotly reads tags in a label.
    places, labels = list(range(len(labels))), [escape(label, quote=False) for label in labels]
    figure = new_figure(title, x_title).add_bar(
        x=values,
        y=places,
        orientation="h",
        error_x=None if spread is None else {"array": spread, "thickness": 1},
        hovertext=labels,
        hoverinfo="text+x",
    )
    figure.update_yaxes(tickvals=places, ticktext=labels, autorange="reversed", automargin=True)
    return figure.update_layout(height=180 + 24 * len(labels))
