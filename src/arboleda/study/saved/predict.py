"""The `predict` job: a file of new rows to a file of predictions, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.files.as_trained import Batch, read_as_trained
from arboleda.files.notes import Note
from arboleda.files.options import ReadOptions
from arboleda.files.output.destination import check_output
from arboleda.files.output.write_table import write_table
from arboleda.insight.drift import Drift, tally_of
from arboleda.messages.errors import InputError
from arboleda.study.decide.classifiers import positive_of
from arboleda.study.saved.reading import as_fitted, source_of
from arboleda.study.saved.reasons import reason_columns

Batches = Iterable[Batch]
PredictBatch = Callable[[Any, pl.DataFrame, list[pl.Series]], pl.DataFrame]
"""From a model, its columns and the kept ones, to rows of output."""
MapBatches = Callable[[PredictBatch, Any, Batches], Iterator[pl.DataFrame]]
"""Applies that function and a model to each batch in order: in this process, or on a cluster."""


@dataclass(frozen=True)
class Output:
    """What to write besides the predictions, and for which rows."""

    probabilities: bool = False
    interval: float | None = None
    n_reasons: int = 0
    top: int | None = None
    """Only so many rows, from the highest prediction or probability down."""
    positive: Any = None
    """The class that ranks and reasons are about. None means each row's predicted class."""

    def settled_for(self, model: Any) -> "Output":
        """Checked against the model. Of two classes, `positive` is by default the model's own."""
        if self.probabilities and not is_classifier(model):
            raise InputError("--probabilities needs a model of classes, and this one predicts numbers.")
        if self.interval is not None and not hasattr(model, "predict_interval"):
            raise InputError(
                "--interval needs a model of numbers that was fitted with --model auto or quantile."
            )
        if self.interval is not None and not 0 < self.interval < 1:
            raise InputError(f"--interval is a share between 0 and 1, such as 0.9, not {self.interval:g}.")
        wanted = {"probabilities": self.probabilities, "explain": self.n_reasons, "top": self.top}
        if model.n_outputs_ > 1 and any(wanted.values()):
            raise InputError(f"--{next(filter(wanted.get, wanted))} needs a model with one target.")
        if self.n_reasons and model.ensemble_.rule == "median":
            raise InputError("--explain needs a sum of trees, and AdaBoost for numbers takes their median.")
        if not is_classifier(model) or model.n_outputs_ > 1:
            if self.positive is not None:
                raise InputError("--positive needs a model of classes, with one target.")
            return self
        if self.positive is None and len(model.classes_) > 2:
            if self.top:
                raise InputError("--top needs to know which class to rank by. Name it with --positive.")
            return self
        return replace(self, positive=model.classes_.tolist()[positive_of(model, self.positive)])

    @property
    def ranked_by(self) -> str:
        return "prediction" if self.positive is None else f"probability_{self.positive}"

    def __call__(self, model: Any, X: pl.DataFrame, kept: list[pl.Series]) -> pl.DataFrame:
        """A `PredictBatch`. After the kept columns come X's own as written, for reasons, then any "row"."""
        columns = self._predictions(model, as_fitted(X, model.schema_))
        if self.top:
            *kept, row = kept
            best = np.argsort(-pl.DataFrame(columns)[self.ranked_by].to_numpy(), kind="stable")[: self.top]
            X, kept, columns = X[best], [one[best] for one in kept], [one[best] for one in (row, *columns)]
        if self.n_reasons:
            kept, cells = kept[: -X.width], kept[-X.width :]
            table = as_fitted(X, model.schema_)
            columns += reason_columns(model, table, cells, self._explained(model, table), self.n_reasons)
        taken = {column.name for column in columns} | ({"rank"} if self.top else set())
        renamed = []
        for column in kept:
            name = column.name
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
            renamed.append(column.alias(name))
        return pl.DataFrame([*renamed, *columns])

    def _predictions(self, model: Any, table: Any) -> list[pl.Series]:
        predicted = model.predict(table)
        if predicted.ndim > 1:
            return [pl.Series(f"prediction_{k}", column.tolist()) for k, column in enumerate(predicted.T, 1)]
        columns = [pl.Series("prediction", predicted.tolist() if predicted.dtype == object else predicted)]
        if self.probabilities or (self.positive is not None and (self.top or self.n_reasons)):
            columns += [
                pl.Series(f"probability_{label}", probabilities)
                for label, probabilities in zip(
                    model.classes_.tolist(), model.predict_proba(table).T, strict=True
                )
                if self.probabilities or label == self.positive
            ]
        if self.interval is not None:
            lower, upper = model.predict_interval(table, coverage=self.interval).T
            columns += [pl.Series("lower", lower), pl.Series("upper", upper)]
        return columns

    def _explained(self, model: Any, table: Any) -> np.ndarray:
        """For each row, the code of the class that its reasons are about, or 0 for numbers."""
        if is_classifier(model) and self.positive is None:
            return model.predict_proba(table).argmax(axis=1)
        return np.full(len(table), 0 if self.positive is None else positive_of(model, self.positive))


@dataclass(frozen=True)
class Predictions:
    rows: int
    notes: list[Note]
    drift: Drift


def map_locally(predict_batch: PredictBatch, model: Any, batches: Batches) -> Iterator[pl.DataFrame]:
    return (predict_batch(model, X, kept) for X, kept in batches)


def predict_file(
    model: Any,
    path: str | PathLike[str],
    destination: str | PathLike[str],
    options: ReadOptions,
    output: Output,
    keep: Sequence[str] | None = None,
    map_batches: MapBatches = map_locally,
) -> Predictions:
    """Write the kept columns and then the settled `output`, for each row in order or for the top ones."""
    check_output(destination, path)
    fitted = FittedModel(model, "predict")
    file = read_as_trained(path, source_of(model), options, keep, with_cells=output.n_reasons > 0)
    n_rows, tally = 0, None

    def checked_batches() -> Iterator[Batch]:
        nonlocal n_rows, tally
        for X, kept in file.batches:
            found = tally_of(fitted, as_fitted(X, fitted.schema))
            tally, n_rows = found if tally is None else tally.plus(found), n_rows + len(X)
            row = pl.Series("row", np.arange(n_rows - len(X), n_rows) + 1)
            yield X, [*kept, row] if output.top else kept

    batches = map_batches(output, fitted.without_drift_warning(), checked_batches())
    output_notes = write_table(_top_rows(batches, output) if output.top else batches, destination)
    assert tally is not None
    return Predictions(n_rows, file.notes + output_notes, Drift.of(fitted, tally))


def _top_rows(batches: Iterator[pl.DataFrame], output: Output) -> Iterator[pl.DataFrame]:
    """The best of each batch's best. Of equals, the earlier row comes first."""
    best = next(batches)
    for batch in batches:
        best = pl.concat([best, batch])
        best = best.sort(best[output.ranked_by], descending=True, maintain_order=True)
        best = best[: output.top]
    yield best.with_row_index("rank", 1)
