"""Read a workbook whose inputs and decisions are declared in sheets, as the export writes them."""

import re
from collections.abc import Iterator
from itertools import count

from rulewright.core.errors import format_suggestion, quote_value
from rulewright.core.value_parsing import BOOLEAN_TOKENS, NUMERAL, normalize_text
from rulewright.ruleset.ast import Block, RuleSet, Type
from rulewright.ruleset.formats.workbook.cell_text import decode_comments, decode_text, is_quoted
from rulewright.ruleset.formats.workbook.operands import (
    OperandConverter,
    check_rule_text,
    quote_name,
)
from rulewright.ruleset.formats.workbook.rule_rows import (
    FIELD_HEADERS,
    RuleConverter,
    RuleTable,
    apply_order,
    create_condition_column,
)
from rulewright.ruleset.formats.workbook.sheet import Cell, Record, Sheet, find_header_row
from rulewright.ruleset.formats.workbook.source_builder import (
    Fragment,
    Line,
    attach_comments,
    build_fragment,
    convert_cell,
    join_fragments,
    parse_lines,
)
from rulewright.ruleset.formats.workbook.unary_tests import is_any, split_outside_quotes
from rulewright.ruleset.syntax.printer import format_text

# The name of each declaration sheet, and the headers that identify its table.
REQUIRED_HEADERS = {
    "Inputs": ("Input", "Type"),
    "Derived values": ("Name", "Expression"),
    "Terms": ("Name", "Term", "Shape"),
    "Decisions": ("Result", "Type", "Hit policy", "Sheet"),
    "Costs": ("Result", "Actual", "Decided", "Cost"),
    "Examples": ("Example",),
    "About": ("Item", "Name", "Value"),
}
_LITERAL = re.compile(rf"{NUMERAL}|\d{{4}}-\d\d-\d\d|true|false")
_RESULT_HEADER = re.compile(r"(?is)(then|points for) (.+)")


def has_declarations(sheets: list[Sheet]) -> bool:
    return any(find_header_row(s, ("Type", "Hit policy")) is not None for s in sheets)


