from typing import Annotated, Any

from rulewright.cli.destination import resolve_destination
from rulewright.cli.options import parse_read_flags, with_options
from rulewright.cli.overwrite import ForceFlag
from rulewright.cli.parameters import (
    DataFile,
    InPlace,
    LabelColumn,
    OutputFile,
    RulesFile,
    declare_switch,
)
from rulewright.cli.terminal import emit_json, emit_text, print_notes, print_stderr
from rulewright.core.errors import quote_value
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    data: DataFile,
    target: LabelColumn = None,
    refit: Annotated[
        bool, declare_switch("--refit", "Also fit a scorecard's points again.")
    ] = False,
    output: OutputFile = None,
    write: InPlace = False,
    force: ForceFlag = False,
    as_json: Annotated[
        bool, declare_switch("--json", "Write the counts as JSON to stdout.")
    ] = False,
    **options: Any,
) -> None:
    """Recompute each rule's support and confidence from a table.

    The conditions stay as they are, and without --refit so do the conclusions.

    $ rulewright recount loans.rules loans.csv --write
    $ rulewright recount card.rules loans.csv --refit --write
    """
    from rulewright.api.recount import recount

    destination = resolve_destination(rules, data, output, write, force)
    result = recount(load(rules), data, target, refit=refit, **options)
    if as_json:  # First, so that a failure of standard output leaves the file unchanged.
        emit_json(result.to_dict())
    if destination or not as_json:
        emit_text(result.engine.format_for_path(destination), destination)
    for name, row_count in result.rows.items():
        print_stderr(f"Counted {quote_value(name)} on {row_count:,} rows.")
    print_notes(result.notes)
