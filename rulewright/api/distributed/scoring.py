"""Predict a Dask or Spark DataFrame partition by partition, with the columns of `predict`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from rulewright.api.predict import predict_frame
from rulewright.core.errors import RecordError, quote_value
from rulewright.data.partitions import load_cached_engine, to_dask_frame
from rulewright.data.read_options import ReadOptions
from rulewright.data.readers.parquet import arrow_to_frame
from rulewright.data.reading import parse_read_options
from rulewright.runtime import Engine


def decide_partitions(
    engine: Engine, data: Any, *, probabilities: bool = False, reasons: int = 0, **read_options: Any
) -> Any:
    """The same lazy frame with every output, the confidence, the deciding rule and notes added.

    `data` is a Dask or Spark DataFrame, or a Parquet directory, which gives a Dask one.
    `reasons` is the number of reason columns, as in `Engine.decide_batch`.
    """
    scorer = _PartitionScorer(engine.text, parse_read_options(read_options), probabilities, reasons)
    if hasattr(type(data), "mapInArrow"):
        return _score_spark_frame(scorer, data)
    frame = to_dask_frame(data, read_options)
    return frame.map_partitions(scorer.score_partition, meta=scorer.score_partition(frame._meta))


@dataclass(frozen=True)
class _PartitionScorer:
    text: str
    read_options: ReadOptions
    probabilities: bool
    reasons: int

    def score_partition(self, frame: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([frame, self.predict_columns(frame).set_axis(frame.index)], axis="columns")

    def score_batches(self, names: list[str], schema: Any, batches: Iterable[Any]) -> Iterator[Any]:
        """The input columns stay in Arrow, so that their types and values are preserved."""
        for batch in batches:
            results = self.predict_columns(arrow_to_frame(batch).set_axis(names, axis="columns"))
            added = pa.Table.from_pandas(results, preserve_index=False)
            for field, column in zip(schema, added.columns, strict=True):
                batch = batch.append_column(field.name, _cast_column(column, field))
            yield batch

    def predict_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The added columns, whose types do not depend on the rows."""
        engine = load_cached_engine(self.text)
        try:
            added = predict_frame(
                engine, frame, self.read_options, self.probabilities, self.reasons
            )
        except RecordError as error:  # The row number within a partition would mislead.
            raise RecordError(
                error.message, error.hint, code=error.code, column=error.column
            ) from None
        untyped = [name for name, dtype in added.dtypes.items() if dtype in (object, "str")]
        return added.astype(dict.fromkeys(untyped, "string"))


def _cast_column(column: Any, field: Any) -> Any:
    try:
        return column.cast(field.type).combine_chunks()
    except pa.ArrowInvalid as error:
        message = f"{quote_value(field.name)} has a value that is not of type {field.type}: {error}"
        hint = "declare the result, or the inputs that it is computed from, as `number`."
        raise RecordError(message, hint, code="invalid-value", column=field.name) from None


def _to_spark_compatible_type(arrow_type: Any) -> Any:
    """Spark's TIME type is disabled by default, so a time of day becomes a string."""
    if pa.types.is_list(arrow_type):
        return pa.list_(_to_spark_compatible_type(arrow_type.value_type))
    is_string = pa.types.is_large_string(arrow_type) or pa.types.is_time(arrow_type)
    return pa.string() if is_string else arrow_type


def _score_spark_frame(scorer: _PartitionScorer, data: Any) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StructType

    names = list(data.columns)
    empty_result = scorer.predict_columns(pd.DataFrame(columns=names))
    fields = pa.Schema.from_pandas(empty_result, preserve_index=False)
    arrow_schema = pa.schema([(f.name, _to_spark_compatible_type(f.type)) for f in fields])
    added = from_arrow_schema(arrow_schema, prefer_timestamp_ntz=True)
    numbered = data.toDF(*(f"_{n}" for n in range(len(names))))  # Spark parses a.b as a path.
    schema = StructType([*numbered.schema, *added])
    decided = numbered.mapInArrow(partial(scorer.score_batches, names, arrow_schema), schema)
    return decided.toDF(*data.columns, *added.names)
