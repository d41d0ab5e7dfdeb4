"""Generate one SELECT: a chain of CTEs, one per dependency level of the assignments.

A missing number is NULL, and so is a comparison with it. `CASE`, `AND` and `OR` treat that as
false, so only `not` needs special handling.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rulewright.core.errors import ExportError, OptionError, format_suggestion, quote_value
from rulewright.core.value_parsing import SECONDS_PER_DAY
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.backends.common import (
    check_integer_precision,
    format_json,
    make_unique_name,
)
from rulewright.ruleset.backends.mysql_dialect import MySqlDialect
from rulewright.ruleset.backends.scoring import ScoringGenerator, generate_with_reasons
from rulewright.ruleset.backends.sql_dialects import (
    PostgreSqlDialect,
    SparkDialect,
    SqlDialect,
    SqliteDialect,
)
from rulewright.ruleset.backends.sql_inputs import SqlInputReader
from rulewright.ruleset.backends.sql_levels import reduce_levels
from rulewright.ruleset.ir.hit_policies import AGGREGATED
from rulewright.ruleset.ir.nodes import Constant, Operand, find_slots, iterate_table
from rulewright.ruleset.ir.passes import split_groups
from rulewright.ruleset.ir.program import Output
from rulewright.ruleset.ir.statements import Assignment

DIALECTS: dict[str, SqlDialect] = {
    "sqlite": SqliteDialect(),
    "duckdb": SqlDialect(),
    "postgresql": PostgreSqlDialect(),
    "mysql": MySqlDialect(),
    "mariadb": MySqlDialect(),
    "spark": SparkDialect(),
}


def to_sql(
    ruleset: RuleSet,
    dialect: str | None = None,
    table: str | None = None,
    carry: Sequence[str] | None = None,
    reasons: int | None = None,
) -> str:
    if (sql_dialect := DIALECTS.get("sqlite" if dialect is None else dialect)) is None:
        hint = format_suggestion(dialect, DIALECTS, "Choose from")
        raise OptionError(
            f"unknown SQL dialect {quote_value(dialect)}", hint, code="invalid-option"
        )
    check_integer_precision(ruleset, "SQL")
    if carry is None:
        carry = [input_.name for input_ in ruleset.inputs]
    columns = [carry] if isinstance(carry, str) else carry
    path = ("records" if table is None else table).split(".")
    return generate_with_reasons(
        ruleset,
        reasons,
        lambda count: _SqlGenerator(ruleset, sql_dialect, columns, count).generate(path),
    )


class _SqlGenerator(ScoringGenerator):
    def __init__(
        self, ruleset: RuleSet, dialect: SqlDialect, carry: Sequence[str], reason_count: int
    ) -> None:
        super().__init__(ruleset, reason_count, dialect.title.lower(), "sql")
        self.dialect = dialect
        if ruleset.format > 1 or reason_count:
            self.program.assignments = reduce_levels(self.program.assignments, self.render)
        self.carried = {f"carried{n}": name for n, name in enumerate(dict.fromkeys(carry))}
        self.readers = [
            SqlInputReader(ruleset, input_, self._qualify_column(input_.name), dialect)
            for input_ in ruleset.inputs
        ]

    def generate(self, table: Sequence[str]) -> str:
        source = f"{'.'.join(map(self.dialect.quote_identifier, table))} AS source"
        # A filter, since a planner does not evaluate a column that no output reads.
        if checks := [check for reader in self.readers if (check := reader.build_range_check())]:
            source += "\n  WHERE CASE\n    " + "\n    ".join([*checks, "ELSE 0 END = 0"])
        subqueries = []
        for level, columns in enumerate(self._generate_levels()):
            if len(columns) > self.dialect.max_columns:
                raise ExportError(
                    f"{self.dialect.title} allows {self.dialect.max_columns:,} columns in a "
                    f"query, and these rules need {len(columns):,}",
                    "each input takes one or two, and each rule one unless decided `by first`. "
                    "DuckDB has no such limit.",
                    code="limit-exceeded",
                )
            if level >= self.dialect.max_levels:
                raise ExportError(
                    f"{self.dialect.title} allows {self.dialect.max_levels} dependent CTEs in a "
                    "query, and these rules need more",
                    "each block and each dependent arithmetic operator takes one or more.",
                    code="limit-exceeded",
                )
            source = f"{source} {self.dialect.optimization_fence}".rstrip()
            select = _format_select(columns or ["1 AS one"], source)
            source = f"rulewright{level}"
            subqueries.append(f"{source} AS (\n{select}\n)")
        self._check_column_collisions()
        header = f"-- Exported by rulewright for {self.dialect.title}."
        query = f"WITH {', '.join(subqueries)}\n{_format_select(self._format_outputs(), source)}"
        return f"{header}\n{self.format_comment(self.notice)}\n-- SHA-256: {self.sha256}\n{query}\n"

    def _check_column_collisions(self) -> None:
        names_by_key: dict[object, str] = {}
        for name in (input_.name for input_ in self.ruleset.inputs):
            if (other := names_by_key.setdefault(self.dialect.get_column_key(name), name)) != name:
                names = f"{quote_value(other)} and {quote_value(name)}"
                message = f"{self.dialect.title} resolves {names} to the same column"
                raise ExportError(message, "rename one.", code="duplicate-column")

    def format_comment(self, text: str) -> str:
        return "-- " + text.replace("${", "\\u0024{")  # Spark substitutes `${name}` in comments.

    def format_constant(self, value: Constant) -> str:
        if isinstance(value, frozenset):
            return f"({', '.join(map(str, sorted(value))) or 'NULL'})"
        if isinstance(value, tuple):
            return self.dialect.format_whens(iterate_table(value))
        if isinstance(value, str):
            return self.dialect.format_text_operand(value)
        return self.dialect.format_literal(value)

    def _generate_levels(self) -> Iterator[list[str]]:
        """The columns of each CTE: those that it assigns, and those that are live after it."""
        program, names = self.program, self.identifiers
        outputs = [self.label_output, *self.list_output_columns()]
        collected = (pair for o in outputs for pair in program.collected.get(o.name, ()))
        labels = (
            pair for label in self.reasons.labels if isinstance(label, tuple) for pair in label
        )
        predicates = (predicate for _, predicate in (*program.aggregated_ids, *collected, *labels))
        variables = [self.score, *self.reasons.columns, *(output.variable for output in outputs)]
        output_slots = find_slots(program.confidence, program.outcome, *variables, *predicates)
        levels = dict.fromkeys(range(len(self.ruleset.inputs)), 0)
        last_use: dict[int, int] = {}
        assignments: dict[int, list[Assignment]] = defaultdict(list)
        for assignment, read_slots in program.select_assignments(output_slots):
            level = 1 + max([levels[slot] for slot in read_slots], default=0)
            levels[assignment.target.slot] = level
            last_use |= {slot: max(level, last_use.get(slot, 0)) for slot in read_slots}
            assignments[level].append(assignment)
        level_count = max(levels.values()) + 1
        last_use |= dict.fromkeys(output_slots, level_count)

        columns = [
            f"{self._qualify_column(name)} AS {alias}" for alias, name in self.carried.items()
        ]
        for slot, reader in enumerate(self.readers):
            columns.append(f"{reader.build_expression()} AS {names[slot]}")
        yield columns
        for level in range(1, level_count):
            live = [names[slot] for slot in levels if levels[slot] < level < last_use.get(slot, 0)]
            yield [*self.carried, *live, *map(self._format_assignment, assignments[level])]

    def _qualify_column(self, name: str) -> str:
        # Qualified, since SQLite treats an unresolved quoted identifier as a string literal.
        return f"source.{self.dialect.quote_identifier(name)}"

    def _format_assignment(self, assignment: Assignment) -> str:
        lines, default = self.format_origin(assignment.origin), self.render(assignment.default)
        if assignment.branches:
            lines.append("CASE")
            for predicate, value, origin in assignment.branches:
                lines += self.format_origin(origin, "  ")
                lines.append(f"  WHEN {self.render(predicate)} THEN {self.render(value)}")
            default = f"  ELSE {default} END"
        return "\n    ".join([*lines, f"{default} AS {self.identifiers[assignment.target.slot]}"])

    def _format_outputs(self) -> list[str]:
        program, dialect = self.program, self.dialect
        confidence = self.render(program.confidence or math.nan)
        rules = dialect.format_whens(program.numbered_ids)
        if program.aggregated_ids:
            rules += f" WHEN {AGGREGATED} THEN NULLIF({self._join(program.aggregated_ids)}, '')"
        rules = f"CASE {self.render(program.outcome)} {rules} END" if rules else ""
        columns = {name: alias for alias, name in self.carried.items()}
        used_names = {name.casefold() for name in columns}
        for name, value in [
            ("label", self._format_output(self.label_output)),
            ("confidence", confidence),
            ("rules", rules or dialect.format_null(dialect.text_type)),
            *((output.name, self._format_output(output)) for output in self.list_output_columns()),
            *([("score", self.render(self.score))] if self.score else []),
            *(
                (f"reason_{n}", self._format_reason(c))
                for n, c in enumerate(self.reasons.columns, 1)
            ),
        ]:
            columns[unique_name := make_unique_name(name, used_names)] = value
            used_names.add(unique_name.casefold())
        return [f"{value} AS {dialect.quote_identifier(name)}" for name, value in columns.items()]

    def _format_reason(self, index: Operand) -> str:
        dialect = self.dialect
        quote, labels = dialect.quote_string, self.reasons.labels
        texts = [quote(label) if isinstance(label, str) else self._join(label) for label in labels]
        whens = [f"WHEN {n} THEN {text}" for n, text in enumerate(texts)]
        null = dialect.format_null(dialect.text_type)
        return f"CASE {self.render(index)} {' '.join(whens)} END" if whens else null

    def _format_output(self, output: Output) -> str:
        """The value that the output's variable encodes. A collected result is a JSON array."""
        dialect, variable = self.dialect, self.render(output.variable)
        if (pairs := self.program.collected.get(output.name)) is not None:
            items = self._join([(format_json(value), predicate) for value, predicate in pairs])
            array = dialect.concatenate("'['", items, "']'")
            return f"CASE WHEN {variable} IS NOT NULL THEN {array} END"
        if output.type.is_discrete:
            return f"CASE {variable} {dialect.format_whens(enumerate(output.type.values))} END"
        match output.type.kind:
            case "text":
                return f"NULLIF({variable}, '')"
            case "date":
                return dialect.decode_date(variable)
            case "time":
                return dialect.decode_time(
                    f"CAST(ROUND({variable} * 1000000) AS {dialect.integer_type})"
                )
            case "datetime":  # A timestamp is exact to about 10 microseconds: round it to 100.
                ticks_per_day = int(SECONDS_PER_DAY) * 10_000
                ticks = f"CAST(ROUND({variable} * 10000) AS {dialect.integer_type})"
                ordinal = f"(({ticks} - {ticks} % {ticks_per_day}) / {ticks_per_day})"
                return dialect.decode_datetime(ordinal, f"({ticks} % {ticks_per_day} * 100)")
        return variable

    def _join(self, pairs: Sequence[tuple[str, Operand]]) -> str:
        """The texts whose predicate is true, separated by commas."""
        quote = self.dialect.quote_string
        texts = [
            f"\n      CASE WHEN {self.render(predicate)} THEN {quote(f', {text}')} ELSE '' END"
            for text, predicate in pairs
        ]
        while len(texts) > 1:  # In nested groups: a long chain exceeds a parser's depth limit.
            texts = [self.dialect.concatenate(*group) for group in split_groups(texts)]
        return f"SUBSTR({texts[0]}, 3)" if texts else "''"


def _format_select(columns: Sequence[str], source: str) -> str:
    """Bare column names share one line; each expression gets a separate line."""
    bare_names = ", ".join(column for column in columns if column.isidentifier())
    lines = [bare_names] * bool(bare_names) + [
        column for column in columns if not column.isidentifier()
    ]
    return "  SELECT\n    " + ",\n    ".join(lines) + f"\n  FROM {source}"