class DeclaredWorkbook:
    def __init__(self, sheets: list[Sheet], file: str) -> None:
        self.sheets, self.file = sheets, file
        self.terms = _group_records(self._read_records("Terms"), "Name")
        self.decisions = _group_records(self._read_records("Decisions"), "Sheet")

    def parse_ruleset(self) -> RuleSet:
        """The declarations are parsed first, since the meaning of a cell depends on their types."""
        about = self._read_records("About")
        head = _convert_header(about)
        for record in self._read_records("Inputs"):
            line = [_quote(record["Input"], "input {}:"), *_convert_type(record)]
            line += _convert_flags(record, "Fixed", "Optional")
            head += [*_comment(line, record), *self._convert_terms(record["Input"])]
        definitions = self._convert_definitions()
        head += definitions.pop(None, [])
        steps = [
            (_convert_block(records), definitions.pop(decode_text(records[0]["Result"].text), []))
            for records in self.decisions.values()
        ]
        for records in self.terms.values():
            raise _build_unknown_name_error(records[0]["Name"], "input or derived value")
        outline = parse_lines(head + [x for a, b in steps for x in (*a, *b)], self.file)
        bodies = self._convert_bodies(outline)
        for (declaration, following), body in zip(steps, bodies, strict=True):
            head += [*declaration, *body, *following]
        for record in self._read_records("Examples"):
            head += _convert_example(record, outline.types)
        closing = (r for r in about if r["Item"].text.lower() == "closing comment")
        head += [[(c, None)] for r in closing for c in decode_comments(r["Comment"].text)]
        return parse_lines(head, self.file)

    def _read_records(self, name: str) -> list[Record]:
        """A renamed sheet is found by its headers. A row with one cell is a note."""
        required = REQUIRED_HEADERS[name]
        named = [sheet for sheet in self.sheets if sheet.name == name]
        for sheet in named or self.sheets:
            if (header_row := find_header_row(sheet, required)) is not None and (
                len(sheet.rows[header_row]) > 1
            ):
                break
        else:
            if not named:
                return []
            message = f"expected a header row with {', '.join(required)}"
            raise Cell(named[0], 0, 0, "").create_error(message)
        headers = {c: _capitalize(text) for c, text in sorted(sheet.rows[header_row].items())}
        return [
            Record({header: sheet.get_cell(index, column) for column, header in headers.items()})
            for index, row in sheet.rows.items()
            if index > header_row and _is_declaration(row, headers, index - 1 in sheet.rows)
        ]

    def _convert_terms(self, owner: Cell) -> Iterator[Line]:
        for record in self.terms.pop(decode_text(owner.text), []):
            yield from _comment(
                [_quote(record["Term"], "term {} ="), _copy(record["Shape"])], record
            )

    def _convert_definitions(self) -> dict[str | None, list[Line]]:
        """By the name of the block that they follow."""
        blocks = {decode_text(records[0]["Result"].text) for records in self.decisions.values()}
        definitions: dict[str | None, list[Line]] = {}
        for record in self._read_records("Derived values"):
            block = decode_text(record["After"].text) if record["After"].text else None
            if block is not None and block not in blocks:
                raise _build_unknown_name_error(record["After"], "decision")
            keyword = "output" if _convert_flags(record, "Output") else "let"
            line = [_quote(record["Name"], keyword + " {} ="), _copy(record["Expression"])]
            lines = _comment(line + _convert_flags(record, "Optional"), record)
            definitions.setdefault(block, []).extend([*lines, *self._convert_terms(record["Name"])])
        return definitions

    def _convert_bodies(self, outline: RuleSet) -> list[list[Line]]:
        """The costs and rules of each block."""
        types, costs = outline.types, _group_records(self._read_records("Costs"), "Result")
        tables = [
            _read_rule_table(self._find_rule_sheet(records[0]), block, types)
            for records, block in zip(self.decisions.values(), outline.blocks, strict=True)
        ]
        rule_ids = {
            decode_text(row.get(table.fields.get("Rule", -1), ""))
            for table in tables
            for row in table.sheet.rows.values()
        }
        bodies = [
            [line for record in costs.pop(block.name, []) for line in _convert_cost(record, block)]
            + RuleConverter(table, block, types, rule_ids).convert_rows()
            for table, block in zip(tables, outline.blocks, strict=True)
        ]
        for records in costs.values():
            raise _build_unknown_name_error(records[0]["Result"], "decision")
        return bodies

    def _find_rule_sheet(self, record: Record) -> Sheet:
        """A renamed sheet is found by its title."""
        name, title = decode_text(record["Sheet"].text), record["Result"].text
        sheets = [sheet for sheet in self.sheets if sheet.name == name]
        sheets = sheets or [s for s in self.sheets if s.rows.get(0, {}).get(0) == title]
        if len(sheets) != 1:
            hint = format_suggestion(name, (sheet.name for sheet in self.sheets), "The sheets are")
            raise record["Sheet"].create_error(
                f"there is no sheet {quote_value(name)}", hint, "unknown-name"
            )
        return sheets[0]


def _is_declaration(row: dict[int, str], headers: dict[int, str], is_adjacent: bool) -> bool:
    filled = row.keys() & headers.keys()
    is_word = len(filled) == 1 and is_adjacent and " " not in row[min(filled)]
    return len(filled) > 1 or (is_word and min(filled) == min(headers))


def _capitalize(header: str) -> str:
    return header[0].upper() + header[1:]


def _group_records(records: list[Record], header: str) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(decode_text(record[header].text), []).append(record)
    return groups


def _build_unknown_name_error(cell: Cell, description: str) -> Exception:
    message = f"there is no {description} {quote_value(cell.text)}"
    return cell.create_error(message, code="unknown-name")


def _quote(cell: Cell, template: str = "{}") -> Fragment:
    if not cell.text:
        raise cell.create_error("this cell must not be blank")
    return template.format(quote_name(cell.text)), cell


