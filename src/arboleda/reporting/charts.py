"""The charts of a comparison: its learning curves, and the best model's partial dependence."""

from typing import Any

import numpy as np

from arboleda.files.cells.columns import CLOCK
from arboleda.files.dataset import Dataset
from arboleda.messages.wording import Wording
from arboleda.reporting.analysis import Analysis, Dependence
from arboleda.reporting.panel import COLOURS, PERCENT, Figure, Panel, figure, guide, line, padded, titled
from arboleda.study.leaderboard import Comparison, over_folds

_MARKED_POINTS = 12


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
        **titled(words(f"error.{comparison.metric}")),
        "range": padded(np.minimum(every, ceiling or np.inf)),
        "tickformat": ".1~%" if comparison.metric == "accuracy" else "",
    }
    panels = []
    for family, names in {"trees": ("forest", "bagging"), "rounds": ("gradient", "adaboost")}.items():
        traces = [
            line(comparison.curves[name].n_trees, errors[name], index) for index, name in enumerate(names)
        ]
        most = max(int(comparison.curves[name].n_trees[-1]) for name in names)
        traces.append(guide([1, most], [one_tree, one_tree]))
        ticks = [step * 10**power for power in range(len(str(most))) for step in (1, 3)]
        x_axis = {**titled(words(f"curves.{family}")), "type": "log", "tickvals": ticks}
        legend = [words(f"model.{name}") for name in (*names, "tree")]
        panels.append(Panel(words(f"curves.{family}_title"), figure(traces, x_axis, y_axis), legend))
    return panels


def shown_classes(comparison: Comparison) -> list[int]:
    """The rarer of two classes, or the commonest few of more; none for numbers."""
    if not len(comparison.cv.classes):
        return []
    by_share = np.argsort(-comparison.cv.class_shares, kind="stable").tolist()
    return by_share[1:] if len(by_share) == 2 else by_share[: len(COLOURS)]


def dependence_panels(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Panel]:
    data, classes = comparison.cv.data, shown_classes(comparison)
    series = [
        one.predictions[:, classes].T if classes else one.predictions[None] for one in analysis.dependences
    ]
    if not series:
        return []
    every = np.concatenate(series, axis=1)
    low, high = span = padded(every)
    y_axis = {"range": span} | (PERCENT if classes else {})

    def written(value: float) -> str:
        return words.percent(value, int(high - low < 0.1)) if classes else words.amount(value, high - low)

    def place(values: Any) -> Any:
        return ((values - low) / (high - low)).tolist()

    ticks = [(written(value), place(value)) for value in np.linspace(every.min(), every.max(), 3)]
    panels = []
    for one, predictions in zip(analysis.dependences, series, strict=True):
        name, has_one = data.X.columns[one.column], len(predictions) == 1
        title, mark = words.name(name), noise_mark(comparison, analysis, one.column, words)
        if labels := _labels(comparison, one, words):
            texts = [written(value) if has_one else "" for value in predictions[0]]
            levels = sorted(zip(labels, texts, place(predictions.T), strict=True), key=lambda row: -row[2][0])
            panels.append(Panel(title, levels=levels, ticks=[] if has_one else ticks, mark=mark))
            continue
        x, x_axis = _scale(data, name, one.grid.astype(float))
        n_markers = len(x) if len(x) <= _MARKED_POINTS else 0 if has_one else 4
        traces = [line(x, y, index, n_markers) for index, y in enumerate(predictions)]
        panels.append(Panel(title, figure(traces, x_axis, y_axis), mark=mark))
    return panels


def noise_mark(comparison: Comparison, analysis: Analysis, column: int, words: Wording) -> str:
    """Later rows all lie past the training dates, where shuffling the time shows nothing of its worth."""
    data = comparison.cv.data
    is_time = data.X.columns[column] == data.roles.time
    return "" if analysis.matters[column] else words("leak.time" if is_time else "importance.noise")


def _scale(data: Dataset, name: str, grid: np.ndarray) -> tuple[np.ndarray, Figure]:
    """A column's places on an axis, which writes dates, times of day and percentages as such."""
    form = data.source.get("formats", {}).get(name, {})
    is_clock = form.get("unit") == CLOCK and 0 <= grid.min() <= grid.max() < 24
    if is_clock or data.features[name] == "date":
        x = grid * (3_600_000 if is_clock else 1000)  # Plotly counts milliseconds.
        pattern = "%H:%M" if is_clock else "%Y-%m-%d" if np.ptp(grid) > 4 * 86_400 else "%m-%d %H:%M"
        ticks = (x.min() + np.ptp(x) * np.array([0.15, 0.85])).tolist()  # More would collide.
        axis: Figure = {"type": "date", "tickformat": pattern, "hoverformat": pattern}
        return x, axis | ({"nticks": 5} if is_clock else {"tickvals": ticks})
    axis = {"tickvals": grid.tolist()} if len(grid) < 5 else {"nticks": 5}
    return grid, axis | (PERCENT if form.get("is_percent") else {})


def _labels(comparison: Comparison, one: Dependence, words: Wording) -> list[str]:
    """The grid in words, unless it is a run of numbers."""
    levels = comparison.cv.schema.levels[one.column]
    if levels is None and not np.isnan(one.grid).any():
        return []
    return [
        words("table.no_value")
        if np.isnan(at)
        else words.name(levels[int(at)])
        if levels
        else words.number(at)
        for at in one.grid
    ]
