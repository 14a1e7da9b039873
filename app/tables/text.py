"""A text file, decoded as the sender says and in no other way."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from app.errors import InvalidInput, TooLarge
from app.tables.limits import MAX_LINE_CHARACTERS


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
    lead = error.object[: error.start + 1].rpartition(b"\n")[2][-40:]
    with source.open("rb") as file:
        lines = enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), b""), 1)
        line = next((number for number, content in lines if lead in content), 1)
    return f" (line {line} has the byte 0x{lead[-1:].hex().upper()})"


def read_line(stream: TextIO) -> str:
    line = stream.readline(MAX_LINE_CHARACTERS + 1)
    if len(line) > MAX_LINE_CHARACTERS:
        raise TooLarge(
            "line_too_long",
            f"A line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters; "
            "send one row to a line.",
        )
    return line


def read_lines(stream: TextIO, characters: int) -> str:
    """About so many characters, up to the end of a line."""
    return stream.read(characters) + read_line(stream)
