from pathlib import Path
from typing import Annotated, Any

from rulewright.cli.options import parse_read_flags, with_options
from rulewright.cli.overwrite import check_result_output
from rulewright.cli.parameters import (
    AsJson,
    DataFile,
    OutputFile,
    RulesFile,
    declare_option,
    declare_switch,
)
from rulewright.cli.terminal import emit_result, fail_check, print_notes
from rulewright.core.file_formats import get_format
from rulewright.ruleset.natural_language import describe_count
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    data: DataFile,
    reference: Annotated[
        Path | None, declare_option("DATA", "Compute PSI against this table.")
    ] = None,
    time: Annotated[str | None, declare_option("COL", "Group rows by this date column.")] = None,
    period: Annotated[
        str | None, declare_option("NAME", "day, week, month, quarter or year. [default: month]")
    ] = None,
    max_psi: Annotated[float, declare_option("X", "Alert above this PSI.")] = 0.25,
    max_invalid: Annotated[
        float, declare_option("X", "Alert above this rate of invalid values.")
    ] = 0.01,
    fail_on_drift: Annotated[
        bool, declare_switch("--fail-on-drift", "Fail if there is an alert.")
    ] = False,
    output: OutputFile = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Check unlabeled rows or an audit log for drift and invalid values.

    An output file that ends in .html gets a page with plots.

    $ rulewright monitor loans.rules latest.csv --reference training.csv
    $ rulewright monitor loans.rules log.jsonl --period week -o drift.html
    """
    from rulewright.api.monitor.monitor import monitor

    is_page = get_format(output) == "html"
    output_format = "html" if is_page else "json" if as_json else "text"
    check_result_output(output, output_format, rules, data, reference)
    result = monitor(
        load(rules),
        data,
        reference,
        time=time,
        period=period,
        max_psi=max_psi,
        max_invalid=max_invalid,
        **options,
    )
    emit_result(result, as_json, None if is_page else output)
    if output and is_page:
        result.save(output)
    print_notes(result.notes)
    if fail_on_drift and not result.ok:
        fail_check(f"Failed: {describe_count(len(result.alerts), 'alert')}.")
