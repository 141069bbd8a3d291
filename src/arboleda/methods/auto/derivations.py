"""Which derived columns to offer the trees: parts of dates, and pairs of the columns that matter most."""

from collections.abc import Collection, Iterable
from itertools import combinations

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.methods.derived import DAY, Derivation, DerivedColumns, Operation

WEEK = (Operation.WEEKDAY, Operation.HOUR)
YEAR = (Operation.MONTH, Operation.DAY_OF_YEAR)

_FEWEST_DAYS = 500
_LATEST_SHARE, _LATEST_DAYS = 0.1, 28
_MOST_PAIRED = 6
_LEAST_GAIN = 0.01
"""Of a column that is paired, as a share of the best one's."""
_FEWEST_VALUES = 13
_SAMPLED_ROWS = 1000
_GRID_BITS = 14
_MOST_EXPONENT = 1023


def date_parts(dates: Iterable[int], operations: Iterable[Operation]) -> list[Derivation]:
    return [Derivation(operation, column, column) for operation in operations for column in dates]


def spans_years(dates: Floats) -> bool:
    """Until a month has come round again, it says only what the date does, and misleads about later dates."""
    return bool(np.fmax.reduce(dates) - np.fmin.reduce(dates) > _FEWEST_DAYS * DAY)


def with_latest_merged(X: Floats, dates: Collection[int]) -> Floats:
    """X with the latest dates of each such column made equal, so that no tree cuts between them.

    Every date to come falls beyond the last cut. It should get the level of some weeks, not of one odd day.
    """
    X = X.copy(order="F") if dates else X
    for column in dates:
        if len(known := X[np.isfinite(X[:, column]), column]):
            cutoff = max(
                np.quantile(known, 1 - _LATEST_SHARE, method="higher"), known.max() - _LATEST_DAYS * DAY
            )
            X[:, column] = np.minimum(X[:, column], known[known >= cutoff].min())
    return X


def pairs(X: Floats, gains: Floats, dates: Collection[int]) -> list[Derivation]:
    """Sums, differences, products and ratios; of dates, differences alone.

    `gains` is 0 for a column that may not be paired.
    """
    by_gain = np.argsort(-gains, kind="stable")[:_MOST_PAIRED]
    sample = _sample(X)
    leading = [
        c for c in by_gain.tolist() if gains[c] > _LEAST_GAIN * gains.max() and _has_many_values(sample[:, c])
    ]
    spreads, found = dict(zip(leading, _spreads(sample[:, leading].T), strict=True)), []
    for first, second in combinations(leading, 2):
        if first in dates or second in dates:
            found += [Derivation(Operation.SUM, first, second, -1.0)] * (first in dates and second in dates)
            continue
        # A power of two, so that columns in the same unit give their plain difference.
        factor = 2.0 ** min(round(np.log2(spreads[first]) - np.log2(spreads[second])), _MOST_EXPONENT)
        found += [Derivation(Operation.SUM, first, second, sign * factor) for sign in (1, -1)]
        found += [Derivation(operation, first, second) for operation in (Operation.PRODUCT, Operation.RATIO)]
    return found


def training_values(X: Floats, derivations: list[Derivation]) -> Floats:
    """As (rows, columns), on a fine grid: no threshold may part values that differ by rounding alone."""
    sources = sorted({column for one in derivations for column in (one.first, one.second)})
    renumbered = [
        one._replace(first=sources.index(one.first), second=sources.index(one.second)) for one in derivations
    ]
    values = DerivedColumns.of(renumbered).appended_to(X[:, sources])[:, len(sources) :]
    grid = np.ldexp(1.0, np.frexp(_spreads(_sample(values).T))[1] - _GRID_BITS)
    with np.errstate(all="ignore"):
        return np.rint(values / grid) * grid


def _sample(X: Floats) -> Floats:
    return X[:: len(X) // _SAMPLED_ROWS + 1].astype(np.float64)


def _has_many_values(column: Floats) -> bool:
    return len(np.unique(column[np.isfinite(column)])) >= _FEWEST_VALUES


def _spreads(columns: Floats) -> Floats:
    """How wide the middle four fifths of each one's distinct values are; 1 if that is 0."""
    spreads = np.ones(len(columns))
    for place, column in enumerate(columns):
        if len(values := np.unique(column[np.abs(column) < 1e300])) > 1:
            spreads[place] = float(values[-1 - len(values) // 10]) - float(values[len(values) // 10])
    return spreads
