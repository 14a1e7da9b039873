"""Several servers over one catalogue and one bucket."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import psutil
import pytest

from app.store.catalogue import Catalogue
from tests.cluster.jobs import ROWS, tries
from tests.cluster.servers import LOOPBACK, unused_port
from tests.server import CAR_FEATURES, CARS, ORDINATE, answer, environment, eventually, problem


def test_catalogues_that_start_together_migrate_once(store):
    together = Barrier(6)

    def start(_):
        catalogue = Catalogue(store["database_url"])
        together.wait()
        catalogue.migrate()
        tag = catalogue.tag
        catalogue.engine.dispose()
        return tag

    with ThreadPoolExecutor(together.parties) as threads:
        assert len(set(threads.map(start, range(together.parties)))) == 1


def test_any_replica_takes_any_request(start_replica):
    with ThreadPoolExecutor() as threads:
        first, second = threads.map(lambda _: start_replica(), range(2))
    dataset = first.upload(CARS)
    old = second.train(dataset, "mpg", features=CAR_FEATURES)
    assert first.predict(old, ROWS) == second.predict(old, ROWS)
    assert answer(second.http.post(f"/models/{old['id']}/score", json={"dataset": dataset["id"]}))

    exported = first.http.get(f"/models/{old['id']}/export").content
    new = answer(second.http.post("/models/import", content=exported), 201)
    answer(first.http.put("/aliases/cars", json={"model": new["id"]}))
    assert second.predict({"id": "cars"}, ROWS) == first.predict(old, ROWS)

    assert first.http.delete(f"/models/{old['id']}").is_success
    eventually(lambda: second.post(old, "/predict", ROWS).status_code == 404)
    problem(second.http.delete(f"/models/{new['id']}"), 409, "model_in_use")


def test_each_job_is_claimed_once_and_a_key_makes_one_job(start_replica, store):
    replicas = [start_replica(), start_replica()]
    dataset = replicas[0].upload(CARS)

    def submit(number):
        key = {"Idempotency-Key": f"job-{number // 2}"}
        return replicas[number % 2].submit(dataset, "mpg", headers=key, features=CAR_FEATURES)

    with ThreadPoolExecutor(8) as threads:
        ids = {response.json()["id"] for response in threads.map(submit, range(24))}
    assert len(ids) == 12
    for job in ({"id": id} for id in ids):
        assert replicas[0].get(job, wait=120)["status"] == "ready"
        assert tries(store, job) == (1, 0)


def test_slots_are_shared_by_all_replicas(start_replica):
    first = start_replica(training_slots=1)
    second = start_replica(training_slots=1)
    running = first.train_endlessly()
    waiting = answer(second.submit(CARS, "mpg", wait=2, features=CAR_FEATURES), 202)
    assert waiting["status"] == "queued"
    answer(second.http.post(f"/models/{running['id']}/cancel"))
    assert first.get(waiting, wait=120)["status"] == "ready"


def test_text_that_postgresql_cannot_hold_is_no_server_error(replica):
    rows = [{"a\0b": n % 7, "kind": f"k\0{n % 2}", "y\0": n} for n in range(40)]
    for response in (
        replica.submit(rows, "y\0", wait=120),
        replica.submit([row | {"y\0": 1} for row in rows], "y\0", wait=120),
        replica.http.get("/models/%00"),
        replica.http.get("/models", params={"name": "\0", "cursor": "999999999"}),
        replica.http.get("/models", params={"cursor": "999999999"}),
    ):
        assert response.status_code in (200, 201, 404, 422), response.text


@pytest.mark.parametrize(
    ("variable", "reason"),
    [("AWS_SECRET_ACCESS_KEY", "signature"), ("ORDINATE_DATABASE_URL", "authentication failed")],
)
def test_a_wrong_secret_stops_the_start_with_its_reason(cluster, store, variable, reason):
    variables = environment(**store) | cluster.variables
    variables[variable] = variables[variable].replace(cluster.password, "misspelt")
    command = [ORDINATE, "serve", "--port", str(unused_port())]
    started = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
    assert started.returncode == 1
    assert reason in started.stderr
    assert "misspelt" not in started.stderr
    assert "Traceback" not in started.stderr


def test_every_server_listens_on_loopback_alone(cluster, replica):
    processes = [process for daemon in cluster.daemons for process in daemon.family()]
    addresses = set()
    for process in [*processes, psutil.Process(replica.process.pid)]:
        with suppress(psutil.NoSuchProcess):
            addresses |= {each.laddr.ip for each in process.net_connections()}
    assert addresses == {LOOPBACK}
