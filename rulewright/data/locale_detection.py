"""Detect the decimal mark or date order of a column, and parse the column with it."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from rulewright.core.arrays import Array
from rulewright.core.errors import RecordError, quote_value
from rulewright.core.value_parsing import (
    MISSING_TOKENS,
    MissingCodes,
    Percentage,
    is_blank,
    normalize_text,
    parse_date_ordinal,
    parse_number,
    parse_quantity,
)
from rulewright.data.read_options import LOCALE_STYLES, ReadOptions, SourceMetadata
from rulewright.ruleset.ast import FORMAT, NUMBER, TEXT, Input, RuleSet, Type
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.array.columns import check_range, mask_missing_codes, parse_column

_PARSERS: dict[str, Callable[[object, str], float | None]] = {
    "decimal": parse_number,
    "dates": parse_date_ordinal,
}
_AMBIGUITY_MESSAGES = {
    "decimal": ("which could have a decimal mark or a thousands separator", '"." or --decimal ","'),
    "dates": ("which could be day or month first", "day-first or --dates month-first"),
}
# Only text that matches these patterns can parse differently in the two styles.
_SEPARATOR_PATTERNS = {"decimal": "[.,]", "dates": ".[-/.]"}
_DOTTED_DATE = re.compile(r"\s*\d+\.")  # Day-first by default.
_SAMPLE_SIZE = 300
_MIN_VOTES = 2
_MAX_VOTES = 25
_AMBIGUOUS_PER_VOTE = 10  # With more ambiguous cells for each vote, the votes may be typos.


def is_text(column: pd.Series[Any]) -> bool:
    return column.dtype.kind in "OU"


def sample_evenly(column: pd.Series[Any]) -> pd.Series[Any]:
    """An evenly spaced sample of at most `_SAMPLE_SIZE` non-null values."""
    non_null = column.dropna() if column.hasnans else column
    return non_null.iloc[:: 1 + len(non_null) // _SAMPLE_SIZE]


def sample_present_values(column: pd.Series[Any]) -> Iterator[Any]:
    """The values of `sample_evenly` that are neither blank nor a missing marker."""
    for raw_value in sample_evenly(column).tolist():
        if not is_blank(raw_value) and normalize_text(raw_value) not in MISSING_TOKENS:
            yield raw_value


def is_parsable(raw_value: object, option: str) -> bool:
    """Whether `raw_value` is a number ("decimal") or a date ("dates") in some style."""
    return any(_PARSERS[option](raw_value, style) is not None for style in LOCALE_STYLES[option])


def filter_matching_texts(column: pd.Series[Any], pattern: str) -> Any:
    """The strings of `column` that match `pattern`, as an Arrow array."""
    if isinstance(column.dtype, pd.StringDtype):
        texts = pa.array(column)
    else:
        # JSON can encode a lone surrogate, which Arrow rejects.
        encoded = [c.encode(errors="replace") for c in column.tolist() if isinstance(c, str)]
        texts = pa.array(encoded, pa.string())
    return texts.filter(compute.match_substring_regex(texts, pattern))


def has_percentages(column: pd.Series[Any]) -> bool:
    return column.dtype == object and Percentage in map(type, column.to_numpy())


def parse_plain_numbers(column: pd.Series[Any], decimal: str = ".") -> Array | None:
    """Fast path: cast a column of plain numerals with Arrow. `None` if any value is not one."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(column, from_pandas=True)
        if decimal == ",":
            array = compute.replace_substring(compute.replace_substring(array, ".", "!"), ",", ".")
        is_exact = not pa.types.is_decimal(array.type)  # Arrow rounds decimals differently.
        if is_exact and array.type != pa.float32() and not has_percentages(column):
            return np.asarray(array.cast(pa.float64()))
    return None


