"""A forest for a table that no worker could hold: each tree grows on one random part of the rows."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from distributed import Future

from arboleda.distributed import out_of_bag
from arboleda.distributed.cluster import Cluster
from arboleda.distributed.growing import RankedJob, drained, gather_forest, start_growing, task_batches
from arboleda.distributed.pieces import Pieces
from arboleda.distributed.shuffle import Deal, Rows, start_shuffle
from arboleda.distributed.statistics import Census, Tally, take_census
from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.bagging import Bagging
from arboleda.estimators.common.parallel_ensemble import Job
from arboleda.estimators.common.progress import progress_bar
from arboleda.estimators.common.targets import class_weights
from arboleda.estimators.quantile import RandomForestQuantileRegressor
from arboleda.methods.bagging import Bag
from arboleda.methods.problem import Problem, new_seeds

_COPIES_OF_A_PART = 3
"""As dealt, as joined, and its distinct values."""
_BYTES_PER_RANK = 4
_WORKING_BYTES_PER_ROW = 400
"""The grower's scratch, and the tree that it grows."""


@dataclass(frozen=True, eq=False)
class Outcome:
    census: Census
    n_parts: int
    scored: Rows | None
    """The rows behind the out-of-bag score, without their columns."""
    scores: Floats | None


def fit_in_parts(cluster: Cluster, model: Any, pieces: Pieces, n_parts: int | None = None) -> Outcome:
    """Fit `model` in place. By default there are as few parts as the workers' memory allows."""
    with model._draft() as draft:
        _check(draft, n_parts)
        census = take_census(
            cluster, pieces, _for_workers(draft), _tree_choice(draft, "categorical_features")
        )
        n_parts = _checked_parts(n_parts or _fewest_parts(cluster, census), draft, sum(census.lengths))
        seed = draft._seed()
        seeds = new_seeds(seed, draft.n_estimators)
        _describe(draft, census, seeds)
        deal = Deal(_for_workers(draft), np.cumsum([0, *census.lengths]), n_parts, seed)
        growth = _Growth(cluster, deal, _class_factors(draft, census.survey.tallies))
        with progress_bar(draft.verbose, "Growing trees", len(seeds)) as progress:
            forests = growth.forests(start_shuffle(cluster, pieces, deal), np.array_split(seeds, n_parts))
            draft._keep(gather_forest(forests, len(seeds), progress))
        if not draft.oob_score:
            return Outcome(census, n_parts, None, None)
        scored, scores = out_of_bag.out_of_bag_rows(cluster, growth.exams, growth.batches)
        _record_scores(draft, scored, scores, is_whole=len(scored) == deal.starts[-1])
        return Outcome(census, n_parts, scored, scores)


