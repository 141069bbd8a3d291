"""A forest's fit to a table that is never in one place: each part of its rows gives a job of its own."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Floats, Longs
from arboleda.estimators.common.base import Classifier
from arboleda.estimators.common.parallel_ensemble import Bagged, Job
from arboleda.estimators.common.targets import as_numbers, as_targets, class_codes, class_weights
from arboleda.estimators.quantile import RandomForestQuantileRegressor
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.problem import new_seeds
from arboleda.table.schema import Schema


@dataclass(frozen=True, eq=False)
class ClassTotals:
    """The classes of one output, and the weight of each."""

    classes: NDArray[Any]
    weights: Floats


@dataclass(eq=False)
class PartwiseFit:
    """The steps of `fit`, in their order. Only `describe`, `keep` and `score_out_of_bag` change the model."""

    model: Any
    _class_factors: list[Floats] = field(default_factory=list)
    """For each output, each class's weight under `class_weight`."""

    def for_workers(self) -> Self:
        """A copy without the user's scoring function, which workers do not call and may fail to import."""
        return replace(self, model=copy.copy(self.model).set_params(oob_score=bool(self.model.oob_score)))

    @property
    def classifies(self) -> bool:
        return isinstance(self.model, Classifier)

    def learn_columns(self, X: Any) -> tuple[Schema, Any, set[int]]:
        """The schema of some rows by themselves, their matrix, and the columns for `with_text_read`."""
        schema, table, text_columns = Schema.learn_levels(X, self.model._categorical_features)
        return schema, schema.encode(table), text_columns

    def checked_targets(self, y: Any, n_rows: int) -> NDArray[Any]:
        """Labels or numbers, as (rows, outputs)."""
        owner = type(self.model).__name__
        y = as_targets(y, n_rows, owner, self.model._takes_several_outputs, warn_of_column=False)
        return y if self.classifies else as_numbers(y, owner)

    def draw_seeds(self) -> tuple[int, Longs]:
        """The fit's seed, and each tree's."""
        seed = self.model._seed()
        return seed, new_seeds(seed, self.model.n_estimators)

    def describe(self, schema: Schema, n_outputs: int, totals: list[ClassTotals], seeds: Longs) -> None:
        """Set what all parts share. It comes from the whole table, as a part may lack a class or a level."""
        model = self.model
        model.schema_, model.n_outputs_ = schema, n_outputs
        model.bag_ = model.fingerprint_ = None  # No one table holds the draws.
        model._record_columns(seeds)
        if self.classifies:
            model._record_classes([output.classes for output in totals])
            self._class_factors = _class_factors(model._class_weight, totals)

    def encode(self, X: Any, targets: NDArray[Any]) -> tuple[Any, NDArray[Any]]:
        """X as a matrix, and its `checked_targets` with a code for each class."""
        if self.classifies:
            targets = np.array(list(map(class_codes, targets.T, self.model._classes_by_output)), np.int32).T
        return self.model.schema_.encode(X), targets

    def job(self, X: Any, y: NDArray[Any], weights: Floats, groups: Longs | None, seeds: Longs) -> Job:
        """Growing a tree for each seed on one part's encoded rows."""
        if self._class_factors:
            outputs = zip(self._class_factors, y.T, strict=True)
            weights = weights * np.prod([factors[codes] for factors, codes in outputs], axis=0)
        return self.model._job(self.model._encoded_problem(X, y, weights), groups, seeds)

    def keep(self, forest: Ensemble) -> None:
        """The trees of all parts, in the order of their seeds."""
        self.model._keep(forest)

    def score_out_of_bag(self, y: NDArray[Any], weights: Floats, scores: Floats, is_every_row: bool) -> None:
        """From some rows' encoded targets and out-of-bag scores. The scores are kept only if none lacks."""
        problem = self.model._encoded_problem(np.zeros((len(y), 1)), y, weights)
        self.model._score_out_of_bag(problem, None if (weights == 1).all() else weights, scores)
        if is_every_row:
            self.model._keep_out_of_bag_answers(scores)


@contextmanager
def partwise_fit(model: Bagged) -> Iterator[PartwiseFit]:
    """The fit works on a draft, whose state `model` takes only if the block ends well."""
    with model._draft() as draft:
        if isinstance(draft, RandomForestQuantileRegressor):
            raise ValueError(
                "A quantile forest keeps every training target, so it cannot be fitted in parts. "
                "With the table in memory its trees can still grow on the cluster."
            )
        if draft.__sklearn_is_fitted__():
            raise ValueError("warm_start cannot add trees to a fitted model from a table in parts.")
        draft._check_learner()
        yield PartwiseFit(draft)


def _class_factors(choice: Any, totals: list[ClassTotals]) -> list[Floats]:
    if choice is None:
        return []
    choices = choice if isinstance(choice, list) else [choice] * (len(totals) if choice == "balanced" else 1)
    if len(choices) != len(totals):
        raise ValueError(f"class_weight must have a dict for each of the {len(totals)} outputs.")
    return [
        class_weights(own, output.classes[:, None], np.arange(len(output.classes))[:, None], output.weights)
        for own, output in zip(choices, totals, strict=True)
    ]
