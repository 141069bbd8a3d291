"""Estimators that are made of others."""

from bisect import bisect
from collections.abc import Iterator
from typing import Any, ClassVar

from arboleda.estimators.common.attributes import fitted
from arboleda.estimators.common.base import Estimator
from arboleda.estimators.tree import Tree


class Composite(Estimator):
    """A sequence of its `estimators_`, as scikit-learn's ensembles are."""

    templates_ = fitted[list[tuple[int, Tree]]]()
    """The members' parameters, which a warm start may change.

    For each fit, the index of its first member or round, and an unfitted tree.
    """
    fingerprint_ = fitted[int | None]()
    """A checksum of the training table."""

    estimator_params: ClassVar[tuple[str, ...]] = ()
    """The parameters that the ensemble hands to its members."""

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

    def _new_template(self) -> Tree:
        """An unfitted tree with the parameters that the next members get."""
        raise NotImplementedError

    @property
    def _templates(self) -> list[tuple[int, Tree]]:
        return vars(self).get("templates_") or [(0, self._new_template().set_params(random_state=None))]

    def _template_of(self, index: int) -> Tree:
        templates = self._templates
        return templates[bisect(templates, index, key=lambda pair: pair[0]) - 1][1]

    def _record_template(self, n_earlier: int, seed: int | None = None) -> None:
        template = self._new_template()
        template.random_state = seed
        self.templates_ = [*(self._templates if n_earlier else ()), (n_earlier, template)]

    def _check_room_to_grow(self, n_kept: int, n_wanted: int) -> None:
        if n_kept > n_wanted:
            raise ValueError(
                f"n_estimators={n_wanted} must be larger or equal to len(estimators_)={n_kept} "
                "when warm_start==True."
            )
