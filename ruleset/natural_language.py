"""Render conditions and rules in plain English, for end users.

Thresholds and values keep full precision, so that the text matches the evaluated rule.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time

from rulewright.ruleset.ast import (
    Block,
    Call,
    Comparison,
    ComparisonOperator,
    Condition,
    Expression,
    Group,
    IsMissing,
    IsTerm,
    Linear,
    Name,
    OneOf,
    Predicate,
    Range,
    Rule,
    Type,
    Value,
    ValueWeights,
)
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.syntax.printer import (
    format_expression,
    format_number,
    format_text,
    format_value,
)

_NUMBER_PHRASES = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_DATE_PHRASES = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}
_MAX_EXACT_AMOUNT = 1e11  # Below this, four decimal places are significant in a double.
_TEMPORAL_KINDS = ("date", "time", "datetime")
_NEGATED_SEARCH_VERBS = {"contains": "does not contain", "starts with": "does not start with"}
_COMPLEMENTS: dict[str, ComparisonOperator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}

type Label = Value | tuple[Value | None, ...] | None
type Types = Mapping[str, Type] | None  # If given, two dates compare as `before`, not `below`.


def describe_name(name: str) -> str:
    """Return `name`, quoted if it is empty or has non-printable characters or outer spaces."""
    return name if name and name.isprintable() and name == name.strip() else format_text(name)


def join_truncated(items: Sequence[str], max_count: int) -> str:
    """Join `items`, truncated to `max_count` entries, as in `a, b and 7 more`."""
    if len(items) > max_count:
        items = [*items[: max_count - 1], f"{len(items) - max_count + 1} more"]
    return join_phrases(items)


def describe_value(value: Label) -> str:
    """A tuple holds the conclusions of a `collect` block."""
    if isinstance(value, tuple):
        return join_phrases(map(describe_value, value)) or "none"
    text = format_value(value)
    return text.replace("T", " ") if isinstance(value, datetime) else text


def describe_label(label: Label) -> str:
    return "no decision" if label is None else describe_value(label)


def join_phrases(items: Iterable[str], conjunction: str = "and") -> str:
    phrases = list(items)
    if len(phrases) < 2:
        return "".join(phrases)
    return f"{', '.join(phrases[:-1])} {conjunction} {phrases[-1]}"


def describe_count(count: float, noun: str) -> str:
    return f"{format_number(count)} {noun}{'' if abs(count) == 1 else 's'}"


def strip_rounding_error(number: float) -> float:
    """Round to 12 significant digits, which removes accumulated floating-point error."""
    return float(f"{number:.12g}")


def describe_number(number: float) -> str:
    """Format a computed number: exactly if it is short, otherwise to six significant digits."""
    text = f"{number:.12g}"
    if len(text) > 11 and -1e4 < number < 1e4 and "e" not in text:  # The common case.
        return f"about {number:.6g}"
    if len(repr(exact := float(text))) <= 11:
        return format_number(exact)
    digits = max(6, len(f"{number:.0f}"))
    return f"about {format_number(float(f'{number:.{digits}g}'))}"


def describe_amount(number: float) -> str:
    """An amount of money keeps all its digits; another long number is approximated."""
    is_short = abs(number) < _MAX_EXACT_AMOUNT and number == round(number, 4)
    return format_number(number) if is_short else describe_number(number)


def describe_result_value(value_type: Type, label: Label) -> str:
    """A numeric result is rounded, but a numeric class label is not."""
    if isinstance(label, float) and not value_type.is_discrete:
        return describe_amount(label)
    return describe_label(label)


def describe_percent(fraction: float) -> str:
    """Use three significant digits, or more if a `fraction` below 1 would round to 100%."""
    if 0.001 < fraction < 0.999:  # The common case.
        return f"{100 * fraction:.3g}%"
    for digits in range(3, 8):
        if (text := f"{100 * fraction:.{digits}g}") != "100" or fraction == 1:
            return "almost 0%" if "e-" in text else f"{text}%"
    return "almost 100%"


def describe_expression(expression: Expression | None, types: Types = None) -> str:
    """Arithmetic keeps its notation; a condition, a count or a block's statistic is in words."""
    match expression:
        case str() | float() | None:  # Most are constants, and each class pattern costs time.
            return describe_value(expression)
        case Name(name):
            return describe_name(name)
        case Condition():
            return f"the condition ({describe_condition(expression, types)})"
        case Call("count", (Name(name),)):
            return f"the number of {describe_name(name)}"
        case Call("probability", (Name(name), label)):
            return f"the probability that {describe_name(name)} is {describe_expression(label)}"
        case Call("points", (Name(name), *labels)):
            suffix = "".join(f" for {describe_expression(label)}" for label in labels)
            return f"the {describe_name(name)} score{suffix}"
        case Call():
            return format_expression(expression)
    return describe_value(expression)


