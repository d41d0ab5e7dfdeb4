"""The base class and the checks that all code generators share."""

import json
import re
from collections.abc import Container
from datetime import date, time
from hashlib import sha256
from importlib.resources import files
from typing import Any

from rulewright.core.errors import ExportError, quote_value
from rulewright.core.value_parsing import DateParser
from rulewright.ruleset.ast import RuleSet, Type
from rulewright.ruleset.ir.conditions import to_number
from rulewright.ruleset.ir.evaluation import ExpressionPrinter
from rulewright.ruleset.ir.passes import FlatProgram
from rulewright.ruleset.ir.program import Output
from rulewright.ruleset.ir.statements import RuleOrigin
from rulewright.ruleset.syntax.printer import (
    format_conclusions,
    format_condition,
    format_ruleset,
    format_text,
    format_value,
)


class CodeGenerator:
    """Lowers `ruleset`, and renders expressions with the operator templates of `backends`."""

    printer_class = ExpressionPrinter
    splits_dates = False

    def __init__(self, ruleset: RuleSet, *backends: str) -> None:
        self.ruleset, self.program = ruleset, FlatProgram(ruleset, self.splits_dates)
        self.extend_program()
        self.identifiers = self.program.identifiers
        self.printer = self.printer_class(backends, self.format_variable, self.format_constant)
        self.render = self.printer.render
        self.notice = f"Edit the rule file, not this one: ruleset {format_text(ruleset.name)}"
        self.sha256 = compute_sha256(ruleset)

    def extend_program(self) -> None:
        """Add the assignments that only this target needs."""

    def get_identifier(self, name: str) -> str:
        return self.identifiers[self.program.lowering.slots[name]]

    @property
    def label_output(self) -> Output:
        return next(o for o in self.program.outputs if o.name == self.ruleset.answer.name)

    def list_output_columns(self) -> list[Output]:
        """The outputs that have a column of their own, besides that of the label."""
        is_plain_model = self.ruleset.compiled and len(self.program.outputs) == 1
        return [] if self.ruleset.format == 1 or is_plain_model else self.program.outputs

    def format_variable(self, slot: int) -> str:
        return self.identifiers[slot]

    def format_constant(self, value: Any) -> str:
        raise NotImplementedError

    def format_comment(self, text: str) -> str:
        raise NotImplementedError

    def format_origin(self, origin: RuleOrigin | None, indent: str = "") -> list[str]:
        """The comment line for `origin`, or no line without one."""
        return [indent + self.format_comment(describe_origin(origin))] if origin else []


def compute_sha256(ruleset: RuleSet) -> str:
    """The hash of the rule file in canonical format, as in an audit entry."""
    return sha256(format_ruleset(ruleset).encode()).hexdigest()


def read_template(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def describe_functions(has_explain: bool) -> str:
    return "`predict`, `decide` or `explain`" if has_explain else "`predict` or `decide`"


def describe_origin(origin: RuleOrigin) -> str:
    """The source of a rule or condition on one line, with non-printable characters escaped."""
    rule, condition_index = origin
    if condition_index is not None:
        return format_condition(rule.conditions[condition_index])
    conditions = " and ".join(map(format_condition, rule.conditions))
    return f"{format_text(rule.id)}: if {conditions} then {format_conclusions(rule)}"


def make_unique_name(name: str, used_names: Container[str]) -> str:
    """Append underscores to `name` until it is not in `used_names`, which are case-folded."""
    while name.casefold() in used_names:
        name += "_"
    return name


def has_date_values(value_type: Type) -> bool:
    is_dated = value_type.kind in ("date", "datetime")
    return is_dated or any(isinstance(v, date) for v in value_type.values)


def get_range(value_type: Type) -> tuple[float, float, str] | None:
    """The least and greatest slot values of a type with a range, and the range as text."""
    if (low := value_type.low) is None or (high := value_type.high) is None:
        return None
    description = f"a value from {format_value(low)} to {format_value(high)}"
    return to_number(low), to_number(high), description


def format_json(value: object, ensure_ascii: bool = False) -> str:
    """JSON with dates and times as ISO 8601 strings."""

    def format_temporal(temporal: date | time) -> str:
        return temporal.isoformat()

    return json.dumps(value, default=format_temporal, ensure_ascii=ensure_ascii)


def format_javascript_literal(value: object) -> str:
    """JSON with dates as ISO 8601 strings, and `<` escaped for embedding in HTML."""
    return format_json(value, ensure_ascii=True).replace("<", "\\u003c")


def list_missing_numbers(value_type: Type) -> list[float]:
    """The sorted missing codes of `value_type`: ordinals for dates, otherwise numbers."""
    parser = DateParser(value_type.notation.missing, value_type.notation.date_order)
    return sorted(
        parser.missing_ordinals if has_date_values(value_type) else parser.missing.numbers
    )


def check_text(text: str, invalid_pattern: str, target: str, noun: str = "text") -> None:
    if re.search(invalid_pattern, text):
        message = f"{target} cannot represent the {noun} {text!a}"
        raise ExportError(message, "change it in the rule file.", code="unrepresentable-text")


def check_integer_precision(ruleset: RuleSet, target: str) -> None:
    """Reject integer category values that `target`, which stores doubles, would round."""
    for name, value_type in ruleset.types.items():
        for value in value_type.values:
            if isinstance(value, int) and abs(value) > 2**53:
                message = (
                    f"{target} cannot represent the value {value} of {quote_value(name)} exactly"
                )
                hint = "put that category's values in quotes."
                raise ExportError(message, hint, code="unrepresentable-integer")
