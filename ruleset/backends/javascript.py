"""Generate an ES module without dependencies."""

from collections.abc import Iterable, Iterator

from rulewright.core.value_parsing import (
    AMOUNT,
    DATE_PATTERNS,
    GROUPED,
    MISSING,
    MONTHS,
    NUMERAL,
    SYMBOL,
    TIME_SUFFIX,
    UNIT_SYNONYMS,
    DateParser,
    TextParser,
    TimeParser,
    create_parser,
)
from rulewright.ruleset.ast import RuleSet, Type, Value
from rulewright.ruleset.backends.category_tables import MISSING_TEXTS, CategoryTables
from rulewright.ruleset.backends.common import (
    CodeGenerator,
    check_integer_precision,
    describe_functions,
    get_range,
    read_template,
)
from rulewright.ruleset.backends.common import format_javascript_literal as _to_literal
from rulewright.ruleset.backends.explainer import (
    format_trace,
    generate_javascript_explainer,
    serialize_plan,
)
from rulewright.ruleset.backends.notes import group_notes
from rulewright.ruleset.backends.typescript import HEADER, define_types
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.nodes import Operand
from rulewright.ruleset.ir.program import Output
from rulewright.ruleset.ir.statements import Assignment

_DEFAULT_TOKENS = {(token, MISSING) for token in MISSING_TEXTS}
_PATTERNS = {"NUMERAL": NUMERAL, "AMOUNT": AMOUNT, "GROUPED": GROUPED, "SYMBOL": SYMBOL}
_DECODERS = {"date": "formatDate({})", "time": "formatTime({})", "datetime": "formatDatetime({})"}
_RECORD_PARAMETER = "@param {Record<string, unknown>} record"


def to_javascript(ruleset: RuleSet, explain: bool = True) -> str:
    check_integer_precision(ruleset, "JavaScript")
    return _JavaScriptGenerator(ruleset, explain).generate()


