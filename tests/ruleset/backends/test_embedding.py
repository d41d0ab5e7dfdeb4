"""The JavaScript export under TypeScript, a bundler and a browser, and the hash in each export."""

import hashlib
import html
import json
import re
import subprocess
from pathlib import Path

import pytest
from chromium import CHROMIUM, FLAGS

from rulewright.ruleset.export import export
from rulewright.runtime import load, loads

TOOL_DIRECTORY = Path(__file__).parents[2] / "javascript"
LIFE = Path(__file__).with_name("rules") / "life.rules"
RECORD = {"born": "1986-03-01", "applied": "2026-03-01", "height_m": 1.75, "weight_kg": 126}
RECORD |= {"smoker": True, "cover": 100000, "income": 50000}


@pytest.fixture(scope="module")
def run_tool():
    if not (TOOL_DIRECTORY / "node_modules").is_dir():
        subprocess.run(["npm", "ci", "--silent"], cwd=TOOL_DIRECTORY, check=True)

    def run(name, *arguments, cwd):
        command = [TOOL_DIRECTORY / "node_modules/.bin" / name, *arguments]
        result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.mark.parametrize("format_name", ["python", "javascript", "typescript", "sql", "pmml"])
def test_export_has_the_hash_of_the_saved_file(format_name, tmp_path):
    load(LIFE).save(path := tmp_path / "life.rules")
    assert hashlib.sha256(path.read_bytes()).hexdigest() in export(load(LIFE), format_name)


def test_declarations_type_the_record_and_the_results(cli, run_tool, tmp_path):
    cli("export", LIFE, "--to", "javascript", "-o", tmp_path / "life.mjs")
    explanation = load(LIFE).explain(RECORD)
    response = explanation.to_dict() | {"text": str(explanation), "sha256": ""}
    (tmp_path / "main.mts").write_text(f"""
        import {{ decide, explain, predict }} from "./life.mjs";
        import type {{ Explanation, InputRecord }} from "./life.mjs";
        const record: InputRecord = {json.dumps(RECORD)};
        const response: Explanation = {json.dumps(response)};
        const label: "accept" | "decline" | null = predict({{ ...record, born: new Date() }});
        const premium: number | null = decide(record).outputs.premium;
        const code: string | null = explain(record).reasons[0].code;
        // @ts-expect-error
        decide({{ ...record, smoker: 3 }});
        // @ts-expect-error
        decide({{ cover: 1 }});
        // @ts-expect-error
        predict(record) === "approve";
        // @ts-expect-error
        decide(record).outputs.price;
    """)
    options = ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2022"]
    run_tool("tsc", *options, "main.mts", cwd=tmp_path)


def test_command_keeps_hand_written_declarations(cli, tmp_path):
    (declarations := tmp_path / "life.d.ts").write_text("export {};")
    command = ["export", LIFE, "--to", "javascript", "-o", tmp_path / "life.js"]
    assert (cli(*command).status, declarations.read_text()) == (2, "export {};")
    assert cli(*command, "--force").status == cli(*command, "--no-explain").status == 0
    assert "explain(" not in declarations.read_text() + (tmp_path / "life.js").read_text()


def test_bundler_drops_explain_unless_it_is_imported(run_tool, tmp_path):
    (tmp_path / "life.mjs").write_text(export(load(LIFE), "javascript"))
    bundles = {}
    for name, field in {"decide": "label", "explain": "text"}.items():
        call = f"{name}({json.dumps(RECORD)}).{field}"
        (tmp_path / "main.mjs").write_text(
            f'import {{{name}}} from "./life.mjs"; console.log({call})'
        )
        bundles[name] = run_tool("esbuild", "main.mjs", "--bundle", "--minify", cwd=tmp_path)
    outputs = [subprocess.check_output(["node"], input=b, text=True) for b in bundles.values()]
    assert outputs == ["decline\n", f"{load(LIFE).explain(RECORD)}\n"]
    assert "strongest first" not in bundles["decide"]
    assert 4 * len(bundles["decide"]) < len(bundles["explain"])


def test_module_runs_inline_in_chromium(tmp_path):
    engine = loads(LIFE.read_text().replace('code "B1"', 'code "</script><!--"'))
    call = f"document.querySelector('pre').textContent = explain({json.dumps(RECORD)}).text;"
    page = tmp_path / "page.html"
    page.write_text(
        f'<pre></pre><script type="module">{export(engine, "javascript")}{call}</script>'
    )
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path}", "--dump-dom", page.as_uri()]
    document = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    text = html.unescape(re.search("<pre>(.*?)</pre>", document, re.DOTALL)[1])
    assert "</script>" in text
    assert text == str(engine.explain(RECORD))


@pytest.mark.parametrize("target", ["python", "javascript"])
def test_module_reads_nested_records(target, request):
    ruleset = loads("""ruleset nested format 2 input loan.amount: number input constructor: number
        decide y: number by first otherwise loan.amount + constructor""").ruleset
    records = [{"loan": loan, "Constructor": 1} for loan in ({"amount": 2}, None, {})]
    [results] = request.getfixturevalue(target)([(ruleset, records)])
    assert [result.get("label", "error") for result in results] == [3, None, "error"]
