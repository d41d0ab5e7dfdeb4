"""Translate a decision table, mapping each DMN hit policy to those of the rule language."""

from collections import ChainMap
from dataclasses import replace
from itertools import batched
from typing import Any, cast
from xml.etree.ElementTree import Element

from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import Condition, Range
from rulewright.ruleset.formats.dmn.aggregation import (
    add_match_count,
    aggregate_rows,
    extract_default,
)
from rulewright.ruleset.formats.dmn.document import ORIGINAL_NAME, REASON_CODE, get_name, get_text
from rulewright.ruleset.formats.dmn.errors import (
    TranslationError,
    create_unsupported_error,
    locate_errors,
)
from rulewright.ruleset.formats.dmn.logic import (
    NEVER,
    Conjunction,
    conjoin,
    disjoin,
    to_rule_conditions,
)
from rulewright.ruleset.formats.dmn.translator import Translator
from rulewright.ruleset.formats.dmn.values import (
    Choice,
    FeelValue,
    InputReference,
    Row,
    Scalar,
    Scope,
    create_constant,
    from_truth,
    get_constant,
    to_truth,
)

_CAMUNDA_VARIABLE = "{http://camunda.org/schema/1.0/dmn}inputVariable"
_MAX_INLINE_CONDITIONS = 300  # Of the rules that are merged into one disjunction.


def check_language(element: Element, default: str = "") -> None:
    language = element.get("expressionLanguage") or default
    if language and "feel" not in language.lower() and not get_text(element).isidentifier():
        raise create_unsupported_error(f"the expression language {quote_value(language)}")