class _JavaScriptGenerator(CodeGenerator):
    def __init__(self, ruleset: RuleSet, explain: bool) -> None:
        super().__init__(ruleset, "javascript")
        self.explains = explain
        self.tables: dict[str, str] = {}

    def format_comment(self, text: str) -> str:
        return "// " + text.replace("</", "<\\/").replace("<!", "<\\u0021")

    def generate(self) -> str:
        body = [f"  {line}" for line in self._generate_body()]
        explainer = list(self._generate_explainer()) if self.explains else []
        date_patterns = [_to_regex_literal(pattern + TIME_SUFFIX) for pattern in DATE_PATTERNS]
        lines = [
            f"{HEADER} Import {describe_functions(self.explains)}.",
            self.format_comment(self.notice),
            f'export const sha256 = "{self.sha256}";',
            "",
            *(f"const {name} = {_to_regex_literal(regex)};" for name, regex in _PATTERNS.items()),
            f"const DATE_PATTERNS = [{', '.join(date_patterns)}];",
            f"const MONTHS = {_to_literal(MONTHS.split())};",
            f"const UNIT_SYNONYMS = new Map({_to_literal([*UNIT_SYNONYMS.items()])});",
            f"const MISSING_TEXTS = new Set({_to_literal(MISSING_TEXTS)});",
            read_template("standalone.js"),
            *self._generate_constants(),
            *(f"const {name} = {table};" for table, name in self.tables.items()),
            *self._generate_typings(),
            f"\n/** {_RECORD_PARAMETER} */",
            "export const predict = (record) => decide(record).label;",
            f"\n/**\n * {_RECORD_PARAMETER}\n * @returns {{Decision}}\n */",
            "export const decide = (record) => evaluate(record, null);",
            "\nfunction evaluate(record, trace) {",
            *body,
            "}",
            *explainer,
        ]
        return "\n".join(lines) + "\n"

    def format_constant(self, value: Operand) -> str:
        if isinstance(value, tuple):  # Hoisted to module scope, so that it is built once.
            return self.tables.setdefault(_to_literal(value), f"TABLE{len(self.tables)}")
        return _to_literal(sorted(value) if isinstance(value, frozenset) else value)

    def _generate_constants(self) -> Iterator[str]:
        yield f"const INPUTS = {_to_literal([input_.name for input_ in self.ruleset.inputs])};"
        yield f"const RULE_IDS = {_to_literal(self.program.outcome_ids)};"
        for input_ in self.ruleset.inputs:
            reader = _format_reader(input_.type, self.ruleset.format)
            if value_range := get_range(input_.type):
                reader = f"restrictRange({reader}, {', '.join(map(_to_literal, value_range))})"
            yield f"const {self.get_identifier(input_.name).upper()} = {reader};"
        for name, value_type, variable, *_ in self.program.outputs:
            if variable.type == "code":
                values = _to_literal(value_type.values)
                yield f"const {self.get_identifier(name).upper()} = {values};"

    def _generate_typings(self) -> Iterator[str]:
        """JSDoc, for an editor that lacks the declaration file."""
        for name, definition in define_types(self.ruleset, self.program.outputs).items():
            text = definition.replace("*/", "*\\u002f").replace("\n", "\n * ")
            yield f"\n/**\n * @typedef {{{text}}} {name}\n */"

    def _generate_explainer(self) -> Iterator[str]:
        """Only `explain` refers to `createExplainer`, so a bundler drops both together."""
        plan, functions = serialize_plan(self)
        yield "\nlet explainer;"
        yield f"\n/** {_RECORD_PARAMETER} */"
        yield "export function explain(record) {"
        yield "  const trace = [];"
        yield "  evaluate(record, trace);"
        yield "  explainer ??= createExplainer();"
        yield "  return { ...explainer(trace), sha256 };"
        yield from ("}", "\nfunction createExplainer() {", generate_javascript_explainer())
        yield f"\nconst plan = loadPlan({_to_literal(plan)}, ["
        yield from (f"  (slots) => {code}," for code in functions)
        yield from ("]);", "return (trace) => explain_variables(plan, ...trace);", "}")

    def _generate_body(self) -> Iterator[str]:
        program = self.program
        keys = [_to_literal(input_.name) for input_ in self.ruleset.inputs]
        yield f"let rawValues = [{', '.join(f'record[{key}]' for key in keys)}];"
        yield "if (rawValues.some(needsLookup)) rawValues = getRawValues(record, INPUTS);"
        for slot, input_ in enumerate(self.ruleset.inputs):
            variable = self.get_identifier(input_.name)
            arguments = f"{_to_literal(input_.name)}, rawValues[{slot}]"
            yield f"const {variable} = {variable.upper()}({arguments});"
        for assignment in self.program.assignments:
            yield from self._format_assignment(assignment)
        outcome = self.render(program.outcome)
        yield f"const rules = RULE_IDS[{outcome}] == null ? [] : [RULE_IDS[{outcome}]];"
        if program.aggregated_ids:
            yield f"if ({outcome} === {AGGREGATED}) {{"
            for rule_id, predicate in program.aggregated_ids:
                yield f"  if ({self.render(predicate)}) rules.push({_to_literal(rule_id)});"
            yield "}"
        yield from self._generate_notes()
        if self.explains:
            yield f"trace?.push(rawValues, notes, {format_trace(self)});"
        yield from self._generate_return()

    def _generate_notes(self) -> Iterator[str]:
        yield "const notes = [];"
        for guard, notes in group_notes(self.program):
            yield f"if ({self.render(guard)}) {{"
            for predicate, prefix, names, suffixes in notes:
                texts = f"{_to_literal(prefix)}, {_to_literal(suffixes)}"
                note = f"formatNote({texts}, {self._format_pairs(names.items())})"
                yield f"  if ({self.render(predicate)}) notes.push({note});"
            yield "}"

    def _format_pairs(self, pairs: Iterable[tuple[Value | None, Operand]]) -> str:
        return f"[{', '.join(f'[{_to_literal(value)}, {self.render(p)}]' for value, p in pairs)}]"

    def _format_output(self, output: Output) -> str:
        variable = self.render(output.variable)
        if output.variable.type == "code":
            return f"{variable.upper()}[{variable}] ?? null"
        if output.variable.type == "text":
            return f"{variable} || null"
        value = _DECODERS.get(output.type.kind, "{}").format(variable)
        if output.name in self.program.collected:
            value = f"selectFired({self._format_pairs(self.program.collected[output.name])})"
        return f"Number.isNaN({variable}) ? null : {value}"

    def _format_assignment(self, assignment: Assignment) -> Iterator[str]:
        declaration = f"const {self.identifiers[assignment.target.slot]} ="
        yield from self.format_origin(assignment.origin)
        if assignment.branches:
            yield declaration
        for predicate, value, origin in assignment.branches:
            yield from self.format_origin(origin, "  ")
            yield f"  {self.render(predicate)} ? {self.render(value)} :"
        yield f"{' ' if assignment.branches else declaration} {self.render(assignment.default)};"

    def _generate_return(self) -> Iterator[str]:
        program, label_code = self.program, self.get_identifier(self.ruleset.answer.name)
        yield "const outputs = {"
        for output in program.outputs:
            yield f"  {_format_key(output.name)}: {self._format_output(output)},"
        yield "};"
        yield "const unseen = [];"
        for input_ in (i for i in self.ruleset.inputs if i.type.values):
            code, name = self.get_identifier(input_.name), _to_literal(input_.name)
            yield f"if ({code} === UNSEEN) unseen.push({name});"
        confidence, probabilities = "null", "{}"
        if program.confidence:
            pairs = [
                f"{_format_key(label)}: {self.render(probability)}"
                for label, probability in zip(
                    self.ruleset.answer.type.values, program.probabilities, strict=True
                )
            ]
            confidence = f"{label_code} < 0 ? null : {self.render(program.confidence)}"
            probabilities = f"{label_code} < 0 ? {{}} : {{ {', '.join(pairs)} }}"
        yield "return {"
        yield f"  label: outputs[{_to_literal(self.ruleset.answer.name)}],"
        yield from (f"  confidence: {confidence},", f"  probabilities: {probabilities},")
        yield from ("  rules,", "  outputs,")
        yield from ("  unseen,", "  notes,", "};")


