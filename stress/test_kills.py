"""SIGKILL at random moments loses nothing that was acknowledged, and strands no job."""

import random
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from stress.traffic import ROW, traffic
from tests.server import answer, eventually, is_alive


def kill_something(server, chance):
    victim = chance.choice(["worker", "server", "everything"])
    if victim == "worker":
        with suppress(psutil.NoSuchProcess):
            chance.choice(eventually(server.workers)).kill()
        return victim
    orphans = server.descendants()
    if victim == "server":
        server.process.kill()
        server.process.wait()
    else:
        server.kill()
    server.start()
    eventually(lambda: not any(map(is_alive, orphans)))
    return victim


def check_model(server, id):
    record = server.get({"id": id})
    if record["status"] == "ready":
        assert server.predict(record, [ROW]) == pytest.approx([16.26], abs=2)
    elif record["status"] == "failed":
        assert record["error"]["code"] == "worker_died"


def test_kills(start_server, effort, seed):
    server = start_server()
    chance = random.Random(seed)
    victims = Counter()
    with traffic(server, seed) as clients:
        for _ in range(effort.kills):
            time.sleep(chance.uniform(0, 4))
            victims[kill_something(server, chance)] += 1
    unfinished = "SELECT id FROM models WHERE finished_at IS NULL"
    eventually(lambda: not server.catalogue(unfinished), 300)
    print("Killed:", dict(victims))
    print("Jobs:", server.catalogue("SELECT status, count(*), max(attempt) FROM models GROUP BY 1"))

    for client in clients:
        assert answer(server.http.get(f"/aliases/{client.name}"))["model"] in client.alias_targets
        assert all(server.http.get(path).is_success for path in client.promised())
        assert all(server.http.get(path).status_code == 404 for path in client.deleted)
    for (id,) in server.catalogue("SELECT id FROM models"):
        check_model(server, id)
    for (id,) in server.catalogue("SELECT id FROM datasets"):
        score = server.http.post("/models/client-0/score", json={"dataset": id})
        assert answer(score)["n"] == 392
    assert server.catalogue("PRAGMA integrity_check") == [("ok",)]

    server.kill()
    server.start()
    eventually(lambda: not list(server.store.glob("scratch/*/*")))