class _StyleEvidence(NamedTuple):
    style: str | None  # The style that most unambiguous texts require.
    vote_count: int
    ambiguous: list[str]  # Texts that have a different value in each style.

    @property
    def is_weak(self) -> bool:
        """The votes may be typos."""
        min_vote_count = min(_MAX_VOTES, len(self.ambiguous) / _AMBIGUOUS_PER_VOTE)
        return self.vote_count < max(min_vote_count, min(len(self.ambiguous), _MIN_VOTES))

    def can_override(self) -> bool:
        """Whether the votes outweigh the style that a rule file records."""
        return self.vote_count > len(self.ambiguous) or self.vote_count == _MAX_VOTES


class LocaleDetector:
    """Resolves each column's style: from an option, its values, the rule file, or a default.

    With a `ruleset`, only the columns that it names can determine the style of another.
    """

    def __init__(
        self, frame: pd.DataFrame, read_options: ReadOptions, ruleset: RuleSet | None = None
    ) -> None:
        self.frame, self.read_options, self.ruleset = frame, read_options, ruleset
        self.format_version = ruleset.format if ruleset else FORMAT
        self.delimiter = SourceMetadata.from_frame(frame).delimiter
        self.resolved: dict[str, str] = {}  # So that later chunks of a file are parsed alike.

    @property
    def decimal_mark(self) -> str:
        """The mark for numbers that are added to this table."""
        recorded = {d.type.notation.decimal for d, _ in self._input_columns} - {None}
        marks = find_decimal_marks(self.frame).keys() or recorded
        return self.read_options.decimal or ("," if marks == {","} else ".")

    def create_value_parser(
        self, declaration: Input, column: pd.Series[Any]
    ) -> Callable[[object], float]:
        return input_parsing.create_input_parser(
            declaration, self.resolve_style(declaration, column), self.format_version
        )

    def parse_column(self, declaration: Input, column: pd.Series[Any]) -> Array:
        """Parse `column` to float64 numbers, date ordinals or seconds, to codes, or to text."""
        if declaration.type.kind in ("number", "integer"):
            if column.dtype == np.float64:
                return check_range(declaration, mask_missing_codes(declaration, column.to_numpy()))
            decimal = self.resolve_style(declaration, column) or "."
            if is_text(column) and (numbers := parse_plain_numbers(column, decimal)) is not None:
                return check_range(declaration, mask_missing_codes(declaration, numbers))
        values = parse_column(declaration, self.create_value_parser(declaration, column), column)
        return values.astype(float, copy=False) if _has_style(declaration.type) else values

    def resolve_style(self, declaration: Input, column: pd.Series[Any]) -> str | None:
        """`None` if every cell has the same value in either style."""
        if not _has_style(declaration.type) or not is_text(column):
            return None
        name, option = declaration.name, _get_option(declaration.type)
        if known_style := getattr(self.read_options, option) or self.resolved.get(name):
            return known_style
        evidence = _collect_evidence(sample_evenly(column), option, declaration.type)
        if evidence.vote_count < _MAX_VOTES:
            evidence = _collect_evidence(column, option, declaration.type)
        style, ambiguous = evidence.style, evidence.ambiguous
        recorded = _get_recorded_style(declaration.type)
        is_contradicted = recorded not in (None, style) and not evidence.can_override()
        if ambiguous and (evidence.is_weak or is_contradicted):
            expected = self._get_expected_style(declaration.type, ambiguous[0])
            if expected or is_contradicted:
                style = expected if style in (None, expected) else None
            if style is None:
                ambiguity, choices = _AMBIGUITY_MESSAGES[option]
                raise RecordError(
                    f"{quote_value(name)} has {quote_value(ambiguous[0])}, {ambiguity}",
                    f"specify --{option} {choices}.",
                    code="ambiguous-value",
                    column=name,
                    row=list(map(str, column.tolist())).index(ambiguous[0]) + 1,
                )
        if style:
            self.resolved[name] = style
        return style

    def _get_expected_style(self, value_type: Type, ambiguous: str) -> str | None:
        """The style of a column whose values are ambiguous; `None` if the evidence conflicts."""
        option = _get_option(value_type)
        others = [
            (_get_recorded_style(other.type), _detect_column_style(column, option, other.type))
            for other, column in self._input_columns
            if not self.ruleset or _get_option(other.type) == option
        ]
        if recorded := _get_recorded_style(value_type):
            is_relocalized = any(old == recorded != (new or old) for old, new in others)
            return None if is_relocalized else recorded
        detected = {style for _, style in others if style}
        is_dollar_or_pound = re.search(r"[$£].*,", ambiguous)
        if option == "dates" or (self.delimiter == ";" and not is_dollar_or_pound):
            return detected.pop() if len(detected) == 1 else None
        if is_dollar_or_pound or (self.delimiter == "," and "." in ambiguous):
            return "."
        if self.delimiter != ",":  # An unused column can only add ambiguity.
            detected |= find_decimal_marks(self.frame).keys()
        return None if "," in detected else "."

    @cached_property
    def _input_columns(self) -> Sequence[tuple[Input, pd.Series[Any]]]:
        if self.ruleset is None:
            return [(Input(str(name), NUMBER), column) for name, column in self.frame.items()]
        declarations = [*self.ruleset.inputs, *list_output_columns(self.ruleset)]
        inputs = {normalize_text(i.name): i for i in declarations if _has_style(i.type)}
        pairs = ((inputs.get(normalize_text(name)), column) for name, column in self.frame.items())
        return [(declaration, column) for declaration, column in pairs if declaration]


