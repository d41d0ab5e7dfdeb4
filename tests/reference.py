"""A slow interpreter that follows docs/language.md, and uses only the model's plain values.

It takes records as `random_rules` and `random_format2` make them: each value is None or of its
input's own type.
"""

import math
import operator
from decimal import Decimal
from itertools import takewhile
from typing import NamedTuple

from reference_functions import add_values, call_function, round_significant

from rulewright.ruleset.ast import (
    Call,
    Comparison,
    Condition,
    Definition,
    Group,
    IsMissing,
    IsTerm,
    Linear,
    Name,
    OneOf,
)

TIE_TOLERANCE = 1e-9
UNSEEN = object()
COMPARISON_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TEXT_TESTS = {"contains": operator.contains, "starts with": str.startswith}


class ReferenceResult(NamedTuple):
    label: object = None
    probabilities: dict | None = None
    rules: tuple = ()


def decide(ruleset, record):
    """The `ReferenceResult` of every block, by name."""
    return evaluate_record(ruleset, record).answers


def compute_outputs(ruleset, record):
    """Every block result and `output`, by name, in the order of the file."""
    return evaluate_record(ruleset, record).outputs


def evaluate_record(ruleset, record):
    """The final `State`."""
    state = EvaluationState(ruleset, record)
    for step in ruleset.iterate_steps():
        if isinstance(step, Definition):
            state.values[step.name] = state.evaluate(step.expression)
            state.sources[step.name] = (
                {step.name} if step.optional else state.find_sources(step.expression)
            )
            names = [step.name] * step.is_output
        else:
            names = [result.name for result in step.results]
            state.values |= dict.fromkeys(names)
            answer = state.answers[step.name] = decide_block(step, state)
            state.values[step.name] = answer.label
        state.outputs |= {name: state.values[name] for name in names}
    return state


