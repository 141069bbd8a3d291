"""A tree's rules as indented text."""

from typing import Any

from arboleda.formats.outline import Outline, bracketed, check_count, number


def export_text(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int | None = 3,
    decimals: int | None = 2,
    show_weights: bool = False,
    show_missing: bool | None = None,
) -> str:
    """The rules of a fitted tree, laid out as scikit-learn's `export_text` does.

    Names default to those that the tree was fitted with. `show_missing` adds "or missing" to the branch
    that missing values take: always, never, or by default in columns where the tree learned their way.
    """
    spacing, decimals = 3 if spacing is None else spacing, 2 if decimals is None else decimals
    check_count("spacing", spacing, 1)
    check_count("decimals", decimals)
    check_count("max_depth", 0 if max_depth is None else max_depth)
    outline = Outline(decision_tree, "export_text", feature_names, class_names, show_missing)
    last_depth = None if max_depth is None else max_depth + 1
    lines: list[tuple[int, str]] = []
    for step in outline.steps(last_depth, "feature_{}"):
        if step.rule is not None:
            lines.append((step.depth - 1, step.rule.text(lambda value: number(value, decimals))))
        if outline.jumps[step.node] == 0:
            lines.append((step.depth, _prediction(outline, step.node, decimals, show_weights)))
        elif step.depth == last_depth:
            lines.append((step.depth, f"truncated branch of depth {_levels_from(outline.jumps, step.node)}"))
    return "".join(f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} {text}\n" for depth, text in lines)


def _prediction(outline: Outline, node: int, decimals: int, show_weights: bool) -> str:
    if not outline.exported.classes:
        return "value: " + bracketed(number(value, decimals) for value in outline.values[node])
    weights = [
        bracketed(number(share * outline.tree.weight[node], decimals) for share in shares)
        for shares in outline.shares(node)
    ]
    before = f"weights: {weights[0] if len(weights) == 1 else bracketed(weights)} " if show_weights else ""
    return f"{before}class: {outline.class_name(node)}"


def _levels_from(jumps: list[int], top: int) -> int:
    nodes, n_levels = [top], 0
    while nodes:
        nodes = [node + jumps[node] + side for node in nodes if jumps[node] for side in (0, 1)]
        n_levels += 1
    return n_levels
