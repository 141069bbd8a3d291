"""The one fitted form: a tree, a forest and a boosted model are each an `Ensemble`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.leaves import leaf_values, with_leaf_values
from arboleda.engine.predict.predictor import Predictor
from arboleda.engine.predict.weighted_median import weighted_median
from arboleda.engine.runtime.arrays import Flags, Floats, Ints
from arboleda.engine.runtime.threads import spans
from arboleda.engine.structure import impurity_decreases, summed_decreases
from arboleda.engine.trees import Trees
from arboleda.methods.calibration import Calibration, Threshold, chosen_classes, softmax
from arboleda.methods.derived import DerivedColumns

Rule = Literal["mean", "vote", "sum", "median"]
Link = Literal["identity", "log", "rectified"]

# Searching one boundary is the quickest way from a few scores to class codes.
_HALF, _ZERO = np.array([0.5]), np.zeros(1)


@dataclass(eq=False, repr=False)
class Ensemble:
    """Packed trees, a weight for each, and the rule that combines them.

    - "mean": the weighted mean of the trees' predictions (a tree, bagging, forests).
    - "vote": each tree gives its weight to its likeliest class; probabilities are the softmax (AdaBoost).
    - "sum": `baseline` plus the weighted predictions. A tree's leaves give every column of the scores, or
      the trees take turns among the columns. Probabilities are the logistic or softmax of the scores times
      `link_scale` (gradient boosting).
    - "median": the weighted median of the trees' predictions (AdaBoost.R2).

    For two classes, predictions and scores are a single column, about the second class.
    """

    trees: Trees
    tree_weights: Floats
    rule: Rule
    n_features: int
    n_classes: int = 0
    """0 if it predicts numbers. Classes are the codes 0 to n_classes - 1."""
    baseline: Floats = field(default_factory=lambda: np.zeros(1))
    link_scale: float = 1.0
    link: Link = "identity"
    """For numbers: under "log", a score is the prediction's logarithm. "rectified" has a floor of 0."""
    derived: DerivedColumns | None = None
    """Columns that the trees read besides those of X."""
    calibration: Calibration | None = None
    """For classes: what the rule's probabilities then go through. See `calibrated`."""
    threshold: Threshold | None = None

    def __len__(self) -> int:
        return len(self.trees)

    def __getitem__(self, trees: int | slice) -> Self:
        """The ensemble of one tree or a run of them, sharing this memory.

        It has no calibration or threshold, as those were learned for the whole.
        """
        weights = np.atleast_1d(self.tree_weights[trees])
        return replace(self, trees=self.trees[trees], tree_weights=weights, calibration=None, threshold=None)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def predict(self, X: Any, n_threads: int = 1) -> NDArray[Any]:
        """Class codes, or numbers: a vector for one output, else a matrix."""
        if self.n_classes <= 2:
            return self.decide(self.scores(X, n_threads))
        return by_row_blocks(
            lambda block: self.decide(self.scores(block, n_threads)), as_matrix(X), self.n_classes
        )

    def predict_proba(self, X: Any, n_threads: int = 1) -> Floats:
        return self.probabilities(self.scores(X, n_threads))

    def scores(self, X: Any, n_threads: int = 1) -> Floats:
        """The combined predictions as (rows, columns), before any link.

        Under "vote" these are each class's summed weights, or the second class's lead over the first.
        """
        X = as_matrix(X)
        if self.rule == "median":
            return weighted_median(self.tree_predictions(X, n_threads)[..., 0], self.tree_weights)[:, None]
        scores = self._sums(X, n_threads) if len(self) else np.zeros((X.shape[0], len(self.baseline)))
        if self.rule == "sum":
            scores += self.baseline
        return scores

    def staged_scores(self, X: Any, n_threads: int = 1) -> Iterator[Floats]:
        """The `scores` after each round: one tree, or under "sum" one for each column."""
        X, per_round = as_matrix(X), self.trees_per_round
        if self.rule == "median":
            predictions = self.tree_predictions(X, n_threads)[..., 0]
            for n in range(1, len(self) + 1):
                yield weighted_median(predictions[:, :n], self.tree_weights[:n])[:, None]
            return
        sums = np.zeros((X.shape[0], per_round * self.trees.width))
        for n in range(per_round, len(self) + 1, per_round):
            self[n - per_round : n].add_scores(X, sums, n_threads)
            yield sums / self.tree_weights[:n].sum() if self.rule == "mean" else sums + self.baseline

    def calibrated(self, calibration: Calibration) -> Self:
        """A sum takes the calibration into its weights and baseline, so its scores stay log odds."""
        if self.rule != "sum":
            return replace(self, calibration=calibration)
        shifts = np.diff(calibration.offsets) if self.n_classes == 2 else calibration.offsets
        baseline = calibration.scale * self.baseline + shifts / self.link_scale
        return replace(self, tree_weights=calibration.scale * self.tree_weights, baseline=baseline)

    def probabilities(self, scores: Floats) -> Floats:
        probabilities = self.uncalibrated_probabilities(scores)
        return probabilities if self.calibration is None else self.calibration(probabilities)

    def uncalibrated_probabilities(self, scores: Floats) -> Floats:
        if self.rule == "mean":
            return np.concatenate([1 - scores, scores], axis=1) if self.n_classes == 2 else scores
        if self.n_classes == 2:
            return 1 / (1 + np.exp(np.minimum(scores * [self.link_scale, -self.link_scale], 700)))
        return softmax(scores if self.link_scale == 1 else scores * self.link_scale)

    def numbers(self, scores: Floats) -> Floats:
        """The predictions that scores of any shape stand for."""
        if self.link == "rectified":
            return np.maximum(scores, 0.0)
        return np.exp(scores) if self.link == "log" else scores

    def decide(self, scores: Floats) -> NDArray[Any]:
        if self.n_classes == 0:
            return self.numbers(scores[:, 0] if scores.shape[1] == 1 else scores)
        if self.calibration is not None or self.threshold is not None:
            return chosen_classes(self.probabilities(scores), self.threshold)
        if self.n_classes == 2:
            return (_HALF if self.rule == "mean" else _ZERO).searchsorted(scores.ravel())
        return scores.argmax(axis=1)

    def add_scores(self, X: Any, out: Floats, n_threads: int = 1, skipped: Flags | None = None) -> Floats:
        """Add the `scoring_trees`, weighted, to `out`. Tree t leaves out row r if skipped[t, r]."""
        predictor = Predictor(self.scoring_trees, self.n_inputs, self.tree_weights, self.tree_columns)
        return predictor(self.inputs(X), n_threads, skipped, out)

    def tree_predictions(self, X: Any, n_threads: int = 1) -> Floats:
        """Each tree's own prediction, as (rows, trees, width)."""
        return self._each_prediction(self.inputs(X), n_threads).reshape(-1, len(self), self.trees.width)

    def leaves(self, X: Any, n_threads: int = 1) -> Ints:
        """The node, counted from its tree's root, that each row ends in, as (rows, trees)."""
        return self._each_leaf(self.inputs(X), n_threads).astype(np.int32)

    def importances(self) -> Floats:
        """Each feature's share of the impurity that splits remove.

        Each tree counts by its weight, except in a sum, where it counts by what it removes.
        """
        if self.rule != "sum":
            return _shares(
                _shares(self.tree_weights) @ _shares(impurity_decreases(self.trees, self.n_features))
            )
        return _shares(self.credited(summed_decreases(self.trees, self.n_inputs), axis=0))

    def inputs(self, X: Any) -> Any:
        """The matrix that the trees read: X, and any derived columns."""
        X = as_matrix(X)
        if self.derived is None:
            return X
        if X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} columns, but the trees were grown on {self.n_features}.")
        return self.derived.appended_to(X)

    def credited(self, amounts: Floats, axis: int) -> Floats:
        """Amounts by input along this axis, as amounts by column of X."""
        return amounts if self.derived is None else self.derived.credited(amounts, axis)

    @property
    def n_inputs(self) -> int:
        return self.n_features + len(self.derived or ())

    @property
    def trees_per_round(self) -> int:
        return max(len(self.baseline) // self.trees.width, 1)

    @property
    def starting_scores(self) -> Floats:
        """The baseline, for every column of the scores."""
        return np.resize(self.baseline, self.trees_per_round * self.trees.width)

    @cached_property
    def scoring_trees(self) -> Trees:
        """The trees whose weighted predictions add up to the scores: under "vote", leaves hold votes."""
        if self.rule != "vote":
            return self.trees
        shares = leaf_values(self.trees)
        if self.n_classes == 2:
            return with_leaf_values(self.trees, np.where(shares > 0.5, 1.0, -1.0))
        return with_leaf_values(self.trees, np.eye(self.n_classes)[shares.argmax(axis=1)])

    @property
    def tree_columns(self) -> NDArray[np.int64]:
        """The first column of the scores that each tree adds to."""
        return np.arange(len(self), dtype=np.int64) % self.trees_per_round

    def _sums(self, X: Any, n_threads: int) -> Floats:
        if self.derived is None:
            return self._predictor(X, n_threads)
        if X.shape[0] * self.n_inputs <= _INPUTS_AT_ONCE:
            return self._predictor(self.inputs(X), n_threads)
        blocks = spans(X.shape[0], _INPUTS_AT_ONCE // self.n_inputs)
        return np.concatenate([self._predictor(self.inputs(X[b.start : b.stop]), n_threads) for b in blocks])

    @cached_property
    def _each_prediction(self) -> Predictor:
        return Predictor(
            self.trees, self.n_inputs, np.ones(len(self)), np.arange(len(self)) * self.trees.width
        )

    @cached_property
    def _each_leaf(self) -> Predictor:
        return Predictor(
            self.trees, self.n_inputs, self.tree_weights, np.arange(len(self)), lists_leaves=True
        )

    @cached_property
    def _predictor(self) -> Predictor:
        divisor = float(self.tree_weights.sum()) if self.rule == "mean" else 1.0
        return Predictor(
            self.scoring_trees, self.n_inputs, self.tree_weights, self.tree_columns, divisor=divisor
        )


def as_matrix(X: Any) -> Any:
    """X as the engine takes it: two-dimensional float32 or float64, dense or SciPy sparse."""
    if type(X) is not np.ndarray and not hasattr(X, "tocsr"):
        X = np.asarray(X)
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, rows and columns, but has shape {X.shape}.")
    return X if X.dtype in _FLOAT_TYPES else X.astype(np.float64)


def by_row_blocks(decide: Callable[[Any], NDArray[Any]], X: Any, n_scores: int) -> NDArray[Any]:
    """decide(X), without holding every row's scores at once: a thousand classes would take gigabytes."""
    if X.shape[0] * n_scores <= _SCORES_AT_ONCE:
        return decide(X)
    X = X if isinstance(X, np.ndarray) else X.tocsr()
    blocks = spans(X.shape[0], _SCORES_AT_ONCE // n_scores)
    return np.concatenate([decide(X[rows.start : rows.stop]) for rows in blocks])


_SCORES_AT_ONCE = _INPUTS_AT_ONCE = 1 << 21
_FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))


def _shares(amounts: Floats) -> Floats:
    totals = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(totals > 0, totals, 1)