class EvaluationState:
    def __init__(self, ruleset, record):
        declarations = (*ruleset.inputs, *ruleset.definitions)
        self.format, self.types = ruleset.format, ruleset.types
        self.terms = {(d.name, term.name): term for d in declarations for term in d.terms}
        self.optional = {d.name for d in declarations if d.optional}
        self.sources = {}  # Of definitions.
        self.values = {i.name: record[i.name] for i in ruleset.inputs}  # Then every other name.
        self.answers, self.outputs = {}, {}
        self.points = {}  # By block and class; the class None stands for `points(block)`.
        self.undecided = []  # The ids of each open policy, open rule and conflict.

    def get_value(self, name, in_policy=False):
        value, declared = self.values[name], self.types[name].values
        if declared and not isinstance(value, tuple | None) and value not in declared:
            return UNSEEN if in_policy else None
        return value

    def evaluate(self, expression):
        match expression:
            case Name(name):
                return self.get_value(name)
            case Condition(test) if not isinstance(test, Group):
                degree = self.evaluate_condition(expression)
                return None if degree is None else bool(degree)
            case Condition():
                low = self.bound_degree(expression, lambda _: False)
                return None if self.bound_degree(expression, lambda _: True) > low else bool(low)
            case Call("count", (Name(name),)):
                return None if self.values[name] is None else float(len(self.values[name]))
            case Call("probability", (Name(name), label)):
                return self.answers[name].probabilities.get(label)
            case Call("points", (Name(name), *labels)):
                return self.points.get(name, {}).get(labels[0] if labels else None)
            case Call("coalesce", arguments):
                return next((v for v in map(self.evaluate, arguments) if v is not None), None)
            case Call(function, arguments):
                return call_function(function, [*map(self.evaluate, arguments)])
        return expression

    def find_sources(self, node):
        match node:
            case IsMissing() | Comparison(right=None):
                children = ()
            case Call("coalesce", arguments):
                children = arguments[-1:]
            case Call(_, arguments):
                children = arguments
            case Comparison(left, _, right):
                children = (left, right)
            case Condition():
                children = () if node.if_missing else node.tests
            case Group():
                children = node.conditions
            case Linear(summands):
                children = [Name(name) for name, _ in summands]
            case object(name=name):
                return self.sources.get(name, {name})
            case _:
                children = ()
        return set().union(*map(self.find_sources, children))

    def evaluate_test(self, test, in_policy):
        """A test's degree, or None if it has no answer."""
        if isinstance(test, Linear):
            return self.evaluate_linear(test, in_policy)
        if isinstance(test, Comparison):
            holds = self.evaluate_comparison(test)
            return None if holds is None else holds != test.negated
        value = self.get_value(test.name, in_policy)
        if isinstance(test, IsMissing):
            return (value is None) != test.negated
        if value is None:
            return None
        if isinstance(test, OneOf):
            return (value in test.values) != test.negated
        if isinstance(test, IsTerm):
            degree = compute_membership(self.terms[test.name, test.term], value)
            return 1 - degree if test.negated else degree
        if value is UNSEEN:
            return False
        order = self.types[test.name].values
        rank = order.index if order else lambda same: same
        ends = [(test.low, ">" + "=" * test.low_closed), (test.high, "<" + "=" * test.high_closed)]
        return all(
            COMPARISON_OPERATORS[sign](rank(value), rank(end))
            for end, sign in ends
            if end is not None
        )

    def evaluate_linear(self, test, in_policy):
        total = magnitude = 0.0
        for name, factor in test.summands:
            if (value := self.get_value(name, in_policy)) is None:
                return None
            summand = dict(factor).get(value, 0) if isinstance(factor, tuple) else factor * value
            total, magnitude = total + summand, magnitude + abs(summand)
        if math.isnan(total):
            return None
        return COMPARISON_OPERATORS[test.operator](
            round_significant(total, magnitude, 14), test.bound
        )

    def evaluate_comparison(self, test):
        left, right = self.evaluate(test.left), self.evaluate(test.right)
        if test.right is None:
            return left is None
        if left is None or right is None or left == right in (math.inf, -math.inf):
            return None
        if test.operator in ("is", "in"):
            return left in right if test.operator == "in" else left == right
        if test.operator in TEXT_TESTS:
            return TEXT_TESTS[test.operator](left, right)
        subject = test.left
        while isinstance(subject, Call) and subject.function == "coalesce":
            subject = subject.arguments[0]
        if isinstance(subject, Name) and (order := self.types[subject.name].values):
            left, right = order.index(left), order.index(right)
        return COMPARISON_OPERATORS[test.operator](left, right)

    def evaluate_condition(self, condition, in_policy=False):
        """A condition's degree. None if it has no answer or, for a compound one, is blocked."""
        if isinstance(condition.test, Group):
            low = self.bound_degree(condition, lambda _: False, in_policy)
            is_blocked = (lambda _: True) if in_policy else self.has_required_cause
            return None if self.bound_degree(condition, is_blocked, in_policy) > low else low
        for test in condition.tests:
            if (degree := self.evaluate_test(test, in_policy)) is not None:
                return float(degree)
        return condition.if_missing or None

    def bound_degree(self, condition, is_favored, in_policy=False, negated=False):
        """Each leaf without an answer raises the degree if `is_favored`, and else lowers it."""
        if not isinstance(group := condition.test, Group):
            degree = self.evaluate_condition(condition, in_policy)
            return float(is_favored(condition) != negated) if degree is None else degree
        negated ^= group.negated
        conjunctions = [
            [self.bound_degree(c, is_favored, in_policy, negated) for c in alternative]
            for alternative in group.alternatives
        ]
        complements = [1 - apply_tnorm(group.tnorm, degrees) for degrees in conjunctions]
        none_holds = apply_tnorm(group.tnorm, complements)
        return none_holds if group.negated else 1 - none_holds

    def has_required_cause(self, condition):
        """Whether a condition whose degree is None is blocked."""
        if self.format == 1 or isinstance(condition.test, Group):
            return self.format > 1
        is_linear = all(isinstance(test, Linear) for test in condition.tests)
        if is_linear and self.optional.issuperset(condition.names):
            return False
        missing = {name for name in self.find_sources(condition) if self.get_value(name) is None}
        return not (missing and missing <= self.optional)

    def is_blocked(self, condition):
        return self.evaluate_condition(condition) is None and self.has_required_cause(condition)

    def is_open(self, block, rule):
        if self.format == 1 or not any(map(self.is_blocked, rule.conditions)):
            return False
        degrees = [self.is_blocked(c) or self.evaluate_condition(c) or 0 for c in rule.conditions]
        return apply_tnorm(block.tnorm, degrees) > block.floor

    def compute_degree(self, block, rule):
        degrees = list(takewhile(bool, map(self.evaluate_condition, rule.conditions)))
        has_zero = len(degrees) < len(rule.conditions)  # Every t-norm then gives 0.
        return 0.0 if has_zero else apply_tnorm(block.tnorm, degrees)


