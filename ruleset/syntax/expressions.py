"""Resolve expressions: operator precedence, names, and the types of function calls."""

from collections.abc import Callable, Sequence
from typing import cast

from rulewright.core import limits
from rulewright.core.errors import format_suggestion, quote_value
from rulewright.ruleset.ast import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    Call,
    Condition,
    Expression,
    Kind,
    Name,
    Type,
)
from rulewright.ruleset.expression_limits import exceeds_size_limits
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.ir.type_rules import (
    find_signature,
    get_constant_type,
    list_functions,
    list_signatures,
    unify_types,
)
from rulewright.ruleset.syntax.parse_tree import SyntaxNode, Token
from rulewright.ruleset.syntax.type_checker import Scope

type TypedExpression = tuple[Expression, Type]
type ExpressionNode = Token | SyntaxNode

_PRECEDENCE_LEVELS = (("+", "-"), ("*", "/"))
_CONSTANT_KINDS = ("NUMBER", "DATE", "TIME", "DATETIME")


def unwrap_operand(node: ExpressionNode) -> ExpressionNode:
    """The expression that a condition's syntax consists of, if it is a lone operand."""
    while isinstance(node, tuple) and (
        node[0] == "group" or (node[0] in ("logic", "bare") and len(node) == 2)
    ):
        if node[0] == "logic" and node[1][0] != "bare":
            break
        node = node[-1]
    return node


