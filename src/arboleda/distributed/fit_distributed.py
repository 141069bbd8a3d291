"""`fit_distributed`."""

from typing import Any, TypeVar

from distributed import Client

from arboleda.distributed.cluster import connected
from arboleda.distributed.parts import fit_in_parts
from arboleda.distributed.pieces import pieces_of
from arboleda.distributed.remote_trees import grower_on
from arboleda.estimators.common.lazy import is_lazy
from arboleda.estimators.common.parallel_ensemble import Bagged
from arboleda.estimators.interface.forest_fit import fit_with
from arboleda.estimators.interface.unfitted_model import has_other_learner, has_own_fit, is_boosted

Model = TypeVar("Model", bound=Bagged)


def fit_distributed(
    model: Model,
    X: Any,
    y: Any,
    client: Client | str,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    n_parts: int | None = None,
) -> Model:
    """Fit a forest, extra trees or bagged trees on a Dask cluster, and return it.

    Parameters
    ----------
    X : a table in memory, which gives exactly the model of `model.fit`; or a Dask frame or array, whose rows
        are shuffled among parts so that each tree grows on one part.
    y, sample_weight, groups : as for `fit`. With a Dask X they may be Dask collections too.
    client : a `distributed.Client`, or a scheduler's address.
    n_parts : how many parts a Dask X is divided into; by default, as few as the workers' memory allows.
    """
    check_distributable(model)
    if n_parts is not None and not is_lazy(X):
        raise ValueError("n_parts is for a Dask frame or array. A table in memory is not divided.")
    with connected(client) as cluster:
        if is_lazy(X):
            with cluster.client.as_current():
                pieces = pieces_of(X, y, sample_weight, groups)
            fit_in_parts(cluster, model, pieces, n_parts)
            return model
        return fit_with(grower_on(cluster), model, X, y, sample_weight, groups)


def check_distributable(model: Any, name: str | None = None) -> None:
    name = name or type(model).__name__
    if is_boosted(model):
        raise ValueError(
            f"{name} cannot be fitted on a cluster: in boosting each tree corrects the ones before it on "
            "every row, so the trees cannot grow at the same time. Use a forest, or fit it on one machine."
        )
    if not isinstance(model, Bagged):
        raise ValueError(
            "A cluster shares out the trees of Arboleda's forests, extra trees and bagged trees, "
            f"and {name} is none of these."
        )
    if has_other_learner(model):
        learner = type(model.get_params()["estimator"]).__name__
        raise ValueError(f"A cluster bags trees only, and this {name} has a {learner}.")
    if has_own_fit(model):
        raise ValueError(
            f"{name} has a fit method of its own, which a cluster would not run. "
            "Prepare the table first, and pass one of Arboleda's own classes."
        )
