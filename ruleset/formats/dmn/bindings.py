"""Give FEEL values their names in the rule set, and reduce them to scalars."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from rulewright.core.errors import format_suggestion, quote_value
from rulewright.ruleset.ast import BOOLEAN, TEXT, Condition, Kind, Name, OneOf, Type
from rulewright.ruleset.formats.dmn.builder import Column, RuleSetBuilder, infer_type
from rulewright.ruleset.formats.dmn.document import Document, ItemType, get_name
from rulewright.ruleset.formats.dmn.errors import TranslationError, create_unsupported_error
from rulewright.ruleset.formats.dmn.values import (
    Choice,
    Collection,
    Duration,
    FeelValue,
    Function,
    InputReference,
    Row,
    Scalar,
    create_constant,
    describe_value,
)

_MAX_STEPS = 100_000


class Bindings:
    def __init__(self, document: Document) -> None:
        self.document, self.builder = document, RuleSetBuilder()
        self.prefix = ""  # The name of the value that is being translated.
        self.input_types: dict[str, Type] = {}  # Those that constraints or table columns imply.
        self.inputs: dict[str, Scalar] = {}
        self.collected_rows: dict[str, Choice] = {}  # By the name of each `Collection`.
        self._texts: dict[Scalar, Scalar] = {}
        self._step_count = 0

    def count_step(self, weight: int = 1) -> None:
        """Bounds the work that inlining can multiply."""
        self._step_count += weight
        if self._step_count > _MAX_STEPS:
            message = f"inlining functions and contexts exceeds the limit of {_MAX_STEPS:,} steps"
            raise TranslationError(message, "limit-exceeded")

    def bind(self, name: str, value: FeelValue) -> FeelValue:
        """A value that can be used repeatedly without copying an expression."""
        match value:
            case Choice():
                return self._add_block(name, value)
            case Scalar(expression) if not (value.is_constant or isinstance(expression, Name)):
                return self.builder.add_definition(name, value)
            case Duration(amount, unit) if not amount.is_constant:
                return Duration(cast(Scalar, self.bind(f"{name} in {unit}", amount)), unit)
        return value

    def bind_output(self, name: str, value: FeelValue) -> FeelValue:
        """As `bind`, but the rule set returns the value, or each field of it, under `name`."""
        self.count_step()
        match value := self.expand_structure(value):
            case dict():
                return {key: self.bind_output(f"{name}.{key}", v) for key, v in value.items()}
            case Choice() | None:
                result = self._add_block(name, value or Choice(()))
                return value and result
            case list():
                rows = tuple(Row((), item) for item in value)
                self._add_block(name, Choice(rows, by="collect"))
                return value
            case Collection() if value.name == name:
                return value
            case Collection():
                return self.builder.copy_collection(name, value)
            case Function():
                return value
        scalar, definitions = cast(Scalar, self.to_scalar(value)), self.builder.definitions
        if scalar.expression != Name(name) or name in self.builder.inputs:
            if scalar.expression == "":
                return self.bind_output(name, Choice((), scalar)) and scalar
            output = self.builder.add_definition(name, scalar, is_output=True)
            return scalar if scalar.is_constant else output
        if name in definitions:
            definitions[name] = replace(definitions[name], is_output=True)
        return scalar

    def resolve(self, value: FeelValue, kind: Kind | None = None) -> FeelValue:
        """Turn a choice into a block, and declare an input. An untyped one gets `kind`."""
        if isinstance(value, Choice):
            return self._add_block(f"{self.prefix} part", value)
        if not isinstance(value, InputReference) or value.type.components:
            return value
        if value.name not in self.inputs:
            if value.type.unsupported:
                raise create_unsupported_error(
                    f"{value.type.unsupported} as the input {quote_value(value.name)}"
                )
            kind = value.type.kind or ("number" if kind == "integer" else kind) or "text"
            kind = "text" if kind == "category" else kind
            value_type = self.input_types.get(value.name, BOOLEAN if kind == "boolean" else None)
            self.inputs[value.name] = self.builder.add_input(value.name, value_type or Type(kind))
        return self.inputs[value.name]

    def resolve_all(self, values: list[FeelValue], kind: Kind | None = None) -> list[FeelValue]:
        """An untyped input gets the type of the other `values`, or else `kind`."""
        values = [v if self._is_untyped(v) else self.resolve(v) for v in values]
        kind = next((v.type.kind for v in values if isinstance(v, Scalar)), kind)
        return [self.resolve(value, kind) for value in values]

    def to_scalar(self, value: FeelValue, kind: Kind | None = None) -> Scalar | None:
        if (value := self.resolve(value, kind)) is None or isinstance(value, Scalar):
            return value
        raise create_unsupported_error(f"{describe_value(value)} in place of a single value")

    def to_text(self, value: Scalar) -> Scalar:
        """No function converts a category to text, so a block does."""
        if value.type.kind != "category":
            return value
        if value not in self._texts:
            name = cast(Name, value.expression).name
            rows = list(iterate_class_rows(value))
            column: Column = [Scalar(cast(Any, row.value).expression, TEXT) for row in rows]
            (text,) = self.builder.add_block(
                f"{name} as text", Choice(tuple(rows)), {"": column}, result_type=TEXT
            )
            self._texts[value] = cast(Scalar, text)
        return self._texts[value]

    def get_field(self, value: FeelValue, field: str) -> FeelValue:
        if isinstance(value, InputReference) and not value.type.components:
            return InputReference(f"{value.name}.{field}", ItemType())
        fields = cast(dict[str, FeelValue], self.expand_structure(value))
        if field not in fields:
            hint = format_suggestion(field, fields, "The fields are")
            raise TranslationError(f"there is no field {quote_value(field)}", "unknown-name", hint)
        return fields[field]

    def expand_structure(self, value: FeelValue) -> FeelValue:
        if not (isinstance(value, InputReference) and value.type.components):
            return value
        return {
            get_name(c): InputReference(
                f"{value.name}.{get_name(c)}", self.document.resolve_type(c)
            )
            for c in value.type.components
        }

    def _is_untyped(self, value: FeelValue) -> bool:
        return (
            isinstance(value, InputReference)
            and not value.type.kind
            and value.name not in self.inputs
            and value.name not in self.input_types
        )

    def _add_block(self, name: str, choice: Choice) -> FeelValue:
        values = [row.value for row in choice.rows]
        if isinstance(choice.default, Collection) and not any(values):  # `if c then null else list`
            guard = self._add_block(f"{name} guard", replace(choice, default=create_constant(True)))
            return self.builder.copy_collection(name, choice.default, cast(Scalar, guard))
        values += [choice.default] * (choice.default is not None)
        records = [dict(self._iterate_fields(value, ())) for value in values if value is not None]
        paths = list(dict.fromkeys(path for record in records for path in record)) or [()]
        if any(path[:n] in paths for path in paths for n in range(len(path))):
            raise create_unsupported_error("a result that is a context in only some cases")
        remaining = iter(records)
        records = [{} if value is None else next(remaining) for value in values]
        columns = {
            "".join(f".{key}" for key in path): self._create_column([r.get(path) for r in records])
            for path in paths
        }
        if choice.by == "collect" and not all(
            value is None or value.is_constant for column in columns.values() for value in column
        ):
            raise create_unsupported_error("a list of computed values")
        tree: dict[str, Any] = {}
        for path, result in zip(paths, self.builder.add_block(name, choice, columns), strict=True):
            parent, (*keys, last) = tree, ("", *path)
            for key in keys:
                parent = parent.setdefault(key, {})
            parent[last] = result
            if isinstance(result, Collection):
                column = columns["".join(f".{key}" for key in path)]
                rows = (replace(r, value=v) for r, v in zip(choice.rows, column, strict=False))
                self.collected_rows[result.name] = Choice(tuple(rows), by="collect")
        return cast(FeelValue, tree[""])

    def _iterate_fields(
        self, value: FeelValue, path: tuple[str, ...]
    ) -> Iterator[tuple[tuple[str, ...], FeelValue]]:
        if isinstance(value, Choice | InputReference) and not self._is_untyped(value):
            value = self.expand_structure(self.resolve(value))
        if not isinstance(value, dict):
            yield path, value
            return
        if path:
            self.count_step()
        for key, field in value.items():
            yield from self._iterate_fields(field, (*path, key))

    def _create_column(self, values: list[FeelValue]) -> Column:
        if all(isinstance(value, Scalar) and value.is_constant for value in values):
            return cast(Column, values)
        column = [self.to_scalar(value) for value in self.resolve_all(values)]
        return [v and self.to_text(v) for v in column] if infer_type(column) == TEXT else column


def iterate_class_rows(category: Scalar) -> Iterator[Row]:
    """For each class, a row that matches it and gives it as a constant."""
    name = cast(Name, category.expression).name
    for value in category.type.values:
        yield Row((Condition(OneOf(name, (value,))),), create_constant(value))
