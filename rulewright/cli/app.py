"""Assemble the commands into one Typer application."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from rulewright.cli.help import CliCommand, write_sections

COMMANDS = {
    "Learn": ["compile", "compare", "reduce", "tree"],
    "Inference": ["predict", "ask"],
    "Explain": ["explain", "whynot", "audit", "replay"],
    "Edit and check": ["edit", "check", "fmt", "recount", "bins", "cutoff", "diff", "evaluate"],
    "Deploy": ["report", "export", "serve", "monitor"],
}
_DESCRIPTION = """Interpretable machine learning and expert systems: learn a short rule file (a
knowledge base) from a table, run inference on it, and explain each decision.

Start with `rulewright compile DATA --target COL -o RULES`. Every command has a --help.
"""
_EPILOG = """Results go to standard output, and notes to standard error. The exit status is 0
on success, 1 if a check failed, and 2 for bad input.
"""


class _CommandGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = {
            title: [(name, self.commands[name].get_short_help_str(80)) for name in names]
            for title, names in COMMANDS.items()
        }
        write_sections(formatter, sections)


def _show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        typer.echo(f"rulewright {version('rulewright')}")
        raise typer.Exit


_VERSION_OPTION = typer.Option(
    "--version", callback=_show_version, help="Show the version and exit."
)


def _declare_global_options(version: Annotated[bool, _VERSION_OPTION] = False) -> None:
    """The application callback; it only declares `--version`."""


def create_cli(first_argument: str | None = None) -> typer.Typer:
    """If `first_argument` names a command, the other commands are not imported."""
    app = typer.Typer(
        cls=_CommandGroup,
        help=_DESCRIPTION,
        epilog=_EPILOG,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_declare_global_options)
    names = [name for names in COMMANDS.values() for name in names]
    for name in [first_argument] if first_argument in names else names:
        app.command(name, cls=CliCommand)(
            import_module(f"rulewright.cli.commands.{name}").run_command
        )
    return app
