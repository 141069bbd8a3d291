"""A small summary of each training column, by which to tell when new rows are no longer like them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.table.schema import Schema

FAULTS = MISSING, UNSEEN, OUTSIDE = range(3)
"""A cell may have no value, a level that training lacked, or a number outside the usual range."""

_SAMPLE_CELLS, _SAMPLE_ROWS = 100_000, (64, 512)
_EXTREMES = 0.005
"""The share of a column's values that its usual range leaves out at each end."""
_CLEAR_RISE, _MOSTLY = 0.2, 0.5
_FALSE_ALARMS = 1e-4
"""For each fault, the chance of any alarm about rows that are drawn like the training rows."""
GLANCE_ROWS = 32


class Tally(NamedTuple):
    """As (faults, columns): how many cells have the fault, of how many that could."""

    hits: Floats
    trials: Floats

    @property
    def shares(self) -> Floats:
        return self.hits / np.maximum(self.trials, 1)

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.hits + other.hits, self.trials + other.trials)


@dataclass(frozen=True, eq=False)
class Profile:
    usual_range: Floats
    """As (2, columns); NaN for categories. Zeros are left out, as they are the same in any unit."""
    bounds: Floats
    """That range with a margin. What lies beyond is outside."""
    has_zeros: Flags
    hits: Floats
    trials: Floats
    """With `hits`, the training rows' `Tally`. A row with a level to itself stands for an unseen one."""

    @classmethod
    def of(cls, matrix: Any, schema: Schema) -> Self:
        """From a sample of a dense, encoded training table."""
        sample, most = matrix, int(np.clip(_SAMPLE_CELLS // schema.n_features, *_SAMPLE_ROWS))
        if len(matrix) > most:
            sample = matrix[np.sort(np.random.default_rng(0).choice(len(matrix), most, False))]
        usual = _usual_range(sample)
        usual[:, schema.categorical] = np.nan
        bounds, has_zeros = _with_margin(usual), (sample == 0).any(axis=0)
        # Later rows are bound to have later dates, and to go on with a column that put the rows in order.
        is_ordered = (sample[1:] >= sample[:-1]).all(axis=0) & (usual[0] < usual[1])
        bounds[1, [*schema.dates, *np.flatnonzero(is_ordered)]] = np.inf
        hits, trials = count_faults(sample, bounds, has_zeros)
        for column in np.flatnonzero(schema.categorical):
            codes = matrix[:, column]
            counts = np.bincount(codes[codes >= 0].astype(np.intp))
            hits[UNSEEN, column], trials[UNSEEN, column] = np.count_nonzero(counts == 1), counts.sum()
        return cls(usual, bounds, has_zeros, hits, trials)

    @property
    def tally(self) -> Tally:
        return Tally(self.hits, self.trials)

    def alarms(self, new: Tally) -> Flags:
        """As (faults, columns): which are much commoner than in training, and not by chance."""
        has_risen = new.shares - self.tally.shares >= _CLEAR_RISE
        has_risen[UNSEEN] &= new.shares[UNSEEN] >= _MOSTLY
        return self._beyond_chance(new, has_risen)

    def gross_changes(self, matrix: Any) -> Flags:
        """From a glance at some encoded rows: the columns in which most cells have a new fault."""
        new = count_faults(matrix[:: len(matrix) // GLANCE_ROWS], self.bounds, self.has_zeros)
        usual = self.tally.shares
        usual[MISSING] += usual[UNSEEN]  # Once encoded, both are NaN.
        return self._beyond_chance(new, new.shares - usual > _MOSTLY).any(axis=0)

    def _beyond_chance(self, new: Tally, where: Flags) -> Flags:
        """By Fisher's exact test."""
        if where.any():
            from scipy.stats import hypergeom

            hits, trials = new.hits[where], new.trials[where]
            chance = hypergeom.sf(hits - 1, trials + self.trials[where], hits + self.hits[where], trials)
            where[where.nonzero()] = chance < _FALSE_ALARMS / where.shape[1]
        return where


def count_faults(matrix: Any, bounds: Floats, has_zeros: Flags) -> Tally:
    """In encoded rows, where an unseen level is NaN and so counts as missing."""
    hits, trials = np.zeros((2, len(FAULTS), matrix.shape[1]))
    is_missing = np.isnan(matrix)
    is_judged = ~(is_missing | (has_zeros & (matrix == 0)))
    hits[MISSING], trials[MISSING] = is_missing.sum(axis=0), len(matrix)
    hits[OUTSIDE] = (is_judged & ((matrix < bounds[0]) | (matrix > bounds[1]))).sum(axis=0)
    trials[OUTSIDE] = is_judged.sum(axis=0)
    return Tally(hits, trials)


def _usual_range(sample: Any) -> Floats:
    is_counted = np.isfinite(sample) & (sample != 0)
    ordered, counts = np.sort(np.where(is_counted, sample, np.nan), axis=0), is_counted.sum(axis=0)
    skipped = (counts * _EXTREMES).astype(np.intp)
    return np.take_along_axis(ordered, np.stack([skipped, counts - 1 - skipped]), 0).astype(np.float64)


def _with_margin(usual: Floats) -> Floats:
    low, high = usual
    margin = high / 10 - low / 10 + abs(low) / 1e6
    # Amounts in a smaller unit must not fit under the margin, and next year's number must fit over it.
    with np.errstate(over="ignore"):
        return np.stack(
            [
                low - np.where(low > 0, np.minimum(margin, low / 3), margin),
                high + np.maximum(margin, high / 20),
            ]
        )
