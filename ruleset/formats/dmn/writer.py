"""Write DMN 1.3 XML: named nodes, the requirements between them, and a layered diagram."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, product
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rulewright.ruleset.formats.dmn.document import EXTENSION_NAMESPACE
from rulewright.ruleset.formats.dmn.feel_parser import KEYWORDS, FeelParser

_NAMESPACES = {
    "xmlns": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
    "xmlns:rulewright": EXTENSION_NAMESPACE,
}
_RESERVED_WORDS = KEYWORDS | {"return", "satisfies", "not"}
_FUNCTION_NAMES = {"abs", "ceiling", "contains", "count", "date", "exp", "floor", "log", "max"}
_FUNCTION_NAMES |= {"min", "sqrt", "sum", "time"}
_VALID_NAME = re.compile(r"[^\W\d]\w*(?:[ .-]\w+)*")
_INVALID_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_INTERVAL_OR_NULL = re.compile(r"([\[(].+\.\..+[\])]), null")
_MAX_SPLIT_ENTRIES = 4  # Each doubles the rows of its rule.
_WIDTH, _HEIGHT, _GAP = 180, 80, 60


class TableRule(NamedTuple):
    entries: dict[str, str]  # By input expression; any other input has `-`.
    outputs: Sequence[str]
    id: str | None = None
    because: str | None = None
    code: str | None = None


class OutputColumn(NamedTuple):
    name: str
    type_name: str
    values: str = ""


class Table(NamedTuple):
    hit_policy: str
    outputs: Sequence[OutputColumn]
    rules: Sequence[TableRule]
    defaults: Sequence[str] = ()


@dataclass
class _Node:
    element: Element
    level: int = 0
    requirements: dict[str, _Node] = field(default_factory=dict)  # By the requirement's id.


class ModelWriter:
    def __init__(self) -> None:
        self.type_names: dict[str, str] = {"true": "boolean"}  # By FEEL name or input expression.
        self._names: set[str] = set()
        self._nodes: dict[str, _Node] = {}
        self._item_definitions: list[Element] = []
        self._id_counts = Counter[str]()

    def create_name(self, name: str) -> str:
        """An unused FEEL name, which is `name` if that is valid."""
        if not _VALID_NAME.fullmatch(name) or _RESERVED_WORDS.intersection(re.split(r"\W", name)):
            name = re.sub(r"\W+", "_", name).strip("_")
            name = (
                name if _VALID_NAME.fullmatch(name) and name not in _RESERVED_WORDS else f"_{name}"
            )
        candidates = chain([name], (f"{name}_{n}" for n in count(2)))
        name = next(c for c in candidates if c not in self._names and c not in _FUNCTION_NAMES)
        self._names.add(name)
        return name

    def add_type(self, base_name: str, allowed_values: str = "", is_list: bool = False) -> str:
        """The name of an item definition, or `base_name` if none is needed."""
        if not (allowed_values or is_list):
            return base_name
        definition = self._create_definition(is_list)
        SubElement(definition, "typeRef").text = base_name
        if allowed_values:
            self._add_text(definition, "allowedValues", allowed_values)
        return definition.attrib["name"]

    def add_structure(self, columns: Sequence[OutputColumn], is_list: bool) -> str:
        definition = self._create_definition(is_list)
        for column in columns:
            component = self._add_child(definition, "itemComponent", name=column.name)
            SubElement(component, "typeRef").text = column.type_name
        return definition.attrib["name"]

    def add_node(
        self,
        name: str,
        type_name: str,
        logic: Table | str | None = None,
        description: str = "",
        /,
        **extensions: str | None,
    ) -> str:
        """Add a decision, or without `logic` an input. It may refer to earlier nodes."""
        tag = "inputData" if logic is None else "decision"
        node = _Node(element := Element(tag, id=self._create_id(tag), name=name))
        element.attrib |= {f"rulewright:{key}": text for key, text in extensions.items() if text}
        if description:
            SubElement(element, "description").text = description
        self._add_child(element, "variable", name=name, typeRef=type_name)
        if logic is not None:
            self._add_requirements(node, logic)
        if isinstance(logic, str):
            self._add_text(element, "literalExpression", logic)
        elif logic:
            self._add_table(element, logic)
        self._nodes[name] = node
        self.type_names.setdefault(name, type_name)
        return name

    def format_document(self, name: str, description: str) -> str:
        root = Element("definitions", _NAMESPACES, id="definitions", name=name)
        root.attrib |= {"namespace": f"{EXTENSION_NAMESPACE}:model", "exporter": "rulewright"}
        if description:
            SubElement(root, "description").text = description
        root.extend([*self._item_definitions, *(node.element for node in self._nodes.values())])
        self._add_diagram(SubElement(root, "dmndi:DMNDI"))
        indent(root)
        text = _INVALID_XML.sub("\ufffd", tostring(root, encoding="unicode"))
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'

    def _create_id(self, tag: str) -> str:
        self._id_counts[tag := tag.rpartition(":")[2]] += 1
        return f"{tag}_{self._id_counts[tag]}"

    def _create_definition(self, is_list: bool) -> Element:
        name = self._create_id("type")
        self._item_definitions.append(definition := Element("itemDefinition", id=name, name=name))
        definition.attrib |= {"isCollection": "true"} if is_list else {}
        return definition

    def _add_child(self, parent: Element, tag: str, **attributes: str) -> Element:
        return SubElement(parent, tag, {"id": self._create_id(tag), **attributes})

    def _add_text(self, parent: Element, tag: str, text: str, **attributes: str) -> None:
        SubElement(self._add_child(parent, tag, **attributes), "text").text = text

    def _add_requirements(self, node: _Node, logic: Table | str) -> None:
        parser = FeelParser([*self._names, "years and months duration"])
        names = {name for text in set(_iterate_texts(logic)) for name in parser.list_names(text)}
        for required in (other for name, other in self._nodes.items() if name in names):
            requirement = self._add_child(node.element, "informationRequirement")
            tag = "requiredInput" if required.element.tag == "inputData" else "requiredDecision"
            SubElement(requirement, tag, href=f"#{required.element.get('id')}")
            node.requirements[requirement.attrib["id"]] = required
            node.level = max(node.level, required.level + 1)

    def _add_table(self, parent: Element, table: Table) -> None:
        hit_policy, _, aggregation = table.hit_policy.partition(":")
        element = self._add_child(parent, "decisionTable", hitPolicy=hit_policy)
        element.attrib |= {"aggregation": aggregation} if aggregation else {}
        subjects = dict.fromkeys(text for rule in table.rules for text in rule.entries) or ["true"]
        inputs = sorted(subjects, key=lambda text: text == "true")
        for text in inputs:
            label = "other conditions" if text == "true" else text
            column = self._add_child(element, "input", label=label)
            self._add_text(column, "inputExpression", text, typeRef=self.type_names[text])
        for index, output in enumerate(table.outputs):
            column = self._add_child(element, "output", typeRef=output.type_name)
            if table.outputs[1:]:
                column.set("name", output.name)
            else:  # A single output takes the name of its decision.
                element.set("outputLabel", parent.attrib["name"])
            if output.values:
                self._add_text(column, "outputValues", output.values)
            if table.defaults:
                self._add_text(column, "defaultOutputEntry", table.defaults[index])
        for rule in chain.from_iterable(map(_split_null_entries, table.rules)):
            row = self._add_child(element, "rule")
            extensions = {"rulewright:name": rule.id, "rulewright:code": rule.code}
            row.attrib |= {key: text for key, text in extensions.items() if text}
            if rule.because:
                SubElement(row, "description").text = rule.because
            for text in inputs:
                self._add_text(row, "inputEntry", rule.entries.get(text, "-"))
            for text in rule.outputs:
                self._add_text(row, "outputEntry", text)

    def _add_diagram(self, parent: Element) -> None:
        """The inputs form the bottom row, and each decision lies above all that it requires."""
        diagram = self._add_child(parent, "dmndi:DMNDiagram", name="Decisions")
        nodes = list(self._nodes.values())
        row_sizes, column_indexes = Counter(node.level for node in nodes), Counter[int]()
        positions: dict[Element, tuple[int, int]] = {}
        for node in nodes:
            margin = (max(row_sizes.values()) - row_sizes[node.level]) * (_WIDTH + _GAP) // 2
            x = _GAP + margin + column_indexes[node.level] * (_WIDTH + _GAP)
            y = _GAP + (max(row_sizes) - node.level) * (_HEIGHT + 2 * _GAP)
            column_indexes[node.level] += 1
            positions[node.element] = x, y
            shape = self._add_child(
                diagram, "dmndi:DMNShape", dmnElementRef=node.element.attrib["id"]
            )
            SubElement(
                shape, "dc:Bounds", x=str(x), y=str(y), width=str(_WIDTH), height=str(_HEIGHT)
            )
        for node in nodes:
            for identifier, required in node.requirements.items():
                edge = self._add_child(diagram, "dmndi:DMNEdge", dmnElementRef=identifier)
                for end, offset in ((required, 0), (node, _HEIGHT)):
                    x, y = positions[end.element]
                    SubElement(edge, "di:waypoint", x=str(x + _WIDTH // 2), y=str(y + offset))


def _split_null_entries(rule: TableRule) -> Iterator[TableRule]:
    """Disjoint rows for an interval and for null, since pyDMNrules misreads `[1..2], null`."""
    matches = {key: _INTERVAL_OR_NULL.fullmatch(text) for key, text in rule.entries.items()}
    options = [[(key, match[1]), (key, "null")] for key, match in matches.items() if match]
    for entries in product(*options[:_MAX_SPLIT_ENTRIES]):
        yield rule._replace(entries=rule.entries | dict(entries))


def _iterate_texts(logic: Table | str) -> Iterator[str]:
    if isinstance(logic, str):
        yield logic
        return
    yield from logic.defaults
    for rule in logic.rules:
        yield from (*rule.entries, *rule.entries.values(), *rule.outputs)