def find_decimal_marks(frame: pd.DataFrame) -> dict[str, Hashable]:
    """For each decimal mark that some column requires, the name of such a column."""
    marks = ((_detect_column_style(column, "decimal"), name) for name, column in frame.items())
    return {mark: name for mark, name in marks if mark}


def list_output_columns(ruleset: RuleSet) -> list[Input]:
    """A column for each output. The lists of a `collect` block are not parsed, like text."""
    collecting = (block for block in ruleset.blocks if get_hit_policy(block).is_collecting)
    lists = {result.name for block in collecting for result in block.results}
    return [Input(o.name, TEXT if o.name in lists else o.type) for o in ruleset.outputs]


def _has_style(value_type: Type) -> bool:
    """Whether a decimal mark or a date order applies to `value_type`."""
    return value_type.kind in ("number", "integer", "date", "datetime")


def _get_option(value_type: Type) -> str:
    return "dates" if value_type.kind in ("date", "datetime") else "decimal"


def _get_recorded_style(value_type: Type) -> str | None:
    return value_type.notation.decimal or value_type.notation.date_order


def _detect_column_style(
    column: pd.Series[Any], option: str, value_type: Type = NUMBER
) -> str | None:
    """The style that a column of only numbers, or only dates, requires."""
    if not is_text(column):
        return None
    evidence = _collect_evidence(sample_evenly(column), option, value_type)
    style = None if evidence.is_weak else evidence.style
    is_uniform = style and all(is_parsable(v, option) for v in sample_present_values(column))
    return style if is_uniform else None


def _collect_evidence(column: pd.Series[Any], option: str, value_type: Type) -> _StyleEvidence:
    parse = parse_quantity if option == "decimal" else parse_date_ordinal
    votes, ambiguous = Counter[str](), []
    missing = MissingCodes(value_type.notation.missing)
    for text in filter_matching_texts(column, _SEPARATOR_PATTERNS[option]).unique().to_pylist():
        if missing.matches(text):
            continue
        first, second = (parse(text, style) for style in LOCALE_STYLES[option])
        if (first is None) != (second is None):
            votes[LOCALE_STYLES[option][first is None]] += 1
            if votes.total() == _MAX_VOTES:
                break
        elif first != second and not (option == "dates" and _DOTTED_DATE.match(text)):
            ambiguous.append(text)
    style = max(LOCALE_STYLES[option], key=votes.__getitem__) if votes else None
    return _StyleEvidence(style, votes.total(), ambiguous)
