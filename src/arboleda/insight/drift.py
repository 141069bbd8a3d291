"""Whether new rows are still like those that a model was trained on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from arboleda.engine.predict.router import dense
from arboleda.engine.runtime.arrays import Floats
from arboleda.estimators.common.profile import MISSING, OUTSIDE, UNSEEN, Profile, Tally, count_faults
from arboleda.estimators.interface.fitted_model import FittedModel
from arboleda.insight.display import MOST_LINES, Result, Summary, and_more, as_text, bar_chart, new_frame
from arboleda.messages.wording import Wording
from arboleda.table.frames import as_labels, as_table

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

_FAULT_NAMES = {MISSING: "missing", UNSEEN: "unseen", OUTSIDE: "outside"}
_MOST_CELLS = 1 << 21


class Alarm(NamedTuple):
    column: str
    fault: str
    """One of "missing", "unseen" and "outside"."""
    share: float
    usual_share: float
    low: Any
    high: Any
    """The usual range, for "outside": numbers or dates."""

    def text(self, words: Wording) -> str:
        low, high = (words.amount(end) if isinstance(end, float) else as_text(end) for end in self[-2:])
        shares = {"share": words.percent(self.share, 0), "usual": words.percent(self.usual_share, 0)}
        return words(f"drift.{self.fault}", column=words.quote(self.column), low=low, high=high, **shares)


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Result):
    """Columns are in the order of their importance."""

    names: list[str]
    importances: Floats
    """Each column's share."""
    shares: Floats
    """Of the cells that are missing, unseen and outside, as (3, columns)."""
    usual_shares: Floats
    """The same in training; NaN if the model has no record of it."""
    alarms: list[Alarm]

    @classmethod
    def of(cls, fitted: FittedModel, tally: Tally) -> Self:
        profile, importances = _profile(fitted), fitted.importances
        order, names, shares = np.argsort(-importances, kind="stable"), fitted.column_names, tally.shares
        if profile is None:
            shares[OUTSIDE] = np.nan
            usual, alarms = np.full_like(shares, np.nan), []
        else:
            usual, is_raised = profile.tally.shares, profile.alarms(tally)
            alarms = [
                Alarm(
                    names[column],
                    name,
                    float(shares[fault, column]),
                    float(usual[fault, column]),
                    *_range(fitted, profile, column, fault),
                )
                for column in order[is_raised.any(axis=0)[order]]
                for fault, name in _FAULT_NAMES.items()
                if is_raised[fault, column]
            ]
        return cls([names[at] for at in order], importances[order], shares[:, order], usual[:, order], alarms)

    @property
    def is_checked(self) -> bool:
        """False if the model has no summary of its training columns, and so raises no alarm."""
        return not np.isnan(self.usual_shares).all()

    def sentences(self, words: Wording, most: int = 10) -> list[str]:
        """The alarms; or that there are none, or that nothing could be checked."""
        if not self.alarms:
            return [words("drift.none" if self.is_checked else "drift.not_recorded")]
        more = [words("drift.more", count=len(self.alarms) - most)] if len(self.alarms) > most else []
        return [alarm.text(words) for alarm in self.alarms[:most]] + more

    def to_frame(self) -> "pl.DataFrame":
        """A row for each column: each fault's share now and in training, and those that raise an `alarm`."""
        columns = [("column", self.names), ("alarm", self._faults), ("importance", self.importances)]
        for fault, name in _FAULT_NAMES.items():
            columns += [(name, self.shares[fault]), (f"usual_{name}", self.usual_shares[fault])]
        return new_frame(columns)

    def plot(self, top: int = MOST_LINES) -> "Figure":
        """For the `top` columns, how far the share of any fault has risen."""
        shown, rises = self._shown[:top], np.nanmax(self.shares - np.nan_to_num(self.usual_shares), axis=0)
        labels = [self.names[at] for at in shown]
        return bar_chart(
            "Drift", "rise in the share that is missing, unseen or outside", labels, rises[shown]
        )

    @property
    def _faults(self) -> list[str | None]:
        by_column: dict[str, list[str]] = {}
        for alarm in self.alarms:
            by_column.setdefault(alarm.column, []).append(alarm.fault)
        return [", ".join(by_column.get(name, ())) or None for name in self.names]

    @property
    def _shown(self) -> list[int]:
        return np.argsort([fault is None for fault in self._faults], kind="stable").tolist()

    def _summary(self) -> Summary:
        words, faults = Wording(), self._faults
        rows = [
            (
                self.names[at],
                *(words.percent(share, 0) if share == share else "" for share in self.shares[:, at]),
                faults[at] or "",
            )
            for at in self._shown[:MOST_LINES]
        ]
        footer = "\n".join(filter(None, [and_more(len(self.names), "columns"), *self.sentences(words)]))
        return Summary(
            "Drift from the training rows", ("column", *_FAULT_NAMES.values(), "alarm"), rows, footer
        )


def drift(model: Any, X: Any) -> Drift:
    """For each column, how much of X is missing, of unseen levels or outside the usual range.

    A share that is well above the training rows', and not by chance, raises an alarm. Columns of X that the
    model does not use are passed over.
    """
    fitted = FittedModel(model, "drift")
    return Drift.of(fitted, tally_of(fitted, fitted.own_columns(X)))


def tally_of(fitted: FittedModel, X: Any) -> Tally:
    """Of some rows, or of a sample of many."""
    profile, matrix, n_columns = _profile(fitted), fitted.encode(X), fitted.schema.n_features
    rows: Any = slice(None)
    if matrix.shape[0] > (most := max(_MOST_CELLS // n_columns, 1000)):
        rows = np.sort(np.random.default_rng(0).choice(matrix.shape[0], most, replace=False))
    sample = dense((matrix.tocsr() if hasattr(matrix, "tocsr") else matrix)[rows])
    if profile is None:
        hits, trials = count_faults(sample, np.full((2, n_columns), np.nan), np.zeros(n_columns, np.bool_))
    else:
        hits, trials = count_faults(sample, profile.bounds, profile.has_zeros)
    if fitted.schema.has_categories:
        table, names = as_table(X), fitted.schema.names
        for column in np.flatnonzero(fitted.schema.categorical).tolist():
            cells = table.column(table.names.index(names[column]) if names and table.names else column)
            n_blank = np.count_nonzero(as_labels(cells).places[rows] < 0)
            hits[UNSEEN, column], trials[UNSEEN, column] = (
                hits[MISSING, column] - n_blank,
                len(sample) - n_blank,
            )
            hits[MISSING, column] = n_blank
    return Tally(hits, trials)


def _profile(fitted: FittedModel) -> Profile | None:
    return getattr(fitted.estimator, "profile_", None)


def _range(fitted: FittedModel, profile: Profile, column: int, fault: int) -> list[Any]:
    return (
        list(fitted.decode_column(column, profile.usual_range[:, column])) if fault == OUTSIDE else [None] * 2
    )
