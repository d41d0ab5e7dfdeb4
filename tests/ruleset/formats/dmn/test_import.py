"""Imported models give the results that the DMN specification defines."""

from datetime import date
from itertools import product
from random import Random

import pytest
from dmn_models import (
    format_context,
    format_decision,
    format_function,
    format_input,
    format_invocation,
    format_model,
    format_table,
    format_type,
    load_model,
)
from error_codes import raises_code

import rulewright
from rulewright.ruleset.formats.dmn import parse_dmn

INPUTS = {
    "x": "number",
    "Net Pay/Month": "number",
    "s": "string",
    "b": "boolean",
    "d": "date",
    "c": "colors",
}
DECLARATIONS = [
    format_type("colors", 'string "red","blue"'),
    *map(format_input, INPUTS, INPUTS.values(), strict=True),
]
PRESENT = dict(zip(INPUTS, [2.5, 10, "abc", True, date(2024, 2, 29), "red"], strict=True))
MISSING = dict.fromkeys(INPUTS)


@pytest.mark.parametrize(
    ("text", "if_present", "if_missing"),
    [
        ("Net  Pay/Month/4 - -x ** 2", -3.75, None),
        ("x = 2.5", True, False),
        ("x != 2.5", False, True),
        ("x = null", False, True),
        ("x = Net Pay/Month", False, True),
        ("not(x > 3)", True, None),
        ("b or true", True, True),
        ("b and null", None, None),
        ("not(b) and null", False, None),
        ("x between 1 and 3 and b", True, None),
        ("x in (1, ]2..3[)", True, None),
        ('s in ["abc", "z"] // a comment', True, False),
        ("if x > 1 then 1 else 2", 1, 2),
        ("if x / 0 > 1 then 1 else if b then 2 else 3", 2, 3),
        ('if b then s + "!" else "no"', "abc!", "no"),
        ("if x != null then x else 0", 2.5, 0),
        ('upper case(c) + "-" + s', "RED-abc", None),
        ('starts with(s, "ab") and not(contains(s, "z"))', True, None),
        ('substring("foobar", -3, 2)', "ba", "ba"),
        ("decimal(x, 0) + decimal(n: x + 1, scale: 0)", 6, None),
        ("round up(-x, 0) * round half down(x, 0) * floor(x / 2, 1)", -7.2, None),
        ("modulo(-12, 5) + sum([1, x]) + max(1, x) + mean(x, 0.5)", 10.5, None),
        ("odd(x * 2)", True, None),
        ('(d - date("2024-01-31")).days + d.day', 58, None),
        ('years and months duration(@"2000-03-01", d).years', 23, None),
        ('years and months duration(d, date(2025, 4, 1)) > duration("P1Y")', True, None),
        ("day of week(d)", "Thursday", None),
        ("{a: x + 1, f: function(n) n * a, r: f(2)}.r", 7, None),
        ('1 + "a"', None, None),
    ],
)
def test_expressions(text, if_present, if_missing):
    engine = load_model(*DECLARATIONS, format_decision("y", text))
    results = [engine.decide(record).outputs["y"] for record in (PRESENT, MISSING)]
    assert results == [if_present, if_missing]


@pytest.mark.parametrize(
    ("entry", "matches"),
    [
        ("-", [None, 1, 2, 3]),
        ("null", [None]),
        ("not(null)", [1, 2, 3]),
        ("not(1, 2)", [None, 3]),
        ("not(< 2)", [2, 3]),
        ("not([1..2), 3)", [2]),
        ("!= 2", [None, 1, 3]),
        ("< 2, null", [None, 1]),
        ("(1..3]", [2, 3]),
        ("? * 2 > 3 and ? != 3", [2]),
        ("<= limit", [1, 2]),
    ],
)
@pytest.mark.parametrize("subject", ["x", "copy", "6 / (6 / x)"])
def test_unary_tests_on_inputs_results_and_expressions(entry, matches, subject):
    engine = load_model(
        format_input("x", "number"),
        format_decision("limit", "2"),
        format_decision("copy", format_table("UNIQUE", ["x"], ["1|1", "2|2", "3|3"])),
        format_decision(
            "y", format_table("FIRST", [subject], [f"{entry}|true", "-|false"]), ["copy", "limit"]
        ),
    )
    expected = [x in matches for x in (None, 1, 2, 3)]
    assert [engine.predict({"x": x}) for x in (None, 1, 2, 3)] == expected


