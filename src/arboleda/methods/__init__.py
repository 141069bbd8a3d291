"""The learning methods as plain functions on NumPy arrays. They need NumPy alone."""

from arboleda.methods.adaboost import fit_adaboost
from arboleda.methods.bagging import fit_forest
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.gradient_boosting import fit_gradient_boosting
from arboleda.methods.histogram_boosting import fit_histogram_boosting
from arboleda.methods.tree import fit_tree

__all__ = [
    "Ensemble",
    "fit_adaboost",
    "fit_forest",
    "fit_gradient_boosting",
    "fit_histogram_boosting",
    "fit_tree",
]
