from collections.abc import Iterator
from typing import Annotated, Any

from rulewright.cli.options import (
    parse_column_flags,
    parse_read_flags,
    parse_selection_flags,
    with_options,
)
from rulewright.cli.overwrite import check_result_output
from rulewright.cli.parameters import AsJson, DataFile, OutputFile, declare_option, declare_switch
from rulewright.cli.terminal import emit_json, emit_text, print_notes
from rulewright.ruleset.natural_language import describe_count
from rulewright.ruleset.syntax.printer import format_text, format_value

_OVERFITTING_NOTE = (
    "most equivalence classes are single rows, so an exact reduct may rest on chance. Try fewer"
    " --bins or an --epsilon; the default reduction of `compile` validates its choice."
)


@with_options(parse_column_flags, parse_selection_flags, parse_read_flags)
def run_command(
    data: DataFile,
    model: Annotated[
        str | None,
        declare_option("NAME", "The rough-set model: pawlak, bdtrs, mpbrs. [default: pawlak]"),
    ] = None,
    bins: Annotated[
        str | None,
        declare_option("HOW|N", "Discretization: auto, mdl, none, or a count. [default: auto]"),
    ] = None,
    all_reducts: Annotated[
        bool, declare_switch("--all", "List all reducts, up to the limit.")
    ] = False,
    limit: Annotated[int, declare_option("N", "Maximum reducts to list.")] = 100,
    output: OutputFile = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Select features by rough-set attribute reduction.

    It reports a reduct (a minimal set of columns that discerns the classes as well as all columns
    do), the core, and each column's significance.

    $ rulewright reduce loans.csv --target approved
    $ rulewright reduce loans.csv --target approved --model mpbrs --all
    """
    from rulewright.api.rough_sets import RoughSets

    check_result_output(output, "json" if as_json else "text", data)
    if bins is not None:
        options["bins"] = int(bins) if str(bins).isdecimal() else bins
    options["model"] = model
    rough_sets = RoughSets(data, **options)
    sizes, reduct, prepared = rough_sets.block_sizes(), rough_sets.reduct(), rough_sets.prepared
    result = {
        "model": rough_sets.model,
        "rows": int(sizes.sum()),
        "blocks": len(sizes),
        "consistency": rough_sets.consistency(),
        "significance": rough_sets.significance(),
        "quality_significance": rough_sets.quality_significance(),
        "cuts": {name: list(map(_serialize_cut, cuts)) for name, cuts in rough_sets.cuts().items()},
        "core": rough_sets.core(),
        "reduct": reduct,
        "quality": rough_sets.quality(reduct),
        "dropped": {dropped.column: dropped.because for dropped in prepared.dataset.dropped},
    }
    if all_reducts:
        result["reducts"], result["complete"] = rough_sets.reducts(limit)
    if as_json:
        emit_json(result, output)
    else:
        emit_text("".join(f"{line.rstrip()}\n" for line in _format_result(result)), output)
    print_notes(
        f"dropped {describe_count(count, 'row')} {reason}"
        for count, reason in prepared.dropped_rows
    )
    print_notes(prepared.notes)
    if 2 * (sizes == 1).sum() > len(sizes):
        print_notes([_OVERFITTING_NOTE])


def _format_result(result: dict[str, Any]) -> Iterator[str]:
    yield f"Model        {result['model']}"
    classes = f"{result['blocks']:,} equivalence class{'' if result['blocks'] == 1 else 'es'}"
    yield f"Rows         {result['rows']:,}, in {classes}"
    yield f"Consistency  {result['consistency']:.4f}"
    yield f"Core         {_format_columns(result['core'])}"
    yield f"Reduct       {_format_columns(result['reduct'])}"
    size = f"{len(result['reduct'])} of {describe_count(len(result['significance']), 'column')}"
    yield f"             {size}, with quality {result['quality']:.4f}"
    for index, (name, reason) in enumerate(result["dropped"].items()):
        yield f"{'' if index else 'Left out':<13}{format_text(name)}: {reason}"
    name_width = max([len("Column"), *(len(format_text(name)) for name in result["significance"])])
    yield f"\n{'Column':<{name_width}}  Significance  Quality lost  In      Cuts"
    for name, significance in result["significance"].items():
        formatted = "undefined" if significance is None else f"{significance:.4f}"
        role = "core" if name in result["core"] else "reduct" if name in result["reduct"] else ""
        cuts = ", ".join(map(str, result["cuts"].get(name, ())))
        quality_loss = result["quality_significance"][name]
        metrics = f"{formatted:>12}  {quality_loss:12.4f}"
        yield f"{format_text(name):<{name_width}}  {metrics}  {role:<6}  {cuts}"
    if "reducts" in result:
        suffix = "in all" if result["complete"] else "found before the limit; there may be more"
        yield f"\n{describe_count(len(result['reducts']), 'reduct')} {suffix}:"
        yield from (f"  {_format_columns(reduct)}" for reduct in result["reducts"])


def _format_columns(columns: tuple[str, ...]) -> str:
    return ", ".join(map(format_text, columns)) or "no column"


def _serialize_cut(cut: Any) -> float | str:
    return cut if isinstance(cut, float) else format_value(cut)
