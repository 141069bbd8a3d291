"""A tree as a Matplotlib picture: a box for each node, and a question on each split."""

import textwrap
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from arboleda.formats.optional_imports import from_extra
from arboleda.formats.outline import Outline, Step, bracketed, check_count, number

_FONT_SIZE, _LARGEST_FONT = 10.0, 14.0
_PADDING, _COLUMN_GAP, _ROW_GAP = 0.45, 0.9, 2.8
"""In multiples of the font's size."""

_LARGEST_FIGURE = np.array([60.0, 40.0])
_LINE_LENGTH, _MOST_LEVELS = 32, 8
_INK, _LINES = "#1b1f23", "#6a737d"
_PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2")
"""Okabe and Ito's, which stay distinct with colour blindness."""


@dataclass(eq=False)
class _Box:
    step: Step
    children: list["_Box"] = field(default_factory=list)
    artist: Any = None
    size: Any = None
    x: float = 0.0


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: Literal["all", "root", "none"] = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int | None = 3,
    ax: Any = None,
    fontsize: float | None = None,
    fill_colors: Any = None,
    show_missing: bool | None = None,
) -> list[Any]:
    """Draw a fitted tree and return its boxes, root first. Arguments are those of scikit-learn's `plot_tree`.

    It draws on `ax`, else on the current figure, else on a new figure of the size that the tree needs.
    Names default to those that the tree was fitted with. For `show_missing`, see `export_text`.
    """
    precision = 3 if precision is None else precision
    check_count("precision", precision)
    check_count("max_depth", 0 if max_depth is None else max_depth)
    if label not in ("all", "root", "none"):
        raise ValueError(f"label must be 'all', 'root' or 'none', not {label!r}.")
    given_names = None if isinstance(class_names, bool) else class_names
    outline = Outline(decision_tree, "plot_tree", feature_names, given_names, show_missing)
    criterion = outline.exported.estimator.criterion if impurity else None
    caption = _Caption(outline, label, criterion, node_ids, proportion, precision, class_names is not False)
    from_extra("matplotlib", "plot")
    boxes = _boxes(outline, None if max_depth is None else max_depth + 1)
    nodes = [box.step.node for box in boxes]
    colors = _colors(outline, nodes, fill_colors) if filled else np.ones((len(boxes), 3))
    ax, may_resize = _axes(ax)
    for box, color in zip(boxes, colors, strict=True):
        is_cut_off = max_depth is not None and box.step.depth > max_depth
        box.artist = ax.annotate(
            "(...)" if is_cut_off else caption.text(box),
            (0, 0),
            xycoords="axes fraction",
            ha="center",
            va="top",
            color=_INK,
            fontsize=_FONT_SIZE,
            parse_math=False,
            usetex=False,
            annotation_clip=False,
            bbox={
                "boxstyle": f"{'round' if rounded else 'square'},pad={_PADDING}",
                "facecolor": "#eeeeee" if is_cut_off else color,
                "edgecolor": _LINES,
            },
        )
    _arrange(ax, boxes, fontsize, may_resize)
    return [box.artist for box in boxes]


@dataclass(frozen=True)
class _Caption:
    outline: Outline
    label: str
    criterion: str | None
    node_ids: bool
    proportion: bool
    precision: int
    shows_class: bool

    def text(self, box: _Box) -> str:
        outline, tree, node = self.outline, self.outline.tree, box.step.node
        is_labelled = self.label == "all" or (self.label == "root" and node == 0)
        lines = [f"{'node ' * is_labelled}#{outline.numbers[node]}"] if self.node_ids else []
        if box.children and (rule := box.children[0].step.rule) is not None:
            lines.append(rule.text(self._number, _MOST_LEVELS))
        facts = {} if self.criterion is None else {self.criterion: self._number(tree.impurity[node])}
        facts["samples"] = (
            f"{tree.n_rows[node] / tree.n_rows[0]:.1%}" if self.proportion else tree.n_rows[node]
        )
        facts["value"] = self._value(node)
        if outline.exported.classes and self.shows_class:
            facts["class"] = outline.class_name(node)
        lines += [f"{name} = {fact}" if is_labelled else str(fact) for name, fact in facts.items()]
        return "\n".join(_wrapped(line) for line in lines)

    def _value(self, node: int) -> str:
        if self.outline.exported.classes:
            scale = 1 if self.proportion else self.outline.tree.weight[node]
            items = [bracketed(map(self._number, shares * scale)) for shares in self.outline.shares(node)]
        else:
            items = [self._number(value) for value in self.outline.values[node]]
        return items[0] if len(items) == 1 else bracketed(items)

    def _number(self, value: float) -> str:
        text = number(value, self.precision)
        return text.rstrip("0").removesuffix(".") if "." in text and "e" not in text else text


def _wrapped(line: str) -> str:
    """Breaks fall between words, but not inside a comparison or "or missing"."""
    glued = line.replace("<= ", "<=\0").replace(" or missing", " or\0missing")
    return textwrap.fill(glued, _LINE_LENGTH, break_on_hyphens=False).replace("\0", " ")


