"""One fixture per target: a function from (rule set, records) pairs to their results.

A result is a dict with `label`, `confidence`, `rules`, `outputs` and any target-specific fields.
In `outputs`, a collected result is a list, and a date or time may be ISO 8601 text.
"""

import json
import math
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from datetime import date, time
from functools import partial
from pathlib import Path

import pytest
from mysql_server import run_mysql_server
from spark_session import spark  # noqa: F401

from rulewright.ruleset.export import export
from rulewright.ruleset.ir.program import find_scorecard

COLUMN_TYPES = {"date": "date", "time": "time", "datetime": "timestamp", "text": "text"}
QUERY_OPTIONS = {"table": "cases", "carry": ["row number"]}
SUBEXPRESSION_ELIMINATION = "spark.sql.subexpressionElimination.enabled"
NODE_SCRIPT = """
import { readFileSync } from "node:fs";
const results = [];
const revive = (_, value) => (value?.number ? Number(value.number) : value);
for (const [source, records] of JSON.parse(readFileSync(0, "utf8"), revive)) {
  const { decide } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
  results.push(records.map((pairs) => {
    try {
      return decide(Object.fromEntries(pairs));
    } catch (error) {
      return { error: error.message };
    }
  }));
}
console.log(JSON.stringify(results));
"""


@pytest.fixture
def python():
    def call_decide(decide, record):
        try:
            return decide(record)._asdict()
        except ValueError as error:
            return {"error": str(error)}

    def run(ruleset, records):
        exec(export(ruleset, "python", explain=False), module := {"__name__": "exported"})
        return [call_decide(module["decide"], record) for record in records]

    return map_jobs(run)


@pytest.fixture
def javascript():
    if not shutil.which("node"):
        pytest.skip("Node is not installed")

    def encode_value(value):
        is_non_finite = isinstance(value, float) and not math.isfinite(value)
        return {"number": json.dumps(value)} if is_non_finite else value

    def run(jobs):
        payload = [
            (
                export(ruleset, "javascript", explain=False),
                [[(k, encode_value(v)) for k, v in r.items()] for r in records],
            )
            for ruleset, records in jobs
        ]
        command = ["node", "--input-type=module", "--eval", NODE_SCRIPT]
        stdin = json.dumps(payload, default=str).encode()
        return json.loads(subprocess.run(command, input=stdin, stdout=-1, check=True).stdout)

    return run


def map_jobs(run):
    return lambda jobs, **options: [run(*job, **options) for job in jobs]


def get_column_type(input_):
    if not input_.type.values:
        return COLUMN_TYPES.get(input_.type.kind, "float8")
    value_types = {type(value) for value in input_.type.values}
    names = {str: "text", bool: "boolean", date: "date", int: "bigint", float: "float8"}
    return names[float if float in value_types else value_types.pop()]


def build_rows(ruleset, records):
    """One row per record: its index, then its values converted to the column types."""

    def convert(input_, value):
        return float(value) if get_column_type(input_) == "float8" and value is not None else value

    return [(n, *(convert(i, r[i.name]) for i in ruleset.inputs)) for n, r in enumerate(records)]


def parse_collected(ruleset, outputs):
    """Parse the JSON arrays of the collected results in `outputs`."""
    names = {r.name for block in ruleset.blocks if block.by == "collect" for r in block.results}
    return {k: json.loads(v) if k in names and v else v for k, v in outputs.items()}


def parse_results(ruleset, rows, reason_count):
    def parse_row(_, label, confidence, rules, *values):
        values = list(values)
        reasons = [values.pop() for _ in range(reason_count)][::-1]
        score = None if find_scorecard(ruleset) is None else values.pop()
        names, label_name = [output.name for output in ruleset.outputs], ruleset.answer.name
        outputs = dict(zip(names, values, strict=True)) if values else {}
        return {
            "label": parse_collected(ruleset, {label_name: label})[label_name],
            "confidence": confidence,
            "rules": rules,
            "score": score,
            "reasons": reasons,
            "outputs": parse_collected(ruleset, outputs),
        }

    return [parse_row(*row) for row in sorted(rows)]


def format_temporal(value):
    return value.isoformat() if isinstance(value, date | time) else value


def get_mysql_type(match):
    return "time(6)" if match[0] == "time" else "datetime(6)"


def create_sql_runner(connection, dialect, placeholder="?", adapt=lambda value: value):
    def run(ruleset, records, reasons=0):
        query = export(ruleset, "sql", dialect=dialect, reasons=reasons, **QUERY_OPTIONS)
        columns = {"row number": "integer"} | {i.name: get_column_type(i) for i in ruleset.inputs}
        definitions = [
            '"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in columns.items()
        ]
        if dialect == "mysql":
            definitions = [re.sub("(time|timestamp)$", get_mysql_type, d) for d in definitions]
        connection.execute("DROP TABLE IF EXISTS cases")
        connection.execute(f"CREATE TEMPORARY TABLE cases ({', '.join(definitions)})")
        rows = build_rows(ruleset, records)
        placeholders = ", ".join([f"({', '.join([placeholder] * len(columns))})"] * len(rows))
        values = [adapt(value) for row in rows for value in row]
        connection.execute(f"INSERT INTO cases VALUES {placeholders}", values)
        return parse_results(ruleset, connection.execute(query).fetchall(), reasons)

    return map_jobs(run)


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield create_sql_runner(connection, "sqlite", adapt=format_temporal)


