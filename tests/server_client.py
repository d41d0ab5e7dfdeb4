"""Start a server on a free loopback port, and send it requests."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

from rulewright.runtime import load, loads

EXAMPLES = Path(__file__).parents[1] / "examples"
LOANS = load(EXAMPLES / "loans.rules")
STRICTER_ENGINE = loads(LOANS.text.replace("age < 18", "age < 50"))
RECORD = {
    "age": 41,
    "income": 72000,
    "owns_house": True,
    "opened": "2021-06-01",
    "Credit Rating": "good",
    "purpose": "car",
}


class ServerClient:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.response_headers = None

    def send(self, route, body=None, headers=(), method=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        method = method or ("GET" if body is None else "POST")
        connection.request(method, route, body, dict(headers))
        with connection.getresponse() as response:
            result = response.status, response.read().decode()
        connection.close()
        self.response_headers = response.headers
        return result

    def post(self, route, value):
        status, text = self.send(route, json.dumps(value))
        return status, json.loads(text)

    def wait_for_health(self, prefix="", **expected):
        for _ in range(1200):
            health = json.loads(self.send(f"{prefix}/health")[1])
            if expected.items() <= health.items():
                return health
            time.sleep(0.05)
        pytest.fail(f"timeout waiting for {expected}; the last health was {health}")

    def read_metric(self, name, *label_names):
        """The samples of `name`, by the values of `label_names`."""
        from prometheus_client.parser import text_string_to_metric_families

        families = text_string_to_metric_families(self.send("/metrics")[1])
        samples = [s for family in families for s in family.samples if s.name == name]
        return {tuple(s.labels[label] for label in label_names): s.value for s in samples}


@contextmanager
def start_command(*arguments):
    command = [sys.executable, "-m", "rulewright", "serve", *arguments, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = re.search(r"at http://127\.0\.0\.1:(\d+)$", process.stderr.readline())[1]
            yield ServerClient(int(port))
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()


@contextmanager
def start_application(app):
    """Run `app` on a thread of this process."""
    import uvicorn

    from rulewright.server.serve import create_listener

    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with create_listener("127.0.0.1", 0) as listener, ThreadPoolExecutor() as pool:
        client = ServerClient(listener.getsockname()[1])
        pool.submit(server.run, [listener])
        try:
            yield client
        finally:
            server.should_exit = True
