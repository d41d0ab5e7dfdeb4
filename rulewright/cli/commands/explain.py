from typing import Any

from rulewright.cli.options import parse_read_flags, with_options
from rulewright.cli.parameters import AsJson, RulesFile
from rulewright.cli.records import RecordArgs, RowNumber, read_record
from rulewright.cli.terminal import emit_result
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    args: RecordArgs = None,
    row: RowNumber = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Show the rules and values behind one decision.

    $ rulewright explain loans.rules applicants.csv --row 7
    $ rulewright explain loans.rules age=31 income=42000
    """
    engine = load(rules)
    emit_result(engine.explain(read_record(engine, args, row, **options)), as_json)