def describe_comparison(operator: str, bound: Expression, types: Types = None) -> str:
    phrases = _DATE_PHRASES if _is_temporal(bound, types) else _NUMBER_PHRASES
    phrase = phrases[operator]
    if isinstance(bound, time | datetime):
        phrase = phrase.replace("on or", "at or")
    return f"{phrase} {describe_expression(bound, types)}"


def _is_temporal(expression: Expression, types: Types) -> bool:
    match expression:
        case Name(name):
            return types is not None and types[name].kind in _TEMPORAL_KINDS
        case Call("min" | "max" | "coalesce", arguments):
            return any(_is_temporal(argument, types) for argument in arguments)
    return isinstance(expression, date | time)


def describe_subject(test: Predicate, types: Types = None) -> str:
    """The left operand of `test`: a name, an expression, a weighted sum or a whole group."""
    if isinstance(test, Comparison):
        return describe_expression(test.left, types)
    if isinstance(test, Group):
        return f"the condition ({describe_test(test, types)})"
    if not isinstance(test, Linear):
        return describe_name(test.name)
    summands = []
    for name, coefficient in test.summands:
        if isinstance(coefficient, tuple):
            scores = (f"{format_number(n)} for {format_value(value)}" for value, n in coefficient)
            summands.append(f"{describe_name(name)} ({', '.join(scores)})")
        else:
            summands.append(f"{format_number(coefficient)} * {describe_name(name)}")
    return " + ".join(summands).replace(" + -", " - ")


def describe_constraint(test: Predicate, types: Types = None) -> str:
    """The constraint of `test` on its subject, such as `above 30 and at most 55`."""
    if isinstance(test, Linear):
        return describe_comparison(test.operator, test.bound)
    if isinstance(test, Comparison):
        return _describe_comparison_constraint(test, types)
    if isinstance(test, Group):
        return "true"
    if isinstance(test, Range):
        if test.low == test.high and test.low_closed and test.high_closed:
            return f"exactly {describe_value(test.low)}"
        bounds = [(">", test.low, test.low_closed), ("<", test.high, test.high_closed)]
        return " and ".join(
            describe_comparison(sign + "=" * is_closed, bound)
            for sign, bound, is_closed in bounds
            if bound is not None
        )
    match test:
        case IsMissing():
            return "known" if test.negated else "missing"
        case IsTerm():
            return "not " * test.negated + format_text(test.term)
    return _describe_membership(test.values, test.negated)


def _describe_membership(values: Sequence[Value], negated: bool) -> str:
    texts = list(map(describe_value, values))
    if negated and len(texts) > 1:
        return f"neither {join_phrases(texts, 'nor')}"
    return "not " * negated + join_phrases(texts, "or")


def _describe_comparison_constraint(test: Comparison, types: Types) -> str:
    if test.right is None:
        return "known" if test.negated else "missing"
    if isinstance(test.right, tuple):
        return _describe_membership(test.right, test.negated)
    right = describe_expression(test.right, types)
    if test.operator in _NEGATED_SEARCH_VERBS:
        return f"{test.operator} {right}"
    if test.operator == "is":
        is_constant = not isinstance(test.right, Name | Call | Condition)
        return "not " * test.negated + ("" if is_constant else "equal to ") + right
    return describe_comparison(test.operator, test.right, types)


def describe_test(test: Predicate, types: Types = None) -> str:
    """A clause such as `age is above 30`, or `either bmi is at least 40 or smoker is true`."""
    if isinstance(test, Group):
        return _describe_group(test, types)
    is_search = isinstance(test, Comparison) and test.operator in _NEGATED_SEARCH_VERBS
    verb = "" if is_search else "is "
    return f"{describe_subject(test, types)} {verb}{describe_constraint(test, types)}"


def negate_test(test: Predicate) -> Predicate | None:
    """The complement of `test` over known values, or `None` if no single test expresses it."""
    match test:
        case Range(name, None, high, _, is_closed):
            return Range(name, low=high, low_closed=not is_closed)
        case Range(name, low, None, is_closed, _):
            return Range(name, high=low, high_closed=not is_closed)
        case Range() | Comparison(operator="contains" | "starts with"):
            return None
        case Linear() | Comparison(operator="<" | "<=" | ">" | ">="):
            return replace(test, operator=_COMPLEMENTS[test.operator])
        case OneOf(name, (bool(value),), False):
            return OneOf(name, (not value,))
    return replace(test, negated=not test.negated)


