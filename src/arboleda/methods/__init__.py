"""The learning methods as plain functions on NumPy arrays. They need NumPy alone."""

from arboleda.methods.bagging import fit_forest
from arboleda.methods.ensemble import Ensemble
from arboleda.methods.tree import fit_tree

__all__ = ["Ensemble", "fit_forest", "fit_tree"]
