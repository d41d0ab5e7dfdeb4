import re
from pathlib import Path
from typing import Annotated, Any

from rulewright.cli.options import build_flag_error, parse_read_flags, with_options
from rulewright.cli.overwrite import check_result_output
from rulewright.cli.parameters import (
    AsJson,
    LabelColumn,
    OutputFile,
    declare_argument,
    declare_option,
    declare_switch,
)
from rulewright.cli.terminal import emit_result, fail_check
from rulewright.core.errors import OptionError
from rulewright.runtime import load


@with_options(parse_read_flags)
def run_command(
    old: Annotated[Path, declare_argument("OLD", "The old rule file.")],
    new: Annotated[Path, declare_argument("NEW", "The new rule file.")],
    data: Annotated[Path | None, declare_argument("[DATA]", "A table to run both on.")] = None,
    target: LabelColumn = None,
    check: Annotated[
        bool, declare_switch("--check", "Fail if any change could flip a decision.")
    ] = False,
    max_flips: Annotated[
        str | None, declare_option("N|P%", "Fail if more decisions of DATA flip.")
    ] = None,
    max_changes: Annotated[
        str | None, declare_option("N|P%", "Fail if any output changes in more rows.")
    ] = None,
    output: OutputFile = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Show which rules changed, and which decisions flip.

    $ rulewright diff old.rules new.rules
    $ rulewright diff old.rules new.rules loans.csv --max-flips 2%
    """
    from rulewright.api.diff.diff import diff

    limits = {"--max-flips": max_flips, "--max-changes": max_changes}
    if data is None and (max_flips, max_changes, target) != (None, None, None):
        message = "--max-changes, --max-flips and --target need a table"
        raise OptionError(message, "name one after NEW.", code="unsupported-option")
    for flag, limit in limits.items():
        if limit is not None and not re.fullmatch(r"[0-9]+|[0-9]*\.?[0-9]+%", limit):
            raise build_flag_error(flag, limit, "20 or 1.5%")
    check_result_output(output, "json" if as_json else "text", old, new, data)
    result = diff(load(old), load(new), data, target, **options)
    emit_result(result, as_json, output)
    if check and result.can_flip:
        fail_check("The changes can flip decisions.")
    flips = result.flips
    if max_flips and flips and flips.flipped > _resolve_row_limit(max_flips, flips.rows):
        fail_check(f"More than {max_flips} of the decisions flip.")
    if max_changes and flips and flips.changed > _resolve_row_limit(max_changes, flips.rows):
        fail_check(f"An output changes in more than {max_changes} of the rows.")


def _resolve_row_limit(limit: str, row_count: int) -> float:
    return round(float(limit[:-1]) * row_count / 100, 6) if limit.endswith("%") else float(limit)
