"""Lay out one block's trace and ranked reasons as an outline, worded from the message catalog."""

from collections.abc import Sequence

from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.blocks import MAX_LISTED_CLASSES, ConclusionPlan, RulePlan
from rulewright.ruleset.explain.portable.condition_results import ConditionResult
from rulewright.ruleset.explain.portable.condition_text import describe_degree
from rulewright.ruleset.explain.portable.derivations import Derivation
from rulewright.ruleset.explain.portable.losses import PointsLoss
from rulewright.ruleset.explain.portable.outline import OutlineItem, number_items
from rulewright.ruleset.explain.portable.primitives import capitalize_first
from rulewright.ruleset.explain.portable.reasons import RankedReasons, compute_weight
from rulewright.ruleset.explain.portable.record_values import EncodedRecord
from rulewright.ruleset.explain.portable.trace import BlockTrace, RuleTrace
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE
from rulewright.ruleset.natural_language import (
    describe_class_points,
    describe_count,
    describe_name,
    describe_percent,
    join_phrases,
    join_truncated,
    strip_rounding_error,
)

_MAX_LISTED_VOTERS = 5  # The others are summarized. The rules of a score are all listed.
_MAX_LISTED_IDS = 20


def create_block_item(step: BlockTrace, ranking: RankedReasons) -> OutlineItem:
    items, record, results = create_decision_items(step, ranking), step.record, step.plan.results
    missed = [create_missed_item(step, rule) for rule in ranking.nearest]
    if missed and ranking.supporting:
        items.append(OutlineItem(MESSAGES["heading.earlier"], missed))
    elif missed:
        items.append(OutlineItem(MESSAGES["heading.nearest"], number_items(missed)))
    template = MESSAGES["block.title"]
    title = template.format(name=results[0].name, result=describe_block_result(step))
    for result in results[1:] if len(results) > 1 and step.has_label else []:
        is_missing = record.is_missing(result)
        text = MESSAGES["fired.no_value"] if is_missing else record.describe_value(result)
        title += "; " + template.format(name=result.name, result=text)
    return OutlineItem(title, items)


def create_derivations_item(heading_key: str, derivations: Sequence[Derivation]) -> OutlineItem:
    return OutlineItem(_format_heading(MESSAGES[heading_key], 1), _create_bullets(derivations))


def _describe_label(step: BlockTrace) -> str:
    return step.record.describe_value(step.plan.results[0]) if step.has_label else "no decision"


def describe_block_result(step: BlockTrace) -> str:
    label = _describe_label(step)
    if (confidence := step.confidence) is None:
        return label
    return MESSAGES["block.confidence"].format(label=label, percent=describe_percent(confidence))


def create_decision_items(step: BlockTrace, ranking: RankedReasons) -> list[OutlineItem]:
    """The items for the rules that determined the label."""
    block = step.plan
    if rule := step.undecided:
        text = MESSAGES["block.undecided"].format(title=capitalize_first(rule.plan.title))
        return [OutlineItem(text, _create_bullets(rule.findings))]
    if step.has_conflict or (block.is_collecting and step.fired):
        findings = _format_heading(MESSAGES["heading.findings"], 1)
        items = number_items([_create_fired_item(step, fired) for fired in step.fired])
        return [OutlineItem(MESSAGES["block.conflict"] if step.has_conflict else findings, items)]
    items = [_create_fired_item(step, fired) for fired in step.fired if not fired.findings]
    if not step.fired:
        needs_default = not (block.is_additive or block.is_collecting)
        key = "block.no_default" if needs_default else "block.no_points"
        items.append(OutlineItem(MESSAGES[key]))
    is_multiclass = block.is_additive and len(step.probabilities) > 2 and not step.is_by_policy
    if len(ranking.supporting) != 1 or ranking.opposing or ranking.losses or is_multiclass:
        items.extend(_create_sections(step, ranking, is_multiclass))
    else:
        items.append(_create_fired_item(step, ranking.supporting[0]))
    if (block.is_aggregating or block.has_costs) and step.probabilities and not step.is_by_policy:
        items.extend(_create_total_items(step))
    if [fired for fired in step.fired if fired.plan.is_weighted]:
        items.append(OutlineItem(MESSAGES["block.weighted"]))
    if block.is_stale:
        items.append(OutlineItem(MESSAGES["block.stale"]))
    return items


