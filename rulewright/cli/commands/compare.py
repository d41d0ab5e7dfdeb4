from typing import Annotated, Any

from rulewright.cli.options import (
    METHODS,
    REDUCE_HELP,
    TRAINING_GROUPS,
    parse_holdout_flags,
    with_options,
)
from rulewright.cli.overwrite import check_result_output
from rulewright.cli.parameters import (
    AsJson,
    DataFile,
    OutputFile,
    PositiveClass,
    RepeatedValues,
    declare_option,
)
from rulewright.cli.terminal import emit_result, print_notes, show_progress


@with_options(*TRAINING_GROUPS, parse_holdout_flags)
def run_command(
    data: DataFile,
    method: Annotated[
        RepeatedValues,
        declare_option("NAME,...", f"The learner: {METHODS}. [default: all applicable]"),
    ] = None,
    reduce: Annotated[RepeatedValues, declare_option("NAME,...", REDUCE_HELP)] = None,
    test_folds: Annotated[
        int | None, declare_option("N", "Cross-validation folds. [default: 5]")
    ] = None,
    metric: Annotated[
        str | None, declare_option("NAME", "Rank by this, such as auc, gini, ks, log_loss or mae.")
    ] = None,
    positive: PositiveClass = None,
    output: OutputFile = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Cross-validate methods on a table: accuracy, size and time.

    Each method runs after each reduction, all on the same folds.

    $ rulewright compare loans.csv --target approved
    $ rulewright compare loans.csv --target approved --method list,cart,c45
    $ rulewright compare loans.csv --target approved --time applied --metric gini
    """
    from rulewright.api.compare import compare

    check_result_output(output, "json" if as_json else "text", data)
    with show_progress():
        comparison = compare(
            data,
            method=method,
            reduce=reduce,
            test_folds=test_folds,
            metric=metric,
            positive=positive,
            **options,
        )
    emit_result(comparison, as_json, output)
    print_notes(comparison.notes)
