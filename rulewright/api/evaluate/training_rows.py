"""Detect the training rows in another table, from a sketch in the rule file's header.

The sketch is a SimHash: each bit is the majority of that bit over the hashes of all rows. A table's
own bit sums correlate with it in proportion to the rows they share. It depends neither on the order
of the rows nor on the rules, and holds no row.
"""

import base64
import csv
import io
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, erf

from rulewright.api.evaluate.labeled_data import LabeledData
from rulewright.api.evaluate.recorded import get_sketch_columns
from rulewright.api.evaluate.rule_counts import RuleCounts, get_total_weight
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError
from rulewright.data.dataset import Dataset, Variable
from rulewright.data.reading import read_for
from rulewright.ruleset.ast import NUMBER, Input, RuleSet, Value
from rulewright.runtime.input_parsing import is_blank, normalize_text, parse_number

_WORD_COUNT = 6  # 64-bit words; enough to detect a 10% subset of the training rows.
_BIT_COUNT = 64 * _WORD_COUNT
_MAX_HASHED_ROWS = 20_000
_CHUNK_SIZE = 16_000  # Fits the processor's cache.
_MIN_COLUMNS, _MAX_COLUMNS = 3, 12
_MAX_DUPLICATE_RATE = 0.05
_MIN_Z_SCORE = 3.3  # A false positive rate of 1 in 2,000.
_MAX_P_VALUE = 0.0005
_MAX_SIZE_RATIO = 25  # In a table this much larger, all training rows stay below _MIN_Z_SCORE.


def build_sketch(dataset: Dataset, ruleset: RuleSet) -> dict[str, Value]:
    """Return the header entries. Adds columns, tested ones first, until rows are distinct."""
    tested = {declaration.name for declaration in ruleset.inputs}
    candidates = sorted(
        (v for v in dataset.inputs if v.name in tested or v.type.kind not in ("date", "boolean")),
        key=lambda v: (v.name not in tested, -np.unique(v.values[:2000]).size, v.name),
    )
    hashes, names = _hash_variable(dataset.target), list[str]()
    for variable in candidates[:_MAX_COLUMNS]:
        is_required = variable.name in tested and len(names) < _MIN_COLUMNS
        if names and not is_required and _compute_duplicate_rate(hashes) <= _MAX_DUPLICATE_RATE:
            break
        hashes = _mix_bits(hashes) ^ _hash_variable(variable)
        names.append(variable.name)
    bits = np.packbits(_sum_bits(np.sort(hashes), len(dataset)) > 0).tobytes()
    sketch = bits + bytes([math.ceil(255 * _compute_duplicate_rate(hashes))])
    csv.writer(columns := io.StringIO()).writerow(names)
    return {
        "sketch": base64.b64encode(sketch).decode().rstrip("="),
        "sketch_columns": columns.getvalue().removesuffix("\r\n"),
    }


def has_training_rows(table: LabeledData, frame: pd.DataFrame, counts: RuleCounts) -> bool:
    """Whether `table` overlaps the training table more than an independent sample would."""
    matches = _matches_sketch(table, frame)
    if matches is None or (not matches and "sample" in dict(table.engine.ruleset.compiled)):
        return _matches_counts(table, counts)
    return matches


def _matches_counts(table: LabeledData, counts: RuleCounts) -> bool:
    """Whether the row count is near the training table's, and rule counts match too closely."""
    block, training_count = table.block, dict(table.engine.ruleset.compiled).get("rows")
    if (
        not isinstance(training_count, int)
        or not 0.9 * training_count <= counts.row_count <= training_count
    ):
        return False
    totals, pairs = (
        counts.normalize_weights(block).index_by_rule(block),
        list[tuple[float, float]](),
    )
    for rule in block.all_rules:
        if rule.counts:
            pairs += [(n, totals[rule.id][block.type.values.index(c)]) for c, n in rule.counts if n]
        elif rule.support:
            pairs.append((rule.support, get_total_weight(block, totals[rule.id])))
    if len(pairs) < 2:
        return False
    recorded, observed = np.array(pairs).T
    if counts.row_count == training_count and abs(observed - recorded).max() < 0.5:
        return True
    expected = recorded * counts.row_count / training_count
    # The p-value of a difference this small in each count, combined by Fisher's method.
    p_values = erf((abs(observed - expected) + 0.5) / (2 * np.sqrt(expected)))
    return bool(chdtrc(2 * len(p_values), -2 * np.log(p_values).sum()) < _MAX_P_VALUE)


