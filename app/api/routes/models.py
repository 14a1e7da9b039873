"""/models: training, and the record of each model."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.api.http.bodies import read_body
from app.api.http.openapi import (
    DEMO,
    SPARE_EXAMPLE,
    ModelReference,
    form_content,
    json_content,
    request_body,
)
from app.api.http.options import NO_OPTIONS, Options
from app.api.http.pagination import NamedPaging, Page, page_response
from app.api.http.responses import json_response
from app.api.records import ModelRecord, model_record
from app.api.service import ServiceDep
from app.api.training import TrainingOptions, TrainingRequest, enqueue, stage
from app.store.models import Status

router = APIRouter(tags=["models"])

_CARS = {"dataset": DEMO, "target": "mpg", "features": ["horsepower", "weight", "displacement"]}
_DESCENT = {"kind": "gradient_descent", "learning_rate": 0.1, "iterations": 100, "batch_size": 10}
EXAMPLES = {
    "The defaults": _CARS,
    "Gradient descent, with 50 rows held out": {
        **_CARS,
        "estimator": {"kind": "linear", "solver": _DESCENT},
        "validation": {"kind": "holdout", "size": 50},
    },
    "A search for the polynomial degree": {
        **_CARS,
        "estimator": {"kind": "linear", "basis": {"kind": "polynomial", "degree": 1}},
        "search": {"basis.degree": [1, 2, 3]},
    },
    "Rows in the request": {
        "target": "y",
        "rows": [{"x": x, "y": 2 * x + 1} for x in (1, 3, 4, 8)],
    },
}
_FORM = form_content(
    target={"type": "string", "examples": ["mpg"]},
    features={"type": "array", "items": {"type": "string"}, "examples": [["weight"]]},
    spec={"type": "string", "description": "The rest of the request, as JSON.", "default": "{}"},
)


class WaitOptions(Options):
    wait: float = Field(0, ge=0, le=300)
    """Hold the answer until the job ends, for at most this many seconds."""


class TrainAndWaitOptions(TrainingOptions, WaitOptions):
    pass


class ModelPaging(NamedPaging):
    status: Status | None = None


@router.post(
    "/models",
    summary="Train a model",
    status_code=202,
    response_model=ModelRecord,
    response_description="The job is stored, and is queued or running.",
    responses={201: {"model": ModelRecord, "description": "The job has ended, in any status."}},
    openapi_extra=request_body(json_content(TrainingRequest, EXAMPLES) | _FORM),
)
async def train_model(
    request: Request,
    options: Annotated[TrainAndWaitOptions, Query()],
    service: ServiceDep,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Response:
    """From a dataset, from inline rows, or from a form with the file.

    A repeated `Idempotency-Key` gives the first model again, so a retry never trains twice.
    """
    with service.store.scratch.temporary() as table:
        async with await read_body(request) as body:
            staged = await body.run(stage, options, idempotency_key, table, service.settings)
        entry = await run_in_threadpool(enqueue, service, staged)
    entry = await service.waiter.until_ended(entry, options.wait)
    status = 201 if entry.has_ended else 202
    return json_response(model_record(entry), status, f"/models/{entry.id}")


@router.get("/models", summary="List models", response_model=Page[ModelRecord])
def list_models(paging: Annotated[ModelPaging, Query()], service: ServiceDep) -> Response:
    entries = service.store.models.page(
        paging.to_fetch, paging.before, name=paging.name, status=paging.status
    )
    return page_response(entries, paging, model_record)


@router.get("/models/{id}", summary="Read a model's record", response_model=ModelRecord)
async def get_model(
    id: ModelReference, options: Annotated[WaitOptions, Query()], service: ServiceDep
) -> Response:
    entry = await run_in_threadpool(service.store.models.get, id)
    entry = await service.waiter.until_ended(entry, options.wait)
    return json_response(model_record(entry))


@router.post(
    "/models/{id}/cancel",
    summary="Stop a model's training",
    response_model=ModelRecord,
    dependencies=NO_OPTIONS,
)
def cancel_model(
    id: Annotated[str, Path(description="The ID of a model that is queued or running.")],
    service: ServiceDep,
) -> Response:
    """The record and the history so far are kept. Refused once the job has ended.

    To try it, start a long job with this body for `POST /models`, and give its `id` here:

    `{"dataset": "cars", "target": "mpg", "estimator": {"solver":
    {"kind": "gradient_descent", "batch_size": 1, "iterations": 1000000}}}`
    """
    entry = service.store.queue.cancel(id)
    service.waiter.job_ended(entry.id)
    return json_response(model_record(entry))


@router.delete("/models/{id}", summary="Delete a model", status_code=204, dependencies=NO_OPTIONS)
def delete_model(
    id: Annotated[str, Path(openapi_examples=SPARE_EXAMPLE)], service: ServiceDep
) -> None:
    """Stops its job, if that is unfinished. Refused while an alias points to it."""
    model_id = service.store.models.delete(id)
    service.waiter.job_ended(model_id)
    service.cache.refresh()
