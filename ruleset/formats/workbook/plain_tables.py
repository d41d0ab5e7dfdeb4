"""Read decision tables that have no declarations, inferring the type of each column."""

import re
from collections import Counter
from collections.abc import Collection
from datetime import date, datetime, time
from pathlib import PurePath
from typing import NamedTuple

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.core.limits import MAX_PLAIN_TABLE_CELLS
from rulewright.core.value_parsing import BOOLEAN_TOKENS, is_unit_symbol, normalize_text
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.formats.workbook.cell_text import decode_text, is_quoted
from rulewright.ruleset.formats.workbook.operands import (
    DASHES,
    PLAIN_NUMBER,
    parse_amount,
    parse_temporal,
)
from rulewright.ruleset.formats.workbook.plain_columns import HIT_POLICY_LETTERS, find_plain_table
from rulewright.ruleset.formats.workbook.rule_rows import RuleConverter, RuleTable
from rulewright.ruleset.formats.workbook.sheet import Cell, Sheet
from rulewright.ruleset.formats.workbook.source_builder import Line, convert_cell, parse_lines
from rulewright.ruleset.formats.workbook.unary_tests import UnaryTestParser
from rulewright.ruleset.syntax.printer import format_expression, format_text

_NOTES_SHEET = re.compile(r"(?i)notes?|read ?me|about|help|instructions|legend|change ?log|history")
_TEMPORAL_KINDS = {date: "date", datetime: "datetime", time: "time"}


class _Operand(NamedTuple):
    cell: Cell
    text: str
    kind: str  # A kind of `Type`, or "expression".
    unit: str = ""
    is_ordered: bool = False  # It is an end of a range.


def parse_plain_tables(sheets: list[Sheet], file: str) -> RuleSet:
    """Each sheet with a table is a block, which may test the results of earlier sheets."""
    sheets = [s for s in sheets if not s.is_hidden and not _NOTES_SHEET.fullmatch(s.name)] or sheets
    if sum(len(row) for sheet in sheets for row in sheet.rows.values()) > MAX_PLAIN_TABLE_CELLS:
        message = f"{file} has more than the limit of {MAX_PLAIN_TABLE_CELLS:,} cells"
        hint = "expected a decision table; is this a table of data?"
        raise RuleFileError(message, hint, code="limit-exceeded")
    tables = [table for sheet in sheets if (table := find_plain_table(sheet))]
    if not tables:
        hint = "it needs a header row, then a row for each rule, with the results on the right."
        raise RuleFileError(f"{file} has no decision table", hint, code="malformed-document")
    results = {normalize_text(name) for table in tables for name in table.results}
    inputs: dict[str, list[tuple[RuleTable, int]]] = {}
    for table in tables:
        for column, name in table.subjects.items():
            if (key := normalize_text(name)) not in results:
                inputs.setdefault(key, []).append((table, column))
    names = results | inputs.keys()
    _quote_names(tables)
    head: list[Line] = [[(f"ruleset {format_text(PurePath(file).stem)} format 2", None)]]
    spellings: dict[str, list[str]] = {}
    head += [_declare_input(columns, names, spellings) for columns in inputs.values()]
    blocks = [_declare_block(table, names) for table in tables]
    outline = parse_lines(head + blocks, file)
    rule_ids = _collect_rule_ids(tables)
    for table, line, block in zip(tables, blocks, outline.blocks, strict=True):
        converter = RuleConverter(table, block, outline.types, rule_ids)
        for name in table.subjects.values():
            if (condition_column := converter.get_column(name)).converter.kind == "text":
                condition_column.spellings = spellings
        head += [line, *converter.convert_rows()]
    return parse_lines(head, file)


def _quote_names(tables: list[RuleTable]) -> None:
    """Quote a name of several words where it is an operand, as in `2 * Unit price`."""
    names = {n.lower(): n for t in tables for n in (*t.subjects.values(), *t.results) if " " in n}
    if not names:
        return
    name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    operand = re.compile(
        rf'(?i)(?:(?<=[-+*/] )|(?<=\*))(?:{name})(?![\w"])|(?<![\w"])(?:{name})(?= ?\*| [-+/] )'
    )
    for table in tables:
        columns = {*table.subjects, *table.results.values()}
        for row in (table.sheet.rows[index] for index in table.rule_rows):
            for column in (c for c in columns & row.keys() if '"' not in row[c]):
                row[column] = operand.sub(
                    lambda match: format_text(names.get(match[0].lower(), match[0])), row[column]
                )


