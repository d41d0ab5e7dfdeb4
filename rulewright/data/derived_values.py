"""Derived values for training: the `derive` option, and the definitions of the `keep` file."""

import json
import re
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from rulewright.core.arrays import Array
from rulewright.core.errors import OptionError, RuleFileError, quote_value
from rulewright.data.dataset import Dataset, Variable
from rulewright.data.type_inference import TypeInferrer, infer_number_kind
from rulewright.ruleset.ast import (
    FORMAT,
    NUMBER,
    Block,
    Definition,
    Input,
    Rule,
    RuleSet,
    Type,
    list_names,
)
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_ruleset
from rulewright.runtime import Engine, input_parsing
from rulewright.runtime.backends.array.columns import parse_column


@dataclass(frozen=True)
class DerivedValues:
    """`scope` declares the `variables` as definitions, with all that they depend on."""

    scope: RuleSet
    variables: tuple[Variable, ...]
    undefined: frozenset[str]  # Missing in a row that has all its inputs, as after `1 / 0`.

    def declare_definitions(self, learned: RuleSet) -> RuleSet:
        return declare_definitions(self.scope, {v.name for v in self.variables}, learned)


def declare_definitions(scope: RuleSet, names: Set[str], learned: RuleSet) -> RuleSet:
    """Replace the inputs `names` of `learned` with their definitions and sources in `scope`."""
    tested = {declaration.name: declaration for declaration in learned.inputs}
    derived = tested.keys() & names
    required = scope.find_dependencies(derived)
    inputs = {i.name: i for i in scope.inputs if i.name in required}
    inputs |= {name: i for name, i in tested.items() if name not in derived}
    definitions = (
        replace(d, position=0, terms=tested[d.name].terms if d.name in derived else ())
        for d in scope.definitions
        if d.name in required
    )
    return replace(
        learned,
        inputs=tuple(inputs.values()),
        definitions=(*definitions, *learned.definitions),
        dropped=tuple(d for d in learned.dropped if d.column not in required),
    )


def build_scope(definitions: Sequence[Definition], dataset: Dataset) -> RuleSet:
    """Declare `definitions`, which read only inputs of `dataset`, with those inputs."""
    names = {name for definition in definitions for name in list_names(definition.expression)}
    inputs = tuple(Input(v.name, v.type, optional=True) for v in dataset.inputs if v.name in names)
    blocks = (_build_placeholder_block(dataset.target),)
    return RuleSet("derive", inputs, blocks, format=FORMAT, definitions=tuple(definitions))


def compute_definitions(scope: RuleSet, variables: Sequence[Variable]) -> list[Variable]:
    """The values of the definitions of `build_scope`. `variables` includes its inputs."""
    input_names = {declaration.name for declaration in scope.inputs}
    sources = [variable for variable in variables if variable.name in input_names]
    return _compute_variables(scope, sources, scope.definitions, scope)


def select_computable(
    ruleset: RuleSet, input_names: Collection[str], end: str | None = None
) -> RuleSet:
    """The inputs `input_names`, and the steps before the block `end` that need no other input."""
    inputs = tuple(i for i in ruleset.inputs if i.name in input_names)
    available = {declaration.name for declaration in inputs}
    blocks, definitions = list[Block](), []
    for step in ruleset.iterate_steps():
        if step.name == end:
            break
        if isinstance(step, Definition):
            if available.issuperset(list_names(step.expression)):
                definitions.append(replace(step, position=len(blocks)))
                available.add(step.name)
        elif step.names <= available:
            blocks.append(step)
            available.update(result.name for result in step.results)
    return replace(
        ruleset, inputs=inputs, blocks=tuple(blocks), definitions=tuple(definitions), examples=()
    )


