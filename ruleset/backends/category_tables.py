"""Category encoding as lookup tables, for targets that cannot run `value_parsing`."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from rulewright.core.value_parsing import (
    BOOLEAN_TOKENS,
    MISSING,
    MISSING_TOKENS,
    UNSEEN,
    CategoryEncoder,
    normalize_text,
)
from rulewright.ruleset.ast import Value

MISSING_TEXTS = ("", *sorted(MISSING_TOKENS))
# The code points at which `str.split` splits.
WHITESPACE = (
    *(*range(9, 14), *range(28, 33), 0x85, 0xA0, 0x1680, *range(0x2000, 0x200B)),
    *(0x2028, 0x2029, 0x202F, 0x205F, 0x3000),
)


class CategoryTables:
    """Category codes by exact value, normalized text, number and date ordinal."""

    def __init__(self, values: Sequence[Value], missing: Sequence[str | int | float] = ()) -> None:
        encoder = CategoryEncoder(values, missing)
        self.exact = encoder.exact_codes
        tokens = [*MISSING_TEXTS, *BOOLEAN_TOKENS, *map(normalize_text, [*values, *missing])]
        codes = {token: encoder.encode_normalized(token) if token else MISSING for token in tokens}
        self.tokens = {token: code for token, code in codes.items() if code != UNSEEN}
        self.numbers: dict[float, int] = {}
        self.ordinals: dict[float, int] = {}
        for key, code in encoder.codes_by_parsed_value.items():
            match key:
                case float() | int():
                    self.numbers[key] = code
                case "day", float(ordinal):
                    self.ordinals[ordinal] = code
        self.numbers |= dict.fromkeys(encoder.missing.numbers, MISSING)

    def list_tokens(self) -> list[tuple[str, int]]:
        """The items of `tokens` in NFC and NFD, for a target without Unicode normalization."""
        decomposed = {
            unicodedata.normalize("NFD", token): code for token, code in self.tokens.items()
        }
        return list((self.tokens | decomposed).items())


def list_case_folds(values: Sequence[Value], missing: Sequence[Value]) -> list[tuple[str, str]]:
    """Non-ASCII characters whose case folding occurs in a declared value, with that folding."""
    text = " ".join(map(normalize_text, [*values, *missing]))
    text += unicodedata.normalize("NFD", text)
    return [(character, folded) for character, folded in _list_all_folds() if folded in text]


@cache
def _list_all_folds() -> list[tuple[str, str]]:
    characters = map(chr, range(0x80, 0x1F000))  # No higher code point is cased.
    return [
        (c, normalize_text(c)) for c in characters if c.casefold() != c and normalize_text(c) != c
    ]


def format_whitespace_pattern(escape: str = r"\u{:04x}") -> str:
    """A regular expression for a run of `WHITESPACE`. `escape` formats one code point."""
    groups = groupby(enumerate(WHITESPACE), lambda pair: pair[1] - pair[0])
    runs = [[point for _, point in run] for _, run in groups]
    ranges = ("-".join(map(escape.format, sorted({run[0], run[-1]}))) for run in runs)
    return f"[{''.join(ranges)}]+"
