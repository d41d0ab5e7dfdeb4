"""`why_not`, `ask` and `check` on a realistic format 2 file."""

from datetime import date, time

import pytest
from error_codes import raises_code

from rulewright import check, loads
from rulewright.runtime.explain import counterfactual

LIFE = loads("""ruleset life format 2
input born: date
input applied: date fixed
input height_m: number from 0.5 to 2.6 fixed
input weight_kg: number from 20 to 400
input smoker: boolean
input cover: number
input income: number optional
let age = years_between(born, applied)
let bmi = round(weight_kg / height_m ^ 2, 1)
decide exclusions: category {too_old, obese, over_insured} by collect
  rule E1: if age > 70 then too_old
  rule E2: if bmi >= 40 or (bmi >= 35 and smoker is true) then obese
  rule E3: if cover > 20 * income then over_insured
decide status: category {accept, decline}, loading: number by first
  rule O1: if count(exclusions) > 0 then decline, 0
  rule O2: if smoker is true then accept, 1.5 + 0.01 * age
  otherwise accept, 1
output premium = round(0.002 * cover * loading, 2)
""")
APPLICANT = {"born": date(1986, 3, 1), "applied": date(2026, 3, 1), "height_m": 1.8}
APPLICANT |= {"weight_kg": 81, "smoker": True, "cover": 100000, "income": 50000}


@pytest.fixture
def small_search_budget(monkeypatch):
    """The solver is inconclusive on these files at any budget, so reach that state quickly."""
    monkeypatch.setattr(counterfactual, "_SEARCH_BUDGET", 1000)


def list_changes(result):
    return [{c.name: c.new for c in suggestion.changes} for suggestion in result.suggestions]


def test_life_file_has_no_diagnostics():
    assert str(check(LIFE)) == "No problems; 0 examples run."


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"weight_kg": 150}, [{"weight_kg": 113.2}]),  # 34.95 * 1.8 ^ 2 is 113.238.
        ({"weight_kg": 120}, [{"weight_kg": 113.2}, {"smoker": False}]),
        ({"born": date(1940, 1, 1)}, [{"born": date(1955, 3, 2)}]),
        ({"income": 3000}, [{"cover": 60000}, {"income": 5000}]),
        (
            {"weight_kg": 150, "born": date(1940, 1, 1)},
            [{"born": date(1955, 3, 2), "weight_kg": 113.2}],
        ),
    ],
)
def test_why_not_suggests_nearest_round_inputs(values, expected):
    assert list_changes(LIFE.why_not(APPLICANT | values, "accept")) == expected


def test_why_not_stays_inside_range():
    result = LIFE.why_not(APPLICANT | {"height_m": 0.6}, "accept")  # It needs a weight below 15.

    assert result.suggestions == () and result.certain


def test_why_not_reaches_output_or_empty_collection():
    premium = LIFE.why_not(APPLICANT, 300, block="premium", fixed=["born", "weight_kg", "income"])
    exclusions = LIFE.why_not(APPLICANT | {"weight_kg": 150}, 0, block="exclusions")

    assert list_changes(premium) == [{"cover": 78948}, {"smoker": False}]
    assert list_changes(exclusions) == [{"weight_kg": 113.2}]
    with raises_code("invalid-value"):
        LIFE.why_not(APPLICANT, "obese", block="exclusions")


@pytest.mark.parametrize("cutoff", ["points(risk) >= 25", "probability(risk, good) > 0.9"])
def test_why_not_crosses_cutoff_on_score(cutoff):
    engine = loads(f"""ruleset loans format 2
    input debt: number input income: number fixed input years: integer from 0 to 50
    decide risk: category {{good, bad}} by score scale 10 base {{good: 5}}
      rule A: if debt / income < 0.3 then {{good: 15}} rule B: if years >= 4 then {{good: 5}}
    decide approved: boolean by first rule C: if {cutoff} then true otherwise false""")
    result = engine.why_not({"debt": 20000, "income": 41000, "years": 1}, True)

    assert list_changes(result) == [{"debt": 12299, "years": 4}]


