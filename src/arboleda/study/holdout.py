"""Holding rows out: the latest ones, whole groups, or a share of each class."""

import numpy as np

from arboleda.files.dataset import Dataset
from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted
from arboleda.methods.holdout import stratified_holdout

NO_LATER_GROUP = (
    "No group appears only in the later rows. Give either ",
    Option("times"),
    " or ",
    Option("groups"),
    ".",
)


def split_once(data: Dataset, seed: int = 0, share: float = 0.25) -> tuple[Dataset, Dataset]:
    """Rows to train on, and about `share` of the rows to score on."""
    held = held_out_rows(data, seed, share)
    train = np.flatnonzero(~held)
    if data.times is not None and data.groups is not None:
        held &= ~np.isin(data.groups, data.groups[train])
        if not held.any():
            raise InputError(*NO_LATER_GROUP)
    return data.take(train), data.take(np.flatnonzero(held))


def held_out_rows(data: Dataset, seed: int, share: float) -> np.ndarray:
    random = np.random.default_rng(seed)
    if data.times is not None:
        if data.times.min() == data.times.max():
            raise InputError(
                Option("times"), f": {quoted(data.roles.time)} has one value, so no rows come later."
            )
        return _highest(data.times, share)
    if data.groups is not None:
        if data.groups.min() == data.groups.max():
            raise InputError(
                Option("groups"), f": {quoted(data.roles.group)} has too few groups to hold one out."
            )
        return _highest(random.permutation(data.groups.max() + 1)[data.groups], share)
    if data.task == "regression":
        return _highest(random.permutation(len(data)), share)
    held = stratified_holdout(data.y, share, seed)
    if not held.any():
        raise InputError("The classes have too few rows to hold any out for a score.")
    return held


def _highest(keys: np.ndarray, share: float) -> np.ndarray:
    """The rows with the highest keys, as near to `share` as can be without parting equal keys."""
    values, counts = np.unique(keys, return_counts=True)
    below = np.cumsum(counts)[:-1]
    return keys > values[np.abs(below - (1 - share) * len(keys)).argmin()]
