"""Build the report's data, and render its template."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from rulewright.api import formatting
from rulewright.api.bin_table import BinTable, find_bin_table, tabulate_bins
from rulewright.api.check import CheckResult, check
from rulewright.api.evaluate import summary
from rulewright.api.evaluate.evaluate import Evaluation, evaluate
from rulewright.api.evaluate.groups import GroupColumns, parse_group_columns
from rulewright.api.evaluate.labeled_data import (
    encode_labeled_data,
    read_labeled_frame,
    read_used_columns,
    select_output_columns,
)
from rulewright.api.evaluate.predictions import run_labeled_rows
from rulewright.api.evaluate.recorded import get_estimate, get_warnings
from rulewright.api.report import descriptions, plots, templating
from rulewright.api.report.columns import ColumnImportance, compute_significance, rank_columns
from rulewright.api.report.ranking_plots import Figure, plot_ranking
from rulewright.api.report.tree import build_rule_tree
from rulewright.core.arrays import Array
from rulewright.core.atomic_write import write_text
from rulewright.core.errors import OptionError
from rulewright.core.file_formats import check_suffix
from rulewright.ruleset.ast import Definition, Input
from rulewright.ruleset.fingerprint import is_stale
from rulewright.ruleset.ir.hit_policies import get_hit_policy
from rulewright.ruleset.natural_language import describe_count, describe_percent, describe_rule
from rulewright.ruleset.scorecard import find_scorecard
from rulewright.ruleset.syntax.printer import format_expression, format_value
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import EncodedBatch, parse_batch
from rulewright.runtime.engine import check_engine_type
from rulewright.runtime.explain.explanation import Explanation

if TYPE_CHECKING:
    from rulewright.api.stability import Stability


@dataclass(frozen=True, repr=False)
class Report:
    engine: Engine
    title: str
    columns: tuple[ColumnImportance, ...]
    term_plots: dict[str, plots.Plot]  # By input or definition.
    evaluation: Evaluation | None = None
    fit_plot: plots.Plot | None = None  # The calibration plot, or predicted against actual values.
    explanations: dict[int, Explanation] = field(default_factory=dict)  # By row.
    notes: tuple[str, ...] = ()
    table_name: str | None = None  # Of the file that was evaluated.
    observed_bins: BinTable | None = None  # Of a points scorecard, counted on the table.
    stability: Stability | None = None

    @cached_property
    def html(self) -> str:
        """The page. It contains no row of the table, except those in `explanations`."""
        ruleset, lowering = self.engine.ruleset, self.engine.record_evaluator.lowering
        trees = {b.name: build_rule_tree(b, lowering) for b in ruleset.blocks if len(b.rules) > 2}
        return _load_template().render(
            report=self,
            ruleset=ruleset,
            estimate=get_estimate(ruleset),
            trees=trees,
            stale=[block.name for block in ruleset.blocks if is_stale(ruleset, block)],
            additive=[block.name for block in ruleset.blocks if get_hit_policy(block).is_additive],
            rule_metrics={r.id: r for r in self.evaluation.rules} if self.evaluation else {},
            types=lowering.types,
            collections=lowering.collections,
        )

    @cached_property
    def recorded_bins(self) -> BinTable | None:
        return find_bin_table(self.engine.ruleset)

    @property
    def ranking_plots(self) -> tuple[Figure, ...]:
        if (evaluation := self.evaluation) is None or evaluation.scores is None:
            return ()
        ranking, metrics = evaluation.ranking, evaluation.scores.classification
        return plot_ranking(ranking, metrics) if ranking and metrics else ()

    @cached_property
    def check_result(self) -> CheckResult:
        return check(self.engine)

    def __repr__(self) -> str:
        return f"<Report {self.title!r}>"

    def _repr_html_(self) -> str:
        """An iframe isolates the page's styles from the notebook's."""
        style = "width:100%;height:40em;border:0"
        return f'<iframe srcdoc="{escape(self.html)}" style="{style}"></iframe>'

    def save(self, path: str | os.PathLike[str]) -> None:
        check_suffix(path, "html")
        write_text(path, self.html)

    def to_dict(self) -> dict[str, Any]:
        """The report's content as JSON-serializable data."""
        estimate = get_estimate(self.engine.ruleset)
        return {
            "title": self.title,
            "estimate": estimate.text if estimate else None,
            "sha256": self.engine.sha256,
            "rules": [
                {"block": block.name, "id": rule.id, "words": describe_rule(block, rule)}
                for block in self.engine.ruleset.blocks
                for rule in block.all_rules
            ],
            "definitions": [
                {
                    "name": d.name,
                    "expression": format_expression(d.expression),
                    "output": d.is_output,
                }
                for d in self.engine.ruleset.definitions
            ],
            "columns": formatting.to_json_data(self.columns),
            "recorded_bins": formatting.to_json_data(self.recorded_bins),
            "observed_bins": formatting.to_json_data(self.observed_bins),
            "evaluation": self.evaluation.to_dict() if self.evaluation else None,
            "explanations": [{"row": n, **e.to_dict()} for n, e in self.explanations.items()],
            "check": self.check_result.to_dict(),
            "notes": list(self.notes),
        }