class ExpressionResolver:
    def __init__(self, scope: Scope, resolve_logic: Callable[[SyntaxNode], Condition]) -> None:
        self.scope, self.source, self._resolve_logic = scope, scope.source, resolve_logic

    def resolve(self, node: ExpressionNode, expected: Type | None = None) -> TypedExpression:
        """`expected` is the type in which a constant is read."""
        self.scope.require_format_2(node, "an expression")
        expression, value_type = self._resolve(node, expected)
        self.check_size(node, expression)
        return expression, value_type

    def resolve_as(self, node: ExpressionNode, expected: Type, subject: str) -> Expression:
        expression, value_type = self.resolve(node, expected)
        if unify_types(expected, value_type) is None:
            message = (
                f"{subject} is {describe_type(expected)}, but this is {describe_type(value_type)}"
            )
            hint = self._suggest_name(node) or "give a value of the declared type."
            raise self.scope.create_error(node, message, hint)
        return expression

    def check_size(self, node: ExpressionNode, root: object) -> None:
        if exceeds_size_limits(root):
            message = (
                f"this expression is beyond the limits of {limits.MAX_EXPRESSION_SIZE:,} parts "
                f"and {limits.MAX_EXPRESSION_DEPTH} levels"
            )
            hint = "name some parts with `let`."
            raise self.scope.create_error(node, message, hint, "limit-exceeded")

    def _resolve(self, node: ExpressionNode, expected: Type | None = None) -> TypedExpression:
        if isinstance(node := unwrap_operand(node), Token):
            return self._resolve_atom(node, expected)
        match node[0]:
            case "call":
                return self._resolve_call(node[1], node[2:])
            case "arithmetic" | "signed":
                return self._resolve_chain(node[1:] if node[0] == "arithmetic" else (node,), 0)
            case "logic":
                if not (condition := self._resolve_logic(node)).is_crisp:
                    message = "a fuzzy condition has a degree, not a boolean value"
                    raise self.scope.create_error(node, message, "write it in the rule itself.")
                return condition, BOOLEAN
        hint = "scores in braces belong in a weighted sum, such as `2 * x + color {red: 1} <= 3`."
        raise self.scope.create_error(
            node, "unexpected braces in an expression", hint, "syntax-error"
        )

    def _resolve_atom(self, token: Token, expected: Type | None) -> TypedExpression:
        scope = self.scope
        is_class = (
            expected and expected.is_discrete and scope.find_value(expected, token) is not None
        )
        if (
            expected
            and expected.kind not in ("number", "integer")
            and (is_class or not scope.is_name(token))
        ):
            return scope.resolve_constant(expected, token, f"this {expected.kind}"), expected
        is_literal = token.kind in (*_CONSTANT_KINDS, "STRING") or token in ("true", "false")
        if scope.is_name(token) or not is_literal:
            name = scope.resolve_name(token)
            if scope.types[name].kind == "text" and scope.is_quoted_word(token):
                message = f"{token} is ambiguous: it is text, and also the name of a text value"
                hint = f"write {name} without quotes for that value, or else rename it."
                raise scope.create_error(token, message, hint, "ambiguous-value")
            return Name(name), scope.types[name]
        value = (
            self.source.parse_number(token)
            if token.kind == "NUMBER"
            else self.source.parse_value(token)
        )
        return value, get_constant_type(value)

    def _resolve_chain(self, items: Sequence[ExpressionNode], level: int) -> TypedExpression:
        """`items` alternates operands and operators. Those of one level group from the left."""
        if level == len(_PRECEDENCE_LEVELS):
            return self._resolve_power(items)
        cuts = [i for i in range(1, len(items), 2) if items[i] in _PRECEDENCE_LEVELS[level]]
        starts, stops = [0, *(i + 1 for i in cuts)], [*cuts, len(items)]
        operands = [items[start:stop] for start, stop in zip(starts, stops, strict=True)]
        result = self._resolve_chain(operands[0], level + 1)
        for cut, operand in zip(cuts, operands[1:], strict=True):
            symbol, right = cast(Token, items[cut]), self._resolve_chain(operand, level + 1)
            result = self._apply(symbol, str(symbol), [result, right], [items[cut - 1], operand[0]])
        return result

    def _resolve_power(self, items: Sequence[ExpressionNode]) -> TypedExpression:
        """`^` binds more tightly than a sign."""
        base, *rest = items
        if len(rest) > 2:
            raise self.scope.create_error(
                rest[2], "a chain of powers is ambiguous", "add parentheses.", "syntax-error"
            )
        if isinstance(base, tuple) and base[0] == "signed":
            operand = self._resolve_power([base[2], *rest])
            negated = self._apply(base[1], "negate", [operand], [base[2]])
            if isinstance(operand[0], float) and base[1] == "-":
                return -operand[0], operand[1]
            return negated if base[1] == "-" else operand
        if not rest:
            return self._resolve(base)
        if isinstance(base, Token) and base.startswith("-"):
            hint = f"write ({base}) ^ ... or -({base[1:]} ^ ...)."
            raise self.scope.create_error(
                base, "a signed number before ^ is ambiguous", hint, "syntax-error"
            )
        operands = [self._resolve(base), self._resolve_power(rest[1:])]
        return self._apply(cast(Token, rest[0]), "^", operands, [base, rest[1]])

    def _resolve_call(self, token: Token, nodes: Sequence[SyntaxNode]) -> TypedExpression:
        function = self.source.parse_choice(token, list_functions(), "a function")
        if len(nodes) > limits.MAX_EXPRESSION_DEPTH:
            message = (
                f"{function} has more than the limit of {limits.MAX_EXPRESSION_DEPTH} arguments"
            )
            raise self.scope.create_error(token, message, code="limit-exceeded")
        if function == "coalesce":
            return self._resolve_coalesce(token, nodes)
        if function in ("count", "points", "probability"):
            return self._resolve_block_function(token, [*map(unwrap_operand, nodes)])
        return self._apply(token, function, [self._resolve(node) for node in nodes], nodes)

    def _resolve_coalesce(self, token: Token, nodes: Sequence[SyntaxNode]) -> TypedExpression:
        first, value_type = self._resolve(nodes[0])
        arguments = [first]
        for node in nodes[1:]:
            argument, other_type = self._resolve(node, value_type)
            if (common := unify_types(value_type, other_type)) is None:
                types = f"{describe_type(value_type)} and {describe_type(other_type)}"
                message = f"coalesce needs values of one type, not {types}"
                hint = self._suggest_name(node) or "give each argument the same type as the first."
                raise self.scope.create_error(node, message, hint)
            arguments, value_type = [*arguments, argument], common
        if len(arguments) < 2:
            hint = "write it like `coalesce(x, 0)`."
            raise self.scope.create_error(token, "coalesce needs two values or more", hint)
        return Call("coalesce", tuple(arguments)), value_type

    def _resolve_block_function(self, token: Token, nodes: list[ExpressionNode]) -> TypedExpression:
        scope, (subject, *labels) = self.scope, nodes
        usage = {"count": "count(block)", "points": "points(block) or points(block, class)"}
        hint = f"write {usage.get(token, 'probability(block, class)')}."
        if len(labels) > (token != "count") or not all(isinstance(node, Token) for node in nodes):
            raise scope.create_error(token, f"{token} has the wrong arguments", hint)
        name = scope.resolve_name(cast(Token, subject), takes_collection=token == "count")
        block, class_count = scope.blocks.get(name), len(scope.types[name].values)
        if token == "count":
            if not scope.is_collection(name):
                raise scope.create_error(
                    subject, f"{quote_value(name)} is not decided `by collect`", hint
                )
            return Call("count", (Name(name),)), INTEGER
        if block is None or block.name != name:
            raise scope.create_error(subject, f"{quote_value(name)} is not a block", hint)
        if token == "points" and not get_hit_policy(block).is_additive:
            raise scope.create_error(
                subject, f"{quote_value(name)} is not decided `by score`", hint
            )
        if labels and not class_count:
            raise scope.create_error(
                subject, f"{quote_value(name)} is a number, which has no classes", hint
            )
        if not labels and (token == "probability" or class_count > 2):
            raise scope.create_error(token, f"{token} needs a class of {quote_value(name)}", hint)
        values = [scope.resolve_value(name, cast(Token, label)) for label in labels]
        return Call(str(token), (Name(name), *values)), NUMBER

    def _apply(
        self,
        token: Token,
        function: str,
        operands: list[TypedExpression],
        nodes: Sequence[ExpressionNode],
    ) -> TypedExpression:
        types = [value_type for _, value_type in operands]
        if signature := find_signature(function, types):
            return Call(function, tuple(e for e, _ in operands)), Type(cast(Kind, signature.result))
        overloads = dict.fromkeys(
            f"({', '.join([*s.parameters, *['...'] * s.is_variadic])})".replace("integer", "number")
            for s in list_signatures(function)
        )
        hint = next(
            filter(None, map(self._suggest_name, nodes)), f"it takes {' or '.join(overloads)}."
        )
        if function in "+-" and any(t.kind in ("date", "time", "datetime") for t in types):
            hint = "use days_between, years_between or minutes_between."
        raise self.scope.create_error(
            token, f"{token} cannot take ({', '.join(t.kind for t in types)})", hint
        )

    def _suggest_name(self, node: ExpressionNode) -> str:
        """Quoted text that is close to a name is probably that name, misspelled."""
        token = unwrap_operand(node)
        if isinstance(token, Token) and token.kind == "STRING" and not self.scope.is_name(token):
            return format_suggestion(self.source.parse_name(token), self.scope.types)
        return ""


def describe_type(value_type: Type) -> str:
    return {"text": "text", "integer": "a number", "ordered": "an ordered value"}.get(
        value_type.kind, f"a {value_type.kind}"
    )