class TableTranslator:
    def __init__(self, translator: Translator, table: Element, scope: Scope) -> None:
        self.translator, self.bindings, self.table = translator, translator.bindings, table
        self.scope, self.outputs = scope, table.findall("output")
        self.output_names = [get_name(output) for output in self.outputs]
        self._output_values = [self._get_values(o, "outputValues") for o in self.outputs]
        self._output_cache: dict[tuple[str, str], FeelValue] = {}
        if not self.outputs or len(set(self.output_names)) < len(self.outputs):
            raise TranslationError("a decision table needs outputs with distinct names")

    def translate(self) -> FeelValue:
        rows = self._translate_rules()
        defaults = [get_text(output.find("defaultOutputEntry")) for output in self.outputs]
        default = self._translate_outputs(defaults) if any(defaults) else None
        classes = tuple(
            tuple(v for v in self._list_output_values(output) if isinstance(v, str))
            for output in self.outputs
        )
        choice = Choice(tuple(rows), default, classes=classes)
        match policy := self.table.get("hitPolicy", "UNIQUE"):
            case "UNIQUE":
                return replace(choice, by="unique")
            case "FIRST":
                return extract_default(choice)
            case "PRIORITY":
                return extract_default(self._sort_by_priority(choice))
            case "ANY" if any(_is_computed(v) for row in rows for v in self._split_outputs(row)):
                return extract_default(choice)  # In a valid table, all matches agree.
            case "ANY":
                return replace(choice, rows=self._merge_equal_outputs(rows), by="unique")
            case "COLLECT" if aggregation := self.table.get("aggregation"):
                return self._aggregate(aggregation, choice)
            case "COLLECT" | "RULE ORDER":
                return self._collect(choice)
            case "OUTPUT ORDER":
                return self._collect(self._sort_by_priority(choice))
        raise TranslationError(f"unknown hit policy {quote_value(policy)}")

    def _translate_rules(self) -> list[Row]:
        columns = [self._translate_input(column) for column in self.table.findall("input")]
        input_values = [self._get_values(c, "inputValues") for c in self.table.findall("input")]
        caches: list[dict[str, Conjunction]] = [{} for _ in columns]
        rows, is_inlined = [], bool(self.translator.call_stack)
        for number, rule in enumerate(self.table.findall("rule"), 1):
            inputs, outputs = rule.findall("inputEntry"), rule.findall("outputEntry")
            with locate_errors(rule):
                if (len(inputs), len(outputs)) != (len(columns), len(self.outputs)):
                    raise TranslationError(f"rule {number} does not have one entry for each column")
                if is_inlined:
                    self.bindings.count_step()
                cells: list[Condition] = []
                for entry, (subject, scope), values, cache in zip(
                    inputs, columns, input_values, caches, strict=True
                ):
                    if (text := get_text(entry)) not in cache:
                        with locate_errors(entry):
                            check_language(entry)
                            tests = values if text in ("", "-") else text
                            truth = self.translator.translate_entry(tests, subject, scope)
                        conditions = to_rule_conditions(truth)
                        cache[text] = (NEVER,) if conditions is None else conditions
                    cells += cache[text]
                for entry in outputs:
                    check_language(entry)
                value = self._translate_outputs([get_text(entry) for entry in outputs])
            rule_id = rule.get(ORIGINAL_NAME) or number
            rows.append(
                Row(tuple(cells), value, rule_id, _read_reason(rule), rule.get(REASON_CODE))
            )
        if not rows and self.outputs[1:]:  # The rows determine the fields of the result.
            return [Row((NEVER,), dict.fromkeys(self.output_names))]
        return rows

    def _translate_input(self, column: Element) -> tuple[FeelValue, Scope]:
        if (expression := column.find("inputExpression")) is None:
            return None, self.scope
        with locate_errors(column), locate_errors(expression):
            check_language(expression)
            subject = self.translator.translate_text(get_text(expression), self.scope)
            kind = self.bindings.document.resolve_type(expression).kind
            if isinstance(subject, InputReference) and (kind or subject.type.kind):
                subject = self.bindings.resolve(subject, kind)
            label = column.get("label") or get_text(expression).replace('"', "")
            subject = self.bindings.bind(" ".join(label.split())[:60], subject)
        if variable := column.get(_CAMUNDA_VARIABLE):
            return subject, ChainMap({variable: subject}, cast(Any, self.scope))
        return subject, self.scope

    def _translate_outputs(self, texts: list[str]) -> FeelValue:
        keys = list(zip(texts, self._output_values, strict=True))
        for key in keys:
            if key not in self._output_cache:
                self._output_cache[key] = self._translate_output(*key)
        values = [self._output_cache[key] for key in keys]
        return dict(zip(self.output_names, values, strict=True)) if values[1:] else values[0]

    def _translate_output(self, text: str, allowed_values: str) -> FeelValue:
        """A value that fails the tests in `allowed_values` is null."""
        value = self.translator.translate_text("null" if text == "-" else text, self.scope)
        if not allowed_values or value is None or isinstance(value, dict | list):
            return value
        value = self.bindings.bind(f"{self.bindings.prefix} entry", value)
        if isinstance(value, Scalar) and value.type.kind == "category" and not value.is_constant:
            classes = map(create_constant, value.type.values)
            if all(self.translator.translate_entry(allowed_values, c, {}) is True for c in classes):
                return value
        is_allowed = self.translator.translate_entry(allowed_values, value, self.scope)
        return self.translator.create_conditional(is_allowed, value, None)

    def _get_values(self, column: Element, tag: str) -> str:
        """In a Camunda model these are only suggestions of the editor, which its engine ignores."""
        return "" if self.bindings.document.is_camunda else get_text(column.find(tag))

    def _list_output_values(self, output: Element) -> list[Any]:
        """In order of priority; empty unless all are constants."""
        text = get_text(output.find("outputValues"))
        text = text or self.bindings.document.resolve_type(output).constraint
        if text in ("", "-"):
            return []
        nodes = self.translator.parser.parse_tests(text)
        if any(node[0] not in ("literal", "negation") for node in nodes):
            return []
        return [get_constant(self.translator.translate(node, {})) for node in nodes]

    def _split_outputs(self, row: Row) -> list[FeelValue]:
        return list(cast(Any, row.value).values()) if self.outputs[1:] else [row.value]

    def _sort_by_priority(self, choice: Choice) -> Choice:
        priorities = [self._list_output_values(output) for output in self.outputs]

        def rank_row(row: Row) -> list[int]:
            pairs = zip(self._split_outputs(row), priorities, strict=True)
            constants = [(_require_constant(v, "a priority"), own) for v, own in pairs if own]
            return [own.index(c) if c in own else len(own) for c, own in constants]

        return replace(choice, rows=tuple(sorted(choice.rows, key=rank_row)))

    def _merge_equal_outputs(self, rows: list[Row]) -> tuple[Row, ...]:
        """One rule for each distinct result, so that `unique` detects a violation of ANY."""
        groups: dict[str, list[Row]] = {}
        for row in rows:
            groups.setdefault(repr(row.value), []).append(row)
        return tuple(
            replace(
                own[0],
                conditions=self._match_any_row(own),
                because="; ".join(dict.fromkeys(r.because for r in own if r.because)) or None,
            )
            for own in groups.values()
        )

    def _match_any_row(self, rows: list[Row]) -> Conjunction:
        truths = [conjoin(row.conditions) for row in rows]
        largest = max(sum(condition.size for condition in row.conditions) for row in rows)
        if len(rows) > (batch_size := max(1, _MAX_INLINE_CONDITIONS // (largest + 1))):
            name = f"{self.bindings.prefix} rules"
            parts = (from_truth(disjoin(own)) for own in batched(truths, batch_size, strict=False))
            truths = [to_truth(cast(Scalar, self.bindings.bind(name, part))) for part in parts]
        return to_rule_conditions(disjoin(truths)) or ()

    def _collect(self, choice: Choice) -> Choice:
        rows = choice.rows
        if choice.default is not None:
            match_count = add_match_count(self.bindings, choice)
            is_empty = Condition(Range(match_count, high=0.0, high_closed=True))
            rows += (Row((is_empty,), choice.default, "default"),)
        return replace(choice, rows=rows, default=None, by="collect")

    def _aggregate(self, aggregation: str, choice: Choice) -> FeelValue:
        if self.outputs[1:] or aggregation not in ("SUM", "COUNT", "MIN", "MAX"):
            message = f"the aggregation {quote_value(aggregation)} is invalid for this table"
            raise TranslationError(message, hint="use SUM, COUNT, MIN or MAX with one output.")
        return aggregate_rows(self.bindings, aggregation, choice)


def _is_computed(value: FeelValue) -> bool:
    return value is not None and get_constant(value) is None


def _require_constant(value: FeelValue, purpose: str) -> Any:
    if _is_computed(value):
        raise create_unsupported_error(f"a computed output entry under {purpose}")
    return get_constant(value)


def _read_reason(rule: Element) -> str | None:
    texts = [
        (rule.findtext("description") or "").strip(),
        *map(get_text, rule.findall("annotationEntry")),
    ]
    return "; ".join(dict.fromkeys(text for text in texts if text not in ("", "-"))) or None