def _colors(outline: Outline, nodes: list[int], fill_colors: Any) -> Any:
    """Each node's colour: its class's, paler as its lead shrinks; or for numbers, paler as they fall."""
    from matplotlib import colors

    values, classes = outline.values[nodes], outline.exported.classes
    n_colors = len(classes[0]) if len(classes) == 1 else 1
    if fill_colors is None:
        hues = [colors.hsv_to_rgb((k / n_colors, 0.7, 0.9)) for k in range(n_colors)]
        fill_colors = _PALETTE[:n_colors] if n_colors <= len(_PALETTE) else hues
    if len(fill_colors) != n_colors:
        raise ValueError(f"fill_colors must contain {n_colors} elements, got {len(fill_colors)}.")
    palette = np.array([colors.to_rgb(color) for color in fill_colors])
    if n_colors > 1:
        second, first = np.sort(values, axis=1)[:, -2:].T
        color, strength = palette[values.argmax(axis=1)], (first - second) / (1 - second)
    else:
        amounts = values[:, 0] if values.shape[1] == 1 else -outline.tree.impurity[nodes]
        color, strength = palette, (amounts - amounts.min()) / (np.ptp(amounts) or 1)
    return 1 - 0.75 * strength[:, None] * (1 - color)


def _axes(ax: Any) -> tuple[Any, bool]:
    """Cleared axes, and whether their figure is new."""
    is_new = False
    if ax is None:
        from matplotlib import pyplot

        is_new = not pyplot.get_fignums()
        ax = pyplot.gca()
    ax.clear()
    ax.set_axis_off()
    return ax, is_new


def _boxes(outline: Outline, last_depth: int | None) -> list[_Box]:
    boxes: list[_Box] = []
    path: list[_Box] = []
    for step in outline.steps(last_depth, "x[{}]"):
        boxes.append(_Box(step))
        path[step.depth :] = boxes[-1:]
        if step.depth:
            path[-2].children.append(boxes[-1])
    return boxes


def _arrange(ax: Any, boxes: list[_Box], fontsize: float | None, may_resize: bool) -> None:
    """Place the boxes in units of the font's size, then choose the font at which they fill the axes."""
    from matplotlib.collections import LineCollection

    figure = ax.get_figure(root=True)
    row_heights = np.zeros(max(box.step.depth for box in boxes) + 1)
    for box in boxes:
        box.size = box.artist.get_window_extent().size * 72 / figure.dpi / _FONT_SIZE + 2 * _PADDING
        row_heights[box.step.depth] = max(row_heights[box.step.depth], box.size[1])
    tops = _ROW_GAP / 4 + np.append(0, np.cumsum(row_heights + _ROW_GAP))
    extent = np.array([_spread(boxes), tops[-1] - _ROW_GAP * 3 / 4])
    if may_resize:
        inches = extent * (fontsize or _FONT_SIZE) / 72 / ax.get_position().size
        figure.set_size_inches(np.maximum(inches / max(1, *(inches / _LARGEST_FIGURE)), 1))
    room = ax.get_window_extent().size * 72 / figure.dpi
    fontsize = fontsize or max(min(*(room / extent), _LARGEST_FONT), 1.0)

    def place(box: _Box, below_top: float = 0.0) -> Any:
        return np.array(
            [box.x / extent[0], 1 - tops[box.step.depth] / extent[1] - below_top * fontsize / room[1]]
        )

    thickness = min(fontsize / 12, 1)
    for box in boxes:
        box.artist.xy = tuple(place(box, _PADDING))
        box.artist.set(position=box.artist.xy, fontsize=fontsize)
        box.artist.get_bbox_patch().set_linewidth(thickness)
    # An edge starts and ends behind its boxes, so that it stays attached if the axes grow.
    edges = [
        (place(box, _PADDING), place(box, box.size[1]), place(child), place(child, _PADDING))
        for box in boxes
        for child in box.children
    ]
    lines = LineCollection(edges, colors=_LINES, linewidths=thickness, transform=ax.transAxes)
    ax.add_collection(lines, autolim=False)
    for edge, answer, side in zip(edges, ("True  ", "  False"), ("right", "left"), strict=False):
        ax.text(
            *np.mean(edge[1:3], axis=0), answer, ha=side, va="bottom", size=fontsize, transform=ax.transAxes
        )


def _spread(boxes: list[_Box]) -> float:
    """Set each box's x so that sibling branches are as close as their outlines allow. Returns the width."""
    outlines: dict[_Box, Any] = {}
    for box in reversed(boxes):
        # For each level of the branch, how far it reaches to the left and right of its top.
        reach = np.array([[-0.5, 0.5]]) * (box.size[0] + _COLUMN_GAP)
        if box.children:
            left, right = (outlines.pop(child) for child in box.children)
            shared = min(len(left), len(right))
            half = (left[:shared, 1] - right[:shared, 0]).max() / 2
            box.children[0].x, box.children[1].x = -half, half
            both = np.column_stack([left[:shared, 0] - half, right[:shared, 1] + half])
            reach = np.concatenate([reach, both, left[shared:] - half, right[shared:] + half])
        outlines[box] = reach
    whole = outlines[boxes[0]]
    boxes[0].x = -whole.min()
    for box in boxes:
        for child in box.children:
            child.x += box.x
    return float(np.ptp(whole))
