"""Find a table typed from scratch in a sheet, and infer which columns are results."""

import re
from contextlib import suppress
from itertools import pairwise

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.core.value_parsing import normalize_text, parse_quantity
from rulewright.ruleset.formats.workbook.cell_text import decode_text
from rulewright.ruleset.formats.workbook.operands import parse_temporal
from rulewright.ruleset.formats.workbook.rule_rows import RuleTable
from rulewright.ruleset.formats.workbook.sheet import Cell, Row, Sheet
from rulewright.ruleset.formats.workbook.unary_tests import (
    DEFAULT_WORDS,
    UnaryTest,
    UnaryTestParser,
    is_any,
)

HIT_POLICY_LETTERS = {"F": "first", "U": "unique", "C": "collect"}
_FIELDS = {
    "Rule": r"#|no\.?|nr\.?|id|rule(?: ?(?:#|id|no\.?|number|name))?",
    "Reason": r"reasons?|because|explanation",
    "Code": r"reason code",
    "Comment": r"comments?|notes?|remarks?|description|annotations?",
    "Confidence": r"confidence",
}
_INPUT_MARK = re.compile(r"(?i)(?:if |when |(?:input|condition|in) ?: ?)(.+)")
_RESULT_MARK = re.compile(r"(?i)(?:then |(?:output|result|action|out) ?: ?|(?:[-=]>|→) ?)(.+)")
_INPUT_GROUP = re.compile(r"(?i)if|when|inputs?|conditions?")
_RESULT_GROUP = re.compile(r"(?i)then|outputs?|results?|actions?|outcomes?|decisions?")
_DECISION_WORD = re.compile(
    r"(?i)\b(?:decision|result|outcome|output|action|verdict|approved?|eligible)\b"
)
_AMOUNT_WORD = re.compile(
    r"(?i)\b(?:discount|price|fee|rate|premium|surcharge|charge|cost|limit)\b"
)
_LOWER_BOUND = re.compile(r"(?i)(?<![^\W_])(?:from|min|minimum|lower bound)(?![^\W_])\.?")
_UPPER_BOUND = re.compile(r"(?i)(?<![^\W_])(?:up to|to|until|max|maximum|upper bound)(?![^\W_])\.?")
_MIN_DATA_ROWS = 20
_DATA_SAMPLE_ROWS = 200


def find_plain_table(sheet: Sheet) -> RuleTable | None:
    if (header_row := _find_header_row(sheet)) is None:
        return None
    _reject_crosstab(sheet, header_row)
    table, headers = RuleTable(sheet, header_row), _select_headers(sheet, header_row)
    columns = _assign_fields(table, headers)
    if len(columns) < 2:
        return None
    names = {c: " ".join(decode_text(_remove_mark(headers[c])).split()) for c in columns}
    table.subjects, table.results = dict.fromkeys(columns[:-1], ""), {"": columns[-1]}
    rows = [sheet.rows[index] for index in table.iterate_rule_rows()]
    if not rows:
        return None
    results = _find_marked_results(table, columns)
    _convert_bound_columns([c for c in columns[:-1] if c not in results], names, rows)
    if not results:
        _reject_data(table, columns, rows[:_DATA_SAMPLE_ROWS])
        results = columns[_infer_first_result(table, columns, rows) :]
    table.subjects, table.results = {c: names[c] for c in columns if c not in results}, {}
    for column in results:
        if names[column] in table.results or names[column] in table.subjects.values():
            message = f"the header {quote_value(names[column])} is used twice"
            raise sheet.get_cell(header_row, column).create_error(
                message, code="duplicate-declaration"
            )
        table.results[names[column]] = column
    return table


def _convert_bound_columns(columns: list[int], names: dict[int, str], rows: list[Row]) -> None:
    """Rewrite a pair such as `Min age`, `Max age` as `>=` and `<=` tests of the input `age`."""
    for low, high in pairwise(columns):
        low_name, low_count = _LOWER_BOUND.subn("", names[low], count=1)
        high_name, high_count = _UPPER_BOUND.subn("", names[high], count=1)
        if not (low_count and high_count):
            continue
        name, high_name = (
            " ".join(text.replace("()", "").strip(" _-").split()) for text in (low_name, high_name)
        )
        cells = [(row, c) for row in rows for c in (low, high) if not is_any(row.get(c, ""))]
        if high_name.lower() in ("", name.lower()) and any(_is_scalar(row[c]) for row, c in cells):
            names[low] = names[high] = name or "value"
            for row, column in cells:
                if row[column][0] not in "<>≤≥":
                    row[column] = f"{'>=' if column == low else '<='} {row[column]}"


