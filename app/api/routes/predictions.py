"""/models/{id}/predict and /models/{id}/score."""

import re
from functools import lru_cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from app.api.cache import LoadedModel
from app.api.http.access import require_full_key
from app.api.http.bodies import Body, read_body
from app.api.http.middleware import DirectRoute
from app.api.http.openapi import DEMO, ModelReference, file_content, json_content, request_body
from app.api.predict.handlers import PredictHandler, Reply, RowsHandler, ScoreHandler
from app.api.predict.requests import PredictOptions, RowsRequest, ScoreOptions, rows_or_dataset
from app.api.predict.responses import PredictAnswer, ScoreAnswer
from app.api.service import service_of
from app.errors import InvalidInput
from app.store.store import Store
from app.tables.stored import StoredTable

router = APIRouter(tags=["predictions"], route_class=DirectRoute)

_OFFERED = re.compile(rb"(text/csv|application/json)(?:[^,]{0,80}; *q=([01](?:\.\d*)?))?")
_CARS: list[dict[str, float]] = [
    {"horsepower": 120, "weight": 2, "displacement": 380, "mpg": 16},
    {"horsepower": 70, "weight": 1.1, "displacement": 98, "mpg": 31.5},
]


def _documented_body(*names: str) -> dict[str, Any]:
    lists = [[car[name] for name in names] for car in _CARS]
    examples = {
        "objects": {"rows": [dict(zip(names, row, strict=True)) for row in lists]},
        "lists": {"rows": lists},
        "dataset": {"dataset": DEMO},
    }
    table = "".join(",".join(map(str, row)) + "\n" for row in [names, *lists])
    return request_body(json_content(RowsRequest, examples) | file_content(table))


def _predict_parameters(id: ModelReference, options: Annotated[PredictOptions, Query()]) -> None:
    """For the OpenAPI document."""


def _score_parameters(id: ModelReference, options: Annotated[ScoreOptions, Query()]) -> None:
    """For the OpenAPI document."""


@router.post(
    "/models/{id}/predict",
    summary="Predict",
    dependencies=[Depends(_predict_parameters)],
    response_model=PredictAnswer,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
    openapi_extra=_documented_body("horsepower", "weight", "displacement"),
)
async def predict(request: Request) -> Response:
    """For JSON rows, a file or a dataset. With `Accept: text/csv` the answer is a table."""
    service = service_of(request)
    scope = request.scope
    loaded = await service.cache.get(scope["path_params"]["id"])
    options = PredictOptions.from_query(scope["query_string"])
    as_csv = _prefers_csv(scope["ordinate.headers"].get(b"accept", b""))
    task = PredictHandler(loaded.id, loaded.model, service.settings, options, as_csv)
    return (await _perform(task, request, loaded)).respond()


@router.post(
    "/models/{id}/score",
    summary="Measure the errors on labelled rows",
    dependencies=[Depends(_score_parameters)],
    response_model=ScoreAnswer,
    openapi_extra=_documented_body("horsepower", "weight", "displacement", "mpg"),
)
async def score(request: Request) -> Response:
    """Takes what predicting takes, with the target among the columns."""
    service = service_of(request)
    loaded = await service.cache.get(request.path_params["id"])
    options = ScoreOptions.from_query(request.scope["query_string"])
    task = ScoreHandler(loaded.id, loaded.model, service.settings, options)
    return (await _perform(task, request, loaded)).respond()


async def _perform(task: RowsHandler, request: Request, loaded: LoadedModel) -> Reply:
    body = await read_body(request, to_disk=bool(task.options.for_reading))
    if body.path is not None:
        async with body:
            _refuse_form_fields(body)
            return await body.run(task.on_body)
    columns = task.columns
    reader = loaded.reader if columns is loaded.model.columns else None
    kind = request.scope["route"].path, request.scope["query_string"]
    if reader and (block := reader.read_plain(body.content)) is not None:
        return await loaded.offloader.run(kind, len(block), partial(task.on_block, block))
    if isinstance(rows := rows_or_dataset(body.json(), columns), str):
        require_full_key(request)
        return await run_in_threadpool(_on_dataset, service_of(request).store, rows, task)
    return await loaded.offloader.run(kind, len(rows), partial(task.on_rows, rows, reader))


def _on_dataset(store: Store, id: str, task: RowsHandler) -> Reply:
    path = store.files.path(store.datasets.get(id).file)
    return task.on_table(StoredTable(store.files.filesystem, path))


def _refuse_form_fields(body: Body) -> None:
    for name in body.fields:
        raise InvalidInput(
            "invalid_request",
            f"The form has a field {name!r:.80}; send only 'file', and any options in the query.",
        )


@lru_cache(maxsize=64)
def _prefers_csv(accept: bytes) -> bool:
    """Whether CSV is named with a weight above JSON's, or with the same weight and first."""
    weights = {name: float(weight or 1) for name, weight in _OFFERED.findall(accept.lower())}
    return bool(weights.get(b"text/csv")) and max(weights, key=weights.__getitem__) == b"text/csv"
