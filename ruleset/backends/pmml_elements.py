"""Format XML elements as strings, which is faster than an ElementTree on large rule sets."""

import re
from collections.abc import Iterable
from html import escape

from rulewright.ruleset.ast import Value
from rulewright.ruleset.backends.common import check_text

_INVALID_XML_CHARACTERS = "[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_MAY_NEED_ESCAPING = re.compile(r"[^\w.+-]")


def escape_xml(value: Value) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if not _MAY_NEED_ESCAPING.search(text):
        return text
    check_text(text, _INVALID_XML_CHARACTERS, "PMML")
    return re.sub("[\t\n\r]", lambda space: f"&#{ord(space[0])};", escape(text))


def format_xml(tag: str, /, *children: str, **attributes: Value) -> str:
    start_tag = tag + "".join([f' {key}="{escape_xml(v)}"' for key, v in attributes.items()])
    return f"<{start_tag}>{''.join(children)}</{tag}>" if children else f"<{start_tag}/>"


def format_section(tag: str, children: Iterable[str], /, **attributes: Value) -> str:
    """An element with each child on a separate, indented line."""
    lines = "".join(f"\n{child}" for child in children).replace("\n", "\n  ")
    return format_xml(tag, lines, "\n", **attributes)