PRIORITIES = [2, -1, 1, 3]
HIT_POLICIES = {
    "UNIQUE": lambda hits: hits[0] if len(hits) == 1 else None,
    "ANY": lambda hits: hits[0] if len(set(hits)) == 1 else None,
    "FIRST": lambda hits: hits[0],
    "PRIORITY": lambda hits: min(hits, key=PRIORITIES.index),
    "RULE ORDER": tuple,
    "COLLECT": tuple,
    "OUTPUT ORDER": lambda hits: tuple(sorted(hits, key=PRIORITIES.index)),
    "COLLECT:SUM": sum,
    "COLLECT:MIN": min,
    "COLLECT:MAX": max,
    "COLLECT:COUNT": len,
}
ENTRIES = {
    "-": [None, 0, 1, 2],
    "> 0": [1, 2],
    "not(1)": [None, 0, 2],
    "0, 1": [0, 1],
    "null": [None],
}


@pytest.mark.parametrize("policy", HIT_POLICIES)
@pytest.mark.parametrize("seed", range(2))
def test_hit_policies_match_brute_force(policy, seed):
    rng, default = Random(f"{policy}{seed}"), "3" if seed % 2 else None
    rows = [(*rng.choices(list(ENTRIES), k=2), rng.choice(PRIORITIES[:3])) for _ in range(4)]
    texts = ["|".join(map(str, row)) for row in rows]
    table = format_table(
        policy, ["x:number", "z:number"], texts, values="2,-1,1,3", default=default
    )
    engine = load_model(
        format_input("x", "number"), format_input("z", "number"), format_decision("y", table)
    )
    is_list = policy in ("RULE ORDER", "COLLECT", "OUTPUT ORDER")
    for x, z in product(ENTRIES["-"], repeat=2):
        hits = [output for a, b, output in rows if x in ENTRIES[a] and z in ENTRIES[b]]
        if hits or (not default and (is_list or policy == "COLLECT:COUNT")):
            expected = HIT_POLICIES[policy](hits)
        else:
            expected = default and ((3,) if is_list else 3)
        assert engine.predict({"x": x, "z": z}) == expected


def load_lending_model():
    points = ["<30|-|10", ">=30|-|25", '-|"single"|5', '-|"married"|15']
    bands = ['<30|"high"|0.5', '>=30|"low"|0.8']
    affordability = {
        "Disposable Income": "Income - Expenses",
        "Band": format_invocation("Band table", {"Score": "Score"}),
        None: "if Disposable Income * Band.Factor > 1000 then true else false",
    }
    arguments = {
        "Income": "Applicant.Monthly.Income",
        "Expenses": "Applicant.Monthly.Expenses",
        "Score": "Pre-bureau score",
    }
    return load_model(
        format_type("tMonthly", {"Income": "number", "Expenses": "number >= 0"}),
        format_type(
            "tApplicant",
            {
                "Age": "number [0..120]",
                "Status": 'string "single","married"',
                "Monthly": "tMonthly",
            },
        ),
        format_input("Applicant", "tApplicant"),
        format_decision(
            "Routing",
            format_table(
                "PRIORITY",
                ["Affordable"],
                ['-|"accept"', 'false|"decline"'],
                values='"decline","accept"',
            ),
            ["Affordable"],
        ),
        format_decision(
            "Affordable", format_invocation("Affordability", arguments), ["Pre-bureau score"]
        ),
        format_decision("Pre-bureau score", "Score model(Applicant)"),
        format_decision("Risk", "Band table(Score: Pre-bureau score)", ["Pre-bureau score"]),
        format_function(
            "Score model",
            ["Person"],
            format_table("COLLECT:SUM", ["Person.Age", "Person.Status"], points),
        ),
        format_function(
            "Band table",
            ["Score"],
            format_table("UNIQUE", ["Score"], bands, ["Category", "Factor"]),
        ),
        format_function("Affordability", list(arguments), format_context(affordability)),
    )


