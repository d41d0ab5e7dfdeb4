from pathlib import Path
from typing import Annotated, Any

from rulewright.cli.options import parse_read_flags, with_options
from rulewright.cli.parameters import (
    LabelColumn,
    RulesFile,
    declare_argument,
    declare_option,
    declare_switch,
)


@with_options(parse_read_flags)
def run_command(
    rules: RulesFile,
    data: Annotated[
        Path | None, declare_argument("DATA", "A table to try the rules on; labels are optional.")
    ] = None,
    target: LabelColumn = None,
    port: Annotated[int, declare_option("N", "The port; 0 picks a free one.")] = 0,
    no_browser: Annotated[
        bool, declare_switch("--no-browser", "Only print the page's address.")
    ] = False,
    **options: Any,
) -> None:
    """Edit rules in the browser, and see each edit's effect on a table.

    The page is served on this computer only. RULES is written when you save.

    $ rulewright edit loans.rules loans.csv
    """
    from rulewright.workbench import edit

    edit(rules, data, target, port=port, open_browser=not no_browser, **options)
