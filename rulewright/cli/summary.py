"""Format the summary of `compile`: column usage, rule set size and the held-out estimate."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from textwrap import fill

from rulewright.api.cross_validate import Estimate
from rulewright.api.train.job import CompileResult, TrainingJob
from rulewright.cli.options import TREE_METHODS
from rulewright.data.dataset import Variable
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.natural_language import describe_count
from rulewright.ruleset.syntax.printer import format_expression, format_text, format_value

_TITLE_WIDTH = 10
_LINE_WIDTH = 100
_MAX_LISTED_ITEMS = 10
_MAX_NOTES = 6


def format_compile_summary(
    job: TrainingJob, compiled: CompileResult, output_path: Path | None
) -> str:
    dataset, ruleset = job.prepared_data.dataset, compiled.engine.ruleset
    used = {i.name for i in ruleset.inputs} | ruleset.find_dependencies([dataset.target.name])
    used_or_dropped = used | {dropped.column for dropped in ruleset.dropped}
    reasons = _group_names((dropped.because, dropped.column) for dropped in ruleset.dropped)
    dropped_rows = "".join(
        f"; dropped {count:,} {reason}" for count, reason in job.prepared_data.dropped_rows
    )
    notes = [*job.prepared_data.notes[:_MAX_NOTES], *compiled.notes]
    if (omitted_count := len(job.prepared_data.notes) - _MAX_NOTES) > 0:
        notes.insert(_MAX_NOTES, f"and {omitted_count} more of that kind")
    size = ruleset.size
    rules = (
        f"{describe_count(size.rules, 'rule')} with {describe_count(size.conditions, 'condition')}"
    )
    sections = {
        "Target": [_describe_target(dataset.target)],
        "Rows": [f"{len(dataset):,}{dropped_rows}"],
        "Used": _list_by_type(v for v in dataset.inputs if v.name in used) or ["no column"],
        "Derived": [
            f"{format_text(d.name)} = {format_expression(d.expression)}"
            for d in ruleset.definitions
            if d.name in used
        ],
        "Unused": _list_by_type(v for v in dataset.inputs if v.name not in used_or_dropped),
        "Dropped": [f"{_join_truncated(names)}: {reason}" for reason, names in reasons.items()],
        **_describe_scorecard(ruleset, job.config.method),
        "Notes": [*notes, *_describe_reduction(job, compiled)],
        "Rules": [
            f"{rules}, by {job.config.method}{f', saved to {output_path}' if output_path else ''}"
        ],
    }
    return "\n".join(
        line for title, lines in sections.items() for line in _format_section(title, lines)
    )


def _describe_reduction(job: TrainingJob, compiled: CompileResult) -> list[str]:
    """A textbook method gives another tree if feature selection withheld columns from it."""
    inputs = {variable.name for variable in job.prepared_data.dataset.inputs}
    names = [format_text(d.column) for d in compiled.engine.ruleset.dropped if d.column in inputs]
    if not names or job.config.method not in [*TREE_METHODS.split(", "), "c45-rules"]:
        return []
    return [
        f"the reduction took {_join_truncated(names)} from {job.config.method};"
        " --reduce none gives it every column"
    ]


def format_estimate(job: TrainingJob, estimate: Estimate | None) -> str:
    if estimate is None:
        return "\n".join(
            _format_section("Estimate", ["none, since one row leaves none to hold out"])
        )
    lines = str(estimate).splitlines()
    if job.previous:
        lines.append("for the learned rules alone, without what was kept")
    return "\n".join(_format_section("Estimate", lines))


def format_warnings(compiled: CompileResult) -> str:
    """Format warnings and failures, which are printed last to be visible."""
    sections = (
        _format_section("WARNING", compiled.warnings),
        _format_section("FAILED", compiled.failures),
    )
    return "\n".join(line for section in sections for line in section)


def _format_section(title: str, lines: Iterable[str]) -> Iterator[str]:
    for index, line in enumerate(lines):
        yield fill(
            line,
            _LINE_WIDTH,
            initial_indent=("" if index else title).ljust(_TITLE_WIDTH),
            subsequent_indent=" " * (_TITLE_WIDTH + 2),
            break_long_words=False,
            break_on_hyphens=False,
        )


def _describe_scorecard(ruleset: RuleSet, method: str) -> dict[str, list[str]]:
    if method != "woe-scorecard":
        return {}
    from rulewright.api.bin_table import find_bin_table

    if (table := find_bin_table(ruleset)) is None:
        return {}
    ranked = sorted(table.information_values.items(), key=lambda item: -item[1])
    values = [f"{format_text(name)} {iv:.3f}" for name, iv in ranked]
    pointer = "; `rulewright bins` shows the weights of evidence"
    return {
        "Scale": [table.describe_scale()],
        "IV": [_join_truncated(values) + pointer] if values else [],
    }


def _describe_target(target: Variable) -> str:
    if not (classes := target.type.values):
        return f"{format_text(target.name)}, a number"
    kind = "one class" if len(classes) == 1 else f"{len(classes)} classes"
    return f"{format_text(target.name)}, with {kind}: {_join_truncated(map(format_value, classes))}"


def _list_by_type(variables: Iterable[Variable]) -> list[str]:
    groups = _group_names((variable.type.kind, variable.name) for variable in variables)
    return [f"{kind}: {_join_truncated(names)}" for kind, names in groups.items()]


def _group_names(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, name in pairs:
        groups.setdefault(key, []).append(format_text(name))
    return groups


def _join_truncated(items: Iterable[str]) -> str:
    texts = list(items)
    if len(texts) <= _MAX_LISTED_ITEMS + 1:
        return ", ".join(texts)
    return f"{', '.join(texts[:_MAX_LISTED_ITEMS])} and {len(texts) - _MAX_LISTED_ITEMS:,} more"
