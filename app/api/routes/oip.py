"""/v2: the Open Inference Protocol (KServe V2) over REST, with the binary tensor extension."""

import zlib
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from app.api.cache import LoadedModel
from app.api.http.bodies import PIECE_BYTES, in_helper
from app.api.http.limits import check_size
from app.api.http.middleware import DirectRoute
from app.api.http.openapi import ModelReference, json_content, request_body, schema_of
from app.api.oip.handler import JSON_SIZE, VERSION, InferHandler, count_rows, parse_request
from app.api.oip.tensors import InferenceRequest, InferenceResponse, TensorMetadata
from app.api.routes.operations import get_readiness
from app.api.service import ServiceDep, service_of
from app.errors import InvalidInput, NotFound
from app.settings import MEGABYTE, Settings


class InferenceError(BaseModel):
    error: str


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


_ERROR = {"content": {"application/json": {"schema": schema_of(InferenceError)}}}
_SHARED: dict[str, Any] = {
    "tags": ["open inference protocol"],
    "responses": {
        "4XX": {"description": "Refused.", **_ERROR},
        "503": {"description": "The store is away.", **_ERROR},
    },
}
_EXAMPLE = {"name": "rows", "shape": [1, 3], "datatype": "FP64", "data": [120, 2, 380]}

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
    inputs = [
        TensorMetadata(name=c.name, datatype="FP64" if c.type == "number" else "BYTES", shape=[-1])
        for c in (await _load(request)).model.columns
    ]
    outputs = [TensorMetadata(name="prediction", datatype="FP64", shape=[-1])]
    return ModelMetadata(
        name=id, versions=[VERSION], platform="ordinate", inputs=inputs, outputs=outputs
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
    content, json_size = await _read_content(request, settings)
    inference = InferHandler(request.path_params["id"], loaded.id, loaded.model, settings)
    if len(content) > PIECE_BYTES:
        reply = await in_helper(inference.on_content, content, json_size)
    else:
        asked = parse_request(content[:json_size])
        binary = memoryview(content)[json_size:]
        work = partial(inference.on_request, asked, binary, loaded.reader)
        kind = asked.parameters, asked.inputs[0].data is None
        reply = await loaded.offloader.run(kind, count_rows(asked), work)
    return reply.respond()


async def _load(request: Request) -> LoadedModel:
    if (asked := request.path_params.get("version", VERSION)) != VERSION:
        raise NotFound(
            "version_not_found", f"There is no version {asked!r:.40}; every model has only '1'."
        )
    return await service_of(request).cache.get(request.path_params["id"])


async def _read_content(request: Request, settings: Settings) -> tuple[bytes, int]:
    """The body, which is held in memory and so has the limit of JSON, and its JSON's length."""
    headers = request.scope["ordinate.headers"]
    chunks = []
    size = 0
    async for chunk in request.stream():
        check_size(size := size + len(chunk), settings, is_json=True)
        chunks += [chunk] if chunk else []
    content = b"".join(chunks)
    if headers.get(b"content-encoding") in (b"gzip", b"deflate"):
        content = await run_in_threadpool(_inflate, content, settings)
    if (stated := headers.get(JSON_SIZE)) is None:
        return content, len(content)
    if not (stated.isdigit() and len(stated) < 20 and int(stated) <= len(content)):
        raise InvalidInput(
            "invalid_request",
            "Inference-Header-Content-Length must be the length of the JSON that opens the body.",
        )
    return content, int(stated)


def _inflate(content: bytes, settings: Settings) -> bytes:
    either_format = 32 + zlib.MAX_WBITS
    limit = int(settings.max_json_mb * MEGABYTE)
    try:
        content = zlib.decompressobj(either_format).decompress(content, limit + 1)
    except zlib.error:
        raise InvalidInput("invalid_request", "The body is not in its Content-Encoding.") from None
    check_size(len(content), settings, is_json=True)
    return content