def _create_sections(
    step: BlockTrace, ranking: RankedReasons, is_multiclass: bool
) -> list[OutlineItem]:
    """In a multiclass score, a rule counts by its margin over the runner-up class."""
    heading, opposing = MESSAGES["heading.reasons"], ranking.opposing
    neutral_heading, neutral, sections = "", [], []
    if is_multiclass:
        label, runner_up = _describe_label(step), step.plan.results[0].texts[step.runner_up]
        heading = MESSAGES["heading.reasons_over"].format(label=label, runner_up=runner_up)
        neutral_heading = MESSAGES["heading.neutral"].format(label=label, runner_up=runner_up)
        opposing = [fired for fired in ranking.opposing if compute_weight(step, fired)]
        neutral = [fired for fired in ranking.opposing if not compute_weight(step, fired)]
    if ranking.losses:
        items = number_items([_create_loss_item(step, loss) for loss in ranking.losses])
        sections.append(OutlineItem(_format_heading(heading, len(items)), items))
        heading = MESSAGES["heading.also"]
    listed = {loss.rule.plan.index for loss in ranking.losses if not loss.is_missed}
    for title, all_rules in [
        (heading, ranking.supporting),
        (MESSAGES["heading.against"], opposing),
        ("", neutral),
    ]:
        if rules := [fired for fired in all_rules if fired.plan.index not in listed]:
            text = _format_heading(title, len(rules)) if title else neutral_heading
            sections.append(OutlineItem(text, _list_rules(step, rules)))
    return sections


def _format_heading(heading: str, item_count: int) -> str:
    key = "heading.ranked" if item_count > 1 else "heading.single"
    return MESSAGES[key].format(heading=heading)


def _create_loss_item(step: BlockTrace, loss: PointsLoss) -> OutlineItem:
    points = strip_rounding_error(loss.points)
    if loss.is_missed:
        item = create_missed_item(step, loss.rule)
        text = item.text + (f" [{describe_name(loss.code)}]" if loss.code else "")
    else:
        item = _create_fired_item(step, loss.rule)
        text = item.text
        if points == strip_rounding_error(abs(compute_weight(step, loss.rule) or 0)):
            return item
    summary = MESSAGES["loss.number" if loss.label is None else "loss.class"].format(
        label="" if loss.label is None else step.plan.results[0].texts[loss.label],
        names=loss.group.text,
        points=describe_count(points, MESSAGES["noun.point"]),
    )
    return OutlineItem(text, [*item.items, OutlineItem(summary)])


def _create_fired_item(step: BlockTrace, fired: RuleTrace) -> OutlineItem:
    block, rule = step.plan, fired.plan
    clause = _describe_action(step, rule, "fired")
    if not fired.findings and not block.is_additive and block.has_rules:
        clause = MESSAGES["fired.default"].format(clause=clause)
    if fired.degree < 1:
        degree = describe_degree(fired.degree)
        clause = MESSAGES["fired.degree"].format(clause=clause, degree=degree)
    if fired.share is not None and (rule.label == step.encoded_label or not block.is_discrete):
        clause = MESSAGES["fired.class_votes" if block.is_discrete else "fired.votes"].format(
            clause=clause, percent=describe_percent(fired.share), label=_describe_label(step)
        )
    sentence = f"{capitalize_first(clause)}."
    items = _create_bullets([*fired.findings, *fired.derivations])
    if rule.support_text:
        items.append(OutlineItem(rule.support_text))
    code = "" if rule.code is None else f" [{describe_name(rule.code)}]"
    if rule.because:
        return OutlineItem(describe_name(rule.because) + code, [OutlineItem(sentence), *items])
    return OutlineItem(sentence + code, items)


def create_missed_item(
    step: BlockTrace, missed: RuleTrace, overrider: RulePlan | None = None
) -> OutlineItem:
    """`overrider` is a fired rule that would take precedence over `missed`."""
    failed, total = missed.failed_conditions, len(missed.findings)
    clause = capitalize_first(_describe_action(step, missed.plan, "missed"))
    if total > 1:
        template = MESSAGES["missed.count"]
        clause = template.format(clause=clause, met=total - len(failed), total=total)
    if any(0 < finding.degree < 1 for finding in missed.findings) and not failed[0].degree:
        clause = MESSAGES["missed.partial"].format(clause=clause)
    items = _create_bullets(failed)
    if overrider:
        items.append(OutlineItem(MESSAGES["missed.overridden"].format(title=overrider.title)))
    return OutlineItem(f"{clause}.", items)


def _describe_action(step: BlockTrace, rule: RulePlan, key_prefix: str) -> str:
    if rule.is_computed or key_prefix not in rule.clauses:
        clause = _format_action(step, rule, key_prefix)
        rule.clauses[key_prefix] = clause
        return clause
    return rule.clauses[key_prefix]


