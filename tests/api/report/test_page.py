import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from random_rules import generate_random_records, generate_random_ruleset

from rulewright.api.report.page import report
from rulewright.runtime import Engine, loads

RULES = """
ruleset t format 1
input x: number term mid = triangle(0.2, 0.5, 1)
input idle: number
input who: category {ann, bob}
decide y: category {a, b} by first
  policy P: if idle > 5 then b
  rule R1: if x > 0.5 then b because "Too large"
  otherwise a
"""
ALLOWED_TAGS = {
    *["html", "head", "meta", "link", "title", "style", "script", "body", "header", "nav", "main"],
    *["section", "article", "h1", "h2", "h3", "p", "a", "b", "i", "span", "small", "div", "code"],
    *["pre", "dl", "dt", "dd", "ul", "ol", "li", "details", "summary", "input", "output", "table"],
    *["thead", "tbody", "tr", "th", "td", "figure", "figcaption", "svg", "line", "text"],
    *["polyline", "polygon", "circle"],
}


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def frame():
    x, idle = np.random.default_rng(0).random((2, 400))
    secrets = [f"secret-{n}" for n in range(400)]
    table = pd.DataFrame({"x": x, "idle": idle, "who": "ann", "name": secrets})
    return table.assign(y=np.where(x > 0.6, "b", "a"))


@pytest.mark.parametrize("seed", range(30))
def test_page_has_only_allowed_tags_and_local_links(seed):
    ruleset = generate_random_ruleset(seed)
    engine = Engine(ruleset)
    table = pd.DataFrame(generate_random_records(ruleset, seed, infinite=False), dtype=object)
    table[ruleset.answer.name] = (engine.classes or [1.5])[0]
    result = report(engine, table, rows=[1, 2], title="<img src=x>")
    page = ParsedPage(result.html)

    assert set(page.tags) <= ALLOWED_TAGS
    assert page.tags.count("script") == 1
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert engine.text in page.text
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["evaluation"]


def test_page_shows_metrics_and_only_requested_rows(frame):
    text = ParsedPage(report(loads(RULES), frame, rows=[7]).html).text

    assert f"{((frame.x > 0.5) == (frame.y == 'b')).mean():.1%}" in text
    assert "x is above 0.5" in text
    assert "Too large" in text
    assert [row for row, x in enumerate(frame.x, 1) if repr(x) in text] == [7]
    assert "secret" not in text


def test_permutation_importance_is_probability_of_label_change(frame):
    columns = {column.name: column for column in report(loads(RULES), frame).columns}
    positive_rate = (frame.x > 0.5).mean()

    assert columns["x"].reliance == pytest.approx(2 * positive_rate * (1 - positive_rate), abs=0.02)
    assert columns["x"].significance == 1
    assert (columns["idle"].reliance, columns["idle"].rules, columns["who"].rules) == (0, 1, 0)


def test_membership_curve_passes_through_breakpoints():
    plot = report(loads(RULES)).term_plots["x"]
    ((_, points),) = plot.lines

    assert set(plot.format_points([0.2, 0.5, 1], [0, 1, 0]).split()) <= set(points.split())


def test_cli_needs_neither_labels_nor_table(cli, frame, tmp_path):
    rules, data, page = tmp_path / "t.rules", tmp_path / "t.csv", tmp_path / "t.html"
    rules.write_text(RULES)
    frame.drop(columns="y").to_csv(data, index=False)

    assert "Too large" in cli("report", rules).out
    run = cli("report", rules, data, "--row", 2, "--row", 5, "-o", page, "--json")
    assert [entry["row"] for entry in json.loads(run.out)["explanations"]] == [2, 5]
    assert "Nothing is evaluated" in run.err
    assert "Row 5" in page.read_text(encoding="utf-8")
    for invalid_args in (("--row", 401), ("-o", data), ("--by", "who")):
        assert cli("report", rules, data, *invalid_args).status == 2


def test_points_scorecard_shows_information_value_of_table(frame):
    engine = loads("""ruleset t format 2 input x: number
        decide y: category {a, b} by score base {a: 0}
          rule S1: if x <= 0.5 then {a: 2} rule S2: if x > 0.5 then {a: -2}""")
    table = frame.assign(y=np.where(frame.x + frame.idle > 1.2, "b", "a"))
    fractions = pd.crosstab(table.x > 0.5, table.y, normalize="columns")
    expected = (fractions.a - fractions.b) @ np.log(fractions.a / fractions.b)
    result = report(engine, table)

    assert f"x: information value {expected:.3f}" in ParsedPage(result.html).text
    assert result.to_dict()["observed_bins"]["information_values"] == {"x": pytest.approx(expected)}
