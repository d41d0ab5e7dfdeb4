"""Accumulate the inputs, definitions and blocks of the imported rule set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any, cast

from rulewright.core import limits
from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import (
    BOOLEAN,
    NUMBER,
    TEXT,
    Block,
    Call,
    Comparison,
    Condition,
    Definition,
    Expression,
    Group,
    Input,
    IsMissing,
    Name,
    OneOf,
    Range,
    Result,
    Rule,
    Type,
    list_names,
)
from rulewright.ruleset.formats.dmn.errors import TranslationError, create_unsupported_error
from rulewright.ruleset.formats.dmn.logic import ALWAYS
from rulewright.ruleset.formats.dmn.values import Choice, Collection, Row, Scalar, get_feel_type
from rulewright.ruleset.ir.type_rules import infer_expression_type
from rulewright.ruleset.syntax.printer import format_expression

_PARTIAL_FUNCTIONS = ("/", "^", "sqrt", "log", "exp")

type Column = list[Scalar | None]  # A result's value in each row, and then in the default.


class RuleSetBuilder:
    """A missing value leaves no rule open, since in DMN a test of null only fails to match."""

    def __init__(self) -> None:
        self.inputs: dict[str, Input] = {}
        self.definitions: dict[str, Definition] = {}
        self.blocks: list[Block] = []
        self.types: dict[str, Type] = {}
        self.reserved_names: set[str] = set()  # Generated names avoid them.
        self.model_names: set[str] = set()  # Of all inputs and decisions.
        self.qualifies_rule_ids = False
        self._rule_ids = {"otherwise", "base"}
        self._nullable_results: set[str] = set()
        self._aliases: dict[Expression, Name] = {}

    def create_name(self, name: str) -> str:
        candidates = chain([name], (f"{name} {n}" for n in count(2)))
        return next(c for c in candidates if c not in self.types and c not in self.reserved_names)

    def add_input(self, name: str, value_type: Type) -> Scalar:
        if name in self.types:
            message = f"{quote_value(name)} names both an input and a decision"
            raise TranslationError(message, "duplicate-declaration")
        self.inputs[name] = Input(name, value_type, optional=True)
        self.types[name] = Type(value_type.kind, value_type.values)
        return Scalar(Name(name), self.types[name])

    def add_definition(self, name: str, value: Scalar, is_output: bool = False) -> Scalar:
        _check_limit(len(self.definitions), limits.MAX_DEFINITIONS, "definitions")
        _reject_blank_text(value)
        name, expression = self.create_name(name), value.expression
        self.types[name] = value.type
        is_optional = bool(list_names(expression)) or self._can_block(expression)
        self.definitions[name] = Definition(
            name, expression, value.type, is_output, len(self.blocks), is_optional
        )
        return Scalar(Name(name), value.type)

    def add_block(
        self, name: str, choice: Choice, columns: dict[str, Column], result_type: Type | None = None
    ) -> list[Scalar | Collection]:
        """The result for each of `columns`, whose key is appended to `name`."""
        _check_limit(len(self.blocks), limits.MAX_BLOCKS, "blocks")
        _check_limit(len(columns), limits.MAX_RESULTS, "results of a block")
        for value in chain(*columns.values()) if result_type == TEXT else ():
            _reject_blank_text(cast(Scalar, value))
        has_default = choice.default is not None
        classes = chain(choice.classes, iter(tuple, None))
        results = [
            self._declare_result(name + suffix, result_type or infer_type(column, next(classes)))
            for suffix, column in columns.items()
        ]
        values = [[v.expression if v else None for v in column] for column in columns.values()]
        outputs = [
            Collection(r.name, r.type) if choice.by == "collect" else Scalar(Name(r.name), r.type)
            for r in results
        ]
        if not _is_valid_label(results, values[0]):
            results.insert(0, self._declare_result(f"{name} matched", BOOLEAN))
            values.insert(0, [*[True] * len(choice.rows), *[not choice.rows] * has_default])
        conclusions: list[Any] = list(zip(*values, strict=True))
        rules = self._create_rules(name, choice, conclusions)
        default = None
        if has_default:
            keyword, (then, *extras) = ("otherwise", "base")[choice.by == "score"], conclusions[-1]
            default = Rule(keyword, (), then, extra_values=tuple(extras))
        for result, column in zip(results, values, strict=True):
            is_total = choice.by in ("score", "collect") or (choice.by == "first" and has_default)
            is_computed = any(isinstance(v, Name | Call | Condition | None) for v in column)
            if not is_total or (is_computed and choice.by != "collect"):
                self._nullable_results.add(result.name)
        label, *others = results
        self.blocks.append(
            Block(label.name, label.type, choice.by, rules, default, extra_results=tuple(others))
        )
        return outputs

    def copy_collection(
        self, name: str, source: Collection, guard: Scalar | None = None
    ) -> Collection:
        """The list under another name. It is missing where `guard`, otherwise true, is missing."""
        _check_limit(len(self.blocks), limits.MAX_BLOCKS, "blocks")
        block, index = next(
            (b, n) for b in self.blocks for n, r in enumerate(b.results) if r.name == source.name
        )
        values: list[Any] = [rule.conclusions[index] for rule in block.rules]
        results = [result := self._declare_result(name, source.type)]
        rows: list[Any] = [(value,) for value in values]
        if not _is_valid_label(results, values):
            results.insert(0, self._declare_result(f"{name} matched", BOOLEAN))
            rows = [(True, value) for value in values]
        rules = [
            replace(rule, id=self._create_rule_id(name, rule.id), then=row[0], extra_values=row[1:])
            for rule, row in zip(block.rules, rows, strict=True)
        ]
        label, *others = results
        if guard:  # This rule never fires, but is open without `guard`.
            test = Condition(create_comparison(guard.expression, "is", False))
            then, nulls = (*label.type.values, 0.0)[0], (None,) * len(others)
            rules.append(
                Rule(self._create_rule_id(name, "guard"), (test,), then, extra_values=nulls)
            )
        if guard or source.name in self._nullable_results:
            self._nullable_results.add(result.name)
        self.blocks.append(
            Block(label.name, label.type, "collect", tuple(rules), extra_results=tuple(others))
        )
        return Collection(result.name, result.type)

    def _declare_result(self, name: str, value_type: Type) -> Result:
        self.types[name := self.create_name(name)] = value_type
        return Result(name, value_type)

    def _create_rules(self, name: str, choice: Choice, conclusions: list[Any]) -> tuple[Rule, ...]:
        # If no rule matches a missing value and there is no default, an open rule gives null too.
        strict_names = set()
        if choice.by in ("first", "unique") and choice.default is None:
            strict_names = self._nullable_results.intersection(
                *map(_iterate_strict_names, choice.rows if self._nullable_results else ())
            )
        self._nullable_results -= strict_names
        unique = {id(c): c for row in choice.rows for c in row.conditions}
        rewritten = {key: self._make_optional(c) for key, c in unique.items()}
        self._nullable_results |= strict_names
        return tuple(
            Rule(
                self._create_rule_id(name, row.id or number),
                tuple([rewritten[id(c)] for c in row.conditions]) or (ALWAYS,),
                own[0],
                because=row.because,
                code=row.code,
                extra_values=own[1:],
            )
            for number, row, own in zip(count(1), choice.rows, conclusions, strict=False)
        )

    def _create_rule_id(self, block_name: str, key: str | int) -> str:
        rule_id = f"R{key}" if isinstance(key, int) else key
        if rule_id in self._rule_ids or (self.qualifies_rule_ids and isinstance(key, int)):
            rule_id = f"{block_name}.{rule_id}"
        while rule_id in self._rule_ids:
            rule_id += "_"
        self._rule_ids.add(rule_id)
        return rule_id

    def _make_optional(self, condition: Condition) -> Condition:
        """Route each operand that could block `condition` through an `optional` definition."""
        match test := condition.test:
            case OneOf(name, (value,), negated) if self.types[name] == TEXT and (
                value in self.types or value in self.model_names
            ):  # Printed after `is`, the value would be read as a name.
                comparison = Comparison(Name(name), "in", (value,), negated)
                return self._make_optional(replace(condition, test=comparison))
            case Comparison(left, "in") if not self._can_block(left):
                return condition
            case _ if condition.if_missing:
                return condition
            case Range(name) | OneOf(name) if name in self._nullable_results:
                return Condition(replace(test, name=cast(Name, self._alias(Name(name))).name))
            case Group(alternatives):
                rewritten = tuple(tuple(map(self._make_optional, own)) for own in alternatives)
                return Condition(replace(test, alternatives=rewritten))
            case Comparison(left, operator, right) if right is not None:
                if operator == "contains" and self._is_collection(left):
                    if not self._can_block(left):
                        return condition
                    return Condition(create_comparison(self._alias(condition), "is", True))
                right = right if isinstance(right, tuple) else self._alias(right)
                return Condition(
                    create_comparison(self._alias(left), operator, right, test.negated)
                )
        return condition

    def _is_collection(self, expression: Expression) -> bool:
        collections = (r for b in self.blocks if b.by == "collect" for r in b.results)
        return any(expression == Name(result.name) for result in collections)

    def _alias(self, expression: Expression) -> Expression:
        if not self._can_block(expression):
            return expression
        if expression not in self._aliases:
            is_name = isinstance(expression, Name)
            text = format_expression(expression).replace('"', "")
            name = f"{text} or null" if is_name else text[:60]
            value = Scalar(expression, infer_expression_type(expression, self.types))
            self._aliases[expression] = cast(Name, self.add_definition(name, value).expression)
        return self._aliases[expression]

    def _can_block(self, node: object) -> bool:
        """Whether `node` can be missing although no optional value is."""
        match node:
            case Condition(IsMissing()):
                return False
            case Call(function, arguments):
                is_total = function not in _PARTIAL_FUNCTIONS or (
                    function == "/" and isinstance(arguments[1], float) and arguments[1] != 0
                )
                return not is_total or any(map(self._can_block, arguments))
            case Condition():
                return True
        return isinstance(node, Name) and node.name in self._nullable_results


def create_comparison(
    left: Expression, operator: Any, right: Any, negated: bool = False
) -> Comparison | Range | OneOf:
    """The node that the rule parser gives for this test."""
    if isinstance(left, Name) and not isinstance(right, Name | Call | Condition):
        if operator in ("is", "in"):
            return OneOf(left.name, right if operator == "in" else (right,), negated)
        if operator[0] == "<":
            return Range(left.name, high=right, high_closed=operator == "<=")
        if operator[0] == ">":
            return Range(left.name, low=right, low_closed=operator == ">=")
    return Comparison(left, operator, right, negated)


def infer_type(column: Column, classes: Sequence[str] = ()) -> Type:
    """The type of a result. String constants give a category, which starts with `classes`."""
    values = [value for value in column if value]
    feel_types = sorted({get_feel_type(value.type.kind) for value in values})
    if feel_types[1:]:
        raise create_unsupported_error(f"a result of several types ({', '.join(feel_types)})")
    if feel_types != ["string"] and (values or not classes):
        return NUMBER if feel_types in ([], ["number"]) else values[0].type
    constants = [cast(str, value.expression) for value in values if value.is_constant]
    types = {value.type for value in values if not value.is_constant}
    if not types:
        return Type("category", tuple(dict.fromkeys([*classes, *constants])))
    if len(types) == 1 and set(constants) <= set((only_type := types.pop()).values):
        return only_type
    for value in values:
        _reject_blank_text(value)
    return TEXT


def _is_valid_label(results: list[Result], values: list[Expression | None]) -> bool:
    label, *others = results
    if None in values or label.type.kind not in ("number", "boolean", "category"):
        return False
    takes_expressions = label.type.kind == "number" and not others
    return takes_expressions or not any(isinstance(v, Name | Call | Condition) for v in values)


def _iterate_strict_names(row: Row) -> Iterator[str]:
    """The names that `row` cannot match without."""
    tests = (c.test for c in row.conditions if not c.if_missing)
    return (test.name for test in tests if isinstance(test, Range | OneOf))


def _reject_blank_text(value: Scalar) -> None:
    if value.expression == "":
        raise create_unsupported_error("an empty string among computed strings")


def _check_limit(item_count: int, limit: int, noun: str) -> None:
    if item_count >= limit:
        raise TranslationError(f"the model exceeds the limit of {limit} {noun}", "limit-exceeded")
