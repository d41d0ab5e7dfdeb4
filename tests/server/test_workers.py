"""Several worker processes under concurrent requests, while the rule file changes."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from server_client import LOANS, RECORD, STRICTER_ENGINE, start_command

import rulewright


def test_reloads_lose_and_mix_no_response_log_entry_or_count(tmp_path):
    (rules_directory := tmp_path / "rules").mkdir()
    LOANS.save(path := rules_directory / "loans.rules")
    done, log_directory = threading.Event(), tmp_path / "logs"

    def send_requests(client):
        decisions = Counter()
        while not done.wait(0.03):
            status, batch = client.post("/loans/batch", [RECORD] * 12)
            assert status == 200
            decisions.update((batch["sha256"], d["label"], *d["rules"]) for d in batch["decisions"])
        return decisions

    with (
        start_command(rules_directory, "--workers=2", "--audit-log", log_directory) as client,
        ThreadPoolExecutor() as pool,
    ):
        client.wait_for_health()
        futures = [pool.submit(send_requests, client) for _ in range(3)]
        try:
            STRICTER_ENGINE.save(path)
            client.wait_for_health("/loans", sha256=STRICTER_ENGINE.sha256)
            path.write_text(LOANS.text.replace("if age <", "if aeg <"))
            health = client.wait_for_health("/loans", status="stale", sha256=STRICTER_ENGINE.sha256)
            LOANS.save(path)
            client.wait_for_health("/loans", status="ok", sha256=LOANS.sha256)
        finally:
            done.set()
        decisions = sum((future.result() for future in futures), Counter())
        counts = client.read_metric("rulewright_rule_decisions_total", "label", "rule")

    log_path = log_directory / "loans.jsonl"
    entries = list(map(json.loads, log_path.read_text().splitlines()))
    assert '"aeg"' in health["problem"]
    assert set(decisions) == {(LOANS.sha256, "yes", "R1"), (STRICTER_ENGINE.sha256, "no", "minors")}
    assert Counter((e["sha256"], e["label"], *e["rules"]["approved"]) for e in entries) == decisions
    assert counts == {key[1:]: count for key, count in decisions.items()}
    assert rulewright.monitor(LOANS, log_path).to_dict()["rows"] == decisions.total()
