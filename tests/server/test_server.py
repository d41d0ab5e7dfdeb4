"""The endpoints of one rule file, on a free loopback port."""

import json
import math
import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.parse import urlencode

import pytest
from error_codes import raises_code
from server_client import EXAMPLES, LOANS, RECORD, start_application, start_command

from rulewright.runtime import Engine, loads
from rulewright.server import application, handlers, metrics
from rulewright.server.json_codec import encode_json

LOANS_PATH = EXAMPLES / "loans.rules"
ORIGIN = "https://app.invalid"
PRICES = loads("""ruleset prices format 2 input x: number
    decide price: number by first rule R1: if x > 0 then 2 * x otherwise 0""")


@pytest.fixture(scope="module")
def server():
    with start_command(LOANS_PATH, "--max-bytes=50000", f"--allow-origin={ORIGIN}") as client:
        yield client


def test_endpoints_match_engine(server):
    records = [RECORD | {"age": age} for age in [None, *range(99)]]

    decided = server.post("/decide", RECORD)[1]
    explained = server.post("/explain", RECORD)[1]
    batch = server.post("/batch", records)[1]["decisions"]

    assert (decided["label"], decided["confidence"], decided["rules"]) == ("yes", 0.94, ["R1"])
    assert decided["sha256"] == LOANS.sha256
    assert explained["text"] == str(LOANS.explain(RECORD))
    assert explained["reasons"] == LOANS.explain(RECORD).to_dict()["reasons"]
    assert [decision["label"] for decision in batch] == list(map(LOANS.predict, records))
    assert LOANS.replay(server.post("/audit", RECORD)[1]).ok


def test_invalid_batch_record_gets_its_own_error(server):
    status, batch = server.post("/batch", [RECORD, RECORD | {"owns_house": "maybe"}, 7, RECORD])

    first, invalid_value, invalid_type, last = batch["decisions"]
    assert (status, batch["error_count"]) == (200, 2)
    assert first == last == LOANS.decide(RECORD).to_dict()
    assert [(e["code"], e["field"], e["row"]) for e in (invalid_value, invalid_type)] == [
        ("invalid-value", "owns_house", 2),
        ("wrong-argument-type", None, 3),
    ]


def test_batch_accepts_what_decide_accepts(server):
    records = [
        RECORD | {"id": [1], "purpose": "\ud800"},
        RECORD | {"income": math.inf},
        {name.upper(): value for name, value in RECORD.items()},
    ]

    for record in records:
        assert server.post("/batch", [record])[1]["decisions"] == [LOANS.decide(record).to_dict()]


def test_batch_distinguishes_decisions_of_one_rule_and_limits_its_size():
    records = [{"x": x} for x in (1, 2, 2, -1, 1)]

    decisions = json.loads(encode_json(handlers.decide_batch(PRICES, records).body))["decisions"]

    assert [decision["label"] for decision in decisions] == [2, 4, 4, 0, 2]
    with raises_code("limit-exceeded"):
        handlers.decide_batch(PRICES, [{}] * (handlers.MAX_BATCH_RECORDS + 1))


def test_why_not_suggestion_gives_the_requested_label(server):
    request = {"record": RECORD | {"age": 17}, "wanted": "yes", "limit": 1}

    [suggestion] = server.post("/whynot", request)[1]["suggestions"]
    infeasible = server.post("/whynot", request | {"fixed": ["age"]})[1]

    assert suggestion["record"] == RECORD | {"age": 18}
    assert server.post("/decide", suggestion["record"])[1]["label"] == "yes"
    assert infeasible["suggestions"] == [] and "No change gives yes" in infeasible["text"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"wanted": "maybe"}, "invalid-value"),
        ({"block": "none"}, "unknown-name"),
        ({"fixed": ["none"]}, "unknown-name"),
        ({"limit": 0}, "wrong-argument-type"),
        ({"fixd": []}, "wrong-argument-type"),
    ],
)
def test_invalid_why_not_request_returns_422(server, fields, code):
    status, error = server.post("/whynot", {"record": RECORD, "wanted": "no"} | fields)

    assert (status, error["code"]) == (422, code)


@pytest.mark.parametrize("record", [RECORD, RECORD | {"age": 17}, dict.fromkeys(RECORD)])
def test_consultation_reaches_the_label_of_the_whole_record(server, record):
    state = server.post("/ask", {})[1]
    while question := state["question"]:
        name = question["name"]
        assert name not in state["answers"] and question["why"]
        state = server.post("/ask", state["answers"] | {name: record[name]})[1]

    assert state["explanation"]["label"] == LOANS.predict(record)


def test_cors_allows_only_the_listed_origin(server):
    def get_allowed_origin(origin, **options):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        server.send("/decide", headers=headers, **options)
        return server.response_headers["Access-Control-Allow-Origin"]

    assert get_allowed_origin(ORIGIN, method="OPTIONS") == ORIGIN
    assert get_allowed_origin(ORIGIN, body=" " * 50_001) == ORIGIN
    assert get_allowed_origin("https://other.invalid", body="{}") is None


def test_pending_searches_are_bounded_and_block_no_other_endpoint(monkeypatch):
    released, why_not = threading.Event(), Engine.why_not

    def wait_and_search(*arguments, **options):
        released.wait(60)
        return why_not(*arguments, **options)

    monkeypatch.setattr(Engine, "why_not", wait_and_search)
    request = {"record": RECORD, "wanted": "yes"}

    with start_application(application(LOANS_PATH)) as client, ThreadPoolExecutor(33) as pool:
        searches = [pool.submit(client.post, "/whynot", request) for _ in range(33)]
        try:
            rejection = next(as_completed(searches, 60)).result()
            others = {"/decide": RECORD, "/ask": RECORD, "/batch": [RECORD] * 1000}
            statuses = [client.post(route, payload)[0] for route, payload in others.items()]
        finally:
            released.set()

    assert (rejection[0], rejection[1]["code"]) == (503, "server-busy")
    assert statuses == [200] * 3
    assert sorted(search.result()[0] for search in searches) == [200] * 32 + [503]


