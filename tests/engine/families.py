"""Seeded fits that between them take every path of the engine. They need NumPy alone.

python -m tests.engine.families record FILE     # keep this machine's results
python -m tests.engine.families compare FILE    # check another's against them
"""

import sys
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from arboleda.engine.explain.shapley import shapley_values
from arboleda.methods import fit_adaboost, fit_forest, fit_gradient_boosting, fit_histogram_boosting
from arboleda.methods.auto.fit import fit_auto
from arboleda.methods.auto.folds import Structure
from arboleda.methods.auto.recipes import Plan, Recipe
from arboleda.methods.losses import make_loss
from arboleda.methods.problem import Problem, new_seeds
from arboleda.methods.tree import TreeSettings, grow_tree


@dataclass(frozen=True)
class Table:
    """Made by arithmetic on uniform draws, so that every processor makes the same one."""

    n_rows: int = 1203
    weight_scale: float = 1.0
    target_scale: float = 1.0

    def draws(self, seed, *shape):
        return np.random.default_rng(seed).random((self.n_rows, *shape))

    @cached_property
    def X(self):
        X = self.draws(0, 6)
        X[:, 2], X[:, 3], X[:, 4] = (X[:, 2] * 5).round(), (X[:, 3] * 60).round(), X[:, 4] * (X[:, 4] > 0.8)
        return X

    @cached_property
    def with_gaps(self):
        return np.where(self.draws(1, 6) < 0.1, np.nan, self.X)

    @cached_property
    def mostly_zeros(self):
        return np.c_[self.X, self.draws(5, 30) * (self.draws(6, 30) < 0.1)]

    @cached_property
    def signal(self):
        return self.X[:, 0] * self.X[:, 2] + self.X[:, 3] % 3 + self.X[:, 4] + self.draws(2)

    def rows_for(self, model):
        return self.with_gaps if model.n_features == 6 else self.mostly_zeros

    def target(self, kind):
        if isinstance(kind, int):
            return self.signal.argsort().argsort() * kind // self.n_rows
        return (np.c_[self.signal, self.X[:, 1]] if kind == "pair" else self.signal) * self.target_scale

    def weights(self, kind):
        spread = {"equal": 0, "uneven": 3, "wild": 70}[kind]
        return np.ldexp(self.weight_scale, -(self.draws(3) * spread).astype(int))


def _fit(fit, target, weights="uneven", X="X", **settings):
    return lambda table: fit(
        getattr(table, X), table.target(target), sample_weight=table.weights(weights), seed=0, **settings
    )


def _forest(target, **settings):
    return _fit(fit_forest, target, **{"n_estimators": 3, "max_features": 3} | settings)


def _boosting(target, **settings):
    return _fit(fit_gradient_boosting, target, n_estimators=30, **settings)


def _histogram(target, **settings):
    return _fit(
        fit_histogram_boosting, target, **{"max_iter": 8, "min_samples_leaf": 3, "n_threads": 2} | settings
    )


def _auto(target):
    def fit(table):
        problem = Problem.of(
            table.with_gaps, table.target(target), None, table.weights("uneven"), np.arange(6) == 3
        )
        recipe, loss = Recipe(5, 0.2, 4), make_loss(None, problem.n_classes)
        plan = Plan(4, 2, [recipe, replace(recipe, has_pairs=True)], recipe)
        return fit_auto(problem, [loss], Structure(np.zeros(6, np.int64)), plan, 0, 2).ensemble

    return fit


def _categories(target):
    def fit(table):
        y, is_categorical = table.target(target), np.isin(np.arange(6), [2, 3])
        problem = Problem.of(table.with_gaps, y, None, table.weights("uneven"), is_categorical)
        return grow_tree(problem, TreeSettings(), new_seeds(0, 1)[0])

    return fit


