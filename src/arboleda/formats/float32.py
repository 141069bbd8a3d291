"""Thresholds for a runtime that rounds X to float32, and the columns that would not survive the rounding.

Rounding keeps order, so a cut is in doubt only for the values that round to the same float32 as it does.
"""

import numpy as np
from numpy.typing import NDArray

from arboleda.engine.runtime.arrays import Flags, Floats, Longs
from arboleda.engine.trees import Trees
from arboleda.formats.exported_model import ExportedModel
from arboleda.methods.ensemble import Ensemble

_LIMITS = np.finfo(np.float32)
_LARGEST_WHOLE = 2.0**24
"""Past this, float32 skips whole numbers."""
_MIDPOINT_ERROR = 1e-12
"""How far, for its size, the midpoint of two decimals may be from the decimal between them."""
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(46)])
_LEAST_SPREAD = 0.1
_MOST_ROWS_IN_DOUBT = 0.01


def float32_thresholds(thresholds: Floats) -> Floats:
    """Thresholds that send a decimal lying on a cut the way that the model sends it.

    The cut between 0.1 and 0.3 sends 0.2 left. As a float32, 0.2 is 0.200000003, so the cut moves up to that.
    """
    nearest, decimal = _nearest(thresholds), _nearest_decimal(thresholds)
    # A cut midway between two float32 numbers may come from just those two, and must go on parting them.
    decimal[_is_on_grid(thresholds) | ~_are_alike(decimal, thresholds)] = np.nan
    below = np.nextafter(nearest, np.float32(-np.inf))
    rises = (decimal <= thresholds) & (thresholds < nearest)
    falls = (nearest <= thresholds) & (thresholds < decimal)
    return np.select([rises, falls], [nearest, below], thresholds)


def cuts_on_numbers(ensemble: Ensemble) -> Flags:
    """By node: whether it cuts a column of X that is not a category."""
    trees, features = ensemble.trees, ensemble.trees.nodes["feature"]
    return ~trees.is_leaf & (features < ensemble.n_features) & ~np.isin(features, trees.order_feature)


def check_cuts(exported: ExportedModel, caller: str, remedy: str) -> None:
    """Refuse a model that cuts a column more finely than float32 can."""
    trees = exported.ensemble.trees
    features, thresholds = trees.nodes["feature"], trees.nodes["threshold"]
    splits = np.flatnonzero(cuts_on_numbers(exported.ensemble) & np.isfinite(thresholds))
    inexact = splits[~_is_on_grid(thresholds[splits]) & ~_is_on_decimals(thresholds[splits])]
    in_doubt = np.bincount(features[inexact], _rows_in_doubt(trees, inexact)) / len(trees)
    for column in np.unique(features[inexact]).tolist():
        cuts = thresholds[inexact[features[inexact] == column]]
        if in_doubt[column] > _MOST_ROWS_IN_DOUBT or _is_out_of_range(cuts) or _is_large_and_close(cuts):
            raise ValueError(
                f"{caller} cannot represent column {exported.quoted_name(column)}: float32 cannot tell "
                f"apart the values beside its cuts, which run from {cuts.min():.12g} to {cuts.max():.12g}. "
                f"{remedy}, or fit again with that column shifted or scaled nearer to 1, or rounded to "
                "float32."
            )


def _is_on_grid(thresholds: Floats) -> Flags:
    """Whether each is a float32 or midway between two."""
    nearest = _nearest(thresholds)
    with np.errstate(all="ignore"):
        mirrored = thresholds + (thresholds - nearest)
    return np.isfinite(nearest) & (_nearest(mirrored) == mirrored)


def _is_on_decimals(thresholds: Floats) -> Flags:
    """Whether each is a decimal that float32 tells from its neighbours, or midway between two."""
    return _are_alike(_nearest_decimal(thresholds, parts=2), thresholds)


def _is_out_of_range(cuts: Floats) -> bool:
    return bool(((np.abs(cuts) > _LIMITS.max) | (np.abs(cuts) < _LIMITS.smallest_normal)).any())


def _is_large_and_close(cuts: Floats) -> bool:
    """Timestamps, yyyymmdd numbers and ids, whose meaning is in the digits that float32 drops.

    Large amounts spread as widely as their size, so those digits hardly matter.
    """
    middle = np.quantile(cuts, 0.5, method="lower")
    spread = np.quantile(np.abs(cuts - middle), 0.5, method="higher")
    return bool(abs(middle) > _LARGEST_WHOLE and spread < _LEAST_SPREAD * abs(middle))


def _rows_in_doubt(trees: Trees, splits: Longs) -> Floats:
    """For each split, about what share of its tree's rows are within one step of float32 from the cut.

    It counts the branch that lies between the cut and the last one above it on the same column, and takes
    that branch's rows to be evenly spread.
    """
    thresholds, above = trees.nodes["threshold"], _last_cut_above(trees, splits)
    roots = trees.node_starts[np.searchsorted(trees.node_starts, splits, side="right") - 1]
    between = splits + trees.nodes["jump"][splits] + (thresholds[above] > thresholds[splits])
    with np.errstate(all="ignore"):
        steps = np.abs((thresholds[above] - thresholds[splits]) / np.spacing(_nearest(thresholds[splits])))
    return np.where(above < 0, 0, trees.weight[between] / trees.weight[roots] / np.fmax(steps, 1))


def _last_cut_above(trees: Trees, splits: Longs) -> Longs:
    """Each split's nearest ancestor on the same column, or -1."""
    features, inner = trees.nodes["feature"].copy(), np.flatnonzero(~trees.is_leaf)
    parents, lefts = np.full(len(features), -1), inner + trees.nodes["jump"][inner]
    parents[lefts] = parents[lefts + 1] = inner
    found, searching = parents[splits], np.arange(len(splits))
    while len(searching):
        reached = found[searching]
        searching = searching[(reached >= 0) & (features[reached] != features[splits[searching]])]
        found[searching] = parents[found[searching]]
    return found


def _nearest(values: Floats) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _nearest_decimal(values: Floats, parts: int = 1) -> Floats:
    """Each value rounded to the last decimal place that float32 keeps at its size, or to `parts` of that."""
    sizes = np.fmin(np.abs(values), _LIMITS.max / 2).astype(np.float32)
    places = np.floor(-np.log10(np.spacing(sizes).astype(np.float64))).astype(np.intp)
    # Whole powers of ten are exact and their inverses are not. This gives the double that parsing would.
    up, down = parts * _POWERS_OF_TEN[np.maximum(places, 0)], _POWERS_OF_TEN[np.maximum(-places, 0)]
    return np.round(values / down * up) * down / up


def _are_alike(decimals: Floats, thresholds: Floats) -> Flags:
    return np.isclose(decimals, thresholds, rtol=_MIDPOINT_ERROR, atol=0) & np.isfinite(_nearest(thresholds))
