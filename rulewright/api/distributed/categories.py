"""Declare the category values that a sample lacks, which would otherwise count as missing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from rulewright.core.value_parsing import UNSEEN
from rulewright.data import limits
from rulewright.data.partitions import run_on_partitions, select_columns
from rulewright.data.reading import read_table
from rulewright.ruleset.ast import Input, RuleSet
from rulewright.runtime.input_parsing import (
    create_input_parser,
    match_keys,
    normalize_text,
    parse_number,
)


def declare_rare_values(ruleset: RuleSet, frame: Any, options: Mapping[str, Any]) -> RuleSet:
    """`frame` is the full Dask DataFrame."""
    inputs = [declaration for declaration in ruleset.inputs if declaration.type.kind == "category"]
    if not inputs:
        return ruleset
    columns = select_columns(frame, [declaration.name for declaration in inputs], ())
    results = run_on_partitions(columns, partial(_find_unseen_values, inputs, options))
    extended = {
        declaration.name: _extend_input(declaration, set().union(*unseen))
        for declaration, unseen in zip(inputs, zip(*results, strict=True), strict=True)
    }
    return replace(ruleset, inputs=tuple(extended.get(d.name, d) for d in ruleset.inputs))


def _find_unseen_values(
    inputs: Sequence[Input], options: Mapping[str, Any], partition: pd.DataFrame, _: int
) -> list[set[Any]]:
    table = read_table(partition, **options)
    keys = match_keys([declaration.name for declaration in inputs], table.columns, "column")
    return [
        {value for value in table[key].dropna().unique().tolist() if parse(value) == UNSEEN}
        for parse, key in zip(map(create_input_parser, inputs), keys, strict=True)
    ]


def _extend_input(declaration: Input, unseen: set[Any]) -> Input:
    """New values take the type of the declared ones. Variants of one value are merged."""
    value_type = type(declaration.type.values[0])
    values: dict[str | float, str | float] = {}
    for raw_value in sorted(unseen, key=str):
        if value_type is str:
            values[normalize_text(raw_value)] = str(raw_value).strip()
        elif value_type in (int, float) and (number := parse_number(raw_value)) is not None:
            is_integer = value_type is int and number.is_integer()
            values[number] = int(number) if is_integer else number
    extended = (*declaration.type.values, *values.values())[: limits.MAX_CATEGORY_VALUES]
    return replace(declaration, type=replace(declaration.type, values=extended))
