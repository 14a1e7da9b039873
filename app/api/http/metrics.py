"""Prometheus metrics. Labels come from fixed sets, never from what a client sends."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import get_args

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.errors import Unavailable
from app.store.models import Models, Status

METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"})

REQUESTS = Counter("ordinate_requests", "Requests answered.", ["method", "route", "status"])
LATENCY = Histogram(
    "ordinate_request_duration_seconds",
    "Time from a request's first byte to its answer's last.",
    ["method", "route"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30, 300),
)
PREDICTED_ROWS = Counter("ordinate_predicted_rows", "Rows predicted.")
EXTRAPOLATED_ROWS = Counter(
    "ordinate_extrapolated_rows", "Rows predicted with a column outside its training range."
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    requests, latency = _series(method if method in METHODS else "other", route, status)
    requests.inc()
    latency.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    """Looking a series up by its labels costs more than counting in it."""
    return REQUESTS.labels(method, route, status), LATENCY.labels(method, route)


def exposition(models: Models) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_JobCounts(models))
    return generate_latest(registry)


class _JobCounts(Collector):
    """Read from the catalogue, so that every process and every machine gives the same."""

    def __init__(self, models: Models) -> None:
        self._models = models

    def collect(self) -> Iterator[Metric]:
        with suppress(Unavailable):
            counts = self._models.count_by_status()
            jobs = GaugeMetricFamily("ordinate_jobs", "Stored models.", labels=["status"])
            for status in get_args(Status):
                jobs.add_metric([status], counts.get(status, 0))
            yield jobs
            yield GaugeMetricFamily(
                "ordinate_queue_depth", "Jobs waiting for a slot.", counts.get("queued", 0)
            )
