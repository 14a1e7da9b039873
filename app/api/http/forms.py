"""Streams a multipart form: its `file` part to disk, and its small fields to memory."""

from typing import IO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from app.errors import InvalidInput, TooLarge
from app.settings import MEGABYTE

MAX_FIELD_BYTES = MEGABYTE
MAX_PARTS = 10_000
# RFC 2046 allows 70.
MAX_BOUNDARY_BYTES = 200


class FormWriter:
    """Starlette's parser would write the file to a nameless place, to be copied once more."""

    def __init__(self, content_type: bytes, file: IO[bytes]) -> None:
        self._file = file
        self._parts: list[tuple[bytes, bytearray]] = []
        self._headers = bytearray()
        self._held = 0
        self._is_complete = False
        self._parser = MultipartParser(
            _boundary(content_type),
            {
                "on_header_field": self._on_header,
                "on_header_value": self._on_header,
                "on_header_end": lambda: self._headers.extend(b"\n"),
                "on_headers_finished": self._begin_part,
                "on_part_data": self._on_data,
                "on_end": self._on_end,
            },
        )

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise _malformed() from error

    def fields(self) -> dict[str, list[str]]:
        """Once the body is written: the other parts, but for those that a browser sent blank."""
        if not self._is_complete:
            raise _malformed()
        names = [name for name, _ in self._parts]
        if names.count(b"file") != 1:
            raise InvalidInput(
                "file_required",
                "The form needs exactly one part named 'file', as in curl -F file=@table.csv.",
            )
        fields: dict[str, list[str]] = {}
        for name, value in self._parts:
            if value:
                fields.setdefault(_text(name), []).append(_text(value))
        return fields

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._hold(self._headers, data[start:end])

    def _begin_part(self) -> None:
        name = _part_name(bytes(self._headers))
        self._parts.append((name, bytearray()))
        self._headers.clear()

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        name, value = self._parts[-1]
        if name == b"file":
            self._file.write(memoryview(data)[start:end])
        else:
            self._hold(value, data[start:end])

    def _on_end(self) -> None:
        self._is_complete = True

    def _hold(self, buffer: bytearray, piece: bytes) -> None:
        self._held += len(piece)
        if self._held > MAX_FIELD_BYTES or len(self._parts) > MAX_PARTS:
            raise TooLarge(
                "form_too_large",
                f"A form's other fields may hold {MAX_FIELD_BYTES // MEGABYTE} MB in "
                f"{MAX_PARTS:,} parts; send the table in the part named 'file'.",
            )
        buffer.extend(piece)


def _part_name(headers: bytes) -> bytes:
    for line in headers.splitlines():
        if line.lower().startswith(b"content-disposition"):
            _, options = parse_options_header(line)
            return options.get(b"name", b"")
    return b""


def _boundary(content_type: bytes) -> bytes:
    _, options = parse_options_header(content_type)
    boundary = options.get(b"boundary", b"")
    if not 0 < len(boundary) <= MAX_BOUNDARY_BYTES:
        raise _malformed()
    return boundary


def _text(content: bytes | bytearray) -> str:
    return content.decode("utf-8-sig", errors="replace")


def _malformed() -> InvalidInput:
    return InvalidInput(
        "invalid_form",
        "The multipart form is malformed or cut short; let the HTTP client write its "
        "Content-Type and boundary, as curl -F does.",
    )
