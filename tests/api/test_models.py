import json
from pathlib import Path

import numpy as np
import pytest

from tests.server import CAR_FEATURES, CARS, answer, problem

LINE = [{"x": x / 2, "y": x + 1} for x in range(10)]


def descent(**options):
    return {"kind": "linear", "solver": {"kind": "gradient_descent", **options}}


def test_the_record_holds_the_model_and_a_spec_that_trains_it_again(server, cars):
    assert (cars["status"], cars["progress"], cars["error"]) == ("ready", 1, None)
    assert cars["created_at"] < cars["finished_at"]
    assert cars["spec"]["validation"]["kind"] == "kfold"
    standardised = (np.array([120, 2, 380]) - cars["mean"]) / np.sqrt(cars["variance"])
    assert cars["bias"] + standardised @ cars["weights"] == pytest.approx(16.26, abs=0.005)
    again = answer(server.http.post("/models?wait=60", json=cars["spec"]), 201)
    assert again["weights"] == cars["weights"]


def test_an_unfinished_record_has_the_same_keys(server, cars):
    response = server.submit(LINE)
    record = answer(response, 202)
    assert (record.keys(), record["status"], record["metrics"]) == (cars.keys(), "queued", None)
    assert (record["target"], record["features"]) == ("y", ["x"])
    assert answer(server.http.get(f"{response.headers['Location']}?wait=60"))["status"] == "ready"


def test_a_form_trains_in_one_call_and_reports_what_reading_assumed(server, cars):
    spec = json.dumps({"validation": {"kind": "none"}})
    fields = {
        "target": "MPG",
        "features": CAR_FEATURES,
        "spec": spec,
        "name": "formed",
        "exclude": "",
    }
    titled = b"Cars of 1970 to 1982\n\n" + CARS
    record = answer(server.http.post("/models?wait=60", files={"file": titled}, data=fields), 201)
    assert record["weights"] == pytest.approx(cars["weights"])
    assert (record["dataset"], record["diagnosis"]) == (None, None)
    assert record["warnings"] == server.upload(titled)["warnings"] != []
    assert answer(server.http.get("/models?name=formed"))["items"] == [record]


def test_history_search_and_coefficients_outlive_the_dataset(server):
    dataset = server.upload(CARS)
    estimator = descent(iterations=30)
    search = {"solver.learning_rate": [0.001, 0.2]}
    model = server.train(dataset, "mpg", features=["weight"], estimator=estimator, search=search)
    assert server.http.delete(f"/datasets/{dataset['id']}").status_code == 204
    history = server.get(model, "/mse-history")
    assert history["iteration"] == list(range(1, 31))
    assert history["train"][0] > history["train"][-1]
    assert server.get(model, "/search")["best"] == {"solver.learning_rate": 0.2}
    assert server.get(model, "/coefficients")["terms"][0]["estimate"] == pytest.approx(
        -15.3, abs=0.1
    )


def test_a_failed_job_says_why(server):
    estimator = descent(learning_rate=50, schedule="constant", iterations=20)
    record = answer(server.submit(LINE, wait=60, estimator=estimator), 201)
    assert (record["status"], record["error"]["code"]) == ("failed", "diverged")
    assert server.get(record, "/mse-history")["train"]
    detail = problem(
        server.http.get(f"/models/{record['id']}/coefficients"), 409, "model_not_ready"
    )
    assert record["error"]["message"] in detail


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"rows": LINE}, "'target' is required"),
        ({"target": "y"}, "'dataset'"),
        ({"target": "y", "rows": LINE, "dataset": "d"}, "exactly one"),
        ({"target": "y", "rows": [[1, 2]]}, "list of objects"),
        ({"target": "z", "rows": LINE}, "'z'"),
        ({"target": "y", "rows": LINE, "feature": ["x"]}, "'feature'"),
        ({"target": "y", "rows": LINE, "estimator": {"kind": "forest"}}, "forest"),
        ({"target": "y", "rows": LINE, "estimator": descent(iterations=-3)}, "iterations"),
        ([], "JSON object"),
        ('{"target": "y", "seed": NaN}', "not valid JSON"),
        ('{"target": "y", "search": {"a": ' + "[" * 220 + "]" * 220 + "}}", "nested"),
        ('{"target": "y", "search": {"a": ' + "[" * 900 + "]" * 900 + "}}", "nested"),
        ("x,y\n1,2\n", "-F target="),
    ],
)
def test_a_bad_request_names_its_fault_and_stores_nothing(server, body, named):
    before = server.catalogue("SELECT count(*) FROM models")
    content = body if isinstance(body, str) else json.dumps(body)
    assert named in problem(server.http.post("/models", content=content), 422)
    assert server.catalogue("SELECT count(*) FROM models") == before
    assert list(server.store.glob("scratch/*/*")) == []


