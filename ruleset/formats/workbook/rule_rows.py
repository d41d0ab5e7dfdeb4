"""Convert the rows of a decision table to rule text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import count

from rulewright.core.errors import quote_value
from rulewright.core.value_parsing import normalize_text
from rulewright.ruleset.ast import NUMBER, Block, Type
from rulewright.ruleset.formats.workbook.cell_text import decode_text
from rulewright.ruleset.formats.workbook.operands import (
    OperandConverter,
    check_rule_text,
    quote_name,
)
from rulewright.ruleset.formats.workbook.sheet import Cell, Sheet, is_prose
from rulewright.ruleset.formats.workbook.source_builder import (
    Line,
    attach_comments,
    build_fragment,
    convert_cell,
    join_fragments,
)
from rulewright.ruleset.formats.workbook.unary_tests import DEFAULT_WORDS, ConditionColumn, is_any
from rulewright.ruleset.ir.hit_policies import HIT_POLICIES
from rulewright.ruleset.syntax.printer import format_text

# The header of each annotation, and its keyword.
NUMBER_ANNOTATIONS = {
    "Confidence": "confidence",
    "Spread": "spread",
    "Weight": "weight",
    "Support": "support",
}
TEXT_ANNOTATIONS = {"Reason": "because", "Code": "code"}
FIELD_HEADERS = (
    *("Rule", "Kind", *NUMBER_ANNOTATIONS, "Counts", *TEXT_ANNOTATIONS),
    *("Comment", "Inline comment", "Order"),
)


@dataclass
class RuleTable:
    """The columns of a decision table, by their role."""

    sheet: Sheet
    header_row: int
    subjects: dict[int, str] = field(default_factory=dict)  # A blank subject: whole conditions.
    subject_columns: dict[int, int] = field(default_factory=dict)  # The Input of each Test.
    results: dict[str, int] = field(default_factory=dict)
    points: dict[int, Cell] = field(default_factory=dict)  # The header that names the class.
    fields: dict[str, int] = field(default_factory=dict)  # By a member of `FIELD_HEADERS`.

    @cached_property
    def rule_rows(self) -> list[int]:
        return list(self.iterate_rule_rows())

    def iterate_rule_rows(self) -> Iterator[int]:
        """Skips blank rows, section headings, repeated headers and notes."""
        outcomes = {*self.results.values(), *self.points}
        columns = {*outcomes, *self.subjects, *self.subject_columns.values()}
        header = self.sheet.rows[self.header_row]
        for index, row in self.sheet.rows.items():
            if index <= self.header_row or row == header or index in self.sheet.heading_rows:
                continue
            filled = row.keys() & columns
            rule_id = row.get(self.fields.get("Rule", -1), "")
            if len(filled) == 1 and not rule_id:
                is_after_gap = index - 1 not in self.sheet.rows
                text = row[min(filled)]
                if is_prose(text) and (is_after_gap or not filled & outcomes):
                    continue
                if is_after_gap and not filled & outcomes and text[0].isalpha():
                    continue
            if filled or rule_id == "base":
                yield index


def apply_order[Element](elements: list[Element], order: str) -> list[Element]:
    """Restore the order that the columns lost. After an edit, a stale `order` is ignored."""
    indices = [int(number) - 1 for number in re.findall(r"\d{1,9}", order)]
    is_permutation = sorted(indices) == list(range(len(elements)))
    return [elements[index] for index in indices] if is_permutation else elements


def create_condition_column(
    subject: str, types: Mapping[str, Type], has_decimal_comma: bool = False
) -> ConditionColumn:
    """`subject` is a name, in any letter case, or an expression."""
    name = decode_text(subject)
    if name not in types:
        name = next((n for n in types if normalize_text(n) == normalize_text(name)), name)
    is_name = name in types or re.fullmatch(r"[\w ]+", name)
    text = format_text(name) if is_name else check_rule_text(subject)
    return ConditionColumn(text, OperandConverter(types.get(name), types, has_decimal_comma))


def split_conditions(text: str) -> list[str]:
    """A cell of whole conditions has one on each line."""
    lines = (line.strip().removeprefix("and ") for line in text.split("\n") if not is_any(text))
    return [f"({c})" if " or " in c else c for c in map(check_rule_text, filter(None, lines))]


class RuleConverter:
    """`block` has no rules yet. `rule_ids` holds all ids in the file, and gains generated ones."""

    def __init__(
        self, table: RuleTable, block: Block, types: Mapping[str, Type], rule_ids: set[str]
    ) -> None:
        self.table, self.sheet, self.block, self.rule_ids = table, table.sheet, block, rule_ids
        self.hit_policy, comma = HIT_POLICIES[block.by], table.sheet.has_decimal_comma
        self.get_column = cache(lambda subject: create_condition_column(subject, types, comma))
        self.converters = {r.name: OperandConverter(r.type, types, comma) for r in block.results}
        self.numbers = OperandConverter(NUMBER, (), comma)
        self.id_numbers = count(1)

    def convert_rows(self) -> list[Line]:
        indices = self.table.rule_rows
        return [line for i in indices for line in self._convert_row(i, i == indices[-1])]

    def _convert_row(self, index: int, is_last: bool) -> list[Line]:
        row = self.sheet.rows[index]
        fields = {
            header: self.sheet.get_cell(index, column)
            for header, column in self.table.fields.items()
            if column in row
        }
        texts = {header: cell.text for header, cell in fields.items()}
        order, conditions = texts.get("Order", ""), self._convert_conditions(index)
        if order and not self.table.points:
            conditions = apply_order(conditions, order)
        id_cell = fields.get("Rule") or self.sheet.get_cell(index, min(row))
        kind = texts.get("Kind", "rule").lower()
        if kind not in ("rule", "policy"):
            raise fields["Kind"].create_error(f"expected rule or policy, got {quote_value(kind)}")
        if conditions:
            rule_id = quote_name(texts["Rule"]) if "Rule" in texts else self._generate_id()
            line: Line = [(f"{kind} {rule_id}: if", id_cell), *join_fragments(conditions, "and")]
            line.append(("then", None))
        else:
            line = [(self._select_default_keyword(id_cell, is_last), id_cell)]
        line += self._convert_outcomes(index, kind == "policy", order)
        line += self._convert_annotations(fields)
        return attach_comments(line, texts.get("Comment", ""), texts.get("Inline comment", ""))

    def _generate_id(self) -> str:
        rule_id = next(i for n in self.id_numbers if (i := f"R{n}") not in self.rule_ids)
        self.rule_ids.add(rule_id)
        return rule_id

    def _select_default_keyword(self, cell: Cell, is_last: bool) -> str:
        if self.hit_policy.is_additive:
            return "base"
        if not is_last and cell.text.lower() not in DEFAULT_WORDS:
            hint = "move it to the end of the table, or add a condition."
            raise cell.create_error(
                "this row has no condition, but is not the last", hint, "ambiguous-cell"
            )
        return "otherwise"

    def _convert_conditions(self, index: int) -> Line:
        row = self.sheet.rows[index]
        fragments: Line = []
        for column, subject in self.table.subjects.items():
            if row.get(column, "-") == "-":
                continue
            cell = self.sheet.get_cell(index, column)
            if column in self.table.subject_columns:
                subject = self._read_subject(index, self.table.subject_columns[column])
            convert = self.get_column(subject).convert_cell if subject else split_conditions
            fragments += [(text, cell) for text in convert_cell(cell, convert)]
        return fragments

    def _read_subject(self, index: int, column: int) -> str:
        subject = self.sheet.get_cell(index, column)
        if subject.text:
            convert_cell(subject, self.get_column)
        return subject.text

    def _convert_outcomes(self, index: int, is_policy: bool, order: str) -> Line:
        if self.table.points and not is_policy:
            cells = (self.sheet.get_cell(index, column) for column in self.table.points)
            points: Line = [self._convert_points(cell) for cell in cells if not is_any(cell.text)]
            return [("{", None), *join_fragments(apply_order(points, order), ","), ("}", None)]
        outcomes: Line = []
        for name, converter in self.converters.items():
            if name not in self.table.results:
                header = self.sheet.get_cell(self.table.header_row, min(self.table.points))
                raise header.create_error(f"a policy needs the column `then {name}`")
            cell = self.sheet.get_cell(index, self.table.results[name])
            fragment = build_fragment(cell, converter.convert_result)
            if not outcomes and fragment[0] == "missing":
                hint = "fill it in, or move a note away from the table."
                raise cell.create_error(f"this row has no value for {quote_value(name)}", hint)
            outcomes.append(fragment)
        return join_fragments(outcomes, ",")

    def _convert_points(self, cell: Cell) -> tuple[str, Cell]:
        header = self.table.points[cell.column]
        label = convert_cell(header, self.converters[self.block.name].convert_operand)
        return f"{label}: {convert_cell(cell, self.numbers.convert_result)}", cell

    def _convert_annotations(self, fields: dict[str, Cell]) -> Line:
        line: Line = []
        for header, keyword in NUMBER_ANNOTATIONS.items():
            if (cell := fields.get(header)) and not is_any(cell.text):
                line.append((f"{keyword} {convert_cell(cell, self.numbers.convert_result)}", cell))
        if (cell := fields.get("Counts")) and "Support" in fields:
            line.append((f"{{{convert_cell(cell, check_rule_text)}}}", cell))
        for header, keyword in TEXT_ANNOTATIONS.items():
            if cell := fields.get(header):
                line.append((f"{keyword} {quote_name(cell.text)}", cell))
        return line