def test_a_structured_input_may_be_a_nested_mapping():
    engine = load_lending_model()
    applicant = {"Age": 40, "Status": "married", "Monthly": {"Income": 3000, "Expenses": 1500}}
    assert engine.decide({"Applicant": applicant}).outputs["Routing"] == "accept"
    assert (
        engine.decide({"Applicant": applicant | {"Monthly": None}}).outputs["Routing"] == "decline"
    )
    with raises_code("unknown-column", "Applicant.Monthly"):
        engine.decide({"Applicant": applicant | {"Monthly": {}}})


def test_contexts_invocations_and_structured_inputs():
    engine = load_lending_model()
    monthly = {"Income": 3000, "Expenses": 1500}
    for age, status, score, category, routing in [
        (40, "married", 40, "low", "accept"),
        (20, "single", 15, "high", "decline"),
        (None, None, None, None, "decline"),
    ]:
        record = {"Applicant.Age": age, "Applicant.Status": status}
        record |= {f"Applicant.Monthly.{key}": value for key, value in monthly.items()}
        outputs = engine.decide(record).outputs
        assert [outputs[key] for key in ("Pre-bureau score", "Risk.Category", "Routing")] == [
            score,
            category,
            routing,
        ]
        assert "Risk.Category" in str(engine.explain(record))
    assert (
        engine.decide(
            record
            | {"Applicant.Age": 40, "Applicant.Status": "married", "Applicant.Monthly.Expenses": -1}
        ).outputs["Routing"]
        == "decline"
    )


@pytest.mark.parametrize("version", ["20180521", "20191111", "20211108", "20230324"])
def test_camunda_models_declare_inputs_in_columns(version, tmp_path):
    dish = format_table(
        "UNIQUE",
        ["season:string", "guests:integer"],
        ['"Fall"|<= 8|"Ribs"', 'not("Fall")||"Salad"'],
        ["dish"],
    )
    drinks = format_table(
        "COLLECT", ["dish:string", "kids:boolean"], ['"Ribs"||"Beer"', '|true|"Juice"']
    )
    decisions = format_decision("Main", dish), format_decision("Drinks", drinks, ["Main"])
    path = tmp_path / "dinner.dmn"
    path.write_text(
        format_model(*decisions, namespace=f"https://www.omg.org/spec/DMN/{version}/MODEL/"),
        "utf-16",
    )
    engine = rulewright.load(path)
    assert engine.predict({"season": "Fall", "guests": 4, "kids": True}) == ("Beer", "Juice")
    assert engine.predict({"season": "Fall", "guests": 9, "kids": True}) == ("Juice",)


def test_a_string_that_spells_a_name_stays_a_string():
    engine = load_model(
        *DECLARATIONS, format_decision("y", format_table("FIRST", ["s"], ['"s"|1', "-|2"]))
    )
    reloaded = rulewright.loads(engine.text)
    assert [reloaded.predict(PRESENT | {"s": s}) for s in ("s", "t")] == [1, 2]


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("for i in [1] return i", "unsupported-construct", "`for` loop"),
        ("x instance of number", "unsupported-construct", "instance of"),
        ("[1, 2][1]", "unsupported-construct", "filter"),
        ("today()", "unsupported-construct", "today"),
        ("upper case(s)", "unsupported-construct", "upper case"),
        ('d + duration("P1D")', "unsupported-construct", "duration"),
        ('time("10:00:00Z")', "unsupported-construct", "time zone"),
        ("{f: function(n) f(n), r: f(x)}.r", "unsupported-construct", "recursion"),
        ("x + s", "type-mismatch", "a number and a string"),
        ("xx + 1", "unknown-name", "xx"),
        ("x +", "syntax-error", "unexpected end"),
        ("<relation/>", "unsupported-construct", "relation"),
    ],
)
def test_errors_name_the_construct_and_the_element(text, code, message):
    with raises_code(code, f'test.dmn: decision "y" .id "id y".*{message}'):
        load_model(*DECLARATIONS, format_decision("y", text))


