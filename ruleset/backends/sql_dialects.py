"""The SQL dialects of DuckDB, PostgreSQL, Spark and SQLite."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal

from rulewright.core.errors import quote_value
from rulewright.core.value_parsing import NUMERAL
from rulewright.ruleset.ast import Value
from rulewright.ruleset.backends.category_tables import WHITESPACE, format_whitespace_pattern
from rulewright.ruleset.backends.common import check_text
from rulewright.ruleset.ir.operators import get_template

_ISO_DATE = "[0-9]{4}[-/][0-9][0-9]?[-/][0-9][0-9]?"
_ISO_TIME = "(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)? ?(?:z|utc|[-+][0-9:]+)?"


class SqlDialect:
    """DuckDB's dialect. It is the closest to standard SQL, so the others subclass it."""

    title = "DuckDB"
    double_type, text_type = "DOUBLE", "VARCHAR"
    integer_type, length_function = "BIGINT", "LENGTH"  # The length is in characters.
    max_columns, max_levels = math.inf, math.inf
    # A subquery suffix that stops the planner from inlining it at each column reference.
    optimization_fence = ""
    code_point_escape = r"\x{{{:x}}}"  # In a regular expression.
    type_template = "TYPEOF({})"
    float32_type, zoned_type = "FLOAT", "TIMESTAMP WITH TIME ZONE"
    is_invalid_date_null = False  # Whether a cast of 2024-02-30 gives NULL instead of failing.

    def quote_identifier(self, name: str) -> str:
        check_text(name, "\\A\\Z|[\0\ud800-\udfff]", self.title, "name")
        return '"' + name.replace('"', '""') + '"'

    def get_column_key(self, name: str) -> object:
        """A key that is equal for names that resolve to the same column."""
        return name.encode().lower()

    def quote_string(self, text: str) -> str:
        check_text(text, "[\0\ud800-\udfff]", self.title)
        return "'" + text.replace("'", "''") + "'"

    def format_double(self, number: float) -> str:
        return repr(number) if "e" in repr(number) else f"{number!r}e0".replace(".0e", "e")

    def format_literal(self, value: Value) -> str:
        if isinstance(value, str):
            return self.quote_string(value)
        if isinstance(value, date):
            return f"DATE '{value}'"
        if isinstance(value, float):
            return (
                self.format_null(self.double_type)
                if math.isnan(value)
                else self.format_double(value)
            )
        return str(value).upper()

    def format_text_operand(self, text: str) -> str:
        """A constant that may be compared with another text."""
        return self.quote_string(text)

    def concatenate(self, *texts: str) -> str:
        return f"({' || '.join(texts)})"

    def format_null(self, sql_type: str) -> str:
        return f"CAST(NULL AS {sql_type})"

    def format_whens(self, pairs: Iterable[tuple[Value, Value]]) -> str:
        return " ".join(
            f"WHEN {self.format_literal(k)} THEN {self.format_literal(value)}" for k, value in pairs
        )

    def cast_to_double(self, value: str) -> str:
        return f"CAST({value} AS {self.double_type})"

    def cast_to_text(self, column: str) -> str:
        """Without the column's collation, which may ignore case, accents or trailing spaces."""
        return f'(CAST({column} AS {self.text_type}) COLLATE "C")'

    def match_pattern(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.quote_string(f'^(?:{pattern})$')}"

    def replace_pattern(self, text: str, pattern: str, replacement: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.quote_string(pattern)}, '{replacement}', 'g')"

    def trim(self, text: str) -> str:
        return self.replace_pattern(text, r"^[ \t\r\n]+|[ \t\r\n]+$", "")

    def trim_unicode(self, text: str) -> str:
        """SQL for `str.strip`."""
        spaces = format_whitespace_pattern(self.code_point_escape)
        return self.replace_pattern(text, f"^{spaces}|{spaces}$", "")

    def format_normalize(self, text: str, case_folds: Sequence[tuple[str, str]]) -> str:
        """SQL for `normalize_text`. `case_folds` supplements LOWER, which is locale-dependent."""
        text = self.replace_pattern(text, format_whitespace_pattern(self.code_point_escape), " ")
        if translations := {source: target for source, target in case_folds if len(target) == 1}:
            sources, targets = "".join(translations), "".join(translations.values())
            text = f"TRANSLATE({text}, {self.quote_string(sources)}, {self.quote_string(targets)})"
        for source, target in case_folds:
            if source not in translations:
                text = f"REPLACE({text}, {self.quote_string(source)}, {self.quote_string(target)})"
        return f"LOWER(TRIM({text}))"

    def match_text_type(self, column: str) -> str:
        return self.match_pattern(
            self.type_template.format(column), "(?i:varchar|char|string|enum).*"
        )

    def match_zoned_type(self, column: str) -> str | None:
        """A predicate for a timestamp with time zone; `None` if the dialect has no such type."""
        return f"{self.type_template.format(column)} = '{self.zoned_type}' AND {column} IS NOT NULL"

    def match_numeral(self, text: str) -> str:
        """A cast alone would accept text such as 1_000, 0x10 or 74f."""
        return self.match_pattern(text, NUMERAL)

    def read_number(self, column: str) -> str:
        """Cast a non-text column to a double. A float32 converts via its shortest decimal."""
        is_float32 = f"{self.type_template.format(column)} = '{self.float32_type}'"
        shortest = self.cast_to_double(f"CAST({column} AS {self.text_type})")
        widened = self.cast_to_double(column)
        nan_to_null = get_template("nan_to_missing", self.title.lower(), "sql")
        return nan_to_null(f"CASE WHEN {is_float32} THEN {shortest} ELSE {widened} END")

    def parse_date(self, text: str) -> tuple[str, str]:
        """A predicate that lower-case `text` starts with an ISO date, and that date's ordinal."""
        day = f"REPLACE({self.replace_pattern(text, '[t ].*', '')}, '/', '-')"
        is_iso, ordinal = (
            self.match_pattern(text, f"{_ISO_DATE}(?:[t ][0-9].*)?"),
            self.read_date(day),
        )
        if self.is_invalid_date_null:
            return f"CASE WHEN {is_iso} THEN {ordinal} IS NOT NULL END", ordinal
        return is_iso, ordinal

    def read_date(self, column: str) -> str:
        return f"(CAST({column} AS DATE) - DATE '0001-01-01' + 1)"

    def match_time(self, text: str) -> str:
        """A predicate that lower-case `text` is an ISO 8601 time, with or without a zone."""
        return self.match_pattern(text, _ISO_TIME)

    def parse_leading_number(self, text: str) -> str:
        return self.cast_to_double(self.replace_pattern(text, "[^0-9.].*", ""))

    def decode_date(self, ordinal: str) -> str:
        return f"(DATE '0001-01-01' + CAST({ordinal} - 1 AS INTEGER))"

    def decode_time(self, microseconds: str) -> str:
        return f"(TIME '00:00:00' + TO_MICROSECONDS({microseconds}))"

    def decode_datetime(self, ordinal: str, microseconds: str) -> str:
        return f"({self.decode_date(ordinal)} + {self.decode_time(microseconds)})"

    def format_error(self, column: str, name: str, expected: str) -> str:
        """An integer expression that raises an error with `name` and the value of `column`."""
        return f"CAST({self._format_message(column, name, expected)} AS INTEGER)"

    def _format_message(self, column: str, name: str, expected: str) -> str:
        prefix = self.quote_string(f"invalid {quote_value(name)}: expected {expected}, got ")
        return f"{prefix} || CAST({column} AS {self.text_type})"


