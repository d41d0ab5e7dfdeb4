"""Tables are read with the types of a format 2 file, and its outputs are written."""

import json
from datetime import date, datetime, time

import pandas as pd
import pyarrow as pa
import pytest

import rulewright
from rulewright.data.reading import read_row
from rulewright.data.writers import open_output
from tests.error_codes import raises_code

ENGINE = rulewright.loads("""
    ruleset arrivals format 2
    input agent: text optional
    input arrived: time optional
    input logged: datetime optional
    input height: number from 0.5 to 2.6 optional
    decide fees: number by collect
      rule A: if agent is "007" then 1
      rule B: if arrived > 09:30 then 2
      rule C: if logged >= 2024-03-13T12:00 then 3
    output doubled = 2 * height
""")
FRAME = pd.DataFrame(
    {
        "agent": ["007", "7", None],
        "arrived": [time(9, 30), time(21, 5, 10), None],
        "logged": [datetime(2024, 3, 13, 12), datetime(2024, 3, 13), None],
        "height": [1.5, 2.0, None],
    }
)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl", None])
def test_every_format_gives_the_same_outputs(tmp_path, suffix):
    path, frame = tmp_path / f"table.{suffix}", FRAME.assign(row=[1, 2, 3])
    if suffix == "xlsx":
        frame.to_excel(path, index=False)
    elif suffix:
        with open_output(path) as output:
            output.write(frame, list(frame))

    table = rulewright.read_for(ENGINE.ruleset, path if suffix else frame)

    assert ENGINE.predict_batch(table).tolist() == [(1, 3), (2,), ()]
    if suffix:
        assert read_row(ENGINE.ruleset, path, 1) == FRAME.iloc[0].to_dict()


def test_date_order_and_output_columns_are_parsed(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(
        "agent;arrived;logged;height;FEES;Doubled\n"
        "1,5;9:31 PM;13/03/2024 12:00:00.1;1,5;[2, 3];3,0\n"
        "1.5;09:00;01/04/2024 08:00;1,25;[3];2,5\n"
    )

    table = rulewright.read_for(ENGINE.ruleset, path)

    assert table.to_dict("list") == {
        "agent": ["1,5", "1.5"],
        "arrived": [time(21, 31), time(9)],
        "logged": [datetime(2024, 3, 13, 12, 0, 0, 100_000), datetime(2024, 4, 1, 8)],
        "height": [1.5, 1.25],
        "fees": ["[2, 3]", "[3]"],
        "doubled": [3, 2.5],
    }


def test_value_out_of_range_names_its_row():
    with raises_code("out-of-range") as error:
        rulewright.read_for(ENGINE.ruleset, FRAME.assign(height=["1", "175", "2"]))
    assert error.value.row == 2


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_lists_and_times_are_written(tmp_path, suffix):
    path = tmp_path / f"results.{suffix}"
    types = [pa.list_(pa.string()), pa.time64("us"), pa.timestamp("us"), pa.date32()]
    last_row = [("a", "b"), time(9, 30), datetime(2024, 3, 1, 9, 30), date(2024, 3, 1)]
    with open_output(path) as output:
        for row in ([(), None, None, None], [None] * 4, last_row):
            columns = {
                str(t): pd.arrays.ArrowExtensionArray(pa.array([value], t))
                for t, value in zip(types, row, strict=True)
            }
            output.write(pd.DataFrame(columns), [])

    texts = ["09:30:00", "2024-03-01 09:30:00", "2024-03-01"]
    if suffix == "parquet":
        assert pd.read_parquet(path).iloc[2].tolist()[1:] == last_row[1:]
        assert list(pd.read_parquet(path).iloc[2, 0]) == ["a", "b"]
    elif suffix == "jsonl":
        assert list(json.loads(path.read_text().splitlines()[2]).values()) == [["a", "b"], *texts]
    else:
        lines = ["[],,,", ",,,", ",".join(['"[""a"", ""b""]"', *texts])]
        assert path.read_text().splitlines()[1:] == lines
