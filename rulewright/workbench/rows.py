"""List the rows of the table, filtered by rule, by error or by changed output."""

import numpy as np

from rulewright.api.output_values import to_object_array
from rulewright.core.arrays import Array
from rulewright.ruleset.ast import Value
from rulewright.ruleset.natural_language import describe_label, describe_number, describe_value
from rulewright.workbench.comparison import mask_changed_rows
from rulewright.workbench.evaluation import TableRun
from rulewright.workbench.locations import RuleLocation
from rulewright.workbench.payload import Json, Payload
from rulewright.workbench.records import read_labels, read_row

PAGE_SIZE = 50


def list_rows(run: TableRun, baseline: TableRun | None, query: Payload) -> Json:
    """`query` may have `block` and `rule`, `errors_only`, `changed_output` and `offset`."""
    ruleset = run.engine.ruleset
    block, mask, tested_names = ruleset.answer, np.ones(run.row_count, bool), set[str]()
    if "rule" in query:
        location = RuleLocation.find(ruleset, query)
        block, mask = location.block, run.compute_rule_degrees(location.block, location.rule.id) > 0
        tested_names = {name for condition in location.rule.conditions for name in condition.names}
    output_name = block.name
    if "changed_output" in query:
        query.look_up("changed_output", run.outputs)
        output_name = query.get("changed_output", str)
        mask &= mask_changed_rows(baseline, run, output_name)
    rows, labels = np.flatnonzero(mask), run.find_labels(block)
    errors = run.compute_errors(labels.block.name) if labels else np.zeros(run.row_count)
    if query.get("errors_only", bool, False):
        rows = rows[errors[rows] > 0]
        rows = rows[np.argsort(-errors[rows], kind="stable")]
    offset = min(
        max(0, query.get("offset", int, 0)), max(0, rows.size - 1) // PAGE_SIZE * PAGE_SIZE
    )
    page = rows[offset : offset + PAGE_SIZE]
    label_names = [labels.block.name] if labels else []
    columns = [
        _build_output_column(run, baseline, name, page)
        for name in dict.fromkeys([output_name, *label_names])
    ]
    if labels:
        values = [read_labels(run, index).get(labels.block.name) for index in page]
        is_wrong = (errors[page] > 0) & labels.block.type.is_discrete
        cells = [
            {"text": _format_cell(v), "is_wrong": w}
            for v, w in zip(values, is_wrong.tolist(), strict=True)
        ]
        columns.append({"title": f"Actual {labels.block.name}", "cells": cells})
    return {
        "total": rows.size,
        "offset": offset,
        "page_size": PAGE_SIZE,
        "numbers": (page + 1).tolist(),
        "columns": [
            *columns,
            *_build_input_columns(run, page, tested_names),
            *_build_undeclared_columns(run, page),
        ],
    }


def _build_output_column(run: TableRun, baseline: TableRun | None, name: str, page: Array) -> Json:
    cells = [{"text": text} for text in _format_outputs(run.outputs[name][page])]
    if baseline and name in baseline.outputs:
        old_texts = _format_outputs(baseline.outputs[name][page])
        for index in np.flatnonzero(mask_changed_rows(baseline, run, name)[page]):
            cells[index]["before"] = old_texts[index]
    return {"title": f"Decided {name}", "cells": cells}


def _format_outputs(values: Array) -> list[str]:
    return [
        describe_number(value) if isinstance(value, float) else describe_label(value)
        for value in to_object_array(values)
    ]


def _build_input_columns(run: TableRun, page: Array, tested_names: set[str]) -> list[Json]:
    """The inputs behind `tested_names` come first."""
    ruleset = run.engine.ruleset
    records, sources = (
        [read_row(run, index) for index in page],
        ruleset.find_dependencies(tested_names),
    )
    names = sorted((i.name for i in ruleset.inputs), key=lambda name: name not in sources)
    return [
        {"title": name, "cells": [{"text": _format_cell(record[name])} for record in records]}
        for name in names
    ]


def _build_undeclared_columns(run: TableRun, page: Array) -> list[Json]:
    """The columns that the rules do not name, such as an id by which to look a row up."""
    frame = run.encoding.frame.iloc[page]
    return [
        {"title": str(name), "cells": [{"text": t} for t in column.astype("string").fillna("")]}
        for name, column in frame.items()
        if name not in run.engine.ruleset.types
    ]


def _format_cell(value: Value | None) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else describe_value(value)