def _format_action(step: BlockTrace, rule: RulePlan, key_prefix: str) -> str:
    """A computed conclusion is given by its value if `rule` fired, or else by its expression."""
    block, first = step.plan, rule.conclusions[0]
    record = step.record if key_prefix == "fired" else None
    value, action = _describe_conclusion(first, record) or MESSAGES["fired.no_value"], "give"
    if (rule.is_summand or block.is_collecting) and not rule.gives_points:
        action, is_negative = "add", first.is_negative
        if record and first.derivation and rule.is_summand:
            is_negative = record.slots[first.derivation.value.slot] < 0
        if rule.is_summand and is_negative:
            action, value = "subtract", value.replace("-", "", 1)
    clause = MESSAGES[f"{key_prefix}.{action}"].format(title=rule.title, value=value)
    if len(block.results) == 1:
        return clause
    results = join_phrases(
        MESSAGES["operand.name"].format(name=block.results[index].name, value=text)
        for index, conclusion in enumerate(rule.conclusions)
        if index and (text := _describe_conclusion(conclusion, record))
    )
    return MESSAGES["fired.results"].format(clause=clause, results=results) if results else clause


def _describe_conclusion(conclusion: ConclusionPlan, record: EncodedRecord | None) -> str | None:
    if not (record and conclusion.derivation):
        return conclusion.text
    value = conclusion.derivation.value
    return None if record.is_missing(value) else record.describe_value(value)


def _list_rules(step: BlockTrace, rules: Sequence[RuleTrace]) -> list[OutlineItem]:
    lists_all = step.plan.is_additive or len(rules) <= _MAX_LISTED_VOTERS + 1
    count = len(rules) if lists_all else _MAX_LISTED_VOTERS
    items = number_items([_create_fired_item(step, fired) for fired in rules[:count]])
    if omitted := rules[count:]:
        ids = join_truncated([describe_name(fired.plan.id) for fired in omitted], _MAX_LISTED_IDS)
        items.append(OutlineItem(MESSAGES["block.omitted"].format(count=len(omitted), ids=ids)))
    return items


def _create_bullets(findings: Sequence[ConditionResult | Derivation]) -> list[OutlineItem]:
    return [OutlineItem(finding.text, (), "-") for finding in findings]


def _describe_totals(step: BlockTrace, ranked: Sequence[int]) -> list[str]:
    """The points of the classes in `ranked`, and how they become probabilities."""
    block, record, labels = step.plan, step.record, step.plan.class_texts
    totals = [(sum(fired.degree * fired.points[k] for fired in step.fired), k) for k in ranked]
    points = join_phrases(
        describe_class_points(strip_rounding_error(total), labels[k])
        for total, k in totals
        if total or block.scored_class is None or k == block.scored_class
    )
    key = "total.top_points" if len(labels) > len(ranked) else "total.points"
    texts = [MESSAGES[key].format(points=points)]
    threshold = step.probabilities[ranked[0]] - TIE_TOLERANCE
    if len([p for p in step.probabilities if p >= threshold]) > 1 and not block.has_costs:
        texts.append(MESSAGES["total.tie"].format(label=_describe_label(step)))
    facts = [record.describe_fact(v) for v in block.optional_inputs if record.is_missing(v)]
    return [*texts, block.odds_text, *[MESSAGES["total.missing"].format(fact=f) for f in facts]]


def _create_total_items(step: BlockTrace) -> list[OutlineItem]:
    """The total points or votes by class, and a remark if costs overrode the likeliest class."""
    block, probabilities, labels = step.plan, step.probabilities, step.plan.class_texts
    ranked = sorted(range(len(labels)), key=lambda k: -probabilities[k])[:MAX_LISTED_CLASSES]
    highest, texts = probabilities[ranked[0]], []
    if block.is_additive and step.fired:
        texts = _describe_totals(step, ranked)
    elif len(step.fired) > 1:
        template = MESSAGES["total.class_votes"]
        votes = join_phrases(
            template.format(percent=describe_percent(probabilities[k]), label=labels[k])
            for k in ranked
            if probabilities[k]
        )
        texts.append(MESSAGES["total.votes"].format(votes=votes))
    if block.by == "vote on conclusions" and step.fired[0].findings:
        texts.append(MESSAGES["total.vote_confidence"])
    if block.has_costs and highest > (step.confidence or 0) + TIE_TOLERANCE:
        is_by_cost = block.is_additive or (block.is_aggregating and step.fired[0].findings)
        template = MESSAGES["cost.expected" if is_by_cost else "cost.unequal"]
        mode, percent = labels[ranked[0]], describe_percent(highest)
        texts.append(template.format(mode=mode, percent=percent, label=_describe_label(step)))
    return [OutlineItem(text) for text in texts]
