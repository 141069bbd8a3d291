"""The columns that moved each row's prediction most, as columns of `predict`'s output."""

from typing import Any

import numpy as np
import polars as pl

from arboleda.engine.runtime.threads import spans
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.contributions import prediction_effects

_EFFECTS_AT_ONCE = 1 << 22


def reason_columns(model: Any, X: Any, cells: list[pl.Series], outputs: Any, most: int) -> list[pl.Series]:
    """Three columns for each reason. `cells` are X as written, and `outputs` each row's class, or 0."""
    fitted = FittedModel(model, "--explain")
    matrix, n_rows, most = fitted.encode(X), len(outputs), min(most, len(cells))
    order, sizes = np.zeros((n_rows, most), np.int64), np.zeros((n_rows, most))
    for span in spans(n_rows, max(1, _EFFECTS_AT_ONCE // (len(cells) * max(fitted.ensemble.n_classes, 1)))):
        rows = slice(span.start, span.stop)
        effects = prediction_effects(fitted, matrix[rows])[np.arange(len(span)), :, outputs[rows]]
        order[rows] = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :most]
        sizes[rows] = np.take_along_axis(effects, order[rows], 1)
    names, written = pl.Series([cell.name for cell in cells]), pl.concat([c.cast(pl.String) for c in cells])
    columns = []
    for rank, (chosen, effect) in enumerate(zip(order.T, sizes.T, strict=True), 1):
        reason = {
            "column": names.gather(chosen),
            "value": written.gather(chosen * n_rows + np.arange(n_rows)),
            "effect": pl.Series(effect),
        }
        # A column with no effect is no reason.
        unused = np.flatnonzero(effect == 0)
        columns += [
            values.scatter(unused, None).alias(f"reason_{rank}_{part}") for part, values in reason.items()
        ]
    return columns
