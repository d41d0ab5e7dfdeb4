"""pyDMNrules, an independent DMN engine, gives the runtime's labels for an exported model."""

from itertools import product

import rulewright

HEADER = """ruleset model format 2
input x: number optional
input c: category {a, b} optional
"""
BLOCKS = {
    "list": """decide y: category {p, q} by first
      rule R1: if (1 <= x < 3 or missing) and (c is a or missing) then p
      rule R2: if (x >= 3 or missing) then p
      otherwise q""",
    "scorecard": """decide y: category {p, q} by score
      base {p: 5}
      rule S1: if x < 3 then {q: 20}
      rule S2: if (x >= 1 or missing) and c is a then {p: 17}
      rule S3: if c is b then {p: 1}""",
    "tree": """decide y: category {p, q} by vote using product above 0
      rule L1: if (x <= 1 or missing 0.25) then q confidence 0.9
      rule L2: if (x > 1 or missing 0.75) and (c is a or missing 0.1) then p confidence 0.8
      rule L3: if (x > 1 or missing 0.75) and (c is b or missing 0.9) then q confidence 0.7""",
}


def test_exports_give_the_same_labels_in_pydmnrules():
    # Importing it builds LALR tables for seconds, so only the worker that runs this test does.
    import pyDMNrules

    for name, block in BLOCKS.items():
        engine, peer = rulewright.loads(HEADER + block), pyDMNrules.DMN()
        assert peer.useXML(rulewright.export(engine, "dmn")) == {}
        for x, c in product((0, 1, 2, 3, None), ("a", "b", None)):
            status, results = peer.decide(record := {"x": x, "c": c})
            assert status == {}, (name, record)
            last_result = results[-1] if isinstance(results, list) else results
            assert last_result["Result"]["y"] == engine.predict(record), (name, record)
