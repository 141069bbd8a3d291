"""The log loss and its first two derivatives, in one pass over the rows."""

import numpy as np

from arboleda.engine.arrays import Floats
from arboleda.engine.compiler import kernel
from arboleda.engine.lanes import WIDTH, exp, load, log, magnitude, maximum, splat, store, where


def softmax_slopes(classes: Floats, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's loss, then the negative gradient and the hessian, shaped like `scores`, (columns, rows).

    A single column is the log odds of class 1, and its loss is doubled into a deviance.
    """
    n_columns, n = scores.shape
    if n < WIDTH:
        repeated = np.arange(WIDTH) % n
        losses, descent, curvature = softmax_slopes(classes[repeated], scores.take(repeated, axis=1))
        return losses[:n], descent[:, :n].copy(), curvature[:, :n].copy()
    losses, descent, curvature = np.empty(n), np.empty(scores.shape), np.empty(scores.shape)
    _fill_slopes(classes, scores.ravel(), n_columns, losses, descent.ravel(), curvature.ravel())
    return losses, descent, curvature


@kernel
def _fill_slopes(
    classes: Floats, scores: Floats, n_columns: int, losses: Floats, descent: Floats, curvature: Floats
) -> None:
    n, is_binary = len(classes), n_columns == 1
    for start in range(0, n, WIDTH):
        # The last vector overlaps the one before it, rather than run past the end.
        i = min(start, n - WIDTH)
        column_of_class, top = load(classes, i) - int(is_binary), splat(0.0 if is_binary else -np.inf)
        for column in range(n_columns):
            top = maximum(top, load(scores, column * n + i))
        all_odds, own_score = splat(0.0), splat(0.0)
        if is_binary:
            # One of the two classes has odds of 1.
            score = load(scores, i)
            lesser_odds = exp(0.0 - magnitude(score))
            store(descent, i, where(score > 0.0, 1.0, lesser_odds))
            all_odds, own_score = lesser_odds + 1.0, where(column_of_class == 0.0, score, 0.0)
        for column in range(0 if is_binary else n_columns):
            score = load(scores, column * n + i)
            odds = exp(score - top)
            store(descent, column * n + i, odds)
            all_odds, own_score = all_odds + odds, where(column_of_class == column, score, own_score)
        store(losses, i, (log(all_odds) + (top - own_score)) * (2.0 if is_binary else 1.0))
        per_odds = 1.0 / all_odds
        for column in range(n_columns):
            probability = load(descent, column * n + i) * per_odds
            store(descent, column * n + i, where(column_of_class == column, 1.0, 0.0) - probability)
            store(curvature, column * n + i, probability * (1.0 - probability))