def _collect_rule_ids(tables: list[RuleTable]) -> set[str]:
    """Drops the id column of a table that reuses an earlier table's ids, as row numbers do."""
    rule_ids: set[str] = set()
    for table in tables:
        column = table.fields.get("Rule", -1)
        own = {table.sheet.rows[i].get(column, "") for i in table.rule_rows} - {""}
        if own & rule_ids:
            del table.fields["Rule"]
        rule_ids |= own
    return rule_ids


def _list_distinct_cells(table: RuleTable, column: int) -> list[Cell]:
    first_rows: dict[str, int] = {}
    for index in table.rule_rows:
        first_rows.setdefault(table.sheet.rows[index].get(column, ""), index)
    return [table.sheet.get_cell(index, column) for index in first_rows.values()]


def _classify_operand(
    cell: Cell, text: str, names: Collection[str], is_ordered: bool = False
) -> _Operand:
    if re.fullmatch(PLAIN_NUMBER, text):
        return _Operand(cell, text, "number", "", is_ordered)
    kind, unit = "text", ""
    words = re.findall(r'"[^"]*"|[\w.]+', text)
    has_name = any(normalize_text(decode_text(word)) in names for word in words)
    if value := parse_temporal(text, "day-first") or parse_temporal(text, "month-first"):
        kind = _TEMPORAL_KINDS[type(value)]
    elif (has_name and re.search(r'[*/] ?[\w"]|\s[-+]\s', text) and re.search(r"[\d*]", text)) or (
        is_ordered and normalize_text(decode_text(text)) in names
    ):
        kind = "expression"
    elif not re.match(r"0\d", text) or is_ordered:  # A leading zero makes it a code.
        amount = convert_cell(cell, lambda _: parse_amount(text, cell.sheet.has_decimal_comma))
        # "12 kg" has a unit, but "1st" is a label, and "1M" could be a million.
        has_suffix = amount and amount[1] and not is_unit_symbol(amount[1]) and " " not in text
        if amount and (not has_suffix or (is_ordered and len(amount[1]) > 1)):
            kind, unit = "number", amount[1]
        elif re.fullmatch(r"\D?\d+,\d+\D?", text):
            kind = "number"  # Converting it reports the ambiguity.
    return _Operand(cell, text, kind, unit, is_ordered)


def _infer_scalar_type(operands: list[_Operand]) -> str | None:
    """The type in rule text, or `None` if the column has labels."""
    kinds = Counter(operand.kind for operand in operands if operand.kind != "expression")
    if "datetime" in kinds:
        kinds["datetime"] += kinds.pop("date", 0)
    scalars = [kind for kind, _ in kinds.most_common() if kind != "text"]
    is_ordered = any(o.is_ordered or o.kind == "expression" for o in operands)
    has_codes = any(o.kind == "text" and re.fullmatch(r"0\d+", o.text) for o in operands)
    if not is_ordered and (has_codes or not scalars or kinds["text"] >= kinds[scalars[0]]):
        return None
    kind = scalars[0] if scalars else "number"
    for operand in operands:
        if operand.kind not in (kind, "expression") and (kind, operand.kind) != (
            "datetime",
            "date",
        ):
            hint = "correct it, or put each value of the column in double quotes to make it text."
            if operand.kind == "date":
                hint = "if a range such as 1-5 became a date, retype it as [1..5]."
            elif not scalars:
                hint = "text has no order: list the values, as in `good, excellent`."
            message = f"expected a {kind} in this column, got {quote_value(operand.text)}"
            raise operand.cell.create_error(message, hint, "ambiguous-cell")
    return kind + (_infer_unit(operands) if kind == "number" else _infer_date_order(operands))


def _infer_unit(operands: list[_Operand]) -> str:
    cells_with_unit = {operand.cell for operand in operands if operand.unit}
    if not cells_with_unit:
        return ""
    unit = next(operand.unit for operand in operands if operand.unit)
    is_currency = is_unit_symbol(unit) and unit != "%"
    for operand in operands:
        is_bare = (
            operand.kind == "number" and operand.cell not in cells_with_unit and operand.text != "0"
        )
        if operand.unit not in ("", unit) or (is_bare and not is_currency):
            message = f"{quote_value(operand.text)} lacks the column's unit, {quote_value(unit)}"
            raise operand.cell.create_error(message, "use one unit in a column.", "ambiguous-cell")
    return f" unit {format_expression(unit)}"


