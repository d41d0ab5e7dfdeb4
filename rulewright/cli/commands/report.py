from pathlib import Path
from typing import Annotated, Any

from rulewright.cli.options import parse_group_flags, parse_read_flags, with_options
from rulewright.cli.overwrite import check_result_output
from rulewright.cli.parameters import (
    GroupColumns,
    LabelColumn,
    OutputFile,
    PositiveClass,
    RulesFile,
    declare_argument,
    declare_option,
    declare_switch,
)
from rulewright.cli.terminal import emit_json, emit_text, print_notes
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    data: Annotated[Path | None, declare_argument("[DATA]", "A table to score it on.")] = None,
    output: OutputFile = None,
    target: LabelColumn = None,
    by: GroupColumns = None,
    positive: PositiveClass = None,
    rows: Annotated[
        list[int] | None, declare_option("N", "Explain this row of DATA. Repeatable.", "--row")
    ] = None,
    title: Annotated[str | None, declare_option("TEXT", "The page's heading.")] = None,
    stability: Annotated[
        bool, declare_switch("--stability", "Relearn on 10 subsamples of DATA, and compare.")
    ] = False,
    as_json: Annotated[
        bool, declare_switch("--json", "Write its metrics as JSON to stdout.")
    ] = False,
    **options: Any,
) -> None:
    """Write one self-contained HTML page about a rule file.

    $ rulewright report loans.rules latest.csv -o loans.html
    """
    from rulewright.api.report.page import report

    check_result_output(output, "html", rules, data)
    groups = parse_group_flags(by)
    page = report(
        load(rules),
        data,
        target=target,
        by=groups,
        positive=positive,
        rows=rows or (),
        title=title,
        stability=stability,
        **options,
    )
    if as_json:  # First, so that a failure of standard output leaves the file unchanged.
        emit_json(page.to_dict())
    if output or not as_json:
        emit_text(page.html, output)
    print_notes(page.notes)
