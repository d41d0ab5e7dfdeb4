from typing import Annotated, Any

from rulewright.cli.options import parse_group_flags, parse_read_flags, with_options
from rulewright.cli.overwrite import check_result_output
from rulewright.cli.parameters import (
    AsJson,
    DataFile,
    GroupColumns,
    LabelColumn,
    OutputFile,
    PositiveClass,
    RulesFile,
    declare_switch,
)
from rulewright.cli.terminal import emit_result, fail_check, print_notes
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    data: DataFile,
    target: LabelColumn = None,
    by: GroupColumns = None,
    positive: PositiveClass = None,
    fail_on_drift: Annotated[
        bool, declare_switch("--fail-on-drift", "Fail if a rule's statistics have drifted.")
    ] = False,
    fail_on_mismatch: Annotated[
        bool, declare_switch("--fail-on-mismatch", "Fail if an output differs from its column.")
    ] = False,
    output: OutputFile = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Score a rule file on labeled rows: accuracy, Gini, drift.

    Every block result and output that has a column is scored.

    $ rulewright evaluate loans.rules latest.csv
    $ rulewright evaluate loans.rules latest.csv --by region --fail-on-drift
    $ rulewright evaluate life.rules cases.csv --fail-on-mismatch
    """
    from rulewright.api.evaluate.evaluate import evaluate
    from rulewright.api.formatting import format_label, format_row_numbers

    check_result_output(output, "json" if as_json else "text", rules, data)
    groups = parse_group_flags(by)
    evaluation = evaluate(load(rules), data, target, groups, positive=positive, **options)
    emit_result(evaluation, as_json, output)
    print_notes(evaluation.notes)
    if fail_on_mismatch and evaluation.failed:
        rows = {o.name: [m.row for m in o.mismatches] for o in evaluation.outputs if o.failed}
        fail_check(
            "\n".join(
                f"Rows in which {format_label(n)} differs: {format_row_numbers(rows[n])}"
                for n in rows
            )
        )
    if fail_on_drift and evaluation.drifted:
        fail_check(f"Drifted: {', '.join(evaluation.drifted)}")
