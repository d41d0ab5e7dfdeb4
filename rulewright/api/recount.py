"""Recompute the support and confidence of a file's rules from data."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulewright.api.diff.decision_changes import BatchPredictions, find_changed_rows
from rulewright.api.diff.rule_changes import find_probability_blocks
from rulewright.api.evaluate.labeled_data import (
    LabeledData,
    encode_labeled_data,
    read_labeled_frame,
)
from rulewright.api.evaluate.rule_counts import RuleCounts, count_rules
from rulewright.api.formatting import format_label
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, OptionError, quote_value
from rulewright.data.dataset import BALANCED, Dataset, Variable
from rulewright.induce.calibration import match_confidences
from rulewright.induce.preprocessing.target import Target, raise_confidence_to_argmax
from rulewright.ruleset.ast import Block, Call, Name, Rule, RuleSet, Type
from rulewright.ruleset.fingerprint import compute_fingerprint, is_stale, update_fingerprint
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE
from rulewright.ruleset.ir.hit_policies import (
    ConclusionVoteHitPolicy,
    VoteHitPolicy,
    get_hit_policy,
)
from rulewright.runtime import Engine
from rulewright.runtime.engine import check_engine_type

_TUNED_TOLERANCE = 0.01  # As a fraction of the support.
_COUNT_TOLERANCE = 0.5  # In rows: the error from rounding fractions and term parameters.


@dataclass(frozen=True)
class RecountResult:
    engine: Engine
    rows: dict[str, int]  # For each block that was counted.
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-serializable data."""
        rules = [
            {"block": block.name, "id": rule.id, "confidence": rule.confidence}
            | {"support": rule.support, "counts": {format_label(c): n for c, n in rule.counts}}
            for block in self.engine.ruleset.blocks
            if block.name in self.rows
            for rule in block.all_rules
        ]
        text = self.engine.text
        return {"rows": self.rows, "rules": rules, "notes": list(self.notes), "text": text}


def recount(
    engine: Engine,
    data: Any,
    target: str | None = None,
    *,
    refit: bool = False,
    **read_options: Any,
) -> RecountResult:
    """Recount every block that has a label column in `data`, or only `target`.

    With `refit`, those that are decided `by score` first get new points.
    """
    check_engine_type(engine)
    frame, blocks = read_labeled_frame(engine.ruleset, data, target, **read_options)
    rows: dict[str, int] = {}
    notes: list[str] = []
    original, refitted = engine, _select_refitted(engine.ruleset, blocks) if refit else []
    # One block at a time, since new confidences can change the labels that later blocks test.
    for name in blocks:
        table = encode_labeled_data(engine, frame, name)
        if name in refitted:
            table, refit_notes = _refit_block(table)
            engine, notes = table.engine, notes + refit_notes
        counts = count_rules(table)
        engine, rows[name] = Engine(apply_rule_counts(engine.ruleset, counts)), counts.row_count
        notes += table.notes
    is_weighted = any(_uses_confidence(b) and b.type.is_discrete for b in engine.ruleset.blocks)
    if refit or is_weighted or find_probability_blocks(engine.ruleset):
        old, new = (BatchPredictions.compute(e, frame) for e in (original, engine))
        if changed_count := find_changed_rows(old, new).size:
            cause = "points" if refit else "confidences"
            notes.append(f"The new {cause} flip {changed_count:,} of these rows' decisions.")
    notes += [
        f"{quote_value(block.name)} was not counted, since "
        + (
            "it is decided by collect."
            if get_hit_policy(block).is_collecting
            else "the table has no labels for it."
        )
        for block in engine.ruleset.blocks
        if block.name not in rows
    ]
    return RecountResult(engine, rows, tuple(dict.fromkeys(notes)))


def _select_refitted(ruleset: RuleSet, labeled_names: list[str]) -> list[str]:
    names = [
        b.name for b in ruleset.blocks if b.name in labeled_names and get_hit_policy(b).is_additive
    ]
    if not names:
        message = "there are no points to refit: no block with labels is decided `by score`"
        raise OptionError(message, "recount without refit.", code="unsupported-option")
    return names


