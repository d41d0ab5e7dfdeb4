"""The workbench in Chromium, served from a thread on a free loopback port."""

import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest
import uvicorn
from chromium import CHROMIUM, FLAGS
from playwright.sync_api import expect, sync_playwright
from starlette.responses import HTMLResponse
from workbench_files import RULES

import rulewright
from rulewright.server.serve import create_listener
from rulewright.workbench.app import create_app

TOKEN = "test-token"
MARKUP = "<img id=injected src=x>"
TIMEOUT_MS = 60_000

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
expect.set_options(timeout=TIMEOUT_MS)


@contextmanager
def serve_in_thread(app):
    """Yield the port. The listener accepts connections before the server has started."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
    with create_listener("127.0.0.1", 0) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@pytest.fixture(scope="module")
def browser_page():
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        page.set_default_timeout(TIMEOUT_MS)
        yield page


@pytest.fixture
def port(client):
    with serve_in_thread(create_app(client.session, TOKEN)) as port:
        yield port


@pytest.fixture
def page(browser_page, port):
    yield browser_page
    assert browser_page.page_errors() == []
    browser_page.goto("about:blank")


def tab_to(page, selector):
    """Press Tab until the focus is on `selector`, which proves that the keyboard can reach it."""
    element = page.wait_for_selector(selector)
    for _ in range(40):
        page.keyboard.press("Tab")
        if element.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {selector}")


def test_whole_loop_by_keyboard(page, port, rule_path, table):
    press, write = page.keyboard.press, page.keyboard.insert_text
    page.goto(f"http://127.0.0.1:{port}/#{TOKEN}")
    tab_to(page, "[id='rule:R1']")
    press("Enter")
    page.locator("input[type=range]").wait_for()
    tab_to(page, "[id='condition:0:bound-0']")
    write("39")
    press("Enter")
    expect(page.locator("tr.selected")).to_contain_text("income is below 39")
    tab_to(page, "input[type=range]")
    press("ArrowRight")
    expect(page.locator("tr.selected")).to_contain_text("income is below 40")
    is_flipped = table.income.between(30, 39) & ((table.debt < 70) | (table.home != "rent"))
    expect(page.locator("#flip-tile strong")).to_have_text(str(is_flipped.sum()))

    tab_to(page, "[id='then:because']")
    write(MARKUP)
    press("Enter")
    expect(page.locator(".reason")).to_have_text(MARKUP)
    press("Control+z")
    expect(page.locator("[id='then:because']")).to_have_value("")
    press("Control+Shift+z")
    expect(page.locator(".reason")).to_have_text(MARKUP)
    press("Escape")
    press("Alt+ArrowDown")
    expect(page.locator("tbody .link")).to_have_text(["R2", "R1", "Else"])
    expect(page.locator("[id='rule:R1']")).to_be_focused()

    tab_to(page, "button:has-text('Suggest a rule')")
    press("Enter")
    tab_to(page, ".suggestions button")
    press("Enter")
    tab_to(page, "button:has-text('Show its')")
    press("Enter")
    tab_to(page, ".rows tbody button")
    press("Enter")
    tab_to(page, "button:has-text('Why not yes')")
    press("Enter")
    expect(page.locator("#why-not")).to_contain_text("The smallest change")
    tab_to(page, "input[name=title]")
    press("Enter")
    expect(page.locator(".toast")).to_be_visible()

    page.reload()
    expect(page.locator("#save-status")).to_have_text("Unsaved changes")
    assert rule_path.read_text() == RULES and not page.locator("#injected").count()
    press("Control+s")
    expect(page.locator(".diff")).to_contain_text("+  rule R1: if income < 40 then no")
    press("Enter")
    expect(page.locator("#save-status")).to_have_text("No unsaved changes")
    saved = rulewright.load(rule_path).ruleset
    assert [rule.because for rule in saved.answer.rules if rule.id == "R1"] == [MARKUP]
    assert (len(saved.answer.rules), len(saved.examples)) == (3, 1)


def test_text_error_conflict_and_narrow_dark_layout(page, port, rule_path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.goto(f"http://127.0.0.1:{port}/#{TOKEN}")
    page.click("[id='rule:R2']")
    page.locator(".stack").first.wait_for()
    assert page.evaluate("""() => [...document.querySelectorAll("html, .card, .panel")]
        .every((element) => element.scrollWidth <= element.clientWidth)""")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 26)")

    page.click("[id='tab:text']")
    page.fill("textarea", RULES.replace("is rent", "is rnt"))
    expect(page.locator(".lines .invalid")).to_contain_text("is rnt")
    page.click("text=Go to the line")
    page.keyboard.insert_text("own")  # It replaces the selected word.
    rule_path.write_text(RULES + "\n# A note.\n")
    page.keyboard.press("Control+s")
    page.click("dialog >> text=Merge both")
    expect(page.locator("dialog")).to_contain_text("The two versions are merged")
    page.click("dialog footer .primary")
    expect(page.locator(".toast")).to_be_visible()
    assert all(text in rule_path.read_text() for text in ("home is own", "# A note."))


def test_page_of_another_origin_cannot_edit_even_with_the_token(page, port, client):
    script = """async ([url, token]) => {
        const body = JSON.stringify({revision: 0, text: "changed"});
        const requests = [{mode: "no-cors"}, {headers: {Authorization: `Bearer ${token}`}}];
        const results = await Promise.allSettled(
            requests.map((options) => fetch(`${url}api/text`, {method: "POST", body, ...options})));
        const frame = Object.assign(document.createElement("iframe"), {src: `${url}#${token}`});
        await new Promise((resolve) => { frame.onload = resolve; document.body.append(frame); });
        return results[1].status;
    }"""
    with serve_in_thread(HTMLResponse("<body>Another site")) as other_port:
        page.goto(f"http://127.0.0.1:{other_port}/")
        assert page.evaluate(script, [f"http://127.0.0.1:{port}/", TOKEN]) == "rejected"

    assert not page.frames[1].url.startswith("http")
    assert client.call("state")["text"] == RULES


def test_api_needs_the_token_its_own_origin_and_a_loopback_host(port):
    def get_status(body="{}", **headers):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request(
            "POST", "/api/state", body, {"Authorization": f"Bearer {TOKEN}"} | headers
        )
        with connection.getresponse() as response:
            status = response.status
        connection.close()
        return status

    assert get_status() == 200
    assert get_status(Authorization="Bearer wrong") == get_status(Origin="null") == 403
    assert get_status(Host="other.invalid") == get_status(body="[") == 400
