"""Fits on Dask, against the same fits on one machine."""

import io

import numpy as np
import polars as pl
import pytest

from tests.cluster.jobs import (
    MANY_CARS,
    descent,
    outcome,
    running_tasks,
    start_slow_job,
    workers_with_pieces,
)
from tests.server import CAR_FEATURES, CARS, answer, eventually


def table_of_many_blocks():
    """With a category, gaps and rows that have no target."""
    rng, rows = np.random.default_rng(0), 300_000
    features = rng.standard_normal((rows, 18))
    shop = rng.integers(8, size=rows)
    target = features @ rng.standard_normal(18) + shop + rng.standard_normal(rows)
    features[rng.random(rows) < 0.1, 0] = target[rng.random(rows) < 0.01] = np.nan
    table = pl.DataFrame(features).with_columns(shop=np.char.add("s", shop.astype(str)), y=target)
    file = io.BytesIO()
    table.fill_nan(None).write_parquet(file, compression="uncompressed")
    return file.getvalue()


def pieces_run(cluster):
    """How many folds, trials and runs of blocks each worker has finished."""

    def count(dask_worker):
        events = (event[:3] for event in dask_worker.state.log)
        return sum("batch_of" in str(e[0]) and e[1:] == ("executing", "memory") for e in events)

    with cluster.dask() as client:
        return np.array([done for _, done in sorted(client.run(count).items())])


def test_blocks_spread_over_both_workers_and_give_the_local_answer(cluster, replica, server):
    table = table_of_many_blocks()
    there, here = replica.upload(table), server.upload(table)
    tuned_quadratic = {"kind": "linear", "basis": {"degree": 2}, "penalty": {"kind": "ridge"}}
    for recipe in (
        {},
        {"features": ["column_0", "column_1", "shop"], "estimator": tuned_quadratic},
        {"validation": {"kind": "kfold", "group": "shop"}},
    ):
        before = pieces_run(cluster)
        found = outcome(replica, replica.train(there, **recipe))
        assert found == pytest.approx(outcome(server, server.train(here, **recipe)), abs=1e-9)
        assert (pieces_run(cluster) > before).all()


def test_searches_and_kernels_give_the_local_answer(replica, server):
    for recipe in (
        descent(300) | {"search": {"solver.learning_rate": [1e-4, 1e-3, 1e3]}},
        {"features": CAR_FEATURES, "estimator": {"kind": "kernel_ridge"}},
    ):
        table = CARS + CARS.partition(b"\n")[2]
        found = outcome(replica, replica.train(table, "mpg", **recipe))
        assert found == pytest.approx(outcome(server, server.train(table, "mpg", **recipe)))


def test_a_fit_that_fails_says_why(replica):
    recipe = descent(50)
    recipe["estimator"]["solver"]["learning_rate"] = 1e3
    job = replica.submit(CARS, "mpg", **recipe).json()
    assert replica.get(job, wait=120)["error"]["code"] == "diverged"


def test_progress_only_rises_and_history_is_live(replica):
    job, seen = start_slow_job(replica), []
    while (record := replica.get(job, wait=0.1))["status"] == "running":
        seen.append(record["progress"])
    assert record["status"] == "ready"
    assert seen == sorted(seen)
    assert 0 < seen[0] < seen[-1] <= 1


def test_cancel_reaches_trials_on_every_worker_and_spares_other_jobs(cluster, start_replica):
    replica = start_replica(training_slots=2)
    other = replica.train_endlessly()
    trials = {"search": {"solver.iterations": [1_000_000, 999_999]}}
    job = answer(replica.submit(MANY_CARS, "mpg", **descent(1), **trials), 202)
    eventually(lambda: len(workers_with_pieces(cluster)) == 2, 240)
    before = replica.get(job)["progress"]
    eventually(lambda: replica.get(job)["progress"] > before)

    answer(replica.http.post(f"/models/{job['id']}/cancel"))
    eventually(lambda: sum(map(len, running_tasks(cluster).values())) == 1, 20)
    assert replica.get(other)["status"] == "running"

    assert replica.http.delete(f"/models/{other['id']}").is_success
    eventually(lambda: not any(running_tasks(cluster).values()), 20)


def test_the_time_limit_stops_a_job(cluster, start_replica):
    replica = start_replica(max_job_seconds=2)
    job = answer(replica.submit(MANY_CARS, "mpg", **descent(1_000_000)), 202)
    assert replica.get(job, wait=60)["error"]["code"] == "time_limit"
    eventually(lambda: not any(running_tasks(cluster).values()))