def _matches_sketch(table: LabeledData, frame: pd.DataFrame) -> bool | None:
    """`None` if there is no valid sketch, or the table lacks one of its columns."""
    header = dict(table.engine.ruleset.compiled)
    try:
        sketch = np.frombuffer(base64.b64decode(f"{header['sketch']}=="), np.uint8)
        training_count = int(str(header.get("sample", header["rows"])))
        if np.count_nonzero(table.weights) > _MAX_SIZE_RATIO * training_count > 0:
            return False
        hashes = np.sort(_hash_table(table, frame)[table.weights > 0])
    except KeyError, ValueError:
        return None
    if sketch.size != _BIT_COUNT // 8 + 1 or training_count < 1:
        return None
    bits, duplicate_rate = np.unpackbits(sketch[:-1]) > 0, sketch[-1] / 255
    sums, row_count = _sum_bits(hashes, training_count), len(hashes)
    if not sums.any():
        return False
    # A new row collides with a training row at about the training duplicate rate.
    z_score = np.where(bits, sums, -sums).sum() / np.linalg.norm(sums)
    max_cosine = min(1.0, duplicate_rate * math.sqrt(row_count / training_count))
    if z_score - max_cosine * math.sqrt(_BIT_COUNT * 2 / math.pi) > _MIN_Z_SCORE:
        return True
    # With many duplicates, compare counts: sampling noise is about their square root.
    distance = 1 - math.cos(math.pi * np.mean(bits != (sums > 0)))
    sampling_distance = 0.56 * np.sqrt(_count_runs(hashes)).sum() / row_count
    return bool(distance <= sampling_distance / 5)


def _hash_table(table: LabeledData, frame: pd.DataFrame) -> Array:
    ruleset, block = table.engine.ruleset, table.block
    slots = {
        i.name: (i.type, slot) for i, slot in zip(ruleset.inputs, table.batch.slots, strict=False)
    }
    hashes = _hash_variable(Variable(block.name, block.type, table.y_true))
    for name in get_sketch_columns(ruleset):
        if name in slots:
            column = _hash_variable(Variable(name, *slots[name]))
        else:
            column = _hash_undeclared(ruleset, frame, name)
        hashes = _mix_bits(hashes) ^ column
    return hashes


def _hash_undeclared(ruleset: RuleSet, frame: pd.DataFrame, name: str) -> Array:
    """Hash a column that the rule file does not declare: as numbers, or else as categories."""
    column = frame[{normalize_text(key): key for key in frame.columns}[normalize_text(name)]]
    try:
        numbers = read_for(replace(ruleset, inputs=(Input(name, NUMBER),)), column.to_frame())
        return _hash_numbers(numbers[name].to_numpy(float, na_value=np.nan))
    except DataError, TypeError, ValueError:
        codes, values = pd.factorize(column)
        return _hash_categories(codes, list(values))


def _hash_variable(variable: Variable) -> Array:
    if variable.type.is_discrete:
        return _hash_categories(variable.values, variable.type.values)
    return _hash_numbers(variable.values)


def _hash_categories(codes: Array, values: Sequence[object]) -> Array:
    """A numeric category hashes as its number, and a code outside `values` as missing."""

    def to_number(value: object) -> float:
        if is_blank(value):
            return math.nan
        number = parse_number(str(value))
        return zlib.crc32(ascii(normalize_text(value)).encode()) if number is None else number

    hashes = _hash_numbers(np.array([*map(to_number, values), math.nan]))
    return hashes.take(np.clip(codes.astype(np.intp), -1, len(values)))


def _hash_numbers(numbers: Array) -> Array:
    """At single precision, so that a float32 copy of the table has the same hashes."""
    with np.errstate(over="ignore"):
        rounded = np.where(np.isnan(numbers), np.inf, numbers + 0.0).astype(np.float32)
    return _mix_bits(rounded.view(np.uint32).astype(np.uint64))


def _mix_bits(hashes: Array) -> Array:
    """One step of SplitMix64."""
    mixed = hashes + np.uint64(0x9E3779B97F4A7C15)
    for start in range(0, mixed.size, _CHUNK_SIZE):
        chunk = mixed[start : start + _CHUNK_SIZE]
        chunk ^= chunk >> 30
        chunk *= np.uint64(0xBF58476D1CE4E5B9)
        chunk ^= chunk >> 27
        chunk *= np.uint64(0x94D049BB133111EB)
        chunk ^= chunk >> 31
    return np.asarray(mixed)


def _compute_duplicate_rate(hashes: Array) -> float:
    """The fraction of rows that are equal to another row."""
    return 1 - int(np.count_nonzero(np.unique_counts(hashes).counts == 1)) / len(hashes)


def _count_runs(ordered: Array) -> Array:
    """The length of each run of equal values."""
    return np.diff(np.flatnonzero(ordered[1:] != ordered[:-1]), prepend=-1, append=ordered.size - 1)


def _sum_bits(ordered: Array, training_count: int) -> Array:
    """For each bit, the number of the sorted hashes that set it minus the number that do not."""
    words = _mix_bits(ordered)
    # Add to each duplicate its index among the copies, so that equal rows hash differently.
    duplicates = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    words[duplicates] += (duplicates - ordered.searchsorted(ordered[duplicates])).astype(np.uint64)
    words = _mix_bits(words)
    # Sampling by hash selects the same rows from both tables.
    words = words[words % max(1, training_count // _MAX_HASHED_ROWS) == 0]
    byte_signs = 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(int) - 1
    sums = []
    for _ in range(_WORD_COUNT):
        words = _mix_bits(words)
        for column in words.astype("<u8").view(np.uint8).reshape(-1, 8).T:
            sums.append(np.bincount(column, minlength=256) @ byte_signs)
    return np.concatenate(sums)
