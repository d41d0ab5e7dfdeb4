"""Export a rule set through `backends` (code) or `formats` (data). See docs/exporting.md."""

from collections.abc import Callable, Sequence
from typing import Protocol

from rulewright.core.errors import ExportError, OptionError, format_suggestion, quote_value
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.backends.javascript import to_javascript
from rulewright.ruleset.backends.pmml import to_pmml
from rulewright.ruleset.backends.python import to_python
from rulewright.ruleset.backends.sql import to_sql
from rulewright.ruleset.backends.typescript import to_typescript
from rulewright.ruleset.formats.serialization import build_json_schema, to_json, to_yaml
from rulewright.ruleset.natural_language import join_phrases

__all__ = ["FORMATS", "ExportError", "build_json_schema", "export"]


def _to_workbook(ruleset: RuleSet) -> bytes:
    from rulewright.ruleset.formats.workbook.writer import to_workbook  # Slow to import.

    return to_workbook(ruleset)


def _to_dmn(ruleset: RuleSet) -> str:
    from rulewright.ruleset.formats.dmn import to_dmn  # Slow to import.

    return to_dmn(ruleset)


FORMATS: dict[str, Callable[..., str | bytes]] = {
    "python": to_python,
    "javascript": to_javascript,
    "typescript": to_typescript,
    "sql": to_sql,
    "json": to_json,
    "yaml": to_yaml,
    "pmml": to_pmml,
    "xlsx": _to_workbook,
    "dmn": _to_dmn,
}
_FORMATS_BY_OPTION = {
    "dialect": ("sql",),
    "table": ("sql",),
    "carry": ("sql",),
    "reasons": ("sql", "pmml"),
    "explain": ("python", "javascript", "typescript"),
}


class HasRuleSet(Protocol):
    @property
    def ruleset(self) -> RuleSet: ...


def export(
    rules: HasRuleSet | RuleSet,
    to: str,
    *,
    dialect: str | None = None,
    table: str | None = None,
    carry: Sequence[str] | None = None,
    reasons: int | None = None,
    explain: bool | None = None,
) -> str | bytes:
    """Export an engine or a rule set to `to`, a key of `FORMATS`. Only xlsx gives bytes.

    SQL is a query in `dialect` (default: SQLite) over `table` (default: `records`). It returns
    the columns in `carry` (default: the inputs), then the decision. SQL and PMML return `reasons`
    ranked reasons (default: 4 if the file has reason codes or a score). With `explain=False`, a
    module has no `explain` function.
    """
    ruleset = getattr(rules, "ruleset", rules)
    if not isinstance(ruleset, RuleSet):
        hint = "load the file first, with `rulewright.load`."
        message = f"invalid rules: expected an Engine or a RuleSet, got {type(rules).__name__}"
        raise OptionError(message, hint, code="wrong-argument-type")
    if to not in FORMATS:
        hint = format_suggestion(to, FORMATS, "Choose from")
        raise OptionError(f"unknown export format {quote_value(to)}", hint, code="invalid-option")
    given = {
        "dialect": dialect,
        "table": table,
        "carry": carry,
        "reasons": reasons,
        "explain": explain,
    }
    options = {option: value for option, value in given.items() if value is not None}
    for option in options:
        if to not in (formats := _FORMATS_BY_OPTION[option]):
            message = f"`{option}` applies only to {join_phrases(formats)}, not to {to}"
            raise OptionError(message, code="unsupported-option")
    return FORMATS[to](ruleset, **options)
