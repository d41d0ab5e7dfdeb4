"""Decision Model and Notation (DMN) 1.2 to 1.5. See docs/dmn.md."""

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.formats.dmn.checksum import append_checksum
from rulewright.ruleset.formats.dmn.document import Document
from rulewright.ruleset.formats.dmn.errors import TranslationError
from rulewright.ruleset.formats.dmn.exporter import Exporter
from rulewright.ruleset.formats.dmn.importer import Importer
from rulewright.ruleset.formats.dmn.validation import validate_ruleset

__all__ = ["parse_dmn", "to_dmn"]


def parse_dmn(data: bytes, file: str) -> RuleSet:
    """Translate a DMN model to a format 2 rule set. `file` names it in error messages."""
    try:
        ruleset = Importer(Document(data)).import_ruleset(file)
        validate_ruleset(ruleset)
    except TranslationError as error:
        message = f"{file}: {_format_location(error)}{error.message}"
        raise RuleFileError(message, error.hint, code=error.code) from None
    except RecursionError:
        message = f"{file}: expressions or requirements are nested too deeply"
        raise RuleFileError(message, code="limit-exceeded") from None
    return ruleset


def to_dmn(ruleset: RuleSet) -> str:
    """A DMN 1.3 model that gives the results and outputs of `ruleset`."""
    return append_checksum(Exporter(ruleset).export_ruleset())


def _format_location(error: TranslationError) -> str:
    """The innermost decision, input or knowledge model, and the innermost element within it."""
    parts: list[str] = []
    for element in error.elements:
        identifier = f" (id {quote_value(element.get('id'))})" if element.get("id") else ""
        if element.tag in ("decision", "businessKnowledgeModel", "inputData"):
            parts.insert(0, f"{element.tag} {quote_value(element.get('name', ''))}{identifier}")
            break
        if identifier and not parts:
            parts.append(element.tag + identifier)
    return f"{', '.join(parts)}: " if parts else ""
