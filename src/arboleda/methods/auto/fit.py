"""Fit the default model: choose its loss and columns, train a bag for each recipe, and blend them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.engine.structure import summed_decreases
from arboleda.engine.tree_buffer import join
from arboleda.engine.trees import Trees
from arboleda.methods.auto.bags import Bag
from arboleda.methods.auto.blend import blend
from arboleda.methods.auto.derivations import WEEK, YEAR, date_parts, pairs, spans_years
from arboleda.methods.auto.folds import Folds, Structure, forward_folds, shuffled_folds
from arboleda.methods.auto.recipes import Plan
from arboleda.methods.auto.training import Report, Trainer
from arboleda.methods.derived import Derivation, DerivedColumns
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.losses import Loss
from arboleda.methods.problem import Problem

_PILOT_FOLDS = 4
_LEAST_WEIGHT = 1e-30
"""As a share of the most, so that no fold's weights round to nothing."""
_TRUST_OVER_TIME = 0.01
"""Neighbours in time err together, so they say much less about the weights than their number would."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The scores of some of the training rows, each from boosters that did not train on it."""

    n_rows: int
    rows: Longs
    scores: Floats
    """As (those rows, columns)."""

    def by_row(self, values: Floats) -> Floats:
        """Values of those rows, with NaN for the others."""
        spread = np.full((self.n_rows, *values.shape[1:]), np.nan)
        spread[self.rows] = values
        return spread


class AutoFit(NamedTuple):
    ensemble: Ensemble
    loss: Loss
    held_out: HeldOut