def _is_scalar(text: str) -> bool:
    dates = (parse_temporal(text, order) for order in ("day-first", "month-first"))
    return bool(parse_quantity(text) or parse_quantity(text, ",") or any(dates))


def _reject_crosstab(sheet: Sheet, header_row: int) -> None:
    """The column headers of a crosstab are tests, so its first rule is taken for the header."""
    header, above = sheet.rows[header_row], sheet.rows.get(header_row - 1, {})
    columns = sorted(header)[1:]
    if len(columns) > 1 and all(column in above and _is_test(above[column]) for column in columns):
        hint = "a crosstab is not supported: write a column for each input and a row for each rule."
        raise sheet.get_cell(header_row - 1, columns[0]).create_error(
            "expected the name of a column, got a test", hint, "ambiguous-cell"
        )


def _reject_data(table: RuleTable, columns: list[int], rows: list[Row]) -> None:
    """Unlike a lookup table, a data set repeats its keys, or has several measured columns."""
    sheet = table.sheet
    has_hit_policy = sheet.rows[table.header_row][min(sheet.rows[table.header_row])] in (
        HIT_POLICY_LETTERS
    )
    if len(rows) < _MIN_DATA_ROWS or table.header_row > 0 or has_hit_policy:
        return
    texts = [{row[column] for row in rows if column in row} for column in columns[:-1]]
    key_count = len({tuple(row.get(column) for column in columns[:-1]) for row in rows})
    sizes = sorted(len(own) for own in texts if sum(map(_is_scalar, own)) > 10)
    is_sparse = len(sizes) > 1 and sizes[-1] * sizes[-2] > 2 * len(rows)  # Not a grid of keys.
    if (is_sparse or key_count < 0.8 * len(rows)) and not any(
        "-" in own or _has_tests(own, sheet.has_decimal_comma) for own in texts
    ):
        message = f"{sheet.file} looks like data, not a decision table: no cell is a test"
        hint = (
            "check the order of the arguments; the rule file comes first. "
            "For a lookup table, write `then` before the header of the first result."
        )
        raise RuleFileError(message, hint, code="malformed-document")


def _is_test(text: str) -> bool:
    return text[0] in "<>[≤≥" or text[0].isdigit()


def _remove_mark(header: str) -> str:
    match = _RESULT_MARK.fullmatch(header) or _INPUT_MARK.fullmatch(header)
    return match[1] if match else header


def _find_longest_run(row: Row) -> range:
    """The longest run of adjacent filled cells."""
    longest = current = range(0)
    for column in sorted(row):
        current = range(current.start if column == current.stop else column, column + 1)
        longest = max(longest, current, key=len)
    return longest


def _is_group_row(row: Row) -> bool:
    texts = set(row.values())
    return any(map(_INPUT_GROUP.fullmatch, texts)) and any(map(_RESULT_GROUP.fullmatch, texts))


def _is_label_row(row: Row) -> bool:
    texts = [row[column] for column in _find_longest_run(row)]
    is_property = re.search(r"(?i):$|^hit policy", texts[0]) or len(set(texts)) < len(row) / 2
    is_value = (t[0] in "<>[≤≥" or t == "-" or parse_quantity(t) for t in map(_remove_mark, texts))
    return len(row) > 1 and not is_property and not any(is_value)


def _find_header_row(sheet: Sheet) -> int | None:
    """The first row of labels that is about as wide as the widest row. Titles are narrower."""
    rows = dict(sheet.iterate_top_rows())
    width = max((len(_find_longest_run(row)) for row in rows.values()), default=0)
    candidates = [
        index
        for index, row in rows.items()
        if _is_label_row(row)
        and len(row) >= width - 1
        and not (_is_group_row(row) and index + 1 in rows and _is_label_row(rows[index + 1]))
    ]
    for index in candidates:
        # A narrower row above a gap, or above a full row of labels, is a property of the table.
        is_narrow = len(rows[index]) < width
        if not is_narrow or (
            index + 1 in rows and (len(rows[index]) > 2 or index + 1 not in candidates)
        ):
            return index
    return candidates[0] if candidates else None


def _select_headers(sheet: Sheet, header_row: int) -> Row:
    """A column beyond a gap is a note, unless it is marked or has a cell in nearly every row."""
    header = sheet.rows[header_row]
    run = _find_longest_run(header)
    rows = [row for i, row in sheet.rows.items() if i > header_row and len(row) > 1]
    selected = {
        column: sheet.get_cell(header_row, column).text
        for column, text in sorted(header.items())
        if column in run
        or _remove_mark(text) != text
        or sum(column in r for r in rows) > 0.8 * len(rows)
    }
    for column in range(min(selected), max(selected)):
        for index, row in sheet.rows.items() if column not in header else ():
            if index > header_row and column in row and len(row) > 1:
                raise sheet.get_cell(header_row, column).create_error("this column has no header")
    return selected


