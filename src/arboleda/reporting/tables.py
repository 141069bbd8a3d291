"""The report's tables, as rows of text and of bar lengths from 0 to 1."""

from datetime import date, datetime, time

import numpy as np
import polars as pl

from arboleda.files.dataset import Dataset
from arboleda.messages.wording import Wording, plain
from arboleda.reporting.analysis import Analysis
from arboleda.reporting.charts import noise_mark
from arboleda.reporting.leaks import single_column_metric
from arboleda.reporting.mistakes import Table
from arboleda.study.leaderboard import BASELINE, Comparison

_IMPORTANT_COLUMNS = 12
_RELIABLY_FOUND = 0.5
_SUSPECTS = 10
_SUSPECT_MARGINS = {"classification": -0.5, "regression": -3.0}
_LISTED_COLUMNS = 300


def models(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Table]:
    """Each model's figures, and its mean and spread placed on one scale."""
    names = [*comparison.ranking, BASELINE]
    means, spreads = (np.array(list(map(figure, names))) for figure in (comparison.mean, comparison.spread))
    means *= comparison.cv.metrics[comparison.metric].sign
    ends = np.array([means - spreads, means, means + spreads])
    places = (ends - ends.min()) / (np.ptp(ends) or 1)
    marks = dict.fromkeys(comparison.within_noise, "close") | {comparison.best: "best"}
    return [
        {
            "name": words(f"model.{name}"),
            "mark": marks.get(name, "") if analysis.has_skill else "",
            "places": places[:, index].tolist(),
            "figures": {
                metric: comparison.written_scores(name, metric, words) for metric in comparison.scores[name]
            },
            "seconds": words.fixed(comparison.seconds[name], 3),
        }
        for index, name in enumerate(names)
    ]


