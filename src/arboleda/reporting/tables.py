"""The report's tables, as rows of text and of bar lengths from 0 to 1."""

from datetime import date, datetime, time
from typing import Any

import numpy as np

from arboleda.messages.wording import Wording, plain
from arboleda.reporting.analysis import Analysis, single_column_metric
from arboleda.study.leaderboard import BASELINE, Comparison

Table = dict[str, Any]

_IMPORTANT_COLUMNS = 12
_CONFUSED_CLASSES = 10
_SUSPECTS = 10
_SUSPECT_MARGINS = {"classification": -0.5, "regression": -3.0}
_LISTED_COLUMNS = 300


def models(comparison: Comparison, words: Wording) -> list[Table]:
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
            "mark": marks.get(name, "") if comparison.beats_baseline else "",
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
    largest = analysis.permutation.max()
    scale = np.abs(analysis.permutation).max()
    return [
        {
            "name": plain(comparison.cv.data.X.columns[column]),
            "permutation": words.amount(analysis.permutation[column], scale),
            "permutation_bar": max(analysis.permutation[column], 0) / largest if largest > 0 else 0,
            "impurity": words.percent(analysis.impurity[column]),
            "impurity_bar": analysis.impurity[column] / (analysis.impurity.max() or 1),
        }
        for column in analysis.order[np.isin(analysis.order, chosen)].tolist()
    ]


def confusion(comparison: Comparison, analysis: Analysis, words: Wording) -> Table:
    """Weighted counts, with the rarest of many classes merged."""
    cv, n_classes = comparison.cv, len(comparison.cv.classes)
    truth, weights = cv.y[analysis.rows], cv.weights[analysis.rows]
    kept = np.arange(n_classes)
    if n_classes > _CONFUSED_CLASSES:
        kept = np.sort(np.argsort(-cv.class_shares, kind="stable")[: _CONFUSED_CLASSES - 1])
    labels = [plain(label, 40) for label in cv.classes[kept]]
    labels += [words("confusion.others")] * (len(kept) < n_classes)
    place, size = np.full(n_classes, len(kept)), len(labels)
    place[kept] = np.arange(len(kept))
    counts = np.bincount(place[truth] * size + place[analysis.predicted], weights, size**2).reshape(
        size, size
    )
    rights = np.bincount(place[truth], weights * (truth == analysis.predicted), size)
    rows = [
        {
            "label": label,
            "cells": [(words.fixed(count), count / (row.sum() or 1)) for count in row],
            "right": words.percent(right / row.sum() if row.any() else np.nan),
        }
        for label, row, right in zip(labels, counts, rights, strict=True)
    ]
    return {"labels": labels, "rows": rows, "n_single": len(kept)}


def typical_errors(comparison: Comparison, analysis: Analysis, words: Wording) -> dict[str, str]:
    cv = comparison.cv
    errors = np.abs(cv.y[analysis.rows] - analysis.predicted)
    half, most = np.quantile(errors, [0.5, 0.9], weights=cv.weights[analysis.rows], method="inverted_cdf")
    return {"half": words.amount(half, most), "most": words.amount(most)}


def suspects(comparison: Comparison, analysis: Analysis, words: Wording) -> Table:
    cv, found = comparison.cv, analysis.suspects
    data, count = cv.data, int((found.margins < _SUSPECT_MARGINS[cv.data.task]).sum())
    columns = [data.X[:, int(column)] for column in analysis.order[:3]]
    assert data.lines is not None
    rows = []
    for row, label, predicted in zip(
        found.rows[: min(count, _SUSPECTS)], found.labels, found.predicted, strict=False
    ):
        if len(cv.classes):
            predictions = [plain(cv.classes[code], 40) for code in (label, predicted)]
        else:
            predictions = [words.amount(value, float(cv.y.std())) for value in (label, predicted)]
        rows.append(
            [str(data.lines[row]), *predictions, *(_cell(column[int(row)], words) for column in columns)]
        )
    return {"count": count, "columns": [plain(column.name, 40) for column in columns], "rows": rows}


def single_columns(comparison: Comparison, analysis: Analysis, words: Wording) -> list[Table]:
    def row(name: str, score: float, mark: str) -> Table:
        return {"name": name, "score": words.fixed(score, 3), "bar": score if score > 0 else 0, "mark": mark}

    data, metric = comparison.cv.data, single_column_metric(comparison)
    singles = [
        row(plain(data.X.columns[one.column]), one.score, "suspicious" if one.is_suspicious else "")
        for one in analysis.single_columns[:5]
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
        "file": plain(file_name, 200),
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
            plain(column.name),
            words(f"kind.{data.features[column.name]}"),
            words.percent(column.null_count() / len(column)) if column.null_count() else "",
            _values(column, words),
        )
        for column in used.X[:, :_LISTED_COLUMNS]
    ]
    return {
        "facts": {words(f"fact.{key}"): value for key, value in facts.items() if value},
        "aside": [(plain(name), words(f"reason.{why}")) for name, why in data.ignored.items()][
            :_LISTED_COLUMNS
        ],
        "n_aside": len(data.ignored),
        "columns": columns,
        "n_columns": len(kinds),
        "notes": [note.text(words) for note in data.notes],
    }


def _values(column: Any, words: Wording) -> str:
    present = column.drop_nulls()
    if present.is_empty():
        return ""
    if isinstance(present[0], str):
        return words("reading.levels", count=present.n_unique())
    return words("reading.range", low=_cell(present.min(), words), high=_cell(present.max(), words))


def _cell(value: object, words: Wording) -> str:
    if value is None:
        return words("table.no_value")
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date):
        return str(value)[:16]
    if isinstance(value, int | float) and abs(value) < 1e15:
        # Years and codes read badly with a thousands mark.
        return words.fixed(value, 0 if value % 1 == 0 else 2) if abs(value) >= 10_000 else f"{value:.6g}"
    return plain(value, 40)
