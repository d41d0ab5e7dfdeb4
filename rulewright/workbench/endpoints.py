"""The API's handlers. A command changes the session and returns its state; a query only reads."""

from collections.abc import Callable

from rulewright.runtime import Engine
from rulewright.workbench.edits import apply_edit
from rulewright.workbench.histograms import build_histograms
from rulewright.workbench.history import Version
from rulewright.workbench.locations import RuleLocation, find_block
from rulewright.workbench.payload import Json, Payload, build_request_error
from rulewright.workbench.records import describe_record, describe_why_not, read_labels, read_row
from rulewright.workbench.rows import list_rows
from rulewright.workbench.session import Session
from rulewright.workbench.state_view import describe_findings, describe_save, describe_session
from rulewright.workbench.suggestions import Suggester
from rulewright.workbench.variables import Scope

type Handler = Callable[[Session, Payload], Json]


def _create_command(mutate: Callable[[Session, Payload], None]) -> Handler:
    def handle(session: Session, payload: Payload) -> Json:
        with session.lock:
            with session.begin_transaction(payload.get("revision", int)):
                mutate(session, payload)
            return describe_session(session)

    return handle


def _capture_scope(session: Session) -> tuple[Engine, Scope]:
    """An immutable snapshot, so that a slow query does not hold the lock and delay an edit."""
    with session.lock:
        return session.engine, Scope(session.evaluate_current(), session.table)


def _edit_rules(session: Session, payload: Payload) -> None:
    session.check_text_is_valid()
    engine, scope = _capture_scope(session)
    edited = apply_edit(engine.ruleset, payload, scope)
    session.history.push(Version(edited, edited.text), payload.get("coalesce_key", str, ""))


def _set_options(session: Session, payload: Payload) -> None:
    session.recounts = payload.get("recounts", bool, session.recounts)
    session.compares_with_saved = payload.get(
        "compares_with_saved", bool, session.compares_with_saved
    )


def _get_state(session: Session, payload: Payload) -> Json:
    with session.lock:
        session.follow_disk()
        return describe_session(session)


def _preview_save(session: Session, payload: Payload) -> Json:
    with session.lock:
        return describe_save(session)


def _get_histograms(session: Session, payload: Payload) -> Json:
    _, scope = _capture_scope(session)
    return build_histograms(RuleLocation.find(scope.evaluation.engine.ruleset, payload), scope)


def _get_rows(session: Session, payload: Payload) -> Json:
    with session.lock:
        current, baseline = session.evaluate_current(), session.evaluate_baseline()
    return list_rows(current.require_run(), baseline.run, payload)


def _explain_record(session: Session, payload: Payload) -> Json:
    """Explain `record`, or else the 1-based `row` of the table."""
    evaluation = _capture_scope(session)[1].evaluation
    if "row" not in payload:
        return describe_record(evaluation.engine, payload.get("record", dict), {})
    run, index = evaluation.require_run(), payload.get("row", int) - 1
    if not 0 <= index < run.row_count:
        raise build_request_error(f"row must be from 1 to {run.row_count}")
    return describe_record(run.engine, read_row(run, index), read_labels(run, index))


def _suggest_edits(session: Session, payload: Payload) -> Json:
    """Conditions for `rule` if that is given, and else new rules for `block`."""
    engine, scope = _capture_scope(session)
    evaluated = scope.evaluation.engine.ruleset
    suggester = Suggester(engine.ruleset, find_block(evaluated, payload), scope, session.recounts)
    if "rule" in payload:
        suggestions = suggester.suggest_conditions(RuleLocation.find(evaluated, payload))
    else:
        suggestions = suggester.suggest_rules()
    return {"suggestions": suggestions, "is_constrained": suggester.is_constrained}


ENDPOINTS: dict[str, Handler] = {
    "edit": _create_command(_edit_rules),
    "text": _create_command(lambda session, p: session.set_text(p.get("text", str), "text")),
    "undo": _create_command(lambda session, _: session.history.undo()),
    "redo": _create_command(lambda session, _: session.history.redo()),
    "options": _create_command(_set_options),
    "save": _create_command(lambda session, _: session.save()),
    "merge": _create_command(lambda session, _: session.merge_with_disk()),
    "reload": _create_command(lambda session, _: session.load_from_disk()),
    "state": _get_state,
    "preview": _preview_save,
    "check": lambda session, _: describe_findings(_capture_scope(session)[1].evaluation),
    "histograms": _get_histograms,
    "rows": _get_rows,
    "explain": _explain_record,
    "why-not": lambda session, p: describe_why_not(_capture_scope(session)[1].evaluation.engine, p),
    "suggest": _suggest_edits,
}
