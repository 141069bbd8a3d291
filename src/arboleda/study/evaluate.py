"""The `evaluate` job: how a fitted model does on labelled rows, beside how it did when it was trained."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from arboleda.estimators.common.targets import as_numbers, as_targets
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.files.options import Task
from arboleda.insight.display import Result, Summary, new_figure, new_frame
from arboleda.insight.drift import Drift, tally_of
from arboleda.insight.ranked_rows import Gains, Reliability, gains, reliability
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.messages.wording import Wording
from arboleda.methods.calibration import Threshold
from arboleda.methods.problem import checked_weights
from arboleda.study.decide.classifiers import positive_of
from arboleda.study.decide.decision import Found
from arboleda.study.held_out import HeldOut, no_skill_of
from arboleda.study.metrics import metric_for_classes, metric_named
from arboleda.study.record import Record
from arboleda.study.scores import Figure, Score, score
from arboleda.table.frames import as_labels, as_table
from arboleda.table.levels import LevelIndex, as_level

if TYPE_CHECKING:
    import polars as pl
    from plotly import graph_objects


class Coverage(NamedTuple):
    asked: float
    covered: float
    mean_width: float


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """What does not apply to the model is None."""

    scores: Score
    record: Record
    """The model's `record_`; empty if it has none. No skill is then that of these rows' mean or classes."""
    held_out: HeldOut
    """The scored rows: their numbers or class codes, predictions and weights."""
    positive: Any
    """The class that `found` is about, and with two classes `gains` and `calibration` too."""
    threshold: float | None
    """The probability from which the model answers that class, if it has a threshold."""
    found: Found | None
    gains: Gains | None
    calibration: Reliability
    """Of that class; with more than two, of each row's likeliest; or of the predicted numbers."""
    coverage: Coverage | None
    drift: Drift
    n_unknown: int
    """Rows of a class that the model lacks. Accuracy counts them as wrong, and the rest leave them out."""
    is_training_table: bool
    """Whether these are known to be the very rows that it was fitted on."""

    @property
    def metric(self) -> str:
        return self.scores.metric

    @property
    def score(self) -> float:
        return self.scores.value

    @property
    def baseline(self) -> float:
        return self.scores.baseline

    @property
    def recorded_score(self) -> float | None:
        """By the same metric, when it was trained."""
        return self.recorded(self.metric)

    def recorded(self, metric: str) -> float | None:
        if metric in ("f1", "average_precision") and self.record.get("positive") != self.positive:
            return None
        return self.record.get("scores", {}).get(metric)

    def to_frame(self) -> "pl.DataFrame":
        """A row for each metric."""
        names, figures = list(self.scores.figures), np.array(list(self.scores.figures.values()))
        recorded = np.array([self.recorded(name) for name in names], np.float64)
        return new_frame(
            [("metric", names), ("score", figures[:, 0]), ("recorded", recorded), ("baseline", figures[:, 1])]
        )

    def plot(self) -> "graph_objects.Figure":
        """The gains for two classes, and otherwise the calibration, against a dotted line."""
        if self.gains is None:
            figure, (_, x, y) = new_figure("Calibration", "predicted", "observed"), self.calibration
        else:
            figure = new_figure("Gains", "share of the rows, likeliest first", "share found")
            x, y = np.append(0, self.gains.share_of_rows), np.append(0, self.gains.share_found)
        figure.add_scatter(x=x, y=y, mode="lines+markers")
        return figure.add_scatter(
            x=x[[0, -1]], y=x[[0, -1]], mode="lines", line={"dash": "dot", "color": "gray"}
        )

    def cautions(self, words: Wording) -> list[str]:
        unknown = [words("evaluation.unknown_classes", count=self.n_unknown)] if self.n_unknown else []
        return [words("evaluation.training_table")] * self.is_training_table + unknown

    def _summary(self) -> Summary:
        words = Wording()
        rows = [["" if cell is None else cell for cell in row] for row in self.to_frame().rows()]
        footer = "\n".join([*self.cautions(words), *self.drift.sentences(words)])
        return Summary(
            f"Evaluation on {self.scores.rows:,} rows",
            ("metric", "score", "recorded", "no skill"),
            rows,
            footer,
        )


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    metric: str | None = None,
    positive: Any = None,
    sample_weight: Any = None,
    coverage: float = 0.9,
) -> Evaluation:
    """Score a fitted model on labelled rows, and check them for drift.

    Columns of X that the model does not use, such as ids, are passed over. By default the `metric` is the
    one that was recorded, and `positive` is the model's `positive_class_`. `coverage` is for intervals.
    """
    fitted = FittedModel(model, "evaluate")
    model, X = fitted.without_drift_warning(), fitted.own_columns(X)
    record: Record = getattr(model, "record_", {})
    task: Task = "classification" if is_classifier(model) else "regression"
    if model.n_outputs_ > 1:
        raise InputError(f"evaluate takes a model of one target, and this one has {model.n_outputs_}.")
    if task == "regression" and positive is not None:
        raise InputError(Option("positive"), " is for classes, not for numbers.")
    metric = record.get("metric") if metric is None else metric_named(metric, task)
    matrix = fitted.encode(X)
    labels = as_targets(y, matrix.shape[0], "evaluate", False, False)
    weights = checked_weights(sample_weight, len(labels))
    truth = (
        _codes(labels, model.classes_) if task == "classification" else as_numbers(labels, "evaluate")[:, 0]
    )
    is_unknown = (truth < 0) & (weights > 0) & (task == "classification")
    is_scored = (weights > 0) & ~is_unknown
    rows = HeldOut(truth, fitted.responses(matrix), weights).take(is_scored)
    n_classes = len(getattr(model, "classes_", ()))
    constant = np.asarray(record.get("no_skill", no_skill_of(rows.y, rows.weights, n_classes)))
    common: dict[str, Any] = {
        "record": record,
        "held_out": rows,
        "drift": Drift.of(fitted, tally_of(fitted, X)),
        "n_unknown": int(is_unknown.sum()),
        "is_training_table": fitted.is_training_table(matrix, labels[:, 0]),
    }
    if task == "regression":
        bounds = _intervals(model, X, coverage)
        return Evaluation(
            scores=score("given", metric or "r2", rows, constant),
            positive=None,
            threshold=None,
            found=None,
            gains=None,
            calibration=reliability(rows.y, rows.predictions, rows.weights),
            coverage=None if bounds is None else _coverage(coverage, bounds[is_scored], rows),
            **common,
        )
    code, threshold = positive_of(model, positive), fitted.threshold
    scores = score("given", metric or metric_for_classes(constant), rows, constant, code, threshold)
    known_share = float(weights[is_scored].sum() / weights[is_scored | is_unknown].sum())
    accuracy = Figure(*(known_share * figure for figure in scores.figures["accuracy"]))
    return Evaluation(
        scores=scores.with_figures({"accuracy": accuracy}),
        positive=model.classes_.tolist()[code],
        threshold=None if threshold is None else threshold.probability_of(code),
        coverage=None,
        **_about_classes(rows, code, threshold),
        **common,
    )


