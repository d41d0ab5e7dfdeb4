import sys
from pathlib import Path
from typing import Annotated

from rulewright.cli.options import split_names
from rulewright.cli.overwrite import (
    ForceFlag,
    check_result_output,
    check_rule_output,
    is_outdated_export,
)
from rulewright.cli.parameters import (
    OutputFile,
    RepeatedValues,
    RulesFile,
    declare_option,
    declare_switch,
)
from rulewright.cli.paths import check_output_path
from rulewright.cli.terminal import emit_text
from rulewright.core.atomic_write import translate_write_errors
from rulewright.core.errors import OptionError
from rulewright.core.file_formats import RULE_FORMATS, check_suffix
from rulewright.runtime import load

_DECLARATION_SUFFIXES = {".js": ".d.ts", ".mjs": ".d.mts"}


def run_command(
    rules: RulesFile,
    to: Annotated[
        str,
        declare_option(
            "FORMAT", "python, javascript, typescript, sql, json, yaml, pmml, xlsx, dmn."
        ),
    ],
    output: OutputFile = None,
    dialect: Annotated[
        str | None,
        declare_option(
            "NAME", "For sql: sqlite, duckdb, postgresql, mysql, spark. [default: sqlite]"
        ),
    ] = None,
    table: Annotated[
        str | None, declare_option("NAME", "For sql: the table to read. [default: records]")
    ] = None,
    carry: Annotated[
        RepeatedValues, declare_option("COL,...", "For sql: return these columns, not the inputs.")
    ] = None,
    reasons: Annotated[
        int | None,
        declare_option(
            "N", "For sql and pmml: return N reasons. [default: 4 with codes or a score]"
        ),
    ] = None,
    no_explain: Annotated[
        bool, declare_switch("--no-explain", "For python and javascript: leave out `explain`.")
    ] = False,
    force: ForceFlag = False,
) -> None:
    """Write a rule file as code, a query, a document or a workbook.

    Every export makes the same decisions as the rule file. A JavaScript module gets its
    TypeScript declarations beside it.

    $ rulewright export loans.rules --to python -o loans.py
    $ rulewright export loans.rules --to sql --dialect postgresql --carry id
    """
    from rulewright.ruleset.export import FORMATS, export

    if to == "xlsx" and output is None and sys.stdout.isatty():
        message = "a workbook is binary, and cannot be written to a terminal"
        raise OptionError(message, "add --output rules.xlsx.", code="invalid-option")
    check_output_path(output, rules)
    if to in FORMATS and to in RULE_FORMATS:
        check_suffix(output, to)
        check_rule_output(output, force or is_outdated_export(output, rules), rules)
    elif to in FORMATS:
        check_result_output(output, to)
    declarations = _locate_declarations(output, force) if to == "javascript" else None
    engine, explain = load(rules), False if no_explain else None
    columns = split_names(carry)
    emit_text(
        export(
            engine,
            to,
            dialect=dialect,
            table=table,
            carry=columns,
            reasons=reasons,
            explain=explain,
        ),
        output,
    )
    if declarations:
        emit_text(export(engine, "typescript", explain=explain), declarations)


def _locate_declarations(module: Path | None, force: bool) -> Path | None:
    """The path at which TypeScript looks for the declarations of `module`, if there is one."""
    from rulewright.ruleset.backends.typescript import HEADER

    if module is None or module.suffix not in _DECLARATION_SUFFIXES:
        return None
    path = module.with_suffix(_DECLARATION_SUFFIXES[module.suffix])
    check_output_path(path)
    with translate_write_errors(path):
        is_hand_written = path.is_file() and not path.read_bytes().startswith(HEADER.encode())
    if is_hand_written and not force:
        message = f"{path} was not exported by rulewright, and its content would be lost"
        raise OptionError(message, "add --force to replace it.", code="output-conflict")
    return path
