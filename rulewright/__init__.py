"""Interpretable machine learning: learn a short rule file from a table, and run it anywhere.

    engine = rulewright.compile("loans.csv", target="approved")
    engine.save("loans.rules")
    rulewright.load("loans.rules").explain({"age": 31, "income": 42000})

Learn           compile, estimate, compare, RoughSets, grow, pruning_path, measure_stability
Run, explain    load, loads, Engine, read_table, read_for, decide_frame
Edit and check  check, recount, diff, evaluate, count_rule_support, apply_rule_counts
Scorecards      tabulate_bins, choose_cutoff
Deploy          report, export, monitor
scikit-learn    RuleClassifier, RuleRegressor, RoughSetSelector, from_sklearn
Dask            decide_partitions, recount_partitions

`help(rulewright.compile)` lists the options. Every error is a `RulewrightError`, and every
warning a `RulewrightWarning`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rulewright.api.bin_table import tabulate_bins as tabulate_bins
    from rulewright.api.check import check as check
    from rulewright.api.compare import compare as compare
    from rulewright.api.cross_validate import Estimate as Estimate
    from rulewright.api.cutoff.choice import choose_cutoff as choose_cutoff
    from rulewright.api.diff.diff import diff as diff
    from rulewright.api.distributed.counting import recount_partitions as recount_partitions
    from rulewright.api.distributed.scoring import decide_partitions as decide_partitions
    from rulewright.api.evaluate.evaluate import evaluate as evaluate
    from rulewright.api.evaluate.rule_counts import count_rule_support as count_rule_support
    from rulewright.api.monitor.monitor import monitor as monitor
    from rulewright.api.predict import decide_frame as decide_frame
    from rulewright.api.pruning_path import pruning_path as pruning_path
    from rulewright.api.recount import apply_rule_counts as apply_rule_counts
    from rulewright.api.recount import recount as recount
    from rulewright.api.report.page import report as report
    from rulewright.api.rough_sets import RoughSets as RoughSets
    from rulewright.api.stability import measure_stability as measure_stability
    from rulewright.api.train.compiler import compile as compile
    from rulewright.api.train.compiler import estimate as estimate
    from rulewright.api.trees import grow as grow
    from rulewright.core.errors import RulewrightWarning as RulewrightWarning
    from rulewright.data.reading import read_for as read_for
    from rulewright.data.reading import read_table as read_table
    from rulewright.estimators import RoughSetSelector as RoughSetSelector
    from rulewright.estimators import RuleClassifier as RuleClassifier
    from rulewright.estimators import RuleRegressor as RuleRegressor
    from rulewright.estimators import from_sklearn as from_sklearn
    from rulewright.induce.tree.hunt import Hunt as Hunt
    from rulewright.ruleset import RulewrightError as RulewrightError
    from rulewright.ruleset.export import ExportError as ExportError
    from rulewright.ruleset.export import export as export
    from rulewright.runtime import Engine as Engine
    from rulewright.runtime import load as load
    from rulewright.runtime import loads as loads

# Exports are imported lazily, so that a program that only runs rules never imports the learners.
_EXPORT_MODULES = {
    "Engine": "runtime",
    "Estimate": "api.cross_validate",
    "ExportError": "ruleset.export",
    "Hunt": "induce.tree.hunt",
    "RoughSetSelector": "estimators",
    "RoughSets": "api.rough_sets",
    "RuleClassifier": "estimators",
    "RuleRegressor": "estimators",
    "RulewrightError": "ruleset",
    "RulewrightWarning": "core.errors",
    "apply_rule_counts": "api.recount",
    "count_rule_support": "api.evaluate.rule_counts",
    "check": "api.check",
    "choose_cutoff": "api.cutoff.choice",
    "compare": "api.compare",
    "compile": "api.train.compiler",
    "decide_frame": "api.predict",
    "decide_partitions": "api.distributed.scoring",
    "diff": "api.diff.diff",
    "estimate": "api.train.compiler",
    "evaluate": "api.evaluate.evaluate",
    "export": "ruleset.export",
    "from_sklearn": "estimators",
    "grow": "api.trees",
    "load": "runtime",
    "loads": "runtime",
    "measure_stability": "api.stability",
    "monitor": "api.monitor.monitor",
    "pruning_path": "api.pruning_path",
    "read_for": "data.reading",
    "read_table": "data.reading",
    "recount": "api.recount",
    "recount_partitions": "api.distributed.counting",
    "report": "api.report.page",
    "tabulate_bins": "api.bin_table",
}


def __getattr__(name: str) -> Any:
    if name == "__all__":  # Without it, `help` omits names defined in other modules.
        return __dir__()
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module 'rulewright' has no attribute {name!r}")
    try:
        return getattr(import_module(f"rulewright.{_EXPORT_MODULES[name]}"), name)
    except ModuleNotFoundError as error:
        from rulewright.core.errors import build_missing_dependency_error

        raise build_missing_dependency_error(f"rulewright.{name}", error) from error


def __dir__() -> list[str]:
    # `help` fetches every name listed here. The estimators need an extra, and rulewright-runtime
    # has only some of the packages.
    from importlib.util import find_spec

    return [
        name
        for name, module in _EXPORT_MODULES.items()
        if find_spec(f"rulewright.{module.partition('.')[0]}")
        and (module != "estimators" or find_spec("sklearn"))
    ]
