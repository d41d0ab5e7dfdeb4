import json
from typing import Any

from rulewright.cli.options import parse_read_flags, with_options
from rulewright.cli.parameters import RulesFile
from rulewright.cli.records import RecordArgs, RowNumber, read_record
from rulewright.cli.terminal import emit_text
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile, args: RecordArgs = None, row: RowNumber = None, **options: Any
) -> None:
    """Write one decision as a line of JSON, for an audit log.

    `replay` checks such a log.

    $ rulewright audit loans.rules age=31 income=42000 >> log.jsonl
    """
    engine = load(rules)
    emit_text(json.dumps(engine.audit(read_record(engine, args, row, **options))) + "\n")
