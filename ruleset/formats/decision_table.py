"""Lay rules out as a decision table: a row for each rule, and a column for each tested subject."""

from collections.abc import Callable, Sequence

from rulewright.core.frozen import frozen
from rulewright.ruleset.ast import (
    Call,
    Comparison,
    Condition,
    Name,
    Rule,
    SimpleTest,
    collect_conditions,
)
from rulewright.ruleset.syntax.printer import format_expression

type Subject = Name | Call


@frozen
class TableRow:
    rule: Rule
    cells: tuple[tuple[Condition, ...], ...]  # A conjunction for each subject; empty means any.
    other_conditions: tuple[Condition, ...]  # Those that fit no column.


@frozen
class DecisionTable:
    subjects: tuple[Subject, ...]  # In order of first use.
    rows: tuple[TableRow, ...]


def get_subject(condition: Condition) -> Subject | None:
    """The left side of the condition's own test; `None` for a linear test or a group."""
    test = condition.test
    if isinstance(test, SimpleTest):
        return Name(test.name)
    if isinstance(test, Comparison) and isinstance(test.left, Name | Call):
        return test.left
    return None


def build_decision_table(
    rules: Sequence[Rule], fits_cell: Callable[[Condition], bool] = lambda _: True
) -> DecisionTable:
    """`fits_cell` tells whether the target format can write a condition without its subject."""
    subjects: dict[str, Subject] = {}  # By text, since 1.0 and true are equal constants.
    column_keys: dict[int, str] = {}
    for condition_id, condition in collect_conditions(rules).items():
        if (subject := get_subject(condition)) is not None and fits_cell(condition):
            column_keys[condition_id] = key = format_expression(subject)
            subjects.setdefault(key, subject)

    def build_row(rule: Rule) -> TableRow:
        groups: dict[str | None, list[Condition]] = {}
        for condition in rule.conditions:
            groups.setdefault(column_keys.get(id(condition)), []).append(condition)
        cells = tuple(tuple(groups.get(key, ())) for key in subjects)
        return TableRow(rule, cells, tuple(groups.get(None, ())))

    return DecisionTable(tuple(subjects.values()), tuple(map(build_row, rules)))
