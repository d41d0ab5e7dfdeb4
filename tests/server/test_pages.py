"""The form and the consultation in Chromium."""

import asyncio
import json

import pytest
from chromium import CHROMIUM, read_title_json
from server_client import LOANS, RECORD, start_application
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from rulewright.runtime import loads
from rulewright.server import application

MARKUP = '"><b id=injected>é'
FORM_VALUES = {k: str(v) for k, v in RECORD.items()} | {"owns_house": "true", "purpose": MARKUP}
PRICES = """ruleset prices format 2 input cost: number
decide price: number by first rule R1: if cost > 1000000 then cost otherwise 0
output cents = 1000000000 * price"""
# For each state, the action that leads to it.
ACTIONS = {
    "empty": {"open": "/loans/"},
    "approved": {"fill": FORM_VALUES},
    "minor": {"fill": {"age": "17"}},
    "back": {"back": True},
    "invalid": {"fill": {"age": "inf", "income": "lots"}},
    "missing": {"fill": {"age": "", "income": "1"}},
    "back_to_invalid": {"back": True},
    "prices": {"open": "/prices/"},
    "large": {"fill": {"cost": "1234567"}},
    "stale": {"open": "/stale/"},
    "stale_consultation": {"click": "nav a[href=consultation]"},
    "first_question": {"open": "/loans/consultation"},
    "invalid_answer": {"fill": {"age": "inf"}},
    "second_question": {"fill": {"age": "41"}},
    "third_question": {"click": "button.secondary"},
    "undone": {"back": True},
    "restarted": {"click": "#answers a"},
    "conclusion": {"fill": {"age": "17"}},
}
# The pages have no script, so this one drives them in an iframe. The image delays its load event,
# at which Chromium prints the title.
DRIVER_PAGE = """<title></title><iframe width=390></iframe><img src=/wait><script type=module>
const frame = document.querySelector("iframe"), states = {};
try {
  for (const [name, action] of Object.entries(ACTIONS)) {
    const loaded = new Promise((resolve) => frame.onload = () => setTimeout(resolve));
    let page = frame.contentDocument;
    for (const key in action.fill) page.forms[0].elements[key].value = action.fill[key];
    if (action.open) frame.src = action.open;
    else if (action.back) history.back();
    else page.querySelector(action.click ?? "button").click();
    await loaded;
    page = frame.contentDocument;  // Null for a browser error page.
    const getText = (selector) => page.querySelector(selector)?.innerText ?? null;
    const closedWhy = getText("#why");
    page.querySelector("#why summary")?.click();
    states[name] = {
      label: getText("#label"), answer: getText("#answer"), answers: getText("#answers"),
      stale: getText("#stale"), closedWhy, why: getText("#why"),
      fields: [...page.querySelectorAll("label :is(input, select)")].map((e) => e.name),
      invalid: [...page.querySelectorAll("[aria-invalid]")].map((e) => e.name),
      values: Object.fromEntries(new FormData(page.forms[0] ?? undefined)),
      injected: page.querySelectorAll("#injected").length,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    };
  }
} finally {
  document.title = JSON.stringify(states);
  fetch("/finish");
}
</script>"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    directory, finished = tmp_path_factory.mktemp("rules"), asyncio.Event()
    loads(LOANS.text.replace('"home repair"', json.dumps(MARKUP))).save(directory / "loans.rules")
    loads(PRICES).save(directory / "prices.rules")
    LOANS.save(stale_path := directory / "stale.rules")
    app = application(directory)
    stale_path.write_text(LOANS.text.replace("if age <", f"if {json.dumps(MARKUP)} <"))

    async def wait_until_finished(request):
        await asyncio.wait_for(finished.wait(), 100)
        return Response()

    async def set_finished(request):
        finished.set()
        return Response()

    driver = HTMLResponse(DRIVER_PAGE.replace("ACTIONS", json.dumps(ACTIONS)))
    app.routes.extend(
        [
            Route("/driver", driver),
            Route("/wait", wait_until_finished),
            Route("/finish", set_finished),
        ]
    )
    with start_application(app) as client:
        client.wait_for_health("/stale", status="stale")
        return read_title_json(f"{client.url}/driver", tmp_path_factory.mktemp("browser"))


def test_every_page_escapes_html_and_fits_a_phone(states):
    assert list(states) == list(ACTIONS)
    assert {(state["injected"], state["overflow"]) for state in states.values()} == {(0, 0)}


def test_form_shows_decision_and_explanation(states):
    labels = [states[name]["label"] for name in ("empty", "approved", "minor", "missing")]

    assert labels == [None, "yes", "no", "no decision"]
    assert states["approved"]["values"] == FORM_VALUES and "R1" in states["approved"]["answer"]
    assert "Applicants must be adults" in states["minor"]["answer"]


def test_form_rejects_infinity_and_marks_every_invalid_field(states):
    state = states["invalid"]

    assert (state["label"], state["invalid"]) == (None, ["age", "income"])
    assert "needs a finite number" in state["answer"] and "needs a number" in state["answer"]


def test_back_shows_the_previous_page(states):
    assert states["back"] == states["approved"]
    assert states["back_to_invalid"] == states["invalid"]
    assert states["undone"] == states["second_question"]


def test_large_numbers_have_no_exponent(states):
    assert states["large"]["label"] == "1234567"
    assert "1234567000000000" in states["large"]["answer"]
    assert "e+" not in states["large"]["answer"]


def test_rejected_edit_is_announced(states):
    assert states["empty"]["stale"] is None
    for name in ("stale", "stale_consultation"):
        assert "earlier rules are answering" in states[name]["stale"]
        assert "injected" in states[name]["stale"]


def test_consultation_asks_one_question_at_a_time_and_says_why(states):
    first, invalid = states["first_question"], states["invalid_answer"]
    expected_third = LOANS.ask({"age": 41, "income": None}).question.name

    assert first["fields"] == invalid["fields"] == invalid["invalid"] == ["age"]
    assert first["closedWhy"] == "Why?" and "minors needs it" in first["why"]
    assert states["second_question"]["fields"] == ["income"]
    assert states["third_question"]["fields"] == [expected_third]
    assert "income\tunknown" in states["third_question"]["answers"]
    assert states["restarted"] == first
    assert (states["conclusion"]["label"], states["conclusion"]["fields"]) == ("no", [])
    assert "not asked" in states["conclusion"]["answer"]
