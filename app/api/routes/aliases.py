"""/aliases: promotion and rollback."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from app.api.http.bodies import read_document
from app.api.http.openapi import DEMO, DEMO_ALIAS, json_content, request_body
from app.api.http.options import NO_OPTIONS, Options
from app.api.http.pagination import Page, Paging, page_response
from app.api.service import Service, ServiceDep
from app.engine.base import Spec
from app.store.aliases import AliasEntry

router = APIRouter(tags=["aliases"])

AliasName = Annotated[str, Path(openapi_examples={"demo": {"value": DEMO_ALIAS}})]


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
    openapi_extra=request_body(json_content(AliasRequest, {"demo": {"model": DEMO}})),
)
async def put_alias(
    name: AliasName,
    request: Request,
    options: Annotated[AliasOptions, Query()],
    service: ServiceDep,
) -> AliasRecord:
    """Callers switch with no failed request. To roll back, point it at `previous`."""
    change = await read_document(request, AliasRequest)
    force = change.force or options.force
    entry = await run_in_threadpool(_point, service, name, change.model, force=force)
    return _record(entry)


def _point(service: Service, name: str, reference: str, *, force: bool) -> AliasEntry:
    # Loading it first refuses a model whose file is damaged, and spares its first caller the wait.
    model = service.cache.load(service.store.models.get(reference).id)
    entry = service.store.aliases.point(name, model.id, force=force)
    service.cache.refresh()
    return entry


@router.get("/aliases", summary="List aliases", response_model=Page[AliasRecord])
def list_aliases(paging: Annotated[Paging, Query()], service: ServiceDep) -> Response:
    entries = service.store.aliases.page(paging.to_fetch, paging.before)
    return page_response(entries, paging, lambda entry: _record(entry).model_dump())


@router.get("/aliases/{name}", summary="Read an alias")
def get_alias(name: AliasName, service: ServiceDep) -> AliasRecord:
    return _record(service.store.aliases.get(name))


@router.delete(
    "/aliases/{name}", summary="Delete an alias", status_code=204, dependencies=NO_OPTIONS
)
def delete_alias(name: AliasName, service: ServiceDep) -> None:
    """Its model stays."""
    service.store.aliases.delete(name)
    service.cache.refresh()


def _record(entry: AliasEntry) -> AliasRecord:
    return AliasRecord(name=entry.name, model=entry.model_id, previous=entry.previous_id)
