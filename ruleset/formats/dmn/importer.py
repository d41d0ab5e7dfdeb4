"""Translate a model's decisions, in the order of their requirements."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import PurePath
from typing import cast
from xml.etree.ElementTree import Element

from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import Comments, Name, RuleSet, Type
from rulewright.ruleset.formats.dmn.bindings import Bindings, iterate_class_rows
from rulewright.ruleset.formats.dmn.document import (
    ORIGINAL_NAME,
    ROLE,
    Document,
    find_expression,
    get_name,
    get_text,
)
from rulewright.ruleset.formats.dmn.errors import (
    TranslationError,
    create_unsupported_error,
    locate_errors,
)
from rulewright.ruleset.formats.dmn.input_types import convert_constraint, infer_column_types
from rulewright.ruleset.formats.dmn.logic import create_missing_test, negate, to_rule_conditions
from rulewright.ruleset.formats.dmn.tables import TableTranslator, check_language
from rulewright.ruleset.formats.dmn.translator import Translator
from rulewright.ruleset.formats.dmn.values import (
    Choice,
    Collection,
    FeelValue,
    InputReference,
    Row,
    Scalar,
    Scope,
    check_mismatch,
    create_constant,
    get_feel_type,
    to_truth,
)

_NAMED_TAGS = ("variable", "formalParameter", "itemComponent", "output")
_LABEL_KINDS = ("number", "integer", "boolean", "text")  # Only a number may be computed.
_MAX_STRUCTURE_DEPTH = 8  # Bounds the search for allowed values in a recursive type.


class Importer:
    def __init__(self, document: Document) -> None:
        self.document, root = document, document.root
        self.bindings = Bindings(document)
        self.builder = self.bindings.builder
        named = [*root, *(element for tag in _NAMED_TAGS for element in root.iter(tag))]
        names = [get_name(element) for element in named if element.get("name")]
        infers_inputs = document.is_camunda or root.find("inputData/variable") is None
        self.translator = Translator(self.bindings, names, infers_inputs)
        self.globals: dict[str, FeelValue] = {}
        self.results: dict[Element, FeelValue] = {}
        self.descriptions: dict[str, str] = {}

    def import_ruleset(self, file: str) -> RuleSet:
        root, builder = self.document.root, self.builder
        decisions = self._sort_decisions()
        if not (automated := [d for d in decisions if find_expression(d) is not None]):
            raise TranslationError("the model has no decision with decision logic")
        builder.qualifies_rule_ids = len(list(root.iter("decisionTable"))) > 1
        builder.reserved_names = {*map(_get_output_name, decisions)}
        builder.model_names = {*map(_get_output_name, root)}
        self._declare_globals()
        label = next((d for d in decisions if d.get(ROLE) == "label"), automated[-1])
        for decision in automated:
            with locate_errors(decision):
                self._translate_decision(decision, is_label=decision is label)
        if not (builder.blocks and _is_own_block(builder.blocks[-1].name, _get_output_name(label))):
            self._add_label(_get_output_name(label), self.results[label])
        for value in self.globals.values():  # Unused inputs.
            if isinstance(value, InputReference) and value.type.kind:
                self.bindings.resolve(value)
        order = {_get_output_name(e): n for n, e in enumerate(root.findall("inputData"))}
        inputs = sorted(
            builder.inputs.values(),
            key=lambda i: order.get(i.name, order.get(i.name.partition(".")[0], len(order))),
        )
        return RuleSet(
            root.get("name") or PurePath(file).stem,
            tuple(replace(i, comments=self._get_comments(i.name)) for i in inputs),
            tuple(replace(b, comments=self._get_comments(b.name)) for b in builder.blocks),
            comments=_convert_description(root.findtext("description", "")),
            format=2,
            definitions=tuple(
                replace(d, comments=self._get_comments(d.name))
                for d in builder.definitions.values()
            ),
        )

    def _get_comments(self, name: str) -> Comments:
        description = self.descriptions.pop(name, "") or self.descriptions.pop(
            name.partition(".")[0], ""
        )
        return _convert_description(description)

    def _sort_decisions(self) -> list[Element]:
        """Topologically. The last is the last decision that no other requires."""
        is_finished: dict[Element, bool] = {}
        order: list[Element] = []

        def visit(decision: Element) -> None:
            with locate_errors(decision):
                if is_finished.get(decision) is False:
                    raise TranslationError("the requirements form a cycle", "forward-reference")
                if decision not in is_finished:
                    is_finished[decision] = False
                    for required in self.document.iterate_requirements(
                        decision, "requiredDecision"
                    ):
                        visit(required)
                    is_finished[decision] = True
                    order.append(decision)

        for decision in self.document.root.findall("decision"):
            visit(decision)
        return order

    def _declare_globals(self) -> None:
        root, bindings = self.document.root, self.bindings
        bindings.input_types = infer_column_types(self.translator, self.document)
        for element in root:
            self.descriptions[_get_output_name(element)] = element.findtext("description", "")
            with locate_errors(element):
                if element.tag == "inputData":
                    item_type = self.document.resolve_type(element.find("variable"))
                    reference = InputReference(_get_output_name(element), item_type)
                    self._apply_constraints(reference, 0)
                    self.globals |= dict.fromkeys(_iterate_aliases(element), reference)
                elif (logic := element.find("encapsulatedLogic")) is not None:
                    function = self._create_function(logic, self.globals, element)
                    self.globals |= dict.fromkeys(_iterate_aliases(element), function)

    def _apply_constraints(self, reference: InputReference, depth: int) -> None:
        bindings, name, item_type = self.bindings, reference.name, reference.type
        bindings.count_step()
        if isinstance(fields := bindings.expand_structure(reference), dict):
            for field in fields.values() if depth < _MAX_STRUCTURE_DEPTH else ():
                self._apply_constraints(cast(InputReference, field), depth + 1)
            return
        inferred = bindings.input_types.get(name)
        if item_type.kind and inferred and (item_type.kind, inferred.kind) != ("text", "category"):
            del bindings.input_types[name]
        if item_type.constraint in ("", "-") or item_type.unsupported:
            return
        if declared := convert_constraint(self.translator, item_type):
            bindings.input_types[name] = declared
            return
        value = bindings.resolve(reference, "number")  # A value that is not allowed is null.
        is_allowed = self.translator.translate_entry(item_type.constraint, value, {})
        allowed = self.translator.create_conditional(is_allowed, value, None)
        bindings.inputs[name] = cast(Scalar, bindings.bind(f"{name} if allowed", allowed))

    def _translate_decision(self, decision: Element, is_label: bool) -> None:
        name, builder = _get_output_name(decision), self.builder
        self.bindings.prefix = name
        value = self._translate_boxed(find_expression(decision), self._create_scope(decision))
        value = self._coerce(value, decision.find("variable"))
        builder.reserved_names.discard(name)
        if is_label and isinstance(value, Choice) and _needs_second_block(value):
            value = self.bindings.bind(f"{name} value", value)
        if is_label and isinstance(value, Scalar):
            value = _convert_to_label(value)
        is_output = decision.get(ROLE) != "intermediate"
        if (
            not is_output
            and decision.find("decisionTable[@hitPolicy='COLLECT']") is not None
            and (isinstance(value, Choice) and value.by == "collect")
        ):
            self.results[decision] = value  # `sum` turns it into one block, decided by score.
            return
        bind = self.bindings.bind_output if is_output else self.bindings.bind
        self.results[decision] = bind(name, value)

    def _add_label(self, name: str, value: FeelValue) -> None:
        """A rule set needs a last block. Its label cannot be text, a date or a context."""
        if isinstance(value, Collection):
            self.builder.copy_collection(f"{name} label", value)
            return
        if isinstance(value, Scalar) and isinstance(copy := _convert_to_label(value), Choice):
            self.bindings.bind(f"{name} label", copy)
            return
        if isinstance(value, Scalar) and (dates := self._list_date_classes(value)):
            category = Scalar(value.expression, Type("category", dates))
            rows = tuple(iterate_class_rows(category))
            column = [cast(Scalar | None, row.value) for row in rows]
            self.builder.add_block(f"{name} label", Choice(rows), {"": column}, category.type)
            return
        while isinstance(value, dict):
            value = next(iter(value.values()), None)
        choice = Choice((), create_constant(True))
        if isinstance(value, Scalar) and not value.is_constant:
            row = Row((create_missing_test(value.expression, negated=True),), choice.default)
            choice = Choice((row,), create_constant(False))
        self.bindings.bind(f"{name} decided", choice)

    def _list_date_classes(self, value: Scalar) -> tuple[date, ...]:
        """The dates that a block's result can be, if all are constants."""
        definition = self.builder.definitions.get(getattr(value.expression, "name", ""))
        source = definition.expression if definition else value.expression
        conclusions = {
            rule.conclusions[index]
            for block in self.builder.blocks
            for index, result in enumerate(block.results)
            if Name(result.name) == source
            for rule in block.all_rules
        } - {None}
        dates = [own for own in conclusions if type(own) is date]
        return tuple(sorted(dates)) if len(dates) == len(conclusions) else ()

    def _create_scope(self, decision: Element) -> Scope:
        scope = dict(self.globals)
        for tag in ("requiredInput", "requiredKnowledge"):
            for required in self.document.iterate_requirements(decision, tag):
                if required.tag == "decisionService":
                    raise create_unsupported_error("invoking a decision service")
        for required in self.document.iterate_requirements(decision, "requiredDecision"):
            if required not in self.results:
                raise create_unsupported_error(
                    f"requiring {quote_value(get_name(required))}, which has no decision logic,"
                )
            value = self.results[required]
            if self.translator.infers_inputs:  # Camunda refers to a decision's id or outputs.
                scope[required.get("id", "")] = value
                outputs = [get_name(e) for e in required.iterfind("decisionTable/output")]
                scope |= value if isinstance(value, dict) else dict.fromkeys(outputs, value)
            scope |= dict.fromkeys(_iterate_aliases(required), value)
        return scope

    def _coerce(self, value: FeelValue, variable: Element | None) -> FeelValue:
        """Apply the declared type of `variable`."""
        if (kind := self.document.resolve_type(variable).kind) is None:
            return value
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, InputReference):
            value = self.bindings.resolve(value, kind)
        if isinstance(value, Scalar) and get_feel_type(value.type.kind) != get_feel_type(kind):
            check_mismatch(f"a conversion to {get_feel_type(kind)}", [value])
            return None
        return value

    def _defer(self, parent: Element) -> Callable[[Scope], FeelValue]:
        return partial(self._translate_boxed, find_expression(parent))

    def _translate_boxed(self, element: Element | None, scope: Scope) -> FeelValue:
        if element is None:
            return None
        translator = self.translator
        with locate_errors(element):
            match element.tag:
                case "literalExpression":
                    check_language(element, self.document.root.get("expressionLanguage", ""))
                    return translator.translate_text(get_text(element), scope)
                case "decisionTable":
                    return TableTranslator(translator, element, scope).translate()
                case "context":
                    entries = [
                        (None if (v := e.find("variable")) is None else get_name(v), self._defer(e))
                        for e in element.findall("contextEntry")
                    ]
                    return translator.create_context(entries, scope)
                case "invocation":
                    callee = get_text(element.find("literalExpression"))
                    arguments = {
                        get_name(parameter): self._defer(binding)(scope)
                        for binding in element.findall("binding")
                        for parameter in binding.findall("parameter")
                    }
                    node = translator.parser.parse_expression(callee)
                    return translator.invoke(node, [], arguments, scope)
                case "functionDefinition":
                    return self._create_function(element, scope, element)
                case "list":
                    items = (
                        e for e in element if e.tag not in ("description", "extensionElements")
                    )
                    return [self._translate_boxed(item, scope) for item in items]
                case "conditional" if [e.tag for e in element][-3:] == ["if", "then", "else"]:
                    test, then, otherwise = (self._defer(e)(scope) for e in element[-3:])
                    truth = to_truth(self.bindings.to_scalar(test, "boolean"))
                    return translator.create_conditional(truth, then, otherwise)
            raise create_unsupported_error(f"the boxed expression <{element.tag}>")

    def _create_function(self, logic: Element, scope: Scope, owner: Element) -> FeelValue:
        parameters = {get_name(p): p for p in logic.findall("formalParameter")}

        def translate_body(inner: Scope) -> FeelValue:
            with locate_errors(owner):
                if (kind := logic.get("kind", "FEEL")) != "FEEL":
                    raise create_unsupported_error(f"a function of the kind {quote_value(kind)}")
                typed = {key: self._coerce(inner[key], p) for key, p in parameters.items()}
                return self._defer(logic)({**inner, **typed})

        return self.translator.create_function(tuple(parameters), translate_body, scope)


