"""Fits on Dask, against the same fits on one machine."""

import io
import threading
import time
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from distributed import secede
from joblib import parallel_config

from app.engine.monitor import Cancelled, Monitor
from app.engine.numerics.parallel import parallel_map
from app.engine.selection.recipe import Recipe
from app.jobs.spreading import JobBackend
from app.settings import Settings
from app.store.queue import JobRequest
from app.store.store import Store
from tests.cluster.jobs import (
    MANY_CARS,
    descent,
    outcome,
    running_tasks,
    start_slow_job,
)
from tests.server import CAR_FEATURES, CARS, answer, eventually
from tests.store.conftest import add_cars


def table_of_many_blocks():
    """With a category, gaps and rows that have no target."""
    rng = np.random.default_rng(0)
    rows = 300_000
    features = rng.standard_normal((rows, 18))
    shop = rng.integers(8, size=rows)
    target = features @ rng.standard_normal(18) + shop + rng.standard_normal(rows)
    features[rng.random(rows) < 0.1, 0] = target[rng.random(rows) < 0.01] = np.nan
    table = pl.DataFrame(features).with_columns(shop=np.char.add("s", shop.astype(str)), y=target)
    file = io.BytesIO()
    table.fill_nan(None).write_parquet(file, compression="uncompressed")
    return file.getvalue()


def pieces_since(cluster, moment):
    """How many folds, trials and runs of blocks each worker has finished."""

    def count(dask_worker):
        events = (event[:3] for event in dask_worker.state.log if event[-1] > moment)
        return sum("run_piece" in str(e[0]) and e[1:] == ("executing", "memory") for e in events)

    with cluster.dask() as client:
        return list(client.run(count).values())


def test_blocks_spread_over_both_workers_and_give_the_local_answer(cluster, replica, server):
    table = table_of_many_blocks()
    there = replica.upload(table)
    here = server.upload(table)
    tuned_quadratic = {"kind": "linear", "basis": {"degree": 2}, "penalty": {"kind": "ridge"}}
    for recipe in (
        {},
        {"features": ["column_0", "column_1", "shop"], "estimator": tuned_quadratic},
        {"validation": {"kind": "kfold", "group": "shop"}},
    ):
        started = time.time()
        found = outcome(replica, replica.train(there, **recipe))
        assert found == pytest.approx(outcome(server, server.train(here, **recipe)), abs=1e-9)
        assert all(pieces_since(cluster, started))


def test_searches_and_kernels_give_the_local_answer(replica, server):
    for recipe in (
        descent(300) | {"search": {"solver.learning_rate": [1e-4, 1e-3, 1e3]}},
        {"features": CAR_FEATURES, "estimator": {"kind": "kernel_ridge"}},
    ):
        table = CARS + CARS.partition(b"\n")[2]
        found = outcome(replica, replica.train(table, "mpg", **recipe))
        assert found == pytest.approx(outcome(server, server.train(table, "mpg", **recipe)))


def test_auto_takes_its_rows_and_its_budget_to_other_workers(replica):
    model = replica.train(CARS, "mpg", estimator={"kind": "auto", "time_budget": 10})
    assert model["metrics"]["validation"]["r2"] > 0.7


def test_a_fit_that_fails_says_why(replica):
    recipe = descent(50)
    recipe["estimator"]["solver"]["learning_rate"] = 1e3
    job = replica.submit(CARS, "mpg", **recipe).json()
    assert replica.get(job, wait=120)["error"]["code"] == "diverged"


def test_progress_only_rises_and_history_is_live(replica):
    job = start_slow_job(replica)
    seen = []
    while (record := replica.get(job, wait=0.1))["status"] == "running":
        seen.append(record["progress"])
    assert record["status"] == "ready"
    assert seen == sorted(seen)
    assert 0 < seen[0] < seen[-1] <= 1


@pytest.fixture
def claimed(cluster, store, monkeypatch):
    """The store's settings, the store, and a job that the test itself is running."""
    for name, value in cluster.variables.items():
        monkeypatch.setenv(name, value)
    settings = Settings(**store)
    with closing(Store(settings)) as shared:
        shared.prepare()
        recipe = Recipe(target="mpg", features=CAR_FEATURES).model_dump_json()
        shared.queue.submit(JobRequest("m_1", None, add_cars(shared).id, recipe, "{}", [], None), 1)
        yield settings, shared, shared.queue.claim("this test")


def test_a_pieces_error_reaches_the_job_and_stays_out_of_dasks_log(cluster, claimed):
    settings, _, job = claimed

    def fit():
        secede()
        with parallel_config(JobBackend(settings, job)):
            try:
                list(parallel_map(float, ["1", "a private cell", "3"], heavy=True))
            except ValueError as error:
                return str(error)

    with cluster.dask() as client:
        assert "a private cell" in client.submit(fit).result(timeout=60)
    assert not any("a private cell" in worker.log.read_text() for worker in cluster.workers)


def test_a_late_piece_that_cannot_be_packed_fails_the_job_and_does_not_hang(cluster, claimed):
    settings, _, job = claimed

    def fit():
        secede()
        with parallel_config(JobBackend(settings, job)):
            list(parallel_map(str, [*range(20), threading.Lock()], heavy=True))

    with cluster.dask() as client:
        assert isinstance(client.submit(fit).exception(timeout=60), TypeError)


def test_pieces_on_other_workers_report_progress_and_hear_of_a_cancel(cluster, claimed):
    settings, shared, job = claimed

    def stay_half_done(monitor):
        while True:
            monitor.advance(0.5)
            time.sleep(0.01)

    def fit():
        secede()
        whole = Monitor()
        with parallel_config(JobBackend(settings, job)):
            list(parallel_map(stay_half_done, [whole.portion(0.2), whole.portion(0.4)], heavy=True))

    with cluster.dask() as client:
        task = client.submit(fit)
        eventually(lambda: shared.models.get(job.id).progress == pytest.approx(0.3))
        shared.queue.cancel(job.id)
        assert isinstance(task.exception(timeout=60), Cancelled)
    eventually(lambda: not any(running_tasks(cluster).values()))


def test_cancel_stops_one_job_and_spares_the_others(cluster, replica):
    other = replica.train_endlessly()
    job = replica.train_endlessly()
    answer(replica.http.post(f"/models/{job['id']}/cancel"))
    eventually(lambda: sum(map(len, running_tasks(cluster).values())) == 1)
    assert replica.get(other)["status"] == "running"

    assert replica.http.delete(f"/models/{other['id']}").is_success
    eventually(lambda: not any(running_tasks(cluster).values()))


def test_the_time_limit_stops_a_job(cluster, start_replica):
    replica = start_replica(max_job_seconds=2)
    job = answer(replica.submit(MANY_CARS, "mpg", **descent(1_000_000)), 202)
    assert replica.get(job, wait=60)["error"]["code"] == "time_limit"
    eventually(lambda: not any(running_tasks(cluster).values()))
