"""Generate PMML 4.4: assignments become derived fields, and a final model returns the label."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial, reduce

from rulewright.core.errors import ExportError
from rulewright.core.value_parsing import MISSING, SECONDS_PER_DAY, UNSEEN, normalize_text
from rulewright.ruleset.ast import NUMBER, Input, Rule, RuleSet, Type, Value
from rulewright.ruleset.backends.category_tables import (
    CategoryTables,
    format_whitespace_pattern,
    list_case_folds,
)
from rulewright.ruleset.backends.common import (
    check_integer_precision,
    describe_origin,
    format_json,
    get_range,
    list_missing_numbers,
    make_unique_name,
)
from rulewright.ruleset.backends.pmml_elements import escape_xml, format_section, format_xml
from rulewright.ruleset.backends.pmml_scorecard import (
    find_exported_scorecard,
    format_characteristics,
    format_predicate,
)
from rulewright.ruleset.backends.scoring import ScoringGenerator, generate_with_reasons
from rulewright.ruleset.ir.aggregations import WeightedSum, is_positive
from rulewright.ruleset.ir.evaluation import ExpressionPrinter
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.nodes import Constant, ExpressionNode, Operand, get_type, iterate_table
from rulewright.ruleset.ir.operators import OPERATORS, apply, conjoin, get_template
from rulewright.ruleset.ir.program import Output
from rulewright.ruleset.ir.statements import Assignment
from rulewright.ruleset.scorecard import Scorecard
from rulewright.ruleset.syntax.printer import format_number

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_MISSING_ATTRIBUTES: dict[str, dict[str, Value]] = {
    "propagate": {"invalidValueTreatment": "asMissing"},  # NaN, as from `inf - inf`, is invalid.
    "false": {"mapMissingTo": False},
    "handled": {},
}
# JPMML raises on a missing argument of these. Arithmetic propagates it.
_STRICT_FUNCTIONS = ("abs", "floor", "log10", "pow")
_INPUT_TYPES = {"date": "date", "time": "string", "datetime": "string", "text": "string"}
_NODE_TYPES = {"predicate": "boolean", "text": "string"}
_REASON_COUNT = 4
_CALENDAR_FORMATS = {
    "year": "%04.0f",
    "month": "-%02.0f",
    "day": "-%02.0f",
    "hour": "T%02.0f",
    "minute": ":%02.0f",
    "second": ":%02.0f",
    "microsecond": ".%06.0f",
}


def _format_apply(function: str, *args: str, **attributes: Value) -> str:
    return format_xml("Apply", *args, function=function, **attributes)


def _to_field_ref(name: str) -> str:
    return format_xml("FieldRef", field=name)


def _get_data_type(value: Value) -> str:
    return {str: "string", bool: "boolean", date: "date"}.get(type(value), "double")


def _to_constant(value: Value) -> str:
    return format_xml("Constant", escape_xml(value), dataType=_get_data_type(value))


def _format_table(pairs: Iterable[tuple[Value, Value]]) -> str:
    """An InlineTable of key-value pairs, omitting those whose value is NaN."""
    rows = [
        format_xml("row", f"<key>{escape_xml(key)}</key><value>{escape_xml(value)}</value>")
        for key, value in pairs
        if not (isinstance(value, float) and math.isnan(value))
    ]
    return format_xml("InlineTable", *rows)


def _format_lookup(field: str, rows: str, data_type: str = "double", **attributes: Value) -> str:
    if rows == _format_table([]):  # An empty table is not valid.
        return format_xml("Constant", dataType=data_type, missing=True)
    key = field.replace("<FieldRef", '<FieldColumnPair column="key"')
    return format_xml(
        "MapValues", key, rows, outputColumn="value", dataType=data_type, **attributes
    )


def _format_replace(text: str, pattern: str, replacement: str) -> str:
    return _format_apply("replace", text, _to_constant(pattern), _to_constant(replacement))


def _format_search(anchor: str, text: str, substring: str) -> str:
    """PMML searches text only by regular expression, so `substring` is escaped."""
    pattern = _format_replace(substring, r"([\\^$.|?*+()\[\]{}])", r"\\$1")
    return _format_apply("matches", text, _format_apply("concat", _to_constant(anchor), pattern))


def _format_if_present(subject: str, value: str) -> str:
    return _format_apply("if", _format_apply("isNotMissing", subject), value)


# Templates that are not the name of a built-in function.
_MACROS: dict[str, Callable[..., str]] = {
    "MapValues": _format_lookup,
    "startsWith": partial(_format_search, "^"),
    "contains": partial(_format_search, ""),
}


class _PmmlPrinter(ExpressionPrinter):
    """An operator's template is the name of a built-in function, then any further constants."""

    def __missing__(self, name: str) -> Callable[..., str]:
        operator, (function, *constants) = OPERATORS[name], get_template(name, "pmml")().split()
        if function in _MACROS:
            return _MACROS[function]
        attributes = _MISSING_ATTRIBUTES[operator.missing]
        extra_operands = [_to_constant(float(constant)) for constant in constants]

        def format_call(*operands: str) -> str:
            combine = partial(_format_apply, function, **attributes)
            is_pairwise = function in "+*"
            operands = (*operands, *extra_operands)
            call = reduce(combine, operands) if is_pairwise else combine(*operands)
            for operand in operands if function in _STRICT_FUNCTIONS else ():
                call = _format_if_present(operand, call)
            return call

        return self.setdefault(name, format_call)

    def render(self, operand: Operand, names: Mapping[Operand, str] | None = None) -> str:
        if not isinstance(operand, ExpressionNode):
            return super().render(operand, names)
        if operand.operator == "<":  # The result of MapValues has no order until it is added to.
            left, right = operand.operands
            if isinstance(left, ExpressionNode) and left.operator == "lookup":
                operand = apply("<", apply("+", left, 0.0), right)
        elif (operand.operator, operand.type) == ("lookup", "text"):
            field, rows = map(self.render, operand.operands)
            return _format_lookup(field, rows, "string", defaultValue="")
        return super().render(operand, names)