def _format_key(key: Value) -> str:
    """A computed key is slower, but may be any value, even `__proto__`."""
    is_plain = isinstance(key, str) and key != "__proto__"
    return _to_literal(key) if is_plain else f"[{_to_literal(key)}]"


def _to_regex_literal(pattern: str) -> str:
    """In JavaScript, `\\w` matches only ASCII. The patterns use it only inside brackets."""
    unicode_pattern = pattern.replace(r"[^\W\d_]", r"\p{L}").replace(r"\w", r"\p{L}\p{N}_")
    return f"/^(?:{unicode_pattern.replace('(?P<', '(?<')})$/u"


def _format_reader(value_type: Type, format_version: int) -> str:
    options: dict[str, object]
    if value_type.values:
        tables = CategoryTables(value_type.values, value_type.notation.missing)
        options = {
            "values": value_type.values,
            "tokens": [pair for pair in tables.tokens.items() if pair not in _DEFAULT_TOKENS],
            "numbers": [*tables.numbers.items()],
            "ordinals": [*tables.ordinals.items()],
            "isBoolean": value_type.kind == "boolean",
        }
        return f"createCategoryReader({_to_literal(options)})"
    parser = create_parser(value_type.kind, format_version, *value_type.notation.fields)
    options = {"missingTexts": sorted(parser.missing.texts)}
    if isinstance(parser, DateParser):
        options |= {"missingNumbers": sorted(parser.missing_ordinals), "order": parser.order}
        if isinstance(parser, TimeParser):
            return f"createTimeReader({_to_literal(options | {'hasDate': parser.has_date})})"
        return f"createDateReader({_to_literal(options)})"
    options |= {"missingNumbers": sorted(parser.missing.numbers)}
    if isinstance(parser, TextParser):
        return f"createTextReader({_to_literal(options)})"
    options |= {"unit": parser.unit, "decimal": parser.decimal, "percent": parser.percent}
    return f"createNumberReader({_to_literal(options)})"