def report(
    engine: Engine,
    data: Any = None,
    *,
    target: str | None = None,
    by: GroupColumns = None,
    positive: object = None,
    rows: Sequence[int] = (),
    title: str | None = None,
    stability: bool = False,
    **read_options: Any,
) -> Report:
    """Describe the rules and, on a table, evaluate them and explain `rows` (the first is 1).

    `stability` adds each rule's `measure_stability`, for which `data` must be the training table.
    """
    check_engine_type(engine)
    if stability and data is None:
        raise OptionError("stability needs the training table", code="missing-table")
    page = _build_report(engine, data, target, by, positive, rows, title, read_options)
    if not stability:
        return page
    from rulewright.api.stability import measure_stability

    return replace(page, stability=measure_stability(engine, data, **read_options))


def _build_report(
    engine: Engine,
    data: Any,
    target: str | None,
    by: GroupColumns,
    positive: object,
    rows: Sequence[int],
    title: str | None,
    read_options: dict[str, Any],
) -> Report:
    ruleset, title = engine.ruleset, title or engine.ruleset.name
    if data is None:
        if target or by or rows or positive is not None:
            raise OptionError("target, by, positive and rows need a table", code="missing-table")
        columns, warnings = rank_columns(engine, None, {}), tuple(get_warnings(ruleset))
        return Report(engine, title, columns, _plot_terms(engine, None), notes=warnings)
    group_columns = parse_group_columns(by)
    raw_frame = read_used_columns([ruleset], data, [target, *group_columns], **read_options)
    frame, blocks = read_labeled_frame(ruleset, raw_frame, target, (), False, **read_options)
    batch = parse_batch(engine.record_evaluator, frame)
    significance = compute_significance(engine, frame, blocks[-1]) if blocks else {}
    columns = rank_columns(engine, batch, significance)
    common = engine, title, columns, _plot_terms(engine, batch)
    explanations = {row: _explain_row(engine, frame, row) for row in rows}
    if not by and not select_output_columns(ruleset, frame, target):
        name = formatting.format_label(ruleset.answer.name)
        note = f"Nothing is evaluated: the table has no column {name}."
        return Report(*common, explanations=explanations, notes=(*get_warnings(ruleset), note))
    evaluation = evaluate(engine, raw_frame, target, by, positive=positive, **read_options)
    if evaluation.scores is None or evaluation.block is None:
        return Report(*common, evaluation, None, explanations, evaluation.notes)
    if metrics := evaluation.scores.classification:
        fit_plot = plots.plot_calibration(metrics.calibration)
    else:
        table = encode_labeled_data(engine, frame, evaluation.block)
        fit_plot = plots.plot_predictions(run_labeled_rows(table).predictions)
    table_name = Path(data).name if isinstance(data, str | os.PathLike) else None
    bins, card = None, find_scorecard(ruleset)
    if card and card.block.default and card.block.name == evaluation.block:
        bins = tabulate_bins(engine, raw_frame, target, **read_options)
    return Report(*common, evaluation, fit_plot, explanations, evaluation.notes, table_name, bins)


def _plot_terms(engine: Engine, batch: EncodedBatch | None) -> dict[str, plots.Plot]:
    declarations: list[Input | Definition] = [*engine.ruleset.inputs, *engine.ruleset.definitions]
    styles = plots.assign_term_styles(declarations)
    return {
        d.name: plots.plot_memberships(d, _compute_values(engine, batch, d.name), styles)
        for d in declarations
        if d.terms
    }


def _compute_values(engine: Engine, batch: EncodedBatch | None, name: str) -> Array | None:
    """The values of a numeric input or definition."""
    if batch is None or not batch.row_count:
        return None
    if (slot := engine.record_evaluator.lowering.slots[name]) < len(batch.slots):
        return batch.slots[slot]
    return np.concatenate([c.slots[slot] for c in engine.batch_evaluator.evaluate_chunks(batch)])


def _explain_row(engine: Engine, frame: pd.DataFrame, row: int) -> Explanation:
    if not 1 <= row <= len(frame):
        hint = f"the table has rows 1 to {len(frame)}."
        raise OptionError(f"there is no row {row}", hint, code="row-out-of-range")
    return engine.explain({str(name): column.iloc[row - 1] for name, column in frame.items()})


@cache
def _load_template() -> jinja2.Template:
    """Functions of other packages are bound to explicit names, so that they can be renamed."""
    environment = templating.create_environment("rulewright.api.report")
    environment.globals.update(
        summary=summary, descriptions=descriptions, describe_count=describe_count
    )
    environment.filters.update(
        format_row_count=formatting.format_row_count,
        format_metric=formatting.format_metric,
        format_label=formatting.format_label,
        format_percent=formatting.format_percent,
        format_value=format_value,
        format_expression=format_expression,
        describe_percent=describe_percent,
    )
    return environment.get_template("page.html")
