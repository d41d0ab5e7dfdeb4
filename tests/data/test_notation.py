"""A raw value is parsed identically in training and in prediction."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulewright
from rulewright import RulewrightError, loads, read_for
from rulewright.core.value_parsing import Percentage
from rulewright.ruleset.ast import Notation
from rulewright.ruleset.export import export
from rulewright.ruleset.formats.serialization import parse_document
from rulewright.runtime.backends.array.precision import widen_floats
from tests.error_codes import raises_code

LABELS = ["low"] * 20 + ["high"] * 20


@pytest.fixture
def write_table(tmp_path):
    def write(*lines):
        (path := tmp_path / "table.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write


def train_engine(data, **options):
    """Compile and reload, so that only what the rule file records takes effect."""
    options = {"method": "cart", "reduce": "none"} | options
    return loads(rulewright.compile(data, "y", **options).text)


def train_column(raw_values, **options):
    return train_engine({"x": pd.Series(raw_values), "y": LABELS}, **options)


def predict_table(engine, source):
    return engine.predict_batch(read_for(engine.ruleset, source)).tolist()


def get_notation(engine):
    return engine.ruleset.inputs[0].type.notation


def create_engine(declaration="number", bound=100, format_version=1):
    return loads(f"""ruleset t format {format_version} input x: {declaration}
        decide y: category {{low, high}} by first rule R: if x > {bound} then high otherwise low""")


@pytest.mark.parametrize("raw_value", ['"$28,600"', '"28,600"'])
def test_unused_column_does_not_set_decimal_mark(write_table, raw_value):
    assert predict_table(create_engine(), write_table("x,tags", f'{raw_value},"1,2"')) == ["high"]


def test_list_column_does_not_set_decimal_mark_in_training(write_table):
    rows = (f'"${20 + n},600","1,{n % 3}",{label}' for n, label in enumerate(LABELS))
    engine = train_engine(write_table("x,tags,y", *rows))
    assert [engine.predict({"x": x}) for x in (39_000, 41_000)] == ["low", "high"]


def test_single_typo_does_not_set_decimal_mark():
    with raises_code("ambiguous-value", match="--decimal"):
        train_column([*(f"{20 + n},600" for n in range(39)), "1,2"])


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["x;id", "1,250;a"], ["low"]),
        (["x,id", '"1,250",a'], ["low"]),
        (["x;id", "1.250;a"], ["high"]),
        (
            ["x,id", "1.250,a", "30.5,b", "31.5,c"],
            ["low", "high", "high"],
        ),  # Saved again with decimal points.
    ],
)
def test_recorded_decimal_comma_resolves_ambiguous_cells(write_table, cli, lines, expected):
    engine = train_engine(write_table("x;y", *(f"{n},5;{label}" for n, label in enumerate(LABELS))))
    assert get_notation(engine) == Notation(decimal=",")
    path = write_table(*lines)
    assert predict_table(engine, path) == expected
    engine.save(rules := path.with_name("a.rules"))
    assert f'"predicted_y": "{expected[0]}"' in cli("predict", rules, path, "--json").out
    assert cli("explain", rules, path, "--row", 1).out.startswith(f"y: {expected[0]}")


def test_other_input_in_another_locale_makes_recorded_mark_ambiguous(write_table):
    engine = create_engine('number decimal "," input z: number decimal ","', format_version=2)
    with raises_code("ambiguous-value", match="--decimal"):
        predict_table(engine, write_table("x,z", "1.250,2.5"))


@pytest.mark.parametrize(("pattern", "expected"), [("%d/%m/%Y", "high"), ("%m/%d/%Y", "low")])
def test_recorded_date_order_resolves_ambiguous_cells(write_table, pattern, expected):
    engine = train_column(pd.date_range("2024-01-01", periods=40).strftime(pattern))
    assert engine.predict({"x": "01/02/2024"}) == expected
    path = write_table("x,unused", "01/02/2024,12/31/2024")
    assert predict_table(engine, path) == [expected]


@pytest.mark.parametrize(
    ("code", "decimal_mark"), [("-999", "."), ("-999.0", "."), ("-999,0", ",")]
)
def test_missing_code_is_recorded_and_applied(code, decimal_mark):
    raw_values = [code] * 20 + [f"{n}{decimal_mark}5" for n in range(20)]
    engine = train_column(raw_values, missing=-999)
    assert get_notation(engine).missing == (-999,)
    assert "x is missing" in engine.text or "x is not missing" in engine.text
    assert [engine.predict({"x": x}) for x in (-999, -999.0, code, -998)] == [*["low"] * 3, "high"]
    for dtype in (int, float, np.float32):
        assert engine.predict_batch({"x": np.array([-999, -998], dtype)}).tolist() == [
            "low",
            "high",
        ]


def test_missing_code_applies_to_target_in_evaluation(write_table):
    rows = [f"{n % 20},{n % 20 > 9:d}5.5" for n in range(40)]
    path = write_table("x,y", *rows, "3,-999")
    assert "on 40 rows" in str(rulewright.evaluate(train_engine(path, missing=-999), path))


PERCENT_TEXT = [f"{2 * n}%" for n in range(40)]
PERCENT_CELLS = pd.Series([Percentage(n / 50) for n in range(40)], dtype=object)
PERCENT_MIXED = pd.Series([*PERCENT_TEXT[:30], *PERCENT_CELLS[30:]], dtype=object)


@pytest.mark.parametrize("training_values", [PERCENT_TEXT, PERCENT_CELLS, PERCENT_MIXED])
@pytest.mark.parametrize("test_values", [PERCENT_TEXT, PERCENT_CELLS, PERCENT_MIXED])
def test_percentages_have_one_scale(training_values, test_values):
    engine = train_column(training_values)
    assert get_notation(engine) == Notation(unit="%")
    assert predict_table(engine, {"x": test_values}) == LABELS


def test_fractions_are_ambiguous_beside_percentages():
    with pytest.raises(RulewrightError, match=r"0\.8% or 80%"):
        train_column([*PERCENT_TEXT[:39], "0.8"])
    with pytest.raises(RulewrightError, match="without a percent sign"):
        predict_table(train_column(PERCENT_TEXT), {"x": [0.1, 0.5, 0.75]})
    with pytest.raises(RulewrightError, match=r"75 or 0\.75"):
        train_column([n / 40 for n in range(40)]).predict({"x": "75%"})


def test_format_1_reads_percentages_as_stored():
    raw_values = {"x": pd.Series([Percentage(0.75), "75%"], dtype=object)}
    assert predict_table(create_engine(bound=1), raw_values) == ["low", "high"]


@pytest.mark.parametrize(
    ("pattern", "unit"), [("{} CC", "CC"), ("{}kg", "kg"), ("{} km/h", "km/h"), ("€{}", "€")]
)
def test_column_with_one_unit_is_numeric(pattern, unit):
    engine = train_column([pattern.format(10 * n) for n in range(40)])
    assert get_notation(engine) == Notation(unit=unit)
    assert predict_table(engine, {"x": [pattern.format(15), "385"]}) == ["low", "high"]
    with pytest.raises(RulewrightError, match="needs a number in"):
        engine.predict({"x": "15 lb"})


@pytest.mark.parametrize("labels", [("3G", "4G"), ("4th", "5th"), ("2 years", "10+ years")])
def test_labels_that_start_with_digits_stay_categorical(labels):
    assert train_column(np.repeat(labels, 20)).ruleset.inputs[0].type.kind == "category"


def test_mixed_currencies_are_rejected():
    with pytest.raises(RulewrightError, match="€39"):
        train_column([*(f"${n}" for n in range(39)), "€39"])


@pytest.mark.parametrize(
    ("raw_values", "reason"),
    [
        ([f"{n}:30" for n in range(40)], "durations"),
        ([f"{n} {'kg' if n % 2 else 'lb'}" for n in range(40)], "mixes the units"),
    ],
)
def test_reason_for_dropping_column_is_accurate(raw_values, reason):
    assert reason in train_column(raw_values).ruleset.dropped[0].because


def test_widened_floats_equal_their_shortest_decimal():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=20_000) * 10.0 ** rng.integers(-20, 20, 20_000)).astype(np.float32)
    values = np.append(values, np.float32([0, 0.7, 0.1, 1e5, np.inf, np.nan]))
    np.testing.assert_array_equal(widen_floats(values), [float(str(value)) for value in values])


@pytest.mark.parametrize("options", [{}, {"categorical": ["x"]}])
def test_precision_does_not_change_rules_or_decisions(options):
    x = np.random.default_rng(0).integers(1, 10, 600) / 10
    float64_frame = pd.DataFrame({"x": x, "y": np.where((x > 0.1) & (x <= 0.7), "a", "b")})
    float32_frame = float64_frame.astype({"x": np.float32})
    engine = train_engine(float32_frame, method="c45", **options)
    assert engine.text == train_engine(float64_frame, method="c45", **options).text
    frames = [
        float64_frame,
        float32_frame,
        pl.from_pandas(float32_frame),
        pl.from_pandas(float32_frame).to_arrow(),
    ]
    for frame in (
        *frames,
        float32_frame.astype({"x": "Float32"}),
        float32_frame.astype({"x": "category"}),
    ):
        assert engine.predict_batch(frame).tolist() == float64_frame.y.tolist()
    assert [
        engine.predict({"x": x}) for x in float32_frame.x.to_numpy()
    ] == float64_frame.y.tolist()


def test_format_1_bound_from_float32_still_includes_its_value():
    engine, values = create_engine(bound=0.699999988079071), np.float32([0.7])
    assert engine.predict({"x": values[0]}) == engine.predict_batch({"x": values})[0] == "low"


def test_case_variants_are_distinct_if_target_differs():
    genotypes = ["AA", "Aa", "aa"] * 20
    homes = ["rent", "Rent", "own", "own"] * 15
    data = {"x": genotypes, "home": homes, "y": ["red", "pink", "white"] * 20}
    assert train_engine(data).predict_batch(data).tolist() == data["y"]
    assert train_engine(data | {"x": data["y"], "y": genotypes}).classes == ("AA", "Aa", "aa")
    assert train_engine(data | {"y": homes, "home": genotypes}).classes == ("own", "rent")
    engine = train_engine({"home": homes, "y": ["a", "a", "b", "b"] * 15})
    assert engine.ruleset.inputs[0].type.values == ("own", "rent")


def test_row_named_total_is_kept_unless_it_is_a_total(write_table):
    rows = ["name,x,y", "Shell,50,low", "BP,70,low"]
    assert len(rulewright.read_table(write_table(*rows, "Total,300,high"))) == 3
    assert len(rulewright.read_table(path := write_table(*rows, "Total,120,"))) == 2
    assert predict_table(create_engine(), path) == ["low", "low", "high"]


def test_notation_is_preserved_by_serialization_and_keep():
    raw_values = [f"{n},5 kg" for n in range(40)]
    engine = train_column(raw_values, missing=["tbd", -1.5])
    assert get_notation(engine) == Notation(("tbd", -1.5), "kg", ",")
    for format_name in ("json", "yaml"):
        assert (
            parse_document(export(engine, format_name), "a", format_name == "yaml")
            == engine.ruleset
        )
    old = loads(engine.text.replace("  rule", "  policy P: if x > 99 then low\n  rule", 1))
    merged = train_column([n + 0.5 for n in range(40)], keep=old)
    assert get_notation(merged) == get_notation(engine)


@pytest.mark.parametrize(
    ("declaration", "format_version", "message"),
    [
        ("number missing {-1}", 1, "requires format 2"),
        ('date unit "kg"', 2, "applies only to a number"),
        ('number decimal ";"', 2, 'expects "." or ","'),
        ('number unit "a" unit "b"', 2, "given twice"),
        ('number unit "7"', 2, "invalid unit"),
    ],
)
def test_invalid_notation_is_a_load_error(declaration, format_version, message):
    with pytest.raises(RulewrightError, match=message):
        create_engine(declaration, format_version=format_version)


@pytest.mark.parametrize(
    ("declaration", "raw_values"),
    [
        ('number decimal "."', ["$28,600", "$31,200", "$28,60"]),
        ('number decimal ","', ["1,250", "3.5"]),
        ("date written day-first", ["01/06/2024", "06/13/2024"]),
    ],
)
def test_single_cell_does_not_override_recorded_notation(declaration, raw_values):
    engine = create_engine(declaration, "2024-03-01" if "date" in declaration else 100, 2)
    with raises_code("ambiguous-value", match='"x" has'):
        predict_table(engine, {"x": raw_values})


def test_missing_code_is_no_evidence_of_decimal_mark():
    engine = create_engine('number decimal "," missing {-999}', format_version=2)
    assert predict_table(engine, {"x": ["1,250", "-999.0"]}) == ["low", None]


def test_month_first_applies_to_dotted_dates():
    engine = create_engine("date written month-first", "2024-03-01", 2)
    assert engine.predict({"x": "06.01.2024"}) == "high"
    assert predict_table(engine, {"x": ["06.01.2024"]}) == ["high"]


def test_keep_learns_with_recorded_notation():
    old = create_engine('number decimal "," missing {-999}', format_version=2)
    engine = train_column(["-999", *(f"{n},250" for n in range(1, 40))], keep=old)
    assert get_notation(engine) == get_notation(old)
    assert [engine.predict({"x": x}) for x in (19.25, 20.25)] == ["low", "high"]


def test_keep_does_not_rescale_a_policy():
    old = loads(create_engine().text.replace("rule R: if x > 100", "policy P: if x > 0.9"))
    with pytest.raises(RulewrightError, match="no unit in the kept file"):
        train_column(PERCENT_CELLS, keep=old)


def test_batch_of_fractions_is_rejected_for_percentages():
    engine = train_column(PERCENT_TEXT)
    with pytest.raises(RulewrightError, match="without a percent sign"):
        engine.predict_batch(pd.DataFrame({"x": [0.75, 0.8, 1.05]}))
    assert predict_table(engine, {"x": ["0.75%", "0.8%"]}) == ["low", "low"]


def test_binned_target_keeps_its_notation():
    data = {"x": range(40), "y": [f"{n},250" for n in range(1, 41)]}
    engine = train_engine(data, decimal=",", target_bins=2)
    assert rulewright.evaluate(engine, data).scores.classification.accuracy == 1


def test_missing_code_ignores_binary_columns():
    engine = train_engine({"x": range(40), "key": [b"\xff"] * 40, "y": LABELS}, missing=-999)
    assert engine.predict({"x": 39}) == "high"
