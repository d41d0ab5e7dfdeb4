"""Compare the current rules with a baseline: scores before and after, and changed rows."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from rulewright.api.diff.output_changes import RELATIVE_TOLERANCE
from rulewright.api.formatting import format_metric, format_percent
from rulewright.api.output_values import mask_differences, to_object_array
from rulewright.core.arrays import Array
from rulewright.ruleset.natural_language import describe_label
from rulewright.workbench.evaluation import BlockScores, TableRun
from rulewright.workbench.payload import Json

_MAX_TRANSITIONS = 3
_LOWER_IS_BETTER = ("Brier score", "Mean cost", "Mean error", "Root mean square error")


def mask_changed_rows(before: TableRun | None, after: TableRun, name: str) -> Array:
    if before is None or before is after or name not in before.outputs:
        return np.zeros(after.row_count, bool)
    return mask_differences(before.outputs[name], after.outputs[name], RELATIVE_TOLERANCE)


def compare_scores(before: TableRun | None, after: TableRun) -> list[Json]:
    """All metrics of the last labeled block, and the first metric of each earlier one."""
    scores = []
    for position, (name, block_scores) in enumerate(reversed(after.scores.items())):
        old_scores = before.scores.get(name) if before else None
        old_metrics = _select_metrics(old_scores) if old_scores else {}
        metrics = [item for item in _select_metrics(block_scores).items() if item[1] is not None]
        for title, new in metrics[: 1 if position else 3]:
            scores.append({"block": name} | _compare_metric(title, old_metrics.get(title), new))
    return scores


def _select_metrics(scores: BlockScores) -> dict[str, float | None]:
    if metrics := scores.metrics.classification:
        return {
            "Accuracy": metrics.accuracy,
            "Mean cost": metrics.mean_cost,
            "AUC": metrics.auc,
            "Brier score": metrics.brier,
        }
    errors = scores.metrics.regression
    assert errors is not None
    return {"Mean error": errors.mae, "Root mean square error": errors.rmse, "R²": errors.r2}


def _compare_metric(title: str, old: float | None, new: float | None) -> Json:
    def format_score(score: float | None) -> str | None:
        if score is None:
            return None
        if title in ("AUC", "Brier score", "R²"):
            return f"{score:.4f}"
        return format_percent(score) if title == "Accuracy" else format_metric(score)

    trend = None
    if old is not None and new is not None and not np.isclose(old, new, rtol=1e-9, atol=0):
        trend = "better" if (new < old) == (title in _LOWER_IS_BETTER) else "worse"
    return {"title": title, "before": format_score(old), "after": format_score(new), "trend": trend}


def list_output_changes(before: TableRun | None, after: TableRun) -> Iterator[Json]:
    """For each output that changes in some row: the row count and the commonest transitions."""
    for name in after.outputs:
        rows = np.flatnonzero(mask_changed_rows(before, after, name))
        if before is None or not rows.size:
            continue
        old, new = before.outputs[name][rows], after.outputs[name][rows]
        change: Json = {"name": name, "row_count": rows.size, "transitions": []}
        if after.engine.ruleset.types[name].is_discrete:
            pairs = Counter(zip(*(to_object_array(v).tolist() for v in (old, new)), strict=True))
            change["transitions"] = [
                {"before": describe_label(a), "after": describe_label(b), "row_count": row_count}
                for (a, b), row_count in pairs.most_common(_MAX_TRANSITIONS)
            ]
            if name in before.labels and name in after.labels:
                was_wrong, is_wrong = (
                    run.compute_errors(name)[rows] > 0 for run in (before, after)
                )
                change["corrected_count"] = int((was_wrong & ~is_wrong).sum())
                change["broken_count"] = int((is_wrong & ~was_wrong).sum())
        yield change
