import io
from datetime import date, datetime, time

import pandas as pd
import pytest
from life_example import APPLICANTS, LIFE

from rulewright.api.distributed.scoring import decide_partitions
from rulewright.runtime import loads

FRAME = pd.read_csv(io.StringIO(APPLICANTS), dtype=str, keep_default_na=False)


def test_dask_partitions_have_the_declared_dtypes():
    dask_frame = pytest.importorskip("dask.dataframe").from_pandas(FRAME, npartitions=3)

    lazy = decide_partitions(loads(LIFE), dask_frame)
    decided = lazy.compute(scheduler="synchronous")

    assert decided.dtypes.equals(lazy.dtypes)
    assert decided.predicted_exclusions.tolist()[:2] == [[], ["too_old", "obese"]]
    assert decided.predicted_premium.tolist()[:2] == [380, 0]
    assert decided.predicted_callback.tolist()[0] == time(9, 30)


def test_spark_columns_have_the_declared_types(spark):
    frame = spark.createDataFrame(FRAME.to_numpy().tolist(), list(FRAME))

    decided = decide_partitions(loads(LIFE), frame)
    first, second, third = decided.collect()

    assert [kind for name, kind in decided.dtypes if name.startswith("predicted_")] == [
        *["array<string>", "string", "double", "double", "bigint", "string", "date", "string"],
        "timestamp_ntz",
    ]
    assert [row.predicted_exclusions for row in (first, second, third)] == [
        [],
        ["too_old", "obese"],
        None,
    ]
    assert (first.predicted_start, first.predicted_callback[:8]) == (date(2026, 4, 1), "09:30:00")
    assert first.predicted_received == datetime(2026, 3, 1, 9, 30)
