import math
from datetime import date, time
from enum import StrEnum
from typing import Annotated, Any

from rulewright.cli.options import REDUCE_HELP, TRAINING_GROUPS, TREE_METHODS, with_options
from rulewright.cli.overwrite import check_result_output
from rulewright.cli.parameters import AsJson, DataFile, OutputFile, declare_option
from rulewright.cli.terminal import emit_json, emit_text, print_notes, show_progress
from rulewright.core.errors import OptionError, quote_value


class DiagramFormat(StrEnum):
    DOT = "dot"
    MERMAID = "mermaid"


@with_options(*TRAINING_GROUPS)
def run_command(
    data: DataFile,
    method: Annotated[
        str | None,
        declare_option("NAME", f"One of {TREE_METHODS}, fuzzy-tree. [default: cart]"),
    ] = None,
    reduce: Annotated[str | None, declare_option("NAME", REDUCE_HELP)] = None,
    to: Annotated[
        DiagramFormat | None, declare_option("FORMAT", "Draw the tree: dot, mermaid.")
    ] = None,
    trace: Annotated[
        int | None, declare_option("NODE", "Score the splits at a node; the root is 1.")
    ] = None,
    output: OutputFile = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Grow a decision tree, and print, draw or trace it.

    It is the tree from which `compile` makes its rules, given the same method and options.

    $ rulewright tree loans.csv --target approved --max-depth 3
    $ rulewright tree loans.csv --target approved --to dot -o tree.dot
    """
    from rulewright.api.trees import grow
    from rulewright.induce.tree.rendering import format_trace_table

    if to and (as_json or trace is not None):
        message = f"--to cannot be combined with {'--json' if as_json else '--trace'}"
        raise OptionError(message, code="conflicting-options")
    check_result_output(output, to or ("json" if as_json else "text"), data)
    with show_progress():
        tree = grow(data, method=method, reduce=reduce, **options)
    print_notes(
        f"left out {quote_value(column)}: {reason}" for column, reason in tree.dropped.items()
    )
    print_notes(tree.notes)
    if as_json:
        result = tree.to_dict() if trace is None else _make_serializable(tree.trace(trace))
        emit_json(result, output)
    elif trace is not None:
        emit_text(f"{format_trace_table(tree.node(trace), tree.trace(trace))}\n", output)
    elif to:
        emit_text(tree.to_dot() if to == DiagramFormat.DOT else tree.to_mermaid(), output)
    else:
        emit_text(f"{tree}\n", output)


def _make_serializable(value: Any) -> Any:
    """Convert dates, times and non-finite floats, which JSON lacks, to strings."""
    if isinstance(value, dict):
        return {key: _make_serializable(item) for key, item in value.items()}
    is_non_finite = isinstance(value, float) and not math.isfinite(value)
    return str(value) if is_non_finite or isinstance(value, date | time) else value
