import codecs
import json

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.server import CAR_FEATURES, CARS, answer, problem

CAR = {"horsepower": 120, "weight": 2, "displacement": 380}
CAR_CSV = b"displacement,horsepower,weight\n380,120,2\n"
MPG = 16.25651689


@pytest.fixture(scope="module")
def shops(server):
    sizes = {"north": 10, "south": 50, "east": 30}
    rows = [{"region": r, "staff": s, "y": v + 2 * s} for r, v in sizes.items() for s in range(10)]
    return server.train(rows, features=["region", "staff"])


def send(server, model, route="predict", **request):
    return server.http.post(f"/models/{model['id']}/{route}", **request)


@pytest.mark.parametrize(
    "body",
    [
        {"json": {"rows": [[120, 2, 380]]}},
        {"json": {"rows": [CAR | {"colour": "red"}]}},
        {"json": {"rows": [{" HORSEPOWER": "120", "Weight": 2, "displacement": 380}]}},
        {"json": [CAR]},
        {"json": CAR},
        {"content": codecs.BOM_UTF8 + json.dumps({"rows": [CAR]}).encode()},
        {"content": json.dumps([CAR]), "headers": {"content-type": "text/plain"}},
        {"content": json.dumps({"rows": [CAR]}), "params": {"missing": "-1"}},
        {"content": json.dumps({"rows": [[120, 2, 380]]}), "params": {"missing": "-1"}},
        {"content": CAR_CSV, "headers": {"content-type": "application/x-www-form-urlencoded"}},
        {"content": iter([CAR_CSV[:9], CAR_CSV[9:]])},
        {"content": CAR_CSV.decode().encode("utf-16"), "params": {"encoding": "utf-16"}},
        {"files": {"file": CAR_CSV.replace(b",", b"|")}, "params": {"delimiter": "pipe"}},
    ],
)
def test_every_form_of_a_row_gives_one_answer(server, cars, body):
    expected = {"model": cars["id"], "predictions": [pytest.approx(MPG)], "warnings": []}
    assert answer(send(server, cars, **body)) == expected


def test_a_dataset_answers_as_its_file_does(server, cars):
    body = {"dataset": server.upload(CARS)["id"]}
    assert answer(send(server, cars, json=body)) == answer(send(server, cars, content=CARS))
    score = answer(send(server, cars, "score", json=body))
    assert score == {
        "model": cars["id"],
        "warnings": [],
        **{name: pytest.approx(value) for name, value in cars["metrics"]["train"].items()},
    }
    assert "dataset" in problem(send(server, cars, json=body, params={"missing": "0"}), 422)
    problem(send(server, cars, json={"dataset": "absent"}), 404)


def test_a_large_json_body_keeps_its_order_and_its_row_numbers(server, cars):
    X = np.random.default_rng(0).uniform([50, 1, 70], [200, 2.5, 400], (25_000, 3))
    X[24_000, 1] = 4000
    result = answer(server.post(cars, "/predict", X.tolist()))
    by_hand = cars["bias"] + (X - cars["mean"]) / np.sqrt(cars["variance"]) @ cars["weights"]
    np.testing.assert_allclose(result["predictions"], by_hand)
    assert [(w["code"], w["rows"]) for w in result["warnings"]] == [
        ("extrapolation", [24_000]),
        ("implausible", [24_000]),
    ]
    assert "24999" in problem(server.post(cars, "/predict", [*X[1:].tolist(), [1]]), 422)


def test_no_rows_give_no_predictions_and_no_score(server, cars):
    result = answer(server.post(cars, "/predict", [], interval=0.9, explain=True, keep="id"))
    assert result["predictions"] == result["lower"] == result["contributions"] == []
    problem(server.post(cars, "/score", []), 422, "no_rows")


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({"json": {"instances": [CAR]}}, "instances"),
        ({"json": {"rows": [CAR], "colour": 1}}, "colour"),
        ({"json": {"rows": [CAR], "interval": 0.9}}, "?interval="),
        ({"json": {"rows": [CAR], "dataset": "x"}}, "only one"),
        ({"json": {"rows": 7}}, "rows"),
        ({"json": {}}, "rows"),
        ({"json": "text"}, "rows"),
        ({"json": [CAR], "params": {"intervall": 0.9}}, "intervall"),
        ({"json": [CAR], "params": {"interval": 90}}, "interval"),
        ({"json": [CAR], "params": {"interval": "nan"}}, "interval"),
        ({"json": [CAR], "params": {"unknown": "guess"}}, "average"),
        ({"json": [CAR], "params": {"keep": "vin"}}, "vin"),
        ({"json": [CAR], "params": {"keep": ["weight", "Weight"]}}, "keep one"),
        ({"json": [{"weight": 2, "horsepower": 120}]}, "displacement"),
        ({"json": [[120, "heavy", 380]]}, "heavy"),
        ({"json": [[120, 1e308, 380]]}, "overflows"),
        ({"content": '{"rows": [[120, NaN, 380]]}'}, "NaN"),
        ({"content": b""}, "empty"),
        ({"files": {"file": CAR_CSV}, "data": {"interval": "0.9"}}, "interval"),
    ],
)
def test_a_refusal_names_its_cause(server, cars, request_, named):
    assert named in problem(send(server, cars, **request_), 422)