def _copy(cell: Cell, is_required: bool = True) -> Fragment:
    if is_required and not cell.text:
        raise cell.create_error("this cell must not be blank")
    return build_fragment(cell, check_rule_text)


def _comment(line: Line, record: Record) -> list[Line]:
    return attach_comments(line, record["Comment"].text, record["Inline comment"].text)


def _convert_flags(record: Record, *headers: str) -> Line:
    line: Line = []
    for header in headers:
        cell = record[header]
        if (truth := BOOLEAN_TOKENS.get(cell.text.lower() or "no")) is None:
            raise cell.create_error(f"expected yes or no, got {quote_value(cell.text)}")
        line += [(header.lower(), cell)] * truth
    return line


def _convert_literal(text: str) -> str:
    return text if is_quoted(text) or _LITERAL.fullmatch(text) else format_text(text)


def _convert_type(record: Record) -> Line:
    line: Line = [(_copy(record["Type"])[0].lower(), record["Type"])]
    if (values := record["Values"]).text:
        items = filter(None, split_outside_quotes(values.text, r"[,\n]"))
        line.append((f"{{{', '.join(map(_convert_literal, items))}}}", values))
    if record["From"].text or record["To"].text:
        line += [("from", None), _copy(record["From"]), ("to", None), _copy(record["To"])]
    return [*line, _copy(record["Notation"], is_required=False)]


def _convert_header(about: list[Record]) -> list[Line]:
    items = _group_records(about, "Item")
    if "ruleset" not in items:
        return [[("ruleset rules format 2", None)]]
    header = items["ruleset"][0]
    lines = _comment([_quote(header["Name"], "ruleset {}"), _copy(header["Value"])], header)
    settings: Line = [
        (f"{quote_name(r['Name'].text)}: {_convert_literal(r['Value'].text)}", r["Value"])
        for r in items.get("compiled", [])
    ]
    if settings:
        lines.append([("compiled {", None), *join_fragments(settings, ","), ("}", None)])
    for record in items.get("dropped", []):
        line = [_quote(record["Name"], "dropped {} because"), _quote(record["Value"])]
        lines += _comment(line, record)
    return lines


def _convert_block(records: list[Record]) -> list[Line]:
    first, *others = records
    line = [_quote(first["Result"], "decide {}:"), *_convert_type(first)]
    for record in others:
        line += [_quote(record["Result"], ", {}:"), *_convert_type(record)]
    line += [("by", None), (_copy(first["Hit policy"])[0].lower(), first["Hit policy"])]
    return _comment([*line, _copy(first["Settings"], is_required=False)], first)


def _convert_cost(record: Record, block: Block) -> list[Line]:
    convert = OperandConverter(block.type, ()).convert_operand
    actual, decided = (build_fragment(record[key], convert) for key in ("Actual", "Decided"))
    return _comment([("cost", None), actual, ("as", None), decided, _copy(record["Cost"])], record)


def _convert_example(record: Record, types: dict[str, Type]) -> list[Line]:
    assignments: list[tuple[bool, Fragment]] = []
    for header, cell in record.items():
        prefix, _, name = header.partition(" ")
        if prefix in ("Given", "Expect") and cell.text:
            converter = OperandConverter(types.get(decode_text(name)), ())
            convert = check_rule_text if cell.text[0] == "{" else converter.convert_result
            text = f"{quote_name(name)}{':' * (prefix == 'Given')} {convert_cell(cell, convert)}"
            assignments.append((prefix == "Given", (text, cell)))
    assignments = apply_order(assignments, record["Order"].text)
    given, expected = (
        [f for key, f in assignments if key == is_given] for is_given in (True, False)
    )
    if not expected:
        raise record["Example"].create_error("this example has no expected result")
    line = [_quote(record["Example"], "example {}: {{"), *join_fragments(given, ",")]
    return _comment([*line, ("} gives", None), *join_fragments(expected, ",")], record)


