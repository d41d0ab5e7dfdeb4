"""An outline of nested items, and its rendering as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class OutlineItem:
    text: str
    items: Sequence[OutlineItem] = ()
    mark: str = ""  # Such as "1." or "-".


def number_items(items: Iterable[OutlineItem]) -> list[OutlineItem]:
    return [OutlineItem(item.text, item.items, f"{n}.") for n, item in enumerate(items, 1)]


def render_outline(items: Iterable[OutlineItem]) -> str:
    return "\n\n".join([_render_item(item, "\n") for item in items])


def _render_item(item: OutlineItem, line_break: str) -> str:
    """`line_break` includes the indentation of `item`."""
    text = f"{item.mark} {item.text}" if item.mark else item.text
    if item.items:
        line_break += "".ljust(len(item.mark) + 1) if item.mark else "  "
        for child in item.items:
            text += line_break + _render_item(child, line_break)
    return text
