"""Lay a block's rules out as rows of a DMN table, including the rows that fail closed."""

import math
from collections.abc import Sequence
from typing import cast

from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import (
    Block,
    Call,
    Comparison,
    Condition,
    Group,
    IsMissing,
    IsTerm,
    Name,
    Rule,
    RuleSet,
    Type,
)
from rulewright.ruleset.formats.decision_table import TableRow, build_decision_table, get_subject
from rulewright.ruleset.formats.dmn.feel_printer import (
    FeelPrinter,
    create_export_error,
    format_literal,
    join_all,
    join_any,
)
from rulewright.ruleset.formats.dmn.writer import ModelWriter, OutputColumn, Table, TableRule
from rulewright.ruleset.ir.lowering import Lowering
from rulewright.ruleset.ir.type_rules import get_constant_type, infer_expression_type

type Entries = dict[str, str]  # By input expression. Boolean expressions are in the column `true`.

_TYPE_NAMES = {"integer": "number", "text": "string", "datetime": "date and time"}


def get_type_name(value_type: Type) -> str:
    kind = get_constant_type(value_type.values[0]).kind if value_type.values else value_type.kind
    return _TYPE_NAMES.get(kind, kind)


class EntryFormatter:
    def __init__(self, ruleset: RuleSet, printer: FeelPrinter, writer: ModelWriter) -> None:
        self.printer, self.writer, self.lowering = printer, writer, Lowering(ruleset)
        self.total_results: set[str] = set()  # Block results that are never missing.
        self._indicators: dict[str, str] = {}

    def format_rules(
        self, block: Block, in_policy: bool = False
    ) -> list[tuple[Rule, Entries, Entries | None]]:
        """Each rule or policy, where it fires, and where it is open, if it can be."""
        rules = block.policies if in_policy else block.rules
        for condition in block.conditions.values():
            _check_crisp(condition)
        return [
            (
                row.rule,
                self._format_row(block, row, in_policy),
                self._format_open_row(block, row, in_policy),
            )
            for row in build_decision_table(rules, lambda c: not c.fallbacks).rows
        ]

    def format_degree(self, block: Block, rule: Rule) -> str | None:
        """The degree of a rule that fires; `None` if that is always 1."""
        factors = [
            f"max({format_literal(c.if_missing)}, {self._get_indicator(c)})"
            for c in rule.conditions
            if 0 < c.if_missing < 1
        ]
        if len(factors) < 2 or block.tnorm == "product":
            return " * ".join(factors) or None
        if block.tnorm == "min":
            return f"min({', '.join(factors)})"
        return f"({' + '.join(factors)} - {len(factors) - 1})"

    def format_any_blocked(self, rule: Rule) -> str:
        """Whether a rule that fires or is open is the latter."""
        conditions = [c for c in rule.conditions if self._can_block(c, in_policy=False)]
        return f"({join_all(map(self.printer.format_condition, conditions))}) != true"

    def _get_indicator(self, condition: Condition) -> str:
        """A decision that is 1 if `condition` has an answer, and otherwise 0."""
        if (text := self._format_unknown(condition, False)) not in self._indicators:
            name = self.writer.create_name(f"{condition.names[0]} known")
            subject = Name(condition.names[0])
            entries = {"true": text}
            if text == self.printer.format_missing(subject):
                entry = self.printer.format_entry(Condition(IsMissing(subject.name)), False, False)
                entries = {self._add_subject(subject): cast(str, entry)}
            rules = [TableRule(entries, ["0"]), TableRule({}, ["1"])]
            logic = Table("FIRST", [OutputColumn(name, "number")], rules)
            self._indicators[text] = self.writer.add_node(
                name, "number", logic, role="intermediate"
            )
        return self._indicators[text]

    def _add_subject(self, subject: Name) -> str:
        """The input expression of a column, whose type the writer is told."""
        text = self.printer.format_subject(subject)
        value_type = infer_expression_type(subject, self.printer.types)
        self.writer.type_names[text] = get_type_name(value_type)
        return text

    def _format_open_row(self, block: Block, row: TableRow, in_policy: bool) -> Entries | None:
        if not any(self._can_block(condition, in_policy) for condition in row.rule.conditions):
            return None
        return self._format_row(block, row, in_policy, accepts_blocked=True)

    def _format_row(
        self, block: Block, row: TableRow, in_policy: bool, accepts_blocked: bool = False
    ) -> Entries:
        def format_exemption(leaf: Condition) -> str:
            return self._format_blocked(leaf, in_policy) if accepts_blocked else "false"

        entries: Entries = {}
        others = list(row.other_conditions)
        for condition, *same_subject in filter(None, row.cells):
            others += same_subject
            subject, exemption = cast(Name, get_subject(condition)), format_exemption(condition)
            accepts_null = bool(condition.if_missing) or exemption != "false"
            entry = self.printer.format_entry(condition, in_policy, accepts_null)
            if entry and exemption in ("false", self.printer.format_missing(subject, in_policy)):
                entries[self._add_subject(subject)] = entry
            else:
                others.append(condition)
        texts = [
            self.printer.format_condition(c, in_policy, False, format_exemption) for c in others
        ]
        shares = [c.if_missing for c in row.rule.conditions if 0 < c.if_missing < 1]
        least_degree = math.prod(shares) if block.tnorm != "lukasiewicz" else 1 - len(shares)
        if shares and min(least_degree, *shares) <= block.floor:
            texts.append(f"{self.format_degree(block, row.rule)} > {format_literal(block.floor)}")
        return add_conditions(entries, texts)

    def _can_block(self, condition: Condition, in_policy: bool) -> bool:
        return any(self._format_blocked(leaf, in_policy) != "false" for leaf in condition.leaves)

    def _format_unknown(self, leaf: Condition, in_policy: bool) -> str:
        return join_all(self.printer.format_unknown(test, in_policy) for test in leaf.tests)

    def _format_blocked(self, leaf: Condition, in_policy: bool) -> str:
        """Whether `leaf` has no answer, and no `optional` value is the cause."""
        if leaf.if_missing or (not in_policy and self.lowering.lower_blocked(leaf) is False):
            return "false"
        sources = self.lowering.find_sources(leaf)
        required = [n for n in sources if (sources[n] or in_policy) and n not in self.total_results]
        if not required and _reads_sources_directly(leaf, sources):
            return "false"
        if in_policy or all(sources.values()):
            return self._format_unknown(leaf, in_policy)
        is_missing = self.printer.format_missing
        are_present = join_all(is_missing(Name(n), negated=True) for n in sources if not sources[n])
        cause = join_any([*(is_missing(Name(name)) for name in required), are_present])
        return join_all([self._format_unknown(leaf, in_policy), cause])


def add_conditions(entries: Entries, texts: Sequence[str]) -> Entries:
    text = join_all([entries.get("true", "true"), *texts])
    return entries if text == "true" else entries | {"true": text}


def _reads_sources_directly(leaf: Condition, sources: dict[str, bool]) -> bool:
    comparisons = [test for test in leaf.tests if isinstance(test, Comparison)]
    sides = [side for test in comparisons for side in (test.left, test.right)]
    is_computed = any(
        isinstance(s, Condition) or (isinstance(s, Call) and s.function != "count") for s in sides
    )
    return not is_computed and sources.keys() >= set(leaf.names)


def _check_crisp(condition: Condition) -> None:
    for test in (test for leaf in condition.leaves for test in leaf.tests):
        if isinstance(test, IsTerm):
            raise create_export_error(
                f"the fuzzy term {quote_value(test.term)} of {quote_value(test.name)}"
            )
    if isinstance(condition.test, Group) and not condition.is_crisp:
        raise create_export_error("a share of `or missing` within `or` or `not`")
