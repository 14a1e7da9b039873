"""From one machine to a cluster with `ordinate store copy`."""

import subprocess

from tests.cluster.jobs import ROWS
from tests.server import CAR_FEATURES, CARS, ORDINATE, answer, environment


def test_a_local_store_moves_whole(cluster, store, start_server, start_replica):
    local = start_server(training_slots=1)
    model = local.train(CARS, "mpg", features=CAR_FEATURES, name="first")
    answer(local.http.put("/aliases/cars", json={"model": model["id"]}))
    predictions = local.predict(model, ROWS)
    running = local.train_endlessly()
    queued = answer(local.submit([{"x": n, "y": 2 * n + n % 3} for n in range(30)]), 202)
    lists = {path: answer(local.http.get(path))["items"] for path in ("/datasets", "/aliases")}
    record = local.get(model)
    local.kill()

    variables = environment(**store) | cluster.variables
    command = [ORDINATE, "store", "copy", local.store]
    copied = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert copied.stderr == "Copied datasets: 2, models: 3, aliases: 1\n"

    replica = start_replica()
    assert {path: answer(replica.http.get(path))["items"] for path in lists} == lists
    assert replica.get(model) == record
    assert replica.predict({"id": "cars"}, ROWS) == predictions
    assert replica.get(queued, wait=120)["status"] == "ready"
    assert answer(replica.http.post(f"/models/{running['id']}/cancel"))["status"] == "cancelled"
    replica.train(lists["/datasets"][0], "mpg", features=CAR_FEATURES)
