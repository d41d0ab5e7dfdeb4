from functools import partial
from pathlib import Path
from typing import Annotated, Any

from rulewright.cli.destination import resolve_destination
from rulewright.cli.options import parse_costs, parse_read_flags, split_names, with_options
from rulewright.cli.overwrite import ForceFlag
from rulewright.cli.parameters import (
    AsJson,
    DataFile,
    InPlace,
    LabelColumn,
    RepeatedValues,
    RulesFile,
    declare_option,
)
from rulewright.cli.terminal import emit_result, emit_text, print_notes, print_stderr
from rulewright.runtime import load

_criterion_flag = partial(
    declare_option, heading="Criterion (give one; two values add a refer band)"
)


def parse_cutoff_flags(
    acceptance_rate: Annotated[
        RepeatedValues, _criterion_flag("RATE,...", "The share of the rows to accept.")
    ] = None,
    precision: Annotated[
        RepeatedValues, _criterion_flag("RATE,...", "The least positive rate among declined rows.")
    ] = None,
    recall: Annotated[
        RepeatedValues, _criterion_flag("RATE,...", "The least share of positives to decline.")
    ] = None,
    threshold: Annotated[
        RepeatedValues, _criterion_flag("SCORE,...", "The cut-off itself.")
    ] = None,
    cost: Annotated[
        RepeatedValues, _criterion_flag("ACTUAL:DECIDED=N", "Error cost, if not 1. Repeatable.")
    ] = None,
    refer_cost: Annotated[
        float | None, _criterion_flag("N", "With --cost: the cost of referring a row.")
    ] = None,
    positive: Annotated[
        str | None, declare_option("CLASS", "The class to decline. [default: the bad or rarer one]")
    ] = None,
    name: Annotated[
        str | None, declare_option("NAME", "The new block's name. [default: decision]")
    ] = None,
    labels: Annotated[
        RepeatedValues, declare_option("NAME,...", "The bands' names, from best to worst.")
    ] = None,
) -> dict[str, Any]:
    return {
        "acceptance_rate": split_names(acceptance_rate),
        "precision": split_names(precision),
        "recall": split_names(recall),
        "threshold": split_names(threshold),
        "costs": parse_costs(cost),
        "refer_cost": refer_cost,
        "positive": positive,
        "name": name,
        "labels": split_names(labels),
    }


@with_options(parse_cutoff_flags, parse_read_flags)
def run_command(
    rules: RulesFile,
    data: DataFile,
    target: LabelColumn = None,
    output: Annotated[
        Path | None, declare_option("FILE", "Save the new rules to FILE.", "--output", "-o")
    ] = None,
    write: InPlace = False,
    force: ForceFlag = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Choose a cut-off, or accept, refer and decline bands.

    It shows the bands. With --write or --output, it adds them to the rules as a last block.

    $ rulewright cutoff card.rules loans.csv --acceptance-rate 0.7,0.8 --write
    $ rulewright cutoff card.rules loans.csv --cost bad:good=5
    """
    from rulewright.api.cutoff.choice import choose_cutoff

    destination = resolve_destination(rules, data, output, write, force)
    result = choose_cutoff(load(rules), data, target, **options)
    emit_result(result, as_json)
    if destination:
        emit_text(result.engine.format_for_path(destination), destination)
    print_notes(result.notes)
    print_stderr(
        f"Saved to {destination}." if destination else "Add --write to save these cut-offs."
    )
