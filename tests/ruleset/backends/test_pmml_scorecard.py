from datetime import date
from xml.etree import ElementTree

import pytest
from credit_table import compute_scores, generate_loans, get_card

import rulewright

HAND_WRITTEN = r"""ruleset card format 2
input since: date optional
input size: ordered {S, M, L} optional
input "a <name>": category {"say \"no\"", "x & y", other} optional
input owner: boolean optional
input debt: number missing {-9} optional
let doubled = 2 * debt optional
decide y: category {bad, good} by score scale 20 offset 500
  policy P: if debt > 1000 and debt is not missing then bad
  base {good: 500}
  rule A: if since < 2020-01-01 then {good: 7} code "OLD"
  rule B: if size >= M then {good: 11}
  rule C: if size is S then {good: -13}
  rule D: if ("a <name>" not in {"say \"no\"", other} or missing) then {good: -17}
  rule E: if owner is true then {good: 19}
  rule F: if 1 < debt <= 5 then {good: -23}
  rule G: if debt is missing then {good: 29}
  rule H: if doubled > 8 then {good: -31}
output score = points(y)
"""


def test_scorecard_gives_the_score_decision_and_reason_codes(pmml_evaluator):
    frame = generate_loans(25, seed=4)
    frame.loc[0, "home"], frame.loc[1, "home"], frame.loc[2, "income"] = " RENT", "boat", None
    engine = rulewright.choose_cutoff(get_card(), frame, acceptance_rate=[0.4, 0.7]).engine
    bins = rulewright.tabulate_bins(engine).to_frame().set_index("rule")
    bins["lost"] = bins.groupby("characteristic").points.transform("max") - bins.points
    bins["reason"] = bins.code.fillna(bins.characteristic)

    text = rulewright.export(engine, "pmml")

    model = ElementTree.fromstring(text).find("{*}Scorecard")
    assert len(model.findall(".//{*}Attribute[@reasonCode]")) == len(bins)
    evaluator = pmml_evaluator(text.encode())
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    first_reasons = engine.decide_batch(frame, reasons=1)["reason_1"]
    for record, score, reason in zip(
        records, compute_scores(engine, frame), first_reasons, strict=True
    ):
        result, decision = evaluator.evaluate(record), engine.decide(record)
        assert (result["score"], result["reason_1"]) == (score, reason)
        assert {name: result[name] for name in decision.outputs} == decision.outputs
        fired = bins.loc[list(get_card().decide(record).rules[1:])]
        lost = dict(zip(fired.reason, fired.lost, strict=True))
        if len(lost) == 4:
            reasons = [result[f"points_below_{rank}"] for rank in range(1, 5)]
            assert [lost.get(r, 0) for r in reasons] == sorted(lost.values(), reverse=True)


def test_every_kind_of_bin_agrees_with_the_runtime(pmml):
    engine = rulewright.loads(HAND_WRITTEN)
    columns = {
        "since": [date(2019, 1, 1), date(2020, 1, 1), None, None, None],
        "size": ["S", "M", "L", None, "XL"],
        "a <name>": ['say "no"', "x & y", None, "other", "unseen"],
        "owner": [True, False, None, True, False],
        "debt": [1.0, 5.0, -9.0, None, 2000.0],
    }
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    (results,) = pmml([(engine.ruleset, records)])

    assert "<Scorecard" in rulewright.export(engine, "pmml")
    for record, result in zip(records, results, strict=True):
        decision = engine.decide(record)
        assert result["outputs"] == decision.outputs
        assert result["confidence"] == pytest.approx(decision.confidence)
        assert result["rules"] == ", ".join(decision.rules)


def test_overlapping_rules_are_not_exported_as_a_scorecard():
    engine = rulewright.loads(HAND_WRITTEN.replace("size is S", "size <= M"))

    assert "<Scorecard" not in rulewright.export(engine, "pmml")