class PostgreSqlDialect(SqlDialect):
    title = "PostgreSQL"
    double_type, text_type = "float8", "text"
    max_columns = 1600
    optimization_fence = "OFFSET 0"
    code_point_escape = r"\u{:04x}"
    type_template = "CAST(PG_TYPEOF({}) AS text)"
    float32_type, zoned_type = "real", "timestamp with time zone"

    def match_text_type(self, column: str) -> str:
        """Domains and extension types, such as citext, are also parsed as text."""
        typed = "int2,int4,int8,numeric,float4,float8,date,timestamp,timestamptz"
        return f"PG_TYPEOF({column}) <> ALL('{{{typed}}}'::regtype[])"

    def get_column_key(self, name: str) -> object:
        return name.encode()[:63]

    def quote_string(self, text: str) -> str:
        # In a plain literal, backslash escapes depend on standard_conforming_strings.
        literal = super().quote_string(text)
        return "E" + literal.replace("\\", "\\\\") if "\\" in text else literal

    def format_double(self, number: float) -> str:
        return f"{number!r}::float8"

    def decode_time(self, microseconds: str) -> str:
        return f"(TIME '00:00:00' + {microseconds} * INTERVAL '1 microsecond')"


class SparkDialect(SqlDialect):
    """Spark replaces `${name}` throughout a query before it parses it, even inside quotes."""

    title = "Spark"
    text_type = "STRING"
    float32_type, zoned_type = "float", "timestamp"
    is_invalid_date_null = True  # Without ANSI mode.

    def quote_identifier(self, name: str) -> str:
        check_text(name, "\\A\\Z|\\$\\{|[\ud800-\udfff]", self.title, "name")
        return "`" + name.replace("`", "``") + "`"

    def get_column_key(self, name: str) -> object:
        return name.lower()

    def quote_string(self, text: str) -> str:
        check_text(text, "[\ud800-\udfff]", self.title)
        return "'" + re.sub(r"[\\']", r"\\\g<0>", text).replace("${", "\\u0024{") + "'"

    def cast_to_text(self, column: str) -> str:
        # COLLATE needs Spark 4.
        return f"CAST(CAST(CAST({column} AS STRING) AS BINARY) AS STRING)"

    def match_pattern(self, text: str, pattern: str) -> str:
        return f"{text} RLIKE {self.quote_string(f'^(?:{pattern})$')}"

    def replace_pattern(self, text: str, pattern: str, replacement: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.quote_string(pattern)}, '{replacement}')"

    def read_date(self, column: str) -> str:
        return f"(DATEDIFF(CAST({column} AS DATE), DATE '0001-01-01') + 1)"

    def decode_date(self, ordinal: str) -> str:
        return f"DATE_ADD(DATE '0001-01-01', CAST({ordinal} - 1 AS INTEGER))"

    def decode_time(self, microseconds: str) -> str:
        """Text, since Spark has no type for a time of day."""
        return f"SUBSTR(CAST({self.decode_datetime('719163', microseconds)} AS STRING), 12)"

    def decode_datetime(self, ordinal: str, microseconds: str) -> str:
        midnight = f"CAST({self.decode_date(ordinal)} AS TIMESTAMP_NTZ)"
        return f"({midnight} + {microseconds} * INTERVAL '0.000001' SECOND)"

    def format_error(self, column: str, name: str, expected: str) -> str:
        return f"RAISE_ERROR({self._format_message(column, name, expected)})"