def to_pmml(ruleset: RuleSet, reasons: int | None = None) -> str:
    check_integer_precision(ruleset, "PMML")
    card = find_exported_scorecard(ruleset)

    def generate(count: int) -> str:
        if card:
            return _ScorecardGenerator(ruleset, count, card).generate()
        return _PmmlGenerator(ruleset, count).generate()

    return generate_with_reasons(ruleset, reasons, generate)


class _PmmlGenerator(ScoringGenerator):
    printer_class = _PmmlPrinter
    splits_dates = True

    def __init__(self, ruleset: RuleSet, reason_count: int) -> None:
        super().__init__(ruleset, reason_count, "pmml")
        self.used_names = {input_.name.casefold() for input_ in ruleset.inputs}
        self.target_name, self.target_type = ruleset.answer.name, ruleset.answer.type
        if self.target_name in self.program.collected:  # A target cannot be a list.
            self.target_name = make_unique_name(f"count({self.target_name})", self.used_names)
            self.target_type = NUMBER
        self.used_names.add(self.target_name.casefold())
        self.predicted_name, self.predicted_type = self.target_name, self.target_type
        self.output_fields = {
            self._reserve_name(output.name): output
            for output in self.list_output_columns()
            if output.name != self.target_name
        }
        if "" in self.used_names:
            message = "PMML cannot represent an empty field name"
            raise ExportError(message, "give it a name.", code="unrepresentable-text")
        self.identifiers = [make_unique_name(name, self.used_names) for name in self.identifiers]

    def _reserve_name(self, name: str) -> str:
        self.used_names.add((name := make_unique_name(name, self.used_names)).casefold())
        return name

    def format_variable(self, slot: int) -> str:
        return _to_field_ref(self.identifiers[slot])

    def format_constant(self, value: Constant) -> str:
        if isinstance(value, frozenset):  # `isIn` rejects an empty list, so use an unused code.
            return "".join(map(_to_constant, sorted(value) or [UNSEEN + MISSING]))
        if isinstance(value, tuple):
            return _format_table(iterate_table(value))
        if isinstance(value, float) and math.isnan(value):
            return format_xml("Constant", dataType="double", missing=True)
        return _to_constant(value)

    def generate(self) -> str:
        inputs = self.ruleset.inputs
        fields = [_format_data_field(i.name, i.type, is_target=False) for i in inputs]
        fields.append(_format_data_field(self.predicted_name, self.predicted_type, is_target=True))
        parts = [
            format_xml(
                "Header",
                format_xml("Application", name="rulewright"),
                format_xml("Annotation", f"SHA-256: {self.sha256}"),
            ),
            format_section("DataDictionary", fields, numberOfFields=len(fields)),
            self._format_model(),
        ]
        root = format_section("PMML", parts, xmlns=_NAMESPACE, version="4.4")
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{root}\n'

    def _format_fields(self, derived: Iterable[str], outputs: Iterable[str]) -> list[str]:
        """The sections that every model starts with. `derived` follows the parsed inputs."""
        inputs = self.ruleset.inputs
        schema = [format_xml("MiningField", name=input_.name) for input_ in inputs]
        schema.append(format_xml("MiningField", name=self.predicted_name, usageType="target"))
        parsed = [field for input_ in inputs for field in self._format_input(input_)]
        return [
            format_section("MiningSchema", schema),
            format_section("Output", outputs),
            format_section("LocalTransformations", [*parsed, *derived]),
        ]

    def _format_model(self) -> str:
        answer, derived = (
            self.ruleset.answer,
            map(self._format_assignment, self.program.assignments),
        )
        parts = self._format_fields(derived, self._format_outputs())
        label, name = self.get_identifier(answer.name), self.ruleset.name
        if not self.target_type.is_discrete:
            predictor = format_xml("NumericPredictor", name=label, coefficient=1)
            parts.append(format_xml("RegressionTable", predictor, intercept=0))
            return format_section(
                "RegressionModel", parts, modelName=name, functionName="regression"
            )
        # A tree of depth 1, since a RuleSetModel cannot return a missing prediction.
        nodes = [format_xml("True")]
        for code, value in enumerate(answer.type.values):
            predicate = format_xml("SimplePredicate", field=label, operator="equal", value=code)
            nodes.append(format_xml("Node", predicate, score=value))
        parts.append(format_section("Node", nodes))
        return format_section("TreeModel", parts, modelName=name, functionName="classification")

    def _format_input(self, input_: Input) -> Iterator[str]:
        """The derived fields that convert `input_` to a number, a date ordinal or a code."""
        value, values = _to_field_ref(input_.name), input_.type.values
        name, missing = self.get_identifier(input_.name), list_missing_numbers(input_.type)
        if (kind := input_.type.kind) == "text":
            yield _format_field("DerivedField", name, "string", _read_text(value, input_.type))
            return
        if kind in ("time", "datetime"):
            # The input is text, since no function returns the fraction of a second of a time.
            parsed, fraction = (self._reserve_name(f"{name}_{s}") for s in ("parsed", "fraction"))
            data_type = "time" if kind == "time" else "dateTime"
            yield _format_field("DerivedField", parsed, data_type, _format_replace(value, " ", "T"))
            yield _format_field(
                "DerivedField", fraction, "double", _format_replace(value, "^[^.]*", "0")
            )
            whole_seconds = _format_apply("dateSecondsSinceMidnight", _to_field_ref(parsed))
            seconds = _format_apply("+", whole_seconds, _to_field_ref(fraction))
            if kind == "datetime":
                ordinal = _mask_missing(_read_ordinal(_to_field_ref(parsed)), missing)
                midnight = _format_apply("*", ordinal, _to_constant(SECONDS_PER_DAY))
                seconds = _format_apply("+", midnight, seconds)
            yield _format_field("DerivedField", name, "double", _format_if_present(value, seconds))
            return
        if kind == "date":
            value = _read_ordinal(value)
        if values:
            tables = CategoryTables(values, input_.type.notation.missing)
            codes, fallback = tables.exact, _to_constant(UNSEEN)
            if isinstance(values[0], str):
                folded = make_unique_name(f"{name}_folded", self.used_names)
                yield _format_field(
                    "DerivedField", folded, "string", _format_normalize(value, input_.type)
                )
                numerals = {
                    to_text(float(number)): code
                    for number, code in tables.numbers.items()
                    for to_text in (format_number, repr)
                }
                rows = _format_table((numerals | dict(tables.list_tokens())).items())
                fallback = _format_lookup(_to_field_ref(folded), rows, defaultValue=UNSEEN)
            elif isinstance(values[0], date):
                codes = {**{date.fromordinal(int(n)): MISSING for n in missing}, **codes}
            elif not isinstance(values[0], bool):
                codes = {**dict.fromkeys(missing, MISSING), **codes}
            exact = _format_lookup(value, _format_table(codes.items()))
            code = _format_apply("if", _format_apply("isMissing", exact), fallback, exact)
            value = _format_apply(
                "if", _format_apply("isMissing", value), _to_constant(MISSING), code
            )
        else:
            value = _mask_missing(value, missing)
        yield _format_field("DerivedField", name, "double", value)

    def _format_assignment(
        self, assignment: Assignment, tag: str = "DerivedField", **attributes: Value
    ) -> str:
        name, value = self.identifiers[assignment.target.slot], assignment.default
        data_type = _NODE_TYPES.get(get_type(value), "double")
        for branch in reversed(assignment.branches):
            value = apply("if", branch.predicate, branch.value, value)
        display = {"displayName": describe_origin(assignment.origin)} if assignment.origin else {}
        return _format_field(tag, name, data_type, self.render(value), **display, **attributes)

    def _format_outputs(self) -> Iterator[str]:
        program = self.program
        rules = _format_lookup(
            self.render(program.outcome), _format_table(program.numbered_ids), "string"
        )
        if program.aggregated_ids:
            joined = self._join(program.aggregated_ids)
            is_aggregated = self.render(apply("==", program.outcome, AGGREGATED))
            rules = _format_apply("if", is_aggregated, joined, rules)
        yield self._format_output("rules", rules, "string")
        if program.confidence:
            yield self._format_output("confidence", self.render(program.confidence), "double")
        classes = self.target_type.values
        for value, probability in zip(classes, program.probabilities, strict=True):
            label = str(value).lower() if isinstance(value, bool) else value
            yield self._format_output(f"probability({label})", self.render(probability), "double")
        for name, output in self.output_fields.items():
            data_type, value = self._decode_output(output)
            yield _format_field("OutputField", name, data_type, value, feature="transformedValue")
        if self.score:
            yield self._format_output("score", self.render(self.score), "double")
        for rank, index in enumerate(self.reasons.columns, 1):
            yield self._format_output(f"reason_{rank}", self._format_reason(index), "string")
        yield from self._format_range_checks()

    def _format_reason(self, index: Operand) -> str:
        pairs = [
            (text, conjoin([apply("==", index, n), predicate]))
            for n, label in enumerate(self.reasons.labels)
            for text, predicate in ([(label, True)] if isinstance(label, str) else label)
        ]
        return _format_apply("if", self.render(apply(">=", index, 0)), self._join(pairs))

    def _format_range_checks(self) -> Iterator[str]:
        """A value outside its range divides by zero.

        An Interval is not enough: it takes only numbers, and is checked only if the field is read.
        """
        for input_ in self.ruleset.inputs:
            if value_range := get_range(input_.type):
                low, high, expected = value_range
                variable = self.program.lowering.get_variable(input_.name)
                is_outside = apply("or", apply("<", variable, low), apply(">", variable, high))
                divisor = self.render(apply("if", is_outside, 0.0, 1.0))
                quotient = _format_apply("/", _to_constant(0.0), divisor)
                name = self._reserve_name(f"{input_.name} needs {expected}")
                attributes: dict[str, Value] = {
                    "feature": "transformedValue",
                    "isFinalResult": False,
                }
                yield _format_field("OutputField", name, "double", quotient, **attributes)

    def _decode_output(self, output: Output) -> tuple[str, str]:
        """The data type and value. A date or time is ISO text, and a collected result JSON."""
        variable = self.render(output.variable)
        if (pairs := self.program.collected.get(output.name)) is not None:
            items = self._join([(format_json(value), predicate) for value, predicate in pairs])
            array = _format_apply("concat", _to_constant("["), items, _to_constant("]"))
            return "string", _format_if_present(variable, array)
        if output.type.is_discrete:
            data_type, rows = _get_result_type(output.type), enumerate(output.type.values)
            return data_type, _format_lookup(variable, _format_table(rows), data_type)
        if output.type.kind == "text":
            is_present = _format_apply("notEqual", variable, _to_constant(""))
            return "string", _format_apply("if", is_present, variable)
        if fields := self.program.calendar_fields.get(output.name):
            parts = [
                _format_apply("formatNumber", self.render(v), _to_constant(_CALENDAR_FORMATS[name]))
                for name, v in fields.items()
            ]
            text = _format_replace(_format_apply("concat", *parts), "^T|[.]0+$", "")
            return "string", _format_if_present(variable, text)
        return "double", variable

    def _join(self, pairs: Sequence[tuple[str, Operand]]) -> str:
        """The texts whose predicate is true, separated by commas."""
        texts = [self.render(apply("if", p, f", {text}", "")) for text, p in pairs]
        empty = _to_constant("")
        return (
            _format_replace(_format_apply("concat", *texts, empty), "^, ", "") if texts else empty
        )

    def _format_output(self, name: str, value: str, data_type: str) -> str:
        name = make_unique_name(name, self.used_names)
        return _format_field("OutputField", name, data_type, value, feature="transformedValue")


