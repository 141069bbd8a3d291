"""Estimators that use every core unless they are told otherwise, as other boosting libraries do."""

import os
from typing import Any, ClassVar

import joblib

from arboleda.estimators.common.base import Estimator
from arboleda.estimators.common.parameters import PARAMETERS, Parameter

_FEW_WALKS = 20_000
"""Of a row through a tree. Counting the cores would take as long as these do."""


class OnEveryCore(Estimator):
    n_jobs: int | None

    _own_parameters: ClassVar[dict[str, Parameter]] = {
        "n_jobs": PARAMETERS["n_jobs"]._replace(
            meaning="Threads. None is every core, or what joblib.parallel_config or OMP_NUM_THREADS says, "
            "and one inside a parallel search. Results do not vary."
        ),
    }

    def _threads_for(self, X: Any) -> int:
        return 1 if X.shape[0] * len(self.ensemble_) <= _FEW_WALKS else super()._threads_for(X)

    def _n_threads(self) -> int:
        if self.n_jobs is not None:
            return super()._n_threads()
        backend, configured = joblib.parallel.get_active_backend()
        if backend.nesting_level:
            return 1
        if configured is not None:
            return super()._n_threads()
        # Dask's workers and batch schedulers set this, and other boosting libraries obey it.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return max(int(limit), 1) if limit.isdecimal() else joblib.cpu_count()
