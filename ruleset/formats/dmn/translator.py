"""Translate FEEL expressions and unary tests. Functions are inlined."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any, cast

from rulewright.core.errors import format_suggestion, quote_value
from rulewright.ruleset.ast import Call, Condition, Group, count_operators
from rulewright.ruleset.formats.dmn import functions, operators
from rulewright.ruleset.formats.dmn.bindings import Bindings
from rulewright.ruleset.formats.dmn.document import ItemType
from rulewright.ruleset.formats.dmn.errors import TranslationError, create_unsupported_error
from rulewright.ruleset.formats.dmn.feel_parser import FeelParser, Node
from rulewright.ruleset.formats.dmn.logic import (
    Conjunction,
    Truth,
    conjoin,
    create_missing_test,
    disjoin,
    negate,
    to_rule_conditions,
)
from rulewright.ruleset.formats.dmn.values import (
    Choice,
    FeelValue,
    Function,
    InputReference,
    Row,
    Scalar,
    Scope,
    create_constant,
    from_truth,
    get_constant,
    to_truth,
)
from rulewright.ruleset.ir.type_rules import unify_types

_MAX_INLINE_OPERATORS = 48  # A larger expression gets a definition.
_STEPS_PER_CALL = 100
_TEMPORAL_PROPERTIES = ("year", "month", "day", "weekday")


class Translator:
    def __init__(self, bindings: Bindings, names: Iterable[str], infers_inputs: bool) -> None:
        """With `infers_inputs`, an undeclared name is an input."""
        self.bindings, self.infers_inputs = bindings, infers_inputs
        self.builtins: dict[str, FeelValue] = {**functions.create_functions(bindings)}
        self.parser = FeelParser([*names, *self.builtins, *functions.DERIVED_FUNCTIONS])
        self.call_stack: list[Callable[..., FeelValue]] = []

    def translate_text(self, text: str, scope: Scope) -> FeelValue:
        return self.translate(self.parser.parse_expression(text), scope)

    def translate(self, node: Node, scope: Scope) -> FeelValue:
        if self.call_stack:
            self.bindings.count_step()
        if node[0] == "literal":
            return create_constant(node[1])
        value = self._translate_operator(node, scope)
        if isinstance(value, Scalar) and _measure_size(value.expression) > _MAX_INLINE_OPERATORS:
            return self.bindings.bind(f"{self.bindings.prefix} part", value)
        return value

    def translate_truth(self, node: Node, scope: Scope) -> Truth:
        return to_truth(self.bindings.to_scalar(self.translate(node, scope), "boolean"))

    def translate_entry(self, text: str, subject: FeelValue, scope: Scope) -> Truth:
        """Whether `subject` passes the unary tests in `text`."""
        if text in ("", "-"):
            return True
        if "?" in text:
            scope = ChainMap({"?": subject}, cast(Any, scope))
        match tests := self.parser.parse_tests(text):
            case [("call", ("name", "not"), *negated)]:
                return negate(self._match_tests(subject, negated, scope, is_entry=True))
        return self._match_tests(subject, tests, scope, is_entry=True)

    @contextmanager
    def use_prefix(self, prefix: str) -> Iterator[None]:
        previous, self.bindings.prefix = self.bindings.prefix, prefix
        yield
        self.bindings.prefix = previous

    def create_context(
        self, entries: Iterable[tuple[str | None, Callable[[Scope], FeelValue]]], scope: Scope
    ) -> FeelValue:
        """Each entry sees the earlier ones. One without a name is the result."""
        fields: dict[str, FeelValue] = {}
        inner = ChainMap(fields, cast(Any, scope))
        for key, translate_value in entries:
            if key is None:
                return translate_value(inner)
            if key in fields:
                message = f"the context entry {quote_value(key)} is given twice"
                raise TranslationError(message, "duplicate-declaration")
            with self.use_prefix(name := f"{self.bindings.prefix}.{key}"):
                fields[key] = self.bindings.bind(name, translate_value(inner))
        return fields

    def create_function(
        self,
        parameters: tuple[str, ...],
        translate_body: Callable[[Scope], FeelValue],
        scope: Scope,
    ) -> Function:
        def apply(*arguments: FeelValue) -> FeelValue:
            if any(caller is apply for caller in self.call_stack):
                raise create_unsupported_error("recursion")
            if len(arguments) != len(parameters):
                message = f"expected the arguments ({', '.join(parameters)}), got {len(arguments)}"
                raise TranslationError(message, "type-mismatch")
            values = {
                key: self.bindings.bind(f"{self.bindings.prefix} {key}", argument)
                for key, argument in zip(parameters, arguments, strict=True)
            }
            self.bindings.count_step(_STEPS_PER_CALL)
            self.call_stack.append(apply)
            result = translate_body(ChainMap(values, cast(Any, scope)))
            self.call_stack.pop()
            return result

        return Function(parameters, apply)

    def create_conditional(self, truth: Truth, then: FeelValue, otherwise: FeelValue) -> FeelValue:
        """Nested conditionals become the rows of one block."""
        if not (conditions := to_rule_conditions(truth)):
            return otherwise if conditions is None else then
        then, otherwise = (
            self.bindings.resolve(v)
            if isinstance(v, InputReference) and v.name in self.bindings.inputs
            else v
            for v in (then, otherwise)
        )
        if fallback := _match_coalesce(conditions, then, otherwise):
            return fallback
        rows, last = _split_conditional(then)
        rows = [replace(row, conditions=conditions + row.conditions) for row in rows]
        later_rows, default = _split_conditional(otherwise)
        return Choice((*rows, Row(conditions, last), *later_rows), default)

    def invoke(
        self, callee: Node, arguments: list[FeelValue], named: dict[str, FeelValue], scope: Scope
    ) -> FeelValue:
        name = callee[-1]
        if callee[0] == "name" and not isinstance(scope.get(name), Function):
            if name in functions.DERIVED_FUNCTIONS and name not in self.builtins:
                self.builtins[name] = self.translate_text(functions.DERIVED_FUNCTIONS[name], {})
            function = self.builtins.get(name)
        else:
            function = self.translate(callee, scope)
        if not isinstance(function, Function):
            raise create_unsupported_error(f"the function {quote_value(name)}")
        parameters, is_native = function.parameters, isinstance(function.apply, partial)
        if unknown := named.keys() - set(parameters[len(arguments) :]):
            message = f"{quote_value(name)} has no parameter {quote_value(min(unknown))}"
            raise TranslationError(message, "unknown-name")
        if named:  # A parameter that is left out is null, unless it is optional.
            count = max(map(parameters.index, named)) + 1 if is_native else len(parameters)
            arguments = arguments + [named.get(key) for key in parameters[len(arguments) : count]]
        try:
            signature(function.apply).bind(*arguments)
        except TypeError:
            return None  # FEEL's result for a wrong number of arguments.
        if len(arguments) > len(parameters) and parameters != functions.VARIADIC and is_native:
            return None
        return function.apply(*arguments)

    def _translate_operator(self, node: Node, scope: Scope) -> FeelValue:
        bindings = self.bindings
        match node:
            case "name", name:
                return self._look_up(name, scope)
            case "negation", _, operand:
                return operators.negate_number(bindings, self.translate(operand, scope))
            case "arithmetic", left, symbol, right:
                return operators.apply_arithmetic(
                    bindings, self.translate(left, scope), symbol, self.translate(right, scope)
                )
            case "conditional", test, then, otherwise:
                truth = self.translate_truth(test, scope)
                if not isinstance(truth, Condition):
                    return self.translate(then if truth else otherwise, scope)
                branches = self.translate(then, scope), self.translate(otherwise, scope)
                return self.create_conditional(truth, *branches)
            case "path", parent, field:
                return self._get_field(self.translate(parent, scope), field)
            case "call", callee, *items:
                named = {
                    i[1]: self.translate(i[2], scope) for i in items if i[0] == "named_argument"
                }
                arguments = [self.translate(i, scope) for i in items if i[0] != "named_argument"]
                return self.invoke(callee, arguments, named, scope)
            case "temporal", text:
                return functions.parse_temporal(str(text))
            case "list" | "context" | "function", *_:
                return self._translate_constructor(node, scope)
        return from_truth(self._translate_logic(node, scope))

    def _translate_constructor(self, node: Node, scope: Scope) -> FeelValue:
        def defer(body: Node) -> Callable[[Scope], FeelValue]:
            return lambda inner: self.translate(body, inner)

        kind, *children = node
        if kind == "list":
            return [self.translate(item, scope) for item in children]
        if kind == "context":
            return self.create_context([(str(k), defer(body)) for _, k, body in children], scope)
        return self.create_function(tuple(children[:-1]), defer(children[-1]), scope)

    def _translate_logic(self, node: Node, scope: Scope) -> Truth:
        match node:
            case "conjunction", *operands:
                return conjoin([self.translate_truth(operand, scope) for operand in operands])
            case "disjunction", *operands:
                return disjoin([self.translate_truth(operand, scope) for operand in operands])
            case "compare", left, symbol, right:
                return operators.compare(
                    self.bindings, self.translate(left, scope), symbol, self.translate(right, scope)
                )
            case "between", subject, low, high:
                tests = [("interval", "[", low, high, "]")]
            case "membership", subject, test:
                tests = [test]
            case _:
                raise create_unsupported_error(
                    "a filter or index" if node[0] == "filter" else "a range as a value"
                )
        value = self.translate(subject, scope)
        value = self.bindings.resolve(value) if isinstance(value, Choice) else value
        return self._match_tests(value, tests, scope)

    def _match_tests(
        self, subject: FeelValue, tests: Iterable[Node], scope: Scope, is_entry: bool = False
    ) -> Truth:
        def compare(symbol: str, bound: Node) -> Truth:
            return operators.compare(self.bindings, subject, symbol, self.translate(bound, scope))

        truths: list[Truth] = []
        literals: list[FeelValue] = []
        for test in tests:
            match test:
                case "literal", constant:
                    literals.append(create_constant(constant))
                case "unary_test", symbol, bound:
                    truths.append(compare(symbol, bound))
                case "interval", start, low, high, end:
                    lower = compare(">=" if start == "[" else ">", low)
                    upper = compare("<=" if end == "]" else "<", high)
                    truths.append(operators.intersect_bounds(lower, upper))
                case "list", *items:
                    truths.append(self._match_tests(subject, items, scope))
                case _ if is_entry and _is_condition(test, subject):
                    truths.append(self.translate_truth(test, scope))
                case _:
                    value = self.translate(test, scope)
                    if isinstance(value, Scalar) and value.is_constant:
                        literals.append(value)
                    else:
                        truths.append(operators.match_list(self.bindings, subject, value))
        if literals:
            truths.append(operators.match_any(self.bindings, subject, literals))
        return truths[0] if len(truths) == 1 else disjoin(truths)

    def _look_up(self, name: str, scope: Scope) -> FeelValue:
        if name in scope:
            return scope[name]
        parent, _, field = name.rpartition(".")
        if parent:  # Another scope declares a name with these dots.
            return self._get_field(self._look_up(parent, scope), field)
        if self.infers_inputs and name != "?":
            return InputReference(name, ItemType())
        hint = format_suggestion(name, scope) or "add the requirement that supplies it."
        raise TranslationError(
            f"the name {quote_value(name)} is not in scope", "unknown-name", hint
        )

    def _get_field(self, value: FeelValue, field: str) -> FeelValue:
        bindings = self.bindings
        if isinstance(value, InputReference) and not value.type.components:
            is_date = field in _TEMPORAL_PROPERTIES and value.name in bindings.input_types
            if (
                value.type.kind
                or value.type.unsupported
                or is_date
                or value.name in bindings.inputs
            ):
                value = bindings.resolve(value)
        elif isinstance(value, Choice):
            value = bindings.resolve(value)
        if isinstance(value, dict | InputReference):
            return bindings.get_field(value, field)
        return None if value is None else functions.get_property(bindings, value, field)


def _measure_size(expression: object) -> int:
    if isinstance(expression, Condition) and isinstance(expression.test, Group):
        return max(expression.size // 8, 1 + max(map(_measure_size, expression.test.conditions)))
    return count_operators(expression)


def _match_coalesce(
    conditions: Conjunction, then: FeelValue, otherwise: FeelValue
) -> Scalar | None:
    """`if x != null then x else y`, or the reverse."""
    if not (isinstance(then, Scalar) and isinstance(otherwise, Scalar)):
        return None
    for first, second, is_negated in ((then, otherwise, True), (otherwise, then, False)):
        common_type = unify_types(first.type, second.type)
        is_match = conditions == (create_missing_test(first.expression, is_negated),)
        if is_match and common_type and second.expression != "":
            return Scalar(Call("coalesce", (first.expression, second.expression)), common_type)
    return None


def _split_conditional(value: FeelValue) -> tuple[list[Row], FeelValue]:
    if isinstance(value, Choice) and value.by == "first" and not any(r.id for r in value.rows):
        return list(value.rows), value.default
    return [], value


def _is_condition(test: Node, subject: FeelValue) -> bool:
    """Whether an input entry is a boolean expression, and not a value to compare `subject` with."""

    def uses_subject(node: object) -> bool:
        return isinstance(node, tuple) and (node == ("name", "?") or any(map(uses_subject, node)))

    if get_constant(subject) is True:
        return True
    is_boolean = isinstance(subject, Scalar) and subject.type.kind == "boolean"
    is_logic = test[0] in ("compare", "between", "membership", "conjunction", "disjunction")
    is_search = test[0] == "call" and test[1][-1] in ("contains", "starts with", "list contains")
    return uses_subject(test) or ((is_logic or is_search) and not is_boolean)
