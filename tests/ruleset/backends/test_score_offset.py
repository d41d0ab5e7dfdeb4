import math

import pytest
from error_codes import raises_code

import rulewright

TEXT = """ruleset card format 2
input x: number optional
decide y: category {bad, good} by score scale 20 offset 500
  base {good: 490}
  rule S1: if x >= 1 then {good: 30}
output score = points(y)
"""


@pytest.mark.parametrize("target", ["python", "javascript", "sqlite"])
def test_offset_shifts_the_probability_but_not_the_points(target, request):
    engine, records = rulewright.loads(TEXT), [{"x": 0.0}, {"x": 1.0}]
    (results,) = request.getfixturevalue(target)([(engine.ruleset, records)])

    expected = [("bad", 490, 1 / (1 + math.exp(-0.5))), ("good", 520, 1 / (1 + math.exp(-1)))]
    for record, result, (label, score, confidence) in zip(records, results, expected, strict=True):
        decision = engine.decide(record)
        assert (decision.label, decision.outputs["score"]) == (label, score)
        assert (result["label"], result["outputs"]["score"]) == (label, score)
        assert [decision.confidence, result["confidence"]] == pytest.approx([confidence] * 2)
    assert engine.predict_batch({"x": [0, 1]}).tolist() == ["bad", "good"]


def test_static_analysis_applies_the_offset():
    cutoff = """decide z: boolean by first
      rule R: if probability(y, good) > {} then true
      otherwise false"""

    def list_problems(bound):
        engine = rulewright.loads(TEXT + cutoff.format(bound))
        return [problem.kind for problem in rulewright.check(engine).problems]

    assert list_problems(0.7) == []
    assert "dead" in list_problems(0.75)
    assert "That gives bad" in str(rulewright.loads(TEXT).why_not({"x": 1}, "bad"))


def test_offset_needs_two_classes():
    with raises_code("misplaced-clause"):
        rulewright.loads(TEXT.replace("{bad, good}", "{bad, good, ugly}"))
