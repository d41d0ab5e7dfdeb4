"""The training pipeline: binning, feature selection, fitting, calibration and provenance."""

import json
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rulewright.core.errors import OptionError, quote_value
from rulewright.data.dataset import Dataset
from rulewright.induce.calibration import MIN_CALIBRATED_ROWS, calibrate_block, cap_at_base_rate
from rulewright.induce.feature_selection.selector import FeatureSelector
from rulewright.induce.group_expansion import expand_groups
from rulewright.induce.learner import FitResult, Learner
from rulewright.induce.preprocessing.binned_dataset import BinnedDataset, bin_dataset
from rulewright.induce.preprocessing.duplicates import merge_duplicates
from rulewright.induce.preprocessing.fixed_bins import (
    CutColumn,
    Cuts,
    Groups,
    fix_bins,
)
from rulewright.induce.preprocessing.target import Costs, Priors, Target
from rulewright.induce.registry import DEFAULT_METHOD, build_option_error, create_learner
from rulewright.induce.statistics import MIN_TESTED_ROWS, count_supports
from rulewright.ruleset.ast import FORMAT, Block, Dropped, Input, Rule, RuleSet, Value
from rulewright.ruleset.fingerprint import update_fingerprint

if TYPE_CHECKING:
    from rulewright.induce.derivation.learned_values import LearnedValues


@dataclass(frozen=True)
class TrainingConfig:
    """All inputs of training except the data."""

    method: str = DEFAULT_METHOD
    reduce: str = "auto"
    seed: int = 0
    costs: Costs | None = None
    priors: Priors | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # Specific to `method`.
    keep_columns: Collection[str] = ()
    column_costs: Mapping[str, float] | None = None
    epsilon: float | None = None
    cuts: Cuts | None = None
    category_groups: Groups | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            message = (
                f"invalid seed: expected an integer of at least 0, got {quote_value(self.seed)}"
            )
            raise OptionError(message, code="invalid-option")
        self.build_selector()
        method = self.build_learner()
        for option in ("costs", "priors"):
            if getattr(self, option) is not None and option not in method.capabilities:
                raise build_option_error(option, self.method)
        if self.cuts and self.method.startswith("fuzzy"):
            message = f'the option "cuts" does not apply to {self.method}'
            raise OptionError(message, "its boundaries are fuzzy terms.", code="unsupported-option")

    def build_learner(self) -> Learner:
        return create_learner(self.method, self.options)

    def build_selector(self) -> FeatureSelector:
        return FeatureSelector(self.reduce, self.keep_columns, self.column_costs, self.epsilon)

    def encode_dataset(self, dataset: Dataset) -> BinnedDataset:
        if not dataset.target.type.is_discrete:
            hint = "discretize it with target_bins, or name it in categorical."
            problem = f"needs classes, but {quote_value(dataset.target.name)} is a number"
            if "numbers" not in self.build_learner().capabilities:
                raise OptionError(f"{self.method} {problem}", hint, code="invalid-target")
            if self.costs is not None or self.priors is not None:
                option = "priors" if self.costs is None else "costs"
                raise OptionError(f"{option} {problem}", hint, code="unsupported-option")
        target = Target.from_dataset(dataset, self.costs, self.priors)
        self.build_learner().check_target(target)
        return fix_bins(
            bin_dataset(dataset, target), self.cuts, self.category_groups, self.keep_columns
        )


def reduce_dataset(
    table: BinnedDataset, config: TrainingConfig
) -> tuple[BinnedDataset, tuple[Dropped, ...]]:
    """Merge duplicate rows and select features. Also return the dropped columns."""
    return _select_features(merge_duplicates(table), config)


def _select_features(
    table: BinnedDataset, config: TrainingConfig
) -> tuple[BinnedDataset, tuple[Dropped, ...]]:
    learner = config.build_learner()
    if learner.selects_columns and config.reduce == "auto":
        return table, ()
    required = learner.get_required_columns() | {c.name for c in table.columns if c.is_required}
    reasons = config.build_selector().find_dropped_columns(table, config.seed, required)
    dropped = tuple(Dropped(table.columns[i].name, reason) for i, reason in reasons.items())
    return table.select_columns([i for i in range(len(table.columns)) if i not in reasons]), dropped


