"""Validate the training options, read and type the table, and run the training job."""

import math
import os
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from rulewright.api.cross_validate import Estimate, encode_inputs, start_estimate
from rulewright.api.evaluate.training_rows import build_sketch
from rulewright.api.holdout import Holdout, HoldoutOptions
from rulewright.api.outcome_counts import record_outcome_counts, sample_row_indices
from rulewright.api.train.config import merge_config_file
from rulewright.core.errors import (
    DataError,
    OptionError,
    RecordError,
    RulewrightWarning,
    quote_value,
)
from rulewright.data.dataset import TIME_KINDS, Dataset
from rulewright.data.partitions import is_partitioned
from rulewright.data.read_options import ReadOptions
from rulewright.data.reading import read_table
from rulewright.data.schema import (
    BALANCED,
    ColumnOptions,
    PreparedDataset,
    check_balanceable,
    is_balanced,
    prepare_dataset,
    resolve_column_name,
)
from rulewright.data.target_leakage import describe_leaks, find_leaking_inputs, summarize_leaks
from rulewright.induce.pipeline import TrainingConfig, learn_ruleset
from rulewright.induce.registry import DEFAULT_METHOD, check_options, get_option_names
from rulewright.ruleset.ast import Dropped, RuleSet, Value
from rulewright.ruleset.checksum import add_checksum, add_header_entries, is_compiler_output
from rulewright.ruleset.fingerprint import update_fingerprint
from rulewright.ruleset.ir.hit_policies import find_scored_class, get_hit_policy
from rulewright.ruleset.natural_language import describe_count
from rulewright.ruleset.syntax.size_checks import check_limits
from rulewright.runtime import Engine, load
from rulewright.runtime.input_parsing import get_range

if TYPE_CHECKING:
    from rulewright.api.distributed.sampling import StratifiedSample

_PACKAGE_DIRECTORY = f"{Path(__file__).parents[2]}{os.sep}"


class CompileResult(NamedTuple):
    engine: Engine
    notes: tuple[str, ...] = ()  # What was kept of the previous file.
    failures: tuple[str, ...] = ()  # The kept examples that now fail.
    warnings: tuple[str, ...] = ()  # Possible target leaks, and what could not be kept.
    estimate: Estimate | None = None


class PreviousRules(NamedTuple):
    """The rule file of the `keep` option, and the table on which the merged rules are counted."""

    ruleset: RuleSet
    frame: Any
    read_options: Mapping[str, Any]


