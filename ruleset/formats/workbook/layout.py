"""Lay a rule set out as tables of text, one for each sheet."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, get_args

from rulewright.core.errors import RuleFileError
from rulewright.ruleset.ast import (
    NO_COMMENTS,
    NUMBER,
    Block,
    Comments,
    Condition,
    Definition,
    Expression,
    HitPolicyName,
    Input,
    Kind,
    Name,
    Rule,
    RuleSet,
    Type,
    Value,
    ValueWeights,
)
from rulewright.ruleset.formats.decision_table import Subject, build_decision_table, get_subject
from rulewright.ruleset.formats.workbook.cell_text import (
    OVERFLOW_SHEET,
    encode_comments,
    encode_text,
    encode_value,
)
from rulewright.ruleset.formats.workbook.declared_tables import REQUIRED_HEADERS
from rulewright.ruleset.formats.workbook.operands import OperandConverter
from rulewright.ruleset.formats.workbook.rule_rows import create_condition_column
from rulewright.ruleset.formats.workbook.unary_tests import format_unary_test
from rulewright.ruleset.ir.hit_policies import HIT_POLICIES
from rulewright.ruleset.syntax.printer import (
    format_condition,
    format_expression,
    format_notation,
    format_number,
    format_outcome,
    format_ruleset,
    format_value,
)

CHOICES_SHEET = "Choices"
_YES_NO = ("yes", "no")
_HIT_POLICY_DESCRIPTIONS = {
    "first": "The first rule that matches decides.",
    "best": "Of the rules that match, the one with the greatest degree times confidence decides.",
    "vote": "Every rule that matches casts a vote.",
    "vote on conclusions": "Every rule that matches votes for its conclusion.",
    "unique": "At most one rule may match.",
    "collect": "Every rule that matches adds its result to a list.",
    "score": "The points of every rule that matches are added to the base.",
}


@dataclass
class Column:
    header: str
    cells: list[str]
    role: Literal["field", "condition", "result", "hidden"] = "field"
    choices: Sequence[str] = ()  # For a drop-down list.


@dataclass
class Table:
    sheet: str
    title: str
    description: str
    columns: list[Column] = field(default_factory=list)

    def add_columns(self, records: Sequence[Mapping[str, str]], *always: str) -> None:
        """A column for each key of `records` that is in `always` or has a non-empty cell."""
        for header in dict.fromkeys(key for record in [*records, always] for key in record):
            cells = [record.get(header, "") for record in records]
            if header in always or any(cells):
                role: Literal["field", "hidden"] = "hidden" if header == "Order" else "field"
                self.columns.append(Column(header, cells, role, _CHOICES.get(header, ())))


_CHOICES: dict[str, Sequence[str]] = {
    "Type": get_args(Kind),
    "Hit policy": get_args(HitPolicyName),
    "Kind": ("rule", "policy"),
    **dict.fromkeys(("Fixed", "Optional", "Output"), _YES_NO),
}


def build_tables(ruleset: RuleSet) -> list[Table]:
    encoder, sheets = _CellEncoder(ruleset.types), _name_sheets(ruleset.blocks)
    tables = [encoder.build_rule_table(block, sheets[block.name]) for block in ruleset.blocks]
    for name, description, records, extra_headers in _describe_declarations(ruleset, sheets):
        if records or name == "Inputs":
            tables.append(Table(name, name, description))
            tables[-1].add_columns(records, *REQUIRED_HEADERS[name], *extra_headers, "Comment")
    if ruleset.examples:
        tables.insert(-1, encoder.build_example_table(ruleset))
    return tables


def _name_sheets(blocks: Sequence[Block]) -> dict[str, str]:
    """Excel requires a unique name of at most 31 characters, without certain signs."""
    used = {n.lower() for n in (*REQUIRED_HEADERS, CHOICES_SHEET, OVERFLOW_SHEET, "History")}
    names = {}
    for index, block in enumerate(blocks, 1):
        name = re.sub(r"[^\w .-]|[^\0-\uffff]", "_", block.name)[:25].strip() or "Rules"
        names[block.name] = f"{name} ({index})" if name.lower() in used else name
        used.add(name.lower())
    return names


def _describe_declarations(
    ruleset: RuleSet, sheets: dict[str, str]
) -> Iterator[tuple[str, str, list[dict[str, str]], tuple[str, ...]]]:
    """For each sheet: its name, description and rows, and the headers to show even if unused."""
    inputs = [
        {"Input": encode_text(i.name), **_describe_type(i.type)}
        | {
            "Optional": "yes" * i.optional,
            "Fixed": "yes" * i.fixed,
            **_describe_comments(i.comments),
        }
        for i in ruleset.inputs
    ]
    extra_headers = ("Values", "Optional") if ruleset.format > 1 else ("Values",)
    yield "Inputs", "The values that a record supplies.", inputs, extra_headers
    definitions = [
        {"Name": encode_text(d.name), "Expression": format_expression(d.expression)}
        | {"Output": "yes" * d.is_output, "Optional": "yes" * d.optional}
        | {"After": encode_text(ruleset.blocks[d.position - 1].name) if d.position else ""}
        | _describe_comments(d.comments)
        for d in ruleset.definitions
    ]
    description = "Computed from top to bottom. After names the decision that a value follows."
    yield "Derived values", description, definitions, ("Output", "After")
    owners: list[Input | Definition] = [*ruleset.inputs, *ruleset.definitions]
    terms = [
        {"Name": encode_text(owner.name), "Term": encode_text(term.name)}
        | {"Shape": f"{term.shape}({', '.join(map(format_number, term.parameters))})"}
        | _describe_comments(term.comments)
        for owner in owners
        for term in owner.terms
    ]
    yield "Terms", "The membership function of each fuzzy term.", terms, ()
    decisions = [
        {"Result": encode_text(result.name), **_describe_type(result.type)}
        | {"Hit policy": "" if index else block.by, "Sheet": sheets[block.name]}
        | {"Settings": "" if index else _format_settings(block)}
        | _describe_comments(NO_COMMENTS if index else block.comments)
        for block in ruleset.blocks
        for index, result in enumerate(block.results)
    ]
    description = "Decided from top to bottom. The last table gives the answer."
    yield "Decisions", description, decisions, ("Values",)
    costs = [
        {"Result": encode_text(block.name), "Actual": format_value(cost.actual)}
        | {"Decided": format_value(cost.decided), "Cost": format_number(cost.amount)}
        | _describe_comments(cost.comments)
        for block in ruleset.blocks
        for cost in block.costs
    ]
    yield "Costs", "The price of each wrong decision.", costs, ()
    yield "About", "The name and origin of these rules.", list(_describe_header(ruleset)), ()


def _describe_header(ruleset: RuleSet) -> Iterator[dict[str, str]]:
    def describe(item: str, name: str, value: str, comments: Comments) -> dict[str, str]:
        return {"Item": item, "Name": name, "Value": value, **_describe_comments(comments)}

    yield describe(
        "ruleset", encode_text(ruleset.name), f"format {ruleset.format}", ruleset.comments
    )
    for key, value in ruleset.compiled:
        yield describe("compiled", encode_text(key), _encode_typed_value(value), NO_COMMENTS)
    for dropped in ruleset.dropped:
        texts = encode_text(dropped.column), encode_text(dropped.because)
        yield describe("dropped", *texts, dropped.comments)
    for comment in ruleset.closing_comments:
        yield describe("closing comment", "", "", Comments((comment,)))


def _encode_typed_value(value: Value) -> str:
    if isinstance(value, str) and value.lower() == "infinity":  # It would be read as a number.
        return format_expression(value)
    return repr(value) if isinstance(value, float) else encode_value(value)


def _describe_type(value_type: Type) -> dict[str, str]:
    values = () if value_type.kind == "boolean" else value_type.values
    ends = {"From": value_type.low, "To": value_type.high}
    return {
        "Type": value_type.kind,
        "Values": ", ".join(map(_encode_typed_value, values)),
        **{header: "" if end is None else format_value(end) for header, end in ends.items()},
        "Notation": " ".join(format_notation(value_type.notation)),
    }


def _describe_comments(comments: Comments) -> dict[str, str]:
    beside = () if comments.beside is None else (comments.beside,)
    return {"Comment": encode_comments(comments.above), "Inline comment": encode_comments(beside)}


def _format_settings(block: Block) -> str:
    """What the printer writes after the hit policy."""
    stub = replace(block, name="x", type=NUMBER, extra_results=(), comments=NO_COMMENTS)
    stub = replace(stub, rules=(), policies=(), costs=(), default=None)
    text = format_ruleset(RuleSet("x", (), (stub,))).partition(f" by {block.by}")[2]
    return re.sub(r"\n *", " ", text).strip()


def _format_order(expected: Sequence[object], actual: Sequence[object]) -> str:
    """The position in `actual` of each element of `expected`; empty if the orders are equal."""
    if list(expected) == list(actual):
        return ""
    remaining: list[object] = list(actual)
    positions = []
    for element in expected:
        positions.append(remaining.index(element))
        remaining[positions[-1]] = None
    return " ".join(str(position + 1) for position in positions)


def _describe_annotations(rule: Rule) -> dict[str, str]:
    numbers = {"Confidence": rule.confidence, "Support": rule.support, "Spread": rule.spread}
    numbers["Weight"] = None if rule.weight == 1 else rule.weight
    texts = {"Reason": rule.because, "Code": rule.code}
    return {
        **{key: "" if number is None else format_number(number) for key, number in numbers.items()},
        "Counts": format_outcome(rule.counts)[1:-1],
        **{key: "" if text is None else encode_text(text) for key, text in texts.items()},
        **_describe_comments(rule.comments),
    }


class _CellEncoder:
    """Writes a cell in its short form only if reading that gives the same rule text."""

    def __init__(self, types: dict[str, Type]) -> None:
        self.types = types
        self.get_column = cache(lambda subject: create_condition_column(subject, types))
        self.get_converter = cache(lambda name: OperandConverter(types[name], types))

    def format_cell(self, subject: Subject, conditions: Sequence[Condition]) -> str | None:
        text = " and ".join(map(format_unary_test, conditions))
        with suppress(RuleFileError):
            converted = self.get_column(_format_subject(subject)).convert_cell(text)
            if converted == list(map(format_condition, conditions)):
                return text
        return None

    def fits_cell(self, condition: Condition) -> bool:
        subject = get_subject(condition)
        return subject is not None and self.format_cell(subject, [condition]) is not None

    def format_result(self, name: str, value: Expression | ValueWeights | None) -> str:
        printed = format_outcome(value)
        candidates = (
            [encode_value(value), printed, format_expression(value)]
            if isinstance(value, str)
            else [printed]
        )
        for text in candidates:
            with suppress(RuleFileError):
                if self.get_converter(name).convert_result(text) == printed:
                    return text
        return candidates[-1] if isinstance(value, str) else f"({printed})"

    def list_choices(self, name: str) -> list[str]:
        return [self.format_result(name, value) for value in self.types[name].values]

    def build_rule_table(self, block: Block, sheet: str) -> Table:
        is_score = HIT_POLICIES[block.by].is_additive
        default = [block.default] if block.default else []
        rules = [*block.policies, *default, *block.rules] if is_score else list(block.all_rules)
        description = _HIT_POLICY_DESCRIPTIONS[block.by] + " Policies are tried first." * bool(
            block.policies
        )
        description += "" if is_score else " A dash accepts any value."
        table = Table(sheet, encode_text(block.name), description)
        policy_count = len(block.policies)
        kinds = ["policy"] * policy_count + [""] * (len(rules) - policy_count)
        table.add_columns(
            [{"Rule": encode_text(r.id), "Kind": k} for r, k in zip(rules, kinds, strict=True)],
            "Rule",
        )
        orders = (
            self._add_test_pairs(table, rules) if is_score else self._add_conditions(table, rules)
        )
        has_points = is_score and block.type.is_discrete
        if has_points:
            orders = self._add_points(table, block, rules)
        for index, result in enumerate(block.results if block.policies or not has_points else ()):
            values = (rule.conclusions[index] for rule in rules)
            cells = [
                "" if isinstance(v, tuple) else self.format_result(result.name, v) for v in values
            ]
            header = f"then {encode_text(result.name)}"
            table.columns.append(Column(header, cells, "result", self.list_choices(result.name)))
        records = [
            _describe_annotations(r) | {"Order": o} for r, o in zip(rules, orders, strict=True)
        ]
        table.add_columns(records, "Reason", "Code")
        return table

    def _add_conditions(self, table: Table, rules: list[Rule]) -> list[str]:
        """Add a column for each subject. Returns the Order cells."""
        layout, orders = build_decision_table(rules, self.fits_cell), []
        columns = [Column(f"if {_format_subject(s)}", [], "condition") for s in layout.subjects]
        other_column = Column("Other conditions", [], "condition")
        for row in layout.rows:
            in_cells, others = list[Condition](), list(row.other_conditions)
            for subject, column, conditions in zip(
                layout.subjects, columns, row.cells, strict=True
            ):
                text = self.format_cell(subject, conditions) if conditions else None
                (in_cells if text else others).extend(conditions)
                column.cells.append(text or "-")
            other_column.cells.append("\nand ".join(map(format_condition, others)))
            orders.append(_format_order(row.rule.conditions, in_cells + others))
        for subject, column in zip(layout.subjects, columns, strict=True):
            if isinstance(subject, Name) and self.types[subject.name].values:
                column.choices = ["-", *self.list_choices(subject.name)]
        table.columns += columns + [other_column] * (any(other_column.cells) or not columns)
        return orders

    def _add_test_pairs(self, table: Table, rules: list[Rule]) -> list[str]:
        """Add an Input and a Test column for each condition of the longest rule."""
        for index in range(max([1, *(len(rule.conditions) for rule in rules)])):
            suffix = f" {index + 1}" if index else ""
            subjects, tests = (Column(h + suffix, [], "condition") for h in ("Input", "Test"))
            for rule in rules:
                pair = ("", "")
                for condition in rule.conditions[index : index + 1]:
                    subject = get_subject(condition)
                    text = subject and self.format_cell(subject, [condition])
                    pair = (
                        (_format_subject(subject), text)
                        if subject and text
                        else ("", format_condition(condition))
                    )
                subjects.cells.append(pair[0])
                tests.cells.append(pair[1])
            subjects.choices = list(map(encode_text, self.types))
            table.columns += [subjects, tests]
        return [""] * len(rules)

    def _add_points(self, table: Table, block: Block, rules: list[Rule]) -> list[str]:
        """Add a column for each class that gets points. Returns the Order cells."""
        points = [dict(rule.then) if isinstance(rule.then, tuple) else {} for rule in rules]
        classes = [c for c in block.type.values if any(c in own for own in points)]
        for label in classes or block.type.values:
            cells = [format_number(own[label]) if label in own else "" for own in points]
            table.columns.append(
                Column(f"points for {self.format_result(block.name, label)}", cells, "result")
            )
        return [_format_order(list(own), [c for c in classes if c in own]) for own in points]

    def build_example_table(self, ruleset: RuleSet) -> Table:
        table = Table("Examples", "Examples", "Tests that `rulewright check` runs.")
        examples = ruleset.examples
        table.add_columns([{"Example": encode_text(example.title)} for example in examples])
        records = [dict((*example.record, *example.gives)) for example in examples]
        inputs = {declaration.name for declaration in ruleset.inputs}
        names = [name for name in self.types if any(name in record for record in records)]
        for name in names:
            cells = [
                self._format_example_value(name, r[name]) if name in r else "" for r in records
            ]
            is_input = name in inputs
            header = f"{'given' if is_input else 'expect'} {encode_text(name)}"
            table.columns.append(
                Column(
                    header, cells, "condition" if is_input else "result", self.list_choices(name)
                )
            )
        table.add_columns(
            [
                _describe_comments(example.comments)
                | {"Order": _format_order(list(record), [name for name in names if name in record])}
                for example, record in zip(examples, records, strict=True)
            ]
        )
        return table

    def _format_example_value(self, name: str, value: Value | tuple[Value, ...] | None) -> str:
        return format_value(value) if isinstance(value, tuple) else self.format_result(name, value)


def _format_subject(subject: Subject) -> str:
    return encode_text(subject.name) if isinstance(subject, Name) else format_expression(subject)
