"""Backward compatibility: format 2 files round-trip and decide identically. They are frozen.

The expected outputs come from the reference interpreter.
"""

import json
from pathlib import Path

import pytest

from rulewright.ruleset.fingerprint import is_stale
from rulewright.runtime import load, loads

FILES = sorted(Path(__file__).parent.glob("*.rules"))
pytestmark = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def test_outputs_are_unchanged(path):
    engine = load(path)

    for case in map(json.loads, path.with_suffix(".jsonl").read_text("utf-8").splitlines()):
        decision = engine.decide(case["record"])
        assert json.loads(json.dumps(decision.outputs)) == case["outputs"]
        assert list(decision.rules) == case["rules"]


def test_text_round_trips_and_fingerprints_match(path):
    engine = load(path)

    assert engine.text.split() == path.read_text("utf-8").split()
    assert loads(engine.text).ruleset == engine.ruleset
    assert not any(is_stale(engine.ruleset, block) for block in engine.ruleset.blocks)
