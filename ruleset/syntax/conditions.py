"""Resolve conditions: tests, their fallbacks, and `and`, `or` and `not`."""

from dataclasses import replace
from typing import Any, cast

from rulewright.core.errors import format_suggestion, quote_value
from rulewright.ruleset.ast import (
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
    TNorm,
    Type,
    Value,
    ValueWeights,
)
from rulewright.ruleset.ir.type_rules import unify_types
from rulewright.ruleset.syntax.expressions import (
    ExpressionNode,
    ExpressionResolver,
    describe_type,
)
from rulewright.ruleset.syntax.parse_tree import SyntaxNode, Token
from rulewright.ruleset.syntax.type_checker import Scope

type Conjunction = tuple[Condition, ...]

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class ConditionResolver:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.source = scope, scope.source
        self.expressions = ExpressionResolver(
            scope, lambda node: self._join(self.resolve_logic(node, is_enclosed=True))
        )
        self.tnorm: TNorm = "product"
        self._cache: dict[SyntaxNode, Conjunction] = {}

    def start_declaration(self, tnorm: TNorm = "product") -> None:
        """In format 2, a new name or t-norm can change the meaning of the same syntax."""
        self.tnorm = tnorm
        if self.scope.format_version > 1:
            self._cache.clear()

    def resolve_logic(self, node: SyntaxNode, is_enclosed: bool = False) -> Conjunction:
        """`and` binds more tightly than `or`."""
        alternatives: list[list[Condition]] = [[]]
        for item in node[1:]:
            # The leaves of a tree repeat their conditions, which are resolved once and shared.
            if (conditions := self._cache.get(item)) is not None:
                alternatives[-1] += conditions
            elif item == "fallback" or item[0] == "or_missing":
                return (self._resolve_guarded(node, item, is_enclosed),)
            elif item == "or":
                self.scope.require_format_2(item, "`or`")
                alternatives.append([])
            else:
                alternatives[-1] += self._cache.setdefault(item, self._resolve_item(item))
        if len(alternatives) == 1:
            return tuple(alternatives[0])
        flattened = (own for conjunction in alternatives for own in _list_alternatives(conjunction))
        return (self._create_group(node, tuple(flattened)),)

    def _resolve_item(self, node: SyntaxNode) -> Conjunction:
        kind, *parts = node
        match kind:
            case "negation":
                self.scope.require_format_2(node, "`not`")
                alternatives = _list_alternatives(self._resolve_item(parts[1]))
                return (self._create_group(node, alternatives, negated=True),)
            case "bare" if parts[0][0] == "group":
                return self.resolve_logic(parts[0][2], is_enclosed=True)
            case "bare":
                return (self._resolve_bare(parts[0]),)
            case "between":
                return self._resolve_between(*parts)
            case "compare":
                test = self._resolve_compare(*parts)
            case "equal":
                test = self._resolve_equal(*parts)
            case "among":
                test = self._resolve_among(*parts)
            case _:
                test = self._resolve_search(*parts)
        return (Condition(test),)

    def _resolve_guarded(self, node: SyntaxNode, marker: Any, is_enclosed: bool) -> Condition:
        """`(test fallback test or missing 0.3)`."""
        *items, last = node[1:]
        or_missing = last if last[0] == "or_missing" else None
        items += [] if or_missing else [last]
        is_plain = (
            len(items) % 2
            and all(i == "fallback" for i in items[1::2])
            and all(i[0] != "or_missing" for i in items)
        )
        conjunctions = [self._resolve_item(item) for item in items[::2]] if is_plain else []
        tests = [c[0].test for c in conjunctions if len(c) == 1 and c[0] == Condition(c[0].test)]
        if (
            not (is_enclosed and tests)
            or len(tests) < len(conjunctions)
            or Group in map(type, tests)
        ):
            message = "`fallback` and `or missing` apply to a single test, in parentheses"
            raise self.scope.create_error(
                marker, message, "write it like `(x > 5 or missing)`.", "syntax-error"
            )
        if any(
            isinstance(t, IsMissing) or (isinstance(t, Comparison) and t.right is None)
            for t in tests
        ):
            message = "`is missing` always has an answer, so it takes no fallback or `or missing`"
            raise self.scope.create_error(node, message, code="misplaced-clause")
        degree = 0.0
        if or_missing:
            degree = (
                1.0 if or_missing[-1] is None else self.source.parse_number(or_missing[-1], 0, 1)
            )
        return Condition(tests[0], degree, tuple(tests[1:]))

    def _create_group(
        self, node: SyntaxNode, alternatives: tuple[Conjunction, ...], negated: bool = False
    ) -> Condition:
        condition = Condition(group := Group(alternatives, negated))
        self.expressions.check_size(node, condition)
        return condition if condition.is_crisp else Condition(replace(group, tnorm=self.tnorm))

    def _join(self, conjunction: Conjunction) -> Condition:
        return conjunction[0] if len(conjunction) == 1 else Condition(Group((conjunction,)))

    def _resolve_subject(self, node: ExpressionNode) -> tuple[Expression, Type]:
        """On the left of a test, any atom that is declared is a name, even a number."""
        if isinstance(node, Token):
            name = self.source.parse_name(node)
            if self.scope.format_version == 1 or name in self.scope.types or node.kind == "STRING":
                return Name(name := self.scope.resolve_name(node)), self.scope.types[name]
        return self.expressions.resolve(node)

    def _resolve_operand(
        self, node: ExpressionNode, left: Expression, left_type: Type
    ) -> Expression:
        """What `left` is compared with. A listed value takes precedence over a name."""
        subject = left.name if isinstance(left, Name) else "the left side"
        if isinstance(node, Token):
            is_name = self.scope.format_version > 1 and self.scope.is_name(node)
            if left_type.is_discrete and self.scope.find_value(left_type, node) is not None:
                is_name = False
            takes_words = left_type.is_discrete or left_type.kind == "text"
            is_unknown_name = node.kind == "WORD" and not takes_words
            if not is_name and not (is_unknown_name and self.scope.format_version > 1):
                return self.scope.resolve_constant(left_type, node, subject)
        right, right_type = self.expressions.resolve(node, left_type)
        are_categories = left_type.kind == right_type.kind == "category"
        if not are_categories and unify_types(left_type, right_type) is None:
            types = f"{describe_type(left_type)} with {describe_type(right_type)}"
            raise self.scope.create_error(
                node, f"cannot compare {types}", "both sides must have one type."
            )
        return right

    def _resolve_bare(self, node: ExpressionNode) -> Condition:
        """A boolean alone stands for `is true`."""
        if self.scope.format_version > 1:
            if node == "true":
                return Condition(Comparison(True, "is", True))
            subject, value_type = self._resolve_subject(node)
            if value_type.kind == "boolean":
                is_name = isinstance(subject, Name)
                return Condition(
                    OneOf(cast(Name, subject).name, (True,))
                    if is_name
                    else Comparison(subject, "is", True)
                )
        raise self.scope.create_error(
            node,
            "this is a value, but a condition is needed",
            "compare it, as in `x > 5` or `x is a`.",
            "syntax-error",
        )

    def _resolve_compare(
        self, left_node: ExpressionNode, symbol: Token, right_node: ExpressionNode
    ) -> Predicate:
        operator = cast(ComparisonOperator, str(symbol))
        if isinstance(left_node, tuple) and (
            linear := self._match_linear(left_node, operator, right_node)
        ):
            return linear
        if self._is_constant_before_subject(left_node, right_node):
            left_node, right_node = right_node, left_node
            operator = cast(ComparisonOperator, _MIRRORED[operator])
        left, left_type = self._resolve_ordered_subject(left_node)
        right = self._resolve_operand(right_node, left, left_type)
        if not isinstance(left, Name) or isinstance(right, Name | Call | Condition):
            return Comparison(left, operator, right)
        if operator.startswith("<"):
            return Range(left.name, high=right, high_closed=operator == "<=")
        return Range(left.name, low=right, low_closed=operator == ">=")

    def _is_constant_before_subject(self, left: ExpressionNode, right: ExpressionNode) -> bool:
        if self.scope.format_version == 1 or not isinstance(left, Token):
            return False
        is_constant = (
            self.source.parse_name(left) not in self.scope.types.keys() | self.scope.pending
        )
        if left.kind in ("WORD", "STRING"):  # Otherwise it is more likely a misspelled name.
            right_type = (
                self.scope.types.get(self.source.parse_name(right))
                if isinstance(right, Token)
                else None
            )
            is_constant &= bool(right_type and right_type.is_discrete)
        return is_constant and (isinstance(right, tuple) or self.scope.is_name(right))

    def _resolve_ordered_subject(self, node: ExpressionNode) -> tuple[Expression, Type]:
        subject, value_type = self._resolve_subject(node)
        if value_type.kind in ("category", "boolean", "text"):
            name = quote_value(subject.name) if isinstance(subject, Name) else "this"
            hint = "test it with `is` or `in`, or declare it `ordered`."
            raise self.scope.create_error(
                node, f"{name} is {describe_type(value_type)}, which has no order", hint
            )
        return subject, value_type

    def _resolve_between(
        self,
        low_node: ExpressionNode,
        first: Token,
        node: ExpressionNode,
        second: Token,
        high_node: ExpressionNode,
    ) -> Conjunction:
        for symbol in (first, second):
            if symbol.startswith(">"):
                hint = "write it like `30 < age <= 55`."
                raise self.scope.create_error(
                    symbol, "an interval runs from low to high", hint, "syntax-error"
                )
        subject, value_type = self._resolve_ordered_subject(node)
        ends = [self._resolve_operand(end, subject, value_type) for end in (low_node, high_node)]
        if isinstance(subject, Name) and not any(isinstance(end, Name | Call) for end in ends):
            low, high = cast(list[Value], ends)
            return (Condition(Range(subject.name, low, high, first == "<=", second == "<=")),)
        mirrored = Token(_MIRRORED[first])
        return (
            Condition(self._resolve_compare(node, mirrored, low_node)),
            Condition(self._resolve_compare(node, second, high_node)),
        )

    def _resolve_equal(
        self, left_node: ExpressionNode, negation: Token | None, node: ExpressionNode
    ) -> Predicate:
        negated, scope = negation is not None, self.scope
        if isinstance(node, Token) and node.type == "MISSING":
            if isinstance(left_node, Token):
                return IsMissing(scope.resolve_name(left_node, takes_collection=True), negated)
            subject, _ = self.expressions.resolve(left_node)
            if isinstance(subject, Name):
                return IsMissing(subject.name, negated)
            return Comparison(subject, "is", None, negated)
        left, left_type = self._resolve_subject(left_node)
        is_word = isinstance(node, Token) and node.kind != "NUMBER"
        if isinstance(left, Name) and left_type.kind in ("number", "integer") and is_word:
            term, terms = self.source.parse_name(cast(Token, node)), scope.terms[left.name]
            if term in terms:
                return IsTerm(left.name, term, negated)
            if scope.format_version == 1 or not scope.is_name(node):
                hint = (
                    format_suggestion(term, terms, "Its terms are")
                    or "it is a number with no terms."
                )
                raise scope.create_error(
                    node,
                    f"{quote_value(left.name)} has no term {quote_value(term)}",
                    hint,
                    "unknown-name",
                )
        right = self._resolve_operand(node, left, left_type)
        if isinstance(left, Name) and not isinstance(right, Name | Call | Condition):
            return OneOf(left.name, (right,), negated)
        return Comparison(left, "is", right, negated)

    def _resolve_among(
        self, node: ExpressionNode, negation: Token | None, members: SyntaxNode
    ) -> Predicate:
        subject, value_type = self._resolve_subject(node)
        name = subject.name if isinstance(subject, Name) else "the left side"
        values = tuple(
            dict.fromkeys(self.scope.resolve_constant(value_type, t, name) for t in members[1:])
        )
        # One value is printed after `is`, where text that spells a name would be that name.
        is_ambiguous = (
            value_type.kind == "text" and not values[1:] and self.scope.is_name(members[1])
        )
        if isinstance(subject, Name) and not is_ambiguous:
            return OneOf(name, values, negation is not None)
        return Comparison(subject, "in", values, negation is not None)

    def _resolve_search(
        self, left_node: ExpressionNode, keyword: Token, node: ExpressionNode
    ) -> Predicate:
        """`contains` or `starts with`."""
        scope = self.scope
        scope.require_format_2(keyword, f"`{keyword}`")
        if keyword == "contains" and isinstance(left_node, Token) and isinstance(node, Token):
            name = scope.resolve_name(left_node, takes_collection=True)
            if scope.is_collection(name):
                return Comparison(Name(name), "contains", scope.resolve_value(name, node))
        left, left_type = self._resolve_subject(left_node)
        if left_type.kind != "text":
            hint = "declare the input as `text`, or test its values with `in`."
            raise scope.create_error(
                left_node, f"`{keyword}` needs text, not {describe_type(left_type)}", hint
            )
        right: Expression
        if scope.is_quoted_word(node):  # Even if it spells a name.
            right = self.source.parse_name(cast(Token, node))
        else:
            right = self._resolve_operand(node, left, left_type)
        return Comparison(left, "contains" if keyword == "contains" else "starts with", right)

    def _match_linear(
        self, node: SyntaxNode, operator: ComparisonOperator, bound: ExpressionNode
    ) -> Linear | None:
        """A sum of `number * name` and `name {scores}`, compared with a number."""
        items = list(node[1:]) if node[0] == "arithmetic" else [node]
        is_format_1, summands, sign = self.scope.format_version == 1, [], 1.0
        if not isinstance(bound, Token) or not (is_format_1 or bound.kind == "NUMBER"):
            return None
        while items:
            first, *rest = items[:3]
            if isinstance(first, tuple) and first[0] == "scores":
                summands.append((sign, first[1], first[2]))
            elif (
                rest[:1] == ["*"]
                and isinstance(first, Token)
                and isinstance(rest[1], Token)
                and (is_format_1 or (first.kind == "NUMBER" and self.scope.is_name(rest[1])))
            ):
                summands.append((sign, rest[1], first))
            else:
                return None
            del items[: 1 if first[0] == "scores" else 3]
            if items and (symbol := items.pop(0)) not in ("+", "-"):
                return None
            sign = -1.0 if items and symbol == "-" else 1.0
        return Linear(
            tuple(self._resolve_summand(*s) for s in summands),
            operator,
            self.source.parse_number(bound),
        )

    def _resolve_summand(
        self, sign: float, token: Token, factor: Token | SyntaxNode
    ) -> tuple[str, float | ValueWeights]:
        if not isinstance(factor, Token):
            name = self.scope.resolve_name(token)
            return name, tuple(
                (value, sign * score) for value, score in self.scope.resolve_weights(name, factor)
            )
        coefficient, name = self.source.parse_number(factor), self.scope.resolve_name(token)
        if self.scope.types[name].kind not in ("number", "integer"):
            hint = "give a category's values a score each, like `colour {red: 1, blue: -2}`."
            raise self.scope.create_error(token, f"{quote_value(name)} is not a number", hint)
        return name, sign * coefficient


def _list_alternatives(conjunction: Conjunction | list[Condition]) -> tuple[Conjunction, ...]:
    """A lone disjunction merges into the one around it."""
    test = conjunction[0].test
    is_disjunction = len(conjunction) == 1 and isinstance(test, Group) and not test.negated
    return cast(Group, test).alternatives if is_disjunction else (tuple(conjunction),)
