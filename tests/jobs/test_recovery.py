"""Crashes, stops and limits, on real processes."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.server import CAR_FEATURES, CARS, ENDLESS, answer, eventually, is_alive, problem


def test_accepted_jobs_outlive_a_kill_of_the_server_and_its_workers_do_not(start_server):
    first = start_server(training_slots=1)
    running = first.train_endlessly()
    rows = [{"x": x * x, "y": 2 * x * x} for x in range(9)]
    waiting = [answer(first.submit(CARS, "mpg"), 202), answer(first.submit(rows), 202)]
    processes = first.descendants()
    assert [worker.nice() > os.nice(0) for worker in first.workers()] == [True]
    first.process.kill()
    eventually(lambda: not any(map(is_alive, processes)))

    second = start_server(training_slots=2)
    assert [second.get(job, wait=120)["status"] for job in waiting] == ["ready", "ready"]
    assert second.get(running)["status"] == "running"


def test_sigterm_answers_waiting_requests_and_requeues_the_job(start_server):
    server = start_server()
    dataset = server.upload(CARS + CARS.partition(b"\n")[2] * 20)
    with ThreadPoolExecutor() as threads:
        held = threads.submit(server.submit, dataset, "mpg", wait=300, **ENDLESS)
        eventually(lambda: answer(server.http.get("/models?status=running"))["items"])
        processes = server.descendants()
        server.process.send_signal(signal.SIGTERM)
        job = answer(held.result(), 202)
    server.process.wait(60)
    eventually(lambda: not any(map(is_alive, processes)))
    assert server.catalogue("SELECT id, status, crashes FROM models") == [(job["id"], "queued", 0)]
    assert "Warning" not in server.output()


def test_a_job_whose_worker_keeps_dying_fails_on_the_third_try(start_server):
    server = start_server(training_slots=1)
    job = answer(server.submit(CARS, "mpg", **ENDLESS), 202)
    for attempt in (1, 2, 3):
        eventually(lambda n=attempt: server.catalogue("SELECT attempt FROM models") == [(n,)])
        [worker] = eventually(server.workers)
        worker.kill()
    record = server.get(job, wait=60)
    assert (record["status"], record["error"]["code"]) == ("failed", "worker_died")
    assert "SIGKILL" in record["error"]["message"]

    # A worker that never looks at its cancellation is ended by force.
    deaf = server.train_endlessly()
    [worker] = server.workers()
    worker.suspend()
    server.http.post(f"/models/{deaf['id']}/cancel")
    eventually(lambda: not is_alive(worker))


@pytest.mark.parametrize(
    ("setting", "code"),
    [({"max_job_seconds": 0.5}, "time_limit"), ({"max_job_memory_mb": 10}, "memory_limit")],
)
def test_a_job_past_a_limit_fails_and_names_the_setting(start_server, setting, code):
    server = start_server(**setting)
    error = answer(server.submit(CARS, "mpg", wait=60, **ENDLESS), 201)["error"]
    assert error["code"] == code
    assert next(iter(setting)).upper() in error["message"]


def test_stopping_a_job_frees_its_slot_and_leaves_the_others(start_server):
    server = start_server(training_slots=2, max_queue=1)
    bystander = server.train_endlessly()
    cancelled = server.train_endlessly()
    waiting = answer(server.submit(CARS, "mpg"), 202)
    refused = server.submit(CARS, "mpg")
    problem(refused, 429, "queue_full")
    assert int(refused.headers["Retry-After"]) > 0

    assert answer(server.http.post(f"/models/{cancelled['id']}/cancel"))["status"] == "cancelled"
    assert server.get(waiting, wait=60)["status"] == "ready"
    assert server.get(cancelled, "/mse-history")["train"]
    problem(server.http.post(f"/models/{cancelled['id']}/cancel"), 409, "job_ended")

    deleted = server.train_endlessly()
    assert server.http.delete(f"/models/{deleted['id']}").status_code == 204
    server.train(CARS, "mpg")
    unfinished = server.catalogue("SELECT id, attempt FROM models WHERE finished_at IS NULL")
    assert unfinished == [(bystander["id"], 1)]


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's prlimit")
def test_a_full_disk_is_named_and_leaves_the_store_whole(start_server):
    def limit_files_to(size):
        for process in [psutil.Process(server.process.pid), *server.workers()]:
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    server = start_server(training_slots=1)
    large = CARS + CARS.partition(b"\n")[2] * 100
    dataset = server.upload(large)
    kept = server.train(CARS, "mpg", features=CAR_FEATURES)
    limit_files_to(150_000)
    problem(server.http.post("/datasets", content=large), 503, "disk_full")
    assert answer(server.submit(dataset, "mpg", wait=60), 201)["error"]["code"] == "disk_full"
    assert len(server.predict(kept, [[120, 2, 380]])) == 1
    assert list(server.store.glob("scratch/*/*")) == []
    limit_files_to(psutil.RLIM_INFINITY)
    server.train(large, "mpg")


def test_several_workers_act_as_one_server(start_server):
    def ask_everyone(path):
        """Each call opens a new connection, which either worker may take."""
        request = {"json": {"rows": [[1]]}, "headers": {"Connection": "close"}}
        return [server.http.post(f"/models/{path}/predict", **request) for _ in range(20)]

    server = start_server("--workers", "2", training_slots=1)
    old, new = (server.train([{"x": x / 2, "y": k * x} for x in range(9)]) for k in (1, 2))
    for model in (old, new):
        answer(server.http.put("/aliases/live", json={"model": model["id"]}))
        time.sleep(1)
        assert {answer(response)["model"] for response in ask_everyone("live")} == {model["id"]}
    assert server.http.delete(f"/models/{old['id']}").status_code == 204
    time.sleep(1)
    assert {response.status_code for response in ask_everyone(old["id"])} == {404}
    assert "ordinate_predicted_rows_total 40.0" in server.http.get("/metrics").text
    assert len(server.workers()) == 1

    processes = server.descendants()
    server.process.kill()
    eventually(lambda: not any(map(is_alive, processes)))