def _infer_date_order(operands: list[_Operand]) -> str:
    """A date such as 31/01/2024 settles how 01/02/2024 is read."""
    if all(parse_temporal(o.text) is not None or o.kind == "expression" for o in operands):
        return ""
    orders = [
        order
        for order in ("day-first", "month-first")
        if all(parse_temporal(o.text, order) for o in operands)
    ]
    return f" written {orders[0]}" if len(orders) == 1 else ""


def _format_category(operands: list[_Operand]) -> str:
    """Spellings that differ only in letter case are one value."""
    values: dict[str, str] = {}
    for operand in operands:
        values.setdefault(normalize_text(text := decode_text(operand.text)), format_text(text))
    return f"category {{{', '.join(values.values())}}}"


def _declare_input(
    columns: list[tuple[RuleTable, int]], names: Collection[str], spellings: dict[str, list[str]]
) -> Line:
    """Adds to `spellings` the usual letter cases of each value, since text is case-sensitive."""
    operands, is_open, is_optional = [], False, False
    for table, column in columns:
        parser = UnaryTestParser(has_decimal_comma=table.sheet.has_decimal_comma)
        for cell in _list_distinct_cells(table, column):
            tests = convert_cell(cell, parser.parse_cell)
            is_open |= not tests or any(test.negated for test in tests)
            is_optional |= any(test.suffix for test in tests)
            for item in (item for test in tests for item in test.items):
                is_open |= item.operator != "is"
                is_optional |= item.operator == "missing"
                operands += [
                    _classify_operand(cell, text, names, item.operator[0] in "<>")
                    for text in item.operands
                ]
    words = {operand.text.lower() for operand in operands}
    if words and (words <= BOOLEAN_TOKENS.keys() - {"t", "f"} or words == {"t", "f"}):
        type_text = "boolean"
    elif (scalar_type := _infer_scalar_type(operands)) is not None:
        type_text = scalar_type
    else:
        # A category would treat an unlisted value as missing, though a rule accepts it.
        type_text = "text" if is_open or not operands else _format_category(operands)
        for operand in operands:
            text = operand.text
            variants = (
                (text,) if is_quoted(text) else (text, text.lower(), text.title(), text.upper())
            )
            spellings[text.casefold()] = list(
                dict.fromkeys([*spellings.get(text.casefold(), ()), *variants])
            )
    table, column = columns[0]
    text = f"input {format_text(table.subjects[column])}: {type_text}{' optional' * is_optional}"
    return [(text, table.sheet.get_cell(table.header_row, column))]


def _declare_block(table: RuleTable, names: Collection[str]) -> Line:
    line: Line = []
    for name, column in table.results.items():
        cells = [
            c for c in _list_distinct_cells(table, column) if c.text not in ("", "missing", *DASHES)
        ]
        operands = [_classify_operand(cell, cell.text, names) for cell in cells]
        word_units = {o.unit for o in operands if o.unit and not is_unit_symbol(o.unit)}
        # "4 hours" and "2 days" have no common unit, so they are labels.
        type_text = None if len(word_units) > 1 else _infer_scalar_type(operands)
        if not operands:
            type_text = "number"
        elif {operand.text.lower() for operand in operands} <= {"true", "false"}:
            type_text = "boolean"
        elif type_text is None or not (line or type_text.startswith("number")):
            type_text = _format_category(operands)
        text = f"{',' if line else 'decide'} {format_text(name)}: {type_text}"
        line.append((text, table.sheet.get_cell(table.header_row, column)))
    hit_policy, cell = _find_hit_policy(table)
    return [*line, (f"by {hit_policy}", cell)]


def _find_hit_policy(table: RuleTable) -> tuple[str, Cell | None]:
    """From `Hit policy: unique` above the table, or a DMN letter as the id column's header."""
    for index, row in table.sheet.iterate_top_rows():
        if index < table.header_row and (
            match := re.search(r"(?i)hit policy\W*(\w+)", " ".join(row.values()))
        ):
            column = max(c for c, text in row.items() if match[1] in text)
            return HIT_POLICY_LETTERS.get(match[1], match[1].lower()), table.sheet.get_cell(
                index, column
            )
    corner = table.sheet.rows[table.header_row].get(table.fields.get("Rule", -1), "")
    return HIT_POLICY_LETTERS.get(corner, "first"), None
