"""Give every named and computed value of a rule file a variable, so that all tests are simple."""

import math
from collections.abc import Iterable
from typing import NamedTuple, cast

from rulewright.ruleset.ast import (
    INTEGER,
    NUMBER,
    TEXT,
    Block,
    Call,
    Comparison,
    Condition,
    Definition,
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
    RuleSet,
    SimpleTest,
    Term,
    Type,
    Value,
    collect_conditions,
)
from rulewright.ruleset.ir.conditions import ConditionLowering, lower_tnorm
from rulewright.ruleset.ir.expressions import (
    TypedOperand,
    encode_constant,
    lower_expression,
    lower_is_missing,
    propagate_missing,
    to_slot_value,
    translate_codes,
)
from rulewright.ruleset.ir.nodes import ExpressionNode, Operand, get_type
from rulewright.ruleset.ir.operators import apply, apply_variadic, conjoin

_IDENTITY_TERM = Term("degree", "trapezoid", (0.0, 1.0, math.inf, math.inf))
_TEXT_OPERATORS = {"is": "text_equals", "in": "text_equals", "starts with": "starts_with"}


class BlockValue(NamedTuple):
    """`probability(block, label)` or `points(block, label)`. The block's program computes it."""

    function: str
    block: str
    label: Value | None


class Lowering(ConditionLowering):
    """Slots number the inputs, the blocks, their extra results, and then the derived variables.

    The slot of a result that is decided `by collect` holds the number of its values.
    """

    def __init__(self, ruleset: RuleSet) -> None:
        super().__init__()
        self.ruleset = ruleset
        self.definitions: dict[str, Operand] = {}  # Of the derived variables, in dependency order.
        self.block_values: dict[BlockValue, str] = {}  # The variable of each.
        # The variable of each computed conclusion, by rule id and result name.
        self.conclusions: dict[tuple[str, str], str] = {}
        self.operands: dict[Expression, str] = {}  # The variable of each side of a comparison.
        self.divisors: dict[Expression, str] = {}
        self.nested_tests: list[SimpleTest] = []  # Those within groups and definitions.
        self.collections: dict[str, tuple[Block, int]] = {}  # Each result's block and index.
        self._names_by_definition: dict[tuple[Operand, type], str] = {}
        self._sources: dict[str, dict[str, bool]] = {}
        self._reserved_names = {definition.name for definition in ruleset.definitions}
        self._declare_names()
        for step in ruleset.iterate_steps():
            if isinstance(step, Definition):
                self._define_name(step)
            else:
                self._define_block(step)

    def find_sources(self, node: Expression | Predicate | None) -> dict[str, bool]:
        """The names whose missing value leaves `node` missing, and whether each is required."""
        match node:
            case Comparison(right=None):
                return {}
            case Call("coalesce", arguments):
                return self.find_sources(arguments[-1])
            case Call(_, arguments):
                children: Iterable[Expression | Predicate | None] = arguments
            case Comparison(left, _, right):
                children = (left, None if isinstance(right, tuple) else right)
            case Condition():
                children = () if node.if_missing else node.tests
            case Group():
                children = node.conditions
            case Linear():
                children = [Name(name) for name, _ in node.summands]
            case Name() | Range() | OneOf() | IsTerm():
                return self._sources[node.name]
            case _:
                return {}
        return {
            n: required for child in children for n, required in self.find_sources(child).items()
        }

    def lower_blocked(self, condition: Condition) -> Operand:
        """Whether a missing value, not an optional one, leaves a condition without a result."""
        if self.ruleset.format == 1 or condition.if_missing:
            return False
        is_unknown = self._lower_all_unknown(condition, in_policy=False)
        if is_unknown is False or isinstance(condition.test, Group):
            return is_unknown  # The variable of a group is missing only where it is blocked.
        sources = self.find_sources(condition)
        required = [self.lower_missing(name) for name in sources if sources[name]]
        optional = [self.lower_missing(name) for name in sources if not sources[name]]
        if not optional:
            return is_unknown
        if not required and not any(map(self._can_fail, condition.tests)):
            return False
        # Then the computation itself has failed, as in a division by zero.
        are_all_present = apply("not", apply_variadic("or", optional))
        return conjoin([is_unknown, apply_variadic("or", [*required, are_all_present])])

    def lower_open_rule(self, block: Block, rule: Rule) -> Operand:
        """Whether the rule does not fire, but would if its blocked conditions held."""
        blocked = [self.lower_blocked(condition) for condition in rule.conditions]
        if not (causes := [predicate for predicate in blocked if predicate is not False]):
            return False
        predicates, degrees = [apply_variadic("or", causes)], []
        for condition, is_blocked in zip(rule.conditions, blocked, strict=True):
            if not condition.is_crisp:
                degrees.append(apply("if", is_blocked, 1.0, self.lower_degree(condition)))
            elif len(rule.conditions) > 1:
                predicates.append(apply("or", is_blocked, self.lower_predicate(condition)))
        if degrees:
            predicates.append(apply(">", lower_tnorm(block.tnorm, degrees), float(block.floor)))
        return conjoin(predicates)

    def lower_truth_value(self, condition: Condition) -> Operand:
        """1 or 0, or missing if missing values leave the result open."""
        self._define_tests([*condition.leaves], in_policy=False, is_nested=True)
        holds, may_hold = (self.lower_logic(condition, False, h, h) for h in (False, True))
        return apply("if", holds, 1.0, apply("if", may_hold, math.nan, 0.0))

    def lower_block_value(self, call: Call) -> TypedOperand:
        block, *labels = call.arguments
        name = cast(Name, block).name
        if call.function == "count":
            return self.get_variable(name), INTEGER
        key = BlockValue(call.function, name, cast(Value, labels[0]) if labels else None)
        if key not in self.block_values:
            self.block_values[key] = self._declare_variable(NUMBER)
        return self.get_variable(self.block_values[key]), NUMBER

    def record_divisor(self, expression: Expression, divisor: Operand) -> Operand:
        if not isinstance(divisor, ExpressionNode):
            return divisor
        self.divisors[expression] = self._define_variable(divisor)
        return self.get_variable(self.divisors[expression])

    def assign_variable(self, operand: Operand) -> ExpressionNode:
        """A variable for a number or text, which bounds the depth of the enclosing expression."""
        value_type = TEXT if get_type(operand) == "text" else NUMBER
        return self.get_variable(self._define_variable(operand, value_type))

    def _declare_names(self) -> None:
        ruleset = self.ruleset
        for declaration in ruleset.inputs:
            self.declare(declaration.name, declaration.type, declaration.terms)
            self._sources[declaration.name] = {declaration.name: not declaration.optional}
        results = [
            (block, index) for block in ruleset.blocks for index in range(len(block.results))
        ]
        for block, index in sorted(results, key=lambda pair: pair[1] > 0):
            result = block.results[index]
            if block.by == "collect":
                self.collections[result.name] = block, index
            self.declare(result.name, INTEGER if block.by == "collect" else result.type)
            self._sources[result.name] = {result.name: True}

    def _declare_variable(self, value_type: Type) -> str:
        name = f"derived {len(self.slots)}"
        while name in self.slots or name in self._reserved_names:
            name += "_"
        self.declare(name, value_type)
        return name

    def _define_variable(self, definition: Operand, value_type: Type = NUMBER) -> str:
        if isinstance(definition, ExpressionNode) and definition.operator == "variable":
            return list(self.slots)[definition.slot]
        key = definition, type(definition)  # The code 1 equals the number 1.0.
        if key not in self._names_by_definition:
            name = self._names_by_definition[key] = self._declare_variable(value_type)
            self.definitions[name] = definition
        return self._names_by_definition[key]

    def _define_name(self, definition: Definition) -> None:
        name, expression = definition.name, definition.expression
        operand, _ = lower_expression(expression, self)
        self.declare(name, definition.type, definition.terms)
        self.definitions[name] = to_slot_value(operand, definition.type)
        self._sources[name] = (
            {name: False} if definition.optional else self.find_sources(expression)
        )

    def _define_block(self, block: Block) -> None:
        self._define_tests(collect_conditions(block.policies).values(), in_policy=True)
        self._define_tests(collect_conditions(block.rules).values(), in_policy=False)
        for rule in block.all_rules if self.ruleset.format > 1 else ():
            for result, value in zip(block.results, rule.conclusions, strict=True):
                if isinstance(value, Name | Call | Condition):
                    operand = to_slot_value(lower_expression(value, self)[0], result.type)
                    name = self._define_variable(operand, result.type)
                    self.conclusions[rule.id, result.name] = name

    def _define_tests(
        self, conditions: Iterable[Condition], in_policy: bool, is_nested: bool = False
    ) -> None:
        for test in (test for condition in conditions for test in condition.tests):
            is_simple = isinstance(test, SimpleTest) and self.types[test.name].kind != "text"
            if not is_simple and (test, in_policy) not in self.simple_tests:
                self.simple_tests[test, in_policy] = self._define_subject(test, in_policy)
            if is_nested:
                self.nested_tests.append(self.simplify_test(test, in_policy))

    def _define_subject(self, test: Predicate, in_policy: bool) -> SimpleTest:
        match test:
            case Linear():
                name = self._define_variable(self._lower_sum(test, in_policy))
                return _create_range(name, test.operator, test.bound)
            case Group():
                return self._define_group(Condition(test), in_policy)
            case Comparison():
                return self._define_comparison(test)
            case OneOf():
                return self._define_comparison(
                    Comparison(Name(test.name), "in", test.values, test.negated)
                )
        assert isinstance(test, IsMissing)  # Of text.
        return self._define_comparison(Comparison(Name(test.name), "is", None, test.negated))

    def _lower_sum(self, test: Linear, in_policy: bool) -> Operand:
        """Added from left to right, and rounded as a decimal; missing if any of its values is."""
        summands: list[Operand] = []
        for name, factor in test.summands:
            if isinstance(factor, tuple):
                scores = dict(factor)
                table = [float(scores.get(value, 0)) for value in self.types[name].values]
                unseen = 0.0 if in_policy else math.nan
                summands.append(
                    apply("lookup", self.get_variable(name), (*table, math.nan, unseen))
                )
            else:
                summands.append(apply("*", float(factor), self.get_variable(name)))
        total = apply("nan_to_missing", apply_variadic("+", summands))
        return apply("round_sum", total, apply_variadic("+", [apply("abs", s) for s in summands]))

    def _define_comparison(self, test: Comparison) -> SimpleTest:
        if (
            isinstance(test.left, Name)
            and test.operator == "contains"
            and test.left.name in self.collections
        ):
            return self._define_membership(test.left.name, cast(Value, test.right))
        left, value_type = self._define_operand(test.left)
        if value_type.kind == "text":
            return self._define_text_test(test, left)
        if test.right is None:
            return IsMissing(left, test.negated)
        if not isinstance(test.right, Name | Call | Condition):
            if test.operator in ("is", "in"):
                values = test.right if isinstance(test.right, tuple) else (test.right,)
                return OneOf(left, values, test.negated)
            return _create_range(left, test.operator, cast(Value, test.right))
        right, right_type = self._define_operand(test.right)
        operands: list[Operand] = [self.get_variable(left), self.get_variable(right)]
        if value_type.is_discrete:
            operands = [
                translate_codes(self.get_variable(left), value_type, value_type),
                translate_codes(self.get_variable(right), right_type, value_type),
            ]
        difference = self._define_variable(apply("nan_to_missing", apply("-", *operands)))
        if test.operator == "is":
            return OneOf(difference, (0.0,), test.negated)
        return _create_range(difference, test.operator, 0.0)

    def _define_operand(self, expression: Expression) -> tuple[str, Type]:
        if isinstance(expression, Name):
            return expression.name, self.types[expression.name]
        operand, value_type = lower_expression(expression, self)
        name = self._define_variable(to_slot_value(operand, value_type), value_type)
        self.operands[expression] = name
        return name, value_type

    def _define_text_test(self, test: Comparison, left: str) -> SimpleTest:
        subject = self.get_variable(left)
        if test.right is None:
            return self._define_flag(apply("if", lower_is_missing(subject), 1.0, 0.0), test.negated)
        if isinstance(test.right, Name | Call):
            others: list[Operand] = [self.get_variable(self._define_operand(test.right)[0])]
        else:
            values = test.right if isinstance(test.right, tuple) else (test.right,)
            others = [encode_constant(cast(Value, value), self.types[left]) for value in values]
        operator = _TEXT_OPERATORS.get(test.operator, test.operator)
        holds = apply_variadic("or", [apply(operator, subject, other) for other in others])
        flag = propagate_missing(apply("if", holds, 1.0, 0.0), [subject, *others])
        return self._define_flag(flag, test.negated)

    def _define_membership(self, name: str, value: Value) -> SimpleTest:
        block, index = self.collections[name]
        rules = [rule for rule in block.rules if rule.conclusions[index] == value]
        holds = apply_variadic("or", [self.lower_rule(block, r).guard for r in rules] or [False])
        flag = propagate_missing(apply("if", holds, 1.0, 0.0), [self.get_variable(block.name)])
        return self._define_flag(flag)

    def _define_flag(self, flag: Operand, negated: bool = False) -> Range:
        """`flag` is 1, 0 or missing."""
        return _create_range(self._define_variable(flag, INTEGER), "<=" if negated else ">", 0.0)

    def _define_group(self, condition: Condition, in_policy: bool) -> SimpleTest:
        """Its variable is the degree, or missing where a blocked condition could raise it."""
        self._define_tests([*condition.leaves], in_policy, is_nested=True)
        actual, optimistic = (
            self.lower_logic(condition, in_policy, h, False) for h in (False, True)
        )
        if condition.is_crisp:
            return self._define_flag(
                apply("if", actual, 1.0, apply("if", optimistic, math.nan, 0.0))
            )
        name = self._define_variable(apply("if", apply(">", optimistic, actual), math.nan, actual))
        self.terms[name, _IDENTITY_TERM.name] = _IDENTITY_TERM
        return IsTerm(name, _IDENTITY_TERM.name)

    def lower_logic(
        self, condition: Condition, in_policy: bool, if_blocked: bool, if_optional: bool
    ) -> Operand:
        """Three-valued logic: a predicate, or a degree if `condition` is not crisp.

        A leaf without a result counts as `if_blocked`, or as `if_optional` if that is due to an
        optional input. A negation swaps both, so that False for both gives the lower bound.
        """
        if not isinstance(group := condition.test, Group):
            return self._lower_leaf(condition, in_policy, if_blocked, if_optional)
        is_crisp = condition.is_crisp

        def lower_child(child: Condition) -> Operand:
            value = self.lower_logic(
                child, in_policy, if_blocked != group.negated, if_optional != group.negated
            )
            if child.is_crisp:
                return value if is_crisp else apply("if", value, 1.0, 0.0)
            return self.assign_variable(value) if isinstance(child.test, Group) else value

        conjunctions = [list(map(lower_child, alternative)) for alternative in group.alternatives]
        if is_crisp:
            holds = apply_variadic("or", list(map(conjoin, conjunctions)))
            return apply("not", holds) if group.negated else holds
        # De Morgan's law gives the t-norm's dual.
        complements = [apply("-", 1.0, lower_tnorm(group.tnorm, c)) for c in conjunctions]
        none_holds = lower_tnorm(group.tnorm, [*complements])
        return none_holds if group.negated else apply("-", 1.0, none_holds)

    def _lower_leaf(
        self, condition: Condition, in_policy: bool, if_blocked: bool, if_optional: bool
    ) -> Operand:
        is_unknown = (
            False if condition.if_missing else self._lower_all_unknown(condition, in_policy)
        )
        is_blocked = is_unknown if in_policy else self.lower_blocked(condition)
        passes: Operand = is_blocked if if_blocked else False
        if if_optional and is_unknown is not False:
            passes = is_unknown if if_blocked else conjoin([is_unknown, apply("not", is_blocked)])
        if not condition.is_crisp:
            degree = self.lower_degree(condition)
            return degree if passes is False else apply("if", passes, 1.0, degree)
        holds = self.lower_predicate(condition, in_policy)
        return holds if passes is False else apply("or", passes, holds)

    def _lower_all_unknown(self, condition: Condition, in_policy: bool) -> Operand:
        is_total = isinstance(test := condition.test, IsMissing) or (
            isinstance(test, Comparison) and test.right is None
        )
        if is_total:
            return False
        return conjoin([self.lower_unknown(t, in_policy) for t in condition.tests])

    def _can_fail(self, test: Predicate) -> bool:
        """Whether the test can lack a result although all its sources are present."""
        if isinstance(test, Comparison):
            return True
        names = (
            [name for name, _ in test.summands]
            if isinstance(test, Linear)
            else [cast(SimpleTest, test).name]
        )
        return any(name not in self._sources[name] for name in names)


def _create_range(name: str, operator: str, bound: Value) -> Range:
    is_closed = operator.endswith("=")
    if operator.startswith("<"):
        return Range(name, high=bound, high_closed=is_closed)
    return Range(name, low=bound, low_closed=is_closed)
