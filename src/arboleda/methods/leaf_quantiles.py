"""Quantile regression forests (Meinshausen, 2006): pool the training targets of a row's leaves."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.explain.leaf_samples import sample_leaves
from arboleda.engine.runtime.arrays import Floats, Ints, Longs
from arboleda.engine.runtime.threads import map_in_order, spans
from arboleda.methods.bagging import Bag
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.out_of_bag import map_trees

NO_LEAF = -1

INTERPOLATIONS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda place: place,
    "lower": np.floor,
    "higher": np.ceil,
    "nearest": np.round,
    "midpoint": lambda place: (np.floor(place) + np.ceil(place)) / 2,
}

Placing = Callable[[Longs], Floats]
"""From the sizes of sorted pools, as (rows, 1), the places to read in them, from 0, as (rows, quantiles)."""

_CELLS_AT_ONCE = 1 << 16
_SHARES_TRIED = 31


@dataclass(frozen=True, eq=False)
class LeafSamples:
    """Node k of the forest keeps the training rows rows[starts[k]:starts[k + 1]]."""

    node_starts: Longs
    starts: NDArray[Any]
    rows: NDArray[Any]
    targets: Floats
    """As (training rows, outputs)."""

    @classmethod
    def draw(
        cls,
        forest: Ensemble,
        X: Any,
        targets: Floats,
        bag: Bag,
        most: int,
        calibration_rows: Longs,
        n_threads: int = 1,
    ) -> tuple[Self, Ints]:
        """Keep up to `most` rows in each leaf.

        Also gives the leaves of the `calibration_rows` as (rows, trees), or NO_LEAF where they were drawn.
        """
        node_starts, draw_weights = forest.trees.node_starts, bag.rows.draw_weights

        def sample(tree: int, leaves: Ints, draws: Floats) -> tuple[Longs, Ints, Ints]:
            weights = draws if draw_weights is None else draws * draw_weights
            n_nodes = node_starts[tree + 1] - node_starts[tree]
            sizes, rows = sample_leaves(leaves, draws, weights, n_nodes, most, int(bag.seeds[tree]))
            return sizes, rows, np.where(draws[calibration_rows] > 0, NO_LEAF, leaves[calibration_rows])

        sizes, kept, left_out = zip(*map_trees(sample, forest, X, bag, n_threads), strict=True)
        rows = np.concatenate(kept, dtype=np.min_scalar_type(len(targets)), casting="unsafe")
        starts = np.concatenate([[0], *sizes], dtype=np.min_scalar_type(len(rows)), casting="unsafe")
        return cls(node_starts, starts.cumsum(out=starts), rows, targets), np.column_stack(left_out)

    def quantiles(self, leaves: Ints, placing: Placing, n_threads: int = 1) -> Floats:
        """As (rows, outputs, quantiles), from leaves as (rows, trees). NaN for a row with no leaf."""

        def read(rows: range) -> Floats:
            return self._read(leaves[rows.start : rows.stop], placing)

        batches = spans(len(leaves), _CELLS_AT_ONCE // leaves.shape[1])
        return np.concatenate(list(map_in_order(read, batches, n_threads)))

    def calibrate(
        self, rows: Longs, leaves: Ints, weights: Floats, coverage: float, n_threads: int = 1
    ) -> tuple[Floats, Floats]:
        """By output, a `central` share and how far its ends must move out to cover these rows, by weight.

        This is conformalized quantile regression (Romano, Patterson and Candès, 2019), on out-of-bag leaves.
        It takes the largest share that falls short: moving ends in would shut the narrow intervals first.
        """
        n_trees = np.count_nonzero(leaves != NO_LEAF, axis=1)
        rows, leaves, weights = rows[n_trees > 0], leaves[n_trees > 0], weights[n_trees > 0]
        # Rows of unequal weight tell as much as this many of equal weight (Kish).
        n_effective = weights.sum() ** 2 / np.square(weights).sum() if weights.any() else 0.0
        rank = max((n_effective + 1) * coverage - 1e-9, 0)
        if rank >= n_effective:
            worth = f", which by their weights count as {int(n_effective)}" * bool(n_effective < len(rows))
            raise ValueError(
                f"A coverage of {coverage} needs {math.ceil(coverage / (1 - coverage) - 1e-9)} "
                f"out-of-bag rows to calibrate on, and there are {len(rows)}{worth}."
            )
        # The range of n draws holds (n - 1) / (n + 1) of new ones. Asking out-of-bag pools for more than
        # that would inflate the margin for the whole forest, whose larger pools can give it.
        few = np.quantile(n_trees, 0.1)
        shares = np.linspace(np.clip((few - 1) / (few + 1), 0, coverage), 0, _SHARES_TRIED)
        lower, upper = np.split(self.quantiles(leaves, central(shares), n_threads), 2, axis=2)
        targets = self.targets[rows, :, None]
        misses = np.maximum(lower - targets, targets - upper)
        margins = np.quantile(misses, rank / n_effective, axis=0, weights=weights, method="inverted_cdf")
        chosen = (margins > 0).argmax(axis=1)
        return shares[chosen], margins[np.arange(len(chosen)), chosen].clip(0)

    def _read(self, leaves: Ints, placing: Placing) -> Floats:
        nodes = leaves + self.node_starts[:-1]
        firsts = self.starts.take(nodes).astype(np.int64)
        sizes = (self.starts.take(nodes + 1) - firsts) * (leaves != NO_LEAF)
        totals = sizes.sum(axis=1, keepdims=True)
        if sizes.max() <= 1:
            pools = self.targets.take(self.rows.take(firsts, mode="clip"), axis=0)
            pools[sizes == 0] = np.inf
            return _interpolate(pools, totals, placing)
        parts = [slice(span.start, span.stop) for span in spans(len(leaves), _CELLS_AT_ONCE // totals.max())]
        return np.concatenate(
            [_interpolate(self._pool(firsts[p], sizes[p]), totals[p], placing) for p in parts]
        )

    def _pool(self, firsts: Longs, sizes: Longs) -> Floats:
        """The targets in each row's leaves, as (rows, longest pool, outputs), padded with infinity."""
        totals, sizes = sizes.sum(axis=1, keepdims=True), sizes.ravel()
        items = np.arange(totals.sum()) + (firsts.ravel() - (sizes.cumsum() - sizes)).repeat(sizes)
        pools = np.full((len(totals), totals.max(initial=1), self.targets.shape[1]), np.inf)
        pools[np.arange(pools.shape[1]) < totals] = self.targets.take(self.rows.take(items), axis=0)
        return pools


def as_numpy_does(quantiles: Floats, interpolation: str) -> Placing:
    return lambda sizes: INTERPOLATIONS[interpolation]((sizes - 1) * quantiles)


def central(shares: Floats) -> Placing:
    """The lower ends of central intervals and then the upper ends, by Weibull's rule.

    A new draw then falls inside equally often for pools of any size, so that what is learned from the third
    of the trees that left a row out holds for the whole forest.
    """
    return lambda sizes: (sizes + 1) * np.append(1 - shares, 1 + shares) / 2 - 1


def _interpolate(pools: Floats, sizes: Longs, placing: Placing) -> Floats:
    pools = np.ascontiguousarray(pools.transpose(0, 2, 1))
    pools.sort()
    pools[sizes[:, 0] == 0] = np.nan
    places = placing(sizes).clip(0, np.maximum(sizes - 1, 0))[:, None]
    low, high = (np.take_along_axis(pools, end(places).astype(np.intp), 2) for end in (np.floor, np.ceil))
    return low + (high - low) * (places % 1)