def _get_output_name(element: Element) -> str:
    return element.get(ORIGINAL_NAME) or get_name(element)


def _iterate_aliases(element: Element) -> Iterator[str]:
    yield get_name(element)
    yield from (get_name(variable) for variable in element.findall("variable"))


def _needs_second_block(choice: Choice) -> bool:
    """Whether a single result has values that a block's label cannot take, such as null."""
    values = [row.value for row in choice.rows] + [choice.default] * bool(choice.default)
    if choice.by == "collect" or any(isinstance(v, dict | Collection) for v in values):
        return False
    return not all(
        isinstance(v, Scalar)
        and v.type.kind in (_LABEL_KINDS if v.is_constant else _LABEL_KINDS[:2])
        for v in values
    )


def _is_own_block(block_name: str, decision_name: str) -> bool:
    suffix = block_name.removeprefix(decision_name)
    return suffix != block_name and (suffix in ("", " matched") or suffix.startswith("."))


def _convert_to_label(value: Scalar) -> FeelValue:
    """The last decision becomes a block where it can, so that it is the rule set's label."""
    if value.type.kind in ("number", "integer") or (
        value.is_constant and value.type.kind in ("text", "boolean")
    ):
        return Choice((), value)
    if value.type.kind == "category":
        return Choice(tuple(iterate_class_rows(value)))
    if value.type.kind != "boolean":
        return value
    cases = {True: to_truth(value), False: negate(to_truth(value))}
    return Choice(
        tuple(
            Row(to_rule_conditions(t) or (), create_constant(label)) for label, t in cases.items()
        )
    )


def _convert_description(text: str) -> Comments:
    return Comments(tuple(f" {line.strip()}" for line in text.splitlines() if line.strip()))
