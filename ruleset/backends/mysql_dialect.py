"""The dialect of MySQL and MariaDB. A query means the same under any collation."""

from collections.abc import Sequence

from rulewright.core.errors import quote_value
from rulewright.ruleset.backends.category_tables import format_whitespace_pattern
from rulewright.ruleset.backends.common import check_text
from rulewright.ruleset.backends.sql_dialects import SqlDialect

# Each server runs only its own comment. Their common utf8mb4_bin would ignore trailing spaces.
_EXACT_COLLATION = "/*M! COLLATE utf8mb4_nopad_bin */ /*!80017 COLLATE utf8mb4_0900_bin */"
_ORDINAL_OFFSET = 365  # TO_DAYS counts from the year 0.


class MySqlDialect(SqlDialect):
    title = "MySQL"
    text_type, integer_type, length_function = "CHAR", "SIGNED", "CHAR_LENGTH"
    max_columns, max_levels = 4096, 60
    is_invalid_date_null = True
    optimization_fence = f"LIMIT {2**63 - 1}"

    def quote_identifier(self, name: str) -> str:
        check_text(
            name, "\\A\\Z|\\A\\s|\\s\\Z|[\0\ud800-\udfff\U00010000-\U0010ffff]", self.title, "name"
        )
        return "`" + name.replace("`", "``") + "`"

    def get_column_key(self, name: str) -> object:
        return name.lower()

    def quote_string(self, text: str) -> str:
        # What a backslash means depends on `sql_mode`, and other bytes on the connection's charset.
        literal = super().quote_string(text)
        if text.isascii() and text.isprintable() and "\\" not in text:
            return literal
        return f"_utf8mb4 X'{text.encode().hex()}'"

    def format_text_operand(self, text: str) -> str:
        return self.cast_to_text(self.quote_string(text))

    def concatenate(self, *texts: str) -> str:
        return f"CONCAT({', '.join(texts)})"

    def cast_to_text(self, column: str) -> str:
        return f"(CONVERT({column} USING utf8mb4) {_EXACT_COLLATION})"

    def match_pattern(self, text: str, pattern: str) -> str:
        return f"({text} REGEXP {self.quote_string(f'^(?:{pattern})$')})"

    def replace_pattern(self, text: str, pattern: str, replacement: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.quote_string(pattern)}, '{replacement}')"

    def format_normalize(self, text: str, case_folds: Sequence[tuple[str, str]]) -> str:
        text = self.replace_pattern(text, format_whitespace_pattern(self.code_point_escape), " ")
        for source, target in case_folds:
            text = f"REPLACE({text}, {self.quote_string(source)}, {self.quote_string(target)})"
        return f"LOWER(TRIM({text}))"

    def match_text_type(self, column: str) -> str:
        """There is no TYPEOF. Numbers and bytes have the charset `binary`."""
        is_numeral = self.match_numeral(f"LOWER({self.cast_to_text(column)})")
        return f"(CHARSET({column}) <> 'binary' OR NOT {is_numeral})"

    def match_zoned_type(self, column: str) -> None:
        return None

    def read_number(self, column: str) -> str:
        """A FLOAT prints only six digits, and its shortest decimal may have up to nine."""
        widened, printed = self.cast_to_double(column), self.cast_to_double(f"CONCAT({column})")
        exponent = f"FLOOR(LOG10(ABS({widened})))"
        candidates = [printed, *(f"ROUND({widened}, {n} - {exponent})" for n in (6, 7, 8))]
        whens = " ".join(f"WHEN CAST({c} AS FLOAT) = {widened} THEN {c}" for c in candidates)
        return f"CASE WHEN {printed} = {widened} THEN {widened} {whens} ELSE {widened} END"

    def read_date(self, column: str) -> str:
        return f"(TO_DAYS(CAST({column} AS DATE)) - {_ORDINAL_OFFSET})"

    def decode_date(self, ordinal: str) -> str:
        return f"FROM_DAYS({ordinal} + {_ORDINAL_OFFSET})"

    def decode_time(self, microseconds: str) -> str:
        return f"TIME({self.decode_datetime('719163', microseconds)})"

    def decode_datetime(self, ordinal: str, microseconds: str) -> str:
        midnight = f"CAST({self.decode_date(ordinal)} AS DATETIME(6))"
        return f"({midnight} + INTERVAL {microseconds} MICROSECOND)"

    def format_error(self, column: str, name: str, expected: str) -> str:
        """No expression can SIGNAL, but the error for an overflow quotes its expression."""
        message = self.quote_string(f"invalid {quote_value(name)}: expected {expected}")
        return f"EXP(LENGTH(CONCAT({message}, {self.cast_to_text(column)})) + 999)"
