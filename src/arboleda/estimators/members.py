"""Estimators that are made of others."""

from collections.abc import Iterator
from typing import Any

from arboleda.estimators.base import Estimator


class Composite(Estimator):
    """A sequence of its `estimators_`, as scikit-learn's ensembles are."""

    @property
    def estimators_(self) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True

    def _check_room_to_grow(self, n_kept: int, n_wanted: int) -> None:
        if n_kept > n_wanted:
            raise ValueError(
                f"n_estimators={n_wanted} must be larger or equal to len(estimators_)={n_kept} "
                "when warm_start==True."
            )
