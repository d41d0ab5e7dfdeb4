"""The HTML pages: a form for a whole record, and a consultation. They use no JavaScript."""

import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from starlette.responses import HTMLResponse

from rulewright.api.report import templating
from rulewright.core.errors import RecordError, RulewrightError, quote_value
from rulewright.ruleset.ast import Value
from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import Engine
from rulewright.server.handlers import Result, build_consultation_result

# From the engine, the posted body if any, and the reason why the last edit was rejected if any.
type Renderer = Callable[[Engine, bytes | None, str | None], Result[HTMLResponse]]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    # With `no-store`, Back to the response of a POST is a browser error.
    "Cache-Control": "private, no-cache",
}
_HTML_INPUT_TYPES = {"date": "date", "time": "time", "datetime": "datetime-local"}
_TEMPLATES = templating.create_environment("rulewright.server", "rulewright.api.report")


def render_form(
    engine: Engine, body: bytes | None, problem: str | None = None
) -> Result[HTMLResponse]:
    """Render the form. For a posted `body`, add the explanation or every validation error."""
    record, errors = _parse_fields(engine, body)
    for name in () if body is None else engine.record_evaluator.input_names:
        if name not in record:  # The rules were reloaded after the form was sent.
            message = f"{quote_value(name)} was not submitted"
            hint = "fill it in, or leave it empty, and decide again."
            errors[name] = RecordError(message, hint, code="unknown-column")
    explanation = None if body is None or errors else engine.explain(record)
    response = _render_page(
        "form.html",
        422 if errors else 200,
        engine=engine,
        problem=problem,
        record=record,
        errors=errors,
        explanation=explanation,
    )
    return Result(response, [record], [explanation.decision]) if explanation else Result(response)


def render_consultation(
    engine: Engine, body: bytes | None, problem: str | None = None
) -> Result[HTMLResponse]:
    """Render the next question, or the decision. Hidden fields hold the earlier answers."""
    record, errors = _parse_fields(engine, body)
    answers = {name: text for name, text in record.items() if name not in errors}
    consultation = engine.ask(answers)
    response = _render_page(
        "consultation.html",
        422 if errors else 200,
        engine=engine,
        problem=problem,
        record=record,
        errors=errors,
        answers=answers,
        consultation=consultation,
    )
    return build_consultation_result(response, consultation)


def render_index(rulesets: Mapping[str, Mapping[str, Any]]) -> HTMLResponse:
    return _render_page("index.html", 200, rulesets=rulesets)


def render_unavailable(engine: Engine, error: RulewrightError) -> HTMLResponse:
    return _render_page("unavailable.html", 503, engine=engine, problem=None, error=error)


def _parse_fields(
    engine: Engine, body: bytes | None
) -> tuple[dict[str, str], dict[str, RecordError]]:
    """The text of each submitted input, in the order submitted, and the errors by name."""
    evaluator = engine.record_evaluator
    parsers = dict(zip(evaluator.input_names, evaluator.parsers, strict=True))
    fields = parse_qsl((body or b"").decode(errors="replace"), keep_blank_values=True)
    record, errors = {name: text for name, text in fields if name in parsers}, {}
    for name, text in record.items():
        try:
            if parsers[name](text) in (math.inf, -math.inf):
                message = f"{quote_value(name)} needs a finite number, not {quote_value(text)}"
                errors[name] = RecordError(message, code="invalid-value")
        except RecordError as error:
            errors[name] = error
    return record, errors


def _render_page(template_name: str, status: int, **context: Any) -> HTMLResponse:
    html = _TEMPLATES.get_template(template_name).render(
        format_option=_format_option,
        format_output=_format_output,
        format_value=format_value,
        html_input_types=_HTML_INPUT_TYPES,
        **context,
    )
    return HTMLResponse(html.encode(errors="replace"), status, _HEADERS)


def _format_output(value: Value | tuple[Value | None, ...] | None) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_format_output, value)) or "(empty)"
    if isinstance(value, float):  # No exponent, and too few digits to show rounding error.
        return f"{Decimal(f'{value:.15g}'):f}"
    return "missing" if value is None else _format_option(value)


def _format_option(value: Value) -> str:
    return value if isinstance(value, str) else format_value(value)


RENDERERS: dict[str, Renderer] = {"/": render_form, "/consultation": render_consultation}