@dataclass(frozen=True)
class TrainingJob:
    """A typed table and the configuration to train on it."""

    prepared_data: PreparedDataset
    config: TrainingConfig
    name: str | None = None
    previous: PreviousRules | None = None
    sample: StratifiedSample | None = None  # Set for a partitioned table.
    holdout: Holdout = field(default_factory=Holdout)

    @staticmethod
    def from_options(data: Any, target: str | None = None, **options: Any) -> TrainingJob:
        job = TrainingRequest(data, {**options, "target": target}).create_job()
        # Arrow's pool would retain the file's raw text, which is larger than the dataset.
        pa.default_memory_pool().release_unused()
        return job

    def run(self, with_estimate: bool = False) -> CompileResult:
        """Learn the rules, and record in their header the warnings and the estimate."""
        dataset = self.prepared_data.dataset
        context = start_estimate(self.prepared_data, self.config, self.holdout)
        with (
            context
            if with_estimate or self.holdout.test is not None
            else nullcontext() as wait_for_estimate
        ):
            compiled = self._fit()
            estimate = wait_for_estimate() if wait_for_estimate else None
        engine, target = compiled.engine, dataset.target.name
        if self.sample and not self.sample.is_full_table:
            engine = _check_loadable(self.sample.recount_full_table(engine, target))
        leaks = find_leaking_inputs(dataset)
        entries: dict[str, Value] = {"warning": summarize_leaks(leaks)} if leaks else {}
        if estimate:
            entries["estimate"] = "; ".join(str(estimate).splitlines())
        if self.previous and not is_compiler_output(self.previous.ruleset):
            entries["kept"] = True
        entries |= build_sketch(
            _select_sketch_inputs(self.prepared_data, engine.ruleset), engine.ruleset
        )
        ruleset = add_header_entries(self._record_outcomes(engine), entries)
        return compiled._replace(
            engine=Engine(add_checksum(ruleset, target)),
            warnings=(*describe_leaks(leaks, target), *compiled.warnings),
            estimate=estimate,
        )

    def _record_outcomes(self, engine: Engine) -> RuleSet:
        """Unless the supports determine the outcome mix, or a stratified sample would skew it."""
        dataset, answer = self.prepared_data.dataset, engine.ruleset.answer
        hit_policy = get_hit_policy(answer)
        has_one_rule = hit_policy.is_ordered or hit_policy.is_exclusive
        is_determined = has_one_rule and answer.name == dataset.target.name
        is_sampled = self.sample and not self.sample.is_full_table
        if answer.type.is_discrete and not (
            is_determined or is_sampled or hit_policy.is_collecting
        ):
            with suppress(RecordError):  # A kept input may be absent, or reject training rows.
                rows = dataset.take(sample_row_indices(len(dataset)))
                return record_outcome_counts(engine, encode_inputs(engine, rows))
        return engine.ruleset

    def _fit(self) -> CompileResult:
        kept = self.previous.ruleset if self.previous else None
        ruleset = learn_ruleset(self.prepared_data.dataset, self.config, self.name, kept=kept)
        if derived := self.prepared_data.derived:
            ruleset = derived.declare_definitions(ruleset)
        if self.previous is None:
            if derived:
                ruleset = update_fingerprint(ruleset, ruleset.answer.name)
            return CompileResult(_check_loadable(Engine(ruleset)))
        from rulewright.api.merge.merge import merge_rulesets

        old, frame, read_options = self.previous
        undefined = derived.undefined if derived else frozenset()
        merged = merge_rulesets(old, ruleset, frame, undefined, **read_options)
        engine = _check_loadable(Engine(merged.ruleset))
        conflicts = _describe_input_conflicts(merged.ruleset, self.prepared_data.dataset)
        return CompileResult(
            engine, merged.notes[:1], merged.failures, (*merged.notes[1:], *conflicts)
        )

    def compile(self, with_estimate: bool = False) -> Engine:
        compiled = self.run(with_estimate)
        for message in (*compiled.warnings, *compiled.failures):
            warnings.warn(message, RulewrightWarning, skip_file_prefixes=(_PACKAGE_DIRECTORY,))
        return compiled.engine

    def estimate(self) -> Estimate | None:
        with start_estimate(self.prepared_data, self.config, self.holdout) as wait_for_estimate:
            return wait_for_estimate()


