"""Arguments and options that several commands declare, as annotated types."""

from pathlib import Path
from typing import Annotated, Any

import typer


def declare_argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def declare_option(
    metavar: str, help: str, *names: str, heading: str | None = None, **settings: Any
) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=heading, **settings)


def declare_switch(name: str, help: str, *aliases: str) -> Any:
    return typer.Option(name, *aliases, help=help)


def _parse_output(path: Path | None) -> Path | None:
    return None if str(path) == "-" else path


RepeatedValues = list[str] | None
RulesFile = Annotated[Path, declare_argument("RULES", "A rule file.")]
DataFile = Annotated[
    Path, declare_argument("DATA", "A table: CSV, Excel, Parquet, JSON Lines or ARFF; - is stdin.")
]
OutputFile = Annotated[
    Path | None,
    declare_option(
        "FILE", "Write to FILE, not to stdout.", "--output", "-o", callback=_parse_output
    ),
]
InPlace = Annotated[bool, declare_switch("--write", "Rewrite RULES in place.", "-w")]
AsJson = Annotated[bool, declare_switch("--json", "Write JSON.")]
LabelColumn = Annotated[
    str | None,
    declare_option(
        "COL", "The label column, if named differently; or an earlier block.", "--target"
    ),
]
GroupColumns = Annotated[
    RepeatedValues,
    declare_option("COL,...", "Score each group or range, as in age=25,60. Repeatable.", "--by"),
]
PositiveClass = Annotated[
    str | None, declare_option("CLASS", "The class to rank, of two. [default: the rarer]")
]
