"""Loading and reloading rule files, one poll at a time."""

from error_codes import raises_code
from server_client import LOANS, RECORD, STRICTER_ENGINE, start_application
from starlette.applications import Starlette
from starlette.routing import Mount

from rulewright.runtime import loads
from rulewright.server import application
from rulewright.server.catalog import Catalog

FAILING_TEXT = LOANS.text.replace("age < 18 then no", "age < 18 then yes")
TABLE = loads("""ruleset t format 2 input x: number
    decide y: category {low, high} by first rule R1: if x < 3 then low otherwise high""")


def poll_until_stable(catalog):
    for _ in range(2):
        catalog.poll()


def test_reload_waits_for_stable_file_and_survives_deletion(tmp_path):
    LOANS.save(path := tmp_path / "a.rules")
    catalog, engines = Catalog(path), []
    truncated = STRICTER_ENGINE.text.partition("  rule R2")[0]
    assert loads(truncated)

    for text in (truncated, STRICTER_ENGINE.text, None):
        text and path.write_text(text)
        catalog.poll()
        engines.append(catalog.reloaders["a"].engine)
    path.unlink()
    poll_until_stable(catalog)

    assert engines == [LOANS, LOANS, STRICTER_ENGINE]
    assert catalog.reloaders["a"].engine == STRICTER_ENGINE
    assert "cannot read" in catalog.describe_problem("a")


def test_file_with_failing_example_is_never_loaded(tmp_path):
    LOANS.save(path := tmp_path / "a.rules")
    (snapshot_directory := tmp_path / "snapshots").mkdir()
    catalog = Catalog(path, snapshot_directory)

    path.write_text(FAILING_TEXT)
    poll_until_stable(catalog)
    restarted_worker = Catalog(path, snapshot_directory)

    for worker in (catalog, restarted_worker):
        assert worker.reloaders["a"].engine.sha256 == LOANS.sha256
        assert '"a minor is refused" expects no but gets yes' in worker.describe_problem("a")
    with raises_code("example-failed"):
        Catalog(path)


def test_directory_follows_added_removed_and_duplicate_files(tmp_path):
    LOANS.save(tmp_path / "a.rules")
    LOANS.save(tmp_path / "b.rules")
    catalog = Catalog(tmp_path)

    (tmp_path / "b.rules").unlink()
    catalog.poll()
    assert set(catalog.reloaders) == {"a", "b"}
    TABLE.save(tmp_path / "a.json")
    TABLE.save(tmp_path / "c.yaml")
    poll_until_stable(catalog)

    assert {name: r.engine for name, r in catalog.reloaders.items()} == {"a": LOANS, "c": TABLE}
    assert "a.json" in catalog.describe_problem("a")


def test_mounted_directory_serves_each_format_under_its_name(tmp_path):
    LOANS.save(tmp_path / "loans.rules")
    TABLE.save(tmp_path / "work book.xlsx")
    TABLE.save(tmp_path / "model.dmn")
    for name in ("broken.rules", ".hidden.rules", "~$work book.xlsx", "data.csv"):
        (tmp_path / name).write_text("?")

    with start_application(Starlette(routes=[Mount("/v1", application(tmp_path))])) as client:
        health = client.wait_for_health("/v1")
        for name in ("work%20book", "model"):
            assert client.post(f"/v1/{name}/decide", {"x": 1})[1]["label"] == "low"
            assert f'href="./{name}/"' in client.send("/v1/")[1]
            assert f'"url":"/v1/{name}"' in client.send(f"/v1/{name}/openapi.json")[1]
        errors = [client.post(f"/v1/{name}/decide", RECORD) for name in ("broken", "loan")]

    assert [(status, e["code"]) for status, e in errors] == [
        (503, "not-loaded"),
        (404, "not-found"),
    ]
    assert health["status"] == "stale"
    assert {name: h["status"] for name, h in health["rulesets"].items()} == {
        "broken": "stale",
        "loans": "ok",
        "model": "ok",
        "work book": "ok",
    }
