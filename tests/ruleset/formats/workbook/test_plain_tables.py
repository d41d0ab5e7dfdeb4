"""A table typed from scratch loads as the rules that its author would have written."""

import csv
from datetime import date

import openpyxl
import pytest
from error_codes import raises_code

from rulewright import load, loads


@pytest.fixture
def load_csv(tmp_path):
    def write_and_load(text):
        (path := tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return load(path)

    return write_and_load


@pytest.mark.parametrize(
    ("cell", "matching", "other"),
    [
        (">= 18", [18, 99], [17.9]),
        ("≤18", [18], [19]),
        ("18-25", [18, 25], [17, 26]),
        ("-5 - -1", [-5, -1], [0]),
        ("[18..25)", [18, 24.5], [25]),
        ("]18..25[", [19], [18, 25]),
        ("between 18 and 25", [18, 25], [26]),
        ("> 18 and <= 25", [25], [18, 26]),
        ("< 18, > 65", [17, 66], [18, 65]),
        ("not [1..5]", [0, 6], [3]),
        ("65+", [65], [64]),
        ("under 20k", [19_999], [20_000]),
        ("1,2,3", [1, 3], [4]),
        ("$1,000 - $2,500", [1000, "$2,500"], [999]),
        ("10-20%", ["15%", 20], ["21%"]),
        ("> 5 or missing", [6, None], [5]),
        ("rent, own", ["rent", "Own"], ["lease"]),
        ("not rent", ["lease"], ["rent", "Rent"]),
        ("all except CA, NY", ["TX"], ["CA", "NY"]),
        ("Research and Development", ["Research and Development"], ["Research"]),
        ("under review", ["under review"], ["review"]),
        ("Yes", [True, "y"], [False]),
        ("01234", ["01234"], ["1234"]),
        ("2024-01-01 - 2024-03-31", [date(2024, 3, 31)], ["2024-04-01"]),
        ("before 31/01/2024", ["2024-01-30"], ["2024-01-31"]),
        ("09:00-17:00", ["12:00"], ["17:01"]),
    ],
)
def test_cell_matches_expected_values(load_csv, cell, matching, other):
    engine = load_csv(f'x,y\n"{cell}",match\n-,other\n')
    labels = [engine.predict({"x": value}) for value in matching + other]
    assert labels == ["match"] * len(matching) + ["other"] * len(other)


@pytest.mark.parametrize(
    ("table", "results"),
    [
        ("region,size,total\nEU,s,1\nEU,l,2\nUS,s,3", ["total"]),
        ("age,decision,team\n<18,no,a\n>=18,yes,b", ["decision", "team"]),
        ("age,home,decision\n<18,rent,no\n>=18,own,yes", ["decision"]),
        ("age,share,team\n<18,5%,a\n>=18,7%,b", ["share", "team"]),
        ("age,home,a,b\n<18,rent,x,1\n-,-,y,2", ["a", "b"]),
        ("age,then a,b\n<18,x,1\n>=18,y,2", ["a", "b"]),
        ("Conditions,Actions,\nage,a,b\n<18,x,1\n>=18,y,2", ["a", "b"]),
        ("Author:,Ann\n\n#,age,a,Reason,Notes\n1,<18,x,minor,ok", ["a"]),
        ("age;share;a\n>= 18;> 0,5;x\n< 18;-;y", ["a"]),
    ],
)
def test_result_columns_are_inferred(load_csv, table, results):
    assert [result.name for result in load_csv(table).ruleset.outputs] == results


@pytest.mark.parametrize(
    ("table", "cell"),
    [
        ("age,home,band\n<18,rent,a\n>=18,own,b", "B1"),
        ('x,y\n">= 80, < 90",a', "A2"),
        ('x,y\n"100,200",a', "A2"),
        ('x,y\n"> 1,5",a', "A2"),
        ("x,y\n>= 90,a\n8O-89,b", "A3"),
        ("x,y\n> 500k,a\n> 1M,b", "A3"),
        ("x,y\n> 50%,a\n> 0.2,b", "A3"),
        ("x,y\n> 5,a\n2024-01-05,b", "A3"),
        ("x,y\n< 01/02/2024,a", "A2"),
        ("x,y\n>= good,a", "A2"),
        ("x,y\n-,a\n> 5,b", "A2"),
        ("x;y\n> 1.000;a", "A2"),
        ("risk,< 10,10+\nlow,accept,refer\nhigh,refer,decline", "B1"),
    ],
)
def test_ambiguous_cell_is_named(load_csv, table, cell):
    with raises_code("ambiguous-cell", match=f"t.csv: cell {cell}:"):
        load_csv(table)


def test_workbook_and_csv_give_the_expected_rules(tmp_path):
    rows = [
        ["Loan policy"],
        [],
        ["Age", "Income", "Smoker", "Decision", "Rate", None, "see the memo"],
        ["< 18", "-", None, "decline", "-"],
        ["18-25", ">= $30,000", "no", "accept", "7.5%", None, "new"],
        ["-", "-", "-", "refer", None],
        [],
        ["Rates are reviewed every year."],
    ]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.active.merge_cells("A1:E1")
    workbook.active["E5"], workbook.active["E5"].number_format = 0.075, "0.0%"
    workbook.save(tmp_path / "t.xlsx")
    expected = loads("""ruleset t format 2
        input Age: number input Income: number unit "$" input Smoker: boolean
        decide Decision: category {decline, accept, refer}, Rate: number unit "%" by first
          rule R1: if Age < 18 then decline, missing
          rule R2: if 18 <= Age <= 25 and Income >= 30000 and Smoker is false then accept, 7.5
          otherwise refer, missing""")
    assert load(tmp_path / "t.xlsx") == load(tmp_path / "t.csv") == expected


def test_later_sheet_tests_an_earlier_result(tmp_path):
    workbook = openpyxl.Workbook()
    for name, rows in {
        "Risk": [["Hit policy", "unique"], [], ["age", "risk"], ["< 25", "high"], [">= 25", "low"]],
        "Price": [["Risk", "price"], ["high", 200], ["low", 100]],
    }.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    engine = load(tmp_path / "t.xlsx")
    assert [block.by for block in engine.ruleset.blocks] == ["unique", "first"]
    assert engine.decide({"age": 20}).outputs == {"risk": "high", "price": 200}


@pytest.mark.parametrize("header", ["Min age,Max age", "age_from,age_to", "Age (from),Age (to)"])
def test_bound_columns_test_one_input(load_csv, header):
    engine = load_csv(f"{header},band\n,17,minor\n18,64,adult\n65,,senior")
    labels = [engine.predict({"age": age}) for age in (3, 17, 18, 40, 99)]
    assert labels == ["minor", "minor", "adult", "adult", "senior"]


def test_from_and_to_with_labels_are_two_inputs(load_csv):
    engine = load_csv("From,To,Fare\nOslo,Rome,90\nOslo,Bonn,70")
    assert engine.predict({"From": "Oslo", "To": "Bonn"}) == 70


def test_expression_uses_a_name_of_several_words(load_csv):
    engine = load_csv("Unit price,Total\n> 10,2 * unit price\n-,3 + Unit price")
    assert [engine.predict({"Unit price": price}) for price in (20, 5)] == [40, 8]


def test_results_with_different_units_are_labels(load_csv):
    assert load_csv("tier,SLA\na,4 hours\nb,2 days").predict({"tier": "b"}) == "2 days"


def test_data_is_not_read_as_a_decision_table(load_csv):
    rows = "".join(f"{n * 7 % 31 / 10},{n * 5 % 29},c{n % 3}\n" for n in range(30))
    with raises_code("malformed-document", match="looks like data"):
        load_csv(f"length,width,species\n{rows}")
    assert len(load_csv(f"length,width,then species\n{rows}").ruleset.blocks[0].rules) == 30


def test_lookup_grid_is_not_taken_for_data(load_csv):
    rows = "".join(f"{age},{term},{age * term}\n" for age in range(20) for term in range(15))
    assert load_csv(f"age,term,total\n{rows}").predict({"age": 7, "term": 3}) == 21