def fit_auto(
    problem: Problem,
    losses: Sequence[Loss],
    structure: Structure,
    plan: Plan,
    seed: int,
    n_threads: int,
    report: Report = lambda _: None,
) -> AutoFit:
    """Every row must have some weight. `report` is told of each share of the work as it is done."""
    problem, unit = _in_usual_units(problem)
    folds = _folds(problem, structure, plan, np.random.default_rng([seed, 1]))
    trainer = Trainer(problem, structure, folds, plan.is_leaf_wise, seed, n_threads)
    loss, dated = _run_pilots(problem, losses, structure, plan, trainer, folds)

    bags: list[Bag] = []
    recipes = []
    for recipe in plan.recipes:
        paired = _pairs(problem, structure, bags[0], len(trainer.derivations)) if recipe.has_pairs else []
        with _stage(report, 1 / len(plan.recipes)) as report_stage:
            if paired or not recipe.has_pairs:
                bags.append(trainer.bag(loss, recipe, dated + paired, folds, report_stage))
                recipes.append((recipe, dated + paired))

    rows, starts, changes = folds.held_out, bags[0].starts, np.array([bag.changes for bag in bags])
    trust = 1.0 if folds.whole is None else _TRUST_OVER_TIME
    weights, shift = blend(loss, problem.targets[0, rows], problem.weights[rows], starts, changes, trust)
    scores = starts + shift[:, None] + np.einsum("b,bcr->cr", weights, changes)

    members: list[tuple[Trees, Floats]] = []
    for bag, (recipe, derived), weight in zip(bags, recipes, weights, strict=True):
        trees = bag.trees
        if weight and folds.whole is not None:
            trees = trainer.trees(loss, recipe, derived, [folds.whole] * -(-plan.n_folds // 2), bag.n_rounds)
        members += [(own, weight * recipe.learning_rates / len(trees)) for own in trees if weight]
    baseline = loss.start(problem.targets[0], problem.weights) + shift
    ensemble = _sum_of(
        members or [(bags[0].trees[0], np.zeros(1))], trainer.derivations, baseline, problem, loss
    )
    return _in_unit(AutoFit(ensemble, loss, HeldOut(problem.n_rows, rows, scores.T)), unit)


@contextmanager
def _stage(report: Report, size: float) -> Iterator[Report]:
    """A part of the work, of that size. If it stops early, what it had left counts as done."""
    shares: list[float] = []

    def report_stage(share: float) -> None:
        shares.append(share)
        report(share * size)

    yield report_stage
    report((1 - sum(shares)) * size)


def _in_usual_units(problem: Problem) -> tuple[Problem, float]:
    """With weights of mean 1, and numbers of mean size 1. `l2` is then the same for every table."""
    weights = np.maximum(problem.weights / problem.weights.max(), _LEAST_WEIGHT)
    problem, sizes = replace(problem, weights=weights / weights.mean()), np.abs(problem.targets[0])
    if problem.n_classes or not sizes.any():
        return problem, 1.0
    unit = float(np.average(sizes / sizes.max(), weights=weights) * sizes.max())
    return replace(problem, targets=problem.targets / unit), unit


def _in_unit(fit: AutoFit, unit: float) -> AutoFit:
    ensemble, scores = fit.ensemble, fit.held_out.scores
    if ensemble.link == "log":
        ensemble, scores = replace(ensemble, baseline=ensemble.baseline + np.log(unit)), scores + np.log(unit)
    else:
        ensemble = replace(
            ensemble, baseline=ensemble.baseline * unit, tree_weights=ensemble.tree_weights * unit
        )
        scores = scores * unit
    return fit._replace(ensemble=ensemble, held_out=replace(fit.held_out, scores=scores))


def _folds(problem: Problem, structure: Structure, plan: Plan, rng: np.random.Generator) -> Folds:
    if structure.times is not None:
        return forward_folds(structure.times, structure.groups, 2 * plan.n_parts, plan.n_folds, rng)
    classes = problem.class_codes()[0] if problem.n_classes else np.zeros(problem.n_rows, np.int32)
    return shuffled_folds(classes, structure.groups, plan.n_parts, plan.n_folds, rng)


def _run_pilots(
    problem: Problem, losses: Sequence[Loss], structure: Structure, plan: Plan, trainer: Trainer, folds: Folds
) -> tuple[Loss, list[Derivation]]:
    """The loss, and then the parts of dates, that give a quick bag the least held-out error."""
    folds = folds.first(_PILOT_FOLDS) if folds.whole is None else folds
    y, weights = problem.targets[0, folds.held_out], problem.weights[folds.held_out]

    def error(choice: tuple[Loss, list[Derivation]]) -> float:
        loss, derived = choice
        bag = trainer.bag(loss, plan.pilot, derived, folds, lambda _: None)
        scores = bag.starts + bag.changes
        if problem.n_classes:
            return float(np.sum(loss.validation_losses(y, scores) * weights))
        return float(
            np.sum(np.square(y - (np.exp(scores[0]) if loss.link == "log" else scores[0])) * weights)
        )

    dates = [column for column in structure.dates if not structure.monotonic[column]]
    week, year = date_parts(dates, WEEK), date_parts([c for c in dates if spans_years(problem.X[:, c])], YEAR)
    loss = losses[0] if len(losses) == 1 else min(((loss, week) for loss in losses), key=error)[0]
    choices = [[], week, week + year] if year else [[], week]
    return min(((loss, parts) for parts in choices), key=error) if dates else (loss, [])


def _pairs(problem: Problem, structure: Structure, bag: Bag, n_derived: int) -> list[Derivation]:
    """A column with a constraint is left out, as its pairs would not keep it."""
    n_columns = problem.X.shape[1]
    if not isinstance(problem.X, np.ndarray) or not bag.n_rounds:
        return []
    gains = sum(summed_decreases(trees, n_columns + n_derived) for trees in bag.trees[:2])
    return pairs(problem.X, np.asarray(gains)[:n_columns] * (structure.monotonic == 0), structure.dates)


def _sum_of(
    members: list[tuple[Trees, Floats]],
    derivations: list[Derivation],
    baseline: Floats,
    problem: Problem,
    loss: Loss,
) -> Ensemble:
    """One sum of all the members' trees, with only the derived columns that they read."""
    weights = np.concatenate([np.resize(rates, len(trees)) for trees, rates in members])
    trees, n_columns = join((trees for trees, _ in members), len(weights)), problem.X.shape[1]
    features = trees.nodes["feature"]
    is_kept = np.bincount(features + 1, minlength=1 + n_columns + len(derivations)) > 0
    is_kept[: 1 + n_columns] = True
    features[:] = (is_kept.cumsum() - 2).take(features + 1)
    kept = [one for one, is_read in zip(derivations, is_kept[1 + n_columns :], strict=True) if is_read]
    derived = DerivedColumns.of(kept) if kept else None
    return Ensemble(
        trees, weights, "sum", n_columns, problem.n_classes, baseline, link=loss.link, derived=derived
    )
