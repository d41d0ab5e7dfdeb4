"""Random format 2 files through each interface, against the reference interpreter's outputs."""

import json
from urllib.parse import urlencode

import jsonschema
import pandas as pd
import pytest
import reference
from random_format2 import generate_format2_records, generate_format2_ruleset

import rulewright
from rulewright.api.evaluate.labeled_data import select_output_columns
from rulewright.runtime import Engine
from rulewright.runtime.records import to_json_record

SEEDS = (0, 2)


def create_cases(seed):
    """An engine, its records, and a table of the records with the reference's outputs."""
    ruleset = generate_format2_ruleset(seed)
    records = generate_format2_records(ruleset, seed, 12, unseen=False)
    rows = [record | reference.compute_outputs(ruleset, record) for record in records]
    return Engine(ruleset), records, pd.DataFrame(rows, dtype=object)


@pytest.mark.parametrize("seed", SEEDS)
def test_reference_outputs_pass_as_cases(seed):
    engine, _, cases = create_cases(seed)
    if cases[[output.name for output in engine.ruleset.outputs]].isna().all(axis=None):
        return

    page = rulewright.report(engine, cases, rows=[1])

    assert page.evaluation.failed == ()
    assert repr(page.evaluation)
    assert page.html
    json.dumps(page.to_dict(), allow_nan=False)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_predictions_pass_as_cases(cli, tmp_path, seed, suffix):
    engine, records, _ = create_cases(seed)
    rules, data, output = tmp_path / "r.rules", tmp_path / "in.jsonl", tmp_path / f"out{suffix}"
    engine.save(rules)
    data.write_text("".join(f"{json.dumps(to_json_record(record))}\n" for record in records))

    assert cli("predict", rules, data, "-o", output).status == 0

    table = rulewright.read_table(output).rename(columns=lambda c: c.removeprefix("predicted_"))
    if any(c.notna().any() for c in select_output_columns(engine.ruleset, table, None).values()):
        assert rulewright.evaluate(engine, table).failed == ()


@pytest.mark.parametrize("seed", SEEDS)
def test_recount_changes_only_statistics(seed):
    engine, _, cases = create_cases(seed)
    labels = [block.name for block in engine.ruleset.blocks if block.by != "collect"]
    cases = cases.dropna(axis="columns", how="all").combine_first(cases.drop(columns=labels))
    recounted = engine
    if any(name in cases for name in labels):
        recounted = rulewright.loads(rulewright.recount(engine, cases).engine.text)

    result = rulewright.diff(engine, recounted, cases)

    assert {change.how for change in result.changes} <= {"recounted"}
    assert result.can_flip or result.flips.changed == 0
    assert repr(result)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_requests_and_responses_match_the_schema(seed):
    pytest.importorskip("starlette")
    from rulewright.server.openapi import build_openapi_document
    from rulewright.server.page import render_form

    engine, records, _ = create_cases(seed)
    schemas = build_openapi_document(engine)["components"]["schemas"]
    request, response = (
        jsonschema.Draft202012Validator(schemas[n]) for n in ("Record", "Decision")
    )

    for record in records:
        request.validate(to_json_record(record))
        response.validate(engine.decide(record).to_dict() | {"sha256": engine.sha256})
    fields = {name: "" if v is None else v for name, v in to_json_record(records[0]).items()}
    assert render_form(engine, urlencode(fields).encode()).body.status_code == 200
