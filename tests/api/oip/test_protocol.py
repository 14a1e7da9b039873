"""The Open Inference Protocol, through Triton's own client where that can say it."""

import json
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.server import answer

ROWS = np.array([[120, 2, 380], [70, 1, 98]])
TENSOR = {"name": "rows", "shape": [1, 3], "datatype": "FP64", "data": [120, 2, 380]}


@pytest.fixture
def client(server):
    with closing(triton.InferenceServerClient(f"127.0.0.1:{server.port}")) as client:
        yield client


@pytest.fixture(scope="module")
def shops(server):
    sizes = {"nörth": 10, "south": 50}
    rows = [{"region": r, "staff": s, "y": v + 2 * s} for r, v in sizes.items() for s in range(10)]
    return server.train(rows, features=["region", "staff"])["id"]


def tensor(name, values, binary=True):
    made = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary_data=binary)


def test_health_and_metadata(client, shops):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.is_model_ready(shops, "1")
    assert not client.is_model_ready(shops, "2")
    assert not client.is_model_ready("absent")
    assert client.get_model_metadata(shops)["inputs"] == [
        {"name": "region", "datatype": "BYTES", "shape": [-1]},
        {"name": "staff", "datatype": "FP64", "shape": [-1]},
    ]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["float64", "float32", "int16", "uint64"])
def test_one_matrix_predicts_as_json_rows_do(server, client, cars, binary, dtype):
    output = triton.InferRequestedOutput("prediction", binary_data=binary)
    inputs = [tensor("anything", ROWS.astype(dtype), binary)]
    result = client.infer(cars["id"], inputs, "1", [output], request_id="r1")
    assert result.as_numpy("prediction") == pytest.approx(server.predict(cars, ROWS.tolist()))
    assert result.get_response()["id"] == "r1"
    assert ("data" in result.get_output("prediction")) != binary


@pytest.mark.parametrize("binary", [True, False])
def test_one_tensor_for_each_feature(client, shops, binary):
    inputs = [
        tensor("Staff", np.array([[1], [2]]), binary),
        tensor("ignored", np.zeros(5), not binary),
        tensor("region", np.array(["nörth", "south"], dtype=object), binary),
    ]
    assert client.infer(shops, inputs).as_numpy("prediction") == pytest.approx([12, 54])
    with pytest.raises(InferenceServerException, match="region"):
        client.infer(shops, inputs[:1])


def test_a_large_compressed_request(server, client, cars):
    inputs = [tensor("rows", np.tile(ROWS.astype(float), (30_000, 1)))]
    result = client.infer(cars["id"], inputs, request_compression_algorithm="gzip")
    expected = server.predict(cars, ROWS.tolist()) * 30_000
    np.testing.assert_allclose(result.as_numpy("prediction"), expected)


def test_gaps_intervals_and_warnings(server, client, cars):
    gappy = [tensor("rows", np.array([[120, np.nan, 380]]))]
    with pytest.raises(InferenceServerException, match="weight"):
        client.infer(cars["id"], gappy)
    options = {"unknown": "average", "interval": 0.9}
    result = client.infer(cars["id"], gappy, parameters=options, priority=1)
    expected = answer(server.post(cars, "/predict", [[120, None, 380]], **options))
    assert result.as_numpy("upper") == pytest.approx(expected["upper"])
    assert json.loads(result.get_response()["parameters"]["warnings"]) == expected["warnings"]
    with pytest.raises(InferenceServerException, match="weight"):
        client.infer(cars["id"], [tensor("rows", np.array([[120, np.inf, 380]]))])


def test_a_number_that_meant_missing_in_training_still_does(server, client):
    table = "x,y\n-200,9\n" + "".join(f"{x}.5,{x}\n" for x in range(20))
    model = server.train(server.upload(table.encode(), missing="-200"))
    result = client.infer(model["id"], [tensor("x", np.array([-200.0]))])
    assert result.as_numpy("prediction") == pytest.approx(server.predict(model, [[None]]))


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({"inputs": [TENSOR | {"shape": [2, 3]}]}, "shape"),
        ({"inputs": [TENSOR | {"shape": [3, 1]}]}, "[rows, 3]"),
        ({"inputs": [TENSOR | {"data": [120, "heavy", 380]}]}, "heavy"),
        ({"inputs": [TENSOR | {"data": None}]}, "data"),
        ({"inputs": [TENSOR | {"parameters": {"binary_data_size": 24}}]}, "24 bytes"),
        ({"inputs": [TENSOR | {"datatype": "FP8"}]}, "datatype"),
        ({"inputs": [TENSOR, TENSOR]}, "Two inputs"),
        ({"inputs": [TENSOR], "outputs": [{"name": "lower"}]}, "interval"),
        ({"inputs": [TENSOR], "rows": []}, "rows"),
    ],
)
def test_errors_have_the_protocols_form(server, cars, request_, named):
    refusal = answer(server.http.post(f"/v2/models/{cars['id']}/infer", json=request_), 422)
    assert list(refusal) == ["error"]
    assert named in refusal["error"]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    shape=st.lists(st.integers(0, 3), min_size=1, max_size=2),
    datatype=st.sampled_from(["BYTES", "BOOL", "BF16", "FP16", "FP64", "INT8"]),
    payload=st.binary(max_size=12)
    | st.lists(
        st.recursive(st.none() | st.integers(0, 9) | st.text(max_size=2), st.lists, max_leaves=4),
        max_size=3,
    ),
)
def test_no_tensor_is_a_server_error(server, cars, shape, datatype, payload):
    is_binary = isinstance(payload, bytes)
    data = {"parameters": {"binary_data_size": len(payload)}} if is_binary else {"data": payload}
    header = json.dumps({"inputs": [{"name": "x", "shape": shape, "datatype": datatype} | data]})
    response = server.http.post(
        f"/v2/models/{cars['id']}/infer",
        content=header.encode() + (payload if is_binary else b""),
        headers={"Inference-Header-Content-Length": str(len(header))},
    )
    assert response.status_code in (200, 422)


def test_a_tensor_gets_the_checks_of_any_row(server, client):
    model = server.train([{"rate": f"{percent}%", "y": percent} for percent in range(2, 12)])
    with pytest.raises(InferenceServerException, match="rate"):
        client.infer(model["id"], [tensor("rows", np.array([[0.07]]))])
