"""A file at each limit loads and runs; one that exceeds it is rejected."""

import subprocess
import sys

import pytest

from rulewright.core import limits
from rulewright.ruleset import RuleFileError
from rulewright.runtime import loads

HEADER = "ruleset t format 1 input x: number term up = sigmoid(1, -99)\n"


def repeat_text(template, count, separator=" "):
    return separator.join(template.replace("@", str(n)) for n in range(count))


def build_one_rule_file(conditions):
    return f"{HEADER} decide y: category {{v0, v1}} by vote rule R: if {conditions} then v1"


def build_header(count):
    return (
        f"{HEADER} decide y: category {{{repeat_text('v@', count, ',')}}} by vote cost v0 as v1 2 "
    )


FILE_BUILDERS = {
    "MAX_INPUTS": lambda n: (
        f"{build_one_rule_file('x > 0')} {repeat_text('input c@: number', n - 1)}"
    ),
    "MAX_BLOCKS": lambda n: (
        HEADER + repeat_text("decide y@: category {v1} by first otherwise v1", n)
    ),
    "MAX_CATEGORY_VALUES": lambda n: (
        f"{build_one_rule_file('c is not 7')} input c: category {{{repeat_text('@', n, ',')}}}"
    ),
    "MAX_CLASSES": lambda n: build_header(n) + "rule R: if x > 0 then v1",
    "MAX_CONDITIONS_PER_RULE": lambda n: build_one_rule_file(
        repeat_text("(x is up or missing 0.@)", n, " and ")
    ),
    "MAX_SUMMANDS": lambda n: build_one_rule_file(
        f"({repeat_text('@ * x', n, ' + ')} > 0 or missing 0.5)"
    ),
    "MAX_FALLBACKS": lambda n: build_one_rule_file(
        f"(x is not 0 {repeat_text('fallback x is up', n)} or missing)"
    ),
    "MAX_FILE_CHARACTERS": lambda n: build_one_rule_file("x > 0").ljust(n),
    "MAX_TOKENS": lambda n: build_one_rule_file(
        f"x in {{{'1,' * ((n - 38) // 2)}{'1' * (n % 2)}}}"
    ),
    "MAX_TABLE_ENTRIES": lambda n: (
        build_header(100) + repeat_text("rule R@: if x > 0 then v1", -(-n // 100))
    ),
}
# At full size these take many seconds.
SCALED_DOWN = {"MAX_TOKENS": 2_000, "MAX_TABLE_ENTRIES": 20_000}


@pytest.mark.parametrize("name", FILE_BUILDERS)
def test_limit_is_inclusive(name, monkeypatch):
    limit = SCALED_DOWN.get(name, getattr(limits, name))
    monkeypatch.setattr(limits, name, limit)
    engine = loads(FILE_BUILDERS[name](limit))
    record = {declaration.name: 1 for declaration in engine.ruleset.inputs}
    assert engine.predict(record) == engine.explain(record).decision.label == "v1"
    assert engine.predict_batch({key: [1] for key in record}).tolist() == ["v1"]
    with pytest.raises(RuleFileError, match=f"{limit:,}"):
        loads(FILE_BUILDERS[name](limit + 1))


@pytest.mark.parametrize(
    ("text", "line", "column"),
    [
        ("input z: number\n  term t = sigmoid(1, -1e101)", 4, 23),
        ("rule S: if x > 1 then v0\n  support 3 {v0: 2e200}", 4, 18),
        ("rule S: if y0 {true: 1} - y0 {true: 1e101} > 0 then v0 input y0: boolean", 3, 37),
        (f"  rule S: if {repeat_text('x > @', 501, ' and ')} then v0", 3, 3),
    ],
    ids=range(4),
)
def test_limit_violation_has_source_location(text, line, column):
    with pytest.raises(RuleFileError, match="limit") as caught:
        loads(f"{build_one_rule_file('x > 0')}\n{text}")
    assert (caught.value.place.line, caught.value.place.column) == (line, column)


def test_predicates_on_high_cardinality_category():
    engine = loads(f"""{HEADER} input c: ordered {{{repeat_text("@", 300, ",")}}}
        decide y: number by score
          rule A: if c is not 7 then 1
          rule B: if (c > 100 or missing) then 2
          rule C: if c {{7: 0.5, 299: 1}} > 0 then 4""")
    records = {"x": [0] * 5, "c": [7, 100, 299, 300, None]}
    scalar_labels = [engine.predict({"x": 0, "c": c}) for c in records["c"]]
    assert scalar_labels == engine.predict_batch(records).tolist() == [4, 1, 7, 2, 2]


def test_largest_numbers_do_not_overflow():
    maximum = limits.MAX_MAGNITUDE
    engine = loads(f"""{HEADER}
        decide mean: number by vote rule V: if x is up then {maximum} weight {maximum}
        decide y: boolean by score scale 1e-9 cost true as false {maximum}
          {repeat_text(f"rule S@: if mean > 0 then {{true: {maximum}, false: -{maximum}}}", 3)}""")
    assert engine.decide({"x": 1}).outputs == {"mean": pytest.approx(maximum), "y": True}
    assert engine.predict_proba({"x": [1]}).tolist() == [[0, 1]]


MEMORY_LIMITED_SCRIPT = """
import resource
from rulewright.ruleset import RuleFileError, parse
resource.setrlimit(resource.RLIMIT_AS, (250_000_000, 250_000_000))
head = "ruleset t format 1 input c: category {"
values = ",".join(map(str, range(50_000)))
rules = "".join(f"rule R{n}: if c is not {n} then 1 " for n in range(2_000))
for start, unit, count in [
    (head, "1,", 1_500_000),
    (head + '"', "ab\\\\n", 2_000_000),
    (head, "a-", 4_000_000),
    (head, "9", 4_000_000),
    ("", "# \\n", 3_000_000),
    (head, "(", 1_000_000),
    (head + values + "} decide y: number by first ", rules, 1),
]:
    try:
        parse(start + unit * count)
    except RuleFileError as error:
        print(len(str(error)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_huge_files_are_rejected_in_bounded_memory_with_short_messages():
    run = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_SCRIPT], capture_output=True, text=True
    )
    assert [int(length) < 600 for length in run.stdout.split()] == [True] * 7, run.stderr
