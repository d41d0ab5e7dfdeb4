from pathlib import Path
from typing import Annotated, Any

from rulewright.cli.options import (
    METHODS,
    REDUCE_HELP,
    TRAINING_GROUPS,
    parse_holdout_flags,
    with_options,
)
from rulewright.cli.overwrite import ForceFlag, check_rule_output
from rulewright.cli.parameters import DataFile, OutputFile, declare_option, declare_switch
from rulewright.cli.paths import check_output_path
from rulewright.cli.terminal import emit_text, fail_check, print_stderr, show_progress


def parse_compile_flags(
    method: Annotated[
        str | None, declare_option("NAME", f"The learner: {METHODS}. [default: list]")
    ] = None,
    reduce: Annotated[str | None, declare_option("NAME", REDUCE_HELP)] = None,
    keep: Annotated[
        Path | None, declare_option("RULES", "Carry over all but the target's rules.")
    ] = None,
    sample: Annotated[
        int | None, declare_option("N", "Sample size, for a Parquet directory.")
    ] = None,
) -> dict[str, Any]:
    return dict(locals())


@with_options(*TRAINING_GROUPS, parse_holdout_flags, parse_compile_flags)
def run_command(
    data: DataFile,
    output: OutputFile = None,
    force: ForceFlag = False,
    no_estimate: Annotated[
        bool, declare_switch("--no-estimate", "Skip the cross-validated estimate.")
    ] = False,
    **options: Any,
) -> None:
    """Learn a decision list, scorecard, tree or fuzzy rules.

    The result is a rule file. A summary and a cross-validated estimate go to standard error.

    $ rulewright compile loans.csv --target approved -o loans.rules
    $ rulewright compile loans.csv --target approved --method cart --max-rules 8
    """
    from rulewright.api.train.job import TrainingJob
    from rulewright.cli import summary

    check_output_path(output, data)
    hint = f"add --keep {output} to carry over its policies, examples and comments; or "
    check_rule_output(output, force, options.get("keep"), hint)
    with show_progress():
        job = TrainingJob.from_options(data, **options)
        compiled = job.run(with_estimate=not no_estimate)
    emit_text(compiled.engine.format_for_path(output), output)
    print_stderr(("" if output else "\n") + summary.format_compile_summary(job, compiled, output))
    if not no_estimate:
        print_stderr(summary.format_estimate(job, compiled.estimate))
    if warnings := summary.format_warnings(compiled):
        print_stderr(f"\n{warnings}")
    if compiled.failures:
        fail_check()