def describe_negation(test: Predicate, types: Types = None) -> str:
    """A clause for `not test`, such as `age is at most 30`."""
    if complement := negate_test(test):
        return describe_test(complement, types)
    if isinstance(test, Comparison) and not isinstance(test.right, tuple):
        verb, right = _NEGATED_SEARCH_VERBS[test.operator], describe_expression(test.right, types)
        return f"{describe_subject(test, types)} {verb} {right}"
    return f"it is not true that {describe_test(test, types)}"


def _describe_group(group: Group, types: Types) -> str:
    """Parentheses enclose every compound operand, so that the scope of each word is unambiguous."""
    match group:
        case Group(((Condition(test, 0, ()),),), True) if not isinstance(test, Group):
            return describe_negation(test, types)
    has_alternatives = len(group.alternatives) > 1
    clauses = []
    for conjunction in group.alternatives:
        clause = _describe_conjunction(conjunction, types)
        is_compound = len(conjunction) > 1 and (has_alternatives or group.negated)
        clauses.append(f"({clause})" if is_compound else clause)
    has_conjunction = any(" and " in clause or " or " in clause for clause in clauses)
    text = (", or " if has_conjunction else " or ").join(clauses)
    if group.negated:
        return f"it is not true that {f'({text})' if has_alternatives else text}"
    return "either " * has_alternatives + text


def _describe_conjunction(conditions: Sequence[Condition], types: Types) -> str:
    clauses = [describe_condition(condition, types) for condition in conditions]
    if len(clauses) > 1:
        pairs = zip(clauses, conditions, strict=True)
        clauses = [f"({text})" if isinstance(c.test, Group) else text for text, c in pairs]
    # A comma distinguishes the "and" between conditions from an "and" or "or" inside one.
    has_conjunction = any(" and " in text or "or " in text for text in clauses)
    return (", and " if has_conjunction else " and ").join(clauses)


def describe_condition(condition: Condition, types: Types = None) -> str:
    """Such as `age is above 30 and at most 55 (or missing)`."""
    first, *fallbacks = (describe_test(test, types) for test in condition.tests)
    qualifiers = [f"if that is missing, {fallback}" for fallback in fallbacks]
    if condition.if_missing == 1:
        qualifiers.append("or all are missing" if fallbacks else "or missing")
    elif condition.if_missing:
        missing = "all are missing" if fallbacks else "missing"
        qualifiers.append(f"if {missing}, this counts {describe_percent(condition.if_missing)}")
    return f"{first} ({'; '.join(qualifiers)})" if qualifiers else first


def describe_points(points: ValueWeights) -> str:
    """Such as `15 points to bad`."""
    phrases = (describe_class_points(amount, format_value(label)) for label, amount in points)
    return join_phrases(phrases) or "no points"


def describe_class_points(amount: float, label_text: str) -> str:
    return f"{describe_count(amount, 'point')} to {label_text}"


def describe_rule_title(block: Block, rule: Rule) -> str:
    """Such as `rule R1` or `policy minors`."""
    if not rule.conditions:
        return "the base" if get_hit_policy(block).is_additive else "the default"
    return f"{'policy' if rule in block.policies else 'rule'} {format_text(rule.id)}"


def describe_conclusions(block: Block, rule: Rule, types: Types = None) -> str:
    """Such as `status is accept and loading is 1.5`, or `add 10 to risk`."""
    if isinstance(rule.then, tuple):
        return f"give {describe_points(rule.then)}"
    hit_policy = get_hit_policy(block)
    is_addition = hit_policy.is_collecting or (
        hit_policy.is_additive and rule not in block.policies
    )
    template = "add {value} to {name}" if is_addition else "{name} is {value}"
    pairs = zip(block.results, (rule.then, *rule.extra_values), strict=True)
    return join_phrases(
        template.format(name=describe_name(result.name), value=describe_expression(value, types))
        for result, value in pairs
    )


def describe_rule(block: Block, rule: Rule, types: Types = None) -> str:
    """A rule, policy, `otherwise` or `base` as one sentence, without its statistics and reason."""
    result = describe_conclusions(block, rule, types)
    if not rule.conditions:
        prefix = "Otherwise" if block.rules or block.policies else "In every case,"
        return f"{'To start,' if get_hit_policy(block).is_additive else prefix} {result}."
    return f"If {_describe_conjunction(rule.conditions, types)}, then {result}."
