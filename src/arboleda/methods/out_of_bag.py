"""What the rows that each tree left out say about a forest, beyond its predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from arboleda.engine.boosting.reweighting import likeliest_classes
from arboleda.engine.explain.out_of_bag import add_errors, confirmed_decreases
from arboleda.engine.runtime.arrays import Flags, Floats, Ints
from arboleda.engine.runtime.threads import map_in_order, spans
from arboleda.methods.bagging import Bag, out_of_bag_scores
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.problem import Problem

Result = TypeVar("Result")

_CELLS_AT_ONCE = 1 << 21
_TREES_AT_ONCE = 16


def map_trees(
    function: Callable[[int, Ints, Floats], Result], forest: Ensemble, X: Any, bag: Bag, n_threads: int = 1
) -> Iterator[Result]:
    """function(tree, leaves, draws) for each tree, given each training row's leaf and its number of draws."""

    def run(span: range) -> list[Result]:
        leaves = np.ascontiguousarray(forest[span.start : span.stop].leaves(X).T)
        return list(map(function, span, leaves, bag.rows.counts(bag.seeds[span.start : span.stop])))

    batches = spans(len(forest), min(_TREES_AT_ONCE, _CELLS_AT_ONCE // X.shape[0]), n_threads)
    return (result for results in map_in_order(run, batches, n_threads) for result in results)


def target_matrix(problem: Problem) -> Floats:
    """The targets in the form of a forest's scores, as (rows, width)."""
    if problem.n_classes in (0, 2):
        return np.ascontiguousarray(problem.targets.T)
    return np.equal(problem.targets.T, np.arange(problem.n_classes)).astype(np.float64)


def summed_variance(targets: Floats, weights: Floats) -> float:
    deviations = targets - np.average(targets, axis=0, weights=weights)
    return float(np.average(np.square(deviations).sum(axis=1), weights=weights))


def confirmed_importances(forest: Ensemble, problem: Problem, bag: Bag, n_threads: int = 1) -> Floats:
    """The share of the variance that each feature's splits remove out of bag, as (features, trees)."""
    targets = target_matrix(problem)
    variance = summed_variance(targets, problem.weights) or 1.0
    targets = targets - targets.mean(axis=0)

    def confirm(tree: int, leaves: Ints, draws: Floats) -> Floats:
        weights = problem.weights * (draws == 0)
        decreases = confirmed_decreases(forest.trees[tree], leaves, weights, targets, forest.n_features)
        return decreases / (variance * (weights.sum() or 1.0))

    return np.column_stack(list(map_trees(confirm, forest, problem.X, bag, n_threads)))


@dataclass(frozen=True, eq=False)
class Errors:
    """Out-of-bag squared errors, split into what the trees share and what averaging them removes.

    A forest of n trees has the error `shared + scattered / n`. Both parts are estimated without bias from
    any number of trees, by the rows that at least two of them left out.
    """

    shared: float
    scattered: float
    by_tree: Floats
    """Each tree's own mean squared error; NaN if it left no row out."""
    variance: float
    """Of the targets, which is the error of a constant."""
    covariance: float
    """Of the targets with the predictions."""

    def of_forest(self, n_trees: float) -> float:
        return self.shared + self.scattered / n_trees

    def stretch(self, n_trees: float = np.inf) -> float:
        """The best factor on the predictions' distance from the mean: above 1 if they are too timid."""
        spread = self.of_forest(n_trees) - self.variance + 2 * self.covariance
        return self.covariance / spread if min(spread, self.covariance) > 0 else 0.0


def out_of_bag_errors(
    forest: Ensemble, X: Any, targets: Floats, weights: Floats, in_bag: Flags, n_threads: int = 1
) -> Errors:
    """`targets` are as `target_matrix` gives them, and `in_bag` is (trees, rows)."""
    n_rows, by_tree = len(targets), []
    sums, squares, counts = np.zeros_like(targets), np.zeros(n_rows), np.count_nonzero(~in_bag, axis=0)
    for span in spans(len(forest), _CELLS_AT_ONCE // n_rows):
        batch, drawn = forest[span.start : span.stop], in_bag[span.start : span.stop]
        each, scratch = np.zeros((n_rows, len(span))), np.zeros(targets.shape[1])
        add_errors(batch.trees.packed, batch.leaves(X, n_threads), drawn, targets, scratch, sums, each)
        squares += np.einsum("rt->r", each)
        totals = np.einsum("tr,r->t", ~drawn, weights)
        by_tree.append(np.einsum("rt,r->t", each, weights) / np.where(totals > 0, totals, np.nan))
    weights, counts = weights * (counts > 1), np.maximum(counts, 2)
    if not weights.any():
        raise ValueError(
            "No row was left out by two trees, so there is nothing to judge by. Grow more trees."
        )
    weights, residuals = weights / weights.sum(), sums / counts[:, None]
    of_mean = np.einsum("rc,rc->r", residuals, residuals)
    variances = np.maximum(squares - counts * of_mean, 0) / (counts - 1)
    shared, scattered = (float(np.sum(weights * part)) for part in (of_mean - variances / counts, variances))
    deviations = targets - np.einsum("r,rc->c", weights, targets)
    variance, moved = (
        float(np.einsum("r,rc,rc", weights, deviations, part)) for part in (deviations, residuals)
    )
    return Errors(max(shared, 0.0), scattered, np.concatenate(by_tree), variance, variance + moved)


def margins(shares: Floats, codes: Any) -> tuple[Floats, Any]:
    """Each row's share for its own class less the largest for another, and that other class."""
    rows, others = np.arange(len(codes)), shares.copy()
    others[rows, codes] = -np.inf
    rivals = others.argmax(axis=1)
    return shares[rows, codes] - np.maximum(others[rows, rivals], 0), rivals


def strength_and_correlation(
    forest: Ensemble, problem: Problem, bag: Bag, n_threads: int = 1
) -> tuple[float, float]:
    """The mean margin of the votes, and the trees' mean correlation (Breiman, 2001, appendix II)."""
    codes, weights = problem.targets[0].astype(np.intp), problem.weights
    votes = out_of_bag_scores(replace(forest, rule="vote"), problem.X, bag, n_threads)
    shares = np.column_stack([1 - votes, 1 + votes]) / 2 if forest.n_classes == 2 else votes
    margin, rivals = margins(np.nan_to_num(shares), codes)

    def raw_margins(tree: int, leaves: Ints, draws: Floats) -> tuple[Any, Any]:
        classes = likeliest_classes(forest.trees, tree, forest.n_classes, leaves)
        return draws == 0, (classes == codes).astype(np.int8) - ((classes == rivals) & (rivals != codes))

    counts, squares, deviations = np.zeros(len(codes)), np.zeros(len(codes)), []
    for is_out, raw in map_trees(raw_margins, forest, problem.X, bag, n_threads):
        counts += is_out
        squares += is_out & (raw != 0)
        if weights[is_out].any():
            deviations.append(summed_variance(raw[is_out, None], weights[is_out]) ** 0.5)
    weights, counts = weights * (counts > 1), np.maximum(counts, 2)
    # A margin from few votes is noisy, and that noise is not something the trees have in common.
    noise = np.average((squares / counts - margin**2) / (counts - 1), weights=weights)
    common, deviation = summed_variance(margin[:, None], weights) - noise, np.mean(deviations)
    correlation = np.clip(common / deviation**2, 0, 1) if deviation > 0 else 1.0
    return float(np.average(margin, weights=weights)), float(correlation)