def apply_tnorm(tnorm, degrees):
    if tnorm == "lukasiewicz":
        return max(0.0, 1 - math.fsum(1 - degree for degree in degrees))
    return math.prod(degrees) if tnorm == "product" else min(degrees)


def compute_sigmoid(z):
    return 1 / (1 + math.exp(-z)) if z >= 0 else math.exp(z) / (1 + math.exp(z))


def compute_membership(term, x):
    if term.shape == "sigmoid":
        slope, center = term.parameters
        return compute_sigmoid(slope * (x - center))
    if term.shape == "band":
        slope, start, end = term.parameters
        return max(0.0, compute_sigmoid(slope * (x - start)) - compute_sigmoid(slope * (x - end)))
    a, b, c, d = (term.parameters[n] for n in (0, 1, -2, -1))
    if x < b and a > -math.inf:
        return 0.0 if x <= a else (x - a) / (b - a)
    if x > c and d < math.inf:
        return 0.0 if x >= d else (d - x) / (d - c)
    return 1.0


def get_confidence(rule):
    return 1.0 if rule.confidence is None else rule.confidence


def compute_distribution(classes, rule):
    others = {c: dict(rule.counts).get(c, 0) + 1 / len(classes) for c in classes if c != rule.then}
    shares = {c: (1 - get_confidence(rule)) * n / sum(others.values()) for c, n in others.items()}
    return {c: shares.get(c, get_confidence(rule) if others else 1.0) for c in classes}


def decide_by_single_rule(block, state, rule):
    if rule is None:
        return ReferenceResult(None, {})
    for result, value in zip(block.extra_results, rule.extra_values, strict=True):
        state.values[result.name] = state.evaluate(value)
    probabilities = compute_distribution(block.type.values, rule)
    return ReferenceResult(state.evaluate(rule.then), probabilities, (rule.id,))


def refuse_decision(state, *rules):
    state.undecided.append(tuple(rule.id for rule in rules))
    return ReferenceResult(None, {}, state.undecided[-1])


def decide_block(block, state):
    for policy in block.policies:
        degrees = [state.evaluate_condition(c, in_policy=True) for c in policy.conditions]
        if 0 not in degrees:
            if None in degrees:
                return refuse_decision(state, policy)
            return decide_by_single_rule(block, state, policy)
    fired = []
    for rule in block.rules:
        if state.is_open(block, rule):
            return refuse_decision(state, rule)
        if (degree := state.compute_degree(block, rule)) > block.floor:
            if block.by == "first":
                return decide_by_single_rule(block, state, rule)
            fired.append((rule, degree))
    return combine_rules(block, state, fired)


def combine_rules(block, state, fired):
    rules = [rule for rule, _ in fired]
    if block.by == "collect":
        for index, result in enumerate(block.results):
            state.values[result.name] = tuple(rule.conclusions[index] for rule in rules)
        return ReferenceResult(state.values[block.name], {}, tuple(rule.id for rule in rules))
    if block.by == "score":
        return decide_score(block, state, [(block.default, 1.0)] * bool(block.default) + fired)
    if not fired:
        return decide_by_single_rule(block, state, block.default)
    if block.by == "unique":
        return (
            refuse_decision(state, *rules)
            if rules[1:]
            else decide_by_single_rule(block, state, *rules)
        )
    if block.by == "best":
        top = max(degree * get_confidence(rule) for rule, degree in fired)
        best = next(
            rule for rule, degree in fired if degree * get_confidence(rule) >= top - TIE_TOLERANCE
        )
        return decide_by_single_rule(block, state, best)
    return decide_vote(block, state, fired)


def is_computed(rule):
    return isinstance(rule.then, Name | Call)


def is_crisp(block):
    return all(condition.is_crisp for rule in block.rules for condition in rule.conditions)


def sum_conclusions(block, state, fired):
    """Constants first, then expressions as by `+`, of which that of `base` comes last."""
    total = 0.0
    for rule, degree in fired:
        total += 0 if is_computed(rule) else degree * (rule.weight * rule.then)
    for rule in block.all_rules:
        if is_computed(rule) and rule not in block.policies:
            if degree := next((d for r, d in fired if r is rule), 0):
                if (value := state.evaluate(rule.then)) is None:
                    return None
                total = call_function("+", [total, degree * (value * rule.weight)])
            elif rule is not block.default or block.by == "score":
                total = call_function("+", [total, 0.0])
    return total


