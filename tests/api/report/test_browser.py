"""Render reports in headless Chromium, in iframes that a script inspects."""

import html
import re
from itertools import combinations

import numpy as np
import pytest
from chromium import CHROMIUM, read_title_json

from rulewright.api.report.page import report
from rulewright.runtime import loads

MARKUP = "</script><b id=injected>"
HELPERS = """
const select = (selector) => [...document.querySelectorAll(selector)].filter(
  (element) => element.checkVisibility());
const searchRules = (text) => {
  const input = document.querySelector(".search input");
  input.value = text;
  input.dispatchEvent(new Event("input"));
};
const emulateMedia = (feature) => {
  for (const rule of document.styleSheets[0].cssRules)
    if (rule.media?.mediaText.includes(feature)) rule.media.mediaText = "all";
};
"""
SCRIPTS = {
    "list": """
        const state = {rules: select("#rules tbody tr").length, leaves: select(".leaf").length};
        searchRules("R499");
        state.matches = select("#rules tbody th").map((cell) => cell.textContent);
        state.overflow = document.documentElement.scrollWidth - innerWidth > 0;
        state.curves = select("#terms polyline").map((line) => line.getBBox().height > 100);
        state.injected = document.querySelectorAll("#injected").length;
        state.heading = document.querySelector("h1").textContent;
        state.requests = performance.getEntriesByType("resource").length;
        state.brokenLinks = select("nav a").filter((a) => !document.querySelector(a.hash)).length;
        emulateMedia("print");
        return {...state, printed: select("#rules tbody tr").length};""",
    "tree": """
        const clipped = select("html, .scroll").filter((e) => e.scrollWidth > e.clientWidth);
        return {width: innerWidth, clipped: clipped.map((e) => e.textContent.slice(0, 200)),
                leaves: select(".leaf").length, text: document.body.innerText};""",
    "terms": """
        const curves = select("#terms figure").map((figure) => Object.fromEntries(
          [...figure.querySelectorAll("polyline")].map((line) => {
            const style = getComputedStyle(line);
            return [line.textContent, [style.stroke, style.strokeDasharray]];
          })));
        const labels = select("#terms .label").map((label) => {
          const {left, right, top, bottom} = label.getBoundingClientRect();
          return [label.textContent, left, right, top, bottom];
        });
        emulateMedia("dark");
        const {color, backgroundColor} = getComputedStyle(document.body);
        return {curves, labels, colors: [color, backgroundColor]};""",
}
CARD = """ruleset t format 2 input x: number optional input z: number
decide y: category {bad, good} by score scale 2 base {good: 3}
  rule S1: if x > 0 then {good: -3} rule S2: if z > 1 then {good: -2}"""
TERMS = """ruleset t format 2
input x: number term low = sigmoid(-1, 5) term high = sigmoid(1, 5)
input z: number term high = sigmoid(9, 5) term very_high = sigmoid(9, 5.1) term low = sigmoid(-1, 0)
decide y: boolean by vote rule R1: if x is low and z is high then true"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


def build_list_report():
    rules = "\n".join(
        f'rule R{n}: if {n} <= x < {n + 1} then {"ab"[n % 2]} because "{MARKUP}"'
        for n in range(500)
    )
    engine = loads(
        "ruleset t format 1 input x: number term low = sigmoid(-1, 5) "
        f"decide y: category {{a, b}} by first {rules}"
    )
    return report(engine, {"x": range(500), "y": [*"ab"] * 250}, rows=[1], title=MARKUP)


def build_tree_report():
    inputs = " ".join(f"input long_column_name_{n}: number" for n in range(8))
    rules = [
        f"rule R{depth}: if "
        + "".join(f"long_column_name_{n} > 6.941 and " for n in range(depth))
        + f"long_column_name_{depth} <= 6.941 then 23.97 support 1234 spread 3.21"
        for depth in range(8)
    ]
    engine = loads(f"ruleset t format 1 {inputs} decide y: number by first {' '.join(rules)}")
    return report(engine, {f"long_column_name_{n}": [1, 7] for n in range(8)} | {"y": [1, 2]})


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    """The result of each page's script. A window cannot be as narrow as an iframe."""
    x, z, noise = np.random.default_rng(0).standard_normal((3, 100))
    table = {"x": x, "z": z, "y": np.where(x + noise > 1, "bad", "good")}
    pages = {
        "list": (build_list_report(), 900, SCRIPTS["list"]),
        "tree": (build_tree_report(), 390, SCRIPTS["tree"]),
        "card": (report(loads(CARD), table, by="z"), 390, SCRIPTS["tree"]),
        "terms": (report(loads(TERMS)), 900, SCRIPTS["terms"]),
    }
    document = "<meta charset=utf-8><title></title><script>states = {}</script>"
    for name, (page, width, script) in pages.items():
        probe = f"<script>onload = () => parent.states.{name} = (() => {{{HELPERS}{script}}})()"
        source = html.escape(f"{page.html}{probe}</script>")
        document += f'<iframe width={width} height=800 srcdoc="{source}"></iframe>'
    document += "<script>onload = () => document.title = JSON.stringify(states)</script>"
    directory = tmp_path_factory.mktemp("browser")
    (path := directory / "page.html").write_text(document, encoding="utf-8")
    return read_title_json(path.as_uri(), directory)


def test_page_of_500_rules_can_be_searched_and_prints_all_rules(states):
    assert states["list"] == {
        "rules": 500,
        "leaves": 500,
        "matches": ["R499"],
        "printed": 500,
        "overflow": False,
        "curves": [True],
        "injected": 0,
        "heading": MARKUP,
        "requests": 0,
        "brokenLinks": 0,
    }


@pytest.mark.parametrize(("page", "leaf_count"), [("tree", 8), ("card", 0)])
def test_nothing_is_clipped_at_390_pixels(states, page, leaf_count):
    state = states[page]
    assert (state["width"], state["clipped"], state["leaves"]) == (390, [], leaf_count)


def test_scorecard_page_describes_ties_missing_values_and_probability(states):
    engine, text = loads(CARD), states["card"]["text"]

    assert f"In a tie, the class {engine.predict({'x': 1, 'z': 0})} wins." in text
    assert "That is a tie, so bad wins" in str(engine.explain({"x": 1, "z": 0}))
    assert "The probability of the class good is 1 / (1 + exp(-score / 2))" in text
    assert "A rule that tests a missing value adds no points" in text
    assert engine.decide({"x": None, "z": 0}).confidence == pytest.approx(1 / (1 + np.exp(-3 / 2)))
    assert "But if z is missing" in text
    assert engine.predict({"x": 0, "z": None}) is None


def test_membership_curves_have_labels_dashes_and_one_style_for_each_term(states):
    (first, second), labels = states["terms"]["curves"], states["terms"]["labels"]

    assert all(second[name] == first[name] for name in first)
    assert [len(set(column)) for column in zip(*second.values(), strict=True)] == [3, 3]
    assert sorted(label[0] for label in labels) == sorted([*first, *second])
    for a, b in combinations(labels, 2):
        assert a[2] <= b[1] or b[2] <= a[1] or a[4] <= b[3] + 2 or b[4] <= a[3] + 2


def test_dark_mode_has_light_text_on_dark_background(states):
    text, background = (re.findall(r"\d+", color) for color in states["terms"]["colors"])
    assert min(map(int, text)) > 200 > 50 > max(map(int, background))
