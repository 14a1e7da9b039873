"""/datasets"""

import pathlib
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from app.api.http.bodies import Body, read_body
from app.api.http.openapi import DEMO, SPARE_EXAMPLE, file_content, request_body
from app.api.http.options import NO_OPTIONS, Naming
from app.api.http.pagination import NamedPaging, Page, page_response
from app.api.http.responses import json_response
from app.api.records import DatasetRecord, dataset_record
from app.api.service import ServiceDep
from app.engine.data.table import TableProfile
from app.store.ids import new_id
from app.tables.ingest import ingest_file
from app.tables.options import ReadOptions

router = APIRouter(tags=["datasets"])

EXAMPLE_CSV = "area,rooms,price\n50,2,150000\n72,3,210000\n95,4,268000\n120,4,335000\n"


class UploadOptions(ReadOptions, Naming):
    pass


@router.post(
    "/datasets",
    summary="Upload a table",
    status_code=201,
    response_model=DatasetRecord,
    openapi_extra=request_body(file_content(EXAMPLE_CSV)),
)
async def upload_dataset(
    request: Request, options: Annotated[UploadOptions, Query()], service: ServiceDep
) -> Response:
    """Delimited text, Parquet, Excel, JSON or JSON Lines, as the body or the form field `file`."""
    with service.store.scratch.temporary() as table:
        async with await read_body(request, to_disk=True) as body:
            name = body.name(options)
            profile = await body.run(_ingest, options, table)
        entry = await run_in_threadpool(
            service.store.datasets.add, new_id("d"), name, table, profile
        )
    return json_response(dataset_record(entry), 201, f"/datasets/{entry.id}")


def _ingest(body: Body, options: ReadOptions, table: pathlib.Path) -> TableProfile:
    return ingest_file(body.table_file(options), options, table)


@router.get("/datasets", summary="List datasets", response_model=Page[DatasetRecord])
def list_datasets(paging: Annotated[NamedPaging, Query()], service: ServiceDep) -> Response:
    entries = service.store.datasets.page(paging.to_fetch, paging.before, paging.name)
    return page_response(entries, paging, dataset_record)


@router.get("/datasets/{id}", summary="Describe a dataset", response_model=DatasetRecord)
def get_dataset(
    id: Annotated[str, Path(openapi_examples={"demo": {"value": DEMO}})], service: ServiceDep
) -> Response:
    return json_response(dataset_record(service.store.datasets.get(id)))


@router.delete(
    "/datasets/{id}", summary="Delete a dataset", status_code=204, dependencies=NO_OPTIONS
)
def delete_dataset(
    id: Annotated[str, Path(openapi_examples=SPARE_EXAMPLE)], service: ServiceDep
) -> None:
    """Refused while an unfinished job uses it. Models that were trained on it stay."""
    service.store.datasets.delete(id)
