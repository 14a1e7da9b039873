"""Jobs for a cluster to run, and ways to see where they run."""

import psycopg

from tests.server import CAR_FEATURES, CARS, answer, eventually

ROWS = [[120, 2, 380], [70, 3, 100]]
_HEADER, _, _CAR_ROWS = CARS.partition(b"\n")
MANY_CARS = _HEADER + b"\n" + _CAR_ROWS * 20


def descent(iterations):
    """Six fits that go a row at a time: the served model, and then five folds."""
    solver = {"kind": "gradient_descent", "batch_size": 1, "learning_rate": 1e-4}
    solver |= {"schedule": "constant", "iterations": iterations}
    return {"features": CAR_FEATURES, "estimator": {"kind": "linear", "solver": solver}}


# Some seconds of work, in which to kill something.
SLOW = descent(6000)


def start_slow_job(server):
    job = answer(server.submit(MANY_CARS, "mpg", **SLOW), 202)
    eventually(lambda: server.get(job, "/mse-history")["train"])
    return job


def outcome(server, model):
    """What must be the same wherever, and however often, a job has run."""
    record = server.get(model, wait=240)
    assert record["status"] == "ready", (record["error"], server.output())
    errors = [record["metrics"][rows]["mse"] for rows in ("train", "validation")]
    return [*errors, *(record["weights"] or ())]


def tries(store, job):
    """How many times the job was started, and how many of those lost their worker."""
    with psycopg.connect(store["database_url"]) as database:
        query = "SELECT attempt, crashes FROM models WHERE id = %s"
        return database.execute(query, [job["id"]]).fetchone()


def running_tasks(cluster):
    """The keys of the tasks that each worker is executing, even ones that Dask has forgotten."""
    with cluster.dask() as client:
        found = client.run(lambda dask_worker: (dask_worker.name, [*dask_worker.active_keys]))
    return dict(found.values())


def worker_of(cluster, job):
    """The worker with the job's own task."""
    [name] = [name for name, keys in running_tasks(cluster).items() if job["id"] in str(keys)]
    return cluster.workers[int(name.removeprefix("worker-"))]


def workers_with_pieces(cluster):
    """Those that are running a fold, a trial or a run of blocks."""
    names = [name for name, keys in running_tasks(cluster).items() if "run_piece" in str(keys)]
    return [cluster.workers[int(name.removeprefix("worker-"))] for name in names]
