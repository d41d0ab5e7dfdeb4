from typing import Annotated, Any

from rulewright.cli.options import parse_read_flags, split_names, with_options
from rulewright.cli.parameters import (
    AsJson,
    RepeatedValues,
    RulesFile,
    declare_argument,
    declare_option,
)
from rulewright.cli.records import RecordArgs, RowNumber, read_record
from rulewright.cli.terminal import emit_result
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    desired_label: Annotated[
        str, declare_argument("OUTCOME", "The desired label, or a number to reach or pass.")
    ],
    args: RecordArgs = None,
    row: RowNumber = None,
    block: Annotated[
        str | None, declare_option("NAME", "Explain another block, result or output.")
    ] = None,
    fixed: Annotated[
        RepeatedValues, declare_option("INPUT,...", "Inputs that may not change.")
    ] = None,
    limit: Annotated[int, declare_option("N", "Maximum counterfactuals.")] = 3,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Find a counterfactual: the smallest change to reach an outcome.

    It also lists the conditions that now block that outcome.

    $ rulewright whynot loans.rules yes applicants.csv --row 7
    $ rulewright whynot loans.rules yes age=31 income=42000 --fixed age
    """
    engine = load(rules)
    record = read_record(engine, args, row, **options)
    fixed_inputs = split_names(fixed) or ()
    result = engine.why_not(record, desired_label, block=block, fixed=fixed_inputs, limit=limit)
    emit_result(result, as_json)
