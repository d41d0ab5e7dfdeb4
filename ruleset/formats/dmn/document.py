"""Read the XML of a DMN model, and resolve its item definitions."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, XMLParser
from xml.parsers import expat

from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import Kind
from rulewright.ruleset.formats.dmn.errors import TranslationError

EXTENSION_NAMESPACE = "urn:rulewright:dmn"
# Holds a rule id, or a name that is not valid in FEEL.
ORIGINAL_NAME = f"{{{EXTENSION_NAMESPACE}}}name"

REASON_CODE = f"{{{EXTENSION_NAMESPACE}}}code"
# "label" on the decision that is the rule set's label, and "intermediate" on one that is no output.
ROLE = f"{{{EXTENSION_NAMESPACE}}}role"

_PROLOG_CHUNK_SIZE = 4096
_METADATA_TAGS = {"description", "extensionElements", "variable", "parameter", "formalParameter"}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("number", "double", "decimal", "float"), "number"),
    **dict.fromkeys(("integer", "long", "int"), "integer"),
    **dict.fromkeys(("dateTime", "date and time"), "datetime"),
    "string": "text",
    "boolean": "boolean",
    "date": "date",
    "time": "time",
}


class ItemType(NamedTuple):
    """A resolved `typeRef`. With every field empty, it is `Any`."""

    kind: Kind | None = None
    constraint: str = ""  # The allowed values, as unary tests.
    components: tuple[Element, ...] = ()
    unsupported: str = ""  # Describes a type that no input can have.


class Document:
    """The elements of the DMN namespace have unqualified tags."""

    def __init__(self, data: bytes) -> None:
        self.root = _parse_xml(data)
        namespace, _, tag = self.root.tag.rpartition("}")
        if tag != "definitions" or "/spec/DMN/" not in namespace:
            message = f"expected the root element <definitions> of DMN, got {quote_value(tag)}"
            raise TranslationError(message, "syntax-error")
        prefix = namespace + "}"
        for element in self.root.iter():
            element.tag = element.tag.removeprefix(prefix)
        self.is_camunda = "amunda" in str(self.root.attrib)
        self._elements = {element.get("id"): element for element in self.root}
        self._definitions = {e.get("name"): e for e in self.root.findall("itemDefinition")}

    def iterate_requirements(self, element: Element, tag: str) -> Iterator[Element]:
        for reference in element.iterfind(f"*/{tag}"):
            namespace, _, identifier = reference.get("href", "").rpartition("#")
            if namespace not in ("", self.root.get("namespace")):
                message = f"the import of {quote_value(namespace)} is not supported"
                raise TranslationError(message, "unsupported-construct", "merge the two models.")
            if identifier not in self._elements:
                message = f"no element has the required id {quote_value(identifier)}"
                raise TranslationError(message, "unknown-name")
            yield self._elements[identifier]

    def resolve_type(self, element: Element | None) -> ItemType:
        """The type of a variable, a table's column or an item component."""
        constraint, visited = "", set()
        while element is not None and element not in visited:
            visited.add(element)
            if element.get("isCollection") == "true":
                return ItemType(unsupported="a list")
            constraint = constraint or get_text(element.find("allowedValues"))
            constraint = constraint or get_text(element.find("typeConstraint"))
            if components := element.findall("itemComponent"):
                return ItemType(components=tuple(components))
            reference = (element.get("typeRef") or element.findtext("typeRef") or "").strip()
            name = reference if reference in self._definitions else reference.rpartition(":")[2]
            if name in ("", "Any", "context"):
                return ItemType(constraint=constraint)
            if (element := self._definitions.get(name)) is None or element in visited:
                if kind := _KINDS.get(name.removeprefix("feel.")):
                    return ItemType(kind, constraint)
                return ItemType(unsupported=f"the type {quote_value(name)}")
        return ItemType()


def get_text(element: Element | None) -> str:
    """The content of the child <text>."""
    return "" if element is None else (element.findtext("text") or "").strip()


def get_name(element: Element) -> str:
    """With each run of white space as one space, as in FEEL."""
    return " ".join((element.get("name") or element.get("id") or element.tag).split())


def find_expression(parent: Element) -> Element | None:
    """The boxed expression, which the schema puts last."""
    children = [child for child in parent if child.tag not in _METADATA_TAGS]
    if not children or children[-1].tag.endswith(("Requirement", "question", "allowedAnswers")):
        return None
    return children[-1]


def _parse_xml(data: bytes) -> Element:
    try:
        _reject_doctype(data)
        parser = XMLParser()
        parser.feed(data)
        return parser.close()
    except (expat.ExpatError, ParseError, LookupError, ValueError) as error:
        raise TranslationError(f"invalid XML: {error}", "syntax-error") from None


def _reject_doctype(data: bytes) -> None:
    """Only a DOCTYPE can declare entities, and it precedes the root element."""

    def raise_error(*_: object) -> None:
        message = "a DOCTYPE is not allowed, since XML entities are never expanded"
        raise TranslationError(message, "unsupported-construct", "remove the DOCTYPE.")

    tags: list[str] = []
    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = raise_error
    parser.StartElementHandler = lambda tag, _: tags.append(tag)
    for start in range(0, len(data), _PROLOG_CHUNK_SIZE):
        parser.Parse(data[start : start + _PROLOG_CHUNK_SIZE])
        if tags:
            return
    parser.Parse(b"", True)
