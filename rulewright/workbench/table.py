"""The session's table, which is encoded again only when the declarations change."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rulewright.api.evaluate.labeled_data import (
    LabeledData,
    encode_labeled_data,
    read_labeled_frame,
)
from rulewright.core.errors import DataError, RulewrightError
from rulewright.core.value_parsing import normalize_text
from rulewright.data.dataset import TIME_KINDS, Variable
from rulewright.data.reading import parse_read_options, read_table
from rulewright.data.type_inference import TypeInferrer, drop_if_constant
from rulewright.ruleset.ast import NO_NOTATION, RuleSet
from rulewright.runtime import Engine
from rulewright.runtime.backends.array.columns import EncodedBatch, parse_batch
from rulewright.runtime.backends.array.precision import is_narrow_float, widen_floats

_MAX_ENCODINGS = 3


class Encoding(NamedTuple):
    frame: pd.DataFrame  # With the declared column names.
    batch: EncodedBatch
    labels: dict[str, LabeledData]  # By block name. `bind_labels` sets their engine and block.
    absent_names: list[str]  # Optional inputs without a column, which are read as missing.

    def bind_labels(self, engine: Engine, name: str) -> LabeledData:
        block = next(block for block in engine.ruleset.blocks if block.name == name)
        return replace(self.labels[name], engine=engine, block=block)


class Table:
    def __init__(self, source: Any, target: str | None, read_options: dict[str, Any]) -> None:
        self.name = Path(source).name if isinstance(source, str | Path) else "table"
        self._target, self._read_options = target, read_options
        self._frame = read_table(source, **read_options).copy(deep=False)
        if self._frame.empty:
            raise DataError("the table has no rows", code="empty-table")
        # Otherwise `parse_batch` widens a float32 only near the thresholds of the current rules.
        for name, column in self._frame.items():
            if is_narrow_float(column.dtype):
                self._frame[name] = widen_floats(column.to_numpy())
        self.row_count = len(self._frame)
        self._encodings: dict[str, Encoding] = {}
        self._inferred: dict[str, Variable | None] = {}

    def encode(self, engine: Engine) -> Encoding:
        ruleset = engine.ruleset
        declarations = [(i.name, i.type) for i in ruleset.inputs], ruleset.outputs
        blocks = [(block.name, block.by) for block in ruleset.blocks]
        key = repr((ruleset.format, declarations, blocks, dict(ruleset.compiled).get("weight")))
        encoding = self._encodings.pop(key, None) or self._encode_uncached(engine)
        self._encodings = dict([*self._encodings.items(), (key, encoding)][-_MAX_ENCODINGS:])
        return encoding

    def _encode_uncached(self, engine: Engine) -> Encoding:
        absent_names = self._list_absent_inputs(engine.ruleset)
        frame = self._frame.assign(**dict.fromkeys(absent_names))
        frame, names = read_labeled_frame(
            engine.ruleset, frame, self._target, (), False, **self._read_options
        )
        batch = parse_batch(engine.record_evaluator, frame)
        tables = {name: encode_labeled_data(engine, frame, name) for name in names}
        labels = {n: replace(t, batch=batch) for n, t in tables.items() if t.weights.any()}
        return Encoding(frame, batch, labels, absent_names)

    def _list_absent_inputs(self, ruleset: RuleSet) -> list[str]:
        """The `optional` inputs without a column. If no input has one, it is the wrong table."""
        columns = set(map(normalize_text, self._frame))
        absent = [i for i in ruleset.inputs if normalize_text(i.name) not in columns]
        return [i.name for i in absent if i.optional and len(absent) < len(ruleset.inputs)]

    def list_undeclared_variables(self, ruleset: RuleSet) -> dict[str, Variable]:
        """The usable columns that `ruleset` has no name for, typed as `compile` would."""
        taken = [*ruleset.types, self._target, dict(ruleset.compiled).get("weight")]
        excluded = {normalize_text(name) for name in taken if name}
        names = [str(name) for name in self._frame if normalize_text(name) not in excluded]
        variables = [variable for name in names if (variable := self._infer_variable(name))]
        if ruleset.format == 1:  # It has no notation, times or timestamps.
            variables = [
                replace(variable, type=replace(variable.type, notation=NO_NOTATION))
                for variable in variables
                if variable.type.kind not in TIME_KINDS
            ]
        return {variable.name: variable for variable in variables}

    def _infer_variable(self, name: str) -> Variable | None:
        if name not in self._inferred:
            inferrer = TypeInferrer(self._frame, parse_read_options(self._read_options), {})
            index = list(map(str, self._frame)).index(name)
            try:
                result = inferrer.infer_variable(name, self._frame.iloc[:, index], index == 0)
            except RulewrightError:
                result = None
            if isinstance(result, Variable):
                result = drop_if_constant(inferrer.record_missing_codes(result))
            self._inferred[name] = result if isinstance(result, Variable) else None
        return self._inferred[name]