class TrainingRequest:
    """A table and its options. The table is read once, however many jobs are created."""

    def __init__(self, data: Any, options: Mapping[str, Any]) -> None:
        provided = merge_config_file(options)
        self.data, self.name = data, str(provided.pop("name")) if "name" in provided else None
        self.previous = _load_ruleset(provided.pop("keep", None))
        self.sample_rows = provided.pop("sample", None)
        self.read_options = _pop_options(provided, ReadOptions)
        self.holdout_options = HoldoutOptions(**_pop_options(provided, HoldoutOptions))
        self.schema_options = _pop_options(provided, ColumnOptions)
        self.common_options, self.method_options = _pop_options(provided, TrainingConfig), provided
        self._prepared_cache: dict[bool, PreparedDataset] = {}

    def create_job(self, method: str | None = None) -> TrainingJob:
        override: dict[str, Any] = {} if method is None else {"method": method}
        common_options = self.common_options | override
        method_options = self._resolve_method_options(common_options.get("method", DEFAULT_METHOD))
        config = TrainingConfig(**common_options, options=method_options)
        frame, sample = self._table
        balanced = is_balanced(self.schema_options.get("weight")) and BALANCED not in frame
        if balanced and config.priors is not None:
            message = "balanced weights and priors cannot both be given"
            raise OptionError(message, code="conflicting-options")
        # Balance through priors if the method accepts them, so that support counts rows.
        if as_priors := balanced and "priors" in config.build_learner().capabilities:
            config = replace(config, priors=BALANCED)
        prepared = self._prepare_data(as_priors)
        if balanced:
            check_balanceable(prepared.dataset.target)
        prepared = _drop_unconstrained_values(prepared, config.options.get("monotone") or ())
        holdout = self.holdout_options.create_holdout(
            frame, prepared.row_indices, self.read_options
        )
        if self.previous is None:
            return TrainingJob(prepared, config, self.name, None, sample, holdout)
        config = _inherit_terms(self.previous, config, prepared.dataset)
        config = _inherit_costs(self.previous, config, prepared.dataset)
        config = _inherit_scale(self.previous, config, prepared.dataset)
        previous = PreviousRules(self.previous, frame, self.read_options)
        return TrainingJob(prepared, config, self.name, previous, sample, holdout)

    def _resolve_method_options(self, method: str) -> dict[str, Any]:
        options, accepted = dict(self.method_options), get_option_names(method)
        if "min_support" in options and "min_support" not in accepted and "min_leaf" in accepted:
            if "min_leaf" in options:
                message = f"min_support sets min_leaf for {method}"
                raise OptionError(message, "give only one.", code="conflicting-options")
            options["min_leaf"] = self._to_row_count(options.pop("min_support"))
        check_options(method, options, _SHARED_OPTIONS)
        return options

    def _to_row_count(self, support: Any) -> int:
        """Convert `support`, a count or (below 1) a fraction of the table, to a row count."""
        if not isinstance(support, Real) or not 0 <= float(support) < math.inf:
            message = (
                f"invalid min_support: expected a number of at least 0, got {quote_value(support)}"
            )
            raise OptionError(message, code="invalid-option")
        rows = float(support) * (len(self._table[0]) if support < 1 else 1)
        return max(math.ceil(rows - 1e-9), 1)

    @cached_property
    def _table(self) -> tuple[Any, StratifiedSample | None]:
        """The training rows, which are a sample if the table is partitioned."""
        if "target" not in self.schema_options:
            hint = "name the column to predict: --target COL, or target= in Python."
            raise OptionError("there is no target", hint, code="missing-target")
        if is_partitioned(self.data):
            from rulewright.api.distributed.sampling import StratifiedSample

            target = self.schema_options["target"]
            seed = self.common_options.get("seed", TrainingConfig.seed)
            sample = StratifiedSample.draw(
                self.data, target, self.sample_rows, seed, self.read_options
            )
            return sample.frame, sample
        if self.sample_rows is not None:
            message = "sample applies only to a Dask DataFrame or a directory of Parquet files"
            raise OptionError(message, code="unsupported-option")
        return read_table(self.data, **self.read_options), None

    def _prepare_data(self, unweighted: bool) -> PreparedDataset:
        if unweighted not in self._prepared_cache:
            frame, sample = self._table
            options = self.schema_options
            schema = ColumnOptions(**(options | {"weight": None} if unweighted else options))
            keep_columns = self.common_options.get("keep_columns", ())
            schema = self.holdout_options.exclude_columns(schema, frame, keep_columns)
            if self.previous:
                from rulewright.api.merge.merge import check_target

                names = list(map(str, frame.columns))
                with suppress(DataError):  # `prepare_dataset` reports it, with more context.
                    schema = replace(
                        schema, target=resolve_column_name(schema.target, names, "target")
                    )
                check_target(self.previous, schema.target)
                schema = replace(schema, kept=self.previous)
            self._prepared_cache[unweighted] = (
                sample.prepare_data(schema, unweighted or "priors" in self.common_options)
                if sample
                else prepare_dataset(frame, schema, ReadOptions(**self.read_options))
            )
        return self._prepared_cache[unweighted]


def _drop_unconstrained_values(
    prepared: PreparedDataset, monotone: Collection[str]
) -> PreparedDataset:
    """Drop the derived values through which a rule could break a `monotone` constraint."""
    dataset, dropped = prepared.dataset, {}
    if prepared.derived is None:
        return prepared
    for name in (v.name for v in dataset.inputs if v.name not in monotone):
        if sources := prepared.derived.scope.find_dependencies([name]).intersection(monotone):
            reason = f"it could break the monotone constraint on {min(sources)}"
            dropped[name] = Dropped(name, reason)
    inputs = [variable for variable in dataset.inputs if variable.name not in dropped]
    dataset = replace(dataset, inputs=inputs, dropped=(*dataset.dropped, *dropped.values()))
    return replace(prepared, dataset=dataset)


def _check_loadable(engine: Engine) -> Engine:
    check_limits(engine.ruleset)
    return engine


