"""One model out as a file, and in again."""

import asyncio
from collections.abc import Iterator
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from app.api.audit import audit
from app.api.http.bodies import PIECE_BYTES, Body, read_body
from app.api.http.openapi import ModelReference, form_content, request_body
from app.api.http.options import Naming
from app.api.http.responses import json_response
from app.api.records import ModelRecord, model_record
from app.api.service import Service, ServiceDep
from app.settings import MEGABYTE
from app.store.ids import new_id
from app.store.model_file import read_model
from app.store.models import ModelEntry

router = APIRouter(tags=["models"])

MAX_MODEL_BYTES = 512 * MEGABYTE
_ZIP = {"application/zip": {"schema": {"type": "string", "format": "binary"}}}
# Each import starts a process, so they take turns.
_IMPORTING = asyncio.Lock()


@router.get(
    "/models/{id}/export",
    summary="Download a model as one file",
    response_class=StreamingResponse,
    responses={200: {"content": _ZIP}},
)
def export_model(id: ModelReference, service: ServiceDep) -> StreamingResponse:
    """Data only: JSON and arrays in a zip. It includes the model's sample of training rows."""
    # Loaded first, so that a damaged file is reported and not handed on.
    entry = service.store.models.get(service.cache.load(id).id)
    file = service.store.files.open(entry.ready_file())
    headers = {"Content-Disposition": f'attachment; filename="{entry.id}.zip"'}
    return StreamingResponse(_pieces(file), headers=headers, media_type="application/zip")


@router.post(
    "/models/import",
    summary="Restore an exported model",
    status_code=201,
    response_model=ModelRecord,
    openapi_extra=request_body(form_content() | _ZIP),
)
async def import_model(
    request: Request, options: Annotated[Naming, Query()], service: ServiceDep
) -> Response:
    """The file is checked and tried out, and then kept under a new ID.

    To try it, download a file from `GET /models/{id}/export` and choose that as `file`.
    """
    async with await read_body(request, to_disk=True) as body, _IMPORTING:
        entry = await run_in_threadpool(_restore, body, body.name(options), service)
    return json_response(model_record(entry), 201, f"/models/{entry.id}")


def _restore(body: Body, name: str | None, service: Service) -> ModelEntry:
    audit(body.file(), MAX_MODEL_BYTES)
    with body.file().open("rb") as file:
        model = read_model(file, MAX_MODEL_BYTES)
    return service.store.models.add(new_id("m"), name, model)


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(PIECE_BYTES), b"")
