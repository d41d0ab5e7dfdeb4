import runpy
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from spark_session import spark  # noqa: F401

from rulewright.api.distributed.scoring import decide_partitions
from rulewright.core.errors import RecordError
from rulewright.runtime import loads

RULES = """ruleset t format 1
input n: number input day: date input "a.b": category {1, 2}
decide y: category {2, 7} by first
  policy P: if n < 0 then 2
  rule R1: if day >= 2024-03-01 and "a.b" is 1 then 7 confidence 0.8
  otherwise 2 confidence 0.6
"""


def test_scoring_agrees_with_single_records(spark):  # noqa: F811
    engine, timestamp = loads(RULES), datetime(2024, 2, 29, 20, tzinfo=UTC)  # 1 March in Tokyo.
    rows = [
        (2**60 + 1, Decimal("1.5"), timestamp, 1, [1, None]),
        (None, None, timestamp, 1, None),
        (3, Decimal("-1"), None, None, []),
        (4, Decimal("2"), timestamp, 9, [2]),
    ]
    frame = spark.createDataFrame(
        rows, "id long, n decimal(5,2), day timestamp, `a.b` int, Notes array<int>"
    )
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        decided = decide_partitions(engine, frame, probabilities=True).collect()
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)

    assert [row.predicted_y for row in decided] == [7, None, 2, 2]
    for row, (key, n, day, code, notes) in zip(decided, rows, strict=True):
        expected = engine.decide({"n": n, "day": day and "2024-03-01", "a.b": code})
        assert (row.id, row.n, row.Notes) == (key, n, notes)
        assert (row.rule, row.notes_2) == (expected.rules[0], "; ".join(expected.notes))
        assert row.confidence == pytest.approx(expected.confidence)
        assert row.probability_7 == pytest.approx(expected.probabilities.get(7))
    with pytest.raises(RecordError, match='there is no column "day"'):
        decide_partitions(engine, frame.drop("day"))


def test_spark_example(spark, capsys):  # noqa: F811
    runpy.run_path(str(Path(__file__).parents[3] / "examples/on_spark.py"))

    assert "|41|yes|R1|\n|17|no|minors|" in capsys.readouterr().out.replace(" ", "")


def test_score_and_reasons_are_added(spark):  # noqa: F811
    card = loads("""ruleset card format 1 input age: number
        decide risk: category {good, bad} by score base {good: 5}
        rule A1: if age < 30 then {bad: 7} code "AGE"
    """)

    (row,) = decide_partitions(card, spark.createDataFrame([(20,)], "age int"), reasons=2).collect()

    assert (row.score, row.reason_1, row.reason_2) == (-2, "AGE", None)
