"""One tree in words: its nodes from the top, and the rule that leads to each. Text and pictures share it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from arboleda.engine.structure import depths_and_preorder
from arboleda.estimators.interface.unfitted_model import is_auto
from arboleda.formats.exported_model import ExportedModel
from arboleda.messages.quoting import spelled_out
from arboleda.table.date_columns import as_dates, date_text


@dataclass(frozen=True)
class Rule:
    """What is true of the rows that take one branch."""

    column: str
    relation: str
    threshold: float | None = None
    levels: Sequence[str] | None = None
    or_missing: bool = False
    is_date: bool = False

    def text(self, spell: Callable[[float], str], most_levels: int | None = None) -> str:
        words = [self.column, self.relation]
        if self.threshold is not None:
            words.append(date_text(as_dates(self.threshold)) if self.is_date else spell(self.threshold))
        if self.levels is not None:
            shown = list(self.levels[:most_levels])
            hidden = len(self.levels) - len(shown)
            words.append("{" + ", ".join(shown + [f"and {hidden} more"] * (hidden > 0)) + "}")
        return " ".join(words + ["or missing"] * self.or_missing)


@dataclass(frozen=True)
class Step:
    node: int
    depth: int
    rule: Rule | None
    """None at the root."""


@dataclass(frozen=True)
class _Reach:
    """Which values of a column get as far as a node. Levels are those with positions in (low, high]."""

    low: float = 0
    high: float = np.inf
    missing: bool = True


class Outline:
    def __init__(
        self, model: Any, caller: str, feature_names: Any, class_names: Any, show_missing: bool | None
    ) -> None:
        self.exported = exported = ExportedModel.of(model, caller)
        estimator = exported.estimator
        if is_auto(estimator):
            raise TypeError(
                f"{caller} shows one tree, and those of an {type(model).__name__} mean little alone. "
                "Use shap_values or partial_dependence, or fit a decision tree."
            )
        if not hasattr(estimator, "tree_"):
            member = "estimators_[0, 0]" if exported.ensemble.rule == "sum" else "estimators_[0]"
            raise TypeError(f"{caller} shows one tree. For a {type(model).__name__}, pass its {member}.")
        self.tree, n_features = exported.ensemble.trees, exported.ensemble.n_features
        self.values, self.numbers = exported.values(), depths_and_preorder(self.tree)[1]
        self.jumps: list[int] = self.tree.nodes["jump"].tolist()
        self._names = (
            exported.names if feature_names is None else _counted(feature_names, n_features, "feature")
        )
        # The trees of a forest predict codes, and keep the forest's labels beside them.
        labels = getattr(estimator, "labels_", exported.classes)
        by_output = labels if isinstance(labels, list) else [labels]
        self._class_names = [[spelled_out(label) for label in classes] for classes in by_output]
        if class_names is not None and len(exported.classes) == 1:
            self._class_names = [_counted(class_names, len(exported.classes[0]), "class")]
        self._orders = self.tree.orders(0)
        self._shows_missing = np.full(n_features, bool(show_missing))
        if show_missing is None:
            self._shows_missing[self._columns_that_met_missing()] = True

    def steps(self, max_depth: int | None, unnamed: str) -> Iterator[Step]:
        """Each node down to `max_depth`, before its left branch and then its right."""
        waiting: list[tuple[Step, dict[int, _Reach]]] = [(Step(0, 0, None), {})]
        while waiting:
            step, reaches = waiting.pop()
            yield step
            if self.jumps[step.node] == 0 or step.depth == max_depth:
                continue
            column = int(self.tree.nodes["feature"][step.node])
            name = unnamed.format(column) if self._names is None else spelled_out(self._names[column])
            for side in (1, 0):
                rule, reach = self._branch(step.node, side == 0, name, reaches.get(column, _Reach()))
                child = Step(step.node + self.jumps[step.node] + side, step.depth + 1, rule)
                waiting.append((child, reaches | {column: reach}))

    def shares(self, node: int) -> list[Any]:
        """For each output, the share of each class."""
        return [self.values[node, span] for span in self.exported.class_spans()]

    def class_name(self, node: int) -> str:
        ensemble = self.exported.ensemble
        if ensemble.n_classes:
            return self._class_names[0][ensemble.decide(self.values[None, node, -self.tree.width :])[0]]
        by_output = zip(self._class_names, self.shares(node), strict=True)
        names = [names[shares.argmax()] for names, shares in by_output]
        return bracketed(names)

    def _branch(self, node: int, is_left: bool, name: str, reach: _Reach) -> tuple[Rule, _Reach]:
        threshold, column, _ = self.tree.nodes[node].item()
        reach = replace(reach, missing=reach.missing and self.tree.missing_left[node] == is_left)
        if threshold == np.inf:
            return Rule(name, "is not missing" if is_left else "is missing"), reach
        or_missing = bool(reach.missing and self._shows_missing[column])
        if column not in self._orders:
            return Rule(
                name, "<=" if is_left else "> ", threshold, None, or_missing, column in self.exported.dates
            ), reach
        reach = replace(reach, high=threshold) if is_left else replace(reach, low=threshold)
        positions, levels = self._orders[column], self.exported.levels[column]
        codes = np.flatnonzero((positions > reach.low) & (positions <= reach.high))
        return Rule(name, "in", None, [_level(levels[code]) for code in codes.tolist()], or_missing), reach

    def _columns_that_met_missing(self) -> Any:
        """A split that met no missing value sends them to its heavier child; any other way was learned."""
        tree, splits = self.tree, np.flatnonzero(~self.tree.is_leaf)
        left, goes_left = splits + tree.nodes["jump"][splits], tree.missing_left[splits]
        to_lighter = tree.weight[left + ~goes_left] < tree.weight[left + goes_left] * (1 - 1e-9)
        return tree.nodes["feature"][splits[to_lighter | (tree.nodes["threshold"][splits] == np.inf)]]


def number(value: float, decimals: int) -> str:
    """With that many decimals, unless they would pass off a small number as 0 or spell out a huge one."""
    text = f"{value:.{decimals}f}"
    is_lost = decimals > 0 and value != 0 and float(text) == 0
    return f"{value:.{max(decimals, 1)}g}" if is_lost or abs(value) >= 1e16 else text


def bracketed(items: Any) -> str:
    return "[" + ", ".join(items) + "]"


def check_count(name: str, value: Any, least: int = 0) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def _level(level: object) -> str:
    text = spelled_out(int(level) if isinstance(level, float) and level.is_integer() else level)
    is_plain = text and text == text.strip() and not set(text) & set(",{}")
    return text if is_plain else f'"{text}"'


def _counted(names: Any, expected: int, kind: str) -> list[str]:
    if isinstance(names, str) or len(names) != expected:
        given = "one string" if isinstance(names, str) else len(names)
        raise ValueError(f"{kind}_names must contain {expected} elements, got {given}.")
    return [spelled_out(name) for name in names]
