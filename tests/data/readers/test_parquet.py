"""Parquet files and directories, as pandas, Arrow and Spark write them."""

from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import rulewright
from rulewright.data.partitions import to_dask_frame
from rulewright.data.reading import read_table
from tests.error_codes import raises_code


def write_file(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)


def read_directory(directory):
    return pa.table(to_dask_frame(directory).compute().reset_index(drop=True)).to_pydict()


def test_int96_timestamps_keep_their_date(tmp_path):
    expected = [datetime(9999, 12, 31), datetime(2024, 1, 5)]
    write_file(path := tmp_path / "t.parquet", end=pa.array(expected, pa.timestamp("us")))
    assert read_table(path)["end"].tolist() == read_directory(tmp_path)["end"] == expected


@pytest.mark.parametrize("index", [pd.RangeIndex(10, 16, 2), pd.Index([5, 3, 9])])
def test_named_index_becomes_column(tmp_path, index):
    frame = pd.DataFrame({"y": list("abc")}, index.rename("age"))
    frame.to_parquet(path := tmp_path / "t.parquet")
    expected = {"y": list("abc"), "age": list(index)}
    assert read_table(path).to_dict("list") == read_directory(tmp_path) == expected


def test_partition_keys_hidden_files_and_schema_evolution(tmp_path):
    null = "__HIVE_DEFAULT_PARTITION__"
    write_file(tmp_path / "day=2024-01-05/n=2/city=A%2FB/000000_0", x=[1])
    write_file(tmp_path / f"day=2024-01-06/n=10/city={null}/0.parquet", x=[2.5], late=["a"])
    write_file(tmp_path / f"day={null}/n={null}/city=C/0.parquet", x=[3])
    write_file(tmp_path / "_temporary/0/0.parquet", x=[4])
    (tmp_path / "README.md").write_text("text")
    assert read_directory(tmp_path) == {
        "x": [1, 2.5, 3],
        "late": [None, "a", None],
        "day": [date(2024, 1, 5), date(2024, 1, 6), None],
        "n": [2, 10, None],
        "city": ["A/B", None, "C"],
    }


def test_partition_key_in_compile_predict_and_recount(tmp_path):
    for key in range(1, 7):
        labels = pa.array(["low" if key < 4 else "high"] * 20).dictionary_encode()
        write_file(tmp_path / f"level={key}/0.parquet", y=labels)
    engine = rulewright.compile(tmp_path, target="y", method="cart", sample=100)
    assert engine.ruleset.inputs[0].type.kind == "integer"
    predictions = rulewright.decide_partitions(engine, tmp_path).compute()
    assert predictions["predicted_y"].tolist() == ["low"] * 60 + ["high"] * 60
    assert "60" in rulewright.recount_partitions(engine, tmp_path).text
    for call in (rulewright.decide_partitions, rulewright.recount_partitions):
        with raises_code("unsupported-option", match='"sheet"'):
            call(engine, tmp_path, sheet="S")
    with raises_code("unsupported-option", match='"sheet"'):
        rulewright.compile(tmp_path, target="y", sheet="S")


@pytest.mark.parametrize("subdirectory", ["", "n=1"])
def test_delta_table_is_rejected(tmp_path, subdirectory):
    write_file(tmp_path / "n=1/0.parquet", y=[1])
    (tmp_path / "_delta_log").mkdir()
    with raises_code("unsupported-format", match="Delta"):
        to_dask_frame(tmp_path / subdirectory)


def test_unsampled_category_value_is_declared(tmp_path):
    colors = ["red", "blue"] * 2000 + ["teal"]
    write_file(tmp_path / "0.parquet", color=colors, y=["a", "b"] * 2000 + ["b"])
    engine = rulewright.compile(tmp_path, target="y", method="cart", sample=100)
    assert engine.ruleset.inputs[0].type.values[-1] == "teal"