FAMILIES = {
    "forest of numbers": _forest("number", weights="equal"),
    "forest of two classes": _forest(2),
    "forest of nine classes": _forest(9),
    "forest of two outputs": _forest("pair"),
    "all features": _forest("number", max_features=None),
    "all features, classes": _forest(5, max_features=None, min_samples_leaf=3),
    "wild weights": _forest("number", weights="wild", bootstrap=False),
    "wild weights, classes": _forest(3, weights="wild", bootstrap=False),
    "missing values": _forest(2, X="with_gaps"),
    "extra trees": _forest("number", splitter="random"),
    "extra trees, missing values": _forest(4, X="with_gaps", splitter="random", weights="wild"),
    "entropy": _forest(4, criterion="entropy"),
    "error": _forest(3, criterion="error", max_depth=6),
    "poisson": _forest("number", criterion="poisson", min_samples_leaf=2),
    "absolute error": _forest("pair", criterion="absolute_error", max_depth=6),
    "monotonic": _forest("number", monotonic_cst=[1, 0, 1, 0, 0, -1]),
    "monotonic, classes": _forest(2, monotonic_cst=[1, 0, 1, 0, 0, -1], criterion="entropy"),
    "monotonic, medians": _forest("number", monotonic_cst=[1] * 6, criterion="absolute_error", max_depth=5),
    "leaf-wise": _forest("number", max_features=None, max_leaf_nodes=20),
    "pruned": _forest(3, ccp_alpha=0.002),
    "categories": _categories("number"),
    "categories, classes": _categories(5),
    "adaboost": _fit(fit_adaboost, 2, n_estimators=20),
    "adaboost, five classes": _fit(fit_adaboost, 5, n_estimators=20, max_depth=2),
    "adaboost, numbers": _fit(fit_adaboost, "number", n_estimators=5, max_depth=3),
    "boosting": _boosting("number"),
    "boosting, huber": _boosting("number", loss="huber", subsample=0.7),
    "boosting, quantile": _boosting("number", loss="quantile"),
    "boosting, two classes": _boosting(2, max_depth=5),
    "boosting, three classes": _boosting(3),
    "histogram": _histogram("number", weights="equal"),
    "histogram, two classes": _histogram(2, X="with_gaps", subsample=0.7, max_features=0.5),
    "histogram, three classes": _histogram(3, categorical=np.isin(np.arange(6), [2, 3])),
    "histogram, sparse": _histogram(2, X="mostly_zeros", max_depth=4, max_leaf_nodes=None),
    "histogram, constrained": _histogram(
        "number", monotonic_cst=[1, 0, 1, 0, 0, -1], interaction_cst="pairwise"
    ),
    "histogram, many levels": _histogram("number", categorical=np.arange(6) == 2, max_bins=3),
    "histogram, median": _histogram("number", loss="absolute_error"),
    "symmetric": _auto("number"),
    "symmetric, six classes": _auto(6),
}


def shape_of(model):
    """What the trees ask of a row, leaving out what they answer."""
    trees = model.trees
    cuts = np.where(trees.is_leaf, 0.0, trees.nodes["threshold"])
    return np.r_[trees.nodes["feature"], trees.nodes["jump"], trees.missing_left, cuts, trees.positions]


def results(table):
    found = {}
    for name, fit in FAMILIES.items():
        model = fit(table)
        X = table.rows_for(model)[:50]
        explained = shapley_values(
            model.scoring_trees, model.tree_weights, model.tree_columns, model.inputs(X[:9])
        )
        found[f"{name}: trees"] = shape_of(model)
        found[f"{name}: values"] = np.r_[model.scores(X).ravel(), explained.ravel(), model.importances()]
    return found


if __name__ == "__main__":
    action, path = sys.argv[1:]
    found = results(Table())
    if action == "record":
        np.savez(path, **found)
    else:
        # NumPy's own sums and logarithms round differently from one processor to another.
        for name, expected in np.load(path).items():
            tolerance = 0 if name.endswith("trees") else 1e-9
            np.testing.assert_allclose(found[name], expected, tolerance, tolerance, err_msg=name)
        print(f"{len(FAMILIES)} families gave the same trees.")
