import json
import resource
from urllib.parse import urlencode

from error_codes import raises_code
from server_client import EXAMPLES, LOANS, RECORD, start_application

from rulewright.server import application
from rulewright.server.audit_log import AuditLog


def test_each_returned_decision_is_logged_and_none_is_returned_unlogged(tmp_path):
    path = tmp_path / "log.jsonl"
    form = urlencode(RECORD)

    with start_application(application(EXAMPLES / "loans.rules", audit_log=path)) as client:
        for route in ("/decide", "/explain", "/audit", "/ask"):
            client.post(route, RECORD)
        client.post("/batch", [RECORD, {}])
        client.send("/", form), client.send("/consultation", form)
        client.post("/ask", {}), client.post("/whynot", {"record": RECORD, "wanted": "no"})
        rotated_path = path.rename(tmp_path / "log.1")
        path.mkdir()
        status, error = client.post("/decide", RECORD)
        page_status, page = client.send("/", form)
        problem = client.wait_for_health()["audit_problem"]
        path.rmdir()
        assert client.post("/decide", RECORD)[0] == 200
        assert client.wait_for_health()["audit_problem"] is None
        assert client.read_metric("rulewright_decisions_total", "label") == {("yes",): 8}

    assert (status, error["code"], problem) == (503, "audit-log-failed", error["error"])
    assert page_status == 503 and 'id="label"' not in page
    entries = [json.loads(line) for line in rotated_path.read_text().splitlines()]
    assert [LOANS.replay(entry).ok for entry in entries] == [True] * 7
    assert json.loads(path.read_text())["inputs"] == RECORD


def test_partial_write_is_rolled_back_and_unterminated_line_is_ended(tmp_path):
    (path := tmp_path / "log.jsonl").write_text('{"n": ')
    log, limits = AuditLog(path, is_directory=False), resource.getrlimit(resource.RLIMIT_FSIZE)

    log.append("a", [{"n": 1}])
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with raises_code("audit-log-failed"):
            log.append("a", [{"n": 2}, {"text": "x" * (1 << 20)}])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert path.read_text() == '{"n": \n{"n": 1}\n'
