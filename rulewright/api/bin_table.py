"""The bin table of a points scorecard: counts, weight of evidence and information value."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulewright.api.evaluate.rule_counts import count_rule_support
from rulewright.api.formatting import (
    PLACEHOLDER,
    TextTable,
    format_label,
    format_percent,
    format_row_count,
    format_tables,
    to_json_data,
)
from rulewright.api.recount import apply_rule_counts
from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, quote_value
from rulewright.induce.woe.evidence import compute_information_values, compute_woe
from rulewright.ruleset.ast import Rule, RuleSet, Value
from rulewright.ruleset.fingerprint import is_stale
from rulewright.ruleset.scorecard import (
    Scorecard,
    find_scorecard,
    find_scorecard_fault,
    is_binary_score,
)
from rulewright.ruleset.syntax.printer import format_condition, format_number
from rulewright.runtime import Engine
from rulewright.runtime.engine import check_engine_type

_DEFAULT_BASE_SCORE = 600
_MIN_UNBINNED_ROWS = 0.5  # Less is the rounding error of weighted counts.


@dataclass(frozen=True)
class Bin:
    characteristic: str
    rule: str | None  # `None` for the rows that fall in no bin.
    condition: str
    rows: float
    share: float
    goods: float
    bads: float
    bad_rate: float | None  # `None` for an empty bin, as is `woe`.
    woe: float | None
    information_value: float
    points: float
    code: str | None


@dataclass(frozen=True, repr=False)
class BinTable:
    block: str
    good_class: Value
    bad_class: Value
    base_points: float
    base_score: float
    base_odds: float
    pdo: float
    information_values: dict[str, float]  # By characteristic.
    bins: tuple[Bin, ...]

    def describe_scale(self) -> str:
        odds = format_number(float(f"{self.base_odds:.4g}"))
        return (
            f"{format_number(self.base_score)} points are odds of {odds} to 1 for "
            f"{format_label(self.good_class)}, and {self.pdo:.4g} more double them"
        )

    def to_tables(self) -> list[TextTable]:
        good, bad = format_label(self.good_class), format_label(self.bad_class)
        has_codes = any(entry.code for entry in self.bins)
        header = ["bin", "rows", "share", good, bad, f"{bad} rate", "WoE", "IV", "points", "code"]
        width = len(header) - (not has_codes)
        return [
            TextTable(
                f"{format_label(name)}: information value {value:.3f}",
                header[:width],
                [_format_bin(entry)[:width] for entry in self.bins if entry.characteristic == name],
                (0, 9),
            )
            for name, value in self.information_values.items()
        ]

    def to_frame(self) -> pd.DataFrame:
        """One row for each bin."""
        return pd.DataFrame(map(asdict, self.bins), columns=list(Bin.__annotations__))

    def to_dict(self) -> dict[str, Any]:
        """The table as JSON-serializable data."""
        data: dict[str, Any] = to_json_data(self)
        return data

    def __repr__(self) -> str:
        base = f"Every score starts at {format_number(self.base_points)}."
        return f"{base} {self.describe_scale()}.\n\n{format_tables(self.to_tables())}".strip()


def tabulate_bins(
    engine: Engine, data: Any = None, target: str | None = None, **read_options: Any
) -> BinTable:
    """The bins of a points scorecard, counted on `data`, or else as the file records them."""
    check_engine_type(engine)
    ruleset = engine.ruleset
    if (card := find_scorecard(ruleset)) is None:
        block = next(filter(is_binary_score, reversed(ruleset.blocks)), ruleset.answer)
        message = f"{quote_value(block.name)} is not a points scorecard"
        message += f": {find_scorecard_fault(ruleset, block)}"
        hint = "each rule must be one bin of one input, as woe-scorecard writes them."
        raise OptionError(message, hint, code="not-a-scorecard")
    if data is not None:
        counts = count_rule_support(engine, data, target or card.block.name, **read_options)
        ruleset = apply_rule_counts(ruleset, counts)
    if (table := find_bin_table(ruleset)) is None:
        message = f"the counts of {quote_value(card.block.name)} are absent or stale"
        raise OptionError(message, "give a table to count, or run recount.", code="counts-mismatch")
    return table


def find_bin_table(ruleset: RuleSet) -> BinTable | None:
    """`None` unless `ruleset` has a points scorecard with current counts."""
    if (card := find_scorecard(ruleset)) is None:
        return None
    block, base = card.block, card.block.default
    if base is None or not base.counts or is_stale(ruleset, block):
        return None
    bins = {name: _list_bins(card, name, _get_counts(card, base)) for name in card.characteristics}
    base_score = dict(ruleset.compiled).get("base_score", _DEFAULT_BASE_SCORE)
    base_score = base_score if isinstance(base_score, int | float) else _DEFAULT_BASE_SCORE
    base_score = base_score if block.offset else 0
    return BinTable(
        block.name,
        card.good_class,
        card.bad_class,
        card.get_points(base),
        base_score,
        math.exp(min((base_score - block.offset) / block.scale, 700)),
        block.scale * math.log(2),
        {name: sum(entry.information_value for entry in group) for name, group in bins.items()},
        tuple(entry for group in bins.values() for entry in group),
    )


def _get_counts(card: Scorecard, rule: Rule) -> Array:
    counts = dict(rule.counts)
    return np.array([counts.get(card.bad_class, 0), counts.get(card.good_class, 0)], float)


def _list_bins(card: Scorecard, name: str, totals: Array) -> list[Bin]:
    entries: list[tuple[Rule | None, Array]] = [
        (rule, _get_counts(card, rule)) for rule in card.characteristics[name]
    ]
    unbinned = np.maximum(totals - sum(counts for _, counts in entries), 0).round(6)
    if unbinned.sum() >= _MIN_UNBINNED_ROWS:
        entries.append((None, unbinned))

    def build_bin(rule: Rule | None, counts: Array) -> Bin:
        bads, goods = counts.tolist()
        rows = bads + goods
        return Bin(
            name,
            rule.id if rule else None,
            " and ".join(map(format_condition, rule.conditions)) if rule else "(in no bin)",
            rows,
            rows / float(totals.sum() or 1),
            goods,
            bads,
            bads / rows if rows else None,
            float(compute_woe(counts, totals)) if rows else None,
            float(compute_information_values(counts, totals)),
            card.get_points(rule),
            rule.code if rule else None,
        )

    return [build_bin(*entry) for entry in entries]


def _format_bin(entry: Bin) -> list[str]:
    return [
        entry.condition,
        format_row_count(entry.rows),
        format_percent(entry.share),
        format_row_count(entry.goods),
        format_row_count(entry.bads),
        format_percent(entry.bad_rate),
        PLACEHOLDER if entry.woe is None else f"{entry.woe:z.3f}",
        f"{entry.information_value:.3f}",
        format_number(entry.points),
        entry.code or "",
    ]
