"""Draw node views as SVG, so that a notebook shows a tree without Graphviz."""

from collections.abc import Iterator, Sequence
from html import escape

from rulewright.induce.tree.node_view import TreeNode
from rulewright.induce.tree.rendering import LEAF_FILL, format_caption, wrap_text

MAX_NODES = 200  # Deeper levels are omitted.
_CHARACTER_WIDTH, _LINE_HEIGHT, _PADDING, _LEVEL_GAP = 7.3, 15, 8, 30  # In pixels.


def render_svg(nodes: Sequence[TreeNode]) -> str:
    """Leaves are laid out from left to right, and a parent is centered over its children."""
    depths = sorted(node.depth for node in nodes)
    max_depth = max(1, depths[MAX_NODES] - 1) if len(nodes) > MAX_NODES else depths[-1]
    lines = {node: _list_lines(node, max_depth) for node in nodes if node.depth <= max_depth}
    children = {node: node.children if node.depth < max_depth else () for node in lines}
    widths = {node: max(map(len, lines[node])) * _CHARACTER_WIDTH + 2 * _PADDING for node in lines}
    spans: dict[TreeNode, float] = {}  # The width of each subtree.
    for node in reversed(lines):
        spans[node] = max(widths[node] + _PADDING, sum(spans[child] for child in children[node]))
    level_height = max(map(len, lines.values())) * _LINE_HEIGHT + _PADDING + _LEVEL_GAP
    centers, elements = {nodes[0]: spans[nodes[0]] / 2}, []
    for node in lines:
        x, y = centers[node], node.depth * level_height + 1
        height = len(lines[node]) * _LINE_HEIGHT + _PADDING
        left = x - sum(spans[child] for child in children[node]) / 2
        for child in children[node]:
            centers[child], left = left + spans[child] / 2, left + spans[child]
            path = f"M{x:.1f} {y + height}V{y + level_height - _LEVEL_GAP / 2}H{centers[child]:.1f}"
            elements.append(f'<path d="{path}V{y + level_height}" fill="none" stroke="#98a2b0"/>')
        elements += _render_box(node, lines[node], x, y, widths[node], height)
    width, height = round(spans[nodes[0]]), (max_depth + 1) * level_height - _LEVEL_GAP + 2
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="monospace" font-size="12" text-anchor="middle" fill="#1b2430">'
        f"{''.join(elements)}</svg>"
    )


def _list_lines(node: TreeNode, max_depth: int) -> list[str]:
    is_truncated = node.depth == max_depth and bool(node.children)
    return [*wrap_text(node.condition), *format_caption(node), *["..."] * is_truncated]


def _render_box(
    node: TreeNode, lines: list[str], x: float, y: float, width: float, height: float
) -> Iterator[str]:
    yield (
        f'<rect x="{x - width / 2:.1f}" y="{y}" width="{width:.1f}" height="{height}" rx="4"'
        f' fill="{"#fff" if node.children else LEAF_FILL}" stroke="#98a2b0"/>'
    )
    condition_line_count = len(wrap_text(node.condition))
    for number, line in enumerate(lines, 1):
        style = ' font-weight="bold"' * (number <= condition_line_count)
        yield f'<text x="{x:.1f}" y="{y + number * _LINE_HEIGHT}"{style}>{escape(line)}</text>'