def test_search_timeout_stops_why_not_and_consultation_but_not_decisions():
    requests = {"/whynot": {"record": RECORD, "wanted": "no"}, "/ask": {}, "/decide": RECORD}

    with start_application(application(LOANS_PATH, search_timeout=1e-12)) as client:
        responses = [client.post(route, payload) for route, payload in requests.items()]

    codes = [(status, body.get("code")) for status, body in responses]
    assert codes == [(503, "search-timeout"), (503, "search-timeout"), (200, None)]
    with raises_code("invalid-option"):
        application(LOANS_PATH, search_timeout=0)


def test_unknown_endpoint_or_method_gets_a_json_error(server):
    responses = [server.post(route, RECORD) for route in ("/decid", "/health")]

    codes = [(status, body["code"]) for status, body in responses]
    assert codes == [(404, "not-found"), (405, "method-not-allowed")]


def test_metric_labels_are_bounded(tmp_path, monkeypatch):
    PRICES.save(path := tmp_path / "prices.rules")

    with start_application(application(path)) as client:
        client.post("/batch", [{"x": x} for x in [*range(1, 50), None, "text"]])
        assert [client.send(f"/unknown{n}")[0] for n in range(3)] == [404] * 3
        requests = client.read_metric("rulewright_requests_total", "endpoint", "status")
        monkeypatch.setattr(metrics, "MAX_SERIES", 2)
        client.post("/decide", {"x": -1})

        assert requests == {("/batch", "200"): 1, ("(other)", "404"): 3}
        assert client.read_metric("rulewright_invalid_batch_records_total") == {(): 1}
        assert client.read_metric("rulewright_rule_decisions_total", "rule", "label") == {
            ("R1", "(value)"): 49,
            ("R1", "(none)"): 1,
            ("(other)", "(other)"): 1,
        }


@pytest.mark.parametrize(
    ("route", "payload", "field"),
    [
        ("/decide", RECORD | {"age": "old"}, "age"),
        ("/decide", RECORD | {"age": 10**400}, "age"),
        ("/decide", RECORD | {"purpose": ["car"]}, "purpose"),
        ("/explain", RECORD | {"opened": {"year": 2021}}, "opened"),
        ("/explain", {k.replace("income", "incom"): v for k, v in RECORD.items()}, "income"),
        ("/batch", RECORD, None),
        ("/decide", [RECORD], None),
    ],
)
def test_invalid_record_returns_422_with_field_and_code(server, route, payload, field):
    status, error = server.post(route, payload)

    assert (status, error["field"], error["row"]) == (422, field, None)
    if field:
        with raises_code(error["code"], match=field):
            LOANS.decide(payload)
    else:
        assert error["code"] == "wrong-argument-type"


@pytest.mark.parametrize("route", ["/decide", "/explain", "/audit"])
def test_infinities_and_surrogates_produce_strict_json(server, route):
    body = (
        json.dumps(RECORD | {"purpose": "\ud800"}).replace("72000", "1e999").replace("41", "-1e999")
    )

    status, text = server.send(route, body)

    assert status == 200
    assert "unseen" in json.loads(text, parse_constant=pytest.fail)["notes"][0]


def test_invalid_requests_return_4xx(server):
    assert [server.send("/decide", body)[0] for body in ("{", b"\xff", "[" * 40_000)] == [400] * 3
    assert json.loads(server.send("/decide", "{")[1])["code"] == "invalid-json"
    assert server.send("/decide", " " * 50_001)[0] == 413
    assert server.send("/batch", iter([b" " * 50_001]))[0] == 413  # Chunked, so of unknown length.
    assert server.send("/decide")[0] == 405
    assert server.send("/health", headers={"Host": "unlisted.invalid"})[0] == 400
    assert server.send("/health", headers={"Host": f"localhost:{server.port}"})[0] == 200


def test_form_marks_invalid_field_and_escapes_html(server):
    status, page = server.send("/", urlencode(RECORD | {"age": '"><b id=injected>'}))

    assert status == 422
    assert '<input name="age" aria-invalid="true"' in page
    assert "<b id" not in page


def test_startup_failure_reports_cause(cli, server, tmp_path):
    port_in_use = cli("serve", LOANS_PATH, "--port", server.port)
    missing_file = cli("serve", tmp_path / "none.rules", "--port", 0)
    no_workers = cli("serve", LOANS_PATH, "--port=0", "--workers=0")
    no_log = cli("serve", LOANS_PATH, "--port=0", "--audit-log", tmp_path / "none/log.jsonl")
    empty_directory = cli("serve", tmp_path, "--port=0")

    assert no_workers.status == 2 and "at least 1" in no_workers.err
    assert no_log.status == 2 and "cannot write the audit log" in no_log.err
    assert empty_directory.status == 2 and "has no rule file" in empty_directory.err
    assert port_in_use.status == 2 and "choose another --port" in port_in_use.err
    assert missing_file.status == 2 and "cannot read" in missing_file.err


def test_example_script_runs(server, monkeypatch, capsys):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(sys, "argv", ["", f"http://127.0.0.1:{server.port}"])

    runpy.run_path(str(EXAMPLES / "ask_a_server.py"))

    assert capsys.readouterr().out.strip() == str(LOANS.explain(RECORD | {"purpose": None}))
