"""/aliases: promotion and rollback."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from app.api.http import openapi as docs
from app.api.http.bodies import read_document
from app.api.http.openapi import DEMO
from app.api.http.pagination import NO_OPTIONS, Options, Page, Paging, page_response
from app.api.service import Service, Shared
from app.engine.base import Spec
from app.store.aliases import AliasEntry

router = APIRouter(tags=["aliases"])

AliasName = Annotated[str, Path(openapi_examples={"demo": {"value": docs.DEMO_ALIAS}})]


class AliasRequest(Spec):
    model: str
    """The ID of a ready model, or another alias, whose present model is meant."""
    force: bool = False
    """Switch even if the target or the features differ from the current model's."""


class AliasOptions(Options):
    force: bool = False
    """As in the body."""


class AliasRecord(BaseModel):
    name: str
    model: str
    previous: str | None


@router.put(
    "/aliases/{name}",
    summary="Point an alias at a model",
    openapi_extra=docs.request_body(docs.json_content(AliasRequest, {"demo": {"model": DEMO}})),
)
async def put_alias(
    name: AliasName, request: Request, options: Annotated[AliasOptions, Query()], service: Shared
) -> AliasRecord:
    """Callers switch with no failed request. To roll back, point it at `previous`."""
    change = await read_document(request, AliasRequest)
    force = change.force or options.force
    return _record(await run_in_threadpool(_point, service, name, change.model, force=force))


def _point(service: Service, name: str, reference: str, *, force: bool) -> AliasEntry:
    # Loading it first refuses a model whose file is damaged, and spares its first caller the wait.
    model = service.cache.load(service.store.models.get(reference).id)
    entry = service.store.aliases.point(name, model.id, force=force)
    service.cache.refresh()
    return entry


@router.get("/aliases", summary="List aliases", response_model=Page[AliasRecord])
def list_aliases(paging: Annotated[Paging, Query()], service: Shared) -> Response:
    entries = service.store.aliases.page(*paging.window)
    return page_response(entries, paging, lambda entry: _record(entry).model_dump())


@router.get("/aliases/{name}", summary="Read an alias")
def get_alias(name: AliasName, service: Shared) -> AliasRecord:
    return _record(service.store.aliases.get(name))


@router.delete(
    "/aliases/{name}", summary="Delete an alias", status_code=204, dependencies=NO_OPTIONS
)
def delete_alias(name: AliasName, service: Shared) -> None:
    """Its model stays."""
    service.store.aliases.delete(name)
    service.cache.refresh()


def _record(entry: AliasEntry) -> AliasRecord:
    return AliasRecord(name=entry.name, model=entry.model_id, previous=entry.previous_id)