def _refit_block(table: LabeledData) -> tuple[LabeledData, list[str]]:
    from rulewright.api.refit import refit_points  # SciPy's optimizers are slow to import.

    ruleset, (block, notes) = (
        table.engine.ruleset,
        refit_points(table, parse_class_priors(table.engine.ruleset)),
    )
    blocks = tuple(block if other is table.block else other for other in ruleset.blocks)
    header = tuple(entry for entry in ruleset.compiled if entry[0] != "estimate")  # Of old points.
    engine = Engine(replace(ruleset, blocks=blocks, compiled=header))
    return replace(table, engine=engine, block=block), notes


def apply_rule_counts(ruleset: RuleSet, counts: RuleCounts, confidences: bool = True) -> RuleSet:
    """Write `counts` into the rules that they were counted for."""
    block = next((block for block in ruleset.blocks if block.name == counts.block), None)
    if block is None or compute_fingerprint(ruleset, block) != counts.fingerprint:
        raise OptionError("the counts belong to other rules", code="counts-mismatch")
    if not counts.row_count:
        raise DataError(f"no row has a label for {quote_value(block.name)}", code="no-labels")
    header, hit_policy = dict(ruleset.compiled), get_hit_policy(block)
    priors: Any = header.get("priors")
    if hit_policy.is_ordered or block.costs:  # Conclusions or costs apply the class balance.
        priors, counts = BALANCED if counts.balanced else priors, replace(counts, balanced=False)
    elif priors == BALANCED:  # Only the confidences apply the class balance.
        priors = dict.fromkeys(block.type.values, 1)
    counts = counts.normalize_weights(block)
    totals = counts.index_by_rule(block)
    writer = _StatisticsWriter(block, counts.overall_stats, priors, confidences)
    recounted = replace(
        block,
        rules=tuple(writer.update_rule(rule, totals[rule.id]) for rule in block.rules),
        default=block.default and writer.update_rule(block.default, totals[block.default.id]),
        policies=tuple(
            policy if policy.support is None else writer.update_counts(policy, totals[policy.id])
            for policy in block.policies
        ),
    )
    if confidences and block.type.is_discrete and not hit_policy.is_additive:
        recounted = _keep_calibration(block, recounted, writer.target, is_stale(ruleset, block))
    if _uses_confidence(block):  # Overlapping supports do not sum to the row count.
        header["recounted_rows"] = round(counts.get_weight_after_policies(block))
        if header["recounted_rows"] == header.get("rows"):
            del header["recounted_rows"]
    blocks = tuple(recounted if other is block else other for other in ruleset.blocks)
    return update_fingerprint(
        replace(ruleset, blocks=blocks, compiled=tuple(header.items())), block.name
    )


def parse_class_priors(ruleset: RuleSet) -> dict[str, float] | None:
    """The class distribution that the header records. "balanced" affects only the costs."""
    priors = str(dict(ruleset.compiled).get("priors"))
    return json.loads(priors) if priors.startswith("{") else None


def _uses_confidence(block: Block) -> bool:
    return get_hit_policy(block).is_ranked or get_hit_policy(block).is_vote


def _keep_calibration(old: Block, new: Block, target: Target, is_edited: bool) -> Block:
    """Keep the calibrated confidence of each rule whose counts are unchanged.

    If that holds for most rules, the data is close to the training table and its rates are
    optimistic, so the other confidences are shrunk by the same amount.
    """
    pairs = list(zip(old.all_rules, new.all_rules, strict=True))[len(old.policies) :]
    kept = {
        before.id: before.confidence
        for before, after in pairs
        if before.confidence is not None and _is_consistent(old, before, after, target, is_edited)
    }
    learned = replace(new, policies=())
    if 2 * len(kept) >= len(pairs) > len(kept):
        learned = match_confidences(learned, kept, target)
        kept |= {r.id: r.confidence for _, r in pairs if not r.support and r.confidence is not None}
    rules = [
        replace(rule, confidence=recounted.confidence and kept.get(rule.id, rule.confidence))
        for rule, (_, recounted) in zip(learned.all_rules, pairs, strict=True)
    ]
    default = rules.pop() if new.default else None
    return replace(new, rules=tuple(rules), default=default)


