"""The daemon's health for Prometheus, served on loopback by a thread of its own."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.registry import Collector

from ...stream.errors import InputError
from .health_monitor import Summary

_COUNTERS = {
    "received": "Messages dealt with, rejected ones included.",
    "lost": "Messages that seq shows to be missing.",
    "rejected": "Messages that broke the protocol or a limit.",
    "dropped": "Messages that found the backlog full.",
}


class _Health(Collector):
    def __init__(self, latest: Callable[[], Summary]) -> None:
        self._latest = latest

    def collect(self) -> Iterator[Metric]:
        summary = self._latest()
        health = summary.health
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"aeromon_messages_{name}", meaning, getattr(health, name))
        for name, meaning, value in (
            ("backlog_messages", "Messages waiting.", health.backlog),
            ("lag_seconds", "How long the oldest of them has waited.", health.lag_s),
            ("store_failing", "1 while alarms cannot be stored.", bool(health.store_error)),
            ("recorder_failing", "1 while samples cannot be recorded.", bool(health.recorder_error)),
            ("on_alarm_failing", "1 while --on-alarm fails or is late.", bool(health.on_alarm_error)),
            ("failed_over", "1 once a GPU has failed.", bool(health.failover)),
            ("health_timestamp_seconds", "When these figures were taken.", summary.made_at),
        ):
            yield GaugeMetricFamily(f"aeromon_{name}", meaning, value)
        latency = vars(health.latency_us) if health.latency_us else {}
        yield _gauge("backend", "1 for the backend in use.", ["backend"], [([health.backend], 1)])
        yield _gauge(
            "open_alarms",
            "Alarms that have not cleared.",
            ["state"],
            (([s], n) for s, n in health.alarms.items()),
        )
        levels = (([level], count) for level, count in health.levels.items())
        yield _gauge("open_alarms_by_level", "Alarms that have not cleared.", ["level"], levels)
        yield _gauge(
            "latency_seconds", "Of recent verdicts.", ["rank"], (([r], us / 1e6) for r, us in latency.items())
        )
        yield _gauge(
            "source_state",
            "1 for each source's state.",
            ["source", "state"],
            ((list(pair), 1) for pair in summary.states.items()),
        )


def _gauge(name: str, meaning: str, labels: list[str], samples: Iterable[tuple[list[str], float]]) -> Metric:
    gauge = GaugeMetricFamily(f"aeromon_{name}", meaning, labels=labels)
    for values, value in samples:
        gauge.add_metric(values, value)
    return gauge


class _Quiet(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        """A scrape is not news."""


class _Server(ThreadingWSGIServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        """Nor is a scraper that hangs up."""


@contextmanager
def serving_metrics(port: int, latest: Callable[[], Summary]) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_Health(latest))
    ProcessCollector(registry=registry)
    metrics = make_wsgi_app(registry)

    def answer(request: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        """A web page can reach loopback under a name of its own, and would read the sources' names."""
        if request.get("HTTP_HOST", "").partition(":")[0] in ("127.0.0.1", "localhost"):
            return metrics(request, respond)
        respond("403 Forbidden", [("Content-Type", "text/plain")])
        return [b"Ask for 127.0.0.1 or localhost.\n"]

    try:
        server = make_server("127.0.0.1", port, answer, _Server, _Quiet)
    except OSError as error:
        raise InputError(f"--metrics {port}: cannot serve on this port ({error.strerror})") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
