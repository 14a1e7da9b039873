"""/models: training, and the record of each model."""

from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.api.http import openapi as docs
from app.api.http.bodies import read_body
from app.api.http.openapi import DEMO, SPARE_EXAMPLE, ModelReference
from app.api.http.pagination import (
    NO_OPTIONS,
    NamedPaging,
    Options,
    Page,
    json_response,
    page_response,
)
from app.api.records import ModelRecord, model_record
from app.api.service import Shared
from app.api.submissions import SubmissionOptions, TrainingRequest, stage, submit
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
_FORM = docs.form_content(
    target={"type": "string", "examples": ["mpg"]},
    features={"type": "array", "items": {"type": "string"}, "examples": [["weight"]]},
    spec={"type": "string", "description": "The rest of the request, as JSON.", "default": "{}"},
)


class WaitOptions(Options):
    wait: float = Field(0, ge=0, le=300)
    """Hold the answer until the job ends, for at most this many seconds."""


class TrainingOptions(SubmissionOptions, WaitOptions):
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
    openapi_extra=docs.request_body(docs.json_content(TrainingRequest, EXAMPLES) | _FORM),
)
async def train_model(
    request: Request,
    options: Annotated[TrainingOptions, Query()],
    service: Shared,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Response:
    """From a dataset, from inline rows, or from a form with the file.

    A repeated `Idempotency-Key` gives the first model again, so a retry never trains twice.
    """
    with service.store.scratch.temporary() as table:
        async with await read_body(request) as body:
            submission = await body.run(stage, options, idempotency_key, table, service.settings)
        entry = await run_in_threadpool(submit, service, submission)
    entry = await service.waiting.until_ended(entry, options.wait)
    return json_response(
        model_record(entry), 201 if entry.has_ended else 202, f"/models/{entry.id}"
    )


@router.get("/models", summary="List models", response_model=Page[ModelRecord])
def list_models(paging: Annotated[ModelPaging, Query()], service: Shared) -> Response:
    entries = service.store.models.page(*paging.window, name=paging.name, status=paging.status)
    return page_response(entries, paging, model_record)


@router.get("/models/{id}", summary="Read a model's record", response_model=ModelRecord)
async def get_model(
    id: ModelReference, options: Annotated[WaitOptions, Query()], service: Shared
) -> Response:
    entry = await run_in_threadpool(service.store.models.get, id)
    return json_response(model_record(await service.waiting.until_ended(entry, options.wait)))


@router.post(
    "/models/{id}/cancel",
    summary="Stop a model's training",
    response_model=ModelRecord,
    dependencies=NO_OPTIONS,
)
def cancel_model(
    id: Annotated[str, Path(description="The ID of a model that is queued or running.")],
    service: Shared,
) -> Response:
    """The record and the history so far are kept. Refused once the job has ended.

    To try it, start a long job with this body for `POST /models`, and give its `id` here:

    `{"dataset": "cars", "target": "mpg", "estimator": {"solver":
    {"kind": "gradient_descent", "batch_size": 1, "iterations": 1000000}}}`
    """
    entry = service.store.queue.cancel(id)
    service.waiting.job_ended(entry.id)
    return json_response(model_record(entry))


@router.delete("/models/{id}", summary="Delete a model", status_code=204, dependencies=NO_OPTIONS)
def delete_model(id: Annotated[str, Path(openapi_examples=SPARE_EXAMPLE)], service: Shared) -> None:
    """Stops its job, if that is unfinished. Refused while an alias points to it."""
    service.waiting.job_ended(service.store.models.delete(id))
    service.cache.refresh()
