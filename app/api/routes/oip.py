"""/v2: the Open Inference Protocol (KServe V2) over REST, with the binary tensor extension."""

import zlib
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from app.api.cache import LoadedModel
from app.api.http.bodies import PIECE_BYTES, in_helper
from app.api.http.limits import check_size
from app.api.http.middleware import DirectRoute
from app.api.http.openapi import ModelReference, json_content, request_body, schema_of
from app.api.oip.handler import JSON_SIZE_HEADER, MODEL_VERSION, InferHandler, parse_request
from app.api.oip.messages import (
    InferenceError,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ServerMetadata,
    TensorMetadata,
)
from app.api.routes.operations import get_readiness
from app.api.service import ServiceDep, service_of
from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput, NotFound
from app.settings import MEGABYTE, Settings

_ERROR = {"content": {"application/json": {"schema": schema_of(InferenceError)}}}
_SHARED: dict[str, Any] = {
    "tags": ["open inference protocol"],
    "responses": {
        "4XX": {"description": "Refused.", **_ERROR},
        "503": {"description": "The store is away.", **_ERROR},
    },
}
_EXAMPLE = {"name": "rows", "shape": [1, 3], "datatype": "FP64", "data": [120, 2, 380]}
_LONGEST_SIZE = 19
"""In digits. `int` raises on a very long number."""

router = APIRouter(**_SHARED)
direct_router = APIRouter(**_SHARED, route_class=DirectRoute)


def _model_parameter(id: ModelReference) -> None:
    """For the OpenAPI document."""


@router.get("/v2", summary="Describe the server")
async def get_server_metadata() -> ServerMetadata:
    extensions = ["binary_tensor_data"]
    return ServerMetadata(name="ordinate", version=version("ordinate"), extensions=extensions)


@router.get("/v2/health/live", summary="Check that the server is live")
async def get_server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/v2/health/ready", summary="Check that the server is ready")
def get_server_ready(service: ServiceDep) -> dict[str, bool]:
    get_readiness(service)
    return {"ready": True}


@router.get("/v2/models/{id}/versions/{version}", include_in_schema=False)
@router.get("/v2/models/{id}", summary="Describe a model's tensors")
async def get_model_metadata(id: ModelReference, request: Request) -> ModelMetadata:
    loaded = await _load(request)
    inputs = [_input_metadata(column) for column in loaded.model.columns]
    outputs = [TensorMetadata(name="prediction", datatype="FP64", shape=[-1])]
    return ModelMetadata(
        name=id, versions=[MODEL_VERSION], platform="ordinate", inputs=inputs, outputs=outputs
    )


@router.get("/v2/models/{id}/versions/{version}/ready", include_in_schema=False)
@router.get("/v2/models/{id}/ready", summary="Check that a model is ready")
async def get_model_ready(id: ModelReference, request: Request) -> dict[str, str | bool]:
    await _load(request)
    return {"name": id, "ready": True}


@direct_router.post("/v2/models/{id}/versions/{version}/infer", include_in_schema=False)
@direct_router.post(
    "/v2/models/{id}/infer",
    summary="Predict from tensors",
    dependencies=[Depends(_model_parameter)],
    response_model=InferenceResponse,
    responses={200: {"content": {"application/octet-stream": {}}}},
    openapi_extra=request_body(json_content(InferenceRequest, {"rows": {"inputs": [_EXAMPLE]}})),
)
async def infer(request: Request) -> Response:
    """`parameters` may hold `unknown`, and `interval` for the outputs `lower` and `upper`."""
    loaded = await _load(request)
    settings = service_of(request).settings
    content = await _read_content(request, settings)
    json_size = _json_size(request, content)
    handler = InferHandler(request.path_params["id"], loaded.id, loaded.model, settings)
    if len(content) > PIECE_BYTES:
        reply = await in_helper(handler.on_content, content, json_size)
    else:
        asked = parse_request(content[:json_size])
        binary = memoryview(content)[json_size:]
        work = partial(handler.on_request, asked, binary, loaded.reader)
        is_binary = asked.inputs[0].data is None
        reply = await loaded.offloader.run((asked.parameters, is_binary), asked.row_count, work)
    return reply.respond()


def _input_metadata(column: ColumnSchema) -> TensorMetadata:
    is_number = column.type == "number"
    return TensorMetadata(name=column.name, datatype="FP64" if is_number else "BYTES", shape=[-1])


async def _load(request: Request) -> LoadedModel:
    asked = request.path_params.get("version", MODEL_VERSION)
    if asked != MODEL_VERSION:
        raise NotFound(
            "version_not_found", f"There is no version {asked!r:.40}; every model has only '1'."
        )
    return await service_of(request).cache.get(request.path_params["id"])


async def _read_content(request: Request, settings: Settings) -> bytes:
    """The body is held in memory, and so has the limit of JSON even if it is binary."""
    chunks = []
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        check_size(size, settings, is_json=True)
        if chunk:  # A lone chunk is then joined without a copy.
            chunks.append(chunk)
    content = b"".join(chunks)
    if request.scope["ordinate.headers"].get(b"content-encoding") in (b"gzip", b"deflate"):
        return await run_in_threadpool(_inflate, content, settings)
    return content


def _json_size(request: Request, content: bytes) -> int:
    """The length of the JSON that opens the body. Binary tensors follow it."""
    stated = request.scope["ordinate.headers"].get(JSON_SIZE_HEADER)
    if stated is None:
        return len(content)
    is_size = stated.isdigit() and len(stated) <= _LONGEST_SIZE
    if not is_size or int(stated) > len(content):
        raise InvalidInput(
            "invalid_request",
            "Inference-Header-Content-Length must be the length of the JSON that opens the body.",
        )
    return int(stated)


def _inflate(content: bytes, settings: Settings) -> bytes:
    either_format = 32 + zlib.MAX_WBITS
    limit = int(settings.max_json_mb * MEGABYTE)
    try:
        content = zlib.decompressobj(either_format).decompress(content, limit + 1)
    except zlib.error:
        raise InvalidInput("invalid_request", "The body is not in its Content-Encoding.") from None
    check_size(len(content), settings, is_json=True)
    return content
