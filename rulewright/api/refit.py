"""Refit the points of a `score` block to a table. The conditions and the scale do not change."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy import optimize, sparse, special

from rulewright.api.evaluate.labeled_data import LabeledData
from rulewright.core.arrays import Array
from rulewright.core.errors import DataError, quote_value
from rulewright.data.dataset import Dataset, Variable
from rulewright.induce.preprocessing.target import Priors, Target
from rulewright.induce.woe.regression import (
    Characteristic,
    Outcomes,
    count_degrees_of_freedom,
    fit_coefficients,
)
from rulewright.ruleset.ast import Block, Call, Name, Rule, Value, ValueWeights
from rulewright.ruleset.ir.hit_policies import find_scored_class
from rulewright.ruleset.natural_language import describe_count
from rulewright.ruleset.scorecard import find_scorecard_fault, read_scorecard

_RIDGE = 1.0  # On a rule's log-odds, or on its amount in standard deviations.
_MIN_INTEGER_SCALE = 1.0  # At this scale or less, points keep two decimal places.


def refit_points(table: LabeledData, priors: Priors | None) -> tuple[Block, list[str]]:
    """The block with new points, and notes. Rows that a policy decides are left out."""
    block, ruleset = table.block, table.engine.ruleset
    if any(isinstance(rule.then, Name | Call) for rule in block.all_rules[len(block.policies) :]):
        message = f"cannot refit {quote_value(block.name)}: some of its points are expressions"
        raise DataError(message, code="unsupported-block")
    degrees, rows = _compute_degrees(table)
    target = _build_target(table, rows, priors)
    fault = find_scorecard_fault(ruleset, block)
    is_card = block.offset or dict(ruleset.compiled).get("method") == "woe-scorecard"
    if is_card and not fault:
        return _refit_scorecard(table, rows, degrees, target)
    note = f"Each rule was fitted separately, without weights of evidence, since {fault}."
    return _refit_rules(block, degrees, target), [note] if is_card else []


def _build_target(table: LabeledData, rows: Array, priors: Priors | None) -> Target:
    block, labels = table.block, table.y_true[rows]
    if not len(labels) or labels.min() == labels.max():
        message = f"the rows need at least two different labels for {quote_value(block.name)}"
        raise DataError(message, code="no-labels")
    dataset = Dataset([], Variable(block.name, block.type, labels), table.weights[rows])
    return Target.from_dataset(dataset, priors=priors)


def _compute_degrees(table: LabeledData) -> tuple[Any, Array]:
    """A sparse matrix of the scored and labeled rows by the rules, then `base`; and those rows."""
    block, evaluator = table.block, table.engine.batch_evaluator
    scorer, parts = evaluator.blocks[table.block_index], []
    for chunk in evaluator.evaluate_chunks(table.batch):
        rules, rows, degrees = scorer.gather_contributions(chunk.block_results[table.block_index])
        shape = chunk.rows.stop - chunk.rows.start, len(scorer.outcomes)
        parts.append(sparse.csr_array((degrees.astype(float), (rows, rules)), shape))
    matrix = sparse.vstack(parts or [sparse.csr_array((0, len(scorer.outcomes)))], "csc")
    is_used = (matrix[:, [len(block.rules)]].toarray()[:, 0] > 0) & (table.weights > 0)
    if block.type.is_discrete:
        is_used &= table.y_true < len(block.type.values)
    used_rows = np.flatnonzero(is_used)
    return matrix[:, : len(block.rules) + 1][used_rows], used_rows


def _refit_scorecard(
    table: LabeledData, rows: Array, degrees: Any, target: Target
) -> tuple[Block, list[str]]:
    card, block = read_scorecard(table.block), table.block
    outcomes = Outcomes.from_target(target, target.classes.index(card.good_class))
    rule_indices = {rule.id: index for index, rule in enumerate(block.rules)}
    inputs = zip(table.engine.ruleset.inputs, table.batch.slots, strict=True)
    categories = {i.name: slot for i, slot in inputs if i.type.kind in ("category", "boolean")}
    characteristics, notes = [], []
    for name, rules in card.characteristics.items():
        positions = np.arange(len(rules)) - len(rules)
        codes = degrees[:, [rule_indices[rule.id] for rule in rules]] @ positions + len(rules)
        codes, level_counts = codes.astype(np.uint16), None
        if name in categories:
            levels = np.maximum(categories[name][rows].astype(np.intp), -1) + 1
            level_counts = outcomes.count_classes(levels, levels.max() + 1)
        counts = outcomes.count_classes(codes, len(rules) + 1)[:-1]
        if unbinned_count := int(np.count_nonzero(codes == len(rules))):
            unbinned = describe_count(unbinned_count, "row")
            notes.append(f"{quote_value(name)} has {unbinned} in no bin; such a row gets 0 points.")
        freedom = count_degrees_of_freedom(len(rules), level_counts)
        characteristics.append(Characteristic(codes, counts, freedom, is_required=True))
    coefficients, updated = fit_coefficients(characteristics, outcomes), {}
    for index, (name, rules) in enumerate(card.characteristics.items()):
        amounts = [_round_points(block, block.scale * x) for x in coefficients.log_odds[index]]
        for rule, amount in zip(rules, amounts, strict=True):
            updated[rule.id] = replace(rule, then=((card.good_class, amount),))
        if not any(amounts):
            notes.append(f"{quote_value(name)} gets no points: it adds nothing on these rows.")
        counts = characteristics[index].counts
        if empty := [rule.id for rule, c in zip(rules, counts, strict=True) if not c.any()]:
            notes.append(f"Bins without rows, which get no points: {', '.join(empty)}.")
    points = _round_points(block, block.offset + block.scale * coefficients.intercept)
    base = replace(block.default or Rule("base", (), ()), then=((card.good_class, points),))
    return replace(block, rules=tuple(updated[r.id] for r in block.rules), default=base), notes


def _refit_rules(block: Block, degrees: Any, target: Target) -> Block:
    """Ridge regression, linear or multinomial. A rule scores only the classes that it names."""
    rules, classes = [*block.rules, block.default or Rule("base", (), ())], target.classes
    named = [_list_classes(rule) for rule in block.rules]
    named.append((find_scored_class(block),) if len(classes) == 2 else classes)
    is_free = np.array([[c in labels for c in classes] or [True] for labels in named])
    ridge = np.append(np.full(len(block.rules), _RIDGE), 1e-6)[:, None]
    weights = target.weights[:, None] * target.effective_size_ratio
    y_true = np.eye(len(classes))[target.codes] if classes else target.values[:, None]

    def compute_loss(parameters: Array) -> tuple[float, Array]:
        points = parameters.reshape(is_free.shape)
        totals = degrees @ points
        if classes:
            log_rates = special.log_softmax(totals, axis=1)
            losses, residuals = -y_true * log_rates, np.exp(log_rates) - y_true
        else:
            losses, residuals = (totals - y_true) ** 2 / 2, totals - y_true
        gradient = (degrees.T @ (weights * residuals) + ridge * points) * is_free
        return (weights * losses).sum() + (ridge * points**2).sum() / 2, gradient.ravel()

    start, options = np.zeros(is_free.size), {"ftol": 1e-13}
    solution = optimize.minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=options)
    points = solution.x.reshape(is_free.shape)
    conclusions: list[float | ValueWeights]
    if classes:
        priors = np.log(np.maximum(target.population_factors, 1e-9))
        points[-1] += priors - (priors[~is_free[-1]].sum())
        points *= block.scale
        points[-1] += block.offset * is_free[-1]
        conclusions = [
            tuple((c, _round_points(block, row[classes.index(c)])) for c in labels)
            for labels, row in zip(named, points, strict=True)
        ]
    else:
        centered = replace(target, mean=0.0)
        conclusions = [centered.decode_prediction(amount) for amount in points[:-1, 0].tolist()]
        conclusions.append(target.decode_prediction(points.item(-1)))
    *updated, base = (replace(r, then=then) for r, then in zip(rules, conclusions, strict=True))
    return replace(block, rules=tuple(updated), default=base)


def _list_classes(rule: Rule) -> tuple[Value, ...]:
    is_points = isinstance(rule.then, tuple)
    return tuple(label for label, _ in cast(ValueWeights, rule.then)) if is_points else ()


def _round_points(block: Block, points: float) -> float:
    return round(float(points), 0 if block.scale > _MIN_INTEGER_SCALE else 2) + 0.0