@pytest.fixture
def duckdb():
    with pytest.importorskip("duckdb").connect(config={"threads": 1}) as connection:
        yield create_sql_runner(connection, "duckdb")


@pytest.fixture(scope="session")
def postgres_connection():
    """A temporary server that listens only on a Unix socket in a private directory."""
    psycopg = pytest.importorskip("psycopg")
    debian_paths = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    if not (
        initdb := shutil.which("initdb", path=os.pathsep.join([*os.get_exec_path(), *debian_paths]))
    ):
        pytest.skip("PostgreSQL's server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="pg-") as directory:
        if user:
            shutil.chown(directory, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=directory, user=user, check=True)

        run("initdb", "--no-sync", "--auth=trust", "-U", "tester", "-E", "UTF8", "--no-locale")
        settings = f"-c listen_addresses='' -k '{directory}' -p 5432 -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            address = {"host": directory, "port": 5432, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True, prepare_threshold=None) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def postgresql(postgres_connection):
    return create_sql_runner(postgres_connection, "postgresql", placeholder="%s")


@pytest.fixture(scope="session")
def mysql_connection():
    with run_mysql_server() as connection:
        yield connection


@pytest.fixture
def mysql(mysql_connection):
    def adapt(value):  # MySQL cannot store NaN.
        return None if value != value else value

    return create_sql_runner(mysql_connection, "mysql", placeholder="%s", adapt=adapt)


@pytest.fixture
def spark_sql(spark):  # noqa: F811
    import pyarrow as pa

    def run(ruleset, records, reasons=0):
        query = export(ruleset, "sql", dialect="spark", reasons=reasons, **QUERY_OPTIONS)
        types = {"text": "string", "date": "date32", "bigint": "int64", "float8": "double"}
        types |= {"time": "string", "timestamp": "string"}
        value_types = ["int64", *(types.get(get_column_type(i), "bool") for i in ruleset.inputs)]
        columns = (
            pa.array(map(format_temporal, values) if kind == "string" else values, kind)
            for *values, kind in zip(*build_rows(ruleset, records), value_types, strict=True)
        )
        table = pa.table(list(columns), [f"c{n}" for n in range(len(value_types))])
        frame = spark.createDataFrame(table).toDF("row number", *(i.name for i in ruleset.inputs))
        # Spark interprets a query on local rows, and compiles any other. In the interpreter,
        # subexpression elimination is only a cache, which is slow to build.
        if is_compiled := len(records) > 30:
            frame = frame.coalesce(1)
        spark.conf.set(SUBEXPRESSION_ELIMINATION, is_compiled)
        frame.createOrReplaceTempView("cases")
        return parse_results(ruleset, map(tuple, spark.sql(query).collect()), reasons)

    yield map_jobs(run)
    spark.conf.unset(SUBEXPRESSION_ELIMINATION)


@pytest.fixture(scope="session")
def pmml_evaluator():
    """A factory of JPMML evaluators, backed by a dedicated JVM on the loopback interface."""
    jpmml = pytest.importorskip("jpmml_evaluator")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    from jpmml_evaluator.py4j import Py4JBackend
    from py4j.java_gateway import JavaGateway

    jars = os.pathsep.join(map(str, Path(jpmml.__file__).parent.glob("*/*.jar")))
    java_options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    gateway = JavaGateway.launch_gateway(classpath=jars, javaopts=java_options, die_on_exit=True)
    yield partial(jpmml.make_evaluator, backend=Py4JBackend(gateway))
    gateway.shutdown()


@pytest.fixture
def pmml(pmml_evaluator):
    def run(ruleset, records, reasons=0):
        evaluator = pmml_evaluator(export(ruleset, "pmml", reasons=reasons).encode())
        answer = ruleset.answer
        names = [output.name for output in ruleset.outputs]
        for record in records:
            values = {i.name: format_temporal(record[i.name]) for i in ruleset.inputs}
            outputs = evaluator.evaluate(values)
            results = parse_collected(ruleset, {n: outputs[n] for n in names if n in outputs})
            probabilities = [
                v for k, v in outputs.items() if k.startswith("probability(") and v is not None
            ]
            yield {
                "label": results[answer.name],
                "outputs": results,
                "score": outputs.get("score_", outputs.get("score")),
                "reasons": [outputs[f"reason_{n + 1}"] for n in range(reasons)],
                "confidence": outputs.get("confidence"),
                "rules": outputs["rules"] or None,
                "probabilities": dict(zip(answer.type.values, probabilities, strict=False)),
            }

    return map_jobs(lambda *job, **options: list(run(*job, **options)))
