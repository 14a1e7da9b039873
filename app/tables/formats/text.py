"""A text file, decoded as the sender says and in no other way."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, AnyStr, BinaryIO, TextIO

from app.errors import InvalidInput, TooLarge
from app.tables.limits import MAX_LINE_LENGTH, MEGABYTE

SAMPLE_CHARACTERS = 2**16
"""How much of a file is read to see which line ends it has."""
FAULT_CONTEXT = 40
"""How many bytes, up to one that cannot be decoded, are searched for to find its line."""


@contextmanager
def open_text(source: Path, encoding: str) -> Iterator[TextIO]:
    """Past any byte-order mark, with every line end read as a newline."""
    try:
        with source.open(encoding=encoding) as stream:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream
    except UnicodeError as error:
        raise wrong_encoding(encoding, _place_of(error, source)) from None


@contextmanager
def open_utf8(source: Path, encoding: str) -> Iterator[BinaryIO]:
    """The same text as UTF-8 bytes whose lines end in a newline: the file itself if it is that."""
    with open_text(source, encoding) as stream:
        opening = stream.read(SAMPLE_CHARACTERS)
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        if is_utf8 and stream.newlines in ("\n", "\r\n"):
            with source.open("rb") as file:
                if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                    file.seek(0)
                yield file
            return
        with TemporaryFile() as copy:
            copy.write(opening.encode())
            while text := stream.read(MEGABYTE):
                copy.write(text.encode())
            copy.seek(0)
            yield copy


def wrong_encoding(encoding: str, place: str = "") -> InvalidInput:
    return InvalidInput(
        "wrong_encoding",
        f"The file is not {encoding} text{place}; save it as UTF-8, or send its encoding, such as "
        "encoding=cp1252 or encoding=utf-16. Parquet and Excel files are read too, archives not.",
    )


def _place_of(error: UnicodeError, source: Path) -> str:
    """The decoder knows only its own buffer, so the line is found by the bytes around the fault."""
    if not isinstance(error, UnicodeDecodeError):
        return ""
    up_to_fault = error.object[: error.start + 1]
    context = up_to_fault.rpartition(b"\n")[2][-FAULT_CONTEXT:]
    faulty_byte = context[-1:].hex().upper()
    return f" (line {_first_line_with(context, source)} has the byte 0x{faulty_byte})"


def _first_line_with(context: bytes, source: Path) -> int:
    with source.open("rb") as file:
        lines = iter(partial(file.readline, MAX_LINE_LENGTH), b"")
        for number, line in enumerate(lines, 1):
            if context in line:
                return number
    return 1


def lines_of(stream: IO[AnyStr]) -> Iterator[AnyStr]:
    while line := stream.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise TooLarge(
                "line_too_long",
                f"A line is longer than the limit of {MAX_LINE_LENGTH // MEGABYTE} MB; "
                "send one row to a line.",
            )
        yield line


def with_newlines(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