def test_an_idempotency_key_repeats_only_the_same_request(server):
    def post(key, content=CARS, **fields):
        form = {"files": {"file": content}, "data": {"target": "mpg", **fields}}
        return server.http.post("/models?wait=60", headers={"Idempotency-Key": key}, **form)

    first = answer(post("form"), 201)
    assert answer(post("form"), 201) == first
    problem(post("form", seed="1"), 422, "idempotency_key_reused")
    problem(post("form", CARS + CARS.splitlines(keepends=True)[1]), 422, "idempotency_key_reused")

    deep = (
        '{"target": "y", "rows": [{"y": 1, "x": ' + "[" * 500 + "]" * 500 + '}, {"y": 2, "x": 1}]}'
    )
    problem(server.http.post("/models", content=deep, headers={"Idempotency-Key": "deep"}), 422)

    dataset = server.upload(CARS)
    key = {"Idempotency-Key": "dataset"}
    first = answer(server.submit(dataset, "mpg", wait=60, headers=key), 201)
    server.http.delete(f"/datasets/{dataset['id']}")
    assert answer(server.submit(dataset, "mpg", headers=key), 201) == first


def test_a_deleted_model_is_gone_at_once(server):
    model = server.train(LINE)
    server.predict(model, [[1]])
    [(file,)] = server.catalogue("SELECT file FROM models WHERE id = ?", model["id"])
    assert server.http.delete(f"/models/{model['id']}").status_code == 204
    problem(server.post(model, "/predict", [[1]]), 404, "model_not_found")
    assert not (server.store / file).exists()


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(bytes(500))])
def test_a_job_on_a_damaged_dataset_fails(server, damage):
    dataset = server.upload(CARS)
    [(file,)] = server.catalogue("SELECT file FROM datasets WHERE id = ?", dataset["id"])
    damage(server.store / file)
    assert (
        "upload it again" in answer(server.submit(dataset, "mpg", wait=60), 201)["error"]["message"]
    )


def test_a_damaged_file_fails_that_model_alone_until_it_is_restored(server, cars):
    model = server.train(LINE)
    [(file,)] = server.catalogue("SELECT file FROM models WHERE id = ?", model["id"])
    whole = (server.store / file).read_bytes()
    (server.store / file).write_bytes(whole[:-100])
    assert file in problem(server.post(model, "/predict", [[1]]), 409, "model_damaged")
    problem(server.http.put("/aliases/damaged", json={"model": model["id"]}), 409)
    assert len(server.predict(cars, [[120, 2, 380]])) == 1
    (server.store / file).write_bytes(whole)
    assert server.predict(model, [[1]]) == pytest.approx([3])


def test_a_name_may_be_given_in_the_query(server):
    form = {"files": {"file": CARS}, "data": {"target": "mpg"}}
    record = answer(server.http.post("/models?name=by-query&wait=60", **form), 201)
    assert answer(server.http.get("/models?name=by-query"))["items"] == [record]


def test_reading_options_cannot_apply_to_a_stored_dataset(server):
    request = {"dataset": server.upload(CARS)["id"], "target": "mpg"}
    assert "upload it again" in problem(server.http.post("/models?missing=9", json=request), 422)


def test_nothing_is_changed_past_an_unknown_option(server, cars):
    model = f"/models/{cars['id']}"
    dataset = f"/datasets/{server.upload(CARS)['id']}"
    routes = [f"DELETE {model}", f"DELETE {dataset}", f"POST {model}/cancel"]
    for route in [*routes, "PUT /aliases/unmade", "DELETE /aliases/unmade"]:
        response = server.http.request(*route.split(), params={"dry_run": "true"})
        assert "dry_run" in problem(response, 422)
    assert all(server.http.get(path).is_success for path in (model, dataset))


@pytest.mark.parametrize(
    ("estimator", "path"),
    [
        ({"solver": {"kind": "gradient_descent", "iterations": 0}}, "solver.iterations"),
        ({"solver": {"kind": "gradient_descent", "rate": 1}}, "solver.rate"),
        ({"kind": "mlp", "hidden": [8, "wide"]}, "hidden.1"),
    ],
)
def test_a_fault_is_named_by_its_path_in_the_request(server, estimator, path):
    response = server.submit([{"x": 1, "y": 2}], estimator=estimator)
    assert problem(response, 422).startswith(f"'estimator.{path}'")
