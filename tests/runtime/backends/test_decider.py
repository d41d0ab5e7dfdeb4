"""The compiled `decide` against the general evaluator, which computes every variable."""

import pytest
from random_format2 import generate_format2_records, generate_format2_ruleset

import rulewright


@pytest.mark.parametrize("seed", range(600, 615))
def test_compiled_decider_matches_general_evaluator(seed):
    engine = rulewright.Engine(generate_format2_ruleset(seed))
    for record in generate_format2_records(engine.ruleset, seed, 30):
        assert repr(engine.decide(record)) == repr(engine.record_evaluator.decide(record))


def test_decisions_share_no_mutable_state():
    engine = rulewright.loads(
        "ruleset t format 2 input x: number decide y: boolean by first otherwise true"
    )
    engine.decide({"x": 1}).probabilities.clear()
    assert engine.decide({"x": 1}).probabilities == {False: 0, True: 1}
