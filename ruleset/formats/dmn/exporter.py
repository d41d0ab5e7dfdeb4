"""A rule set as DMN decisions: a table for each block, and a literal for each definition."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, cast

from rulewright.core.errors import quote_value
from rulewright.ruleset.ast import (
    Block,
    Call,
    Comments,
    Definition,
    Name,
    Rule,
    RuleSet,
    Type,
    Value,
)
from rulewright.ruleset.formats.dmn.feel_printer import (
    FeelPrinter,
    create_export_error,
    format_literal,
    format_literals,
)
from rulewright.ruleset.formats.dmn.table_rules import (
    Entries,
    EntryFormatter,
    add_conditions,
    get_type_name,
)
from rulewright.ruleset.formats.dmn.writer import ModelWriter, OutputColumn, Table, TableRule
from rulewright.ruleset.ir.aggregations import TIE_TOLERANCE
from rulewright.ruleset.ir.hit_policies import (
    build_cost_matrix,
    compute_distribution,
    create_hit_policy,
    get_confidence,
)
from rulewright.ruleset.ir.program import find_scored_class
from rulewright.ruleset.syntax.printer import format_value

type FormatOutputs = Callable[[Rule], Sequence[str]]


class Exporter:
    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset, self.writer = ruleset, ModelWriter()
        self.names = {name: self.writer.create_name(name) for name in ruleset.types}
        self.printer = FeelPrinter(ruleset, self.names, self._format_block_value)
        self.entries = EntryFormatter(ruleset, self.printer, self.writer)
        self._blocks: dict[str, BlockExporter] = {}
        self._block_values: dict[str, str] = {}

    def export_ruleset(self) -> str:
        ruleset = self.ruleset
        # A policy distinguishes an unlisted value from null, which allowed values would not.
        policies = (policy for block in ruleset.blocks for policy in block.policies)
        unconstrained = {name for p in policies for c in p.conditions for name in c.names}
        for declaration in ruleset.inputs:
            value_type, allowed = declaration.type, ""
            if value_type.low is not None:
                allowed = f"[{format_literal(value_type.low)}..{format_literal(value_type.high)}]"
            elif declaration.name not in unconstrained:
                allowed = _format_classes(value_type)
            type_name = self.writer.add_type(get_type_name(value_type), allowed)
            self.add_named_node(declaration.name, type_name, None, declaration.comments)
        for step in ruleset.iterate_steps():
            if isinstance(step, Definition):
                logic = self.printer.format_expression(step.expression)
                role = None if step.is_output else "intermediate"
                self.add_named_node(step.name, get_type_name(step.type), logic, step.comments, role)
            else:
                self._blocks[step.name] = BlockExporter(self, step)
                self._blocks[step.name].export_results()
        return self.writer.format_document(ruleset.name, _format_comments(ruleset.comments))

    def add_named_node(
        self,
        name: str,
        type_name: str,
        logic: Table | str | None,
        comments: Comments,
        role: str | None = None,
    ) -> None:
        original = name if name != self.names[name] else None
        role = "label" if name == self.ruleset.answer.name else role
        extensions = {"name": original, "role": role}
        self.writer.add_node(
            self.names[name], type_name, logic, _format_comments(comments), **extensions
        )

    def _format_block_value(self, call: Call) -> str:
        if (key := repr(call)) not in self._block_values:
            block, *labels = cast(Any, call.arguments)
            exporter = self._blocks[block.name]
            add_value = (
                exporter.add_points if call.function == "points" else exporter.add_probability
            )
            self._block_values[key] = add_value(*labels)
        return self._block_values[key]


class BlockExporter:
    """Its cached properties add intermediate decisions when they are first needed."""

    def __init__(self, exporter: Exporter, block: Block) -> None:
        self.exporter, self.writer, self.printer = exporter, exporter.writer, exporter.printer
        self.block, self.hit_policy, self.classes = (
            block,
            create_hit_policy(block),
            block.type.values,
        )
        self.policies = exporter.entries.format_rules(block, in_policy=True)
        self.rules = exporter.entries.format_rules(block)
        self.can_be_open = any(open_entries is not None for *_, open_entries in self.rules)
        if self.hit_policy.is_ranked:
            if not all(condition.is_crisp for condition in block.conditions.values()):
                raise create_export_error(
                    f"shares of `or missing` under `best`, in {quote_value(block.name)}"
                )
            self.rules.sort(key=lambda row: -get_confidence(row[0]))

    def export_results(self) -> None:
        block, exporter, is_list = self.block, self.exporter, self.hit_policy.is_collecting
        columns = [
            OutputColumn(exporter.names[r.name], get_type_name(r.type), _format_classes(r.type))
            for r in block.results
        ]
        logics: Sequence[Table | str] = [table := self._build_result_logic(columns)]
        if isinstance(table, Table) and (columns[1:] or (is_list and self.can_be_open)):
            logics = self._add_table("rules", table)
        if is_list and self.can_be_open:
            logics = [f"if {self._is_open} then null else {logic}" for logic in logics]
        for result, column, logic in zip(block.results, columns, logics, strict=True):
            type_name = self.writer.add_type(column.type_name, is_list=is_list)
            comments = block.comments if result.name == block.name else Comments()
            exporter.add_named_node(result.name, type_name, logic, comments)
        always_decides = (
            self.hit_policy.is_additive
            or is_list
            or (block.default and not self.hit_policy.is_exclusive)
        )
        is_constant = not any(isinstance(rule.then, Name | Call) for rule in block.all_rules)
        if always_decides and is_constant and not (self.can_be_open or block.policies):
            exporter.entries.total_results.add(block.name)

    def add_points(self, label: Value | None = None) -> str:
        if not self.classes:
            total = self._totals[0]
        elif label is None:
            total = self._lead
        else:
            total = self._totals[self.classes.index(label)]
        if not (self.policies or self.can_be_open):
            return total
        columns = [OutputColumn("points", "number")]
        table = self._build_table(columns, lambda _: ["null"], lambda: [TableRule({}, [total])])
        return self._add_table("final points", table)[0]

    def add_probability(self, label: Value) -> str:
        index = self.classes.index(label)

        def format_outputs(rule: Rule) -> list[str]:
            return [format_literal(compute_distribution(self.block, rule)[index])]

        def create_rows() -> list[TableRule]:
            return [TableRule(self._has_votes, [self._probabilities[index]])]

        table = self._build_table(
            [OutputColumn("probability", "number")], format_outputs, create_rows
        )
        return self._add_table(f"final probability {format_value(label)}", table)[0]

    def _build_result_logic(self, columns: list[OutputColumn]) -> Table | str:
        def format_outputs(rule: Rule) -> list[str]:
            return [self.printer.format_expression(cast(Any, value)) for value in rule.conclusions]

        if self.hit_policy.is_collecting:
            rows = [
                _create_row(rule, entries, format_outputs(rule)) for rule, entries, _ in self.rules
            ]
            return Table("RULE ORDER", columns, rows)
        if self.hit_policy.is_additive and not (self.classes or self.policies or self.can_be_open):
            table = self._build_sum_table(columns[0].name, self._get_amount)
            is_last = [*self.exporter.ruleset.iterate_steps()][-1] is self.block
            return table if is_last else self._format_sum("terms", table)
        return self._build_table(columns, format_outputs, self._create_label_rows)

    def _build_table(
        self,
        columns: list[OutputColumn],
        format_outputs: FormatOutputs,
        create_aggregate_rows: Callable[[], list[TableRule]],
    ) -> Table:
        """`format_outputs` is for a rule that decides alone. An open rule gives nulls."""
        default, hit_policy = self.block.default, self.hit_policy
        nulls = ["null"] * len(columns)

        def create_rows(rules: list[Any], fails_closed: bool) -> list[TableRule]:
            rows = []
            for rule, entries, open_entries in rules:
                rows.append(_create_row(rule, entries, format_outputs(rule)))
                if fails_closed and open_entries is not None:
                    rows.append(_create_open_row(rule, open_entries, nulls))
            return rows

        rows = create_rows(self.policies, True)
        if self.can_be_open and not hit_policy.is_ordered:
            rows.append(TableRule({self._is_open: "true"}, nulls))
        if hit_policy.is_exclusive:
            defaults = format_outputs(default) if default else ()
            table = Table("UNIQUE", columns, create_rows(self.rules, False), defaults)
            if not rows:
                return table
            return Table("FIRST", columns, [*rows, TableRule({}, self._add_table("match", table))])
        if hit_policy.is_aggregating:
            rows += create_aggregate_rows()
        else:
            rows += create_rows(self.rules, hit_policy.is_ordered)
        if default and not hit_policy.is_additive:
            rows.append(_create_row(default, {}, format_outputs(default)))
        return Table("FIRST", columns, rows)

    def _create_label_rows(self) -> list[TableRule]:
        if not self.classes:
            return [TableRule(self._has_votes, [" / ".join(self._totals)])]
        labels, block = [format_literal(label) for label in self.classes], self.block
        if self.hit_policy.is_additive and len(labels) == 2 and not block.costs:
            symbol = ">=" if find_scored_class(block) == self.classes[0] else "<="
            test = {self._lead: f"{symbol} {format_literal(block.offset)}"}
            return [TableRule(test, labels[:1]), TableRule({}, labels[1:])]
        is_best = dict(zip(self.classes, self._add_best_flags(), strict=True))
        # A tie in a vote goes to the earliest fired rule that concludes a tied class.
        candidates: list[Any] = [
            (e, rule.then) for rule, e, _ in self.rules if self.hit_policy.is_vote
        ]
        candidates += [({}, label) for label in self.classes]
        return [
            TableRule(entries | self._has_votes | {is_best[label]: "true"}, [format_literal(label)])
            for entries, label in candidates
        ]

    def _add_best_flags(self) -> list[str]:
        """For each class, a decision on whether it has the least expected cost, within a tie."""
        gains = (
            self._logits
            if self.hit_policy.is_additive and not self.block.costs
            else self._probabilities
        )
        if self.block.costs:
            sums = (
                " + ".join(
                    f"{format_literal(-c)} * {p}" for c, p in zip(row, gains, strict=True) if c
                )
                for row in build_cost_matrix(self.block)
            )
            gains = self._add_class_values("gain", [text or "0" for text in sums])
        best = self._add_decision("maximum", "number", f"max({', '.join(gains)})")
        tests = [f"{gain} >= {best} - {format_literal(TIE_TOLERANCE)}" for gain in gains]
        return self._add_class_values("favors", tests, "boolean")

    @cached_property
    def _is_open(self) -> str:
        format_blocked = self.exporter.entries.format_any_blocked
        rows = [
            _create_open_row(rule, add_conditions(entries, [format_blocked(rule)]), ["true"])
            for rule, _, entries in self.rules
            if entries is not None
        ]
        table = Table("FIRST", [OutputColumn("open", "boolean")], [*rows, TableRule({}, ["false"])])
        return self._add_table("open", table)[0]

    @cached_property
    def _totals(self) -> list[str]:
        """One for each class. A number has one, and in a vote also the total weight."""
        if not self.classes:
            totals = [self._add_sum("total", self._get_amount)]
            if self.hit_policy.is_vote:
                totals.append(self._add_sum("weight", lambda rule: rule.weight))
            return totals
        noun = "votes" if self.hit_policy.is_vote else "points"

        def get_share(index: int, rule: Rule) -> float:
            return self.hit_policy.compute_contribution(rule)[index]

        return [
            self._add_sum(f"{noun} {format_value(label)}", partial(get_share, index))
            for index, label in enumerate(self.classes)
        ]

    @cached_property
    def _lead(self) -> str:
        """`points(block)`."""
        scored = find_scored_class(self.block)

        def compute_lead(rule: Rule) -> float:
            points = cast(Any, rule.then)
            return float(sum(Decimal(repr(p if label == scored else -p)) for label, p in points))

        return self._add_sum("points", compute_lead)

    @cached_property
    def _mass(self) -> str:
        if not self.classes:
            return self._totals[1]
        return self._add_decision("votes", "number", f"sum({', '.join(self._totals)})")

    @property
    def _has_votes(self) -> Entries:
        return {self._mass: "> 0"} if self.hit_policy.is_vote else {}

    @cached_property
    def _logits(self) -> list[str]:
        offset, scored = self.block.offset, find_scored_class(self.block)
        return [
            f"{total} - {format_literal(offset)}" if offset and label == scored else total
            for label, total in zip(self.classes, self._totals, strict=True)
        ]

    @cached_property
    def _probabilities(self) -> list[str]:
        if self.hit_policy.is_vote:
            return self._add_class_values(
                "probability", [f"{t} / {self._mass}" for t in self._totals]
            )
        top = self._add_decision("top points", "number", f"max({', '.join(self._logits)})")
        scale = format_literal(self.block.scale)
        odds = self._add_class_values(
            "odds", [f"exp(({x} - {top}) / {scale})" for x in self._logits]
        )
        mass = self._add_decision("total odds", "number", f"sum({', '.join(odds)})")
        return self._add_class_values("probability", [f"{own} / {mass}" for own in odds])

    def _get_amount(self, rule: Rule) -> Any:
        if isinstance(rule.then, Name | Call):
            return rule.then if rule.weight == 1 else Call("*", (rule.weight, rule.then))
        return self.hit_policy.compute_contribution(rule)[0]

    def _build_sum_table(self, name: str, get_amount: Callable[[Rule], Any]) -> Table:
        """The first row always matches, since the sum of no rows is null."""
        base, format_amount = self.block.default, self.printer.format_expression
        rows = [TableRule({}, ["0"])]
        if base and self.hit_policy.is_additive:
            rows = [_create_row(base, {}, [format_amount(get_amount(base))])]
        for rule, entries, _ in self.rules:
            if amount := get_amount(rule):
                degree = self.exporter.entries.format_degree(self.block, rule)
                text = f"{format_amount(amount, 2)} * {degree}" if degree else format_amount(amount)
                rows.append(_create_row(rule, entries, [text]))
        return Table("COLLECT:SUM", [OutputColumn(name, "number")], rows)

    def _add_sum(self, suffix: str, get_amount: Callable[[Rule], Any]) -> str:
        text = self._format_sum(f"{suffix} terms", self._build_sum_table("total", get_amount))
        return self._add_decision(suffix, "number", text)

    def _format_sum(self, suffix: str, table: Table) -> str:
        """Not the aggregation SUM, of which pyDMNrules passes only the last hit to a dependent."""
        return f"sum({self._add_table(suffix, table._replace(hit_policy='COLLECT'))[0]})"

    def _add_class_values(
        self, noun: str, texts: list[str], type_name: str = "number"
    ) -> list[str]:
        pairs = zip(self.classes, texts, strict=True)
        return [
            self._add_decision(f"{noun} {format_value(c)}", type_name, text) for c, text in pairs
        ]

    def _add_decision(self, suffix: str, type_name: str, logic: Table | str) -> str:
        return self.writer.add_node(
            self._create_name(suffix), type_name, logic, role="intermediate"
        )

    def _create_name(self, suffix: str) -> str:
        return self.writer.create_name(re.sub(r"\W+", "_", f"{self.block.name} {suffix}"))

    def _add_table(self, suffix: str, table: Table) -> list[str]:
        """An expression for each output of `table`."""
        first, *others = table.outputs
        is_list, name = table.hit_policy in ("RULE ORDER", "COLLECT"), self._create_name(suffix)
        if others:
            type_name = self.writer.add_structure(table.outputs, is_list)
        else:
            type_name = self.writer.add_type(first.type_name, is_list=is_list)
            table = table._replace(outputs=[first._replace(name=name)])
        self.writer.add_node(name, type_name, table, role="intermediate")
        return [f"{name}.{column.name}" for column in table.outputs] if others else [name]


def _create_row(rule: Rule, entries: Entries, outputs: Sequence[str]) -> TableRule:
    rule_id = rule.id if rule.conditions else None
    return TableRule(entries, outputs, rule_id, rule.because, rule.code)


def _create_open_row(rule: Rule, entries: Entries, outputs: Sequence[str]) -> TableRule:
    reason = f"A missing value leaves {rule.id} open"
    return TableRule(entries, outputs, f"{rule.id}.open", reason)


def _format_classes(value_type: Type) -> str:
    return "" if value_type.kind == "boolean" else format_literals(value_type.values)


def _format_comments(comments: Comments) -> str:
    return "\n".join(line.strip() for line in (*comments.above, comments.beside) if line)
