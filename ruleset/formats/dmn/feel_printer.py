"""Print expressions and conditions as FEEL, with the rule language's missing-value semantics."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, cast

from rulewright.core.errors import ExportError
from rulewright.ruleset.ast import (
    Call,
    Comparison,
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
    RuleSet,
    Type,
    Value,
)
from rulewright.ruleset.formats.dmn.logic import ALWAYS, COMPLEMENTS, ORDERINGS
from rulewright.ruleset.ir.type_rules import infer_expression_type

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3, "negate": 0}
_ESCAPED = re.compile(r'["\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]')
_MONTHS = "years and months duration({0}, {1})"
_TEMPLATES = {
    "ceil": "ceiling({0})",
    "days_between": "({1} - {0}).days",
    "years_between": f"{_MONTHS}.years",
    "months_between": f"(12 * {_MONTHS}.years + {_MONTHS}.months)",
    "minutes_between": "(1440 * ({1} - {0}).days + 60 * ({1} - {0}).hours + ({1} - {0}).minutes)",
    **{name: f"({{0}}).{name}" for name in ("year", "month", "day", "weekday", "hour")},
}
_SAME_FUNCTIONS = ("abs", "sqrt", "log", "exp", "floor", "min", "max", "count", "date")


def create_export_error(construct: str) -> ExportError:
    hint = "export to python, javascript or sql instead."
    return ExportError(f"DMN cannot express {construct}", hint, code="unsupported-construct")


def format_literal(value: Value | None) -> str:
    match value:
        case None | bool():
            return {None: "null", True: "true", False: "false"}[value]
        case str():
            escape = {'"': '\\"', "\\": "\\\\"}.get
            return '"' + _ESCAPED.sub(lambda m: escape(m[0], f"\\u{ord(m[0]):04x}"), value) + '"'
        case datetime():
            return f'date and time("{value.isoformat()}")'
        case date() | time():
            return f'{type(value).__name__}("{value.isoformat()}")'
    return format(Decimal(repr(value + 0)), "f").removesuffix(".0")  # DMN 1.3 has no exponents.


def format_literals(values: Iterable[Value | None]) -> str:
    return ", ".join(map(format_literal, values))


def join_all(operands: Iterable[str]) -> str:
    return _join_operands(operands, "and", "true", "false")


def join_any(operands: Iterable[str]) -> str:
    return _join_operands(operands, "or", "false", "true")


def _join_operands(operands: Iterable[str], keyword: str, identity: str, absorbing: str) -> str:
    remaining = [operand for operand in dict.fromkeys(operands) if operand != identity]
    if absorbing in remaining:
        return absorbing
    return f"({f' {keyword} '.join(remaining)})" if remaining[1:] else [*remaining, identity][0]


class FeelPrinter:
    """An unlisted value of a category input counts as missing, except `in_policy`."""

    def __init__(
        self, ruleset: RuleSet, names: dict[str, str], format_block_value: Callable[[Call], str]
    ) -> None:
        self.types, self.names, self._format_block_value = ruleset.types, names, format_block_value
        self._categories = {
            i.name for i in ruleset.inputs if i.type.kind in ("category", "ordered")
        }
        self._lists = {r.name for b in ruleset.blocks if b.by == "collect" for r in b.results}

    def format_expression(self, expression: Expression | None, min_level: int = 0) -> str:
        match expression:
            case Name(name) if name in self._categories:
                return f"(if {self.format_missing(expression)} then null else {self.names[name]})"
            case Name(name):
                return self.names[name]
            case Condition():
                return self._format_truth_value(expression)
            case Call("negate", (operand,)):
                text = f"-{self.format_expression(operand, 4)}"
            case Call(symbol, (left, right)) if symbol in _PRECEDENCE:
                level, operator = _PRECEDENCE[symbol], symbol.replace("^", "**")
                first = self.format_expression(left, level + (symbol == "^"))
                text = f"{first} {operator} {self.format_expression(right, level + 1)}"
            case Call():
                return self._format_call(expression)
            case _:
                text = format_literal(expression)
                return f"({text})" if text[0] == "-" and min_level > 2 else text
        return f"({text})" if _PRECEDENCE[expression.function] < min_level else text

    def format_subject(self, subject: Expression) -> str:
        if isinstance(subject, Name):
            return self.names[subject.name]
        return self.format_expression(subject)

    def format_missing(
        self, subject: Expression, in_policy: bool = False, negated: bool = False
    ) -> str:
        text = self.format_subject(subject)
        if self._has_unseen(subject, in_policy):
            is_listed = _format_membership(text, self._get_type(subject).values)
            return is_listed if negated else f"not({is_listed})"
        return f"{text} {'!=' if negated else '='} null"

    def format_unknown(
        self, test: Predicate, in_policy: bool = False, negated: bool = False
    ) -> str:
        """True if `test` has no answer, and otherwise false; or the reverse."""
        match test := to_comparison(test):
            case Comparison(right=None):
                operands: list[Expression] = []
            case Comparison(left, _, right):
                operands = [o for o in (left, right) if isinstance(o, Name | Call | Condition)]
                in_policy &= not isinstance(right, Name | Call)
            case Linear(summands):
                operands = [Name(name) for name, _ in summands]
            case _:
                operands = [Name(cast(Range, test).name)]
        join = join_all if negated else join_any
        return join(self.format_missing(operand, in_policy, negated) for operand in operands)

    def format_condition(
        self,
        condition: Condition,
        in_policy: bool = False,
        negated: bool = False,
        format_exemption: Callable[[Condition], str] = lambda _: "false",
    ) -> str:
        """True where `condition` holds, or where it fails if `negated`; otherwise false or null.

        A leaf also counts as true where `format_exemption` of it is.
        """
        if isinstance(group := condition.test, Group):
            negated ^= group.negated
            outer, inner = (join_all, join_any) if negated else (join_any, join_all)
            return outer(
                inner(self.format_condition(c, in_policy, negated, format_exemption) for c in own)
                for own in group.alternatives
            )
        text = format_literal(bool(condition.if_missing) and not negated)
        for test in reversed(condition.tests):
            fallback = join_all([self.format_unknown(test, in_policy), text])
            text = join_any([self._format_test(test, in_policy, negated), fallback])
        return join_any([text, format_exemption(condition)])

    def format_entry(self, condition: Condition, in_policy: bool, accepts_null: bool) -> str | None:
        """The unary tests on the condition's subject; `None` if it has no such form."""
        test = to_comparison(condition.test)
        if isinstance(test, Range) and not self.types[test.name].values:
            return _format_range(test) + ", null" * accepts_null
        if not isinstance(test, Range | Comparison):
            return None
        subject = Name(test.name) if isinstance(test, Range) else test.left
        if (selection := self._select_values(test, in_policy)) is None:
            if (
                isinstance(test, Comparison)
                and test.operator in COMPLEMENTS
                and _is_constant(test.right)
            ):
                return (
                    f"{test.operator} {format_literal(cast(Value, test.right))}"
                    + ", null" * accepts_null
                )
            return None
        values, is_complement = selection
        if accepts_null and not (isinstance(test, Comparison) and test.right is None):
            if self._has_unseen(subject, in_policy):
                values = [v for v in self._get_type(subject).values if v not in values]
                is_complement = True
            else:
                values = [v for v in values if v is not None] + [None] * (not is_complement)
        if not values:
            return "-" if is_complement else None
        return f"not({format_literals(values)})" if is_complement else format_literals(values)

    def _select_values(
        self, test: Range | Comparison, in_policy: bool, negated: bool = False
    ) -> tuple[list[Value | None], bool] | None:
        """The values that pass an equality or ordinal test, or with `True`, those that do not."""
        subject = Name(test.name) if isinstance(test, Range) else test.left
        classes, has_unseen = self._get_type(subject).values, self._has_unseen(subject, in_policy)
        if isinstance(test, Comparison) and test.right is None:
            negated ^= test.negated
            return ([*classes], not negated) if has_unseen else ([None], negated)
        if (
            isinstance(test, Comparison)
            and test.operator in ("is", "in")
            and _is_constant(test.right)
        ):
            values = [*test.right] if isinstance(test.right, tuple) else [cast(Value, test.right)]
            negated ^= test.negated
        elif classes and (bounds := _list_bounds(test)):
            index = classes.index
            values = [
                value
                for value in classes
                if all(ORDERINGS[symbol](index(value), index(end)) for symbol, end in bounds)
            ]
        else:
            return None
        if negated and classes and has_unseen == self._has_unseen(subject, False):
            return [value for value in classes if value not in values], False
        return [*values, *[None] * negated], negated

    def _format_test(self, test: Predicate, in_policy: bool, negated: bool) -> str:
        if test == ALWAYS.test:
            return format_literal(not negated)
        if isinstance(test := to_comparison(test), Linear):
            operator = COMPLEMENTS[test.operator] if negated else test.operator
            return f"{self._format_sum(test, in_policy)} {operator} {format_literal(test.bound)}"
        if not isinstance(test, Range | Comparison):
            raise create_export_error(f"the fuzzy term {cast(IsTerm, test).term}")
        subject = self.format_subject(Name(test.name) if isinstance(test, Range) else test.left)
        if selection := self._select_values(test, in_policy, negated):
            text = _format_membership(subject, selection[0])
            return f"not({text})" if selection[1] else text
        if isinstance(test, Range):
            return (join_any if negated else join_all)(
                f"{subject} {COMPLEMENTS[symbol] if negated else symbol} {format_literal(end)}"
                for symbol, end in _list_bounds(test)
            )
        return self._format_comparison(test, negated ^ test.negated)

    def _format_comparison(self, test: Comparison, negated: bool) -> str:
        operands = cast(list[Expression], [test.left, test.right])
        left, right = map(self.format_expression, operands)
        if test.operator in COMPLEMENTS:
            if classes := self._get_type(test.left).values:
                ranks = {value: float(index) for index, value in enumerate(classes)}
                left, right = (_format_lookup(self.format_subject(o), ranks) for o in operands)
            return f"{left} {COMPLEMENTS[test.operator] if negated else test.operator} {right}"
        if test.operator == "is":
            text = f"{left} {'!=' if negated else '='} {right}"
        else:
            is_list = isinstance(test.left, Name) and test.left.name in self._lists
            text = f"{'list ' * is_list}{test.operator}({left}, {right})"
            text = f"not({text})" if negated else text
        return join_all([self.format_unknown(test, negated=True), text])

    def _format_sum(self, test: Linear, in_policy: bool) -> str:
        summands = []
        for name, factor in test.summands:
            if isinstance(factor, tuple):
                scores = dict.fromkeys(self.types[name].values, 0.0) | dict(factor)
                default = f"if {self.names[name]} = null then null else 0" if in_policy else "null"
                summands.append(_format_lookup(self.names[name], scores, default))
            else:
                summands.append(f"{format_literal(factor)} * {self.names[name]}")
        return " + ".join(summands)

    def _format_truth_value(self, condition: Condition) -> str:
        holds, fails = (self.format_condition(condition, negated=n) for n in (False, True))
        if all(self._is_three_valued(leaf) for leaf in condition.leaves):
            return f"({holds})"
        return f"(if {holds} then true else if {fails} then false else null)"

    def _is_three_valued(self, leaf: Condition) -> bool:
        """Whether its FEEL is null just where it has no answer. That of `=` is false there."""
        test = to_comparison(leaf.test)
        if leaf.if_missing or (isinstance(test, Comparison) and test.right is None):
            return not leaf.fallbacks and isinstance(test, Comparison) and test.right is None
        is_ordering = isinstance(test, Range) or getattr(test, "operator", "") in COMPLEMENTS
        return (
            is_ordering and not leaf.fallbacks and not any(self.types[n].values for n in leaf.names)
        )

    def _format_call(self, call: Call) -> str:
        function = call.function
        if function in ("points", "probability"):
            return self._format_block_value(call)
        if function == "coalesce":
            *earlier, text = map(self.format_expression, call.arguments)
            for argument in reversed(earlier):
                text = f"(if {argument} != null then {argument} else {text})"
            return text
        arguments = [self.format_expression(argument) for argument in call.arguments]
        if function == "round":
            places = call.arguments[1] if arguments[1:] else 0.0
            is_valid = isinstance(places, float) and places in range(-15, 16)
            scale = (
                format_literal(cast(float, places))
                if is_valid
                else f"floor(max(-15, min(15, {arguments[1]})))"
            )
            return f"round half up({arguments[0]}, {scale})"
        if function in _SAME_FUNCTIONS:
            return f"{function}({', '.join(arguments)})"
        if function not in _TEMPLATES:
            raise create_export_error(f"the function {function}")
        kinds = [self._get_type(argument).kind for argument in call.arguments]
        if function in ("months_between", "years_between") or "date" in kinds:
            pairs = zip(arguments, kinds, strict=True)
            arguments = [f"date({text})" if kind == "datetime" else text for text, kind in pairs]
        return _TEMPLATES[function].format(*arguments)

    def _get_type(self, expression: Expression) -> Type:
        return infer_expression_type(expression, self.types)

    def _has_unseen(self, subject: Expression, in_policy: bool) -> bool:
        return isinstance(subject, Name) and subject.name in self._categories and not in_policy