@dataclass(frozen=True)
class ValueDeriver:
    """`columns` has the raw training rows without the target; `variables`, the typed inputs."""

    inferrer: TypeInferrer
    columns: Mapping[str, pd.Series[Any]]
    variables: Mapping[str, Variable]
    target: Variable
    kept: RuleSet

    def derive_values(self, derive: Mapping[str, str], ignored: Collection[str]) -> DerivedValues:
        """Compute `derive` and the kept definitions that precede the target, except `ignored`."""
        scope = self._build_scope(derive.values())
        for name, text in derive.items():
            scope = self._add_definition(scope, name, text)
        offered = [d for d in scope.definitions if d.name not in ignored and d.type.kind != "text"]
        required = scope.find_dependencies(d.name for d in offered)
        sources = [self._read_source(i.name) for i in scope.inputs if i.name in required]
        scope = select_computable(scope, required)
        scope = replace(scope, inputs=tuple(Input(v.name, v.type, optional=True) for v in sources))
        variables = (
            _compute_variables(scope, sources, offered, self.kept, self.target) if offered else []
        )
        undefined = frozenset(v.name for v in variables if _is_undefined(v, scope, sources))
        return DerivedValues(scope, tuple(variables), undefined)

    def _build_scope(self, expressions: Collection[str]) -> RuleSet:
        """All that an expression can name. Its last block is a placeholder for the target."""
        target, kept_names = self.target, self.kept.types
        declared = [i.name for i in self.kept.inputs if self._find_column(i.name) is not None]
        kept = select_computable(self.kept, declared, target.name)
        for step in takewhile(lambda step: step.name != target.name, self.kept.iterate_steps()):
            if isinstance(step, Definition) and step.name not in kept.types:
                name = quote_value(step.name)
                self.inferrer.notes.append(f"left out {name}: the table lacks one of its inputs")
        # An unmentioned column is declared only for the suggestions of error messages.
        inputs = [
            Input(name, self._read_source(name).type if _is_named(name, expressions) else NUMBER)
            for name in self.columns
            if name not in kept_names and expressions
        ]
        return RuleSet(
            "derive",
            (*(replace(i, type=self._extend_type(i)) for i in kept.inputs), *inputs),
            (*kept.blocks, _build_placeholder_block(target)),
            format=FORMAT,
            definitions=kept.definitions,
        )

    def _add_definition(self, scope: RuleSet, name: str, text: str) -> RuleSet:
        definition = _parse_definition(scope, name, text)
        if any((d.name, d.expression) == (name, definition.expression) for d in scope.definitions):
            return scope  # The kept file was compiled with the same option.
        prefix = f"invalid derive {quote_value(name)}"
        if name in self.columns or name == self.target.name or name in self.kept.types:
            owner = "the kept file" if name in self.kept.types else "the table"
            message = f"{prefix}: {owner} already has that name"
            raise OptionError(message, "choose another name.", code="name-conflict")
        if self.target.name in list_names(definition.expression):
            message = f"{prefix}: it reads the target {quote_value(self.target.name)}"
            hint = "the target is unknown when a decision is made."
            raise OptionError(message, hint, code="derive-reads-target")
        if definition.type.kind == "text":
            message = f"{prefix}: expected a number, date, time, boolean or category, got text"
            raise OptionError(message, code="type-mismatch")
        return replace(scope, definitions=(*scope.definitions, definition))

    def _find_column(self, name: str) -> pd.Series[Any] | None:
        """The column that the runtime would match to the input `name`."""
        if name in self.columns:
            return self.columns[name]
        key = input_parsing.normalize_text(name)
        matches = (c for n, c in self.columns.items() if input_parsing.normalize_text(n) == key)
        return next(matches, None)

    def _extend_type(self, declaration: Input) -> Type:
        """A kept input's type without its range, with the training table's categories."""
        value_type = replace(declaration.type, low=None, high=None)
        variable = self.variables.get(declaration.name)
        if variable is None or value_type.kind != "category":
            return value_type
        value_class = type(value_type.values[0])
        added = (value for value in variable.type.values if type(value) is value_class)
        return replace(value_type, values=tuple(dict.fromkeys((*value_type.values, *added))))

    def _read_source(self, name: str) -> Variable:
        """A source may have been ignored or dropped, or be declared by the kept file."""
        column = self._find_column(name)
        assert column is not None
        if declaration := next((i for i in self.kept.inputs if i.name == name), None):
            return self.inferrer.parse_declared_type(name, column, self._extend_type(declaration))
        return self.variables.get(name) or self.inferrer.infer_source(name, column)


