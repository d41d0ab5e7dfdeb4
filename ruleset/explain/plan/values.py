"""The plans of values and expressions: where a value is, and how to name it."""

from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
from typing import Any

from rulewright.ruleset.ast import (
    Call,
    Comparison,
    Condition,
    Expression,
    Group,
    Name,
    Predicate,
    RuleSet,
    Type,
    list_names,
)
from rulewright.ruleset.explain.messages import MESSAGES
from rulewright.ruleset.explain.plan.base import Compiler, Plan
from rulewright.ruleset.ir.decoding import decode_output, decode_value
from rulewright.ruleset.ir.lowering import BlockValue
from rulewright.ruleset.ir.program import Program
from rulewright.ruleset.json_values import to_json_value
from rulewright.ruleset.natural_language import describe_expression, describe_value
from rulewright.ruleset.syntax.printer import format_expression

_BLOCK_FUNCTIONS = ("count", "points", "probability")


class PlanContext(Plan):
    """What the plans of one file share. `program`, if given, is that of `ruleset`."""

    def __init__(
        self, ruleset: RuleSet, compiler: Compiler, *, program: Program | None = None
    ) -> None:
        self.ruleset, self.compile = ruleset, compiler
        self.program = program or Program(ruleset)
        self.lowering = self.program.lowering
        self.definitions = {d.name: d for d in ruleset.definitions}
        self.block_indices = {block.name: index for index, block in enumerate(ruleset.blocks)}
        # `get(plan_class, *arguments)` creates each distinct plan once.
        self.get: Any = lru_cache(None, typed=True)(lambda cls, *rest: cls(self, *rest))

    def get_value(self, expression: Expression) -> ValuePlan:
        """The plan of a name, a block function or one side of a comparison."""
        match expression:
            case Name(name) | Call("count", (Name(name),)):
                variable = name
            case Call("points" | "probability" as function, (Name(name), *labels)):
                label: Any = labels[0] if labels else None
                variable = self.lowering.block_values[BlockValue(function, name, label)]
            case _:
                variable = self.lowering.operands[expression]
        plan: ValuePlan = self.get(ValuePlan, variable, expression)
        return plan

    def get_variable(self, variable: str) -> ValuePlan:
        return self.get_value(Name(variable))

    def get_internal(self, variable: str, declared_type: Type | None = None) -> ValuePlan:
        """A variable that is read by its slot, and never named in an explanation."""
        plan: ValuePlan = self.get(ValuePlan, variable, None, declared_type)
        return plan

    def get_output(self, name: str) -> ValuePlan:
        plan: ValuePlan = self.get(ValuePlan, name, Name(name), self.lowering.types[name])
        return plan

    def get_operands(self, node: Expression | Predicate) -> list[ValuePlan]:
        return list(map(self.get_value, list_operands(node)))


class ValuePlan(Plan):
    """A variable that holds `expression`. A result or output has a `declared_type`."""

    def __init__(
        self,
        context: PlanContext,
        variable: str,
        expression: Expression | None,
        declared_type: Type | None = None,
    ) -> None:
        self._context, self.source, lowering = context, expression, context.lowering
        value_type = declared_type or lowering.types[variable]
        self._decode = partial(decode_output if declared_type else decode_value, value_type)
        self.variable, self.slot = variable, lowering.slots[variable]
        self.name = describe_expression(expression)
        self.kind: str = "code" if value_type.values else value_type.kind
        if self.kind == "integer" and not declared_type:  # Only an output becomes an `int`.
            self.kind = "number"
        self.texts = list(map(describe_value, value_type.values))
        self.json_values = list(map(to_json_value, value_type.values))
        self.is_name = expression == Name(variable)
        self.is_input = self.is_name and self.slot < len(context.ruleset.inputs)
        self.is_computed = not self.is_name or variable in context.definitions
        self.is_exact = self.is_input or not isinstance(expression, Name | Call | None)
        self.is_decision = (
            self.is_name and context.ruleset.format > 1 and variable in context.block_indices
        )
        self.block_index = self.result_index = -1  # Of a collected result.
        if self.is_name and variable in lowering.collections:
            block, self.result_index = lowering.collections[variable]
            self.kind, self.block_index = "list", context.block_indices[block.name]

    def decode(self, slot_value: Any) -> Any:
        return self._decode(slot_value)

    @cached_property
    def definition(self) -> ExpressionPlan | None:
        """The expression that computes the value, unless it is an input or a block's result."""
        if self.source is None or not self.is_computed:
            return None
        return plan_definition(self._context, self.source)


class ExpressionPlan(Plan):
    def __init__(self, context: PlanContext, expression: Expression) -> None:
        self._context, self.source = context, expression
        self.text, self.rule_text = describe_expression(expression), format_expression(expression)
        self.names = list_names(expression)
        self.operands = context.get_operands(expression)
        self.is_operand = list_operands(expression) == [expression]

    @cached_property
    def sources(self) -> list[ValuePlan]:
        """The values without which the expression has none."""
        context = self._context
        return list(map(context.get_variable, context.lowering.find_sources(self.source)))

    @cached_property
    def divisors(self) -> list[tuple[ValuePlan | None, str | None]]:
        """Each divisor that may be 0 (`None` if it always is) with its description, and each
        definition that may contain one with `None`. They are in stack order: the first is last.
        """
        context, stack = self._context, list[Any]([self.source])
        items: list[tuple[ValuePlan | None, str | None]] = []
        while stack:
            match node := stack.pop():
                case Name(name) if name in context.definitions:
                    items.append((context.get_variable(name), None))
                case Call("/", (_, divisor)):
                    if variable := context.lowering.divisors.get(divisor):
                        value = context.get_internal(variable)
                        items.append((value, describe_expression(divisor)))
                    elif divisor == 0:
                        items.append((None, MESSAGES["noun.divisor"]))
            stack += _list_children(node)
        return items[::-1]


def plan_definition(context: PlanContext, expression: Expression) -> ExpressionPlan:
    """The plan of `expression`, or of its definition if it is a defined name."""
    if isinstance(expression, Name) and expression.name in context.definitions:
        expression = context.definitions[expression.name].expression
    plan: ExpressionPlan = context.get(ExpressionPlan, expression)
    return plan


def list_operands(node: Expression | Predicate) -> list[Name | Call]:
    """The distinct names and block functions, such as `count(x)`, that `node` reads."""
    if isinstance(node, Name) or (isinstance(node, Call) and node.function in _BLOCK_FUNCTIONS):
        return [node]
    return list(dict.fromkeys(o for child in _list_children(node) for o in list_operands(child)))


def _list_children(node: Expression | Predicate) -> Iterable[Any]:
    match node:
        case Call():
            return node.arguments
        case Condition():
            return node.tests
        case Group():
            return node.conditions
        case Comparison():
            return node.left, node.right
        case Name():
            return ()
    return map(Name, list_names(node))