class _ScorecardGenerator(_PmmlGenerator):
    """A `Scorecard` predicts the points. All that depends on them is an output field."""

    def __init__(self, ruleset: RuleSet, reason_count: int, card: Scorecard) -> None:
        super().__init__(ruleset, reason_count)
        self.score = None  # It is the target field.
        self.card, self.output_fields[self.target_name] = card, self.label_output
        self.used_names.update(identifier.casefold() for identifier in self.identifiers)
        self.predicted_name, self.predicted_type = self._reserve_name("score"), NUMBER
        statements = self.program.blocks[ruleset.blocks.index(card.block)].statements
        self.points_sum = next(s for s in statements if isinstance(s, WeightedSum))
        self.derived: list[str] = []

    def _format_model(self) -> str:
        card = self.card
        total = self.points_sum.targets[card.block.type.values.index(card.good_class)].slot
        name, dependent = self.identifiers[total], {total}
        outputs = [
            _format_field(
                "OutputField", name, "double", feature="predictedValue", isFinalResult=False
            )
        ]
        for assignment in self.program.assignments:
            if not dependent.isdisjoint(assignment.read_slots):
                dependent.add(assignment.target.slot)
                outputs.append(
                    self._format_assignment(
                        assignment, "OutputField", feature="transformedValue", isFinalResult=False
                    )
                )
            elif assignment.target.slot != total:
                self.derived.append(self._format_assignment(assignment))
        for rank in range(1, _REASON_COUNT + 1):
            name = self._reserve_name(f"points_below_{rank}")
            outputs.append(
                _format_field("OutputField", name, "string", feature="reasonCode", rank=rank)
            )
        fields = {name: self._declare_field(name) for name in card.characteristics}
        degrees = self.program.degrees[self.points_sum.source]
        degree_by_id = {rule.id: d for rule, d in zip(card.block.rules, degrees, strict=True)}

        def format_bin(name: str, rule: Rule) -> str:
            field = fields[name]
            predicate = field and format_predicate(rule, field, self.ruleset.types[name])
            return predicate or self._declare_predicate(rule, degree_by_id[rule.id])

        characteristics = format_characteristics(card, format_bin)
        return format_section(
            "Scorecard",
            [
                *self._format_fields(self.derived, [*outputs, *self._format_outputs()]),
                characteristics,
            ],
            modelName=self.ruleset.name,
            functionName="regression",
            initialScore=card.get_points(card.block.default),
            useReasonCodes=True,
            reasonCodeAlgorithm="pointsBelow",
            baselineMethod="max",
        )

    def _declare_field(self, name: str) -> str | None:
        """The field that the bins of `name` test, if a simple predicate can read its type."""
        value_type, identifier = self.ruleset.types[name], self.get_identifier(name)
        if value_type.is_discrete:
            field = self._reserve_name(f"category({name})")
            rows = _format_table(enumerate(value_type.values))
            value = _format_lookup(_to_field_ref(identifier), rows, "string")
            self.derived.append(_format_field("DerivedField", field, "string", value))
            return field
        if value_type.kind not in ("number", "integer"):
            return None
        is_input = any(declaration.name == name for declaration in self.ruleset.inputs)
        return name if is_input and not value_type.notation.missing else identifier

    def _declare_predicate(self, rule: Rule, degree: Operand) -> str:
        """Compute a bin that has no simple predicate as a derived field."""
        field, fires = self._reserve_name(f"fires({rule.id})"), self.render(is_positive(degree))
        self.derived.append(_format_field("DerivedField", field, "boolean", fires))
        return format_xml("SimplePredicate", field=field, operator="equal", value=True)