def test_score_refuses_what_only_predict_takes(server, cars):
    assert "explain" in problem(server.post(cars, "/score", CARS, explain=True), 422)


def test_what_training_never_saw_is_refused_until_the_average_is_asked_for(server, shops):
    for row, code in ((["west", 3], "unseen_category"), ([None, 3], "imputed")):
        assert "unknown=average" in problem(server.post(shops, "/predict", [row]), 422)
        result = answer(server.post(shops, "/predict", [row], unknown="average"))
        assert result["predictions"] == pytest.approx([36])
        assert [warning["code"] for warning in result["warnings"]] == [code]


def test_intervals_cover_what_score_says(server, cars):
    result = answer(server.post(cars, "/predict", CARS, interval=0.8))
    actual = np.array([float(line.split(b",")[0]) for line in CARS.splitlines()[1:]])
    inside = np.mean((result["lower"] <= actual) & (actual <= result["upper"]))
    score = answer(server.post(cars, "/score", CARS, interval=0.8))
    assert score["coverage"] == pytest.approx(inside) == pytest.approx(0.8, abs=0.05)
    assert score["interval_method"] == result["interval_method"] == "conformal"


def test_contributions_add_up(server, cars):
    result = answer(server.post(cars, "/predict", [CAR], explain=True))
    [parts] = result["contributions"]
    assert list(parts) == CAR_FEATURES
    assert result["baseline"] + sum(parts.values()) == pytest.approx(MPG)


def test_a_list_to_score_ends_with_the_target(server, shops):
    score = answer(server.post(shops, "/score", [["north", 1, 13], ["south", 2, 51]]))
    assert (score["n"], score["mae"]) == (2, pytest.approx(2))


def test_kept_cells_come_back_as_text(server, shops):
    rows = [
        {"id": "007", "region": "north", "staff": 1},
        {"id": None, "region": "east", "staff": 2},
    ]
    result = answer(server.post(shops, "/predict", rows, keep=["id", "staff", "id"]))
    assert result["kept"] == {"id": ["007", None], "staff": ["1", "2"]}
    assert result["predictions"] == pytest.approx([12, 34])
    listed = answer(server.post(shops, "/predict", [["north", 1]], keep="region"))
    assert listed["kept"] == {"region": ["north"]}


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("text/csv", "text/csv"),
        ("Text/CSV; charset=utf-8, */*", "text/csv"),
        ("application/json;q=0.5, text/csv", "text/csv"),
        ("application/json, text/csv", "application/json"),
        ("text/csv;q=0", "application/json"),
        ("*/*", "application/json"),
    ],
)
def test_accept_chooses_the_format(server, cars, accept, media_type):
    response = send(server, cars, json=[CAR], headers={"Accept": accept})
    assert response.headers["content-type"].startswith(media_type)


def test_limits_keys_and_counts(start_server):
    server = start_server(api_key="full", predict_key="limited", max_rows=400)
    dataset = server.upload(CARS)
    model = server.train(dataset, "mpg", features=CAR_FEATURES)
    many = CAR_CSV + b"380,120,2\n" * 400
    tensor = {"name": "x", "shape": [401, 3], "datatype": "FP64", "data": [1] * 1203}
    for body in (
        {"json": [CAR] * 401},
        {"content": many},
        {"json": {"dataset": server.upload(many)["id"]}},
    ):
        assert "400" in problem(send(server, model, **body), 413)
    answer(server.http.post(f"/v2/models/{model['id']}/infer", json={"inputs": [tensor]}), 413)

    limited = {"Authorization": "Bearer limited"}
    problem(send(server, model, json={"dataset": dataset["id"]}, headers=limited), 403)
    answer(send(server, model, json=[[120, 2, 380], [999, 9, 380], [999, 2, 380]], headers=limited))
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    counts = {family.name: family.samples[0].value for family in families if family.samples}
    assert (counts["ordinate_predicted_rows"], counts["ordinate_extrapolated_rows"]) == (3, 2)


def test_the_key_that_is_not_used_may_be_null(server, cars):
    body = {"rows": [[120, 2, 380]], "dataset": None}
    assert len(answer(server.http.post(f"/models/{cars['id']}/predict", json=body))["predictions"])
