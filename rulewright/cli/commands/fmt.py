from typing import Annotated

from rulewright.api.rewriting import check_rewritable, is_standard_layout
from rulewright.cli.overwrite import ForceFlag, check_rule_output
from rulewright.cli.parameters import InPlace, OutputFile, RulesFile, declare_switch
from rulewright.cli.terminal import emit_text, fail_check
from rulewright.core.errors import OptionError
from rulewright.runtime import load


def run_command(
    rules: RulesFile,
    output: OutputFile = None,
    write: InPlace = False,
    check: Annotated[bool, declare_switch("--check", "Fail if RULES would change.")] = False,
    force: ForceFlag = False,
) -> None:
    """Format a rule file in the standard layout.

    Comments are kept.

    $ rulewright fmt loans.rules --write
    """
    if write + check + (output is not None) > 1:
        message = "--write, --check and --output are mutually exclusive"
        raise OptionError(message, "give one of them.", code="conflicting-options")
    check_rule_output(output, force, rules)
    if write:
        check_rewritable(rules, force)
    destination = rules if write else output
    if not check:
        emit_text(load(rules).format_for_path(destination), destination)
    elif not is_standard_layout(rules):
        fail_check(f"{rules} is not in the standard layout")