def test_why_not_changes_text_and_time():
    engine = loads("""ruleset shop format 2 input coupon: text input arrival: time
    decide discount: boolean by first
      rule A: if coupon is "SPRING" and hour(arrival) >= 17 then true otherwise false""")
    result = engine.why_not({"coupon": "FALL", "arrival": "15:20"}, True)

    assert list_changes(result) == [{"coupon": "SPRING", "arrival": time(17)}]


@pytest.mark.parametrize(("values", "unasked"), [({}, []), ({"weight_kg": 200}, ["smoker"])])
def test_ask_stops_when_all_outputs_are_settled(values, unasked):
    record, consultation = APPLICANT | values, LIFE.ask()
    while question := consultation.question:
        consultation.answer(record[question.name])

    assert consultation.unasked == unasked
    assert consultation.explanation.decision.outputs == LIFE.decide(record).outputs


@pytest.mark.parametrize("income", [0, None, 100, 1000000])
@pytest.mark.parametrize("debt", [100, 900000])
def test_why_not_candidates_stay_inside_range_of_divisor(income, debt):
    engine = loads("""ruleset r format 2 input income: number from 0 to 1000000 input debt: number
    decide ok: boolean by first rule A: if debt / income > 0.4 then false otherwise true""")
    result = engine.why_not({"income": income, "debt": debt}, True)

    assert result.already or result.suggestions
    assert all(0 < s.record["income"] <= 1000000 for s in result.suggestions)


def test_why_not_finds_single_change_through_computed_fuzzy_vote(small_search_budget):
    engine = loads("""ruleset fan format 2
    input temp: number from -20 to 50
      term hot = trapezoid(22, 30, inf, inf) term cold = trapezoid(-inf, -inf, 10, 20)
    input hum: number optional term damp = trapezoid(50, 80, inf, inf)
    let feel = temp + 0.1 * hum term high = sigmoid(0.5, 32)
    decide speed: number by vote using min
      rule F1: if temp is hot or hum is damp then 80
      rule F2: if not (temp is hot or temp is cold) then 30
      rule F3: if temp is cold and not hum is damp then 0
      rule F4: if feel is high then 2 * temp
    decide mode: category {off, on} by first rule M1: if speed > 40 then on otherwise off""")
    (changes,) = list_changes(engine.why_not({"temp": 26, "hum": 60}, "off"))

    assert list(changes) == ["temp"]
    assert engine.decide({"temp": changes["temp"], "hum": 60}).label == "off"
    assert engine.decide({"temp": changes["temp"] + 0.1, "hum": 60}).label == "on"


def test_why_not_finds_two_changes_through_count_of_collection(small_search_budget):
    engine = loads("""ruleset ship format 2
    input postcode: text input note: text optional input value: number optional
    input weight: number from 0.1 to 70
    input length: number from 1 to 200 input width: number from 1 to 200
    let billable = ceil(max(weight, length * width * 30 / 5000) * 2) / 2
    decide extras: category {remote, fragile, insured} by collect
      rule X1: if postcode starts with "HS" then remote
      rule X2: if note contains "glass" then fragile
      rule X3: if value / weight > 100 then insured
    decide rate: number by unique
      rule B1: if billable <= 2 then 3.35
      rule B2: if billable > 2 then 3.35 + 0.45 * (billable - 2)
    output price = round(rate * 1.2 + 2.5 * count(extras), 2)""")
    record = {"postcode": "HS2", "note": "glass", "value": 5000}
    result = engine.why_not(record | {"weight": 12, "length": 50, "width": 40}, 12.5, block="price")

    assert {len(changes) for changes in list_changes(result)} == {2}
    assert all(engine.decide(s.record).outputs["price"] <= 12.5 for s in result.suggestions)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ('zip is not "ZZ1"', "any other text"),
        ('not zip contains "ZZ"', 'a text that does not contain "ZZ"'),
        ('zip starts with "AB"', 'a text that starts with "AB"'),
        ('zip is "AB1"', "AB1"),
    ],
)
def test_why_not_describes_generated_text_by_its_tests(condition, expected):
    engine = loads(f"""ruleset t format 2 input zip: text
    decide ok: boolean by first rule A: if {condition} then true otherwise false""")
    (suggestion,) = engine.why_not({"zip": "ZZ1"}, True).suggestions

    assert suggestion.changes[0].text == f"change zip from ZZ1 to {expected}"
    assert engine.decide(suggestion.record).label is True
