"""SQL expressions that parse an input column as the runtime does, or raise an error.

A column's SQL type is unknown at export time, so each expression branches on it.
"""

from collections.abc import Iterable

from rulewright.core.value_parsing import (
    MISSING,
    SECONDS_PER_DAY,
    UNIT_SYNONYMS,
    UNSEEN,
    is_unit_symbol,
    normalize_text,
    normalize_unit,
)
from rulewright.ruleset.ast import Input, IsMissing, OneOf, Range, RuleSet, list_names
from rulewright.ruleset.backends.category_tables import (
    MISSING_TEXTS,
    CategoryTables,
    list_case_folds,
)
from rulewright.ruleset.backends.common import get_range, has_date_values, list_missing_numbers
from rulewright.ruleset.backends.sql_dialects import SqlDialect
from rulewright.ruleset.ir.conditions import to_number

_MAX_ZONE_SHIFT_DAYS = 2  # Time zones differ by up to 26 hours.


class SqlInputReader:
    def __init__(self, ruleset: RuleSet, input_: Input, column: str, dialect: SqlDialect) -> None:
        self.ruleset, self.name, self.type = ruleset, input_.name, input_.type
        self.column, self.dialect, self.notation = column, dialect, input_.type.notation
        self.text = dialect.cast_to_text(column)
        self.trimmed = f"LOWER({dialect.trim(self.text)})"

    def build_expression(self) -> str:
        """The column as a variable holds it: a number, a category code or text."""
        if self.type.kind == "text":
            return self._read_text()
        if self.type.kind in ("time", "datetime"):
            return self._read_seconds()
        return self._read_scalar()

    def build_range_check(self) -> str | None:
        """A WHEN clause that raises an error on a value outside the input's range."""
        if (value_range := get_range(self.type)) is None:
            return None
        low, high = map(self.dialect.format_literal, value_range[:2])
        is_outside = f"{self.build_expression()} NOT BETWEEN {low} AND {high}"
        return f"WHEN {is_outside}\n      THEN {self._format_error(value_range[2])}"

    def _read_text(self) -> str:
        dialect, text = self.dialect, self.dialect.trim_unicode(self.text)
        is_whole = f"NOT ({dialect.match_text_type(self.column)}) AND {self.text} LIKE '%.0'"
        branches = [
            (is_whole, f"SUBSTR({self.text}, 1, {self.dialect.length_function}({self.text}) - 2)")
        ]
        if codes := self.notation.missing:
            normalized = dialect.format_normalize(self.text, list_case_folds((), codes))
            is_code = f"{normalized} IN {self._format_list(map(normalize_text, codes))}"
            branches.insert(0, (is_code, "''"))
        if numbers := ", ".join(map(dialect.format_literal, list_missing_numbers(self.type))):
            is_code = f"{dialect.cast_to_double(self.trimmed)} IN ({numbers})"
            is_code = _format_case([(dialect.match_numeral(self.trimmed), is_code)], "FALSE")
            branches.insert(0, (is_code, "''"))
        return f"COALESCE({_format_case(branches, text)}, '')"

    def _read_seconds(self) -> str:
        """A time or datetime. A column of any type is parsed from its ISO 8601 text."""
        dialect, text = self.dialect, self.trimmed
        has_date = self.type.kind == "datetime"
        expected = "a datetime like 2024-01-31T09:30" if has_date else "a time like 09:30"
        branches = [(self._match_missing(text), "NULL")]
        if is_zoned := dialect.match_zoned_type(self.column):
            branches.append((is_zoned, self._format_error("a timestamp without a time zone")))
        if has_date:
            branches.append(
                (f"{self.dialect.length_function}({text}) <= 10 AND {text} NOT LIKE '%:%'", "0")
            )
        after_date = f"SUBSTR({text}, 12)"
        clocks = [(f"SUBSTR({text}, 11, 1) IN (' ', 't') AND {text} NOT LIKE '__:%'", after_date)]
        if not has_date:
            clocks += [
                (f"{text} LIKE '_:%'", dialect.concatenate("'0'", text)),
                (f"{text} LIKE '__:%'", text),
            ]
        for predicate, clock in clocks:
            is_valid = f"{predicate} AND {dialect.match_time(f'({clock})')}"
            branches.append((is_valid, self._parse_clock(clock)))
        seconds = _format_case(branches, self._format_error(expected))
        day_length = dialect.format_literal(SECONDS_PER_DAY)
        return f"({self._read_scalar()} * {day_length} + {seconds})" if has_date else seconds

    def _parse_clock(self, clock: str) -> str:
        hours, minutes, seconds = (
            self.dialect.cast_to_double(f"SUBSTR({clock}, {start}, 2)") for start in (1, 4, 7)
        )
        fraction = self.dialect.parse_leading_number(
            self.dialect.concatenate("'0'", f"SUBSTR({clock}, 9, 7)")
        )
        seconds = _format_case([(f"SUBSTR({clock}, 6, 1) = ':'", seconds)], "0")
        fraction = _format_case([(f"SUBSTR({clock}, 9, 1) = '.'", fraction)], "0")
        return f"({hours} * 3600 + {minutes} * 60 + {seconds} + {fraction})"

    def _read_scalar(self) -> str:
        values = self.type.values
        if values and isinstance(values[0], str | bool):
            return self._read_text_category()
        number = self._read_date() if has_date_values(self.type) else self._read_number()
        missing = list_missing_numbers(self.type)
        if not values:
            for code in missing:
                number = f"NULLIF({number}, {self.dialect.format_literal(code)})"
            return number
        codes = dict.fromkeys(missing, MISSING)
        codes |= {to_number(value): code for code, value in enumerate(values)}
        lookup = f"CASE {number} {self.dialect.format_whens(codes.items())} ELSE {UNSEEN} END"
        return _format_case([(f"{number} IS NULL", str(MISSING))], lookup)

    def _read_number(self) -> str:
        dialect, numeral = self.dialect, self._strip_unit(self.trimmed)
        branches = [(self._match_missing(self.trimmed), "NULL")]
        if self.notation.unit:
            branches.append((f"{numeral} IN {self._format_list(MISSING_TEXTS)}", "NULL"))
        if self.notation.decimal == ",":
            # A point may be a thousands separator, so it is made invalid.
            numeral = f"REPLACE(REPLACE({numeral}, '.', '?'), ',', '.')"
        branches.append((dialect.match_numeral(numeral), dialect.cast_to_double(numeral)))
        from_text = _format_case(branches, self._format_error("a number"))
        is_text = dialect.match_text_type(self.column)
        return _format_case([(is_text, from_text)], dialect.read_number(self.column))

    def _strip_unit(self, text: str) -> str:
        if not (unit := self.notation.unit):
            return text
        key = normalize_unit(unit)
        synonyms = (synonym for synonym, canonical in UNIT_SYNONYMS.items() if canonical == key)
        branches = []
        for alias in sorted({normalize_text(unit), key, *synonyms}, key=lambda s: (-len(s), s)):
            token, length = self.dialect.quote_string(alias), len(alias)
            end = f"{self.dialect.length_function}({text}) - {length}"
            has_suffix = f"SUBSTR({text}, {end} + 1) = {token}"
            branches.append((has_suffix, f"RTRIM(SUBSTR({text}, 1, {end}))"))
            if is_unit_symbol(alias):
                has_prefix = f"SUBSTR({text}, 1, {length}) = {token}"
                branches.append((has_prefix, f"LTRIM(SUBSTR({text}, {length + 1}))"))
        return _format_case(branches, text)

    def _read_date(self) -> str:
        """For text, only the date part is used; the time and time zone are ignored."""
        dialect, text = self.dialect, self.trimmed
        if order := self.notation.date_order:
            month, day = (4, 1) if order == "day-first" else (1, 4)
            parts = [f"SUBSTR({text}, {span})" for span in ("7, 4", f"{month}, 2", f"{day}, 2")]
            iso = dialect.concatenate(
                parts[0], "'-'", parts[1], "'-'", parts[2], f"SUBSTR({text}, 11)"
            )
            is_ordered = f"{text} LIKE '__/__/____%' OR {text} LIKE '__-__-____%'"
            text = _format_case([(is_ordered, iso)], text)
        branches = [(self._match_missing(self.trimmed), "NULL"), dialect.parse_date(text)]
        from_text = _format_case(branches, self._format_error("a date like 2024-01-31"))
        if (is_zoned := dialect.match_zoned_type(self.column)) is None:
            return from_text
        ordinal = dialect.read_date(self.column)
        if (ordinals := self._list_zone_sensitive_days()) is not None:
            is_zoned += f" AND {ordinal} IN ({', '.join(map(str, ordinals)) or 'NULL'})"
        branches = [
            (dialect.match_text_type(self.column), from_text),
            (is_zoned, self._format_error("a date that does not depend on the time zone")),
        ]
        return _format_case(branches, ordinal)

    def _list_zone_sensitive_days(self) -> list[int] | None:
        """The ordinals at which the time zone could change a predicate; `None` for all."""
        expressions = [
            *(definition.expression for definition in self.ruleset.definitions),
            *(value for rule in self.ruleset.rules() for value in rule.conclusions),
        ]
        if not self.type.values and any(self.name in list_names(e) for e in expressions):
            return None
        boundaries = {*list_missing_numbers(self.type), *map(to_number, self.type.values)}
        boundaries |= {to_number(end) for end in (self.type.low, self.type.high) if end is not None}
        conditions = (c for block in self.ruleset.blocks for c in block.conditions.values())
        for test in (t for c in conditions for t in c.tests if self.name in list_names(t)):
            if isinstance(test, Range | OneOf):
                bounds = test.values if isinstance(test, OneOf) else (test.low, test.high)
                boundaries |= {to_number(end) for end in bounds if end is not None}
            elif not isinstance(test, IsMissing) and not self.type.values:
                return None
        offsets = range(-_MAX_ZONE_SHIFT_DAYS, _MAX_ZONE_SHIFT_DAYS + 1)
        return sorted({int(day) + offset for day in boundaries for offset in offsets})

    def _read_text_category(self) -> str:
        dialect, tables = self.dialect, CategoryTables(self.type.values, self.notation.missing)
        default = (
            self._format_error("true or false") if self.type.kind == "boolean" else str(UNSEEN)
        )
        booleans = {float(v): code for v, code in tables.exact.items() if isinstance(v, bool)}
        if numbers := booleans | {float(n): code for n, code in tables.numbers.items()}:
            value = dialect.cast_to_double(self.trimmed)
            by_number = f"CASE {value} {dialect.format_whens(numbers.items())} ELSE {default} END"
            default = _format_case([(dialect.match_numeral(self.trimmed), by_number)], default)
        normalized = dialect.format_normalize(
            self.text, list_case_folds(self.type.values, self.notation.missing)
        )
        tokens = dialect.format_whens(tables.list_tokens())
        code = f"CASE COALESCE({normalized}, '')\n      {tokens}\n      ELSE {default} END"
        if exact := dialect.format_whens(p for p in tables.exact.items() if type(p[0]) is str):
            return f"CASE {self.text} {exact}\n      ELSE {code} END"
        return code

    def _match_missing(self, text: str) -> str:
        declared_texts = {normalize_text(value) for value in self.type.values}
        tokens = [
            *MISSING_TEXTS,
            *sorted(
                {*map(normalize_text, self.notation.missing)} - declared_texts - {*MISSING_TEXTS}
            ),
        ]
        return f"COALESCE({text}, '') IN {self._format_list(tokens)}"

    def _format_list(self, texts: Iterable[str]) -> str:
        return f"({', '.join(map(self.dialect.quote_string, texts))})"

    def _format_error(self, expected: str) -> str:
        return self.dialect.format_error(self.column, self.name, expected)


def _format_case(branches: Iterable[tuple[str, str]], default: str) -> str:
    whens = "".join(f"WHEN {predicate} THEN {value}\n      " for predicate, value in branches)
    return f"CASE {whens}ELSE {default} END"
