"""A forest's fit in steps, for a caller that grows the trees in its own way."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arboleda.estimators.common.parallel_ensemble import Bagged, ForestGrower, Job
from arboleda.methods.ensemble import Ensemble

__all__ = ["ForestFit", "ForestGrower", "Job", "fit_with", "forest_fit"]


class ForestFit:
    """`prepare`, grow the job's trees, and `finish`. Parameters and attributes may be set on `model`."""

    def __init__(self, draft: Bagged) -> None:
        self.model: Any = draft

    @property
    def n_threads(self) -> int:
        return self.model._n_threads()

    def prepare(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Job:
        """Check and encode the table, and draw the trees' seeds."""
        return self.model._prepare(X, y, sample_weight, groups)

    def finish(self, job: Job, forest: Ensemble) -> None:
        """Keep the trees, and score them out of bag if the model asks for that."""
        self.model._keep(forest)
        self.model._finish(job)


@contextmanager
def forest_fit(model: Bagged) -> Iterator[ForestFit]:
    """The fit works on a draft, whose state `model` takes only if the block ends well."""
    with model._draft() as draft:
        yield ForestFit(draft)


def fit_with(
    grower: ForestGrower, model: Bagged, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> Any:
    """What `model.fit` does and returns, but with the trees grown by `grower`."""
    model._fit_members(X, y, sample_weight, groups, grower=grower)
    return model
