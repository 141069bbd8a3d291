"""Weigh the bags by their held-out scores. The weights need not sum to 1, so this also calibrates them."""

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.methods.losses import Loss

_TOWARD_EQUAL, _TOWARD_ONE = 10.0, 100.0
"""The precisions of a prior: that the weights are equal, and that their sum is 1."""
_LEAST_SHARE = 0.08
"""A bag with less of the weight is not worth its trees."""
_NEWTON_STEPS = 4


def blend(
    loss: Loss, y: Floats, row_weights: Floats, starts: Floats, changes: Floats, trust: float
) -> tuple[Floats, Floats]:
    """The weight of each bag, and a shift of each column's baseline. `changes` is (bags, columns, rows).

    `trust` is how many independent rows a held-out row is worth.
    """
    means = np.average(changes, axis=2, weights=row_weights)
    weights, is_used = np.zeros(len(changes)), changes.any(axis=(1, 2))
    while is_used.any():
        centre = means[is_used].mean(axis=0)[:, None]
        used = _fit_weights(loss, y, row_weights * trust, starts + centre, changes[is_used] - centre)
        if used.min() > _LEAST_SHARE * used.clip(0).sum():
            weights[is_used] = used
            return weights, centre[:, 0] * (1 - used.sum())
        is_used[np.flatnonzero(is_used)[used.argmin()]] = False
    return weights, np.zeros(len(starts))


def _fit_weights(loss: Loss, y: Floats, row_weights: Floats, starts: Floats, changes: Floats) -> Floats:
    n_bags, n_columns, _ = changes.shape
    prior = _TOWARD_EQUAL * (np.eye(n_bags) - 1 / n_bags) + _TOWARD_ONE
    weights = equal = np.full(n_bags, 1 / n_bags)
    for _ in range(_NEWTON_STEPS):
        scores = starts + np.einsum("b,bcr->cr", weights, changes)
        gradients, hessians = loss.evaluate(y, scores).derivatives(range(n_columns))
        hessians, centred = np.ones_like(gradients) if hessians is None else hessians, changes
        # The noise in the loss's own units, which is about 1 for classes.
        noise = np.sum(gradients**2 * row_weights) / np.sum(hessians * row_weights) + 1e-12
        if n_columns > 1:
            # The softmax's curvature is the variance of a change, under the probabilities.
            hessians = (y == np.arange(n_columns)[:, None]) - gradients
            centred = changes - np.einsum("bcr,cr->br", changes, hessians)[:, None]
        slope = np.einsum("bcr,cr->b", changes, gradients * row_weights) / noise
        curvature = np.einsum("acr,bcr->ab", centred * (hessians * row_weights), centred) / noise
        step = np.linalg.lstsq(curvature + prior, slope - prior @ (weights - equal))[0]
        weights = weights + step / max(np.abs(step).max(), 1.0)
    return weights
