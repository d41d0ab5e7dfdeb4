"""The rule language: its AST, parser and printer. docs/language.md is the specification."""

from rulewright.core.errors import (
    DataError,
    OptionError,
    RecordError,
    RuleFileError,
    RulewrightError,
)
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_ruleset

__all__ = [
    "DataError",
    "OptionError",
    "RecordError",
    "RuleFileError",
    "RuleSet",
    "RulewrightError",
    "format_ruleset",
    "parse",
]
