"""The folds of a cross-validation: forward in time, by whole groups, or by class."""

import warnings
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from sklearn import model_selection

from arboleda.files.dataset import Dataset
from arboleda.messages.errors import InputError
from arboleda.study.holdout import NO_LATER_GROUP, held_out_rows

Split = tuple[np.ndarray, np.ndarray]
"""The rows to train on, and the rows to score on."""

_FOLDS_AND_REPEATS = {2_000: (5, 3), 5_000: (5, 2), 50_000: (5, 1), np.inf: (3, 1)}  # By the most rows.
_MOST_STRATIFIED_GROUPS = 1_000  # Balancing is slow for more, and chance then balances them.
_FEWEST_SCORES = 3  # For a spread.


@dataclass(frozen=True, eq=False)
class Folds:
    scheme: str  # "stratified", "shuffled", "grouped" or "forward".
    repeats: list[list[Split]]  # Within a repeat, no row is scored twice.

    @property
    def splits(self) -> list[Split]:
        return [split for repeat in self.repeats for split in repeat]


def plan_folds(data: Dataset, seed: int = 0) -> Folds:
    n_folds, n_repeats = next(plan for most, plan in _FOLDS_AND_REPEATS.items() if len(data) <= most)
    if data.times is not None:
        return Folds("forward", [_forward(data, n_folds)])
    if data.groups is not None:
        return Folds("grouped", _grouped(data, data.groups, n_folds, n_repeats, seed))
    if data.task == "regression":
        scheme, splitter, room = "shuffled", model_selection.KFold, len(data) // 2
    else:
        scheme, splitter = "stratified", model_selection.StratifiedKFold
        room = _largest_class(data)
    return Folds(scheme, _repeat(splitter, data, min(n_folds, room), n_repeats, seed))


def _grouped(data: Dataset, groups: np.ndarray, n_folds: int, n_repeats: int, seed: int) -> list[list[Split]]:
    n_groups = len(np.unique(groups))
    if n_groups < 2:
        raise InputError("The rows that count are all of one group, so none can be held out.")
    if n_groups <= n_folds:
        # Each group is a fold, and repeats would only count the same scores again.
        return _repeat(model_selection.GroupKFold, data, n_groups, 1, seed)
    stratify = (
        data.task == "classification"
        and n_groups <= _MOST_STRATIFIED_GROUPS
        and _largest_class(data) >= n_folds
    )
    splitter = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
    return _repeat(splitter, data, n_folds, n_repeats, seed)


def _largest_class(data: Dataset) -> int:
    return int(np.unique(data.y, return_counts=True)[1].max())


def _repeat(splitter: type, data: Dataset, n_folds: int, n_repeats: int, seed: int) -> list[list[Split]]:
    """Repeats draw from one stream, as those of scikit-learn's RepeatedStratifiedKFold do."""
    folds = splitter(n_folds, shuffle=True, random_state=np.random.RandomState(seed))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        repeats = [list(folds.split(data.y, data.y, data.groups)) for _ in range(n_repeats)]
    return [[split for split in repeat if all(map(len, split))] for repeat in repeats]


def _forward(data: Dataset, n_folds: int) -> list[Split]:
    """The later half in consecutive periods, each scored by a model of all that came before it."""
    later = [held_out_rows(data, 0, share) for share in np.linspace(0.5, 0, n_folds, endpoint=False)]
    splits = []
    for from_here, from_next in pairwise([*later, np.zeros(len(data), bool)]):
        scored = from_here & ~from_next
        if data.groups is not None:
            scored &= ~np.isin(data.groups, data.groups[~from_here])
        if scored.any():
            splits.append((np.flatnonzero(~from_here), np.flatnonzero(scored)))
    if not splits:
        raise InputError(*NO_LATER_GROUP)
    # With few distinct times, such as two years, a period is scored in parts.
    n_parts = -(-_FEWEST_SCORES // len(splits))
    return [(train, part) for train, test in splits for part in np.array_split(test, n_parts) if len(part)]
