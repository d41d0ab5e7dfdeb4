"""The session as the page shows it, and the preview of a save."""

from difflib import unified_diff
from itertools import islice

from rulewright.api.check import CheckProblem
from rulewright.api.diff.diff import diff
from rulewright.core.errors import RuleFileError
from rulewright.ruleset import parse
from rulewright.ruleset.ast import Example
from rulewright.ruleset.natural_language import describe_label
from rulewright.runtime.records import to_json_record
from rulewright.workbench.comparison import compare_scores, list_output_changes
from rulewright.workbench.evaluation import Evaluation
from rulewright.workbench.payload import Json, serialize_error
from rulewright.workbench.rule_views import describe_block, describe_definitions
from rulewright.workbench.session import Session
from rulewright.workbench.variables import Scope

_MAX_FINDINGS = 200


def describe_session(session: Session) -> Json:
    current, baseline = session.evaluate_current(), session.evaluate_baseline()
    ruleset, run, table = current.engine.ruleset, current.run, session.table
    scope = Scope(current, table)
    return {
        "revision": session.revision,
        "file_name": session.document.path.name,
        "table": table and {"name": table.name, "row_count": table.row_count},
        "table_error": current.error and serialize_error(current.error),
        "absent_inputs": run.encoding.absent_names if run else [],
        "draft_error": session.draft_error and serialize_error(session.draft_error),
        "notice": session.notice,
        "is_dirty": session.is_dirty,
        "is_changed_on_disk": session.is_changed_on_disk,
        "is_rewritable": session.is_rewritable,
        "can_undo": bool(session.history.undo_stack),
        "can_redo": bool(session.history.redo_stack),
        "recounts": session.recounts,
        "compares_with_saved": session.compares_with_saved,
        "text": session.history.current.text,
        "text_error": _find_text_error(session),
        "answer": ruleset.answer.name,
        "blocks": [describe_block(block, scope, session.saved.ruleset) for block in ruleset.blocks],
        "closing_definitions": describe_definitions(ruleset, len(ruleset.blocks)),
        "examples": list(map(_describe_example, ruleset.examples)),
        "scores": compare_scores(baseline.run, run) if run else [],
        "changes": list(list_output_changes(baseline.run, run)) if run else [],
        "size": {"before": _describe_size(baseline), "after": _describe_size(current)},
    }


def _find_text_error(session: Session) -> Json | None:
    try:
        if not session.history.current.is_valid:
            parse(session.history.current.text)
    except RuleFileError as error:
        return serialize_error(error)
    return None


def _describe_size(evaluation: Evaluation) -> Json:
    size = evaluation.engine.ruleset.size
    return {"rule_count": size.rules, "condition_count": size.conditions}


def _describe_example(example: Example) -> Json:
    return {
        "title": example.title,
        "record": to_json_record(dict(example.record)),
        "gives": ", ".join(f"{name}: {describe_label(value)}" for name, value in example.gives),
    }


def describe_findings(evaluation: Evaluation) -> Json:
    def serialize(problems: tuple[CheckProblem, ...]) -> list[Json]:
        return [problem.to_dict() for problem in problems[:_MAX_FINDINGS]]

    result = evaluation.check_result
    return {
        "problems": serialize(result.problems),
        "notes": serialize(result.notes),
        "problem_count": len(result.problems),
        "note_count": len(result.notes),
    }


def describe_save(session: Session) -> Json:
    """What saving would write, against the text on disk."""
    session.check_text_is_valid()
    evaluation = session.evaluate_for_saving()
    old_text = session.document.read_rule_text() or session.saved.text
    lines = unified_diff(old_text.split("\n"), evaluation.engine.text.split("\n"), lineterm="", n=2)
    labels = evaluation.run.labels if evaluation.run else {}
    notes = [note for table in labels.values() for note in table.notes]
    return {
        "revision": session.revision,
        "text": evaluation.engine.text,
        "diff": list(islice(lines, 2, None)),  # Without the file header.
        "changes": [
            {"what": change.what, "name": change.name, "how": change.how}
            for change in diff(session.saved, evaluation.engine).changes
        ],
        "labeled_blocks": list(labels),
        "notes": list(dict.fromkeys(notes)) if session.recounts else [],
        "outputs": _list_saved_changes(session, evaluation),
    }


def _list_saved_changes(session: Session, evaluation: Evaluation) -> list[Json]:
    run = evaluation.run
    return list(list_output_changes(session.evaluate_saved().run, run)) if run else []