class SqliteDialect(SqlDialect):
    """Any column may contain text and casts never fail, so values are validated explicitly."""

    title = "SQLite"
    double_type, text_type = "REAL", "TEXT"
    max_columns = 2000
    optimization_fence = "LIMIT -1 OFFSET 0"

    def format_double(self, number: float) -> str:
        """SQLite may parse a decimal 1 ULP off, but parses integers and divides exactly."""
        if number.is_integer() and abs(number) < 2**53:
            return f"{number:.1f}"
        decimal_count = -int(Decimal(repr(number)).as_tuple().exponent)
        if (
            0 < decimal_count <= 15
            and abs(digits := int(Decimal(repr(number)).scaleb(decimal_count))) < 2**53
        ):
            return f"({digits}.0 / {10**decimal_count})"
        fraction, exponent = math.frexp(number)
        quotient, remainder = divmod(abs(exponent - 53), 62)
        factors = [f"{fraction * 2**53:.1f}", *[str(2**62)] * quotient, str(2**remainder)]
        return f"({(' * ' if exponent > 53 else ' / ').join(factors)})"

    def format_literal(self, value: Value) -> str:
        return super().format_literal(str(value) if isinstance(value, date) else value)

    def cast_to_text(self, column: str) -> str:
        return f"(CAST({column} AS TEXT) COLLATE BINARY)"

    def trim(self, text: str) -> str:
        return f"TRIM({text}, CHAR(9, 10, 13, 32))"

    def trim_unicode(self, text: str) -> str:
        return f"TRIM({text}, CHAR({', '.join(map(str, WHITESPACE))}))"

    def format_normalize(self, text: str, case_folds: Sequence[tuple[str, str]]) -> str:
        """A recursive CTE, since nested REPLACE calls overflow the parser stack of older SQLite."""
        spaces = [(chr(point), " ") for point in WHITESPACE if point != 32]
        pairs = [*spaces, *case_folds]
        sources = f"CHAR({', '.join(str(ord(source)) for source, _ in spaces)})"
        sources += f" || {self.quote_string(''.join(source for source, _ in case_folds))}"
        # A case folding has up to three characters; pad each to that length.
        targets = self.quote_string("".join(target.ljust(3) for _, target in case_folds))
        target = f"RTRIM(SUBSTR({targets}, 3 * (n - {len(spaces)}) + 1, 3))"
        step = (
            f"CASE WHEN n >= {len(pairs)} THEN REPLACE(t, '  ', ' ')"
            f" ELSE REPLACE(t, SUBSTR({sources}, n + 1, 1),"
            f" CASE WHEN n < {len(spaces)} THEN ' ' ELSE {target} END) END"
        )
        recursion = (
            f"WITH RECURSIVE folding(n, t) AS (SELECT 0, {text} UNION ALL"
            f"\n        SELECT n + 1, {step}"
            f"\n        FROM folding WHERE n < {len(pairs)} OR t GLOB '*  *')"
            " SELECT t FROM folding ORDER BY n DESC LIMIT 1"
        )
        needs_folding = f"{text} GLOB '*[^ -~]*' OR {text} GLOB '*  *'"
        return f"LOWER(TRIM(CASE WHEN {needs_folding}\n      THEN ({recursion}) ELSE {text} END))"

    def match_text_type(self, column: str) -> str:
        return f"TYPEOF({column}) IN ('text', 'blob')"

    def match_zoned_type(self, column: str) -> None:
        return None

    def match_numeral(self, text: str) -> str:
        return f"CAST({text} AS NUMERIC) = {text}"

    def read_number(self, column: str) -> str:
        return self.cast_to_double(column)

    def parse_date(self, text: str) -> tuple[str, str]:
        day = f"SUBSTR({text}, 1, 10)"
        is_valid = f"DATE(JULIANDAY({day})) = {day} AND SUBSTR({text}, 11, 1) IN ('', ' ', 't')"
        return is_valid, f"JULIANDAY({day}) - 1721424.5"

    def match_time(self, text: str) -> str:
        """TIME alone would accept "now", a Julian day number and 24:00."""
        has_clock = f"{text} GLOB '[0-2][0-9]:*' AND {text} NOT GLOB '24*'"
        return f"{has_clock} AND TIME({text}) IS NOT NULL"

    def parse_leading_number(self, text: str) -> str:
        return self.cast_to_double(text)

    def decode_date(self, ordinal: str) -> str:
        return f"DATE({ordinal} + 1721424.5)"

    def decode_time(self, microseconds: str) -> str:
        fraction = f"REPLACE(PRINTF('.%06d', {microseconds} % 1000000), '.000000', '')"
        return f"(TIME({microseconds} / 1000000, 'unixepoch') || {fraction})"

    def decode_datetime(self, ordinal: str, microseconds: str) -> str:
        return f"({self.decode_date(ordinal)} || ' ' || {self.decode_time(microseconds)})"

    def format_error(self, column: str, name: str, expected: str) -> str:
        # RAISE needs a trigger, but the error for an invalid JSON path includes the path.
        return f"JSON_EXTRACT('0', {self._format_message(column, name, expected)})"
