"""The one layer that every request passes: request ID, access, body limit, errors and metrics."""

import itertools
import logging
import re
import secrets
import time

from fastapi import FastAPI
from fastapi.routing import APIRoute, iter_route_contexts
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from app.api.http.access import Access
from app.api.http.limits import limit_body
from app.api.http.metrics import count_request
from app.api.http.problems import problem_response
from app.api.service import Service
from app.logs import request_id

log = logging.getLogger("app.access")

_USABLE_ID = re.compile(rb"[\w.:-]{1,128}")
_PROCESS = secrets.token_hex(4).encode()
_serial_numbers = itertools.count(1)


class DirectRoute(APIRoute):
    """A route whose endpoint, `async (request) -> Response`, the middleware calls itself.

    FastAPI's routing and parameter handling cost more than a small prediction does. Such a route
    is documented like any other, but reads its own parameters: its dependencies never run.
    """


class RequestMiddleware:
    """Plain ASGI around the FastAPI application, so that it can answer without entering it."""

    def __init__(self, api: FastAPI, service: Service) -> None:
        self.api = api
        self.service = service
        self._access = Access(service.settings)
        routes = (context.original_route for context in iter_route_contexts(api.routes))
        self._direct = [route for route in routes if isinstance(route, DirectRoute)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.api(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        started = time.perf_counter()
        headers = dict(scope["headers"])
        reply = _Reply(send, headers.get(b"x-request-id"))
        try:
            await self._serve(scope, receive, reply.send, headers)
        except Exception as error:
            if reply.status:  # Too late for another answer.
                raise
            await problem_response(error, scope)(scope, receive, reply.send)
        finally:
            self._record(scope, reply.status, time.perf_counter() - started)

    async def _serve(
        self, scope: Scope, receive: Receive, send: Send, headers: dict[bytes, bytes]
    ) -> None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        self._access.check(scope, path, headers)
        receive = limit_body(receive, headers, self.service.settings)
        scope["ordinate.service"] = self.service
        scope["ordinate.headers"] = headers
        for route in self._direct:
            if scope["method"] not in (route.methods or ()):
                continue
            match = route.path_regex.match(path)
            if match:
                scope["route"] = route
                scope["path_params"] = match.groupdict()
                response = await route.endpoint(Request(scope, receive))
                await response(scope, receive, send)
                return
        await self.api(scope, receive, send)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        count_request(scope["method"], route, status, seconds)
        if self.service.settings.access_log:
            # Without the query, which can name cell values.
            log.info("%s %r %d %.1f ms", scope["method"], scope["path"], status, seconds * 1000)


class _Reply:
    """Stamps an answer with the request's ID, and notes its status."""

    __slots__ = ("_id", "_send", "status")

    def __init__(self, send: Send, given_id: bytes | None) -> None:
        if given_id is None or not _USABLE_ID.fullmatch(given_id):
            given_id = b"%s-%x" % (_PROCESS, next(_serial_numbers))
        request_id.set(given_id.decode())
        self._id = given_id
        self._send = send
        self.status = 0
        """0 until the answer has begun."""

    async def send(self, message: Message) -> None:
        if not self.status:
            self.status = message["status"]
            message["headers"] = [*message.get("headers", ()), (b"x-request-id", self._id)]
        await self._send(message)
