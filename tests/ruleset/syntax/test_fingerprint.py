from hashlib import sha256

import pytest

from rulewright.ruleset import format_ruleset, parse
from rulewright.ruleset.fingerprint import is_stale, update_fingerprint

TEXT = """
ruleset t format 1
input x: number
  term low = sigmoid(-1, 0)
  term high = sigmoid(1, 0)
input home: category {rent, own, free}
input spare: number
decide risk: ordered {safe, risky} by vote
  rule F: if x is low then risky confidence 0.9
decide y: category {a, b} by first
  rule R: if x > 5 and risk >= risky and home is not own then a confidence 0.8 support 10
  otherwise b
"""


def is_stale_after_edit(old, new):
    text = format_ruleset(update_fingerprint(parse(TEXT), "y"))
    assert old in text
    edited = parse(text.replace(old, new))
    return is_stale(edited, edited.answer)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x > 5", "x > 6"),
        ("otherwise b", "otherwise a"),
        ("sigmoid(-1, 0)", "sigmoid(-1, 2)"),
        ("low = sigmoid(-1, 0)\n  term high", "high = sigmoid(-1, 0)\n  term low"),
        ("{rent, own, free}", "{rent, own}"),
        ("{safe, risky}", "{risky, safe}"),
        ("confidence 0.9", "confidence 0.4"),
        ("otherwise b", "otherwise b policy P: if x < 0 then b"),
    ],
)
def test_semantic_edit_makes_counts_stale(old, new):
    assert is_stale_after_edit(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rule R:", "# Why.\nrule renamed:"),
        ("confidence 0.8 support 10", 'confidence 0.7 support 99 because "so"'),
        ("x > 5 and risk >= risky", "risk >= risky and x > 5.0"),
        ("{rent, own, free}", "{own, free, rent}"),
        ("spare: number", "spare: date"),
    ],
)
def test_non_semantic_edit_keeps_counts_valid(old, new):
    assert not is_stale_after_edit(old, new)


def test_digest_matches_specification():
    lines = [
        "first product 0.001 0",
        "home is not own and risk >= risky and x > 5 then a",
        " then b",
        "vote product 0.001 0",
        "x is low then risky",
        "0.9 1 {}",
        "risk 1 safe risky",
        "home free own rent",
        "x",
        "high sigmoid 1 0",
        "low sigmoid -1 0",
    ]
    digest = sha256("\n".join(lines).encode()).hexdigest()[:8]
    assert update_fingerprint(parse(TEXT), "y").answer.counted == digest