def _compute_variables(
    scope: RuleSet,
    sources: list[Variable],
    offered: Sequence[Definition],
    kept: RuleSet,
    *unread: Variable,
) -> list[Variable]:
    """Run the array backend on the parsed `sources`, to which no notation applies.

    `unread` variables give the batch its length if there is no source.
    """
    declared = {i.name: i for i in kept.inputs}
    optional = {name for name, i in declared.items() if i.optional or kept.format == 1}
    inputs = tuple(
        Input(
            v.name,
            Type(v.type.kind, v.type.values),
            terms=declared[v.name].terms if v.name in declared else (),
            optional=v.name in optional,
        )
        for v in sources
    )
    outputs = tuple(replace(d, is_output=True) for d in scope.definitions)
    batch = {v.name: v.decode_values() for v in (*sources, *unread)}
    results = Engine(replace(scope, inputs=inputs, definitions=outputs)).decide_batch(batch)
    return [_encode_values(d.name, d.type, results["outputs"][d.name]) for d in offered]


def _build_placeholder_block(target: Variable) -> Block:
    default = Rule("otherwise", (), target.type.values[0] if target.type.values else 0.0)
    return Block(target.name, Type(target.type.kind, target.type.values), "first", default=default)


def check_derive_option(derive: Any) -> None:
    if not isinstance(derive, Mapping) or not all(
        isinstance(text, str) and text.strip() for pair in derive.items() for text in pair
    ):
        expected = 'a mapping such as {"debt_ratio": "debt / income"}'
        message = f"invalid derive: expected {expected}, got {quote_value(derive)}"
        raise OptionError(message, code="invalid-option")


def _is_named(name: str, expressions: Collection[str]) -> bool:
    pattern, quoted = rf"(?<!\w){re.escape(name)}(?!\w)", json.dumps(name, ensure_ascii=False)
    return any(re.search(pattern, text) or quoted in text for text in expressions)


def _parse_definition(scope: RuleSet, name: str, text: str) -> Definition:
    """Parse `text` as a `let` at the end of `scope`. It is `optional`, like a learned input."""
    prefix = f"invalid derive {quote_value(name)} = {quote_value(text)}"
    unused_name = "_" * (1 + max(map(len, scope.types)))  # `name` may be taken.
    try:
        parsed = parse(f"{format_ruleset(scope)}\nlet {unused_name} = {text}", "derive")
    except RuleFileError as error:
        hint = _suggest_quotes(scope, text) or re.sub(
            r"(?<=\b[Tt]he )file declares", "table has", error.hint, count=1
        )
        raise OptionError(f"{prefix}: {error.message}", hint, code=error.code) from None
    if len(parsed.types) != len(scope.types) + 1 or parsed.examples or parsed.definitions[-1].terms:
        raise OptionError(f"{prefix}: expected one expression", code="invalid-option")
    definition = parsed.definitions[-1]
    position = len(scope.blocks) - 1
    return Definition(
        name, definition.expression, definition.type, position=position, optional=True
    )


def _suggest_quotes(scope: RuleSet, text: str) -> str:
    """A hint if `text` has an unquoted name that is not an identifier; otherwise empty."""
    unquoted = re.sub(r'"(?:[^"\\]|\\.)*"', '""', text)
    for name in sorted(scope.types, key=len, reverse=True):
        if not name.isidentifier() and not name.isdigit() and _is_named(name, [unquoted]):
            return f"put the column name in double quotes: {quote_value(name)}."
    return ""


def _encode_values(name: str, value_type: Type, values: Array) -> Variable:
    """The variable that a column of `values` would be."""
    if value_type.kind in ("number", "integer"):
        return Variable(name, Type(infer_number_kind(values)), values)
    declaration = Input(name, value_type)
    encoded = parse_column(declaration, input_parsing.create_input_parser(declaration), values)
    return Variable(name, value_type, encoded.astype(np.intp if value_type.is_discrete else float))


def _is_undefined(variable: Variable, scope: RuleSet, sources: list[Variable]) -> bool:
    dependencies, is_undefined = scope.find_dependencies([variable.name]), variable.is_missing
    for source in sources:
        if source.name in dependencies:
            is_undefined &= ~source.is_missing
    return bool(is_undefined.any())
