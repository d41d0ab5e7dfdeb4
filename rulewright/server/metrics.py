"""Prometheus metrics. No label value comes from a request."""

import os
import time
from collections import Counter as Multiset
from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rulewright.ruleset.syntax.printer import format_value
from rulewright.runtime import Engine
from rulewright.runtime.backends.scalar.evaluator import Decision

MULTIPROCESS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
MAX_SERIES = 10_000  # For each counter and process: reloads can add rule ids without bound.
_BUCKET_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)


class _BoundedCounter(dict[tuple[str, ...], Counter]):
    """Maps label values to their series. Beyond `MAX_SERIES`, new values share one series."""

    def __init__(self, counter: Counter) -> None:
        self._counter = counter

    def __missing__(self, labels: tuple[str, ...]) -> Counter:
        if len(self) >= MAX_SERIES:
            return self._counter.labels(*["(other)"] * len(labels))
        return self.setdefault(labels, self._counter.labels(*labels))


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def create_counter(name: str, description: str, *labels: str) -> _BoundedCounter:
            return _BoundedCounter(Counter(name, description, labels, registry=registry))

        self._decisions = create_counter(
            "rulewright_decisions", "Decisions, by label.", "ruleset", "label"
        )
        self._rule_decisions = create_counter(
            "rulewright_rule_decisions",
            "Decisions, by label and by each rule that determined it.",
            *("ruleset", "rule", "label"),
        )
        self._invalid_records = create_counter(
            "rulewright_invalid_batch_records", "Records of a batch that had an error.", "ruleset"
        )
        self._requests = create_counter("rulewright_requests", "Requests.", "endpoint", "status")
        durations = Histogram(
            "rulewright_request_duration_seconds",
            "The time from a request's headers to its response.",
            ["endpoint"],
            registry=registry,
            buckets=_BUCKET_SECONDS,
        )
        self._get_durations = cache(durations.labels)

    def count_decisions(self, name: str, engine: Engine, decisions: Iterable[Decision]) -> None:
        has_classes = bool(engine.classes)
        label_counts: dict[str, int] = {}
        for (rules, label), count in Multiset(map(attrgetter("rules", "label"), decisions)).items():
            text = _format_label(label, has_classes)
            label_counts[text] = label_counts.get(text, 0) + count
            for rule in rules:
                self._rule_decisions[name, rule, text].inc(count)
        for text, count in label_counts.items():
            self._decisions[name, text].inc(count)

    def count_invalid_records(self, name: str, count: int) -> None:
        self._invalid_records[name,].inc(count)

    def count_request(self, endpoint: str, status: int, seconds: float) -> None:
        self._requests[endpoint, str(status)].inc()
        self._get_durations(endpoint).observe(seconds)

    def render(self, is_stale: Mapping[str, bool]) -> bytes:
        """The text exposition format, summed over all workers."""
        is_shared = MULTIPROCESS_VARIABLE in os.environ
        registry = CollectorRegistry()
        registry.register(MultiProcessCollector(None) if is_shared else self._registry)  # type: ignore[no-untyped-call]
        registry.register(_StalenessCollector(is_stale))
        return generate_latest(registry)


class _StalenessCollector(Collector):
    """Reports the current state. A shared `Gauge` would keep a deleted file's last value."""

    def __init__(self, is_stale: Mapping[str, bool]) -> None:
        self._is_stale = is_stale

    def collect(self) -> Iterable[Metric]:
        description = "1 while the file on disk is not the one in use."
        family = GaugeMetricFamily("rulewright_stale", description, labels=["ruleset"])
        for name, is_stale in self._is_stale.items():
            family.add_metric([name], is_stale)
        yield family


def _format_label(label: Any, has_classes: bool) -> str:
    """Numbers and collections have unbounded values, so they share one label."""
    if label is None:
        return "(none)"
    if not has_classes:
        return "(value)"
    return label if isinstance(label, str) else format_value(label)


class MetricsMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, parent_route = time.perf_counter(), scope.get("route")
        is_counted = False

        def count_request(status: int) -> None:
            nonlocal is_counted
            route, is_counted = scope.get("route"), True
            endpoint = "(other)" if route is parent_route else getattr(route, "path", "(other)")
            self._metrics.count_request(endpoint, status, time.perf_counter() - start)

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                count_request(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, send_and_count)
        finally:
            if scope["type"] == "http" and not is_counted:
                count_request(500)
