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
from app.api.http.problems import dataset_was_read
from app.api.predict.handlers import PredictHandler, RowsHandler, ScoreHandler
from app.api.predict.reply import Reply
from app.api.predict.requests import PredictOptions, RowsRequest, ScoreOptions, rows_or_dataset
from app.api.predict.responses import PredictAnswer, ScoreAnswer
from app.api.service import service_of
from app.errors import InvalidInput
from app.store.store import Store
from app.tables.rows.reader import with_columns
from app.tables.stored import StoredTable

router = APIRouter(tags=["predictions"], route_class=DirectRoute)

# A media type that can be answered, and its weight in an Accept header.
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
    handler = PredictHandler(loaded.id, loaded.model, service.settings, options, as_csv)
    reply = await _handle(handler, request, loaded)
    return reply.respond()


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
    handler = ScoreHandler(loaded.id, loaded.model, service.settings, options)
    reply = await _handle(handler, request, loaded)
    return reply.respond()


async def _handle(handler: RowsHandler, request: Request, loaded: LoadedModel) -> Reply:
    body = await read_body(request, to_disk=handler.options.has_other_encoding)
    if body.path is not None:
        async with body:
            _refuse_form_fields(body)
            return await body.run(handler.on_body)

    reader = loaded.reader
    if extra_columns := handler.extra_columns:
        reader = with_columns(reader, extra_columns)
    has_options = bool(handler.options.for_reading)
    kind = (request.scope["route"].path, request.scope["query_string"])

    block = None if has_options else reader.shortcuts.json_body(body.content)
    if block is not None:
        return await loaded.offloader.run(kind, len(block), partial(handler.on_block, block))
    rows = rows_or_dataset(body.json(), reader.columns)
    if isinstance(rows, list):
        return await loaded.offloader.run(kind, len(rows), partial(handler.on_rows, rows, reader))
    if has_options:
        raise dataset_was_read()
    require_full_key(request)
    table = await run_in_threadpool(_open_dataset, service_of(request).store, rows)
    return await run_in_threadpool(handler.on_dataset, table, reader)


def _open_dataset(store: Store, id: str) -> StoredTable:
    path = store.files.path(store.datasets.get(id).file)
    return StoredTable(store.files.filesystem, path)


def _refuse_form_fields(body: Body) -> None:
    if body.fields:
        name = next(iter(body.fields))
        raise InvalidInput(
            "invalid_request",
            f"The form has a field {name!r:.80}; send only 'file', and any options in the query.",
        )


@lru_cache(maxsize=64)
def _prefers_csv(accept: bytes) -> bool:
    """Whether CSV is named with a weight above JSON's, or with the same weight and first."""
    offered: list[tuple[bytes, bytes]] = _OFFERED.findall(accept.lower())
    weights = {name: float(weight or 1) for name, weight in offered}
    if not weights.get(b"text/csv"):
        return False
    return max(weights, key=weights.__getitem__) == b"text/csv"
