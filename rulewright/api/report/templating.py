"""The Jinja environment of the report and the server. It has no other imports."""

import jinja2


def create_environment(*packages: str) -> jinja2.Environment:
    """Load each template from the first of `packages` that has it, with autoescaping."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
