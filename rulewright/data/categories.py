"""Encode a categorical column: merge spelling variants and detect missing-value markers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, RecordError, format_suggestion, quote_value
from rulewright.core.value_parsing import (
    BOOLEAN_TOKENS,
    MISSING,
    MISSING_TOKENS,
    RESERVED_MISSING_TOKENS,
    UNSEEN,
    is_blank,
    normalize_text,
)
from rulewright.data.case_variants import find_distinct_variants
from rulewright.data.dataset import Variable
from rulewright.ruleset.ast import BOOLEAN, Input, Kind, Type
from rulewright.runtime import input_parsing
from rulewright.runtime.backends.array.columns import parse_column


def encode_category(
    name: str,
    indices: Array,
    unique_values: pd.Index[Any],
    from_text: bool,
    covariates: Iterable[pd.Series[Any]] = (),
    is_target: bool = False,
) -> tuple[Variable, list[str]]:
    """Return the variable for a factorized column, and notes on how its values were normalized.

    With `from_text`, integers and booleans are restored from their text. The `covariates`
    test whether case variants are distinct values.
    """
    labels = values = _unify_types(unique_values.tolist())
    notes = []
    if values and isinstance(values[0], str) and not isinstance(unique_values, pd.CategoricalIndex):
        texts = list(map(_strip_to_nfc, values))
        case_sensitive = find_distinct_variants(texts, indices, covariates, is_target)
        labels = _canonicalize_spellings(texts, np.bincount(indices + 1)[1:], case_sensitive)
        notes = _describe_normalization(name, values, labels)
    labels = _restore_types(labels) if from_text else labels
    if isinstance(unique_values, pd.CategoricalIndex):
        order = np.argsort(unique_values.codes)
        ordered_values = [labels[index] for index in order if str(labels[index]).strip()]
    else:
        ordered_values = sorted(label for label in labels if label is not None)
    is_boolean = ordered_values and isinstance(ordered_values[0], bool)
    value_type = BOOLEAN if is_boolean else Type("category", tuple(dict.fromkeys(ordered_values)))
    code_map: dict[object, int] = {value: code for code, value in enumerate(value_type.values)}
    codes = np.array([code_map.get(label, MISSING) for label in (*labels, None)])
    return Variable(name, value_type, codes[indices]), notes


def get_category_order(column: pd.Series[Any]) -> list[Any]:
    """The categories of an ordered pandas categorical, ascending; empty for any other dtype."""
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    return list(column.cat.categories) if is_ordered else []


def encode_declared_values(
    name: str, column: pd.Series[Any], kind: Kind, values: Iterable[Any]
) -> Variable:
    """Encode `column` with the `values` that an option declares."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        message = (
            f"invalid values for {quote_value(name)}: expected a list, got {quote_value(values)}"
        )
        raise OptionError(message, code="invalid-option")
    values = _unify_types(list(values))
    if not values or len(set(values)) < len(values) or any(map(is_blank, values)):
        message = f"invalid values for {quote_value(name)}: expected unique, non-empty values"
        raise OptionError(message, code="invalid-option")
    declaration = Input(name, Type(kind, tuple(values)))
    codes = parse_column(declaration, input_parsing.create_input_parser(declaration), column)
    if (unseen := np.flatnonzero(codes == UNSEEN)).size:
        value = column.iloc[unseen[0]]
        message = f"{quote_value(name)} has {quote_value(value)}, which is not a declared value"
        hint = format_suggestion(value, values, "Add it to")
        raise RecordError(message, hint, code="invalid-value", column=name, row=int(unseen[0]) + 1)
    return Variable(name, declaration.type, codes.astype(np.intp))


def _unify_types(values: list[Any]) -> list[Any]:
    """Coerce `values` to one type: strings, unless all are booleans or all are finite numbers."""
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    types = set(map(type, values))
    if types in ({bool}, {int}):
        return values
    if types <= {int, float} and np.isfinite(np.array(values, float)).all():
        return [float(value) for value in values]
    return [str(v).removesuffix(" 00:00:00" if isinstance(v, date) else "") for v in values]


def _strip_to_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _canonicalize_spellings(
    texts: list[str], counts: Array, case_sensitive: set[str]
) -> list[str | None]:
    """For each text, the most frequent spelling of its value, or `None` for a missing marker."""
    markers = _find_missing_markers(texts)
    keys: list[Hashable] = [None if text in markers else normalize_text(text) for text in texts]
    if _are_booleans(present_keys := {str(key) for key in keys if key is not None}):
        keys = [
            BOOLEAN_TOKENS.get(str(key), int(key == "1")) if key in present_keys else None
            for key in keys
        ]
    keys = [
        " ".join(text.split()) if key in case_sensitive else key
        for key, text in zip(keys, texts, strict=True)
    ]
    frequencies: Counter[str] = Counter()
    for text, count in zip(texts, counts.tolist(), strict=True):
        frequencies[text] += count
    # The last spelling of each key is kept: the most frequent, and lowercase on a tie.
    spelling = dict(sorted(zip(keys, texts, strict=True), key=lambda p: (frequencies[p[1]], p[1])))
    return [None if key is None else spelling[key] for key in keys]


def _are_booleans(words: set[str]) -> bool:
    """Whether `words` are boolean literals. Three or more single letters may be codes."""
    boolean_literals = BOOLEAN_TOKENS | {"0": 0, "1": 1}
    return {boolean_literals.get(word) for word in words} == {0, 1} and (
        len(words) == 2 or any(len(word) > 1 for word in words)
    )


def _find_missing_markers(texts: Sequence[str]) -> set[str]:
    """Not markers: "NA" among short codes, "-" beside "+", and "None" except among booleans."""
    candidates = {text for text in texts if not text or normalize_text(text) in MISSING_TOKENS}
    others = set(texts) - candidates
    if _are_booleans(set(map(normalize_text, others))):
        return {text for text in candidates if normalize_text(text) != "unknown"}
    markers = {"", "missing", *RESERVED_MISSING_TOKENS} | (set() if "+" in others else {"-"})
    codes = [text for text in others if re.fullmatch(r"[^\W\d]{2,3}|[A-Z]{4,5}", text)]
    if len(codes) < len(others) or not others:
        markers.add("na")
    return {text for text in candidates if normalize_text(text) in markers}


def _restore_types(labels: list[Any]) -> list[Any]:
    texts = [label for label in labels if isinstance(label, str)]
    if texts and all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text) for text in texts):
        return [None if label is None else int(label) for label in labels]
    if texts and {normalize_text(text) for text in texts} <= {"true", "false"}:
        return [None if label is None else normalize_text(label) == "true" for label in labels]
    return labels


def _describe_normalization(name: str, texts: list[str], labels: list[str | None]) -> list[str]:
    changed = [
        (_strip_to_nfc(t), label) for t, label in zip(texts, labels, strict=True) if t.strip()
    ]
    descriptions = [
        f"{quote_value(text)} as {'missing' if label is None else quote_value(label)}"
        for text, label in dict.fromkeys(changed)
        if text != label
    ]
    suffix = f" and {len(descriptions) - 3} more" if len(descriptions) > 3 else ""
    summary = ", ".join(descriptions[:3]) + suffix
    return [f"in {quote_value(name)}, read {summary}"] if descriptions else []
