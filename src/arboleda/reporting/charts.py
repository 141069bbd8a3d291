"""The report's charts, as data for Plotly. No text of the user's goes in, because Plotly reads tags."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arboleda.messages.wording import Wording, plain
from arboleda.reporting.analysis import Analysis, Dependence
from arboleda.study.leaderboard import Comparison, over_folds

COLOURS = ("#1f66c9", "#cc6400", "#8246c4", "#1f8a70")
_DASHES = ("solid", "dash", "dot", "dashdot")
_GREY = "#646c66"
_SCATTERED_ROWS = 1_500
_BINS = 31


@dataclass(frozen=True)
class Panel:
    """A Plotly `figure`, or `bars` of (label, text, [each series' length from 0 to 1])."""

    title: str
    figure: dict[str, Any] | None = None
    legend: list[str] = field(default_factory=list)
    bars: list[tuple[str, str, list[float]]] = field(default_factory=list)


def learning_curves(comparison: Comparison, words: Wording) -> list[Panel]:
    """Bagged and boosted models side by side, on one scale. A score becomes an error: one less it."""
    metric = comparison.cv.metrics[comparison.metric]

    def as_error(scores: Any) -> Any:
        return 1 - scores if metric.sign > 0 else scores

    errors = {name: as_error(over_folds(curve.scores)) for name, curve in comparison.curves.items()}
    first_repeat = slice(len(comparison.cv.folds.repeats[0]))
    one_tree = as_error(over_folds(comparison.scores["tree"][comparison.metric][first_repeat]))
    # The first rounds of boosting are far off, and would flatten all the rest.
    every = np.concatenate([[one_tree], *errors.values()])
    ceiling = 2 * max(one_tree, *(curve[-1] for curve in errors.values()))
    y_axis = {
        "title": {"text": words(f"error.{comparison.metric}")},
        "range": _padded(np.minimum(every, ceiling or np.inf)),
        "tickformat": ".1~%" if comparison.metric == "accuracy" else "",
    }
    panels = []
    for family, names in {"trees": ("forest", "bagging"), "rounds": ("gradient", "adaboost")}.items():
        traces = [
            _line(comparison.curves[name].n_trees, errors[name], index) for index, name in enumerate(names)
        ]
        most = max(int(comparison.curves[name].n_trees[-1]) for name in names)
        traces.append(_guide([1, most], [one_tree, one_tree]))
        ticks = [step * 10**power for power in range(len(str(most))) for step in (1, 3)]
        x_axis = {"title": {"text": words(f"curves.{family}")}, "type": "log", "tickvals": ticks}
        legend = [words(f"model.{name}") for name in (*names, "tree")]
        panels.append(Panel(words(f"curves.{family}_title"), _figure(traces, x_axis, y_axis), legend))
    return panels


def shown_classes(comparison: Comparison) -> list[int]:
    """The rarer of two classes, or the commonest few of more; none for numbers."""
    if not len(comparison.cv.classes):
        return []
    by_share = np.argsort(-comparison.cv.class_shares, kind="stable").tolist()
    return by_share[1:] if len(by_share) == 2 else by_share[: len(COLOURS)]


def dependence_panels(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Panel]:
    cv, classes = comparison.cv, shown_classes(comparison)
    series = [
        one.predictions[:, classes].T if classes else one.predictions[None] for one in analysis.dependences
    ]
    if not series:
        return []
    low, high = span = _padded(np.concatenate(series, axis=1))
    y_axis = {"range": span, "tickformat": ".1~%" if classes else ""}
    panels = []
    for one, predictions in zip(analysis.dependences, series, strict=True):
        name = cv.data.X.columns[one.column]
        if labels := _labels(comparison, one, words):
            texts = [words.percent(a, 0) if classes else words.amount(a, high - low) for a in predictions[0]]
            places = ((predictions.T - low) / (high - low)).tolist()
            bars = zip(labels, texts if len(predictions) == 1 else [""] * len(texts), places, strict=True)
            panels.append(Panel(plain(name), bars=sorted(bars, key=lambda bar: -bar[2][0])))
            continue
        is_date = cv.data.features[name] == "date"
        x = one.grid.astype(float) * (1000 if is_date else 1)  # Plotly counts milliseconds.
        x_axis: dict[str, Any] = {"nticks": 5}
        if is_date:
            ticks = (x.min() + np.ptp(x) * np.array([0.15, 0.85])).tolist()  # More would collide.
            x_axis = {"type": "date", "tickvals": ticks, "tickformat": _date_format(np.ptp(one.grid))}
        elif len(x) < 5:
            x_axis = {"tickvals": x.tolist()}
        traces = [_line(x, y, index, marked=len(x) <= 12) for index, y in enumerate(predictions)]
        panels.append(Panel(plain(name), _figure(traces, x_axis, y_axis)))
    return panels


def residual_panels(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Panel]:
    cv = comparison.cv
    truth, weights = cv.y[analysis.rows], cv.weights[analysis.rows]
    shown = cv.sample(np.arange(len(truth)), _SCATTERED_ROWS)
    x, y = analysis.predicted[shown], truth[shown]
    marker = {"color": COLOURS[0], "size": 5, "opacity": 0.45}
    points = {"x": x.tolist(), "y": y.tolist(), "mode": "markers", "marker": marker}
    titles = [
        {"title": {"text": words(f"residuals.{key}")}} for key in ("predicted", "actual", "error", "rows")
    ]
    scatter = _figure([points, _guide([x.min(), x.max()], [x.min(), x.max()])], titles[0], titles[1])

    errors = truth - analysis.predicted
    reach = np.quantile(np.abs(errors), 0.99) or np.abs(errors).max() or 1.0
    counts, edges = np.histogram(errors.clip(-reach, reach), _BINS, (-reach, reach), weights=weights)
    bars = {
        "type": "bar",
        "x": ((edges[:-1] + edges[1:]) / 2).tolist(),
        "y": (counts / counts.sum()).tolist(),
        "marker": {"color": COLOURS[0]},
    }
    histogram = _figure([bars], titles[2], titles[3] | {"tickformat": ".1~%"})
    return [Panel(words("residuals.scatter"), scatter), Panel(words("residuals.histogram"), histogram)]


def _labels(comparison: Comparison, one: Dependence, words: Wording) -> list[str]:
    """The grid in words, unless it is a run of numbers."""
    levels = comparison.cv.schema.levels[one.column]
    if levels is None and not np.isnan(one.grid).any():
        return []
    return [
        words("table.no_value") if np.isnan(at) else plain(levels[int(at)], 40) if levels else f"{at:g}"
        for at in one.grid
    ]


def _date_format(seconds: float) -> str:
    return "%Y-%m-%d" if seconds > 4 * 86_400 else "%m-%d %H:%M"


def _padded(values: np.ndarray) -> list[float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    margin = 0.06 * ((high - low) or abs(high) or 1)
    return [low - margin, high + margin]


def _line(x: np.ndarray, y: np.ndarray, index: int, marked: bool = False) -> dict[str, Any]:
    known, line = np.isfinite(y), {"color": COLOURS[index], "dash": _DASHES[index], "width": 2}
    mode = "lines+markers" if marked or len(x) == 1 else "lines"
    return {"x": x[known].tolist(), "y": y[known].tolist(), "mode": mode, "line": line}


def _guide(x: list[float], y: list[float]) -> dict[str, Any]:
    line = {"color": _GREY, "dash": "dot", "width": 1}
    return _line(np.array(x), np.array(y), 0) | {"line": line, "hoverinfo": "skip"}


def _figure(traces: list[dict[str, Any]], x_axis: dict[str, Any], y_axis: dict[str, Any]) -> dict[str, Any]:
    return {"data": traces, "xaxis": x_axis, "yaxis": y_axis}