def sum_points(block, amounts):
    """`amounts` pairs a degree with points."""
    if is_crisp(block):
        return float(sum(Decimal(repr(points)) for _, points in amounts))
    total = 0.0
    for degree, points in amounts:
        total += degree * points
    return total


def decide_vote(block, state, fired):
    classes, ids = block.type.values, tuple(rule.id for rule, _ in fired)
    if not classes:
        mass, total = 0.0, sum_conclusions(block, state, fired)
        for rule, degree in fired:
            mass += degree * rule.weight
        if not mass:
            return decide_by_single_rule(block, state, block.default)
        if total is None:
            return ReferenceResult(None, {}, ids)
        mean = total / mass
        return ReferenceResult(
            round_significant(mean, digits=14) if is_crisp(block) else mean, {}, ids
        )
    totals = dict.fromkeys(classes, 0.0)
    for rule, degree in fired:
        votes = (
            compute_distribution(classes, rule)
            if block.by == "vote"
            else {rule.then: get_confidence(rule)}
        )
        for c, share in votes.items():
            totals[c] += degree * rule.weight * share
    if not any(totals.values()):
        return decide_by_single_rule(block, state, block.default)
    probabilities = normalize(totals)
    tied = find_least_cost(block, probabilities)
    supported_labels = [rule.then for rule, _ in fired if rule.then in tied]
    return ReferenceResult((supported_labels or tied)[0], probabilities, ids)


def decide_score(block, state, fired):
    classes, ids = block.type.values, tuple(rule.id for rule, _ in fired)
    scoring = [rule for rule in (block.default, *block.rules) if rule]
    if not classes:
        if any(map(is_computed, scoring)):
            total = sum_conclusions(block, state, fired)
        else:
            total = sum_points(block, [(degree, rule.then) for rule, degree in fired])
        state.points[block.name] = {None: total}
        return ReferenceResult(total, {}, ids)
    points = {
        c: sum_points(block, [(degree, dict(rule.then).get(c, 0)) for rule, degree in fired])
        for c in classes
    }
    first = next((c for rule in scoring for c, _ in rule.then), classes[0])
    lead = add_values(points[first], -sum(p for c, p in points.items() if c != first))
    state.points[block.name] = points | {None: lead}
    logits = points | {first: points[first] - block.offset}
    top = max(logits.values())
    probabilities = normalize({c: math.exp((p - top) / block.scale) for c, p in logits.items()})
    return ReferenceResult(find_least_cost(block, probabilities)[0], probabilities, ids)


def normalize(totals):
    return {c: total / sum(totals.values()) for c, total in totals.items()}


def find_least_cost(block, probabilities):
    costs = {(cost.actual, cost.decided): cost.amount for cost in block.costs}
    expected = {
        call: sum(
            p * costs.get((actual, call), actual != call) for actual, p in probabilities.items()
        )
        for call in probabilities
    }
    return [c for c, cost in expected.items() if cost <= min(expected.values()) + TIE_TOLERANCE]


def compute_condition_degrees(ruleset, block, rule, values):
    """`values` has the record, and the label of every block."""
    state = EvaluationState(ruleset, values)
    state.values = values
    return [state.evaluate_condition(c, rule in block.policies) or 0.0 for c in rule.conditions]


def find_strongest_rule(ruleset, record):
    """The id that `decide_batch` reports: the fired rule that supports the label most."""
    block, state = ruleset.answer, evaluate_record(ruleset, record)
    label, _, rule_ids = state.answers[block.name]
    fired = [rule for rule in block.rules if rule.id in rule_ids]
    is_alone = block.by in ("first", "best", "unique", "collect") or rule_ids in state.undecided
    if is_alone or not fired:
        return rule_ids[0] if rule_ids else None
    strengths = [state.compute_degree(block, r) * compute_margin(block, r, label) for r in fired]
    if max(strengths) < 0 and block.default:
        return block.default.id
    return next(
        r.id for r, s in zip(fired, strengths, strict=True) if s >= max(strengths) - TIE_TOLERANCE
    )


def compute_margin(block, rule, label):
    classes = block.type.values
    if not classes:
        if block.by == "score":
            return 0.0 if is_computed(rule) else abs(rule.then)
        return rule.weight
    if block.by == "score":
        points = dict.fromkeys(classes, 0) | dict(rule.then)
        return points.pop(label) - max(points.values(), default=0)
    if block.by == "vote":
        return rule.weight * compute_distribution(classes, rule)[label]
    return rule.weight * get_confidence(rule) * (rule.then == label)
