from typing import Annotated

from rulewright.cli.parameters import AsJson, RulesFile, declare_switch
from rulewright.cli.terminal import emit_result, fail_check
from rulewright.runtime import load


def run_command(
    rules: RulesFile,
    strict: Annotated[bool, declare_switch("--strict", "Fail on notes too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Verify a rule file: run its examples and static analysis.

    It finds dead rules, contradictions, gaps, division by zero and stale counts.

    $ rulewright check loans.rules
    """
    from rulewright.api.check import check

    result = check(load(rules))
    emit_result(result, as_json)
    if result.problems or (strict and result.notes):
        fail_check()
