"""Throughput and latency of the server, against an empty Starlette endpoint or another version.

    python benchmarks/speed_server.py [SECONDS] [--against PYTHON]

Each server is a process of its own. The client keeps its connections open, and sends a request on
each as soon as the last is answered. `--against` names the interpreter of an environment with
another version of rulewright, and compares `/batch` in alternating rounds.
"""

import argparse
import asyncio
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import format_duration, generate_table
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

import rulewright
from rulewright.server.serve import create_listener, run_server

CONNECTIONS = 8


async def handle_empty(request):
    return Response("{}", media_type="application/json")


def run_empty_server(server_socket):
    run_server(Starlette(routes=[Route("/", handle_empty, methods=["POST"])]), server_socket)


@contextmanager
def start_empty_server():
    with create_listener("127.0.0.1", 0) as server_socket:
        process = multiprocessing.get_context("spawn").Process(
            target=run_empty_server, args=(server_socket,)
        )
        process.start()
        port = server_socket.getsockname()[1]
    try:
        yield port
    finally:
        process.terminate()
        process.join()


@contextmanager
def start_server(path, *flags, interpreter=(sys.executable,)):
    command = [*interpreter, "-m", "rulewright", "serve", path, "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
        finally:
            process.terminate()


async def run_client(port, request, deadline, latencies, responses):
    """Use raw streams, since an HTTP library would be slower than the server that it measures."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while (start := time.perf_counter()) < deadline:
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        latencies.append(time.perf_counter() - start)
        responses[head.split()[1], body[-66:]] += 1  # A response ends with the hash of its rules.
    writer.close()


async def generate_load(port, route, payload, seconds, engines, path):
    body = json.dumps(payload)
    request = f"POST {route} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
    deadline, latencies, responses = time.perf_counter() + seconds, [], Counter()
    arguments = port, (request + body).encode(), deadline, latencies, responses
    clients = asyncio.gather(*(run_client(*arguments) for _ in range(CONNECTIONS)))
    while engines and time.perf_counter() + 0.6 < deadline:
        engines = engines[::-1]
        engines[0].save(path)
        await asyncio.sleep(0.6)
    await clients
    return latencies, responses


def benchmark_endpoint(title, port, route, payload, seconds, engines=(), path=None):
    asyncio.run(generate_load(port, route, payload, min(seconds, 2), (), None))
    latencies, responses = asyncio.run(generate_load(port, route, payload, seconds, engines, path))
    median, p99 = map(format_duration, np.percentile(latencies, [50, 99]))
    failed = sum(count for (status, _), count in responses.items() if status != b"200")
    print(
        f"{title:<28} {len(latencies) / seconds:7,.0f} a second   median {median:>8}"
        f"   99% {p99:>8}   {failed} failed"
        + (f"   {len(responses)} versions answered" if engines else ""),
        flush=True,
    )


def compare_batch(path, records, seconds, other_python):
    def measure_rate(port):
        _, responses = asyncio.run(generate_load(port, "/batch", records, seconds, (), None))
        return sum(count for (status, _), count in responses.items() if status == b"200") / seconds

    with (
        start_server(path) as port,
        start_server(path, interpreter=(other_python, "-I")) as other_port,
    ):
        rates = np.array([[measure_rate(port), measure_rate(other_port)] for _ in range(5)])
    rate, other_rate = np.median(rates, axis=0)
    print(
        f"/batch of 100: {rate:,.0f} a second against {other_rate:,.0f}: {rate / other_rate:.1f}x"
    )


def main(seconds, other_python):
    table = generate_table(5_000)
    options = {"method": "cart", "reduce": "none", "prune": False}
    engines = [rulewright.compile(table, "y", max_rules=size, **options) for size in (30, 31)]
    records = table.drop(columns="y").head(100).round(3).to_dict("records")
    print(f"{engines[0].ruleset.size.rules} rules, 20 values a record, {CONNECTIONS} connections")
    with start_empty_server() as port:
        benchmark_endpoint("empty endpoint", port, "/", records[0], seconds)
    with tempfile.TemporaryDirectory() as directory:
        engines[0].save(path := Path(directory, "timed.rules"))
        if other_python:
            # Format 1, which every version loads.
            text = engines[0].text.replace("format 2", "format 1").replace(" optional", "")
            rulewright.loads(text).save(old_path := path.with_stem("format1"))
            compare_batch(old_path, records, seconds, other_python)
        with start_server(path, f"--audit-log={directory}/log.jsonl") as port:
            benchmark_endpoint("/decide with an audit log", port, "/decide", records[0], seconds)
        with start_server(path) as port:
            benchmark_endpoint("/decide", port, "/decide", records[0], seconds)
            benchmark_endpoint("/explain", port, "/explain", records[0], seconds)
            benchmark_endpoint("/batch of 100", port, "/batch", records, seconds)
            benchmark_endpoint(
                "/decide while reloading", port, "/decide", records[0], seconds, engines, path
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=5)
    parser.add_argument("--against", metavar="PYTHON")
    arguments = parser.parse_args()
    main(arguments.seconds, arguments.against)
