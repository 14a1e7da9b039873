import io
import json
import sys
import zipfile

import numpy as np
import pytest

from app.api.audit import check_model
from app.engine.model.model import Model
from app.engine.model.serving import predict
from app.errors import InvalidInput, OrdinateError
from tests.engine.building import fit, table
from tests.server import CARS, answer, problem


def rewritten(exported, change):
    """The file with `change` applied to the model's JSON, and its checksums made right."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(exported)) as source, zipfile.ZipFile(out, "w") as archive:
        document = json.loads(source.read("model.json"))
        change(document)
        for name in source.namelist():
            archive.writestr(
                name, json.dumps(document) if name == "model.json" else source.read(name)
            )
    return out.getvalue()


def test_an_imported_model_answers_as_the_original(server):
    original = server.train(CARS, "mpg", estimator={"basis": {"kind": "bspline"}})
    exported = server.http.get(f"/models/{original['id']}/export")
    assert original["id"] in exported.headers["content-disposition"]
    response = server.http.post(
        "/models/import", files={"file": exported.content}, data={"name": "copy"}
    )
    copy = answer(response, 201)
    assert response.headers["location"] == f"/models/{copy['id']}" != f"/models/{original['id']}"
    assert (copy["name"], copy["weights"]) == ("copy", original["weights"])
    before, after = (
        answer(server.post(model, "/predict", CARS, interval=0.9, explain=True)) | {"model": None}
        for model in (original, copy)
    )
    assert before == after


def test_a_file_that_is_no_whole_model_is_refused_and_nothing_is_kept(server, cars):
    exported = server.http.get(f"/models/{cars['id']}/export").content
    doctored = rewritten(exported, lambda model: model["encoding"]["inputs"].pop())
    for content in (exported[:-40], doctored):
        response = server.http.post("/models/import?name=refused", content=content)
        problem(response, 422, "invalid_model_file")
    assert answer(server.http.get("/models?name=refused"))["items"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only the time is limited")
def test_a_small_file_that_asks_for_huge_memory_is_refused(server):
    model = server.train(CARS, "mpg", features=["origin"])
    levels = {"levels": list(map(str, range(10**5))), "shares": [1e-5] * 10**5}
    exported = server.http.get(f"/models/{model['id']}/export").content
    doctored = rewritten(exported, lambda model: model["encoding"]["inputs"][0].update(levels))
    problem(server.http.post("/models/import", content=doctored), 422, "invalid_model_file")


def mixed_model(estimator):
    rng = np.random.default_rng(0)
    x = rng.random(60)
    days = np.datetime64("2020-01-01") + rng.integers(0, 20, 60)
    data = table(x=x, town=["a", "b", "c"] * 20, day=days, y=np.exp(2 * x) + 0.1 * rng.random(60))
    return fit(data, estimator=estimator)


def damaged_arrays(arrays):
    for name, array in arrays.items():
        flat = array.reshape(-1)
        for other in (
            flat[:0],
            flat[:1],
            flat[:-1],
            array[..., None],
            array * np.nan,
            array + 10**6,
        ):
            yield arrays | {name: np.asarray(other)}


ESTIMATORS = [
    {},
    {"basis": {"kind": "polynomial", "degree": 2}},
    {"basis": {"kind": "bspline", "knots": 4}},
    {"kind": "kernel_ridge", "alpha": 0.01, "gamma": 0.1},
    {"kind": "mlp", "hidden": [4], "epochs": 5},
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_a_model_with_a_damaged_array_is_refused_or_works(estimator):
    model = mixed_model(estimator)
    check_model(model)
    document, arrays = model.to_parts()
    refused = 0
    for damaged in damaged_arrays(arrays):
        candidate = Model.from_parts(document, damaged)
        try:
            check_model(candidate)
        except InvalidInput:
            refused += 1
            continue
        for rows in (slice(1), slice(7)):
            try:
                result = predict(candidate, [model.sample.features.take(rows)], interval=0.9)
            except OrdinateError:
                continue
            assert result.predictions.shape == result.lower.shape == (rows.stop,)
    assert refused > 2 * len(arrays)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["spec"].update(features=["x"]),
        lambda model: model["target"].update(type="category"),
        lambda model: model["output"]["steps"].append({"kind": "elementwise", "function": "tanh"}),
        lambda model: model["report"]["metrics"]["train"].update(mse=float("nan")),
        lambda model: model["history"]["train"].append(1),
        lambda model: model.update(search={"trials": [], "best": {}}),
        lambda model: model["encoding"]["inputs"][0].update(low=5),
        lambda model: model["encoding"]["inputs"][1]["shares"].pop(),
        lambda model: model["encoding"]["inputs"][2].update(high=1e300),
        lambda model: model["calibration"]["curves"].append(
            {"term": 99, "knots": "array0", "factors": "array0"}
        ),
    ],
)
def test_a_model_that_contradicts_itself_is_refused(change):
    text, arrays = mixed_model({}).to_parts()
    document = json.loads(text)
    change(document)
    with pytest.raises(InvalidInput, match="not a usable model"):
        check_model(Model.from_parts(json.dumps(document), arrays))
