"""Contests of predicting, starting and standing by."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl
import psutil

from benchmarks import calls, inputs, launchers
from benchmarks.calls import Call
from benchmarks.contest import Contender, Contest, Measurement, Peer, megabytes, rate, timed
from benchmarks.service import UNVALIDATED, Service
from benchmarks.training import ONE_ROW_STEPS
from benchmarks.workbench import Failed, Workbench, on_core, stop

TRAINING_ROWS = 10_000
# For jobs to start or stop, and for a new server to finish what it does in the background.
SETTLING_SECONDS = 3
MEMORY_LIMIT = 120e6


def lists(bench: Workbench, count: int, over_fastapi: float, over_mlserver: float) -> Contest:
    table = inputs.linear(TRAINING_ROWS)
    rows = table.drop("y").head(count)
    service = Service(bench, on_core(0))
    call = calls.as_lists(f"{service.url}/models/{service.model(table)}/predict", rows)
    start_fastapi = launchers.fastapi(bench, table, on_core(0))
    fastapi = _peer_throughput(bench, start_fastapi, calls.as_lists, "/lists", rows)
    peers = [
        Peer("FastAPI + scikit-learn", fastapi, over_fastapi),
        Peer("MLServer", _mlserver_throughput(bench, table, rows), over_mlserver),
    ]
    return Contest(f"Predict {count:,} × 10 as lists", _throughput(bench, call), peers, show=rate)


def binary_tensor(bench: Workbench) -> Contest:
    table = inputs.linear(TRAINING_ROWS)
    rows = table.drop("y").head(1000)
    service = Service(bench, on_core(0))
    call = calls.as_binary_tensor(f"{service.url}/v2/models/{service.model(table)}/infer", rows)
    peer = Peer("MLServer, as JSON", _mlserver_throughput(bench, table, rows), goal=10)
    title = "Predict 1,000 × 10 as a binary tensor"
    return Contest(title, _throughput(bench, call), [peer], show=rate)


def objects(bench: Workbench) -> Contest:
    table = inputs.categorical(TRAINING_ROWS)
    rows = table.drop("y").head(1000)
    service = Service(bench, on_core(0))
    call = calls.as_objects(f"{service.url}/models/{service.model(table)}/predict", rows)
    start_fastapi = launchers.fastapi(bench, table, on_core(0))
    fastapi = _peer_throughput(bench, start_fastapi, calls.as_objects, "/objects", rows)
    peer = Peer("FastAPI + pandas + scikit-learn", fastapi, goal=5)
    title = "Predict 1,000 × 10 as objects, with categories"
    return Contest(title, _throughput(bench, call), [peer], show=rate)


def _mlserver_throughput(
    bench: Workbench, table: pl.DataFrame, rows: pl.DataFrame
) -> Contender | None:
    start = launchers.mlserver(bench, table, on_core(0))
    return _peer_throughput(bench, start, calls.as_tensor, "/infer", rows)


def _peer_throughput(
    bench: Workbench,
    start: launchers.Starter | None,
    encode: calls.Encoder,
    path: str,
    rows: pl.DataFrame,
) -> Contender | None:
    if start is None:
        return None
    server = start()
    return _throughput(bench, encode(server.url + path, rows))


def _throughput(bench: Workbench, call: Call) -> Contender:
    def run() -> Measurement:
        load = call.load(bench, on_core(-1))
        # The answer waits behind any request that wrk left, so the next run starts clean.
        return Measurement(load["seconds"] / load["requests"], call.predictions())

    return run


def busy_latency(bench: Workbench) -> Contest:
    table = inputs.linear(50_000)
    service = Service(bench)
    dataset = service.upload(table)
    model = service.train(dataset)["id"]
    call = calls.as_lists(f"{service.url}/models/{model}/predict", table.drop("y").head(1))

    def latency() -> Measurement:
        return Measurement(call.load(bench)["p99"], call.predictions())

    def latency_while_training() -> Measurement:
        with _every_slot_busy(service, dataset):
            return latency()

    title = "One-row p99 while every training slot is busy"
    return Contest(title, latency_while_training, [Peer("Ordinate, idle", latency, goal=1 / 3)])


@contextmanager
def _every_slot_busy(service: Service, dataset: str) -> Iterator[None]:
    """Submit more long jobs than there are cores: one left in the queue shows that all is busy."""
    estimator = {"kind": "linear", "solver": ONE_ROW_STEPS | {"iterations": 100_000}}
    request = {"dataset": dataset, "target": "y", "estimator": estimator} | UNVALIDATED
    count = len(os.sched_getaffinity(0)) + 1
    jobs = [service.post("/models", json=request).json()["id"] for _ in range(count)]
    time.sleep(SETTLING_SECONDS)
    yield
    statuses = {service.get(f"/models/{job}").json()["status"] for job in jobs}
    if statuses != {"running", "queued"}:
        raise Failed(f"The slots were not all busy: the jobs were {statuses}")
    for job in reversed(jobs):
        service.post(f"/models/{job}/cancel")
    time.sleep(SETTLING_SECONDS)


def start_up(bench: Workbench) -> Contest:
    ours, mlserver = _cold_starts(bench, lambda _, seconds: seconds)
    start_h2o = launchers.h2o(bench)

    def h2o() -> Measurement:
        assert start_h2o
        seconds, server = timed(start_h2o)
        stop(server.process)
        return Measurement(seconds)

    peers = [
        Peer("MLServer", mlserver, goal=2),
        Peer("H2O, to start only", h2o if start_h2o else None, goal=2),
    ]
    return Contest("Start to first prediction", ours, peers)


def idle_memory(bench: Workbench) -> Contest:
    def resident(pid: int, _: float) -> float:
        time.sleep(SETTLING_SECONDS)
        return float(psutil.Process(pid).memory_info().rss)

    ours, mlserver = _cold_starts(bench, resident)
    peers = [
        Peer("MLServer", mlserver),
        Peer("our limit", partial(Measurement, MEMORY_LIMIT), goal=1),
    ]
    title = "Idle memory of the serving process, training workers apart"
    return Contest(title, ours, peers, show=megabytes)


def _cold_starts(
    bench: Workbench, cost: Callable[[int, float], float]
) -> tuple[Contender, Contender | None]:
    """Ordinate and MLServer, each started on a saved model and asked for one prediction.

    `cost` is given the server's process ID and the seconds until that prediction.
    """
    table = inputs.linear(TRAINING_ROWS)
    row = table.drop("y").head(1)
    trainer = Service(bench)
    model = trainer.model(table)
    stop(trainer.process)

    def cold(
        start: Callable[[], Service | launchers.Server], encode: calls.Encoder, path: str
    ) -> Measurement:
        starting, server = timed(start)
        call = encode(server.url + path, row)
        predicting, answer = timed(call.predictions)
        measurement = Measurement(cost(server.process.pid, starting + predicting), answer)
        stop(server.process)
        return measurement

    ours = partial(cold, partial(Service, bench), calls.as_lists, f"/models/{model}/predict")
    start_mlserver = launchers.mlserver(bench, table)
    if start_mlserver is None:
        return ours, None
    return ours, partial(cold, start_mlserver, calls.as_tensor, "/infer")


CASES: dict[str, Callable[[Workbench], Contest]] = {
    "one-row": partial(lists, count=1, over_fastapi=5, over_mlserver=10),
    "lists": partial(lists, count=1000, over_fastapi=5, over_mlserver=2),
    "binary": binary_tensor,
    "objects": objects,
    "busy": busy_latency,
    "start": start_up,
    "memory": idle_memory,
}
