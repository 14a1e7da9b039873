"""Reads a request's body as what it is: JSON, a file, or a form with a file."""

import asyncio
import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive

from app.api.http.forms import FormWriter
from app.api.http.limits import check_size
from app.api.http.pagination import Naming
from app.api.http.problems import invalid_request, too_deep
from app.api.service import Service, service_of
from app.errors import InvalidInput
from app.jobs.processes import run_apart
from app.settings import MEGABYTE
from app.tables.options import ReadOptions

# A body up to this size stays in memory. A larger one goes to disk in pieces of about this size.
PIECE_BYTES = MEGABYTE

# An object, or a list of rows; a header such as `[mm],y` is not JSON.
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[\[\]{])")
_CURL_DEFAULT = b"application/x-www-form-urlencoded"
_NOT_IN_A_LINE = re.compile(rb"[\r\n\0]")

Result = TypeVar("Result")
Document = TypeVar("Document", bound=BaseModel)


@dataclass(slots=True)
class Body:
    """Use it in `async with`, which removes its file. It can be sent to a helper process."""

    is_json: bool
    """One JSON document, sent as the body. Anything else is a file for the table readers."""
    content: bytes = b""
    """The whole of a small JSON body. Every other body is at `path`."""
    path: Path | None = None
    fields: dict[str, list[str]] = field(default_factory=dict)
    """A form's other parts."""
    holds_gil: bool = False
    """Large JSON, whose parsers would stall the event loop even from a thread."""
    is_flattened: bool = False
    """One line of text from `curl -d`, which is what that makes of a file."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self.path is not None:
            await run_in_threadpool(self.path.unlink, missing_ok=True)

    def file(self) -> Path:
        assert self.path is not None, "small JSON is on disk only when read with to_disk"
        return self.path

    def table_file(self, options: ReadOptions) -> Path:
        """A table that has lost its line breaks would be read as one very wide row."""
        if self.is_flattened and options.header_row != 0:
            raise InvalidInput(
                "no_line_breaks",
                "The body is neither a JSON object nor lines of a table. curl -d drops a file's "
                "line breaks: send it with --data-binary @FILE or -F file=@FILE.",
            )
        return self.file()

    def name(self, query: Naming) -> str | None:
        """From a form whose only other field it may be, or else from the query."""
        form = validate({key: values[-1] for key, values in self.fields.items()}, Naming)
        return form.name or query.name

    def json(self) -> Any:
        return parse_json(self.content if self.path is None else self.path.read_bytes())

    async def run(self, function: Callable[..., Result], *arguments: object) -> Result:
        """`function(body, *arguments)`, off the event loop. All of it must be picklable."""
        return await (in_helper if self.holds_gil else run_in_threadpool)(
            function, self, *arguments
        )


async def in_helper(function: Callable[..., Result], *arguments: object) -> Result:
    """A queue for the helper processes takes none of the threads that other requests need."""
    return await asyncio.to_thread(run_apart, "app.api.factory", function, *arguments)


async def read_body(request: Request, *, to_disk: bool = False) -> Body:
    """With `to_disk`, even small JSON is written to a file."""
    headers = request.scope["ordinate.headers"]
    service = service_of(request)
    content_type = headers.get(b"content-type", b"")
    head, has_more = await _next_piece(request.receive)
    if is_json := _is_json(head, content_type):
        check_size(int(headers.get(b"content-length", len(head))), service.settings, is_json=True)
        if not (has_more or to_disk):
            return Body(True, head)
    body = Body(is_json, path=service.store.scratch.new_path())
    if content_type == _CURL_DEFAULT and head and not is_json:
        body.is_flattened = not _NOT_IN_A_LINE.search(head)
    try:
        await _spool(body, (head, has_more), request.receive, content_type, service)
    except BaseException:
        body.file().unlink(missing_ok=True)
        raise
    return body


async def read_document(request: Request, shape: type[Document]) -> Document:
    """A small JSON body of the given shape."""
    async with await read_body(request) as body:
        return await body.run(_document, shape)


def parse_json(content: bytes, subject: str = "The body") -> Any:
    try:
        return orjson.loads(content.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise InvalidInput(
            "invalid_json",
            f"{subject} is not valid JSON: {error.msg} at line {error.lineno}, column "
            f"{error.colno}. Check its quotes and brackets; NaN and Infinity are not JSON.",
        ) from None


def dump_json(document: object, option: int | None = None) -> bytes:
    """Of what came from `parse_json`, which accepts more depth than can be written."""
    try:
        return orjson.dumps(document, option=option)
    except orjson.JSONEncodeError:
        raise too_deep() from None


def validate(document: object, shape: type[Document]) -> Document:
    try:
        # By way of text, because Pydantic bounds the depth of JSON that it parses itself.
        return shape.model_validate_json(dump_json(document))
    except ValidationError as error:
        is_deep = error.errors()[0]["type"] == "json_invalid"
        raise too_deep() if is_deep else invalid_request(error, document) from None


def _document(body: Body, shape: type[Document]) -> Document:
    if not body.is_json:
        raise InvalidInput("json_required", "The body must be a JSON object; /docs has an example.")
    return validate(body.json(), shape)


async def _next_piece(receive: Receive) -> tuple[bytes, bool]:
    chunks = []
    size = 0
    while size <= PIECE_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if not message.get("more_body"):
            return b"".join(chunks), False
    return b"".join(chunks), True


def _is_json(head: bytes, content_type: bytes) -> bool:
    if not (content_type.startswith(b"application/json") or _JSON_START.match(head)):
        return False
    # In JSON Lines one object follows another with no comma, as no single document does.
    end = head.find(b"\n")
    ends_object = end > 0 and head[max(end - 16, 0) : end].rstrip().endswith(b"}")
    return not (ends_object and head[end : end + 64].lstrip().startswith(b"{"))


async def _spool(
    body: Body, first: tuple[bytes, bool], receive: Receive, content_type: bytes, service: Service
) -> None:
    piece, has_more = first
    size = 0
    with body.file().open("w+b") as file:
        is_form = content_type.lower().startswith(b"multipart/form-data")
        form = FormWriter(content_type, file) if is_form else None
        while True:
            check_size(size := size + len(piece), service.settings, is_json=body.is_json)
            await run_in_threadpool(form.write if form else file.write, piece)
            if not has_more:
                break
            piece, has_more = await _next_piece(receive)
        body.fields = form.fields() if form else {}
        file.seek(0)
        body.holds_gil = size > PIECE_BYTES and bool(
            body.is_json or _JSON_START.match(file.read(99))
        )