def _assign_fields(table: RuleTable, headers: Row) -> list[int]:
    """Assign the id column and the annotations. Returns the other columns."""
    columns = list(headers)
    if headers[columns[0]] in HIT_POLICY_LETTERS or re.fullmatch(
        _FIELDS["Rule"], headers[columns[0]].lower()
    ):
        table.fields["Rule"] = columns.pop(0)
    while len(columns) > 2:
        text = normalize_text(headers[columns[-1]])
        field = next((f for f, pattern in _FIELDS.items() if re.fullmatch(pattern, text)), None)
        if text == "code" and re.fullmatch(_FIELDS["Reason"], headers[columns[-2]].lower()):
            field = "Code"
        if field is None:
            break
        table.fields.setdefault(field, columns.pop())
    if len(columns) > 2 and re.fullmatch(_FIELDS["Comment"], headers[columns[0]].lower()):
        table.fields.setdefault("Comment", columns.pop(0))
    return columns


def _find_marked_results(table: RuleTable, columns: list[int]) -> list[int]:
    """The results according to header prefixes, or to a row of group names above the header."""
    header, groups = (
        table.sheet.rows[table.header_row],
        table.sheet.rows.get(table.header_row - 1, {}),
    )
    starts = [c for c in columns if _RESULT_MARK.fullmatch(header[c])]
    if not starts and _is_group_row(groups):
        starts = sorted(c for c, text in groups.items() if _RESULT_GROUP.fullmatch(text))
    inputs = [c for c in columns if _INPUT_MARK.fullmatch(header[c])]
    if not starts:
        return [c for c in columns if c > inputs[-1]] if len(inputs) > 1 else []
    if starts[0] <= columns[0]:  # Results come first, so only the marked columns are results.
        return [c for c in columns if c in starts]
    return [c for c in columns if c >= starts[0] and c not in inputs]


def _has_tests(texts: set[str], has_decimal_comma: bool) -> bool:
    """Whether a cell is a comparison, or a list or negation of values that also occur alone."""
    parser, folded = (
        UnaryTestParser(has_decimal_comma=has_decimal_comma),
        {t.lower() for t in texts},
    )
    tests: list[UnaryTest] = []
    for text in texts:
        with suppress(RuleFileError):
            tests += parser.parse_cell(text)
    return any(
        item.operator != "is"
        or ((test.negated or len(test.items) > 1) and item.operands[0].lower() in folded)
        for test in tests
        for item in test.items
    )


def _infer_first_result(table: RuleTable, columns: list[int], rows: list[Row]) -> int:
    """The index in `columns` of the first result. All columns after it are results too."""
    sheet, last = table.sheet, len(columns) - 1
    headers = [sheet.rows[table.header_row][c].replace("_", " ") for c in columns]
    texts = [{row.get(column, "") for row in rows} for column in columns]
    if any(text.startswith(("<", ">")) for text in texts[last]):
        hint = "write `then` before the header of each result."
        raise _get_header(table, columns[last]).create_error(
            "the last column has tests, not results", hint, "ambiguous-cell"
        )
    named = next(
        (
            i
            for i in range(1, last + 1)
            if _DECISION_WORD.search(headers[i]) and not any(map(is_any, texts[i]))
        ),
        None,
    )
    tested = (
        i
        for i in reversed(range(last))
        if i != named and _has_tests(texts[i], sheet.has_decimal_comma)
    )
    start = next(tested, 0) + 1
    # A result is never blank, and is not needed to tell two rules apart.
    while start not in (last, named) and (
        any(map(is_any, texts[start]))
        or len({tuple(row.get(c) for c in columns[:start]) for row in rows}) < len(rows)
    ):
        start += 1
    quantities = [parse_quantity(text) for text in texts[start]]
    is_amount = all(quantities) and (
        _AMOUNT_WORD.search(headers[start])
        or any(q and (q[1] == "%" or q[0] % 1) for q in quantities)
    )
    if start in (last, named) or is_amount:
        return start
    if named is not None and named > start:
        return named
    defaults = [rows[-1].get(column, "") for column in columns[:start]]
    if all(map(is_any, defaults)) and (start > 1 or defaults[0].lower() in DEFAULT_WORDS):
        return start
    name = quote_value(sheet.rows[table.header_row][columns[start]])
    hint = "write `then` before the header of the first result."
    raise _get_header(table, columns[start]).create_error(
        f"the column {name} could be an input or a result", hint, "ambiguous-cell"
    )


def _get_header(table: RuleTable, column: int) -> Cell:
    return table.sheet.get_cell(table.header_row, column)
