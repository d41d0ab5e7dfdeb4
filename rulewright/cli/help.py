"""The layout of `--help`.

A command's docstring has a summary line, optional paragraphs, and examples that start with `$ `.
An option is listed under the heading in its `rich_help_panel`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

from rulewright.core.errors import OptionError

_MAX_NAME_WIDTH = 24


class CliCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Reject a repeated single-value option, of which Typer would use only the last."""
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            if (
                count > 1
                and isinstance(option, TyperOption)
                and not (option.multiple or option.is_flag)
            ):
                message = f"{option.opts[0]} is given {count} times"
                raise OptionError(message, "it takes one value.", code="conflicting-options")
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [str(p.metavar) for p in self.params if isinstance(p, TyperArgument)]
        # `--target` is optional to Typer where a config file can provide it.
        takes_config = any(p.name == "config" for p in self.params)
        required = [
            f"{p.opts[0]} {p.metavar}"
            for p in self.params
            if isinstance(p, TyperOption) and (p.required or (p.name == "target" and takes_config))
        ]
        return [*arguments, *required, "[OPTIONS]"]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        description, *examples = str(self.help).split("\n$ ")
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(description)
        with formatter.section("Examples" if len(examples) > 1 else "Example"):
            formatter.write("".join(f"  {example}\n" for example in examples))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            name, text = parameter.get_help_record(ctx) or ("", "")
            title = getattr(parameter, "rich_help_panel", None) or "Options"
            if isinstance(parameter, TyperArgument):  # Typer would add its Python type.
                title, name = "Arguments", str(parameter.metavar).strip("[]()")
                text = parameter.help or ""
            sections.setdefault(title, []).append((name, text))
        write_sections(formatter, sections)


def write_sections(formatter: Any, sections: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    """Write each section as a definition list; all share one name column width."""
    names = [name for rows in sections.values() for name, _ in rows]
    name_width = max(len(name) for name in names if len(name) <= _MAX_NAME_WIDTH)
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl(
                [(name.ljust(name_width), text) for name, text in rows], col_max=name_width
            )