def importance(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Table]:
    """The leaders by either measure, in order of permutation importance."""
    by_impurity = np.argsort(-analysis.impurity, kind="stable")[: _IMPORTANT_COLUMNS // 3]
    chosen = list(dict.fromkeys([*by_impurity, *analysis.order]))[:_IMPORTANT_COLUMNS]
    # Where every column is noise, the largest must not get a full bar.
    largest = analysis.permutation.max() if analysis.matters.any() else 0
    scale = np.abs(analysis.permutation).max()
    return [
        {
            "name": words.name(comparison.cv.data.X.columns[column]),
            "mark": noise_mark(comparison, analysis, column, words),
            "permutation": words.amount(analysis.permutation[column], scale),
            "permutation_bar": max(analysis.permutation[column], 0) / largest if largest > 0 else 0,
            "impurity": words.percent(analysis.impurity[column]),
            "impurity_bar": analysis.impurity[column] / (analysis.impurity.max() or 1),
        }
        for column in analysis.order[np.isin(analysis.order, chosen)].tolist()
    ]


def suspects(comparison: Comparison, analysis: Analysis, words: Wording) -> Table:
    cv, found, scored = comparison.cv, analysis.suspects, analysis.scored
    data, is_suspect = cv.data, found.margins < _SUSPECT_MARGINS[cv.data.task]
    # Trees that miss most of a class would accuse its ordinary rows, and the rows that look like them.
    unjudged = [code for code, one in scored.found.items() if not one.recall >= _RELIABLY_FOUND]
    if unjudged:
        is_suspect &= ~np.isin(found.labels, unjudged) & ~np.isin(found.predicted, unjudged)
    names, rows = [data.X.columns[column] for column in analysis.order[:3]], []
    is_percent = data.source.get("target_format", {}).get("is_percent")
    assert data.lines is not None
    for at in np.flatnonzero(is_suspect)[:_SUSPECTS]:
        row, values = int(found.rows[at]), (found.labels[at], found.predicted[at])
        if len(cv.classes):
            recorded, expected = (words.name(cv.classes[code]) for code in values)
        else:
            recorded, expected = (
                words.percent(value) if is_percent else words.amount(value, float(cv.y.std()))
                for value in values
            )
            recorded = _as_written(data, data.roles.target, row) or recorded
        rows.append(
            [str(data.lines[row]), recorded, expected, *(_cell(data, name, row, words) for name in names)]
        )
    return {
        "count": int(is_suspect.sum()),
        "columns": [words.name(name) for name in names],
        "rows": rows,
        "unjudged": [words.quote(cv.classes[code]) for code in unjudged],
    }


def single_columns(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Table]:
    def row(name: str, score: float, mark: str) -> Table:
        return {"name": name, "score": words.fixed(score, 3), "bar": score if score > 0 else 0, "mark": mark}

    data, metric = comparison.cv.data, single_column_metric(comparison)
    singles = [
        row(words.name(data.X.columns[one.column]), one.score, one.mark) for one in analysis.single_columns
    ]
    return [
        row(words("leak.all"), comparison.mean(comparison.best, metric), "guide"),
        *singles,
        row(words("model.baseline"), comparison.mean(BASELINE, metric), "guide"),
    ]


def reading(comparison: Comparison, file_name: str, words: Wording) -> Table:
    data, used = comparison.cv.whole, comparison.cv.data
    source, kinds = data.source, list(data.features.values())
    counts = {kind: kinds.count(kind) for kind in ("number", "category", "date") if kind in kinds}
    delimiter = source.get("delimiter", "")
    facts = {
        "file": plain(file_name),
        "sheet": plain(source.get("sheet", "")),
        "encoding": plain(source.get("encoding", "")).upper().replace("_", "-").removesuffix("-SIG"),
        "delimiter": words(f"delimiter.{delimiter}") if delimiter in (",", ";", "\t") else plain(delimiter),
        "missing": ", ".join(map(words.quote, source.get("missing", ()))),
        "target": words(
            f"reading.{data.task}",
            target=words.quote(data.roles.target),
            count=len(comparison.cv.classes),
        ),
        "rows": words.fixed(len(used)),
        "left_out": data.rows_left_out and words.fixed(data.rows_left_out),
        "weightless": len(data) > len(used) and words.fixed(len(data) - len(used)),
        "columns": words.listed([words(f"kinds.{kind}", count=count) for kind, count in counts.items()]),
    }
    columns = [
        (
            words.name(column.name),
            words(f"kind.{data.features[column.name]}"),
            words.percent(column.null_count() / len(column)) if column.null_count() else "",
            _values(used, column, words),
        )
        for column in used.X[:, :_LISTED_COLUMNS]
    ]
    return {
        "facts": {words(f"fact.{key}"): value for key, value in facts.items() if value},
        "aside": [(words.name(name), words(f"reason.{why}")) for name, why in data.ignored.items()][
            :_LISTED_COLUMNS
        ],
        "n_aside": len(data.ignored),
        "columns": columns,
        "n_columns": len(kinds),
        "notes": [note.text(words) for note in data.notes],
    }


def _values(data: Dataset, column: pl.Series, words: Wording) -> str:
    if column.null_count() == len(column):
        return ""
    if column.dtype == pl.String:
        return words("reading.levels", count=column.drop_nulls().n_unique())
    ends = (column.arg_min() or 0, column.arg_max() or 0)
    form = data.source.get("formats", {}).get(column.name, {})
    # A bare number takes the page's decimal mark. A date, a time or a unit is clearest as the file has it.
    is_bare = column.dtype.is_numeric() and not (form.get("unit") or form.get("is_percent"))
    low, high = (
        words.number(column[row]) if is_bare else _cell(data, column.name, row, words) for row in ends
    )
    return words("reading.range", low=low, high=high)


def _as_written(data: Dataset, name: str, row: int) -> str:
    """Empty if the cell is, or if the rows do not come from a file that has this column as text."""
    if data.written is None or data.lines is None or data.written.cells[name].dtype != pl.String:
        return ""
    return plain(data.written.cells[name].filter(data.written.lines == data.lines[row])[0] or "").strip()


def _cell(data: Dataset, name: str, row: int, words: Wording) -> str:
    if written := _as_written(data, name, row):
        return written
    value = data.X[name][row]
    if value is None:
        return words("table.no_value")
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date):
        return str(value)[:16]
    return words.name(value) if isinstance(value, str | bool) else words.number(value)