class _Growth:
    """Sets the parts growing a few at a time, and keeps what the out-of-bag score will need."""

    def __init__(self, cluster: Cluster, deal: Deal, class_factors: list[Floats]) -> None:
        self.cluster, self.deal, self.class_factors = cluster, deal, class_factors
        self.exams: list[Future] = []
        self.batches: list[out_of_bag.Batch] = []
        self._model = cluster.share(deal.model)

    def forests(self, hands: list[list[Future]], seeds: list[Longs]) -> Iterator[Future]:
        started = (self._start(part, hands.pop(0), own) for part, own in enumerate(seeds))
        for futures in self.cluster.ahead(started):
            yield from drained(futures)

    def _start(self, part: int, hands: list[Future], seeds: Longs) -> list[Future]:
        cluster, n_rows, n_parts = self.cluster, int(self.deal.starts[-1]), self.deal.n_parts
        ranked = cluster.submit(_rank, self._model, self.class_factors, seeds, *hands, priority=-part)
        batches = task_batches(len(seeds), n_rows // n_parts, cluster.n_threads / n_parts)
        forests = start_growing(cluster, ranked, batches, priority=-part)
        if self.deal.model.oob_score:
            share = out_of_bag.MOST_ROWS / n_rows
            self.exams.append(cluster.submit(out_of_bag.set_exam, ranked, share, *hands, priority=1 - part))
            self.batches += [out_of_bag.Batch(part, *pair) for pair in zip(batches, forests, strict=True)]
        return forests


def _rank(model: Any, class_factors: list[Floats], seeds: Longs, *hands: Rows) -> RankedJob:
    rows = Rows.join(*hands)
    if not rows.weights.any():
        raise ValueError(
            "A part has no row with any weight: too few rows or groups have one for so many parts."
        )
    weights = rows.weights
    if class_factors:
        weights = weights * np.prod(
            [f[codes] for f, codes in zip(class_factors, rows.y.T, strict=True)], axis=0
        )
    problem = _problem(model, rows, weights)
    sampling = model._row_sampling(problem, rows.groups)
    model._check_leaves_rows_out(sampling)
    bag = Bag(sampling, seeds, model._column_sampling())
    return RankedJob.of(Job(problem, model._tree_settings(), bag), is_part=True)


def _problem(model: Any, rows: Rows, weights: Floats) -> Problem:
    counts = tuple(map(len, getattr(model, "_classes_by_output", ())))
    categorical = model.schema_.categorical if model.schema_.has_categories else None
    return Problem.of(rows.X, rows.y, bool(counts), weights, categorical, counts)


def _check(model: Any, n_parts: Any) -> None:
    if isinstance(model, RandomForestQuantileRegressor):
        raise ValueError(
            "A quantile forest keeps every training target, so it cannot be fitted in parts. "
            "With the table in memory its trees can still grow on the cluster."
        )
    if model.__sklearn_is_fitted__():
        raise ValueError("warm_start cannot add trees to a fitted model from a table in parts.")
    if n_parts is not None and (not isinstance(n_parts, Integral) or int(n_parts) < 1):
        raise ValueError(f"The number of parts must be a whole number from 1, not {n_parts!r}.")
    if isinstance(model, Bagging):
        model._checked_tree()


def _fewest_parts(cluster: Cluster, census: Census) -> int:
    survey, n_rows = census.survey, sum(census.lengths)
    ranks = min(survey.n_bytes, _BYTES_PER_RANK * n_rows * survey.schema.n_features)
    ranking = _COPIES_OF_A_PART * survey.n_bytes + ranks
    growing = survey.n_bytes + 2 * ranks + _WORKING_BYTES_PER_ROW * n_rows * survey.n_outputs
    return math.ceil(max(ranking, growing) / cluster.bytes_per_thread)


def _checked_parts(n_parts: int, model: Any, n_rows: int) -> int:
    if n_parts > n_rows:
        raise ValueError(f"{n_rows} rows cannot be divided into {n_parts} parts.")
    if n_parts > model.n_estimators:
        raise ValueError(
            f"The table is divided into {n_parts} parts and each needs a tree, but n_estimators is "
            f"{model.n_estimators}. Raise it, or use fewer parts, which takes more memory for each thread."
        )
    return int(n_parts)


def _describe(model: Any, census: Census, seeds: Longs) -> None:
    """Set all that a fit knows before growing. No one table holds the draws, so there is no bag."""
    survey = census.survey
    model.schema_, model.n_outputs_, model.bag_, model.fingerprint_ = (
        survey.schema,
        survey.n_outputs,
        None,
        None,
    )
    if classes := [tally.classes for tally in survey.tallies]:
        model.classes_ = classes[0] if len(classes) == 1 else classes
    if isinstance(model, Bagging):
        columns = model._column_sampling()
        model.member_columns_ = [None] * len(seeds) if columns is None else list(columns.draw(seeds))


def _for_workers(model: Any) -> Any:
    """A copy without the user's scoring function, which workers do not call and may be unable to import."""
    return copy.copy(model).set_params(oob_score=bool(model.oob_score))


def _tree_choice(model: Any, name: str) -> Any:
    """A parameter that bagging may have on its tree."""
    own = getattr(model, name, None)
    return getattr(model._engine_tree(), name, None) if own is None and isinstance(model, Bagging) else own


def _class_factors(model: Any, tallies: list[Tally]) -> list[Floats]:
    """Each class's weight under `class_weight`, from the whole table: a part may lack a class."""
    choice = _tree_choice(model, "class_weight")
    if choice is None or choice == "balanced_subsample":
        return []
    choices = choice if isinstance(choice, list) else [choice] * (len(tallies) if choice == "balanced" else 1)
    if len(choices) != len(tallies):
        raise ValueError(f"class_weight must have a dict for each of the {len(tallies)} outputs.")
    return [
        class_weights(own, tally.classes[:, None], np.arange(len(tally.classes))[:, None], tally.weights)
        for own, tally in zip(choices, tallies, strict=True)
    ]


def _record_scores(model: Any, scored: Rows, scores: Floats, is_whole: bool) -> None:
    problem = _problem(model, replace(scored, X=np.zeros((len(scored), 1))), scored.weights)
    model._score_out_of_bag(problem, None if (scored.weights == 1).all() else scored.weights, scores)
    if not is_whole:
        for name in ("oob_prediction_", "oob_decision_function_"):
            vars(model).pop(name, None)
