"""JSON answers from plain dictionaries, which skips FastAPI's validation of a response."""

import orjson
from starlette.responses import Response


def json_response(content: object, status: int = 200, location: str | None = None) -> Response:
    headers = {"Location": location} if location else None
    return Response(orjson.dumps(content), status, headers, "application/json")