def _select_sketch_inputs(prepared: PreparedDataset, ruleset: RuleSet) -> Dataset:
    """Only inputs that a later reader of the table encodes as training did."""
    excluded = {name for name, value_type in ruleset.types.items() if value_type.kind == "text"}
    excluded.update(v.name for v in (prepared.derived.variables if prepared.derived else ()))
    excluded.update(v.name for v in prepared.dataset.inputs if v.type.kind in TIME_KINDS)
    inputs = [variable for variable in prepared.dataset.inputs if variable.name not in excluded]
    return replace(prepared.dataset, inputs=inputs)


def _describe_input_conflicts(merged: RuleSet, dataset: Dataset) -> Iterator[str]:
    """Warn of training rows that the kept inputs of the learned block do not allow."""
    dependencies = merged.find_dependencies([dataset.target.name])
    inputs = {i.name: i for i in merged.inputs if i.name in dependencies}
    for variable in dataset.inputs:
        if (declaration := inputs.get(variable.name)) is None:
            continue
        name, (low, high) = quote_value(variable.name), get_range(declaration.type)
        if not declaration.optional and (count := int(variable.is_missing.sum())):
            yield (
                f"The required input {name} is missing in {describe_count(count, 'training row')}."
                " Such a row may get no decision, unless the input is declared `optional`."
            )
        if count := int(((variable.values < low) | (variable.values > high)).sum()):
            rows = describe_count(count, "training row")
            yield f"The input {name} is out of its range in {rows}."


def _list_option_names(options_class: Any) -> list[str]:
    return [f.name for f in fields(options_class) if f.name not in ("options", "kept")]


_SHARED_OPTIONS = ["name", "keep", "sample"]
_SHARED_OPTIONS += [
    name
    for cls in (ReadOptions, ColumnOptions, HoldoutOptions, TrainingConfig)
    for name in _list_option_names(cls)
]


def _pop_options(options: dict[str, Any], options_class: type) -> dict[str, Any]:
    """Remove and return the options that are fields of the dataclass `options_class`."""
    return {key: options.pop(key) for key in _list_option_names(options_class) if key in options}


def _inherit_terms(old: RuleSet, config: TrainingConfig, dataset: Dataset) -> TrainingConfig:
    """Give a fuzzy method the linguistic terms of `old`, unless `terms` is a count."""
    from rulewright.api.merge.merge import get_terms_by_input

    provided = config.options.get("terms", {})
    if "terms" not in get_option_names(config.method) or not isinstance(provided, Mapping):
        return config
    numeric = {v.name for v in dataset.inputs if v.type.kind in ("number", "integer")}
    terms = {name: terms for name, terms in get_terms_by_input(old).items() if name in numeric}
    options = {**config.options, "terms": {**terms, **provided}}
    return replace(config, options=options) if terms else config


def _inherit_costs(old: RuleSet, config: TrainingConfig, dataset: Dataset) -> TrainingConfig:
    """Learn with the old block's costs between the data's classes, unless `costs` is given."""
    classes = dataset.target.type.values
    costs = {
        (cost.actual, cost.decided): cost.amount
        for block in old.blocks
        for cost in block.costs
        if block.name == dataset.target.name and cost.actual in classes and cost.decided in classes
    }
    if not costs or config.costs is not None or "costs" not in config.build_learner().capabilities:
        return config
    return replace(config, costs=costs)


def _inherit_scale(old: RuleSet, config: TrainingConfig, dataset: Dataset) -> TrainingConfig:
    """Keep a points scorecard's scale and good class, on which its cut-offs depend."""
    block = next((b for b in old.blocks if b.name == dataset.target.name and b.offset), None)
    if block is None or "pdo" not in get_option_names(config.method):
        return config
    options = {k: v for k, v in old.compiled if k in ("base_score", "base_odds", "pdo")}
    if (good_class := find_scored_class(block)) in dataset.target.type.values:
        options["good_class"] = good_class
    return replace(config, options={**options, **config.options})


def _load_ruleset(old: object) -> RuleSet | None:
    if isinstance(old, str | os.PathLike):
        old = load(old)
    if not isinstance(old, Engine | None):
        message = f"invalid keep: expected a rule file or an engine, got {quote_value(old)}"
        raise OptionError(message, code="invalid-option")
    return old.ruleset if old else None
