"""Parse one record from the command line: a row of a table, or `name=value` pairs."""

from typing import Annotated, Any

from rulewright.cli.parameters import declare_argument, declare_option
from rulewright.core.errors import OptionError, RecordError, format_suggestion, quote_value
from rulewright.runtime import Engine
from rulewright.runtime.input_parsing import normalize_text

RecordArgs = Annotated[
    list[str] | None,
    declare_argument(
        "(DATA --row N | name=value ...)",
        "The record: a row of a table, or a value for each input.",
    ),
]
RowNumber = Annotated[int | None, declare_option("N", "The row of DATA; the first is 1.", "--row")]


def read_record(
    engine: Engine, args: list[str] | None, row: int | None, **options: Any
) -> dict[str, Any]:
    """Read `row` of the table in `args` with the read `options`, or else parse `args` as pairs."""
    if row is None:
        if options:
            flag = next(iter(options)).replace("_", "-")
            message = f"--{flag} applies only to a table"
            raise OptionError(message, "give DATA --row N.", code="unsupported-option")
        return parse_record(engine, args or [])
    if not args or len(args) != 1:
        raise OptionError("--row needs one table, and no name=value pairs", code="invalid-option")
    from rulewright.data.reading import read_row

    return read_row(engine.ruleset, args[0], row, **options)


def parse_record(engine: Engine, args: list[str]) -> dict[str, Any]:
    names = [declaration.name for declaration in engine.ruleset.inputs]
    record: dict[str, Any] = {}
    for arg in args:
        # Take the longest match, because an input name may contain "=".
        name = max(
            (n for n in names if arg.startswith(f"{n}=")), key=len, default=arg.split("=")[0]
        )
        if name == arg:
            message = f"{quote_value(arg)} is not name=value"
            raise OptionError(message, "for a table's row, add --row N.", code="invalid-option")
        if normalize_text(name) not in map(normalize_text, names):
            hint = format_suggestion(name, names, "The inputs are")
            raise RecordError(
                f"unknown input {quote_value(name)}", hint, code="unknown-name", column=name
            )
        if name in record:
            raise RecordError(
                f"{quote_value(name)} is given twice", code="duplicate-column", column=name
            )
        record[name] = arg[len(name) + 1 :]
    return record
