import sys
from textwrap import indent
from typing import Annotated

from rulewright.cli.parameters import AsJson, RepeatedValues, RulesFile, declare_argument
from rulewright.cli.records import parse_record
from rulewright.cli.terminal import emit_result, print_stderr
from rulewright.core.errors import RecordError, quote_value
from rulewright.runtime import load
from rulewright.runtime.input_parsing import normalize_text


def run_command(
    rules: RulesFile,
    args: Annotated[
        RepeatedValues, declare_argument("[name=value ...]", "Values known in advance.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run an expert system consultation on one record.

    It asks only for inputs that can still change the decision, then explains that decision.

    $ rulewright ask loans.rules
    $ rulewright ask loans.rules age=31
    """
    engine = load(rules)
    consultation = engine.ask(parse_record(engine, args or []))
    if consultation.question:
        print_stderr('Answer each question, or say "unknown", or ask "why?".')
    while question := consultation.question:
        print(question, end=" ", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            print_stderr("")
            message = f"the answers ended before {quote_value(question.name)} was given"
            raise RecordError(message, code="missing-input")
        if normalize_text(line) in {"why", "why?"}.difference(
            map(normalize_text, question.input.type.values)
        ):
            print_stderr(indent(question.why, "  "))
            continue
        try:
            consultation.answer(line.strip())
        except RecordError as error:
            print_stderr(indent(str(error), "  "))
    print_stderr("")
    emit_result(consultation, as_json)
