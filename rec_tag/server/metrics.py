"""What `/metrics` gives to Prometheus. No label comes from a request's own text."""

from collections.abc import Callable

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "rec_tag_requests", "Requests that have ended.", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "rec_tag_request_seconds", "The time to an answer of 200.", ["route"], registry=registry
        )
        self._gauges: dict[str, Gauge] = {}

    def record(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        if status == 200:
            self._seconds.labels(route).observe(seconds)

    def gauge(self, name: str, meaning: str, read: Callable[[], float], **labels: str) -> None:
        """`read` is called whenever the metrics are asked for."""
        if name not in self._gauges:
            self._gauges[name] = Gauge(f"rec_tag_{name}", meaning, labels, registry=self._registry)
        (self._gauges[name].labels(**labels) if labels else self._gauges[name]).set_function(read)

    async def handle(self, request: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=generate_latest(self._registry), headers=headers)
