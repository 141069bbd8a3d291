"""A chart, as data for Plotly. No text of the user's goes in a figure, because Plotly reads tags."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

# The colours show on both the light page and the dark one. The dashes are SVG's.
COLOURS = ("#2f7ad9", "#d06f0c", "#9660d4", "#1f9678")
DASHES = ("9px,0px", "7px,4px", "2px,3px", "8px,3px,2px,3px")
_SYMBOLS = ("circle", "square", "diamond", "circle-open")
_GREY = "#808a83"
PERCENT = {"tickformat": ".1~%"}

Figure = dict[str, Any]


@dataclass(frozen=True)
class Panel:
    """A Plotly `figure`; or `levels` of (label, text, [each series' place from 0 to 1]) over `ticks`."""

    title: str
    figure: Figure | None = None
    legend: list[str] = field(default_factory=list)
    levels: list[tuple[str, str, list[float]]] = field(default_factory=list)
    ticks: list[tuple[str, float]] = field(default_factory=list)
    mark: str = ""


def figure(traces: list[Figure], x_axis: Figure, y_axis: Figure) -> Figure:
    return {"data": traces, "xaxis": x_axis, "yaxis": y_axis}


def titled(text: str) -> Figure:
    return {"title": {"text": text}}


def line(x: np.ndarray, y: np.ndarray, index: int = 0, n_markers: int = 0) -> Figure:
    known = np.isfinite(y)
    return {
        "x": x[known].tolist(),
        "y": y[known].tolist(),
        "mode": "lines+markers" if n_markers or len(x) == 1 else "lines",
        "line": {"color": COLOURS[index], "dash": DASHES[index], "width": 2},
        "marker": {"symbol": _SYMBOLS[index], "maxdisplayed": n_markers},
    }


def guide(x: list[float], y: list[float]) -> Figure:
    style = {"color": _GREY, "dash": "dot", "width": 1}
    return line(np.array(x), np.array(y)) | {"line": style, "hoverinfo": "skip"}


def padded(values: np.ndarray) -> list[float]:
    """A range for an axis."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    margin = 0.06 * ((high - low) or abs(high) or 1)
    return [low - margin, high + margin]