def _read_rule_table(sheet: Sheet, block: Block, types: dict[str, Type]) -> RuleTable:
    header_rows = (
        index
        for index, row in sheet.iterate_top_rows()
        if len(row) > 1 and any(map(_RESULT_HEADER.fullmatch, row.values()))
    )
    if (header_row := next(header_rows, None)) is None:
        raise Cell(sheet, 0, 0, "").create_error(f"expected a header row with `then {block.name}`")
    table, header = RuleTable(sheet, header_row), sheet.rows[header_row]
    first_outcome = min(c for c, text in header.items() if _RESULT_HEADER.fullmatch(text))
    # Columns before a blank header cell are notes in the margin.
    first_column = next(c for c in count(first_outcome, -1) if c - 1 not in header)
    for column in sorted(header):
        cell = sheet.get_cell(header_row, column)
        is_note = re.match(r"(?i)(?:notes?|remarks?|description)\b", cell.text)
        if (
            not _assign_role(table, cell, types)
            and first_column < column < first_outcome
            and not is_note
        ):
            hint = "write `if` before a tested name, or move notes to the right of the table."
            hint = format_suggestion(cell.text, types) or hint
            raise cell.create_error(
                f"unknown column {quote_value(cell.text)}", hint, "unknown-name"
            )
    _reject_unnamed_columns(table, first_outcome)
    names = [result.name for result in block.results]
    for name, column in table.results.items():
        if name not in names:
            cell = sheet.get_cell(header_row, column)._replace(text=name)
            raise _build_unknown_name_error(cell, f"result of {quote_value(block.name)} named")
    for name in names:
        if name not in table.results and not table.points:
            cell = sheet.get_cell(header_row, first_outcome)
            raise cell.create_error(f"the column `then {name}` is missing")
    return table


def _reject_unnamed_columns(table: RuleTable, first_outcome: int) -> None:
    """A cell among the conditions that has no header would be ignored."""
    sheet, first = table.sheet, min([*table.fields.values(), *table.subjects, first_outcome])
    for column in range(first, first_outcome):
        if column not in sheet.rows[table.header_row] and not all(
            is_any(sheet.rows[index].get(column, "")) for index in table.rule_rows
        ):
            hint = "write `if NAME` for a tested value, or `Notes`."
            raise sheet.get_cell(table.header_row, column).create_error(
                "this column has no header", hint
            )


def _assign_role(table: RuleTable, header: Cell, types: dict[str, Type]) -> bool:
    """Whether the header was recognized."""
    text, column = header.text, header.column
    key = normalize_text(text).capitalize()
    if match := _RESULT_HEADER.fullmatch(text):
        if match[1].lower() == "then":
            table.results.setdefault(decode_text(match[2]), column)
        else:
            table.points[column] = header._replace(text=match[2])
    elif key in FIELD_HEADERS and text not in types.keys() - FIELD_HEADERS:
        table.fields.setdefault(key, column)
    elif re.fullmatch(r"Test(?: \d+)?|Other conditions", key):
        table.subjects[column] = ""
        expected = key.replace("Test", "Input").lower()
        for index, other in header.sheet.rows[header.row].items():
            if other.lower() == expected and index != column:
                table.subject_columns[column] = index
    elif re.fullmatch(r"Input(?: \d+)?", key):
        pass  # It is assigned with its Test column.
    elif key.startswith("If ") or normalize_text(text) in map(normalize_text, types):
        subject = header._replace(text=text[3:].strip() if key.startswith("If ") else text)
        parsed = convert_cell(subject, lambda name: create_condition_column(name, types))
        if parsed.converter.type is None and re.fullmatch(r"[\w ]+", subject.text):
            hint = format_suggestion(subject.text, types) or "add it to the sheet Inputs."
            raise header.create_error(
                f"there is no input {quote_value(subject.text)}", hint, "unknown-name"
            )
        table.subjects[column] = subject.text
    else:
        return False
    return True
