"""Render node views as text, Graphviz DOT or Mermaid, escaping user-supplied names and values."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from rulewright.induce.tree.node_view import TreeNode
from rulewright.ruleset.ast import Value
from rulewright.ruleset.syntax.printer import (
    format_number,
    format_outcome,
    format_text,
    format_value,
)

_WRAP_WIDTH = 36  # Characters per label line.
LEAF_FILL = "#e8eef7"
_MERMAID_SPECIAL = re.compile(r"[^\w .,?=\[\]{}-]|\b_|_\b|(?<=www)\.", re.IGNORECASE)


def render_text(nodes: Sequence[TreeNode]) -> str:
    lines, prefixes = [], {nodes[0]: ("", "")}  # For the node's line and its descendants' lines.
    for node in nodes:
        prefix, indent = prefixes.pop(node)
        head = f"{prefix}[{node.number}] {node.condition or 'all rows'}"
        lines.append(f"{head} -> {format_value(node.label)}, {_format_rows(node)}")
        for child in node.children:
            connector, padding = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
            prefixes[child] = indent + connector, indent + padding
    return "\n".join(lines)


def render_dot(nodes: Sequence[TreeNode]) -> str:
    lines = ["digraph tree {", '  node [shape=box, fontname="Helvetica"];']
    lines.append('  edge [fontname="Helvetica", fontsize=11];')
    for node in nodes:
        style = "" if node.children else f', style="rounded,filled", fillcolor="{LEAF_FILL}"'
        lines.append(f"  n{node.number} [label={_quote_dot_label(format_caption(node))}{style}];")
        for child in node.children:
            label = _quote_dot_label(wrap_text(child.condition))
            lines.append(f"  n{node.number} -> n{child.number} [label={label}];")
    return "\n".join([*lines, "}\n"])


def render_mermaid(nodes: Sequence[TreeNode]) -> str:
    lines = ["flowchart TD"]
    for node in nodes:
        label = _quote_mermaid_label(format_caption(node))
        shape = f"[{label}]" if node.children else f"({label})"
        lines.append(f"  n{node.number}{shape}")
        for child in node.children:
            label = _quote_mermaid_label(wrap_text(child.condition))
            lines.append(f"  n{node.number} -->|{label}| n{child.number}")
    return "\n".join(lines) + "\n"


def format_trace_table(node: TreeNode, trace: Mapping[str, Mapping[str, Value]]) -> str:
    """Format one row of scores per column, and mark the columns that `node` tests."""
    title = f"[{node.number}] {node.condition or 'all rows'}, {_format_rows(node)}"
    if not trace:
        return f"{title}\nNo column can divide these rows."
    names = list(dict.fromkeys(name for scores in trace.values() for name in scores))
    table = [["column", *(name.replace("_", " ") for name in names)]]
    table += [
        [format_text(column), *(_format_score(name, scores.get(name)) for name in names)]
        for column, scores in trace.items()
    ]
    key_width, *widths = (max(map(len, row)) for row in zip(*table, strict=True))
    markers = ["", *("<- tested" * (column in node.columns) for column in trace)]
    lines = [
        "  ".join(
            [name.ljust(key_width), *map(str.rjust, row, widths, strict=True), suffix]
        ).rstrip()
        for (name, *row), suffix in zip(table, markers, strict=True)
    ]
    return "\n".join([title, *lines])


def _format_score(name: str, value: Value | None) -> str:
    if not isinstance(value, float) or name == "threshold":
        return "" if value is None else format_value(value)
    return f"{value:.4f}".removesuffix(".0000") if 0.001 <= value < 1e6 else f"{value:.3g}"


def _format_rows(node: TreeNode) -> str:
    rows = f"{format_number(node.rows)} row{'' if node.rows == 1 else 's'}"
    counts = tuple(node.counts.items())
    return f"{rows} {format_outcome(counts)}" if len(counts) > 1 else rows


def format_caption(node: TreeNode) -> list[str]:
    """Return the label lines: the tested columns or the prediction, then the row counts."""
    tested_columns = f"{', '.join(map(format_text, node.columns))}?"
    title = f"[{node.number}] {tested_columns if node.children else format_value(node.label)}"
    # NUL prevents a line break between a class and its count.
    rows = wrap_text(_format_rows(node).replace(": ", ":\0"))
    return [*wrap_text(title), *(line.replace("\0", " ") for line in rows)]


def wrap_text(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", _WRAP_WIDTH, break_long_words=False, break_on_hyphens=False)


def _quote_dot_label(lines: list[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'


def _quote_mermaid_label(lines: list[str]) -> str:
    """Escape special characters: Mermaid parses HTML, Markdown, icons and math in labels."""
    escaped = [_MERMAID_SPECIAL.sub(lambda match: f"#{ord(match[0])};", line) for line in lines]
    return '"' + "<br>".join(escaped) + '"'
