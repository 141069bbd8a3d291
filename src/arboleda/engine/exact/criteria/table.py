"""The criteria, and the formulas that the grower asks of them.

To add one, write a module beside this and give it a row in `CRITERIA`. Of the formulas below, it needs
`score_cuts`, and `class_loss` for classes or `output_loss` for numbers. Each takes, by name, only the
arguments that it uses.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from arboleda.engine.exact.criteria import absolute_error, deviance, misclassification, squared_error
from arboleda.engine.exact.criteria.traits import Criterion
from arboleda.engine.exact.node import Node
from arboleda.engine.exact.sample import Sample
from arboleda.engine.exact.split.bounds import Bounds
from arboleda.engine.exact.split.cuts import Cuts
from arboleda.engine.exact.split.histogram import Histogram
from arboleda.engine.runtime.arrays import Floats
from arboleda.engine.runtime.compiler import Function, switch
from arboleda.engine.runtime.lanes import Lanes


class Definition(NamedTuple):
    formulas: ModuleType
    is_for_classes: bool
    is_additive: bool = True
    is_quadratic: bool = False
    impurity_unit: float = 1.0
    """What the loss is divided by to give the impurity that scikit-learn reports."""
    fallback: str | None = None
    """The criterion that chooses where this one sees no gain in any cut."""
    check_targets: Callable[[Floats], None] | None = None
    needs_positive_sums: bool = False

    @property
    def takes_several_outputs(self) -> bool:
        return hasattr(self.formulas, "output_loss")

    def for_kernels(self) -> Criterion:
        return Criterion(
            formulas=FORMULAS.index(self.formulas),
            is_additive=self.is_additive,
            has_direct_gain=hasattr(self.formulas, "channel_gain"),
            is_squared_error=self.formulas is squared_error,
            is_quadratic=self.is_quadratic,
            needs_positive_sums=self.needs_positive_sums,
        )


_ENTROPY = Definition(deviance, is_for_classes=True, impurity_unit=math.log(2))

CRITERIA = {
    "gini": Definition(squared_error, is_for_classes=True, is_quadratic=True),
    "entropy": _ENTROPY,
    "log_loss": _ENTROPY,
    # The first of many cuts that gain nothing would peel off one row at a time.
    "error": Definition(misclassification, is_for_classes=True, fallback="gini"),
    "squared_error": Definition(squared_error, is_for_classes=False, is_quadratic=True),
    "absolute_error": Definition(absolute_error, is_for_classes=False, is_additive=False),
    "poisson": Definition(
        deviance, is_for_classes=False, check_targets=deviance.check_counts, needs_positive_sums=True
    ),
}
FORMULAS = list(dict.fromkeys(definition.formulas for definition in CRITERIA.values()))


def criterion_names(for_classes: bool) -> list[str]:
    """The first is the default."""
    return [name for name, definition in CRITERIA.items() if definition.is_for_classes == for_classes]


def _by_criterion(formula: Function) -> Function:
    return switch(formula, [getattr(module, formula.__name__, None) for module in FORMULAS])


@_by_criterion
def class_loss(formulas: int, node: Node) -> float:
    """For classes: the loss of a node, from the `totals` and `means` of its two or more classes."""
    raise NotImplementedError


@_by_criterion
def output_loss(
    formulas: int, node: Node, channel: int, targets: Floats, origin: float, offset: float
) -> tuple[float, float]:
    """For numbers: set a channel's `residuals` and their total, and return its loss and its prediction.

    The targets' mean is origin + offset. Classes with several outputs come as numbers, each 0 or 1.
    """
    raise NotImplementedError


@_by_criterion
def score_cuts(
    formulas: int,
    criterion: Criterion,
    node: Node,
    sample: Sample,
    histogram: Histogram,
    cuts: Cuts,
    bounds: Bounds,
) -> None:
    """Set `cuts.gain` for the cut after each bin. The weights on each side are already in `cuts`."""
    raise NotImplementedError


@_by_criterion
def channel_gain(
    formulas: int, criterion: Criterion, node: Node, channel: int, sums: Lanes, side_weight: Lanes
) -> Lanes:
    """Optional, for speed in small nodes: a channel's term in cuts' gains, from its sums on one side."""
    raise NotImplementedError


@_by_criterion
def total_gain(formulas: int, node: Node, terms: Lanes, side_weight: Lanes) -> Lanes:
    """With `channel_gain`: the gains of the cuts, from the sum of its terms."""
    raise NotImplementedError
