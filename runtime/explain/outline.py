"""Show an outline as text, or as HTML in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

from rulewright.ruleset.explain.portable.outline import OutlineItem as OutlineItem
from rulewright.ruleset.explain.portable.outline import render_outline


class OutlineRenderable:
    def outline(self) -> list[OutlineItem]:
        raise NotImplementedError

    def __str__(self) -> str:
        return render_outline(self.outline())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return render_outline_html(self.outline())


def render_outline_html(items: Iterable[OutlineItem]) -> str:
    sections = (f"<b>{escape(item.text)}</b>{_render_items(item.items)}" for item in items)
    return wrap_verbatim("".join(f'<div style="margin:.6em 0">{html}</div>' for html in sections))


def wrap_verbatim(html: str) -> str:
    """Preserve whitespace, and stop a notebook from typesetting text between `$` signs."""
    style = "white-space:pre-wrap"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{html}</div>'


def _render_items(items: Sequence[OutlineItem]) -> str:
    rows = (
        '<div style="display:flex;gap:.4em;margin:.15em 0 0 .8em">'
        '<span style="flex:none">'
        f"{'&bull;' if item.mark == '-' else item.mark}</span>"
        f"<div>{escape(item.text)}{_render_items(item.items)}</div></div>"
        for item in items
    )
    return "".join(rows)
