"""Share a categorical column's bins out again before a tree, if it has more common levels than bins.

A tree cannot part the levels of one pool. So while they differ by more than chance in what is left to learn,
the levels are sorted by the steps that they would take, and neighbours in that order share a bin.
"""

import numpy as np

from arboleda.engine.boosting.level_sums import sum_by_level
from arboleda.engine.boosting.objectives import Objective
from arboleda.engine.data.binned_table import BinnedTable, CategoryBins, set_category_bins
from arboleda.engine.histogram.categories import PRIOR_ROWS
from arboleda.engine.runtime.arrays import Flags, Floats
from arboleda.methods.category_bins import LevelGroups

_STANDARD_ERRORS = 3


class Rebinner:
    def __init__(
        self, table: BinnedTable, column: int, groups: LevelGroups, objective: Objective, is_training: Flags
    ) -> None:
        self._table, self._groups, self._objective, self._is_training = table, groups, objective, is_training
        self._feature = int(np.flatnonzero(table.columns == column)[0])
        self._n_bins, self._is_rebinned = int(table.n_bins[self._feature]), False

    def rebin(self, column: int) -> None:
        """For the next tree of this column of the scores."""
        groups = self._groups
        sums = sum_by_level(self._objective, column, self._is_training, groups.of_row, groups.n_groups)
        # Group 0 is for what is missing, which keeps its bin.
        gradients, squares, hessians = sums[:, 1:]
        gradients = gradients - hessians * (gradients.sum() / (hessians.sum() + 1e-300))
        hessians = hessians + PRIOR_ROWS * hessians.sum() / np.count_nonzero(self._is_training) + 1e-300
        unbinned = slice(groups.n_groups - 1 - groups.n_without_bin, None)
        differs = _differ(gradients[unbinned], squares[unbinned], hessians[unbinned])
        if differs:
            bins, order = np.zeros(groups.n_groups, np.uint8), np.argsort(gradients / hessians, kind="stable")
            bins[1 + order] = 1 + np.arange(len(order)) * self._n_bins // len(order)
            new_bins = CategoryBins(bins.take(groups.of_row), bins[groups.of_level])
            set_category_bins(self._table, self._feature, new_bins)
        elif self._is_rebinned:
            set_category_bins(self._table, self._feature, groups.bins)
        self._is_rebinned = differs


def _differ(gradients: Floats, squares: Floats, hessians: Floats) -> bool:
    """By chance alone, the square of a level's sum is about the sum of its squares."""
    with np.errstate(all="ignore"):
        by_chance = squares / hessians
        excess = (gradients * gradients / hessians).sum() / by_chance.sum() - 1
        return bool(excess > _STANDARD_ERRORS * np.sqrt(2 * np.square(by_chance / by_chance.sum()).sum()))