def to_comparison(test: Predicate) -> Predicate:
    match test:
        case OneOf(name, values, negated):
            return Comparison(Name(name), "in", values, negated)
        case IsMissing(name, negated):
            return Comparison(Name(name), "is", None, negated)
    return test


def _is_constant(operand: object) -> bool:
    return not isinstance(operand, Name | Call | Condition)


def _list_bounds(test: Range | Comparison) -> list[tuple[str, Any]]:
    if isinstance(test, Comparison):
        is_bound = test.operator in COMPLEMENTS and _is_constant(test.right)
        return [(test.operator, test.right)] if is_bound else []
    bounds = [(">" + "=" * test.low_closed, test.low), ("<" + "=" * test.high_closed, test.high)]
    return [(symbol, end) for symbol, end in bounds if end is not None]


def _format_range(test: Range) -> str:
    (symbol, end), *others = _list_bounds(test)
    if not others:
        return f"{symbol} {format_literal(end)}"
    ends = f"{format_literal(test.low)}..{format_literal(test.high)}"
    return f"{'(['[test.low_closed]}{ends}{')]'[test.high_closed]}"


def _format_membership(subject: str, values: Iterable[Value | None]) -> str:
    """True or false, even for null."""
    match [*values]:
        case []:
            return "false"
        case [value]:
            return f"{subject} = {format_literal(value)}"
        case items if any(isinstance(value, date | time) for value in items):
            # feelin's `list contains` does not find dates.
            return join_any(f"{subject} = {format_literal(value)}" for value in items)
    return f"list contains([{format_literals(values)}], {subject})"


def _format_lookup(subject: str, table: dict[Value, float], default: str = "null") -> str:
    cases = (
        f"if {subject} = {format_literal(k)} then {format_literal(v)}" for k, v in table.items()
    )
    return f"({' else '.join([*cases, default])})"
