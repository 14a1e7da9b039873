"""Each part of the cluster is killed in the middle of a job, and nothing is lost."""

import pytest

from tests.cluster.jobs import (
    MANY_CARS,
    ROWS,
    SLOW,
    outcome,
    running_tasks,
    start_slow_job,
    tries,
    worker_of,
    workers_with_pieces,
)
from tests.server import CAR_FEATURES, CARS, answer, eventually, problem


@pytest.fixture(scope="module")
def undisturbed(server):
    """The outcome of the slow job on one machine."""
    return pytest.approx(outcome(server, server.train(MANY_CARS, "mpg", **SLOW)), rel=1e-9)


@pytest.fixture
def served(replica):
    """A check that a loaded model still predicts the same, by its alias."""
    model = replica.train(CARS, "mpg", features=CAR_FEATURES)
    answer(replica.http.put("/aliases/cars", json={"model": model["id"]}))
    expected = replica.predict(model, ROWS)
    return lambda: replica.predict({"id": "cars"}, ROWS) == expected


def test_a_dead_replicas_job_still_ends(start_replica, undisturbed):
    first = start_replica()
    job = start_slow_job(first)
    first.kill()
    assert outcome(start_replica(), job) == undisturbed


def test_a_dead_replicas_job_is_taken_over(cluster, start_replica, store):
    first = start_replica()
    job = first.train_endlessly()
    first.kill()
    second = start_replica()
    eventually(lambda: tries(store, job) == (2, 0))
    # Only the new attempt is left running.
    eventually(lambda: ["-2-" in k for ks in running_tasks(cluster).values() for k in ks] == [True])
    answer(second.http.post(f"/models/{job['id']}/cancel"))


def test_losing_a_jobs_own_worker_costs_one_retry(cluster, replica, store, undisturbed):
    job = start_slow_job(replica)
    worker_of(cluster, job).kill()
    assert outcome(replica, job) == undisturbed
    assert tries(store, job) == (2, 1)


def test_losing_a_worker_with_a_fold_repeats_only_the_fold(cluster, replica, store, undisturbed):
    job = start_slow_job(replica)
    [helper] = set(cluster.workers) - {worker_of(cluster, job)}
    eventually(lambda: helper in workers_with_pieces(cluster))
    helper.kill()
    assert outcome(replica, job) == undisturbed
    assert tries(store, job) == (1, 0)


def test_a_job_that_keeps_losing_its_worker_fails(cluster, replica, store):
    job = replica.train_endlessly()
    for attempt in (1, 2, 3):
        eventually(lambda n=attempt: tries(store, job)[0] == n)
        eventually(lambda: replica.get(job, "/mse-history")["train"])
        worker_of(cluster, job).kill()
        cluster.start()
    assert replica.get(job, wait=60)["error"]["code"] == "worker_died"


@pytest.mark.parametrize("lost", ["the scheduler", "every worker"])
def test_without_dask_jobs_wait_and_predictions_go_on(
    cluster, replica, store, served, undisturbed, lost
):
    job = start_slow_job(replica)
    eventually(lambda: workers_with_pieces(cluster))
    for daemon in [cluster.scheduler] if lost == "the scheduler" else cluster.workers:
        daemon.kill()
    # Workers exit by themselves once their scheduler has gone.
    eventually(lambda: not any(worker.is_running for worker in cluster.workers), 120)
    eventually(lambda: replica.get(job)["status"] == "queued")
    later = answer(replica.submit(CARS, "mpg", wait=1, features=CAR_FEATURES), 202)
    eventually(lambda: replica.get(later)["status"] == "queued")
    assert (tries(store, job)[1] > 0) == (lost == "every worker")
    assert served()
    answer(replica.http.get("/ready"))

    cluster.start()
    assert outcome(replica, job) == undisturbed
    assert replica.get(later, wait=120)["status"] == "ready"


@pytest.mark.parametrize(
    ("part", "code"), [("database", "database_unavailable"), ("s3", "store_unavailable")]
)
def test_an_outage_stops_writes_alone_and_passes(cluster, replica, served, undisturbed, part, code):
    dataset = replica.upload(CARS)
    job = start_slow_job(replica)
    getattr(cluster, part).kill()
    problem(replica.http.post("/datasets", content=CARS), 503, code)
    problem(replica.http.post("/models/cars/score", json={"dataset": dataset["id"]}), 503, code)
    problem(replica.http.get("/models/cars/export"), 503, code)
    problem(replica.http.get("/ready"), 503, code)
    answer(replica.http.get("/health"))
    assert served()
    # The worst moment: the fit ends, and has nowhere to put its model.
    eventually(lambda: not any(running_tasks(cluster).values()), 240)

    cluster.start()
    answer(replica.http.get("/ready"))
    assert outcome(replica, job) == undisturbed
    replica.train(dataset, "mpg", features=CAR_FEATURES)
    assert served()