def _is_consistent(block: Block, old: Rule, new: Rule, target: Target, is_edited: bool) -> bool:
    """Whether a rule's counts are unchanged, and its confidence is consistent with them.

    With an ordered hit policy, the confidence must lie between the base rate and the observed rate,
    within two standard errors.
    """
    before, after = dict(old.counts), dict(new.counts)
    if not before or not after or old.confidence is None or new.confidence is None:
        return False
    # Counts cannot reproduce the tuned confidence of a fuzzy vote, so it survives small changes.
    is_tuned = get_hit_policy(block).is_vote and not all(c.is_crisp for c in old.conditions)
    max_change = max(_COUNT_TOLERANCE, is_tuned * _TUNED_TOLERANCE * sum(before.values()))
    if any(abs(before.get(c, 0) - after.get(c, 0)) > max_change for c in before | after):
        return False
    code = block.type.values.index(old.then)
    totals = np.array([after.get(label, 0) for label in target.classes]) * target.prior_weights
    if is_edited and totals[code] < totals.max():  # The conclusion may have been edited.
        return False
    low, high = sorted([new.confidence, target.base_rates.item(code)])
    tolerance = 1 / math.sqrt(sum(after.values()))
    is_in_range = low - tolerance <= old.confidence <= high + tolerance
    return is_in_range or not get_hit_policy(block).is_ordered


class _StatisticsWriter:
    """Converts sufficient statistics to rule statistics through `Target`, as training does."""

    def __init__(self, block: Block, overall: Array, priors: Any, confidences: bool) -> None:
        self.block, self.updates_confidence = block, confidences
        if block.type.is_discrete:
            # Undeclared classes count as one extra, unnamed class.
            classes = (*block.type.values, *[""] * bool(overall[-1]))
            self.scales = np.ones(len(classes))
            variable = Variable(block.name, Type("category", classes), np.arange(len(classes)))
            class_priors = json.loads(priors) if str(priors).startswith("{") else priors
            counts = overall[: len(classes)]
            target = Target.from_dataset(Dataset([], variable, counts), priors=class_priors)
            self.target = replace(target, weights=counts, has_frequency_weights=True)
        else:
            _, mean, mean_square = overall / overall[0]
            std = math.sqrt(max(0.0, mean_square - mean**2)) or 1.0
            self.scales = std ** np.arange(3.0)
            extremes = Variable(block.name, block.type, np.array([-std, std]))
            self.target = Target.from_dataset(Dataset([], extremes))

    def update_counts(self, rule: Rule, totals: Array) -> Rule:
        fields = self.target.compute_rule_fields(self._standardize(totals))
        if isinstance(rule.then, Name | Call):  # The labels' spread is not that of its residuals.
            fields.pop("spread", None)
        rule = replace(rule, **fields)
        return replace(rule, counts=tuple(c for c in rule.counts if c[0] in self.block.type.values))

    def update_rule(self, rule: Rule, totals: Array) -> Rule:
        classes, recounted = self.block.type.values, self.update_counts(rule, totals)
        if (hit_policy := get_hit_policy(self.block)).is_additive:
            return replace(recounted, spread=None) if rule.spread is None else recounted
        if not (self.updates_confidence and classes and recounted.support):
            return recounted  # Without support, the confidence is unchanged.
        code, scaled = classes.index(rule.then), self._standardize(totals)
        create_rule = (
            self.target.build_laplace_rule
            if hit_policy is ConclusionVoteHitPolicy
            else self.target.build_rule
        )
        updated = replace(recounted, confidence=create_rule(rule.id, (), scaled, code).confidence)
        class_weights = scaled * self.target.prior_weights
        is_argmax = class_weights[code] >= class_weights.max() - TIE_TOLERANCE
        return (
            raise_confidence_to_argmax(self.block, updated)
            if hit_policy is VoteHitPolicy and is_argmax
            else updated
        )

    def _standardize(self, totals: Array) -> Array:
        scaled: Array = totals[: self.scales.size] / self.scales
        return scaled