def _read_ordinal(value: str) -> str:
    epoch_year = format_xml("Constant", "1970", dataType="integer")
    days = _format_apply("dateDaysSinceYear", value, epoch_year)
    ordinal = _format_apply("+", days, _to_constant(date(1970, 1, 1).toordinal()))
    return _format_if_present(value, ordinal)


def _read_text(value: str, value_type: Type) -> str:
    spaces, empty = format_whitespace_pattern(), _to_constant("")
    text = _format_replace(value, f"^{spaces}|{spaces}$", "")
    if codes := [_to_constant(normalize_text(code)) for code in value_type.notation.missing]:
        is_code = _format_apply("isIn", _format_normalize(value, value_type), *codes)
        text = _format_apply("if", is_code, empty, text)
    return _format_apply("if", _format_apply("isMissing", value), empty, text)


def _mask_missing(value: str, codes: Sequence[float]) -> str:
    if not codes:
        return value
    is_present = _format_apply("isNotIn", value, *map(_to_constant, codes))
    return _format_if_present(value, _format_apply("if", is_present, value))


def _get_result_type(value_type: Type) -> str:
    if all(type(value) is int and abs(value) < 2**31 for value in value_type.values):
        return "integer"
    data_type = _get_data_type(value_type.values[0])
    return "string" if data_type == "date" else data_type  # Not every evaluator can return a date.


