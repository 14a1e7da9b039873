"""Tells the formats apart by their content, for uploads and files to predict alike.

To add a format, write a module in this package with a function `read` of the type `SheetReader`,
and name it in `FORMATS`. `parquet` is a short example.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.formats.delimited import reader as delimited
from app.tables.formats.text import open_text
from app.tables.options import ReadOptions
from app.tables.sheet import Sheet

SheetReader = Callable[[Path, ReadOptions, Sequence[ColumnSchema]], Sheet]
"""Takes the arguments of `open_sheet`."""

OPENING_LENGTH = 1024
"""How many bytes or characters of a file are looked at."""
JSON_OPENING = re.compile(
    r"""
    \s*+
    (?: (?://|/\*|```) .*+ \s++ )*+  # Comments and code fences, to be refused as JSON and not CSV.
    (?: \{ \s* (?:["'}]|$)           # A header may start with a bracket, as in `[kg],price`,
      | \[ \s* (?:[\[\]{]|$)         # so the next sign must be JSON's too.
    )
    """,
    re.VERBOSE,
)
MARKUP_OPENING = re.compile(r"\s*<(?:\?xml|!doctype|html|table)|%PDF", re.IGNORECASE)


@dataclass(frozen=True)
class Format:
    module: str
    """Imported on first use, so that a small text file does not wait for Polars."""
    signatures: tuple[bytes, ...] = ()
    """The bytes that a binary file may start with."""
    opening: re.Pattern[str] | None = None
    """What a text file starts with, once it is decoded."""

    def reader(self) -> SheetReader:
        read: SheetReader = import_module(f"{__package__}.{self.module}").read
        return read


FORMATS = (
    Format("parquet", signatures=(b"PAR1\x15",)),
    Format("workbook.reader", signatures=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0")),  # xlsx, xls
    Format("records", opening=JSON_OPENING),
)
"""Delimited text has no mark of its own, and is whatever is none of these."""


def open_sheet(source: Path, options: ReadOptions, wanted: Sequence[ColumnSchema] = ()) -> Sheet:
    """`wanted` holds a model's columns when the file is for predicting."""
    read = _reader_for(source, options.encoding)
    return read(source, options, wanted)


def _reader_for(source: Path, encoding: str) -> SheetReader:
    """Binary formats come first, since decoding one as text would refuse it."""
    with source.open("rb") as file:
        first_bytes = file.read(OPENING_LENGTH)
    for candidate in FORMATS:
        if first_bytes.startswith(candidate.signatures):
            return candidate.reader()

    with open_text(source, encoding) as stream:
        first_text = stream.read(OPENING_LENGTH)
    for candidate in FORMATS:
        if candidate.opening and candidate.opening.match(first_text):
            return candidate.reader()
    if MARKUP_OPENING.match(first_text):
        raise InvalidInput(
            "unknown_format", "HTML, XML and PDF are not read; send CSV, Parquet, Excel or JSON."
        )
    return delimited.read
