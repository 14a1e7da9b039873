"""Turns any failure into the one error response (RFC 9457)."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from app.errors import InvalidInput, OrdinateError
from app.store.failures import storage_failure
from app.tables.options import ReadOptions

MEDIA_TYPE = "application/problem+json"
# One answer names at most this many faults of a request.
MAX_FAULTS = 3
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}

log = logging.getLogger(__name__)


class ProblemDetails(BaseModel):
    status: int
    title: str
    code: str
    """Stable, for programs."""
    detail: str
    """The cause and the remedy, for people."""


def problem_response(error: Exception, scope: Scope) -> Response:
    status, code, detail = _describe(error, scope)
    if status >= 500:
        log.error("%s %r failed: %s", scope["method"], scope["path"], code, exc_info=error)
    headers = error.headers if isinstance(error, HTTPException) else HEADERS.get(status)
    # Half of a surrogate pair, quoted from a request, cannot be encoded as it is.
    detail = detail.encode(errors="replace").decode()
    if _is_inference_protocol(scope):
        return JSONResponse({"error": detail}, status, headers)
    problem = ProblemDetails(
        status=status, title=HTTPStatus(status).phrase, code=code, detail=detail
    )
    return JSONResponse(problem.model_dump(), status, headers, MEDIA_TYPE)


def invalid_request(
    error: ValidationError | RequestValidationError, document: object = None
) -> InvalidInput:
    """Given the `document` at fault, it names each field by its path there."""
    sentences = (_sentence(fault, document) for fault in error.errors()[:MAX_FAULTS])
    return InvalidInput("invalid_request", " ".join(sentences))


def too_deep() -> InvalidInput:
    return InvalidInput("too_deep", "The body is nested too deeply; send flat rows and options.")


def dataset_was_read() -> InvalidInput:
    return InvalidInput(
        "invalid_request",
        "A dataset was read when it was uploaded; send its ID with none of the options for "
        "reading a file, or upload it again with them.",
    )


def _is_inference_protocol(scope: Scope) -> bool:
    """Its routes have an error form of their own."""
    root = scope.get("root_path", "")
    path: str = scope["path"]
    return path == f"{root}/v2" or path.startswith(f"{root}/v2/")


def _describe(error: Exception, scope: Scope) -> tuple[int, str, str]:
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        detail = f"{scope['method']} {scope['path']:.200}: {error.detail}; /docs lists the routes."
        return status.value, status.name.lower(), detail
    known = _translate(error)
    return known.status, known.code, known.detail


def _translate(error: Exception) -> OrdinateError:
    match error:
        case OrdinateError():
            return error
        case RequestValidationError():
            return invalid_request(error)
        case RecursionError():
            return too_deep()
        case ClientDisconnect():
            return InvalidInput("incomplete_body", "The body ended early; send it again.")
        case OSError():
            return storage_failure(error)
    return OrdinateError(
        "internal_error", "The server failed unexpectedly; its log has this X-Request-ID."
    )


def _sentence(fault: Mapping[str, Any], document: object) -> str:
    location = fault["loc"] if document is None else _path_in(document, fault)
    field = _field(location)
    if fault["type"] == "extra_forbidden":
        key = fault["loc"][0]
        if key in ReadOptions.model_fields:
            return f"{field} goes in the query, as in ?{key}=…"
        return f"{field} is not a known key; check its spelling against /docs."
    if fault["type"] == "missing":
        return f"{field} is required."
    value = fault.get("input")
    given = f" (got {value!r:.60})" if isinstance(value, str | int | float) else ""
    reason = fault["msg"].removeprefix("Value error, ")
    return f"{field}: {reason:.300}{given}."


def _path_in(node: Any, fault: Mapping[str, Any]) -> list[str | int]:
    """Pydantic's location also has the member of each union, which no request spells."""
    path = []
    for step in fault["loc"]:
        if _has_child(node, step):
            path.append(step)
            node = node[step]
    if fault["type"] == "missing":
        path.append(fault["loc"][-1])
    return path


def _has_child(node: object, step: str | int) -> bool:
    if isinstance(node, list):
        return isinstance(step, int) and step < len(node)
    return isinstance(node, dict) and step in node


def _field(location: Sequence[str | int]) -> str:
    if not location:
        return "The body"
    steps = [str(step) for step in location]
    if steps[0] in ("query", "path", "header"):
        return f"The {steps[0]} parameter {'.'.join(steps[1:])!r:.120}"
    return f"{'.'.join(steps)!r:.160}"