def _format_normalize(text: str, value_type: Type) -> str:
    """PMML for `normalize_text`. Case foldings that differ from `lowercase` use `replace`."""
    folds = list_case_folds(value_type.values, value_type.notation.missing)
    replacements = [(source, target) for source, target in folds if source.lower() != target]
    for pattern, target in [(format_whitespace_pattern(), " "), *replacements]:
        text = _format_replace(text, pattern, target)
    return _format_apply("lowercase", _format_apply("trimBlanks", text))


def _format_field(tag: str, name: str, data_type: str, *children: str, **attributes: Value) -> str:
    optype = "continuous" if data_type == "double" else "categorical"
    return format_xml(tag, *children, name=name, optype=optype, dataType=data_type, **attributes)


def _format_data_field(name: str, value_type: Type, is_target: bool) -> str:
    """Only the target field lists its values, since an evaluator rejects unlisted ones."""
    # Unless declared missing, a code such as "refused" is invalid in a non-string field.
    children = [
        format_xml("Value", value=code, property="missing")
        for code in value_type.notation.missing
        if code not in value_type.values
    ]
    if not value_type.is_discrete:
        data_type = _INPUT_TYPES.get(value_type.kind, "double")
        if data_type == "double" and (value_range := get_range(value_type)):
            low, high, _ = value_range
            interval = format_xml(
                "Interval", closure="closedClosed", leftMargin=low, rightMargin=high
            )
            children.insert(0, interval)
        optype = "categorical" if data_type == "string" else "continuous"
        return format_xml("DataField", *children, name=name, optype=optype, dataType=data_type)
    data_type = _get_data_type(value_type.values[0])
    if is_target:
        data_type = _get_result_type(value_type)
        children = [format_xml("Value", value=value) for value in value_type.values]
    return format_xml("DataField", *children, name=name, optype="categorical", dataType=data_type)
