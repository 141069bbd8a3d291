"""SHAP values, carried from the trees' scores through the link to the predictions.

The logarithmic mean L(a, b) = (a - b) / (log a - log b) turns a change in a logarithm into the change in
its number. So shares of the one become shares of the other, which add up exactly and keep their signs.
"""

import numpy as np

from arboleda.engine.runtime.arrays import Floats
from arboleda.methods.calibration import floored_log
from arboleda.methods.ensemble import Ensemble


def through_link(ensemble: Ensemble, values: Floats, base: Floats) -> tuple[Floats, Floats]:
    """From values as (rows, columns, scores) and their base, those of the numbers or of each class."""
    base = base[None]
    scores = base + values.sum(axis=1)
    if not ensemble.n_classes:
        start = ensemble.numbers(base)
        if ensemble.link == "log":
            return values * _logarithmic_mean(ensemble.numbers(scores), start), start[0]
        if ensemble.link == "rectified":
            # The floor takes the same share from every column's effect.
            kept = np.divide(
                ensemble.numbers(scores) - start, scores - base, np.ones_like(scores), where=scores != base
            )
            return values * kept[:, None], start[0]
        return values, start[0]
    calibration, start = ensemble.calibration, ensemble.probabilities(base)
    if ensemble.rule == "mean":
        values = np.concatenate([-values, values], axis=2) if ensemble.n_classes == 2 else values
        if calibration is None:
            return values, start[0]
        shares = (ensemble.uncalibrated_probabilities(one) + calibration.floor for one in (scores, base))
        logits = values / _logarithmic_mean(*shares)
    else:
        logits = np.concatenate([0 * values, values], axis=2) if ensemble.n_classes == 2 else values
        logits = logits * ensemble.link_scale
    logits *= 1.0 if calibration is None else calibration.scale
    # Probabilities add up to 1, so the mean logit by these weights is what the softmax takes from each.
    weights = _logarithmic_mean(ensemble.probabilities(scores), start)
    logits -= (weights * logits).sum(axis=2, keepdims=True) / weights.sum(axis=2, keepdims=True)
    return weights * logits, start[0]


def _logarithmic_mean(first: Floats, second: Floats) -> Floats:
    """Of (rows, outputs) and (1, outputs), as (rows, 1, outputs)."""
    gap = np.maximum(abs(floored_log(first, 0) - floored_log(second, 0)), 1e-300)
    return (np.maximum(first, second) * -np.expm1(-gap) / gap)[:, None]
