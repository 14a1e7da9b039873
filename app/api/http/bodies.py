"""Reads a request's body as what it is: JSON, a file, or a form with a file."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive

from app.api.http.documents import Document, parse_json, validate
from app.api.http.forms import FormWriter
from app.api.http.limits import check_size
from app.api.http.options import Naming
from app.api.service import service_of
from app.errors import InvalidInput
from app.jobs.processes import run_apart
from app.settings import MEGABYTE, Settings
from app.tables.options import ReadOptions

# A body up to this size stays in memory. A larger one goes to disk in pieces of about this size.
PIECE_BYTES = MEGABYTE

# An object, or a list of rows; a header such as `[mm],y` is not JSON.
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[\[\]{])")
# How much of an uploaded file is looked at to see whether it starts as JSON does.
_JSON_START_BYTES = 99
# How far before and after the first line break a brace is looked for, past any white space.
_LINE_END_BYTES = 16
_LINE_START_BYTES = 64
_CURL_DEFAULT = b"application/x-www-form-urlencoded"
_NOT_IN_A_LINE = re.compile(rb"[\r\n\0]")

Result = TypeVar("Result")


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
        if self.holds_gil:
            return await in_helper(function, self, *arguments)
        return await run_in_threadpool(function, self, *arguments)


async def in_helper(function: Callable[..., Result], *arguments: object) -> Result:
    """A queue for the helper processes takes none of the threads that other requests need."""
    return await asyncio.to_thread(run_apart, "app.api.factory", function, *arguments)


async def read_body(request: Request, *, to_disk: bool = False) -> Body:
    """With `to_disk`, even small JSON is written to a file."""
    headers = request.scope["ordinate.headers"]
    service = service_of(request)
    content_type = headers.get(b"content-type", b"")
    head, has_more = await _next_piece(request.receive)
    is_json = _is_json(head, content_type)
    if is_json:
        size = int(headers.get(b"content-length", len(head)))
        check_size(size, service.settings, is_json=True)
        if not has_more and not to_disk:
            return Body(is_json=True, content=head)
    body = Body(is_json, path=service.store.scratch.new_path())
    if content_type == _CURL_DEFAULT and head and not is_json:
        body.is_flattened = not _NOT_IN_A_LINE.search(head)
    try:
        pieces = _all_pieces(head, has_more, request.receive)
        await _spool(body, pieces, content_type, service.settings)
    except BaseException:
        body.file().unlink(missing_ok=True)
        raise
    return body


async def read_document(request: Request, schema: type[Document]) -> Document:
    """A small JSON body of the given schema."""
    async with await read_body(request) as body:
        return await body.run(_document, schema)


def _document(body: Body, schema: type[Document]) -> Document:
    if not body.is_json:
        raise InvalidInput("json_required", "The body must be a JSON object; /docs has an example.")
    return validate(body.json(), schema)


async def _next_piece(receive: Receive) -> tuple[bytes, bool]:
    """About `PIECE_BYTES` of the body, and whether more follows."""
    chunks = []
    size = 0
    while size <= PIECE_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk = message.get("body", b"")
        chunks.append(chunk)
        size += len(chunk)
        if not message.get("more_body"):
            return b"".join(chunks), False
    return b"".join(chunks), True


async def _all_pieces(head: bytes, has_more: bool, receive: Receive) -> AsyncIterator[bytes]:
    yield head
    while has_more:
        piece, has_more = await _next_piece(receive)
        yield piece


def _is_json(head: bytes, content_type: bytes) -> bool:
    if content_type.startswith(b"application/json") or _JSON_START.match(head):
        return not _is_json_lines(head)
    return False


def _is_json_lines(head: bytes) -> bool:
    """In JSON Lines one object follows another with no comma, as in no single document."""
    line_break = head.find(b"\n")
    if line_break <= 0:
        return False
    before = head[max(line_break - _LINE_END_BYTES, 0) : line_break]
    after = head[line_break : line_break + _LINE_START_BYTES]
    return before.rstrip().endswith(b"}") and after.lstrip().startswith(b"{")


async def _spool(
    body: Body, pieces: AsyncIterator[bytes], content_type: bytes, settings: Settings
) -> None:
    """Writes the body, or a form's file, to the body's path, and fills in what that shows."""
    is_form = content_type.lower().startswith(b"multipart/form-data")
    size = 0
    with body.file().open("w+b") as file:
        form = FormWriter(content_type, file) if is_form else None
        write = form.write if form else file.write
        async for piece in pieces:
            size += len(piece)
            check_size(size, settings, is_json=body.is_json)
            await run_in_threadpool(write, piece)
        if form:
            body.fields = form.fields()
        if size > PIECE_BYTES:
            file.seek(0)
            starts_as_json = _JSON_START.match(file.read(_JSON_START_BYTES)) is not None
            body.holds_gil = body.is_json or starts_as_json