def _codes(labels: Any, classes: Any) -> Any:
    """Labels are matched as a column's levels are, so 1 is "1". An unknown one gets -1."""
    index, given = LevelIndex(tuple(map(as_level, classes))), as_labels(as_table(labels).column(0))
    codes = given.spread(
        np.nan if code is None else code for code in map(index.find, map(as_level, given.values))
    )
    if np.isnan(codes).all():
        raise InputError(
            f"No row is of a class that the model knows, such as {quoted(classes[0])}: "
            f"the first is {quoted(labels[0, 0])}."
        )
    return np.nan_to_num(codes, nan=-1).astype(np.intp)


def _about_classes(rows: HeldOut, positive: int, threshold: Threshold | None) -> dict[str, Any]:
    is_right, probabilities = rows.y == positive, rows.predictions[:, positive]
    has_two = rows.predictions.shape[1] == 2
    if not has_two:
        is_right, probabilities = rows.y == rows.predictions.argmax(axis=1), rows.predictions.max(axis=1)
    return {
        "found": Found.of(rows, positive, threshold),
        "gains": gains(is_right, probabilities, rows.weights) if has_two and is_right.any() else None,
        "calibration": reliability(is_right, probabilities, rows.weights),
    }


def _intervals(model: Any, X: Any, coverage: float) -> Any:
    # A quantile forest calibrates them on the rows that its trees left out.
    has_intervals = hasattr(model, "predict_interval") and getattr(model, "bootstrap", True)
    return model.predict_interval(X, coverage=coverage) if has_intervals else None


def _coverage(asked: float, bounds: Any, rows: HeldOut) -> Coverage:
    lower, upper = bounds.T
    means = np.average([(lower <= rows.y) & (rows.y <= upper), upper - lower], axis=1, weights=rows.weights)
    return Coverage(asked, *means.tolist())
