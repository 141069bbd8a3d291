"""Small seeded tables for the questions to be asked about."""

import numpy as np
import pandas as pd


def numbers(n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    return X, 2 * X[:, 0] + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=n)


def classes(n_classes, n=300, seed=0):
    X, y = numbers(n, seed)
    codes = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return X, np.array(["ash", "elm", "fir", "oak"])[codes]


def mixed(n=300, seed=0):
    """A frame with text, gaps and infinity."""
    X, y = numbers(n, seed)
    rng = np.random.default_rng(seed + 1)
    level = rng.integers(8, size=n)
    X[rng.random(X.shape) < 0.1] = np.nan
    X[:3, 0] = np.inf
    frame = pd.DataFrame(X[:, :3], columns=["size", "age", "depth"])
    frame["soil"] = pd.Series([f"s{k}" for k in level]).mask(rng.random(n) < 0.05)
    return frame, y + 2 * (level % 3)
