"""Refuse to make a rule file that would not load."""

from rulewright.core.errors import DataError, RuleFileError
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.limit_checks import find_limit_violations
from rulewright.ruleset.syntax.lexer import check_token_count
from rulewright.ruleset.syntax.source import SourceText, check_length

_FILE_DESCRIPTION = "the file"


def check_limits(ruleset: RuleSet) -> None:
    """Check the limits on the AST. The length of its text is not checked."""
    for violation in find_limit_violations(ruleset):
        hint = "prune or set max_rules, group rare values, or scale very large numbers down."
        raise DataError(
            f"the rules would not load: {violation.message}{violation.location_suffix}",
            hint,
            code="limit-exceeded",
        )


def check_text_size(text: str, is_document: bool = False) -> str:
    """The text of a rule file, or of its JSON or YAML form, unless it is too long."""
    try:
        check_length(text, _FILE_DESCRIPTION)
        if not is_document:
            check_token_count(SourceText(text, _FILE_DESCRIPTION))
    except RuleFileError as error:
        hint = "save them as a .rules file." if is_document else "prune, or set max_rules."
        raise DataError(
            f"the rules would not load: {error.message}", hint, code="limit-exceeded"
        ) from None
    return text