def test_an_error_in_a_table_names_the_rule():
    with raises_code("syntax-error", '"rule2"'):
        load_model(
            *DECLARATIONS, format_decision("y", format_table("FIRST", ["x"], ["1|1", "[1..|2"]))
        )


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (
            '<!DOCTYPE d [<!ENTITY e "1">]>' + format_model(format_decision("y", "1")),
            "unsupported-construct",
        ),
        ("", "syntax-error"),
        ("<html/>", "syntax-error"),
        (format_model(), "invalid-value"),
        (format_model(format_decision("y", "1", ["y"])), "forward-reference"),
        (format_model(format_decision("y", "1", ["z"])), "unknown-name"),
        (format_model(format_decision("y", "-" * 5000 + "1")), "limit-exceeded"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_documents_are_refused(text, code):
    with raises_code(code):
        parse_dmn(text.encode(), "test.dmn")


@pytest.mark.parametrize("body", ["{0}(n) + {0}(n + 1)", "if n > 0 then {0}(n) else {0}(n)"])
def test_exponential_inlining_is_refused(body):
    functions = [format_function(f"f{n + 1}", ["n"], body.format(f"f{n}")) for n in range(40)]
    with raises_code("limit-exceeded"):
        load_model(
            *DECLARATIONS,
            format_function("f0", ["n"], "n"),
            *functions,
            format_decision("y", "f40(x)"),
        )


@pytest.mark.parametrize(("name", "function"), [("SUM", sum), ("MIN", min), ("MAX", max)])
def test_aggregation_of_computed_entries_and_of_a_collected_list(name, function):
    rows, constant_rows = ["> 1|x * 2", "> 2|7", "> 9|x + 20"], ["> 1|5", "> 2|7", "> 9|3"]
    engine = load_model(
        format_input("x", "number"),
        format_decision("computed", format_table(f"COLLECT:{name}", ["x"], rows)),
        format_decision("items", format_table("COLLECT", ["x"], constant_rows)),
        format_decision("listed", f"{name.lower()}(items)", ["items"]),
    )
    for x, match_count in {0: 0, 2: 1, 3: 2, 5: 2, 10: 3, 30: 3}.items():
        outputs = engine.decide({"x": x}).outputs
        for key, values in {"computed": [x * 2, 7, x + 20], "listed": [5, 7, 3]}.items():
            assert outputs[key] == (function(values[:match_count]) if match_count else None)


def test_any_accepts_computed_entries():
    table = format_table("ANY", ["x"], ["> 1|x * 2", "> 2|x + x", "< 0|1"])
    engine = load_model(format_input("x", "number"), format_decision("y", table))
    assert [engine.predict({"x": x}) for x in (3, -1, 0)] == [6, 1, None]


def test_a_dash_matches_only_the_input_values():
    table = format_table("FIRST", ["x"], ["< 5|1", "-|2"]).replace(
        "</input>", "<inputValues><text>[0..10]</text></inputValues></input>"
    )
    elements = format_input("x", "number"), format_decision("y", table)
    engine = load_model(*elements)
    assert [engine.predict({"x": x}) for x in (3, 10, 11, None)] == [1, 2, None, None]
    camunda_model = format_model(*elements).replace('name="test"', 'exporter="Camunda Modeler"')
    assert parse_dmn(camunda_model.encode(), "test.dmn").blocks[-1].default.then == 2


def test_a_result_outside_the_output_values_is_null():
    table = format_table("FIRST", ["x"], ["< 0|99", "-|x * 2"], values="[0..10]")
    engine = load_model(format_input("x", "number"), format_decision("y", table))
    assert [engine.decide({"x": x}).outputs["y"] for x in (-1, 5, 6)] == [None, 10, None]


def test_a_string_that_no_trimmed_input_equals_is_refused():
    table = format_table("FIRST", ["s"], ['"Gold "|1'])
    with raises_code("unsupported-construct", "white space"):
        load_model(format_input("s", "string"), format_decision("y", table))
