"""Derive the types of inputs from allowed values, and from the table columns that test them."""

import re
from typing import Any
from xml.etree.ElementTree import Element

from rulewright.ruleset.ast import BOOLEAN, Type
from rulewright.ruleset.formats.dmn.document import Document, ItemType, get_text
from rulewright.ruleset.formats.dmn.translator import Translator
from rulewright.ruleset.formats.dmn.values import get_constant

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_STRING_LIST = re.compile(rf"{_STRING.pattern}(?:\s*,\s*{_STRING.pattern})*")


def convert_constraint(translator: Translator, item_type: ItemType) -> Type | None:
    """The category or closed range that has just the allowed values, if there is one."""
    nodes = translator.parser.parse_tests(item_type.constraint)
    if all(node[0] == "literal" and isinstance(node[1], str) for node in nodes):
        return Type("category", tuple(dict.fromkeys(node[1] for node in nodes)))
    match nodes:
        case [("interval", "[", *ends, "]")] if item_type.kind not in (None, "text", "boolean"):
            low, high = (get_constant(translator.translate(end, {})) for end in ends)
            if low is not None and type(low) is type(high) and low <= high:
                return Type(item_type.kind, low=low, high=high)
    return None


def infer_column_types(translator: Translator, document: Document) -> dict[str, Type]:
    """By input expression. Camunda's models declare types only on the columns."""
    columns: dict[str, list[tuple[Element, int, Element]]] = {}
    for table in document.root.iter("decisionTable"):
        for index, column in enumerate(table.findall("input")):
            text = get_text(column.find("inputExpression"))
            columns.setdefault(text, []).append((table, index, column))
    types: dict[str, Type] = {}
    for text, uses in columns.items():
        kinds = (document.resolve_type(column.find("inputExpression")).kind for *_, column in uses)
        if (kind := next(filter(None, kinds), None)) is None:
            continue
        types[text] = BOOLEAN if kind == "boolean" else Type(kind)
        if kind == "date" and any("date and time(" in entry for entry in _collect_entries(uses)):
            types[text] = Type("datetime")  # Camunda 7 calls a timestamp `date`.
        elif kind == "text" and (values := _find_input_values(document, text, uses)):
            types[text] = convert_constraint(translator, ItemType(kind, values)) or types[text]
    return types


def _collect_entries(uses: list[Any]) -> set[str]:
    return {
        get_text(entry)
        for table, index, _ in uses
        for rule in table.findall("rule")
        for entry in rule.findall("inputEntry")[index : index + 1]
    }


def _find_input_values(document: Document, name: str, uses: list[Any]) -> str:
    """The columns' common input values, if the model distinguishes no other value of `name`."""
    values, *others = {get_text(column.find("inputValues")) for *_, column in uses}
    if others or not _STRING_LIST.fullmatch(values):
        return ""
    listed, entries = set(_STRING.findall(values)), _collect_entries(uses) - {"", "-"}
    if not all(
        _STRING_LIST.fullmatch(entry.removeprefix("not(").removesuffix(")"))
        and listed.issuperset(_STRING.findall(entry))
        for entry in entries
    ):
        return ""
    root_name = name.partition(".")[0]
    texts = [
        text.strip() for e in document.root.iter("text") if root_name in (text := e.text or "")
    ]
    references = [t for t in texts if name in _STRING.sub("", t) or t == root_name]
    return values if len(references) == len(uses) else ""