def learn_ruleset(
    dataset: Dataset,
    config: TrainingConfig,
    name: str | None = None,
    *,
    labels_only: bool = False,
    kept: RuleSet | None = None,
) -> RuleSet:
    """With `labels_only`, confidences are calibrated only where they can change a decision.

    `kept` is the rule file that is being relearned.
    """
    full_table, kept_rules = _prepare_relearning(config.encode_dataset(dataset), config, kept)
    merged_table = merge_duplicates(full_table)
    table, dropped = _select_features(merged_table, config)
    derived = _learn_derived_values(dataset, merged_table, dropped, config)
    if derived:
        table = derived.append_columns(table, merged_table)
        dropped = tuple(d for d in dropped if d.column not in derived.scope.types)
    result = config.build_learner().refit(table, config.seed, kept_rules)
    if table.target.classes and not (labels_only and result.block.by == "first"):
        result = replace(result, block=_calibrate_result(result, table, config))
    if len(table) < len(full_table):  # Support also counts the merged duplicates.
        counted_table = derived.append_columns(full_table, full_table) if derived else full_table
        result = replace(result, block=count_supports(_wrap_block(table, result), counted_table))
    ruleset = RuleSet(
        name or dataset.target.name,
        _build_inputs(table, result),
        (result.block,),
        compiled=_build_provenance(dataset, full_table, config),
        dropped=dataset.dropped + dropped,
        format=FORMAT,
    )
    ruleset = expand_groups(ruleset, table)
    ruleset = derived.declare_definitions(ruleset) if derived else ruleset
    return update_fingerprint(ruleset, result.block.name)


def _prepare_relearning(
    table: BinnedDataset, config: TrainingConfig, kept: RuleSet | None
) -> tuple[BinnedDataset, tuple[Rule, ...]]:
    """The rules of `kept` that the learner can reuse, and `table` with their columns required."""
    blocks = {block.name: block for block in kept.blocks} if kept else {}
    block = blocks.get(table.target.name)
    if not (block and block.by == "first" and config.build_learner().reuses_kept_rules):
        return table, ()
    names = replace(block, policies=()).names
    columns = [replace(c, is_required=True) if c.name in names else c for c in table.columns]
    return replace(table, columns=columns), block.rules


def _learn_derived_values(
    dataset: Dataset, table: BinnedDataset, dropped: tuple[Dropped, ...], config: TrainingConfig
) -> LearnedValues | None:
    learner = config.build_learner()
    if not getattr(learner, "auto_derive", False):
        return None
    from rulewright.induce.derivation.learned_values import learn_values

    # A formula could break the constraint on a required column, such as `monotone`.
    excluded_names = {*dataset.defined_names, *learner.get_required_columns()}
    excluded_names.update(c.name for c in table.columns if isinstance(c, CutColumn))
    if config.reduce != "auto":  # That tests columns, and can drop both terms of a difference.
        excluded_names.update(column.column for column in dropped)
    return learn_values(dataset, table, excluded_names, config.seed)


def _calibrate_result(result: FitResult, table: BinnedDataset, config: TrainingConfig) -> Block:
    block, method = result.block, config.build_learner()
    if len(table) < MIN_TESTED_ROWS or block.by == "score":
        return block
    if not block.rules:
        return cap_at_base_rate(block, table.target)
    if not method.needs_calibration or len(table) < MIN_CALIBRATED_ROWS:
        return block

    def refit(training: BinnedDataset) -> RuleSet:
        return _wrap_block(training, (result.refit_learner or method).fit(training, config.seed))

    return calibrate_block(block, table, refit, config.seed)


def _wrap_block(table: BinnedDataset, result: FitResult) -> RuleSet:
    return RuleSet(result.block.name, _build_inputs(table, result), (result.block,))


def _build_inputs(table: BinnedDataset, result: FitResult) -> tuple[Input, ...]:
    used_names = result.block.names
    return tuple(
        Input(column.name, column.type, terms=result.terms.get(column.name, ()), optional=True)
        for column in table.columns
        if column.name in used_names
    )


def _build_provenance(
    dataset: Dataset, table: BinnedDataset, config: TrainingConfig
) -> tuple[tuple[str, Value], ...]:
    options = dict(config.options)
    terms = options.get("terms")
    if isinstance(terms, Mapping) and not all(isinstance(count, int) for count in terms.values()):
        options["terms"] = "given"  # The rule file declares them.
    settings = {
        "method": config.method,
        "reduce": config.reduce,
        "keep_columns": sorted(map(str, config.keep_columns)) or None,
        "column_costs": config.column_costs,
        "epsilon": config.epsilon,
        "cuts": config.cuts,
        "category_groups": config.category_groups,
        "seed": config.seed,
        **dict(sorted(options.items())),
        "priors": config.priors,
        "weight": dataset.weighted_by,
        "target_bins": list(dataset.target_cuts) or None,
        "rows": len(dataset),
        "data": _compute_checksum(table),
    }
    return tuple((key, _to_value(value)) for key, value in settings.items() if value is not None)


def _to_value(value: object) -> Value:
    """Convert a setting to a rule-file value. Collections become JSON text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int | float):
        return value
    serializable = {str(k): v for k, v in value.items()} if isinstance(value, Mapping) else value
    return json.dumps(serializable, default=_to_json_value, ensure_ascii=False)


def _to_json_value(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _compute_checksum(table: BinnedDataset) -> str:
    """A non-cryptographic checksum (CRC-32) of the binned table."""
    checksum = zlib.crc32(table.target.weights.data, zlib.crc32(table.target.values.data))
    for column in table.columns:
        checksum = zlib.crc32(ascii((column.name, column.type.values)).encode(), checksum)
        checksum = zlib.crc32(column.codes.data, zlib.crc32(column.highs.data, checksum))
    return f"{checksum:08x}"
