"""Which rows and columns each member of a bag sees. Everything follows from the member's seed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.random_numbers import alias_table, draw_with_replacement

_FEWEST_DRAWS, _MOST_DRAWS = 1 / 3, 2.0
"""A row's expected draws stay within these, so that it is often in the bag and often out of it."""

_NO_FLOATS, _NO_LONGS = np.zeros(0), np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Sampling:
    """Draws units, which are rows or whole groups of them. A row of no weight does not exist.

    Only the ratios of weights matter. With r a unit's weight over the mean, it is drawn c = clip(r, 1/3, 2)
    times on average, and each draw weighs r / c. Without replacement all units are equally likely.
    """

    n_rows: int
    n_units: int
    n_draws: int
    with_replacement: bool
    unit_of_row: NDArray[Any] | None
    """None if each row is its own unit. A row of no weight has the unit `n_units`, which is never drawn."""
    draw_weights: Floats | None
    """What one draw of each row weighs; None if 1."""
    keep: Floats
    alias: Longs
    balanced_classes: Ints | None = None
    """Class codes as (outputs, rows), if each bag gives its classes equal weight."""

    @classmethod
    def of(
        cls,
        weights: Floats,
        max_samples: int | float | None = None,
        with_replacement: bool = True,
        groups: NDArray[Any] | None = None,
        by_draws_alone: bool = False,
    ) -> Self:
        """`max_samples` is a number of units, or a fraction of the usual number.

        `by_draws_alone` is for a learner that takes no weights: c is then r, unclipped.
        """
        exists = weights > 0
        unit_of_row, n_units = _units(exists, groups)
        keep, alias, draw_weights, usual_draws = _NO_FLOATS, _NO_LONGS, None, float(n_units)
        if weights.min(where=exists, initial=np.inf) < weights.max():
            draw_weights = weights / weights.max()
            draw_weights /= draw_weights[exists].mean()
            if with_replacement and groups is None:
                ratios = draw_weights[exists]
                chances = ratios if by_draws_alone else ratios.clip(_FEWEST_DRAWS, _MOST_DRAWS)
                draw_weights[exists] = ratios / chances
                (keep, alias), usual_draws = alias_table(chances), float(chances.sum())
                draw_weights = None if (ratios == chances).all() else draw_weights
        n_draws = _n_draws(max_samples, usual_draws)
        if n_draws > n_units and not with_replacement:
            units = "rows" if groups is None else "groups"
            raise ValueError(
                f"max_samples asks for {n_draws} of {n_units} {units}, which needs bootstrap=True."
            )
        return cls(len(weights), n_units, n_draws, with_replacement, unit_of_row, draw_weights, keep, alias)

    @property
    def leaves_rows_out(self) -> bool:
        return self.with_replacement or self.n_draws < self.n_units

    def counts(self, seeds: Longs) -> Floats:
        """How often each seed draws each row, as (seeds, rows)."""
        counts = np.full((len(seeds), self.n_units), float(not self.leaves_rows_out))
        if self.with_replacement:
            draw_with_replacement(seeds, self.n_draws, self.keep, self.alias, counts)
        elif self.leaves_rows_out:
            for drawn, seed in zip(counts, seeds, strict=True):
                drawn[
                    np.random.default_rng(seed).choice(
                        self.n_units, self.n_draws, replace=False, shuffle=False
                    )
                ] = 1
        if self.unit_of_row is None:
            return counts
        return np.append(counts, np.zeros((len(seeds), 1)), axis=1).take(self.unit_of_row, axis=1)

    def weights(self, seeds: Longs) -> Floats:
        """Each row's weight for each seed's learner, as (seeds, rows)."""
        counts = self.counts(seeds)
        weights = counts if self.draw_weights is None else counts * self.draw_weights
        if self.balanced_classes is not None:
            for bag in weights:
                bag *= np.prod([balancing_weights(codes, bag) for codes in self.balanced_classes], axis=0)
        return weights

    def row_weights(self) -> Floats:
        """The training rows' weights, up to a factor: how often each is drawn, times what a draw weighs."""
        chances = np.ones(self.n_units)
        if len(self.keep):
            kept = self.keep.clip(0, 1)
            chances = kept + np.bincount(self.alias, 1 - kept, self.n_units)
        if self.unit_of_row is not None:
            chances = np.append(chances, 0)[self.unit_of_row]
        return chances if self.draw_weights is None else chances * self.draw_weights

    def draws_like(self, other: Self) -> bool:
        """Whether a seed draws the same rows, at the same weights, from both."""
        return all(np.array_equal(mine, vars(other)[name]) for name, mine in vars(self).items())


@dataclass(frozen=True)
class ColumnSampling:
    n_columns: int
    n_draws: int
    with_replacement: bool = False

    def draw(self, seeds: Longs) -> Ints:
        """The columns of each seed's learner, as (seeds, n_draws)."""
        if self.n_draws == self.n_columns and not self.with_replacement:
            return np.tile(np.arange(self.n_columns, dtype=np.int32), (len(seeds), 1))
        generators = (np.random.default_rng([seed, 1]) for seed in seeds)
        drawn = [
            generator.choice(self.n_columns, self.n_draws, self.with_replacement) for generator in generators
        ]
        return np.sort(drawn).astype(np.int32)


def drawn_rows(counts: Floats) -> Ints:
    """Each row's number, as often as it was drawn."""
    return np.arange(len(counts), dtype=np.int32).repeat(counts.astype(np.intp))


def balancing_weights(codes: NDArray[Any], weights: Floats | None = None) -> Floats:
    """For each row, the factor that gives every class present the same total weight."""
    totals = np.bincount(codes, weights)
    return (totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1))[codes]


def _units(exists: NDArray[np.bool_], groups: NDArray[Any] | None) -> tuple[NDArray[Any] | None, int]:
    if groups is None and exists.all():
        return None, len(exists)
    units = np.arange(exists.sum()) if groups is None else np.unique(groups[exists], return_inverse=True)[1]
    unit_of_row = np.full(len(exists), units.max() + 1)
    unit_of_row[exists] = units
    return unit_of_row, int(units.max()) + 1


def _n_draws(max_samples: int | float | None, usual: float) -> int:
    if isinstance(max_samples, int | np.integer):
        return int(max_samples)
    return max(1, int(round(usual) * (1.0 if max_samples is None else max_samples) + 1e-9))
